"""Detection of the cycles of vocal fold contact in an electroglottograph (EGG) signal."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import fft

from svdcurate.dsp.kernels.jit import kernel, vector_kernel
from svdcurate.dsp.signal import EXCERPT_SAMPLES, Float32Array, Float64Array, Int64Array, Signal

_MIN_SAMPLE_RATE_HZ = 12_000  # the signal is decimated to between this rate and twice as much
# The drift filter removes everything below its passband edge, and nothing above its stopband edge.
_DRIFT_PASSBAND_HZ = 20.0
_DRIFT_STOPBAND_HZ = 60.0
_DRIFT_SAMPLE_RATE_HZ = 1000
_DRIFT_PADDING = 100  # samples at that rate
_MAX_INVERTED_SKEWNESS = -0.2  # closer to 0 the polarity is ambiguous, and is left as recorded
_SMOOTHING_HALF_WIDTH_S = 0.0002
_RMS_HALF_WIDTH_S = 0.02
_MIN_PEAK_TO_PEAK = 1.0  # relative to the local RMS; a sine wave has 2.8
# Contact thresholds, as fractions of a cycle's range.
_CONTACT_THRESHOLD = 0.3
_HYBRID_THRESHOLD = 3 / 7

# The column indices of the cycle table.
_COLUMN_COUNT = 6
TIME, PERIOD, QUOTIENT, HYBRID_QUOTIENT, CORRELATION, ENERGY = range(_COLUMN_COUNT)

type _Block = tuple[float, Float32Array]  # the start time in seconds, and the samples


def find_cycles(signal: Signal) -> tuple[Float64Array, float]:
    """Find the glottal cycles, each from one closing instant to the next.

    Parameters
    ----------
    signal : Signal
        An EGG of either polarity.

    Returns
    -------
    cycles : float64, shape (n_cycles, 6)
        TIME and PERIOD in seconds; the contact quotients QUOTIENT and HYBRID_QUOTIENT; the
        CORRELATION of the waveform with the next period; and the cycle's ENERGY.
    skewness : float
        The skewness of the waveform's slope, after the polarity has been corrected.
    """
    factor = max(int(signal.sample_rate // _MIN_SAMPLE_RATE_HZ), 1)
    sample_rate = signal.sample_rate / factor
    # There are two passes. A long signal is read twice, to limit the memory used.
    blocks: Iterable[_Block] = _iter_decimated_blocks(signal, factor)
    is_single_block = signal.length <= EXCERPT_SAMPLES
    if is_single_block:
        blocks = list(blocks)

    square_sum, cube_sum = np.sum([_sum_slope_powers(samples) for _, samples in blocks], axis=0)
    skewness = cube_sum * math.sqrt(signal.length / factor) / (square_sum**1.5 + 1e-60)
    # The vocal folds close faster than they open, so the steeper edge is the increase of contact.
    polarity = -1.0 if skewness < _MAX_INVERTED_SKEWNESS else 1.0

    if not is_single_block:
        blocks = _iter_decimated_blocks(signal, factor)
    drift_step = round(sample_rate / _DRIFT_SAMPLE_RATE_HZ)
    smoothing_half_width = round(_SMOOTHING_HALF_WIDTH_S * sample_rate)
    rms_half_width = round(_RMS_HALF_WIDTH_S * sample_rate)
    tables: list[Float64Array] = [np.empty((0, _COLUMN_COUNT))]
    for start_s, samples in blocks:
        drift = _estimate_drift(_decimate_samples(samples, drift_step), sample_rate / drift_step)
        contact = _subtract_drift(samples, drift, drift_step, polarity)
        extrema = _find_extrema(contact, smoothing_half_width, rms_half_width)
        table = _measure_cycles(contact, extrema)
        table[:, TIME : PERIOD + 1] /= sample_rate
        table[:, TIME] += start_s
        tables.append(table)
    return np.concatenate(tables), float(skewness * polarity)


def _iter_decimated_blocks(signal: Signal, factor: int) -> Iterator[_Block]:
    """Yield `signal` in blocks of equal length, without its mean and decimated by `factor`."""
    block_count = math.ceil(signal.length / EXCERPT_SAMPLES)
    for index in range(block_count):
        start = signal.length * index // block_count
        stop = signal.length * (index + 1) // block_count
        samples = signal.read_excerpt(start, stop, remove_mean=True)
        yield start / signal.sample_rate, _decimate_samples(samples, factor)


def _estimate_drift(samples: Float32Array, sample_rate: float) -> Float32Array:
    """Estimate the baseline drift from larynx movement with a zero-phase low-pass filter.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    sample_rate : float
        In Hz.

    Returns
    -------
    float32, shape (n_padded,)
        The drift, from one sample before the start of `samples` to beyond their end.
    """
    fft_size = fft.next_fast_len(len(samples) + 2 * _DRIFT_PADDING, real=True)
    reflection_period = 2 * len(samples) - 2
    indices = np.abs(np.arange(fft_size) - _DRIFT_PADDING) % reflection_period
    spectrum = fft.rfft(samples[np.minimum(indices, reflection_period - indices)])
    bin_count = int(_DRIFT_STOPBAND_HZ * fft_size / sample_rate) + 1
    frequencies_hz = np.arange(bin_count) * (sample_rate / fft_size)
    excess_hz = np.maximum(frequencies_hz - _DRIFT_PASSBAND_HZ, 0)
    gains = np.cos(np.pi / 2 * excess_hz / (_DRIFT_STOPBAND_HZ - _DRIFT_PASSBAND_HZ)) ** 2
    drift = fft.irfft(spectrum[:bin_count] * gains.astype(np.float32), fft_size)
    return drift[_DRIFT_PADDING - 1 :]


@vector_kernel
def _decimate_samples(samples: Float32Array, factor: int) -> Float32Array:
    """Return the mean of every `factor` consecutive `samples`, shape (n_samples // factor,)."""
    sums = np.zeros(len(samples) // factor, np.float32)
    for phase in range(factor):
        phase_samples = samples[phase::factor]
        for index in range(len(sums)):
            sums[index] += phase_samples[index]
    return sums * np.float32(1 / factor)


@vector_kernel
def _sum_slope_powers(samples: Float32Array) -> tuple[float, float]:
    """Return the sums of the squared and the cubed central differences of `samples`."""
    square_sum = 0.0
    cube_sum = 0.0
    shifted_samples = samples[2:]
    for index in range(len(shifted_samples)):
        slope = shifted_samples[index] - samples[index]
        square_sum += slope * slope
        cube_sum += slope * slope * slope
    return square_sum, cube_sum


@vector_kernel
def _subtract_drift(
    samples: Float32Array, drift: Float32Array, step: int, polarity: float
) -> Float32Array:
    """Subtract the linearly interpolated `drift`, and multiply by `polarity`.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    drift : float32, shape (n_padded,)
        One value per `step` samples, starting one step before `samples`.
    polarity : {1.0, -1.0}

    Returns
    -------
    float32, shape (n_samples,)
    """
    contact = np.empty_like(samples)
    for index in range(len(samples)):
        position = (index + 0.5) * (1 / step) + 0.5
        left = int(position)
        contact[index] = polarity * (
            samples[index] - drift[left] - (position - left) * (drift[left + 1] - drift[left])
        )
    return contact


@kernel
def _find_extrema(
    contact: Float32Array, smoothing_half_width: int, rms_half_width: int
) -> Int64Array:
    """Find the alternating valleys and peaks, ignoring ripples smaller than the local RMS.

    Parameters
    ----------
    contact : float32, shape (n_samples,)
    smoothing_half_width, rms_half_width : int
        Half-widths of the moving average and of the RMS window, in samples.

    Returns
    -------
    int64, shape (n_extrema,)
        Sample indices, starting with a valley.
    """
    cumulative_sums = np.zeros(len(contact) + 1)
    cumulative_energies = np.zeros(len(contact) + 1)
    running_sum = 0.0
    running_energy = 0.0
    for index in range(len(contact)):
        running_sum += contact[index]
        running_energy += contact[index] * contact[index]
        cumulative_sums[index + 1] = running_sum
        cumulative_energies[index + 1] = running_energy

    extrema = np.empty(len(contact), np.int64)
    extremum_count = 0
    direction = -1.0  # -1 while searching for a valley, and 1 for a peak
    best_value = -np.inf
    best_index = 0
    threshold_factor = (_MIN_PEAK_TO_PEAK * (2 * smoothing_half_width + 1)) ** 2
    for index in range(smoothing_half_width, len(contact) - smoothing_half_width):
        value = direction * (
            cumulative_sums[index + smoothing_half_width + 1]
            - cumulative_sums[index - smoothing_half_width]
        )
        if value > best_value:
            best_value = value
            best_index = index
            continue
        start = max(index - rms_half_width, 0)
        stop = min(index + rms_half_width, len(contact))
        local_energy = cumulative_energies[stop] - cumulative_energies[start]
        if (best_value - value) ** 2 * (stop - start) > threshold_factor * local_energy:
            extrema[extremum_count] = best_index
            extremum_count += 1
            direction = -direction
            best_value = -value
            best_index = index
    return extrema[2:extremum_count]  # the first valley may be just the start of the signal


@kernel
def _measure_cycles(contact: Float32Array, extrema: Int64Array) -> Float64Array:
    """Measure each cycle.

    Parameters
    ----------
    contact : float32, shape (n_samples,)
    extrema : int64, shape (n_extrema,)
        The indices of alternating valleys and peaks, starting with a valley.

    Returns
    -------
    float64, shape (n_cycles, 6)
        The table that `find_cycles` describes, with TIME and PERIOD in samples.
    """
    peak_count = max((len(extrema) - 1) // 2, 0)
    closing_positions = np.empty(peak_count)
    contact_lengths = np.empty(peak_count)
    hybrid_contact_lengths = np.empty(peak_count)
    for cycle in range(peak_count):
        start = extrema[2 * cycle]
        peak = extrema[2 * cycle + 1]
        stop = extrema[2 * cycle + 2]
        maximum = contact[start:stop].max()
        minimum = contact[start]
        closing_positions[cycle] = _find_crossing(contact, peak, start, (maximum + minimum) / 2)

        level = minimum + _CONTACT_THRESHOLD * (maximum - minimum)
        onset = _find_crossing(contact, peak, start, level)
        contact_lengths[cycle] = _find_crossing(contact, peak, stop, level) - onset

        hybrid_level = minimum + _HYBRID_THRESHOLD * (maximum - minimum)
        onset = _find_steepest_rise(contact, start, peak)
        hybrid_contact_lengths[cycle] = _find_crossing(contact, peak, stop, hybrid_level) - onset

    table = np.empty((max(peak_count - 1, 0), _COLUMN_COUNT))
    for cycle in range(len(table)):
        period = closing_positions[cycle + 1] - closing_positions[cycle]
        start = extrema[2 * cycle]
        stop = extrema[2 * cycle + 2]
        lag = round(period) if period > 0 else stop - start
        next_cycle = contact[start + lag : stop + lag]
        correlation, energy = _correlate_cycles(contact[start:stop], next_cycle)
        table[cycle, TIME] = closing_positions[cycle]
        table[cycle, PERIOD] = period
        table[cycle, QUOTIENT] = contact_lengths[cycle] / period
        table[cycle, HYBRID_QUOTIENT] = hybrid_contact_lengths[cycle] / period
        table[cycle, CORRELATION] = correlation
        table[cycle, ENERGY] = energy
    return table


@kernel
def _find_crossing(contact: Float32Array, peak: int, valley: int, level: float) -> float:
    """Return the position, in samples, at which `contact` first falls below `level`, or NaN.

    The search runs from the index `peak` to the index `valley`, forwards or backwards.
    """
    step = 1 if valley > peak else -1
    for index in range(peak, valley, step):
        current = contact[index]
        next_contact = contact[index + step]
        if current >= level > next_contact:
            return index + step * (current - level) / (current - next_contact)
    return math.nan


@kernel
def _find_steepest_rise(contact: Float32Array, valley: int, peak: int) -> float:
    """Return the position, in samples, of the maximum slope between two indices of `contact`."""
    steepest_index = valley
    for index in range(valley, peak):
        if (
            contact[index + 1] - contact[index]
            > contact[steepest_index + 1] - contact[steepest_index]
        ):
            steepest_index = index
    left_slope = contact[steepest_index] - contact[steepest_index - 1]
    slope = contact[steepest_index + 1] - contact[steepest_index]
    right_slope = contact[steepest_index + 2] - contact[steepest_index + 1]
    offset = 0.0
    if left_slope < slope >= right_slope:  # parabolic interpolation
        offset = 0.5 * (left_slope - right_slope) / (left_slope - 2 * slope + right_slope)
    return steepest_index + 0.5 + offset


@vector_kernel
def _correlate_cycles(cycle: Float32Array, next_cycle: Float32Array) -> tuple[float, float]:
    """Return the normalized correlation of two cycles, and the energy of `cycle`.

    Both cover the length of `next_cycle`, which is shorter at the end of the signal.
    """
    product = np.float32(0)
    energy = np.float32(0)
    next_energy = np.float32(0)
    for index in range(len(next_cycle)):
        product += cycle[index] * next_cycle[index]
        energy += cycle[index] * cycle[index]
        next_energy += next_cycle[index] * next_cycle[index]
    return float(product) / math.sqrt(float(energy) * next_energy + 1e-60), float(energy)
