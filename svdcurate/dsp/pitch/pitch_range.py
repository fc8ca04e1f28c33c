"""Estimation of the pitch floor and ceiling with which to measure a recording."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.pitch.first_pass import (
    BIN_FREQUENCIES_HZ,
    FIRST_PASS_CEILING_HZ,
    FirstPass,
    is_mains_frequency,
)
from svdcurate.dsp.pitch.tracking import MIN_PERIOD_SAMPLES
from svdcurate.dsp.signal import BoolArray, Float32Array, Float64Array, Int64Array

# The range allows for vibrato and onsets, but excludes half and twice the F0.
_FLOOR_RATIO = 0.7
_CEILING_RATIO = 1.4
_RANGE_STEP_HZ = 5
_F0_QUANTILES = (0.02, 0.5, 0.98)
# Lags that interpolation needs beyond the period. They limit the floor of high voices at low
# sample rates.
_INTERPOLATION_LAGS = 8
_MAX_GLIDE_RATIO = 1.3  # a larger F0 ratio between frames or segments is a discontinuity
_MIN_VOICED_FRAMES = 4
_MIN_NOTE_S = 0.2
_MIN_NOTE_INTENSITY_RATIO = 0.25  # relative to the most intense selected segment
_MAX_HUM_INTENSITY = 0.4  # a voice at 50 or 60 Hz has a higher intensity
# Fractions of the voiced frames, weighted by intensity.
_MIN_SUBHARMONIC_FRACTION = 0.25
_MIN_HIGHER_PITCH_FRACTION = 0.25
_MAX_EXCLUDED_FRACTION = 0.15
_MAX_STRONG_HARMONIC_FRACTION = 0.5
_STRONG_SUBHARMONIC_GAIN = 0.04
_MODERATE_HARMONIC_STRENGTH = 0.25
_STRONG_HARMONIC_STRENGTH = 0.6
# The first pass reports an F0 above its ceiling as a half or a third of it, so above this value.
_MIN_SUBMULTIPLE_HZ = 300
_MIN_PARTIAL_POWER_RATIO = 0.01  # relative to the strongest partial
_FIRST_PARTIAL_BIN = 20  # 200 Hz, above hum and rumble


@dataclass(frozen=True)
class PitchRange:
    """The estimated pitch range of a recording.

    Attributes
    ----------
    floor_hz, ceiling_hz : float
        Limits in Hz for F0 tracking.
    median_hz : float
        Median first-pass F0 in Hz of the frames that determine the range.
    is_ambiguous : bool
        Whether the range may be in the wrong octave.
    has_subharmonics : bool
        Whether a large fraction of the voiced frames have strong subharmonics.
    """

    floor_hz: float
    ceiling_hz: float
    median_hz: float
    is_ambiguous: bool
    has_subharmonics: bool


class _VoicedSegments(NamedTuple):
    """Runs of consecutive voiced frames without an F0 discontinuity.

    `frame_labels` has shape (n_voiced,), and gives the segment index of each voiced frame. The
    other fields have shape (n_segments,).
    """

    frame_labels: Int64Array
    frame_counts: Float64Array
    min_f0_hz: Float64Array
    max_f0_hz: Float64Array
    mean_intensity: Float64Array
    mean_harmonic_strength: Float64Array
    mean_subharmonic_gain: Float64Array


def find_pitch_range(first_pass: FirstPass, sample_rate: float) -> PitchRange | None:
    """Estimate the pitch range from the first pass, ignoring its octave errors.

    Parameters
    ----------
    first_pass : FirstPass
    sample_rate : float
        Sample rate in Hz of the signal in which F0 will be tracked.

    Returns
    -------
    pitch_range : PitchRange or None
        None if fewer than four frames are voiced, excluding pauses and hum.
    """
    is_hum = is_mains_frequency(first_pass.f0_hz) & (first_pass.intensity < _MAX_HUM_INTENSITY)
    frame_indices = np.flatnonzero((first_pass.f0_hz > 0) & ~(first_pass.is_pause | is_hum))
    if len(frame_indices) < _MIN_VOICED_FRAMES:
        return None
    f0_hz = first_pass.f0_hz[frame_indices]
    intensity = first_pass.intensity[frame_indices]
    harmonic_strength = first_pass.harmonic_strength[frame_indices]
    subharmonic_gain = first_pass.subharmonic_gain[frame_indices]
    weights = np.minimum(intensity, 1)
    weights /= weights.sum()
    f0_order = f0_hz.argsort()

    is_in_range = _mark_frames_in_range(
        frame_indices,
        f0_hz,
        intensity,
        harmonic_strength,
        subharmonic_gain,
        f0_order,
        weights,
        first_pass.frames.step_s,
    )
    sorted_f0_hz = f0_hz[f0_order[is_in_range[f0_order]]]
    low_hz, median_hz, high_hz = (
        float(sorted_f0_hz[math.ceil(quantile * len(sorted_f0_hz)) - 1])
        for quantile in _F0_QUANTILES
    )
    f0_above_ceiling_hz = None
    if median_hz > _MIN_SUBMULTIPLE_HZ:
        f0_above_ceiling_hz = _find_f0_above_ceiling(first_pass.power_spectrum)
    if f0_above_ceiling_hz is not None:
        low_hz = median_hz = high_hz = f0_above_ceiling_hz

    is_below_range = ~is_in_range & (f0_hz < low_hz)
    is_subharmonic = (subharmonic_gain > _STRONG_SUBHARMONIC_GAIN) | is_below_range
    has_strong_harmonic = is_in_range & (harmonic_strength > _STRONG_HARMONIC_STRENGTH)
    is_ambiguous = (
        f0_above_ceiling_hz is not None
        or weights[~is_in_range].sum() > _MAX_EXCLUDED_FRACTION
        or weights[has_strong_harmonic].sum() > _MAX_STRONG_HARMONIC_FRACTION
    )
    floor_hz, ceiling_hz = compute_floor_and_ceiling(low_hz, high_hz, sample_rate)
    return PitchRange(
        floor_hz,
        ceiling_hz,
        median_hz,
        is_ambiguous=bool(is_ambiguous),
        has_subharmonics=bool(weights[is_subharmonic].sum() > _MIN_SUBHARMONIC_FRACTION),
    )


def compute_floor_and_ceiling(
    low_hz: float, high_hz: float, sample_rate: float
) -> tuple[float, float]:
    """Return the pitch floor and ceiling for a voice whose F0 is between `low_hz` and `high_hz`.

    Parameters
    ----------
    low_hz, high_hz, sample_rate : float
        All in Hz.

    Returns
    -------
    floor_hz, ceiling_hz : float
        In Hz, rounded outward to multiples of 5 Hz.
    """
    min_floor_period = max(sample_rate / low_hz + _INTERPOLATION_LAGS, MIN_PERIOD_SAMPLES)
    floor_hz = min(_FLOOR_RATIO * low_hz, sample_rate / min_floor_period)
    ceiling_hz = _CEILING_RATIO * high_hz
    return (
        _RANGE_STEP_HZ * math.floor(floor_hz / _RANGE_STEP_HZ),
        _RANGE_STEP_HZ * math.ceil(ceiling_hz / _RANGE_STEP_HZ),
    )


def _find_f0_above_ceiling(power_spectrum: Float64Array) -> float | None:
    """Return the lowest partial's frequency in Hz, or None if the first pass could track it.

    Parameters
    ----------
    power_spectrum : float64, shape (n_bins,)
        Power at BIN_FREQUENCIES_HZ.
    """
    power = power_spectrum[_FIRST_PARTIAL_BIN:]
    index = int((power > _MIN_PARTIAL_POWER_RATIO * power.max()).argmax())
    while index + 1 < len(power) and power[index + 1] > power[index]:
        index += 1
    partial_hz = float(BIN_FREQUENCIES_HZ[_FIRST_PARTIAL_BIN + index])
    bin_width_hz = BIN_FREQUENCIES_HZ[1]
    return partial_hz if partial_hz > FIRST_PASS_CEILING_HZ - bin_width_hz else None


@kernel
def _mark_frames_in_range(
    frame_indices: Int64Array,
    f0_hz: Float64Array,
    intensity: Float64Array,
    harmonic_strength: Float32Array,
    subharmonic_gain: Float32Array,
    f0_order: Int64Array,
    weights: Float64Array,
    step_s: float,
) -> BoolArray:
    """Return a mask, of shape (n_voiced,), of the voiced frames that are not octave errors.

    F0 changes gradually in speech and glides, whereas an octave error is a discontinuity.

    Parameters
    ----------
    frame_indices : int64, shape (n_voiced,)
        Indices of the voiced frames in the first pass.
    f0_hz, intensity, harmonic_strength, subharmonic_gain : shape (n_voiced,)
        The values of FirstPass in those frames.
    f0_order : int64, shape (n_voiced,)
        Indices that sort `f0_hz`.
    weights : float64, shape (n_voiced,)
        Weight of each frame. The sum is 1.
    step_s : float
        Frame step in seconds.
    """
    segments = _split_signal_into_segments(
        frame_indices, f0_hz, intensity, harmonic_strength, subharmonic_gain
    )
    is_selected, max_hz = _select_connected_segments(segments, f0_hz, f0_order, weights, 0.0)

    # If the selected frames are also periodic at a higher pitch, and enough other frames are
    # tracked above them, the higher pitch is the F0.
    n_selected_frames = 0
    total_harmonic_strength = 0.0
    higher_fraction = 0.0
    for frame, segment in enumerate(segments.frame_labels):
        if is_selected[segment]:
            n_selected_frames += 1
            total_harmonic_strength += harmonic_strength[frame]
        if segments.min_f0_hz[segment] > max_hz:
            higher_fraction += weights[frame]
    has_harmonic = total_harmonic_strength > _MODERATE_HARMONIC_STRENGTH * n_selected_frames
    if has_harmonic and higher_fraction >= _MIN_HIGHER_PITCH_FRACTION:
        is_selected, max_hz = _select_connected_segments(segments, f0_hz, f0_order, weights, max_hz)

    max_intensity = 0.0
    for segment in range(len(is_selected)):
        if is_selected[segment]:
            max_intensity = max(max_intensity, segments.mean_intensity[segment])

    # A sustained note at any pitch is kept, unless it has a strong candidate towards the selected
    # segments.
    is_in_range = np.empty(len(frame_indices), np.bool_)
    for frame, segment in enumerate(segments.frame_labels):
        is_note = (
            segments.frame_counts[segment] * step_s >= _MIN_NOTE_S
            and segments.mean_intensity[segment] > _MIN_NOTE_INTENSITY_RATIO * max_intensity
        )
        if segments.min_f0_hz[segment] > max_hz:
            is_unambiguous = segments.mean_subharmonic_gain[segment] < _STRONG_SUBHARMONIC_GAIN
        else:
            is_unambiguous = segments.mean_harmonic_strength[segment] < _MODERATE_HARMONIC_STRENGTH
        is_in_range[frame] = is_selected[segment] or (is_note and is_unambiguous)
    return is_in_range


@kernel
def _split_signal_into_segments(
    frame_indices: Int64Array,
    f0_hz: Float64Array,
    intensity: Float64Array,
    harmonic_strength: Float32Array,
    subharmonic_gain: Float32Array,
) -> _VoicedSegments:
    """Split the voiced frames at gaps and F0 discontinuities, and summarise each segment.

    All arguments have shape (n_voiced,), as in `_mark_frames_in_range`.
    """
    frame_labels = np.zeros(len(frame_indices), np.int64)
    n_segments = 1
    for i in range(1, len(frame_indices)):
        is_jump = max(f0_hz[i], f0_hz[i - 1]) > _MAX_GLIDE_RATIO * min(f0_hz[i], f0_hz[i - 1])
        if is_jump or frame_indices[i] > frame_indices[i - 1] + 1:
            n_segments += 1
        frame_labels[i] = n_segments - 1

    counts = np.zeros(n_segments)
    min_f0_hz = np.full(n_segments, np.inf)
    max_f0_hz = np.zeros(n_segments)
    mean_intensity = np.zeros(n_segments)
    mean_strength = np.zeros(n_segments)
    mean_gain = np.zeros(n_segments)
    for i, segment in enumerate(frame_labels):
        counts[segment] += 1
        min_f0_hz[segment] = min(min_f0_hz[segment], f0_hz[i])
        max_f0_hz[segment] = max(max_f0_hz[segment], f0_hz[i])
        mean_intensity[segment] += (intensity[i] - mean_intensity[segment]) / counts[segment]
        mean_strength[segment] += (harmonic_strength[i] - mean_strength[segment]) / counts[segment]
        mean_gain[segment] += (subharmonic_gain[i] - mean_gain[segment]) / counts[segment]
    return _VoicedSegments(
        frame_labels, counts, min_f0_hz, max_f0_hz, mean_intensity, mean_strength, mean_gain
    )


@kernel
def _select_connected_segments(
    segments: _VoicedSegments,
    f0_hz: Float64Array,
    f0_order: Int64Array,
    weights: Float64Array,
    threshold_hz: float,
) -> tuple[BoolArray, float]:
    """Select the segments that are connected to the weighted median F0 without a discontinuity.

    Parameters
    ----------
    segments : _VoicedSegments
    f0_hz, f0_order, weights : shape (n_voiced,)
        As in `_mark_frames_in_range`. The median uses the squared weights.
    threshold_hz : float
        Only segments that are entirely above this F0 in Hz count towards the median.

    Returns
    -------
    is_selected : bool, shape (n_segments,)
    max_hz : float
        Maximum F0 in Hz of the selected segments.
    """
    cumulative_weights = np.empty(len(f0_order))
    total_weight = 0.0
    for rank, frame in enumerate(f0_order):
        if segments.min_f0_hz[segments.frame_labels[frame]] > threshold_hz:
            total_weight += weights[frame] * weights[frame]
        cumulative_weights[rank] = total_weight
    median_rank = 0
    while cumulative_weights[median_rank] < total_weight / 2:
        median_rank += 1

    min_hz = max_hz = f0_hz[f0_order[median_rank]]
    is_selected = np.zeros(len(segments.min_f0_hz), np.bool_)
    has_changed = True
    while has_changed:
        has_changed = False
        for segment in range(len(is_selected)):
            if is_selected[segment]:
                continue
            low_hz = segments.min_f0_hz[segment]
            high_hz = segments.max_f0_hz[segment]
            if low_hz <= _MAX_GLIDE_RATIO * max_hz and high_hz >= min_hz / _MAX_GLIDE_RATIO:
                is_selected[segment] = True
                has_changed = True
                min_hz = min(min_hz, low_hz)
                max_hz = max(max_hz, high_hz)
    return is_selected, max_hz
