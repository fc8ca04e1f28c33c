"""Extraction of voiced frames for AVQI and ABI."""

import numpy as np
import pytest

from svdcurate.dsp.clinical.voiced_speech import apply_high_pass, extract_voiced_speech
from tests.support.feature_rows import make_sine, make_white_noise

SAMPLE_RATE = 44_100
LEADING_ZERO_COUNT = 44  # 1 ms


def make_tone(frequency_hz, duration_s):
    samples = 0.3 * make_sine(frequency_hz, round(duration_s * SAMPLE_RATE), SAMPLE_RATE)
    return samples.astype(np.float32)


def test_extract_voiced_speech_drops_pauses_noise_and_quiet_frames():
    sounds = [
        make_tone(250, 0.6),
        make_white_noise(0.5, SAMPLE_RATE, rms=1e-4),
        make_white_noise(0.3, SAMPLE_RATE, rms=0.2),
        make_tone(300, 0.6),
        make_tone(300, 0.3) / 5,
    ]
    voiced_samples = extract_voiced_speech(np.concatenate(sounds, dtype=np.float32), SAMPLE_RATE)
    assert len(voiced_samples) / SAMPLE_RATE == pytest.approx(1.2, abs=0.06)
    assert not voiced_samples[:LEADING_ZERO_COUNT].any()


def test_extract_voiced_speech_drops_frames_without_crossing_in_final_margin():
    samples = make_tone(100, 1)[SAMPLE_RATE // 1000 :]  # crosses at 4, 9, ... 29 ms of each frame
    assert len(extract_voiced_speech(samples, SAMPLE_RATE)) > 0.9 * SAMPLE_RATE
    shifted_samples = samples[3 * SAMPLE_RATE // 1000 :]  # the last crossing is at 26 ms
    assert len(extract_voiced_speech(shifted_samples, SAMPLE_RATE)) == LEADING_ZERO_COUNT


def test_apply_high_pass_removes_rumble_and_preserves_voice_band():
    tone = make_tone(100, 2)
    filtered_samples = apply_high_pass(make_tone(15, 2) + tone, SAMPLE_RATE)
    errors = np.abs(filtered_samples - tone)[SAMPLE_RATE // 2 : -SAMPLE_RATE // 2]
    assert errors.max() < 0.01
