import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from svdcurate.models.intervals import RESAMPLE_COUNT, Bootstrap, estimate_bounded_metrics
from svdcurate.models.metrics.auc import compute_weighted_auc, estimate_macro_auc


def test_closed_form_equals_resampling_with_pseudo_speakers():
    labels = np.arange(30) % 3
    scores = np.random.default_rng(0).random((3, 30)).round(1) + 0.3 * np.eye(3)[:, labels]
    bootstrap = Bootstrap(seed=0, out_of_fold=True)
    correct_scores = np.array([[-np.inf], [np.inf], [-np.inf]])
    extended_scores = np.hstack([scores, correct_scores, -correct_scores])
    extended_labels = np.append(labels, [1, 1])

    def compute_macro_auc(weights):
        aucs = []
        for label, row in enumerate(extended_scores):
            mask = extended_labels == label
            aucs.append(compute_weighted_auc(row[mask], row[~mask], weights[mask], weights[~mask]))
        return {"auc": np.mean(aucs, axis=0)}

    expected = estimate_bounded_metrics(compute_macro_auc, 30, 2, bootstrap)["auc"]
    estimate = estimate_macro_auc(labels, dict(enumerate(scores[:, None])), [1], bootstrap)
    assert estimate == pytest.approx(expected)
    assert estimate.value == pytest.approx(roc_auc_score(np.eye(3)[labels], scores.T))


@pytest.mark.parametrize("speaker_count", [5, 7, 8])
def test_cached_weights_equal_a_direct_draw(speaker_count):
    expected = np.random.default_rng(3).standard_gamma(1.0, (speaker_count, RESAMPLE_COUNT))
    weights = Bootstrap(seed=3, out_of_fold=False).draw_weights(speaker_count)
    np.testing.assert_array_equal(weights, expected)
