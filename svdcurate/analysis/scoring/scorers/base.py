"""The interface between `score` and a task, and the functions that its implementations share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from svdcurate.analysis.scoring.cohort import ReleasedCohort
from svdcurate.io.tables.column_names import ColumnAliases
from svdcurate.io.tables.user_table import UserTable
from svdcurate.io.types import JsonObject
from svdcurate.models.intervals import Bootstrap

_SPEAKER_COLUMNS = ["sex", "age", "corpus", "label"]


class Scorer(ABC):
    """Parses and evaluates a user's predictions for `cohort`.

    `rows` has a row per repeat and session. `units` has a row per repeat and evaluated unit, which
    is a speaker or a session, with the target and the covariates.
    """

    series_column: ClassVar[str] = "score"  # the column that a pandas Series stands for
    metric_names: ClassVar[tuple[str, ...]]  # the estimates that the terminal shows
    compared_metric: ClassVar[str] = "UAR"

    def __init__(self, cohort: ReleasedCohort) -> None:
        self.cohort = cohort

    @property
    @abstractmethod
    def column_aliases(self) -> ColumnAliases:
        """The columns that may contain predictions, with their other names."""

    @abstractmethod
    def parse_values(self, table: UserTable) -> pd.DataFrame:
        """Return the columns of `column_aliases` that `table` has, and reject invalid cells."""

    @abstractmethod
    def aggregate_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the units of the user's `rows`."""

    @abstractmethod
    def aggregate_released_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the units of one released model's predictions."""

    @abstractmethod
    def compute_metrics(self, units: pd.DataFrame, bootstrap: Bootstrap) -> Mapping[str, object]:
        """Return the task's metrics with their intervals."""

    @abstractmethod
    def compare_units(
        self, units: pd.DataFrame, model: str, model_units: pd.DataFrame, bootstrap: Bootstrap
    ) -> JsonObject:
        """Return `compared_metric` of `units` minus that of the released `model`."""

    @abstractmethod
    def list_notes(self, rows: pd.DataFrame, units: pd.DataFrame) -> list[str]:
        """Return sentences on how the values in `rows` were interpreted."""

    def compute_extra_results(
        self,
        rows: pd.DataFrame,
        units: pd.DataFrame,
        released_units: dict[str, pd.DataFrame],
        bootstrap: Bootstrap,
    ) -> JsonObject:
        """Return the keys of the result that only this task has."""
        return {}

    @staticmethod
    def format_sample_size(result: JsonObject) -> str:
        """Return the number of evaluated speakers in `result`, as text."""
        return f"{result['speakers']} speakers"

    @staticmethod
    def format_details(result: JsonObject) -> list[str]:
        """Return the lines that the terminal shows after those of `metric_names`."""
        return []


def parse_scores(table: UserTable, column: str) -> pd.Series:
    """Return `column` as float64, and reject each cell that is not a finite number."""
    scores = table.parse_numbers(column)
    table.reject_rows(~np.isfinite(scores), column, "Every score must be a finite number.")
    return scores


def average_by_speaker(
    rows: pd.DataFrame, split: pd.DataFrame, columns: Sequence[str]
) -> pd.DataFrame:
    """Return a row per repeat and speaker, with the label, covariates and means of `columns`."""
    speaker_columns = list(split.filter(_SPEAKER_COLUMNS))
    sessions = split[["session_id", "speaker_id", *speaker_columns]].merge(
        rows[["session_id", "repeat", *columns]]
    )
    groups = sessions.groupby(["repeat", "speaker_id"])
    speakers = groups[speaker_columns].first()
    for column in columns:
        values = groups[column]
        # The mean of equal scores can have a rounding error, which would break ties.
        speakers[column] = values.mean().clip(values.min(), values.max())
    return speakers.reset_index()


def format_estimate(
    value: float | None, low: float | None, high: float | None, format_spec: str = ".3f"
) -> str:
    """Return `value` and its confidence limits as text."""
    if value is None:
        return "none"
    if low is None:
        return f"{value:{format_spec}}"
    return f"{value:{format_spec}} ({low:{format_spec}} to {high:{format_spec}})"
