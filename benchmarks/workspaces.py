"""Run commands in subprocesses and measure their time and memory."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import find_sample_directory
from svdcurate.workspace.paths import Workspace

_STAGE_START_PATTERN = re.compile(r"Running stage '([a-z_]+)")
_SUCCESS_STATUSES = (0, 1)  # 1 means that the command completed with findings


class ResourceUsage(NamedTuple):
    """The wall-clock time and the memory of a command."""

    seconds: float
    peak_megabytes: float  # peak memory of the largest process
    seconds_by_stage: dict[str, float]  # including DVC's overhead

    def format_seconds(self):
        """Return `seconds` with two decimals, or with none from 10 s."""
        decimals = 2 if self.seconds < 10 else 0
        return f"{self.seconds:.{decimals}f}"

    def format_megabytes(self):
        """Return `peak_megabytes` without decimals."""
        return f"{self.peak_megabytes:.0f}"


def run_command(directory, *arguments, python_options=("-m", "svdcurate"), env=None):
    """Run svdcurate with `arguments` in `directory`, and return its ResourceUsage.

    `python_options` selects another program, and `env` adds environment variables. Exit with the
    end of the log if the command fails.
    """
    command = [sys.executable, *python_options, *map(str, arguments)]
    log_lines = []
    seconds_by_stage = defaultdict(float)
    stage = "start"
    start_time = time.perf_counter()
    stage_start_time = start_time
    with subprocess.Popen(
        command,
        cwd=directory,
        env=os.environ | (env or {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        for line in process.stderr:
            log_lines.append(line)
            if match := _STAGE_START_PATTERN.match(line):
                seconds_by_stage[stage] += time.perf_counter() - stage_start_time
                stage = match[1]
                stage_start_time = time.perf_counter()
        _, wait_status, usage = os.wait4(process.pid, 0)
    end_time = time.perf_counter()
    seconds_by_stage[stage] += end_time - stage_start_time

    exit_status = os.waitstatus_to_exitcode(wait_status)
    if exit_status not in _SUCCESS_STATUSES or "Traceback" in "".join(log_lines):
        sys.exit(f"{command} failed with exit status {exit_status}:\n{''.join(log_lines[-20:])}")
    return ResourceUsage(end_time - start_time, usage.ru_maxrss / 1024, dict(seconds_by_stage))


def run_python(directory, code):
    """Run `code` after `import svdcurate` in a new interpreter, and return its ResourceUsage."""
    return run_command(directory, python_options=("-c", f"import svdcurate; {code}"))


@contextmanager
def create_sample_workspace(*targets):
    """Yield a temporary workspace that has run the stages `targets`, and its source's description.

    The source is the real sample if that exists, and otherwise the synthetic corpus.
    """
    sample_directory = find_sample_directory()
    description = "the sample" if sample_directory else "the SYNTHETIC corpus"
    with tempfile.TemporaryDirectory() as root:
        run_command(root, "init", ".", "--source", sample_directory or "demo")
        run_command(root, "repro", *targets)
        yield Workspace(Path(root)), description
