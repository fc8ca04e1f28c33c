"""Outlier clipping and imputation, fitted on the training rows only."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from svdcurate.curation.outliers.fences import Limits
from svdcurate.features.base import Imputation
from svdcurate.features.registry import get_feature_columns, get_feature_groups
from svdcurate.io.tables.wide import format_wide_column_name
from svdcurate.models.array_keys import FILL_VALUES_KEY
from svdcurate.models.base import Array, FittedModel
from svdcurate.utterances import UTTERANCES


def fit_preprocessor(
    limits: Limits, x: Array, derived_from: Mapping[str, str] = frozendict()
) -> FittedModel:
    """Compute the value that replaces a null in each column of `x`, after `limits` is applied.

    A column follows the `imputation` that its feature declares. `derived_from` maps the name of a
    model's derived feature to the feature whose `imputation` it shares. The default is the mean.
    """
    imputations = _get_imputations(frozendict(derived_from))
    fill_values = np.zeros(x.shape[1])
    for index, values in enumerate(limits.transform(x).T):
        observed_values = values[~np.isnan(values)]
        if len(observed_values):
            method_name = imputations.get(limits.columns[index], "mean")
            fill_values[index] = getattr(observed_values, method_name)()
    return FittedModel({FILL_VALUES_KEY: fill_values}, limits)


def preprocess_features(fitted: FittedModel, x: Array) -> Array:
    """Apply the fitted limits to `x`, and impute its nulls."""
    transformed_x = x if fitted.limits is None else fitted.limits.transform(x)
    return np.where(np.isnan(transformed_x), fitted.arrays[FILL_VALUES_KEY], transformed_x)


@cache
def _get_imputations(derived_from: frozendict[str, str]) -> dict[str, Imputation]:
    """Return the imputation of each feature, by its column names in long and in wide tables."""
    by_feature = {
        name: measure.imputation
        for name, measure in get_feature_columns(get_feature_groups()).items()
    }
    by_feature |= {name: by_feature[source] for name, source in derived_from.items()}
    by_wide_name = {
        format_wide_column_name(name, utterance): imputation
        for name, imputation in by_feature.items()
        for utterance in UTTERANCES
    }
    return by_wide_name | by_feature
