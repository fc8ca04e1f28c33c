"""Quantify how closely svdcurate's voice measures agree with Praat's and with the EGG."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import butter, find_peaks, sosfiltfilt

COLUMN_BY_REPORT_LABEL = {
    "Median pitch": "f0_median_hz",
    "Mean pitch": "f0_mean_hz",
    "Standard deviation": "f0_sd_hz",
    "Number of periods": "n_periods",
    "Fraction of locally unvoiced frames": "unvoiced_pct",
    "Number of voice breaks": "n_voice_breaks",
    "Jitter (local, absolute)": "jitter_abs_us",
    "Shimmer (local, dB)": "shimmer_db",
    **{f"Jitter ({kind})": f"jitter_{kind}_pct" for kind in ("local", "rap", "ppq5")},
    **{f"Shimmer ({kind})": f"shimmer_{kind}_pct" for kind in ("local", "apq3", "apq5", "apq11")},
    "Mean autocorrelation": "autocorrelation",
    "Mean noise-to-harmonics ratio": "nhr",
    "Mean harmonics-to-noise ratio": "hnr_db",
}
COLUMNS = list(COLUMN_BY_REPORT_LABEL.values())


class AgreementTarget(NamedTuple):
    """The tolerances of a column, and the fraction of recordings that must be within them."""

    relative_tolerance: float
    absolute_tolerance: float
    min_fraction: float


TARGETS = dict.fromkeys(COLUMNS, AgreementTarget(0.02, 0, 0.95)) | {
    "f0_median_hz": AgreementTarget(0.001, 0, 0.98),
    "f0_mean_hz": AgreementTarget(0.001, 0, 0.98),
    "autocorrelation": AgreementTarget(0.001, 0, 0.95),
    "hnr_db": AgreementTarget(0, 0.1, 0.95),
}
MAX_ONE_SIDED_FRACTION = 0.005
_MAX_INVERTED_F0_RATIO = 1.3
_MAX_F0_DEVIATION_FROM_PRAAT = 0.2
_MAX_F0_DEVIATION_FROM_EGG = 0.05


def compute_agreement(measured, praat):
    """Compare the tables `measured` and `praat`, both indexed by file, with a row per column.

    `within` is the fraction of Praat's values that are matched within tolerance, and `target` its
    required minimum. `one_sided` is the fraction of recordings with a value in only one table.
    """
    rows = {}
    for column, target in TARGETS.items():
        actual = measured.loc[praat.index, column].astype(float)
        expected = praat[column]
        # Praat's voice report prints 6 or 3 decimals.
        rounding_error = 5e-7 if column in ("nhr", "autocorrelation") else 5e-4
        tolerance = (
            target.relative_tolerance * expected.abs() + target.absolute_tolerance + rounding_error
        )
        is_close = (actual - expected).abs() <= tolerance
        rows[column] = {
            "within": is_close[expected.notna()].mean(),
            "target": target.min_fraction,
            "one_sided": (actual.isna() != expected.isna()).mean(),
        }
    return pd.DataFrame(rows).T


def compute_octave_error_rates(measured_f0_hz, praat_f0_hz):
    """Return indicators of octave errors in two series of median F0 by file.

    "out of order" is the fraction of sessions whose low, normal and high /a/ are not ascending.
    "moved" is the fraction of recordings that deviate from Praat by over 20%, in the sessions that
    are in order for Praat. A null where Praat has a value counts as an error in both.
    """
    praat_f0_hz = _index_by_session_and_utterance(praat_f0_hz)
    recording_counts = praat_f0_hz.index.get_level_values(0).value_counts()
    complete_sessions = recording_counts[recording_counts == 3].index
    expected = praat_f0_hz.unstack().loc[complete_sessions]
    actual = _index_by_session_and_utterance(measured_f0_hz).unstack().loc[complete_sessions]

    is_missing = actual.isna() & expected.notna()
    is_deviating = ((actual / expected - 1).abs() > _MAX_F0_DEVIATION_FROM_PRAAT) | is_missing
    return {
        "out of order, Praat": _is_out_of_order(expected).mean(),
        "out of order": (_is_out_of_order(actual) | is_missing.any(axis=1)).mean(),
        "moved": is_deviating[~_is_out_of_order(expected)].to_numpy().mean(),
    }


def _index_by_session_and_utterance(f0_hz):
    """Select the low, normal and high /a/ from `f0_hz`, and split the file names of its index."""
    f0_hz = f0_hz.rename(lambda name: name.removesuffix(".flac")).filter(regex="-a_[lnh]$")
    return f0_hz.set_axis(f0_hz.index.str.split("-", expand=True))


def _is_out_of_order(f0_hz):
    is_low_above_normal = f0_hz["a_l"] > _MAX_INVERTED_F0_RATIO * f0_hz["a_n"]
    is_normal_above_high = f0_hz["a_n"] > _MAX_INVERTED_F0_RATIO * f0_hz["a_h"]
    return is_low_above_normal | is_normal_above_high


def measure_egg_f0_hz(path):
    """Return the F0 of an EGG file from its peak-to-peak intervals, which has no octave errors."""
    samples, sample_rate = soundfile.read(path)
    bandpass = butter(2, [50, 1000], "bandpass", fs=sample_rate, output="sos")
    filtered_samples = sosfiltfilt(bandpass, samples)
    peak_indices, _ = find_peaks(filtered_samples, prominence=filtered_samples.std())
    return sample_rate / np.median(np.diff(peak_indices))


def compute_egg_agreement(f0_hz, audio_directory):
    """Return the fraction of /a/ recordings whose `f0_hz` is within 5% of their paired EGG's."""
    egg_paths = sorted(audio_directory.glob("*-a_*-egg.flac"))
    egg_f0_hz = pd.Series(
        {path.name.replace("-egg", ""): measure_egg_f0_hz(path) for path in egg_paths}
    )
    deviations = (f0_hz[egg_f0_hz.index] / egg_f0_hz - 1).abs()
    return (deviations <= _MAX_F0_DEVIATION_FROM_EGG).mean()
