"""Evaluation of a user's predictions of cases and controls."""

from dataclasses import asdict

import pandas as pd

from svdcurate.analysis.scoring.scorers.base import Scorer, average_by_speaker, parse_scores
from svdcurate.io.tables.column_names import ColumnAliases
from svdcurate.io.tables.user_table import UserTable
from svdcurate.io.types import JsonObject
from svdcurate.models.intervals import Bootstrap
from svdcurate.models.metrics.classification import (
    DECISION_THRESHOLD,
    METRICS,
    ClassificationMetrics,
    compute_paired_differences,
    score_predictions,
)
from svdcurate.models.robustness import estimate_room_stratified_auc
from svdcurate.releases.predictions import get_decision_only_models

_MARGIN_THRESHOLD = 0.0
_LABEL_BY_SPELLING = {
    **dict.fromkeys(["0", "false", "control", "healthy"], 0),
    **dict.fromkeys(["1", "true", "case", "pathological"], 1),
}
_NOTE_BY_THRESHOLD = {
    None: "The column prediction gives the decisions.",
    DECISION_THRESHOLD: (
        "The scores lie in 0 to 1 and are taken as probabilities: above 0.5 is a case."
    ),
    _MARGIN_THRESHOLD: "The scores leave 0 to 1 and are taken as margins: above 0 is a case.",
}


class BinaryScorer(Scorer):
    """Evaluates `score`, and optionally the decisions in `prediction`, per speaker."""

    metric_names = METRICS

    @property
    def column_aliases(self) -> ColumnAliases:
        """`score` and `prediction`."""
        return {"score": ("probability", "y_score"), "prediction": ("y_pred",)}

    def parse_values(self, table: UserTable) -> pd.DataFrame:
        """Return `score`, and `prediction` as 0 or 1 if `table` has it."""
        table.require_columns("score")
        values = pd.DataFrame({"score": parse_scores(table, "score")})
        if "prediction" in table.cells:
            values["prediction"] = table.parse_choices("prediction", _LABEL_BY_SPELLING)
            table.reject_rows(
                values["prediction"].isna(), "prediction", "Use 1 for a case and 0 for a control."
            )
        return values

    def aggregate_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the speakers. With `prediction`, a case needs over half of their sessions."""
        threshold = _select_threshold(rows)
        if threshold is None:
            speakers = average_by_speaker(rows, self.cohort.split, ["score", "prediction"])
            return speakers.assign(prediction=speakers["prediction"] > 0.5)
        return self._apply_threshold(rows, threshold)

    def aggregate_released_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the speakers, classified by DECISION_THRESHOLD."""
        return self._apply_threshold(rows, DECISION_THRESHOLD)

    def _apply_threshold(self, rows: pd.DataFrame, threshold: float) -> pd.DataFrame:
        speakers = average_by_speaker(rows, self.cohort.split, ["score"])
        return speakers.assign(prediction=speakers["score"] > threshold)

    def compute_metrics(self, units: pd.DataFrame, bootstrap: Bootstrap) -> ClassificationMetrics:
        """Return each of METRICS, and the confusion matrix."""
        return score_predictions(units, **asdict(bootstrap))

    def compare_units(
        self, units: pd.DataFrame, model: str, model_units: pd.DataFrame, bootstrap: Bootstrap
    ) -> JsonObject:
        """Return the difference in UAR, and under `auc` that in AUC."""
        differences = compute_paired_differences(units, model_units, **asdict(bootstrap))
        has_scores = model not in get_decision_only_models(self.cohort.release.corpus)
        return {**differences["uar"], "auc": differences["auc"] if has_scores else None}

    def list_notes(self, rows: pd.DataFrame, units: pd.DataFrame) -> list[str]:
        """Return the decision rule, and a warning if its threshold separates no speakers."""
        threshold = _select_threshold(rows)
        notes = [_NOTE_BY_THRESHOLD[threshold]]
        if threshold is not None and units["prediction"].nunique() == 1:
            notes.append("That puts every speaker in one class. Add a column prediction.")
        return notes

    def compute_extra_results(
        self,
        rows: pd.DataFrame,
        units: pd.DataFrame,
        released_units: dict[str, pd.DataFrame],
        bootstrap: Bootstrap,
    ) -> JsonObject:
        """Return the threshold, and the robustness metrics of metrics.json."""
        room_stratified = None
        if "room" in released_units:
            room_stratified = estimate_room_stratified_auc(
                units, released_units["room"], **asdict(bootstrap)
            )
        return {
            "auc_beyond_room": room_stratified["auc"] if room_stratified else None,
            "changed_elsewhere": None,  # requires the model, not only its predictions
            "threshold": _select_threshold(rows),
        }

    @staticmethod
    def format_sample_size(result: JsonObject) -> str:
        """Return the numbers of cases and controls."""
        return f"{result['cases']} cases and {result['controls']} controls"


def _select_threshold(rows: pd.DataFrame) -> float | None:
    """Return the decision threshold, or None if `rows` has decisions."""
    if "prediction" in rows:
        return None
    return DECISION_THRESHOLD if rows["score"].between(0, 1).all() else _MARGIN_THRESHOLD
