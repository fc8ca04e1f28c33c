"""Fitting outlier limits to each column of an array, and applying them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.workspace.params import LimitParams, Normalization, OutlierAction, OutlierMethod

# The method and the normalization that each code in Silva et al. (2019) stands for.
PREPROCESSING_BY_CODE = {
    "NP": ("none", "none"),
    "BP": ("boxplot", "none"),
    "BP1": ("boxplot", "zscore"),
    "BP2": ("boxplot", "log"),
    "BP3": ("boxplot", "sqrt"),
    "SD": ("sd", "none"),
    "SD1": ("sd", "zscore"),
    "SD2": ("sd", "log"),
    "SD3": ("sd", "sqrt"),
}
_DEFAULT_WIDTHS = {"boxplot": 1.5, "sd": 3.0, "none": 0.0}
# Before the logarithm, values are clipped to this fraction of the smallest fitted value.
_LOG_FLOOR_RATIO = 1e-3
# A column whose standard deviation is at most this fraction of its mean is not scaled.
_MIN_RELATIVE_STD = 1e-12


@dataclass(frozen=True, eq=False)
class Limits:
    """The fitted normalization and outlier limits of several columns.

    The arrays have one element per column, and the methods take arrays of shape
    (n_rows, n_columns). `lower` and `upper` are in normalized units, and are infinite where there
    is no limit. NaN is propagated.

    The logarithm is sign(x) ln(1 + |x|) for a `signed` column: one with a fitted value of zero or
    less, as HNR can have. The square root is always sign(x) sqrt(|x|).
    """

    columns: tuple[str, ...]
    method: str
    normalization: str
    width: float
    action: str
    centre: NDArray[np.float64]
    scale: NDArray[np.float64]
    signed: NDArray[np.bool_]
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    # Shape (3, n_columns): the number of finite values, of low outliers and of high outliers.
    counts: NDArray[np.int64]
    fitted_on: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        values: NDArray[np.float64],
        columns: Sequence[str],
        *,
        method: str,
        normalization: str,
        width: float | None = None,
        action: str = "clip",
    ) -> Self:
        """Fit limits to each column of `values`. Raise UsageError if an option is invalid.

        As in MATLAB, quartiles use Hazen's method and the standard deviation divides by n − 1.
        """
        _validate_options(method, normalization, width, action)
        width = _DEFAULT_WIDTHS[method] if width is None else float(width)

        # A column with fewer than two values has no variance and gets no limits. Zeros replace its
        # values, so that the statistics below are defined.
        column_count = len(columns)
        value_counts = np.isfinite(values).sum(axis=0)
        has_limits = value_counts > 1
        if len(values) > 1:
            fit_values = np.where(has_limits, values, 0.0)
        else:
            fit_values = np.zeros((2, column_count))

        minimum = np.nanmin(fit_values, axis=0)
        centre = np.zeros(column_count)
        scale = np.ones(column_count)
        if normalization == "zscore":
            centre = np.nanmean(fit_values, axis=0)
            std = np.nanstd(fit_values, axis=0, ddof=1)
            scale = np.where(std > _MIN_RELATIVE_STD * np.abs(centre), std, 1.0)
        elif normalization == "log":
            scale = np.where(minimum > 0, minimum, 1.0)

        limits = cls(
            columns=tuple(columns),
            method=method,
            normalization=normalization,
            width=width,
            action=action,
            centre=centre,
            scale=scale,
            signed=minimum <= 0,
            lower=np.full(column_count, -np.inf),
            upper=np.full(column_count, np.inf),
            counts=np.zeros((3, column_count), np.int64),
        )
        if method != "none":
            lower, upper = _compute_fences(limits.normalize(fit_values), method, width)
            limits = replace(
                limits,
                lower=np.where(has_limits, lower, -np.inf),
                upper=np.where(has_limits, upper, np.inf),
            )
        directions = limits.get_outlier_directions(values)
        limits.counts[:] = value_counts, (directions < 0).sum(axis=0), (directions > 0).sum(axis=0)
        return limits

    @classmethod
    def fit_with_params(
        cls, params: LimitParams, values: NDArray[np.float64], columns: Sequence[str]
    ) -> Self:
        """Call `fit` with the options in `params`."""
        options = params.model_dump(include={"method", "normalization", "width", "action"})
        return cls.fit(values, columns, **options)

    def normalize(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Convert `values` from raw units to normalized units."""
        if self.normalization == "log":
            unsigned_log = np.log(np.maximum(values, _LOG_FLOOR_RATIO * self.scale))
            return np.where(self.signed, np.sign(values) * np.log1p(np.abs(values)), unsigned_log)
        if self.normalization == "sqrt":
            return np.sign(values) * np.sqrt(np.abs(values))
        return (values - self.centre) / self.scale

    def denormalize(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Convert `values` from normalized units to raw units."""
        with np.errstate(over="ignore"):
            if self.normalization == "log":
                signed_exp = np.sign(values) * np.expm1(np.abs(values))
                return np.where(self.signed, signed_exp, np.exp(values))
            if self.normalization == "sqrt":
                return np.sign(values) * values**2
            return values * self.scale + self.centre

    @property
    def raw_lower(self) -> NDArray[np.float64]:
        """Return the lower limits in raw units."""
        return self.denormalize(self.lower)

    @property
    def raw_upper(self) -> NDArray[np.float64]:
        """Return the upper limits in raw units."""
        return self.denormalize(self.upper)

    def get_outlier_directions(self, values: NDArray[np.float64]) -> NDArray[np.int8]:
        """Return -1 for a value below the lower limit, 1 above the upper limit, and otherwise 0."""
        normalized_values = self.normalize(values)
        return (normalized_values > self.upper).astype(np.int8) - (normalized_values < self.lower)

    def transform(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Normalize `values`, and clip them to the limits if `action` is "clip"."""
        normalized_values = self.normalize(values)
        return (
            np.clip(normalized_values, self.lower, self.upper)
            if self.action == "clip"
            else normalized_values
        )

    def clip_raw_values(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return `values` in raw units, clipped to the limits if `action` is "clip".

        A value within the limits is returned exactly, without rounding by the normalization.
        """
        directions = self.get_outlier_directions(values)
        if self.action != "clip":
            directions = np.zeros_like(directions)
        clipped_above = np.where(directions > 0, self.raw_upper, values)
        return np.where(directions < 0, self.raw_lower, clipped_above)


def _validate_options(method: str, normalization: str, width: float | None, action: str) -> None:
    for name, value, literal_type in (
        ("method", method, OutlierMethod),
        ("normalization", normalization, Normalization),
        ("action", action, OutlierAction),
    ):
        if value not in get_args(literal_type):
            raise UsageError(format_unknown_value(name, value, get_args(literal_type)))
    if width is not None and not 0 < width < np.inf:
        raise UsageError(f"width must be a positive number, got {width}.")


def _compute_fences(
    values: NDArray[np.float64], method: str, width: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the lower and upper limit of each column, for the method "sd" or "boxplot"."""
    if method == "sd":
        # The rounding error of the mean must not turn a constant column into outliers.
        minimum = np.nanmin(values, axis=0)
        is_constant = minimum == np.nanmax(values, axis=0)
        mean = np.where(is_constant, minimum, np.nanmean(values, axis=0))
        std = np.nanstd(values, axis=0, ddof=1) * ~is_constant
        return mean - width * std, mean + width * std
    compute_quantiles = np.nanquantile if np.isnan(values).any() else np.quantile
    first_quartile, third_quartile = compute_quantiles(values, [0.25, 0.75], axis=0, method="hazen")
    iqr = third_quartile - first_quartile
    return first_quartile - width * iqr, third_quartile + width * iqr
