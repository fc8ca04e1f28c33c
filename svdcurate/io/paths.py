"""Path predicates that distinguish a missing path from an inaccessible one.

Since Python 3.14, `Path.exists`, `Path.is_file` and `Path.is_dir` return False for every OSError,
such as a denied permission or an unreachable network drive. Use these functions where False would
be reported as "does not exist", or would select a default in place of the user's data.
"""

import stat
from pathlib import Path


def path_exists(path: Path) -> bool:
    """Return whether `path` exists. Raise OSError if it is inaccessible."""
    return _read_mode(path) is not None


def is_file(path: Path) -> bool:
    """Return whether `path` is a regular file. Raise OSError if it is inaccessible."""
    return stat.S_ISREG(_read_mode(path) or 0)


def is_directory(path: Path) -> bool:
    """Return whether `path` is a directory. Raise OSError if it is inaccessible."""
    return stat.S_ISDIR(_read_mode(path) or 0)


def _read_mode(path: Path) -> int | None:
    """Return the `st_mode` of `path`, following symbolic links, or None if it does not exist."""
    try:
        return path.stat().st_mode
    except FileNotFoundError, NotADirectoryError, ValueError:  # ValueError: a NUL character
        return None
