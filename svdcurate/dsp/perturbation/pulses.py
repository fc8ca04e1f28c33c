"""Glottal pulse detection by waveform matching.

The first pulse of each voiced segment is at the absolute extremum near its midpoint. Each further
pulse, in both directions, is where the waveform correlates best with the previous pulse's period.
"""

import math

import numpy as np

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.kernels.simd import LAG_BLOCK_SIZE
from svdcurate.dsp.perturbation.waveform_matching import MIN_PULSE_DISTANCE, find_best_match
from svdcurate.dsp.pitch.tracking import PitchTrack, find_runs
from svdcurate.dsp.signal import EXCERPT_SAMPLES, Float32Array, Float64Array, Signal

# Thresholds for a pulse within a voiced segment, and for the one pulse allowed beyond each end.
# The peak ratios are relative to the recording's peak.
_MIN_INNER_CORRELATION = 0.3
_MIN_INNER_PEAK_RATIO = 0.01
_MIN_OUTER_CORRELATION = 0.7
_MIN_OUTER_PEAK_RATIO = 0.023333
_PADDING_PERIODS = 3  # longest periods of the segment, on both sides of an excerpt
_MIN_PERIOD_SAMPLES = 2
_BACKWARD = -1
_FORWARD = 1


def find_pulses(signal: Signal, track: PitchTrack) -> Float64Array:
    """Return the times of the glottal pulses in the voiced segments of `track`.

    Parameters
    ----------
    signal : Signal
    track : PitchTrack
        The pitch track of `signal`.

    Returns
    -------
    pulses_s : float64, shape (n_pulses,)
        Pulse times in seconds, in ascending order.
    """
    sample_rate = signal.sample_rate
    # All positions are fractional sample indices.
    first_centre = track.frames.first_time_s * sample_rate - 0.5
    hop_length = track.frames.step_s * sample_rate
    position_arrays = [np.empty(0)]
    last_pulse = -math.inf
    for start_frame, stop_frame in find_runs(track.f0_hz > 0).tolist():
        segment_start = first_centre + (start_frame - 0.5) * hop_length
        segment_end = first_centre + (stop_frame - 0.5) * hop_length
        midpoint = (segment_start + segment_end) / 2
        period = sample_rate / _interpolate_f0(track.f0_hz, (midpoint - first_centre) / hop_length)
        anchor = _find_extremum(signal, midpoint - period / 2, midpoint + period / 2)

        min_f0_hz = track.f0_hz[start_frame:stop_frame].min()
        padding = math.ceil(_PADDING_PERIODS * sample_rate / min_f0_hz) + 2 * LAG_BLOCK_SIZE
        backward_pulses = _track_pulses(
            signal, track, anchor, segment_start, padding, last_pulse, _BACKWARD
        )
        forward_pulses = _track_pulses(
            signal, track, anchor, segment_end, padding, -math.inf, _FORWARD
        )
        if len(forward_pulses):
            last_pulse = forward_pulses[-1]
        position_arrays += [backward_pulses, np.array([anchor]), forward_pulses]
    return (np.unique(np.concatenate(position_arrays)) + 0.5) / sample_rate


def _find_extremum(signal: Signal, start_position: float, end_position: float) -> float:
    """Return the position of the absolute extremum of `signal` between two positions.

    All positions are fractional sample indices.
    """
    start = max(math.floor(start_position), 0)
    stop = min(math.ceil(end_position) + 1, signal.length)
    return start + _interpolate_extremum(signal.read_excerpt(start, stop))


def _track_pulses(
    signal: Signal,
    track: PitchTrack,
    position: float,
    boundary: float,
    padding: int,
    last_pulse: float,
    direction: int,
) -> Float64Array:
    """Find the pulses from `position` to one end of a voiced segment, one excerpt at a time.

    Parameters
    ----------
    signal : Signal
    track : PitchTrack
    position, boundary : float
        Fractional sample indices of the initial pulse, and of the segment's start or end.
    padding : int
        Number of extra samples to read on both sides of an excerpt.
    last_pulse : float
        Fractional sample index of the last pulse of an earlier segment, or -inf. New pulses must
        be more than MIN_PULSE_DISTANCE periods after it.
    direction : {-1, 1}
        Whether to search backward or forward in time.

    Returns
    -------
    positions : float64, shape (n_pulses,)
        Fractional sample indices in the order of the search, without the initial pulse.
    """
    sample_rate = signal.sample_rate
    frame_grid = (
        track.frames.first_time_s * sample_rate - 0.5,
        track.frames.step_s * sample_rate,
        float(sample_rate),
    )
    dc_offset = np.float32(signal.mean * signal.gain)
    position_arrays = []
    is_finished = False
    while not is_finished:
        target = position + direction * min(abs(boundary - position) + 1, EXCERPT_SAMPLES)
        excerpt_start = math.floor(min(position, target)) - padding
        excerpt = signal.read_excerpt(excerpt_start, math.ceil(max(position, target)) + padding)
        # Praat correlates the samples with their DC offset. It is subtracted here and added back
        # in float64, because float32 rounding errors of a large offset would mask a quiet voice.
        excerpt -= dc_offset
        excerpt_info = (excerpt_start, signal.length, float(dc_offset), signal.peak * signal.gain)
        pulses, position, is_finished = _track_pulses_in_excerpt(
            excerpt,
            excerpt_info,
            track.f0_hz,
            frame_grid,
            position,
            boundary,
            target,
            last_pulse,
            direction,
            padding,
        )
        position_arrays.append(pulses.copy())
        del excerpt, pulses  # free both per-sample buffers before the next excerpt is allocated
    return np.concatenate(position_arrays)


@kernel
def _track_pulses_in_excerpt(
    excerpt: Float32Array,
    excerpt_info: tuple[int, int, float, float],
    f0_hz: Float32Array,
    frame_grid: tuple[float, float, float],
    position: float,
    boundary: float,
    target: float,
    last_pulse: float,
    direction: int,
    padding: int,
) -> tuple[Float64Array, float, bool]:
    """Find the pulses from `position` until `target` or the end of the voiced segment.

    Parameters
    ----------
    excerpt : float32, shape (n_samples,)
        Scaled samples minus their DC offset, from `padding` samples before the searched range to
        `padding` samples after it.
    excerpt_info : tuple
        Index in the signal of `excerpt[0]`, length of the signal in samples, and the signal's
        scaled DC offset and peak amplitude.
    f0_hz : float32, shape (n_frames,)
        F0 in Hz, and 0 in unvoiced frames.
    frame_grid : tuple
        Centre of the first frame and hop length, both in samples, and sample rate in Hz.
    position, boundary, last_pulse, direction, padding
        As in `_track_pulses`.
    target : float
        Fractional sample index at which the search in this excerpt stops.

    Returns
    -------
    positions : float64, shape (n_pulses,)
        Fractional sample indices of the pulses, as a view of a larger buffer.
    position : float
        Fractional sample index from which to continue.
    is_finished : bool
        Whether the search has reached the end of the segment.
    """
    excerpt_start, signal_length, dc_offset, signal_peak = excerpt_info
    first_centre, hop_length, sample_rate = frame_grid
    max_period = (padding - 2 * LAG_BLOCK_SIZE) / 2  # a longer period would read past the padding
    positions = np.empty(int(abs(target - position)) + 2)
    n_pulses = 0
    products = np.empty(padding, np.float32)
    scratch = np.empty((2, padding))

    while direction * (target - position) > 0:
        period = sample_rate / _interpolate_f0(f0_hz, (position - first_centre) / hop_length)
        if not _MIN_PERIOD_SAMPLES <= period <= max_period or n_pulses == len(positions):
            return positions[:n_pulses], position, True
        shift, correlation, local_peak = find_best_match(
            excerpt,
            excerpt_start,
            signal_length,
            dc_offset,
            position,
            period,
            direction,
            products,
            scratch,
        )
        if direction * shift >= 1:
            position += shift
        else:
            position += direction * period

        is_outside = direction * (position - boundary) > 0
        if is_outside:
            is_correlated = correlation > _MIN_OUTER_CORRELATION
            has_valid_peak = local_peak > _MIN_OUTER_PEAK_RATIO * signal_peak
        else:
            is_correlated = correlation > _MIN_INNER_CORRELATION
            has_valid_peak = local_peak > _MIN_INNER_PEAK_RATIO * signal_peak or local_peak == 0
        if is_correlated and has_valid_peak and position - last_pulse > MIN_PULSE_DISTANCE * period:
            positions[n_pulses] = position
            n_pulses += 1
        if is_outside:
            return positions[:n_pulses], position, True
    return positions[:n_pulses], position, False


@kernel
def _interpolate_f0(f0_hz: Float32Array, frame: float) -> float:
    """Return F0 in Hz at a fractional frame index, interpolated linearly between voiced frames.

    Parameters
    ----------
    f0_hz : float32, shape (n_frames,)
        F0 in Hz, and 0 in unvoiced frames.
    frame : float

    Returns
    -------
    f0_hz : float
        NaN if the nearest frame is unvoiced or outside the track.
    """
    left_frame = math.floor(frame)
    if frame - left_frame < 0.5:
        near_frame = left_frame
        far_frame = left_frame + 1
    else:
        near_frame = left_frame + 1
        far_frame = left_frame
    if not 0 <= near_frame < len(f0_hz) or f0_hz[near_frame] == 0:
        return math.nan
    near_hz = float(f0_hz[near_frame])
    if not 0 <= far_frame < len(f0_hz) or f0_hz[far_frame] == 0:
        return near_hz
    return near_hz + abs(frame - near_frame) * (float(f0_hz[far_frame]) - near_hz)


@kernel
def _interpolate_extremum(samples: Float32Array) -> float:
    """Return the fractional index of the maximum absolute value, by parabolic interpolation.

    Parameters
    ----------
    samples : float32, shape (n_samples,)

    Returns
    -------
    position : float
        The midpoint of `samples` if they are constant.
    """
    min_index = np.argmin(samples)
    max_index = np.argmax(samples)
    if samples[min_index] == samples[max_index]:
        return (len(samples) - 1) / 2
    index = min_index if abs(samples[min_index]) > abs(samples[max_index]) else max_index
    if index == 0 or index == len(samples) - 1:
        return float(index)
    left = float(samples[index - 1])
    centre = float(samples[index])
    right = float(samples[index + 1])
    return float(index + 0.5 * (right - left) / (2 * centre - left - right))
