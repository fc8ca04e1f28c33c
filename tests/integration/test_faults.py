"""Tests of recovery from killed processes, corrupt files, a full disk and concurrent commands."""

import errno
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from zipfile import ZipFile

import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest
import soundfile

import svdcurate
from svdcurate.features import batch
from svdcurate.io.tables.parquet import read_table, read_table_metadata
from svdcurate.pipeline.output_store import purge_stored_outputs
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    copy_workspace,
    edit_params,
    make_vowel,
    pop_log_text,
    read_output_table,
    run_cli,
    run_cli_subprocess,
    run_stages,
)

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

MEASUREMENT_ROW_IDS = "SELECT rowid FROM entries WHERE namespace = 'measurements' ORDER BY rowid"


def read_features_hash(root):
    return read_table_metadata(root / "data/cured/features.parquet")["content_hash"]


def open_cache(root):
    return closing(sqlite3.connect(Workspace(root).cache_file, timeout=30))


def count_cached_measurements(root):
    with open_cache(root) as cache:
        return cache.execute(f"SELECT count(*) FROM ({MEASUREMENT_ROW_IDS})").fetchone()[0]


def remove_measure_outputs(root):
    """Make the stage `measure` read its cache again, as it does after a change to the source."""
    shutil.rmtree(root / "data/measured")
    purge_stored_outputs(Workspace(root))


def invert_byte(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 0xFF
    path.write_bytes(content)


def interrupt_process_group(process):
    os.killpg(process.pid, signal.SIGINT)


def kill_process_group(process):
    os.killpg(process.pid, signal.SIGKILL)


def kill_one_worker(process):
    children = psutil.Process(process.pid).children()
    worker = next(child for child in children if "LokyProcess" in str(child.cmdline()))
    worker.kill()


@pytest.fixture
def demo_copy(demo, tmp_path):
    """Return a copy of the built demo workspace."""
    return copy_workspace(demo, tmp_path)


@pytest.fixture
def zip_root(tmp_path):
    """Return a workspace with 24 recordings in a ZIP archive, built up to the stage `cure`."""
    audio_directory = clinic.write_corpus(tmp_path / "audio", clinic.make_sessions(24))
    archive_path = shutil.make_archive(audio_directory, "zip", audio_directory)
    root = clinic.create_workspace(tmp_path / "ws", archive_path)
    run_stages(root, "source", "index", "measure", "cure")
    return root


def test_measure_resumes_after_sigint_sigkill_and_a_killed_worker(demo, demo_copy):
    root = demo_copy
    deleted_count = 600  # two workers need about one second for these
    unusable_count = 3  # unusable files are never cached
    with open_cache(root) as cache, cache:
        cache.execute(
            f"DELETE FROM entries WHERE rowid IN ({MEASUREMENT_ROW_IDS} LIMIT {deleted_count})"
        )
    remove_measure_outputs(root)
    initial_count = count_cached_measurements(root)

    faults = [
        (interrupt_process_group, 2, "Interrupted"),
        (kill_process_group, 1, ""),
        (kill_one_worker, 2, "worker process was killed"),
    ]
    command = [sys.executable, "-m", "svdcurate", "step", "measure"]
    for inject_fault, job_count, expected_message in faults:
        with edit_params(root) as params:
            params["workers"]["jobs"] = job_count
        previous_count = count_cached_measurements(root)
        process = subprocess.Popen(
            command, cwd=root, stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        while count_cached_measurements(root) == previous_count and process.poll() is None:
            time.sleep(0.02)
        inject_fault(process)
        _, stderr = process.communicate(timeout=60)
        assert process.returncode != 0
        assert expected_message in stderr
        assert "Traceback" not in stderr

    with edit_params(root) as params:
        params["workers"]["jobs"] = 1
    saved_count = count_cached_measurements(root) - initial_count
    stderr = run_cli("step", "measure", cwd=root).stderr
    measured_count = int(re.search(r"Measured (\d+)", stderr)[1])
    assert saved_count > 0
    assert measured_count == deleted_count - saved_count + unusable_count
    run_stages(root, "cure")
    assert read_features_hash(root) == read_features_hash(demo)


@pytest.mark.slow
def test_measure_recomputes_a_corrupt_cache_entry(zip_root, caplog):
    expected_hash = read_features_hash(zip_root)
    with open_cache(zip_root) as cache, cache:
        cache.execute(
            "UPDATE entries SET value = replace(value, '1', '2') "
            f"WHERE rowid = ({MEASUREMENT_ROW_IDS} LIMIT 1 OFFSET 4)"
        )
    remove_measure_outputs(zip_root)
    run_stages(zip_root, "measure", "cure")
    assert "Measured 1 file, and took 23" in pop_log_text(caplog)
    assert read_features_hash(zip_root) == expected_hash


@pytest.mark.slow
def test_corrupt_zip_member_excludes_one_recording_until_it_is_repaired(zip_root):
    expected_hash = read_features_hash(zip_root)
    archive_path = zip_root.with_name("audio.zip")
    with ZipFile(archive_path) as archive:
        offset = archive.getinfo("5001-a_n.wav").header_offset + 1000
    invert_byte(archive_path, offset)
    remove_measure_outputs(zip_root)
    Workspace(zip_root).cache_file.write_bytes(b"no database" * 1000)
    run_stages(zip_root, "measure", "cure")
    exclusions = read_output_table(zip_root, "cured/exclusions").set_index("recording_id")
    assert exclusions["reason"].to_dict() == {"5001-a_n": "unreadable"}

    invert_byte(archive_path, offset)
    remove_measure_outputs(zip_root)
    run_stages(zip_root, "measure", "cure")
    assert read_features_hash(zip_root) == expected_hash


def test_corrupt_limits_and_tables_are_reported_and_rebuilt(demo, demo_copy, tmp_path):
    root = demo_copy
    limits_path = root / "data/limits/screening.json"
    limits_path.write_text(limits_path.read_text()[:500])
    soundfile.write(tmp_path / "a.wav", make_vowel(), 25_000)
    result = run_cli("check", tmp_path / "a.wav", cwd=root, expected_status=2)
    assert "screening.json is corrupt" in result.stderr

    features_path = root / "data/cured/features.parquet"
    invert_byte(features_path, 100_000)
    with pytest.raises(svdcurate.SvdcurateError, match=r"features\.parquet is corrupt"):
        read_table(features_path)

    run_cli("repro", "split", cwd=root)
    for name in ("limits/screening.json", "cured/features.parquet"):
        assert (root / "data" / name).read_bytes() == (demo / "data" / name).read_bytes()


@pytest.mark.slow
def test_cure_keeps_the_previous_table_if_the_disk_is_full(zip_root, monkeypatch):
    expected_hash = read_features_hash(zip_root)

    def write_until_disk_full(_table, path, **_options):
        path.write_bytes(b"PAR1")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pq, "write_table", write_until_disk_full)
    with pytest.raises(svdcurate.SvdcurateError, match=r"features\.parquet: No space"):
        run_stages(zip_root, "cure")
    assert read_features_hash(zip_root) == expected_hash
    assert not list((zip_root / "data/cured").glob(".*"))


@pytest.mark.slow
def test_repro_ignores_the_dvc_lock_of_a_zombie_process(root):
    with subprocess.Popen([sys.executable, "-c", ""]) as zombie:
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        write_locks = {str(root / "data/fingerprints"): {"pid": zombie.pid, "cmd": "dvc repro"}}
        (root / ".dvc/tmp").mkdir(exist_ok=True)
        (root / ".dvc/tmp/rwlock").write_text(json.dumps({"write": write_locks}))
        assert "Running stage 'fingerprint'" in run_cli("repro", "fingerprint", cwd=root).stderr


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["repro"], ["release", "1.0.0"]], ids=["repro", "release"])
def test_command_fails_while_the_workspace_is_locked(root, arguments):
    with Workspace(root).acquire_lock():
        result = run_cli_subprocess(*arguments, cwd=root, expected_status=2)
    assert "Another svdcurate command" in result.stderr


@pytest.mark.slow
def test_measure_gives_identical_results_on_a_dask_cluster(zip_root, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(batch, "_TASK_BYTES", 1)
    expected = read_output_table(zip_root, "measured/measurements")
    remove_measure_outputs(zip_root)
    Workspace(zip_root).cache_file.unlink()
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        with edit_params(zip_root) as params:
            params["workers"]["dask"] = cluster.scheduler_address
        run_cli("step", "measure", cwd=zip_root)
        assert cluster.scheduler.n_tasks >= 24
    actual = read_output_table(zip_root, "measured/measurements")
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
