"""A fixed test signal, to detect whether two versions of the engine give different measures."""

import math
from collections.abc import Mapping

import numpy as np

from svdcurate.features.extractor import measure_recording
from svdcurate.features.registry import get_feature_columns, get_feature_groups
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.decode import decode_array

_SAMPLE_RATE = 25_000
_RELATIVE_TOLERANCE = 2e-3
_ABSOLUTE_TOLERANCE = 1e-3


def measure_probe_signal(settings: MeasurementSettings) -> dict[str, float]:
    """Return the finite numeric measures of the probe signal, by column name."""
    # Releases store these measures, so the signal must never change. It is a 150 Hz harmonic tone
    # with frequency and amplitude modulation, plus noise that needs no random number generator.
    times_s = np.arange(_SAMPLE_RATE) / _SAMPLE_RATE
    phase = 2 * np.pi * 150 * times_s + 0.2 * np.sin(2 * np.pi * 37 * times_s)
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 25))
    noise = np.arange(_SAMPLE_RATE) ** 2 * 7919 % 10_007 / 10_007 - 0.5
    samples = 0.2 * voice * (1 + 0.1 * np.sin(2 * np.pi * 23 * times_s)) + 0.03 * noise
    row = measure_recording(decode_array(samples, _SAMPLE_RATE), settings).row
    return {
        name: float(value)
        for name, value in row.items()
        if not isinstance(value, str) and math.isfinite(value)
    }


def find_changed_measures(
    expected_values: Mapping[str, float], settings: MeasurementSettings
) -> list[str]:
    """Return the names of the stored probe measures that this engine does not reproduce.

    The measures of the feature groups that `settings` omits are not compared.
    """
    omitted_groups = [name for name in get_feature_groups() if name not in settings.features]
    omitted_columns = get_feature_columns(omitted_groups)
    compared_values = {
        name: value for name, value in expected_values.items() if name not in omitted_columns
    }
    return find_differing_measures(compared_values, measure_probe_signal(settings))


def find_differing_measures(
    expected_values: Mapping[str, float], actual_values: Mapping[str, float]
) -> list[str]:
    """Return the names of the probe measures that are missing or differ in `actual_values`."""
    changed_names = []
    for name, expected in expected_values.items():
        actual = actual_values.get(name, math.nan)
        if not math.isclose(
            actual, expected, rel_tol=_RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE
        ):
            changed_names.append(name)
    return changed_names
