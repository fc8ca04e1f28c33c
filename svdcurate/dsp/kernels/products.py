"""The inner loops of cross-correlation.

Indices are unsigned, because numba's handling of negative indices prevents vectorisation.
"""

import numpy as np
from numpy import uintp

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.kernels.simd import LAG_BLOCK_SIZE, add_lag_block
from svdcurate.dsp.signal import Float32Array


@vector_kernel
def round_up_to_lag_block(n_lags: int) -> int:
    """Return the smallest multiple of LAG_BLOCK_SIZE that is at least `n_lags`."""
    return (n_lags + LAG_BLOCK_SIZE - 1) // LAG_BLOCK_SIZE * LAG_BLOCK_SIZE


@vector_kernel
def add_lagged_products(
    samples: Float32Array, start: int, stop: int, first_lag: int, n_lags: int, sums: Float32Array
) -> None:
    """Add `samples[i] * samples[i + first_lag + k]` to `sums[k]`, for each i and k.

    Parameters
    ----------
    samples : float32, shape (n_samples,), contiguous
    start, stop : int
        Range of i.
    first_lag : int
        Lag of `sums[0]` in samples. It may be negative.
    n_lags : int
        Number of values of k, a multiple of LAG_BLOCK_SIZE.
    sums : float32, shape (at least n_lags,), contiguous
        Updated in place.

    Raises
    ------
    IndexError
        If an index would be out of bounds, or `n_lags` is not a multiple of LAG_BLOCK_SIZE.
    """
    if start >= stop:
        return
    read_start = start + min(first_lag, 0)
    read_stop = stop + max(first_lag + n_lags - 1, 0)
    if read_start < 0 or read_stop > len(samples) or n_lags > len(sums) or n_lags % LAG_BLOCK_SIZE:
        raise IndexError(
            "start, stop and the lags must index within samples, and n_lags must be a multiple "
            "of LAG_BLOCK_SIZE that is at most len(sums)"
        )
    for block_start in range(0, n_lags, LAG_BLOCK_SIZE):
        add_lag_block(samples, start, stop, first_lag + block_start, sums, block_start)


@vector_kernel
def dot(a: Float32Array, a_start: int, b: Float32Array, b_start: int, count: int) -> np.float32:
    """Return the dot product of a range of `a` and a range of `b`, accumulated in float32.

    Parameters
    ----------
    a, b : float32, one-dimensional
    a_start, b_start : int
        Non-negative index at which each range starts.
    count : int
        Length of both ranges. Bounds are not checked.
    """
    total = np.float32(0)
    for i in range(uintp(count)):
        total += a[uintp(a_start) + i] * b[uintp(b_start) + i]
    return total


@vector_kernel
def compute_max_deviation(samples: Float32Array, start: int, stop: int, centre: float) -> float:
    """Return the maximum of `abs(samples[start:stop] - centre)`, or 0 for an empty range.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    start, stop : int
        Range of non-negative sample indices. Bounds are not checked.
    centre : float
        Amplitude from which the deviation is measured.
    """
    # Non-negative floats have the same order as their bit patterns, and LLVM vectorises an
    # integer maximum.
    max_bits = np.int32(0)
    for i in range(uintp(start), uintp(stop)):
        deviation = np.float32(abs(samples[i] - np.float32(centre)))
        max_bits = max(max_bits, deviation.view(np.int32))
    return float(np.int32(max_bits).view(np.float32))
