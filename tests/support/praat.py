"""Praat, through parselmouth, as the independent reference for benchmarks and tests."""

import math
import re

import parselmouth
import soundfile
from parselmouth.praat import call

from tests.support.praat_agreement import COLUMN_BY_REPORT_LABEL


def create_sound(samples, sample_rate):
    """Return a Praat sound with `samples`."""
    return parselmouth.Sound(samples.astype("float64"), sampling_frequency=sample_rate)


def read_sound(path):
    """Return a Praat sound with the samples that soundfile decodes from `path`."""
    return create_sound(*soundfile.read(path))


def measure_voice_report(sound, floor_hz=75, ceiling_hz=600, *, autocorrelation=False):
    """Return the values of Praat's voice report by column name, with NaN where undefined."""
    compute_pitch = sound.to_pitch_ac if autocorrelation else sound.to_pitch_cc
    pitch = compute_pitch(pitch_floor=floor_hz, pitch_ceiling=ceiling_hz)
    pulses = call([sound, pitch], "To PointProcess (cc)")
    arguments = (0, 0, floor_hz, ceiling_hz, 1.3, 1.6, 0.03, 0.45)
    report = call([sound, pitch, pulses], "Voice report", *arguments)
    values_by_label = dict(re.findall(r"^\s*(.+?): (-?\d[\d.]*)", report, re.MULTILINE))
    return {
        column: float(values_by_label.get(label, math.nan))
        for label, column in COLUMN_BY_REPORT_LABEL.items()
    }


def track_pitch(sound, floor_hz=75, ceiling_hz=600):
    """Return the time and the F0 of each frame. An unvoiced frame has an F0 of 0."""
    pitch = sound.to_pitch_cc(pitch_floor=floor_hz, pitch_ceiling=ceiling_hz)
    return {
        "times_s": pitch.xs().round(6).tolist(),
        "f0_hz": pitch.selected_array["frequency"].round(4).tolist(),
    }


def measure_voiced_fraction(sound):
    """Return the fraction of voiced frames in the default pitch range."""
    pitch = sound.to_pitch_cc()
    return pitch.count_voiced_frames() / pitch.n_frames


def measure_perturbation(sound, floor_hz=75, ceiling_hz=600):
    """Return the median F0, local jitter and local shimmer, without the voice report's rounding."""
    pitch = sound.to_pitch_cc(pitch_floor=floor_hz, pitch_ceiling=ceiling_hz)
    pulses = call([sound, pitch], "To PointProcess (cc)")
    limits = (0, 0, 0.8 / ceiling_hz, 1.25 / floor_hz, 1.3)
    return {
        "f0_hz": call(pitch, "Get quantile", 0, 0, 0.5, "Hertz"),
        "jitter_pct": 100 * call(pulses, "Get jitter (local)", *limits),
        "shimmer_pct": 100 * call([sound, pulses], "Get shimmer (local)", *limits, 1.6),
    }


def measure_harmonicity_db(sound):
    """Return the mean cross-correlation harmonicity."""
    return call(sound.to_harmonicity_cc(), "Get mean", 0, 0)


def measure_cpps_db(sound, ceiling_hz=330):
    """Return the smoothed cepstral peak prominence."""
    cepstrogram = call(sound, "To PowerCepstrogram", 60, 0.002, 5000, 50)
    smoothing = (False, 0.01, 0.001)
    peak_search = (60, ceiling_hz, 0.05, "Parabolic")
    trend_line = (0.001, 0, "Straight", "Robust")
    return call(cepstrogram, "Get CPPS", *smoothing, *peak_search, *trend_line)


def measure_gne(sound):
    """Return the glottal-to-noise excitation ratio."""
    matrix = call(sound, "To Harmonicity (gne)", 500, 4500, 1000, 80)
    return call(matrix, "Get maximum")


def measure_formants_hz(sound, ceiling_hz=5500):
    """Return the median frequencies of the first three formants."""
    track = call(sound, "To Formant (burg)", 0, 5, ceiling_hz, 0.025, 50)
    return [call(track, "Get quantile", number, 0, 0, "hertz", 0.5) for number in (1, 2, 3)]


def measure_slope_and_tilt_db(sound):
    """Return the slope of the long-term average spectrum, and that of its trend line."""
    filtered_sound = call(sound, "Filter (stop Hann band)", 0, 34, 0.1)
    ltas = call(
        filtered_sound, "To Ltas", 2
    )  # Praat rejects a bandwidth of 1 Hz for a short recording
    trend = call(ltas, "Compute trend line", 1, 10_000)
    bands_hz = (0, 1000, 1000, 10_000)
    return [call(spectrum, "Get slope", *bands_hz, "energy") for spectrum in (ltas, trend)]
