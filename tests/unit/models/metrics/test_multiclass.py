"""The metrics of several classes."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from svdcurate.models.metrics.classification import score_predictions
from svdcurate.models.metrics.multiclass import score_classes
from tests.unit.models.metrics.helpers import CLASS_NAMES, SCORE_COLUMNS, make_class_predictions


@pytest.mark.parametrize("seed", range(3))
def test_score_classes_matches_scikit_learn(seed):
    predictions = make_class_predictions(seed, 70)
    labels = predictions["label"]
    scores = predictions[SCORE_COLUMNS].to_numpy()
    decisions = scores.argmax(axis=1)
    actual = score_classes(predictions, CLASS_NAMES)
    expected = {
        "uar": metrics.balanced_accuracy_score(labels, decisions),
        "auc": metrics.roc_auc_score(labels, scores, multi_class="ovr"),
        "mcc": metrics.matthews_corrcoef(labels, decisions),
        "accuracy": metrics.accuracy_score(labels, decisions),
    }
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert all(actual[f"{name}_low"] < actual[name] < actual[f"{name}_high"] for name in expected)
    expected_recalls = metrics.recall_score(labels, decisions, average=None)
    assert list(actual["recall"].values()) == pytest.approx(expected_recalls, abs=1e-4)
    confusion = pd.DataFrame.from_dict(actual["confusion"], orient="index")
    np.testing.assert_array_equal(confusion, metrics.confusion_matrix(labels, decisions))


def test_recall_interval_is_clopper_pearson():
    result = score_classes(make_class_predictions(0, 45), CLASS_NAMES)
    for name, count in result["class_speakers"].items():
        expected = binomtest(int(result["confusion"][name][name]), count).proportion_ci()
        actual = (result["recall_low"][name], result["recall_high"][name])
        assert actual == pytest.approx(expected, abs=0.03)


def test_two_classes_have_the_binary_intervals():
    predictions = make_class_predictions(0, 60).query("label < 2")
    predictions = predictions.assign(score=predictions["score_healthy"])
    predictions["score_paralysis"] = 1 - predictions["score"]
    actual = score_classes(predictions, CLASS_NAMES[:2], out_of_fold=True)
    expected = score_predictions(predictions, out_of_fold=True)
    for key in ("uar", "uar_low", "uar_high", "mcc", "mcc_low", "mcc_high", "auc"):
        assert actual[key] == pytest.approx(expected[key], abs=1e-4)


def test_repeats_do_not_narrow_the_intervals():
    predictions = make_class_predictions(0, 30)
    repeated = pd.concat([predictions, predictions.assign(repeat=1)])
    assert score_classes(repeated, CLASS_NAMES) == score_classes(predictions, CLASS_NAMES)


def test_constant_decisions_without_scores_are_at_chance():
    predictions = make_class_predictions(0, 30).drop(columns=SCORE_COLUMNS).assign(prediction=1)
    result = score_classes(predictions, CLASS_NAMES)
    assert (result["uar"], result["mcc"], result["auc"]) == (0.3333, 0, None)


def test_absent_class_has_no_recall_and_no_uar():
    result = score_classes(make_class_predictions(0, 30).query("label != 1"), CLASS_NAMES)
    assert result["recall"]["healthy"] is result["uar"] is result["auc"] is None
    assert result["recall"]["paralysis"] > 0
