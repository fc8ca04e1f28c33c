"""The voice report: F0, jitter, shimmer and noise measures within a pitch range."""

import math
from dataclasses import dataclass

import numpy as np

from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.perturbation.jitter_shimmer import measure_perturbation
from svdcurate.dsp.perturbation.pulses import find_pulses
from svdcurate.dsp.pitch.first_pass import FirstPass
from svdcurate.dsp.pitch.tracking import PitchTrack, track_pitch
from svdcurate.dsp.signal import Float32Array, Float64Array, Signal

_MIN_NOISE_FRACTION = 1e-7  # the resolution of a float32 correlation, which limits HNR to 70 dB


@dataclass(frozen=True)
class VoiceReport:
    """The measures of a voice report, and the intermediate results that they come from.

    Attributes
    ----------
    values : dict of str to float
        The measures of Praat's voice report by column name. An undefined value is NaN.
    extras : dict of str to float
        `pitch_floor_hz`, `pitch_ceiling_hz` and `voiced_pct`.
    track : PitchTrack
    pulses_s : float64, shape (n_pulses,)
        Glottal pulse times in seconds.
    """

    values: dict[str, float]
    extras: dict[str, float]
    track: PitchTrack
    pulses_s: Float64Array


def compute_voice_report(
    signal: Signal, *, floor_hz: float, ceiling_hz: float, first_pass: FirstPass | None = None
) -> VoiceReport:
    """Compute Praat's voice report at its standard settings, with cross-correlation pitch.

    Parameters
    ----------
    signal : Signal
    floor_hz, ceiling_hz : float
        Pitch range in Hz.
    first_pass : FirstPass, optional
        If given, the frames in which it found only mains hum are set to unvoiced.

    Returns
    -------
    report : VoiceReport
    """
    track = track_pitch(signal, floor_hz=floor_hz, ceiling_hz=ceiling_hz)
    if first_pass is not None and first_pass.is_hum.any():
        is_hum = first_pass.is_hum_at(track.frames.get_times_s())
        track.f0_hz[is_hum] = 0
        track.strength[is_hum] = 0
        track.locally_voiced[is_hum] = False
    pulses_s = find_pulses(signal, track)
    perturbation = measure_perturbation(signal, pulses_s, floor_hz=floor_hz, ceiling_hz=ceiling_hz)
    voiced_pct = 100 * np.count_nonzero(track.f0_hz) / max(track.frames.count, 1)
    extras = {"pitch_floor_hz": floor_hz, "pitch_ceiling_hz": ceiling_hz, "voiced_pct": voiced_pct}
    return VoiceReport(summarise_pitch_track(track) | perturbation, extras, track, pulses_s)


def summarise_pitch_track(track: PitchTrack) -> dict[str, float]:
    """Compute the F0 statistics and noise measures of a pitch track.

    Parameters
    ----------
    track : PitchTrack

    Returns
    -------
    measures : dict of str to float
        Values by column name, whose suffix gives the unit. An undefined value is NaN.
    """
    sorted_f0_hz = np.sort(track.f0_hz[track.f0_hz > 0]).astype(np.float64)
    n_voiced = len(sorted_f0_hz)
    median_hz = math.nan
    if n_voiced:
        median_hz = (sorted_f0_hz[(n_voiced - 1) // 2] + sorted_f0_hz[n_voiced // 2]) / 2
    mean_hz, sd_hz, autocorrelation, nhr, hnr_db = _compute_voiced_statistics(
        track.f0_hz, track.strength
    )
    n_frames = track.frames.count
    n_locally_unvoiced = n_frames - np.count_nonzero(track.locally_voiced)
    return {
        "f0_median_hz": median_hz,
        "f0_mean_hz": mean_hz,
        "f0_sd_hz": sd_hz,
        "unvoiced_pct": 100 * n_locally_unvoiced / n_frames if n_frames else math.nan,
        "autocorrelation": autocorrelation,
        "nhr": nhr,
        "hnr_db": hnr_db,
    }


@kernel
def _compute_voiced_statistics(
    f0_hz: Float32Array, strength: Float32Array
) -> tuple[float, float, float, float, float]:
    """Compute statistics over the voiced frames. All are NaN if there is none.

    Parameters
    ----------
    f0_hz, strength : float32, shape (n_frames,)
        As in PitchTrack.

    Returns
    -------
    mean_hz, sd_hz : float
        Mean and sample standard deviation of F0 in Hz.
    autocorrelation, nhr, hnr_db : float
        Means of the correlation, the noise-to-harmonics ratio and the HNR in dB.
    """
    n_voiced = 0
    mean_hz = 0.0
    squared_deviations = 0.0
    total_correlation = 0.0
    total_nhr = 0.0
    total_hnr_db = 0.0
    for frame in range(len(f0_hz)):
        if f0_hz[frame] > 0:
            n_voiced += 1
            deviation = f0_hz[frame] - mean_hz  # Welford's algorithm
            mean_hz += deviation / n_voiced
            squared_deviations += deviation * (f0_hz[frame] - mean_hz)
            noise_fraction = max(1.0 - strength[frame], _MIN_NOISE_FRACTION)
            total_correlation += strength[frame]
            total_nhr += noise_fraction / strength[frame]
            total_hnr_db += 10 * math.log10(strength[frame] / noise_fraction)
    if not n_voiced:
        return math.nan, math.nan, math.nan, math.nan, math.nan
    sd_hz = math.sqrt(squared_deviations / (n_voiced - 1)) if n_voiced > 1 else math.nan
    return (
        mean_hz,
        sd_hz,
        total_correlation / n_voiced,
        total_nhr / n_voiced,
        total_hnr_db / n_voiced,
    )
