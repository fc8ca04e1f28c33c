"""Spectral decay: the slope and tilt of the long-term average spectrum, and H1-H2."""

from enum import StrEnum

from svdcurate.features.base import Citation, FeatureColumn, FeatureGroup, FeatureResult
lazy from svdcurate.dsp.spectral.harmonics import compute_h1_h2_db
lazy from svdcurate.dsp.spectral.ltas import LTAS_MAX_FREQUENCY_HZ, compute_slope_and_tilt_db
lazy from svdcurate.features.analysis import SignalAnalysis


class SpectrumFlag(StrEnum):
    """The flags of the group `spectrum`."""

    LOW_SAMPLE_RATE = "sample rate too low for slope and tilt"


_LTAS_CITATION = Citation(
    "Maryn et al. 2010",
    "Maryn, Y., Corthals, P., Van Cauwenberge, P., Roy, N., & De Bodt, M. (2010). Toward improved"
    " ecological validity in the acoustic measurement of overall voice quality: Combining "
    "continuous speech and sustained vowels. Journal of Voice 24(5), 540–555.",
)
_H1_H2_CITATION = Citation(
    "Hanson 1997",
    "Hanson, H. M. (1997). Glottal characteristics of female speakers: Acoustic correlates. "
    "Journal of the Acoustical Society of America 101(1), 466–481.",
)
_COLUMNS = {
    "ltas_slope_db": FeatureColumn(
        "Level of the long-term average spectrum at 1–10 kHz over that below, as in the AVQI",
        "dB",
        title="LTAS slope",
        citation=_LTAS_CITATION,
        clinical=True,
        model_input=True,
    ),
    "ltas_tilt_db": FeatureColumn(
        "The same difference on the spectrum's trend line, as in the AVQI",
        "dB",
        title="LTAS tilt",
        clinical=True,
        model_input=True,
    ),
    "h1_h2_db": FeatureColumn(
        "Median level of the first harmonic over the second, not corrected for formants",
        "dB",
        title="H1–H2",
        citation=_H1_H2_CITATION,
        clinical=True,
        model_input=True,
    ),
}


def measure_spectrum(analysis: SignalAnalysis) -> FeatureResult:
    """Measure H1-H2 if the signal is periodic, and slope and tilt if its band reaches 10 kHz."""
    values = {}
    pitch_range = analysis.estimated_pitch_range
    if pitch_range is not None:
        estimated_range_hz = (pitch_range.floor_hz, pitch_range.ceiling_hz)
        floor_hz, ceiling_hz = analysis.fixed_pitch_range or estimated_range_hz
        f0_hz = analysis.first_pass.f0_hz
        times_s = analysis.first_pass.frames.get_times_s()
        is_voiced = (f0_hz >= floor_hz) & (f0_hz <= ceiling_hz)
        values["h1_h2_db"] = compute_h1_h2_db(
            analysis.narrowband, times_s[is_voiced], f0_hz[is_voiced]
        )
    if analysis.signal.sample_rate < 2 * LTAS_MAX_FREQUENCY_HZ:
        return FeatureResult(values, (SpectrumFlag.LOW_SAMPLE_RATE,))
    values["ltas_slope_db"], values["ltas_tilt_db"] = compute_slope_and_tilt_db(analysis.signal)
    return FeatureResult(values)


GROUP = FeatureGroup(measure_spectrum, _COLUMNS, flags=SpectrumFlag, availability="pipeline")
