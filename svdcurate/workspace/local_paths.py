"""Paths that must not be committed: params.yaml has "(local)", and an ignored file has the path."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from svdcurate.io.files import read_json, write_json
from svdcurate.io.paths import path_exists
from svdcurate.workspace.editing import edit_yaml
from svdcurate.workspace.params import VERSION_PATTERN, Params

LOCAL_PATH_PLACEHOLDER = "(local)"
LOCAL_PATHS_FILE = ".svdcurate/paths.json"
HUB_MODEL_PATTERN = r"\w[\w.-]*/\w[\w.-]*@[0-9a-f]{40}"
_PATH_KEYS = (
    "source.location",
    "source.metadata",
    "source.zenodo.cache",
    "limits.reuse",
    "models.embedding.model",
)
_NON_PATH_PATTERNS = {"limits.reuse": VERSION_PATTERN, "models.embedding.model": HUB_MODEL_PATTERN}


def resolve_local_paths(params: Params, root: Path) -> Params:
    """Return `params` with each placeholder replaced by its path in LOCAL_PATHS_FILE."""
    paths = _read_local_paths(root)
    if not paths:
        return params
    content = params.model_dump()
    for key, path in paths.items():
        mapping, name = find_parent_mapping(content, key)
        if mapping.get(name) == LOCAL_PATH_PLACEHOLDER:
            mapping[name] = path
    return Params.model_validate(content)


def move_paths_to_local_file(root: Path, builtin_sources: Collection[str]) -> bool:
    """Move the paths in params.yaml to LOCAL_PATHS_FILE. Return whether there were any.

    `builtin_sources` are values that are not paths, such as "demo".
    """
    with edit_yaml(root / "params.yaml") as content:
        moved_paths = find_local_paths(content, builtin_sources)
        for key in moved_paths:
            mapping, name = find_parent_mapping(content, key)
            mapping[name] = LOCAL_PATH_PLACEHOLDER
        if moved_paths:
            write_json(root / LOCAL_PATHS_FILE, _read_local_paths(root) | moved_paths)
    return bool(moved_paths)


def find_local_paths(content: Any, builtin_sources: Collection[str]) -> dict[str, str]:
    """Return the paths in `content`, the parsed params.yaml, by dotted key."""
    paths = {}
    tested_on_keys = [f"tested_on.{name}" for name in content.get("tested_on") or ()]
    keys = [*_PATH_KEYS, *tested_on_keys]
    if isinstance(location := content.get("source", {}).get("location"), dict):
        keys.remove("source.location")
        keys += [f"source.location.{name}" for name in location]
    for key in keys:
        mapping, name = find_parent_mapping(content, key)
        value = mapping.get(name)
        if value in (None, LOCAL_PATH_PLACEHOLDER, *builtin_sources):
            continue
        if key in _NON_PATH_PATTERNS and re.fullmatch(_NON_PATH_PATTERNS[key], value or ""):
            continue
        paths[key] = str(value)
    return paths


def find_parent_mapping(content: Any, key: str) -> tuple[Any, str]:
    """Return the mapping that contains the dotted `key`, or {}, and the key's last component."""
    *parent_names, name = key.split(".")
    mapping = content
    for parent_name in parent_names:
        mapping = mapping.get(parent_name)
        if not isinstance(mapping, dict):
            return {}, name
    return mapping, name


def _read_local_paths(root: Path) -> dict[str, str]:
    path = root / LOCAL_PATHS_FILE
    return read_json(path) if path_exists(path) else {}
