"""The first three formants."""

from enum import StrEnum

from svdcurate.features.base import (
    Citation,
    FeatureColumn,
    FeatureGroup,
    FeatureResult,
    select_flags,
)
lazy from svdcurate.dsp.narrowband import NARROWBAND_SAMPLE_RATE, Narrowband
lazy from svdcurate.dsp.spectral.formants import compute_median_formants_hz
lazy from svdcurate.features.analysis import SignalAnalysis


class FormantFlag(StrEnum):
    """The flags of the group `formants`."""

    SEX_UNKNOWN = "sex unknown, formants sought up to 5500 Hz"
    LOW_SAMPLE_RATE = "sample rate too low for formants"


_CEILING_HZ_BY_SEX = {"male": 5000, "female": 5500, None: 5500}

_CITATION = Citation(
    "Anderson 1978",
    "Anderson, N. (1978). On the calculation of filter coefficients for maximum entropy spectral "
    "analysis. In D. G. Childers (Ed.), Modern Spectrum Analysis, 252–255. IEEE Press.",
)
_COLUMNS = {
    f"f{number}_hz": FeatureColumn(
        f"Median of the {ordinal} formant, by Burg's method",
        "Hz",
        title=f"F{number}",
        clinical=True,
        citation=_CITATION if number == 1 else None,
        greater_than=0,
        possible=(50, 5500),
        model_input=True,
    )
    for number, ordinal in enumerate(("first", "second", "third"), 1)
}


def measure_formants(analysis: SignalAnalysis) -> FeatureResult:
    """Measure the median F1, F2 and F3 outside pauses, below the ceiling for the speaker's sex."""
    sample_rate = 2 * _CEILING_HZ_BY_SEX[analysis.sex]
    if analysis.signal.sample_rate < sample_rate:  # LPC would put poles at the signal's band edge
        return FeatureResult({}, (FormantFlag.LOW_SAMPLE_RATE,))
    if sample_rate == NARROWBAND_SAMPLE_RATE:
        resampled_signal = analysis.narrowband
    else:
        resampled_signal = Narrowband(analysis.signal, sample_rate)
    formants_hz = compute_median_formants_hz(resampled_signal, analysis.first_pass.pauses_s)
    flags = select_flags({FormantFlag.SEX_UNKNOWN: analysis.sex is None})
    return FeatureResult(dict(zip(_COLUMNS, formants_hz, strict=True)), flags)


GROUP = FeatureGroup(measure_formants, _COLUMNS, flags=FormantFlag, availability="pipeline")
