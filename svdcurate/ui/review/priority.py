"""Detect suspected issues in recordings, and rank the recordings for review.

An issue has a priority from 0 to 1. Findings that are common in valid recordings of pathological
voices have a low priority. The diagnosis is never used.
"""

from collections.abc import Iterator
from enum import StrEnum

import numpy as np
import pandas as pd

from svdcurate.curation.exclusions import REASONS_OVERRIDDEN_BY_KEEP
from svdcurate.curation.flags import CurationFlag
from svdcurate.curation.outliers.screening import ANY, ScreeningGroup, ScreeningLimits
from svdcurate.features.flags import explode_flags, format_flag, get_flag_details, has_flag
from svdcurate.features.groups.egg import EggFlag
from svdcurate.features.groups.quality import QualityFlag
from svdcurate.features.groups.screen import ScreenFlag
from svdcurate.features.groups.voice import VoiceFlag
from svdcurate.io.tables.schema import TableSchema
from svdcurate.reasons import ExclusionReason
from svdcurate.ui.review.sex_detection import compute_female_log_odds
from svdcurate.utterances import CORNER_VOWELS, DEFAULT_UTTERANCE, PITCHES

SEX_MISMATCH_KIND = "sex"
_KIND_AND_PRIORITY_BY_FLAG: dict[StrEnum, tuple[str, float]] = {
    CurationFlag.VOWEL_MISMATCH: ("wrong vowel", 0.9),
    CurationFlag.EGG_SWAPPED: ("EGG", 0.85),
    ScreenFlag.EGG: ("EGG", 0.9),
    ScreenFlag.POSSIBLE_EGG: ("EGG", 0.7),
    EggFlag.UNUSABLE: ("EGG", 0.2),
    QualityFlag.CLIPPED: ("clipping", 0.55),
    QualityFlag.VERY_SHORT: ("flag", 0.5),
    QualityFlag.VERY_QUIET: ("flag", 0.4),
    VoiceFlag.PURE_TONE: ("flag", 0.8),
    VoiceFlag.HUM_UNDER_VOICE: ("flag", 0.5),
    VoiceFlag.APERIODIC: ("pitch", 0.45),
    VoiceFlag.MOSTLY_UNVOICED: ("pitch", 0.3),
    VoiceFlag.OCTAVE_UNCERTAIN: ("pitch", 0.2),
    VoiceFlag.PITCH_RANGE_FROM_EGG: ("pitch", 0.3),
    CurationFlag.REPORTED_CORRUPT: ("flag", 0.45),
    CurationFlag.DUPLICATE: ("copy", 0.25),
}
_REVERSIBLE_EXCLUSION_PRIORITY = 0.95
_OTHER_EXCLUSION_PRIORITY = 0.5
_UNCERTAIN_VOWEL_PRIORITY = 0.4
_OUTLIER_PRIORITY = 0.22
_SECONDARY_ISSUE_DIVISOR = 5

_TIMBRE_COLUMNS = ["ltas_tilt_db", "mfcc_c1_mean", "mfcc_c1_sd", "mfcc_c2_sd"]
_MIN_RECORDINGS_PER_VOWEL = 15  # required to estimate the vowel's timbre distribution
_IQR_PER_SD = 1.349
_MIN_OCTAVES_FROM_EGG = 0.15
_MIN_OCTAVES_FROM_SESSION = 0.6
_MIN_OCTAVES_OUT_OF_ORDER = 0.25


def find_issues(
    curated: pd.DataFrame,
    exclusions: pd.DataFrame,
    limits: ScreeningLimits,
    schema: TableSchema,
    display_names: pd.Series,
) -> pd.DataFrame:
    """Return the `kind`, `priority` and `description` of each issue, by decreasing priority.

    Each issue has the index label of its recording in `curated` or `exclusions`, whose indexes
    must be disjoint. `display_names` maps a `recording_id` to its name on the page.
    """
    issue_tables = [
        _find_exclusion_issues(exclusions),
        *_find_flag_issues(curated, display_names),
        *_find_timbre_issues(curated),
        *_find_pitch_issues(curated),
        _find_sex_issues(curated),
        *_find_outlier_issues(curated, limits, schema),
    ]
    return pd.concat(issue_tables).sort_values("priority", ascending=False, kind="stable")


def compute_review_priority(issues: pd.DataFrame) -> pd.Series:
    """Return each recording's maximum priority, plus a fraction of that of each other kind."""
    priority_by_kind = issues.groupby([issues.index, "kind"])["priority"].max()
    groups_by_recording = priority_by_kind.groupby(level=0)
    max_priority = groups_by_recording.max()
    return max_priority + (groups_by_recording.sum() - max_priority) / _SECONDARY_ISSUE_DIVISOR


def _build_issues(kind: str, priorities: pd.Series, descriptions: pd.Series | str) -> pd.DataFrame:
    """Return a table with an issue for each positive value of `priorities`."""
    priorities = priorities[priorities > 0]
    columns = {"kind": kind, "priority": priorities, "description": descriptions}
    return pd.DataFrame(columns, priorities.index)


def _interpolate_priority(
    values: pd.Series, *, low: float, high: float, max_priority: float
) -> pd.Series:
    """Map `values` linearly from [low, high] to [0.25, 1] * max_priority. NaN below `low`."""
    fraction = ((values - low) / (high - low)).clip(upper=1)
    return (max_priority * (0.25 + 0.75 * fraction)).where(fraction >= 0)


def _format_frequencies(frequencies_hz: pd.Series) -> pd.Series:
    return frequencies_hz.round().astype("Int64").astype("str") + " Hz"


def _get_vowels(curated: pd.DataFrame) -> pd.Series:
    """Return each recording's vowel, or its utterance if it has none."""
    return curated["vowel"].fillna(curated["utterance"])


def _find_exclusion_issues(exclusions: pd.DataFrame) -> pd.DataFrame:
    """Return an issue per exclusion other than a withdrawal. Reversible ones rank higher."""
    exclusions = exclusions[exclusions["reason"] != ExclusionReason.WITHDRAWN]
    reasons = exclusions["reason"]
    is_reversible = reasons.isin([*REASONS_OVERRIDDEN_BY_KEEP, ExclusionReason.MULTIPLE_RECORDINGS])
    priorities = is_reversible.map(
        {True: _REVERSIBLE_EXCLUSION_PRIORITY, False: _OTHER_EXCLUSION_PRIORITY}
    )
    details = exclusions["detail"].mask(
        reasons == ExclusionReason.MULTIPLE_RECORDINGS, "press C on the file to use"
    )
    # panel.js recognizes the prefix "Excluded: by you".
    displayed_reasons = reasons.replace(ExclusionReason.EXCLUDED_BY_USER, "by you")
    descriptions = "Excluded: " + displayed_reasons + "; " + details
    return _build_issues("excluded", priorities.astype("float64"), descriptions)


def _find_flag_issues(curated: pd.DataFrame, display_names: pd.Series) -> Iterator[pd.DataFrame]:
    """Yield a table of issues for each flag in _KIND_AND_PRIORITY_BY_FLAG."""
    flag_rows = explode_flags(curated)
    for flag, (kind, priority) in _KIND_AND_PRIORITY_BY_FLAG.items():
        texts = flag_rows.loc[has_flag(flag_rows, flag), "flags"]
        priorities = pd.Series(priority, texts.index)
        if flag is QualityFlag.CLIPPED:
            priorities += curated.loc[texts.index, "clipped_pct"].clip(upper=3) / 10
        elif flag is CurationFlag.DUPLICATE:
            recording_ids = get_flag_details(flag_rows, flag)
            names = recording_ids.map(display_names).astype("str").fillna(recording_ids)
            texts = format_flag(flag, names)
        descriptions = texts.str[0].str.upper() + texts.str[1:]
        yield _build_issues(kind, priorities, descriptions)


def _compute_timbre_z_scores(curated: pd.DataFrame) -> pd.DataFrame:
    """Return robust z-scores of _TIMBRE_COLUMNS among the recordings of the same vowel.

    Normalizing within the corpus removes the effect of its microphone's frequency response.
    """
    timbre = curated[_TIMBRE_COLUMNS]
    groups = timbre.groupby(_get_vowels(curated))
    iqr = groups.transform("quantile", 0.75) - groups.transform("quantile", 0.25)
    scale = iqr / _IQR_PER_SD
    z_scores = (timbre - groups.transform("median")) / scale.where(scale > 0)
    return z_scores.where(groups.transform("count") >= _MIN_RECORDINGS_PER_VOWEL)


def _find_timbre_issues(curated: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield tables of issues for added noise, for speech in a vowel, and for a wrong vowel."""
    z_scores = _compute_timbre_z_scores(curated)
    detected_vowels = curated["heard_vowel"].fillna("")
    has_vowel_flag = has_flag(curated, CurationFlag.VOWEL_MISMATCH)
    is_unflagged_vowel = curated["vowel"].isin(CORNER_VOWELS) & ~has_vowel_flag

    # Added noise is high-frequency and stationary, whereas the noise of a hoarse voice fluctuates.
    noise_score = (z_scores["ltas_tilt_db"] - z_scores["mfcc_c1_mean"] - z_scores["mfcc_c2_sd"]) / 3
    priorities = _interpolate_priority(noise_score, low=1.6, high=3, max_priority=0.8)
    yield _build_issues("noise", priorities, "Much more hiss than in comparable recordings")

    variability = (z_scores["mfcc_c1_sd"] + z_scores["mfcc_c2_sd"]) / 2
    priorities = _interpolate_priority(
        variability.where(is_unflagged_vowel), low=4, high=9, max_priority=0.8
    )
    speech_factor = np.where(detected_vowels.str.contains("speech"), 1, 0.6)
    yield _build_issues(
        "wrong vowel", priorities * speech_factor, "The spectrum varies as in speech or a cough"
    )

    best_vowels = detected_vowels.str[0]
    is_mismatch = (
        is_unflagged_vowel & best_vowels.isin(CORNER_VOWELS) & (best_vowels != curated["vowel"])
    )
    priorities = _UNCERTAIN_VOWEL_PRIORITY * is_mismatch
    yield _build_issues("wrong vowel", priorities, "May be /" + best_vowels + "/")


def _find_pitch_issues(curated: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield tables of issues for an F0 that contradicts the EGG or the rest of the session."""
    log2_f0 = np.log2(curated["f0_median_hz"])
    f0_texts = "F0 is " + _format_frequencies(curated["f0_median_hz"])

    octaves_from_egg = (log2_f0 - np.log2(curated["egg_f0_hz"])).abs()
    priorities = _interpolate_priority(
        octaves_from_egg, low=_MIN_OCTAVES_FROM_EGG, high=0.5, max_priority=0.8
    )
    descriptions = f0_texts + ", and the EGG's " + _format_frequencies(curated["egg_f0_hz"])
    yield _build_issues("pitch", priorities, descriptions)

    pitches = curated["pitch"].fillna(PITCHES["n"])
    is_normal_pitch = pitches == PITCHES["n"]
    session_ids = curated["session_id"]
    session_log2_f0 = log2_f0.where(is_normal_pitch).groupby(session_ids).transform("median")
    session_f0_texts = _format_frequencies(2**session_log2_f0)
    descriptions = f0_texts + ", and the session's normal pitch " + session_f0_texts
    octaves_above_session = log2_f0 - session_log2_f0
    # Each of two recordings is only half their distance from the median, and either may be wrong.
    is_pair = log2_f0.groupby([session_ids, pitches]).transform("count") == 2
    distances = octaves_above_session.abs().where(is_normal_pitch) * np.where(is_pair, 2, 1)
    priorities = _interpolate_priority(
        distances, low=_MIN_OCTAVES_FROM_SESSION, high=1, max_priority=0.5
    )
    yield _build_issues("pitch", priorities, descriptions)

    # Positive for a low-pitch recording above the normal pitch, and for a high-pitch one below it.
    octaves_out_of_order = octaves_above_session * pitches.map({PITCHES["l"]: 1, PITCHES["h"]: -1})
    priorities = _interpolate_priority(
        octaves_out_of_order, low=_MIN_OCTAVES_OUT_OF_ORDER, high=0.8, max_priority=0.6
    )
    yield _build_issues("pitch", priorities, descriptions)


def _find_sex_issues(curated: pd.DataFrame) -> pd.DataFrame:
    """Return an issue for each session whose voice contradicts its listed sex.

    The issue is attached to a single recording, because one correction fixes the entire session.
    """
    signs = curated["sex"].map({"female": -1, "male": 1})
    mismatch_log_odds = compute_female_log_odds(curated) * signs
    default_utterance_first = curated.assign(
        is_other_utterance=curated["utterance"] != DEFAULT_UTTERANCE
    ).sort_values("is_other_utterance", kind="stable")
    representatives = curated.loc[default_utterance_first.drop_duplicates("session_id").index]
    descriptions = representatives["sex"].map(
        {"female": "Listed as female, and sounds male", "male": "Listed as male, and sounds female"}
    )
    descriptions += (" at " + _format_frequencies(representatives["f0_median_hz"])).fillna("")
    priorities = _interpolate_priority(
        mismatch_log_odds[representatives.index], low=0, high=3, max_priority=0.85
    )
    return _build_issues(SEX_MISMATCH_KIND, priorities, descriptions)


def _find_outlier_issues(
    curated: pd.DataFrame, limits: ScreeningLimits, schema: TableSchema
) -> Iterator[pd.DataFrame]:
    """Yield a table of issues for each measure that has screening limits."""
    group_columns = [_get_vowels(curated), curated["pitch"], curated["sex"]]
    indices_by_group = curated.groupby([column.fillna(ANY) for column in group_columns]).indices
    measure_names = dict.fromkeys(name for fences in limits.groups.values() for name in fences)
    for name in measure_names:
        values = curated[name].to_numpy("float64", na_value=np.nan)
        directions = np.zeros(len(curated))
        for group_key, indices in indices_by_group.items():
            group = limits.find_nearest_group(ScreeningGroup(*group_key))
            if fence := limits.groups[group].get(name):
                group_values = values[indices, None]
                directions[indices] = fence.limits.get_outlier_directions(group_values)[:, 0]
        outlier_directions = pd.Series(directions, curated.index)[directions != 0]
        title = schema.columns[name].title or name
        descriptions = outlier_directions.map(
            {1: f"{title} above its limit", -1: f"{title} below its limit"}
        )
        yield _build_issues("outlier", _OUTLIER_PRIORITY * outlier_directions.abs(), descriptions)
