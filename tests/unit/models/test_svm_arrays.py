"""SVMs that are stored as arrays, compared with scikit-learn's."""

import numpy as np
import pytest
from sklearn.svm import SVC

from svdcurate.models import svm_arrays
from tests.unit.models.helpers import make_blobs


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_compute_svm_margin_matches_scikit_learn(kernel):
    x, y = make_blobs(0)
    expected = SVC(kernel=kernel, gamma=0.3, coef0=1).fit(x, y).decision_function(x)
    arrays = svm_arrays.fit_svm(x, y, kernel=kernel, gamma=0.3)
    actual = svm_arrays.compute_svm_margin(arrays, x, kernel=kernel, gamma=0.3)
    np.testing.assert_allclose(actual, expected, atol=0.01)


@pytest.mark.parametrize("class_count", [3, 4, 5])
def test_multiclass_decision_values_match_scikit_learn(class_count):
    rng = np.random.default_rng(0)
    y = rng.integers(class_count, size=150)
    x = rng.normal(size=(150, 3)) + y[:, None]
    reference = SVC(gamma=0.3, class_weight="balanced").fit(x, y)
    arrays = svm_arrays.fit_svm(x, y, kernel="rbf", gamma=0.3)
    margins = svm_arrays.compute_svm_margin(arrays, x, kernel="rbf", gamma=0.3)
    actual = svm_arrays.convert_margins_to_decision_values(margins)
    np.testing.assert_allclose(actual, reference.decision_function(x), atol=0.01)
