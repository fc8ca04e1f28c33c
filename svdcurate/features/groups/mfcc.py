"""The mean and SD of each MFCC, of its Δ and of its ΔΔ, and the static MFCCs of each frame."""

from enum import StrEnum
from itertools import product

from svdcurate.dsp.spectral.mfcc_names import MFCC_NAMES
from svdcurate.features.base import (
    Citation,
    FeatureColumn,
    FeatureGroup,
    FeatureResult,
    select_flags,
)
lazy from svdcurate.dsp.spectral.deltas import append_deltas, compute_means_and_sds
lazy from svdcurate.dsp.spectral.mfcc import MFCC_SAMPLE_RATE, compute_mfcc
lazy from svdcurate.features.analysis import SignalAnalysis
lazy from svdcurate.features.groups.quality import MIN_RELIABLE_SAMPLE_RATE_HZ


class MfccFlag(StrEnum):
    """The flags of the group `mfcc`."""

    LOW_SAMPLE_RATE = "sample rate too low for comparable MFCCs"


_COEFFICIENT_LABELS = ["log energy", *(f"MFCC {number}" for number in range(1, 13))]
_UNIT_BY_DELTA_PREFIX = {"": "log", "Δ ": "log/frame", "ΔΔ ": "log/frame²"}
# The delta prefix and the coefficient's label, for each of the 39 values of a frame.
_LABELS_BY_NAME = dict(
    zip(MFCC_NAMES, product(_UNIT_BY_DELTA_PREFIX, _COEFFICIENT_LABELS), strict=True)
)

FRAME_COLUMNS = {
    name: FeatureColumn(prefix + label.replace("log", "Log"), _UNIT_BY_DELTA_PREFIX[prefix])
    for name, (prefix, label) in _LABELS_BY_NAME.items()
}
_CITATION = Citation(
    "Davis & Mermelstein 1980",
    "Davis, S. B., & Mermelstein, P. (1980). Comparison of parametric representations for "
    "monosyllabic word recognition in continuously spoken sentences. IEEE Transactions on "
    "Acoustics, Speech, and Signal Processing 28(4), 357–366.",
)
_COLUMNS = {
    f"{name}_{statistic.lower()}": FeatureColumn(
        f"{statistic} of {prefix}{label}",
        _UNIT_BY_DELTA_PREFIX[prefix],
        # The mean energy is the recording level, which is not a property of the voice.
        model_input=(name, statistic) != ("mfcc_energy", "Mean"),
        citation=_CITATION if (name, statistic) == ("mfcc_c1", "Mean") else None,
    )
    for statistic in ("Mean", "SD")
    for name, (prefix, label) in _LABELS_BY_NAME.items()
}


def measure_mfcc(analysis: SignalAnalysis) -> FeatureResult:
    """Measure the 78 MFCC statistics, and return them with the static MFCCs of each frame."""
    static_mfcc = compute_mfcc(analysis.signal)
    statistics = compute_means_and_sds(append_deltas(static_mfcc)).tolist()
    # The group `quality` already flags the rates below MIN_RELIABLE_SAMPLE_RATE_HZ.
    is_low_rate = MIN_RELIABLE_SAMPLE_RATE_HZ <= analysis.signal.sample_rate < MFCC_SAMPLE_RATE
    flags = select_flags({MfccFlag.LOW_SAMPLE_RATE: is_low_rate})
    return FeatureResult(dict(zip(_COLUMNS, statistics, strict=True)), flags, static_mfcc)


GROUP = FeatureGroup(measure_mfcc, _COLUMNS, flags=MfccFlag, position=4)
