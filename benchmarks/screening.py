"""Measure how often `check` flags held-out recordings, unaltered and with injected faults."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.common import find_sample_directory, print_table
from benchmarks.workspaces import run_command
from svdcurate.corpora.base import CorpusSource
from svdcurate.corpora.registry import CORPORA
from svdcurate.io.audio.archive import list_entries
from svdcurate.workspace.paths import Workspace
from tests.support.fault_injection import SIGNAL_FAULTS, split_by_speaker, write_faulty_copies


def _return_original_samples(samples, rng):
    return samples


def _run_check(root, *arguments):
    """Run `svdcurate check` in the workspace `root`, and return its output table."""
    output_path = root.parent / "checked.parquet"
    run_command(root, "check", *arguments, "-o", output_path)
    return pd.read_parquet(output_path)


def print_detection_rates(root, sample_directory, held_out_directory, metadata_path):
    """Print the fraction of flagged recordings for each fault, without and with metadata."""
    voice_paths = sorted(path for path in held_out_directory.iterdir() if "egg" not in path.name)
    egg_paths = sorted(sample_directory.glob("audio/*-a_?-egg.flac"))
    cases = [("none", _return_original_samples, voice_paths)]
    cases += [(name, fault, voice_paths) for name, fault in SIGNAL_FAULTS.items()]
    cases.append(("an EGG instead of /a/", _return_original_samples, egg_paths))
    rows = []
    for index, (name, fault, paths) in enumerate(cases):
        audio_directory = root.parent / f"fault-{index}"
        write_faulty_copies(fault, paths, audio_directory)
        row = [name, len(paths)]
        for options in ([], ["--metadata", metadata_path]):
            is_flagged = _run_check(root, audio_directory, *options)["status"] != "ok"
            row.append(f"{is_flagged.mean():.1%}")
        rows.append(row)
    print_table("Flagged or unusable", ("Fault", "Recordings", "Sex unknown", "Sex known"), rows)


def print_other_corpora(root, shared_directory):
    """Print the results of the same limits on PVQD, whose files are unsegmented, and VOICED."""
    metadata_path = root.parent / "metadata.csv"
    rows = []
    for name in ("pvqd", "voiced"):
        corpus_directory = shared_directory / name
        source = CorpusSource(list_entries(corpus_directory), None, Workspace(root).params)
        contents = CORPORA.load(name).read_source(source)
        metadata = contents.recordings[["file", "session_id"]].merge(contents.sessions)
        metadata[["file", "sex", "healthy"]].to_csv(metadata_path, index=False)
        results = _run_check(root, corpus_directory, "--vowel", "a", "--metadata", metadata_path)
        egg_count = results["flags"].str.contains("EGG").sum()
        healthy_results = results[results["healthy"] == "True"]
        flagged_count = (healthy_results["status"] != "ok").sum()
        rows.append((name, len(results), egg_count, len(healthy_results), flagged_count))
    header = ("Corpus", "Files", "Flagged as EGG", "Healthy", "Healthy and flagged")
    print_table("Other corpora", header, rows)


def main():
    """Fit the limits on four fifths of the sample's speakers, and evaluate them."""
    sample_directory = find_sample_directory()
    if sample_directory is None:
        return
    metadata_path = (sample_directory / "summary.csv").resolve()
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory, "ws")
        reference_directory = Path(temporary_directory, "reference")
        held_out_directory = Path(temporary_directory, "held-out")
        split_by_speaker(sample_directory, reference_directory, held_out_directory)
        source_options = ["--source", reference_directory, "--metadata", metadata_path]
        run_command(temporary_directory, "init", root, *source_options)
        run_command(root, "repro", "split")
        print_detection_rates(root, sample_directory, held_out_directory, metadata_path)
        print_other_corpora(root, sample_directory.parent)
