"""The public function `score`, which evaluates a user's predictions on a released cohort."""

from functools import partial
from typing import Any

import pandas as pd

from svdcurate.analysis.scoring.cohort import ReleasedCohort
from svdcurate.analysis.scoring.predictions import (
    ParsedPredictions,
    PredictionsLike,
    read_predictions,
)
from svdcurate.analysis.scoring.scorers import SCORER_CLASSES, Scorer, create_scorer
from svdcurate.analysis.scoring.scorers.base import format_estimate
from svdcurate.errors import wrap_os_errors
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.types import JsonObject
from svdcurate.io.yaml import read_yaml
from svdcurate.models.folds import HELD_OUT_CORPUS, HOLDOUT
from svdcurate.models.intervals import Bootstrap
from svdcurate.models.metrics.subgroups import score_subgroups
from svdcurate.releases.release import Release


@wrap_os_errors()
def score(predictions: PredictionsLike, *, release: StrPath, cohort: str) -> dict[str, Any]:
    """Evaluate predictions on a released cohort, and compare them with the released models.

    Parameters
    ----------
    predictions : pandas.Series, pandas.DataFrame, str or path
        A Series indexed by `session_id`, or a table with that column and optionally `repeat`. It
        must cover either every session of the cohort out of fold, or exactly its test subset. For
        cases and controls, it has `score` (higher means more similar to the cases) and optionally
        `prediction` (0 or 1). Without `prediction`, the decision threshold is 0.5 if all scores are
        between 0 and 1, and otherwise 0. For several classes, it has class names in `prediction`,
        or `score_CLASS` for each class, or both. For a rating, `score` is on the rating's scale.
    release : str or path
        A release's directory or ZIP archive, or its version in the current workspace.
    cohort : str
        A cohort of `release`.

    Returns
    -------
    dict
        The metrics, each with a 95% interval as in `uar_low` and `uar_high`. Classes are evaluated
        per speaker, with `uar` (unweighted average recall), `accuracy`, `auc` (area under the ROC
        curve), `mcc` (Matthews correlation coefficient) and `confusion`; and `sensitivity` and
        `specificity`, or `recall` by class. A rating has `r2`, Spearman's `rho` and `mae` (mean
        absolute error). `by_sex`, `by_age` and `by_corpus` have the metrics of subgroups. For each
        released model, `against` has the UAR or R² of `predictions` minus that of the model, as
        `difference`, `low` and `high`. `task`, `scheme`, `repeats`, `threshold` and `notes`
        describe how `predictions` was interpreted. For a pooled cohort, `held_out_corpus` has each
        corpus's metrics if the column `scheme` of `predictions` is "held_out_corpus", and is
        otherwise None.

    Raises
    ------
    TableError
        If a session is missing, duplicated or unknown, a score is not a finite number, or a class
        is unknown.
    ReleaseError
        If the release is missing or corrupt.
    UsageError
        If `cohort` is unknown.

    Examples
    --------
    >>> X, y = svdcurate.load("releases/1.0.0").table("pathological")
    >>> scores = X["shimmer_local_pct_a_n"] - 3  # predict a case above 3% shimmer
    >>> result = svdcurate.score(scores, release="releases/1.0.0", cohort="pathological")
    >>> result["auc"] > 0.8, "reference" in result["against"]
    (True, True)
    """
    return score_cohort_predictions(ReleasedCohort(Release.open(str(release)), cohort), predictions)


def score_cohort_predictions(
    cohort: ReleasedCohort, predictions: PredictionsLike
) -> dict[str, Any]:
    """Evaluate `predictions` on `cohort`. `score` documents the result."""
    scorer = create_scorer(cohort)
    parsed_predictions = read_predictions(predictions, scorer)
    rows = parsed_predictions.rows
    release = cohort.release
    seed = read_yaml(release.directory / "params.yaml")["seed"]
    bootstrap = Bootstrap(seed, out_of_fold=parsed_predictions.scheme != HOLDOUT)
    units = scorer.aggregate_rows(rows)
    released_units = _load_released_units(scorer, parsed_predictions)

    notes = [parsed_predictions.description, *scorer.list_notes(rows, units)]
    if not released_units:
        notes.append(
            f"Version {release.version} holds no such predictions, so there is nothing to compare "
            "with."
        )
    comparisons = {}
    for model, model_units in released_units.items():
        if shared_speakers := set(model_units["speaker_id"]) & set(units["speaker_id"]):
            comparisons[model] = scorer.compare_units(units, model, model_units, bootstrap)
            comparisons[model]["speakers"] = len(shared_speakers)
    compute_metrics = partial(scorer.compute_metrics, bootstrap=bootstrap)
    result = {
        **compute_metrics(units),
        "by_sex": {str(sex): compute_metrics(group) for sex, group in units.groupby("sex")},
        **score_subgroups(units.drop(columns="sex"), compute_metrics),
        **scorer.compute_extra_results(rows, units, released_units, bootstrap),
        "exploratory": cohort.summary["exploratory"],
        "synthetic": release.manifest["synthetic"],
        "version": release.version,
        "cohort": cohort.name,
        "task": cohort.task.target.kind,
        "scheme": parsed_predictions.scheme,
        "repeats": sorted(set(rows["repeat"].tolist())),
        "against": comparisons,
        "notes": notes,
    }
    if "corpus" in units:
        is_held_out = parsed_predictions.scheme == HELD_OUT_CORPUS
        result[HELD_OUT_CORPUS] = _score_corpora(scorer, units, seed) if is_held_out else None
    return result


def format_score_summary(result: dict[str, Any]) -> str:
    """Return the `result` of `score` as text for the terminal."""
    scorer_class = SCORER_CLASSES[result["task"]]
    heading = f"{result['cohort']} of version {result['version']}"
    if result["synthetic"]:
        heading += ", SYNTHETIC"
    if result["exploratory"]:
        heading += ", exploratory"
    lines = [
        f"{heading}: {scorer_class.format_sample_size(result)}, with 95% intervals.",
        *result["notes"],
    ]
    for metric in scorer_class.metric_names:
        lines.append(f"  {metric:12} {_format_metric(result, metric)}")
    lines += scorer_class.format_details(result)
    for corpus, metrics in (result.get(HELD_OUT_CORPUS) or {}).items():
        lines.append(f"Held out, {corpus}:")
        for metric in scorer_class.metric_names:
            lines.append(f"  {metric:12} {_format_metric(metrics, metric)}")
    if result["against"]:
        metric = scorer_class.compared_metric
        lines.append(f"Your {metric} minus each model's, on the same speakers:")
    for model, comparison in result["against"].items():
        estimate = format_estimate(
            comparison["difference"], comparison["low"], comparison["high"], format_spec="+.3f"
        )
        lines.append(f"  {model:12} {estimate}, {comparison['speakers']} speakers")
    return "\n".join(lines)


def _format_metric(metrics: JsonObject, name: str) -> str:
    return format_estimate(metrics[name], metrics[f"{name}_low"], metrics[f"{name}_high"])


def _score_corpora(scorer: Scorer, units: pd.DataFrame, seed: int) -> JsonObject:
    """Return the metrics of each corpus in `units`, all of which one model predicted."""
    bootstrap = Bootstrap(seed, out_of_fold=False)
    return {
        str(corpus): scorer.compute_metrics(corpus_units, bootstrap)
        for corpus, corpus_units in units.groupby("corpus")
    }


def _load_released_units(scorer: Scorer, predictions: ParsedPredictions) -> dict[str, pd.DataFrame]:
    """Return each released model's units for the scheme and the repeats of `predictions`."""
    released_rows = scorer.cohort.predictions
    if released_rows is None:
        return {}
    is_selected = released_rows["repeat"].isin(predictions.rows["repeat"])
    is_selected &= released_rows["scheme"] == predictions.scheme
    return {
        str(model): scorer.aggregate_released_rows(rows)
        for model, rows in released_rows[is_selected].groupby("model")
    }
