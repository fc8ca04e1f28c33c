"""Classification of an entire cut recording as a vowel or speech, from the first pass alone."""

import numpy as np

from svdcurate.dsp.pitch.first_pass import BIN_FREQUENCIES_HZ, FirstPass
from svdcurate.dsp.segmentation.segments import SPEECH
from svdcurate.dsp.segmentation.vowels import rank_possible_vowels
from svdcurate.dsp.signal import Float64Array
from svdcurate.dsp.spectral.mel_bands import build_mel_filters

_MEL_FILTERS = build_mel_filters(BIN_FREQUENCIES_HZ).astype(np.float64)
_MIN_INTENSITY = 0.1  # relative to the sustained peak amplitude
_LAG_FRAMES = 6  # about half a syllable
# A timbre change between these two thresholds may be either a hoarse vowel or speech.
_MIN_SPEECH_CHANGE_DB = 1.8
_MAX_VOWEL_CHANGE_DB = 4.5
_MIN_SENTENCE_S = 1.0  # in a shorter recording, a rough vowel changes as much as speech


def compute_timbre_change_db(timbre_db: Float64Array, intensity: Float64Array) -> float:
    """Compute the median absolute change of the timbre over half a syllable.

    Parameters
    ----------
    timbre_db, intensity : float64, shape (n_frames,)
        As in `FirstPass`. Frames with an intensity below 0.1 are skipped.

    Returns
    -------
    float
        The change in dB, or 0 if too few frames remain.
    """
    timbre_db = timbre_db[intensity >= _MIN_INTENSITY]
    changes_db = np.sort(np.abs(timbre_db[_LAG_FRAMES:] - timbre_db[:-_LAG_FRAMES]))
    return float(changes_db[len(changes_db) // 2]) if len(changes_db) else 0.0


def find_possible_contents(first_pass: FirstPass) -> list[str]:
    """Return the content labels that cannot be ruled out for a recording.

    Parameters
    ----------
    first_pass : FirstPass

    Returns
    -------
    list of str
        The possible vowels by descending probability, then SPEECH if that is possible.
    """
    change_db = compute_timbre_change_db(first_pass.timbre_db, first_pass.intensity)
    is_short = len(first_pass.f0_hz) * first_pass.frames.step_s < _MIN_SENTENCE_S
    contents = []
    if is_short or change_db <= _MAX_VOWEL_CHANGE_DB:
        contents += rank_possible_vowels(first_pass.power_spectrum @ _MEL_FILTERS)
    if change_db >= _MIN_SPEECH_CHANGE_DB:
        contents.append(SPEECH)
    return contents
