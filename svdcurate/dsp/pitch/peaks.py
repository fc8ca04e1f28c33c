"""Peak picking in one frame's correlation function, refined by sinc interpolation.

This implements equation 22 of Boersma (1993). The interpolant is evaluated at quarter lags with
precomputed weights, and the quartic through the five points of the peak's interval is maximised.
"""

import math

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.kernels.products import dot
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array

SINC_DEPTH = 70  # lags on each side of an interpolated point
# A correlation array has this many elements before lag 0, and after the last lag.
LAG_PADDING = 96
_N_TAPS = 2 * LAG_PADDING
_NEWTON_ITERATIONS = 3


def compute_windowed_sinc(distance: Float64Array, depth: int | Int64Array) -> Float64Array:
    """Return the Hann-windowed sinc weight of a sample at `distance` from an interpolated point.

    Parameters
    ----------
    distance : float64, any shape
        Distance in samples.
    depth : int or int64 array, broadcastable with `distance`
        Number of samples that the interpolation uses on each side.

    Returns
    -------
    weights : float64, the broadcast shape
    """
    distance = np.abs(distance)
    window = 0.5 + 0.5 * np.cos(np.pi * distance / (depth + distance % 1))
    return np.where(distance < depth, np.sinc(distance) * window, 0)


def _build_sinc_weights() -> Float32Array:
    """Return the interpolation weights for each depth and each quarter lag.

    Depths below SINC_DEPTH are used near the last lag.

    Returns
    -------
    weights : float32, shape ((SINC_DEPTH + 1) * 3 * _N_TAPS,)
        A flattened array, indexed by depth, by fraction (1/4, 2/4, 3/4) and by relative lag
        (1 - LAG_PADDING to LAG_PADDING).
    """
    fractions = np.array([[0.25], [0.5], [0.75]])
    distance = np.abs(np.arange(1 - LAG_PADDING, LAG_PADDING + 1) - fractions)
    weights = compute_windowed_sinc(distance, np.arange(SINC_DEPTH + 1)[:, None, None])
    # Depths 1 and 2 are too short for a sinc, and use linear and cubic interpolation.
    weights[1] = np.maximum(1 - distance, 0)
    inner_cubic = (1.5 * distance - 2.5) * distance**2 + 1
    outer_cubic = ((2.5 - 0.5 * distance) * distance - 4) * distance + 2
    weights[2] = np.where(distance < 1, inner_cubic, np.where(distance < 2, outer_cubic, 0))
    return np.asarray(weights, np.float32).ravel()


SINC_WEIGHTS = _build_sinc_weights()


@vector_kernel
def find_strongest_peaks(
    correlation: Float32Array,
    n_lags: int,
    threshold: float,
    lag_costs: Float32Array,
    is_peak: NDArray[np.uint8],
    peak_lags: Int64Array,
    strengths: Float64Array,
) -> int:
    """Find the local maxima of `correlation` with the greatest height minus lag cost.

    Parameters
    ----------
    correlation : float32, shape (at least n_lags + 2 * LAG_PADDING,)
        Normalised correlation, with lag 0 at index LAG_PADDING.
    n_lags : int
        Lags from 2 to `n_lags - 1` are searched.
    threshold : float
        Correlation that a peak must exceed.
    lag_costs : float32, shape (at least n_lags,)
        Penalty for each lag.
    is_peak : uint8, shape (a multiple of 8 that is at least n_lags,)
        Scratch buffer, which must be zero outside the searched lags.
    peak_lags : int64, shape (max_peaks,)
        Output: the lags of the peaks in samples, unsorted.
    strengths : float64, shape (max_peaks,)
        Scratch buffer.

    Returns
    -------
    n_peaks : int
        Number of valid elements in `peak_lags`.
    """
    for lag in range(uintp(2), uintp(n_lags)):
        index = uintp(LAG_PADDING) + lag
        exceeds_threshold = correlation[index] > np.float32(threshold)
        exceeds_previous = correlation[index] > correlation[index - uintp(1)]
        is_at_least_next = correlation[index] >= correlation[index + uintp(1)]
        is_peak[lag] = exceeds_threshold & exceeds_previous & is_at_least_next

    n_peaks = 0
    weakest_index = 0
    # Peaks are sparse, so test the flags of eight lags at a time.
    packed_flags = is_peak.view(np.uint64)
    for group in range(len(packed_flags)):
        if packed_flags[group] == 0:
            continue
        for lag in range(8 * group, 8 * group + 8):
            if not is_peak[lag]:
                continue
            left = correlation[LAG_PADDING + lag - 1]
            centre = correlation[LAG_PADDING + lag]
            right = correlation[LAG_PADDING + lag + 1]
            # Parabolic interpolation. A height above 1 is an artefact, and is reflected about 1.
            height = centre + 0.125 * (right - left) ** 2 / ((centre - left) + (centre - right))
            strength = (height if height <= 1 else 1 / height) - lag_costs[lag]
            if n_peaks < len(peak_lags):
                peak_lags[n_peaks] = lag
                strengths[n_peaks] = strength
                n_peaks += 1
            elif strength > strengths[weakest_index]:
                peak_lags[weakest_index] = lag
                strengths[weakest_index] = strength
            else:
                continue
            if n_peaks == len(peak_lags):
                for peak_index in range(n_peaks):
                    if strengths[peak_index] < strengths[weakest_index]:
                        weakest_index = peak_index
    return n_peaks


@vector_kernel
def _interpolate_correlation(
    correlation: Float32Array, lag: int, quarter: int, n_lags: int, sinc_weights: Float32Array
) -> float:
    """Return the correlation at `lag + quarter / 4` samples, where `quarter` is 1, 2 or 3.

    See `refine_peak` for the other parameters.
    """
    depth = min(SINC_DEPTH, n_lags - lag)
    row = 3 * depth + quarter - 1
    return float(dot(correlation, lag + 1, sinc_weights, row * _N_TAPS, _N_TAPS))


@vector_kernel
def refine_peak(
    correlation: Float32Array, lag: int, n_lags: int, sinc_weights: Float32Array
) -> tuple[float, float]:
    """Interpolate the local maximum of `correlation` at the integer `lag`.

    Parameters
    ----------
    correlation : float32, shape (at least n_lags + 2 * LAG_PADDING,)
        Normalised correlation, with lag 0 at index LAG_PADDING, mirrored to negative lags.
    lag : int
        Lag of the local maximum in samples.
    n_lags : int
        Last lag that the interpolation may use.
    sinc_weights : float32, one-dimensional
        SINC_WEIGHTS.

    Returns
    -------
    lag : float
        Fractional lag in samples.
    height : float
        Correlation at that lag. A value above 1 is replaced by its reciprocal.
    """
    # y0 to y4 are the values at the quarter lags of the unit interval that contains the maximum.
    value_before = _interpolate_correlation(correlation, lag - 1, 3, n_lags, sinc_weights)
    value_after = _interpolate_correlation(correlation, lag, 1, n_lags, sinc_weights)
    if value_after >= value_before:
        left_lag = lag
        y1 = value_after
        y3 = _interpolate_correlation(correlation, lag, 3, n_lags, sinc_weights)
    else:
        left_lag = lag - 1
        y1 = _interpolate_correlation(correlation, lag - 1, 1, n_lags, sinc_weights)
        y3 = value_before
    y0 = float(correlation[LAG_PADDING + left_lag])
    y4 = float(correlation[LAG_PADDING + left_lag + 1])
    y2 = _interpolate_correlation(correlation, left_lag, 2, n_lags, sinc_weights)

    # Maximise y2 + c1 u + c2 u² + c3 u³ + c4 u⁴, where u is in quarter lags from the midpoint.
    c1 = (8 * (y3 - y1) - (y4 - y0)) / 12
    c2 = (16 * (y3 + y1) - (y4 + y0) - 30 * y2) / 24
    c3 = ((y4 - y0) - 2 * (y3 - y1)) / 12
    c4 = ((y4 + y0) - 4 * (y3 + y1) + 6 * y2) / 24
    u = 1.0 if left_lag < lag else -1.0
    for _ in range(_NEWTON_ITERATIONS):
        slope = c1 + u * (2 * c2 + u * (3 * c3 + u * 4 * c4))
        curvature = 2 * c2 + u * (6 * c3 + u * 12 * c4)
        # Where the quartic is not concave, take a unit step in the direction of the gradient.
        next_u = u - slope / curvature if curvature < 0 else u + math.copysign(1, slope)
        u = min(max(next_u, -2.0), 2.0)
    height = y2 + u * (c1 + u * (c2 + u * (c3 + u * c4)))
    return left_lag + 0.5 + u / 4, height if height <= 1 else 1 / height
