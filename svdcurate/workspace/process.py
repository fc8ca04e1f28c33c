"""Running subprocesses, and converting their failures to WorkspaceError."""

import os
import subprocess
import sysconfig
from pathlib import Path

from svdcurate.errors import WorkspaceError

# os.getppid() is not reliable: on Windows, the parent may be the launcher of a virtual environment.
PARENT_ID_VARIABLE = "SVDCURATE_PARENT_PID"


def build_environment() -> dict[str, str]:
    """Return the environment for git and DVC, with this installation's scripts first on PATH."""
    # Stages call `svdcurate`, which must resolve to this installation without an activated venv.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    environment = {**os.environ, "PATH": path, "DVC_NO_ANALYTICS": "1"}
    environment[PARENT_ID_VARIABLE] = str(os.getpid())
    environment.pop("DVC_ROOT", None)  # DVC would pass an enclosing project's value to the stages
    return environment


def capture_output(
    command: list[str],
    program_name: str,
    directory: Path,
    arguments: tuple[str, ...],
    check: bool,
    extra_environment: dict[str, str],
) -> str:
    """Run `command` with `arguments` in `directory`, and return its stripped standard output.

    On a non-zero exit status, raise WorkspaceError if `check` is true, and otherwise return "".
    """
    result = subprocess.run(
        [*command, *arguments],
        cwd=directory,
        env=build_environment() | extra_environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode == 0:
        return result.stdout.strip()
    if check:
        output = (result.stderr or result.stdout).strip()
        raise WorkspaceError(f"`{program_name} {arguments[0]}` failed in {directory}:\n{output}")
    return ""
