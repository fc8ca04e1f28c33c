"""Running DVC."""

import os
import subprocess
import sys
from pathlib import Path

from svdcurate.workspace.process import build_environment, capture_output

DVC_COMMAND = [sys.executable, "-P", "-m", "svdcurate.workspace.dvc_launcher"]
_STDERR_DESCRIPTOR = 2
_HINT_PREFIXES = (
    b"To track the",
    b"git add",
    b"To enable auto",
    b"dvc config core",
    b"Use `dvc push`",
)


def is_generated_command(command: object) -> bool:
    """Return whether `command`, the `cmd` of a DVC stage, is svdcurate's and not the user's."""
    return str(command).startswith("svdcurate stage")


def run_dvc(directory: Path, *arguments: str, check: bool = True) -> str:
    """Run DVC in `directory`, and return its standard output. See `capture_output`."""
    # On Windows, Python would write to a pipe in the locale's code page.
    extra_environment = {"PYTHONIOENCODING": "utf-8"}
    return capture_output(DVC_COMMAND, "dvc", directory, arguments, check, extra_environment)


def run_dvc_streaming(directory: Path, *arguments: str) -> int:
    """Run DVC in `directory`, forward its output to standard error, and return its exit status.

    DVC's hints about `git add` and `dvc push` are omitted: `release` and `publish` run both.
    """
    # A prompt has no trailing newline, so interactive output cannot be filtered by line.
    is_interactive = "-i" in arguments or "--interactive" in arguments
    stdout = _STDERR_DESCRIPTOR if is_interactive else subprocess.PIPE
    with subprocess.Popen(
        [*DVC_COMMAND, *arguments], cwd=directory, env=build_environment(), stdout=stdout
    ) as process:
        try:
            for line in process.stdout or ():
                if not line.strip().startswith(_HINT_PREFIXES):
                    os.write(_STDERR_DESCRIPTOR, line.lstrip(b"\r\n"))
            return process.wait()
        except KeyboardInterrupt:
            process.wait()  # DVC received the same signal, and must release its locks
            raise
