"""Tests of the process that runs DVC for svdcurate."""

import errno
import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from svdcurate.io.yaml import dump_yaml
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.dvc_launcher import _explain_full_disk
from tests.support.in_process import use_in_process_pipeline

TIMEOUT_S = 60


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_killing_only_the_caller_terminates_dvc_and_its_stage(tmp_path, signal_number):
    with use_in_process_pipeline():
        run_dvc(tmp_path, "init", "--no-scm")
    stage = {"cmd": f"sleep {2 * TIMEOUT_S}; true"}
    (tmp_path / "dvc.yaml").write_text(dump_yaml({"stages": {"wait": stage}}))
    code = "from svdcurate.workspace import dvc; dvc.run_dvc_streaming('.', 'repro')"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as caller:
        parent = psutil.Process(caller.pid)
        wait_until(lambda: "name='sleep'" in str(parent.children(recursive=True)))
        descendants = parent.children(recursive=True)
        caller.send_signal(signal_number)
    assert len(descendants) >= 3  # DVC, the shell and `sleep`
    wait_until(lambda: not any(map(is_alive, descendants)))


@pytest.mark.parametrize("error_code", [errno.ENOSPC, errno.EACCES])
def test_dvc_error_names_the_path_and_the_cause_only_for_a_full_disk(error_code):
    error = RuntimeError()
    error.__cause__ = OSError(error_code, os.strerror(error_code), "/ws/.dvc/cache/ab")
    record = logging.makeLogRecord({"msg": "unexpected error", "exc_info": (None, error, None)})
    assert _explain_full_disk(record)
    is_explained = "/ws/.dvc/cache/ab: No space left on device" in record.getMessage()
    assert is_explained == (error_code == errno.ENOSPC)
