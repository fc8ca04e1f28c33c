"""Vocal fold contact, from the electroglottograph (EGG) signal of a recording."""

from enum import StrEnum

from svdcurate.features.base import Citation, FeatureColumn, FeatureGroup, FeatureResult
from svdcurate.features.groups.screen import (
    CERTAIN_EGG_LOG_ODDS,
    LIKELY_EGG_LOG_ODDS,
    compute_egg_log_odds,
)
lazy from svdcurate.dsp.egg.contact import ContactMeasures, measure_contact
lazy from svdcurate.features.analysis import SignalAnalysis


class EggFlag(StrEnum):
    """The flags of the group `egg`."""

    NOISY = "EGG too noisy or irregular to measure"
    UNUSABLE = "EGG twin unreadable, silent or too short"


_MIN_SWAP_MARGIN = 3.0  # the difference in log odds that overrides the file names

_CITATION = Citation(
    "Kankare et al. 2012",
    "Kankare, E., Laukkanen, A.-M., Ilomäki, I., et al. (2012). Electroglottographic contact "
    "quotient in different phonation types using different amplitude threshold levels. Logopedics"
    " Phoniatrics Vocology 37(3), 127–132.",
)
_COLUMNS = {
    "egg_cq": FeatureColumn(
        "Mean contact quotient: the fraction of a cycle in which the EGG exceeds 30% of its range",
        "ratio",
        clinical=True,
        title="Contact quotient",
        citation=_CITATION,
        greater_than_or_equal_to=0,
        less_than_or_equal_to=1,
    ),
    "egg_cq_hybrid": FeatureColumn(
        "Mean contact quotient from the EGG's steepest rise to its fall through 3/7 of the range",
        "ratio",
        title="Contact quotient, hybrid",
        greater_than_or_equal_to=0,
        less_than_or_equal_to=1,
    ),
    "egg_f0_hz": FeatureColumn(
        "Median rate of the EGG's regular cycles",
        "Hz",
        title="F0 of the EGG",
        greater_than=0,
        possible=(10, 5000),
    ),
    "egg_jitter_pct": FeatureColumn(
        "Mean difference of the EGG's consecutive periods, over the mean period",
        "%",
        title="Jitter of the EGG",
        greater_than_or_equal_to=0,
        possible=(0, 90),
        skewed=True,
        improvement="decrease",
    ),
}


def measure_egg(analysis: SignalAnalysis) -> FeatureResult:
    """Measure the signal if it is an EGG, and otherwise its paired signal, if there is one."""
    if analysis.get_or_compute(is_egg_signal):
        egg_analysis = analysis
    elif analysis.context.open_paired_recording is None:
        return FeatureResult({})
    elif analysis.paired_analysis is None:
        return FeatureResult({}, (EggFlag.UNUSABLE,))
    else:
        egg_analysis = analysis.paired_analysis
    contact = egg_analysis.get_or_compute(measure_egg_contact)
    if contact is None:
        return FeatureResult({}, (EggFlag.NOISY,))
    return FeatureResult(
        {
            "egg_cq": contact.quotient,
            "egg_cq_hybrid": contact.hybrid_quotient,
            "egg_f0_hz": contact.f0_hz,
            "egg_jitter_pct": contact.jitter_pct,
        }
    )


def is_egg_signal(analysis: SignalAnalysis) -> bool:
    """Return whether the signal itself is the EGG.

    The file name decides, unless the classifier indicates that the paired files are swapped.
    """
    log_odds = analysis.get_or_compute(compute_egg_log_odds)
    is_named_egg = analysis.context.is_named_egg
    if (log_odds > LIKELY_EGG_LOG_ODDS) == is_named_egg:
        return is_named_egg
    if analysis.paired_analysis is None:
        return is_named_egg or log_odds > CERTAIN_EGG_LOG_ODDS
    paired_log_odds = analysis.paired_analysis.get_or_compute(compute_egg_log_odds)
    if is_named_egg:
        return paired_log_odds <= min(LIKELY_EGG_LOG_ODDS, log_odds + _MIN_SWAP_MARGIN)
    return log_odds > paired_log_odds


def measure_egg_contact(egg_analysis: SignalAnalysis) -> ContactMeasures | None:
    """Return `measure_contact` of the signal. This signature suits `get_or_compute`."""
    return measure_contact(egg_analysis.signal)


GROUP = FeatureGroup(measure_egg, _COLUMNS, flags=EggFlag, availability="pipeline")
