"""The columns of the curated table that `describe` reports, and their values per visit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from svdcurate.analysis.visits.data import VISIT_KEY, average_takes
from svdcurate.analysis.visits.measures import get_clinical_measures, get_measure
from svdcurate.analysis.visits.table_measures import is_user_measure
from svdcurate.corpora.base import SPAN_COLUMNS
from svdcurate.features.registry import get_feature_groups
from svdcurate.features.schemas import get_builtin_schema

# The pipeline adds these to the built-in schema for some corpora.
_OPTIONAL_COLUMNS = ("site", "corpus", *SPAN_COLUMNS)
_MAX_CODES = 10


@dataclass(frozen=True)
class DescribedColumns:
    """The reported columns. Those of the user come from `source.columns`."""

    measures: dict[str, str]  # the title of each clinical measure, by column name
    ratings: list[str]  # the user's numeric columns
    categories: list[str]  # the user's text columns, and numeric codes such as the study arm

    @classmethod
    def from_table(cls, curated: pd.DataFrame) -> Self:
        """Select the columns of `curated`.

        The user's are found in the table itself: `dvc checkout` does not restore corpus.json.
        """
        builtin_columns = get_builtin_schema("features", get_feature_groups()).columns
        user_table = curated.drop(columns=[*builtin_columns, *_OPTIONAL_COLUMNS], errors="ignore")
        measures = [name for name in get_clinical_measures() if name in curated]
        numbers = user_table.select_dtypes("number")
        ratings = [
            name
            for name in numbers
            if is_user_measure(name) or numbers[name].nunique() > _MAX_CODES
        ]
        return cls(
            measures={name: get_measure(name).title for name in measures},
            ratings=ratings,
            categories=list(user_table.select_dtypes(["str", "number"]).columns.drop(ratings)),
        )


def assign_visit_means(
    recordings: pd.DataFrame, utterances: Sequence[str], columns: DescribedColumns
) -> pd.DataFrame:
    """Return the `recordings` of `utterances`, in which each take has the means of its visit.

    Where an utterance lacks a user's value, it has that of the visit's other recordings. A row
    with a null `visit_index` keeps its own values.
    """
    user_columns = [*columns.ratings, *columns.categories]
    user_values = _broadcast_visit_values(recordings, columns.ratings, columns.categories)
    numeric_columns = [*columns.measures, *columns.ratings]
    result = recordings[recordings["utterance"].isin(utterances)]
    for _, takes in result.groupby("utterance"):
        means = _broadcast_visit_values(takes, numeric_columns, columns.categories)
        result.loc[means.index, means.columns] = means
    result[user_columns] = result[user_columns].fillna(user_values)
    return result


def _broadcast_visit_values(
    rows: pd.DataFrame, numeric_columns: Sequence[str], categories: Sequence[str]
) -> pd.DataFrame:
    """Return its visit's means and first categories for each of `rows` that shares a visit."""
    rows = rows[[*VISIT_KEY, *numeric_columns, *categories]].dropna(subset=VISIT_KEY)
    rows = rows[rows.duplicated(VISIT_KEY, keep=False)]
    visits = average_takes(rows, numeric_columns).set_index(VISIT_KEY)
    return rows[VISIT_KEY].join(visits, on=VISIT_KEY).drop(columns=VISIT_KEY)
