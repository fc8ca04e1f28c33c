"""Estimators whose only input is a category of each session, such as its site."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

lazy import numpy as np

from svdcurate.models.base import (
    Array,
    Estimator,
    FittedModel,
    Instances,
    RecordingTables,
    TrainingConfig,
    TrainingSet,
)

_CATEGORIES_KEY = "categories"  # in `FittedModel.arrays`
_NULL_CHECKSUM = 2**32  # greater than every CRC-32


def build_categorical_estimator(
    column_names: Sequence[str],
    fit: Callable[[Iterable[TrainingSet], TrainingConfig], list[FittedModel]],
    score: Callable[[FittedModel, Array], Array],
) -> Estimator:
    """Return the Estimator that applies `fit` and `score` to one-hot encoded categories.

    A category is a combination of values of `column_names`, null included, that occurs in the
    training set. The first column is the estimator's covariate, and the others may be absent.
    """

    def fit_models(
        training_sets: Iterable[TrainingSet], config: TrainingConfig
    ) -> list[FittedModel]:
        models = []
        for training_set in training_sets:
            categories = np.unique(training_set.x, axis=0)
            encoded_set = replace(training_set, x=_encode_one_hot(training_set.x, categories))
            (model,) = fit([encoded_set], config)
            models.append(replace(model, arrays=model.arrays | {_CATEGORIES_KEY: categories}))
        return models

    def score_instances(fitted: FittedModel, x: Array) -> Array:
        return score(fitted, _encode_one_hot(x, fitted.arrays[_CATEGORIES_KEY]))

    build_instances = partial(_build_instances, column_names)
    return Estimator(build_instances, fit_models, score_instances, covariates=(column_names[0],))


def _build_instances(
    column_names: Sequence[str], recordings: RecordingTables, utterances: Sequence[str]
) -> Instances:
    """Encode each value of `column_names` as its checksum, which is the same in every table."""
    sessions = recordings.table.drop_duplicates("session_id")
    columns = []
    for _, values in sessions.reindex(columns=column_names).items():
        checksums = {value: zlib.crc32(str(value).encode()) for value in values.dropna().unique()}
        columns.append(values.map(checksums).astype("float64").fillna(_NULL_CHECKSUM))
    return Instances(np.column_stack(columns), sessions["session_id"].to_numpy(), column_names)


def _encode_one_hot(x: Array, categories: Array) -> Array:
    return (x[:, None] == categories).all(axis=2).astype("float64")
