"""The feature group `gne`, on signals with known excitation."""

import pytest

from tests.support.feature_rows import (
    apply_formants,
    make_impulse_train,
    make_white_noise,
    measure_row,
)

SAMPLE_RATE = 22_000


def measure_gne(duration_s, noise_gain):
    noise = noise_gain * make_white_noise(duration_s, SAMPLE_RATE)
    excitation = make_impulse_train(duration_s, SAMPLE_RATE) + noise
    samples = apply_formants(excitation, [700, 1200], SAMPLE_RATE)
    return measure_row(samples, SAMPLE_RATE, "gne")["gne"]


@pytest.mark.parametrize("duration_s", [2, 12])
def test_gne_decreases_from_pulse_to_noise_excitation(duration_s):
    assert measure_gne(duration_s, noise_gain=0) > 0.97
    assert 0.9 > measure_gne(duration_s, noise_gain=0.7) > 0.4
    assert measure_gne(duration_s, noise_gain=100) < 0.25
