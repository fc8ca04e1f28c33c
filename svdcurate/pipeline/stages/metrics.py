"""The step that collects the scores of the cohorts and models in params.yaml, and no others."""

from typing import Any, cast

import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.io.files import FORMAT_VERSION, read_json, write_json
from svdcurate.io.tables.parquet import write_table
from svdcurate.models.held_out_corpus import summarize_held_out_corpora
from svdcurate.models.registry import get_declaration
from svdcurate.models.tasks import get_task
from svdcurate.models.tasks.base import CohortScores
from svdcurate.releases.predictions import read_predictions, redact_predictions
from svdcurate.workspace.paths import Workspace

type _ScoresByCohort = dict[str, CohortScores[Any]]


def run_step(workspace: Workspace) -> None:
    """Write the detailed scores, metrics.json, and the metrics and plots that DVC displays."""
    params = workspace.params
    classifier_scores = {
        cohort: _collect_scores(workspace, cohort) for cohort in params.classification_cohorts
    }
    rating_scores = {cohort: _collect_scores(workspace, cohort) for cohort in params.rating_cohorts}
    write_json(workspace.details_file, {"format": FORMAT_VERSION, "cohorts": classifier_scores})
    write_json(workspace.rating_scores_file, {"format": FORMAT_VERSION, "cohorts": rating_scores})
    _write_rating_predictions(workspace, rating_scores)
    _write_plots(workspace, classifier_scores)
    _write_summaries(workspace, classifier_scores | rating_scores)


def _collect_scores(workspace: Workspace, cohort: str) -> CohortScores[Any]:
    """Merge the scores that each plug-in stored for `cohort`, and add the task's comparisons."""
    params = workspace.params
    scores, *other_scores = (
        read_json(workspace.get_models_directory(cohort, plug_in_name) / "scores.json")
        for plug_in_name in params.run.models
    )
    del scores["format"]
    for plug_in_scores in other_scores:
        scores["models"] |= plug_in_scores["models"]
        scores["unavailable"] |= plug_in_scores["unavailable"]
    if scores["models"]:
        task = get_task(params.cohorts[cohort])
        task.add_comparisons(scores["models"], read_predictions(workspace, cohort), params.seed)
    return cast(CohortScores[Any], scores)


def _write_summaries(workspace: Workspace, cohorts: _ScoresByCohort) -> None:
    """Write metrics.json, and the headline metric of each cohort."""
    summary_metrics = {}
    headline: dict[str, object] = {}
    for cohort, results in cohorts.items():
        if not results["models"]:
            continue
        task = get_task(workspace.params.cohorts[cohort])
        flags = {"exploratory": results["exploratory"], "synthetic": results["synthetic"]}
        summary_metrics[cohort] = {
            name: task.get_summary_metrics(scores)
            | summarize_held_out_corpora(task, scores)
            | flags
            for name, scores in results["models"].items()
        }
        model = _select_headline_model(list(results["models"]))
        headline[cohort] = {model: summary_metrics[cohort][model][task.headline_metric]}
        if results["synthetic"]:
            headline["SYNTHETIC"] = True
    write_json(workspace.metrics_file, summary_metrics)
    write_json(workspace.headline_file, headline)


def _select_headline_model(names: list[str]) -> str:
    """Return the first of `names` that uses the voice, or the first if none does."""
    return min(names, key=lambda name: get_declaration(name).is_confound_baseline)


def _write_rating_predictions(workspace: Workspace, cohorts: _ScoresByCohort) -> None:
    """Write the redacted predictions of all models as one table per cohort."""
    corpus = CorpusInfo.load(workspace.corpus_file)
    for cohort, results in cohorts.items():
        if results["models"]:
            task = get_task(workspace.params.cohorts[cohort])
            write_table(
                redact_predictions(task, read_predictions(workspace, cohort), corpus),
                workspace.get_rating_predictions_file(cohort),
                workspace.load_schema(task.predictions_schema),
                synthetic=results["synthetic"],
            )


def _write_plots(workspace: Workspace, cohorts: _ScoresByCohort) -> None:
    """Write the data of DVC's plots: each classifier's UAR, and its ROC curve if it is binary."""
    uar_records = []
    for cohort, results in cohorts.items():
        prefix = "SYNTHETIC-" if results["synthetic"] else ""
        for model, scores in results["models"].items():
            name = f"{prefix}{cohort}-{model}"
            uar_records.append({"model": name, "uar": scores["folds"]["uar"]})
            if "roc" in scores:
                points = pd.DataFrame(scores["roc"]).to_dict("records")
                write_json(workspace.plots_directory / "roc" / f"{name}.json", points)
    write_json(workspace.plots_directory / "uar.json", uar_records)
