"""Evaluate the detection of vowels and speech in real recordings, and fit the vowel classifier.

`python -m benchmarks segments` runs the evaluation, and `python -m benchmarks.segments` prints the
classifier's weights. The directory SVDCURATE_SHARED must contain svd/audio, voiced,
pvqd/Audio_Files and pvqd-segments.csv.
"""

import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.common import find_sample_directory
from svdcurate.curation.annotations import get_vowel_mismatches
from svdcurate.dsp.segmentation.vowels import VOWELS, compute_spectral_envelope
from svdcurate.dsp.signal import Signal
from svdcurate.dsp.spectral.mel_bands import BAND_CENTRES_HZ, compute_mel_band_powers
from svdcurate.dsp.synthesis import synthesize_vowel
from svdcurate.features.analysis import SignalAnalysis
from svdcurate.features.segments import segment_entries
from svdcurate.features.table import measure
from svdcurate.io.audio.decode import open_recording
from svdcurate.io.audio.discovery import find_recordings

HELD_OUT_PVQD_SITES = ("SJ", "NYU")
_DRAWS_PER_VOWEL = 6000
_SYNTHETIC_EXAMPLES_PER_VOWEL = 30  # real /i/ and /u/ are scarce, especially hoarse ones
_SYNTHETIC_SAMPLE_RATE = 16_000


def fit_vowel_weights(examples_by_vowel):
    """Fit a logistic regression on augmented mel band powers.

    Return an array with a column per vowel, a row per band, and a last row of intercepts.
    """
    rng = np.random.default_rng(0)
    envelopes = []
    for vowel in VOWELS:
        synthetic_examples = [
            _synthesize_band_powers(vowel, rng) for _ in range(_SYNTHETIC_EXAMPLES_PER_VOWEL)
        ]
        examples = np.array(examples_by_vowel[vowel] + synthetic_examples)
        powers = examples[rng.integers(len(examples), size=_DRAWS_PER_VOWEL)]
        envelopes.append(compute_spectral_envelope(_simulate_microphones(powers, rng)))
    labels = np.repeat(VOWELS, _DRAWS_PER_VOWEL)
    model = LogisticRegression(alpha=50).fit(np.concatenate(envelopes), labels)
    return np.vstack([model.coef_.T, model.intercept_]).round(2)


def _simulate_microphones(powers, rng):
    """Apply a random tilt, ripple, high-pass filter and noise floor to each row of `powers`."""
    row_count, band_count = powers.shape
    octaves = np.log2(BAND_CENTRES_HZ / 1000)
    ripples = np.cos(np.outer([2, 3, 4], np.linspace(0, np.pi, band_count)))
    gain_db = rng.normal(0, 3, (row_count, 1)) * octaves + rng.normal(0, 1.5, powers.shape)
    gain_db += rng.normal(0, 1.5, (row_count, 3)) @ ripples
    cutoff_hz = rng.uniform(0, 350, (row_count, 1))
    gain = 10 ** (gain_db / 10) / (1 + (cutoff_hz / BAND_CENTRES_HZ) ** 4)
    powers = powers * gain
    noise_floor = powers.max(axis=1, keepdims=True) * 10 ** rng.uniform(-7, -2.5, (row_count, 1))
    return powers + noise_floor


def _synthesize_band_powers(vowel, rng):
    samples = synthesize_vowel(
        rate=_SYNTHETIC_SAMPLE_RATE,
        duration_s=0.3,
        f0_hz=rng.uniform(80, 300),
        hnr_db=rng.uniform(0, 30),
        vowel=vowel,
        formant_scale=rng.uniform(0.9, 1.2),
        rng=rng,
    )
    return _compute_mean_band_powers(samples, _SYNTHETIC_SAMPLE_RATE)


def _compute_mean_band_powers(samples, sample_rate):
    analysis = SignalAnalysis(Signal.from_samples(samples, sample_rate), None)
    return compute_mel_band_powers(analysis.narrowband, analysis.first_pass.frames).mean(axis=0)


def _find_svd_entries(shared_directory):
    """Return the segmented recordings of SVD, by the content that their file names declare."""
    patterns = {vowel: f"*-{vowel}_[lnh].flac" for vowel in VOWELS} | {"speech": "*-phrase.flac"}
    return {
        content: find_recordings(sorted((shared_directory / "svd/audio").glob(pattern)))
        for content, pattern in patterns.items()
    }


def _read_pvqd_annotations(shared_directory):
    """Return the annotated intervals of PVQD, with the columns `entry` and `held_out` added."""
    annotations = pd.read_csv(shared_directory / "pvqd-segments.csv")
    paths = [shared_directory / "pvqd/Audio_Files" / name for name in annotations["file"]]
    return annotations.assign(
        entry=[find_recordings(path)[0] for path in paths],
        held_out=annotations["file"].str.upper().str.startswith(HELD_OUT_PVQD_SITES),
    )


def print_weights(shared_directory):
    """Fit the vowel classifier, and print its weights for dsp/segmentation/vowels.py."""
    entries_by_content = _find_svd_entries(shared_directory)
    for annotation in _read_pvqd_annotations(shared_directory).itertuples():
        if not annotation.held_out and annotation.content in VOWELS:
            entry = annotation.entry.replace_span(annotation.start_s, annotation.end_s)
            entries_by_content[annotation.content].append(entry)
    examples_by_vowel = {vowel: [] for vowel in VOWELS}
    for vowel, examples in examples_by_vowel.items():
        for entry in entries_by_content[vowel]:
            with open_recording(entry) as recording:
                examples.append(_compute_mean_band_powers(recording.samples, recording.sample_rate))
    for row in fit_vowel_weights(examples_by_vowel).tolist():
        print(f"    {row},")


def print_segmented_results(shared_directory):
    """Print the segments detected in files of known content, and the rate of flagged labels."""
    entries_by_content = _find_svd_entries(shared_directory)
    voiced_paths = sorted(shared_directory.glob("voiced/*.hea"))
    entries_by_content["a of VOICED"] = find_recordings(voiced_paths)
    for content, entries in entries_by_content.items():
        detection_counts = Counter()
        for segments in segment_entries(entries, 1):
            if isinstance(segments, list):  # otherwise it is an error
                detected_contents = sorted({segment.content for segment in segments})
                detection_counts["+".join(detected_contents) or "nothing"] += 1
        print(f"Segmented {content}: {dict(detection_counts.most_common())}")

        table = measure([Path(entry.path) for entry in entries], features="heard", jobs=1)
        mismatch_counts = {}
        for label in (*VOWELS, "phrase"):
            mismatches = get_vowel_mismatches(table["heard_vowel"], pd.Series(label, table.index))
            mismatch_counts[label] = int(mismatches.notna().sum())
        print(f"  of {len(table)}, flagged by assumed label: {mismatch_counts}")


def print_unsegmented_results(shared_directory):
    """Print the speed on PVQD, and in how many files each annotated vowel is detected.

    A vowel is detected if the midpoint of a segment with its label is in an annotated interval.
    That need not be the longest segment, because only one of a speaker's attempts is annotated.
    """
    annotations = _read_pvqd_annotations(shared_directory)
    files = annotations.drop_duplicates("file")
    entries = list(files["entry"])
    start_time = time.process_time()
    segments_by_file = dict(zip(files["file"], segment_entries(entries, 1), strict=True))
    elapsed_s = time.process_time() - start_time
    audio_duration_s = sum(map(_read_duration_s, entries))
    print(f"PVQD: {audio_duration_s / elapsed_s:.0f} times real time")

    vowel_annotations = annotations[annotations["content"].isin(VOWELS)]
    for (held_out, vowel), group in vowel_annotations.groupby(["held_out", "content"]):
        detected_count = 0
        longest_count = 0
        for file, intervals in group.groupby("file"):
            matches = _match_segments(segments_by_file[file], vowel, intervals)
            detected_count += any(matches)
            longest_count += any(matches[:1])
        subset = "held out" if held_out else "training"
        print(
            f"/{vowel}/, {subset}: {detected_count} of {group['file'].nunique()} detected, "
            f"{longest_count} as the longest segment"
        )


def _read_duration_s(entry):
    with open_recording(entry) as recording:
        return len(recording.samples) / recording.sample_rate


def _match_segments(segments, vowel, intervals):
    """Return, longest first, whether each segment of `vowel` is centered in one of `intervals`."""
    if not isinstance(segments, list):  # the segmentation failed
        return []
    vowel_segments = [segment for segment in segments if segment.content == vowel]
    vowel_segments.sort(key=lambda segment: segment.end_s - segment.start_s, reverse=True)
    midpoints_s = [(segment.start_s + segment.end_s) / 2 for segment in vowel_segments]
    return [
        ((intervals["start_s"] < midpoint_s) & (midpoint_s < intervals["end_s"])).any()
        for midpoint_s in midpoints_s
    ]


def main():
    """Run both evaluations if the shared data exists."""
    if sample_directory := find_sample_directory():
        print_segmented_results(sample_directory.parent)
        print_unsegmented_results(sample_directory.parent)


if __name__ == "__main__":
    print_weights(find_sample_directory().parent)
