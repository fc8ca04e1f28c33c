"""The DVC pointer files of releases, and which of them a bare `dvc pull` in a clone requests.

`dvc pull` fails on a pointer whose data is not on the remote, so the committed .dvcignore lists
the unpublished releases. A workspace that has such a release negates the pattern in
releases/.dvcignore, which git ignores. `dvc checkout` and `dvc gc` therefore keep its data.
"""

import logging
from pathlib import Path

from svdcurate.errors import RemoteError
from svdcurate.io.files import write_text
from svdcurate.io.yaml import read_yaml
from svdcurate.workspace import remotes
from svdcurate.workspace.dvc_objects import find_remote_objects, is_object_cached
from svdcurate.workspace.editing import append_missing_lines, edit_yaml

logger = logging.getLogger(__name__)

IGNORE_FILE = ".dvcignore"


def get_pointer_path(version: str) -> str:
    """Return the path of the DVC pointer file of `version`, relative to the workspace."""
    return f"releases/{version}.dvc"


def update_pointers(root: Path, current_version: str, default_remote: str) -> list[str]:
    """Make `dvc pull` request `current_version`, and each other release from a remote that has it.

    Return the paths to commit. If a remote cannot be read, the releases that no other remote has
    are left as they are.
    """
    pointer_paths = sorted(root.glob("releases/*.dvc"))
    _include_local_releases(root, pointer_paths)
    current_path = root / get_pointer_path(current_version)
    _set_pointer_remote(current_path, None)
    _set_ignored(root, current_path, is_ignored=False)

    pending_ids = {path: _read_object_id(path) for path in pointer_paths if path != current_path}
    is_search_complete = True
    # A clone knows only the committed remotes, and the default remote that its user configures.
    for remote_name in dict.fromkeys([default_remote, *remotes.list_committed_remotes(root)]):
        if not (remote_name and pending_ids):
            continue
        try:
            found_ids = find_remote_objects(root, remote_name, pending_ids.values())
        except RemoteError as error:
            logger.warning(f"The remote {remote_name} was not searched for releases. {error}")
            is_search_complete = False
            continue
        for path, object_id in list(pending_ids.items()):
            if object_id in found_ids:
                _set_pointer_remote(path, None if remote_name == default_remote else remote_name)
                _set_ignored(root, path, is_ignored=False)
                del pending_ids[path]
    if is_search_complete:
        for path in pending_ids:
            _set_pointer_remote(path, None)
            _set_ignored(root, path, is_ignored=True)
    pointer_names = [get_pointer_path(path.stem) for path in pointer_paths]
    return [*pointer_names, "releases/.gitignore", IGNORE_FILE]


def _read_object_id(pointer_path: Path) -> str:
    return str(read_yaml(pointer_path)["outs"][0]["md5"])


def _include_local_releases(root: Path, pointer_paths: list[Path]) -> None:
    """Exempt the releases in this workspace or its DVC cache from the committed .dvcignore."""
    patterns = [
        f"!/{path.name}"
        for path in pointer_paths
        if path.with_suffix("").is_dir() or is_object_cached(root, _read_object_id(path))
    ]
    append_missing_lines(root / "releases" / ".gitignore", [f"/{IGNORE_FILE}"])
    append_missing_lines(root / "releases" / IGNORE_FILE, patterns)


def _set_ignored(root: Path, pointer_path: Path, *, is_ignored: bool) -> None:
    """Add `pointer_path` to the committed .dvcignore, or remove it."""
    ignore_path = root / IGNORE_FILE
    pattern = f"/{get_pointer_path(pointer_path.stem)}"
    if is_ignored:
        append_missing_lines(ignore_path, [pattern])
    elif ignore_path.exists():
        lines = ignore_path.read_text(encoding="utf-8").splitlines()
        if pattern in lines:
            write_text(ignore_path, "".join(f"{line}\n" for line in lines if line != pattern))


def _set_pointer_remote(pointer_path: Path, remote_name: str | None) -> None:
    """Set the remote that DVC uses for `pointer_path`. None selects the default remote."""
    with edit_yaml(pointer_path) as pointer:
        (output,) = pointer["outs"]
        if remote_name is None:
            output.pop("remote", None)
        else:
            output["remote"] = remote_name
