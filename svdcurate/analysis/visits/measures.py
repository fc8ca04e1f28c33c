"""The scale and the direction of improvement of each measure."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from svdcurate.features.base import Direction
from svdcurate.features.registry import get_feature_columns, get_feature_groups

type Scale = Literal["linear", "log"]

INDEX_MEASURES = ("avqi", "abi")
# These patterns match a whole word of a user's column name.
_PERTURBATION_PATTERN = r"jitt?(?:er)?|shim(?:mer)?|rap|ppq|apq|nhr"
_SCALE_PATTERNS: dict[Direction, str] = {
    "decrease": rf"avqi|abi|csid|[sp]?vhi|rsi|vfi|cape ?v|grbas|rbh|{_PERTURBATION_PATTERN}",
    "increase": r"v ?rqol|mpt|dsi|cpps?|hnr|gne",
}
# A column with such a word is a function of the measure, whose properties may differ.
_DERIVED_PATTERN = r"log|ln|z|change|diff(?:erence)?|delta|improvement|reduction"
_MIN_POSITIVE_FRACTION = 0.9  # with fewer positive values, a skewed measure stays linear
_MIN_SKEWNESS = 1.0
_MIN_VALUES_FOR_SKEWNESS = 20


@dataclass(frozen=True)
class Measure:
    """The properties of a measure that the analyses of visits depend on."""

    name: str
    title: str  # with the unit
    scale: Scale
    improvement: Direction | None


def get_clinical_measures() -> list[str]:
    """Return the names of the features that clinical papers report, and of the indices."""
    columns = get_feature_columns(get_feature_groups())
    names = [name for name, column in columns.items() if column.clinical]
    return [*names, *INDEX_MEASURES]


def get_measure(name: str, values: pd.Series | None = None) -> Measure:
    """Return the properties of the feature, index or user's column `name`.

    A skewed measure has the log scale, unless over a tenth of `values` are zero or negative. For
    a user's column that is no known scale, `values` determine whether it is skewed.
    """
    if column := get_feature_columns(get_feature_groups()).get(name):
        title = column.title or name
        if column.unit not in ("ratio", "none"):
            title = f"{title} ({column.unit})"
        is_skewed = column.skewed
        improvement = column.improvement
    else:
        title = name.upper() if name in INDEX_MEASURES else name
        is_skewed = _has_word(name, _PERTURBATION_PATTERN)
        directions = (key for key, pattern in _SCALE_PATTERNS.items() if _has_word(name, pattern))
        improvement = next(directions, None)
        if improvement is None and values is not None:
            is_skewed = _is_log_normal(values.dropna().astype("float64"))
    if is_skewed and values is not None:
        is_skewed = (values > 0).sum() >= _MIN_POSITIVE_FRACTION * values.count()
    return Measure(name, title, "log" if is_skewed else "linear", improvement)


def apply_scale(values: pd.Series, scale: Scale) -> pd.Series:
    """Return `values` on `scale`. The natural logarithm of a non-positive value is NaN."""
    return np.log(values.where(values > 0)) if scale == "log" else values


def _is_log_normal(values: pd.Series) -> bool:
    """Return whether `values` are continuous and right-skewed, and the logarithm halves that."""
    if len(values) < _MIN_VALUES_FOR_SKEWNESS or (values <= 0).any() or (values % 1 == 0).all():
        return False
    skewness = values.skew()
    log_skewness = apply_scale(values, "log").skew()
    return bool(skewness > _MIN_SKEWNESS and abs(log_skewness) < skewness / 2)


def _has_word(name: str, pattern: str) -> bool:
    """Return whether the column `name` has a word that matches `pattern`, and is not derived."""
    words = re.sub(r"[\W\d_]+", " ", name.casefold())
    if re.search(rf"\b(?:{_DERIVED_PATTERN})\b", words):
        return False
    return re.search(rf"\b(?:{pattern})\b", words) is not None
