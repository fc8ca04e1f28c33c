"""Paired differences between two models of several classes or of a rating, with 95% intervals."""

import numpy as np
import pandas as pd

from svdcurate.models.intervals import (
    Bootstrap,
    Estimate,
    Float64Array,
    compute_t_margin,
    estimate_bounded_metrics,
    round_metric,
)

type Difference = dict[str, float | None]  # `difference`, `low` and `high`


def compute_uar_difference(
    first: pd.DataFrame, second: pd.DataFrame, bootstrap: Bootstrap
) -> Difference:
    """Return the UAR of `first` minus that of `second`, on the speakers in both.

    Each has `speaker_id`, `repeat`, and the class indices `label` and `prediction`.
    """
    pairs = first.merge(second, on=["speaker_id", "label", "repeat"], suffixes=("_1", "_2"))
    is_first_correct = pairs["prediction_1"] == pairs["label"]
    is_second_correct = pairs["prediction_2"] == pairs["label"]
    gains = is_first_correct.astype("float64") - is_second_correct.astype("float64")
    speaker_gains = gains.groupby([pairs["speaker_id"], pairs["label"]]).mean()
    labels = speaker_gains.index.get_level_values("label").to_numpy("int64")
    classes = np.unique(labels)
    # Each class has two pseudo-speakers, and each model is correct on only one of them.
    extended_labels = np.concatenate([labels, classes, classes])
    extended_gains = np.append(speaker_gains, np.repeat([1.0, -1.0], len(classes)))
    membership = extended_labels == classes[:, None]

    def compute_difference(weights: Float64Array) -> dict[str, Float64Array]:
        recall_differences = (membership * extended_gains) @ weights / (membership @ weights)
        return {"uar": recall_differences.mean(axis=0)}

    estimates = estimate_bounded_metrics(
        compute_difference, len(labels), 2 * len(classes), bootstrap
    )
    return _to_difference(estimates["uar"])


def compute_rating_differences(
    first: pd.DataFrame, second: pd.DataFrame, bootstrap: Bootstrap
) -> dict[str, Difference]:
    """Return `r2` and `mae` of `first` minus those of `second`, on the sessions in both.

    Each has `session_id`, `speaker_id`, `repeat`, `rating` and `prediction`.
    """
    keys = ["session_id", "speaker_id", "repeat", "rating"]
    pairs = first.merge(second, on=keys, suffixes=("_1", "_2"))
    ratings = pairs["rating"].to_numpy("float64")
    first_errors = pairs["prediction_1"].to_numpy("float64") - ratings
    second_errors = pairs["prediction_2"].to_numpy("float64") - ratings
    deviations = ratings - ratings.mean()
    terms = {
        "count": np.ones(len(pairs)),
        "deviation": deviations,
        "squared_deviation": deviations**2,
        "squared_error_gain": second_errors**2 - first_errors**2,
        "absolute_error_loss": np.abs(first_errors) - np.abs(second_errors),
    }
    speaker_sums = pd.DataFrame(terms).groupby(pairs["speaker_id"]).sum()
    speaker_count = len(speaker_sums)
    # Column 0 has unit weights, and gives the point estimates.
    weights = np.column_stack([np.ones(speaker_count), bootstrap.draw_weights(speaker_count)])
    sums = {name: speaker_sums[name].to_numpy() @ weights for name in terms}
    total_sum_of_squares = sums["squared_deviation"] - sums["deviation"] ** 2 / sums["count"]
    statistics = {
        "r2": sums["squared_error_gain"] / np.where(np.ptp(ratings), total_sum_of_squares, np.nan),
        "mae": sums["absolute_error_loss"] / sums["count"],
    }
    differences = {}
    for name, values in statistics.items():
        margin = np.nan
        if speaker_count > 1:
            margin = compute_t_margin(values[1:], 0, speaker_count, bootstrap)
        estimate = Estimate(values[0], values[0] - margin, values[0] + margin)
        differences[name] = _to_difference(estimate)
    return differences


def _to_difference(estimate: Estimate) -> Difference:
    return dict(zip(("difference", "low", "high"), map(round_metric, estimate), strict=True))
