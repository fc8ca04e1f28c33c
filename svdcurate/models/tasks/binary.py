"""Classification of speakers as cases or controls."""

from typing import NotRequired

import pandas as pd

from svdcurate.io.types import JsonObject
from svdcurate.models.base import Array
from svdcurate.models.folds import (
    CROSS_VALIDATION,
    HOLDOUT,
    UNMATCHED_CASES,
)
from svdcurate.models.metrics.classification import (
    DECISION_THRESHOLD,
    AucEstimate,
    ClassificationMetrics,
    RocCurve,
    compute_mean_roc_curve,
    score_frames,
    score_predictions,
)
from svdcurate.models.robustness import estimate_room_stratified_auc
from svdcurate.models.tasks.base import (
    CrossValidationResult,
    ModelScores,
    SplitInputs,
    SummaryMetrics,
)
from svdcurate.models.tasks.classification import Classification
from svdcurate.models.tasks.schemes import score_schemes
from svdcurate.splits.cohorts import select_cohort_candidates
from svdcurate.splits.reasons import SessionExclusion


class ClassifierScores(ModelScores):
    """A classifier's scores. A scheme that tested no speaker is None."""

    folds: ClassificationMetrics
    test: ClassificationMetrics | None
    unmatched: ClassificationMetrics | None
    roc: RocCurve
    beyond_room: NotRequired[AucEstimate | None]  # added by the metrics stage


class BinaryClassification(Classification[ClassifierScores]):
    """Cases (1) against matched controls (0), evaluated per speaker.

    The scores have one column, and a score above DECISION_THRESHOLD means a case.
    """

    target_columns = ("label",)
    score_columns = ("score",)
    split_schema = "split"
    predictions_schema = "predictions"

    def select_candidates(self, inputs: SplitInputs) -> pd.DataFrame:
        """Return the cohort's cases and controls."""
        return select_cohort_candidates(
            inputs.sessions, inputs.corpus.labels, inputs.cohort_params, inputs.split_params
        )

    def describe_target(self, summary: JsonObject) -> JsonObject:
        """Return no keys, since a binary target is the default."""
        return {}

    def select_unmatched_sessions(
        self, summary: JsonObject, sessions: pd.DataFrame
    ) -> pd.DataFrame:
        """Return the cases that matching excluded, with their `label`."""
        session_ids = [
            row["session_id"]
            for row in summary.get("left_out", [])
            if row["label"] and row["reason"] == SessionExclusion.UNMATCHED
        ]
        return sessions[sessions["session_id"].isin(session_ids)].assign(label=1)

    def predict_targets(self, scores: Array) -> Array:
        """Return 1 where the score exceeds DECISION_THRESHOLD, and otherwise 0."""
        return (scores[:, 0] > DECISION_THRESHOLD).astype(self.target_dtype)

    def format_scores(self, scores: pd.DataFrame) -> pd.Series:
        """Return the only column, `score`."""
        return scores["score"]

    def format_predictions(self, scores: pd.DataFrame) -> pd.Series:
        """Return `label`: 1 for a case, 0 for a control, and <NA> without a score."""
        labels = self.predict_targets(scores.to_numpy())
        is_unscored = scores["score"].isna()
        return pd.Series(labels, scores.index, dtype="Int64", name="label").mask(is_unscored)

    def compute_metrics(
        self, predictions: pd.DataFrame, seed: int, *, out_of_fold: bool
    ) -> ClassificationMetrics:
        """Return the binary classification metrics."""
        return score_predictions(predictions, seed=seed, out_of_fold=out_of_fold)

    def compute_scores(
        self, result: CrossValidationResult, utterances: list[str], seed: int, *, per_frame: bool
    ) -> ClassifierScores:
        """Return the classification metrics of each scheme, and the cross-validated ROC curve."""
        metrics = score_schemes(self, result, seed)
        for scheme, scheme_metrics in metrics.items():
            predictions = result.get_predictions(scheme)
            if per_frame:
                scheme_metrics.update(score_frames(predictions))
            # The stored format has the metrics of each sex, even if the report withholds them.
            for sex, rows in predictions.groupby("sex"):
                if "uar" not in (sex_metrics := scheme_metrics["by_sex"][sex]):
                    out_of_fold = scheme == CROSS_VALIDATION
                    sex_metrics |= self.compute_metrics(rows, seed, out_of_fold=out_of_fold)
        return {
            "folds": metrics[CROSS_VALIDATION],
            "test": metrics.get(HOLDOUT),
            "unmatched": metrics.get(UNMATCHED_CASES),
            "utterances": utterances,
            "roc": compute_mean_roc_curve(result.get_predictions(CROSS_VALIDATION)),
        }

    def add_comparisons(
        self, models: dict[str, ClassifierScores], predictions: pd.DataFrame, seed: int
    ) -> None:
        """Add `beyond_room` to the scores of each of `models`, if one of them is `room`."""
        if "room" not in models:
            return
        out_of_fold_rows = predictions[predictions["scheme"] == CROSS_VALIDATION]
        rows_by_model = dict(list(out_of_fold_rows.groupby("model")))
        for name, scores in models.items():
            scores["beyond_room"] = estimate_room_stratified_auc(
                rows_by_model[name], rows_by_model["room"], seed=seed, out_of_fold=True
            )

    def redact_predictions(self, predictions: pd.DataFrame, is_private: pd.Series) -> pd.DataFrame:
        """Replace each private score with its decision, 0 or 1."""
        decisions = self.predict_targets(predictions[["score"]].to_numpy())
        return predictions.assign(score=predictions["score"].mask(is_private, decisions))

    def get_summary_metrics(self, scores: ClassifierScores) -> SummaryMetrics:
        """Return the cross-validated metrics and the two robustness metrics."""
        metrics = scores["folds"]
        room_stratified_auc = scores.get("beyond_room")
        changed_decisions = scores.get("elsewhere")
        return {
            "uar": metrics["uar"],
            "uar_low": metrics["uar_low"],
            "uar_high": metrics["uar_high"],
            "auc": metrics["auc"],
            "mcc": metrics["mcc"],
            "accuracy": metrics["accuracy"],
            "sensitivity": metrics["sensitivity"],
            "specificity": metrics["specificity"],
            "auc_beyond_room": room_stratified_auc["auc"] if room_stratified_auc else None,
            "changed_elsewhere": changed_decisions["share"] if changed_decisions else None,
        }
