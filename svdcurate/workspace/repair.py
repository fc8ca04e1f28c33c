"""Removing the stale locks and corrupt cache objects that a killed run or a full disk leaves.

DVC itself releases the locks of a process that no longer exists, and verifies cache objects that
are writable. This module handles only the remaining cases.
"""

import re
import time
from contextlib import suppress
from pathlib import Path

lazy import psutil

from svdcurate.io.files import compute_file_digest
from svdcurate.workspace.git import run_git

_MIN_LOCK_AGE_S = 2  # editors briefly hold git's locks without running a git process


def remove_stale_dvc_lock(root: Path) -> None:
    """Delete DVC's lock file if each process that it names has exited or is a zombie.

    DVC treats a zombie as running, and in a container a zombie may never be reaped. It also fails
    on a lock file that a full disk has truncated.
    """
    lock_path = root / ".dvc" / "tmp" / "rwlock"
    content = lock_path.read_text() if lock_path.exists() else ""
    for process_id in re.findall(r'"pid": (\d+)', content):
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(int(process_id)).status() != psutil.STATUS_ZOMBIE:
                return
    lock_path.unlink(missing_ok=True)


def remove_stale_git_locks(root: Path) -> None:
    """Delete the lock files of a killed git process, which would block every git command."""
    output = run_git(root, "rev-parse", "--absolute-git-dir", "--show-toplevel", check=False)
    if not output:
        return
    git_directory, working_tree = map(Path, output.splitlines())
    for lock_path in [*git_directory.glob("*.lock"), *git_directory.glob("refs/**/*.lock")]:
        with suppress(FileNotFoundError):
            modified_time = lock_path.stat().st_mtime
            delay_s = modified_time + _MIN_LOCK_AGE_S - time.time()
            time.sleep(min(max(delay_s, 0), _MIN_LOCK_AGE_S))
            if not _is_git_running(working_tree) and lock_path.stat().st_mtime == modified_time:
                lock_path.unlink()


def _is_git_running(working_tree: Path) -> bool:
    """Return whether a git process is, or may be, running in `working_tree`."""
    for process in psutil.process_iter(["name", "status"]):
        is_git = process.info["name"] in ("git", "git.exe")
        if not is_git or process.info["status"] == psutil.STATUS_ZOMBIE:
            continue
        try:
            if Path(process.cwd()).is_relative_to(working_tree):
                return True
        except psutil.AccessDenied:  # another user's process, whose directory is unknown
            return True
        except psutil.NoSuchProcess:
            continue
    return False


def remove_corrupt_cache_objects(root: Path) -> None:
    """Delete each object in DVC's cache whose MD5 digest differs from its name.

    DVC restores outputs from read-only objects without verifying them. Only objects that were
    written since the last call are hashed.
    """
    marker_path = root / ".svdcurate" / "objects-checked"
    last_check_ns = marker_path.stat().st_mtime_ns if marker_path.exists() else 0
    # Parallel experiments share the cache, so skip the temporary files that DVC is writing.
    for path in root.glob(".dvc/cache/files/md5/*/[0-9a-f]*"):
        with suppress(FileNotFoundError):
            status = path.stat()  # on Windows, st_ctime is the creation time
            is_modified = max(status.st_ctime_ns, status.st_mtime_ns) >= last_check_ns
            if not is_modified or path.suffix == ".tmp":
                continue
            if compute_file_digest(path, "md5") != path.parent.name + path.stem:
                delete_cache_object(path)
    marker_path.parent.mkdir(exist_ok=True)
    marker_path.touch()


def delete_cache_object(path: Path) -> None:
    """Delete the object `path` in DVC's cache."""
    with suppress(PermissionError):  # in a shared cache, another user may own it
        path.chmod(0o644)  # DVC makes it read-only, and Windows cannot delete such a file
    path.unlink()
