"""A stored model's scores on the speakers of another dataset."""

import re
from collections.abc import Sequence
from typing import NotRequired, TypedDict

import pandas as pd

from svdcurate.corpora.labels import NOT_A_VOICE_DISORDER
from svdcurate.errors import TableError
from svdcurate.models.base import RecordingTables, TrainingConfig
from svdcurate.models.cross_validation import cross_validate
from svdcurate.models.estimators.blind import AGE_SEX
from svdcurate.models.folds import build_cv_folds
from svdcurate.models.metrics.classification import ClassificationMetrics, score_predictions
from svdcurate.models.metrics.regression import score_ratings
from svdcurate.models.stored_model import Model
from svdcurate.models.tasks import BINARY_TASK
from svdcurate.models.tasks.base import Metrics
from svdcurate.splits.matching import match_pairs
from svdcurate.workspace.params import SplitParams

_OVERALL_RATING_PATTERN = re.compile(r"(?:^|_)(?:severity|grade)$")  # CAPE-V and GRBAS names
_MIN_RATED_SPEAKERS = 5
_BASELINE_FOLD_COUNT = 5


class ClassScores(TypedDict):
    """The metrics of a model and of the `age_sex` baseline on the same speakers."""

    classes: ClassificationMetrics | None  # None if there is no speaker
    age_sex: ClassificationMetrics | None  # None if the baseline cannot be cross-validated


class RatingCorrelation(TypedDict):
    """Spearman's rho between a model's scores and a rating, with its 95% confidence limits."""

    speakers: int
    rho: float | None
    rho_low: float | None
    rho_high: float | None


class TransferScores(ClassScores):
    """A model's scores on another dataset. The inherited keys are for the matched pairs."""

    speakers: int
    speakers_without_score: int
    ratings: dict[str, RatingCorrelation]
    unmatched: ClassScores


class CohortTransfer(TypedDict):
    """The scores of one cohort's models on another release."""

    left_out_as_trained_on: dict[str, int]  # the numbers of `speakers` and `recordings`
    models: dict[str, TransferScores]  # empty unless the cohort is binary
    # For named classes or a rating: each model's metrics on that target. Absent in format 2.
    target_metrics: NotRequired[dict[str, Metrics]]
    unavailable: dict[str, str]  # the reason, for each model that has no scores


class ReleaseTransfer(TypedDict):
    """The entry of tested_on.json for one release."""

    corpus: str  # title
    version: str
    content_hash: str  # hash of the release's feature table
    synthetic: bool
    measured_alike: bool  # whether it was measured with the same engine and parameters
    ratings: list[str]  # the columns that the scores are correlated with
    cohorts: dict[str, CohortTransfer]


def select_overall_ratings(ratings: Sequence[str]) -> list[str]:
    """Return the names in `ratings` that denote overall severity, or all if there is none."""
    overall_ratings = [name for name in ratings if _OVERALL_RATING_PATTERN.search(name)]
    return overall_ratings or list(ratings)


def find_training_speaker_rows(
    rows: pd.DataFrame, training_rows: pd.DataFrame, *, shares_ids: bool
) -> pd.Series:
    """Return a mask of the `rows` whose speaker also occurs in `training_rows`.

    Speakers are identified by `audio_hash`, and if `shares_ids`, also by speaker and session id.
    """
    is_match = rows["audio_hash"].isin(training_rows["audio_hash"].dropna())
    if shares_ids:
        for column in ("speaker_id", "session_id"):
            is_match |= rows[column].isin(training_rows[column])
    return rows["speaker_id"].isin(rows["speaker_id"][is_match])


def score_transfer(
    model: Model,
    recordings: pd.DataFrame,
    ratings: Sequence[str],
    seed: int,
    split_params: SplitParams,
) -> TransferScores:
    """Score `model` on healthy speakers against patients, and correlate it with each rating.

    `classes` has the scores on the pairs matched by `split_params`, and `age_sex` the baseline on
    the same speakers. `unmatched` has both for all labelled speakers. Raise TableError if an input
    of the model is missing in `recordings`.
    """
    covariates = model.needed_facts
    has_covariates = recordings.reindex(columns=covariates).notna().all(axis=1)
    if not has_covariates.any():
        raise TableError(f"No session has its {' and '.join(covariates)}.")
    scores = model.score(recordings[has_covariates])
    labels = _derive_labels(recordings)
    sessions = recordings.drop_duplicates("session_id").assign(label=labels, repeat=0)
    sessions = sessions.join(scores, on="session_id").dropna(subset="score")
    sessions = sessions.sort_values(["repeat_session", "session_id"])
    labelled_sessions = _select_first_sessions(sessions, "label")
    correlations: dict[str, RatingCorrelation] = {}
    for name in ratings:
        mean_ratings = recordings.groupby("session_id")[name].mean().astype("float64")
        session_ratings = sessions["session_id"].map(mean_ratings)
        rated_sessions = _select_first_sessions(sessions.assign(rating=session_ratings), "rating")
        if len(rated_sessions) >= _MIN_RATED_SPEAKERS:
            metrics = score_ratings(
                rated_sessions.assign(prediction=rated_sessions["score"]), seed=seed
            )
            correlations[name] = {
                "speakers": metrics["speakers"],
                "rho": metrics["rho"],
                "rho_low": metrics["rho_low"],
                "rho_high": metrics["rho_high"],
            }
    scored_count = sessions["speaker_id"].nunique()
    return {
        "speakers": scored_count,
        "speakers_without_score": recordings["speaker_id"].nunique() - scored_count,
        "ratings": correlations,
        **_score_speakers_with_baseline(_match_speakers(labelled_sessions, split_params), seed),
        "unmatched": _score_speakers_with_baseline(
            labelled_sessions.assign(pair_id=range(len(labelled_sessions))), seed
        ),
    }


def _match_speakers(speakers: pd.DataFrame, split_params: SplitParams) -> pd.DataFrame:
    """Return the rows of `speakers` that form pairs matched by sex and age, with a `pair_id`."""
    is_excluded = speakers["age"].astype("float64") < split_params.min_age
    if not split_params.singers:
        is_excluded |= speakers["singer"]
    # No speaker was trained on, so pairs may cross subsets. A release may omit recording dates.
    candidates = speakers[~is_excluded].assign(split="test")
    pairs = match_pairs(candidates, split_params.model_copy(update={"date_within_years": None}))
    pair_ids = {
        speaker_id: pair_id for pair_id, pair in enumerate(pairs.to_numpy()) for speaker_id in pair
    }
    matched_sessions = candidates[candidates["speaker_id"].isin(pair_ids)]
    return matched_sessions.assign(pair_id=matched_sessions["speaker_id"].map(pair_ids))


def _score_speakers_with_baseline(speakers: pd.DataFrame, seed: int) -> ClassScores:
    """Return the metrics of the column `score` as `classes`, and those of the `age_sex` baseline.

    The baseline is cross-validated on `speakers` themselves: the stored one was trained on
    matched pairs, so it cannot show how far age and sex separate these classes.
    """
    result: ClassScores = {"classes": None, "age_sex": None}
    if speakers.empty:
        return result
    metrics = score_predictions(speakers, seed=seed)
    result["classes"] = metrics
    smaller_class_size = min(metrics["cases"], metrics["controls"])
    if smaller_class_size < _BASELINE_FOLD_COUNT or speakers[["age", "sex"]].isna().all(axis=None):
        return result
    # The folds never split a pair, and are stratified by class, sex and age.
    ordered_pair_ids = speakers.sort_values(["label", "sex", "age"])["pair_id"].unique()
    folds = pd.Index(ordered_pair_ids).get_indexer(speakers["pair_id"]) % _BASELINE_FOLD_COUNT
    split = speakers[["session_id", "speaker_id", "sex", "label", "pair_id"]].assign(fold_0=folds)
    instances = AGE_SEX.build_instances(RecordingTables(speakers), [])
    predictions = cross_validate(
        BINARY_TASK, AGE_SEX, instances, split, build_cv_folds(split), TrainingConfig()
    ).predictions
    result["age_sex"] = score_predictions(predictions, seed=seed, out_of_fold=True)
    return result


def _derive_labels(recordings: pd.DataFrame) -> pd.Series:
    """Return 1 for a voice disorder, 0 for a healthy speaker who was never a patient, else NaN."""
    is_healthy = recordings["healthy"].eq(True).fillna(False)
    is_patient = recordings["healthy"].eq(False).fillna(False)
    is_ever_patient = recordings["speaker_id"].isin(recordings["speaker_id"][is_patient])
    is_ever_patient |= recordings.get("ever_patient", False)  # format 1 has no such column
    is_case = is_patient & (recordings["pathology_groups"] != NOT_A_VOICE_DISORDER)
    return is_case.astype("float64").where(is_case | (is_healthy & ~is_ever_patient))


def _select_first_sessions(sessions: pd.DataFrame, required_column: str) -> pd.DataFrame:
    """Return each speaker's first session in which `required_column` is not null."""
    return sessions.dropna(subset=required_column).drop_duplicates("speaker_id")
