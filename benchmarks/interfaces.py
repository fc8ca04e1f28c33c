"""Time each command, its Python equivalent and the review page, including process start-up."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile

import svdcurate
from benchmarks.common import find_sample_directory, print_table
from benchmarks.review import time_review_page
from benchmarks.workspaces import run_command, run_python

SAMPLE_RATE = 50_000
LOAD_RELEASE = "load('releases/1.0.0')"
# Each command with its equivalent call of the module svdcurate, if it has one.
WORKSPACE_JOBS = {
    "repro": "repro()",
    "query": "query()",
    "query --wide": "query(shape='wide')",
    "query -o all.xlsx": None,
    "describe": "describe()",
    "methods": "methods()",
    "audit data/splits/pathological.parquet": "audit('data/splits/pathological.parquet')",
    "release 1.0.0": "release('1.0.1')",
    "verify 1.0.0": "verify('1.0.0')",
    "diff 1.0.0 1.0.1": "diff('1.0.0', '1.0.1')",
    "publish 1.0.0": "publish('1.0.1')",
    "check releases/1.0.0/features.csv": f"{LOAD_RELEASE}.check('releases/1.0.0/features.csv')",
}


def build_recording_jobs(path):
    """Return the arguments of each command that reads audio, with its equivalent Python call."""
    return {
        ("measure", path): f"measure({path!r})",
        ("segment", path): f"segment({path!r})",
        ("indices", path): f"indices({path!r})",
        ("check", path): f"{LOAD_RELEASE}.check({path!r})",
        ("predict", path, "--release", "1.0.0"): f"{LOAD_RELEASE}.predict({path!r})",
    }


def write_synthetic_recording(path):
    """Write a synthetic /a/ to `path`."""
    rng = np.random.default_rng(0)
    samples = svdcurate.synthesize_vowel(
        rate=SAMPLE_RATE, duration_s=1.3, f0_hz=140, jitter_pct=0.5, hnr_db=20, rng=rng
    )
    soundfile.write(path, samples, SAMPLE_RATE)


def time_job(root, label, arguments, python_call):
    """Run a command and its Python equivalent in `root`, and return their row of the table."""
    usage = run_command(root, *arguments)
    if arguments[0] == "release":
        # A release freezes the split assignment, so the next release needs another run.
        run_command(root, "repro")
    python_seconds = ""
    if python_call:
        python_seconds = run_python(root, f"svdcurate.{python_call}").format_seconds()
    return label, usage.format_seconds(), python_seconds, usage.format_megabytes()


def time_workspace(root, source, title, env=None):
    """Time the pipeline of a new workspace, and then every job on its outputs and its source."""
    root.mkdir()
    write_synthetic_recording(root / "1-a_n.wav")
    rows = [
        time_job(root, "`--help`", ["--help"], "__version__"),
        time_job(root, "`init`", ["init", ".", "--source", source], f"init('../{root.name}-api')"),
    ]
    first_run = run_command(root, "repro", env=env)
    rows.append(
        ("`repro`, first run", first_run.format_seconds(), "", first_run.format_megabytes())
    )
    run_command(root, "repro")  # lets DVC update its caches before the timed runs
    for command, python_call in WORKSPACE_JOBS.items():
        rows.append(time_job(root, f"`{command}`", command.split(), python_call))

    predictions = svdcurate.load(root / "releases/1.0.0").predictions("pathological")
    predictions.to_csv(root / "predictions.csv", index=False)
    arguments = ["score", "predictions.csv", "--release", "1.0.0", "--cohort", "pathological"]
    python_call = f"{LOAD_RELEASE}.score('pathological', 'predictions.csv')"
    rows.append(time_job(root, "`score`", arguments, python_call))

    audio_paths = {"one recording": "1-a_n.wav"}
    if source != "demo":
        audio_paths["all"] = str(source)
    for description, path in audio_paths.items():
        for arguments, python_call in build_recording_jobs(path).items():
            rows.append(time_job(root, f"`{arguments[0]}`, {description}", arguments, python_call))
    for label, seconds in time_review_page(root).items():
        rows.append((label, f"{seconds:.2f}", "", ""))

    print_table(title, ("Job", "Command, s", "Python, s", "Command, MB"), rows)
    stage_rows = [(name, f"{seconds:.1f}") for name, seconds in first_run.seconds_by_stage.items()]
    print_table("Stages of the first run", ("Stage", "s"), stage_rows)


def main():
    """Time the real sample if it exists, and the synthetic corpus with an empty numba cache."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        base_directory = Path(temporary_directory)
        if sample_directory := find_sample_directory():
            time_workspace(base_directory / "sample", sample_directory, "The sample")
        env = {"NUMBA_CACHE_DIR": str(base_directory / "kernels")}
        title = "The SYNTHETIC corpus, including JIT compilation"
        time_workspace(base_directory / "demo", "demo", title, env)
