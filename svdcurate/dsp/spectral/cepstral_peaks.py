"""The trend line and the highest peak of N_LANES log-power cepstra at a time."""

import math

from svdcurate.dsp.kernels.frame_vectors import (
    Vector,
    broadcast_scalar,
    load_row,
    select_if_greater,
    select_max,
    select_min,
    store_row,
)
from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.signal import Float32Array

N_QUEFRENCIES = 513
_N_BISECTIONS = 14  # gives each frame's medians to about 0.003 dB, without bias


@vector_kernel
def fit_trend_line(levels: Float32Array, scratch: Float32Array) -> tuple[Vector, Vector]:
    """Fit a line to each cepstrum over all quefrencies, by Theil's incomplete method.

    The slope is the median slope between points that are half the cepstrum apart. The intercept is
    the median residual.

    Parameters
    ----------
    levels : float32, shape (N_QUEFRENCIES, N_LANES)
        Natural logarithms of the cepstral power.
    scratch : float32, shape (N_QUEFRENCIES, N_LANES)

    Returns
    -------
    slope, intercept : Vector
        In the unit of `levels`. The slope is per sample of quefrency.
    """
    n_pairs = N_QUEFRENCIES // 2
    pair_distance = n_pairs + 1
    differences = scratch[:n_pairs]
    for q in range(n_pairs):
        store_row(differences, q, load_row(levels, pair_distance + q) - load_row(levels, q))
    upper_median = _find_order_statistic(differences, n_pairs // 2 - 1)
    lower_median = _find_order_statistic(differences, n_pairs // 2)
    slope = (upper_median + lower_median) / (2 * pair_distance)
    for q in range(N_QUEFRENCIES):
        store_row(scratch, q, load_row(levels, q) - slope * q)
    return slope, _find_order_statistic(scratch, N_QUEFRENCIES // 2)


@vector_kernel
def _find_order_statistic(values: Float32Array, n_greater: int) -> Vector:
    """Approximate the value in each column that exactly `n_greater` other values exceed.

    This uses bisection, which needs no data-dependent branches, unlike sorting.

    Parameters
    ----------
    values : float32, shape (n_rows, N_LANES)
    n_greater : int

    Returns
    -------
    statistic : Vector
    """
    last_row = len(values) - 1
    low = high = load_row(values, last_row)
    for row in range(last_row):
        low = select_min(low, load_row(values, row))
        high = select_max(high, load_row(values, row))
    for _ in range(_N_BISECTIONS):
        middle = 0.5 * (low + high)
        # Even and odd rows have separate counters, so that the additions can run in parallel. The
        # loop omits the last row if the number of rows is odd.
        even_count = select_if_greater(load_row(values, last_row), middle, len(values) % 2, 0)
        odd_count = broadcast_scalar(0)
        for row in range(0, last_row, 2):
            even_value = load_row(values, row)
            even_count = select_if_greater(even_value, middle, even_count + 1, even_count)
            odd_value = load_row(values, row + 1)
            odd_count = select_if_greater(odd_value, middle, odd_count + 1, odd_count)
        count = even_count + odd_count
        low = select_if_greater(count, n_greater, middle, low)
        high = select_if_greater(count, n_greater, high, middle)
    return 0.5 * (low + high)


@vector_kernel
def find_highest_peak(
    levels: Float32Array, min_quefrency: float, max_quefrency: float
) -> tuple[Vector, Vector]:
    """Find the maximum of each cepstrum within a quefrency range, by parabolic interpolation.

    Parameters
    ----------
    levels : float32, shape (N_QUEFRENCIES, N_LANES)
    min_quefrency, max_quefrency : float
        Search range in samples.

    Returns
    -------
    quefrency : Vector
        Quefrency in samples of the highest local maximum, or of an end of the range if higher.
    level : Vector
        Level at that quefrency.
    """
    first_index = max(math.ceil(min_quefrency), 1)
    last_index = min(math.floor(max_quefrency), N_QUEFRENCIES - 2)
    best_quefrency = select_if_greater(
        load_row(levels, last_index), load_row(levels, first_index), last_index, first_index
    )
    best_level = select_max(load_row(levels, first_index), load_row(levels, last_index))
    for q in range(first_index, last_index + 1):
        left = load_row(levels, q - 1)
        centre = load_row(levels, q)
        right = load_row(levels, q + 1)
        shift = 0.5 * (right - left) / ((centre - left) + (centre - right))
        level = centre + 0.25 * (right - left) * shift
        # Where `centre` is not a local maximum, use `best_level`, so that the result is unchanged.
        level = select_if_greater(right, centre, best_level, level)
        level = select_if_greater(centre, left, level, best_level)
        best_quefrency = select_if_greater(level, best_level, q + shift, best_quefrency)
        best_level = select_max(level, best_level)
    best_quefrency = select_max(best_quefrency, broadcast_scalar(min_quefrency))
    best_quefrency = select_min(best_quefrency, broadcast_scalar(max_quefrency))
    return best_quefrency, best_level
