"""Users' scikit-learn estimators on multiclass targets and ratings."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.unit.models.estimators.helpers import (
    IS_TRAIN,
    LEVELS,
    RATING,
    THREE_CLASSES,
    build_user_model,
    compute_test_accuracy,
    fit_and_score,
)


def make_ridge_pipeline():
    return make_pipeline(StandardScaler(), Ridge())


@pytest.mark.parametrize(
    ("class_path", "settings", "outputs_probabilities"),
    [
        ("sklearn.naive_bayes.GaussianNB", {}, True),
        ("sklearn.svm.SVC", {}, False),
        ("sklearn.svm.SVC", {"decision_function_shape": "ovo"}, False),
    ],
)
def test_user_classifier_scores_each_class(class_path, settings, outputs_probabilities):
    estimator, config = build_user_model(class_path, THREE_CLASSES, **settings)
    assert estimator.targets == ("binary", "multiclass")
    assert estimator.outputs_probabilities == outputs_probabilities
    masks = [IS_TRAIN, IS_TRAIN & (LEVELS > 0)]
    (_, scores), (_, partial_scores) = fit_and_score(estimator, config, LEVELS, masks)
    assert compute_test_accuracy(scores, LEVELS) > 0.9
    assert not partial_scores[:, 0].any()
    np.testing.assert_array_equal(partial_scores.argmax(axis=1)[LEVELS > 0], LEVELS[LEVELS > 0])


@pytest.mark.parametrize("class_path", ["sklearn.svm.SVR", f"{__name__}.make_ridge_pipeline"])
def test_user_regressor_predicts_ratings_only(class_path):
    estimator, config = build_user_model(class_path, RATING)
    assert estimator.targets == ("rating",)
    assert not estimator.outputs_probabilities
    ratings = 10.0 + LEVELS
    ((_, scores),) = fit_and_score(estimator, config, ratings)
    assert r2_score(ratings[~IS_TRAIN], scores[~IS_TRAIN]) > 0.9
