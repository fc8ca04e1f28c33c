"""Detection of clipping after resampling or lossy coding."""

import io

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from svdcurate.features.groups.quality import QualityFlag
from tests.support.feature_rows import make_sine, measure_row, read_svd_vowels
from tests.support.helpers import make_vowel


def is_flagged_as_clipped(samples, sample_rate):
    return QualityFlag.CLIPPED in measure_row(samples, sample_rate, "voice")["flags"]


def clip_and_resample_signal(samples, source_rate, target_rate, lower_limit=-1):
    clipped_samples = np.clip(4 * samples / np.abs(samples).max(), lower_limit, 1)
    return 0.2 * resample_poly(clipped_samples, target_rate, source_rate)


@pytest.mark.parametrize("lower_limit", [-1, -np.inf], ids=["both polarities", "one polarity"])
@pytest.mark.parametrize("target_rate", [16_000, 44_100, 48_000])
def test_clipping_is_flagged_after_resampling(target_rate, lower_limit):
    samples = clip_and_resample_signal(
        make_vowel(sample_rate=50_000), 50_000, target_rate, lower_limit
    )
    assert is_flagged_as_clipped(samples, target_rate)


def test_clipping_is_flagged_after_mp3_coding():
    encoded_file = io.BytesIO()
    samples = clip_and_resample_signal(make_vowel(sample_rate=50_000), 50_000, 44_100)
    soundfile.write(encoded_file, samples, 44_100, format="MP3")
    encoded_file.seek(0)
    assert is_flagged_as_clipped(*soundfile.read(encoded_file))


@pytest.mark.parametrize("frequency_hz", [200, 440, 1000])
def test_sine_wave_is_not_clipped(frequency_hz):
    sample_rate = 25_000
    samples = 0.5 * make_sine(frequency_hz, sample_rate, sample_rate)
    assert not is_flagged_as_clipped(samples, sample_rate)


def test_clipping_in_real_vowels_is_flagged_after_resampling(shared):
    is_flagged = [
        is_flagged_as_clipped(clip_and_resample_signal(samples, sample_rate, 44_100), 44_100)
        for samples, sample_rate in read_svd_vowels(shared, "*-a_n.flac", 20)
    ]
    assert np.mean(is_flagged) >= 0.9
