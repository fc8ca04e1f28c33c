"""The Δ and ΔΔ coefficients of MFCC frames, and their summary statistics."""

import numpy as np

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.signal import Float32Array, Float64Array
from svdcurate.dsp.spectral.mfcc_names import MFCC_NAMES

_N_STATICS = len(MFCC_NAMES) // 3
_DELTA_HALF_WIDTH = 4  # frames
_DELTA_DENOMINATOR = 60  # the sum of the squared offsets from -4 to 4


@vector_kernel
def append_deltas(statics: Float32Array) -> Float32Array:
    """Append the Δ and ΔΔ coefficients to each frame of static coefficients.

    Δ is the regression slope over nine frames, and ΔΔ is the central difference of Δ. The first
    and last frames are repeated as padding.

    Parameters
    ----------
    statics : float32, shape (n_frames, 13)

    Returns
    -------
    frames : float32, shape (n_frames, 39)
        The columns of MFCC_NAMES. Δ is per frame, and ΔΔ per frame squared.
    """
    n_frames = len(statics)
    deltas = np.zeros((n_frames + 2, _N_STATICS), np.float32)  # row i is for frame i - 1
    for frame in range(-1, n_frames + 1):
        for offset in range(-_DELTA_HALF_WIDTH, _DELTA_HALF_WIDTH + 1):
            source_frame = min(max(frame + offset, 0), n_frames - 1)
            weight = np.float32(offset / _DELTA_DENOMINATOR)
            for i in range(_N_STATICS):
                deltas[frame + 1, i] += weight * statics[source_frame, i]
    frames = np.empty((n_frames, 3 * _N_STATICS), np.float32)
    for frame in range(n_frames):
        for i in range(_N_STATICS):
            frames[frame, i] = statics[frame, i]
            frames[frame, _N_STATICS + i] = deltas[frame + 1, i]
            frames[frame, 2 * _N_STATICS + i] = (deltas[frame + 2, i] - deltas[frame, i]) / 2
    return frames


@vector_kernel
def compute_means_and_sds(frames: Float32Array) -> Float64Array:
    """Return the mean and the population standard deviation of each column of `frames`.

    Parameters
    ----------
    frames : float32, shape (n_frames, n_columns)

    Returns
    -------
    statistics : float64, shape (2 * n_columns,)
        All means, followed by all standard deviations.
    """
    n_frames, n_columns = frames.shape
    sums = np.zeros(n_columns)
    sums_of_squares = np.zeros(n_columns)
    for frame in range(n_frames):
        for column in range(n_columns):
            sums[column] += frames[frame, column]
            sums_of_squares[column] += float(frames[frame, column]) ** 2
    statistics = np.empty((2, n_columns))
    for column in range(n_columns):
        mean = sums[column] / n_frames
        statistics[0, column] = mean
        variance = sums_of_squares[column] / n_frames - mean * mean
        statistics[1, column] = max(variance, 0) ** 0.5
    return statistics.ravel()
