"""The Brier score and the reliability curves of scores that are probabilities."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import pandas as pd

from svdcurate.models.intervals import (
    Bootstrap,
    Float64Array,
    estimate_bounded_metrics,
    round_metric,
)
from svdcurate.models.metrics.speaker_arrays import pivot_by_speaker
from svdcurate.models.metrics.subgroups import MIN_GROUP_SPEAKERS

_MAX_BIN_COUNT = 10
_SPEAKERS_PER_BIN = 15  # the minimum mean, unless there is only one bin


class ReliabilityCurve(TypedDict):
    """The points of a reliability curve, one per quantile bin of the predicted probabilities."""

    predicted: list[float]  # the mean probability
    observed: list[float]  # the fraction of the speakers who are in the class
    speakers: list[float]  # the mean over repeats
    prevalence: float  # the fraction of all scored speakers who are in the class


class Calibration(TypedDict):
    """The calibration at the prevalence of the scored speakers, such as a matched cohort."""

    speakers: int
    brier: float | None
    brier_low: float | None
    brier_high: float | None
    brier_chance: float | None  # the Brier score of always predicting the prevalence
    curves: dict[str, ReliabilityCurve]  # by score column


def score_calibration(
    predictions: pd.DataFrame,
    score_columns: Sequence[str],
    *,
    seed: int = 0,
    out_of_fold: bool = False,
) -> Calibration:
    """Return the Brier score with its 95% interval, and a reliability curve per score column.

    `predictions` has `speaker_id`, `repeat`, `label` and `score_columns`. A single column is the
    probability of label 1, and its Brier score is from 0 to 1. Otherwise column i is that
    of label i, and the squared errors are summed over the classes, which gives 0 to 2.
    """
    labels, probabilities = pivot_by_speaker(predictions, score_columns)
    column_labels = np.arange(len(score_columns)) if len(score_columns) > 1 else np.array([1])
    outcomes = (labels[:, None] == column_labels).astype("float64")
    losses = ((probabilities - outcomes) ** 2).sum(axis=2).mean(axis=0)
    pseudo_losses = (0, min(len(score_columns), 2))
    extended_losses = np.append(losses, pseudo_losses)

    def compute_brier(weights: Float64Array) -> dict[str, Float64Array]:
        return {"brier": extended_losses @ weights / weights.sum(axis=0)}

    brier = estimate_bounded_metrics(
        compute_brier, len(labels), len(pseudo_losses), Bootstrap(seed, out_of_fold)
    )["brier"]
    return {
        "speakers": len(labels),
        "brier": round_metric(brier.value),
        "brier_low": round_metric(brier.low),
        "brier_high": round_metric(brier.high),
        "brier_chance": round_metric(outcomes.var(axis=0).sum()),
        "curves": {
            column: _compute_curve(probabilities[:, :, index], outcomes[:, index])
            for index, column in enumerate(score_columns)
        },
    }


def _compute_curve(probabilities: Float64Array, outcomes: Float64Array) -> ReliabilityCurve:
    """Return the curve of `probabilities`, shape (n_repeats, n_speakers), pooled over repeats.

    Tied probabilities share a bin. A bin with fewer than MIN_GROUP_SPEAKERS is omitted.
    """
    repeat_count, speaker_count = probabilities.shape
    bin_count = np.clip(speaker_count // _SPEAKERS_PER_BIN, 1, _MAX_BIN_COUNT)
    inner_edges = np.quantile(probabilities, np.arange(1, bin_count) / bin_count)
    bins = np.searchsorted(inner_edges, probabilities.ravel())
    row_counts = np.bincount(bins)
    is_reported = row_counts >= MIN_GROUP_SPEAKERS * repeat_count

    def compute_bin_means(values: Float64Array) -> list[float]:
        sums = np.bincount(bins, values.ravel())
        return (sums[is_reported] / row_counts[is_reported]).round(4).tolist()

    return {
        "predicted": compute_bin_means(probabilities),
        "observed": compute_bin_means(np.tile(outcomes, repeat_count)),
        "speakers": (row_counts[is_reported] / repeat_count).round(1).tolist(),
        "prevalence": round(float(outcomes.mean()), 4),
    }
