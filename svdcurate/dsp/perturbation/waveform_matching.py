"""The search for the adjacent glottal pulse, by cross-correlating one period of the waveform."""

import math

from numpy import uintp

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.kernels.products import (
    add_lagged_products,
    compute_max_deviation,
    dot,
    round_up_to_lag_block,
)
from svdcurate.dsp.signal import Float32Array, Float64Array, sum_samples

# Limits of the distance between consecutive pulses, in periods.
MIN_PULSE_DISTANCE = 0.8
_MAX_PULSE_DISTANCE = 1.25
_NO_MATCH = -1.0  # the correlation that is returned if there is no local maximum


@kernel
def find_best_match(
    excerpt: Float32Array,
    excerpt_start: int,
    signal_length: int,
    dc_offset: float,
    position: float,
    period: float,
    direction: int,
    products: Float32Array,
    scratch: Float64Array,
) -> tuple[float, float, float]:
    """Find the shift at which the period around `position` correlates best with the signal.

    Parameters
    ----------
    excerpt : float32, shape (n_samples,)
        Samples of the signal minus `dc_offset`.
    excerpt_start : int
        Index in the signal of `excerpt[0]`.
    signal_length : int
        Length of the signal in samples.
    dc_offset : float
        Amplitude to add to `excerpt` before correlating.
    position : float
        Fractional sample index in the signal of the current pulse.
    period : float
        Expected period in samples.
    direction : {-1, 1}
        Whether to search backward or forward in time.
    products : float32, shape (max_shifts,)
    scratch : float64, shape (2, max_shifts)
        Scratch buffers.

    Returns
    -------
    shift : float
        Signed shift in samples, or one period if the correlation has no local maximum.
    correlation : float
        Normalised correlation at `shift`, or -1 if there is no local maximum.
    local_peak : float
        Maximum absolute amplitude of the matched period, or 0 if there is no local maximum.
    """
    template_start = math.floor(position - period / 2 + 0.5)
    template_stop = math.floor(position + period / 2 + 0.5) + 1
    nearest_start = position + direction * MIN_PULSE_DISTANCE * period - period / 2
    farthest_start = position + direction * _MAX_PULSE_DISTANCE * period - period / 2
    min_shift = math.floor(min(nearest_start, farthest_start)) - template_start
    max_shift = math.ceil(max(nearest_start, farthest_start)) - template_start
    n_shifts = max_shift - min_shift + 1

    # Clip the template to the signal, and convert its limits to indices in `excerpt`.
    start = max(template_start, 0) - excerpt_start
    stop = min(template_stop, signal_length) - excerpt_start
    template_length = max(stop - start, 0)
    n_lags = round_up_to_lag_block(n_shifts)
    products[:n_lags] = 0
    add_lagged_products(excerpt, start, stop, min_shift, n_lags, products)

    template_sum, template_energy = _compute_moments(excerpt, start, template_length, dc_offset)
    shifted_sum, shifted_energy = _compute_moments(
        excerpt, start + min_shift, template_length, dc_offset
    )
    correlations = scratch[0]
    energy_products = scratch[1]
    for i in range(uintp(n_shifts)):
        dc_term = dc_offset * (template_sum + shifted_sum + template_length * dc_offset)
        correlations[i] = products[i] + dc_term
        energy_products[i] = template_energy * shifted_energy
        incoming_sample = excerpt[uintp(stop + min_shift) + i] + dc_offset
        outgoing_sample = excerpt[uintp(start + min_shift) + i] + dc_offset
        shifted_sum += incoming_sample - outgoing_sample
        shifted_energy += incoming_sample * incoming_sample - outgoing_sample * outgoing_sample

    # Near the ends of the signal, only pairs of samples that are both inside it count.
    if start + min_shift + excerpt_start < 0 or stop + max_shift + excerpt_start > signal_length:
        for shift in range(min_shift, max_shift + 1):
            overlap_start = max(start, -excerpt_start - shift)
            overlap_stop = min(stop, signal_length - excerpt_start - shift)
            overlap_length = max(overlap_stop - overlap_start, 0)
            if overlap_length < template_length and template_energy > 0:
                _, energy = _compute_moments(excerpt, overlap_start, overlap_length, dc_offset)
                energy_products[shift - min_shift] *= energy / template_energy

    # The square roots and divisions are in a separate loop so that it is vectorised.
    for i in range(uintp(n_shifts)):
        correlations[i] = (
            correlations[i] / math.sqrt(energy_products[i]) if energy_products[i] > 0 else 0.0
        )

    best_shift = 0
    best_value = _NO_MATCH
    value_before_best = 0.0
    value_after_best = 0.0
    previous_value = 0.0
    value = 0.0
    for next_shift in range(min_shift, max_shift + 1):
        next_value = correlations[uintp(next_shift - min_shift)]
        if value > best_value and value >= previous_value and value >= next_value:
            best_shift = next_shift - 1
            best_value = value
            value_before_best = previous_value
            value_after_best = next_value
        previous_value = value
        value = next_value
    if best_value == _NO_MATCH:
        return direction * period, best_value, 0.0

    peak_start = start + best_shift + 1
    local_peak = compute_max_deviation(
        excerpt, peak_start, peak_start + template_length, -dc_offset
    )
    # Parabolic interpolation.
    slope = (value_after_best - value_before_best) / 2
    curvature = 2 * best_value - value_before_best - value_after_best
    if curvature == 0:
        return float(best_shift), best_value, local_peak
    return best_shift + slope / curvature, best_value + 0.5 * slope * slope / curvature, local_peak


@kernel
def _compute_moments(
    samples: Float32Array, start: int, length: int, dc_offset: float
) -> tuple[float, float]:
    """Compute the sum and energy of `length` samples from index `start`.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    start, length : int
    dc_offset : float

    Returns
    -------
    total : float
        Sum of the samples, without `dc_offset`.
    energy : float
        Sum of the squared samples, with `dc_offset` added to each sample.
    """
    total = sum_samples(samples[start : start + length])
    sum_of_squares = float(dot(samples, start, samples, start, length))
    return total, sum_of_squares + dc_offset * (2 * total + length * dc_offset)
