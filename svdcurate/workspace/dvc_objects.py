"""The objects in DVC's cache and remotes. This module uses DVC's private API.

DVC's commands can neither push an output that has `push: false`, nor push a single revision.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

lazy from dvc.repo import Repo
lazy from dvc_data.hashfile.hash_info import HashInfo

from svdcurate.errors import RemoteError
from svdcurate.workspace.dvc import is_generated_command


@dataclass
class CachedOutputs:
    """The cached outputs of svdcurate's stages at one revision."""

    cache_paths: dict[str, Path] = field(default_factory=dict)  # by each file's workspace path
    object_ids: set[str] = field(default_factory=set)  # of the files and of their directories
    missing_paths: list[str] = field(default_factory=list)  # the paths that are not in the cache


def list_cached_outputs(root: Path, revision: str) -> CachedOutputs:
    """Return the cached outputs that dvc.lock records at `revision`, except for users' stages."""
    outputs = CachedOutputs()
    with _open_repository(root, revision) as repository:
        for output in repository.index.outs:
            if not (output.use_cache and is_generated_command(output.stage.cmd)):
                continue
            stored_object = output.get_obj()
            if stored_object is None:
                outputs.missing_paths.append(output.def_path)
                continue
            outputs.object_ids.add(output.hash_info.value)
            entries = stored_object if output.hash_info.isdir else [((), None, output.hash_info)]
            for path_parts, _, hash_info in entries:
                name = "/".join([output.def_path, *path_parts])
                outputs.object_ids.add(hash_info.value)
                outputs.cache_paths[name] = Path(output.cache.oid_to_path(hash_info.value))
                if not output.cache.exists(hash_info.value):
                    outputs.missing_paths.append(name)
    return outputs


def is_object_cached(root: Path, object_id: str) -> bool:
    """Return whether the cache of the DVC project in `root` has `object_id`."""
    with _open_repository(root) as repository:
        return bool(repository.cache.local.exists(object_id))


def push_objects(root: Path, object_ids: Iterable[str]) -> None:
    """Copy `object_ids` from the cache to the default remote. Raise RemoteError on failure."""
    with _open_repository(root) as repository:
        result = repository.cloud.push([HashInfo("md5", object_id) for object_id in object_ids])
    if result.failed:
        raise RemoteError(f"{len(result.failed)} files could not be uploaded. Publish again.")


def find_remote_objects(root: Path, remote_name: str, object_ids: Iterable[str]) -> set[str]:
    """Return those of `object_ids` that a remote has. Raise RemoteError if it cannot be read.

    DVC uploads a directory's object after its files, so that object represents all of them.
    """
    with _open_repository(root) as repository:
        database = repository.cloud.get_remote_odb(remote_name)
        paths = {object_id: database.oid_to_path(object_id) for object_id in object_ids}
        return {object_id for object_id, path in paths.items() if database.fs.exists(path)}


@contextmanager
def _open_repository(root: Path, revision: str | None = None) -> Iterator[Repo]:
    """Yield the DVC project in `root`, and re-raise any error in the block as RemoteError."""
    try:
        with Repo(str(root), rev=revision) as repository:
            yield repository
    except Exception as error:  # each storage backend has its own exception types
        raise RemoteError(f"DVC failed in {root}: {error}") from error
