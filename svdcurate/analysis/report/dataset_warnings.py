"""The warnings on data quality and confounds at the top of the dataset report."""

from collections.abc import Iterator

import pandas as pd

from svdcurate.analysis.report.contents import CohortReportData, ReportData
from svdcurate.curation.flags import CurationFlag
from svdcurate.features.flags import explode_flags, has_flag
from svdcurate.features.groups.quality import QualityFlag
from svdcurate.features.groups.voice import VoiceFlag
from svdcurate.io.console import format_list, pluralize
from svdcurate.models.registry import get_declaration
from svdcurate.models.tasks.binary import ClassifierScores
from svdcurate.splits.build import EXPLORATORY_THRESHOLD

_CHANCE_LEVEL = 0.5  # of an AUC, and of the UAR of two classes
_MIN_SESSION_COVERAGE = 0.85  # a smaller fraction of the metadata's sessions counts as a sample
_SITE_CONFOUND_MIN_UAR = 0.8
_REPORTED_FLAGS = (VoiceFlag.APERIODIC, VoiceFlag.OCTAVE_UNCERTAIN, QualityFlag.CLIPPED)
_CONFOUND_BY_BASELINE = {
    "date": "The recording date",
    "site": "The site",
    "corpus": "The corpus",
    "room": "The background noise",
    "age_sex": "Age with sex",
}
# By session column: its display name, and the consequence for a session where it is missing.
_MISSING_METADATA_EFFECTS = {
    "sex": ("sex", "they are matched only with each other"),
    "age": ("age", "they are matched by sex alone, and the minimum age cannot apply"),
    "recording_date": ("date", "the date model cannot score them"),
    "healthy": ("diagnosis", "they are in no cohort"),
}


def collect_warnings(data: ReportData) -> list[str]:
    """Return the warnings that apply to `data`, in display order."""
    return [
        *_iter_source_warnings(data),
        *_iter_coverage_warnings(data),
        *_iter_confound_warnings(data.cohorts),
        *_iter_metadata_warnings(data),
        *_iter_cohort_warnings(data),
        *_iter_curation_warnings(data),
        *_iter_experiment_warnings(data),
    ]


def count_flags(curated: pd.DataFrame) -> pd.Series:
    """Count the recordings by flag. All duplicates count as one flag."""
    rows = explode_flags(curated)
    is_duplicate = has_flag(rows, CurationFlag.DUPLICATE)
    flags = rows["flags"].mask(is_duplicate, CurationFlag.DUPLICATE.format("another recording"))
    return flags.value_counts()


def _iter_source_warnings(data: ReportData) -> Iterator[str]:
    if data.corpus.sources:
        yield (
            "The source is a release, with no audio, no dates, and ages in whole years. Models "
            "that need audio or dates, and the simulated room, are not run. The scores of age_sex "
            "may differ from the release's."
        )
    if missing_columns := data.corpus.missing_columns:
        yield f"The source release lacks {format_list(missing_columns)}, which are null."


def _iter_coverage_warnings(data: ReportData) -> Iterator[str]:
    session_count = data.curated["session_id"].nunique()
    if session_count < _MIN_SESSION_COVERAGE * len(data.sessions):
        yield (
            f"This is a sample: {session_count:,} of the metadata's {len(data.sessions):,} "
            "sessions have usable recordings here."
        )


def _iter_confound_warnings(cohorts: dict[str, CohortReportData]) -> Iterator[str]:
    for baseline, confound in _CONFOUND_BY_BASELINE.items():
        confounded_cohorts = [
            name for name, cohort in cohorts.items() if _is_above_chance(cohort, baseline)
        ]
        if confounded_cohorts:
            yield (
                f"{confound} alone scores above chance in {', '.join(confounded_cohorts)}. "
                "A classifier there may be learning that difference between the groups, and not "
                "the disorder."
            )
    suspect_scores = []
    for name, cohort in cohorts.items():
        if models := _find_room_dependent_models(cohort):
            suspect_scores.append(f"{', '.join(models)} in {name}")
    if suspect_scores:
        yield (
            "These scores are suspect, since they are above chance, but not clearly so among "
            f"speakers with similar background noise: {'; '.join(suspect_scores)}."
        )


def _iter_metadata_warnings(data: ReportData) -> Iterator[str]:
    session_count = data.curated["session_id"].nunique()
    sessions = data.sessions[data.sessions["session_id"].isin(data.curated["session_id"])]
    for column, (display_name, effect) in _MISSING_METADATA_EFFECTS.items():
        if column == "recording_date" and data.corpus.sources:
            continue
        if missing_count := int(sessions[column].isna().sum()):
            yield (
                f"{missing_count:,} of {session_count:,} sessions have no {display_name}, "
                f"so {effect}."
            )
    site_uar = _compute_site_uar(data.curated)
    if site_uar >= _SITE_CONFOUND_MIN_UAR:
        yield (
            "Site is confounded with class: the recording site alone separates healthy speakers "
            f"from patients with a UAR of {site_uar:.2f}. A classifier may be learning the site."
        )


def _iter_cohort_warnings(data: ReportData) -> Iterator[str]:
    exploratory_cohorts = [
        name for name, cohort in data.cohorts.items() if cohort.summary["exploratory"]
    ]
    if exploratory_cohorts:
        yield (
            f"Under {EXPLORATORY_THRESHOLD} speakers in a class, so only exploratory: "
            f"{', '.join(exploratory_cohorts)}."
        )
    for name, reason in data.skipped_cohorts.items():
        yield f"The cohort {name} was skipped: {reason}."


def _iter_curation_warnings(data: ReportData) -> Iterator[str]:
    if exclusion_count := len(data.exclusions):
        top_reason = data.exclusions["reason"].mode()[0]
        yield f"{pluralize(exclusion_count, 'recording')} excluded, most often as “{top_reason}”."
    if duplicate_count := len(data.curated) - len(data.recordings):
        yield (
            f"{pluralize(duplicate_count, 'recording')} with the same samples as another: "
            "marked, and not counted twice."
        )
    flag_counts = count_flags(data.curated)
    reported = [
        f"{flag_counts[flag]:,} “{flag}”" for flag in _REPORTED_FLAGS if flag in flag_counts
    ]
    if reported:
        yield f"Kept with a flag: {', '.join(reported)}."


def _iter_experiment_warnings(data: ReportData) -> Iterator[str]:
    for name in data.outdated_experiments:
        yield f"The experiment {name} ran on other data or settings, and is left out. Run it again."


def _compute_site_uar(curated: pd.DataFrame) -> float:
    """Return the best UAR of predicting `healthy` from `site`, over sites with several speakers."""
    speakers = curated.reindex(columns=["speaker_id", "site", "healthy"]).dropna().drop_duplicates()
    speakers = speakers[speakers["site"].duplicated(keep=False)]
    if speakers["healthy"].nunique() < 2:
        return _CHANCE_LEVEL
    class_fractions = pd.crosstab(speakers["site"], speakers["healthy"], normalize="columns")
    return float(class_fractions.max(axis=1).sum() / 2)


def _is_above_chance(cohort: CohortReportData, name: str) -> bool:
    """Return whether the model `name` exists and its UAR interval lies above chance."""
    if name not in cohort.models:
        return False
    uar_low = cohort.models[name]["folds"]["uar_low"]
    return uar_low is not None and uar_low > cohort.chance_uar


def _find_room_dependent_models(cohort: CohortReportData) -> list[str]:
    """Return the voice models whose above-chance score the background noise may explain."""
    if not _is_above_chance(cohort, "room"):
        return []
    return [
        name
        for name, scores in cohort.binary_models.items()
        if _is_above_chance(cohort, name)
        and not get_declaration(name).is_confound_baseline
        and not _is_above_chance_within_rooms(scores)
    ]


def _is_above_chance_within_rooms(scores: ClassifierScores) -> bool:
    """Return whether the AUC is above chance among speakers with similar background noise."""
    estimate = scores["beyond_room"]
    if estimate is None or estimate["auc_low"] is None:
        return False
    return estimate["auc_low"] > _CHANCE_LEVEL
