"""Outlier limits as a scikit-learn transformer."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from svdcurate.curation.outliers.fences import Limits
from svdcurate.curation.outliers.storage import load_limits, save_limits


class OutlierLimits(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A scikit-learn transformer that fits outlier limits per column and clips or flags outliers.

    NaN is ignored by `fit` and propagated by `transform`.

    Parameters
    ----------
    method : {"boxplot", "sd", "none"}, default "boxplot"
        "boxplot" sets the limits `width` interquartile ranges outside the quartiles. "sd" sets them
        `width` standard deviations from the mean. "none" sets no limits.
    normalization : {"none", "zscore", "log", "sqrt"}, default "none"
        The transformation that is applied to each column before its limits are fitted.
    width : float, optional
        The multiplier in `method`. The default is 1.5 for "boxplot" and 3 for "sd".
    action : {"clip", "flag"}, default "clip"
        With "clip", `transform` clips outliers to the limits. With "flag", it does not.

    Attributes
    ----------
    lower_, upper_ : numpy.ndarray of shape (n_features,)
        The fitted limits in the input's units. They are infinite where a column has no limit.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : numpy.ndarray of shape (n_features,)
        The column names seen by `fit`. Defined only if `X` had column names.
    limits_ : Limits
        The complete fitted state, which `save` writes.

    References
    ----------
    Silva, L., et al. (2019). Outliers treatment to improve the recognition of voice pathologies.

    Examples
    --------
    >>> limits = svdcurate.OutlierLimits(method="sd", width=2).fit([[1], [2], [3]])
    >>> limits.lower_, limits.upper_
    (array([0.]), array([4.]))
    """

    n_features_in_: int
    feature_names_in_: np.ndarray[Any, Any]

    def __init__(
        self,
        method: str = "boxplot",
        normalization: str | None = "none",
        width: float | None = None,
        action: str = "clip",
    ) -> None:
        self.method = method
        self.normalization = normalization
        self.width = width
        self.action = action

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the limits. Pass only training rows, to avoid leakage.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The measures, in their original units.
        y : None
            Ignored.

        Returns
        -------
        OutlierLimits
            This instance, fitted.

        Raises
        ------
        UsageError
            If a constructor parameter is invalid.

        Examples
        --------
        >>> svdcurate.OutlierLimits().fit([[1], [2], [3], [4]]).upper_
        array([6.5])
        """
        values = self._validate_input(X, reset=True)
        default_names = _build_default_column_names(values.shape[1])
        column_names = getattr(self, "feature_names_in_", default_names)
        options = self.get_params() | {"normalization": self.normalization or "none"}
        limits = Limits.fit(values, list(column_names), **options)
        fitted_on = {"rows": len(values), "data_hash": hashlib.sha256(values.tobytes()).hexdigest()}
        return self._set_limits(replace(limits, fitted_on=fitted_on))

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Normalize the values, and clip them to the limits if `action` is "clip".

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The measures, in their original units.

        Returns
        -------
        numpy.ndarray of shape (n_samples, n_features)
            The values in normalized units.

        Examples
        --------
        >>> limits = svdcurate.OutlierLimits().fit([[1], [2], [3], [4]])
        >>> limits.transform([[3], [50]]).tolist()
        [[3.0], [6.5]]
        """
        values = self._validate_input(X)
        return self.limits_.transform(values)

    def inverse_transform(self, X: Any) -> NDArray[np.float64]:
        """Invert the normalization. Clipping is not inverted.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Values in normalized units, as returned by `transform`.

        Returns
        -------
        numpy.ndarray of shape (n_samples, n_features)
            The values in their original units.

        Examples
        --------
        >>> limits = svdcurate.OutlierLimits(normalization="zscore").fit([[1], [2], [3]])
        >>> limits.inverse_transform([[0]]).tolist()
        [[2.0]]
        """
        check_is_fitted(self)
        return self.limits_.denormalize(np.asarray(X, np.float64))

    def flag(self, X: Any) -> np.ndarray[Any, Any]:
        """Return an indicator of the values that are outside the limits.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The measures, in their original units.

        Returns
        -------
        numpy.ndarray of shape (n_samples, n_features)
            -1 below the lower limit, 1 above the upper limit, and otherwise 0.

        Examples
        --------
        >>> limits = svdcurate.OutlierLimits().fit([[1], [2], [3], [4]])
        >>> limits.flag([[-50], [3], [50]]).tolist()
        [[-1], [0], [1]]
        """
        values = self._validate_input(X)
        return self.limits_.get_outlier_directions(values)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted limits as JSON.

        Parameters
        ----------
        path : str or path
            The file to create or overwrite.

        Examples
        --------
        >>> svdcurate.OutlierLimits().fit([[1], [2], [3], [4]]).save("limits.json")
        """
        check_is_fitted(self)
        save_limits(self.limits_, Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read limits that `save` or the pipeline wrote.

        Parameters
        ----------
        path : str or path
            The JSON file.

        Returns
        -------
        OutlierLimits
            A fitted transformer.

        Raises
        ------
        ReleaseError
            If the file is missing, corrupt or in a newer format.

        Examples
        --------
        >>> svdcurate.OutlierLimits.load("releases/1.0.0/limits/pathological.json").method
        'boxplot'
        """
        limits = load_limits(Path(path))
        transformer = cls(limits.method, limits.normalization, limits.width or None, limits.action)
        transformer.n_features_in_ = len(limits.columns)
        if limits.columns != _build_default_column_names(len(limits.columns)):
            transformer.feature_names_in_ = np.array(limits.columns, object)
        return transformer._set_limits(limits)

    def _set_limits(self, limits: Limits) -> Self:
        self.limits_ = limits
        self.lower_ = limits.raw_lower
        self.upper_ = limits.raw_upper
        return self

    def _validate_input(self, X: Any, *, reset: bool = False) -> NDArray[np.float64]:
        if not reset:
            check_is_fitted(self)
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _build_default_column_names(column_count: int) -> tuple[str, ...]:
    """Return scikit-learn's names for unnamed columns: x0, x1 and so on."""
    return tuple(f"x{index}" for index in range(column_count))
