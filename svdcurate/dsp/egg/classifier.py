"""A neural network with eight hidden units that distinguishes EGG from microphone signals.

A microphone with a weak high-frequency response can match the band levels of an electroglottograph
(EGG). The other features separate the two: an EGG has one abrupt rise per period without ringing,
and harmonics that decay without a formant peak.
"""

import math

import numpy as np

from svdcurate.dsp.egg.weights import BIASES, OUTPUT_BIAS, OUTPUT_WEIGHTS, WEIGHTS
from svdcurate.dsp.kernels.jit import kernel, vector_kernel
from svdcurate.dsp.narrowband import NARROWBAND_BLOCK_LENGTH, Narrowband
from svdcurate.dsp.pitch.first_pass import BIN_FREQUENCIES_HZ, FirstPass
from svdcurate.dsp.signal import Float32Array, Float64Array

# Each filter has a lag in samples, and the weights of the samples at 0, half and all of that lag.
_DIFFERENCE_FILTERS = (
    (0, 1, 0, 0),  # the waveform
    (1, -1, 0, 1),  # first difference over 0.1 ms
    (3, -1, 0, 1),  # first difference over 0.3 ms
    (8, -1, 0, 1),  # first difference over 0.8 ms
    (4, 1, -2, 1),  # second difference
)
_FILTER_COUNT = len(_DIFFERENCE_FILTERS)
_MAX_LAG = 8
_MOMENT_COUNT = 4
_BAND_EDGE_BINS = np.searchsorted(BIN_FREQUENCIES_HZ, [60, 250, 500, 800, 1200, 1800, 2600, 3600])
_BIN_HZ = float(BIN_FREQUENCIES_HZ[1])
_REFERENCE_F0_HZ = 150.0  # also the F0 of a signal without voiced frames
_MIN_ENERGY_FRACTION = 1e-7
_HARMONIC_LEVEL_COUNT = 4
_HARMONIC_RISE_COUNT = 6

# The layout of the feature vector, which starts with the skewnesses.
_KURTOSIS_OFFSET = 5
_BAND_LEVEL_OFFSET = 10
_F0_INDEX = 17
_HARMONIC_LEVEL_OFFSET = 18
_HARMONIC_RISE_INDEX = 22
_FEATURE_COUNT = 23

_HIDDEN_WEIGHTS = np.array(WEIGHTS)
# Inverting the polarity negates the skewnesses and no other feature.
_INVERSION_FACTORS = np.where(np.arange(_FEATURE_COUNT) < _FILTER_COUNT, -1, 1)


def compute_egg_scores(narrowband: Narrowband, first_pass: FirstPass) -> tuple[float, float]:
    """Compute the log odds that a signal is an EGG, for each polarity.

    Parameters
    ----------
    narrowband : Narrowband
        The signal at 10 kHz.
    first_pass : FirstPass
        Its F0 track and power spectrum.

    Returns
    -------
    log_odds, inverted_log_odds : float
        Log-odds of an EGG for the signal as recorded, and with its polarity inverted.
    """
    features = compute_egg_features(narrowband, first_pass)
    inputs = np.array([features, features * _INVERSION_FACTORS])
    activations = np.tanh(inputs @ _HIDDEN_WEIGHTS + BIASES)
    log_odds, inverted_log_odds = activations @ OUTPUT_WEIGHTS + OUTPUT_BIAS
    return float(log_odds), float(inverted_log_odds)


def compute_egg_features(narrowband: Narrowband, first_pass: FirstPass) -> Float64Array:
    """Compute the network's input features.

    Parameters
    ----------
    narrowband : Narrowband
        The signal at 10 kHz.
    first_pass : FirstPass
        Its F0 track and power spectrum.

    Returns
    -------
    float64, shape (23,)
        Five skewnesses (asinh) and five kurtoses (log) of the filtered waveform; seven band levels;
        F0 in octaves from 150 Hz; the levels of four harmonics; and the summed level increases
        between consecutive harmonics. Levels are log10 fractions of the energy at 60-3600 Hz.
    """
    moment_sums = np.zeros((_FILTER_COUNT, _MOMENT_COUNT))
    sample_count = narrowband.length - _MAX_LAG
    for start in range(0, sample_count, NARROWBAND_BLOCK_LENGTH):
        block = narrowband[start : start + NARROWBAND_BLOCK_LENGTH + _MAX_LAG]
        _accumulate_moments(block, moment_sums)
    voiced_f0_hz = np.sort(first_pass.f0_hz[first_pass.f0_hz > 0])
    f0_hz = float(voiced_f0_hz[len(voiced_f0_hz) // 2]) if len(voiced_f0_hz) else _REFERENCE_F0_HZ
    return _build_feature_vector(moment_sums / sample_count, first_pass.power_spectrum, f0_hz)


@vector_kernel
def _accumulate_moments(samples: Float32Array, moment_sums: Float64Array) -> None:
    """Add the first four powers of each filter's output to `moment_sums`.

    Parameters
    ----------
    samples : float32, shape (n_samples + _MAX_LAG,)
    moment_sums : float64, shape (_FILTER_COUNT, _MOMENT_COUNT)
    """
    filtered_samples = np.empty(len(samples) - _MAX_LAG, np.float32)
    for filter_index, coefficients in enumerate(_DIFFERENCE_FILTERS):
        lag, first_weight, middle_weight, last_weight = coefficients
        middle_samples = samples[lag // 2 :]
        last_samples = samples[lag:]
        for index in range(len(filtered_samples)):
            filtered_samples[index] = (
                np.float32(first_weight) * samples[index]
                + np.float32(middle_weight) * middle_samples[index]
                + np.float32(last_weight) * last_samples[index]
            )
        value_sum = 0.0
        square_sum = 0.0
        cube_sum = 0.0
        fourth_power_sum = 0.0
        for index in range(len(filtered_samples)):
            value = np.float64(filtered_samples[index])
            square = value * value
            value_sum += value
            square_sum += square
            cube_sum += square * value
            fourth_power_sum += square * square
        for order, total in enumerate((value_sum, square_sum, cube_sum, fourth_power_sum)):
            moment_sums[filter_index, order] += total


@kernel
def _build_feature_vector(moments: Float64Array, power: Float64Array, f0_hz: float) -> Float64Array:
    """Assemble the features that `compute_egg_features` describes.

    Parameters
    ----------
    moments : float64, shape (_FILTER_COUNT, _MOMENT_COUNT)
        The raw moments of each filter's output.
    power : float64, shape (n_bins,)
        The power spectrum at BIN_FREQUENCIES_HZ.
    f0_hz : float

    Returns
    -------
    float64, shape (_FEATURE_COUNT,)
    """
    features = np.zeros(_FEATURE_COUNT)
    for filter_index in range(_FILTER_COUNT):
        mean, second_moment, third_moment, fourth_moment = moments[filter_index]
        variance = second_moment - mean * mean
        if variance > 1e-20:
            skewness = (third_moment - 3 * mean * second_moment + 2 * mean**3) / variance**1.5
            kurtosis = fourth_moment / (second_moment * second_moment)
            features[filter_index] = math.asinh(skewness)
            features[_KURTOSIS_OFFSET + filter_index] = math.log(kurtosis)

    total_energy = _sum_bins(power, _BAND_EDGE_BINS[0], _BAND_EDGE_BINS[-1]) + 1e-30
    for band in range(len(_BAND_EDGE_BINS) - 1):
        fraction = _sum_bins(power, _BAND_EDGE_BINS[band], _BAND_EDGE_BINS[band + 1]) / total_energy
        features[_BAND_LEVEL_OFFSET + band] = math.log10(fraction + _MIN_ENERGY_FRACTION)

    features[_F0_INDEX] = math.log2(f0_hz / _REFERENCE_F0_HZ)
    bins_per_harmonic = f0_hz / _BIN_HZ
    previous_level = math.inf
    for harmonic in range(_HARMONIC_RISE_COUNT):
        start = round((harmonic + 0.5) * bins_per_harmonic)
        stop = round((harmonic + 1.5) * bins_per_harmonic)
        level = math.log10(_sum_bins(power, start, stop) / total_energy + _MIN_ENERGY_FRACTION)
        if harmonic < _HARMONIC_LEVEL_COUNT:
            features[_HARMONIC_LEVEL_OFFSET + harmonic] = level
        features[_HARMONIC_RISE_INDEX] += max(level - previous_level, 0)
        previous_level = level
    return features


@kernel
def _sum_bins(power: Float64Array, start: int, stop: int) -> float:
    """Return the sum of `power[start:stop]`."""
    total = 0.0
    for index in range(start, min(stop, len(power))):
        total += power[index]
    return total
