"""Tests of the voice report, mostly against Praat's results."""

import numpy as np
import pandas as pd
import pytest

import svdcurate
from svdcurate.dsp.perturbation import amplitudes, pulses
from svdcurate.dsp.perturbation.voice_report import compute_voice_report
from svdcurate.dsp.pitch import tracking
from svdcurate.dsp.signal import Signal
from tests.support.helpers import make_vowel
from tests.support.praat_agreement import MAX_ONE_SIDED_FRACTION, compute_agreement

SAMPLE_RATE = 25_000
SAMPLE_RATES = [8_000, 22_050, 44_100, 96_000]
F0_AND_PITCH_RANGES = [(95, 60, 300), (240, 130, 500)]


def compute_report_values(samples, sample_rate=SAMPLE_RATE, floor_hz=75, ceiling_hz=600):
    signal = Signal.from_samples(samples.astype(np.float32), sample_rate)
    return compute_voice_report(signal, floor_hz=floor_hz, ceiling_hz=ceiling_hz).values


def insert_voice_break(samples, sample_rate):
    """Attenuate 1/15 s of `samples` by 60 dB in place, starting at their midpoint."""
    start = len(samples) // 2
    samples[start : start + sample_rate // 15] *= 0.001


def test_voice_report_matches_praat_on_real_recordings(shared):
    expected = pd.read_csv(shared / "svd" / "praat-75-600.csv", index_col="file")
    paths = [shared / "svd" / "audio" / name for name in expected.index]
    actual = svdcurate.measure(paths, pitch_range="75:600", features="voice")
    agreement = compute_agreement(actual.set_axis(expected.index), expected)
    assert (agreement["within"] >= agreement["target"]).all(), agreement
    assert (agreement["one_sided"] <= MAX_ONE_SIDED_FRACTION).all(), agreement


@pytest.mark.parametrize("sample_rate", SAMPLE_RATES)
@pytest.mark.parametrize(("f0_hz", "floor_hz", "ceiling_hz"), F0_AND_PITCH_RANGES)
def test_voice_report_matches_praat_across_sample_rates_and_pitch_ranges(
    sample_rate, f0_hz, floor_hz, ceiling_hz, praat
):
    pitch_range = {"floor_hz": floor_hz, "ceiling_hz": ceiling_hz}
    samples = make_vowel(f0_hz, sample_rate=sample_rate, duration_s=0.5, jitter_pct=1, hnr_db=15)
    insert_voice_break(samples, sample_rate)
    samples += 0.01
    expected = praat("measure_voice_report", samples, sample_rate, **pitch_range)
    actual = compute_report_values(samples, sample_rate, **pitch_range)
    assert expected["n_voice_breaks"] == 1
    assert actual == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("sample_rate", SAMPLE_RATES)
@pytest.mark.parametrize(("f0_hz", "floor_hz", "ceiling_hz"), F0_AND_PITCH_RANGES)
def test_track_pitch_differs_from_praat_only_at_a_dc_offset_step(
    sample_rate, f0_hz, floor_hz, ceiling_hz, praat
):
    # The voice break also attenuates the DC offset. A frame that contains this step has a
    # correlation of about 0.99 at every lag, so float32 rounding adds and removes peaks. Two frames
    # of the 95 Hz voice are then voiced only in svdcurate at 44.1 kHz, and only in Praat at 96 kHz.
    pitch_range = {"floor_hz": floor_hz, "ceiling_hz": ceiling_hz}
    samples = make_vowel(f0_hz, sample_rate=sample_rate, duration_s=0.5, jitter_pct=1, hnr_db=15)
    samples += 0.01
    insert_voice_break(samples, sample_rate)
    step_time_s = 0.25 + 1 / 15

    expected_track = praat("track_pitch", samples, sample_rate, **pitch_range)
    signal = Signal.from_samples(samples.astype(np.float32), sample_rate)
    track = tracking.track_pitch(signal, **pitch_range)
    is_different = ~np.isclose(track.f0_hz, expected_track["f0_hz"], rtol=0.001)
    max_different_frames = 2 if f0_hz == 95 and sample_rate >= 44_100 else 0
    assert is_different.sum() <= max_different_frames
    different_times_s = np.array(expected_track["times_s"])[is_different]
    assert (abs(different_times_s - step_time_s) < 0.5 / floor_hz).all()

    actual = compute_report_values(samples, sample_rate, **pitch_range)
    expected = praat("measure_voice_report", samples, sample_rate, **pitch_range)
    columns = ["f0_median_hz", "hnr_db", "n_voice_breaks"] if is_different.any() else list(expected)
    for column in columns:
        assert actual[column] == pytest.approx(expected[column], rel=0.01), column


def test_voice_report_matches_praat_for_a_quiet_voice_with_a_large_dc_offset(praat):
    samples = (0.01 * make_vowel() + 0.3).astype(np.float32)
    expected = praat("measure_voice_report", samples, SAMPLE_RATE)
    # The absolute tolerance is the precision with which Praat prints its report.
    assert compute_report_values(samples) == pytest.approx(expected, rel=0.01, abs=5e-4)


@pytest.mark.parametrize(
    ("perturbation", "column", "expected"),
    [
        ({"jitter_pct": 1.5}, "jitter_local_pct", pytest.approx(1.5, rel=0.1)),
        ({"shimmer_pct": 6}, "shimmer_local_pct", pytest.approx(6, rel=0.1)),
        ({"hnr_db": 15}, "hnr_db", pytest.approx(15, abs=1.5)),
    ],
)
def test_measure_recovers_synthesized_perturbation(perturbation, column, expected):
    options = {"jitter_pct": 0, "shimmer_pct": 0, "hnr_db": None} | perturbation
    samples = make_vowel(110, duration_s=2, **options)
    row = svdcurate.measure(samples, rate=SAMPLE_RATE).iloc[0]
    assert row[column] == expected


def test_measure_returns_nulls_and_a_flag_for_noise():
    noise = np.random.default_rng(0).normal(0, 0.1, 20_000)
    row = svdcurate.measure(noise, rate=SAMPLE_RATE).iloc[0]
    assert row[["f0_median_hz", "jitter_local_pct", "shimmer_db", "hnr_db"]].isna().all()
    assert "no periodic voice" in row["flags"]


@pytest.mark.parametrize("gain", [1e-20, 1e25])
def test_voice_report_is_invariant_to_gain(gain):
    expected = compute_report_values(make_vowel())
    assert compute_report_values(make_vowel() * gain) == pytest.approx(expected, rel=1e-3)


def test_voice_report_is_invariant_to_excerpt_length(monkeypatch):
    samples = make_vowel(duration_s=4)
    expected = compute_report_values(samples)
    for module in (tracking, pulses, amplitudes):
        monkeypatch.setattr(module, "EXCERPT_SAMPLES", 9_000)
    assert compute_report_values(samples) == pytest.approx(expected, rel=1e-4)


def test_voice_report_terminates_for_a_period_of_three_samples():
    samples = np.sin(2 * np.pi * np.arange(3000) / 2.99)
    samples[100:106] = 0
    samples[1000:1100] = 0
    values = compute_report_values(samples, 11_025, floor_hz=600, ceiling_hz=4000)
    assert values["f0_median_hz"] > 600
