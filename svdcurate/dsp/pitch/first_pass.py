"""The first pass over a recording: a coarse F0 track from 50 to 1,000 Hz, and frame levels.

It uses Boersma's autocorrelation method with a low-pass filter and a high octave cost. Both favour
the vibration rate of the vocal folds over the subharmonics at which an irregular voice has a
higher correlation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.narrowband import NARROWBAND_BLOCK_LENGTH, NARROWBAND_SAMPLE_RATE, Narrowband
from svdcurate.dsp.pitch.first_pass_frames import (
    BIN_FREQUENCIES_HZ,
    FIRST_PASS_CEILING_HZ,
    FIRST_PASS_FLOOR_HZ,
    HOP_LENGTH,
    MIN_LAG,
    PATH_COSTS,
    WINDOW_LENGTH,
    FrameAnalysis,
    analyze_frames,
)
from svdcurate.dsp.pitch.tracking import FrameGrid, find_runs
from svdcurate.dsp.pitch.viterbi import find_best_path
from svdcurate.dsp.quality.hum import find_hum, reject_voice_harmonics, remove_tones
from svdcurate.dsp.quality.mains_tones import find_mains_tones
from svdcurate.dsp.segmentation.silence import compute_sustained_peak, mark_pauses
from svdcurate.dsp.signal import BoolArray, Float32Array, Float64Array, Int64Array

__all__ = [
    "BIN_FREQUENCIES_HZ",
    "FIRST_PASS_CEILING_HZ",
    "FIRST_PASS_FLOOR_HZ",
    "FirstPass",
    "is_mains_frequency",
    "run_first_pass",
]

# A frame contains only hum if hum removal reduces its peak to less than this fraction.
_MAX_HUM_RESIDUAL = 0.25
_MAINS_TOLERANCE_HZ = 0.5
# Ratios of a candidate's lag to the selected lag.
_MIN_SUBHARMONIC_RATIO = 1.7
_MIN_HARMONIC_RATIO = 0.3
_MAX_HARMONIC_RATIO = 0.55


@dataclass(frozen=True)
class FirstPass:
    """The result of the first pass.

    Attributes
    ----------
    frames : FrameGrid
        Frames of 60 ms, every 15 ms.
    f0_hz : float64, shape (n_frames,)
        F0 in Hz, and 0 in unvoiced frames.
    intensity : float64, shape (n_frames,)
        Peak amplitude of each frame, as a fraction of the recording's sustained peak.
    timbre_db : float64, shape (n_frames,)
        Ratio in dB of the energy above 500 Hz to the energy below. It differs between vowels.
    subharmonic_gain : float32, shape (n_frames,)
        Maximum correlation at a multiple of the period, minus the correlation at the period.
    harmonic_strength : float32, shape (n_frames,)
        Maximum correlation at a half or a third of the period.
    power_spectrum : float64, shape (n_bins,)
        Power at BIN_FREQUENCIES_HZ, summed over all frames.
    is_hum : bool, shape (n_frames,)
        Whether each frame contains only mains hum. Such a frame is unvoiced.
    hum_tones_hz : float64, shape (n_tones,)
        Frequencies in Hz of the hum that was removed before F0 tracking. Empty without hum.
    """

    frames: FrameGrid
    f0_hz: Float64Array
    intensity: Float64Array
    timbre_db: Float64Array
    subharmonic_gain: Float32Array
    harmonic_strength: Float32Array
    power_spectrum: Float64Array
    is_hum: BoolArray
    hum_tones_hz: Float64Array

    @cached_property
    def is_pause(self) -> BoolArray:
        """Return a mask, of shape (n_frames,), of the frames that are pauses or only hum."""
        return mark_pauses(self.intensity, self.frames.step_s) | self.is_hum

    def is_hum_at(self, times_s: Float64Array) -> BoolArray:
        """Return whether either frame adjacent to each time contains only hum.

        Parameters
        ----------
        times_s : float64, shape (n_times,)
            Times in seconds.

        Returns
        -------
        is_hum : bool, shape (n_times,)
        """
        return np.interp(times_s, self.frames.get_times_s(), self.is_hum) > 0

    @property
    def pauses_s(self) -> Float64Array:
        """Return the start and end of each pause in seconds, with shape (n_pauses, 2).

        The limits are the centres of the frames before and after the pause. A pause at either end
        of the signal extends to infinity.
        """
        limit_frames = (find_runs(self.is_pause) - np.array([1, 0])).astype(np.float64)
        limit_frames[limit_frames < 0] = -np.inf
        limit_frames[limit_frames >= self.frames.count] = np.inf
        return self.frames.first_time_s + limit_frames * self.frames.step_s


def is_mains_frequency(f0_hz: Float64Array | float) -> BoolArray:
    """Return whether each value of `f0_hz`, in Hz, is within 0.5 Hz of 50 or 60 Hz."""
    distance_hz = np.abs(np.abs(np.subtract(f0_hz, 55)) - 5)  # distance to 50 or 60 Hz
    return distance_hz < _MAINS_TOLERANCE_HZ


def run_first_pass(band: Narrowband) -> FirstPass:
    """Track F0 and frame levels, after removing any mains hum that is detected.

    Parameters
    ----------
    band : Narrowband
        At NARROWBAND_SAMPLE_RATE, and at least 0.06 s long.

    Returns
    -------
    first_pass : FirstPass
    """
    n_frames = (band.length - WINDOW_LENGTH) // HOP_LENGTH + 1
    first_time_s = band.first_time_s + (WINDOW_LENGTH - 1) / 2 / NARROWBAND_SAMPLE_RATE
    frames = FrameGrid(n_frames, first_time_s, HOP_LENGTH / NARROWBAND_SAMPLE_RATE)
    unfiltered_pass, power_spectrum = _analyze_band(band, n_frames)
    intensity = unfiltered_pass.peaks.astype(np.float64)
    intensity /= compute_sustained_peak(intensity, frames.step_s)

    def track_f0(analysis: FrameAnalysis, is_hum: BoolArray, tones_hz: Float64Array) -> FirstPass:
        """Select a path through the candidates of `analysis`, and unvoice the `is_hum` frames."""
        selected_lags, _ = find_best_path(
            analysis.lags,
            analysis.strengths,
            analysis.candidate_counts,
            intensity,
            MIN_LAG,
            frames.step_s,
            PATH_COSTS,
        )
        selected_lags[is_hum] = 0
        f0_hz = np.divide(
            NARROWBAND_SAMPLE_RATE, selected_lags, out=np.zeros(n_frames), where=selected_lags > 0
        )
        subharmonic_gain, harmonic_strength = _score_octave_candidates(
            analysis.lags, analysis.correlations, analysis.candidate_counts, selected_lags
        )
        return FirstPass(
            frames=frames,
            f0_hz=f0_hz,
            intensity=intensity,
            timbre_db=unfiltered_pass.timbre_db,
            subharmonic_gain=subharmonic_gain,
            harmonic_strength=harmonic_strength,
            power_spectrum=power_spectrum,
            is_hum=is_hum,
            hum_tones_hz=tones_hz,
        )

    def track_f0_without_hum(tones_hz: Float64Array, is_hum: BoolArray | None = None) -> FirstPass:
        """Track F0 without `tones_hz`, which would favour a period common to hum and voice."""
        filtered_pass, _ = _analyze_band(band, n_frames, tones_hz)
        if is_hum is None:
            is_hum = filtered_pass.peaks < _MAX_HUM_RESIDUAL * unfiltered_pass.peaks
        return track_f0(filtered_pass, is_hum, tones_hz)

    if (hum := find_hum(band, frames, intensity)) is not None:
        return track_f0_without_hum(hum.tones_hz, hum.is_hum_only)
    if (tones := find_mains_tones(band.signal)) is not None:
        first_pass = track_f0_without_hum(tones.frequencies_hz)
        hum_tones_hz = reject_voice_harmonics(tones, frames, first_pass.f0_hz)
        if len(hum_tones_hz) == len(tones.frequencies_hz):
            return first_pass
        if len(hum_tones_hz) > 0:
            return track_f0_without_hum(hum_tones_hz)
    return track_f0(unfiltered_pass, is_hum=np.zeros(n_frames, np.bool_), tones_hz=np.empty(0))


def _analyze_band(
    band: Narrowband, n_frames: int, tones_hz: Float64Array | None = None
) -> tuple[FrameAnalysis, Float64Array]:
    """Analyse all frames of `band`, one block at a time.

    Parameters
    ----------
    band : Narrowband
    n_frames : int
    tones_hz : float64, shape (n_tones,), optional
        Frequencies in Hz to remove before the analysis.

    Returns
    -------
    analysis : FrameAnalysis
    power_spectrum : float64, shape (n_bins,)
        Power at BIN_FREQUENCIES_HZ, summed over all frames.
    """
    power_spectrum = np.zeros(len(BIN_FREQUENCIES_HZ))
    frames_per_block = NARROWBAND_BLOCK_LENGTH // HOP_LENGTH
    blocks = []
    for start in range(0, n_frames, frames_per_block):
        stop = min(start + frames_per_block, n_frames)
        samples = band[start * HOP_LENGTH : (stop - 1) * HOP_LENGTH + WINDOW_LENGTH]
        if tones_hz is not None:
            samples = remove_tones(samples, tones_hz)
        blocks.append(analyze_frames(samples, stop - start, power_spectrum))
    if len(blocks) == 1:
        return blocks[0], power_spectrum
    fields = [np.concatenate(arrays) for arrays in zip(*blocks, strict=True)]
    return FrameAnalysis(*fields), power_spectrum


@vector_kernel
def _score_octave_candidates(
    lags: Float32Array,
    correlations: Float32Array,
    candidate_counts: Int64Array,
    selected_lags: Float32Array,
) -> tuple[Float32Array, Float32Array]:
    """Compare each frame's selected lag with its subharmonic and harmonic candidates.

    Parameters
    ----------
    lags, correlations : float32, shape (n_frames, max_candidates)
        Candidate lags in samples, and their normalised autocorrelations.
    candidate_counts : int64, shape (n_frames,)
    selected_lags : float32, shape (n_frames,)
        Selected lag in samples, and 0 in unvoiced frames.

    Returns
    -------
    subharmonic_gain : float32, shape (n_frames,)
        Maximum correlation at over 1.7 times the selected lag, minus that at the selected lag.
    harmonic_strength : float32, shape (n_frames,)
        Maximum correlation at 0.3 to 0.55 times the selected lag.
    """
    n_frames = len(selected_lags)
    subharmonic_gain = np.empty(n_frames, np.float32)
    harmonic_strength = np.empty(n_frames, np.float32)
    for frame in range(n_frames):
        selected_correlation = np.float32(0)
        subharmonic_correlation = np.float32(0)
        harmonic_correlation = np.float32(0)
        for candidate in range(candidate_counts[frame]):
            lag_ratio = lags[frame, candidate] / max(selected_lags[frame], 1)
            correlation = correlations[frame, candidate]
            if lag_ratio == 1:
                selected_correlation = max(selected_correlation, correlation)
            elif lag_ratio > _MIN_SUBHARMONIC_RATIO:
                subharmonic_correlation = max(subharmonic_correlation, correlation)
            elif _MIN_HARMONIC_RATIO < lag_ratio < _MAX_HARMONIC_RATIO:
                harmonic_correlation = max(harmonic_correlation, correlation)
        subharmonic_gain[frame] = subharmonic_correlation - selected_correlation
        harmonic_strength[frame] = harmonic_correlation
    return subharmonic_gain, harmonic_strength
