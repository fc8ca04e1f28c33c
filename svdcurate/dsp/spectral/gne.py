"""The glottal-to-noise excitation ratio, GNE (Michaelis, Gramss & Strube 1997).

Glottal closure excites all frequencies simultaneously, so the Hilbert envelopes of different bands
are correlated. Those of turbulent noise are not. GNE is the maximum correlation of two bands.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from svdcurate.dsp.kernels.frame_vectors import (
    N_LANES,
    allocate_vector_rows,
    broadcast_scalar,
    load_row,
    store_row,
)
from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.narrowband import (
    NARROWBAND_BLOCK_LENGTH,
    NARROWBAND_SAMPLE_RATE,
    Complex64Array,
    Narrowband,
)
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array, Signal
from svdcurate.dsp.spectral.inverse_filter import compute_lpc_residual
from svdcurate.dsp.spectral.stft import FftPlan, apply_complex_fft, build_fft_plan

# In a shorter signal, edge effects and chance correlations give noise a high GNE.
_MIN_DURATION_S = 0.2
_BANDWIDTH_HZ = 1000
_BAND_STEP_HZ = 80
_BAND_CENTRES_HZ = np.arange(500, 4501, _BAND_STEP_HZ)
# Minimum difference of two compared bands' indices. Closer bands are correlated even for noise.
_MIN_BAND_DISTANCE = math.ceil(_BANDWIDTH_HZ / 2 / _BAND_STEP_HZ)

_FFT_SIZE = 2048
_GUARD_LENGTH = 64  # samples at each end of a frame, in which a band filter's ringing decays
_HOP_LENGTH = _FFT_SIZE - 2 * _GUARD_LENGTH
_DECIMATION = 4  # envelopes are sampled at 2.5 kHz
_ENVELOPE_FFT_PLAN = build_fft_plan(2 * _FFT_SIZE // _DECIMATION)

# Products are computed at lags of -1, 0 and 1 envelope samples. These weights interpolate them
# quadratically at _LAGS, which cover -0.3 to 0.3 ms.
_N_COMPUTED_LAGS = 3
_LAGS = np.arange(-3, 4) / _DECIMATION
_LAG_WEIGHTS = np.stack([_LAGS * (_LAGS - 1) / 2, 1 - _LAGS**2, _LAGS * (_LAGS + 1) / 2], axis=1)

# Each lane of a vector stores one band, and N_LANES bands form a group. The padding bands come
# first, where they occur in the fewest pairs.
_N_PADDING_BANDS = -len(_BAND_CENTRES_HZ) % N_LANES
_N_BANDS = _N_PADDING_BANDS + len(_BAND_CENTRES_HZ)
_LOWER_BANDS, _UPPER_BANDS = np.add(
    np.triu_indices(len(_BAND_CENTRES_HZ), _MIN_BAND_DISTANCE), _N_PADDING_BANDS
)


def _build_band_filters() -> tuple[Int64Array, Float32Array]:
    """Return the Hann-shaped frequency response of each band.

    Returns
    -------
    bins : int64, shape (n_groups, bins_per_band, N_LANES)
        Indices of the FFT bins that each band covers.
    weights : float32, shape (n_groups, bins_per_band, N_LANES)
        Gain at those bins.
    """
    centres_hz = np.pad(_BAND_CENTRES_HZ, (_N_PADDING_BANDS, 0), "edge").reshape(-1, 1, N_LANES)
    first_bins = (centres_hz - _BANDWIDTH_HZ // 2) * _FFT_SIZE // NARROWBAND_SAMPLE_RATE
    bins_per_band = _BANDWIDTH_HZ * _FFT_SIZE // NARROWBAND_SAMPLE_RATE + 2
    bins = first_bins + np.arange(bins_per_band).reshape(-1, 1)
    frequencies_hz = bins * NARROWBAND_SAMPLE_RATE / _FFT_SIZE
    relative_offsets = np.clip((frequencies_hz - centres_hz) / _BANDWIDTH_HZ, -0.5, 0.5)
    return bins, (np.cos(np.pi * relative_offsets) ** 2).astype(np.float32)


_BAND_BINS, _BAND_WEIGHTS = _build_band_filters()


def compute_gne(signal: Signal) -> float:
    """Resample `signal` and return its GNE. See `compute_narrowband_gne`."""
    return compute_narrowband_gne(Narrowband(signal))


def compute_narrowband_gne(band: Narrowband) -> float:
    """Return the GNE of a resampled signal.

    Parameters
    ----------
    band : Narrowband
        At NARROWBAND_SAMPLE_RATE.

    Returns
    -------
    gne : float
        From 0 to 1. NaN if the signal is shorter than 0.2 s, its original sample rate is below
        10 kHz, or the envelope of a band is constant.
    """
    if band.signal.sample_rate < NARROWBAND_SAMPLE_RATE or band.signal.duration_s < _MIN_DURATION_S:
        return math.nan
    moments = np.zeros((2, _N_BANDS))
    products = np.zeros((_N_COMPUTED_LAGS, _N_BANDS, _N_BANDS))
    n_samples = 0  # per envelope
    max_block_length = NARROWBAND_BLOCK_LENGTH // _HOP_LENGTH * _HOP_LENGTH
    for start in range(0, band.length, max_block_length):
        block_length = min(max_block_length, band.length - start)
        padded_stop = start + math.ceil(block_length / _HOP_LENGTH) * _HOP_LENGTH
        residual = compute_lpc_residual(band, start - _GUARD_LENGTH, padded_stop + _GUARD_LENGTH)
        spectra = fft.rfft(sliding_window_view(residual, _FFT_SIZE)[::_HOP_LENGTH])
        envelope_length = block_length // _DECIMATION
        _accumulate_envelope_statistics(
            spectra,
            envelope_length,
            _BAND_BINS,
            _BAND_WEIGHTS,
            _ENVELOPE_FFT_PLAN,
            moments,
            products,
        )
        n_samples += envelope_length

    # Variances and covariances are not divided by `n_samples`, which cancels in the correlation.
    sums, sums_of_squares = moments
    variances = sums_of_squares - sums**2 / n_samples
    if variances.min() <= 0:
        return math.nan
    pair_products = products[:, _LOWER_BANDS, _UPPER_BANDS]
    max_products = np.einsum("ij,jk", _LAG_WEIGHTS, pair_products).max(axis=0)
    covariances = max_products - sums[_LOWER_BANDS] * sums[_UPPER_BANDS] / n_samples
    correlations = covariances / np.sqrt(variances[_LOWER_BANDS] * variances[_UPPER_BANDS])
    return min(float(correlations.max()), 1.0)


@vector_kernel
def _accumulate_envelope_statistics(
    spectra: Complex64Array,
    n_samples: int,
    bins: Int64Array,
    weights: Float32Array,
    plan: FftPlan,
    moments: Float64Array,
    products: Float64Array,
) -> None:
    """Add the sums, sums of squares and lagged products of the band envelopes to running totals.

    Parameters
    ----------
    spectra : complex64, shape (n_frames, _FFT_SIZE // 2 + 1)
        Spectra of overlapping frames of the LPC residual.
    n_samples : int
        Number of envelope samples to include, which excludes the padding of the last frame.
    bins, weights : shape (n_groups, bins_per_band, N_LANES)
        From `_build_band_filters`.
    plan : FftPlan
        _ENVELOPE_FFT_PLAN.
    moments : float64, shape (2, _N_BANDS)
        Sums and sums of squares, updated in place.
    products : float64, shape (_N_COMPUTED_LAGS, _N_BANDS, _N_BANDS)
        Sums of products by lag, lower band and upper band, updated in place.
    """
    n_groups = len(bins)
    hop_length = _HOP_LENGTH // _DECIMATION
    padded_length = hop_length + 2
    scratch = allocate_vector_rows(2 * _FFT_SIZE // _DECIMATION)
    envelope_rows = allocate_vector_rows(n_groups * padded_length)
    envelopes = envelope_rows.reshape(n_groups, padded_length, N_LANES)
    for frame in range(len(spectra)):
        length = min(hop_length, n_samples - frame * hop_length)
        for group in range(n_groups):
            _compute_envelopes(
                spectra[frame], bins[group], weights[group], plan, scratch, envelopes[group]
            )
            _accumulate_group_statistics(envelopes, group, length, moments, products)


@vector_kernel
def _compute_envelopes(
    spectrum: Complex64Array,
    bins: Int64Array,
    weights: Float32Array,
    plan: FftPlan,
    scratch: Float32Array,
    envelopes: Float32Array,
) -> None:
    """Compute the decimated Hilbert envelopes of one group of bands in one frame.

    Parameters
    ----------
    spectrum : complex64, shape (_FFT_SIZE // 2 + 1,)
    bins, weights : shape (bins_per_band, N_LANES)
        The group's filters.
    plan : FftPlan
        _ENVELOPE_FFT_PLAN.
    scratch : float32, shape (2 * _FFT_SIZE // _DECIMATION, N_LANES)
    envelopes : float32, shape (_HOP_LENGTH // _DECIMATION + 2, N_LANES)
        Output. The first and last rows are within the guard intervals.
    """
    for k in range(len(bins)):
        for lane in range(N_LANES):
            value = spectrum[np.uintp(min(bins[k, lane], len(spectrum) - 1))]
            scratch[2 * k, lane] = value.real
            scratch[2 * k + 1, lane] = value.imag
    # Conjugate the spectrum, so that the forward FFT gives the magnitudes of the inverse FFT.
    for k in range(len(bins)):
        store_row(scratch, 2 * k, load_row(scratch, 2 * k) * load_row(weights, k))
        store_row(scratch, 2 * k + 1, 0 - load_row(scratch, 2 * k + 1) * load_row(weights, k))
    for row in range(2 * len(bins), len(scratch)):
        store_row(scratch, row, broadcast_scalar(0))
    apply_complex_fft(scratch, plan)
    for i in range(len(envelopes)):
        row = 2 * plan.bit_reversed[i + _GUARD_LENGTH // _DECIMATION - 1]
        real = load_row(scratch, row)
        imag = load_row(scratch, row + 1)
        store_row(envelopes, i, real * real + imag * imag)
    values = envelopes.reshape(-1)
    for i in range(len(values)):
        values[i] = np.sqrt(values[i])


@vector_kernel
def _accumulate_group_statistics(
    envelopes: Float32Array, group: int, length: int, moments: Float64Array, products: Float64Array
) -> None:
    """Accumulate the moments of one group of bands, and its products with each lower band.

    Parameters
    ----------
    envelopes : float32, shape (n_groups, _HOP_LENGTH // _DECIMATION + 2, N_LANES)
        One frame's envelopes, which must be computed up to and including `group`.
    group : int
    length : int
        Number of envelope samples to include, starting at row 1.
    moments, products : float64
        As in `_accumulate_envelope_statistics`.
    """
    upper_envelopes = envelopes[group]
    first_band = group * N_LANES
    sums = allocate_vector_rows(_N_COMPUTED_LAGS)

    total = broadcast_scalar(0)
    sum_of_squares = broadcast_scalar(0)
    for i in range(1, length + 1):
        values = load_row(upper_envelopes, i)
        total += values
        sum_of_squares += values * values
    store_row(sums, 0, total)
    store_row(sums, 1, sum_of_squares)
    for lane in range(N_LANES):
        moments[0, first_band + lane] += sums[0, lane]
        moments[1, first_band + lane] += sums[1, lane]

    for lower_band in range(_N_PADDING_BANDS, first_band + N_LANES - _MIN_BAND_DISTANCE):
        lower_envelopes = envelopes[lower_band // N_LANES]
        lower_lane = np.uintp(lower_band % N_LANES)
        negative_lag_sum = broadcast_scalar(0)
        zero_lag_sum = broadcast_scalar(0)
        positive_lag_sum = broadcast_scalar(0)
        for i in range(length):
            lower_value = lower_envelopes[np.uintp(i + 1), lower_lane]
            negative_lag_sum += load_row(upper_envelopes, i) * lower_value
            zero_lag_sum += load_row(upper_envelopes, i + 1) * lower_value
            positive_lag_sum += load_row(upper_envelopes, i + 2) * lower_value
        store_row(sums, 0, negative_lag_sum)
        store_row(sums, 1, zero_lag_sum)
        store_row(sums, 2, positive_lag_sum)
        for lag in range(_N_COMPUTED_LAGS):
            for lane in range(N_LANES):
                products[lag, lower_band, first_band + lane] += sums[lag, lane]
