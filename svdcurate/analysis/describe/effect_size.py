"""The standardized difference between two groups, adjusted for age and sex."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy.special import chdtri, ndtri, stdtr, stdtrit

from svdcurate.models.intervals import TAIL_PROBABILITY, Float64Array


@dataclass(frozen=True)
class _Regression:
    """A least-squares fit whose first coefficient is the group difference."""

    difference: float
    variance_terms: Float64Array  # each row's contribution to the HC3 variance of `difference`
    residuals: Float64Array
    degrees_of_freedom: int

    @property
    def residual_sd(self) -> float:
        return float(np.sqrt(self.residuals @ self.residuals / self.degrees_of_freedom))


def estimate_effect(rows: pd.DataFrame, measure: str) -> dict[str, float | str]:
    """Return Hedges' g for the column `measure`, its 95% limits, its scale and a p-value.

    `rows` has one row per speaker, with `label`, `age` and `sex`. The effect is the coefficient of
    `label` in residual standard deviations. The p-value comes from the same regression on
    rank-based normal scores, which outliers do not affect. Ranks cannot give the effect: they stop
    changing once the groups no longer overlap.
    """
    design = _build_design_matrix(rows)
    values = rows[measure].astype("float64")
    scale, regression = _select_scale(design, values.to_numpy())
    effect, low, high = _compute_hedges_g(regression, rows["label"].to_numpy(bool))
    normal_scores = ndtri((values.rank().to_numpy() - 0.5) / len(rows))
    rank_regression = _fit_regression(design, normal_scores)
    t_statistic = rank_regression.difference / np.sqrt(rank_regression.variance_terms.sum())
    return {
        "effect": effect,
        "effect_low": low,
        "effect_high": high,
        "effect_scale": scale,
        "p": 2 * stdtr(rank_regression.degrees_of_freedom, -abs(t_statistic)),
    }


def _build_design_matrix(rows: pd.DataFrame) -> Float64Array:
    """Return the columns label, intercept, age and sex, without a constant age or sex."""
    design = pd.DataFrame({"label": rows["label"].astype("float64"), "intercept": 1.0})
    covariates = {"age": rows["age"], "male": rows["sex"].map({"female": 0.0, "male": 1.0})}
    for name, covariate in covariates.items():
        if covariate.nunique() > 1:
            design[name] = covariate.astype("float64").fillna(covariate.mean())
    return design.to_numpy()


def _fit_regression(design: Float64Array, values: Float64Array) -> _Regression:
    """Fit `values` on `design` by ordinary least squares, with HC3 variance terms."""
    pseudoinverse = np.linalg.pinv(design)
    residuals = values - design @ (pseudoinverse @ values)
    leverage = (design * pseudoinverse.T).sum(axis=1)
    # The only speaker of one sex has a leverage of 1, no residual and no weight in the difference.
    deleted_residuals = residuals / np.where(np.isclose(leverage, 1), np.inf, 1 - leverage)
    return _Regression(
        difference=pseudoinverse[0] @ values,
        variance_terms=(pseudoinverse[0] * deleted_residuals) ** 2,
        residuals=residuals,
        degrees_of_freedom=len(design) - int(np.linalg.matrix_rank(design)),
    )


def _select_scale(design: Float64Array, values: Float64Array) -> tuple[str, _Regression]:
    """Fit `values` on the linear or the log scale, whichever has the higher Box-Cox likelihood."""
    linear_regression = _fit_regression(design, values)
    if values.min() > 0:
        log_values = np.log(values)
        log_regression = _fit_regression(design, log_values)
        geometric_mean = np.exp(log_values.mean())
        if log_regression.residual_sd * geometric_mean < linear_regression.residual_sd:
            return "log", log_regression
    return "linear", linear_regression


def _compute_hedges_g(regression: _Regression, is_case: np.ndarray) -> tuple[float, float, float]:
    """Return the bias-corrected standardized difference and its 95% limits.

    The limits combine a Welch interval for the difference with a chi-squared interval for the
    standard deviation, by the method of variance estimates recovery (Zou and Donner 2008).
    """
    residual_df = regression.degrees_of_freedom
    cohens_d = regression.difference / regression.residual_sd
    group_variances = np.bincount(is_case, regression.variance_terms)
    variance = group_variances.sum()
    welch_df = variance**2 / (group_variances**2 / (np.bincount(is_case) - 1)).sum()
    t_quantile = stdtrit(min(welch_df, residual_df), 1 - TAIL_PROBABILITY)
    difference_margin = t_quantile * np.sqrt(variance) / regression.residual_sd

    # Heavy tails and unequal variances make the standard deviation less precise (Shoemaker 2003).
    kurtosis = np.mean(regression.residuals**4) / np.mean(regression.residuals**2) ** 2
    sd_df = residual_df * 2 / max(kurtosis - 1, 2)
    sd_ratios = np.sqrt(chdtri(sd_df, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY]) / sd_df)
    lower_offset, upper_offset = np.sort(cohens_d * (sd_ratios - 1))
    return (
        cohens_d * (1 - 3 / (4 * residual_df - 1)),
        cohens_d - np.hypot(difference_margin, lower_offset),
        cohens_d + np.hypot(difference_margin, upper_offset),
    )
