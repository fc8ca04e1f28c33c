"""Evaluation of a user's predictions of a rating."""

from dataclasses import asdict

import pandas as pd

from svdcurate.analysis.scoring.scorers.base import Scorer, parse_scores
from svdcurate.io.tables.column_names import ColumnAliases
from svdcurate.io.tables.user_table import UserTable
from svdcurate.io.types import JsonObject
from svdcurate.models.intervals import Bootstrap
from svdcurate.models.metrics.differences import compute_rating_differences
from svdcurate.models.metrics.regression import RegressionMetrics, score_ratings

_SPLIT_COLUMNS = ["session_id", "speaker_id", "sex", "age", "corpus", "rating"]


class RatingScorer(Scorer):
    """Evaluates the predicted rating in `score`, per session."""

    metric_names = ("r2", "rho", "mae")
    compared_metric = "R²"

    @property
    def column_aliases(self) -> ColumnAliases:
        """`score`, which may also be named `prediction`."""
        return {"score": ("prediction", "y_pred", "y_score")}

    def parse_values(self, table: UserTable) -> pd.DataFrame:
        """Return the column `score` as `prediction`."""
        table.require_columns("score")
        return pd.DataFrame({"prediction": parse_scores(table, "score")})

    def aggregate_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the sessions with their ratings."""
        sessions = self.cohort.split.filter(_SPLIT_COLUMNS)
        return sessions.merge(rows[["session_id", "repeat", "prediction"]])

    def aggregate_released_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the sessions with their ratings."""
        return self.aggregate_rows(rows)

    def compute_metrics(self, units: pd.DataFrame, bootstrap: Bootstrap) -> RegressionMetrics:
        """Return each of `metric_names`."""
        return score_ratings(units, **asdict(bootstrap))

    def compare_units(
        self, units: pd.DataFrame, model: str, model_units: pd.DataFrame, bootstrap: Bootstrap
    ) -> JsonObject:
        """Return the difference in R², and under `mae` that in the mean absolute error."""
        differences = compute_rating_differences(units, model_units, bootstrap)
        return {**differences["r2"], "mae": differences["mae"]}

    def list_notes(self, rows: pd.DataFrame, units: pd.DataFrame) -> list[str]:
        """Return the ranges of the predictions and the ratings, which show a wrong scale."""
        predictions = units["prediction"]
        ratings = units["rating"]
        note = (
            f"The scores, from {predictions.min():.3g} to {predictions.max():.3g}, are taken as "
            f"{self.cohort.task.target.rating}, which is from {ratings.min():.3g} to "
            f"{ratings.max():.3g}."
        )
        return [note]
