"""Tests of `dvc exp` and of a bare `dvc repro`, on a public and a private workspace."""

import json
import shutil
import subprocess
import sys
import time
from unittest.mock import patch

import psutil
import pytest

from svdcurate import SvdcurateError
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.process import build_environment
from tests.support.dvc_workspaces import run_dvc_command
from tests.support.helpers import (
    copy_workspace,
    disable_figures,
    edit_params,
    read_output_table,
    run_cli,
)
from tests.support.private_study import append_corrections

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

QUEUE_TIMEOUT_S = 180
USER_ESTIMATOR_CODE = "from sklearn.naive_bayes import GaussianNB\nclass Bayes(GaussianNB): ...\n"


@pytest.fixture(params=["public_workspace", "private_workspace"])
def any_root(request, tmp_path):
    """Return a writable copy of each workspace."""
    return copy_workspace(request.getfixturevalue(request.param), tmp_path)


@pytest.fixture
def private_root(private_workspace, tmp_path):
    return copy_workspace(private_workspace, tmp_path)


def forbid_measuring():
    """Return a context manager in which measuring a file fails the test."""
    return patch("svdcurate.features.cache.measure_entries", side_effect=AssertionError)


def read_limits(root):
    return [path.read_text() for path in sorted(root.glob("data/limits/*.json"))]


def list_processes_in(root):
    """Return the other processes whose working directory is in `root`."""
    return [
        process
        for process in psutil.process_iter(["cwd"])
        if (process.info["cwd"] or "").startswith(str(root)) and process != psutil.Process()
    ]


def test_temp_experiment_measures_nothing_and_equals_a_run_in_the_workspace(any_root, tmp_path):
    root = any_root
    source = Workspace(root).params.source
    shutil.copytree(source.location, tmp_path / "recordings")
    (root / "untracked_model.py").write_text(USER_ESTIMATOR_CODE)
    with edit_params(root) as params:
        params["source"]["location"] = "../recordings"
        params["models"]["estimators"] = {"bayes": {"class": "untracked_model.Bayes"}}
        params["run"]["models"] = ["blind", "bayes"]
    with disable_figures():
        run_cli("repro", cwd=root)
    previous_limits = read_limits(root)

    with forbid_measuring():
        run_dvc_command(root, "exp", "run", "--temp", "-n", "sd", "-S", "limits.method=sd")
    assert read_limits(root) == previous_limits
    run_dvc_command(root, "exp", "apply", "sd")
    assert read_limits(root) != previous_limits
    lock_text = (root / "dvc.lock").read_text()
    run_dvc_command(root, "repro", "--no-run-cache")
    assert (root / "dvc.lock").read_text() == lock_text


def test_temp_experiment_uses_the_subsets_of_a_release_on_another_branch(private_root):
    root = private_root
    run_git(root, "switch", "--create", "released")
    run_cli("release", "1.0.0", cwd=root)
    expected = read_output_table(root, "parts").set_index("speaker_id")["split"]
    run_git(root, "switch", "-")
    run_dvc_command(root, "exp", "run", "split", "--temp", "-n", "seed", "-S", "seed=5")
    run_dvc_command(root, "exp", "apply", "seed")
    assert read_output_table(root, "parts").set_index("speaker_id")["split"].equals(expected)


def test_queued_experiments_measure_nothing_and_commit_no_private_data(private_root):
    root = private_root
    append_corrections(root, "take03.flac,,exclude,,a confidential reason")
    run_dvc_command(root, "exp", "run", "cure", "--queue", "-S", "seed=7,8")
    try:
        # In this process, DVC would start a fork server, which the `finally` block would kill.
        command = [sys.executable, "-m", "dvc", "queue", "start"]
        subprocess.run(command, cwd=root, env=build_environment(), check=True)
        deadline = time.monotonic() + QUEUE_TIMEOUT_S
        while len(run_dvc_command(root, "exp", "list", "--name-only").split()) < 2:
            assert "Failed" not in run_dvc_command(root, "queue", "status")
            assert time.monotonic() < deadline
            time.sleep(1)
    finally:
        while processes := list_processes_in(root):
            for process in processes:
                process.kill()
            psutil.wait_procs(processes, timeout=1)

    logs = [path.read_text() for path in root.glob(".dvc/tmp/exps/run/*/*.out")]
    assert len(logs) == 2
    for log in logs:
        assert "The measurements are up to date" in log
        assert "excluded 1." in log
    history = run_git(root, "log", "--all", "--patch", "--text", "-m")
    assert "seed: 8" in history
    source = Workspace(root).params.source
    key = json.loads((root / ".svdcurate/key.json").read_text())["key"]
    for secret in (key, "confidential", "take03", source.location, source.metadata):
        assert secret not in history


@pytest.mark.parametrize("options", [[], ["--single-item", "cure"]], ids=["all", "single"])
def test_dvc_repro_rejects_a_private_path_until_svdcurate_moves_it(private_root, options):
    root = private_root
    location = Workspace(root).params.source.location
    with edit_params(root) as params:
        params["source"]["location"] = location
        params["models"]["embedding"]["model"] = "/clinic/encoder"
    with pytest.raises(SvdcurateError, match=r"private path in source\.location.*svdcurate repro"):
        run_dvc_command(root, "repro", "--force", *options)
    assert location in (root / "params.yaml").read_text()
    assert "/clinic/encoder" not in (root / "dvc.lock").read_text()

    run_cli("repro", "cure", cwd=root)
    assert location not in (root / "params.yaml").read_text()


def test_dvc_repro_applies_a_logged_withdrawal_without_editing_or_committing(any_root):
    root = any_root
    session_id = read_output_table(root, "index/sessions")["session_id"][0]
    original_content = (root / "corrections.csv").read_bytes()
    head = run_git(root, "rev-parse", "HEAD")
    append_corrections(root, f"{session_id},,withdraw,,a letter")
    run_dvc_command(root, "repro", "cure")
    (root / "corrections.csv").write_bytes(original_content)
    run_dvc_command(root, "repro", "cure")

    assert set(read_output_table(root, "cured/exclusions")["reason"]) == {"withdrawn"}
    assert (root / "corrections.csv").read_bytes() == original_content
    assert run_git(root, "rev-parse", "HEAD") == head
    assert run_git(root, "status", "--porcelain") == "M dvc.lock"

    run_cli("repro", "cure", cwd=root)
    assert "a letter" in (root / "corrections.csv").read_text()
    assert "corrections-" in run_git(root, "diff", "--name-only", head, "HEAD")


def test_dvc_repro_rebuilds_an_output_whose_cache_object_is_corrupt(private_root):
    root = private_root
    path = root / "data/limits/screening.json"
    expected = path.read_bytes()
    objects = root.glob(".dvc/cache/files/md5/*/*")
    (object_path,) = [candidate for candidate in objects if candidate.read_bytes() == expected]
    object_path.chmod(0o644)
    object_path.write_bytes(expected.replace(b"1", b"2"))
    object_path.chmod(0o444)
    path.unlink()
    run_dvc_command(root, "checkout")
    run_dvc_command(root, "repro", "split")
    assert path.read_bytes() == expected
