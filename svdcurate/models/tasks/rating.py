"""Regression of a rating, such as the severity that clinicians perceive."""

from collections import Counter
from dataclasses import replace
from typing import Final

import pandas as pd

from svdcurate.curation.ages import truncate_private_ages
from svdcurate.io.tables.schema import TableSchema
from svdcurate.io.types import JsonObject
from svdcurate.models.base import Array
from svdcurate.models.folds import (
    CROSS_VALIDATION,
    HOLDOUT,
    SITE_LEFT_OUT,
    Fold,
    build_cv_folds,
    build_holdout_fold,
    build_leave_one_group_out_folds,
)
from svdcurate.models.metrics.regression import RegressionMetrics, score_ratings
from svdcurate.models.target import Target
from svdcurate.models.tasks.base import (
    CrossValidationResult,
    ModelScores,
    SplitInputs,
    SummaryMetrics,
    Task,
)
from svdcurate.models.tasks.schemes import SUBGROUP_COLUMNS, score_schemes
from svdcurate.splits.build import CohortSplit
from svdcurate.splits.ratings import MIN_RATED_SPEAKERS, build_rating_split, resolve_rating_column
from svdcurate.splits.selection import choose_key_near_max_size
from svdcurate.splits.summary_types import is_rating_summary

_MIN_TRAINING_SPEAKERS = 5
_SUMMARY_METRICS: Final = (
    "r2", "r2_low", "r2_high", "rho", "rho_low", "rho_high", "mae", "mae_low", "mae_high",
)  # fmt: skip


class RegressorScores(ModelScores):
    """A regressor's scores. A scheme that tested no session is None."""

    folds: RegressionMetrics
    site_left_out: RegressionMetrics | None
    test: RegressionMetrics | None
    inputs_chosen: dict[str, int]  # the number of cross-validation folds that selected each input


class RatingRegression(Task[RegressorScores]):
    """A numeric rating, evaluated per session. Speakers are not matched.

    The scores have one column, which is the predicted rating.
    """

    target_column = "rating"
    target_dtype = "float64"
    target_columns = ("rating",)
    group_column = "speaker_id"
    fold_columns = ("site",)
    score_columns = ("prediction",)
    makes_decisions = False
    split_schema = "rating_split"
    predictions_schema = "rating_predictions"
    headline_metric = "r2"
    corpus_metrics = ("r2", "rho", "mae")
    manifest_key = "rated_cohorts"
    predictions_directory = "ratings"
    scores_file = "ratings/scores.json"

    def __init__(self, target: Target) -> None:
        self.target = target

    def build_split(self, inputs: SplitInputs) -> CohortSplit:
        """Select the sessions that have the cohort's rating, and assign them to folds."""
        column = resolve_rating_column(
            str(inputs.cohort_params.rating), inputs.corpus.columns, f"{inputs.cohort_key}.rating"
        )
        split = build_rating_split(
            inputs.sessions,
            inputs.recordings.assign(rating=inputs.recordings[column].astype(self.target_dtype)),
            inputs.subsets,
            inputs.cohort_params,
            inputs.split_params,
            inputs.seed,
        )
        split.summary["rating"] = column
        if is_rating_summary(split.summary):
            split.summary["frame_utterance"] = self._select_frame_utterance(split.table, inputs)
        return replace(split, table=truncate_private_ages(split.table, inputs.corpus))

    def describe_target(self, summary: JsonObject) -> JsonObject:
        """Return the name of the rating's column."""
        return {"rating": summary.get("rating", self.target.rating)}

    def select_complete_sessions(
        self, split: pd.DataFrame, recordings: pd.DataFrame, utterance: str
    ) -> pd.DataFrame:
        """Return the sessions that have `utterance`."""
        session_ids = recordings.loc[recordings["utterance"] == utterance, "session_id"]
        return split[split["session_id"].isin(session_ids)]

    def has_enough_speakers(self, split: pd.DataFrame) -> bool:
        """Return whether `split` has at least MIN_RATED_SPEAKERS speakers."""
        return self.describe_shortage(split) is None

    def describe_shortage(self, sessions: pd.DataFrame) -> str | None:
        """Return the number of speakers, if it is under MIN_RATED_SPEAKERS."""
        speaker_count = sessions["speaker_id"].nunique()
        if speaker_count >= MIN_RATED_SPEAKERS:
            return None
        return f"under {MIN_RATED_SPEAKERS} rated speakers: {speaker_count}"

    def build_folds(self, split: pd.DataFrame) -> list[Fold]:
        """Return the folds that have enough training speakers. `split` must have `site`."""
        folds = [
            build_holdout_fold(split),
            *build_cv_folds(split),
            *build_leave_one_group_out_folds(split, "site", SITE_LEFT_OUT),
        ]
        speaker_ids = split["speaker_id"]
        return [
            fold for fold in folds if speaker_ids[fold.is_train].nunique() >= _MIN_TRAINING_SPEAKERS
        ]

    def aggregate_scores(self, sessions: pd.DataFrame) -> pd.DataFrame:
        """Return a row per session, with its rating and prediction."""
        return sessions.filter(
            ["session_id", "speaker_id", *SUBGROUP_COLUMNS, "rating", "prediction"]
        )

    def predict_targets(self, scores: Array) -> Array:
        """Return the scores, which are the predicted ratings, with shape (n,)."""
        return scores[:, 0]

    def format_scores(self, scores: pd.DataFrame) -> pd.Series:
        """Return the predicted ratings as `score`."""
        return scores["prediction"].rename("score")

    def format_predictions(self, scores: pd.DataFrame) -> pd.Series:
        """Return the predicted ratings as `score`."""
        return self.format_scores(scores)

    def compute_metrics(
        self, predictions: pd.DataFrame, seed: int, *, out_of_fold: bool
    ) -> RegressionMetrics:
        """Return the regression metrics."""
        return score_ratings(predictions, seed=seed, out_of_fold=out_of_fold)

    def compute_scores(
        self, result: CrossValidationResult, utterances: list[str], seed: int, *, per_frame: bool
    ) -> RegressorScores:
        """Return the regression metrics of each scheme, and the counts of the selected inputs."""
        metrics = score_schemes(self, result, seed)
        selected_inputs = [
            model.choices["input"]
            for model in result.get_models(CROSS_VALIDATION)
            if "input" in model.choices
        ]
        return {
            "folds": metrics[CROSS_VALIDATION],
            "site_left_out": metrics.get(SITE_LEFT_OUT),
            "test": metrics.get(HOLDOUT),
            "inputs_chosen": dict(Counter(selected_inputs)),
            "utterances": utterances,
        }

    def get_summary_metrics(self, scores: RegressorScores) -> SummaryMetrics:
        """Return the metrics of the cross-validation, and those of leaving one site out."""
        summary = _get_estimates(scores["folds"])
        if site_metrics := scores["site_left_out"]:
            for name, value in _get_estimates(site_metrics).items():
                summary[f"{SITE_LEFT_OUT}_{name}"] = value
        return summary

    def redact_predictions(self, predictions: pd.DataFrame, is_private: pd.Series) -> pd.DataFrame:
        """Drop the private rows, since a predicted rating has no discrete form."""
        return predictions[~is_private]

    def build_released_predictions(
        self, predictions: pd.DataFrame, split: pd.DataFrame
    ) -> pd.DataFrame:
        """Return `predictions`, which are already by session."""
        return predictions

    def build_released_schema(self, schema: TableSchema, split_schema: TableSchema) -> TableSchema:
        """Return `schema`, since the predictions are released unchanged."""
        return schema

    def _select_frame_utterance(self, split: pd.DataFrame, inputs: SplitInputs) -> str | None:
        """Return the utterance for models of the audio, or None if too few speakers have any."""
        session_counts = {}
        for utterance in inputs.split_params.frame_utterances:
            sessions = self.select_complete_sessions(split, inputs.recordings, utterance)
            if self.has_enough_speakers(sessions):
                session_counts[utterance] = len(sessions)
        return choose_key_near_max_size(session_counts) if session_counts else None


def _get_estimates(metrics: RegressionMetrics) -> SummaryMetrics:
    return {name: metrics[name] for name in _SUMMARY_METRICS}
