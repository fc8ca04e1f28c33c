"""The training loop of every task: fit an estimator per fold, and score the held-out rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svdcurate.models.base import (
    Array,
    Estimator,
    FittedModel,
    Instances,
    TrainingConfig,
    TrainingSet,
)
from svdcurate.models.folds import Fold
from svdcurate.models.tasks.base import CrossValidationResult, Task


def cross_validate(
    task: Task,
    estimator: Estimator,
    instances: Instances,
    split: pd.DataFrame,
    folds: Sequence[Fold],
    config: TrainingConfig,
) -> CrossValidationResult:
    """Fit `estimator` on the training rows of each fold, and predict the fold's test rows.

    Instances of sessions that are not in `split` are ignored.
    """
    models = estimator.fit(iter_training_sets(task, instances, split, folds), config)
    split_rows = _get_split_rows(instances, split)
    scores_by_repeat: dict[tuple[str, int], Array] = {}
    for fold, model in zip(folds, models, strict=True):
        is_test = (split_rows >= 0) & fold.is_test[split_rows]
        if not is_test.any():
            continue
        key = (fold.scheme, fold.repeat)
        if key not in scores_by_repeat:
            scores_by_repeat[key] = np.full((len(split_rows), len(task.score_columns)), np.nan)
        scores_by_repeat[key][is_test] = estimator.predict_scores(model, instances.x[is_test])
    predictions = pd.concat(
        _build_predictions(task, scores, instances.session_ids, split).assign(
            scheme=scheme, repeat=repeat
        )
        for (scheme, repeat), scores in scores_by_repeat.items()
    )
    return CrossValidationResult(folds, models, predictions)


def iter_training_sets(
    task: Task, instances: Instances, split: pd.DataFrame, folds: Sequence[Fold]
) -> Iterator[TrainingSet]:
    """Yield the training set of each fold. Each is a copy, so they are created on demand."""
    split_rows = _get_split_rows(instances, split)
    targets = split[task.target_column].to_numpy(task.target_dtype)
    groups = pd.factorize(split[task.group_column], sort=True)[0]
    for fold in folds:
        is_train = (split_rows >= 0) & fold.is_train[split_rows]
        rows = split_rows[is_train]
        yield TrainingSet(
            instances.x[is_train], targets[rows], fold.is_val[rows], groups[rows], instances.columns
        )


def predict_sessions(
    task: Task,
    estimator: Estimator,
    model: FittedModel,
    instances: Instances,
    sessions: pd.DataFrame,
) -> pd.DataFrame:
    """Return the predictions of one fitted model for those of `sessions` that have instances."""
    is_selected = _get_split_rows(instances, sessions) >= 0
    scores = np.empty((0, len(task.score_columns)))
    if is_selected.any():
        scores = estimator.predict_scores(model, instances.x[is_selected])
    return _build_predictions(task, scores, instances.session_ids[is_selected], sessions)


def average_scores_by_session(task: Task, scores: Array, session_ids: Array) -> pd.DataFrame:
    """Return the mean of `scores`, shape (n, k), per session, with the count of `instances`."""
    table = pd.DataFrame(scores, columns=list(task.score_columns), dtype="float64")
    groups_by_session = table.groupby(session_ids)
    return (
        groups_by_session.mean()
        .assign(instances=groups_by_session.size())
        .rename_axis("session_id")
    )


def _build_predictions(
    task: Task, scores: Array, session_ids: Array, sessions: pd.DataFrame
) -> pd.DataFrame:
    """Aggregate instance scores to the task's predictions. Sessions with no score are dropped."""
    session_scores = average_scores_by_session(task, scores, session_ids).dropna()
    return task.aggregate_scores(sessions.join(session_scores, on="session_id", how="inner"))


def _get_split_rows(instances: Instances, split: pd.DataFrame) -> NDArray[np.intp]:
    """Return the row of `split` that each instance belongs to, or -1 if there is none."""
    return pd.Index(split["session_id"].to_numpy()).get_indexer(instances.session_ids)
