"""Tests that a withdrawal purges the speaker's unreleased data from the local caches."""

import hashlib
import io
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from unittest.mock import patch

import pandas as pd
import pytest

from svdcurate import SvdcurateError
from svdcurate.io.cache import open_cache
from svdcurate.pipeline import withdrawal_purge
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.remotes import set_implicit_remote
from tests.support.dvc_workspaces import commit_all, run_dvc_command
from tests.support.helpers import copy_workspace, disable_figures, read_output_table, run_cli
from tests.support.private_study import append_corrections

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

PURGE_MESSAGE = "Purged the withdrawn"


@pytest.fixture
def private_root(private_workspace, tmp_path):
    return copy_workspace(private_workspace, tmp_path)


def withdraw_speaker(root):
    """Withdraw the first speaker in corrections.csv, and return their row of the cured table."""
    row = read_output_table(root, "cured/features").iloc[0]
    append_corrections(root, f"{row['session_id']},,withdraw,,a letter")
    return row


def find_traces(root, row):
    """Return the files in the caches and published/ with the audio hash or pseudonym of `row`."""
    values = [row["audio_hash"]]
    if isinstance(row["speaker_id"], str):  # a public id is a number, which any file may contain
        values += [row["speaker_id"], row["session_id"]]
    paths = []
    for path in [
        *root.glob(".dvc/**/*"),
        *root.glob(".svdcurate/**/*"),
        *root.glob("published/**/*"),
    ]:
        # A public correction log names the audio hash, in order to enforce the withdrawal.
        if not path.is_file() or path.match("sealed/*.corrections-*"):
            continue
        content = path.read_bytes()
        if content.startswith(b"PAR1"):
            content += pd.read_parquet(io.BytesIO(content)).to_csv().encode()
        if any(value.encode() in content for value in values):
            paths.append(path.relative_to(root).as_posix())
    return paths


def run_repro(root, *arguments):
    """Run `svdcurate repro`, which must measure no file, and return its messages."""
    with (
        disable_figures(),
        patch("svdcurate.features.cache.measure_entries", side_effect=AssertionError),
    ):
        return run_cli("repro", *arguments, cwd=root).stderr


@pytest.mark.parametrize("fixture_name", ["public_workspace", "private_workspace"])
def test_withdrawal_purges_every_cache_and_survives_an_old_revision(
    fixture_name, request, tmp_path
):
    root = copy_workspace(request.getfixturevalue(fixture_name), tmp_path)
    run_dvc_command(root, "exp", "run", "--temp", "-n", "old", "-S", "seed=3")
    run_dvc_command(root, "commit", "--force")  # stores the outputs that have `cache: false`
    set_implicit_remote(root)
    run_dvc_command(root, "push")
    leftover_directory = root / ".dvc/tmp/exps/standalone/tmpkilled"
    shutil.copytree(root / "data", leftover_directory / "data")
    row = withdraw_speaker(root)
    with open_cache(Workspace(root).cache_file, "embeddings") as cache:
        cache.put(f"{row['audio_hash']} encoder", b"values")
    traces = " ".join(find_traces(root, row))
    assert re.search(r"\.dvc/cache.*cache\.sqlite", traces)
    assert ("published/" in traces) == (fixture_name == "public_workspace")

    assert PURGE_MESSAGE in run_repro(root)
    assert find_traces(root, row) == []
    assert run_dvc_command(root, "status", "cure", "split", "baseline", "report", "--json") == "{}"

    with suppress(SvdcurateError):  # DVC reports the outputs that are no longer in its cache
        run_dvc_command(root, "exp", "apply", "old")
    assert Workspace(root).params.seed == 3
    assert PURGE_MESSAGE not in run_repro(root, "split")
    assert row["audio_hash"] not in set(read_output_table(root, "cured/features")["audio_hash"])
    assert find_traces(root, row) == []


def test_purge_keeps_releases_user_data_and_foreign_objects_in_a_shared_cache(
    private_root, tmp_path
):
    root = private_root
    cache_directory = (root / ".dvc/cache").rename(tmp_path / "shared-cache")
    run_dvc_command(root, "cache", "dir", "--local", cache_directory)
    md5 = hashlib.md5(b"foreign").hexdigest()
    foreign_path = cache_directory / "files/md5" / md5[:2] / md5[2:]
    foreign_path.parent.mkdir(exist_ok=True)
    foreign_path.write_bytes(b"foreign")
    (root / "notes.txt").write_text("notes")
    run_dvc_command(root, "add", "notes.txt")
    commit_all(root, "Add notes")
    run_cli("release", "1.0.0", cwd=root)
    released_table = (root / "data/cured/features.parquet").read_bytes()
    append_corrections(root, "take09.flac,,exclude,,noise")
    run_repro(root, "cure")
    unreleased_table = (root / "data/cured/features.parquet").read_bytes()
    user_output = (root / "data/cured/counts.json").read_bytes()
    (root / "counts.json").write_bytes(user_output)
    run_dvc_command(root, "stage", "add", "--name", "copy", "--outs", "counts.json", "true")
    run_dvc_command(root, "commit", "--force", "copy")

    withdraw_speaker(root)
    assert PURGE_MESSAGE in run_repro(root, "cure")
    objects = [path.read_bytes() for path in cache_directory.glob("files/md5/*/*")]
    assert unreleased_table not in objects
    assert user_output in objects
    assert foreign_path.exists()

    shutil.rmtree(root / "releases/1.0.0")
    (root / "notes.txt").unlink()
    run_git(root, "checkout", "--force", "v1.0.0")
    run_dvc_command(root, "checkout", "--force")
    assert (root / "data/cured/features.parquet").read_bytes() == released_table
    assert (root / "notes.txt").read_text() == "notes"
    run_cli("verify", root / "releases/1.0.0")


def test_purge_is_repeated_after_a_running_experiment_and_an_interruption(private_root):
    root = private_root
    row = withdraw_speaker(root)
    copy_directory = root / ".dvc/tmp/exps/tmprunning"
    copy_directory.mkdir(parents=True)
    command = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(command, cwd=copy_directory, stdin=subprocess.PIPE):
        assert "while an experiment is running" in run_repro(root, "cure")
        assert copy_directory.exists()

    with patch.object(withdrawal_purge, "delete_unreleased_outputs", side_effect=KeyboardInterrupt):
        run_cli("repro", "cure", cwd=root, expected_status=130)
    assert find_traces(root, row)
    assert PURGE_MESSAGE in run_repro(root, "cure")
    assert find_traces(root, row) == []
