"""Detection and removal of mains hum, which a pitch tracker would report as a low voice."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from svdcurate.dsp.narrowband import NARROWBAND_SAMPLE_RATE, Narrowband
from svdcurate.dsp.pitch.tracking import FrameGrid, find_runs
from svdcurate.dsp.quality.mains_tones import MAX_FUNDAMENTAL_HZ, MainsTones
from svdcurate.dsp.signal import Float32Array, Float64Array

_MAINS_HARMONICS_HZ = np.outer([50, 60], np.arange(1, 7)).ravel()
_FREQUENCY_TOLERANCE = 0.004  # the mains frequency is more stable than this, and a voice is not
# Intensities are relative to the sustained peak. Hum below the minimum is never tracked as F0.
_MIN_HUM_INTENSITY = 0.015
_MAX_HUM_INTENSITY = 0.25
_MIN_QUIET_S = 0.3
_MAX_ANALYSIS_S = 1.0
_BINS_PER_HZ = 10
_MAX_QUARTILE_RATIO = 1.2  # ratio of the upper to the lower quartile of the hum's intensity
_MAX_HUM_ONLY_RATIO = 1.5  # a frame that exceeds the hum by this factor contains another sound
_MIN_RELATIVE_TONE_AMPLITUDE = 0.1  # relative to the strongest tone
# With this window, the subtraction is 6 dB weaker at 2 Hz from a tone.
_ENVELOPE_SAMPLES = NARROWBAND_SAMPLE_RATE // 2 + 1
_HARMONIC_TOLERANCE = 0.015
_MIN_HARMONIC_FRACTION = 0.15  # fraction of the frames
_MIN_VOICED_FRACTION = 0.5
_MAX_VOICE_PROMINENCE = 1000.0  # 30 dB; harmonics of real voices reach 27 dB


class MainsHum(NamedTuple):
    """Mains hum that was detected in a pause."""

    is_hum_only: NDArray[np.bool_]  # shape (n_frames,); True where a frame contains only hum
    tones_hz: Float64Array  # shape (n_tones,)


def find_hum(narrowband: Narrowband, frames: FrameGrid, intensity: Float64Array) -> MainsHum | None:
    """Detect mains hum in the longest run of quiet frames.

    Parameters
    ----------
    narrowband : Narrowband
        The signal at 10 kHz.
    frames : FrameGrid
    intensity : float64, shape (n_frames,)
        The peak amplitude of each frame, relative to the sustained peak.

    Returns
    -------
    MainsHum or None
        None unless that run has a constant level and its strongest tone is a mains harmonic.
    """
    is_quiet = intensity < _MAX_HUM_INTENSITY
    if np.count_nonzero(is_quiet) * frames.step_s < _MIN_QUIET_S:
        return None
    start, stop = max(find_runs(is_quiet), key=lambda run: run[1] - run[0])
    duration_s = (stop - start) * frames.step_s
    if duration_s < _MIN_QUIET_S:
        return None
    sorted_intensity = np.sort(intensity[start:stop])
    lower_quartile = sorted_intensity[len(sorted_intensity) // 4]
    median = sorted_intensity[len(sorted_intensity) // 2]
    upper_quartile = sorted_intensity[len(sorted_intensity) * 3 // 4]
    if median < _MIN_HUM_INTENSITY or upper_quartile > _MAX_QUARTILE_RATIO * lower_quartile:
        return None

    centre_s = frames.first_time_s + (start + stop - 1) / 2 * frames.step_s
    half_width_s = min(duration_s, _MAX_ANALYSIS_S) / 2
    start_sample = round((centre_s - half_width_s) * NARROWBAND_SAMPLE_RATE)
    stop_sample = round((centre_s + half_width_s) * NARROWBAND_SAMPLE_RATE)
    samples = narrowband[start_sample:stop_sample]
    windowed_samples = (samples - samples.mean()) * np.hanning(len(samples))
    spectrum = np.abs(fft.rfft(windowed_samples, _BINS_PER_HZ * NARROWBAND_SAMPLE_RATE))
    deviations = spectrum.argmax() / _BINS_PER_HZ / _MAINS_HARMONICS_HZ - 1
    deviation = deviations[np.abs(deviations).argmin()]
    if abs(deviation) > _FREQUENCY_TOLERANCE:
        return None
    amplitudes = spectrum[_MAINS_HARMONICS_HZ * _BINS_PER_HZ]
    is_present = amplitudes > _MIN_RELATIVE_TONE_AMPLITUDE * spectrum.max()
    tones_hz = _MAINS_HARMONICS_HZ[is_present] * (1 + deviation)
    return MainsHum(intensity < _MAX_HUM_ONLY_RATIO * median, tones_hz)


def reject_voice_harmonics(
    tones: MainsTones, frames: FrameGrid, f0_hz: Float64Array
) -> Float64Array:
    """Discard the candidate hum tones that are harmonics or subharmonics of the voice.

    Parameters
    ----------
    tones : MainsTones
    frames : FrameGrid
    f0_hz : float64, shape (n_frames,)
        The F0 of the signal without `tones`, and 0 in unvoiced frames.

    Returns
    -------
    float64, shape (n_tones,)
        The frequencies of the remaining tones in Hz; empty if their amplitude is negligible.
    """
    times_s = frames.get_times_s()
    f0_hz = f0_hz[(times_s >= tones.start_s) & (times_s <= tones.stop_s)]
    voiced_hz = f0_hz[f0_hz > 0]
    tones_hz = tones.frequencies_hz
    matches = is_multiple(tones_hz[:, None], voiced_hz, _HARMONIC_TOLERANCE)
    is_voice = matches.sum(axis=1) > _MIN_HARMONIC_FRACTION * len(f0_hz)
    # A tone at an exact fraction of the F0 is a subharmonic, or the voice's removed fundamental.
    # That excludes the harmonics of a mains fundamental, and tones far steadier than the voice.
    has_fundamental = tones_hz[0] < MAX_FUNDAMENTAL_HZ
    if not has_fundamental:
        is_voice_constant = is_voice.any()
        is_weak = tones.prominences < _MAX_VOICE_PROMINENCE
        if len(voiced_hz) > 0:
            median_hz = np.median(voiced_hz)
            for tone_hz in tones_hz[is_voice_constant | is_weak]:
                if is_multiple(median_hz, tone_hz, _FREQUENCY_TOLERANCE):
                    is_voice |= is_multiple(tones_hz, tone_hz, _FREQUENCY_TOLERANCE)
        if len(voiced_hz) < _MIN_VOICED_FRACTION * len(f0_hz):  # the tones may have been the voice
            is_voice |= is_weak
    hum = tones.select_tones(~is_voice)
    return np.empty(0) if hum is None else hum.frequencies_hz


def is_multiple(
    frequency_hz: ArrayLike, fundamental_hz: ArrayLike, tolerance: float
) -> NDArray[np.bool_]:
    """Return whether `frequency_hz` is an integer multiple of `fundamental_hz`.

    Parameters
    ----------
    frequency_hz, fundamental_hz : float or array
    tolerance : float
        The maximum deviation, relative to `frequency_hz`.

    Returns
    -------
    bool, with the broadcast shape of the two frequencies
    """
    ratio = np.divide(frequency_hz, fundamental_hz)
    return np.asarray(np.abs(ratio - np.round(ratio)) < tolerance * ratio)


def remove_tones(samples: Float32Array, tones_hz: Float64Array) -> Float32Array:
    """Subtract a sinusoid with a slowly varying amplitude and phase at each of `tones_hz`.

    Unlike a notch filter, this leaves no ringing at the ends of `samples`.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
        At 10 kHz.
    tones_hz : float64, shape (n_tones,)

    Returns
    -------
    float32, shape (n_samples,)
    """
    sample_count = len(samples)
    window = np.hanning(_ENVELOPE_SAMPLES)
    fft_size = fft.next_fast_len(sample_count + len(window))
    window_spectrum = fft.fft(window, fft_size)
    delay = len(window) // 2

    def smooth_values(values: NDArray[Any]) -> NDArray[Any]:
        convolution = np.asarray(fft.ifft(fft.fft(values, fft_size) * window_spectrum))
        return convolution[delay : delay + sample_count]

    weights = smooth_values(np.ones(sample_count)).real
    residual = samples.astype(np.float64)
    for tone_hz in tones_hz:
        carrier = np.exp(2j * np.pi * tone_hz / NARROWBAND_SAMPLE_RATE * np.arange(sample_count))
        residual -= 2 * (smooth_values(residual * carrier.conj()) * carrier).real / weights
    return residual.astype(np.float32)
