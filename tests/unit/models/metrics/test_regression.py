"""R², Spearman's rho and the mean absolute error."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import mean_absolute_error, r2_score

from svdcurate.models.metrics.regression import score_ratings


@pytest.fixture
def predictions():
    """Return noisy predictions of an integer rating for 60 speakers."""
    rng = np.random.default_rng(0)
    ratings = rng.integers(0, 4, 60).astype(float)
    predicted_ratings = (ratings + rng.normal(size=60)).round(1)
    sessions = pd.DataFrame({"session_id": range(60), "speaker_id": range(60), "repeat": 0})
    return sessions.assign(rating=ratings, prediction=predicted_ratings)


def test_score_ratings_matches_scipy_and_scikit_learn(predictions):
    ratings = predictions["rating"]
    predicted_ratings = predictions["prediction"]
    result = score_ratings(predictions)
    assert result["r2"] == pytest.approx(r2_score(ratings, predicted_ratings), abs=1e-4)
    assert result["rho"] == pytest.approx(spearmanr(ratings, predicted_ratings)[0], abs=1e-4)
    assert result["rho_low"] < result["rho"] < result["rho_high"]
    assert result["mae"] == pytest.approx(mean_absolute_error(ratings, predicted_ratings), abs=1e-4)


@pytest.mark.slow
def test_mae_interval_covers_true_value_in_small_samples(predictions):
    rng = np.random.default_rng(0)
    sample = predictions.head(8)
    covered_count = 0
    for _ in range(100):
        result = score_ratings(sample.assign(prediction=sample["rating"] + rng.laplace(size=8)))
        covered_count += result["mae_low"] < 1 < result["mae_high"]
    assert covered_count >= 92


def test_score_ratings_resamples_speakers_not_sessions(predictions):
    second_sessions = predictions.assign(session_id=predictions["session_id"] + 60)
    assert score_ratings(pd.concat([predictions, second_sessions])) == score_ratings(predictions)


def test_score_ratings_returns_no_r2_for_constant_ratings(predictions):
    assert score_ratings(predictions.assign(rating=0.1))["r2"] is None
