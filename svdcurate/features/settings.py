"""The settings that determine the measurement of a recording, and their parsing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.features.registry import (
    get_default_groups,
    get_feature_groups,
    get_group_names,
    get_optional_groups,
)
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.fingerprint import compute_code_fingerprint
from svdcurate.utterances import CORNER_VOWELS
lazy from svdcurate.workspace.params import parse_pitch_range


@dataclass(frozen=True)
class MeasurementSettings:
    """The feature groups to measure, the pitch range, and the rule that selects the interval."""

    features: tuple[str, ...] = field(default_factory=get_default_groups)  # group names
    pitch_range: tuple[float, float] | None = None  # in Hz; None estimates it for each recording
    steady: bool = False  # measure only the steadiest interval
    vowel: str | None = None  # the vowel that `steady` selects: a, i or u; None accepts any
    whole: bool = False  # measure the entire file, as Praat does
    utterance: str | None = None  # the entry's utterance; see `select_interval`
    is_span: bool = False  # the entry is a span of its file
    simulate_channel: bool = False  # apply `SimulatedChannel` before measuring

    @classmethod
    def parse(
        cls,
        *,
        features: str | Iterable[str] | None = None,
        pitch_range: str | Sequence[float] = "auto",
        steady: bool = False,
        vowel: str | None = None,
        whole: bool = False,
    ) -> Self:
        """Create settings from the options of `svdcurate.measure`.

        Raise UsageError if an option is invalid, or if `whole` conflicts with another.
        """
        group_names = _parse_group_names(features)
        if not isinstance(pitch_range, str):
            pitch_range = ":".join(map(str, pitch_range))
        if vowel is not None:
            vowel = vowel.casefold().strip("/ ")
            if vowel not in CORNER_VOWELS:
                raise UsageError(format_unknown_value("vowel", vowel, CORNER_VOWELS))
            steady = True
        if whole and steady:
            raise UsageError("`whole` cannot be combined with `steady` or `vowel`. Pass only one.")
        try:
            return cls(group_names, parse_pitch_range(pitch_range), steady, vowel, whole)
        except ValueError as error:
            raise UsageError(f"{error}.") from error

    def with_entry(self, entry: FileEntry) -> Self:
        """Return the settings with the utterance, span and pitch range of `entry`."""
        settings = replace(self, utterance=entry.utterance, is_span=entry.span is not None)
        if entry.pitch_range is None:
            return settings
        return replace(settings, pitch_range=self.parse(pitch_range=entry.pitch_range).pitch_range)

    @property
    def engine_fingerprint(self) -> str:
        """A hash of the source code of the measurement engine."""
        return compute_code_fingerprint("svdcurate.features.extractor")


def _parse_group_names(features: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the groups that `features` names and the mandatory ones, in column order.

    `features` is a list or a comma-separated string, and may include "all". None selects the
    default groups. Raise UsageError if it is empty or has an unknown name.
    """
    if features is None:
        return get_default_groups()
    if isinstance(features, str):
        features = features.split(",")
    requested_names = [name.strip().lower() for name in features]
    groups = get_feature_groups()
    for name in requested_names or [""]:
        if name != "all" and name not in groups:
            raise UsageError(format_unknown_value("feature", name, (*get_optional_groups(), "all")))
    if "all" in requested_names:
        return tuple(groups)
    selected_names = {*requested_names, *get_group_names("always")}
    return tuple(name for name in groups if name in selected_names)
