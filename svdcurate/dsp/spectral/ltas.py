"""The slope and tilt of the long-term average spectrum (LTAS), as the AVQI defines them.

Bin k of a spectrum covers the frequencies from k - 0.5 to k + 0.5 times the bin width.
"""

import math

import numpy as np
from scipy import fft

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.signal import EXCERPT_SAMPLES, Float32Array, Float64Array, Signal

LTAS_MAX_FREQUENCY_HZ = 10_000
HIGH_PASS_HZ = 34
_SPLIT_FREQUENCY_HZ = 1000
_EPSILON = 1e-30


def compute_slope_and_tilt_db(
    signal: Signal, min_frequency_hz: int = HIGH_PASS_HZ
) -> tuple[float, float]:
    """Compute the level from 1 to 10 kHz relative to the level below 1 kHz.

    Parameters
    ----------
    signal : Signal
    min_frequency_hz : int
        Power below this frequency in Hz is set to zero, which replaces a high-pass filter.

    Returns
    -------
    slope_db : float
        The ratio in dB for the LTAS, in bands of 1 Hz.
    tilt_db : float
        The ratio in dB for the least-squares line through the logarithm of the LTAS.
    """
    n_blocks = math.ceil(signal.length / EXCERPT_SAMPLES)
    block_length = math.ceil(signal.length / n_blocks)
    fft_size = get_padded_fft_size(max(block_length, int(signal.sample_rate)))
    bin_width_hz = signal.sample_rate / fft_size
    n_bins = int(LTAS_MAX_FREQUENCY_HZ / bin_width_hz) + 2
    power = np.zeros(LTAS_MAX_FREQUENCY_HZ)
    for start in range(0, signal.length, block_length):
        spectrum = fft.rfft(
            signal.read_excerpt(start, start + block_length, remove_mean=min_frequency_hz > 0),
            fft_size,
        )
        bin_power = np.abs(spectrum[:n_bins]) ** 2
        power += compute_band_means(bin_power, bin_width_hz, 1, LTAS_MAX_FREQUENCY_HZ)
    power[:min_frequency_hz] = 0
    power += _EPSILON

    log_power = np.log(power[max(min_frequency_hz, 1) :])
    centred_hz = np.arange(len(log_power)) - (len(log_power) - 1) / 2
    slope_per_hz = (centred_hz * log_power).sum() / (centred_hz**2).sum()
    trend = np.exp(np.arange(LTAS_MAX_FREQUENCY_HZ) * slope_per_hz)
    return _compute_high_to_low_ratio_db(power), _compute_high_to_low_ratio_db(trend)


def _compute_high_to_low_ratio_db(power: Float64Array) -> float:
    """Return the ratio in dB of the mean power above 1 kHz to the mean power below.

    Parameters
    ----------
    power : float64, shape (LTAS_MAX_FREQUENCY_HZ,)
        Power in bands of 1 Hz.
    """
    return 10 * math.log10(power[_SPLIT_FREQUENCY_HZ:].mean() / power[:_SPLIT_FREQUENCY_HZ].mean())


def get_padded_fft_size(length: int) -> int:
    """Return the smallest power of two that is at least `length`, which is Praat's FFT size."""
    return 1 << (length - 1).bit_length()


@kernel
def compute_band_means(
    power: Float32Array, bin_width_hz: float, bandwidth_hz: int, max_frequency_hz: int
) -> Float32Array:
    """Return the mean power in consecutive bands of equal width, starting at 0 Hz.

    Parameters
    ----------
    power : float32, shape (n_bins,)
    bin_width_hz : float
        Spacing of the bins in Hz.
    bandwidth_hz, max_frequency_hz : int
        Width of each band, and upper limit of the last band, in Hz.

    Returns
    -------
    means : float32, shape (max_frequency_hz // bandwidth_hz,)
    """
    means = np.empty(max_frequency_hz // bandwidth_hz, np.float32)
    for band in range(len(means)):
        low_hz = band * bandwidth_hz
        high_hz = (band + 1) * bandwidth_hz
        means[band] = compute_band_mean(power, bin_width_hz, low_hz, high_hz)
    return means


@kernel
def compute_band_mean(
    power: Float32Array, bin_width_hz: float, low_hz: float, high_hz: float
) -> float:
    """Return the mean power in a band, with each bin weighted by its overlap with the band.

    Parameters
    ----------
    power : float32, shape (n_bins,)
        Bins beyond its end count as zero.
    bin_width_hz : float
        Spacing of the bins in Hz.
    low_hz, high_hz : float
        Limits of the band in Hz.
    """
    low_position = low_hz / bin_width_hz + 0.5
    high_position = high_hz / bin_width_hz + 0.5
    total = 0.0
    for k in range(int(low_position), min(int(high_position) + 1, len(power))):
        overlap = min(high_position, k + 1) - max(low_position, k)
        total += power[k] * overlap
    return total / (high_position - low_position)
