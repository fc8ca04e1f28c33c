"""Separation of sound from silence and room noise."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import binary_dilation, maximum_filter1d, minimum_filter1d, uniform_filter1d

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.pitch.tracking import find_runs
from svdcurate.dsp.segmentation.silence import compute_sustained_peak
from svdcurate.dsp.signal import EXCERPT_SAMPLES, Float32Array, Float64Array, Signal

_BLOCK_S = 0.02  # at least one period of any voice
# Powers are relative to the sustained peak. Between the first two limits, background must be
# aperiodic (the low notes of a glide can be that quiet), and either stationary or below
# _MAX_BACKGROUND_POWER on average.
_MAX_BACKGROUND_POWER = 10 ** (-26 / 10)
_MAX_NOISE_POWER = 10 ** (-18 / 10)
_MAX_NOISE_PEAK = 10 ** (-22 / 10)  # limit for noise that is not stationary
_MIN_EDGE_POWER = 10 ** (-35 / 10)
_MAX_STATIONARY_RANGE = 10 ** (6 / 10)
_STATIONARY_BLOCKS = 31
_MAX_NOISE_CORRELATION = 0.35
_PERIODICITY_BLOCKS = 10
_MIN_PAUSE_BLOCKS = 13  # 0.3 s of background contains 14 full blocks at any alignment
_MIN_SOUND_BLOCKS = 6  # a shorter sound between pauses is a click
_NOISE_ESTIMATE_S = 0.06
_HIGH_PASS_WINDOW_S = 0.005
_EDGE_TO_NOISE_RATIO = 6.0


def find_sounds(signal: Signal) -> list[tuple[int, int]]:
    """Find the sounds between pauses.

    Parameters
    ----------
    signal : Signal

    Returns
    -------
    list of (start, stop)
        Sample indices, in time order. A signal without a pause is one sound, so the list is never
        empty.
    """
    block_length = round(_BLOCK_S * signal.sample_rate)
    full_range = [(0, signal.length)]
    if signal.length <= _MIN_PAUSE_BLOCKS * block_length:
        return full_range
    powers = _compute_block_powers(signal, block_length)
    peak_power = compute_sustained_peak(powers, _BLOCK_S)
    is_quiet = powers < _MAX_NOISE_POWER * peak_power
    if np.count_nonzero(is_quiet) < _MIN_PAUSE_BLOCKS:
        return full_range

    min_edge_power = _MIN_EDGE_POWER * peak_power * signal.gain**2
    pause_length = _MIN_PAUSE_BLOCKS * block_length
    is_pause = _mark_pauses(signal, powers / peak_power, block_length)
    sounds = []
    for first_block, stop_block in find_runs(~is_pause).tolist():
        start = 0
        stop = signal.length
        if first_block > 0:
            onset = first_block * block_length
            search_start = onset - pause_length
            samples = signal.read_excerpt(search_start, onset + block_length)
            start = search_start + _locate_onset(samples, signal.sample_rate, min_edge_power)
        if stop_block < len(powers):
            offset = stop_block * block_length
            search_stop = offset + pause_length
            samples = signal.read_excerpt(offset - block_length, search_stop)[::-1]
            stop = search_stop - _locate_onset(samples, signal.sample_rate, min_edge_power)
        sounds.append((start, stop))
    return sounds or full_range


def _compute_block_powers(signal: Signal, block_length: int) -> Float64Array:
    """Return the variance of each full block of `block_length` samples, shape (n_blocks,)."""
    step = EXCERPT_SAMPLES // block_length * block_length
    end = signal.offset + signal.length
    chunks = [
        _compute_variances(signal.samples[start : min(start + step, end)], block_length)
        for start in range(signal.offset, end, step)
    ]
    return np.concatenate(chunks)


@vector_kernel
def _compute_variances(samples: Float32Array, block_length: int) -> Float64Array:
    """Return the variance of each full block of `samples`, shape (n_samples // block_length,)."""
    variances = np.empty(len(samples) // block_length)
    for index in range(len(variances)):
        block = samples[index * block_length : (index + 1) * block_length]
        total = 0.0
        square_sum = 0.0
        for position in range(len(block)):
            value = np.float64(block[position])
            total += value
            square_sum += value * value
        variances[index] = square_sum / block_length - (total / block_length) ** 2
    return variances


def _mark_pauses(signal: Signal, powers: Float64Array, block_length: int) -> NDArray[np.bool_]:
    """Mark the blocks that belong to pauses.

    Parameters
    ----------
    signal : Signal
    powers : float64, shape (n_blocks,)
        The power of each block, relative to the sustained peak.
    block_length : int
        In samples.

    Returns
    -------
    bool, shape (n_blocks,)
    """
    moving_maximum = maximum_filter1d(powers, _STATIONARY_BLOCKS, mode="constant", cval=math.inf)
    moving_minimum = minimum_filter1d(powers, _STATIONARY_BLOCKS)
    is_stationary = moving_maximum < np.minimum(
        _MAX_STATIONARY_RANGE * moving_minimum, _MAX_NOISE_POWER
    )
    is_background = powers < _MAX_BACKGROUND_POWER
    is_stationary = binary_dilation(is_stationary, np.ones(_STATIONARY_BLOCKS, np.bool_))
    noise_runs = find_runs(is_stationary).tolist()
    for start, stop in find_runs(powers < _MAX_NOISE_PEAK).tolist():
        if stop - start >= _MIN_PAUSE_BLOCKS and powers[start:stop].mean() < _MAX_BACKGROUND_POWER:
            noise_runs.append([start, stop])
    for start, stop in noise_runs:
        if is_background[start:stop].all():
            continue
        window_powers = np.convolve(powers[start:stop], np.ones(_PERIODICITY_BLOCKS), "valid")
        loudest_start = (start + int(window_powers.argmax())) * block_length
        loudest_stop = loudest_start + _PERIODICITY_BLOCKS * block_length
        if not _is_periodic(signal.read_excerpt(loudest_start, loudest_stop), block_length):
            is_background[start:stop] = True

    is_pause = np.zeros(len(powers), np.bool_)
    for start, stop in find_runs(is_background).tolist():
        if stop - start >= _MIN_PAUSE_BLOCKS:
            is_pause[start:stop] = True
    for start, stop in find_runs(~is_pause).tolist():
        if np.count_nonzero(~is_background[start:stop]) < _MIN_SOUND_BLOCKS:
            is_pause[start:stop] = True
    return is_pause


def _is_periodic(samples: Float32Array, max_lag: int) -> bool:
    """Return whether the autocorrelation has a high peak after its first negative value.

    `samples` has shape (n_samples,), and `max_lag` is in samples.
    """
    spectrum = fft.rfft(samples - samples.mean(), 2 * len(samples))
    correlation = fft.irfft(np.abs(spectrum) ** 2)[: max_lag + 1]
    first_negative = int(np.argmax(correlation < 0))
    if first_negative == 0:
        return False
    return bool(correlation[first_negative:].max() > _MAX_NOISE_CORRELATION * correlation[0])


def _locate_onset(samples: Float32Array, sample_rate: float, min_power: float) -> int:
    """Return the index at which `samples` change from background to sound.

    The change point minimizes the cumulative sum of each sample's power minus a threshold above
    the background. After digital silence it is the first sample that differs.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
        Must start with at least _NOISE_ESTIMATE_S of background.
    sample_rate : float
        In Hz.
    min_power : float
        The lower limit of the threshold, as a squared amplitude.
    """
    background = samples[: round(_NOISE_ESTIMATE_S * sample_rate)]
    if background.min() == background.max():
        return int(np.argmax(samples != background[0]))
    # A causal high-pass removes rumble without moving the sound into the background before it.
    width = round(_HIGH_PASS_WINDOW_S * sample_rate)
    drift = uniform_filter1d(samples, width, origin=(width - 1) // 2)
    powers = np.square(samples - drift, dtype=np.float64)
    threshold = max(_EDGE_TO_NOISE_RATIO * float(powers[: len(background)].mean()), min_power)
    # The cap keeps a click in the background from outweighing the silence after it.
    scores = np.minimum(powers, 4 * threshold) - threshold
    return int(np.argmin(np.cumsum(scores))) + 1
