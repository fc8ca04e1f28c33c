"""The parts that the binary and the multiclass task share."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np
import pandas as pd

from svdcurate.curation.ages import truncate_private_ages
from svdcurate.io.tables.schema import TableSchema
from svdcurate.models.folds import (
    CROSS_VALIDATION,
    HOLDOUT,
    Fold,
    build_cv_folds,
    build_holdout_fold,
)
from svdcurate.models.target import Target
from svdcurate.models.tasks.base import ModelScores, SplitInputs, Task
from svdcurate.models.tasks.schemes import SUBGROUP_COLUMNS
from svdcurate.splits.build import (
    MIN_SPEAKERS_PER_CLASS,
    CohortSplit,
    build_split,
    has_enough_speakers,
    select_complete_pairs,
)

_RELEASED_SCHEMES = (CROSS_VALIDATION, HOLDOUT)
_RELEASED_KEY = ("model", "scheme", "repeat", "session_id")
_UNRELEASED_COLUMNS = ("sex", "instances")


class Classification[ScoresT: ModelScores](Task[ScoresT]):
    """Classification of matched speakers, evaluated per speaker."""

    target_column = "label"
    target_dtype = "int64"
    group_column = "pair_id"
    fold_columns = ()
    makes_decisions = True
    headline_metric = "uar"
    corpus_metrics = ("auc", "uar")
    manifest_key = "cohorts"
    predictions_directory = "predictions"
    scores_file = "scores.json"

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    def class_count(self) -> int:
        """The number of distinct labels."""
        return len(self.target.class_names) or 2

    @abstractmethod
    def select_candidates(self, inputs: SplitInputs) -> pd.DataFrame:
        """Return the sessions of the classes, with `label` and any reason in `left_out`."""

    def build_split(self, inputs: SplitInputs) -> CohortSplit:
        """Select the cohort's classes, match their speakers, and assign the sets to folds."""
        if inputs.cohort_params.sole and not inputs.labels_complete:
            split = CohortSplit.create_skipped(inputs.corpus.incomplete_labels_message)
        else:
            split = build_split(
                self.select_candidates(inputs),
                inputs.recordings,
                inputs.subsets,
                inputs.split_params,
                inputs.seed,
                inputs.cohort_params.utterances,
                self.target.class_names,
            )
        # The table of a skipped cohort has no `class_name`.
        table = split.table.reindex(columns=split.table.columns.union(self.target_columns, False))
        return replace(split, table=truncate_private_ages(table, inputs.corpus))

    def select_complete_sessions(
        self, split: pd.DataFrame, recordings: pd.DataFrame, utterance: str
    ) -> pd.DataFrame:
        """Return the sessions that have `utterance`, if all speakers of their matched set do."""
        return select_complete_pairs(split, recordings, utterance)

    def has_enough_speakers(self, split: pd.DataFrame) -> bool:
        """Return whether each class has enough speakers, overall and in train."""
        return has_enough_speakers(split, self.class_count)

    def describe_shortage(self, sessions: pd.DataFrame) -> str | None:
        """Return the size of the smallest class, if it is under MIN_SPEAKERS_PER_CLASS."""
        class_sizes = sessions.groupby("label")["speaker_id"].nunique()
        min_class_size = class_sizes.reindex(range(self.class_count), fill_value=0).min()
        if min_class_size >= MIN_SPEAKERS_PER_CLASS:
            return None
        return f"under {MIN_SPEAKERS_PER_CLASS} speakers in a class: {min_class_size}"

    def build_folds(self, split: pd.DataFrame) -> list[Fold]:
        """Return the holdout fold, followed by the cross-validation folds."""
        return [self.build_holdout_fold(split), *build_cv_folds(split)]

    def build_holdout_fold(self, split: pd.DataFrame) -> Fold:
        """Return the holdout fold, with every class among its validation rows."""
        return self.complete_validation_rows(build_holdout_fold(split), split)

    def complete_validation_rows(self, fold: Fold, split: pd.DataFrame) -> Fold:
        """Add a matched set from train to the validation rows, for each class that they lack."""
        labels = split[self.target_column].to_numpy(self.target_dtype)
        pair_ids = split[self.group_column].to_numpy()
        is_val = fold.is_val
        for label in np.unique(labels):
            train_indices = np.flatnonzero(fold.is_train & ~fold.is_val & (labels == label))
            if label not in labels[is_val] and len(train_indices):
                is_val = is_val | (pair_ids == pair_ids[train_indices[0]])
        return replace(fold, is_val=is_val)

    def aggregate_scores(self, sessions: pd.DataFrame) -> pd.DataFrame:
        """Return a row per speaker, with the mean scores of their sessions."""
        constant_columns = sessions.columns.intersection([*SUBGROUP_COLUMNS, *self.target_columns])
        aggregations = {
            **dict.fromkeys(constant_columns, "first"),
            **dict.fromkeys(self.score_columns, "mean"),
            "instances": "sum",
        }
        return sessions.groupby("speaker_id").agg(aggregations).reset_index()

    def build_released_predictions(
        self, predictions: pd.DataFrame, split: pd.DataFrame
    ) -> pd.DataFrame:
        """Repeat each speaker's out-of-fold and test predictions for the speaker's sessions."""
        rows = predictions[predictions["scheme"].isin(_RELEASED_SCHEMES)]
        rows = rows.drop(columns=list(_UNRELEASED_COLUMNS))
        return rows.merge(split[["session_id", "speaker_id"]])

    def build_released_schema(self, schema: TableSchema, split_schema: TableSchema) -> TableSchema:
        """Return the schema of the result of `build_released_predictions`."""
        columns = split_schema.columns | schema.columns
        scheme_fields = {
            "description": "Out of fold, or the fixed test set",
            "isin": list(_RELEASED_SCHEMES),
        }
        columns["scheme"] = columns["scheme"].model_copy(update=scheme_fields)
        excluded_names = (*_UNRELEASED_COLUMNS, "synthetic")
        names = [*_RELEASED_KEY, *(name for name in schema.columns if name not in excluded_names)]
        schema = schema.with_columns({name: columns[name] for name in [*names, "synthetic"]})
        return schema.model_copy(update={"unique": list(_RELEASED_KEY)})
