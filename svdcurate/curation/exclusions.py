"""Including each indexed recording in the curated table, or excluding it with a reason.

A file is excluded only if it is not a usable recording of its utterance. An aperiodic voice is
included, since the table would otherwise lose the most severe cases.
"""

import pandas as pd

from svdcurate.corpora.labels import LabelSet
from svdcurate.curation.annotations import annotate_sessions, flag_vowel_mismatches, mark_duplicates
from svdcurate.curation.corrections.decisions import (
    append_trimmed_rows,
    apply_trims,
    get_withdrawn_mask,
)
from svdcurate.curation.egg_swaps import is_certain_egg, is_possible_egg, is_swapped
from svdcurate.curation.flags import CurationFlag
from svdcurate.curation.manifest import get_conflict_mask
from svdcurate.features.flags import add_flag, has_flag
from svdcurate.features.groups.screen import ScreenFlag
from svdcurate.reasons import ExclusionReason, format_reason, parse_reasons

REASONS_OVERRIDDEN_BY_KEEP = (ExclusionReason.EGG_SIGNAL, ExclusionReason.ERRATUM)
REASONS_WITH_FIXED_DETAIL = (
    *REASONS_OVERRIDDEN_BY_KEEP,
    ExclusionReason.NO_METADATA,
    ExclusionReason.INVALID_NAME,
)
EGG_FEATURE_COLUMNS = [
    "file", "flags", "duration_s", "band_ratio_db", "slope_skewness", "voiced_pct",
]  # fmt: skip
_EXCLUSION_COLUMNS = ["recording_id", "session_id", "speaker_id", "utterance", "synthetic"]
_MANIFEST_ONLY_COLUMNS = [
    "file", "egg_file", "fault", "swap", "keep", "exclusion",
    "erratum", "erratum_reason", "erratum_duration_s",
    "trim_start_s", "trim_end_s", "pitch_range", "listed_utterance", "decisions",
]  # fmt: skip
_DURATION_TOLERANCE_S = 0.0003  # resampling changes a duration by less than this
# If the EGG file's slope skewness exceeds the voice file's by this much, the files are not swapped.
_MIN_SKEWNESS_MARGIN = 0.5


def get_voice_files_to_measure(recordings: pd.DataFrame) -> list[str]:
    """Return the voice files of the measurable recordings, and their trimmed spans."""
    usable_recordings = _select_measurable_recordings(recordings)
    return list(append_trimmed_rows(usable_recordings)["file"].unique())


def get_egg_files_to_measure(recordings: pd.DataFrame, measurements: pd.DataFrame) -> list[str]:
    """Return the EGG files that may contain the voice. Other EGG files get no measurement row."""
    usable_recordings = _select_measurable_recordings(recordings)
    voices = _join_measurements(usable_recordings, measurements, "file")
    candidates = voices[_needs_paired_egg(voices)]
    return list(append_trimmed_rows(candidates)["egg_file"].dropna().unique())


def curate_recordings(
    recordings: pd.DataFrame, measurements: pd.DataFrame, sessions: pd.DataFrame, labels: LabelSet
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the feature table and the exclusions. Each row of `recordings` is in exactly one."""
    egg_screening = screen_eggs(recordings, measurements)
    voice_files = recordings["file"].mask(egg_screening["swapped"], recordings["egg_file"])
    unswapped_recordings = recordings.assign(file=voice_files)
    table = _join_measurements(apply_trims(unswapped_recordings), measurements, "file")

    reasons = _get_exclusion_reasons(table, recordings, egg_screening)
    is_excluded = reasons.notna()
    exclusions = pd.concat(
        [table.loc[is_excluded, _EXCLUSION_COLUMNS], parse_reasons(reasons[is_excluded])], axis=1
    )

    _add_curation_flags(table, egg_screening)
    features = table[~is_excluded].drop(columns=[*_MANIFEST_ONLY_COLUMNS, "reason"])
    flag_vowel_mismatches(features)
    features = annotate_sessions(features, sessions, labels)
    untrimmed_hashes = voice_files.map(measurements.set_index("file")["audio_hash"])
    features = mark_duplicates(features, untrimmed_hashes.fillna(table["audio_hash"]))
    return features, exclusions


def screen_eggs(recordings: pd.DataFrame, measurements: pd.DataFrame) -> pd.DataFrame:
    """Decide for each row of `recordings` whether its voice file contains an EGG signal.

    Return the columns `erratum` (the erratum that applies), `swapped` (the EGG file contains the
    voice), `is_egg` (the voice file is an EGG signal) and `is_suspected` (it may be one).
    """
    egg_features = measurements[EGG_FEATURE_COLUMNS]
    voices = _join_measurements(recordings, egg_features, "file")
    candidates = recordings[_needs_paired_egg(voices)]
    paired_eggs = _join_measurements(candidates, egg_features, "egg_file").reindex(recordings.index)

    errata = _get_applicable_errata(voices)
    has_swap_erratum = errata == "swapped"
    session_has_egg = _is_in_session_with_egg(voices)
    may_be_egg = is_possible_egg(voices)
    is_detected_swap = is_swapped(voices, paired_eggs, has_swap_erratum | session_has_egg)
    user_actions = recordings["swap"]
    min_egg_skewness = voices["slope_skewness"].clip(lower=0) + _MIN_SKEWNESS_MARGIN
    is_correct_pair = paired_eggs["slope_skewness"] > min_egg_skewness
    is_egg = is_certain_egg(voices) | (has_swap_erratum & may_be_egg)
    return pd.DataFrame(
        {
            "erratum": errata,
            "swapped": (is_detected_swap & (user_actions != "noswap")) | (user_actions == "swap"),
            "is_egg": is_egg & ~is_correct_pair,
            "is_suspected": session_has_egg & may_be_egg & ~is_correct_pair,
        }
    )


def _select_measurable_recordings(recordings: pd.DataFrame) -> pd.DataFrame:
    """Return the recordings that have no `fault`, and whose speaker has not withdrawn."""
    return recordings[recordings["fault"].isna() & ~get_withdrawn_mask(recordings)]


def _get_exclusion_reasons(
    table: pd.DataFrame, recordings: pd.DataFrame, egg_screening: pd.DataFrame
) -> pd.Series:
    """Return the formatted exclusion reason of each row of `table`, or null if it is included.

    `table` is `recordings` with swaps and trims applied, joined with the measurements.
    """
    is_overridden = recordings["keep"].astype(bool) | recordings["swap"].notna()

    # Each reason below overrides the previous ones.
    reasons = table["reason"].copy()
    is_egg = egg_screening["is_egg"] & ~egg_screening["swapped"] & ~is_overridden
    reasons[is_egg] = format_reason(
        ExclusionReason.EGG_SIGNAL,
        "the signal is an electroglottograph's, and no twin holds the voice",
    )
    reasons[table["file"].isna()] = format_reason(
        ExclusionReason.EGG_SIGNAL, "corrections.csv swaps it, and there is no twin"
    )
    reasons = reasons.mask(
        (egg_screening["erratum"] == "unusable") & ~is_overridden,
        format_reason(ExclusionReason.ERRATUM, table["erratum_reason"]),
    )
    hint = " is one of them; name the right one in corrections.csv, with the action use"
    reasons = reasons.mask(
        get_conflict_mask(recordings),
        format_reason(ExclusionReason.MULTIPLE_RECORDINGS, recordings["file"] + hint),
    )
    return table["exclusion"].fillna(table["fault"]).fillna(reasons)


def _add_curation_flags(table: pd.DataFrame, egg_screening: pd.DataFrame) -> None:
    """Flag, in place, the swaps, errata and user corrections in `table`."""
    is_swapped_pair = egg_screening["swapped"]
    add_flag(table, is_swapped_pair, CurationFlag.EGG_SWAPPED)
    has_egg_flag = has_flag(table, ScreenFlag.POSSIBLE_EGG, ScreenFlag.EGG)
    needs_egg_flag = egg_screening["is_suspected"] & ~has_egg_flag & ~is_swapped_pair
    add_flag(table, needs_egg_flag, ScreenFlag.POSSIBLE_EGG)
    add_flag(table, egg_screening["erratum"] == "doubted", CurationFlag.REPORTED_CORRUPT)
    add_flag(table, table["keep"].astype(bool), CurationFlag.KEPT_BY_USER)
    add_flag(table, table["trim_start_s"].notna(), CurationFlag.TRIMMED_BY_USER)
    add_flag(table, table["pitch_range"].notna(), CurationFlag.PITCH_RANGE_SET_BY_USER)
    is_renamed = table["utterance"] != table["listed_utterance"]
    add_flag(table, is_renamed, CurationFlag.UTTERANCE_CORRECTED)


def _join_measurements(
    recordings: pd.DataFrame, measurements: pd.DataFrame, file_column: str
) -> pd.DataFrame:
    return recordings.join(measurements.set_index("file"), on=file_column)


def _get_applicable_errata(voices: pd.DataFrame) -> pd.Series:
    """Return the column `erratum`, with null where the erratum states a different duration."""
    duration_error_s = (voices["duration_s"] - voices["erratum_duration_s"]).abs()
    is_applicable = voices["erratum_duration_s"].isna() | (duration_error_s < _DURATION_TOLERANCE_S)
    return voices["erratum"].where(is_applicable)


def _needs_paired_egg(voices: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows whose paired EGG file must be measured."""
    is_reported = (_get_applicable_errata(voices) == "swapped") | (voices["swap"] == "swap")
    return is_reported | is_possible_egg(voices) | _is_in_session_with_egg(voices)


def _is_in_session_with_egg(voices: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows whose session has a voice file that is certainly an EGG signal.

    Swapped cables affect a complete session, not a single recording.
    """
    session_ids = voices.loc[is_certain_egg(voices), "session_id"].dropna()
    return voices["session_id"].isin(session_ids)
