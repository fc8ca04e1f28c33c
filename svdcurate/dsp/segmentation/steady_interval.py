"""Selection of the steadiest interval of a sustained vowel in an uncut recording."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svdcurate.dsp.pitch.first_pass import FirstPass, is_mains_frequency
from svdcurate.dsp.pitch.tracking import FrameGrid, find_runs
from svdcurate.dsp.signal import Float64Array

STEADY_DURATION_S = 1.2  # the typical duration of the SVD's cut vowels
_MIN_DURATION_S = 0.4
_MIN_INTENSITY = 0.08  # relative to the sustained peak amplitude

# Instability is the SD of F0 in semitones. These weights convert its other terms to that unit.
_LEVEL_SD_WEIGHT = 0.25  # per dB
_TIMBRE_SD_WEIGHT = 0.1  # per dB
_UNVOICED_FRACTION_WEIGHT = 4.0
_MAX_VOWEL_INSTABILITY = 2.5

# The penalties only rank the candidates. A quiet or constant one is probably hum or a test tone.
_ATTENUATION_PENALTY = 0.08  # per dB below the sustained peak
_SHORTNESS_PENALTY = 1.5  # multiplied by the missing fraction of STEADY_DURATION_S
_TONE_PENALTY = 1.5
_MAX_TONE_SD_SEMITONES = 0.005


class SteadyInterval(NamedTuple):
    """A time interval, and whether it is as steady as a sustained vowel."""

    start_s: float
    stop_s: float
    is_steady: bool


class _CandidateWindow(NamedTuple):
    """The best window in one run of frames. Candidates sort by `cost`."""

    cost: float
    start_frame: int
    frame_count: int
    instability: float


def mark_frames_within(
    frames: FrameGrid, intervals_s: Sequence[tuple[float, float]]
) -> NDArray[np.bool_]:
    """Mark the frames that are centred within any of `intervals_s`.

    Parameters
    ----------
    frames : FrameGrid
    intervals_s : sequence of (start, end)
        In seconds, in time order and without overlap.

    Returns
    -------
    bool, shape (n_frames,)
    """
    return np.searchsorted(np.ravel(intervals_s), frames.get_times_s()) % 2 == 1


def find_steadiest_interval(
    first_pass: FirstPass, duration_s: float, search_intervals_s: Sequence[tuple[float, float]] = ()
) -> SteadyInterval:
    """Find the 1.2 s in which pitch, loudness and timbre vary least.

    Parameters
    ----------
    first_pass : FirstPass
    duration_s : float
        The duration of the signal.
    search_intervals_s : sequence of (start, end), optional
        Where to search, in seconds. By default, every sound above _MIN_INTENSITY.

    Returns
    -------
    SteadyInterval
        A shorter vowel is returned in full, and so is a signal without any candidate.
    """
    frames = first_pass.frames
    target_width = round(STEADY_DURATION_S / frames.step_s)
    if search_intervals_s:
        is_searched = mark_frames_within(frames, search_intervals_s)
        min_duration_s = 0.0
    else:
        is_searched = first_pass.intensity >= _MIN_INTENSITY
        min_duration_s = min(_MIN_DURATION_S, duration_s / 2)

    candidates = []
    for start, stop in find_runs(is_searched & (first_pass.intensity > 0)).tolist():
        if (stop - start) * frames.step_s < min_duration_s:
            continue
        width = min(target_width, stop - start)
        instabilities, penalties = _score_windows(first_pass, slice(start, stop), width)
        costs = instabilities + penalties + _SHORTNESS_PENALTY * (1 - width / target_width)
        index = int(np.argmin(costs))
        candidates.append(
            _CandidateWindow(costs[index], start + index, width, instabilities[index])
        )
    if not candidates:
        return SteadyInterval(0.0, duration_s, is_steady=False)

    best_candidate = min(candidates)
    is_steady = bool(best_candidate.instability <= _MAX_VOWEL_INSTABILITY)
    if best_candidate.frame_count == frames.count:
        return SteadyInterval(0.0, duration_s, is_steady)
    start_s = frames.first_time_s + (best_candidate.start_frame - 0.5) * frames.step_s
    return SteadyInterval(start_s, start_s + best_candidate.frame_count * frames.step_s, is_steady)


def _score_windows(
    first_pass: FirstPass, frame_range: slice, width: int
) -> tuple[Float64Array, Float64Array]:
    """Score every window of `width` frames within `frame_range`.

    Returns
    -------
    instabilities : float64, shape (n_windows,)
        The weighted variation of F0, voicing, level and timbre, in semitones.
    penalties : float64, shape (n_windows,)
        The penalty for a low level or a constant tone, in semitones.
    """
    f0_hz = first_pass.f0_hz[frame_range]
    level_db = 20 * np.log10(first_pass.intensity[frame_range])
    voiced_weights = (f0_hz > 0).astype(np.float64)
    uniform_weights = np.ones(len(f0_hz))

    pitch_sd = _compute_moving_sds(12 * np.log2(np.maximum(f0_hz, 1)), voiced_weights, width)
    unvoiced_fraction = _compute_moving_sums(1 - voiced_weights, width) / width
    level_sd_db = _compute_moving_sds(level_db, uniform_weights, width)
    timbre_sd_db = _compute_moving_sds(first_pass.timbre_db[frame_range], uniform_weights, width)
    instabilities = (
        pitch_sd
        + _UNVOICED_FRACTION_WEIGHT * unvoiced_fraction
        + _LEVEL_SD_WEIGHT * level_sd_db
        + _TIMBRE_SD_WEIGHT * timbre_sd_db
    )

    attenuation_db = np.maximum(-_compute_moving_sums(level_db, width) / width, 0)
    mains_counts = _compute_moving_sums(is_mains_frequency(f0_hz).astype(np.float64), width)
    is_tone = (pitch_sd < _MAX_TONE_SD_SEMITONES) | (mains_counts > width / 2)
    return instabilities, _ATTENUATION_PENALTY * attenuation_db + _TONE_PENALTY * is_tone


def _compute_moving_sums(values: Float64Array, width: int) -> Float64Array:
    """Return the sum of every `width` consecutive `values`, shape (n_values - width + 1,)."""
    cumulative_sums = np.concatenate([[0.0], np.cumsum(values)])
    return cumulative_sums[width:] - cumulative_sums[:-width]


def _compute_moving_sds(values: Float64Array, weights: Float64Array, width: int) -> Float64Array:
    """Return the weighted SD of every `width` consecutive `values`, shape (n_values - width + 1,).

    `weights` has the shape of `values`, and is 0 or 1.
    """
    counts = np.maximum(_compute_moving_sums(weights, width), 1)
    means = _compute_moving_sums(values * weights, width) / counts
    mean_squares = _compute_moving_sums(values**2 * weights, width) / counts
    return np.sqrt(np.maximum(mean_squares - means**2, 0))
