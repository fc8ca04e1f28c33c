"""Resumable download of one archive. It gets its final name only after its checksum matches."""

from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

import requests

from svdcurate.errors import RemoteError
from svdcurate.io.console import track_progress
from svdcurate.io.files import compute_file_digest
from svdcurate.io.http import TransientError, retry_with_backoff, send_request

_CHUNK_BYTES = 1 << 16
_ZIP_MAGIC = b"PK"


class RemoteFile(NamedTuple):
    """The URL, size in bytes and MD5 checksum of a file in a Zenodo record."""

    url: str
    size: int
    md5: str


def get_partial_path(path: Path) -> Path:
    """Return the path of the incomplete download of `path`."""
    return path.with_name(f"{path.name}.part")


def get_file_size(path: Path) -> int:
    """Return the size of `path` in bytes, or 0 if it does not exist."""
    return path.stat().st_size if path.exists() else 0


def matches_remote_file(path: Path, remote: RemoteFile) -> bool:
    """Return whether the file `path` has the size and checksum of `remote`."""
    return get_file_size(path) == remote.size and compute_file_digest(path, "md5") == remote.md5


def download_archive(remote: RemoteFile, path: Path) -> None:
    """Download `remote` to `path`, resuming any partial download.

    After a checksum mismatch, restart once from the beginning, since the resumed data may have been
    corrupt. Raise RemoteError after a second mismatch.
    """
    partial_path = get_partial_path(path)
    for _ in range(2):
        _complete_download(remote, partial_path, path.name)
        if matches_remote_file(partial_path, remote):
            partial_path.replace(path)
            return
        partial_path.unlink()
    raise RemoteError(
        f"Two downloads of {path.name} did not have the expected MD5 checksum {remote.md5}, and "
        "were discarded. Run the command again later."
    )


def _complete_download(remote: RemoteFile, partial_path: Path, file_name: str) -> None:
    """Download the missing bytes of `partial_path`, and retry on transient errors."""
    description = f"Downloading {file_name}"
    with track_progress(description, remote.size) as advance_progress:
        max_size = get_file_size(partial_path)
        advance_progress(max_size)

        def attempt_download() -> None:
            nonlocal max_size
            message = "the connection closed before the download was complete"
            try:
                _download_remaining_bytes(remote, partial_path, advance_progress)
            except requests.RequestException as error:
                message += f" ({type(error).__name__})"
            size = get_file_size(partial_path)
            made_progress = size > max_size
            max_size = max(max_size, size)
            if size < remote.size:
                raise TransientError(message, made_progress=made_progress)

        if get_file_size(partial_path) < remote.size:
            retry_with_backoff(
                attempt_download, description, "Run the command again to resume the download."
            )


def _download_remaining_bytes(
    remote: RemoteFile, partial_path: Path, advance_progress: Callable[[int], None]
) -> None:
    """Send one range request, and append the response to `partial_path`.

    If the server ignores the range, overwrite the file instead.
    """
    offset = get_file_size(partial_path)
    headers = {"Accept-Encoding": "identity"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
    with send_request("GET", remote.url, headers, stream=True) as response:
        is_resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        content_range = response.headers.get("Content-Range", "")
        has_wrong_range = is_resumed and not content_range.startswith(f"bytes {offset}-")
        if has_wrong_range or response.status_code == HTTPStatus.RANGE_NOT_SATISFIABLE:
            partial_path.unlink(missing_ok=True)
            raise TransientError(f"the server did not resume the download at byte {offset}")
        if not response.ok:
            raise RemoteError(
                f"{remote.url} returned HTTP {response.status_code}. Run the command again later."
            )
        chunks = response.iter_content(_CHUNK_BYTES)
        chunk = next(chunks, b"")
        # Check before opening the file, so that an error page does not overwrite downloaded data.
        starts_like_zip = bool(chunk) and _ZIP_MAGIC.startswith(chunk[: len(_ZIP_MAGIC)])
        if not is_resumed and not starts_like_zip:
            content_type = response.headers.get("Content-Type")
            raise TransientError(
                f"expected a ZIP archive from {remote.url}, got Content-Type {content_type!r}"
            )
        with partial_path.open("ab" if is_resumed else "wb") as file:
            advance_progress(file.tell() - offset)
            while chunk and file.tell() <= remote.size:
                advance_progress(file.write(chunk))
                chunk = next(chunks, b"")
