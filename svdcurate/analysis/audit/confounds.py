"""Scores of classifiers that predict the label from a covariate, without the audio."""

import numpy as np
import pandas as pd

from svdcurate.models.base import (
    Estimator,
    RecordingTables,
    TrainingConfig,
    describe_uninformative_covariates,
)
from svdcurate.models.cross_validation import cross_validate
from svdcurate.models.estimators import blind
from svdcurate.models.folds import Fold
from svdcurate.models.metrics.classification import score_predictions
from svdcurate.models.tasks import BINARY_TASK

_MAX_FOLDS = 10


def score_confounds(rows: pd.DataFrame) -> dict[str, float | None]:
    """Return the UAR of predicting `label` from "age" and from "date", or None if undefined.

    The test rows are those whose `subset` is "test". If there are none, each subset other than
    "train" is tested in turn.
    """
    rows = rows.drop_duplicates(["session_id", "subset"])
    # A session may be in multiple subsets, so each row gets unique ids.
    row_ids = np.arange(len(rows))
    rows = rows.assign(session_id=row_ids, speaker_id=row_ids, pair_id=row_ids)
    folds = _build_folds(rows["subset"].to_numpy(str), rows["label"].to_numpy())
    return {
        "age": _score_estimator(blind.AGE, rows, folds),
        "date": _score_estimator(blind.DATE, rows, folds),
    }


def _build_folds(subsets: np.ndarray, labels: np.ndarray) -> list[Fold]:
    """Return a fold for each test subset whose complement has both classes."""
    if "test" in subsets:
        test_subsets = ["test"]
    else:
        if len(set(subsets)) > _MAX_FOLDS:  # Merge the folds of, e.g., leave-one-speaker-out.
            subsets = (pd.factorize(subsets)[0] % _MAX_FOLDS).astype(str)
        test_subsets = sorted(set(subsets) - {"train"})
    masks = [subsets == subset for subset in test_subsets]
    return [Fold.from_test_mask("audit", mask) for mask in masks if len(set(labels[~mask])) == 2]


def _score_estimator(estimator: Estimator, rows: pd.DataFrame, folds: list[Fold]) -> float | None:
    if not folds or describe_uninformative_covariates(estimator, rows):
        return None
    instances = estimator.build_instances(RecordingTables(rows), [])
    result = cross_validate(BINARY_TASK, estimator, instances, rows, folds, TrainingConfig())
    return score_predictions(result.predictions)["uar"]
