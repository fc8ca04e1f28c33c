"""Time all commands on a full-size corpus, and the table stages at ten times that size.

Set SVDCURATE_FULL_SIZE to the path of a data.zip as large as SVD. This needs 10 GB of disk space.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from benchmarks.common import print_table
from benchmarks.interfaces import time_workspace
from benchmarks.workspaces import run_command, run_python
from svdcurate.io.tables.parquet import read_table, read_table_metadata, write_table
from svdcurate.workspace.paths import Workspace

SCALE_FACTOR = 10
TABLE_COMMANDS = [
    "step cure",
    "step parts",
    "step split pathological",
    "step limits pathological",
    "step screening_limits",
    "query",
]
BUILD_RELEASE_CODE = (
    "from pathlib import Path; from svdcurate.workspace.paths import Workspace; "
    "from svdcurate.releases.build import build_release; "
    "build_release(Workspace.find(), '9.0.0', Path('built')); assert not svdcurate.verify('built')"
)
_ID_OFFSET = 10_000
_GENERATED_METADATA_KEYS = {"format", "table", "content_hash"}


def _list_session_directories(source_directory):
    return sorted(path for path in source_directory.glob("data/*") if path.is_dir())


def print_incremental_usage(root, archive_path):
    """Extract the archive, and print the cost of adding one session and of `measure`."""
    source_directory = root.parent / "extracted"
    with ZipFile(archive_path) as archive:
        archive.extractall(source_directory)
    session_directory = _list_session_directories(source_directory)[0]
    moved_directory = session_directory.rename(root.parent / "new-session")
    run_command(root, "init", ".", "--source", source_directory)
    run_command(root, "repro", "cure")
    moved_directory.rename(session_directory)
    for path in session_directory.rglob("*.nsp"):  # change a sample to cause a cache miss
        path.write_bytes(path.read_bytes()[:-2] + b"\1\1")

    usage_by_job = {}
    usage_by_job["`repro cure` with one new session"] = run_command(root, "repro", "cure")
    usage_by_job["`repro cure`, up to date"] = run_command(root, "repro", "cure")
    selected_directories = _list_session_directories(source_directory)[::3]
    for job_count in (1, 2):
        usage = run_command(root, "measure", *selected_directories, "--jobs", job_count)
        usage_by_job[f"`measure --jobs {job_count}` on a third of the sessions"] = usage
    rows = [
        (job, usage.format_seconds(), usage.format_megabytes())
        for job, usage in usage_by_job.items()
    ]
    print_table("Extracted to a directory", ("Job", "s", "MB"), rows)
    shutil.rmtree(source_directory)


def replicate_tables(root, copy_count):
    """Replace the index and the measurements with `copy_count` copies that have distinct ids."""
    workspace = Workspace(Path(root))
    paths_by_table = {
        "sessions": workspace.sessions_file,
        "recordings": workspace.recordings_file,
        "measurements": workspace.measurements_file,
    }
    for name, path in paths_by_table.items():
        table = read_table(path)
        copies = [_copy_table_with_new_ids(table, copy_index) for copy_index in range(copy_count)]
        metadata = {
            key: value
            for key, value in read_table_metadata(path).items()
            if key not in _GENERATED_METADATA_KEYS
        }
        write_table(pd.concat(copies), path, workspace.load_schema(name), **metadata)


def _copy_table_with_new_ids(table, copy_index):
    copy = table.copy()
    for column in copy.columns.intersection(["session_id", "speaker_id"]):
        copy[column] += _ID_OFFSET * copy_index
    for column in copy.columns.intersection(["file", "recording_id"]):
        copy[column] += f"-{copy_index}"
    if "audio_hash" in copy:  # a split assignment identifies a recording by a prefix of its hash
        copy["audio_hash"] = f"{copy_index:02x}" + copy["audio_hash"].str[2:]
    return copy


def measure_table_jobs(root):
    """Return the ResourceUsage of each job that reads only tables."""
    usage_by_job = {command: run_command(root, *command.split()) for command in TABLE_COMMANDS}
    # A release requires every cohort's split to match the new split assignment.
    for cohort in set(Workspace(root).params.run.cohorts) - {"pathological"}:
        run_command(root, "step", "split", cohort)
    usage_by_job["check, all rows"] = run_command(root, "check", "data/cured/features.parquet")
    usage_by_job["build and verify a release"] = run_python(root, BUILD_RELEASE_CODE)
    shutil.rmtree(root / "built")
    return usage_by_job


def print_scaling(root):
    """Print the cost of the table jobs at full size and at SCALE_FACTOR times that."""
    original_usage = measure_table_jobs(root)
    # Replicate in a subprocess, because a child inherits the peak memory of this process.
    run_python(
        Path(__file__).parents[1],
        "from benchmarks.scale import replicate_tables; "
        f"replicate_tables({str(root)!r}, {SCALE_FACTOR})",
    )
    rows = []
    for job, scaled_usage in measure_table_jobs(root).items():
        baseline_usage = original_usage[job]
        row = (
            job,
            baseline_usage.format_seconds(),
            baseline_usage.format_megabytes(),
            scaled_usage.format_seconds(),
            scaled_usage.format_megabytes(),
            f"{scaled_usage.seconds / baseline_usage.seconds:.1f}",
            f"{scaled_usage.peak_megabytes / baseline_usage.peak_megabytes:.1f}",
        )
        rows.append(row)
    header = ("Job", "s", "MB", "s", "MB", "Time ratio", "Memory ratio")
    print_table(f"Full size, and {SCALE_FACTOR} times that", header, rows)


def main():
    """Run all three measurements on the archive SVDCURATE_FULL_SIZE."""
    archive_path = os.environ.get("SVDCURATE_FULL_SIZE")
    if not archive_path:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory, "workspace")
        time_workspace(root, Path(archive_path).resolve(), "Full size")
        print_incremental_usage(root, archive_path)
        print_scaling(root)
