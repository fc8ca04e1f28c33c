"""Atomic writes, file hashes, and JSON files with a format version."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from svdcurate.errors import ReleaseError, StorageError, SvdcurateError

FORMAT_VERSION = 3  # applies to workspaces, releases, tables, limits and models


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` only if the block succeeds.

    Create the parent directories. Raise StorageError on an OSError.
    """
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary_path
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check the free space and the directory's permissions, close the file in any program "
            "that has it open, then run again."
        ) from error


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, in UTF-8 with LF line endings."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: object) -> None:
    """Write `content` to `path` atomically as indented JSON. Raise ValueError on NaN."""
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def compute_file_digest(path: Path, algorithm: str = "sha256") -> str:
    """Return the hexadecimal digest of the file at `path`."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return digest.hexdigest()


def read_json(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`.

    Raise ReleaseError if the file is missing or corrupt, and StorageError if it is inaccessible.
    """
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        error_class = ReleaseError if isinstance(error, FileNotFoundError) else StorageError
        raise error_class(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise build_corrupt_file_error(path, f"it is not valid JSON ({error})") from error
    if not isinstance(content, dict):
        raise build_corrupt_file_error(path, "its top-level value is not a JSON object")
    return content


def build_corrupt_file_error(path: object, cause: str) -> SvdcurateError:
    """Return the error for a stored file that cannot be parsed because of `cause`."""
    return ReleaseError(
        f"{path} is corrupt: {cause}. "
        "In a workspace, `svdcurate repro` restores it; otherwise copy it again."
    )


def validate_format_version(content: Mapping[str, Any], path: object) -> None:
    """Raise ReleaseError if `content["format"]` is missing, invalid or above FORMAT_VERSION."""
    version = content.get("format")
    if type(version) is not int or version < 1:
        raise ReleaseError(
            f"{path} has no valid format version, such as `format: {FORMAT_VERSION}`. "
            "Restore the file."
        )
    if version > FORMAT_VERSION:
        raise ReleaseError(
            f"{path} has format {version}, and this version reads up to {FORMAT_VERSION}. "
            "Upgrade svdcurate."
        )
