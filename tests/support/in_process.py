"""Running the CLI, DVC and the stages in the test process.

Starting Python and importing pandas or DVC takes longer than most commands, so only the tests of
process behaviour use subprocesses. The same code of svdcurate and DVC runs in both cases.
"""

import io
import logging
import shlex
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest.mock import Mock, patch

from svdcurate.ui import cli
from svdcurate.workspace import process
from svdcurate.workspace.dvc import DVC_COMMAND
from tests.support.memoization import memoize_parsing_and_validation


@contextmanager
def use_in_process_pipeline():
    """Apply `patch_dvc_in_process` and `memoize_parsing_and_validation`.

    This can be nested, and can be used as a decorator.
    """
    with patch_dvc_in_process(), memoize_parsing_and_validation():
        yield


@contextmanager
def patch_dvc_in_process():
    """Patch svdcurate so that it runs DVC, and DVC runs the stages, in this process."""
    with (
        patch.object(process, "subprocess", SimpleNamespace(run=_run_command)),
        patch("svdcurate.pipeline.runner.run_dvc_streaming", _run_dvc_streaming),
    ):
        yield


@use_in_process_pipeline()
def run_cli_in_process(*arguments, cwd=None):
    """Run the CLI, and return its exit status and output as a CompletedProcess."""
    return _capture_output(_call_svdcurate_main, list(map(str, arguments)), cwd)


def _run_command(command, *, cwd, **options):
    """Replace `subprocess.run`: run DVC in this process, and any other program as a subprocess."""
    if command[: len(DVC_COMMAND)] == DVC_COMMAND:
        return _capture_output(_call_dvc_main, command[len(DVC_COMMAND) :], cwd)
    return subprocess.run(command, cwd=cwd, **options)


def _capture_output(call_main, arguments, cwd):
    """Call `call_main(arguments)` in the directory `cwd`, and return a CompletedProcess."""
    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    stderr = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with chdir(cwd or "."), redirect_stdout(stdout), redirect_stderr(stderr):
        exit_status = call_main(arguments)
    return subprocess.CompletedProcess(arguments, exit_status, _get_text(stdout), _get_text(stderr))


def _get_text(stream):
    return stream.buffer.getvalue().decode().replace("\r\n", "\n")


def _call_svdcurate_main(arguments):
    with patch.object(sys, "argv", ["svdcurate", *arguments]):
        try:
            cli.main()
        except SystemExit as system_exit:
            return system_exit.code or 0
    return 0


# These functions of colorama would replace sys.stdout and sys.stderr.
@patch.multiple("colorama", init=Mock(), deinit=Mock(), reinit=Mock())
def _call_dvc_main(arguments):
    from dvc.cli import main

    stdout_handler = logging.StreamHandler(sys.stdout)
    stdout_handler.addFilter(lambda record: record.levelno < logging.WARNING)
    stderr_handler = logging.StreamHandler(sys.stderr)
    stderr_handler.setLevel(logging.WARNING)
    with (
        patch.object(logging.getLogger("dvc"), "handlers", [stdout_handler, stderr_handler]),
        patch("dvc.stage.run._run", _run_stage_command),
    ):
        return main(arguments)


def _run_dvc_streaming(directory, *arguments):
    with chdir(directory), redirect_stdout(sys.stderr):
        return _call_dvc_main(list(arguments))


def _run_stage_command(_shell, command, *, cwd, **options):
    """Replace `dvc.stage.run._run`: run svdcurate in this process, and anything else in a shell."""
    from dvc.stage.exceptions import StageCmdFailedError

    program, *arguments = shlex.split(command)
    if program == "svdcurate":
        with chdir(cwd):
            exit_status = _call_svdcurate_main(arguments)
    else:
        exit_status = subprocess.call(command, cwd=cwd, **options | {"shell": True})
    if exit_status:
        raise StageCmdFailedError(command, exit_status)
