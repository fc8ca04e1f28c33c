"""The feature group `spectrum`, on signals with known spectra."""

import numpy as np
import pytest

from tests.support.feature_rows import make_white_noise, measure_row

SAMPLE_RATE = 22_000


@pytest.mark.parametrize("duration_s", [3, 50])
def test_slope_and_tilt_match_decay_of_3_db_per_khz(duration_s):
    spectrum = np.fft.rfft(make_white_noise(duration_s, SAMPLE_RATE))
    frequencies_khz = np.arange(len(spectrum)) / duration_s / 1000
    samples = np.fft.irfft(spectrum * 10 ** (-3 / 20 * frequencies_khz))
    power = 10 ** (-0.3 * np.arange(10_000) / 1000)
    expected_db = 10 * np.log10(power[1000:].mean() / power[:1000].mean())
    dc_offset = 0.3
    row = measure_row(samples + dc_offset, SAMPLE_RATE, "spectrum")
    assert row["ltas_tilt_db"] == pytest.approx(expected_db, abs=0.2)
    assert row["ltas_slope_db"] == pytest.approx(expected_db, abs=0.6)


@pytest.mark.parametrize(
    ("f0_hz", "h1_h2_db", "duration_s"), [(83, -4, 1), (211, 9, 12), (620, 3, 1)]
)
def test_h1_h2_matches_harmonic_amplitudes(f0_hz, h1_h2_db, duration_s):
    phase = 2 * np.pi * f0_hz * np.arange(duration_s * SAMPLE_RATE) / SAMPLE_RATE
    amplitudes = [10 ** (h1_h2_db / 20), 1, 0.7, 0.5]
    samples = 0.1 * sum(
        amplitude * np.sin(harmonic * phase + harmonic**2)
        for harmonic, amplitude in enumerate(amplitudes, 1)
    )
    row = measure_row(samples, SAMPLE_RATE, "spectrum")
    assert row["h1_h2_db"] == pytest.approx(h1_h2_db, abs=0.1)


def test_h1_h2_is_null_for_noise():
    row = measure_row(make_white_noise(1, SAMPLE_RATE), SAMPLE_RATE, "spectrum")
    assert np.isnan(row["h1_h2_db"])
