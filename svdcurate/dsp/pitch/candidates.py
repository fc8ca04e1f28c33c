"""Pitch candidates of consecutive frames, by forward cross-correlation."""

import math

import numpy as np
from numpy import uintp

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.kernels.products import (
    add_lagged_products,
    compute_max_deviation,
    round_up_to_lag_block,
)
from svdcurate.dsp.pitch.peaks import LAG_PADDING, find_strongest_peaks, refine_peak
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array, sum_samples

HOPS_PER_WINDOW = 4
_CACHE_BLOCK_LENGTH = 1024  # number of samples whose running sums fit in the CPU cache


@vector_kernel
def find_cross_correlation_candidates(
    samples: Float32Array,
    frame_starts: Int64Array,
    frame_centres: Int64Array,
    window_length: int,
    max_period: int,
    min_lag: float,
    threshold: float,
    lag_costs: Float32Array,
    sinc_weights: Float32Array,
    max_candidates: int,
) -> tuple[Float32Array, Float32Array, Int64Array, Float64Array]:
    """Find the peaks of each frame's normalised cross-correlation.

    A frame correlates the `window_length` samples from its start with the same signal at lags up
    to `window_length`. The mean of the `max_period` samples on each side of its centre is
    subtracted first. The lagged products of each hop are summed once, and reused by the
    HOPS_PER_WINDOW frames that contain the hop.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    frame_starts : int64, shape (n_frames + HOPS_PER_WINDOW,)
        Index in `samples` at which each hop starts.
    frame_centres : int64, shape (n_frames,)
        Index in `samples` of each frame's centre.
    window_length, max_period : int
        Length of the correlation window, and period of the pitch floor, in samples.
    min_lag : float
        Period of the pitch ceiling in samples.
    threshold : float
        Correlation that a candidate must exceed.
    lag_costs : float32, shape (window_length,)
        Penalty for each lag, used to rank the peaks.
    sinc_weights : float32, one-dimensional
        SINC_WEIGHTS.
    max_candidates : int
        Maximum number of candidates per frame.

    Returns
    -------
    lags, correlations : float32, shape (n_frames, max_candidates)
        Candidate lags in samples and their normalised correlations, padded with zeros.
    candidate_counts : int64, shape (n_frames,)
    frame_peaks : float64, shape (n_frames,)
        Maximum absolute deviation from the local mean, in the window around each frame's centre.
    """
    n_frames = len(frame_centres)
    n_lags = round_up_to_lag_block(window_length + 1)
    lags = np.zeros((n_frames, max_candidates), np.float32)
    correlations = np.zeros((n_frames, max_candidates), np.float32)
    candidate_counts = np.zeros(n_frames, np.int64)
    frame_peaks = np.zeros(n_frames)

    window_means, window_energies = _compute_sliding_moments(samples, window_length)
    hop_products = np.zeros((HOPS_PER_WINDOW, n_lags), np.float32)  # a ring buffer
    correlation = np.zeros(n_lags + 2 * LAG_PADDING, np.float32)
    is_peak = np.zeros(n_lags, np.uint8)
    peak_lags = np.zeros(max_candidates, np.int64)
    peak_strengths = np.zeros(max_candidates)

    for hop in range(HOPS_PER_WINDOW - 1):
        add_lagged_products(
            samples, frame_starts[hop], frame_starts[hop + 1], 0, n_lags, hop_products[hop]
        )
    for frame in range(n_frames):
        start = frame_starts[frame]
        stop = start + window_length
        centre = frame_centres[frame]
        last_hop = frame + HOPS_PER_WINDOW - 1
        last_hop_products = hop_products[last_hop % HOPS_PER_WINDOW]
        last_hop_products[:] = 0
        add_lagged_products(samples, frame_starts[last_hop], stop, 0, n_lags, last_hop_products)

        # The local mean covers two windows and the few samples between them.
        left_start = centre - max_period
        right_start = centre + max_period - window_length
        sum_of_means = float(window_means[left_start]) + float(window_means[right_start])
        gap_sum = sum_samples(samples[left_start + window_length : right_start])
        local_mean = (window_length * sum_of_means + gap_sum) / (2 * max_period)
        frame_peaks[frame] = compute_max_deviation(
            samples, centre - window_length // 2, centre + window_length // 2, local_mean
        )

        if frame_peaks[frame] > 0:
            _normalize_products(
                hop_products,
                window_means,
                window_energies,
                start,
                window_length,
                local_mean,
                correlation,
            )
            n_peaks = find_strongest_peaks(
                correlation, window_length, threshold, lag_costs, is_peak, peak_lags, peak_strengths
            )
            for peak in range(n_peaks):
                if peak_lags[peak] + 1 <= min_lag:
                    continue
                lag, height = refine_peak(correlation, peak_lags[peak], window_length, sinc_weights)
                if lag > min_lag:
                    lags[frame, candidate_counts[frame]] = lag
                    correlations[frame, candidate_counts[frame]] = height
                    candidate_counts[frame] += 1

        # The window ends a few samples before its last hop does. Later frames need the full hop.
        add_lagged_products(samples, stop, frame_starts[last_hop + 1], 0, n_lags, last_hop_products)
    return lags, correlations, candidate_counts, frame_peaks


@vector_kernel
def _compute_sliding_moments(
    samples: Float32Array, window_length: int
) -> tuple[Float32Array, Float32Array]:
    """Compute the mean and energy of the window that starts at each sample.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    window_length : int
        Window length in samples.

    Returns
    -------
    means, energies : float32, shape (n_samples - window_length,)
        Mean of each window, and its sum of squared deviations from that mean.
    """
    means = np.empty(len(samples) - window_length, np.float32)
    energies = np.empty(len(samples) - window_length, np.float32)
    sums = np.empty(_CACHE_BLOCK_LENGTH)
    squares = np.empty(_CACHE_BLOCK_LENGTH)
    running_sum = 0.0
    running_squares = 0.0
    for i in range(window_length):
        running_sum = running_sum + samples[i]
        running_squares = running_squares + np.float64(samples[i]) * samples[i]

    for start in range(0, len(means), _CACHE_BLOCK_LENGTH):
        block_length = uintp(min(_CACHE_BLOCK_LENGTH, len(means) - start))
        # Only the second loop is sequential, so the other two can be vectorised.
        for i in range(block_length):
            incoming_sample = np.float64(samples[uintp(start + window_length) + i])
            outgoing_sample = samples[uintp(start) + i]
            sums[i] = incoming_sample - outgoing_sample
            squares[i] = (incoming_sample - outgoing_sample) * (incoming_sample + outgoing_sample)
        for i in range(block_length):
            next_sum = running_sum + sums[i]
            sums[i] = running_sum
            running_sum = next_sum
            next_squares = running_squares + squares[i]
            squares[i] = running_squares
            running_squares = next_squares
        for i in range(block_length):
            mean = sums[i] * (1 / window_length)
            energy = squares[i] - mean * sums[i]
            means[uintp(start) + i] = mean
            energies[uintp(start) + i] = energy
    return means, energies


@vector_kernel
def _normalize_products(
    hop_products: Float32Array,
    window_means: Float32Array,
    window_energies: Float32Array,
    start: int,
    window_length: int,
    local_mean: float,
    correlation: Float32Array,
) -> None:
    """Convert a frame's raw lagged products to its normalised correlation about `local_mean`.

    Parameters
    ----------
    hop_products : float32, shape (HOPS_PER_WINDOW, n_lags)
        Sums of the lagged products in each hop of the frame.
    window_means, window_energies : float32, shape (n_samples - window_length,)
        From `_compute_sliding_moments`.
    start, window_length : int
        Index of the frame's first sample, and its length in samples.
    local_mean : float
        Amplitude to subtract from the samples.
    correlation : float32, shape (n_lags + 2 * LAG_PADDING,)
        Output, with lag 0 at index LAG_PADDING, mirrored to negative lags.
    """
    length = np.float32(window_length)
    mean = np.float32(local_mean)
    frame_offset = window_means[start] - mean
    frame_energy = window_energies[start] + length * frame_offset * frame_offset
    for lag in range(uintp(hop_products.shape[1])):
        lagged_mean = window_means[uintp(start) + lag]
        lagged_offset = lagged_mean - mean
        lagged_energy = window_energies[uintp(start) + lag] + length * lagged_offset * lagged_offset
        energy_product = frame_energy * lagged_energy
        product = (
            hop_products[0, lag]
            + hop_products[1, lag]
            + hop_products[2, lag]
            + hop_products[3, lag]
        )
        product += length * (frame_offset * lagged_offset - window_means[start] * lagged_mean)
        correlation[uintp(LAG_PADDING) + lag] = (
            product / math.sqrt(energy_product) if energy_product > 0 else np.float32(0)
        )
    for lag in range(1, min(LAG_PADDING, window_length) + 1):
        correlation[LAG_PADDING - lag] = correlation[LAG_PADDING + lag]
