"""The `Task` protocol: everything that depends on the type of a cohort's target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, Protocol, TypedDict

import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.io.tables.schema import TableSchema
from svdcurate.io.types import JsonObject
from svdcurate.models.base import Array, FittedModel
from svdcurate.models.folds import Fold
from svdcurate.models.metrics.calibration import Calibration
from svdcurate.models.target import Target
from svdcurate.splits.build import CohortSplit
from svdcurate.workspace.params import CohortParams, SplitParams

type Metrics = Mapping[str, Any]  # one of the TypedDicts of `models.metrics`
type SummaryMetrics = dict[str, Any]  # a model's entry in metrics.json


@dataclass(frozen=True)
class SplitInputs:
    """The tables and settings from which a task builds a cohort's split."""

    sessions: pd.DataFrame  # all of the metadata, including sessions without audio
    recordings: pd.DataFrame  # `session_id`, `utterance` and the corpus's ratings
    subsets: pd.DataFrame  # each `speaker_id` with its `split`: train, val or test
    corpus: CorpusInfo
    labels_complete: bool  # whether `sessions` lists every diagnosis of each session
    cohort_params: CohortParams
    cohort_key: str  # the location of `cohort_params` in params.yaml, for error messages
    split_params: SplitParams
    seed: int


@dataclass(frozen=True)
class CrossValidationResult:
    """The folds, the model fitted on each, and the held-out predictions of all of them."""

    folds: Sequence[Fold]
    models: Sequence[FittedModel]
    predictions: pd.DataFrame  # the rows of `Task.aggregate_scores`, with `scheme` and `repeat`

    def get_models(self, scheme: str) -> list[FittedModel]:
        """Return the models of the folds of `scheme`."""
        pairs = zip(self.folds, self.models, strict=True)
        return [model for fold, model in pairs if fold.scheme == scheme]

    def get_predictions(self, scheme: str) -> pd.DataFrame:
        """Return the predictions of `scheme`, which are empty if it tested no row."""
        return self.predictions[self.predictions["scheme"] == scheme]


class ChangedDecisions(TypedDict):
    """The number and fraction of test speakers whose decision changes in a simulated channel."""

    speakers: int
    changed: int
    share: float


class ModelScores(TypedDict):
    """The stored scores of one model on one cohort. Each task adds its metrics, by scheme."""

    utterances: list[str]
    elsewhere: NotRequired[ChangedDecisions | None]
    calibration: NotRequired[Calibration]  # out of fold; only if the scores are probabilities
    # Only for pooled corpora: the metrics on each corpus, and the reason for each that is None.
    held_out_corpus: NotRequired[dict[str, Metrics | None]]
    held_out_corpus_unavailable: NotRequired[dict[str, str]]


class CohortScores[ScoresT: ModelScores](TypedDict):
    """The stored scores of all models on one cohort."""

    rating: NotRequired[str]  # the target, if it is a rating
    classes: NotRequired[list[str]]  # the target, if it is multiclass
    skipped: str | None  # the reason why the cohort has no split
    synthetic: bool
    exploratory: bool | None  # None if the cohort is skipped
    models: dict[str, ScoresT]
    unavailable: dict[str, str]  # the reason, for each model that has no scores


class Task[ScoresT: ModelScores = Any](Protocol):
    """A prediction problem: its target, session selection, folds, decision rule and metrics.

    The split stage, the training loop and the metrics stage depend only on this protocol.
    """

    target: Target
    target_column: str  # a column of the split table
    target_dtype: str
    target_columns: tuple[str, ...]  # `target_column`, and any other column that describes it
    group_column: str  # a column of the split table; equal values stay in one inner fold
    fold_columns: tuple[str, ...]  # the session metadata that `build_folds` needs in the split
    score_columns: tuple[str, ...]  # the names of the k columns of an estimator's scores
    makes_decisions: bool  # whether the predicted targets are discrete
    split_schema: str
    predictions_schema: str
    headline_metric: str  # a key of `get_summary_metrics`
    corpus_metrics: tuple[str, ...]  # the metrics of a held-out corpus that metrics.json lists
    manifest_key: Literal["cohorts", "rated_cohorts"]  # the list that names a released cohort
    predictions_directory: str  # in a release
    scores_file: str  # in a release

    def select_candidates(self, inputs: SplitInputs) -> pd.DataFrame:
        """Return the sessions from which `build_split` selects. The default is all of them."""
        return inputs.sessions

    def build_split(self, inputs: SplitInputs) -> CohortSplit:
        """Select the cohort's sessions, and assign each to a fold in every repeat."""

    def describe_target(self, summary: JsonObject) -> JsonObject:
        """Return the keys of `CohortScores` that name the target, from the split's `summary`."""

    def select_unmatched_sessions(
        self, summary: JsonObject, sessions: pd.DataFrame
    ) -> pd.DataFrame:
        """Return the `sessions` outside the split that the holdout model scores too."""
        return sessions[:0]

    def select_complete_sessions(
        self, split: pd.DataFrame, recordings: pd.DataFrame, utterance: str
    ) -> pd.DataFrame:
        """Return the rows of `split` for a model that needs `utterance` among `recordings`."""

    def has_enough_speakers(self, split: pd.DataFrame) -> bool:
        """Return whether the rows of `split` suffice for a cohort."""

    def describe_shortage(self, sessions: pd.DataFrame) -> str | None:
        """Return why `sessions` are too few to train or to test on, or None if they suffice."""

    def build_folds(self, split: pd.DataFrame) -> list[Fold]:
        """Return the folds of every evaluation scheme within the cohort."""

    def complete_validation_rows(self, fold: Fold, split: pd.DataFrame) -> Fold:
        """Return `fold` with any further validation rows that early stopping needs."""
        return fold

    def aggregate_scores(self, sessions: pd.DataFrame) -> pd.DataFrame:
        """Return a row of predictions per evaluated unit, such as a speaker or a session.

        `sessions` has rows of the split table, with `score_columns` and the count `instances`.
        """

    def predict_targets(self, scores: Array) -> Array:
        """Convert scores of shape (n, k) to predicted targets of shape (n,)."""

    def format_scores(self, scores: pd.DataFrame) -> pd.Series | pd.DataFrame:
        """Return the result of `Model.score`, from a row of `score_columns` per session."""

    def format_predictions(self, scores: pd.DataFrame) -> pd.Series | pd.DataFrame:
        """Return the result of `Model.predict`, from a row of `score_columns` per session."""

    def compute_metrics(
        self, predictions: pd.DataFrame, seed: int, *, out_of_fold: bool
    ) -> Metrics:
        """Return the metrics of the `predictions` of one scheme, with their intervals."""

    def compute_scores(
        self, result: CrossValidationResult, utterances: list[str], seed: int, *, per_frame: bool
    ) -> ScoresT:
        """Return the metrics of each scheme. `per_frame` is true if the instances are frames."""

    def add_comparisons(
        self, models: dict[str, ScoresT], predictions: pd.DataFrame, seed: int
    ) -> None:
        """Add to the scores of `models` the metrics that depend on another model's predictions."""
        return

    def get_summary_metrics(self, scores: ScoresT) -> SummaryMetrics:
        """Return the metrics of `scores` that metrics.json lists."""

    def redact_predictions(self, predictions: pd.DataFrame, is_private: pd.Series) -> pd.DataFrame:
        """Return `predictions` without the continuous scores of the rows in `is_private`."""

    def build_released_predictions(
        self, predictions: pd.DataFrame, split: pd.DataFrame
    ) -> pd.DataFrame:
        """Convert stored `predictions` to those of a release, which are by session."""

    def build_released_schema(self, schema: TableSchema, split_schema: TableSchema) -> TableSchema:
        """Convert the `schema` of the stored predictions to that of the released ones."""
