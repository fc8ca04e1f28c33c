"""Compare AVQI and ABI with Praat's values and with listeners' ratings.

The directory SVDCURATE_SHARED must contain svd/audio, svd/praat-clinical.csv, pvqd,
pvqd-segments.csv and tools/praat_clinical.py, which runs Praat. Praat's scores for PVQD are cached
in the system's temporary directory.
"""

import runpy
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import svdcurate
from benchmarks.common import find_sample_directory
from svdcurate.corpora.base import CorpusSource
from svdcurate.corpora.registry import CORPORA
from svdcurate.features.indices import score_pairs
from svdcurate.io.audio.archive import list_entries
from svdcurate.io.audio.discovery import find_recordings
from svdcurate.workspace.params_file import load_params
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY

TOLERANCE_BY_INDEX = {"avqi": 0.1, "abi": 0.2}
RATING_BY_INDEX = {"avqi": "cape_v_severity", "abi": "cape_v_breathiness"}
_DEVELOPMENT_SESSION_COUNT = 20  # the first rows of praat-clinical.csv
_ADDITIONAL_SESSION_COUNT = 15


def _load_praat_script(shared_directory):
    """Return the globals of praat_clinical.py, which has a function for each index."""
    return runpy.run_path(str(shared_directory / "tools/praat_clinical.py"))


def _compute_praat_scores(praat_script, vowel_path, speech_path):
    return {name: praat_script[name](vowel_path, speech_path)[name] for name in TOLERANCE_BY_INDEX}


def _get_session_paths(shared_directory, session_id):
    """Return the paths of the /a/ and the phrase of an SVD session."""
    audio_directory = shared_directory / "svd/audio"
    return [audio_directory / f"{session_id}-{name}.flac" for name in ("a_n", "phrase")]


def _score_additional_sessions(shared_directory, scored_session_ids):
    """Return Praat's scores for sessions that are not in `scored_session_ids`; print its speed."""
    praat_script = _load_praat_script(shared_directory)
    phrase_paths = (shared_directory / "svd/audio").glob("*-phrase.flac")
    session_ids = {int(path.name.partition("-")[0]) for path in phrase_paths}
    session_ids -= {*scored_session_ids, *praat_script["FAULTY"]}
    candidate_ids = [
        session_id
        for session_id in sorted(session_ids)
        if _get_session_paths(shared_directory, session_id)[0].exists()
    ]
    rows = []
    start_time = time.process_time()
    for index in np.linspace(0, len(candidate_ids) - 1, _ADDITIONAL_SESSION_COUNT).astype(int):
        session_id = candidate_ids[index]
        paths = _get_session_paths(shared_directory, session_id)
        rows.append({"session": session_id} | _compute_praat_scores(praat_script, *paths))
    print(f"Praat: {(time.process_time() - start_time) / len(rows):.2f} s per session")
    return pd.DataFrame(rows)


def print_svd_agreement(shared_directory):
    """Print the speed, and the agreement with Praat, on three subsets of SVD sessions."""
    stored_scores = pd.read_csv(shared_directory / "svd/praat-clinical.csv")
    praat_scores_by_subset = {
        "development": stored_scores[:_DEVELOPMENT_SESSION_COUNT],
        "held out": stored_scores[_DEVELOPMENT_SESSION_COUNT:],
        "additional": _score_additional_sessions(shared_directory, stored_scores["session"]),
    }
    for subset, praat_scores in praat_scores_by_subset.items():
        pairs = [
            tuple(find_recordings(_get_session_paths(shared_directory, session_id)))
            for session_id in praat_scores["session"]
        ]
        list(score_pairs(pairs[:1], 1))  # exclude the loading of the kernels from the timing
        start_time = time.process_time()
        scores = pd.DataFrame([result.row for result in score_pairs(pairs, 1)], praat_scores.index)
        elapsed_ms = 1000 * (time.process_time() - start_time)
        print(f"{subset}: {elapsed_ms / len(pairs):.1f} ms per session")
        for name, tolerance in TOLERANCE_BY_INDEX.items():
            errors = (scores[name] - praat_scores[name]).abs()
            print(
                f"  {name}: {(errors <= tolerance).sum()} of {len(errors)} within {tolerance}, "
                f"median {errors.median():.3f}, maximum {errors.max():.3f}"
            )


def _read_pvqd_ratings(shared_directory):
    params = load_params(TEMPLATE_DIRECTORY / "params.yaml")
    source_params = params.source.model_copy(update={"columns": list(RATING_BY_INDEX.values())})
    params = params.model_copy(update={"source": source_params})
    source = CorpusSource(list_entries(shared_directory / "pvqd"), None, params)
    return CORPORA.load("pvqd").read_source(source).recordings


def _extract_file_names(paths):
    return paths.str.extract(r"([^/]*\.flac)")[0]


def print_pvqd_correlations(shared_directory):
    """Print the rank correlations between our indices, Praat's, and the CAPE-V ratings."""
    scores = svdcurate.indices(shared_directory / "pvqd/Audio_Files", jobs=1)
    failure_counts = scores["reason"].str.partition(":")[0].value_counts().to_dict()
    print(f"{len(scores)} sessions; failures: {failure_counts}")
    paths = scores["vowel_file"].fillna(scores["speech_file"]).fillna(scores["unused_files"])
    scores = scores.assign(file=_extract_file_names(paths))
    ratings = _read_pvqd_ratings(shared_directory)
    ratings = ratings.assign(file=_extract_file_names(ratings["file"]))
    praat_scores = _get_pvqd_praat_scores(shared_directory)
    table = scores.merge(ratings, on="file")
    table = table.merge(praat_scores, how="left", on="file", suffixes=("", "_praat"))

    for name, rating in RATING_BY_INDEX.items():
        praat_name = f"{name}_praat"
        all_files = table[[rating, name]].dropna()
        overall_rho = all_files.corr("spearman").loc[rating, name]
        praat_files = table[[rating, name, praat_name]].dropna()
        rho = praat_files.corr("spearman").round(2)
        print(
            f"{name} with {rating}: {overall_rho:.2f} in {len(all_files)} files. "
            f"In the {len(praat_files)} that Praat scored: svdcurate {rho.loc[rating, name]}, "
            f"Praat {rho.loc[rating, praat_name]}, between them {rho.loc[name, praat_name]}"
        )


def _get_pvqd_praat_scores(shared_directory):
    """Return Praat's scores for every third PVQD file, from its annotated /a/ and sentences."""
    cache_path = Path(tempfile.gettempdir()) / "svdcurate-praat-pvqd.csv"
    if cache_path.exists():
        return pd.read_csv(cache_path)
    praat_script = _load_praat_script(shared_directory)
    annotations = pd.read_csv(shared_directory / "pvqd-segments.csv")
    rows = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        vowel_path = Path(temporary_directory, "a.wav")
        speech_path = Path(temporary_directory, "sentence.wav")
        for file, intervals in list(annotations.groupby("file"))[::3]:
            vowel_intervals = intervals[intervals["content"] == "a"]
            speech_intervals = intervals[intervals["content"] == "sentence"]
            if vowel_intervals.empty or speech_intervals.empty:
                continue
            samples, sample_rate = soundfile.read(shared_directory / "pvqd/Audio_Files" / file)
            _write_intervals(vowel_path, samples, sample_rate, vowel_intervals)
            _write_intervals(speech_path, samples, sample_rate, speech_intervals)
            rows.append(
                {"file": file} | _compute_praat_scores(praat_script, vowel_path, speech_path)
            )
    scores = pd.DataFrame(rows)
    scores.to_csv(cache_path, index=False)
    return scores


def _write_intervals(path, samples, sample_rate, intervals):
    """Concatenate the `intervals` of `samples`, and write them to `path`."""
    segments = [
        samples[round(interval.start_s * sample_rate) : round(interval.end_s * sample_rate)]
        for interval in intervals.itertuples()
    ]
    soundfile.write(path, np.concatenate(segments), sample_rate, "FLOAT")


def main():
    """Run both comparisons if the shared data exists."""
    if sample_directory := find_sample_directory():
        print_svd_agreement(sample_directory.parent)
        print_pvqd_correlations(sample_directory.parent)
