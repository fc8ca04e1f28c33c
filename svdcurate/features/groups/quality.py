"""Recording quality: duration, sample rate, level, clipping and DC offset."""

from enum import StrEnum

from svdcurate.features.base import FeatureColumn, FeatureGroup, FeatureResult, select_flags
lazy from svdcurate.dsp.quality.clipping import estimate_clipped_fraction
lazy from svdcurate.dsp.quality.levels import measure_quality
lazy from svdcurate.features.analysis import SignalAnalysis


class QualityFlag(StrEnum):
    """The flags of the group `quality`."""

    CLIPPED = "clipped"
    VERY_QUIET = "very quiet"
    DC_OFFSET = "DC offset"
    LOW_SAMPLE_RATE = "low sample rate"
    VERY_SHORT = "very short"


# At or above this sample rate, the rate changes jitter, shimmer and HNR by less than 3%.
MIN_RELIABLE_SAMPLE_RATE_HZ = 16_000
_MAX_CLIPPED_PCT = 0.1
_MIN_PEAK_AMPLITUDE = 0.01
_MAX_OFFSET_TO_RMS = 0.2
_MIN_DURATION_S = 0.3

_COLUMNS = {
    "duration_s": FeatureColumn(
        "Duration of the measured interval", "s", title="Duration", greater_than=0
    ),
    "sample_rate_hz": FeatureColumn("Sample rate of the file", "Hz", dtype="Int64", greater_than=0),
    "level_dbfs": FeatureColumn(
        "RMS level about the mean, relative to full scale", "dB", title="Level"
    ),
    "clipped_pct": FeatureColumn(
        "Samples that repeat an extreme value, or lie in flat tops after resampling",
        "%",
        title="Clipped samples",
        greater_than_or_equal_to=0,
        less_than_or_equal_to=100,
    ),
    "dc_offset_pct": FeatureColumn("Mean of the samples, as a percentage of full scale", "%"),
}


def measure_recording_quality(analysis: SignalAnalysis) -> FeatureResult:
    """Measure the technical properties of the signal, and flag its defects."""
    signal = analysis.signal
    values = measure_quality(signal)
    if values["clipped_pct"] <= _MAX_CLIPPED_PCT:
        values["clipped_pct"] = max(values["clipped_pct"], 100 * estimate_clipped_fraction(signal))
    rms = 10 ** (values["level_dbfs"] / 20)
    conditions = {
        QualityFlag.CLIPPED: values["clipped_pct"] > _MAX_CLIPPED_PCT,
        QualityFlag.VERY_QUIET: signal.peak_about_mean < _MIN_PEAK_AMPLITUDE,
        QualityFlag.DC_OFFSET: abs(signal.mean) > _MAX_OFFSET_TO_RMS * rms,
        QualityFlag.LOW_SAMPLE_RATE: signal.sample_rate < MIN_RELIABLE_SAMPLE_RATE_HZ,
        QualityFlag.VERY_SHORT: signal.duration_s < _MIN_DURATION_S,
    }
    return FeatureResult(values, select_flags(conditions))


GROUP = FeatureGroup(
    measure_recording_quality,
    _COLUMNS,
    flags=QualityFlag,
    availability="always",
    position=3,
)
