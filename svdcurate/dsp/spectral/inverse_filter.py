"""Inverse filtering by linear prediction (LPC), which estimates the vocal tract's excitation."""

import numpy as np
from numpy import uintp

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.narrowband import NARROWBAND_SAMPLE_RATE, Narrowband
from svdcurate.dsp.pitch.tracking import FrameGrid
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array
from svdcurate.dsp.spectral.stft import build_gaussian_window

_LPC_ORDER = 13
_WINDOW_LENGTH = 600  # samples: an effective duration of 30 ms
_HOP_LENGTH = 100  # samples: 10 ms
_WINDOW = build_gaussian_window(_WINDOW_LENGTH)


def compute_lpc_residual(band: Narrowband, start: int, stop: int) -> Float32Array:
    """Filter each sample with the prediction-error filter of the nearest frame.

    Parameters
    ----------
    band : Narrowband
        At NARROWBAND_SAMPLE_RATE.
    start, stop : int
        Range of sample indices, which may extend beyond `band`.

    Returns
    -------
    residual : float32, shape (stop - start,)
        Zero at samples that are more than half a hop from the centre of every frame.
    """
    residual = np.zeros(stop - start, np.float32)
    frames = FrameGrid.fit_to_signal(
        band.signal.length,
        band.signal.sample_rate,
        window_s=_WINDOW_LENGTH / NARROWBAND_SAMPLE_RATE,
        step_s=_HOP_LENGTH / NARROWBAND_SAMPLE_RATE,
    )
    start_frame = max(start // _HOP_LENGTH - _WINDOW_LENGTH // _HOP_LENGTH, 0)
    stop_frame = min(stop // _HOP_LENGTH + 1, frames.count)
    if start_frame >= stop_frame:
        return residual
    first_centre = (frames.first_time_s - band.first_time_s) * NARROWBAND_SAMPLE_RATE
    grid_offset = int(np.ceil(first_centre - _WINDOW_LENGTH / 2))
    frame_starts = grid_offset + _HOP_LENGTH * np.arange(start_frame, stop_frame)
    excerpt_start = max(int(frame_starts[0]), 0)
    excerpt = band[excerpt_start : int(frame_starts[-1]) + _WINDOW_LENGTH]
    _filter_frames(excerpt, frame_starts - excerpt_start, _WINDOW, residual, start - excerpt_start)
    return residual


@vector_kernel
def _filter_frames(
    samples: Float32Array,
    frame_starts: Int64Array,
    window: Float32Array,
    residual: Float32Array,
    residual_start: int,
) -> None:
    """Fit a linear predictor to each frame, and inverse-filter the hop at the frame's centre.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    frame_starts : int64, shape (n_frames,)
        Index in `samples` of each frame's first sample.
    window : float32, shape (_WINDOW_LENGTH,)
    residual : float32, shape (n_output_samples,)
        Output.
    residual_start : int
        Index in `samples` that corresponds to `residual[0]`.
    """
    # The frame is float64, because float32 cannot resolve the low-power end of a steep spectrum.
    frame = np.zeros(_WINDOW_LENGTH + _LPC_ORDER)
    autocorrelation = np.empty(_LPC_ORDER + 1)
    coefficients = np.empty(_LPC_ORDER + 1)
    for frame_start in frame_starts:
        source_start = max(min(frame_start, len(samples) - _WINDOW_LENGTH), 0)
        source = samples[source_start:][:_WINDOW_LENGTH]
        mean = 0.0
        for i in range(len(source)):
            mean += source[i]
        mean /= len(source)
        for i in range(len(source)):
            frame[i] = (source[i] - mean) * window[i]

        for lag in range(_LPC_ORDER + 1):
            lagged_frame = frame[lag:]
            total = 0.0
            for i in range(_WINDOW_LENGTH):
                total += frame[i] * lagged_frame[i]
            autocorrelation[lag] = total
        _run_levinson_durbin(autocorrelation, coefficients)

        hop_start = max(frame_start + (_WINDOW_LENGTH - _HOP_LENGTH) // 2, residual_start)
        hop_stop = min(
            frame_start + (_WINDOW_LENGTH + _HOP_LENGTH) // 2, residual_start + len(residual)
        )
        filter_input = samples[hop_start - _LPC_ORDER :]
        filter_output = residual[hop_start - residual_start :]
        for index in range(uintp(max(hop_stop - hop_start, 0))):
            total = 0.0
            for lag in range(_LPC_ORDER + 1):
                total += coefficients[lag] * filter_input[index + uintp(_LPC_ORDER - lag)]
            filter_output[index] = total


@vector_kernel
def _run_levinson_durbin(autocorrelation: Float64Array, coefficients: Float64Array) -> None:
    """Compute the prediction-error filter that minimises the residual energy.

    Parameters
    ----------
    autocorrelation : float64, shape (order + 1,)
        Autocorrelation from lag 0.
    coefficients : float64, shape (order + 1,)
        Output: the FIR coefficients, starting with 1.
    """
    coefficients[:] = 0
    error = autocorrelation[0]
    coefficients[0] = 1
    for order in range(1, len(coefficients)):
        if error <= 0:
            return
        reflection = 0.0
        for k in range(order):
            reflection -= coefficients[k] * autocorrelation[order - k]
        reflection /= error
        for k in range(order // 2 + 1):
            low = coefficients[k]
            high = coefficients[order - k]
            coefficients[k] = low + reflection * high
            coefficients[order - k] = high + reflection * low
        error *= 1 - reflection * reflection
