"""Compare feature extraction with Praat and librosa: CPU time on one core, including decoding."""

import random
import shutil
import tempfile
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import soundfile

import svdcurate
from benchmarks.common import find_sample_directory, measure_cpu_seconds, print_table
from svdcurate.dsp.synthesis import synthesize_vowel
from tests.support import praat

FILE_COUNT = 200
BATCH_COUNT = 2
SYNTHETIC_SAMPLE_RATE = 50_000


def copy_real_recordings(sample_directory, output_directory):
    """Copy FILE_COUNT random voice recordings to `output_directory`, and return their paths."""
    paths = sorted(path for path in sample_directory.rglob("*.flac") if "egg" not in path.name)
    selected_paths = random.Random(0).sample(paths, FILE_COUNT)
    return [Path(shutil.copyfile(path, output_directory / path.name)) for path in selected_paths]


def write_synthetic_recordings(output_directory):
    """Write FILE_COUNT synthetic vowels to `output_directory`, and return their paths."""
    rng = np.random.default_rng(0)
    paths = [output_directory / f"{index}.flac" for index in range(FILE_COUNT)]
    for path in paths:
        samples = synthesize_vowel(
            rate=SYNTHETIC_SAMPLE_RATE,
            duration_s=1.35,
            f0_hz=rng.uniform(100, 300),
            jitter_pct=0.6,
            shimmer_pct=3,
            hnr_db=20,
            rng=rng,
        )
        soundfile.write(path, samples, SYNTHETIC_SAMPLE_RATE)
    return paths


def run_svdcurate(paths, **options):
    """Measure `paths` in this process."""
    return svdcurate.measure(paths, jobs=1, **options)


def run_praat(analysis, paths, **options):
    """Apply the Praat wrapper `analysis` to each of `paths`."""
    return [analysis(praat.read_sound(path), **options) for path in paths]


def run_librosa(paths):
    """Compute the MFCCs and their first and second deltas for each of `paths`."""
    results = []
    for path in paths:
        samples, sample_rate = librosa.load(path, sr=25_000)
        mfcc = librosa.feature.mfcc(
            y=samples, sr=sample_rate, n_mfcc=13, n_fft=512, hop_length=256, n_mels=30
        )
        results.append((mfcc, librosa.feature.delta(mfcc), librosa.feature.delta(mfcc, order=2)))
    return results


def run_job_on_wav_copies(job, paths, **options):
    """Call `job` with the WAV copies of the FLAC files `paths`."""
    return job([path.with_suffix(".wav") for path in paths], **options)


# Each job accepts a list of FLAC paths.
JOBS = {
    "Praat cc": partial(run_praat, praat.measure_voice_report),
    "Praat ac": partial(run_praat, praat.measure_voice_report, autocorrelation=True),
    "Praat CPPS": partial(run_praat, praat.measure_cpps_db),
    "Praat GNE": partial(run_praat, praat.measure_gne),
    "Praat formants": partial(run_praat, praat.measure_formants_hz),
    "Praat LTAS": partial(run_praat, praat.measure_slope_and_tilt_db),
    "librosa": run_librosa,
    "librosa, from WAV": partial(run_job_on_wav_copies, run_librosa),
    "voice, 75–600 Hz": partial(run_svdcurate, features="voice", pitch_range="75:600"),
    "voice, auto": partial(run_svdcurate, features="voice"),
    "CPPS": partial(run_svdcurate, features="cpps"),
    "GNE": partial(run_svdcurate, features="gne"),
    "formants": partial(run_svdcurate, features="formants"),
    "spectrum": partial(run_svdcurate, features="spectrum"),
    "MFCC": partial(run_svdcurate, features="mfcc"),
    "MFCC, from WAV": partial(run_job_on_wav_copies, run_svdcurate, features="mfcc"),
    "default groups": run_svdcurate,
}
# A job of svdcurate, and the baseline jobs whose total time it is compared with.
COMPARISONS = [
    ("voice, 75–600 Hz", ["Praat cc"]),
    ("voice, 75–600 Hz", ["Praat ac"]),
    ("voice, auto", ["Praat cc"]),
    ("CPPS", ["Praat CPPS"]),
    ("GNE", ["Praat GNE"]),
    ("formants", ["Praat formants"]),
    ("spectrum", ["Praat LTAS"]),
    ("MFCC", ["librosa"]),
    ("MFCC, from WAV", ["librosa, from WAV"]),
    ("default groups", ["Praat cc", "Praat CPPS"]),
]


def time_jobs(paths):
    """Return the CPU time of each of JOBS, in milliseconds per recording."""
    for job in JOBS.values():
        job(paths[:2])  # exclude imports and JIT compilation from the timing
    milliseconds = dict.fromkeys(JOBS, 0.0)
    # Interleaving the jobs distributes any drift in the CPU's speed over all of them.
    for batch_index in range(BATCH_COUNT):
        batch = paths[batch_index::BATCH_COUNT]
        for name, job in JOBS.items():
            milliseconds[name] += 1000 * measure_cpu_seconds(job, batch) / len(paths)
    return milliseconds


def main():
    """Print the times and their ratios, on the real sample if it exists."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        if sample_directory := find_sample_directory():
            paths = copy_real_recordings(sample_directory, Path(temporary_directory))
            description = "real FLACs"
        else:
            paths = write_synthetic_recordings(Path(temporary_directory))
            description = "SYNTHETIC FLACs"
        for path in paths:
            soundfile.write(path.with_suffix(".wav"), *soundfile.read(path, dtype="int16"))
        milliseconds = time_jobs(paths)

    rows = []
    for name, baseline_names in COMPARISONS:
        job_ms = milliseconds[name]
        baseline_ms = sum(milliseconds[baseline_name] for baseline_name in baseline_names)
        baseline = " + ".join(baseline_names)
        ratio = baseline_ms / job_ms
        rows.append((name, f"{job_ms:.2f}", baseline, f"{baseline_ms:.2f}", f"{ratio:.1f}"))
    header = ("svdcurate", "ms", "Baseline", "ms", "Ratio")
    print_table(f"CPU time per recording, on {len(paths)} {description}", header, rows)
