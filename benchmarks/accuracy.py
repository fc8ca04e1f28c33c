"""Compare the measures with Praat's, with the EGG, and with the ground truth of synthesis."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import svdcurate
from benchmarks.common import find_sample_directory, print_table
from svdcurate.dsp.synthesis import synthesize_vowel
from tests.support import praat
from tests.support.praat_agreement import (
    compute_agreement,
    compute_egg_agreement,
    compute_octave_error_rates,
)

SAMPLE_RATE = 50_000
# The keys are parameters of synthesize_vowel.
COLUMN_BY_PARAMETER = {
    "jitter_pct": "jitter_local_pct",
    "shimmer_pct": "shimmer_local_pct",
    "hnr_db": "hnr_db",
}
LEVELS_BY_PARAMETER = {"jitter_pct": (0.3, 1, 2), "shimmer_pct": (2, 4, 8), "hnr_db": (10, 20, 30)}


def _measure_file_with_praat(path, floor_hz, ceiling_hz):
    return praat.measure_voice_report(praat.read_sound(path), floor_hz, ceiling_hz)


def print_sample_agreement(sample_directory):
    """Print the agreement with Praat and the EGG, in a fixed and in the automatic pitch range."""
    audio_directory = sample_directory / "audio"
    praat_fixed = pd.read_csv(sample_directory / "praat-75-600.csv", index_col="file")
    file_names = praat_fixed.index
    paths = [audio_directory / name for name in file_names]
    measured_fixed = svdcurate.measure(paths, pitch_range="75:600").set_axis(file_names)
    measured_auto = svdcurate.measure(paths, pitch_range="auto").set_axis(file_names)
    praat_arguments = zip(
        paths, measured_auto["pitch_floor_hz"], measured_auto["pitch_ceiling_hz"], strict=True
    )
    praat_rows = Parallel(n_jobs=-1)(
        delayed(_measure_file_with_praat)(*arguments) for arguments in praat_arguments
    )
    praat_auto = pd.DataFrame(praat_rows, file_names)

    fixed_agreement = compute_agreement(measured_fixed, praat_fixed)
    auto_agreement = compute_agreement(measured_auto, praat_auto)
    agreement = pd.concat([fixed_agreement, auto_agreement], axis=1).drop(columns="target")
    print_table(
        f"Within tolerance of Praat, and null on one side only, of {len(paths):,} recordings",
        ("Column", "75–600 Hz", "one-sided", "auto", "one-sided"),
        agreement.map("{:.2%}".format).itertuples(),
    )

    f0_hz = measured_auto["f0_median_hz"]
    praat_f0_hz = praat_fixed["f0_median_hz"]
    is_cpps_close = (measured_auto["cpps_db"] - praat_fixed["cpps_db"]).abs() <= 0.25
    fractions = compute_octave_error_rates(f0_hz, praat_f0_hz) | {
        "within 5% of the EGG": compute_egg_agreement(f0_hz, audio_directory),
        "within 5% of the EGG, Praat": compute_egg_agreement(praat_f0_hz, audio_directory),
        "CPPS within 0.25 dB": is_cpps_close[f0_hz < 300].mean(),
    }
    rows = [(metric, f"{fraction:.1%}") for metric, fraction in fractions.items()]
    print_table("With the automatic pitch range", ("Metric", "Fraction"), rows)


def print_synthetic_errors():
    """Print the errors in F0, jitter, shimmer and HNR on synthetic vowels with known values."""
    rng = np.random.default_rng(0)
    rows = []
    for f0_hz in (55, 100, 150, 220, 350, 600, 900):
        error_ranges = []
        f0_errors = []
        for parameter, column in COLUMN_BY_PARAMETER.items():
            errors = []
            for level in LEVELS_BY_PARAMETER[parameter]:
                samples = synthesize_vowel(
                    rate=SAMPLE_RATE, duration_s=2, f0_hz=f0_hz, rng=rng, **{parameter: level}
                )
                measurements = svdcurate.measure(samples, rate=SAMPLE_RATE).iloc[0]
                if parameter == "hnr_db":
                    errors.append(measurements[column] - level)
                else:
                    errors.append(measurements[column] / level)
                f0_errors.append(abs(measurements["f0_median_hz"] / f0_hz - 1))
            error_ranges.append(f"{min(errors):.2f} to {max(errors):.2f}")
        rows.append((f0_hz, f"{max(f0_errors):.2%}", *error_ranges))
    header = ("F0, Hz", "F0 error", "Jitter ratio", "Shimmer ratio", "HNR error, dB")
    print_table("Measured against true values, on SYNTHETIC /a/", header, rows)


def main():
    """Run the benchmark on synthetic vowels, and on the real sample if it exists."""
    print_synthetic_errors()
    if sample_directory := find_sample_directory():
        print_sample_agreement(sample_directory)
