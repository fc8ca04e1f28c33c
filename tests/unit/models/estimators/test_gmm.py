"""The Gaussian mixture, compared with scikit-learn's."""

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from svdcurate.models.estimators import gmm


def test_fit_mixture_and_log_likelihood_match_scikit_learn():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(4000, 5))
    centres = 2 * rng.normal(size=(6, 5))
    x = (noise + centres[rng.integers(0, 6, 4000)]).astype("float32")
    mixture = gmm.fit_mixture(x, 16)
    reference = GaussianMixture(16, covariance_type="diag", random_state=0).fit(x)
    mean_log_likelihood = gmm.compute_log_likelihood(mixture, x).mean()
    assert mean_log_likelihood == pytest.approx(reference.score(x), abs=0.05)

    reference_mixture = (reference.weights_, reference.means_, reference.covariances_)
    actual = gmm.compute_log_likelihood(reference_mixture, x)
    np.testing.assert_allclose(actual, reference.score_samples(x), atol=1e-3)
