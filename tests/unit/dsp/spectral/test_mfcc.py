"""Tests of the MFCCs, against VOICEBOX's filter centres and librosa's filter bank."""

import librosa
import numpy as np
import pytest
import scipy.fft

from svdcurate.dsp.signal import Signal
from svdcurate.dsp.spectral.deltas import append_deltas
from svdcurate.dsp.spectral.mfcc import FILTER_CENTRES_HZ, compute_mfcc
from tests.support.helpers import make_vowel


def compute_statics(samples, sample_rate=25_000):
    return compute_mfcc(Signal.from_samples(samples.astype(np.float32), sample_rate))


@pytest.mark.parametrize("sample_rate", [25_000, 50_000])
def test_mfcc_has_96_frames_of_39_values_for_one_second(sample_rate):
    samples = make_vowel(sample_rate=sample_rate, duration_s=1)
    frames = append_deltas(compute_statics(samples, sample_rate))
    assert frames.shape == (96, 39)


def test_filter_centres_match_voicebox():
    assert len(FILTER_CENTRES_HZ) == 30
    assert FILTER_CENTRES_HZ[[0, -1]] == pytest.approx([69.5599, 11306.8628], abs=1e-3)


def test_compute_mfcc_changes_only_log_energy_with_gain():
    difference = compute_statics(0.3 * make_vowel()) - compute_statics(make_vowel())
    np.testing.assert_allclose(difference[:, 0], 2 * np.log(0.3), atol=1e-4)
    np.testing.assert_allclose(difference[:, 1:], 0, atol=1e-3)


def test_compute_mfcc_matches_librosa_filter_bank():
    samples = make_vowel(hnr_db=10)
    samples -= samples.mean()
    # Importing librosa's transforms takes 12 s of compilation, so use SciPy's.
    frames = np.lib.stride_tricks.sliding_window_view(samples, 512)[::256] * np.hamming(512)
    magnitudes = abs(scipy.fft.rfft(frames)).T
    filters = 2 * librosa.filters.mel(sr=25_000, n_fft=512, n_mels=30, htk=True, norm=None)
    expected = scipy.fft.dct(np.log(filters @ magnitudes), axis=0, norm="ortho")[:13].T

    statics = compute_statics(samples)
    # The tolerance covers the filter shapes: librosa's are linear in Hz, and svdcurate's in mel.
    np.testing.assert_allclose(statics[:, 1:], expected[:, 1:], atol=0.05)
    assert statics[0, 0] == pytest.approx(np.log(np.sum(frames[0] ** 2)), abs=1e-4)
