"""H1-H2: the level of the first harmonic relative to the second, without formant correction."""

import cmath
import math

import numpy as np

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.narrowband import NARROWBAND_BLOCK_LENGTH, NARROWBAND_SAMPLE_RATE, Narrowband
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array

# A Hann window of an integer number of periods has no spectral leakage between harmonics.
_PERIODS_PER_WINDOW = 4
_EPSILON = 1e-30


def compute_h1_h2_db(band: Narrowband, times_s: Float64Array, f0_hz: Float64Array) -> float:
    """Return the median H1-H2 in dB over pitch-adaptive frames.

    Parameters
    ----------
    band : Narrowband
        At NARROWBAND_SAMPLE_RATE.
    times_s : float64, shape (n_frames,)
        Frame centres in seconds, in ascending order.
    f0_hz : float64, shape (n_frames,)
        F0 of each frame in Hz.

    Returns
    -------
    h1_h2_db : float
        NaN unless some frame is within the signal and has H2 below the Nyquist frequency.
    """
    lengths = np.round(_PERIODS_PER_WINDOW * NARROWBAND_SAMPLE_RATE / f0_hz).astype(np.int64)
    centres = (times_s - band.first_time_s) * NARROWBAND_SAMPLE_RATE
    starts = np.round(centres - lengths / 2).astype(np.int64)
    is_within_signal = (starts >= 0) & (starts + lengths <= band.length)
    is_valid = is_within_signal & (2 * f0_hz < NARROWBAND_SAMPLE_RATE / 2)
    starts = starts[is_valid]
    lengths = lengths[is_valid]
    if not len(starts):
        return math.nan

    block_boundaries = np.flatnonzero(np.diff(starts // NARROWBAND_BLOCK_LENGTH)) + 1
    block_ratios_db = []
    for frame_indices in np.split(np.arange(len(starts)), block_boundaries):
        frame_starts = starts[frame_indices]
        frame_lengths = lengths[frame_indices]
        excerpt_start = int(frame_starts.min())
        excerpt = band[excerpt_start : int((frame_starts + frame_lengths).max())]
        block_ratios_db.append(
            _compute_harmonic_ratios_db(excerpt, frame_starts - excerpt_start, frame_lengths)
        )
    return float(np.median(np.concatenate(block_ratios_db)))


@vector_kernel
def _compute_harmonic_ratios_db(
    samples: Float32Array, frame_starts: Int64Array, frame_lengths: Int64Array
) -> Float64Array:
    """Return the H1-H2 of each frame, from two bins of its Hann-windowed DFT.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    frame_starts, frame_lengths : int64, shape (n_frames,)
        In samples. Each frame is _PERIODS_PER_WINDOW periods long.

    Returns
    -------
    ratios_db : float64, shape (n_frames,)
    """
    ratios_db = np.empty(len(frame_starts))
    for frame in range(len(frame_starts)):
        # One phasor completes a cycle per frame, and the other a cycle per period.
        window_step = cmath.exp(2j * math.pi / frame_lengths[frame])
        f0_step = window_step**_PERIODS_PER_WINDOW
        window_phasor = 1 + 0j
        f0_phasor = 1 + 0j
        h1 = 0j
        h2 = 0j
        for sample in samples[frame_starts[frame] : frame_starts[frame] + frame_lengths[frame]]:
            demodulated_sample = sample * (1 - window_phasor.real) * f0_phasor
            h1 = h1 + demodulated_sample
            h2 = h2 + demodulated_sample * f0_phasor
            window_phasor = window_phasor * window_step
            f0_phasor = f0_phasor * f0_step
        ratios_db[frame] = 20 * math.log10((abs(h1) + _EPSILON) / (abs(h2) + _EPSILON))
    return ratios_db
