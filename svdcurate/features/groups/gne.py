"""The glottal-to-noise excitation ratio."""

import math
from enum import StrEnum

from svdcurate.features.base import (
    Citation,
    FeatureColumn,
    FeatureGroup,
    FeatureResult,
    select_flags,
)
lazy from svdcurate.dsp.spectral.gne import compute_narrowband_gne
lazy from svdcurate.features.analysis import SignalAnalysis


class GneFlag(StrEnum):
    """The flags of the group `gne`."""

    LOW_SAMPLE_RATE = "sample rate too low for GNE"
    TOO_SHORT = "too little sound for GNE"


_CITATION = Citation(
    "Michaelis et al. 1997",
    "Michaelis, D., Gramss, T., & Strube, H. W. (1997). Glottal-to-noise excitation ratio: A new "
    "measure for describing pathological voices. Acustica 83(4), 700–706.",
)
_COLUMNS = {
    "gne": FeatureColumn(
        "Glottal-to-noise excitation ratio: near 1 for a clear voice, lower for a breathy one",
        "ratio",
        title="GNE",
        citation=_CITATION,
        clinical=True,
        less_than_or_equal_to=1,
        possible=(0, 1),
        model_input=True,
        improvement="increase",
    ),
}


def measure_gne(analysis: SignalAnalysis) -> FeatureResult:
    """Measure GNE, which requires a sample rate of at least 10 kHz."""
    if analysis.signal.sample_rate < analysis.narrowband.sample_rate:
        return FeatureResult({}, (GneFlag.LOW_SAMPLE_RATE,))
    gne = compute_narrowband_gne(analysis.narrowband)
    return FeatureResult({"gne": gne}, select_flags({GneFlag.TOO_SHORT: math.isnan(gne)}))


GROUP = FeatureGroup(measure_gne, _COLUMNS, flags=GneFlag, availability="pipeline")
