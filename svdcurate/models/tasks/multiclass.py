"""Classification of speakers into two or more named classes."""

from typing import Final

import numpy as np
import pandas as pd

from svdcurate.io.types import JsonObject
from svdcurate.models.base import Array
from svdcurate.models.folds import CROSS_VALIDATION, HOLDOUT
from svdcurate.models.metrics.multiclass import MulticlassMetrics, score_classes
from svdcurate.models.target import Target
from svdcurate.models.tasks.base import (
    CrossValidationResult,
    ModelScores,
    SplitInputs,
    SummaryMetrics,
)
from svdcurate.models.tasks.classification import Classification
from svdcurate.models.tasks.schemes import score_schemes
from svdcurate.splits.classes import select_class_candidates

_SUMMARY_METRICS: Final = (
    "uar", "uar_low", "uar_high", "auc", "mcc", "accuracy", "recall", "confusion",
)  # fmt: skip


class MulticlassScores(ModelScores):
    """A multiclass model's scores. A scheme that tested no speaker is None."""

    folds: MulticlassMetrics
    test: MulticlassMetrics | None


class MulticlassClassification(Classification[MulticlassScores]):
    """Matched sets of one speaker per class, evaluated per speaker.

    The scores have a column per class, and the highest is the predicted class.
    """

    target_columns = ("label", "class_name")
    split_schema = "class_split"
    predictions_schema = "class_predictions"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.score_columns = tuple(f"score_{name}" for name in target.class_names)

    def select_candidates(self, inputs: SplitInputs) -> pd.DataFrame:
        """Return the sessions that fit one of the cohort's classes."""
        return select_class_candidates(
            inputs.sessions,
            inputs.corpus.labels,
            inputs.cohort_params,
            inputs.split_params,
            inputs.cohort_key,
        )

    def describe_target(self, summary: JsonObject) -> JsonObject:
        """Return the names of the classes."""
        return {"classes": list(self.target.class_names)}

    def aggregate_scores(self, sessions: pd.DataFrame) -> pd.DataFrame:
        """Return a row per speaker, with their mean scores and the predicted class's name."""
        speakers = super().aggregate_scores(sessions)
        return speakers.assign(prediction=self._predict_names(speakers[list(self.score_columns)]))

    def predict_targets(self, scores: Array) -> Array:
        """Return the index of the highest score. The first class wins a tie."""
        return scores.argmax(axis=1)

    def format_scores(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Return `score_CLASS` for each class."""
        return scores

    def format_predictions(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Return the class name as `prediction`, which is null without a score, and the scores."""
        return self._predict_names(scores).to_frame("prediction").join(scores)

    def compute_metrics(
        self, predictions: pd.DataFrame, seed: int, *, out_of_fold: bool
    ) -> MulticlassMetrics:
        """Return the multiclass metrics of the scores."""
        rows = predictions.drop(columns="prediction", errors="ignore")
        return score_classes(rows, self.target.class_names, seed=seed, out_of_fold=out_of_fold)

    def compute_scores(
        self, result: CrossValidationResult, utterances: list[str], seed: int, *, per_frame: bool
    ) -> MulticlassScores:
        """Return the multiclass metrics of each scheme."""
        metrics = score_schemes(self, result, seed)
        return {
            "folds": metrics[CROSS_VALIDATION],
            "test": metrics.get(HOLDOUT),
            "utterances": utterances,
        }

    def get_summary_metrics(self, scores: MulticlassScores) -> SummaryMetrics:
        """Return the cross-validated metrics, and the fraction of changed decisions."""
        summary: SummaryMetrics = {name: scores["folds"][name] for name in _SUMMARY_METRICS}
        changed_decisions = scores.get("elsewhere")
        summary["changed_elsewhere"] = changed_decisions["share"] if changed_decisions else None
        return summary

    def redact_predictions(self, predictions: pd.DataFrame, is_private: pd.Series) -> pd.DataFrame:
        """Replace each row of private scores with 1 for the predicted class, and 0 for the rest."""
        columns = list(self.score_columns)
        labels = self.predict_targets(predictions.loc[is_private, columns].to_numpy())
        redacted_predictions = predictions.copy()
        redacted_predictions.loc[is_private, columns] = np.eye(len(columns))[labels]
        return redacted_predictions

    def _predict_names(self, scores: pd.DataFrame) -> pd.Series:
        """Return the name of the class with the highest score, or null if a score is null."""
        class_names = pd.Series(self.target.class_names, dtype="str")
        names = class_names.take(self.predict_targets(scores.to_numpy())).set_axis(scores.index)
        return names.mask(scores.isna().any(axis=1))
