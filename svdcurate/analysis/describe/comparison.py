"""The comparison table of `describe`: each measure against the speakers' group or rating."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
lazy from scipy.stats import spearmanr

from svdcurate.analysis.describe.columns import DescribedColumns
from svdcurate.analysis.describe.effect_size import estimate_effect
from svdcurate.io.types import TableRow
from svdcurate.models.metrics.regression import score_ratings
from svdcurate.models.metrics.subgroups import MIN_GROUP_SPEAKERS

# A user's column may be named `label` or `rating`, but never starts with an underscore.
GROUP_COLUMN = "_group"  # an index into `Comparison.group_names`
RATING_COLUMN = "_rating"


class Comparison(Protocol):
    """The statistics that relate a measure to the speakers' GROUP_COLUMN or RATING_COLUMN."""

    @property
    def group_names(self) -> Sequence[str]:
        """The name of each value of GROUP_COLUMN."""

    @property
    def p_columns(self) -> Sequence[str]:
        """The keys of `compute_statistics` that are p-values."""

    def compute_statistics(self, speakers: pd.DataFrame, measure: str) -> TableRow:
        """Return the statistics of `measure`, or none if a column that they need is constant."""


@dataclass(frozen=True)
class GroupComparison:
    """Hedges' g of each group against the first. With over two, a key starts with the group."""

    group_names: Sequence[str]

    @property
    def p_columns(self) -> list[str]:
        """The key of each effect's p-value."""
        return [f"{prefix}p" for prefix in self.prefixes]

    @property
    def prefixes(self) -> list[str]:
        """The prefix of the keys of each effect."""
        if len(self.group_names) == 2:
            return [""]
        return [f"{name}_" for name in self.group_names[1:]]

    def compute_statistics(self, speakers: pd.DataFrame, measure: str) -> TableRow:
        """Return the effect of each group but the first, with its interval, scale and p-value."""
        statistics: TableRow = {}
        for label, prefix in enumerate(self.prefixes, start=1):
            rows = speakers[speakers[GROUP_COLUMN].isin([0, label])]
            if rows[measure].nunique() < 2:
                return {}
            rows = rows[["age", "sex"]].assign(
                label=rows[GROUP_COLUMN] == label, value=rows[measure]
            )
            effect = estimate_effect(rows, "value")
            statistics |= {f"{prefix}{key}": value for key, value in effect.items()}
        return statistics


@dataclass(frozen=True)
class RatingComparison:
    """Spearman's correlation of a measure with the rating, over one group of all speakers."""

    group_names: Sequence[str] = ("rated",)
    p_columns: Sequence[str] = ("p",)

    def compute_statistics(self, speakers: pd.DataFrame, measure: str) -> TableRow:
        """Return `rho` with its 95% interval and its p-value."""
        values = speakers[measure]
        ratings = speakers[RATING_COLUMN]
        if min(values.nunique(), ratings.nunique()) < 2:
            return {}
        if np.allclose(values, ratings):  # `measure` is the cohort's rating
            return {}
        rho, p_value = spearmanr(values, ratings)
        metrics = score_ratings(speakers.assign(rating=ratings, prediction=values, repeat=0))
        return {
            "rho": rho,
            "rho_low": metrics["rho_low"],
            "rho_high": metrics["rho_high"],
            "p": p_value,
        }


def build_comparison_table(
    members: pd.DataFrame,
    utterances: Sequence[str],
    columns: DescribedColumns,
    comparison: Comparison,
) -> pd.DataFrame:
    """Return the groups' quartiles and the statistics, per utterance and numeric column."""
    rows = list(_iter_rows(members, utterances, columns, comparison))
    if not rows:
        return pd.DataFrame(columns=["utterance", "measure", "title"])
    return pd.DataFrame(rows)


def add_holm_p_values(table: pd.DataFrame, p_columns: Sequence[str]) -> pd.DataFrame:
    """Return `table` with `COLUMN_holm` for each of `p_columns`, corrected over all of them."""
    if table.empty:
        return table
    adjusted = _adjust_holm(table[list(p_columns)].stack()).unstack()
    return table.join(adjusted[list(p_columns)].add_suffix("_holm"))


def _iter_rows(
    members: pd.DataFrame,
    utterances: Sequence[str],
    columns: DescribedColumns,
    comparison: Comparison,
) -> Iterator[TableRow]:
    user_titles = {name: name for name in columns.ratings}
    for utterance in utterances:
        speakers = members[members["utterance"] == utterance]
        speakers = speakers.drop_duplicates(["speaker_id", GROUP_COLUMN])
        titles = columns.measures | user_titles
        if len(speakers):
            user_titles = {}  # a rating is tested once, and not for each utterance
        for measure, title in titles.items():
            measured_speakers = speakers.dropna(subset=measure)
            values_by_group = {
                name: measured_speakers.loc[measured_speakers[GROUP_COLUMN] == label, measure]
                for label, name in enumerate(comparison.group_names)
            }
            if min(len(values) for values in values_by_group.values()) < MIN_GROUP_SPEAKERS:
                continue
            row: TableRow = {"utterance": utterance, "measure": measure, "title": title}
            for name, values in values_by_group.items():
                median, q1, q3 = values.astype("float64").quantile([0.5, 0.25, 0.75])
                row[f"{name}_n"] = len(values)
                row[f"{name}_median"] = median
                row[f"{name}_q1"] = q1
                row[f"{name}_q3"] = q3
            if statistics := comparison.compute_statistics(measured_speakers, measure):
                yield row | statistics


def _adjust_holm(p_values: pd.Series) -> pd.Series:
    """Return `p_values` adjusted by Holm's step-down method, in ascending order."""
    multipliers = np.arange(len(p_values), 0, -1)
    return (p_values.sort_values() * multipliers).cummax().clip(upper=1)
