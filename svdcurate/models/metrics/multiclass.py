"""Metrics of per-speaker multiclass predictions, with intervals from resampling speakers."""

from collections.abc import Sequence
from typing import Any, TypedDict, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svdcurate.models.intervals import (
    Bootstrap,
    Estimate,
    Float64Array,
    estimate_bounded_metrics,
)
from svdcurate.models.metrics.auc import estimate_macro_auc
from svdcurate.models.metrics.speaker_arrays import pivot_by_speaker

type ClassIndices = NDArray[np.int64]

_UNDEFINED = Estimate(np.nan, np.nan, np.nan)


class MulticlassMetrics(TypedDict):
    """The metrics with their 95% confidence limits. None where a class is absent."""

    speakers: int
    class_speakers: dict[str, int]
    uar: float | None
    uar_low: float | None
    uar_high: float | None
    auc: float | None  # the mean over classes, each against the rest
    auc_low: float | None
    auc_high: float | None
    mcc: float | None
    mcc_low: float | None
    mcc_high: float | None
    accuracy: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    recall: dict[str, float | None]
    recall_low: dict[str, float | None]
    recall_high: dict[str, float | None]
    confusion: dict[str, dict[str, float]]  # speaker counts by true class, then by predicted class


def score_classes(
    predictions: pd.DataFrame,
    class_names: Sequence[str],
    *,
    seed: int = 0,
    out_of_fold: bool = False,
) -> MulticlassMetrics:
    """Return each metric as the mean over repeats, with its 95% interval.

    `predictions` has `speaker_id`, `repeat`, and `label`, which is an index into `class_names`.
    It also has a column `score_CLASS` per class, or `prediction` (a class index), or both. Without
    `prediction`, the predicted class is the first with the highest score. Without scores, the AUC
    is None. Set `out_of_fold` for cross-validated predictions, whose intervals are wider.
    """
    bootstrap = Bootstrap(seed, out_of_fold)
    score_columns = [f"score_{name}" for name in class_names]
    auc = _UNDEFINED
    if "prediction" not in predictions or set(score_columns).issubset(predictions):
        labels, scores = pivot_by_speaker(predictions, score_columns)
        decisions = scores.argmax(axis=2)
        scores_by_label = dict(enumerate(np.moveaxis(scores, 2, 0)))
        # One speaker has the most influence in the smallest class.
        smallest_label = int(np.bincount(labels, minlength=len(class_names)).argmin())
        auc = estimate_macro_auc(labels, scores_by_label, [smallest_label], bootstrap)
    if "prediction" in predictions:
        labels, values = pivot_by_speaker(predictions, ["prediction"])
        decisions = values[:, :, 0].astype("int64")

    class_count = len(class_names)
    class_sizes = np.bincount(labels, minlength=class_count)
    estimates = _estimate_decision_metrics(labels, decisions, class_sizes, bootstrap)
    result: dict[str, Any] = {
        "speakers": len(labels),
        "class_speakers": dict(zip(class_names, class_sizes.tolist(), strict=True)),
        **estimates["uar"].to_dict("uar"),
        **auc.to_dict("auc"),
        **estimates["mcc"].to_dict("mcc"),
        **estimates["accuracy"].to_dict("accuracy"),
        "confusion": {},
    }
    counts = _count_decisions(labels, decisions, np.ones((len(labels), 1)), class_count)
    mean_counts = counts.mean(axis=(0, 3)).round(2)
    for index, name in enumerate(class_names):
        for key, value in estimates[f"recall_{index}"].to_dict("recall").items():
            result.setdefault(key, {})[name] = value
        result["confusion"][name] = dict(zip(class_names, mean_counts[index].tolist(), strict=True))
    return cast(MulticlassMetrics, result)


def _estimate_decision_metrics(
    labels: ClassIndices, decisions: ClassIndices, class_sizes: ClassIndices, bootstrap: Bootstrap
) -> dict[str, Estimate]:
    """Estimate `uar`, `mcc`, `accuracy` and `recall_INDEX`, with the class sizes held fixed.

    `decisions` has shape (n_repeats, n_speakers). Each class has two pseudo-speakers: one is always
    classified correctly, and the other never is.
    """
    class_count = len(class_sizes)
    indices = np.arange(class_count)
    pseudo_decisions = np.append(indices, np.roll(indices, 1))
    extended_labels = np.concatenate([labels, indices, indices])
    extended_decisions = np.hstack([decisions, np.tile(pseudo_decisions, (len(decisions), 1))])

    def compute_metrics(weights: Float64Array) -> dict[str, Float64Array]:
        counts = _count_decisions(extended_labels, extended_decisions, weights, class_count)
        with np.errstate(invalid="ignore"):  # an absent class gives NaN
            rates = counts / counts.sum(axis=2, keepdims=True)
            recalls = rates[:, indices, indices]
            confusion = np.nan_to_num(rates) * class_sizes[:, None, None]
            metrics = {
                "uar": recalls.mean(axis=1),
                "mcc": _compute_mcc(confusion, class_sizes),
                "accuracy": confusion.trace(axis1=1, axis2=2) / len(labels),
            }
        for index in indices:
            metrics[f"recall_{index}"] = recalls[:, index]
        return {name: values.mean(axis=0) for name, values in metrics.items()}

    return estimate_bounded_metrics(compute_metrics, len(labels), 2 * class_count, bootstrap)


def _count_decisions(
    labels: ClassIndices, decisions: ClassIndices, weights: Float64Array, class_count: int
) -> Float64Array:
    """Return weighted confusion matrices, shape (n_repeats, n_true, n_predicted, n_resamples)."""
    is_predicted = decisions[:, None, :] == np.arange(class_count)[:, None]
    rows = [
        np.tensordot(is_predicted[:, :, labels == label], weights[labels == label], axes=1)
        for label in range(class_count)
    ]
    return np.stack(rows, axis=1)


def _compute_mcc(confusion: Float64Array, class_sizes: ClassIndices) -> Float64Array:
    """Return Gorodkin's (2004) MCC of each `confusion` matrix, shape (n_repeats, n_resamples)."""
    total = class_sizes.sum()
    true_variance = total**2 - class_sizes @ class_sizes
    predicted_sizes = confusion.sum(axis=1)
    if true_variance == 0:
        return np.full_like(predicted_sizes[:, 0], np.nan)
    covariance = confusion.trace(axis1=1, axis2=2) * total - class_sizes @ predicted_sizes
    # The lower bound gives a constant classifier an MCC of 0.
    predicted_variance = np.maximum(total**2 - (predicted_sizes**2).sum(axis=1), 1e-9)
    return covariance / np.sqrt(true_variance * predicted_variance)
