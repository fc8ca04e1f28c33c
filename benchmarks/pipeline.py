"""Time `repro` in the current version and in an older one.

SVDCURATE_BASELINE is the directory of the older checkout, by default a copy of the last release.
If SVDCURATE_FULL_SIZE is the path of a full-size corpus, that corpus is timed too.
"""

import os
import subprocess
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from benchmarks.common import find_sample_directory, print_table
from benchmarks.workspaces import run_command
from svdcurate.io.files import compute_file_digest
from svdcurate.workspace.editing import edit_yaml

BASELINE_COMMIT = "bc1fdee"
REPOSITORY_ROOT = Path(__file__).parents[1]
NO_OP_REPEAT_COUNT = 5


def run_version(code_directory, root, *arguments, module="svdcurate"):
    """Run `module` in `root` with the svdcurate in `code_directory`. Return its ResourceUsage."""
    env = {
        "PYTHONPATH": str(code_directory),
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
    }
    return run_command(root, *arguments, python_options=("-m", module), env=env)


@contextmanager
def create_workspace(code_directory, source):
    """Yield the root of a temporary workspace of `source` that has not run."""
    with tempfile.TemporaryDirectory() as root:
        run_version(code_directory, root, "init", ".", "--source", source)
        yield Path(root)


def time_pipeline(code_directory, source):
    """Return the ResourceUsage by job in a new workspace of `source`."""
    with create_workspace(code_directory, source) as root:
        usage_by_job = {"first `repro`": run_version(code_directory, root, "repro")}
        for module in ("svdcurate", "dvc"):
            usages = [
                run_version(code_directory, root, "repro", module=module)
                for _ in range(NO_OP_REPEAT_COUNT)
            ]
            usage_by_job[f"`{module} repro`, up to date"] = min(usages)

        split = pd.read_parquet(root / "data/splits/pathological.parquet")
        for label, class_name in enumerate(("control", "case")):
            session_ids = split.loc[split["label"] == label, "session_id"]
            session_id = session_ids.sample(1, random_state=0).iloc[0]
            with (root / "corrections.csv").open("a") as file:
                file.write(f"{session_id},a_n,exclude,,a cough\n")
            job = f"after excluding a matched {class_name}'s /a/"
            usage_by_job[job] = run_version(code_directory, root, "repro")

        for job, method in (("after changing a limit", "sd"), ("after restoring it", "boxplot")):
            with edit_yaml(root / "params.yaml") as params:
                params["limits"]["method"] = method
            usage_by_job[job] = run_version(code_directory, root, "repro")
    return usage_by_job


def format_stage_seconds(usage):
    """Return the seconds of each stage that ran, as text."""
    return ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in usage.seconds_by_stage.items())


def print_comparison(baseline_directory, source):
    """Print the times of both versions on `source`."""
    # Read the source once, so that neither version starts with an empty page cache.
    for path in filter(Path.is_file, [Path(source), *Path(source).rglob("*")]):
        compute_file_digest(path)
    baseline_usage = time_pipeline(baseline_directory, source)
    rows = []
    for job, usage in time_pipeline(REPOSITORY_ROOT, source).items():
        old_usage = baseline_usage[job]
        row = (
            job,
            old_usage.format_seconds(),
            usage.format_seconds(),
            f"{old_usage.seconds / usage.seconds:.2f}",
            format_stage_seconds(old_usage),
            format_stage_seconds(usage),
        )
        rows.append(row)
    title = "The SYNTHETIC corpus" if source == "demo" else str(source)
    header = ("Job", "Older, s", "Current, s", "Speedup", "Older by stage", "Current by stage")
    print_table(title, header, rows)


def main():
    """Compare the older checkout with the working tree on each available source."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        baseline_directory = Path(os.getenv("SVDCURATE_BASELINE", temporary_directory)).resolve()
        if "SVDCURATE_BASELINE" not in os.environ:
            command = ["git", "archive", BASELINE_COMMIT]
            archive = subprocess.check_output(command, cwd=REPOSITORY_ROOT)
            subprocess.run(["tar", "-x", "-C", baseline_directory], input=archive, check=True)
        sample_source = find_sample_directory() or "demo"
        for code_directory in (baseline_directory, REPOSITORY_ROOT):  # compiles the kernels
            with create_workspace(code_directory, sample_source) as root:
                run_version(code_directory, root, "repro")
        print_comparison(baseline_directory, sample_source)
        if full_size_source := os.getenv("SVDCURATE_FULL_SIZE"):
            print_comparison(baseline_directory, Path(full_size_source).resolve())
