"""Extraction of the voiced frames of connected speech, as AVQI and ABI define it."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.kernels.products import dot
from svdcurate.dsp.pitch.tracking import FrameGrid, find_runs
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array
from svdcurate.dsp.spectral.ltas import HIGH_PASS_HZ, get_padded_fft_size

_HIGH_PASS_TRANSITION_HZ = 0.1
_LEADING_SILENCE_S = 0.001

# Pause detection, on a band-passed copy of the signal.
_PASSBAND_LOW_HZ = 80
_PASSBAND_HIGH_HZ = 8000
_PASSBAND_TRANSITION_HZ = 80
_INTENSITY_WINDOW_S = 6.4 / 50  # Praat's window for a pitch floor of 50 Hz
_INTENSITY_STEP_S = 0.003
_PAUSE_THRESHOLD_DB = -25  # relative to the loudest frame
_MIN_INTERVAL_S = 0.1  # minimum duration of a sound, and of a pause

# Voicing detection.
_FRAME_S = 0.03
_FRAME_MARGIN_S = 0.0025
_MIN_RELATIVE_POWER = 0.3  # relative to the mean power
_MAX_ZERO_CROSSING_RATE_HZ = 3000


def apply_high_pass(samples: Float32Array, sample_rate: int) -> Float32Array:
    """Remove the frequencies below HIGH_PASS_HZ.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    sample_rate : int
        In Hz.

    Returns
    -------
    float32, shape (n_samples,)
    """
    return fft.irfft(_compute_high_passed_spectrum(samples, sample_rate))[: len(samples)]


def extract_voiced_speech(samples: Float32Array, sample_rate: int) -> Float32Array:
    """Remove the pauses, and concatenate the 30 ms frames with high power and few zero crossings.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
        Connected speech.
    sample_rate : int
        In Hz.

    Returns
    -------
    float32, shape (n_voiced_samples,)
        1 ms of zeros, followed by the high-passed voiced frames.
    """
    spectrum = _compute_high_passed_spectrum(samples, sample_rate)
    speech = fft.irfft(spectrum)[: len(samples)]

    _attenuate_low_frequencies(spectrum, sample_rate, _PASSBAND_LOW_HZ, _PASSBAND_TRANSITION_HZ)
    if sample_rate / 2 > _PASSBAND_HIGH_HZ:
        # A high-pass filter on the reversed spectrum is a low-pass filter.
        cutoff_hz = sample_rate / 2 - _PASSBAND_HIGH_HZ
        _attenuate_low_frequencies(spectrum[::-1], sample_rate, cutoff_hz, _PASSBAND_TRANSITION_HZ)
    band_passed = fft.irfft(spectrum)[: len(samples)]

    intervals = _find_sounding_intervals(band_passed, sample_rate)
    sounds = [speech[start:stop] for start, stop in intervals]
    nonsilent_samples = np.concatenate(sounds) if sounds else speech[:0]
    frames = [
        nonsilent_samples[start:stop]
        for start, stop in _find_voiced_frames(nonsilent_samples, sample_rate)
    ]
    leading_silence = np.zeros(round(_LEADING_SILENCE_S * sample_rate), np.float32)
    return np.concatenate([leading_silence, *frames])


def _compute_high_passed_spectrum(samples: Float32Array, sample_rate: int) -> Float32Array:
    """Return the zero-padded complex spectrum above HIGH_PASS_HZ, shape (fft_size // 2 + 1,)."""
    spectrum = fft.rfft(samples, get_padded_fft_size(len(samples)))
    _attenuate_low_frequencies(spectrum, sample_rate, HIGH_PASS_HZ, _HIGH_PASS_TRANSITION_HZ)
    return spectrum


def _attenuate_low_frequencies(
    spectrum: Float32Array, sample_rate: int, cutoff_hz: float, transition_hz: float
) -> None:
    """Apply a high-pass filter to `spectrum` in place.

    Parameters
    ----------
    spectrum : complex64, shape (n_bins,)
        From 0 Hz to half of `sample_rate`.
    cutoff_hz, transition_hz : float
        The gain rises as half a Hann window, within `transition_hz` on either side of `cutoff_hz`.
    """
    bin_hz = sample_rate / 2 / (len(spectrum) - 1)
    low_bins = spectrum[: math.ceil((cutoff_hz + transition_hz) / bin_hz)]
    phase = np.maximum((np.arange(len(low_bins)) * bin_hz - cutoff_hz) / transition_hz, -1)
    low_bins *= 0.5 + 0.5 * np.sin(np.pi / 2 * phase)


def _find_sounding_intervals(samples: Float32Array, sample_rate: int) -> Int64Array:
    """Find the intervals between pauses.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    sample_rate : int
        In Hz.

    Returns
    -------
    int64, shape (n_intervals, 2)
        The start and the exclusive stop of each interval, in samples.
    """
    frames = FrameGrid.fit_to_signal(
        len(samples), sample_rate, window_s=_INTENSITY_WINDOW_S, step_s=_INTENSITY_STEP_S
    )
    if not frames.count:
        return np.empty((0, 2), np.int64)
    times_s = frames.get_times_s()
    window = _build_intensity_window(sample_rate)
    centres = np.floor((times_s - 0.5 / sample_rate) / (1 / sample_rate) + 1.5).astype(np.int64) - 1
    powers = _compute_weighted_sums(np.pad(samples * samples, len(window) // 2), centres, window)
    edges_s = np.concatenate([[0], times_s[1:], [len(samples) / sample_rate]])

    is_sounding = powers >= powers.max() * 10 ** (_PAUSE_THRESHOLD_DB / 10)
    for state in (True, False):  # remove short sounds first, then short pauses
        for start, stop in find_runs(is_sounding == state):
            if edges_s[stop] - edges_s[start] < _MIN_INTERVAL_S and stop - start < frames.count:
                is_sounding[start:stop] = not state

    positions = (edges_s[find_runs(is_sounding)] - 0.5 / sample_rate) / (1 / sample_rate)
    starts = np.ceil(positions[:, 0])
    stops = np.floor(positions[:, 1]) + 1
    return np.column_stack([starts, stops]).astype(np.int64)


@lru_cache(maxsize=4)
def _build_intensity_window(sample_rate: int) -> Float32Array:
    """Return a Kaiser window of odd length that spans _INTENSITY_WINDOW_S."""
    length = 2 * math.floor(_INTENSITY_WINDOW_S / 2 * sample_rate) + 1
    return np.kaiser(length, 2 * np.pi**2 + 0.5).astype(np.float32)


@kernel
def _compute_weighted_sums(
    values: Float32Array, starts: Int64Array, window: Float32Array
) -> Float64Array:
    """Return the dot product of `window` with `values` at each of `starts`, shape (n_starts,)."""
    sums = np.empty(len(starts))
    for index, start in enumerate(starts):
        sums[index] = dot(values, start, window, 0, len(window))
    return sums


@kernel
def _find_voiced_frames(samples: Float32Array, sample_rate: int) -> Int64Array:
    """Find the consecutive 30 ms frames with high power and a low zero-crossing rate.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
        Speech without pauses.
    sample_rate : int
        In Hz.

    Returns
    -------
    int64, shape (n_voiced_frames, 2)
        The start and the exclusive stop of each frame, in samples.
    """
    duration_s = len(samples) / sample_rate
    energy = dot(samples, 0, samples, 0, len(samples))
    min_power = _MIN_RELATIVE_POWER * energy / max(len(samples), 1)
    bounds = np.empty((int(duration_s / _FRAME_S) + 1, 2), np.int64)
    voiced_count = 0
    start_s = 0.0
    while start_s + _FRAME_S < duration_s - _FRAME_S:
        start = math.ceil(start_s * sample_rate - 0.5)
        stop = math.floor((start_s + _FRAME_S) * sample_rate - 0.5) + 1
        power = dot(samples, start, samples, start, stop - start) / (stop - start)
        if power > min_power:
            crossing_rate_hz = _compute_zero_crossing_rate_hz(samples[start:stop], sample_rate)
            if crossing_rate_hz < _MAX_ZERO_CROSSING_RATE_HZ:
                bounds[voiced_count, 0] = start
                bounds[voiced_count, 1] = stop
                voiced_count += 1
        start_s += _FRAME_S
    return bounds[:voiced_count]


@kernel
def _compute_zero_crossing_rate_hz(frame: Float32Array, sample_rate: int) -> float:
    """Return the zero crossings per second in `frame`, shape (frame_length,).

    They are counted from the crossing nearest to _FRAME_MARGIN_S to the first crossing within that
    margin of the frame's end. The result is NaN if two such crossings do not exist.
    """
    first_crossing_s = -math.inf
    crossing_count = 0
    for index in range(len(frame) - 1):
        left = frame[index]
        right = frame[index + 1]
        if (left >= 0) == (right >= 0):
            continue
        time_s = (index + 0.5 + left / (left - right)) / sample_rate
        crossing_count += 1
        if abs(time_s - _FRAME_MARGIN_S) < abs(first_crossing_s - _FRAME_MARGIN_S):
            first_crossing_s = time_s
            crossing_count = 0
        if time_s >= _FRAME_S - _FRAME_MARGIN_S:
            return crossing_count / (time_s - first_crossing_s) if crossing_count else math.nan
    return math.nan
