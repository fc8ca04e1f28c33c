"""Smoothed cepstral peak prominence."""

import math
from enum import StrEnum

from svdcurate.features.base import (
    Citation,
    FeatureColumn,
    FeatureGroup,
    FeatureResult,
    select_flags,
)
lazy from svdcurate.dsp.spectral.cepstrum import CPPS_CEILING_HZ, CPPS_FLOOR_HZ, compute_cpps_db
lazy from svdcurate.features.analysis import SignalAnalysis


class CppsFlag(StrEnum):
    """The flags of the group `cpps`."""

    PAUSES_SKIPPED = "pauses left out of CPPS"
    TOO_SHORT = "too little sound for CPPS"


_RANGE_MARGIN = 1.1  # a median F0 within this factor of a limit extends the search range

_CITATION = Citation(
    "Hillenbrand & Houde 1996",
    "Hillenbrand, J., & Houde, R. A. (1996). Acoustic correlates of breathy vocal quality: "
    "Dysphonic voices and continuous speech. Journal of Speech and Hearing Research 39(2), "
    "311–321.",
)
_COLUMNS = {
    "cpps_db": FeatureColumn(
        "Smoothed cepstral peak prominence, at the settings of the AVQI",
        "dB",
        clinical=True,
        title="CPPS",
        citation=_CITATION,
        possible=(-5, 60),
        model_input=True,
        imputation="min",
        improvement="increase",
    ),
    "cpps_whole_db": FeatureColumn(
        "CPPS as Praat gives it for the measured interval: with its pauses, and always at "
        "60–330 Hz",
        "dB",
        title="CPPS, whole recording",
        possible=(-5, 60),
        imputation="min",
        improvement="increase",
    ),
}


def measure_cpps(analysis: SignalAnalysis) -> FeatureResult:
    """Measure CPPS without pauses in an adapted pitch range, and at Praat's settings."""
    # The reference search range is extended only for a voice near or beyond its limits.
    floor_hz = CPPS_FLOOR_HZ
    ceiling_hz = CPPS_CEILING_HZ
    pitch_range = analysis.estimated_pitch_range
    if pitch_range is not None:
        if pitch_range.median_hz > CPPS_CEILING_HZ / _RANGE_MARGIN:
            ceiling_hz = max(ceiling_hz, pitch_range.ceiling_hz)
        if pitch_range.median_hz < CPPS_FLOOR_HZ * _RANGE_MARGIN:
            floor_hz = pitch_range.floor_hz
    pauses_s = analysis.first_pass.pauses_s
    has_pauses = len(pauses_s) > 0
    cpps_db = compute_cpps_db(
        analysis.narrowband, floor_hz=floor_hz, ceiling_hz=ceiling_hz, excluded_intervals_s=pauses_s
    )
    reference_cpps_db = cpps_db
    if has_pauses or (floor_hz, ceiling_hz) != (CPPS_FLOOR_HZ, CPPS_CEILING_HZ):
        reference_cpps_db = compute_cpps_db(
            analysis.narrowband,
            floor_hz=CPPS_FLOOR_HZ,
            ceiling_hz=CPPS_CEILING_HZ,
            excluded_intervals_s=pauses_s[:0],
        )
    values = {"cpps_db": cpps_db, "cpps_whole_db": reference_cpps_db}
    conditions = {CppsFlag.PAUSES_SKIPPED: has_pauses, CppsFlag.TOO_SHORT: math.isnan(cpps_db)}
    return FeatureResult(values, select_flags(conditions))


GROUP = FeatureGroup(measure_cpps, _COLUMNS, flags=CppsFlag, position=2)
