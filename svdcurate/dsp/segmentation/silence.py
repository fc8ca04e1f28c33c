"""Detection of pauses from the amplitude of each frame."""

import math

import numpy as np
from numpy.typing import NDArray

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.signal import Float64Array

# Each criterion is a maximum amplitude relative to the sustained peak, and a minimum duration in
# seconds. The short pauses and weak consonants of speech meet neither.
_SILENCE_CRITERION = (0.001, 0.05)
_ROOM_NOISE_CRITERION = (0.1, 0.35)
_MAX_CLICK_S = 0.06


@kernel
def compute_sustained_peak(amplitudes: Float64Array, step_s: float) -> float:
    """Compute the highest level that is sustained for longer than a click (60 ms).

    Parameters
    ----------
    amplitudes : float64, shape (n_frames,)
        The amplitude or the power of each frame.
    step_s : float
        The time between frames.

    Returns
    -------
    float
        The maximum of the moving minimum of `amplitudes`. It is always positive.
    """
    width = min(math.ceil(_MAX_CLICK_S / step_s) + 1, len(amplitudes))
    peak = 1e-30
    for start in range(len(amplitudes) - width + 1):
        window_minimum = amplitudes[start]
        for frame in range(start + 1, start + width):
            window_minimum = min(window_minimum, amplitudes[frame])
        peak = max(peak, window_minimum)
    return peak


@kernel
def mark_pauses(amplitudes: Float64Array, step_s: float) -> NDArray[np.bool_]:
    """Mark the frames that belong to a run of silence or of room noise.

    Parameters
    ----------
    amplitudes : float64, shape (n_frames,)
    step_s : float
        The time between frames.

    Returns
    -------
    bool, shape (n_frames,)
    """
    peak = compute_sustained_peak(amplitudes, step_s)
    is_pause = np.zeros(len(amplitudes), np.bool_)
    for max_fraction, min_duration_s in (_SILENCE_CRITERION, _ROOM_NOISE_CRITERION):
        start = 0
        for frame in range(len(amplitudes) + 1):
            if frame == len(amplitudes) or amplitudes[frame] >= max_fraction * peak:
                if (frame - start) * step_s >= min_duration_s:
                    is_pause[start:frame] = True
                start = frame + 1
    return is_pause
