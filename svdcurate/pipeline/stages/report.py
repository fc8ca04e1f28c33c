"""The step that writes the dataset's HTML report, its figures and its methods text."""

from importlib import import_module

from svdcurate.analysis.experiments.protocols import get_experiment_settings
from svdcurate.analysis.report.contents import (
    CohortReportData,
    ExperimentReportData,
    RatingReportData,
    ReportData,
)
from svdcurate.analysis.report.dataset_report import render_dataset_report
from svdcurate.analysis.report.methods_paragraph import build_methods_section
from svdcurate.corpora.info import CorpusInfo
from svdcurate.curation.outliers.screening import ScreeningLimits
from svdcurate.io.console import track_progress
from svdcurate.io.files import FORMAT_VERSION, read_json, write_atomically, write_json, write_text
from svdcurate.io.tables.parquet import read_table, read_table_metadata
from svdcurate.models.folds import CROSS_VALIDATION
from svdcurate.splits.summary_types import (
    RatingSummary,
    is_class_summary,
    is_rating_summary,
    read_split_summary,
    read_subsets_summary,
)
from svdcurate.workspace.paths import EXPERIMENTS, Workspace


def run_step(workspace: Workspace) -> None:
    """Render the report from the outputs of the previous steps."""
    report_data = _load_report_data(workspace)
    methods = build_methods_section(report_data)
    with track_progress("Rendering the report"):
        html, canvas = render_dataset_report(report_data, methods)
    figures_directory = workspace.report_file.with_name("figures")
    for section, figures in canvas.sections.items():
        for name, figure in figures.items():
            with write_atomically(figures_directory / f"{section}-{name}.svg") as temporary_path:
                temporary_path.write_bytes(figure.svg)
    header = {"format": FORMAT_VERSION, "data_hash": report_data.provenance["content_hash"]}
    write_json(workspace.methods_file, {**header, **methods})
    write_text(workspace.report_file, html)


def _load_experiments(
    workspace: Workspace, data_hash: str
) -> tuple[dict[str, ExperimentReportData], list[str]]:
    """Return the stored experiments whose inputs are unchanged, and the names of the others."""
    experiments = {}
    outdated_names = []
    for name in EXPERIMENTS:
        path = workspace.get_experiment_file(name)
        if not path.exists():
            continue
        metadata = read_table_metadata(path)
        current_inputs = {
            "data_hash": data_hash,
            "parts_hash": read_table_metadata(workspace.split_assignment_file)["content_hash"],
            "settings": get_experiment_settings(workspace.params),
        }
        stored_inputs = {key: metadata.get(key) for key in current_inputs}
        if stored_inputs != current_inputs:
            outdated_names.append(name)
            continue
        results = read_table(path)
        experiment = import_module(f"svdcurate.analysis.experiments.{name}")
        display_table = experiment.format_paper_table(results)
        experiments[name] = ExperimentReportData(results, display_table, metadata["notes"])
    return experiments, outdated_names


def _load_rating_cohort(
    workspace: Workspace, name: str, summary: RatingSummary
) -> RatingReportData:
    """Return the scores and the out-of-fold predictions of the rated cohort `name`."""
    scores = read_json(workspace.rating_scores_file)["cohorts"][name]
    predictions_by_model = {}
    if scores["models"]:
        predictions = read_table(workspace.get_rating_predictions_file(name))
        out_of_fold_rows = predictions[predictions["scheme"] == CROSS_VALIDATION]
        predictions_by_model = dict(list(out_of_fold_rows.groupby("model")))
    return RatingReportData(summary, scores["models"], scores["unavailable"], predictions_by_model)


def _load_report_data(workspace: Workspace) -> ReportData:
    params = workspace.params
    metadata = read_table_metadata(workspace.features_file)
    scores = read_json(workspace.details_file)["cohorts"]
    summaries = {
        name: read_split_summary(workspace.get_split_summary_file(name))
        for name in params.run.cohorts
    }
    experiments, outdated_experiments = _load_experiments(workspace, metadata["content_hash"])
    return ReportData(
        params=params,
        corpus=CorpusInfo.load(workspace.corpus_file),
        schema=workspace.load_schema("features"),
        provenance=metadata,
        curated=read_table(workspace.features_file),
        exclusions=read_table(workspace.exclusions_file),
        decisions=read_table(workspace.recordings_file, ["healthy", "decisions"]),
        skipped_files=read_table(workspace.skipped_files_file),
        sessions=read_table(
            workspace.sessions_file, ["session_id", "sex", "age", "recording_date", "healthy"]
        ),
        screening=ScreeningLimits.load(workspace.get_limits_file("screening")),
        assignment_summary=read_subsets_summary(workspace.split_assignment_summary_file),
        cohorts={
            name: CohortReportData(
                read_table(workspace.get_split_file(name)),
                summary,
                scores[name]["models"],
                scores[name]["unavailable"],
            )
            for name, summary in summaries.items()
            if is_class_summary(summary)
        },
        ratings={
            name: _load_rating_cohort(workspace, name, summary)
            for name, summary in summaries.items()
            if is_rating_summary(summary)
        },
        tested_on=read_json(workspace.tested_on_file)["releases"] if params.tested_on else {},
        skipped_cohorts={
            name: summary["skipped"]
            for name, summary in summaries.items()
            if summary["skipped"] is not None
        },
        experiments=experiments,
        outdated_experiments=outdated_experiments,
    )
