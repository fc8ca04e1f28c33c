"""Test the F0 of male voices against mains hum in the vowel and in the silence around it."""

import numpy as np
import pandas as pd
import soundfile

import svdcurate
from benchmarks.common import find_sample_directory, print_table

HUM_FREQUENCIES_HZ = (50, 60, 100, 120, 150, 180)
HUM_LEVEL_DB = -25
PADDING_S = 2
F0_TOLERANCE = 0.02
RECORDING_COUNT = 15


def measure_f0_hz(samples, sample_rate):
    """Return the median F0 of `samples`."""
    return svdcurate.measure(samples, rate=sample_rate, features="voice")["f0_median_hz"].iloc[0]


def is_f0_preserved(samples, sample_rate, hum_hz, reference_level):
    """Return whether the F0 is unchanged by a hum at HUM_LEVEL_DB relative to `reference_level`."""
    padded_samples = np.pad(samples, PADDING_S * sample_rate)
    unit_rms_hum = 2**0.5 * np.sin(
        2 * np.pi * hum_hz * np.arange(len(padded_samples)) / sample_rate
    )
    hum = unit_rms_hum * reference_level * 10 ** (HUM_LEVEL_DB / 20)
    f0_ratio = measure_f0_hz(padded_samples + hum, sample_rate) / measure_f0_hz(
        samples, sample_rate
    )
    return bool(abs(f0_ratio - 1) < F0_TOLERANCE)


def main():
    """Print, for each hum frequency, how many recordings retain their F0."""
    sample_directory = find_sample_directory()
    if sample_directory is None:
        return
    sessions = pd.read_csv(sample_directory / "summary.csv")
    session_ids = sessions.loc[sessions["Geschlecht"] == "m", "AufnahmeID"]
    paths = [sample_directory / f"audio/{session_id}-a_n.flac" for session_id in session_ids]
    paths = [path for path in paths if path.exists()][:RECORDING_COUNT]
    rows = []
    for hum_hz in HUM_FREQUENCIES_HZ:
        count_at_rms = 0
        count_at_peak = 0
        for samples, sample_rate in map(soundfile.read, paths):
            count_at_rms += is_f0_preserved(samples, sample_rate, hum_hz, samples.std())
            count_at_peak += is_f0_preserved(samples, sample_rate, hum_hz, np.abs(samples).max())
        rows.append((hum_hz, len(paths), count_at_rms, count_at_peak))
    header = ("Hum, Hz", "Recordings", "25 dB below the RMS", "25 dB below the peak")
    print_table("F0 within 2%", header, rows)
