"""The dataset report. Releases include it, so it contains no file name, date or exact age."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from svdcurate.analysis.describe.formatting import build_captions, format_paper_tables
from svdcurate.analysis.report.canvas import FigureCollection
from svdcurate.analysis.report.contents import ReportData
from svdcurate.analysis.report.data_plots import plot_ages, plot_measures, plot_treatments
from svdcurate.analysis.report.dataset_warnings import collect_warnings, count_flags
from svdcurate.analysis.report.methods_paragraph import MethodsSection
from svdcurate.analysis.report.pages import format_column_title, render_template
from svdcurate.analysis.report.score_plots import (
    plot_amara,
    plot_calibration,
    plot_predicted_ratings,
    plot_scores,
)
from svdcurate.analysis.report.subgroup_table import (
    build_held_out_table,
    build_subgroup_table,
    list_untested_corpora,
)
from svdcurate.corpora.info import CorpusInfo
from svdcurate.curation.outliers.screening import ANY
from svdcurate.curation.query import Query
from svdcurate.io.types import TableRow
from svdcurate.models.registry import get_declaration, load_declarations
from svdcurate.splits.descriptions import describe_cohort_split, describe_subsets
from svdcurate.utterances import PHRASE
from svdcurate.version import __version__

_GROUP_NAME_BY_SEX = {"female": "women", "male": "men"}


class _HealthyRangeRow(NamedTuple):
    """The healthy ranges of one screening group."""

    sex: str
    vowel: str
    pitch: str
    speaker_count: int
    ranges: list[TableRow]  # per measure, with `healthy_low` and `healthy_high`


@dataclass(frozen=True)
class _HealthyRanges:
    """The table of healthy ranges, with a column per measure and a row per group."""

    titles: list[str]
    rows: list[_HealthyRangeRow]


def render_dataset_report(
    data: ReportData, methods: MethodsSection
) -> tuple[str, FigureCollection]:
    """Return the report as an HTML page, and the figures that the page embeds."""
    figures = FigureCollection(data.provenance["synthetic"])
    plot_ages(figures, data)
    plot_measures(figures, data)
    preprocessing_cohort = plot_treatments(figures, data)
    for name, cohort in data.cohorts.items():
        plot_scores(figures, name, cohort)
        plot_calibration(figures, name, cohort)
    for name, rating_cohort in data.ratings.items():
        plot_predicted_ratings(figures, name, rating_cohort, data.corpus)
    if "amara" in data.experiments:
        plot_amara(figures, data.experiments["amara"])

    model_descriptions = [get_declaration(name).description for name in data.classifier_names]
    page = render_template(
        "templates/dataset.html.j2",
        params=data.params,
        corpus=data.corpus,
        provenance=data.provenance,
        synthetic=figures.synthetic,
        version=__version__,
        totals=_count_totals(data.curated),
        warnings=collect_warnings(data),
        exclusion_count=len(data.exclusions),
        exclusion_counts_by_reason=data.exclusions["reason"].value_counts().to_dict(),
        skipped_file_counts=_count_skipped_files(data.skipped_files).to_dict(),
        flag_counts=count_flags(data.curated).to_dict(),
        decision_counts=_count_decisions_by_class(data.decisions),
        diagnosis_counts=_build_diagnosis_counts(data.curated, data.corpus),
        utterance_counts=_build_utterance_counts(data.recordings),
        main_utterance=data.main_recordings["utterance"].iloc[0],
        healthy_ranges=_build_healthy_ranges(data),
        paper_tables=format_paper_tables(data.paper_tables),
        captions=build_captions(data.paper_tables),
        preprocessing_cohort=preprocessing_cohort,
        experiments=data.experiments,
        cohorts=data.cohorts,
        ratings=data.ratings,
        corpus_counts=_build_corpus_counts(data.curated) if data.corpus_names else None,
        credits=data.credits,
        build_subgroup_table=build_subgroup_table,
        build_held_out_table=build_held_out_table,
        list_untested_corpora=list_untested_corpora,
        tested_on=data.tested_on,
        model_names=sorted(data.classifier_names, key=lambda name: name != "reference"),
        baseline_names=_get_baseline_names(),
        model_descriptions=" ".join(dict.fromkeys(model_descriptions)),
        subsets_description=describe_subsets(data.assignment_summary),
        describe_cohort_split=describe_cohort_split,
        methods=methods,
        figures=figures.sections,
    )
    return page, figures


def _get_baseline_names() -> list[str]:
    """Return the names of all models that use only a confound."""
    names: list[str] = []
    for declaration in load_declarations().values():
        if declaration.is_confound_baseline:
            names.extend(declaration.names)
    return names


def _count_totals(curated: pd.DataFrame) -> dict[str, int]:
    """Count the recordings, sessions and speakers, and the visits if some have several sessions."""
    session_count = curated["session_id"].nunique()
    totals = {"recordings": curated["recording_id"].nunique(), "sessions": session_count}
    visits = curated.reindex(columns=["speaker_id", "visit_index"]).drop_duplicates()
    if visits["visit_index"].notna().all() and len(visits) < session_count:
        totals["visits"] = len(visits)
    return totals | {"speakers": curated["speaker_id"].nunique()}


def _count_skipped_files(skipped_files: pd.DataFrame) -> pd.Series:
    """Count `skipped_files` by reason, with the file names removed from the reasons."""
    reasons = skipped_files["reason"].str.replace(r"(?s) from .*", " from another file", regex=True)
    return reasons.value_counts()


def _build_diagnosis_counts(curated: pd.DataFrame, corpus: CorpusInfo) -> pd.DataFrame:
    """Count the women, men, sessions and recordings with each diagnosis."""
    counts = Query(shape="counts").run(curated, corpus, labels_complete=True)
    for sex, column in _GROUP_NAME_BY_SEX.items():
        sex_counts = Query(shape="counts", sex=sex).run(curated, corpus, labels_complete=True)
        speaker_counts = sex_counts.set_index("pathology")["speakers"]
        counts[column] = counts["pathology"].map(speaker_counts).fillna(0).astype(int)
    columns = ["english", "women", "men", "sessions", "recordings", "pathology", "group"]
    return counts[columns].rename(columns={"english": "diagnosis", "pathology": "label"})


def _build_corpus_counts(curated: pd.DataFrame) -> pd.DataFrame:
    """Count each corpus's speakers by sex and health, and its sessions and recordings."""
    speaker_ids = curated["speaker_id"]
    class_names = _get_class_names(curated)
    ids = {
        "speakers": speaker_ids,
        "women": speaker_ids.where(curated["sex"] == "female"),
        "men": speaker_ids.where(curated["sex"] == "male"),
        "healthy": speaker_ids.where(class_names == "healthy"),
        "patients": speaker_ids.where(class_names == "patients"),
        "sessions": curated["session_id"],
        "recordings": curated["recording_id"],
    }
    return pd.DataFrame(ids).groupby(curated["corpus"]).nunique().reset_index()


def _get_class_names(recordings: pd.DataFrame) -> pd.Series:
    return recordings["healthy"].map({True: "healthy", False: "patients"}).fillna("no diagnosis")


def _count_decisions_by_class(recordings: pd.DataFrame) -> pd.DataFrame:
    """Return the number and percentage of each class's `recordings` with each curator decision."""
    class_names = _get_class_names(recordings)
    actions = recordings["decisions"].dropna().str.split(", ").explode()
    counts = pd.crosstab(actions.to_numpy(), class_names[actions.index].to_numpy())
    columns = {}
    for class_name, class_size in class_names.value_counts().sort_index().items():
        class_counts = counts.get(class_name, [0] * len(counts))
        columns[class_name] = [f"{count:,} ({count / class_size:.1%})" for count in class_counts]
    return pd.DataFrame({"decision": counts.index, **columns})


def _build_utterance_counts(recordings: pd.DataFrame) -> pd.DataFrame:
    """Count `recordings` with a row per vowel and pitch, and a column per class and sex."""
    sexes = recordings["sex"].map(_GROUP_NAME_BY_SEX).fillna("sex unknown")
    speaker_groups = _get_class_names(recordings) + ", " + sexes
    vowels = recordings["vowel"].fillna(recordings["utterance"])
    pitches = recordings["pitch"].fillna("")
    return pd.crosstab([vowels, pitches], speaker_groups).rename_axis(columns=None).reset_index()


def _build_healthy_ranges(data: ReportData) -> _HealthyRanges:
    """Return the healthy ranges of the screening groups that are not pooled."""
    limits = data.screening.to_dataframe()
    is_unpooled = (limits["sex"] != ANY) & (limits["vowel"] != ANY)
    is_unpooled &= (limits["pitch"] != ANY) | (limits["vowel"] == PHRASE)
    limits = limits[is_unpooled & limits["healthy_low"].notna()]
    measures = list(dict.fromkeys(limits["measure"]))
    rows = []
    for (sex, vowel, pitch), group_limits in limits.groupby(["sex", "vowel", "pitch"]):
        ranges = group_limits.set_index("measure").reindex(measures).to_dict("records")
        rows.append(_HealthyRangeRow(sex, vowel, pitch, group_limits["healthy_n"].max(), ranges))
    titles = [format_column_title(name, data.schema.columns[name]) for name in measures]
    return _HealthyRanges(titles, rows)
