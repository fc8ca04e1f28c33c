"""The Brier score and the reliability curves."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss

from svdcurate.models.metrics.calibration import score_calibration
from tests.unit.models.metrics.helpers import SCORE_COLUMNS, make_class_predictions


def test_calibration_of_several_classes_matches_scikit_learn():
    predictions = make_class_predictions(0, 200)
    labels = predictions["label"]
    repeated = pd.concat([predictions, predictions.assign(repeat=1)])
    result = score_calibration(repeated, SCORE_COLUMNS)
    expected = brier_score_loss(labels, predictions[SCORE_COLUMNS])
    assert result["brier"] == pytest.approx(expected, abs=1e-4)
    assert (
        result["brier_low"] < 0.5 < result["brier_high"]
    )  # the expectation for Dirichlet(1, 1, 1)
    prevalences = np.tile(np.bincount(labels) / 200, (200, 1))
    assert result["brier_chance"] == pytest.approx(brier_score_loss(labels, prevalences), abs=1e-4)
    for label, column in enumerate(SCORE_COLUMNS):
        observed, predicted = calibration_curve(
            labels == label, predictions[column], n_bins=10, strategy="quantile"
        )
        assert result["curves"][column]["observed"] == pytest.approx(observed, abs=1e-4)
        assert result["curves"][column]["predicted"] == pytest.approx(predicted, abs=1e-4)
        assert result["curves"][column]["speakers"] == [20] * 10


def test_binary_brier_score_matches_scikit_learn():
    predictions = make_class_predictions(0, 50)
    predictions["label"] = (predictions["label"] == 1).astype(int)
    expected = brier_score_loss(predictions["label"], predictions["score_healthy"])
    actual = score_calibration(predictions, ["score_healthy"])["brier"]
    assert actual == pytest.approx(expected, abs=1e-4)


def test_curve_omits_a_bin_of_one_speaker():
    predictions = pd.DataFrame({"speaker_id": range(60), "repeat": 0, "label": np.arange(60) % 2})
    predictions["score"] = [0.5] * 59 + [0.9]
    assert score_calibration(predictions, ["score"])["curves"]["score"]["speakers"] == [59]
