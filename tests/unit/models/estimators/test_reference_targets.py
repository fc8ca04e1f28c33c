"""The reference models for several classes and for ratings, on generated feature tables."""

import numpy as np
import pandas as pd
import pytest

from svdcurate.models.base import RecordingTables, TrainingConfig, TrainingSet, get_estimator
from svdcurate.models.stored_model import Model
from svdcurate.models.target import Target

ROW_COUNT = 120
RATING_TARGET = Target("rating", rating="severity")
PERIOD_COLUMNS = ["jitter_local_pct", "jitter_rap_pct", "jitter_ppq5_pct", "f0_sd_hz"]


def make_table(irregularity, breathiness):
    """Return a row per session. Both arguments are arrays with values of about 0 to 1."""
    jitter_pct = 0.2 * np.exp(2 * irregularity)
    session_ids = np.arange(len(jitter_pct))
    columns = {
        "session_id": session_ids,
        "utterance": "a_n",
        "sex": np.where(session_ids % 2, "male", "female"),
        "sample_rate_hz": 44_100,
        "f0_median_hz": 150.0,
        "cpps_db": 16 - 8 * breathiness,
        "gne": 1 - 0.05 * np.exp(2 * breathiness),
    }
    return pd.DataFrame(columns | dict.fromkeys(PERIOD_COLUMNS, jitter_pct))


def fit_model(table, y, target):
    estimator = get_estimator("reference", target.kind)
    instances = estimator.build_instances(RecordingTables(table), ["a_n"])
    is_val = np.zeros(len(y), bool)
    training_set = TrainingSet(instances.x, y, is_val, instances.session_ids, instances.columns)
    (fitted,) = estimator.fit([training_set], TrainingConfig(target=target))
    return Model("reference", ("a_n",), fitted, synthetic=True, target=target)


def fit_regressor(compute_rating):
    levels = np.linspace(0, 1, ROW_COUNT)
    return fit_model(make_table(levels, levels), compute_rating(levels), RATING_TARGET)


def test_classifier_separates_irregular_from_breathy_voices():
    target = Target("multiclass", ("healthy", "irregular", "breathy"))
    labels = np.arange(ROW_COUNT) % 3
    noise = np.random.default_rng(0).normal(0, 0.1, (2, ROW_COUNT))
    model = fit_model(
        make_table((labels == 1) + noise[0], (labels == 2) + noise[1]), labels, target
    )
    result = model.predict(make_table(np.array([0, 1, 0]), np.array([0, 0, 1])))
    assert result["prediction"].tolist() == ["healthy", "irregular", "breathy"]
    np.testing.assert_allclose(result.drop(columns="prediction").sum(axis=1), 1)


@pytest.mark.parametrize(
    "compute_rating",
    [lambda level: 100 * level**2, lambda level: 100 * level - 50, lambda level: -100 * level],
    ids=["skewed", "signed", "decreasing"],
)
def test_regressor_recovers_ratings(compute_rating):
    levels = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    predictions = fit_regressor(compute_rating).score(make_table(levels, levels))
    np.testing.assert_allclose(predictions, compute_rating(levels), atol=2.5)


def test_regressor_clips_predictions_to_the_training_ratings():
    model = fit_regressor(lambda level: 5 + 90 * level**2)
    levels = np.array([-3.0, 1.4])
    assert model.score(make_table(levels, levels)).tolist() == [5, 95]


def test_regressor_rates_an_aperiodic_voice_as_severe():
    table = make_table(np.ones(1), np.ones(1)).assign(**dict.fromkeys(PERIOD_COLUMNS, np.nan))
    assert fit_regressor(lambda level: 100 * level).score(table).item() > 90


def test_stored_regressor_scores_one_narrowband_recording_of_unknown_sex(tmp_path):
    path = tmp_path / "reference.safetensors"
    fit_regressor(lambda level: 100 * level**2).save(path)
    table = make_table(np.array([0.6]), np.array([0.0])).assign(sample_rate_hz=8000)
    prediction = Model.load(path).score(table.drop(columns="sex")).item()
    assert prediction == pytest.approx(36, abs=2.5)
