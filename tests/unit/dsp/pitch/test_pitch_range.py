"""Tests of the automatic pitch range, through `svdcurate.measure`."""

import numpy as np
import pandas as pd
import pytest

import svdcurate
from tests.support.helpers import make_vowel
from tests.support.praat_agreement import (
    compute_agreement,
    compute_egg_agreement,
    compute_octave_error_rates,
)
from tests.support.requirements import (
    MAX_F0_CHANGE_RATE,
    MAX_PITCH_ORDER_ERROR_RATE,
    MIN_AGREEMENT_RATE,
)

SAMPLE_RATE = 25_000


def measure_row(samples, sample_rate=SAMPLE_RATE, **options):
    return svdcurate.measure(samples, rate=sample_rate, **options).iloc[0]


def test_automatic_pitch_range_is_accurate_and_reproducible_on_real_recordings(shared):
    audio_directory = shared / "svd" / "audio"
    expected = pd.read_csv(shared / "svd" / "praat-75-600.csv", index_col="file")
    paths = [audio_directory / name for name in expected.index]
    actual = svdcurate.measure(paths, features="voice,cpps").set_axis(expected.index)
    f0_hz = actual["f0_median_hz"]

    error_rates = compute_octave_error_rates(f0_hz, expected["f0_median_hz"])
    assert error_rates["out of order"] <= MAX_PITCH_ORDER_ERROR_RATE
    assert error_rates["moved"] <= MAX_F0_CHANGE_RATE
    assert compute_egg_agreement(f0_hz, audio_directory) >= MIN_AGREEMENT_RATE
    is_cpps_close = (actual["cpps_db"] - expected["cpps_db"]).abs() <= 0.25
    assert is_cpps_close[f0_hz < 300].mean() >= MIN_AGREEMENT_RATE

    # Passing the reported range as a fixed range must reproduce the row. test_voice_report.py
    # compares fixed ranges with Praat, and `make bench` runs Praat at the reported ranges.
    pitch_ranges = actual[["pitch_floor_hz", "pitch_ceiling_hz"]][::20]
    fixed_range_rows = [
        svdcurate.measure(audio_directory / name, features="voice", pitch_range=tuple(pitch_range))
        for name, pitch_range in pitch_ranges.iterrows()
    ]
    agreement = compute_agreement(actual, pd.concat(fixed_range_rows).set_axis(pitch_ranges.index))
    assert (agreement["within"] >= agreement["target"]).all(), agreement


@pytest.mark.slow
@pytest.mark.parametrize("sample_rate", [8_000, 50_000])
@pytest.mark.parametrize("vowel", ["a", "i", "u"])
@pytest.mark.parametrize("f0_hz", [55, 80, 130, 220, 400, 650, 900])
def test_pitch_range_gives_the_correct_f0_from_55_to_900_hz(f0_hz, vowel, sample_rate):
    samples = make_vowel(f0_hz, sample_rate=sample_rate, vowel=vowel)
    row = measure_row(samples, sample_rate, features="voice")
    assert row["f0_median_hz"] == pytest.approx(f0_hz, rel=0.01)
    assert "octave" not in row["flags"]


def test_pitch_range_excludes_and_flags_a_subharmonic():
    samples = make_vowel(220)
    samples *= 1 + 0.3 * np.sin(2 * np.pi * 110 * np.arange(len(samples)) / SAMPLE_RATE + 1)
    fixed_range_row = measure_row(samples, pitch_range="75:600")
    assert fixed_range_row["f0_median_hz"] == pytest.approx(110, rel=0.02)
    row = measure_row(samples)
    assert row["f0_median_hz"] == pytest.approx(220, rel=0.02)
    assert "strong subharmonics" in row["flags"]


def test_pitch_range_includes_a_glide_of_over_an_octave():
    contour_hz = np.interp(np.linspace(0, 1, 200), [0.3, 0.45, 0.55, 0.7], [120, 280, 280, 120])
    row = measure_row(make_vowel(contour_hz, duration_s=2, jitter_pct=0))
    assert row["pitch_floor_hz"] < 120
    assert row["pitch_ceiling_hz"] > 280
    assert row["f0_mean_hz"] == pytest.approx(contour_hz.mean(), rel=0.03)


def test_pitch_range_includes_both_notes_of_a_pitch_jump():
    row = measure_row(np.concatenate([make_vowel(150, duration_s=2), make_vowel(220)]))
    assert row["f0_median_hz"] == pytest.approx(150, rel=0.01)
    assert row["pitch_ceiling_hz"] > 220


@pytest.mark.parametrize("steady", [False, True])
def test_pitch_range_ignores_mains_hum_in_pauses(steady):
    voice = make_vowel(113, duration_s=1.5)
    samples = np.pad(voice, 2 * SAMPLE_RATE)
    hum = 0.25 * voice.std() * np.sin(2 * np.pi * 50 * np.arange(len(samples)) / SAMPLE_RATE)
    row = measure_row(samples + hum, steady=steady)
    assert row["f0_median_hz"] == pytest.approx(113, rel=0.01)
    assert "hum" in measure_row(hum)["flags"]
