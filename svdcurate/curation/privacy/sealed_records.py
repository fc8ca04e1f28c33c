"""The records that a workspace commits to git in sealed/. A private corpus encrypts them.

Each record is immutable and has a unique name, so branches merge without conflicts. The workspace
caches every record that it has read, so checking out an old tag loses none.
"""

import json
import secrets
from pathlib import Path
from typing import Any

from svdcurate.io.files import FORMAT_VERSION, read_json, validate_format_version, write_text
from svdcurate.workspace.git import can_commit, commit_paths, run_git
from svdcurate.workspace.paths import Workspace

RECORDS_DIRECTORY = "sealed"
_GIT_LOG_OPTIONS = ("--full-history", "--root", "--no-renames", "--relative", "--name-only")
_RECORD_ID_BYTES = 8


def read_sealed_records(workspace: Workspace, kind: str) -> dict[str, dict[str, Any]]:
    """Return the records of `kind` from all branches, tags and the cache, sorted by file name."""
    pattern = f"{RECORDS_DIRECTORY}/{kind}-*.json"
    _cache_committed_records(workspace, pattern)
    records = {}
    for path in [*workspace.root.glob(pattern), *workspace.state_directory.glob(pattern)]:
        record = read_json(path)
        validate_format_version(record, path)
        records[path.name] = record
    return dict(sorted(records.items()))


def add_sealed_record(workspace: Workspace, kind: str, content: dict[str, Any]) -> str:
    """Write a record with `content` to the cache, without committing it, and return its name."""
    name = f"{kind}-{secrets.token_hex(_RECORD_ID_BYTES)}.json"
    text = json.dumps({"format": FORMAT_VERSION, **content}) + "\n"
    write_text(workspace.state_directory / RECORDS_DIRECTORY / name, text)
    return name


def commit_new_records(workspace: Workspace) -> bool:
    """Commit the records if HEAD and the remotes lack one, and return whether it did.

    Nothing is committed during a merge or on a detached HEAD, as in `dvc exp run`.
    """
    root = workspace.root
    if not can_commit(root):
        return False
    arguments = ["HEAD", "--remotes", *_GIT_LOG_OPTIONS, "--format=", "--", RECORDS_DIRECTORY]
    committed_paths = set(run_git(root, "log", *arguments, check=False).split())
    if _list_cached_records(workspace).keys() <= committed_paths:
        return False
    commit_sealed_records(workspace, "Record the corrections")
    return True


def commit_sealed_records(workspace: Workspace, message: str) -> None:
    """Copy the cached records to the working tree, and commit them with `message`."""
    cached_records = _list_cached_records(workspace)
    for relative_path, cache_path in cached_records.items():
        if not (workspace.root / relative_path).exists():
            write_text(workspace.root / relative_path, cache_path.read_text(encoding="utf-8"))
    if cached_records:
        commit_paths(workspace.root, message, list(cached_records))


def _list_cached_records(workspace: Workspace) -> dict[str, Path]:
    """Return the path of each cached record, by its path relative to the workspace's root."""
    cache_paths = workspace.state_directory.glob(f"{RECORDS_DIRECTORY}/*.json")
    return {f"{RECORDS_DIRECTORY}/{path.name}": path for path in cache_paths}


def _cache_committed_records(workspace: Workspace, pattern: str) -> None:
    """Copy each record that matches `pattern` in any commit to the cache."""
    root = workspace.main_root
    arguments = ["--all", *_GIT_LOG_OPTIONS, "--diff-filter=A", "--format=%H", "--", pattern]
    revision = ""
    # The output has each commit's hash, followed by the paths that the commit added.
    for line in run_git(root, "log", *arguments).split():
        if not line.startswith(f"{RECORDS_DIRECTORY}/"):
            revision = line
            continue
        cache_path = workspace.state_directory / RECORDS_DIRECTORY / line.rpartition("/")[2]
        if not cache_path.exists():
            write_text(cache_path, run_git(root, "show", f"{revision}:./{line}") + "\n")
