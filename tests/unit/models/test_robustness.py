"""Detection of a confound between the class and the recording room."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import welch
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import svdcurate
from svdcurate.dsp.augmentation import SimulatedChannel
from svdcurate.models.robustness import estimate_room_stratified_auc
from tests.support import clinic
from tests.support.helpers import make_vowel, read_output_table
from tests.support.requirements import CHANCE_LEVEL

SAMPLE_RATE = 32_000


def make_tone(frequency_hz, level_dbfs, sample_count):
    amplitude = 2**0.5 * 10 ** (level_dbfs / 20)
    return amplitude * np.sin(2 * np.pi * frequency_hz * np.arange(sample_count) / SAMPLE_RATE)


def make_white_noise(level_dbfs, sample_count, seed=0):
    return np.random.default_rng(seed).normal(0, 10 ** (level_dbfs / 20), sample_count)


@pytest.mark.parametrize("voice_attenuation", [1, 5])
def test_room_features_measure_background_and_ignore_periodic_voice(voice_attenuation):
    background = (
        make_white_noise(-70, SAMPLE_RATE)
        + make_tone(12, -50, SAMPLE_RATE)
        + make_tone(50, -60, SAMPLE_RATE)
        + make_tone(13_400, -60, SAMPLE_RATE)
    )
    voice = make_vowel(
        90, sample_rate=SAMPLE_RATE, duration_s=1, jitter_pct=0, shimmer_pct=0, hnr_db=60
    )
    samples = voice / voice_attenuation + background
    features = svdcurate.measure(samples, rate=SAMPLE_RATE, features="room").iloc[0]
    assert features["room_rumble_dbfs"] == pytest.approx(-50, abs=0.5)
    assert min(features["room_tone_13_khz_db"], features["room_hum_db"]) > 20
    assert features["room_tone_14_khz_db"] < 8
    assert np.isnan(features["room_tone_16_khz_db"])


def test_simulated_channel_has_documented_response_reverberation_and_snr():
    white_noise = make_white_noise(-20, 8 * SAMPLE_RATE).astype("float32")
    output = SimulatedChannel().apply(white_noise, SAMPLE_RATE)
    frequencies_hz, input_power = welch(white_noise, SAMPLE_RATE, nperseg=2048)
    _, output_power = welch(output, SAMPLE_RATE, nperseg=2048)
    gain_db = 10 * np.log10(output_power / input_power)

    def get_mean_gain_db(centre_hz):
        return gain_db[abs(frequencies_hz / centre_hz - 1) < 0.15].mean()

    assert get_mean_gain_db(4000) - get_mean_gain_db(1000) == pytest.approx(4, abs=0.7)
    assert get_mean_gain_db(50) - get_mean_gain_db(1000) < -7

    impulse = np.r_[1, np.zeros(SAMPLE_RATE)].astype("float32")
    energy = SimulatedChannel().apply(impulse, SAMPLE_RATE) ** 2
    reverberant_energy = energy[SAMPLE_RATE // 200 :].sum()
    assert 10 * np.log10(energy.sum() / reverberant_energy) == pytest.approx(15, abs=1)

    added_noise = output - SimulatedChannel(snr_db=200).apply(white_noise, SAMPLE_RATE)
    assert 20 * np.log10(white_noise.std() / added_noise.std()) == pytest.approx(40, abs=2)


def test_room_stratified_auc_retains_only_signal_independent_of_room():
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    room_signal = rng.normal(labels)
    voice_signal = rng.normal(labels)
    rows = pd.DataFrame({"speaker_id": range(2000), "repeat": 0, "label": labels})
    room_predictions = rows.assign(score=expit(room_signal - 0.5))
    confounded_predictions = rows.assign(score=room_signal + rng.normal(0, 0.7, 2000))
    voice_predictions = rows.assign(score=voice_signal)

    confounded_auc = estimate_room_stratified_auc(confounded_predictions, room_predictions)
    assert confounded_auc["auc_low"] <= CHANCE_LEVEL  # the report's criterion for a warning
    assert confounded_auc["auc"] < 0.55
    voice_auc = estimate_room_stratified_auc(voice_predictions, room_predictions)
    assert voice_auc["auc_low"] < roc_auc_score(labels, voice_signal) < voice_auc["auc_high"]
    assert estimate_room_stratified_auc(voice_predictions, rows.assign(score=labels)) is None


@pytest.fixture(scope="module")
def confounded_root(tmp_path_factory):
    """Return a built workspace in which each case is a control's voice plus a low-level tone."""
    directory = tmp_path_factory.mktemp("confounded")
    audio_directory = directory / "audio"
    audio_directory.mkdir()
    sessions = clinic.make_sessions(80)
    for row in sessions.itertuples():
        pair_index = row.Index // 2
        rng = np.random.default_rng(pair_index)
        typical_f0_hz = 210 if row.Geschlecht == "w" else 120
        samples = make_vowel(
            rng.uniform(0.9, 1.1) * typical_f0_hz,
            sample_rate=SAMPLE_RATE,
            seed=pair_index,
            jitter_pct=rng.uniform(0.3, 1),
            hnr_db=rng.uniform(20, 28),
        )
        if row.AufnahmeTyp == "p":
            samples = samples + make_tone(11_300, -55, len(samples))
        path = audio_directory / f"{row.AufnahmeID}-a_n.wav"
        soundfile.write(path, samples, SAMPLE_RATE, "FLOAT")
    clinic.write_corpus(audio_directory, sessions)
    models = ("blind", "timbre", "reference")
    root = clinic.create_workspace(directory / "ws", audio_directory, models=models)
    return clinic.run_all_stages(root)


@pytest.mark.slow
def test_tone_confound_affects_room_and_timbre_but_not_reference(confounded_root):
    metrics = json.loads((confounded_root / "data/results/metrics.json").read_text())
    scores = metrics["pathological"]
    assert scores["room"]["uar"] > 0.95
    assert scores["reference"]["uar_low"] < 0.5
    assert scores["timbre"]["uar_low"] > 0.5
    assert scores["age_sex"]["changed_elsewhere"] == 0
    assert scores["timbre"]["changed_elsewhere"] > 0
    html = (confounded_root / "data/report/index.html").read_text()
    assert "The background noise alone scores above chance in pathological" in html
    assert "similar background noise: timbre in pathological." in html


@pytest.mark.slow
def test_reference_ignores_tone_and_accepts_missing_sex_and_narrowband_audio(confounded_root):
    model_path = confounded_root / "data/models/pathological/reference/reference.safetensors"
    model = svdcurate.Model.load(model_path)
    features = read_output_table(confounded_root, "cured/features")
    scores_without_tone, scores_with_tone = model.score(features).to_numpy().reshape(-1, 2).T
    np.testing.assert_allclose(scores_with_tone, scores_without_tone, atol=0.005)
    assert model.score(features.drop(columns="sex")).notna().all()
    narrowband_scores = model.score(features.assign(sample_rate_hz=8000))
    imputed_scores = model.score(features.assign(cpps_db=np.nan, gne=np.nan))
    pd.testing.assert_series_equal(narrowband_scores, imputed_scores)
