"""The cached k-means of the frame classifiers."""

import numpy as np

from svdcurate.models.frames import fit_k_means


def test_fit_k_means_recovers_clusters_and_caches_by_input():
    true_centres = np.array([[0, 0], [10, 0], [0, 10]], "float32")
    true_labels = np.arange(3000) % 3
    noise = np.random.default_rng(0).normal(size=(3000, 2)).astype("float32")
    x = true_centres[true_labels] + noise
    for offset in (0, 5, 0):  # the third call is a cache hit
        centres, labels = fit_k_means(x + offset, 3)
        np.testing.assert_allclose(centres, true_centres + offset, atol=0.1)
        np.testing.assert_array_equal(labels, true_labels)
        centres[:] = 0  # this must not modify the cached result
    assert len(fit_k_means(x, 2)[0]) == 2
