"""Ridge regression that selects its input and its penalty by an inner cross-validation.

Instances have the shape (n_sessions, n_inputs, n_features). The inputs are alternative feature
sets, such as the layers of an encoder, and `columns` has their names. A single input may omit
its axis.
"""

from collections.abc import Iterable, Sequence

lazy import numpy as np
lazy import pandas as pd
lazy from sklearn import config_context
lazy from sklearn.linear_model import ridge_regression
lazy from sklearn.model_selection import PredefinedSplit

from svdcurate.models.array_keys import COEFFICIENTS_KEY, SCALE_KEY
from svdcurate.models.base import (
    Array,
    FittedModel,
    Instances,
    TrainingConfig,
    TrainingSet,
    fit_models_in_parallel,
)

ALPHAS = tuple(10 ** (step / 2) for step in range(-2, 11))  # from 0.1 to 100,000
_INNER_FOLD_COUNT = 5


def to_ridge_instances(input_name: str, features: pd.DataFrame) -> Instances:
    """Return `features`, indexed by `session_id`, as the only input of a ridge regression."""
    x = features.to_numpy("float64", na_value=np.nan)
    return Instances(x[:, None], features.index.to_numpy(), [input_name])


def fit_ridge(training_sets: Iterable[TrainingSet], config: TrainingConfig) -> list[FittedModel]:
    """Fit a model per training set, with the input and alpha that minimize the squared error."""
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return fit_models_in_parallel(_fit_best_model, training_sets, config.job_count)


def predict_ridge(fitted: FittedModel, x: Array) -> Array:
    """Return the predicted ratings, shape (n_sessions, 1)."""
    return predict_path(fitted.arrays, _ensure_input_axis(x)[:, fitted.choices["input_index"]])


def fit_path(x: Array, y: Array, alphas: Sequence[float]) -> dict[str, Array]:
    """Fit a ridge regression per alpha on standardized `x`, shape (n_samples, n_features).

    Each alpha is passed as the penalty of a separate copy of `y`, so one call fits all of them.
    GridSearchCV would repeat the preprocessing and the matrix products for every alpha.
    """
    x = np.asarray(x, np.float64)
    is_varying = np.fmax.reduce(x) > np.fmin.reduce(x)
    x = np.where(is_varying, x, 0)
    arrays = {
        "mean": np.nanmean(x, axis=0),
        SCALE_KEY: np.where(is_varying, np.nanstd(x, axis=0), 1),
        "lower": np.nanmin(x, axis=0),
        "upper": np.nanmax(x, axis=0),
        "bias": np.array([y.mean()]),
    }
    targets = np.tile((y - y.mean())[:, None], len(alphas))
    # The solvers agree. SVD is faster for few features, and Cholesky for an encoder's thousands.
    solver = "svd" if x.shape[1] < len(x) else "cholesky"
    standardized_x = _clip_and_standardize_features(arrays, x)
    coefficients = ridge_regression(
        standardized_x, targets, np.array(alphas), solver=solver, check_input=False
    )
    return arrays | {COEFFICIENTS_KEY: coefficients.reshape(len(alphas), -1)}


def predict_path(arrays: dict[str, Array], x: Array) -> Array:
    """Return the predictions of the result of `fit_path`, shape (n_samples, n_alphas)."""
    return _clip_and_standardize_features(arrays, x) @ arrays[COEFFICIENTS_KEY].T + arrays["bias"]


def _ensure_input_axis(x: Array) -> Array:
    return x[:, None] if x.ndim == 2 else x


def _clip_and_standardize_features(arrays: dict[str, Array], x: Array) -> Array:
    """Clip `x` to the training range and standardize it. NaN becomes the training mean."""
    standardized_x = (x.clip(arrays["lower"], arrays["upper"]) - arrays["mean"]) / arrays[SCALE_KEY]
    return np.where(np.isnan(standardized_x), 0, standardized_x)


def _fit_best_model(training_set: TrainingSet) -> FittedModel:
    """Select the input and alpha by cross-validation, and refit on all of `training_set`."""
    x = _ensure_input_axis(training_set.x)
    y = training_set.y
    squared_errors = np.zeros((x.shape[1], len(ALPHAS)))
    for train_rows, test_rows in _build_inner_cv(training_set).split():
        for index in range(x.shape[1]):
            arrays = fit_path(x[train_rows, index], y[train_rows], ALPHAS)
            residuals = predict_path(arrays, x[test_rows, index]) - y[test_rows, None]
            squared_errors[index] += (residuals**2).sum(axis=0)
    input_index, alpha_index = divmod(int(squared_errors.argmin()), len(ALPHAS))
    choices = {
        "input": training_set.columns[input_index],
        "input_index": input_index,
        "penalty": ALPHAS[alpha_index],
    }
    return FittedModel(fit_path(x[:, input_index], y, [ALPHAS[alpha_index]]), choices=choices)


def _build_inner_cv(training_set: TrainingSet) -> PredefinedSplit:
    """Assign groups to folds round-robin in the order of their mean target, which stratifies it."""
    ranks = pd.Series(training_set.y).groupby(training_set.groups).mean().rank(method="first")
    return PredefinedSplit(ranks.loc[training_set.groups].to_numpy(np.intp) % _INNER_FOLD_COUNT)
