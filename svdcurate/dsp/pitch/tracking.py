"""F0 tracking by raw cross-correlation, as Praat defines it for voice analysis."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svdcurate.dsp.kernels.simd import LAG_BLOCK_SIZE
from svdcurate.dsp.pitch.candidates import HOPS_PER_WINDOW, find_cross_correlation_candidates
from svdcurate.dsp.pitch.peaks import SINC_WEIGHTS
from svdcurate.dsp.pitch.viterbi import PathCosts, find_best_path
from svdcurate.dsp.signal import (
    EXCERPT_SAMPLES,
    BoolArray,
    Float32Array,
    Float64Array,
    Int64Array,
    Signal,
)

# Minimum period of the pitch floor. With fewer samples, a window is shorter than three hops.
MIN_PERIOD_SAMPLES = 16
_COSTS = PathCosts()
_DEFAULT_MAX_CANDIDATES = 15  # including the unvoiced candidate
# Overlap on both sides of a block of frames. Competing Viterbi paths merge in much less time.
_CONTEXT_S = 1.0


@dataclass(frozen=True)
class FrameGrid:
    """The times of equally spaced analysis frames.

    Attributes
    ----------
    count : int
        Number of frames.
    first_time_s : float
        Centre of the first frame in seconds.
    step_s : float
        Frame step in seconds.
    """

    count: int
    first_time_s: float
    step_s: float

    @classmethod
    def fit_to_signal(
        cls, length: int, sample_rate: float, *, window_s: float, step_s: float
    ) -> FrameGrid:
        """Return the grid with as many frames as fit in a signal, centred within its duration.

        Parameters
        ----------
        length : int
            Length of the signal in samples.
        sample_rate : float
            Sample rate in Hz.
        window_s, step_s : float
            Frame duration and frame step in seconds.
        """
        duration_s = (1 / sample_rate) * length
        count = max(math.floor((duration_s - window_s) / step_s) + 1, 0)
        first_time_s = 0.5 * duration_s - 0.5 * (count * step_s) + 0.5 * step_s
        return cls(count, first_time_s, step_s)

    def get_times_s(self, start: int = 0, stop: int | None = None) -> Float64Array:
        """Return the centres of a range of frames in seconds.

        Parameters
        ----------
        start, stop : int, optional
            Range of frame indices, which may extend beyond the grid. The default is all frames.

        Returns
        -------
        times_s : float64, shape (stop - start,)
        """
        if stop is None:
            stop = self.count
        return self.first_time_s + np.arange(start, stop) * self.step_s


@dataclass(frozen=True)
class PitchTrack:
    """The F0 contour of a signal.

    Attributes
    ----------
    frames : FrameGrid
    f0_hz : float32, shape (n_frames,)
        F0 in Hz, and 0 in unvoiced frames.
    strength : float32, shape (n_frames,)
        Normalised correlation at the period of F0, and 0 in unvoiced frames.
    locally_voiced : bool, shape (n_frames,)
        Whether each frame reaches the voicing and silence thresholds, regardless of the path.
    """

    frames: FrameGrid
    f0_hz: Float32Array
    strength: Float32Array
    locally_voiced: BoolArray


def mark_overlapping_frames(
    times_s: Float64Array, half_width_s: float, intervals_s: Float64Array
) -> BoolArray:
    """Return a mask of the frames that overlap any of `intervals_s`.

    Parameters
    ----------
    times_s : float64, shape (n_frames,)
        Frame centres in seconds.
    half_width_s : float
        Half the frame duration in seconds.
    intervals_s : float64, shape (n_intervals, 2)
        Start and end of each interval in seconds, in ascending order.

    Returns
    -------
    overlaps : bool, shape (n_frames,)
    """
    n_started = np.searchsorted(intervals_s[:, 0], times_s + half_width_s)
    n_ended = np.searchsorted(intervals_s[:, 1], times_s - half_width_s)
    return np.not_equal(n_started, n_ended)


def find_runs(mask: BoolArray) -> NDArray[np.intp]:
    """Return the index ranges of the runs of true values in `mask`.

    Parameters
    ----------
    mask : bool, shape (n,)

    Returns
    -------
    runs : intp, shape (n_runs, 2)
        Start and exclusive stop of each run.
    """
    padded_mask = np.zeros(len(mask) + 2, np.bool_)
    padded_mask[1:-1] = mask
    edges = (padded_mask[1:] != padded_mask[:-1]).nonzero()[0]
    return edges.reshape(-1, 2)


def find_preceding_samples(times_s: Float64Array, sample_rate: float) -> Int64Array:
    """Return the index of the last sample at or before each time.

    Parameters
    ----------
    times_s : float64, shape (n_times,)
        Times in seconds.
    sample_rate : float
        Sample rate in Hz.

    Returns
    -------
    indices : int64, shape (n_times,)
    """
    one_based_positions = (times_s - 0.5 / sample_rate) / (1 / sample_rate) + 1.0
    return np.floor(one_based_positions).astype(np.int64) - 1


def track_pitch(signal: Signal, *, floor_hz: float, ceiling_hz: float) -> PitchTrack:
    """Track the F0 of `signal`, with a frame step of a quarter of the longest period.

    Parameters
    ----------
    signal : Signal
    floor_hz, ceiling_hz : float
        Pitch range in Hz. The ceiling is limited to the Nyquist frequency.

    Returns
    -------
    track : PitchTrack
        All frames are unvoiced if the signal is constant.
    """
    step_s = 1 / floor_hz / HOPS_PER_WINDOW
    frames = FrameGrid.fit_to_signal(
        signal.length, signal.sample_rate, window_s=2 / floor_hz, step_s=step_s
    )
    track = PitchTrack(
        frames,
        f0_hz=np.zeros(frames.count, np.float32),
        strength=np.zeros(frames.count, np.float32),
        locally_voiced=np.zeros(frames.count, np.bool_),
    )
    if signal.peak_about_mean == 0:
        return track

    ceiling_hz = min(ceiling_hz, signal.sample_rate / 2)
    frames_per_block = math.ceil(EXCERPT_SAMPLES / (step_s * signal.sample_rate))
    n_context_frames = math.ceil(_CONTEXT_S / step_s)
    for start in range(0, frames.count, frames_per_block):
        stop = start + frames_per_block
        context_start = max(start - n_context_frames, 0)
        context_stop = min(stop + n_context_frames, frames.count)
        f0_hz, strength, locally_voiced = _track_frames(
            signal, frames, context_start, context_stop, floor_hz, ceiling_hz
        )
        block = slice(start - context_start, stop - context_start)
        track.f0_hz[start:stop] = f0_hz[block]
        track.strength[start:stop] = strength[block]
        track.locally_voiced[start:stop] = locally_voiced[block]
    return track


def _track_frames(
    signal: Signal, frames: FrameGrid, start: int, stop: int, floor_hz: float, ceiling_hz: float
) -> tuple[Float32Array, Float32Array, BoolArray]:
    """Track F0 in a range of frames.

    Parameters
    ----------
    signal : Signal
    frames : FrameGrid
    start, stop : int
        Range of frame indices.
    floor_hz, ceiling_hz : float
        Pitch range in Hz.

    Returns
    -------
    f0_hz, strength, locally_voiced : shape (stop - start,)
        As in PitchTrack.
    """
    sample_rate = signal.sample_rate
    max_period = math.floor(1 / floor_hz / (1 / sample_rate))
    window_length = 2 * (max_period // 2 - 1)
    times_s = frames.get_times_s(start, stop + HOPS_PER_WINDOW)
    frame_starts = np.maximum(find_preceding_samples(times_s - 1 / floor_hz, sample_rate), 0)
    frame_centres = find_preceding_samples(times_s[:-HOPS_PER_WINDOW], sample_rate) + 1
    excerpt_start = int(frame_starts[0]) - max_period
    excerpt_stop = int(frame_starts[-1]) + 2 * max_period + 2 * LAG_BLOCK_SIZE
    excerpt = signal.read_excerpt(excerpt_start, excerpt_stop, remove_mean=True)

    min_lag = sample_rate / ceiling_hz
    lag_octaves = np.log2(np.maximum(np.arange(window_length), 1))
    lag_costs = (_COSTS.octave_cost * lag_octaves).astype(np.float32)
    max_voiced_candidates = max(_DEFAULT_MAX_CANDIDATES, math.floor(ceiling_hz / floor_hz)) - 1
    lags, correlations, candidate_counts, frame_peaks = find_cross_correlation_candidates(
        excerpt,
        frame_starts - excerpt_start,
        frame_centres - excerpt_start,
        window_length,
        max_period,
        min_lag,
        0.5 * _COSTS.voicing_threshold,
        lag_costs,
        SINC_WEIGHTS,
        max_voiced_candidates,
    )
    intensities = frame_peaks / (signal.peak_about_mean * signal.gain)
    path_lags, strength = find_best_path(
        lags, correlations, candidate_counts, intensities, min_lag, frames.step_s, _COSTS
    )
    f0_hz = np.divide(np.float32(sample_rate), path_lags, out=path_lags, where=path_lags > 0)
    is_periodic = (correlations >= _COSTS.voicing_threshold).any(axis=1)
    return f0_hz, strength, is_periodic & (intensities >= _COSTS.silence_threshold)
