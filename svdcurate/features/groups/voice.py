"""The voice report: F0, jitter, shimmer and noise."""

import math
from dataclasses import replace
from enum import StrEnum

from svdcurate.errors import UnusableAudioError
from svdcurate.features.base import (
    Citation,
    FeatureColumn,
    FeatureGroup,
    FeatureResult,
    select_flags,
)
from svdcurate.features.groups.egg import is_egg_signal, measure_egg_contact
from svdcurate.reasons import AudioReason
lazy from svdcurate.dsp.perturbation.voice_report import VoiceReport, compute_voice_report
lazy from svdcurate.dsp.pitch.first_pass import is_mains_frequency
lazy from svdcurate.dsp.pitch.pitch_range import compute_floor_and_ceiling
lazy from svdcurate.dsp.pitch.tracking import MIN_PERIOD_SAMPLES
lazy from svdcurate.dsp.quality.hum import is_multiple
lazy from svdcurate.dsp.quality.mains_tones import find_mains_tones
lazy from svdcurate.features.analysis import SignalAnalysis


class VoiceFlag(StrEnum):
    """The flags of the group `voice`."""

    APERIODIC = "no periodic voice"
    TOO_FEW_PERIODS = "too few regular periods for some measures"
    MOSTLY_UNVOICED = "mostly without periodic voice"
    PURE_TONE = "more even than a voice, perhaps hum or a test tone"
    OCTAVE_UNCERTAIN = "pitch may be off by an octave"
    SUBHARMONICS = "strong subharmonics"
    HUM_IN_PAUSES = "mains hum in the pauses, left out"
    HUM_UNDER_VOICE = "mains hum under the voice"
    PITCH_RANGE_FROM_EGG = "pitch range set by the EGG"


PRAAT_RANGE_HZ = (75.0, 600.0)
_F0_TOLERANCE = 0.1  # the relative difference within which two F0 estimates agree
_F0_ERROR_FACTORS = (1 / 3, 1 / 2, 2, 3)  # the tracking errors that the EGG can correct
_MIN_RETAINED_VOICING = 0.5  # fraction of voiced frames after tracking in the EGG's pitch range
_MIN_VOICED_S = 0.1  # less does not confirm the estimated pitch range
_MAX_FIRST_PASS_RATIO = 1.4  # ratio between the final and the first-pass median F0
_MIN_VOICED_PCT = 30  # percentage of the frames outside pauses
_MAX_HUM_F0_SD_HZ = 0.2
_MIN_TONE_HNR_DB = 45
_MAX_TONE_JITTER_PCT = 0.03
_HUM_MULTIPLE_TOLERANCE = 0.02
_HUM_F0_TOLERANCE = 0.15  # the voice biases a track that follows the hum

_CITATION = Citation(
    "Boersma 1993",
    "Boersma, P. (1993). Accurate short-term analysis of the fundamental frequency and the "
    "harmonics-to-noise ratio of a sampled sound. Proceedings of the Institute of Phonetic "
    "Sciences 17, 97–110.",
)
_COLUMNS = {
    "f0_median_hz": FeatureColumn(
        "Median fundamental frequency of the voiced frames",
        "Hz",
        clinical=True,
        title="Median F0",
        citation=_CITATION,
        greater_than=0,
        possible=(10, 5000),
        model_input=True,
    ),
    "f0_mean_hz": FeatureColumn(
        "Mean fundamental frequency of the voiced frames",
        "Hz",
        title="Mean F0",
        greater_than=0,
        possible=(10, 5000),
        model_input=True,
    ),
    "f0_sd_hz": FeatureColumn(
        "Standard deviation of the fundamental frequency",
        "Hz",
        clinical=True,
        title="SD of F0",
        greater_than_or_equal_to=0,
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "n_periods": FeatureColumn(
        "Glottal periods found", "count", title="Periods", dtype="Int64", greater_than_or_equal_to=0
    ),
    "unvoiced_pct": FeatureColumn(
        "Frames that are too quiet or too aperiodic to be voiced",
        "%",
        title="Unvoiced frames",
        greater_than_or_equal_to=0,
        less_than_or_equal_to=100,
        model_input=True,
        imputation="max",
        improvement="decrease",
    ),
    "n_voice_breaks": FeatureColumn(
        "Gaps between pulses longer than 1.25 of the longest period",
        "count",
        title="Voice breaks",
        dtype="Int64",
        greater_than_or_equal_to=0,
    ),
    "jitter_local_pct": FeatureColumn(
        "Mean difference of consecutive periods, over the mean period",
        "%",
        clinical=True,
        title="Local jitter",
        greater_than_or_equal_to=0,
        possible=(0, 90),
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "jitter_abs_us": FeatureColumn(
        "Mean difference of consecutive periods",
        "µs",
        title="Absolute jitter",
        greater_than_or_equal_to=0,
        possible=(0, 100000),
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "jitter_rap_pct": FeatureColumn(
        "Mean distance of a period from the mean of three, over the mean period",
        "%",
        clinical=True,
        title="Jitter, RAP",
        greater_than_or_equal_to=0,
        possible=(0, 90),
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "jitter_ppq5_pct": FeatureColumn(
        "Mean distance of a period from the mean of five, over the mean period",
        "%",
        clinical=True,
        title="Jitter, PPQ5",
        greater_than_or_equal_to=0,
        possible=(0, 90),
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "shimmer_local_pct": FeatureColumn(
        "Mean difference of consecutive amplitudes, over the mean amplitude",
        "%",
        clinical=True,
        title="Local shimmer",
        greater_than_or_equal_to=0,
        possible=(0, 90),
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "shimmer_db": FeatureColumn(
        "Mean level difference of consecutive periods",
        "dB",
        clinical=True,
        title="Shimmer",
        greater_than_or_equal_to=0,
        possible=(0, 90),
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "shimmer_apq3_pct": FeatureColumn(
        "Mean distance of an amplitude from the mean of three, over the mean amplitude",
        "%",
        title="Shimmer, APQ3",
        greater_than_or_equal_to=0,
        possible=(0, 90),
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "shimmer_apq5_pct": FeatureColumn(
        "Mean distance of an amplitude from the mean of five, over the mean amplitude",
        "%",
        title="Shimmer, APQ5",
        greater_than_or_equal_to=0,
        possible=(0, 90),
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "shimmer_apq11_pct": FeatureColumn(
        "Mean distance of an amplitude from the mean of eleven, over the mean amplitude",
        "%",
        clinical=True,
        title="Shimmer, APQ11",
        greater_than_or_equal_to=0,
        possible=(0, 90),
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "autocorrelation": FeatureColumn(
        "Mean correlation of the voiced frames at their period",
        "ratio",
        title="Autocorrelation",
        greater_than_or_equal_to=0,
        less_than_or_equal_to=1,
        model_input=True,
        imputation="min",
        improvement="increase",
    ),
    "nhr": FeatureColumn(
        "Mean noise-to-harmonics ratio of the voiced frames",
        "ratio",
        clinical=True,
        title="NHR",
        greater_than_or_equal_to=0,
        model_input=True,
        imputation="max",
        skewed=True,
        improvement="decrease",
    ),
    "hnr_db": FeatureColumn(
        "Mean harmonics-to-noise ratio of the voiced frames, up to 70",
        "dB",
        clinical=True,
        title="HNR",
        possible=(-30, 90),
        model_input=True,
        imputation="min",
        improvement="increase",
    ),
    "pitch_floor_hz": FeatureColumn(
        "Lower end of the pitch range that was searched",
        "Hz",
        title="Pitch floor",
        group="range",
        greater_than=0,
    ),
    "pitch_ceiling_hz": FeatureColumn(
        "Upper end of the pitch range that was searched",
        "Hz",
        title="Pitch ceiling",
        group="range",
        greater_than=0,
    ),
    "voiced_pct": FeatureColumn(
        "Frames that the pitch track classifies as voiced",
        "%",
        title="Voiced frames",
        group="range",
        greater_than_or_equal_to=0,
        less_than_or_equal_to=100,
    ),
}


def measure_voice(analysis: SignalAnalysis) -> FeatureResult:
    """Return the values of the voice report, with flags for unreliable F0 tracking."""
    report = analysis.get_or_compute(select_voice_report)
    values = report.values | report.extras
    has_hum = analysis.get_or_compute(_has_hum)
    f0_hz = values["f0_median_hz"]
    if math.isnan(f0_hz):
        flags = select_flags({VoiceFlag.APERIODIC: True, VoiceFlag.HUM_UNDER_VOICE: has_hum})
        return FeatureResult(values, flags)
    is_hum = bool(is_mains_frequency(f0_hz)) and values["f0_sd_hz"] < _MAX_HUM_F0_SD_HZ
    is_noiseless = (
        values["hnr_db"] > _MIN_TONE_HNR_DB and values["jitter_local_pct"] < _MAX_TONE_JITTER_PCT
    )
    conditions = {
        VoiceFlag.TOO_FEW_PERIODS: any(map(math.isnan, values.values())),
        VoiceFlag.MOSTLY_UNVOICED: _is_mostly_unvoiced(analysis, values["voiced_pct"]),
        VoiceFlag.PURE_TONE: is_hum or is_noiseless,
        VoiceFlag.HUM_UNDER_VOICE: has_hum,
    }
    if analysis.fixed_pitch_range is None:
        pitch_range = analysis.estimated_pitch_range
        uses_egg_range = report is not analysis.get_or_compute(_compute_report_without_egg)
        is_uncertain = not uses_egg_range and _is_octave_uncertain(analysis, f0_hz)
        conditions |= {
            VoiceFlag.PITCH_RANGE_FROM_EGG: uses_egg_range,
            VoiceFlag.OCTAVE_UNCERTAIN: is_uncertain,
            VoiceFlag.SUBHARMONICS: pitch_range is not None and pitch_range.has_subharmonics,
            VoiceFlag.HUM_IN_PAUSES: bool(analysis.first_pass.is_hum.any()),
        }
    return FeatureResult(values, select_flags(conditions))


def _is_mostly_unvoiced(analysis: SignalAnalysis, voiced_pct: float) -> bool:
    """Return whether fewer than _MIN_VOICED_PCT of the frames outside pauses are voiced."""
    if voiced_pct >= _MIN_VOICED_PCT:  # avoids the first pass, which a fixed range does not need
        return False
    return voiced_pct < _MIN_VOICED_PCT * float((~analysis.first_pass.is_pause).mean())


def _is_octave_uncertain(analysis: SignalAnalysis, f0_hz: float) -> bool:
    """Return whether the first pass is ambiguous, or disagrees with the median F0 `f0_hz`."""
    pitch_range = analysis.estimated_pitch_range
    if pitch_range is None or pitch_range.is_ambiguous:
        return True
    return not 1 / _MAX_FIRST_PASS_RATIO < f0_hz / pitch_range.median_hz < _MAX_FIRST_PASS_RATIO


def select_voice_report(analysis: SignalAnalysis) -> VoiceReport:
    """Return the voice report, in the EGG's pitch range if that corrects an F0 error.

    The EGG is used only if it is reliable and its F0 differs by a factor of two or three.
    """
    report = analysis.get_or_compute(_compute_report_without_egg)
    if analysis.fixed_pitch_range or analysis.context.open_paired_recording is None:
        return report
    if analysis.get_or_compute(is_egg_signal) or analysis.paired_analysis is None:
        return report
    contact = analysis.paired_analysis.get_or_compute(measure_egg_contact)
    if contact is None or not contact.is_reliable:
        return report
    f0_ratio = report.values["f0_median_hz"] / contact.f0_hz
    if not any(abs(f0_ratio / factor - 1) < _F0_TOLERANCE for factor in _F0_ERROR_FACTORS):
        return report
    floor_hz, ceiling_hz = compute_floor_and_ceiling(
        contact.low_hz, contact.high_hz, analysis.signal.sample_rate
    )
    corrected_report = compute_voice_report(
        analysis.signal, floor_hz=floor_hz, ceiling_hz=ceiling_hz, first_pass=analysis.first_pass
    )
    # The voice must confirm the EGG's F0, because the EGG may belong to a different recording.
    min_voiced_pct = _MIN_RETAINED_VOICING * report.extras["voiced_pct"]
    is_voiced = corrected_report.extras["voiced_pct"] >= min_voiced_pct
    matches_egg = abs(corrected_report.values["f0_median_hz"] / contact.f0_hz - 1) < _F0_TOLERANCE
    return corrected_report if is_voiced and matches_egg else report


def _compute_report_without_egg(analysis: SignalAnalysis) -> VoiceReport:
    """Return the voice report in the fixed or estimated pitch range, or else in PRAAT_RANGE_HZ."""
    signal = analysis.signal
    first_pass = None
    if analysis.fixed_pitch_range is None:
        first_pass = analysis.first_pass
        pitch_range = analysis.estimated_pitch_range
        if pitch_range is not None:
            report = compute_voice_report(
                signal,
                floor_hz=pitch_range.floor_hz,
                ceiling_hz=pitch_range.ceiling_hz,
                first_pass=first_pass,
            )
            voiced_s = (report.track.f0_hz != 0).sum() * report.track.frames.step_s
            if voiced_s >= min(_MIN_VOICED_S, signal.duration_s / 4):
                return _discard_hum_f0(analysis, report)
    floor_hz, ceiling_hz = analysis.fixed_pitch_range or PRAAT_RANGE_HZ
    max_floor_hz = signal.sample_rate // MIN_PERIOD_SAMPLES
    if floor_hz > max_floor_hz:
        raise UnusableAudioError(
            AudioReason.UNSUPPORTED,
            f"at this sample rate, give a pitch floor of up to {max_floor_hz} Hz",
        )
    report = compute_voice_report(
        signal, floor_hz=floor_hz, ceiling_hz=ceiling_hz, first_pass=first_pass
    )
    return _discard_hum_f0(analysis, report)


def _discard_hum_f0(analysis: SignalAnalysis, report: VoiceReport) -> VoiceReport:
    """Return `report`, or one in which every frame is unvoiced if its F0 is that of the hum."""
    if not _is_hum_frequency(analysis, report.values["f0_median_hz"]):
        return report
    return compute_voice_report(
        analysis.signal,
        floor_hz=report.extras["pitch_floor_hz"],
        ceiling_hz=report.extras["pitch_ceiling_hz"],
        first_pass=replace(analysis.first_pass, is_hum=analysis.first_pass.is_hum | True),
    )


def _has_hum(analysis: SignalAnalysis) -> bool:
    """Return whether the signal contains mains hum."""
    # A fixed pitch range needs no first pass, so run it only if there are candidate tones.
    if analysis.fixed_pitch_range is not None and find_mains_tones(analysis.signal) is None:
        return False
    return len(analysis.first_pass.hum_tones_hz) > 0


def _is_hum_frequency(analysis: SignalAnalysis, f0_hz: float) -> bool:
    """Return whether `f0_hz` is a period of the hum, and not the F0 that remains without hum."""
    if not analysis.get_or_compute(_has_hum):
        return False
    pitch_range = analysis.estimated_pitch_range
    if pitch_range is not None and abs(f0_hz / pitch_range.median_hz - 1) < _F0_TOLERANCE:
        return False
    tones_hz = analysis.first_pass.hum_tones_hz
    is_near_tone = abs(f0_hz / tones_hz - 1) < _HUM_F0_TOLERANCE
    return bool((is_near_tone | is_multiple(tones_hz, f0_hz, _HUM_MULTIPLE_TOLERANCE)).any())


GROUP = FeatureGroup(measure_voice, _COLUMNS, flags=VoiceFlag, position=1)
