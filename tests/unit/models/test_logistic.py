"""Logistic regressions that are stored as arrays, compared with scikit-learn's."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from svdcurate.models.logistic import fit_logistic, predict_logistic


@pytest.mark.parametrize(("class_count", "columns"), [(2, 1), (4, slice(None))])
def test_predict_logistic_matches_scikit_learn(class_count, columns):
    rng = np.random.default_rng(0)
    y = rng.integers(class_count, size=100)
    x = rng.normal(size=(100, 3)) + y[:, None]
    expected = LogisticRegression(class_weight="balanced").fit(x, y).predict_proba(x)[:, columns]
    np.testing.assert_allclose(predict_logistic(fit_logistic(x, y), x), expected)
