"""Classification of a signal as an EGG or a microphone signal."""

import numpy as np
import pytest
from scipy.signal import butter, lfilter, resample_poly

from svdcurate.dsp.synthesis import generate_pulses, render_egg
from svdcurate.features.groups.screen import ScreenFlag
from tests.support.feature_rows import measure_row, read_svd_vowels
from tests.support.helpers import make_vowel

SAMPLE_RATE = 25_000


@pytest.mark.parametrize("f0_hz", [105, 210])
def test_measure_flags_egg_of_either_polarity(f0_hz):
    rng = np.random.default_rng(0)
    pulses = generate_pulses(duration_s=1, f0_hz=f0_hz, jitter_pct=0.4, rng=rng)
    egg = render_egg(pulses, sample_rate=SAMPLE_RATE)
    assert ScreenFlag.EGG in measure_row(egg, SAMPLE_RATE)["flags"]
    assert "EGG" in measure_row(-egg, SAMPLE_RATE)["flags"]


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("vowel", "aiu")
@pytest.mark.parametrize("f0_hz", [105, 210])
def test_low_passed_voice_is_not_flagged_as_egg(f0_hz, vowel, polarity):
    samples = make_vowel(f0_hz, sample_rate=SAMPLE_RATE, vowel=vowel)
    low_passed = 0.1 * samples + lfilter(*butter(1, 150, fs=SAMPLE_RATE), samples)
    assert "EGG" not in measure_row(polarity * low_passed, SAMPLE_RATE)["flags"]


def test_high_pitched_close_vowels_are_not_flagged_as_egg(shared):
    flag_cells = []
    for samples, sample_rate in read_svd_vowels(shared, "*-[iu]_h.flac", 17):
        pitch_ratio = 620 / measure_row(samples, sample_rate, "voice")["f0_median_hz"]
        shifted_samples = resample_poly(samples, 100, round(100 * pitch_ratio))
        flag_cells.append(measure_row(shifted_samples, sample_rate, "screen")["flags"])
    assert sum("EGG" in cell for cell in flag_cells) <= 1
