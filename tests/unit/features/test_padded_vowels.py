"""Tests of `svdcurate.measure` on a vowel that is surrounded by pauses or speech."""

import numpy as np
import pytest

import svdcurate
from tests.support.helpers import make_vowel

SAMPLE_RATE = 25_000


def measure_row(samples, **options):
    return svdcurate.measure(samples, rate=SAMPLE_RATE, **options).iloc[0]


@pytest.mark.parametrize("noise_sd", [0, 1e-3, 3e-3])
def test_measure_ignores_leading_and_trailing_silence(noise_sd):
    pause = np.random.default_rng(0).normal(0, noise_sd, 2 * SAMPLE_RATE)
    voice = make_vowel(duration_s=1.5)
    expected = measure_row(voice)
    actual = measure_row(np.concatenate([pause, voice, pause]))
    assert actual["flags"] == ""
    columns = [
        "f0_median_hz",
        "jitter_local_pct",
        "shimmer_local_pct",
        "hnr_db",
        "cpps_db",
        "mfcc_c1_mean",
    ]
    assert actual[columns].tolist() == pytest.approx(expected[columns].tolist(), rel=0.05)


def test_measure_steady_selects_the_sustained_vowel_and_reports_its_interval():
    speech = make_vowel(150 + 40 * np.sin(np.linspace(0, 25, 200)), duration_s=3, jitter_pct=0)
    pause = np.zeros(SAMPLE_RATE)
    samples = np.concatenate([speech, pause, 0.5 * make_vowel(200, duration_s=2), pause])
    row = measure_row(samples, steady=True)
    assert 4 <= row["steady_start_s"] < row["steady_end_s"] <= 6
    assert row["duration_s"] == pytest.approx(1.2, abs=0.02)
    assert row["flags"] == ""

    start = round(row["steady_start_s"] * SAMPLE_RATE)
    stop = round(row["steady_end_s"] * SAMPLE_RATE)
    assert measure_row(samples[start:stop])["jitter_local_pct"] == row["jitter_local_pct"]
    assert "no steady vowel" in measure_row(speech, steady=True)["flags"]
