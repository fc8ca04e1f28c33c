"""Frame analysis for the first pass: low-pass filtered autocorrelation and pitch candidates."""

import math
from typing import NamedTuple

import numpy as np
from numpy import uintp
from scipy import fft

from svdcurate.dsp.kernels.frame_vectors import (
    N_LANES,
    allocate_vector_rows,
    broadcast_scalar,
    load_row,
    select_max,
    store_row,
)
from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.narrowband import NARROWBAND_SAMPLE_RATE
from svdcurate.dsp.pitch.peaks import LAG_PADDING, SINC_WEIGHTS, find_strongest_peaks, refine_peak
from svdcurate.dsp.pitch.viterbi import PathCosts
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array
from svdcurate.dsp.spectral.stft import (
    FftPlan,
    apply_cosine_transform,
    apply_window,
    build_fft_plan,
    compute_power_spectra,
    extract_frames,
)

# The search range is slightly wider than the documented range of 50 to 1,000 Hz.
FIRST_PASS_FLOOR_HZ = 48.0
FIRST_PASS_CEILING_HZ = 1100.0
MIN_LAG = NARROWBAND_SAMPLE_RATE / FIRST_PASS_CEILING_HZ
_MAX_LAG = NARROWBAND_SAMPLE_RATE / FIRST_PASS_FLOOR_HZ
WINDOW_LENGTH = 600  # samples: three periods of 50 Hz
HOP_LENGTH = 150  # samples: 15 ms
PATH_COSTS = PathCosts(silence_threshold=0.08, voicing_threshold=0.25, octave_cost=0.12)

_FFT_SIZE = 1024
_N_LAGS = 216
_MAX_CANDIDATES = 24
_MIN_FRAME_ENERGY = 1e-30
_BAND_ENERGY_FLOOR = 1e-20
# Aspiration noise that excites the first formant is also periodic, above 400 Hz, but the resonance
# decays within 8 ms. The strength of a candidate above 400 Hz is therefore limited to the
# correlation at the multiple of its lag that is nearest to 8 ms.
_MAX_RESONANCE_LAG = 25  # samples: 400 Hz
_RESONANCE_DECAY_LAG = 80  # samples: 8 ms
_LOW_BAND_START_BIN = 6  # 60 Hz
_HIGH_BAND_START_BIN = 52  # 500 Hz
_HIGH_PASS_HZ = 70
_LOW_PASS_HZ = 300

BIN_FREQUENCIES_HZ = np.arange(_FFT_SIZE // 2 + 1) * (NARROWBAND_SAMPLE_RATE / _FFT_SIZE)
_FFT_PLAN = build_fft_plan(_FFT_SIZE)
_WINDOW = np.hanning(WINDOW_LENGTH + 2)[1:-1].astype(np.float32)
_WINDOW_CORRELATION = fft.irfft(np.abs(fft.rfft(_WINDOW, _FFT_SIZE)) ** 2)[: _N_LAGS + 1]
# The high-pass filter attenuates rumble and mains hum, which the low-pass filter would emphasise.
_HIGH_PASS_GAIN = (BIN_FREQUENCIES_HZ**2 / (BIN_FREQUENCIES_HZ**2 + _HIGH_PASS_HZ**2)) ** 2
_LOW_PASS_ATTENUATION = (1 + (BIN_FREQUENCIES_HZ / _LOW_PASS_HZ) ** 2) ** 2
_POWER_WEIGHTS = (_HIGH_PASS_GAIN / _LOW_PASS_ATTENUATION).astype(np.float32)
_LAG_COSTS = (PATH_COSTS.octave_cost * np.log2(np.arange(_N_LAGS) + 1)).astype(np.float32)


class FrameAnalysis(NamedTuple):
    """The pitch candidates and levels of consecutive frames.

    Attributes
    ----------
    lags, correlations : float32, shape (n_frames, max_candidates)
        Candidate lags in samples and their normalised autocorrelations, padded with zeros.
    strengths : float32, shape (n_frames, max_candidates)
        `correlations`, reduced for candidates that may be formant resonances.
    candidate_counts : int64, shape (n_frames,)
    peaks : float32, shape (n_frames,)
        Maximum absolute deviation from the frame's mean, in the middle third of each frame.
    timbre_db : float64, shape (n_frames,)
        Ratio in dB of the energy above 500 Hz to the energy from 60 to 500 Hz.
    """

    lags: Float32Array
    correlations: Float32Array
    strengths: Float32Array
    candidate_counts: Int64Array
    peaks: Float32Array
    timbre_db: Float64Array


def analyze_frames(
    samples: Float32Array, n_frames: int, power_spectrum: Float64Array
) -> FrameAnalysis:
    """Compute the pitch candidates and levels of the first `n_frames` frames of `samples`.

    Parameters
    ----------
    samples : float32, shape ((n_frames - 1) * HOP_LENGTH + WINDOW_LENGTH,)
        Samples at NARROWBAND_SAMPLE_RATE.
    n_frames : int
    power_spectrum : float64, shape (len(BIN_FREQUENCIES_HZ),)
        The frames' power spectra are added to it in place.

    Returns
    -------
    analysis : FrameAnalysis
    """
    frame_starts = np.arange(n_frames) * HOP_LENGTH
    autocorrelations, peaks, timbre_db = _compute_autocorrelations(
        samples, frame_starts, _FFT_PLAN, power_spectrum
    )
    lags, correlations, strengths, candidate_counts = _find_candidates(
        autocorrelations, _LAG_COSTS, SINC_WEIGHTS
    )
    return FrameAnalysis(lags, correlations, strengths, candidate_counts, peaks, timbre_db)


@vector_kernel
def _compute_autocorrelations(
    samples: Float32Array, frame_starts: Int64Array, plan: FftPlan, power_spectrum: Float64Array
) -> tuple[Float32Array, Float32Array, Float64Array]:
    """Compute each frame's filtered autocorrelation, peak amplitude and band energy ratio.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    frame_starts : int64, shape (n_frames,)
        Index in `samples` of each frame's first sample.
    plan : FftPlan
        For _FFT_SIZE.
    power_spectrum : float64, shape (_FFT_SIZE // 2 + 1,)
        The frames' unfiltered power spectra are added to it in place.

    Returns
    -------
    autocorrelations : float32, shape (n_frames, _N_LAGS + 1)
        Divided by the autocorrelation of the window, but not yet by the value at lag 0.
    peaks, timbre_db : shape (n_frames,)
        As in FrameAnalysis.
    """
    n_frames = len(frame_starts)
    frames = allocate_vector_rows(_FFT_SIZE)
    spectra = allocate_vector_rows(len(power_spectrum))
    peaks = allocate_vector_rows(n_frames // N_LANES + 1)
    autocorrelations = np.empty((n_frames, _N_LAGS + 1), np.float32)
    timbre_db = np.empty(n_frames)
    band_energies = allocate_vector_rows(2)  # the low band, then the high band

    for first_frame in range(0, n_frames, N_LANES):
        batch_size = min(N_LANES, n_frames - first_frame)
        mean = extract_frames(samples, frame_starts, first_frame, WINDOW_LENGTH, frames)
        peak = broadcast_scalar(0)
        for i in range(WINDOW_LENGTH // 3, 2 * WINDOW_LENGTH // 3):
            sample = load_row(frames, i)
            peak = select_max(peak, select_max(sample - mean, mean - sample))
        store_row(peaks, first_frame // N_LANES, peak)

        apply_window(frames, mean, _WINDOW)
        compute_power_spectra(frames, plan, spectra)
        band_energies[:] = _BAND_ENERGY_FLOOR
        for k in range(len(power_spectrum)):
            for lane in range(batch_size):
                power_spectrum[k] += spectra[k, lane]
            if k >= _LOW_BAND_START_BIN:
                band = int(k >= _HIGH_BAND_START_BIN)
                store_row(band_energies, band, load_row(band_energies, band) + load_row(spectra, k))
            store_row(spectra, k, load_row(spectra, k) * _POWER_WEIGHTS[k])

        apply_cosine_transform(spectra, plan, frames)  # `spectra` now contains autocorrelations
        for lag in range(_N_LAGS + 1):
            store_row(spectra, lag, load_row(spectra, lag) / (_FFT_SIZE * _WINDOW_CORRELATION[lag]))
        for lane in range(batch_size):
            energy_ratio = band_energies[1, lane] / band_energies[0, lane]
            timbre_db[first_frame + lane] = 10 * math.log10(energy_ratio)
            for lag in range(_N_LAGS + 1):
                autocorrelations[first_frame + lane, lag] = spectra[lag, lane]
    return autocorrelations, peaks.reshape(-1)[:n_frames], timbre_db


@vector_kernel
def _find_candidates(
    autocorrelations: Float32Array, lag_costs: Float32Array, sinc_weights: Float32Array
) -> tuple[Float32Array, Float32Array, Float32Array, Int64Array]:
    """Find the peaks of each frame's autocorrelation between MIN_LAG and _MAX_LAG.

    Parameters
    ----------
    autocorrelations : float32, shape (n_frames, _N_LAGS + 1)
    lag_costs : float32, shape (_N_LAGS,)
        Penalty for each lag, used to rank the peaks.
    sinc_weights : float32, one-dimensional
        SINC_WEIGHTS.

    Returns
    -------
    lags, correlations, strengths : float32, shape (n_frames, _MAX_CANDIDATES)
    candidate_counts : int64, shape (n_frames,)
        All as in FrameAnalysis.
    """
    n_frames = len(autocorrelations)
    lags = np.zeros((n_frames, _MAX_CANDIDATES), np.float32)
    correlations = np.zeros((n_frames, _MAX_CANDIDATES), np.float32)
    strengths = np.zeros((n_frames, _MAX_CANDIDATES), np.float32)
    candidate_counts = np.zeros(n_frames, np.int64)
    correlation = np.zeros(_N_LAGS + 2 * LAG_PADDING, np.float32)
    is_peak = np.zeros(_N_LAGS, np.uint8)
    peak_lags = np.zeros(_MAX_CANDIDATES, np.int64)
    peak_strengths = np.zeros(_MAX_CANDIDATES)
    threshold = PATH_COSTS.voicing_threshold / 2

    for frame in range(n_frames):
        if not autocorrelations[frame, 0] > _MIN_FRAME_ENERGY:  # also true for NaN
            continue
        for lag in range(uintp(_N_LAGS + 1)):
            correlation[uintp(LAG_PADDING) + lag] = (
                autocorrelations[frame, lag] / autocorrelations[frame, 0]
            )
        for lag in range(1, LAG_PADDING + 1):
            correlation[LAG_PADDING - lag] = correlation[LAG_PADDING + lag]
        n_peaks = find_strongest_peaks(
            correlation, _N_LAGS, threshold, lag_costs, is_peak, peak_lags, peak_strengths
        )
        for peak in range(n_peaks):
            period, height = refine_peak(correlation, peak_lags[peak], _N_LAGS, sinc_weights)
            if not MIN_LAG < period < _MAX_LAG:
                continue
            strength = height
            if period < _MAX_RESONANCE_LAG:
                decay_index = LAG_PADDING + round(period * round(_RESONANCE_DECAY_LAG / period))
                strength = min(height, float(correlation[decay_index - 2 : decay_index + 3].max()))
            candidate = candidate_counts[frame]
            lags[frame, candidate] = period
            correlations[frame, candidate] = height
            strengths[frame, candidate] = strength
            candidate_counts[frame] += 1
    return lags, correlations, strengths, candidate_counts
