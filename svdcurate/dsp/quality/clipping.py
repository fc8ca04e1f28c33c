"""Detection of clipping that was followed by resampling, a gain change or lossy coding.

Such processing adds ripple to the flat tops, so their samples are no longer equal. They still form
a narrow mode near an extreme of the amplitude histogram.
"""

import math

import numpy as np

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.signal import Float32Array, Int64Array, Signal

_POINTS_PER_S = 6000 * math.sqrt(2)  # irrational, so that no test tone is sampled in phase
_BIN_COUNT = 200  # per polarity, from the mean to the extreme
_MIN_MODE_BIN = 140  # ripple overshoots the clipping level
_REFERENCE_BINS = 30
# Mode width in bins, and the minimum ratio of its density to that of the reference bins below it.
# A sine wave, whose peaks are flatter than those of a voice, has ratios of 5.2, 3.7 and 2.9.
_MODE_CRITERIA = ((2, 8.0), (6, 6.0), (16, 5.0))
_MIN_CLIPPED_FRACTION = 0.005


def estimate_clipped_fraction(signal: Signal) -> float:
    """Estimate the fraction of a signal that lies in flat tops of either polarity.

    Parameters
    ----------
    signal : Signal

    Returns
    -------
    float
        From 0 to 1. Estimates below 0.005 are returned as 0.
    """
    if not signal.minimum < signal.mean < signal.maximum:
        return 0.0
    histogram = np.zeros(2 * _BIN_COUNT, np.int64)
    step = signal.sample_rate / _POINTS_PER_S
    point_count = 0
    for block in signal.iter_blocks():
        point_count += _update_histogram(
            block, step, signal.minimum, signal.mean, signal.maximum, histogram
        )
    fraction = _count_clipped_points(histogram) / max(point_count, 1)
    return fraction if fraction >= _MIN_CLIPPED_FRACTION else 0.0


@kernel
def _update_histogram(
    samples: Float32Array,
    step: float,
    minimum: float,
    mean: float,
    maximum: float,
    histogram: Int64Array,
) -> int:
    """Add one interpolated value per `step` samples to `histogram`, and return their count.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    step : float
        In samples.
    minimum, mean, maximum : float
        Statistics of the entire signal.
    histogram : int64, shape (2 * _BIN_COUNT,)
        The first half covers `mean` to `maximum`, and the second half `mean` to `minimum`.
    """
    positive_scale = _BIN_COUNT / (maximum - mean)
    negative_scale = _BIN_COUNT / (minimum - mean)
    point_count = int((len(samples) - 1) / step)
    for point in range(point_count):
        position = point * step
        index = int(position)
        left = np.float64(samples[np.uintp(index)])
        value = left + (position - index) * (samples[np.uintp(index + 1)] - left) - mean
        magnitude = max(value * positive_scale, value * negative_scale)
        bin_index = min(int(magnitude), _BIN_COUNT - 1) + _BIN_COUNT * (value < 0)
        histogram[np.uintp(bin_index)] += 1
    return point_count


@kernel
def _count_clipped_points(histogram: Int64Array) -> int:
    """Return the number of points in the modes that meet one of _MODE_CRITERIA.

    `histogram` has shape (2 * _BIN_COUNT,), with one half for each polarity.
    """
    cumulative_counts = np.zeros(len(histogram) + 1, np.int64)
    for index in range(len(histogram)):
        cumulative_counts[index + 1] = cumulative_counts[index] + histogram[index]
    total = 0
    for offset in (0, _BIN_COUNT):
        clipped_count = 0
        for width, min_ratio in _MODE_CRITERIA:
            mode_count = 0
            mode_start = offset + _MIN_MODE_BIN
            for start in range(offset + _MIN_MODE_BIN, offset + _BIN_COUNT - width + 1):
                count = cumulative_counts[start + width] - cumulative_counts[start]
                if count > mode_count:
                    mode_count = count
                    mode_start = start
            stop = mode_start - width // 2
            reference_count = cumulative_counts[stop] - cumulative_counts[stop - _REFERENCE_BINS]
            # The added 1 keeps sparse histograms from giving large ratios by chance.
            if mode_count / width > min_ratio * (reference_count / _REFERENCE_BINS + 1):
                clipped_count = max(clipped_count, mode_count)
        total += clipped_count
    return total
