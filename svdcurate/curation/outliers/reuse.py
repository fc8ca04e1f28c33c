"""Locating the stored limits that `limits.reuse` in params.yaml selects instead of a new fit."""

import logging
from pathlib import Path
from typing import Any

from svdcurate.errors import UsageError
from svdcurate.io.tables.metadata import EngineInfo
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)


def find_stored_limits_directory(workspace: Workspace) -> Path | None:
    """Return the directory that `limits.reuse` refers to, or None if the parameter is null.

    Raise UsageError if it refers to no stored limits.
    """
    version_or_path = workspace.params.limits.reuse
    if version_or_path is None:
        return None
    candidates = [
        workspace.get_release_directory(version_or_path) / "limits",
        workspace.resolve_path(version_or_path) / "limits",
        workspace.resolve_path(version_or_path),
    ]
    for directory in candidates:
        if not any(directory.glob("*.json")):
            continue
        # Limits in data/ are unusable, because DVC deletes a stage's outputs before it runs.
        if not directory.resolve().is_relative_to(workspace.data_directory):
            return directory
    raise UsageError(
        f"{workspace.params_file}, limits.reuse: '{version_or_path}' contains no stored limits. "
        "Valid: null, a version in releases/, or a copy of data/limits outside data/."
    )


def find_stored_limits_file(workspace: Workspace, name: str) -> Path | None:
    """Return the file `name`.json to reuse, or None if those limits must be fitted."""
    directory = find_stored_limits_directory(workspace)
    if directory is None:
        return None
    path = directory / f"{name}.json"
    if not path.exists():
        logger.warning(f"{directory} has no limits for {name}, so new limits are fitted.")
        return None
    return path


def require_same_pitch_range(fitted_on: dict[str, Any], engine: EngineInfo, path: Path) -> None:
    """Raise UsageError if the limits in `path` and `engine` have different pitch ranges."""
    stored_pitch_range = fitted_on.get("engine", engine)["pitch_range"]
    if stored_pitch_range != engine["pitch_range"]:
        raise UsageError(
            f"{path} was fitted on values with the pitch range {stored_pitch_range}. "
            "Set measure.pitch_range to that value, or set limits.reuse to null."
        )
