"""F0 tracking by autocorrelation (Boersma 1993), at the settings that AVQI and ABI prescribe."""

import math
from functools import lru_cache

import numpy as np
from numpy import uintp
from scipy import fft

from svdcurate.dsp.kernels.frame_vectors import N_LANES, allocate_vector_rows, load_row, store_row
from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.pitch.peaks import (
    LAG_PADDING,
    SINC_DEPTH,
    SINC_WEIGHTS,
    find_strongest_peaks,
    refine_peak,
)
from svdcurate.dsp.pitch.tracking import FrameGrid, PitchTrack, find_preceding_samples
from svdcurate.dsp.pitch.viterbi import PathCosts, find_best_path
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array, Signal, sum_samples
from svdcurate.dsp.spectral.stft import (
    FftPlan,
    apply_cosine_transform,
    apply_window,
    build_fft_plan,
    compute_power_spectra,
    extract_frames,
)

_COSTS = PathCosts()
_PERIODS_PER_WINDOW = 3  # periods of the pitch floor
_HOPS_PER_WINDOW = 4
_MAX_VOICED_CANDIDATES = 14


def track_pitch_by_autocorrelation(
    signal: Signal, *, floor_hz: float, ceiling_hz: float
) -> PitchTrack:
    """Track the F0 of `signal` by windowed autocorrelation.

    Parameters
    ----------
    signal : Signal
        At least three periods of `floor_hz` long. All of it is read into memory.
    floor_hz, ceiling_hz : float
        Pitch range in Hz.

    Returns
    -------
    track : PitchTrack
    """
    sample_rate = signal.sample_rate
    window_s = _PERIODS_PER_WINDOW / floor_hz
    frames = FrameGrid.fit_to_signal(
        signal.length, sample_rate, window_s=window_s, step_s=window_s / _HOPS_PER_WINDOW
    )
    half_window = math.floor(window_s / (1 / sample_rate)) // 2 - 1
    max_period = math.floor(sample_rate / floor_hz)
    min_lag = sample_rate / ceiling_hz
    window, window_correlation, lag_costs, plan = _build_lookup_tables(2 * half_window)
    lags, correlations, candidate_counts, frame_peaks = _find_candidates(
        signal.read_excerpt(0, signal.length, remove_mean=True),
        find_preceding_samples(frames.get_times_s(), sample_rate) + 1 - half_window,
        max_period,
        min_lag,
        window,
        window_correlation,
        lag_costs,
        plan,
        SINC_WEIGHTS,
    )
    intensities = frame_peaks / (signal.peak_about_mean * signal.gain)
    path_lags, strength = find_best_path(
        lags, correlations, candidate_counts, intensities, min_lag, frames.step_s, _COSTS
    )
    f0_hz = np.divide(np.float32(sample_rate), path_lags, out=path_lags, where=path_lags > 0)
    is_periodic = (correlations >= _COSTS.voicing_threshold).any(axis=1)
    locally_voiced = is_periodic & (intensities >= _COSTS.silence_threshold)
    return PitchTrack(frames, f0_hz, strength, locally_voiced)


@lru_cache(maxsize=8)
def _build_lookup_tables(
    window_length: int,
) -> tuple[Float32Array, Float32Array, Float32Array, FftPlan]:
    """Precompute the arrays that depend only on `window_length`, in samples.

    Returns
    -------
    window : float32, shape (window_length,)
        Hann window.
    window_correlation : float32, shape (n_lags + SINC_DEPTH + 1,)
        Normalised autocorrelation of the window, up to the last lag that interpolation reads.
    lag_costs : float32, shape (n_lags,)
        Octave cost of each lag.
    plan : FftPlan
        Plan of an FFT that is long enough to avoid circular aliasing at those lags.
    """
    n_lags = window_length // _PERIODS_PER_WINDOW + 2
    fft_size = 1 << (window_length + n_lags + SINC_DEPTH).bit_length()
    window = np.hanning(window_length + 2)[1:-1]
    window_power = np.abs(fft.rfft(window, fft_size)) ** 2
    window_correlation = fft.irfft(window_power)[: n_lags + SINC_DEPTH + 1]
    lag_costs = _COSTS.octave_cost * np.log2(np.maximum(np.arange(n_lags), 1))
    return (
        window.astype(np.float32),
        (window_correlation / window_correlation[0]).astype(np.float32),
        lag_costs.astype(np.float32),
        build_fft_plan(fft_size),
    )


@vector_kernel
def _find_candidates(
    samples: Float32Array,
    frame_starts: Int64Array,
    max_period: int,
    min_lag: float,
    window: Float32Array,
    window_correlation: Float32Array,
    lag_costs: Float32Array,
    plan: FftPlan,
    sinc_weights: Float32Array,
) -> tuple[Float32Array, Float32Array, Int64Array, Float64Array]:
    """Find the peaks of each frame's autocorrelation, divided by that of the window.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    frame_starts : int64, shape (n_frames,)
        Index in `samples` of each frame's first sample.
    max_period : int
        Period of the pitch floor in samples.
    min_lag : float
        Period of the pitch ceiling in samples.
    window, window_correlation, lag_costs, plan
        From `_build_lookup_tables`.
    sinc_weights : float32, one-dimensional
        SINC_WEIGHTS.

    Returns
    -------
    lags, correlations : float32, shape (n_frames, _MAX_VOICED_CANDIDATES)
        Candidate lags in samples and their normalised correlations, padded with zeros.
    candidate_counts : int64, shape (n_frames,)
    frame_peaks : float64, shape (n_frames,)
        Maximum absolute windowed amplitude within half of `max_period` of each frame's centre.
    """
    n_frames = len(frame_starts)
    fft_size = len(plan.cosines)
    half_window = len(window) // 2
    n_lags = len(lag_costs)
    n_computed_lags = len(window_correlation)
    lags = np.zeros((n_frames, _MAX_VOICED_CANDIDATES), np.float32)
    correlations = np.zeros((n_frames, _MAX_VOICED_CANDIDATES), np.float32)
    candidate_counts = np.zeros(n_frames, np.int64)
    frame_peaks = np.zeros(n_frames)

    frames = allocate_vector_rows(fft_size)
    spectra = allocate_vector_rows(fft_size // 2 + 1)
    local_means = allocate_vector_rows(1)
    correlation = np.zeros(n_computed_lags + 2 * LAG_PADDING, np.float32)
    is_peak = np.zeros(n_lags // 8 * 8 + 8, np.uint8)
    peak_lags = np.zeros(_MAX_VOICED_CANDIDATES, np.int64)
    peak_strengths = np.zeros(_MAX_VOICED_CANDIDATES)
    threshold = _COSTS.voicing_threshold / 2

    for first_frame in range(0, n_frames, N_LANES):
        extract_frames(samples, frame_starts, first_frame, len(window), frames)
        for lane in range(N_LANES):
            centre = frame_starts[min(first_frame + lane, n_frames - 1)] + half_window
            local_sum = sum_samples(samples[centre - max_period : centre + max_period])
            local_means[0, lane] = local_sum / (2 * max_period)
        apply_window(frames, load_row(local_means, 0), window)

        batch_size = min(N_LANES, n_frames - first_frame)
        for i in range(half_window - max_period // 2 - 1, half_window + max_period // 2 + 1):
            for lane in range(batch_size):
                frame = first_frame + lane
                frame_peaks[frame] = max(frame_peaks[frame], abs(frames[i, lane]))

        compute_power_spectra(frames, plan, spectra)
        apply_cosine_transform(spectra, plan, frames)
        # `spectra` now contains autocorrelations. Lag 0 is the divisor, so normalise it last.
        for lag in range(n_computed_lags - 1, -1, -1):
            divisor = load_row(spectra, 0) * window_correlation[lag]
            store_row(spectra, lag, load_row(spectra, lag) / divisor)

        for lane in range(batch_size):
            if not math.isfinite(spectra[0, lane]):  # the frame has no energy
                continue
            frame = first_frame + lane
            for lag in range(uintp(n_computed_lags)):
                correlation[uintp(LAG_PADDING) + lag] = spectra[lag, uintp(lane)]
            for lag in range(1, LAG_PADDING + 1):
                correlation[LAG_PADDING - lag] = correlation[LAG_PADDING + lag]
            n_peaks = find_strongest_peaks(
                correlation, n_lags, threshold, lag_costs, is_peak, peak_lags, peak_strengths
            )
            for peak in range(n_peaks):
                refined_lag, height = refine_peak(
                    correlation, peak_lags[peak], n_computed_lags - 1, sinc_weights
                )
                if refined_lag > min_lag:
                    lags[frame, candidate_counts[frame]] = refined_lag
                    correlations[frame, candidate_counts[frame]] = height
                    candidate_counts[frame] += 1
    return lags, correlations, candidate_counts, frame_peaks
