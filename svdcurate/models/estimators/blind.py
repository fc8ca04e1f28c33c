"""Confound baselines: models that use no voice features. A voice model must outperform them.

A missing age or date is imputed with the mean of the training rows, so every speaker is scored.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

lazy import numpy as np
lazy import pandas as pd

from svdcurate.features.groups import room
from svdcurate.models.array_keys import MAJORITY_LABEL_KEY
from svdcurate.models.base import (
    Array,
    Estimator,
    FittedModel,
    Instances,
    RecordingTables,
    TrainingConfig,
    TrainingSet,
    encode_sex,
)
from svdcurate.models.categorical import build_categorical_estimator
from svdcurate.models.declaration import ModelDeclaration
from svdcurate.models.multiclass import (
    CLASS_TARGETS,
    binarize_labels,
    count_classes,
    extend_to_multiclass,
)
from svdcurate.models.ridge import fit_ridge, predict_ridge, to_ridge_instances
from svdcurate.models.target import TARGET_KINDS
lazy from svdcurate.models.logistic import fit_logistic, predict_logistic
lazy from svdcurate.models.selection import select_svm_hyperparameters
lazy from svdcurate.models.svm_arrays import (
    compute_gram_matrix,
    compute_svm_margin,
    convert_margins_to_scores,
    fit_standardizer,
    fit_svm,
    standardize_features,
)
lazy from svdcurate.splits.matching import to_fractional_years

DECLARATION = ModelDeclaration(
    description=(
        "Each shaded model uses only the input in its name; room uses the background noise."
    ),
    names=("majority", "age_sex", "date", "site", "corpus", "room"),
    inputs=("sessions",),
    is_confound_baseline=True,
    private_names=("date", "site", "corpus"),  # their arrays contain dates, or checksums of names
    targets=TARGET_KINDS,
)

_ROOM_COLUMNS = list(room.GROUP.columns)
_MIN_RUMBLE_DBFS = -62.0  # a loud, rough voice alone can produce this level
_DATE_GAMMAS = (1.0, 30.0, 1000.0)  # length scales of about a year, three months and two weeks
# The size of a Gram matrix is quadratic in the row count. The SVD's classes are below this limit.
_MAX_ROWS_PER_CLASS = 1_500


def _to_instances(sessions: pd.DataFrame, **columns: pd.Series) -> Instances:
    x = pd.DataFrame(columns, sessions.index).to_numpy("float64")
    return Instances(x, sessions["session_id"].to_numpy(), list(columns))


def _build_featureless_instances(
    recordings: RecordingTables, utterances: Sequence[str]
) -> Instances:
    return _to_instances(recordings.table.drop_duplicates("session_id"))


def _build_age_sex_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    sessions = recordings.table.drop_duplicates("session_id")
    age = sessions["age"].astype("float64")
    male = encode_sex(sessions["sex"])
    return _to_instances(sessions, age=age, male=male, male_age=age * male)


def _build_age_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    sessions = recordings.table.drop_duplicates("session_id")
    return _to_instances(sessions, age=sessions["age"].astype("float64"))


def _build_date_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    sessions = recordings.table.drop_duplicates("session_id")
    return _to_instances(sessions, year=to_fractional_years(sessions["recording_date"]))


def _build_age_sex_rating_instances(
    recordings: RecordingTables, utterances: Sequence[str]
) -> Instances:
    sessions = recordings.table.drop_duplicates("session_id").set_index("session_id").sort_index()
    return to_ridge_instances("age_sex", sessions[["age"]].assign(male=encode_sex(sessions["sex"])))


def _build_room_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    """Average the room features per session, since its recordings were made in one room."""
    levels = recordings.table.reindex(columns=_ROOM_COLUMNS).astype("float64")
    levels["room_rumble_dbfs"] = levels["room_rumble_dbfs"].clip(lower=_MIN_RUMBLE_DBFS)
    means = levels.groupby(recordings.table["session_id"]).mean()
    return Instances(means.to_numpy(), means.index.to_numpy(), _ROOM_COLUMNS)


def _fit_imputing_standardizer(x: Array) -> dict[str, Array]:
    """Fit a standardizer on `x`, with each NaN replaced by the mean of its column."""
    means = pd.DataFrame(x).mean().fillna(0).to_numpy()
    return fit_standardizer(np.where(np.isnan(x), means, x))


def _standardize_and_impute_features(standardizer: dict[str, Array], x: Array) -> Array:
    return np.nan_to_num(standardize_features(standardizer, x))


def _fit_majority(
    training_sets: Iterable[TrainingSet], config: TrainingConfig
) -> list[FittedModel]:
    models = []
    for training_set in training_sets:
        majority_label = np.bincount(training_set.y).argmax(keepdims=True)
        scores = binarize_labels(majority_label, count_classes(training_set.y))
        models.append(FittedModel({MAJORITY_LABEL_KEY: scores}))
    return models


def _score_majority(fitted: FittedModel, x: Array) -> Array:
    return fitted.arrays[MAJORITY_LABEL_KEY].repeat(len(x), axis=0)


def _fit_logistic(
    training_sets: Iterable[TrainingSet], config: TrainingConfig
) -> list[FittedModel]:
    models = []
    for training_set in training_sets:
        standardizer = _fit_imputing_standardizer(training_set.x)
        x = _standardize_and_impute_features(standardizer, training_set.x)
        models.append(FittedModel(standardizer | fit_logistic(x, training_set.y)))
    return models


def _score_logistic(fitted: FittedModel, x: Array) -> Array:
    return predict_logistic(fitted.arrays, _standardize_and_impute_features(fitted.arrays, x))


def _subsample_per_class(training_set: TrainingSet) -> TrainingSet:
    """Return at most _MAX_ROWS_PER_CLASS rows per class, evenly spaced in the order of column 0."""
    order = np.argsort(training_set.x[:, 0], kind="stable")
    samples = []
    for label in np.unique(training_set.y):
        class_rows = order[training_set.y[order] == label]
        stride = math.ceil(len(class_rows) / _MAX_ROWS_PER_CLASS)
        samples.append(class_rows[::stride])
    rows = np.sort(np.concatenate(samples))
    return TrainingSet(
        x=training_set.x[rows],
        y=training_set.y[rows],
        is_val=training_set.is_val[rows],
        groups=training_set.groups[rows],
        columns=training_set.columns,
    )


def _fit_rbf_svm(
    select_gamma: Callable[[Array, TrainingSet], float],
    training_sets: Iterable[TrainingSet],
    config: TrainingConfig,
) -> list[FittedModel]:
    """Fit an SVM per training set. `select_gamma` receives the standardized inputs and the set."""
    models = []
    for training_set in map(_subsample_per_class, training_sets):
        standardizer = _fit_imputing_standardizer(training_set.x)
        x = _standardize_and_impute_features(standardizer, training_set.x)
        kernel_params: dict[str, Any] = {"kernel": "rbf", "gamma": select_gamma(x, training_set)}
        parameters = fit_svm(x, training_set.y, **kernel_params)
        models.append(FittedModel(standardizer | parameters, choices=kernel_params))
    return models


def _select_date_gamma(x: Array, training_set: TrainingSet) -> float:
    """Return the value of _DATE_GAMMAS with the highest AUC in an inner cross-validation."""
    gram_matrices = {
        gamma: compute_gram_matrix(x, x, kernel="rbf", gamma=gamma) for gamma in _DATE_GAMMAS
    }
    best_gamma, _ = select_svm_hyperparameters(gram_matrices, [1.0], training_set)
    return best_gamma


def _compute_room_gamma(x: Array, training_set: TrainingSet) -> float:
    """Return the reciprocal of the total variance of `x`, and at most 1."""
    return 1 / max(float(x.var(axis=0).sum()), 1)


def _score_svm(fitted: FittedModel, x: Array) -> Array:
    """Score `x` in blocks, which bounds the size of the Gram matrix."""
    block_count = len(x) // _MAX_ROWS_PER_CLASS + 1
    blocks = np.array_split(_standardize_and_impute_features(fitted.arrays, x), block_count)
    margins = [compute_svm_margin(fitted.arrays, block, **fitted.choices) for block in blocks]
    return convert_margins_to_scores(np.concatenate(margins))


def _build_categorical_classifier(*column_names: str) -> Estimator:
    classifier = build_categorical_estimator(column_names, _fit_logistic, _score_logistic)
    return extend_to_multiclass(replace(classifier, outputs_probabilities=True))


def _build_categorical_regressor(*column_names: str) -> Estimator:
    return build_categorical_estimator(column_names, fit_ridge, predict_ridge)


MAJORITY = extend_to_multiclass(
    Estimator(_build_featureless_instances, _fit_majority, _score_majority, targets=CLASS_TARGETS)
)
AGE = Estimator(_build_age_instances, _fit_logistic, _score_logistic, covariates=("age",))
AGE_SEX = extend_to_multiclass(
    Estimator(
        _build_age_sex_instances,
        _fit_logistic,
        _score_logistic,
        covariates=("age", "sex"),
        outputs_probabilities=True,
    )
)
AGE_SEX_RATING = Estimator(
    _build_age_sex_rating_instances, fit_ridge, predict_ridge, covariates=("age", "sex")
)
DATE = extend_to_multiclass(
    Estimator(
        _build_date_instances,
        partial(_fit_rbf_svm, _select_date_gamma),
        _score_svm,
        covariates=("recording_date",),
        targets=CLASS_TARGETS,
    )
)
# Two corpora share no site, even if the names are equal or both are null.
SITE = _build_categorical_classifier("site", "corpus")
SITE_RATING = _build_categorical_regressor("site", "corpus")
CORPUS = _build_categorical_classifier("corpus")
CORPUS_RATING = _build_categorical_regressor("corpus")
# The background tones of each recording day form a separate cluster, so the kernel is nonlinear.
ROOM = extend_to_multiclass(
    Estimator(
        _build_room_instances,
        partial(_fit_rbf_svm, _compute_room_gamma),
        _score_svm,
        targets=CLASS_TARGETS,
    )
)
