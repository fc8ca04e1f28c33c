"""MFCCs with the VOICEBOX settings of Amara & Fezari (2021): at 25 kHz, with silence removed."""

import math
from collections.abc import Iterator

import numpy as np
import soxr
from scipy import fft

from svdcurate.dsp.kernels.frame_vectors import (
    N_LANES,
    allocate_vector_rows,
    broadcast_scalar,
    load_row,
    store_row,
)
from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.segmentation.silence import compute_sustained_peak, mark_pauses
from svdcurate.dsp.signal import EXCERPT_SAMPLES, Float32Array, Float64Array, Signal
from svdcurate.dsp.spectral.stft import (
    FftPlan,
    apply_log,
    apply_window,
    build_fft_plan,
    compute_power_spectra,
    extract_frames,
)

MFCC_SAMPLE_RATE = 25_000
_N_COEFFICIENTS = 12  # without the log energy
# VOICEBOX's defaults: the largest power of two within 30 ms, 50% overlap, and 3 ln(fs) filters.
_FRAME_LENGTH = 2 ** math.floor(math.log2(0.03 * MFCC_SAMPLE_RATE))
_HOP_LENGTH = _FRAME_LENGTH // 2
_N_FILTERS = math.floor(3 * math.log(MFCC_SAMPLE_RATE))
# Any frame more than 35 dB below the sustained peak is removed, even outside a pause.
_SILENCE_RATIO = 10 ** (-35 / 20)
_MEL_CORNER_HZ = 700
_EPSILON = 1e-20


def _convert_hz_to_mel(frequency_hz: Float64Array | float) -> Float64Array:
    """Return `frequency_hz` on the mel scale, without the scale's constant factor."""
    return np.log1p(np.asarray(frequency_hz) / _MEL_CORNER_HZ)


_MEL_STEP = _convert_hz_to_mel(MFCC_SAMPLE_RATE / 2) / (_N_FILTERS + 1)
FILTER_CENTRES_HZ = _MEL_CORNER_HZ * np.expm1(np.arange(1, _N_FILTERS + 1) * _MEL_STEP)


def _build_filter_bank() -> Float32Array:
    """Return filters that are triangular on the mel scale, with a peak gain of 2.

    Returns
    -------
    filters : float32, shape (_N_FILTERS, _FRAME_LENGTH // 2 + 1)
    """
    frequencies_hz = np.arange(_FRAME_LENGTH // 2 + 1) * (MFCC_SAMPLE_RATE / _FRAME_LENGTH)
    distances = _convert_hz_to_mel(frequencies_hz) - _convert_hz_to_mel(FILTER_CENTRES_HZ)[:, None]
    return (2 * np.maximum(1 - np.abs(distances) / _MEL_STEP, 0)).astype(np.float32)


def _build_dct_matrix() -> Float32Array:
    """Return rows 1 to _N_COEFFICIENTS of the orthonormal DCT-II matrix.

    Returns
    -------
    matrix : float32, shape (_N_COEFFICIENTS, _N_FILTERS)
    """
    basis: Float32Array = fft.dct(np.eye(_N_FILTERS, dtype=np.float32), norm="ortho")
    return basis[:, 1 : _N_COEFFICIENTS + 1].T.copy()


_FILTERS = _build_filter_bank()
_FILTER_START_BINS = (_FILTERS > 0).argmax(axis=1)
_FILTER_BIN_COUNTS = (_FILTERS > 0).sum(axis=1)
_DCT_MATRIX = _build_dct_matrix()
_FFT_PLAN = build_fft_plan(_FRAME_LENGTH)
_WINDOW = np.hamming(_FRAME_LENGTH).astype(np.float32)


def compute_mfcc(signal: Signal) -> Float32Array:
    """Compute the static MFCCs of the frames that are neither silent nor in a pause.

    Parameters
    ----------
    signal : Signal
        At any sample rate, and at least one frame (20.48 ms) long.

    Returns
    -------
    statics : float32, shape (n_frames, 13)
        The natural logarithm of the frame's energy, then c1 to c12. The frame step is 10.24 ms.
    """
    block_statics = []
    pending_samples = np.empty(0, np.float32)
    for block in _iter_resampled_blocks(signal):
        if len(pending_samples):
            pending_samples = np.concatenate([pending_samples, block])
        else:
            pending_samples = block
        if len(pending_samples) >= _FRAME_LENGTH:
            statics = _compute_statics(pending_samples, signal.gain, _FFT_PLAN, _FILTERS)
            block_statics.append(statics)
            # Copy the remainder, because a view would keep the entire block in memory.
            pending_samples = pending_samples[len(statics) * _HOP_LENGTH :].copy()
    statics = np.concatenate(block_statics)

    log_energy = statics[:, 0]
    amplitudes = np.exp((log_energy - log_energy.max()) / 2, dtype=np.float64)
    step_s = _HOP_LENGTH / MFCC_SAMPLE_RATE
    is_above_threshold = amplitudes >= _SILENCE_RATIO * compute_sustained_peak(amplitudes, step_s)
    return statics[is_above_threshold & ~mark_pauses(amplitudes, step_s)]


def _iter_resampled_blocks(signal: Signal) -> Iterator[Float32Array]:
    """Yield consecutive float32 blocks of `signal` at MFCC_SAMPLE_RATE, scaled and without DC."""
    stream = soxr.ResampleStream(signal.sample_rate, MFCC_SAMPLE_RATE, 1)
    for start in range(0, signal.length, EXCERPT_SAMPLES):
        stop = min(start + EXCERPT_SAMPLES, signal.length)
        is_last = stop == signal.length
        yield stream.resample_chunk(signal.read_excerpt(start, stop, remove_mean=True), is_last)


@vector_kernel
def _compute_statics(
    samples: Float32Array, gain: float, plan: FftPlan, filters: Float32Array
) -> Float32Array:
    """Compute the log energy and cepstral coefficients of every complete frame of `samples`.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
        Samples at MFCC_SAMPLE_RATE.
    gain : float
        Factor by which `samples` were scaled. It is removed from the log energy.
    plan : FftPlan
        For _FRAME_LENGTH.
    filters : float32, shape (_N_FILTERS, _FRAME_LENGTH // 2 + 1)

    Returns
    -------
    statics : float32, shape (n_frames, _N_COEFFICIENTS + 1)
    """
    frame_starts = np.arange(0, len(samples) - _FRAME_LENGTH + 1, _HOP_LENGTH)
    n_frames = len(frame_starts)
    statics = np.empty((n_frames, _N_COEFFICIENTS + 1), np.float32)
    frames = allocate_vector_rows(_FRAME_LENGTH)
    spectra = allocate_vector_rows(_FRAME_LENGTH // 2 + 1)
    bands = allocate_vector_rows(_N_FILTERS)
    cepstra = allocate_vector_rows(_N_COEFFICIENTS + 1)  # row 0 is the energy

    for first_frame in range(0, n_frames, N_LANES):
        extract_frames(samples, frame_starts, first_frame, _FRAME_LENGTH, frames)
        apply_window(frames, broadcast_scalar(0), _WINDOW)
        energy = broadcast_scalar(_EPSILON)
        for i in range(_FRAME_LENGTH):
            energy += load_row(frames, i) * load_row(frames, i)
        store_row(cepstra, 0, energy)

        compute_power_spectra(frames, plan, spectra)
        _apply_filter_bank(spectra, filters, bands)
        apply_log(bands, _EPSILON)
        for coefficient in range(_N_COEFFICIENTS):
            total = broadcast_scalar(0)
            for band in range(_N_FILTERS):
                total += _DCT_MATRIX[coefficient, band] * load_row(bands, band)
            store_row(cepstra, coefficient + 1, total)

        for lane in range(min(N_LANES, n_frames - first_frame)):
            statics[first_frame + lane, 0] = math.log(cepstra[0, lane] / (gain * gain))
            for coefficient in range(1, _N_COEFFICIENTS + 1):
                statics[first_frame + lane, coefficient] = cepstra[coefficient, lane]
    return statics


@vector_kernel
def _apply_filter_bank(spectra: Float32Array, filters: Float32Array, bands: Float32Array) -> None:
    """Compute the weighted sum of the spectral magnitudes in each mel filter.

    Each filter covers few bins, so this is faster than a matrix product.

    Parameters
    ----------
    spectra : float32, shape (n_bins, N_LANES)
        Power spectra, which are replaced by magnitude spectra.
    filters : float32, shape (_N_FILTERS, n_bins)
    bands : float32, shape (_N_FILTERS, N_LANES)
        Output.
    """
    values = spectra.reshape(-1)
    for i in range(len(values)):
        values[i] = math.sqrt(values[i])
    for band in range(_N_FILTERS):
        start_bin = _FILTER_START_BINS[band]
        total = broadcast_scalar(0)
        for k in range(start_bin, start_bin + _FILTER_BIN_COUNTS[band]):
            total += filters[band, k] * load_row(spectra, k)
        store_row(bands, band, total)
