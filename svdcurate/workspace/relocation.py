"""Updating the source paths in params.yaml after a workspace is moved."""

import logging
import os
from collections.abc import Collection
from pathlib import Path

from svdcurate.io.files import read_json, write_json
from svdcurate.workspace.editing import edit_yaml
from svdcurate.workspace.local_paths import find_parent_mapping
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)

_ROOT_RECORD_NAME = "place.json"  # in the state directory; records the root at the last run


def format_portable_path(path: Path, root: Path, builtin_sources: Collection[str]) -> str:
    """Return `path` as params.yaml stores it: relative to `root` if it is inside the workspace.

    A name that would be read as one of `builtin_sources` or as a home directory starts with "./".
    """
    if not path.is_relative_to(root):
        return str(path)
    name = path.relative_to(root).as_posix()
    return f"./{name}" if name in builtin_sources or name.startswith("~") else name


def record_previous_root(workspace: Workspace, previous_root: Path) -> None:
    """Record `previous_root` for `update_moved_paths`, unless a root is already recorded."""
    path = workspace.state_directory / _ROOT_RECORD_NAME
    if not path.exists():
        write_json(path, {"root": previous_root.as_posix()})


def update_moved_paths(workspace: Workspace, builtin_sources: Collection[str]) -> bool:
    """Update the source paths that moved with `workspace`. Return whether params.yaml changed."""
    if new_values := find_moved_paths(workspace, builtin_sources):
        with edit_yaml(workspace.params_file) as params:
            for key, value in new_values.items():
                mapping, name = find_parent_mapping(params["source"], key)
                mapping[name] = value
    for key, value in new_values.items():
        logger.info(f"{workspace.params_file}: source.{key} is now {value}.")
    if _read_previous_root(workspace) != workspace.main_root:
        record = {"root": workspace.main_root.as_posix()}
        write_json(workspace.state_directory / _ROOT_RECORD_NAME, record)
    return bool(new_values)


def find_moved_paths(workspace: Workspace, builtin_sources: Collection[str]) -> dict[str, str]:
    """Return the new value of each dotted key of `source` whose path moved with `workspace`."""
    root = workspace.main_root
    previous_root = _read_previous_root(workspace)
    if previous_root == root:
        return {}
    new_values = {}
    for key, old_value in workspace.params.source.paths.items():
        if not Path(old_value).is_absolute():
            continue
        path = Path(old_value)
        if previous_root and not path.exists() and path.anchor == previous_root.anchor:
            path = Path(os.path.normpath(root / os.path.relpath(path, previous_root)))
        new_value = format_portable_path(path, root, builtin_sources)
        if path.exists() and Path(new_value) != Path(old_value):
            new_values[key] = new_value
    return new_values


def _read_previous_root(workspace: Workspace) -> Path | None:
    path = workspace.state_directory / _ROOT_RECORD_NAME
    return Path(read_json(path)["root"]) if path.exists() else None
