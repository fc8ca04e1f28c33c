"""The mixed model of three or more visits: a mean per visit, and a random intercept per speaker."""

import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.optimize import minimize_scalar
lazy from statsmodels.regression.mixed_linear_model import MixedLM

from svdcurate.analysis.visits.group_change import add_holm_column, compute_t_statistics
from svdcurate.analysis.visits.measures import Measure, apply_scale
from svdcurate.models.intervals import Float64Array

_MIN_VISITS = 3
_MIN_SPEAKERS_PER_VISIT = 3
# MixedLM loops over the speakers in Python, and takes seconds per measure for thousands of them.
MAX_STATSMODELS_SPEAKERS = 100
_MIN_RELATIVE_SD = 1e-4  # a smaller residual SD is outside the following bounds
_LOG_VARIANCE_RATIO_BOUNDS = (-20, 20)
_COLUMNS = [
    *("group", "measure", "scale", "visit", "n_speakers", "estimate", "estimate_low"),
    *("estimate_high", "se", "df", "p", "p_holm", "solver"),
]


class ModelFit(NamedTuple):
    """The difference of each later visit from the first, and its standard error."""

    estimates: Float64Array
    standard_errors: Float64Array
    solver: str


def build_model_table(
    visits: pd.DataFrame, measures: Mapping[str, Measure], speaker_groups: pd.Series, reference: str
) -> pd.DataFrame:
    """Return each visit's difference from the visit `reference`, by group and measure.

    A model uses the speakers with two or more visits, and the visits with at least
    _MIN_SPEAKERS_PER_VISIT of them. It is omitted if fewer than _MIN_VISITS visits remain.
    """
    mean_indices = visits.groupby("visit")["visit_index"].mean().sort_values()
    labels = [reference, *mean_indices.index.drop(reference)]
    visits = visits.drop_duplicates(["speaker_id", "visit"])
    visits = visits[visits.groupby("visit")["visit"].transform("size") >= _MIN_SPEAKERS_PER_VISIT]
    tables = []
    for group, rows in visits.groupby(visits["speaker_id"].map(speaker_groups)):
        if rows["visit"].nunique() < _MIN_VISITS:
            continue
        wide_table = rows.pivot(index="speaker_id", columns="visit", values=list(measures))
        for name, measure in measures.items():
            values = apply_scale(wide_table[name], measure.scale).filter(labels)
            values = values[values.count(axis=1) > 1].dropna(axis=1, thresh=_MIN_SPEAKERS_PER_VISIT)
            values = values.dropna(how="all")
            if values.shape[1] >= _MIN_VISITS and reference in values and _has_error(values):
                table = _summarize_model(values)
                tables.append(table.assign(group=group, measure=name, scale=measure.scale))
    if not tables:
        return pd.DataFrame(columns=_COLUMNS)
    return add_holm_column(pd.concat(tables, ignore_index=True))[_COLUMNS]


def fit_with_statsmodels(values: Float64Array) -> ModelFit | None:
    """Fit `values`, of shape (speakers, visits), by REML. Return None if that does not converge."""
    speaker_indices, visit_indices = np.nonzero(~np.isnan(values))
    design = np.eye(values.shape[1])[visit_indices]
    design[:, 0] = 1
    model = MixedLM(values[speaker_indices, visit_indices], design, speaker_indices)
    with warnings.catch_warnings(record=True):  # `converged` and the checks below replace them
        warnings.simplefilter("always")
        try:
            result = model.fit(reml=True, method="bfgs")
        except np.linalg.LinAlgError:
            return None
        standard_errors = result.bse_fe[1:]
    if not (result.converged and np.isfinite(standard_errors).all()):
        return None
    return ModelFit(result.fe_params[1:], standard_errors, "statsmodels")


def fit_by_profile_likelihood(values: Float64Array) -> ModelFit:
    """Fit `values` as `fit_with_statsmodels` does, by a bounded search that always converges.

    The only free parameter is the ratio of the speakers' variance to the residual variance. For a
    given ratio, the visits' means are a generalized least-squares solution.
    """
    is_observed = (~np.isnan(values)).astype("float64")
    centered_values = np.nan_to_num(values - np.nanmean(values))
    visit_counts = is_observed.sum(axis=1)
    speaker_sums = centered_values.sum(axis=1)
    sum_of_squares = np.sum(centered_values**2)
    value_counts = np.diag(is_observed.sum(axis=0))
    visit_sums = centered_values.sum(axis=0)
    residual_df = visit_counts.sum() - values.shape[1]

    def solve_means(log_ratio: float) -> tuple[Float64Array, Float64Array, float]:
        """Return the means, their covariance, and -2 times the restricted log-likelihood."""
        ratio = np.exp(log_ratio)
        weights = ratio / (1 + ratio * visit_counts)
        information = value_counts - (is_observed.T * weights) @ is_observed
        scores = visit_sums - (weights * speaker_sums) @ is_observed
        means = np.linalg.solve(information, scores)
        variance = (sum_of_squares - weights @ speaker_sums**2 - means @ scores) / residual_df
        deviance = residual_df * np.log(variance) + np.log1p(ratio * visit_counts).sum()
        deviance += np.linalg.slogdet(information).logabsdet
        return means, variance * np.linalg.inv(information), deviance

    optimum = minimize_scalar(
        lambda log_ratio: solve_means(log_ratio)[2], bounds=_LOG_VARIANCE_RATIO_BOUNDS
    )
    means, covariance, _ = solve_means(optimum.x)
    variances = np.diag(covariance)[1:] + covariance[0, 0] - 2 * covariance[0, 1:]
    return ModelFit(means[1:] - means[0], np.sqrt(variances), "profile likelihood")


def _has_error(values: pd.DataFrame) -> bool:
    """Return whether the change between some pair of consecutive visits varies between speakers."""
    changes = values.diff(axis=1)
    return bool((changes.std() > _MIN_RELATIVE_SD * values.std().max()).any())


def _summarize_model(values: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each visit but the first in `values`, which has a row per speaker."""
    speaker_count, visit_count = values.shape
    fit = None
    if speaker_count <= MAX_STATSMODELS_SPEAKERS:
        fit = fit_with_statsmodels(values.to_numpy())
    fit = fit or fit_by_profile_likelihood(values.to_numpy())
    # MixedLM's normal quantiles would give too narrow intervals for a small clinic.
    degrees_of_freedom = values.count().sum() - speaker_count - (visit_count - 1)
    table = pd.DataFrame(
        {
            "visit": values.columns[1:],
            "n_speakers": values.count().to_numpy()[1:],
            "se": fit.standard_errors,
            "df": degrees_of_freedom,
            "solver": fit.solver,
        }
    )
    statistics = compute_t_statistics(pd.Series(fit.estimates), table["se"], table["df"])
    return table.join(statistics.rename(columns={"low": "estimate_low", "high": "estimate_high"}))
