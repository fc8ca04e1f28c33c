"""Jitter and shimmer of a sequence of glottal pulses, as the Praat manual defines them."""

import math

import numpy as np

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.perturbation.amplitudes import compute_pulse_amplitudes
from svdcurate.dsp.signal import BoolArray, Float64Array, Signal

# Consecutive periods or amplitudes that differ by a larger factor are not compared.
PERIOD_FACTOR = 1.3
AMPLITUDE_FACTOR = 1.6
_MIN_PERIOD_RATIO = 0.8  # relative to the period of the pitch ceiling
_MAX_PERIOD_RATIO = 1.25  # relative to the period of the pitch floor


def measure_perturbation(
    signal: Signal, pulses_s: Float64Array, *, floor_hz: float, ceiling_hz: float
) -> dict[str, float]:
    """Measure jitter and shimmer, and count periods and voice breaks.

    Parameters
    ----------
    signal : Signal
    pulses_s : float64, shape (n_pulses,)
        Pulse times in seconds, in ascending order.
    floor_hz, ceiling_hz : float
        Pitch range in Hz, which determines the range of valid periods.

    Returns
    -------
    measures : dict of str to float
        Values by column name, whose suffix gives the unit. An undefined value is NaN.
    """
    min_period_s = _MIN_PERIOD_RATIO / ceiling_hz
    max_period_s = _MAX_PERIOD_RATIO / floor_hz
    is_comparable, n_periods, n_voice_breaks, mean_period_s, jitters_s = _compute_jitter(
        pulses_s, min_period_s, max_period_s
    )
    absolute_jitter_s, rap_s, ppq5_s = jitters_s

    pulse_indices = is_comparable.nonzero()[0] + 1  # the pulses between two comparable periods
    amplitudes = compute_pulse_amplitudes(signal, pulses_s, pulse_indices)
    is_nonzero = amplitudes > 0
    mean_amplitude, absolute_shimmer, mean_log_ratio, apq3, apq5, apq11 = _compute_shimmer(
        amplitudes[is_nonzero], pulses_s[pulse_indices[is_nonzero]], min_period_s, max_period_s
    )
    amplitude_to_pct = 100 / mean_amplitude
    return {
        "n_periods": n_periods,
        "n_voice_breaks": n_voice_breaks,
        "jitter_local_pct": 100 * absolute_jitter_s / mean_period_s,
        "jitter_abs_us": 1e6 * absolute_jitter_s,
        "jitter_rap_pct": 100 * rap_s / mean_period_s,
        "jitter_ppq5_pct": 100 * ppq5_s / mean_period_s,
        "shimmer_local_pct": amplitude_to_pct * absolute_shimmer,
        "shimmer_db": 20 * mean_log_ratio,
        "shimmer_apq3_pct": amplitude_to_pct * apq3,
        "shimmer_apq5_pct": amplitude_to_pct * apq5,
        "shimmer_apq11_pct": amplitude_to_pct * apq11,
    }


def compute_period_sd_s(pulses_s: Float64Array, *, floor_hz: float, ceiling_hz: float) -> float:
    """Return the sample standard deviation of the valid periods in seconds.

    Parameters
    ----------
    pulses_s : float64, shape (n_pulses,)
        Pulse times in seconds, in ascending order.
    floor_hz, ceiling_hz : float
        Pitch range in Hz.

    Returns
    -------
    sd_s : float
        NaN if fewer than two periods are valid.
    """
    intervals_s = np.diff(pulses_s)
    is_valid = _mark_valid_periods(
        intervals_s, _MIN_PERIOD_RATIO / ceiling_hz, _MAX_PERIOD_RATIO / floor_hz
    )
    periods_s = intervals_s[is_valid]
    return float(periods_s.std(ddof=1)) if len(periods_s) > 1 else math.nan


@kernel
def _mark_valid_periods(
    intervals_s: Float64Array, min_period_s: float, max_period_s: float
) -> BoolArray:
    """Return a mask of the intervals between pulses that count as periods.

    An interval must be within the limits, and within PERIOD_FACTOR of an adjacent interval unless
    it is the first or the last.

    Parameters
    ----------
    intervals_s : float64, shape (n_intervals,)
    min_period_s, max_period_s : float
        All in seconds.

    Returns
    -------
    is_valid : bool, shape (n_intervals,)
    """
    is_similar = _mark_similar_pairs(intervals_s, PERIOD_FACTOR)
    is_valid = np.empty(len(intervals_s), np.bool_)
    for i, interval_s in enumerate(intervals_s):
        is_first_or_last = i in (0, len(is_similar))
        is_regular = is_first_or_last or is_similar[i - 1] or is_similar[i]
        is_valid[i] = is_regular and min_period_s <= interval_s <= max_period_s
    return is_valid


@kernel
def _compute_jitter(
    pulses_s: Float64Array, min_period_s: float, max_period_s: float
) -> tuple[BoolArray, int, int, float, tuple[float, float, float]]:
    """Compute period statistics and unnormalised jitter.

    Parameters
    ----------
    pulses_s : float64, shape (n_pulses,)
    min_period_s, max_period_s : float
        All in seconds.

    Returns
    -------
    is_comparable : bool, shape (n_pulses - 2,)
        Whether each interval and the next are both within the limits and within PERIOD_FACTOR.
    n_periods, n_voice_breaks : int
    mean_period_s : float
    jitters_s : tuple of float
        Absolute jitter, RAP and PPQ5 in seconds.
    """
    intervals_s = np.empty(max(len(pulses_s) - 1, 0))
    for i in range(len(intervals_s)):
        intervals_s[i] = pulses_s[i + 1] - pulses_s[i]
    last_index = len(intervals_s) - 1

    is_valid = _mark_valid_periods(intervals_s, min_period_s, max_period_s)
    n_periods = 0
    n_voice_breaks = 0
    total_s = 0.0
    for i, interval_s in enumerate(intervals_s):
        if is_valid[i]:
            n_periods += 1
            total_s += interval_s
        # Consecutive long intervals count as one voice break, and a final one does not count.
        follows_break = i > 0 and intervals_s[i - 1] > max_period_s
        if i < last_index and interval_s > max_period_s and not follows_break:
            n_voice_breaks += 1
    mean_period_s = total_s / n_periods if n_periods else math.nan

    is_comparable = _mark_similar_pairs(intervals_s, PERIOD_FACTOR)
    for i in range(last_index):
        is_comparable[i] &= (
            min_period_s <= intervals_s[i] <= max_period_s
            and min_period_s <= intervals_s[i + 1] <= max_period_s
        )
    jitters_s = (
        _compute_mean_difference(intervals_s, is_comparable),
        _compute_mean_perturbation(intervals_s, is_comparable, 3),
        _compute_mean_perturbation(intervals_s, is_comparable, 5),
    )
    return is_comparable, n_periods, n_voice_breaks, mean_period_s, jitters_s


@kernel
def _compute_shimmer(
    amplitudes: Float64Array, times_s: Float64Array, min_period_s: float, max_period_s: float
) -> tuple[float, float, float, float, float, float]:
    """Compute the mean amplitude and unnormalised shimmer.

    Parameters
    ----------
    amplitudes : float64, shape (n_pulses,)
        Positive pulse amplitudes.
    times_s : float64, shape (n_pulses,)
        Pulse times in seconds.
    min_period_s, max_period_s : float
        Limits in seconds of the interval between two amplitudes that are compared.

    Returns
    -------
    mean_amplitude : float
        Excludes the last pulse, as in Praat.
    absolute_shimmer, mean_log_ratio : float
        Mean absolute difference of consecutive amplitudes, and of their base-10 logarithms.
    apq3, apq5, apq11 : float
        Amplitude perturbation over 3, 5 and 11 pulses, in the unit of `amplitudes`.
    """
    is_comparable = _mark_similar_pairs(amplitudes, AMPLITUDE_FACTOR)
    n_pairs = len(is_comparable)
    total_amplitude = 0.0
    for i in range(n_pairs):
        is_comparable[i] &= min_period_s <= times_s[i + 1] - times_s[i] <= max_period_s
        total_amplitude += amplitudes[i]
    log_amplitudes = np.empty(len(amplitudes))
    for i in range(len(amplitudes)):
        log_amplitudes[i] = math.log10(amplitudes[i])
    return (
        total_amplitude / n_pairs if n_pairs else math.nan,
        _compute_mean_difference(amplitudes, is_comparable),
        _compute_mean_difference(log_amplitudes, is_comparable),
        _compute_mean_perturbation(amplitudes, is_comparable, 3),
        _compute_mean_perturbation(amplitudes, is_comparable, 5),
        _compute_mean_perturbation(amplitudes, is_comparable, 11),
    )


@kernel
def _mark_similar_pairs(values: Float64Array, max_ratio: float) -> BoolArray:
    """Return whether each value and the next differ by a factor of at most `max_ratio`.

    Parameters
    ----------
    values : float64, shape (n,)
    max_ratio : float

    Returns
    -------
    is_similar : bool, shape (n - 1,)
    """
    is_similar = np.empty(max(len(values) - 1, 0), np.bool_)
    for i in range(len(is_similar)):
        value = values[i]
        next_value = values[i + 1]
        is_similar[i] = next_value <= max_ratio * value and value <= max_ratio * next_value
    return is_similar


@kernel
def _compute_mean_difference(values: Float64Array, is_comparable: BoolArray) -> float:
    """Return the mean absolute difference of consecutive comparable values, or NaN without any.

    Parameters
    ----------
    values : float64, shape (n,)
    is_comparable : bool, shape (n - 1,)
        Whether each value may be compared with the next.
    """
    total = 0.0
    count = 0
    for i in range(len(is_comparable)):
        if is_comparable[i]:
            total += abs(values[i + 1] - values[i])
            count += 1
    return total / count if count else math.nan


@kernel
def _compute_mean_perturbation(
    values: Float64Array, is_comparable: BoolArray, window_length: int
) -> float:
    """Return the mean absolute deviation of `values` from their centred moving average.

    Parameters
    ----------
    values : float64, shape (n,)
    is_comparable : bool, shape (n - 1,)
        Whether each value may be compared with the next.
    window_length : int
        Odd number of values in the moving average.

    Returns
    -------
    perturbation : float
        Mean over the windows in which all pairs are comparable, or NaN if there is none.
    """
    total = 0.0
    count = 0
    run_length = 1
    for last_index in range(1, len(values)):
        run_length = run_length + 1 if is_comparable[last_index - 1] else 1
        if run_length >= window_length:
            window_sum = 0.0
            for i in range(last_index - window_length + 1, last_index + 1):
                window_sum += values[i]
            total += abs(values[last_index - window_length // 2] - window_sum / window_length)
            count += 1
    return total / count if count else math.nan
