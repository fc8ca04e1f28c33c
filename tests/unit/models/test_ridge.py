"""Ridge regression over a path of penalties."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from svdcurate.models import ridge


@pytest.mark.parametrize("feature_count", [3, 50])
def test_fit_path_matches_scikit_learn(feature_count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, feature_count))
    y = rng.normal(size=20)
    scaled_x = StandardScaler().fit_transform(x)
    expected = [Ridge(alpha).fit(scaled_x, y).predict(scaled_x[:4]) for alpha in ridge.ALPHAS]
    actual = ridge.predict_path(ridge.fit_path(x, y, ridge.ALPHAS), x[:4])
    np.testing.assert_allclose(actual.T, expected, atol=1e-8)


def test_predict_path_imputes_the_mean_clips_to_the_training_range_and_ignores_constants():
    x = np.array([[0, 5, np.nan], [1, 5, np.nan], [5, 5, np.nan]])
    arrays = ridge.fit_path(x, x[:, 0], ridge.ALPHAS)
    actual = ridge.predict_path(arrays, np.array([[np.nan, 9, 1], [100, np.nan, 1]]))
    expected = ridge.predict_path(arrays, np.array([[2, 5, np.nan], [5, 5, np.nan]]))
    np.testing.assert_allclose(actual, expected, equal_nan=False)
