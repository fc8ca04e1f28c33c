"""The structure of the JSON summaries that are stored with the subsets and with each split."""

from pathlib import Path
from typing import NotRequired, TypedDict, TypeIs, cast

from svdcurate.io.files import read_json
from svdcurate.io.types import JsonObject


class GroupStatistics(TypedDict):
    """The size and demographics of one class. An empty class has only the two counts."""

    speakers: int
    sessions: int
    female_pct: NotRequired[float]  # percentage of the speakers
    mean_age: NotRequired[float | None]  # in years; an integer in a stored summary
    median_year: NotRequired[int | None]  # median recording year; absent in a stored summary


# The statistics of each class, by its name. Those of a binary cohort are "cases" and "controls".
type ClassBalance = dict[str, GroupStatistics]


class MemberStatistics(TypedDict):
    """Properties of the speakers that a cohort contains."""

    youngest: int | None  # minimum age in completed years
    singers: int  # number of speakers known to be singers
    most_sessions: int  # maximum number of sessions of one speaker
    controls_ever_patients: int  # controls, or healthy speakers, who are patients in any session


class PairStatistics(TypedDict):
    """The differences within matched pairs or sets, in years.

    A signed gap is case minus control. With `classes`, a mean gap is the largest class mean minus
    the smallest, and `case_older_pct` is None.
    """

    count: int
    of_one_sex: int  # number of pairs whose speakers have the same known sex
    with_ages: int  # number of pairs in which both ages are known
    largest_age_gap: float | None
    mean_age_gap: float | None  # mean over each speaker's first session
    mean_age_gap_of_sessions: float | None  # mean over all sessions
    case_older_pct: float | None
    largest_date_gap: float | None  # None if any recording date is unknown


class OmittedSession(TypedDict):
    """A candidate session that is not in the split."""

    session_id: int | str
    speaker_id: int | str
    label: int  # 1 for a case and 0 for a control, or the index of the class
    reason: str


class SummaryHeader(TypedDict, total=False):
    """The keys that the `split` stage adds to a summary when it stores it."""

    format: int  # storage format version
    cohort: str
    rule: JsonObject  # the cohort's CohortParams
    synthetic: bool
    rating: str  # the target column; only if the cohort has a rating


class SkippedSummary(SummaryHeader):
    """The summary of a cohort for which no split could be built."""

    skipped: str  # the reason


class BuiltSummary(SummaryHeader):
    """The keys that all built splits share."""

    skipped: None
    exploratory: bool  # whether there are too few speakers for reliable scores
    utterances: list[str]  # the utterances that every session in the split has
    folds: NotRequired[int]  # absent in format 1
    repeats: NotRequired[int]  # number of cross-validation repeats; absent in format 1
    left_out_counts: dict[str, int]  # number of omitted sessions by reason


class ClassSummary(BuiltSummary):
    """The summary of a split into cases and controls, or into named classes."""

    classes: NotRequired[list[str]]  # the names by class index; absent for cases and controls
    corpora: NotRequired[dict[str, ClassBalance]]  # by corpus; only for pooled corpora
    speakers_by_utterances: dict[str, int]  # speaker count for each candidate set of utterances
    frame_utterance: str | None  # the utterance that frame-level models use
    balance: NotRequired[str]  # the value of `split.balance`; absent in format 1
    members: NotRequired[MemberStatistics]  # absent in format 1
    pairs: NotRequired[PairStatistics | None]  # None unless matched; absent in format 1
    before_balancing: ClassBalance
    after_balancing: ClassBalance
    parts: dict[str, ClassBalance]  # by train, val and test
    left_out: list[OmittedSession]


class RatingSummary(BuiltSummary):
    """The summary of a split whose target is a rating."""

    speakers: int
    sessions: int
    speakers_by_part: dict[str, int]
    frame_utterance: NotRequired[str | None]  # added by the task; absent in format 2
    speakers_by_corpus: NotRequired[dict[str, int]]  # only for pooled corpora


type SplitSummary = SkippedSummary | ClassSummary | RatingSummary


class SubsetsSummary(TypedDict):
    """How the speakers were assigned to train, val and test."""

    format: NotRequired[int]  # storage format version; added by the `parts` stage
    synthetic: NotRequired[bool]  # added by the `parts` stage
    speakers: dict[str, int]  # speaker count by subset
    earlier: list[str]  # versions of the releases whose assignments were applied
    kept: int  # number of speakers that have the same subset as in those releases
    moved: dict[str, int]  # number of speakers whose subset changed, by their new subset
    drawn: int  # number of speakers that were assigned at random
    seed: int


def read_subsets_summary(path: Path) -> SubsetsSummary:
    """Read the summary that the `parts` stage stored at `path`."""
    return cast(SubsetsSummary, read_json(path))


def read_split_summary(path: Path) -> SplitSummary:
    """Read the summary that the `split` stage stored at `path`."""
    return cast(SplitSummary, read_json(path))


def is_class_summary(summary: SplitSummary) -> TypeIs[ClassSummary]:
    """Return whether `summary` describes a built split into two or more classes."""
    return "after_balancing" in summary


def is_rating_summary(summary: SplitSummary) -> TypeIs[RatingSummary]:
    """Return whether `summary` describes a built split whose target is a rating."""
    return "speakers_by_part" in summary
