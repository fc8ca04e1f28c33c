"""The sample rate and memory requirements of the groups `gne`, `formants` and `spectrum`."""

import tracemalloc

import numpy as np
import pytest

from svdcurate.dsp.signal import Signal
from svdcurate.features.analysis import SignalAnalysis
from svdcurate.features.registry import get_feature_columns, get_feature_groups
from tests.support.feature_rows import make_noisy_vowel, measure_row

SAMPLE_RATE = 22_000
GROUP_NAMES = ["gne", "formants", "spectrum"]
FORMANT_COLUMNS = ["f1_hz", "f2_hz", "f3_hz"]
LTAS_COLUMNS = ["ltas_slope_db", "ltas_tilt_db"]


def measure_peak_bytes(duration_s):
    samples = np.tile(make_noisy_vowel(1, SAMPLE_RATE), duration_s).astype(np.float32)
    analysis = SignalAnalysis(Signal.from_samples(samples, SAMPLE_RATE), None)
    assert analysis.estimated_pitch_range
    tracemalloc.start()
    for name in GROUP_NAMES:
        get_feature_groups()[name].extract_features(analysis)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes


@pytest.mark.parametrize(
    ("sample_rate", "expected_null_columns"),
    [
        (8_000, ["gne", *FORMANT_COLUMNS, *LTAS_COLUMNS]),
        (10_000, [*FORMANT_COLUMNS, *LTAS_COLUMNS]),
        (16_000, LTAS_COLUMNS),
        (44_100, []),
    ],
)
def test_features_above_nyquist_are_null_and_flagged(sample_rate, expected_null_columns):
    row = measure_row(make_noisy_vowel(1, sample_rate), sample_rate, GROUP_NAMES, sex="female")
    null_columns = [name for name in get_feature_columns(GROUP_NAMES) if np.isnan(row[name])]
    assert null_columns == expected_null_columns
    assert ("sample rate too low" in row["flags"]) == bool(expected_null_columns)


@pytest.mark.slow
def test_peak_memory_is_independent_of_duration():
    measure_peak_bytes(1)  # compiles the kernels
    assert measure_peak_bytes(380) < 1.3 * measure_peak_bytes(95)
