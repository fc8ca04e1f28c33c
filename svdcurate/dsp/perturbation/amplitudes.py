"""The amplitude of a signal at each glottal pulse, from which shimmer is computed."""

import math

import numpy as np
from numpy.typing import NDArray

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.signal import EXCERPT_SAMPLES, Float32Array, Float64Array, Signal

_HALF_WINDOW_PERIODS = 0.2  # extent of the window on each side, as a fraction of that side's period
_MIN_WINDOW_SAMPLES = 3


def compute_pulse_amplitudes(
    signal: Signal, pulses_s: Float64Array, pulse_indices: NDArray[np.intp]
) -> Float64Array:
    """Return the Hann-weighted RMS amplitude around each of the selected pulses.

    Parameters
    ----------
    signal : Signal
    pulses_s : float64, shape (n_pulses,)
        Times of all pulses in seconds, in ascending order.
    pulse_indices : intp, shape (n_selected,)
        Ascending indices into `pulses_s`, excluding the first and the last pulse.

    Returns
    -------
    amplitudes : float64, shape (n_selected,)
        Scaled by `signal.gain`, and 0 where the window contains fewer than three samples.
    """
    positions = pulses_s * signal.sample_rate - 0.5
    selected_positions = positions[pulse_indices]
    amplitudes = np.zeros(len(pulse_indices))
    start = 0
    while start < len(pulse_indices):
        stop = int(np.searchsorted(selected_positions, selected_positions[start] + EXCERPT_SAMPLES))
        block_indices = pulse_indices[start:stop]
        excerpt_start = max(math.floor(positions[block_indices[0] - 1]), 0)
        excerpt_stop = min(math.ceil(positions[block_indices[-1] + 1]) + 1, signal.length)
        excerpt = signal.read_excerpt(excerpt_start, max(excerpt_stop, excerpt_start))
        amplitudes[start:stop] = _compute_windowed_rms(
            excerpt, excerpt_start, positions, block_indices
        )
        start = stop
    return amplitudes


@kernel
def _compute_windowed_rms(
    excerpt: Float32Array,
    excerpt_start: int,
    positions: Float64Array,
    pulse_indices: NDArray[np.intp],
) -> Float64Array:
    """Return the RMS amplitude in an asymmetric Hann window around each of the selected pulses.

    Parameters
    ----------
    excerpt : float32, shape (n_samples,)
    excerpt_start : int
        Index in the signal of `excerpt[0]`.
    positions : float64, shape (n_pulses,)
        Fractional sample indices in the signal of all pulses.
    pulse_indices : intp, shape (n_selected,)
        Indices into `positions`.

    Returns
    -------
    amplitudes : float64, shape (n_selected,)
    """
    amplitudes = np.zeros(len(pulse_indices))
    for output_index, pulse in enumerate(pulse_indices):
        centre = positions[pulse] - excerpt_start
        left_width = _HALF_WINDOW_PERIODS * (positions[pulse] - positions[pulse - 1])
        right_width = _HALF_WINDOW_PERIODS * (positions[pulse + 1] - positions[pulse])
        start = max(math.ceil(centre - left_width), 0)
        stop = min(math.floor(centre + right_width) + 1, len(excerpt))
        if stop - start < _MIN_WINDOW_SAMPLES:
            continue
        middle = min(max(math.ceil(centre), start), stop)
        halves = ((start, middle, left_width), (middle, stop, right_width))

        signal_energy = 0.0
        window_energy = 0.0
        for half_start, half_stop, width in halves:
            # The recurrence cos(a + d) = 2 cos(d) cos(a) - cos(a - d) avoids a cosine per sample.
            angle_step = math.pi / width
            cosine = math.cos(angle_step * (half_start - centre))
            previous_cosine = math.cos(angle_step * (half_start - 1 - centre))
            coefficient = 2 * math.cos(angle_step)
            for i in range(half_start, half_stop):
                weight = 0.5 + 0.5 * cosine
                signal_energy += (weight * excerpt[i]) ** 2
                window_energy += weight * weight
                next_cosine = coefficient * cosine - previous_cosine
                previous_cosine = cosine
                cosine = next_cosine
        amplitudes[output_index] = math.sqrt(signal_energy / window_energy)
    return amplitudes
