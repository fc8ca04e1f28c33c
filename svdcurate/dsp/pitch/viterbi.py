"""Viterbi decoding of the frames' pitch candidates (Boersma 1993, equations 23-27)."""

import math
from typing import NamedTuple

import numpy as np

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.signal import Float32Array, Float64Array, Int64Array

_REFERENCE_STEP_S = 0.01  # the frame step for which transition costs are specified


class PathCosts(NamedTuple):
    """The parameters of the path search. The defaults are Praat's standard values.

    Attributes
    ----------
    silence_threshold : float
        Frame peak, as a fraction of the recording's peak, below which a frame is likely silent.
    voicing_threshold : float
        Strength of the unvoiced candidate in a frame that is not silent.
    octave_cost : float
        Penalty per octave below the pitch ceiling.
    octave_jump_cost : float
        Penalty per octave of F0 change between frames that are 10 ms apart.
    voicing_change_cost : float
        Penalty for a transition between voiced and unvoiced frames that are 10 ms apart.
    """

    silence_threshold: float = 0.03
    voicing_threshold: float = 0.45
    octave_cost: float = 0.01
    octave_jump_cost: float = 0.35
    voicing_change_cost: float = 0.14


@kernel
def find_best_path(
    lags: Float32Array,
    strengths: Float32Array,
    candidate_counts: Int64Array,
    intensities: Float64Array,
    min_lag: float,
    step_s: float,
    costs: PathCosts,
) -> tuple[Float32Array, Float32Array]:
    """Select the sequence of candidates that maximises total strength minus transition costs.

    Parameters
    ----------
    lags, strengths : float32, shape (n_frames, max_candidates)
        Lags of the voiced candidates in samples, and their normalised correlations.
    candidate_counts : int64, shape (n_frames,)
        Number of valid candidates in each frame.
    intensities : float64, shape (n_frames,)
        Peak amplitude of each frame, as a fraction of the recording's peak.
    min_lag : float
        Lag of the pitch ceiling in samples.
    step_s : float
        Frame step in seconds.
    costs : PathCosts

    Returns
    -------
    path_lags, path_strengths : float32, shape (n_frames,)
        Lag and strength of each frame's selected candidate. Both are 0 in unvoiced frames.
    """
    n_frames, max_candidates = lags.shape
    unvoiced_state = max_candidates  # index of the unvoiced state, after the voiced candidates
    jump_cost = costs.octave_jump_cost * _REFERENCE_STEP_S / step_s
    change_cost = costs.voicing_change_cost * _REFERENCE_STEP_S / step_s
    silence_scale = costs.silence_threshold / (1 + costs.voicing_threshold)
    backpointers = np.empty((n_frames, max_candidates + 1), np.int16)
    # The two rows alternate between the current and the previous frame.
    scores = np.zeros((2, max_candidates + 1))
    octaves = np.zeros((2, max_candidates))

    for frame in range(n_frames):
        current = frame % 2
        previous = 1 - current
        n_predecessors = candidate_counts[frame - 1] if frame else 0

        best_score = scores[previous, unvoiced_state]
        best_predecessor = unvoiced_state
        for predecessor in range(n_predecessors):
            score = scores[previous, predecessor] - change_cost
            if score > best_score:
                best_score = score
                best_predecessor = predecessor
        silence_bonus = max(0.0, 2 - intensities[frame] / silence_scale)
        scores[current, unvoiced_state] = best_score + costs.voicing_threshold + silence_bonus
        backpointers[frame, unvoiced_state] = best_predecessor

        for candidate in range(candidate_counts[frame]):
            octave = math.log2(lags[frame, candidate] / min_lag)
            octaves[current, candidate] = octave
            best_score = scores[previous, unvoiced_state] - (change_cost if frame else 0.0)
            best_predecessor = unvoiced_state
            for predecessor in range(n_predecessors):
                octave_jump = abs(octave - octaves[previous, predecessor])
                score = scores[previous, predecessor] - jump_cost * octave_jump
                if score > best_score:
                    best_score = score
                    best_predecessor = predecessor
            octave_penalty = costs.octave_cost * octave
            scores[current, candidate] = best_score + strengths[frame, candidate] - octave_penalty
            backpointers[frame, candidate] = best_predecessor

    last_row = (n_frames - 1) % 2
    state = unvoiced_state
    for candidate in range(candidate_counts[-1]):
        if scores[last_row, candidate] > scores[last_row, state]:
            state = candidate
    path_lags = np.zeros(n_frames, np.float32)
    path_strengths = np.zeros(n_frames, np.float32)
    for frame in range(n_frames - 1, -1, -1):
        if state != unvoiced_state:
            path_lags[frame] = lags[frame, state]
            path_strengths[frame] = strengths[frame, state]
        state = backpointers[frame, state]
    return path_lags, path_strengths
