"""An adapter that trains a user's scikit-learn estimator on the voice features and sex.

The fitted estimator exists only in memory, because storing it would require a pickle.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import numpy as np
lazy from sklearn.base import is_regressor

from svdcurate.curation.outliers.fences import Limits
from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.tables.wide import pivot_to_wide
from svdcurate.models.base import (
    Array,
    Estimator,
    FittedModel,
    Instances,
    RecordingTables,
    TrainingConfig,
    TrainingSet,
    encode_sex,
    fit_models_in_parallel,
)
from svdcurate.models.logistic import convert_logits_to_scores
from svdcurate.models.multiclass import CLASS_TARGETS, extend_to_multiclass
from svdcurate.models.preprocessing import fit_preprocessor, preprocess_features
from svdcurate.models.target import TargetKind


@dataclass(frozen=True)
class _FittedUserModel(FittedModel):
    """The preprocessing arrays and limits, with the user's fitted estimator."""

    estimator: Any = None


def instantiate_estimator(name: str, estimator_params: Any, seed: int) -> Any:
    """Create the estimator that `estimator_params`, the section `models.estimators.NAME`, defines.

    Each `random_state` that is None is set to `seed`. Raise UsageError if the class cannot be
    imported or instantiated, or is neither a regressor nor a classifier with scores.
    """
    key = f"params.yaml, models.estimators.{name}"
    class_path = getattr(estimator_params, "class")
    try:
        factory = resolve_name(class_path)
    except Exception as error:  # the user's module may raise any exception
        raise UsageError(
            f"{key}.class: cannot import {class_path} ({type(error).__name__}: {error}). Fix the "
            "name, install its package, or put its module in the directory of params.yaml."
        ) from error
    try:
        estimator = factory(**estimator_params.settings)
    except Exception as error:
        valid_names = list(signature(factory).parameters) if callable(factory) else []
        unknown_names = [
            setting for setting in estimator_params.settings if setting not in valid_names
        ]
        if valid_names and unknown_names:
            problem = format_unknown_value("setting", unknown_names[0], valid_names)
        else:
            problem = f"cannot instantiate {class_path} ({error}). Fix its class or settings."
        raise UsageError(f"{key}: {problem}") from error
    if not _get_supported_targets(estimator):
        raise UsageError(
            f"{key}.class: {class_path} is not a classifier that returns scores, or a regressor. "
            "Specify a scikit-learn regressor, or a classifier with predict_proba or "
            "decision_function."
        )
    overrides: dict[str, int | str] = {}
    for parameter, value in estimator.get_params().items():
        if parameter.endswith("random_state") and value is None:
            overrides[parameter] = seed
        elif parameter.endswith("decision_function_shape"):
            overrides[parameter] = "ovr"  # "ovo" has a column per pair of classes, not per class
    return estimator.set_params(**overrides)


def build_user_estimator(
    name: str, feature_names: Sequence[str], estimator_params: Any
) -> Estimator:
    """Return the Estimator that trains `models.estimators.NAME` on `feature_names` and sex.

    `estimator_params` is that section of params.yaml.
    """
    estimator = instantiate_estimator(name, estimator_params, seed=0)
    return extend_to_multiclass(
        Estimator(
            partial(_build_instances, feature_names),
            partial(_fit_models, name, estimator_params),
            partial(_score_instances, name),
            covariates=("sex",),
            targets=_get_supported_targets(estimator),
            outputs_probabilities=hasattr(estimator, "predict_proba"),
        )
    )


def _get_supported_targets(estimator: Any) -> tuple[TargetKind, ...]:
    """Return the kinds of target that the scikit-learn `estimator` can be scored on."""
    if not hasattr(estimator, "fit") or not hasattr(estimator, "get_params"):
        return ()
    if hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function"):
        return CLASS_TARGETS
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        return ("rating",)
    return ()


def _build_instances(
    feature_names: Sequence[str], recordings: RecordingTables, utterances: Sequence[str]
) -> Instances:
    """Return a row per session: the features of each utterance, followed by the encoded sex."""
    inputs = pivot_to_wide(recordings.table, feature_names, utterances)
    inputs["male"] = encode_sex(recordings.table.groupby("session_id")["sex"].first())
    return Instances(inputs.to_numpy(), inputs.index.to_numpy(), list(inputs.columns))


def _fit_models(
    name: str, estimator_params: Any, training_sets: Iterable[TrainingSet], config: TrainingConfig
) -> list[FittedModel]:
    def fit_model(training_set: TrainingSet) -> FittedModel:
        features = training_set.x[:, :-1]
        limits = Limits.fit_with_params(config.limits, features, training_set.columns[:-1])
        estimator = instantiate_estimator(name, estimator_params, config.seed)
        preprocessor = fit_preprocessor(limits, features)
        fitted_model = _FittedUserModel(preprocessor.arrays, limits, estimator=estimator)
        with _wrap_estimator_errors(name):
            estimator.fit(_preprocess_instances(fitted_model, training_set.x), training_set.y)
        return fitted_model

    # One thread, because the user's code may seed or use NumPy's global random generator.
    return fit_models_in_parallel(fit_model, training_sets, job_count=1)


def _score_instances(name: str, fitted: Any, x: Array) -> Array:
    estimator = fitted.estimator
    inputs = _preprocess_instances(fitted, x)
    with _wrap_estimator_errors(name):
        if hasattr(estimator, "predict_proba"):
            probabilities = estimator.predict_proba(inputs)
            scores = probabilities if probabilities.shape[1] > 2 else probabilities[:, 1]
        elif hasattr(estimator, "decision_function"):
            scores = convert_logits_to_scores(estimator.decision_function(inputs))
        else:
            scores = estimator.predict(inputs)
        if not np.isfinite(scores).all():
            raise ValueError("some of its scores are not finite")
    return scores


def _preprocess_instances(fitted: FittedModel, x: Array) -> Array:
    """Preprocess the features of `x`, and leave its last column, the encoded sex, unchanged."""
    return np.column_stack([preprocess_features(fitted, x[:, :-1]), x[:, -1]])


@contextmanager
def _wrap_estimator_errors(name: str) -> Iterator[None]:
    """Convert any exception to a UsageError that names the user's estimator `name`."""
    try:
        yield
    except Exception as error:
        raise UsageError(
            f"params.yaml, models.estimators.{name} failed with {type(error).__name__}: "
            f"{str(error).rstrip('.')}. Fix its settings or its code."
        ) from error
