"""Formant estimation by Burg's linear prediction, at the standard settings of Praat's manual."""

import math

import numpy as np

from svdcurate.dsp.kernels.frame_vectors import (
    N_LANES,
    Vector,
    allocate_vector_rows,
    broadcast_scalar,
    load_row,
    store_row,
)
from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.narrowband import NARROWBAND_BLOCK_LENGTH, Narrowband
from svdcurate.dsp.pitch.tracking import FrameGrid, mark_overlapping_frames
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array
from svdcurate.dsp.spectral.stft import build_gaussian_window, extract_frames

_LPC_ORDER = 10  # five formants
_N_REPORTED_FORMANTS = 3
_WINDOW_S = 0.05  # a Gaussian window with an effective duration of 25 ms
_STEP_S = 0.00625
_PRE_EMPHASIS_HZ = 50
# A pole this close to 0 Hz or to the Nyquist frequency models spectral slope, not a formant.
_MARGIN_HZ = 50
_ABERTH_ITERATIONS = 16  # convergence is cubic near the roots
_INITIAL_ROOT_RADIUS = 0.9
# Rotates the initial roots, in units of their spacing. Conjugate pairs could not separate.
_INITIAL_ROOT_OFFSET = 0.35
_EPSILON = 1e-30


def compute_median_formants_hz(band: Narrowband, excluded_intervals_s: Float64Array) -> list[float]:
    """Return the median frequencies of the first three formants.

    Parameters
    ----------
    band : Narrowband
        Five formants are fitted below its Nyquist frequency.
    excluded_intervals_s : float64, shape (n_intervals, 2)
        Start and end times in seconds. Frames that overlap any of these intervals are excluded.

    Returns
    -------
    formants_hz : list of float
        F1, F2 and F3 in Hz. A formant that is found in no frame is NaN.
    """
    sample_rate = band.sample_rate
    frames = FrameGrid.fit_to_signal(band.length, sample_rate, window_s=_WINDOW_S, step_s=_STEP_S)
    frames_per_block = round(NARROWBAND_BLOCK_LENGTH / sample_rate / _STEP_S)
    window = build_gaussian_window(round(_WINDOW_S * sample_rate))
    block_formants_hz: list[Float32Array] = [np.empty((0, _N_REPORTED_FORMANTS), np.float32)]
    for start in range(0, frames.count, frames_per_block):
        times_s = frames.get_times_s(start, min(start + frames_per_block, frames.count))
        times_s = times_s[~mark_overlapping_frames(times_s, _WINDOW_S / 2, excluded_intervals_s)]
        if len(times_s):
            centres = np.floor(times_s * sample_rate + 0.5).astype(np.int64)
            frame_starts = (centres - len(window) // 2).clip(0, band.length - len(window))
            block_formants_hz.append(_estimate_formants_hz(band, frame_starts, window))

    medians_hz = []
    for track_hz in np.concatenate(block_formants_hz).T:
        defined_hz = track_hz[~np.isnan(track_hz)]
        medians_hz.append(float(np.median(defined_hz)) if len(defined_hz) else math.nan)
    return medians_hz


def _estimate_formants_hz(
    band: Narrowband, frame_starts: Int64Array, window: Float32Array
) -> Float32Array:
    """Return the lowest formant frequencies of each frame.

    Parameters
    ----------
    band : Narrowband
    frame_starts : int64, shape (n_frames,)
        Index in `band` of each frame's first sample, in ascending order.
    window : float32, shape (window_length,)

    Returns
    -------
    formants_hz : float32, shape (n_frames, _N_REPORTED_FORMANTS)
        Ascending frequencies in Hz, padded with NaN.
    """
    sample_rate = band.sample_rate
    excerpt_start = max(int(frame_starts[0]) - 1, 0)
    excerpt = band[excerpt_start : int(frame_starts[-1]) + len(window)].copy()
    pre_emphasis = np.float32(math.exp(-2 * math.pi * _PRE_EMPHASIS_HZ / sample_rate))
    excerpt[1:] -= pre_emphasis * excerpt[:-1]
    real, imag = _compute_poles(excerpt, frame_starts - excerpt_start, window)
    frequencies_hz = np.arctan2(imag, real) * np.float32(sample_rate / 2 / np.pi)
    is_formant = (frequencies_hz >= _MARGIN_HZ) & (frequencies_hz <= sample_rate / 2 - _MARGIN_HZ)
    frequencies_hz[~is_formant] = np.nan
    return np.sort(frequencies_hz)[:, :_N_REPORTED_FORMANTS].copy()


@vector_kernel
def _compute_poles(
    samples: Float32Array, frame_starts: Int64Array, window: Float32Array
) -> Float32Array:
    """Return the poles of each frame's all-pole model.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    frame_starts : int64, shape (n_frames,)
        Index in `samples` of each frame's first sample.
    window : float32, shape (window_length,)

    Returns
    -------
    poles : float32, shape (2, n_frames, _LPC_ORDER)
        The real parts, then the imaginary parts. NaN for a frame of zeros.
    """
    n_frames = len(frame_starts)
    forward_errors = allocate_vector_rows(len(window))
    backward_errors = allocate_vector_rows(len(window))
    coefficients = allocate_vector_rows(_LPC_ORDER + 1)
    roots = allocate_vector_rows(2 * _LPC_ORDER)
    poles = np.empty((2, n_frames, _LPC_ORDER), np.float32)
    for first_frame in range(0, n_frames, N_LANES):
        extract_frames(samples, frame_starts, first_frame, len(window), forward_errors)
        for i in range(len(window)):
            store_row(forward_errors, i, load_row(forward_errors, i) * window[i])
            store_row(backward_errors, i, load_row(forward_errors, i))
        _run_burg_recursion(forward_errors, backward_errors, coefficients)
        _find_roots(coefficients, roots)
        for lane in range(min(N_LANES, n_frames - first_frame)):
            for row in range(2 * _LPC_ORDER):
                poles[row % 2, first_frame + lane, row // 2] = roots[row, lane]
    return poles


@vector_kernel
def _run_burg_recursion(
    forward_errors: Float32Array, backward_errors: Float32Array, coefficients: Float32Array
) -> None:
    """Compute the prediction-error filter of each frame by Burg's method.

    Parameters
    ----------
    forward_errors, backward_errors : float32, shape (window_length, N_LANES)
        Both must contain the windowed frames, and both are overwritten.
    coefficients : float32, shape (_LPC_ORDER + 1, N_LANES)
        Output: the FIR coefficients, starting with 1.
    """
    store_row(coefficients, 0, broadcast_scalar(1))
    reflection = broadcast_scalar(0)
    for order in range(1, _LPC_ORDER + 1):
        # One loop applies the previous reflection coefficient and accumulates sums for the next.
        cross_product = broadcast_scalar(0)
        forward_energy = broadcast_scalar(0)
        backward_energy = broadcast_scalar(0)
        delayed_errors = load_row(backward_errors, 0) + reflection * load_row(
            forward_errors, order - 1
        )
        for i in range(1, len(forward_errors) - order + 1):
            old_forward = load_row(forward_errors, i + order - 1)
            old_backward = load_row(backward_errors, i)
            forward = old_forward + reflection * old_backward
            backward = old_backward + reflection * old_forward
            store_row(forward_errors, i + order - 1, forward)
            store_row(backward_errors, i - 1, delayed_errors)
            cross_product += forward * delayed_errors
            forward_energy += forward * forward
            backward_energy += delayed_errors * delayed_errors
            delayed_errors = backward
        reflection = -2 * cross_product / (forward_energy + backward_energy)

        store_row(coefficients, order, broadcast_scalar(0))
        for k in range(order // 2 + 1):
            low = load_row(coefficients, k)
            high = load_row(coefficients, order - k)
            store_row(coefficients, k, low + reflection * high)
            store_row(coefficients, order - k, high + reflection * low)


@vector_kernel
def _find_roots(coefficients: Float32Array, roots: Float32Array) -> None:
    """Find all roots of each monic polynomial by Aberth's method.

    The method is Newton's, with a correction that keeps the estimates from converging to one root.

    Parameters
    ----------
    coefficients : float32, shape (_LPC_ORDER + 1, N_LANES)
        In order of descending degree.
    roots : float32, shape (2 * _LPC_ORDER, N_LANES)
        Output. Rows 2 k and 2 k + 1 are the real and imaginary parts of root k.
    """
    for k in range(_LPC_ORDER):
        angle = 2 * math.pi * (k + _INITIAL_ROOT_OFFSET) / _LPC_ORDER
        store_row(roots, 2 * k, broadcast_scalar(_INITIAL_ROOT_RADIUS * math.cos(angle)))
        store_row(roots, 2 * k + 1, broadcast_scalar(_INITIAL_ROOT_RADIUS * math.sin(angle)))
    for _ in range(_ABERTH_ITERATIONS):
        for k in range(_LPC_ORDER):
            real = load_row(roots, 2 * k)
            imag = load_row(roots, 2 * k + 1)
            newton_real, newton_imag = _compute_newton_step(coefficients, real, imag)
            # The sum of 1 / (root k - root j) over all other roots j.
            sum_real = broadcast_scalar(0)
            sum_imag = broadcast_scalar(0)
            for j in range(_LPC_ORDER):
                if j != k:
                    diff_real = real - load_row(roots, 2 * j)
                    diff_imag = imag - load_row(roots, 2 * j + 1)
                    inverse_norm = 1 / (diff_real * diff_real + diff_imag * diff_imag + _EPSILON)
                    sum_real += diff_real * inverse_norm
                    sum_imag -= diff_imag * inverse_norm
            correction_real, correction_imag = _multiply_complex(
                newton_real, newton_imag, sum_real, sum_imag
            )
            step_real, step_imag = _divide_complex(
                newton_real, newton_imag, 1 - correction_real, 0 - correction_imag
            )
            store_row(roots, 2 * k, real - step_real)
            store_row(roots, 2 * k + 1, imag - step_imag)


@vector_kernel
def _compute_newton_step(
    coefficients: Float32Array, real: Vector, imag: Vector
) -> tuple[Vector, Vector]:
    """Return the real and imaginary parts of p(z) / p'(z), evaluated by Horner's method.

    Parameters
    ----------
    coefficients : float32, shape (_LPC_ORDER + 1, N_LANES)
        The monic polynomial p, in order of descending degree.
    real, imag : Vector
        The point z.
    """
    value_real = broadcast_scalar(1)
    value_imag = broadcast_scalar(0)
    slope_real = broadcast_scalar(0)
    slope_imag = broadcast_scalar(0)
    for k in range(1, _LPC_ORDER + 1):
        slope_real, slope_imag = _multiply_complex(slope_real, slope_imag, real, imag)
        slope_real += value_real
        slope_imag += value_imag
        value_real, value_imag = _multiply_complex(value_real, value_imag, real, imag)
        value_real += load_row(coefficients, k)
    return _divide_complex(value_real, value_imag, slope_real, slope_imag)


@vector_kernel
def _multiply_complex(
    a_real: Vector, a_imag: Vector, b_real: Vector, b_imag: Vector
) -> tuple[Vector, Vector]:
    """Return the real and imaginary parts of the complex product a * b."""
    return a_real * b_real - a_imag * b_imag, a_real * b_imag + a_imag * b_real


@vector_kernel
def _divide_complex(
    a_real: Vector, a_imag: Vector, b_real: Vector, b_imag: Vector
) -> tuple[Vector, Vector]:
    """Return the real and imaginary parts of the complex quotient a / b, or 0 where b is 0."""
    inverse_norm = 1 / (b_real * b_real + b_imag * b_imag + _EPSILON)
    return _multiply_complex(a_real, a_imag, b_real * inverse_norm, 0 - b_imag * inverse_norm)
