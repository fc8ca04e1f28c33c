"""The training loop that all tasks share."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from svdcurate.models.base import Estimator, FittedModel, Instances, TrainingConfig
from svdcurate.models.cross_validation import cross_validate
from svdcurate.models.folds import build_cv_folds
from svdcurate.models.tasks import BINARY_TASK
from tests.unit.models.helpers import MODEL_NAMES, cross_validate_model, load_instances_and_split


class TwoScoreTask:
    """The members of `Task` that the training loop uses, for scores of shape (n, 2)."""

    target_column = "target"
    target_dtype = "float64"
    group_column = "session_id"
    score_columns = ("feature", "training_sum")

    def aggregate_scores(self, sessions):
        return sessions


def test_cross_validate_averages_every_score_column_per_held_out_session():
    split = pd.DataFrame({"session_id": [0, 1, 2], "target": [1, 10, 100], "fold_0": [0, 1, 2]})
    session_ids = np.array([0, 0, 1, 2, 9])  # session 9 is not in the split
    instances = Instances(np.array([[1.0], [3], [5], [7], [9]]), session_ids, ["feature"])

    def fit_models(training_sets, config):
        return [FittedModel({"sum": training_set.y.sum()}) for training_set in training_sets]

    def score_instances(fitted, x):
        return np.column_stack([x, np.full(len(x), fitted.arrays["sum"])])

    estimator = Estimator(lambda *_: instances, fit_models, score_instances)
    result = cross_validate(
        TwoScoreTask(), estimator, instances, split, build_cv_folds(split), TrainingConfig()
    )
    actual = result.predictions[["feature", "training_sum", "instances"]]
    np.testing.assert_array_equal(actual, [[2, 110, 2], [5, 102, 1], [7, 12, 1]])


@pytest.mark.parametrize("model_name", MODEL_NAMES)
def test_cross_validate_fits_models_independently_of_test_rows(demo, model_name):
    instances, split = load_instances_and_split(demo, model_name)
    for fold in (BINARY_TASK.build_holdout_fold(split), build_cv_folds(split)[3]):
        is_test_instance = np.isin(instances.session_ids, split.loc[fold.is_test, "session_id"])
        changed_instances = replace(instances, x=instances.x.copy())
        changed_instances.x[is_test_instance, 1:] *= 7
        changed_split = split.assign(label=split["label"].mask(fold.is_test, 1))
        (original_result,) = cross_validate_model(model_name, instances, split, [fold]).models
        (new_result,) = cross_validate_model(
            model_name, changed_instances, changed_split, [fold]
        ).models
        np.testing.assert_equal(new_result.arrays, original_result.arrays)
        if original_result.limits:
            np.testing.assert_equal(new_result.limits.upper, original_result.limits.upper)
