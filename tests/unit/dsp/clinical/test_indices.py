"""The inputs of AVQI and ABI on signals with known values, and both indices against Praat."""

import numpy as np
import pandas as pd
import pytest

import svdcurate
from svdcurate.dsp.clinical.breathiness import compute_breathiness_measures
from svdcurate.dsp.narrowband import Narrowband
from svdcurate.dsp.perturbation.jitter_shimmer import compute_period_sd_s
from svdcurate.dsp.pitch.autocorrelation import track_pitch_by_autocorrelation
from svdcurate.dsp.signal import Signal
from svdcurate.dsp.spectral.ltas import compute_slope_and_tilt_db
from tests.support.feature_rows import make_white_noise
from tests.support.requirements import MIN_AGREEMENT_RATE

SAMPLE_RATE = 44_100
PRAAT_TOLERANCES = {"avqi": 0.1, "abi": 0.2, "avqi_voiced_s": 0.001, "abi_gne": 0.02}


def make_harmonic_tone(f0_hz, duration_s, amplitudes):
    times_s = np.arange(round(duration_s * SAMPLE_RATE)) / SAMPLE_RATE
    samples = sum(
        amplitude * np.sin(2 * np.pi * harmonic * f0_hz * times_s)
        for harmonic, amplitude in enumerate(amplitudes, 1)
    )
    return samples.astype(np.float32)


def make_noise(rms):
    return make_white_noise(1, SAMPLE_RATE, rms).astype(np.float32)


def measure_breathiness(samples):
    narrowband = Narrowband(Signal.from_samples(samples, SAMPLE_RATE))
    return compute_breathiness_measures(samples, SAMPLE_RATE, narrowband)


@pytest.mark.parametrize("f0_hz", [62.0, 137.3, 380.0])
def test_track_pitch_by_autocorrelation_finds_f0(f0_hz):
    signal = Signal.from_samples(make_harmonic_tone(f0_hz, 0.5, (0.2, 0.3, 0.1)), SAMPLE_RATE)
    track = track_pitch_by_autocorrelation(signal, floor_hz=50, ceiling_hz=400)
    assert track.f0_hz == pytest.approx(f0_hz, rel=0.002)


def test_compute_slope_and_tilt_matches_exponential_spectrum():
    frequencies_hz = np.fft.rfftfreq(1 << 16, 1 / SAMPLE_RATE)
    magnitudes = 10 ** (-0.002 * frequencies_hz / 20)  # -2 dB per kHz
    signal = Signal.from_samples(np.fft.irfft(magnitudes).astype(np.float32), SAMPLE_RATE)
    power_0_khz, power_1_khz, power_10_khz = 10 ** (-0.2 * np.array([0, 1, 10]))
    expected_db = 10 * np.log10((power_1_khz - power_10_khz) / 9 / (power_0_khz - power_1_khz))
    actual_db = compute_slope_and_tilt_db(signal, min_frequency_hz=0)
    assert actual_db == pytest.approx((expected_db, expected_db), abs=0.02)


def test_compute_breathiness_measures_separates_harmonics_from_noise():
    harmonics = make_harmonic_tone(201, 1, 0.2 / np.arange(1, 24))
    clear_hfno, clear_hnrd_db, h1_h2_db = measure_breathiness(harmonics + make_noise(0.002))
    breathy_hfno, _, _ = measure_breathiness(harmonics + make_noise(0.05))
    noise_hfno, noise_hnrd_db, _ = measure_breathiness(make_noise(0.05))
    assert h1_h2_db == pytest.approx(6.02, abs=0.6)
    assert noise_hfno == pytest.approx(1, abs=0.02)
    assert clear_hfno > breathy_hfno + 0.3 > noise_hfno + 0.6
    assert clear_hnrd_db > noise_hnrd_db + 5


def test_compute_period_sd_excludes_pause():
    periods_s = [0.005, 0.006] * 10
    pulses_s = np.cumsum([0, *periods_s, 0.3, *periods_s])
    expected_s = np.std(periods_s * 2, ddof=1)
    assert compute_period_sd_s(pulses_s, floor_hz=70, ceiling_hz=600) == pytest.approx(expected_s)


def test_indices_agree_with_praat(shared):
    expected = pd.read_csv(shared / "svd/praat-clinical.csv", dtype={"session": "str"})
    paths = [
        shared / "svd/audio" / f"{session_id}-{utterance}.flac"
        for session_id in expected["session"]
        for utterance in ("a_n", "phrase")
    ]
    actual = svdcurate.indices(paths, jobs=1)
    assert actual["session_id"].tolist() == expected["session"].tolist()
    for column, tolerance in PRAAT_TOLERANCES.items():
        is_close = (actual[column] - expected[column]).abs() <= tolerance
        assert is_close.mean() >= MIN_AGREEMENT_RATE, column
