"""Deleting the outputs of earlier runs and of experiments from DVC's cache.

`dvc gc` cannot select them. It keeps the outputs of every commit that has a dvc.lock, or else it
also deletes old versions of the user's own data, and the data of projects that share the cache.
So the objects are selected here, by the MD5 digests that name them.
"""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import psutil

from svdcurate.errors import SvdcurateError
from svdcurate.io.files import compute_file_digest
from svdcurate.io.yaml import parse_yaml
from svdcurate.workspace.dvc import is_generated_command, run_dvc
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import EXPERIMENT_COPIES_PATH, Workspace
from svdcurate.workspace.repair import delete_cache_object

# DVC has no record of an output once dvc.lock is overwritten, so the stages list theirs here.
_OUTPUT_LOG_NAME = "output-hashes.txt"
_LOCK_FILE_NAME = "dvc.lock"
_DIRECTORY_SUFFIX = ".dir"  # of an object that lists the files of a directory
_RELEASE_TAG_PATTERN = "v[0-9]*"


@contextmanager
def record_output_hashes(workspace: Workspace) -> Iterator[None]:
    """Log the MD5 digest of each file that the block creates in the data directory."""
    existing_paths = set(workspace.data_directory.rglob("*"))  # DVC has deleted the outputs
    yield
    new_paths = set(workspace.data_directory.rglob("*")) - existing_paths
    lines = [f"{compute_file_digest(path, 'md5')}\n" for path in new_paths if path.is_file()]
    workspace.state_directory.mkdir(exist_ok=True)
    # Parallel experiments append to the same file. The first newline ends a truncated line.
    with (workspace.state_directory / _OUTPUT_LOG_NAME).open("a", encoding="ascii") as file:
        file.write("".join(["\n", *lines]))


def delete_unreleased_outputs(workspace: Workspace, current_stages: Collection[str]) -> None:
    """Delete the pipeline's outputs from DVC's cache, which also disables their run cache entries.

    Also delete the copies that `dvc push` left in published/, which `publish` would commit.

    Keep the current outputs of `current_stages`, the outputs at each release's tag and of users'
    stages, and everything that a .dvc file tracks in any commit, such as the releases.
    """
    root = workspace.root
    cache_directory = root / run_dvc(root, "cache", "dir")
    log_path = workspace.state_directory / _OUTPUT_LOG_NAME
    logged_hashes = set(log_path.read_text("ascii").split()) if log_path.exists() else set()
    stages = [
        stage
        for lock in _read_all_versions(root, _LOCK_FILE_NAME)
        for stage in lock.get("stages", {}).values()
    ]
    if cache_directory.resolve().is_relative_to(root):  # else it may have other projects' runs
        stages += [_read_dvc_file(path) for path in cache_directory.glob("runs/*/*/*")]
    generated_stages = [stage for stage in stages if is_generated_command(stage.get("cmd"))]
    output_hashes = logged_hashes | _list_file_hashes(
        _list_outputs(generated_stages), cache_directory
    )

    current_lock = _read_dvc_file(root / _LOCK_FILE_NAME).get("stages", {})
    kept_stages = [current_lock[name] for name in current_stages if name in current_lock]
    kept_stages += _read_released_stages(root)
    # A user's output may be a copy of a generated one, and then both are the same object.
    kept_stages += [stage for stage in stages if not is_generated_command(stage.get("cmd"))]
    # `dvc commit` and `dvc exp save` also store the outputs that have `cache: false`.
    uncached_paths = _read_uncached_paths(root)
    kept_outputs = [out for out in _list_outputs(kept_stages) if out["path"] not in uncached_paths]
    kept_outputs += _list_outputs(_read_all_versions(root, "*.dvc"))
    for md5 in output_hashes - _list_file_hashes(kept_outputs, cache_directory):
        for directory in (cache_directory, workspace.published_directory):
            if path := _find_object(md5, directory):
                delete_cache_object(path)


def delete_experiment_leftovers(workspace: Workspace) -> bool:
    """Delete the copies and logs of temporary experiments, unless one is running.

    Return whether they were deleted.
    """
    directory = workspace.root / EXPERIMENT_COPIES_PATH
    copy_paths = [*directory.glob("tmp*/"), *directory.glob("standalone/tmp*/")]
    if copy_paths and _has_process_in(copy_paths):
        return False
    for path in copy_paths:
        shutil.rmtree(path)
    for path in [*directory.glob("run/*/*.out"), *directory.glob("run/*/*.err")]:
        path.write_bytes(b"")  # `dvc queue logs` expects the file
    return True


def _has_process_in(directories: Collection[Path]) -> bool:
    """Return whether the working directory of a process is in one of `directories`."""
    for process in psutil.process_iter(["cwd"]):
        working_directory = process.info["cwd"]
        if working_directory and any(map(Path(working_directory).is_relative_to, directories)):
            return True
    return False


def _read_all_versions(root: Path, pathspec: str) -> list[dict[str, Any]]:
    """Return the YAML files that match `pathspec`, in the working tree and in every commit."""
    options = ["--all", "--reflog", "--full-history", "--root", "-m", "--no-renames", "--format="]
    raw_diff = run_git(root, "log", *options, "--raw", "--diff-filter=d", "--", pathspec)
    blob_ids = {line.split()[3] for line in raw_diff.splitlines() if line}
    contents = [_parse_dvc_text(run_git(root, "show", blob_id), root) for blob_id in blob_ids]
    options = ["-z", "--cached", "--others", "--exclude-standard"]
    names = run_git(root, "ls-files", *options, "--", pathspec).split("\0")
    return contents + [_read_dvc_file(root / name) for name in names if name]


def _read_released_stages(root: Path) -> list[dict[str, Any]]:
    """Return the stages in dvc.lock at each release's tag."""
    stages = []
    for tag in run_git(root, "tag", "--list", _RELEASE_TAG_PATTERN).split():
        text = run_git(root, "show", f"{tag}:./{_LOCK_FILE_NAME}", check=False)
        stages += _parse_dvc_text(text, root).get("stages", {}).values()
    return stages


def _read_dvc_file(path: Path) -> dict[str, Any]:
    return _parse_dvc_text(path.read_text("utf-8"), path) if path.is_file() else {}


def _parse_dvc_text(text: str, path: Path) -> dict[str, Any]:
    """Return the mapping in `text`, or {} if it is invalid, as after a merge conflict."""
    try:
        content = parse_yaml(text, path)
    except SvdcurateError:
        return {}
    return content if isinstance(content, dict) else {}


def _read_uncached_paths(root: Path) -> set[str]:
    """Return the outputs that have `cache: false` in dvc.yaml."""
    paths = set[str]()
    for output in _list_outputs(_read_dvc_file(root / "dvc.yaml")["stages"].values()):
        if isinstance(output, dict):  # an output without options is a string
            paths.update(path for path, options in output.items() if options.get("cache") is False)
    return paths


def _list_outputs(entries: Iterable[dict[str, Any]]) -> list[Any]:
    """Return the `outs` of `entries`, which are stages or .dvc files."""
    return [output for entry in entries for output in entry.get("outs", ())]


def _list_file_hashes(outputs: Iterable[dict[str, Any]], cache_directory: Path) -> set[str]:
    """Return the hash of each file in `outputs`, including those in directories."""
    hashes = {output["md5"] for output in outputs if "md5" in output}
    directory_hashes = {md5 for md5 in hashes if md5.endswith(_DIRECTORY_SUFFIX)}
    for md5 in directory_hashes:
        if path := _find_object(md5, cache_directory):
            hashes.update(file["md5"] for file in json.loads(path.read_bytes()))
    return hashes - directory_hashes


def _find_object(md5: str, cache_directory: Path) -> Path | None:
    path = cache_directory / "files" / "md5" / md5[:2] / md5[2:]
    return path if path.is_file() else None
