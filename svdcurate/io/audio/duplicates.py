"""Detection of a recording's duplicates in another format or at another sample rate."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from svdcurate.io.audio.channels import SampleArray
from svdcurate.io.audio.decode import DecodedAudio
from svdcurate.io.audio.flags import DecodingFlag

_BLOCK_DURATION_S = 10
_FRAME_DURATION_S = 0.04
_LOSSLESS_DURATION_TOLERANCE_S = 0.001
_LOSSY_DURATION_TOLERANCE_S = 0.1  # codecs add padding
_PASSBAND_FRACTION = 0.7  # relative to the lower Nyquist frequency; resamplers differ above it
_ALIASING_POWER_RATIO = 1e-5  # a simple resampler's aliasing, relative to the strongest frequency
_MAX_SPECTRAL_DIFFERENCE_DB = 0.5
_MIN_CORRELATION = 0.95


def is_duplicate_audio(first: DecodedAudio, second: DecodedAudio) -> bool:
    """Return whether two recordings differ only in format, sample rate, bit depth and gain.

    A trimmed, filtered or denoised recording is not a duplicate, although lossy compression can
    mask filtering and denoising.
    """
    low_rate_audio, high_rate_audio = sorted((first, second), key=lambda audio: audio.sample_rate)
    low_rate = low_rate_audio.sample_rate
    high_rate = high_rate_audio.sample_rate
    is_lossy = DecodingFlag.LOSSY in (*first.flags, *second.flags)
    durations_s = [len(audio.samples) / audio.sample_rate for audio in (first, second)]
    tolerance_s = _LOSSY_DURATION_TOLERANCE_S if is_lossy else _LOSSLESS_DURATION_TOLERANCE_S
    if abs(durations_s[0] - durations_s[1]) > tolerance_s:
        return False

    aliasing_ratio = 0.0 if low_rate == high_rate else _ALIASING_POWER_RATIO
    starts_s = range(0, max(int(min(durations_s)), 1), _BLOCK_DURATION_S)
    for start_s in starts_s:
        stop_s = start_s + _BLOCK_DURATION_S
        if start_s == starts_s[-1]:
            stop_s += 2  # the last block includes a remainder of under a second
        reference = low_rate_audio.samples[start_s * low_rate : stop_s * low_rate]
        candidate = high_rate_audio.samples[start_s * high_rate : stop_s * high_rate]
        if np.array_equal(reference, candidate):
            continue
        steps = (_infer_quantization_step(reference), _infer_quantization_step(candidate))
        candidate = soxr.resample(candidate, high_rate, low_rate)
        length = min(len(reference), len(candidate))
        reference = reference[:length]
        candidate = candidate[:length]
        if is_lossy:
            is_match = _is_correlated(reference, candidate)
        else:
            is_match = _has_same_spectrogram(reference, candidate, steps, aliasing_ratio, low_rate)
        if not is_match:
            return False
    return True


def _infer_quantization_step(samples: SampleArray) -> float:
    """Return the quantization step of 8 bits if `samples` fit it, and otherwise that of 16 bits."""
    is_8_bit = np.array_equal(samples * 128, np.round(samples * 128))
    return 2.0**-7 if is_8_bit else 2.0**-15


def _is_correlated(first: SampleArray, second: SampleArray) -> bool:
    """Return whether the correlation exceeds _MIN_CORRELATION at any lag, as codecs add delay."""
    n_fft = 1 << (2 * len(first)).bit_length()
    peak = np.fft.irfft(np.fft.rfft(first, n_fft) * np.fft.rfft(second, n_fft).conj()).max()
    return bool(peak > _MIN_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second))


def _has_same_spectrogram(
    first: SampleArray,
    second: SampleArray,
    quantization_steps: tuple[float, float],
    aliasing_ratio: float,
    sample_rate: int,
) -> bool:
    """Return whether the normalized spectrograms agree above the noise floor.

    They are compared in decibels, because denoising changes weak components and barely changes the
    waveform.
    """
    powers = [_compute_spectrogram(samples, sample_rate) for samples in (first, second)]
    totals = [power.sum() for power in powers]
    if not all(totals):
        return not any(totals)
    # The floor is 20 dB above the quantization noise, which may differ in a duplicate.
    noise_floor = max(
        100 * step**2 / 12 / total for step, total in zip(quantization_steps, totals, strict=True)
    )
    noise_floor += aliasing_ratio * powers[0].mean(axis=0).max() / totals[0]
    first_power = powers[0] / totals[0] + noise_floor
    second_power = powers[1] / totals[1] + noise_floor
    is_above_floor = np.maximum(first_power, second_power) > 2 * noise_floor
    differences_db = np.abs(10 * np.log10(first_power / second_power))[is_above_floor]
    return bool(is_above_floor.any() and differences_db.mean() < _MAX_SPECTRAL_DIFFERENCE_DB)


def _compute_spectrogram(samples: SampleArray, sample_rate: int) -> NDArray[np.float64]:
    """Return the passband's power spectrogram, in which white noise has its variance per bin."""
    frame_length = round(_FRAME_DURATION_S * sample_rate)
    window = np.hanning(frame_length)
    frames = sliding_window_view(samples - samples.mean(), frame_length)[:: frame_length // 2]
    n_bins = round(_PASSBAND_FRACTION * frame_length / 2)
    spectra = np.fft.rfft(frames * window)[:, :n_bins]
    return np.asarray(np.abs(spectra) ** 2 / (window @ window))
