"""The flags of the feature group `voice`."""

import pytest

from svdcurate.features.groups.quality import QualityFlag
from svdcurate.features.groups.voice import VoiceFlag
from tests.support.feature_rows import make_sine, make_white_noise, measure_row, read_svd_vowels

SAMPLE_RATE = 25_000


@pytest.mark.parametrize("f0_hz", [1150, 1200, 1600, 2100])
def test_f0_above_first_pass_ceiling_is_measured_and_flagged(f0_hz):
    fundamental = 0.4 * make_sine(f0_hz, SAMPLE_RATE, SAMPLE_RATE)
    second_harmonic = 0.1 * make_sine(2 * f0_hz, SAMPLE_RATE, SAMPLE_RATE)
    noise = make_white_noise(1, SAMPLE_RATE, rms=0.01)
    row = measure_row(fundamental + second_harmonic + noise, SAMPLE_RATE, "voice")
    assert row["f0_median_hz"] == pytest.approx(f0_hz, rel=0.01)
    assert VoiceFlag.OCTAVE_UNCERTAIN in row["flags"]


def test_real_vowels_have_no_hum_or_clipping_flag(shared):
    flagged_count = 0
    for samples, sample_rate in read_svd_vowels(shared, "*-[aiu]_?.flac", 100):
        flags = measure_row(samples, sample_rate, "voice")["flags"]
        if QualityFlag.CLIPPED in flags or VoiceFlag.HUM_UNDER_VOICE in flags:
            flagged_count += 1
    assert flagged_count <= 1
