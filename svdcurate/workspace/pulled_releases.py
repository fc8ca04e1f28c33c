"""The advice for a clone that has pulled a release, and has no audio."""

import os
import shlex
from pathlib import Path

from svdcurate.workspace.paths import Workspace


def describe_release_source(workspace: Workspace) -> str:
    """Return a sentence with the command that builds on the last release in releases/, or "".

    The command ends the text, so that it can be copied.
    """
    manifest_paths = list((workspace.main_root / "releases").glob("*/manifest.json"))
    if not manifest_paths:
        return ""
    release_directory = max(manifest_paths, key=_get_release_order).parent
    command = format_init_command(workspace.main_root, release_directory.name, release_directory)
    return (
        "\nWithout the audio, create a workspace from the release, and run `svdcurate repro` in it:"
        f"\n  {command}"
    )


def format_init_command(root: Path, version: str, *release_paths: Path) -> str:
    """Return the command that creates a sibling of the workspace `root` from releases."""
    new_root = root.with_name(f"{root.name}-{version}")
    options = "".join(f" --source {quote_path(path)}" for path in release_paths)
    return f"svdcurate init {quote_path(new_root)}{options}"


def quote_path(path: Path) -> str:
    """Return `path` as one argument of this platform's shell."""
    if os.name == "nt":
        return f'"{path}"'
    return shlex.quote(str(path))


def _get_release_order(manifest_path: Path) -> tuple[list[int], bool]:
    numbers, _, prerelease = manifest_path.parent.name.partition("-")
    return [int(number) for number in numbers.split(".") if number.isdecimal()], not prerelease
