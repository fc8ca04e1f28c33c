"""The types of an audit's result. Their keys are those of the JSON output."""

from typing import TypedDict

from svdcurate.splits.summary_types import ClassBalance

type Identifier = int | str


class PartitionResult(TypedDict):
    """The leaks and confounds of one partition. In the keys, a side is a subset or a fold.

    `sides` has the row count of each. `identical_takes_on_several_sides` has groups of recording
    ids with equal audio, or is None if no audio hashes are available.
    """

    sides: dict[str, int]
    speakers_on_several_sides: list[Identifier]
    sessions_on_several_sides: list[Identifier]
    identical_takes_on_several_sides: list[list[str]] | None
    uar_of_age_alone: float | None
    uar_of_date_alone: float | None


class OverlapCounts(TypedDict):
    """The subset sizes of one train/test split, and the overlap of its test and train subsets."""

    partition: str
    fold: str | None
    sessions_train: int
    sessions_val: int
    sessions_test: int
    speakers_test: int
    test_speakers_in_train: int
    test_sessions_in_train: int


class AuditResult(TypedDict):
    """The return value of `svdcurate.audit`, whose docstring describes the keys."""

    leak: bool
    synthetic: bool
    rows: int
    sessions_without_metadata: list[Identifier]
    labels_against_metadata: int
    known_bad_recordings: dict[str, str]
    balance: ClassBalance
    partitions: dict[str, PartitionResult]
    counts: list[OverlapCounts]
    files_read: dict[str, str]
    files_passed_over: dict[str, str]
