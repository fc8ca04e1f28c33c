"""Smoothed cepstral peak prominence (Hillenbrand & Houde 1996), at the settings of the AVQI."""

import math

import numpy as np

from svdcurate.dsp.kernels.frame_vectors import (
    N_LANES,
    Vector,
    allocate_vector_rows,
    broadcast_scalar,
    load_row,
    select_max,
    store_row,
)
from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.narrowband import NARROWBAND_BLOCK_LENGTH, NARROWBAND_SAMPLE_RATE, Narrowband
from svdcurate.dsp.pitch.tracking import FrameGrid, mark_overlapping_frames
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array
from svdcurate.dsp.spectral.cepstral_peaks import N_QUEFRENCIES, find_highest_peak, fit_trend_line
from svdcurate.dsp.spectral.stft import (
    FftPlan,
    apply_cosine_transform,
    apply_log,
    apply_window,
    build_fft_plan,
    build_gaussian_window,
    compute_power_spectra,
    extract_frames,
)

CPPS_FLOOR_HZ = 60.0
CPPS_CEILING_HZ = 330.0

_WINDOW_LENGTH = 1000  # samples: 0.1 s
_HOP_LENGTH = 20  # samples: 2 ms
_FFT_SIZE = 2 * (N_QUEFRENCIES - 1)
_FFT_PLAN = build_fft_plan(_FFT_SIZE)
_WINDOW = build_gaussian_window(_WINDOW_LENGTH)
_PRE_EMPHASIS_HZ = 50
_PRE_EMPHASIS = np.float32(math.exp(-2 * math.pi * _PRE_EMPHASIS_HZ / NARROWBAND_SAMPLE_RATE))
_EPSILON = 1e-30
_LOG_POWER_TO_DB = 10 / math.log(10)

# Smoothing averages the linearly interpolated cepstrogram over 10 ms, and over 1 ms of quefrency.
_TIME_WEIGHTS = np.array([0.125, 0.875, 1, 1, 1, 0.875, 0.125], np.float32)
_TIME_HALF_WIDTH = 3  # frames
_QUEFRENCY_HALF_WIDTH = 5  # samples


def compute_cpps_db(
    band: Narrowband, *, floor_hz: float, ceiling_hz: float, excluded_intervals_s: Float64Array
) -> float:
    """Return the mean height in dB of the smoothed cepstrum's peak above its trend line.

    Parameters
    ----------
    band : Narrowband
        At NARROWBAND_SAMPLE_RATE.
    floor_hz, ceiling_hz : float
        F0 range in Hz in which to search for the peak.
    excluded_intervals_s : float64, shape (n_intervals, 2)
        Start and end times in seconds. Frames that overlap any of these intervals are excluded.

    Returns
    -------
    cpps_db : float
        NaN if no frame remains.
    """
    half_window_s = _WINDOW_LENGTH / NARROWBAND_SAMPLE_RATE / 2
    frames = FrameGrid.fit_to_signal(
        band.signal.length,
        band.signal.sample_rate,
        window_s=2 * half_window_s,
        step_s=_HOP_LENGTH / NARROWBAND_SAMPLE_RATE,
    )
    frames_per_block = NARROWBAND_BLOCK_LENGTH // _HOP_LENGTH
    total_prominence = 0.0
    n_included = 0
    for start in range(0, frames.count, frames_per_block):
        stop = min(start + frames_per_block, frames.count)
        context_start = max(start - _TIME_HALF_WIDTH, 0)
        context_stop = min(stop + _TIME_HALF_WIDTH, frames.count)
        times_s = frames.get_times_s(context_start, context_stop)
        start_positions = (times_s - half_window_s - band.first_time_s) * NARROWBAND_SAMPLE_RATE
        band_starts = np.floor(start_positions + 0.5).astype(np.int64)
        samples, frame_starts = _read_pre_emphasised(band, band_starts)
        prominences = _compute_prominences(
            samples,
            frame_starts,
            _FFT_PLAN,
            NARROWBAND_SAMPLE_RATE / ceiling_hz,
            NARROWBAND_SAMPLE_RATE / floor_hz,
        )
        block = slice(start - context_start, stop - context_start)
        is_included = ~mark_overlapping_frames(times_s[block], half_window_s, excluded_intervals_s)
        total_prominence += float(prominences[block][is_included].sum(dtype=np.float64))
        n_included += int(is_included.sum())
    return _LOG_POWER_TO_DB * total_prominence / n_included if n_included else math.nan


def estimate_cepstral_f0_hz(
    band: Narrowband, band_starts: Int64Array, floor_hz: float, ceiling_hz: float
) -> Float32Array:
    """Estimate the F0 of frames of 0.1 s from the peak of the unsmoothed cepstrum.

    Parameters
    ----------
    band : Narrowband
        At NARROWBAND_SAMPLE_RATE.
    band_starts : int64, shape (n_frames,)
        Index in `band` of each frame's first sample, in ascending order.
    floor_hz, ceiling_hz : float
        F0 range in Hz.

    Returns
    -------
    f0_hz : float32, shape (n_frames,)
    """
    samples, frame_starts = _read_pre_emphasised(band, band_starts)
    quefrencies = _find_peak_quefrencies(
        samples,
        frame_starts,
        _FFT_PLAN,
        NARROWBAND_SAMPLE_RATE / ceiling_hz,
        NARROWBAND_SAMPLE_RATE / floor_hz,
    )
    return NARROWBAND_SAMPLE_RATE / quefrencies


def _read_pre_emphasised(
    band: Narrowband, band_starts: Int64Array
) -> tuple[Float32Array, Int64Array]:
    """Read the samples that a sequence of frames covers, and apply pre-emphasis.

    Parameters
    ----------
    band : Narrowband
    band_starts : int64, shape (n_frames,)
        Index in `band` of each frame's first sample, in ascending order.

    Returns
    -------
    samples : float32, shape (n_samples,)
        Padded with _HOP_LENGTH zeros on both sides.
    frame_starts : int64, shape (n_frames,)
        Index in `samples` of each frame's first sample.
    """
    excerpt_start = max(int(band_starts[0]) - 1, 0)
    excerpt = band[excerpt_start : int(band_starts[-1]) + _WINDOW_LENGTH]
    samples = np.zeros(len(excerpt) + 2 * _HOP_LENGTH, np.float32)
    samples[_HOP_LENGTH:-_HOP_LENGTH] = excerpt
    samples[_HOP_LENGTH + 1 : -_HOP_LENGTH] -= _PRE_EMPHASIS * excerpt[:-1]
    return samples, band_starts - excerpt_start + _HOP_LENGTH


@vector_kernel
def _compute_prominences(
    samples: Float32Array,
    frame_starts: Int64Array,
    plan: FftPlan,
    min_quefrency: float,
    max_quefrency: float,
) -> Float32Array:
    """Return the height of each smoothed cepstrum's peak above its trend line.

    A frame's scale factor cancels in this difference, so the smoothing is not normalised.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    frame_starts : int64, shape (n_frames,)
        Index in `samples` of each frame's first sample.
    plan : FftPlan
        For _FFT_SIZE.
    min_quefrency, max_quefrency : float
        Search range in samples.

    Returns
    -------
    prominences : float32, shape (n_frames,)
        Natural logarithms of power ratios.
    """
    n_frames = len(frame_starts)
    frames = allocate_vector_rows(_FFT_SIZE)
    cepstra = allocate_vector_rows(N_QUEFRENCIES)
    levels = allocate_vector_rows(N_QUEFRENCIES)
    power_history = allocate_vector_rows(2 * N_QUEFRENCIES)
    lane_mask = allocate_vector_rows(1)
    # Smoothing in time delays the output by _TIME_HALF_WIDTH frames.
    prominences = allocate_vector_rows((n_frames + _TIME_HALF_WIDTH - 1) // N_LANES + 1)
    for batch in range(len(prominences)):
        _compute_cepstra(samples, frame_starts, batch, plan, frames, cepstra)
        for lane in range(N_LANES):
            lane_mask[0, lane] = batch * N_LANES + lane < n_frames
        _smooth_cepstra_in_time(cepstra, load_row(lane_mask, 0), power_history)
        _smooth_cepstra_in_quefrency(cepstra, levels)
        apply_log(levels, _EPSILON)
        slope, intercept = fit_trend_line(levels, cepstra)
        quefrency, level = find_highest_peak(levels, min_quefrency, max_quefrency)
        store_row(prominences, batch, level - (intercept + slope * quefrency))
    return prominences.reshape(-1)[_TIME_HALF_WIDTH : _TIME_HALF_WIDTH + n_frames]


@vector_kernel
def _find_peak_quefrencies(
    samples: Float32Array,
    frame_starts: Int64Array,
    plan: FftPlan,
    min_quefrency: float,
    max_quefrency: float,
) -> Float32Array:
    """Return the quefrency at which each unsmoothed cepstrum is highest above its trend line.

    The parameters are those of `_compute_prominences`.

    Returns
    -------
    quefrencies : float32, shape (n_frames,)
        In samples.
    """
    n_frames = len(frame_starts)
    frames = allocate_vector_rows(_FFT_SIZE)
    levels = allocate_vector_rows(N_QUEFRENCIES)
    quefrencies = allocate_vector_rows((n_frames - 1) // N_LANES + 1)
    for batch in range(len(quefrencies)):
        _compute_cepstra(samples, frame_starts, batch, plan, frames, levels)
        for q in range(N_QUEFRENCIES):
            store_row(levels, q, load_row(levels, q) * load_row(levels, q))
        apply_log(levels, _EPSILON)
        slope, intercept = fit_trend_line(levels, frames[:N_QUEFRENCIES])
        for q in range(N_QUEFRENCIES):
            residual = load_row(levels, q) - (intercept + slope * q)
            store_row(levels, q, select_max(residual, broadcast_scalar(0)))
        quefrency, _ = find_highest_peak(levels, min_quefrency, max_quefrency)
        store_row(quefrencies, batch, quefrency)
    return quefrencies.reshape(-1)[:n_frames]


@vector_kernel
def _compute_cepstra(
    samples: Float32Array,
    frame_starts: Int64Array,
    batch: int,
    plan: FftPlan,
    scratch: Float32Array,
    cepstra: Float32Array,
) -> None:
    """Compute the unnormalised real cepstra of one batch of N_LANES frames.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    frame_starts : int64, shape (n_frames,)
    batch : int
        The batch starts at frame `batch * N_LANES`.
    plan : FftPlan
    scratch : float32, shape (_FFT_SIZE, N_LANES)
    cepstra : float32, shape (N_QUEFRENCIES, N_LANES)
        Output.
    """
    means = extract_frames(samples, frame_starts, batch * N_LANES, _WINDOW_LENGTH, scratch)
    apply_window(scratch, means, _WINDOW)
    compute_power_spectra(scratch, plan, cepstra)
    apply_log(cepstra, _EPSILON)
    apply_cosine_transform(cepstra, plan, scratch)


@vector_kernel
def _smooth_cepstra_in_time(
    cepstra: Float32Array, lane_mask: Vector, power_history: Float32Array
) -> None:
    """Replace `cepstra` by their power, smoothed in time and delayed by _TIME_HALF_WIDTH frames.

    Parameters
    ----------
    cepstra : float32, shape (N_QUEFRENCIES, N_LANES)
    lane_mask : Vector
        1 in the lanes that contain a frame, and 0 in those beyond the last frame.
    power_history : float32, shape (2 * N_QUEFRENCIES, N_LANES)
        State between calls, initially zero. Rows 2 q and 2 q + 1 receive the power at quefrency q
        of the previous batch and of this one.
    """
    for q in range(N_QUEFRENCIES):
        store_row(power_history, 2 * q, load_row(power_history, 2 * q + 1))
        store_row(power_history, 2 * q + 1, load_row(cepstra, q) * load_row(cepstra, q) * lane_mask)
        store_row(cepstra, q, _TIME_WEIGHTS[0] * load_row(power_history, 2 * q + 1))
    for delay in range(1, len(_TIME_WEIGHTS)):
        # Row 2 q of this shifted view is the power at quefrency q, `delay` frames earlier.
        delayed_powers = power_history.reshape(-1)[N_LANES - delay : -delay].reshape(-1, N_LANES)
        for q in range(N_QUEFRENCIES):
            total = load_row(cepstra, q) + _TIME_WEIGHTS[delay] * load_row(delayed_powers, 2 * q)
            store_row(cepstra, q, total)


@vector_kernel
def _smooth_cepstra_in_quefrency(power: Float32Array, smoothed: Float32Array) -> None:
    """Integrate `power` over _QUEFRENCY_HALF_WIDTH samples on each side, by the trapezoidal rule.

    Parameters
    ----------
    power : float32, shape (N_QUEFRENCIES, N_LANES)
    smoothed : float32, shape (N_QUEFRENCIES, N_LANES)
        Output.
    """
    full_width = 2 * _QUEFRENCY_HALF_WIDTH
    for q in range(N_QUEFRENCIES):
        first_index = max(q - _QUEFRENCY_HALF_WIDTH, 0)
        last_index = min(q + _QUEFRENCY_HALF_WIDTH, N_QUEFRENCIES - 1)
        total = 0.5 * (load_row(power, first_index) + load_row(power, last_index))
        if last_index - first_index == full_width:  # LLVM unrolls a loop of constant length
            for offset in range(1, full_width):
                total += load_row(power, first_index + offset)
        else:  # near both ends, the window is truncated and the sum is rescaled
            for row in range(first_index + 1, last_index):
                total += load_row(power, row)
            total *= full_width / (last_index - first_index)
        store_row(smoothed, q, total)
