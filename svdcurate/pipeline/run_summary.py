"""The summary that is logged after a full run of the pipeline."""

from typing import Any

from svdcurate.io.console import pluralize
from svdcurate.io.files import read_json
from svdcurate.workspace.paths import Workspace

_SYNTHETIC_DATA_NOTICE = (
    "\nThis data is SYNTHETIC: it shows the pipeline, and says nothing about real voices.",
    "To switch to the real database, specify your copy (a directory or ZIP archive) or `zenodo`:",
    "  make SOURCE=PATH                                   in a clone of svdcurate",
    "  svdcurate init . --source PATH && svdcurate repro  in any workspace",
)


def format_run_summary(workspace: Workspace) -> str:
    """Return a list of the main outputs of `workspace`, and the scores of each cohort."""
    counts = read_json(workspace.counts_file)
    classification_cohorts = read_json(workspace.details_file)["cohorts"]
    rating_cohorts = read_json(workspace.rating_scores_file)["cohorts"]
    lines = [
        f"\nBuilt in {workspace.data_directory}:",
        f"  cured/features.parquet    {pluralize(counts['kept'], 'recording')}",
        f"  cured/exclusions.parquet  {counts['excluded']:,} excluded, each with its reason",
        "  splits/, limits/, cohorts/, models/ and results/metrics.json",
        "  report/index.html         open this first",
    ]
    if classification_cohorts:
        lines += _format_classification_section(classification_cohorts)
    if rating_cohorts:
        lines += _format_rating_section(rating_cohorts)
    all_cohorts = classification_cohorts | rating_cohorts
    if any(results["synthetic"] for results in all_cohorts.values()):
        lines += _SYNTHETIC_DATA_NOTICE
    return "\n".join(lines)


def _format_classification_section(cohorts: dict[str, Any]) -> list[str]:
    lines = ["\nOut-of-fold UAR (0.50 is chance with two classes):"]
    for cohort, results in cohorts.items():
        uar_text = ", ".join(
            f"{model} {scores['folds']['uar']:.2f}" for model, scores in results["models"].items()
        )
        if class_names := results.get("classes"):
            uar_text += f"; chance is {1 / len(class_names):.2f} with {len(class_names)} classes"
        lines.append(_format_cohort_line(cohort, results, uar_text))
    return lines


def _format_rating_section(cohorts: dict[str, Any]) -> list[str]:
    lines = ["\nRatings, out of fold (an R² of 0 is chance):"]
    for cohort, results in cohorts.items():
        lines.append(_format_cohort_line(cohort, results, results["rating"]))
        for model, scores in results["models"].items():
            line = f"    {model:<11} {_format_regression_metrics(scores['folds'])}"
            if site_metrics := scores["site_left_out"]:
                line += f"; with a site left out {_format_regression_metrics(site_metrics)}"
            lines.append(line)
    return lines


def _format_cohort_line(cohort: str, results: dict[str, Any], text: str) -> str:
    """Return the cohort's name with `text`, or with the reason why it was skipped."""
    if results["skipped"]:
        text = f"skipped: {results['skipped']}"
    if results["exploratory"]:
        text += " (exploratory)"
    return f"  {cohort:<13} {text}"


def _format_regression_metrics(metrics: dict[str, Any]) -> str:
    labels = {"r2": "R²", "rho": "rho", "mae": "MAE"}
    return ", ".join(f"{label} {_format_metric(metrics[name])}" for name, label in labels.items())


def _format_metric(value: float | None) -> str:
    return "none" if value is None else f"{value:.2f}"
