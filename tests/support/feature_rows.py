"""Test signals and a shortcut to their measured row, for the tests of individual features."""

import numpy as np
import soundfile
from scipy.signal import lfilter

import svdcurate
from svdcurate.dsp.synthesis import synthesize_vowel

_FORMANT_BANDWIDTH_HZ = 80


def measure_row(samples, sample_rate, features=None, **options):
    """Return the single row that `svdcurate.measure` gives for `samples`."""
    return svdcurate.measure(samples, rate=sample_rate, features=features, **options).iloc[0]


def read_svd_vowels(shared, pattern, count):
    """Return the samples and sample rate of `count` evenly spaced SVD files matching `pattern`."""
    paths = sorted((shared / "svd/audio").glob(pattern))
    step = len(paths) // count
    return [soundfile.read(path) for path in paths[::step][:count]]


def make_sine(frequency_hz, length, sample_rate):
    """Return `length` samples of a sine wave with unit amplitude."""
    return np.sin(2 * np.pi * frequency_hz * np.arange(length) / sample_rate)


def make_white_noise(duration_s, sample_rate, rms=0.1):
    """Return Gaussian noise from a fixed seed."""
    return np.random.default_rng(0).normal(0, rms, round(duration_s * sample_rate))


def make_impulse_train(duration_s, sample_rate):
    """Return unit impulses at 100 Hz."""
    indices = np.arange(round(duration_s * sample_rate))
    return (indices % (sample_rate // 100) == 0).astype(np.float64)


def make_noisy_vowel(duration_s, sample_rate):
    """Return an /a/ at 120 Hz with an HNR of 20 dB and no jitter or shimmer."""
    rng = np.random.default_rng(0)
    return synthesize_vowel(rate=sample_rate, duration_s=duration_s, f0_hz=120, hnr_db=20, rng=rng)


def apply_formants(samples, formants_hz, sample_rate):
    """Filter `samples` with one resonator per formant, and scale them to a peak of 0.5."""
    for formant_hz in formants_hz:
        pole = np.exp((-np.pi * _FORMANT_BANDWIDTH_HZ + 2j * np.pi * formant_hz) / sample_rate)
        samples = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], samples)
    return 0.5 * samples / np.abs(samples).max()
