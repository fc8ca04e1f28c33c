"""Classifying a file as a voice signal or an electroglottograph (EGG) signal.

The decision is based on the signals. An erratum only lowers the threshold, so a copy of the corpus
in which a swap is already fixed is not swapped back. The derivative of an EGG signal has a strong
positive skewness, and the signal has no formant energy of an /a/ or a phrase.

The functions take measurements with an `utterance` column, and return a mask of their rows.
"""

import pandas as pd

from svdcurate.features.flags import has_flag
from svdcurate.features.groups.screen import ScreenFlag

_FORMANT_DB_PER_SKEWNESS = 10  # the difference in band ratio that equals 1 in slope skewness
_MIN_VOICED_PCT = 20


def is_certain_egg(measurements: pd.DataFrame) -> pd.Series:
    """Return the rows that can be excluded as EGG signals without a paired file or an erratum."""
    return has_flag(measurements, ScreenFlag.EGG) & _has_egg_features(measurements)


def is_possible_egg(measurements: pd.DataFrame) -> pd.Series:
    """Return the rows that may be EGG signals.

    Their paired EGG file is measured. If there is none, an erratum that reports a swap is accepted.
    """
    band_ratio_db = measurements["band_ratio_db"]
    skewness = measurements["slope_skewness"]
    lacks_formants = (band_ratio_db < -5) & (skewness > -0.1)
    lacks_formants |= _is_vowel_a(measurements) & (band_ratio_db < -14)
    is_flagged = has_flag(measurements, ScreenFlag.POSSIBLE_EGG, ScreenFlag.EGG)
    return lacks_formants | _has_egg_features(measurements) | is_flagged


def is_swapped(
    voices: pd.DataFrame, paired_eggs: pd.DataFrame, is_expected: pd.Series
) -> pd.Series:
    """Return the rows whose paired EGG file contains the voice.

    `voices` and `paired_eggs` have the same index, with NaN where a paired file is missing.
    The threshold is lower where `is_expected` is true.
    """
    band_ratio_gain_db = paired_eggs["band_ratio_db"] - voices["band_ratio_db"]
    formant_score = band_ratio_gain_db / _FORMANT_DB_PER_SKEWNESS
    skewness_score = voices["slope_skewness"] - paired_eggs["slope_skewness"]
    expects_formants = _is_vowel_a(voices) | (voices["utterance"] == "phrase")
    swap_score = skewness_score + formant_score * expects_formants
    has_prior_evidence = is_expected | _has_egg_features(voices)
    threshold = (~has_prior_evidence).astype(float)  # 0 with prior evidence, otherwise 1
    is_inverted_swap = _is_inverted_egg(voices) & (paired_eggs["slope_skewness"] < 0.25)
    # A loose electrode records broadband noise, which has a high band ratio but is not voiced.
    is_pair_voice = (paired_eggs["voiced_pct"] > _MIN_VOICED_PCT) & ~_has_egg_features(paired_eggs)
    return ((swap_score > threshold) | is_inverted_swap) & is_pair_voice


def _has_egg_features(measurements: pd.DataFrame) -> pd.Series:
    """Return the rows whose features are typical of an EGG signal.

    A microphone with weak high-frequency response also matches, so callers need a second criterion.
    """
    band_ratio_db = measurements["band_ratio_db"]
    skewness = measurements["slope_skewness"]
    matches_any_utterance = (band_ratio_db < -5) & (skewness > 1)
    matches_open_vowel = (band_ratio_db < -9) & (skewness > 0.25)
    matches_open_vowel |= (band_ratio_db < -17) & (skewness > -0.1)
    return (
        matches_any_utterance
        | (_is_vowel_a(measurements) & matches_open_vowel)
        | _is_inverted_egg(measurements)
    )


def _is_inverted_egg(measurements: pd.DataFrame) -> pd.Series:
    """Return the rows whose features are typical of an EGG signal with inverted polarity."""
    return (measurements["band_ratio_db"] < -12) & (measurements["slope_skewness"] < -3)


def _is_vowel_a(measurements: pd.DataFrame) -> pd.Series:
    return measurements["utterance"].str.startswith("a_")
