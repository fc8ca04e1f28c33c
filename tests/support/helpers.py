"""Runners for the CLI and the stages, and builders of test data."""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from filelock import FileLock
from openpyxl import Workbook

from svdcurate.curation.corrections.log import CorrectionLog
from svdcurate.dsp.synthesis import synthesize_vowel
from svdcurate.io.tables.export import write_csv
from svdcurate.pipeline.preparation import prepare_workspace
from svdcurate.pipeline.runner import run_stage, run_step
from svdcurate.pipeline.upgrade import require_upgraded
from svdcurate.workspace.editing import edit_yaml
from svdcurate.workspace.params_file import load_params
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
from tests.support.in_process import run_cli_in_process, use_in_process_pipeline

REPOSITORY_ROOT = Path(__file__).parents[2]
DEFAULT_PARAMS = load_params(TEMPLATE_DIRECTORY / "params.yaml")
SVD_METADATA_HEADER = (
    "AufnahmeID,AufnahmeTyp,AufnahmeDatum,Diagnose,SprecherID,Geburtsdatum,Geschlecht,Pathologien"
)


def run_cli(*arguments, cwd=None, expected_status=0, env=None):
    """Run the CLI, assert its exit status, and return a CompletedProcess.

    It runs in this process, unless `env` is given.
    """
    if env is not None:
        return run_cli_subprocess(*arguments, cwd=cwd, expected_status=expected_status, env=env)
    result = run_cli_in_process(*arguments, cwd=cwd)
    _assert_exit_status(result, expected_status)
    return result


def run_cli_subprocess(*arguments, cwd=None, expected_status=0, env=None):
    """Run the CLI like `run_cli`, but with subprocesses for it, DVC and each stage.

    This takes several seconds.
    """
    command = [sys.executable, "-m", "svdcurate", *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    _assert_exit_status(result, expected_status)
    return result


def _assert_exit_status(result, expected_status):
    assert result.returncode == expected_status, result.stderr
    assert "Traceback" not in result.stderr


def build_directory_once(tmp_path_factory, name, build):
    """Return a directory that `build(directory)` has populated, once for all xdist workers."""
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base_directory = base_directory.parent
    directory = base_directory / f"once-{name}"
    completion_marker = directory.with_suffix(".done")
    with FileLock(directory.with_suffix(".lock")):
        if not completion_marker.exists():
            assert not directory.exists(), f"Building {name} failed in a previous test"
            directory.mkdir()
            build(directory)
            completion_marker.touch()
    return directory


def copy_package(directory):
    """Copy svdcurate to `directory`.

    Return the path of the copy, and the environment variables with which a subprocess imports it.
    """
    package_path = Path(shutil.copytree(REPOSITORY_ROOT / "svdcurate", directory / "svdcurate"))
    # The repository is on the path too, so that the subprocess can import tests.support.
    python_path = f"{directory}{os.pathsep}{REPOSITORY_ROOT}"
    return package_path, os.environ | {"PYTHONPATH": python_path}


@use_in_process_pipeline()
def run_stages(root, *commands):
    """Run pipeline steps such as "split pathological" in this process, without DVC.

    As in `svdcurate repro`, the corrections are merged before "index", and committed after it.
    """
    for name, *arguments in map(str.split, commands):
        if name == "fingerprint":
            prepare_workspace(Workspace(root))
            run_stage(Workspace(root), name)
        elif name == "index":
            require_upgraded(Workspace(root))
            CorrectionLog(Workspace(root)).merge_into_file()
            run_step(Workspace(root), name, arguments)
            CorrectionLog(Workspace(root)).commit()
        else:
            run_step(Workspace(root), name, arguments)


def disable_figures():
    """Return a context manager that omits the report's figures, which take seconds to draw."""

    def skip_plot(*_):
        return None

    function_names = ("plot_ages", "plot_measures", "plot_treatments", "plot_scores")
    return patch.multiple(
        "svdcurate.analysis.report.dataset_report", **dict.fromkeys(function_names, skip_plot)
    )


def get_executed_stages(result):
    """Return the stages that DVC ran in the CompletedProcess `result`, except for `fingerprint`."""
    return set(re.findall(r"Running stage '([^']+)'", result.stderr)) - {"fingerprint"}


def edit_params(root):
    """Return a context manager that yields the content of params.yaml, and saves it on exit."""
    return edit_yaml(root / "params.yaml")


def copy_workspace(root, tmp_path):
    """Copy the workspace `root` into `tmp_path`, and return the root of the copy."""
    return Path(shutil.copytree(root, tmp_path / "copy", symlinks=True))


def copy_measurement_cache(source_root, target_root):
    """Copy the measurement cache of the workspace `source_root`, and return `target_root`."""
    target_cache_file = Workspace(target_root).cache_file
    shutil.copyfile(Workspace(source_root).cache_file, target_cache_file)
    return target_root


def anonymize_file_names(paths):
    """Rename `paths` so that no name contains a session or an utterance. Return the new paths."""
    return [
        path.rename(path.with_stem(f"unnamed{index}")) for index, path in enumerate(sorted(paths))
    ]


def read_output_table(root, name):
    """Read data/`name`.parquet in the workspace `root`."""
    return pd.read_parquet(root / "data" / f"{name}.parquet")


def make_vowel(f0_hz=140, *, sample_rate=25_000, duration_s=0.8, seed=0, **options):
    """Return the samples of a synthetic vowel, by default with a healthy voice's perturbation."""
    options = {"jitter_pct": 0.5, "shimmer_pct": 2, "hnr_db": 25} | options
    rng = np.random.default_rng(seed)
    return synthesize_vowel(
        rate=sample_rate, duration_s=duration_s, f0_hz=f0_hz, rng=rng, **options
    )


def to_int16(samples):
    """Quantize `samples` in [-1, 1] to 16-bit PCM."""
    return np.round(samples * np.iinfo(np.int16).max).astype(np.int16)


def to_csv_bytes(table):
    """Return `table` as the CSV file that svdcurate exports."""
    buffer = io.BytesIO()
    write_csv(table, buffer)
    return buffer.getvalue()


def make_workbook_bytes(sheets, formats=()):
    """Return an XLSX file with `sheets`, which maps each sheet's name to its rows.

    `formats` maps cell references in the last sheet to number formats.
    """
    workbook = Workbook()
    workbook.remove(workbook.active)
    for sheet_name, rows in sheets.items():
        sheet = workbook.create_sheet(sheet_name)
        for row in rows:
            sheet.append(row)
    for cell_reference, number_format in dict(formats).items():
        sheet[cell_reference].number_format = number_format
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def pop_log_text(caplog):
    """Return the messages logged since the last call, one per line."""
    text = "".join(f"{message}\n" for message in caplog.messages)
    caplog.clear()
    return text
