"""The spectral inputs of the Acoustic Breathiness Index (ABI): Hfno, HNR-D and H1-H2.

Bin k of a spectrum is centred on `k * bin_hz` and extends half a bin to each side.
"""

import math

import numpy as np
from scipy import fft

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.narrowband import NARROWBAND_SAMPLE_RATE, Narrowband
from svdcurate.dsp.signal import Float32Array, Float64Array
from svdcurate.dsp.spectral.cepstrum import estimate_cepstral_f0_hz
from svdcurate.dsp.spectral.ltas import (
    LTAS_MAX_FREQUENCY_HZ,
    compute_band_mean,
    compute_band_means,
    get_padded_fft_size,
)

_FRAMES_PER_S = 10
_F0_FLOOR_HZ = 60
_F0_CEILING_HZ = 400
_HFNO_SPLIT_HZ = 6000
_BAND_WIDTH_HZ = 6  # resolution of the averaged spectrum in which F0, H1 and H2 are measured
_PEAK_HALF_WIDTH_HZ = 20  # half-width of the range that is searched for a harmonic
_HNRD_LOW_HZ = 500
_HNRD_HIGH_HZ = 1500
_POWER_FLOOR = 1e-30


def compute_breathiness_measures(
    samples: Float32Array, sample_rate: int, narrowband: Narrowband
) -> Float64Array:
    """Compute Hfno, HNR-D and H1-H2, averaged over the non-silent 0.1 s rectangular frames.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    sample_rate : int
        In Hz.
    narrowband : Narrowband
        The same signal at 10 kHz, for the cepstral F0 estimate.

    Returns
    -------
    float64, shape (3,)
        Hfno as a ratio, HNR-D in dB and H1-H2 in dB.
    """
    frame_length = sample_rate // _FRAMES_PER_S
    frame_count = len(samples) // frame_length
    fft_size = get_padded_fft_size(frame_length)
    frames = samples[: frame_count * frame_length].reshape(frame_count, frame_length)
    power_spectra = np.abs(fft.rfft(frames, fft_size)) ** 2
    frame_starts = np.arange(frame_count) * (NARROWBAND_SAMPLE_RATE // _FRAMES_PER_S)
    f0_estimates_hz = estimate_cepstral_f0_hz(
        narrowband, frame_starts, _F0_FLOOR_HZ, _F0_CEILING_HZ
    )
    frame_measures = [
        _measure_frame(power, sample_rate / fft_size, f0_estimate_hz)
        for power, f0_estimate_hz in zip(power_spectra, f0_estimates_hz.tolist(), strict=True)
        if power.any()
    ]
    return np.mean(frame_measures, axis=0)


@kernel
def _measure_frame(
    power: Float32Array, bin_hz: float, f0_estimate_hz: float
) -> tuple[float, float, float]:
    """Measure one frame.

    Parameters
    ----------
    power : float32, shape (n_bins,)
        The frame's power spectrum.
    bin_hz : float
        The spacing of its bins.
    f0_estimate_hz : float
        The cepstral F0, which is refined to the nearest spectral peak.

    Returns
    -------
    hfno, hnrd_db, h1_h2_db : float
    """
    band_powers = compute_band_means(power, bin_hz, _BAND_WIDTH_HZ, _HNRD_HIGH_HZ)
    first_centre_hz = _BAND_WIDTH_HZ / 2
    search_low_hz = f0_estimate_hz - _PEAK_HALF_WIDTH_HZ - first_centre_hz
    search_high_hz = f0_estimate_hz + _PEAK_HALF_WIDTH_HZ - first_centre_hz
    first_band = math.ceil(search_low_hz / _BAND_WIDTH_HZ)
    searched_bands = _select_bins(band_powers, _BAND_WIDTH_HZ, search_low_hz, search_high_hz)
    f0_hz = first_centre_hz + _BAND_WIDTH_HZ * (first_band + int(np.argmax(searched_bands)))
    h1_db = _find_peak_level_db(band_powers, _BAND_WIDTH_HZ, f0_hz - first_centre_hz)
    h2_db = _find_peak_level_db(band_powers, _BAND_WIDTH_HZ, 2 * f0_hz - first_centre_hz)
    hnrd_db = _compute_hnrd_db(power, bin_hz, f0_hz, f0_estimate_hz)
    return _compute_hfno(power, bin_hz), hnrd_db, h1_db - h2_db


@kernel
def _compute_hfno(power: Float32Array, bin_hz: float) -> float:
    """Return the level at 0-6 kHz divided by that at 6-10 kHz, both relative to the weakest bin.

    `power` has shape (n_bins,), with bins `bin_hz` apart.
    """
    min_power = _select_bins(power, bin_hz, 0, LTAS_MAX_FREQUENCY_HZ).min() + _POWER_FLOOR
    low_ratio = compute_band_mean(power, bin_hz, 0, _HFNO_SPLIT_HZ) / min_power
    high_ratio = compute_band_mean(power, bin_hz, _HFNO_SPLIT_HZ, LTAS_MAX_FREQUENCY_HZ) / min_power
    return math.log(low_ratio) / math.log(high_ratio)


@kernel
def _compute_hnrd_db(
    power: Float32Array, bin_hz: float, f0_hz: float, f0_estimate_hz: float
) -> float:
    """Return the mean level of the harmonics at 500-1500 Hz minus that of the valleys between them.

    `power` has shape (n_bins,), with bins `bin_hz` apart. `f0_hz` locates the harmonics, and the
    unrefined `f0_estimate_hz` sets the number of valleys.
    """
    first_harmonic = math.ceil(_HNRD_LOW_HZ / f0_hz)
    last_harmonic = math.floor(_HNRD_HIGH_HZ / f0_hz)
    peak_sum_db = 0.0
    for harmonic in range(first_harmonic, last_harmonic + 1):
        peak_sum_db += _find_peak_level_db(power, bin_hz, harmonic * f0_hz)

    valley_count = math.floor(_HNRD_HIGH_HZ / f0_estimate_hz) - first_harmonic
    valley_sum_db = 0.0
    for harmonic in range(first_harmonic, first_harmonic + valley_count):
        low_hz = harmonic * f0_hz + _PEAK_HALF_WIDTH_HZ
        high_hz = (harmonic + 1) * f0_hz - _PEAK_HALF_WIDTH_HZ
        valley = _select_bins(power, bin_hz, low_hz, high_hz)
        valley_sum_db += 10 * math.log10(valley.min() + _POWER_FLOOR)
    return peak_sum_db / (last_harmonic + 1 - first_harmonic) - valley_sum_db / valley_count


@kernel
def _find_peak_level_db(power: Float32Array, bin_hz: float, centre_hz: float) -> float:
    """Return the maximum level of `power`, shape (n_bins,), within 20 Hz of `centre_hz`."""
    low_hz = centre_hz - _PEAK_HALF_WIDTH_HZ
    high_hz = centre_hz + _PEAK_HALF_WIDTH_HZ
    return 10 * math.log10(_select_bins(power, bin_hz, low_hz, high_hz).max() + _POWER_FLOOR)


@kernel
def _select_bins(power: Float32Array, bin_hz: float, low_hz: float, high_hz: float) -> Float32Array:
    """Return the bins centred between `low_hz` and `high_hz`, or the next bin if there is none."""
    first_bin = math.ceil(low_hz / bin_hz)
    last_bin = max(math.floor(high_hz / bin_hz), first_bin)
    return power[first_bin : last_bin + 1]
