"""Evaluation of a user's predictions of several classes."""

from dataclasses import asdict

import pandas as pd

from svdcurate.analysis.scoring.scorers.base import (
    Scorer,
    average_by_speaker,
    format_estimate,
    parse_scores,
)
from svdcurate.errors import TableError
from svdcurate.io.console import pluralize
from svdcurate.io.tables.column_names import ColumnAliases
from svdcurate.io.tables.user_table import UserTable
from svdcurate.io.types import JsonObject
from svdcurate.models.intervals import Bootstrap
from svdcurate.models.metrics.differences import compute_uar_difference
from svdcurate.models.metrics.multiclass import MulticlassMetrics, score_classes

_SCORE_PREFIXES = ("probability", "proba", "prob")


class MulticlassScorer(Scorer):
    """Evaluates the class names in `prediction`, or the highest `score_CLASS`, per speaker."""

    series_column = "prediction"
    metric_names = ("uar", "auc", "mcc", "accuracy")

    @property
    def class_names(self) -> tuple[str, ...]:
        """The names of the classes, in the order of their indices."""
        return self.cohort.task.target.class_names

    @property
    def score_columns(self) -> list[str]:
        """`score_CLASS` for each class."""
        return list(self.cohort.task.score_columns)

    @property
    def column_aliases(self) -> ColumnAliases:
        """`prediction`, and `score_CLASS` for each class."""
        aliases = {"prediction": ["y_pred"]}
        for column, name in zip(self.score_columns, self.class_names, strict=True):
            aliases[column] = [f"{prefix}_{name}" for prefix in _SCORE_PREFIXES]
        return aliases

    def parse_values(self, table: UserTable) -> pd.DataFrame:
        """Return `prediction` as a class index, or the scores of all classes, or both."""
        values = pd.DataFrame(index=table.cells.index)
        if table.cells.columns.isin(self.score_columns).any():
            table.require_columns(*self.score_columns)
            for column in self.score_columns:
                values[column] = parse_scores(table, column)
        elif "prediction" not in table.cells:
            raise TableError(
                f"{table.name} has no column prediction. Add it with the names of the classes, or "
                f"add the columns {', '.join(self.score_columns)}."
            )
        if "prediction" in table.cells:
            index_by_name = {name.casefold(): index for index, name in enumerate(self.class_names)}
            is_empty = table.cells["prediction"].isna()
            table.reject_rows(is_empty, "prediction", f"Valid: {', '.join(index_by_name)}.")
            values["prediction"] = table.parse_choices("prediction", index_by_name)
        return values

    def aggregate_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the speakers. With `prediction`, each gets the class of most of their sessions."""
        score_columns = list(rows.filter(self.score_columns))
        speakers = average_by_speaker(rows, self.cohort.split, score_columns)
        votes = speakers[score_columns]
        if "prediction" in rows:
            is_predicted = {
                column: (rows["prediction"] == index).astype("float64")
                for index, column in enumerate(self.score_columns)
            }
            votes = average_by_speaker(
                rows.assign(**is_predicted), self.cohort.split, self.score_columns
            )
        class_indices = self.cohort.task.predict_targets(votes[self.score_columns].to_numpy())
        return speakers.assign(prediction=class_indices)

    def aggregate_released_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the speakers, each with the class of the highest score."""
        return self.aggregate_rows(rows.drop(columns="prediction"))

    def compute_metrics(self, units: pd.DataFrame, bootstrap: Bootstrap) -> MulticlassMetrics:
        """Return `metric_names`, each class's recall and the confusion matrix."""
        return score_classes(units, self.class_names, **asdict(bootstrap))

    def compare_units(
        self, units: pd.DataFrame, model: str, model_units: pd.DataFrame, bootstrap: Bootstrap
    ) -> JsonObject:
        """Return the difference in UAR."""
        return compute_uar_difference(units, model_units, bootstrap)

    def list_notes(self, rows: pd.DataFrame, units: pd.DataFrame) -> list[str]:
        """Return the decision rule, and the number of decisions that contradict the scores."""
        if "prediction" not in rows:
            return ["The class with the highest score is the decision."]
        notes = ["The column prediction gives the decisions."]
        scores = rows.filter(self.score_columns).to_numpy()
        if not scores.size:
            return [*notes, "The AUC needs a column score_CLASS for each class."]
        predicted_scores = scores[range(len(rows)), rows["prediction"].to_numpy("int64")]
        if mismatch_count := int((predicted_scores < scores.max(axis=1)).sum()):
            notes.append(
                f"In {pluralize(mismatch_count, 'row')}, another class has a higher score. "
                "Check that each score column is named after its class."
            )
        return notes

    @staticmethod
    def format_details(result: JsonObject) -> list[str]:
        """Return each class's recall, and its row of the confusion matrix."""
        lines = ["Each class's recall, and its speakers by predicted class:"]
        for name, recall in result["recall"].items():
            estimate = format_estimate(
                recall, result["recall_low"][name], result["recall_high"][name]
            )
            counts = result["confusion"][name].items()
            row = ", ".join(f"{predicted_name} {count:g}" for predicted_name, count in counts)
            lines.append(f"  {name:12} {estimate}; {row}")
        return lines
