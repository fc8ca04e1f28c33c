"""Classification metrics, frame metrics and the ROC curve."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from svdcurate.models.metrics.classification import (
    compute_mean_roc_curve,
    score_frames,
    score_predictions,
)
from tests.unit.models.helpers import make_blobs


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 999))
def test_score_predictions_matches_scikit_learn(seed):
    x, y = make_blobs(seed, 41)
    scores = x[:, 0].round(1)
    actual = score_predictions(
        pd.DataFrame({"speaker_id": range(41), "repeat": 0, "label": y, "score": scores})
    )
    expected = {
        "uar": metrics.balanced_accuracy_score(y, scores > 0.5),
        "auc": metrics.roc_auc_score(y, scores),
        "mcc": metrics.matthews_corrcoef(y, scores > 0.5),
        "accuracy": metrics.accuracy_score(y, scores > 0.5),
        "sensitivity": metrics.recall_score(y, scores > 0.5),
        "specificity": metrics.recall_score(1 - y, scores <= 0.5),
    }
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_score_predictions_interval_depends_on_speaker_count_not_repeat_count():
    predictions = pd.DataFrame({"speaker_id": range(400), "repeat": 0, "label": np.arange(400) % 2})
    labels = predictions["label"]
    predictions["score"] = labels.where(predictions.index < 300, 1 - labels)
    result = score_predictions(predictions)
    expected_width = 2 * 1.96 * (0.75 * 0.25 / 400) ** 0.5
    assert result["uar_high"] - result["uar_low"] == pytest.approx(expected_width, rel=0.12)
    assert score_predictions(pd.concat([predictions, predictions.assign(repeat=1)])) == result


def test_score_frames_counts_files_between_thresholds_as_undecided():
    predictions = pd.DataFrame(
        {
            "speaker_id": range(4),
            "label": [1, 1, 0, 0],
            "score": [0.9, 0.7, 0.8, 0.3],
            "instances": [300, 100, 100, 100],
        }
    )
    assert score_frames(predictions) == {
        "frame_sensitivity": 0.85,
        "frame_specificity": 0.45,
        "files_right": 0.25,
        "files_wrong": 0.25,
        "files_undecided": 0.5,
        "files": 4,
    }


def test_compute_mean_roc_curve_uses_upper_end_of_vertical_segments():
    predictions = pd.DataFrame(
        {"speaker_id": range(4), "repeat": 0, "label": [1, 0, 1, 0], "score": [0.9, 0.8, 0.7, 0.1]}
    )
    curve = compute_mean_roc_curve(predictions)
    expected = np.where(np.array(curve["false_positive_rate"]) < 0.5, 0.5, 1)
    np.testing.assert_array_equal(curve["true_positive_rate"], expected)
