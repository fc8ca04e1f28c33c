"""The detected content of a recording, which reveals an incorrect utterance label."""

from svdcurate.features.base import FeatureColumn, FeatureGroup, FeatureResult
lazy from svdcurate.dsp.segmentation.content import find_possible_contents
lazy from svdcurate.features.analysis import SignalAnalysis

_COLUMNS = {
    "heard_vowel": FeatureColumn(
        "Detected content: a, i, u or speech; several if ambiguous, as in 'a or u'; "
        "null without a periodic voice",
        "none",
        dtype="str",
    ),
}


def detect_content(analysis: SignalAnalysis) -> FeatureResult:
    """Return the vowels or speech that the signal may contain, or no value if it is aperiodic."""
    if analysis.estimated_pitch_range is None:
        return FeatureResult({})
    return FeatureResult({"heard_vowel": " or ".join(find_possible_contents(analysis.first_pass))})


GROUP = FeatureGroup(detect_content, _COLUMNS, position=6)
