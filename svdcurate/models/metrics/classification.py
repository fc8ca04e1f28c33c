"""Metrics of per-speaker binary predictions, with intervals from resampling speakers."""

from typing import Any, NotRequired, TypedDict, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from sklearn.metrics import roc_curve

from svdcurate.models.intervals import (
    Bootstrap,
    Float64Array,
    Statistic,
    estimate_bounded_metrics,
    round_metric,
)
from svdcurate.models.metrics.auc import compute_weighted_auc, estimate_macro_auc
from svdcurate.models.metrics.speaker_arrays import pivot_by_speaker

DECISION_THRESHOLD = 0.5  # a higher score means a case
METRICS = ("uar", "auc", "mcc", "accuracy", "sensitivity", "specificity")
# The pseudo-speakers of the intervals: a case and a control that are always classified correctly,
# and a case and a control that never are.
PSEUDO_LABELS = np.array([True, False, True, False])
PSEUDO_SCORES = np.array([np.inf, -np.inf, -np.inf, np.inf])
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)
# The 70% rule: the fractions of correct frames above which a file is correct, and below which it
# is incorrect.
_CORRECT_FILE_THRESHOLD = 0.7
_INCORRECT_FILE_THRESHOLD = 0.3


class AucEstimate(TypedDict):
    """The area under the ROC curve, and its 95% confidence limits."""

    auc: float | None
    auc_low: float | None
    auc_high: float | None


class FrameMetrics(TypedDict, total=False):
    """Per-frame recall, and the fractions of files by their outcome under the 70% rule."""

    frame_sensitivity: float | None
    frame_specificity: float | None
    files_right: float | None
    files_wrong: float | None
    files_undecided: float | None
    files: int


class ClassificationMetrics(AucEstimate, FrameMetrics):
    """Each of METRICS with its 95% confidence limits. None where a class is absent."""

    cases: int
    controls: int
    uar: float | None
    uar_low: float | None
    uar_high: float | None
    mcc: float | None
    mcc_low: float | None
    mcc_high: float | None
    accuracy: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    sensitivity: float | None
    sensitivity_low: float | None
    sensitivity_high: float | None
    specificity: float | None
    specificity_low: float | None
    specificity_high: float | None
    confusion: dict[str, float]  # tp, fn, fp and tn
    by_sex: NotRequired[dict[str, ClassificationMetrics]]


class RocCurve(TypedDict):
    """The points of a receiver operating characteristic."""

    false_positive_rate: list[float]
    true_positive_rate: list[float]


def score_predictions(
    predictions: pd.DataFrame, *, seed: int = 0, out_of_fold: bool = False
) -> ClassificationMetrics:
    """Return each metric as the mean over repeats, with its 95% interval.

    `predictions` has `speaker_id`, `repeat`, `label` and `score`. Without a column `prediction`,
    a score above 0.5 means a case. Speakers are resampled within their class, each with all its
    repeats. The confusion matrix is the mean over repeats. Set `out_of_fold` for
    cross-validated predictions, whose intervals are wider.
    """
    labels, scores = _pivot_predictions(predictions)
    statistic = _build_decision_statistic(predictions, PSEUDO_SCORES)
    bootstrap = Bootstrap(seed, out_of_fold)
    estimates = estimate_bounded_metrics(statistic, len(labels), len(PSEUDO_LABELS), bootstrap)
    estimates["auc"] = estimate_macro_auc(labels.astype("int64"), {1: scores}, (0, 1), bootstrap)
    result: dict[str, Any] = {"cases": int(labels.sum()), "controls": int((~labels).sum())}
    for name in METRICS:
        result |= estimates[name].to_dict(name)
    result["confusion"] = {
        cell: round(estimates[cell].value, 2) for cell in ("tp", "fn", "fp", "tn")
    }
    return cast(ClassificationMetrics, result)


def compute_paired_differences(
    first: pd.DataFrame, second: pd.DataFrame, *, seed: int = 0, out_of_fold: bool = False
) -> dict[str, dict[str, float | None]]:
    """Return each metric of `first` minus that of `second`, with its 95% interval.

    Only the speakers in both tables count. Each resample uses the same weights for both.
    """
    first = first[first["speaker_id"].isin(second["speaker_id"])]
    second = second[second["speaker_id"].isin(first["speaker_id"])]
    labels, first_statistic = _build_statistic(first, PSEUDO_SCORES)
    # The two models disagree on every pseudo-speaker.
    _, second_statistic = _build_statistic(second, -PSEUDO_SCORES)

    def compute_differences(weights: Float64Array) -> dict[str, Float64Array]:
        first_metrics = first_statistic(weights)
        second_metrics = second_statistic(weights)
        return {name: first_metrics[name] - second_metrics[name] for name in METRICS}

    bootstrap = Bootstrap(seed, out_of_fold)
    estimates = estimate_bounded_metrics(
        compute_differences, len(labels), len(PSEUDO_LABELS), bootstrap
    )
    return {
        name: dict(zip(("difference", "low", "high"), map(round_metric, estimate), strict=True))
        for name, estimate in estimates.items()
    }


def score_frames(predictions: pd.DataFrame) -> FrameMetrics:
    """Return the metrics of Amara & Fezari (2021), for scores that are fractions of frames.

    A file is correct if over 70% of its frames are correct, and incorrect if under 30% are.
    """
    is_case = predictions["label"] == 1
    frame_counts = predictions["instances"]
    accuracies = predictions["score"].where(is_case, 1 - predictions["score"]).round(9)

    def compute_frame_recall(in_class: pd.Series) -> float | None:
        if not in_class.any():
            return None
        return round_metric(np.average(accuracies[in_class], weights=frame_counts[in_class]))

    is_undecided = accuracies.between(_INCORRECT_FILE_THRESHOLD, _CORRECT_FILE_THRESHOLD)
    return {
        "frame_sensitivity": compute_frame_recall(is_case),
        "frame_specificity": compute_frame_recall(~is_case),
        "files_right": round_metric((accuracies > _CORRECT_FILE_THRESHOLD).mean()),
        "files_wrong": round_metric((accuracies < _INCORRECT_FILE_THRESHOLD).mean()),
        "files_undecided": round_metric(is_undecided.mean()),
        "files": predictions["speaker_id"].nunique(),
    }


def compute_auc(labels: NDArray[np.bool_], scores: Float64Array) -> float:
    """Return the area under the ROC curve of `scores`. `labels` is true for a case."""
    case_scores = scores[labels]
    control_scores = scores[~labels]
    case_weights = np.ones((len(case_scores), 1))
    control_weights = np.ones((len(control_scores), 1))
    auc = compute_weighted_auc(case_scores, control_scores, case_weights, control_weights)
    return float(auc[0])


def compute_mean_roc_curve(predictions: pd.DataFrame) -> RocCurve:
    """Return the true positive rates at fixed false positive rates, as the mean over repeats."""
    labels, scores = _pivot_predictions(predictions)
    curves = []
    for repeat_scores in scores:
        false_positive_rates, true_positive_rates, _ = roc_curve(labels, repeat_scores)
        # The offset selects the top of a vertical segment.
        grid = _FALSE_POSITIVE_RATES + 1e-9
        curves.append(np.interp(grid, false_positive_rates, true_positive_rates))
    return {
        "false_positive_rate": _FALSE_POSITIVE_RATES.round(2).tolist(),
        "true_positive_rate": np.mean(curves, axis=0).round(4).tolist(),
    }


def _build_statistic(
    predictions: pd.DataFrame, pseudo_scores: Float64Array
) -> tuple[NDArray[np.bool_], Statistic]:
    """Return the speakers' labels, and the function from weights to metrics averaged over repeats.

    The function expects the weights of the speakers, followed by those of the pseudo-speakers.
    """
    labels, scores = _pivot_predictions(predictions)
    scores = np.hstack([scores, np.tile(pseudo_scores, (len(scores), 1))])
    is_case = np.append(labels, PSEUDO_LABELS)
    decision_statistic = _build_decision_statistic(predictions, pseudo_scores)

    def compute_metrics(weights: Float64Array) -> dict[str, Float64Array]:
        case_weights = weights[is_case]
        control_weights = weights[~is_case]
        with np.errstate(invalid="ignore"):  # an absent class gives NaN
            aucs = [
                compute_weighted_auc(row[is_case], row[~is_case], case_weights, control_weights)
                for row in scores
            ]
        return {**decision_statistic(weights), "auc": np.mean(aucs, axis=0)}

    return labels, compute_metrics


def _build_decision_statistic(predictions: pd.DataFrame, pseudo_scores: Float64Array) -> Statistic:
    """Return the statistic of `_build_statistic` without the AUC."""
    column = "prediction" if "prediction" in predictions else "score"
    labels, decisions = _pivot_predictions(predictions, column)
    pseudo_columns = np.tile(pseudo_scores, (len(decisions), 1))
    is_positive = np.hstack([decisions, pseudo_columns]) > DECISION_THRESHOLD
    is_case = np.append(labels, PSEUDO_LABELS)
    case_count = int(labels.sum())
    control_count = len(labels) - case_count

    def compute_metrics(weights: Float64Array) -> dict[str, Float64Array]:
        case_weights = weights[is_case]
        control_weights = weights[~is_case]
        with np.errstate(invalid="ignore"):  # an absent class gives NaN
            sensitivity = is_positive[:, is_case] @ case_weights / case_weights.sum(axis=0)
            specificity = ~is_positive[:, ~is_case] @ control_weights / control_weights.sum(axis=0)
            metrics = _compute_decision_metrics(sensitivity, specificity, case_count, control_count)
        return {name: values.mean(axis=0) for name, values in metrics.items()}

    return compute_metrics


def _pivot_predictions(
    predictions: pd.DataFrame, column: str = "score"
) -> tuple[NDArray[np.bool_], Float64Array]:
    """Return the speakers' labels, and the values of `column`, shape (n_repeats, n_speakers)."""
    labels, values = pivot_by_speaker(predictions, [column])
    return labels == 1, values[:, :, 0]


def _compute_decision_metrics(
    sensitivity: Float64Array, specificity: Float64Array, case_count: int, control_count: int
) -> dict[str, Float64Array]:
    """Return the confusion matrix and its metrics, with the class sizes held fixed."""
    tp = np.nan_to_num(sensitivity).clip(max=1) * case_count
    tn = np.nan_to_num(specificity).clip(max=1) * control_count
    fn = case_count - tp
    fp = control_count - tn
    # The lower bound gives a constant classifier an MCC of 0.
    predicted_product = np.maximum((tp + fp) * (tn + fn), 1e-9)
    return {
        "uar": (sensitivity + specificity) / 2,
        "mcc": (tp * tn - fp * fn) / np.sqrt(case_count * control_count * predicted_product),
        "accuracy": (tp + tn) / (case_count + control_count),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "tp": tp,
        "fn": fn,
        "fp": fp,
        "tn": tn,
    }
