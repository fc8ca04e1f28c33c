"""The metrics of any task by sex, age band and corpus, without those of small groups."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import TypedDict, cast

import numpy as np
import pandas as pd

MIN_GROUP_SPEAKERS = 5  # in each class; a statistic of fewer speakers could describe one of them
AGE_BAND_EDGES = (40, 60)  # in years; an edge belongs to the older band


class GroupSize(TypedDict):
    """The only result of a group whose metrics are withheld."""

    speakers: int


class Subgroups[MetricsT](TypedDict, total=False):
    """The metrics of each group, with its `speakers`. A key is absent if its column is."""

    by_sex: dict[str, MetricsT | GroupSize]
    by_age: dict[str, MetricsT | GroupSize]
    by_corpus: dict[str, MetricsT | GroupSize]


def score_subgroups[MetricsT: Mapping[str, object]](
    predictions: pd.DataFrame, score: Callable[[pd.DataFrame], MetricsT]
) -> Subgroups[MetricsT]:
    """Apply `score` to the rows of each sex, age band and corpus of `predictions`.

    `predictions` has `speaker_id`, a `label` if the target is a class, and any of `sex`, `age` and
    `corpus`. A row whose value is null is in no group. A small age band is merged with its
    neighbour. Any other small group has only its size.
    """
    subgroups: Subgroups[MetricsT] = {}
    if "sex" in predictions:
        subgroups["by_sex"] = _score_groups(dict(list(predictions.groupby("sex"))), score)
    if "age" in predictions:
        subgroups["by_age"] = _score_groups(_split_by_age(predictions), score)
    if "corpus" in predictions:
        subgroups["by_corpus"] = _score_groups(dict(list(predictions.groupby("corpus"))), score)
    return subgroups


def _score_groups[MetricsT: Mapping[str, object]](
    groups: dict[str, pd.DataFrame], score: Callable[[pd.DataFrame], MetricsT]
) -> dict[str, MetricsT | GroupSize]:
    """Return the size of each of `groups`, and the metrics of those that are not withheld."""
    results: dict[str, MetricsT | GroupSize] = {}
    withheld_names = _select_withheld_groups(groups)
    for name, rows in groups.items():
        size = GroupSize(speakers=rows["speaker_id"].nunique())
        results[name] = size if name in withheld_names else cast(MetricsT, {**size, **score(rows)})
    return results


def _select_withheld_groups(groups: dict[str, pd.DataFrame]) -> list[str]:
    """Return the small groups, and the next smallest if together they are still small.

    Otherwise, subtracting the other groups from the total would give the withheld results.
    """
    names = [name for name, rows in groups.items() if _is_small(rows)]
    other_names = [name for name in groups if name not in names]
    if names and other_names and _is_small(pd.concat(groups[name] for name in names)):
        names.append(min(other_names, key=lambda name: len(groups[name])))
    return names


def _is_small(rows: pd.DataFrame) -> bool:
    """Return whether `rows`, or a class in them, has fewer than MIN_GROUP_SPEAKERS speakers."""
    if "label" in rows and not rows.empty:
        return rows.groupby("label")["speaker_id"].nunique().min() < MIN_GROUP_SPEAKERS
    return rows["speaker_id"].nunique() < MIN_GROUP_SPEAKERS


def _split_by_age(predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the rows of each age band, youngest first. It is empty unless two bands are large."""
    ages = predictions["age"].astype("float64")
    edges: list[float] = [-np.inf]
    for edge in AGE_BAND_EDGES:
        younger_rows = predictions[ages.between(edges[-1], edge, "left")]
        if not _is_small(younger_rows) and not _is_small(predictions[ages >= edge]):
            edges.append(edge)
    if len(edges) == 1:
        return {}
    return {
        _format_age_band(low, high): predictions[ages.between(low, high, "left")]
        for low, high in pairwise([*edges, np.inf])
    }


def _format_age_band(low: float, high: float) -> str:
    if np.isinf(low):
        return f"under {high}"
    if np.isinf(high):
        return f"{low} and over"
    return f"{low}–{high - 1}"
