"""Screening features that detect an EGG labelled as a voice, and duplicate recordings."""

import hashlib
from enum import StrEnum

from svdcurate.features.base import FeatureColumn, FeatureGroup, FeatureResult, select_flags
lazy from svdcurate.dsp.egg.classifier import compute_egg_scores
lazy from svdcurate.dsp.egg.indicators import compute_band_ratio_db, compute_slope_skewness
lazy from svdcurate.dsp.signal import SampleSequence, iter_sample_blocks
lazy from svdcurate.features.analysis import SignalAnalysis


class ScreenFlag(StrEnum):
    """The flags of the group `screen`."""

    POSSIBLE_EGG = "may be an EGG"
    EGG = "an EGG, not a voice"


LIKELY_EGG_LOG_ODDS = 0.7
CERTAIN_EGG_LOG_ODDS = 3.0
# In log odds. Inverted polarity is rare in an EGG and common in a microphone signal.
_INVERTED_POLARITY_PENALTY = 3.0
_FORMANT_BAND_HZ = (500, 1500)
_FUNDAMENTAL_BAND_HZ = (60, 400)
_MAX_EGG_BAND_RATIO_DB = -3.0  # the EGGs of the SVD reach -6 dB

_COLUMNS = {
    "band_ratio_db": FeatureColumn(
        "Energy at 500–1500 Hz over that at 60–400 Hz; low in an EGG",
        "dB",
        title="Band ratio",
        possible=(-90, 90),
    ),
    "slope_skewness": FeatureColumn(
        "Skewness of the waveform's slope below 5 kHz; high in an EGG", "ratio"
    ),
    "audio_hash": FeatureColumn(
        "Hash of the file's decoded samples and rate, whatever its format", "none", dtype="str"
    ),
}


def screen_signal(analysis: SignalAnalysis) -> FeatureResult:
    """Compute the EGG indicators and the audio hash, and flag a signal that is probably an EGG."""
    signal = analysis.signal
    ratio_db = compute_band_ratio_db(analysis.first_pass, _FORMANT_BAND_HZ, _FUNDAMENTAL_BAND_HZ)
    values = {
        "band_ratio_db": ratio_db,
        "slope_skewness": compute_slope_skewness(analysis.narrowband),
        "audio_hash": compute_audio_hash(signal.samples, signal.sample_rate),
    }
    log_odds = analysis.get_or_compute(compute_egg_log_odds)
    is_borderline = LIKELY_EGG_LOG_ODDS < log_odds <= CERTAIN_EGG_LOG_ODDS
    has_formants = ratio_db > _MAX_EGG_BAND_RATIO_DB
    conditions = {
        ScreenFlag.POSSIBLE_EGG: is_borderline and not has_formants,
        ScreenFlag.EGG: log_odds > CERTAIN_EGG_LOG_ODDS,
    }
    return FeatureResult(values, select_flags(conditions))


def compute_audio_hash(samples: SampleSequence, sample_rate: float) -> str:
    """Return a hash of `sample_rate` and all `samples`, independent of the measured interval."""
    digest = hashlib.sha256(str(sample_rate).encode())
    for block in iter_sample_blocks(samples, 0, len(samples)):
        digest.update(block.data)
    return digest.hexdigest()[:32]


def compute_egg_log_odds(analysis: SignalAnalysis) -> float:
    """Return the log odds that the signal is an EGG of either polarity."""
    log_odds, inverted_log_odds = compute_egg_scores(analysis.narrowband, analysis.first_pass)
    return max(log_odds, inverted_log_odds - _INVERTED_POLARITY_PENALTY)


GROUP = FeatureGroup(screen_signal, _COLUMNS, flags=ScreenFlag, position=5)
