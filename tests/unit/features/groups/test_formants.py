"""The feature group `formants`, on signals with known resonances."""

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.support.feature_rows import (
    apply_formants,
    make_impulse_train,
    make_noisy_vowel,
    make_white_noise,
    measure_row,
)

SAMPLE_RATE = 22_000
FORMANT_COLUMNS = ["f1_hz", "f2_hz", "f3_hz"]


@pytest.mark.parametrize(
    ("sex", "sample_rate", "formants_hz", "duration_s"),
    [
        ("male", 10_000, [700, 1200, 2500, 3400, 4400], 1),
        ("male", 10_000, [300, 2200, 2900, 3600, 4500], 12),
        ("female", 11_000, [850, 1400, 2900, 3900, 4900], 1),
    ],
)
def test_formants_match_filter_resonances(sex, sample_rate, formants_hz, duration_s):
    zero_mean_impulses = make_impulse_train(duration_s, sample_rate) - 100 / sample_rate
    excitation = lfilter([1], [1, -0.97], zero_mean_impulses)
    samples = apply_formants(excitation, formants_hz, sample_rate)
    row = measure_row(samples, sample_rate, "formants", sex=sex)
    assert list(row[FORMANT_COLUMNS]) == pytest.approx(formants_hz[:3], rel=0.02)
    assert "sex unknown" not in row["flags"]


def test_formants_use_female_ceiling_and_flag_unknown_sex():
    samples = make_noisy_vowel(1, SAMPLE_RATE)
    actual = measure_row(samples, SAMPLE_RATE, "formants", sex=None)
    expected = measure_row(samples, SAMPLE_RATE, "formants", sex="female")
    assert list(actual[FORMANT_COLUMNS]) == list(expected[FORMANT_COLUMNS])
    assert "sex unknown" in actual["flags"]


def test_formants_ignore_pause():
    vowel = make_noisy_vowel(1, SAMPLE_RATE)
    samples_with_pause = np.concatenate([vowel, make_white_noise(3, SAMPLE_RATE) / 1000])
    expected = measure_row(vowel, SAMPLE_RATE, "formants", sex="male")[FORMANT_COLUMNS]
    actual = measure_row(samples_with_pause, SAMPLE_RATE, "formants", sex="male")[FORMANT_COLUMNS]
    assert list(actual) == pytest.approx(list(expected), rel=0.01)
