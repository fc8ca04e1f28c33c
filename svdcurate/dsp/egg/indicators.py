"""Two features that distinguish a microphone signal from an electroglottograph (EGG) signal."""

import math

import numpy as np

from svdcurate.dsp.narrowband import NARROWBAND_BLOCK_LENGTH, Narrowband
from svdcurate.dsp.pitch.first_pass import BIN_FREQUENCIES_HZ, FirstPass
from svdcurate.dsp.signal import Float64Array

_ENERGY_FLOOR = 1e-30
_MIN_SLOPE_ENERGY = 1e-20


def compute_band_ratio_db(
    first_pass: FirstPass, upper_hz: tuple[int, int], lower_hz: tuple[int, int]
) -> float:
    """Compute the energy ratio of two frequency bands.

    Parameters
    ----------
    first_pass : FirstPass
        Provides the power spectrum.
    upper_hz, lower_hz : tuple of int
        The edges of the numerator's and the denominator's band, in Hz.

    Returns
    -------
    float
        The ratio in dB.
    """
    upper_energy = _compute_band_energy(first_pass.power_spectrum, upper_hz)
    lower_energy = _compute_band_energy(first_pass.power_spectrum, lower_hz)
    return 10 * math.log10(upper_energy / lower_energy)


def compute_slope_skewness(narrowband: Narrowband) -> float:
    """Compute the skewness of the waveform's first difference.

    It is high in an EGG, which rises abruptly as the vocal folds close.

    Parameters
    ----------
    narrowband : Narrowband
        The signal at 10 kHz.

    Returns
    -------
    float
        The skewness, or 0 for a constant signal.
    """
    square_sum = _ENERGY_FLOOR
    cube_sum = _ENERGY_FLOOR
    for start in range(0, narrowband.length - 1, NARROWBAND_BLOCK_LENGTH):
        slopes = np.diff(narrowband[start : start + NARROWBAND_BLOCK_LENGTH + 1]).astype(np.float64)
        squares = slopes * slopes
        square_sum += squares.sum()
        cube_sum += (squares * slopes).sum()
    if square_sum > _MIN_SLOPE_ENERGY:
        return float(cube_sum / square_sum * math.sqrt(narrowband.length / square_sum))
    return 0.0


def _compute_band_energy(power: Float64Array, band_hz: tuple[int, int]) -> float:
    """Return the sum of `power`, shape (n_bins,), between the frequencies `band_hz`."""
    start, stop = np.searchsorted(BIN_FREQUENCIES_HZ, band_hz)
    return float(power[start:stop].sum() + _ENERGY_FLOOR)
