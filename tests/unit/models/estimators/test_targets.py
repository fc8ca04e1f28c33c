"""The estimators on multiclass targets and ratings."""

import numpy as np
import pytest
from sklearn.metrics import r2_score

from svdcurate import Model
from svdcurate.models.base import get_estimator
from svdcurate.models.target import BINARY_TARGET, Target
from tests.unit.models.estimators.helpers import (
    IS_TRAIN,
    LEVELS,
    RATING,
    RECORDINGS,
    THREE_CLASSES,
    build_test_config,
    compute_test_accuracy,
    fit_and_score,
    make_recordings,
)

MLP = pytest.param("mlp", marks=pytest.mark.slow)
LSTM = pytest.param("lstm", marks=pytest.mark.slow)
BLIND_NAMES = ["age_sex", "date", "site", "corpus", "room"]
CLASSIFIER_NAMES = [*BLIND_NAMES, MLP, LSTM, "gmm", "svm", "timbre", "embedding"]
REGRESSOR_NAMES = ["age_sex", "site", "corpus", MLP, "embedding"]
RATINGS = 200.0 + 30 * LEVELS


def fit_built_in_model(name, target, y, *args, **kwargs):
    estimator = get_estimator(name, target.kind)
    return fit_and_score(estimator, build_test_config(name, target), y, *args, **kwargs)


def score_stored_model(name, target, fitted, path):
    Model(name, ("a",), fitted, True, target=target).save(path)
    scores = Model.load(path).score(RECORDINGS.table, RECORDINGS.frames)
    return np.column_stack([scores])


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
def test_classifier_finds_three_classes_and_is_stored(name, tmp_path):
    ((fitted, scores),) = fit_built_in_model(name, THREE_CLASSES, LEVELS)
    assert compute_test_accuracy(scores, LEVELS) > 0.9
    if get_estimator(name).outputs_probabilities:
        assert scores.min() >= 0
        np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-6)
    stored_scores = score_stored_model(name, THREE_CLASSES, fitted, tmp_path / "model")
    np.testing.assert_allclose(stored_scores, scores, atol=1e-6)


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
def test_classifier_is_at_chance_on_shuffled_labels(name):
    labels = np.random.default_rng(0).permutation(LEVELS)
    ((_, scores),) = fit_built_in_model(name, THREE_CLASSES, labels)
    assert compute_test_accuracy(scores, labels) == pytest.approx(1 / 3, abs=0.15)  # 3 SD


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
def test_classifier_gives_zero_to_classes_missing_from_a_fold(name):
    masks = [IS_TRAIN & (LEVELS != 1), IS_TRAIN, IS_TRAIN & (LEVELS == 2)]
    results = fit_built_in_model(name, THREE_CLASSES, LEVELS, masks)
    for mask, (_, scores) in zip(masks, results, strict=True):
        is_trained_class = np.isin(range(3), LEVELS[mask])
        assert not scores[:, ~is_trained_class].any()
        assert np.mean((scores.argmax(axis=1) == LEVELS)[is_trained_class[LEVELS]]) > 0.9


@pytest.mark.parametrize("name", ["age_sex", "room", LSTM, "gmm"])
def test_two_named_classes_have_the_binary_score_and_its_complement(name):
    labels = LEVELS % 2
    ((_, binary_scores),) = fit_built_in_model(name, BINARY_TARGET, labels)
    ((_, scores),) = fit_built_in_model(name, Target("multiclass", ("a", "b")), labels)
    np.testing.assert_allclose(scores, np.hstack([1 - binary_scores, binary_scores]), atol=1e-6)


def test_majority_predicts_the_largest_training_class():
    labels = np.where(np.arange(len(LEVELS)) < 6, 2, LEVELS)
    ((_, scores),) = fit_built_in_model("majority", THREE_CLASSES, labels)
    assert (scores == [0, 0, 1]).all()


@pytest.mark.parametrize("name", [MLP, LSTM])
def test_network_is_trained_without_validation_rows(name):
    ((_, scores),) = fit_built_in_model(name, THREE_CLASSES, LEVELS, has_val=False)
    assert compute_test_accuracy(scores, LEVELS) > 0.9


@pytest.mark.parametrize("site", [None, "clinic"])
def test_site_distinguishes_equal_sites_of_different_corpora(site):
    recordings = make_recordings()
    recordings.table["site"] = site
    ((_, scores),) = fit_built_in_model("site", THREE_CLASSES, LEVELS, recordings=recordings)
    assert compute_test_accuracy(scores, LEVELS) == 1


def test_corpus_ignores_the_site():
    recordings = make_recordings()
    recordings.table["corpus"] = np.where(np.arange(len(LEVELS)) % 2, "svd", "pvqd")
    ((_, scores),) = fit_built_in_model("corpus", THREE_CLASSES, LEVELS, recordings=recordings)
    np.testing.assert_allclose(scores, 1 / 3)


@pytest.mark.parametrize("name", REGRESSOR_NAMES)
def test_regressor_predicts_on_the_ratings_scale_and_is_stored(name, tmp_path):
    ((fitted, scores),) = fit_built_in_model(name, RATING, RATINGS)
    assert r2_score(RATINGS[~IS_TRAIN], scores[~IS_TRAIN]) > 0.9
    stored_scores = score_stored_model(name, RATING, fitted, tmp_path / "model")
    np.testing.assert_allclose(stored_scores, scores, rtol=1e-6)


@pytest.mark.parametrize("name", REGRESSOR_NAMES)
def test_regressor_is_at_chance_on_shuffled_ratings(name):
    ratings = np.random.default_rng(0).permutation(RATINGS)
    ((_, scores),) = fit_built_in_model(name, RATING, ratings)
    assert r2_score(ratings[~IS_TRAIN], scores[~IS_TRAIN]) < 0.05
