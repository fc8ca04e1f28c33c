"""The metrics of each evaluation scheme, overall and by subgroup, for any task."""

from functools import partial
from typing import Any

from svdcurate.models.folds import CROSS_VALIDATION, SITE_LEFT_OUT
from svdcurate.models.metrics.subgroups import score_subgroups
from svdcurate.models.tasks.base import CrossValidationResult, Task

SUBGROUP_COLUMNS = ("sex", "age", "corpus")  # predictions have those that their split has
_OUT_OF_FOLD_SCHEMES = (CROSS_VALIDATION, SITE_LEFT_OUT)


def score_schemes(task: Task, result: CrossValidationResult, seed: int) -> dict[str, Any]:
    """Return `task.compute_metrics` of each scheme in `result`, with those of its subgroups."""
    metrics = {}
    for scheme, predictions in result.predictions.groupby("scheme"):
        score = partial(task.compute_metrics, seed=seed, out_of_fold=scheme in _OUT_OF_FOLD_SCHEMES)
        metrics[scheme] = {**score(predictions), **score_subgroups(predictions, score)}
    return metrics
