"""R², Spearman's rho and the mean absolute error, with intervals from resampling speakers."""

from typing import Any, TypedDict, cast

import numpy as np
import pandas as pd

from svdcurate.models.intervals import Bootstrap, Estimate, Float64Array, compute_t_margin

_MIN_EFFECTIVE_SPEAKERS = 4  # the variance of Fisher's z is undefined below this
_NORMAL_KURTOSIS = 3
_EXPONENTIAL_KURTOSIS = 9
# The variance of the absolute error over its squared mean, for normal and for Laplace errors.
_ABSOLUTE_ERROR_RELATIVE_VARIANCES = (np.pi / 2 - 1, 1)


class RegressionMetrics(TypedDict):
    """The metrics with their 95% confidence limits. R² and rho are None for constant values."""

    speakers: int
    r2: float | None
    r2_low: float | None
    r2_high: float | None
    rho: float | None
    rho_low: float | None
    rho_high: float | None
    mae: float | None
    mae_low: float | None
    mae_high: float | None


def score_ratings(
    predictions: pd.DataFrame, *, seed: int = 0, out_of_fold: bool = False
) -> RegressionMetrics:
    """Return `r2`, `rho` and `mae` as means over repeats, with their 95% intervals.

    `predictions` has `session_id`, `speaker_id`, `repeat`, `rating` and `prediction`. A speaker is
    resampled with all their sessions and repeats.
    """
    predicted_ratings = predictions.pivot(index="session_id", columns="repeat", values="prediction")
    sessions = predictions.drop_duplicates("session_id").set_index("session_id")
    sessions = sessions.loc[predicted_ratings.index]
    speaker_indices, speaker_ids = pd.factorize(sessions["speaker_id"], sort=True)
    speaker_count = len(speaker_ids)
    bootstrap = Bootstrap(seed, out_of_fold)
    # Column 0 has unit weights, and gives the point estimates.
    weights = np.column_stack([np.ones(speaker_count), bootstrap.draw_weights(speaker_count)])
    metrics = _compute_weighted_metrics(
        sessions["rating"].to_numpy("float64"),
        predicted_ratings.to_numpy("float64").T,
        weights[speaker_indices],
    )
    result: dict[str, Any] = {"speakers": speaker_count}
    session_counts = np.bincount(speaker_indices)
    # Kish's effective sample size: speakers with more sessions have more weight.
    effective_count = float(session_counts.sum() ** 2 / (session_counts**2).sum())
    effective_count = max(effective_count, _MIN_EFFECTIVE_SPEAKERS)
    limit_functions = {
        "r2": _compute_r2_limits,
        "rho": _compute_rho_limits,
        "mae": _compute_mae_limits,
    }
    for name, compute_limits in limit_functions.items():
        means = np.mean(metrics[name], axis=0)
        limits: tuple[float, float] = (np.nan, np.nan)
        if not np.isnan(means[0]):
            limits = compute_limits(means[0], means[1:], effective_count, bootstrap)
        result |= Estimate(means[0], *limits).to_dict(name)
    return cast(RegressionMetrics, result)


def _compute_weighted_metrics(
    ratings: Float64Array, predicted_by_repeat: Float64Array, weights: Float64Array
) -> dict[str, list[Float64Array]]:
    """Return each metric per repeat, for `weights` of shape (n_sessions, n_resamples)."""
    rating_ranks = _compute_centred_ranks(ratings, weights)
    metrics: dict[str, list[Float64Array]] = {"r2": [], "rho": [], "mae": []}
    with np.errstate(invalid="ignore", divide="ignore"):
        mean_ratings = ratings @ weights / weights.sum(axis=0)
        total_sum_of_squares = (weights * (ratings[:, None] - mean_ratings) ** 2).sum(axis=0)
        if np.ptp(ratings) == 0:
            total_sum_of_squares[:] = np.nan
        for predicted_ratings in predicted_by_repeat:
            residual_sum_of_squares = (predicted_ratings - ratings) ** 2 @ weights
            metrics["r2"].append(1 - residual_sum_of_squares / total_sum_of_squares)
            predicted_ranks = _compute_centred_ranks(predicted_ratings, weights)
            metrics["rho"].append(_compute_correlation(rating_ranks, predicted_ranks, weights))
            absolute_errors = np.abs(predicted_ratings - ratings)
            metrics["mae"].append(absolute_errors @ weights / weights.sum(axis=0))
    return metrics


def _compute_r2_limits(
    r2: float, resampled: Float64Array, speaker_count: float, bootstrap: Bootstrap
) -> tuple[float, float]:
    """Return the limits of a t interval for log(1 - R²), transformed back to R².

    A small sample of skewed ratings often omits the extreme ones, and then underestimates both R²
    and its variance. So the upper limit allows for exponentially distributed ratings.
    """
    log_errors = np.log(np.maximum(1 - resampled, np.finfo(float).eps))
    margins = []
    for kurtosis in (_NORMAL_KURTOSIS, _EXPONENTIAL_KURTOSIS):
        # For normal ratings the first term is Olkin and Finn's (1995), with |R²| so that it also
        # grows for miscalibrated predictions. The second dominates near R² = 0, where the error
        # of the sample's mean rating is the only source of variance.
        min_variance = (kurtosis + 1) * (min(abs(r2), 1) + 1 / speaker_count) / speaker_count
        margins.append(compute_t_margin(log_errors, min_variance, speaker_count, bootstrap))
    return 1 - (1 - r2) * np.exp(margins[0]), 1 - (1 - r2) * np.exp(-margins[1])


def _compute_rho_limits(
    rho: float, resampled: Float64Array, speaker_count: float, bootstrap: Bootstrap
) -> tuple[float, float]:
    """Return the limits of a t interval for Fisher's z, transformed back to Spearman's rho."""
    # A continuity correction keeps z finite: half the step that one swap of adjacent ranks makes.
    max_rho = 1 - 6 / (speaker_count**3 - speaker_count)
    z = np.arctanh(np.clip(rho, -max_rho, max_rho))
    resampled_z = np.arctanh(np.clip(resampled, -max_rho, max_rho))
    min_variance = (1 + rho**2 / 2) / (speaker_count - 3)  # Bonett and Wright 2000
    margin = compute_t_margin(resampled_z, min_variance, speaker_count, bootstrap)
    return min(np.tanh(z - margin), rho), max(np.tanh(z + margin), rho)


def _compute_mae_limits(
    mae: float, resampled: Float64Array, speaker_count: float, bootstrap: Bootstrap
) -> tuple[float, float]:
    """Return the limits of a t interval for log(MAE), transformed back to the rating's scale.

    A small sample often omits the largest errors, so the upper limit allows for Laplace errors.
    """
    log_errors = np.log(np.maximum(resampled, np.finfo(float).eps))
    lower_margin, upper_margin = (
        compute_t_margin(log_errors, variance / speaker_count, speaker_count, bootstrap)
        for variance in _ABSOLUTE_ERROR_RELATIVE_VARIANCES
    )
    return mae * np.exp(-lower_margin), mae * np.exp(upper_margin)


def _compute_centred_ranks(values: Float64Array, weights: Float64Array) -> Float64Array:
    """Return weighted ranks minus their mean, shape (n_values, n_resamples). Ties are averaged."""
    order = np.argsort(values)
    sorted_values = values[order]
    cumulative_weights = np.vstack([np.zeros(weights.shape[1]), weights[order].cumsum(axis=0)])
    weight_below = cumulative_weights[sorted_values.searchsorted(values, "left")]
    weight_at_or_below = cumulative_weights[sorted_values.searchsorted(values, "right")]
    return (weight_below + weight_at_or_below - cumulative_weights[-1]) / 2


def _compute_correlation(a: Float64Array, b: Float64Array, weights: Float64Array) -> Float64Array:
    """Return the weighted correlation of each column of `a` and `b`, which must be centred."""
    cross_product = (weights * (a * b)).sum(axis=0)
    a_sum_of_squares = (weights * (a * a)).sum(axis=0)
    b_sum_of_squares = (weights * (b * b)).sum(axis=0)
    return cross_product / np.sqrt(a_sum_of_squares * b_sum_of_squares)
