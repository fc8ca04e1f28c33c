"""Download of the SVD from Zenodo into a cache that workspaces share, outside of DVC."""

import json
import logging
import re
import shutil
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from zipfile import is_zipfile

from filelock import FileLock, Timeout

from svdcurate.corpora.svd.download import (
    RemoteFile,
    download_archive,
    get_file_size,
    get_partial_path,
    matches_remote_file,
)
from svdcurate.corpora.svd.index import try_read_metadata_table
from svdcurate.corpora.svd.labels import LABELS
from svdcurate.corpora.svd.links import FULL_TABLE_HINT, METADATA_URL, ZENODO_RECORD_ID, ZENODO_URL
from svdcurate.corpora.svd.metadata import COLUMNS, has_required_columns, read_sessions
from svdcurate.errors import (
    RemoteError,
    StorageError,
    SvdcurateError,
    UsageError,
    format_unknown_value,
)
from svdcurate.io.audio.archive import list_entries
from svdcurate.io.console import pluralize
from svdcurate.io.files import read_json, write_atomically, write_json, write_text
from svdcurate.io.http import TransientError, retry_with_backoff, send_request
from svdcurate.io.tables.reader import parse_user_table
from svdcurate.workspace.params import ZenodoParams

logger = logging.getLogger(__name__)

_FULL_ARCHIVE_NAME = "data.zip"
_LISTING_FILE_NAME = "listing.json"
_MIN_FREE_BYTES = 200 << 20  # disk space that must remain after the download


class DownloadedFiles(NamedTuple):
    """The paths of the cached archives and of the cached metadata table."""

    archives: list[Path]
    metadata: Path | None  # None if the archive contains the full table, or the user supplies one


def get_archive_paths(params: ZenodoParams, cache_directory: Path) -> list[Path]:
    """Return the cache paths of the archives for `params.labels`, whether or not they exist."""
    host = urlsplit(params.url or ZENODO_URL).hostname
    record_directory = cache_directory / re.sub(r"[^\w.]+", "-", f"{host}-{ZENODO_RECORD_ID}")
    labels = {LABELS.resolve_name(label, ["healthy", "all"]) for label in params.labels}
    if "all" in labels:
        return [record_directory / _FULL_ARCHIVE_NAME]
    return [record_directory / f"{label}.zip" for label in sorted({*labels, "healthy"})]


def fetch_database(
    params: ZenodoParams, cache_directory: Path, *, with_metadata: bool
) -> DownloadedFiles:
    """Download the archives for `params.labels` and, if `with_metadata`, the full table.

    No request is sent if all files are cached.
    """
    base_url = (params.url or ZENODO_URL).rstrip("/")
    archive_paths = get_archive_paths(params, cache_directory)
    record_directory = archive_paths[0].parent
    is_full_archive = archive_paths[0].name == _FULL_ARCHIVE_NAME
    record_directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(record_directory / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.info(f"Waiting for another download into {record_directory}.")
        lock.acquire()
    try:
        metadata_path = None
        if with_metadata and not is_full_archive:  # before the large archives, to fail early
            metadata_path = _fetch_metadata(params, record_directory)
        if missing_paths := [path for path in archive_paths if not _verify_archive(path)]:
            _fetch_archives(missing_paths, f"{base_url}/api/records/{ZENODO_RECORD_ID}")
        if with_metadata and is_full_archive and not _contains_full_table(archive_paths[0]):
            metadata_path = _fetch_metadata(params, record_directory)
    finally:
        lock.release()
    return DownloadedFiles(archive_paths, metadata_path)


def _fetch_bytes(url: str) -> bytes:
    response = send_request("GET", url)
    if not response.ok:
        raise RemoteError(
            f"{url} returned HTTP {response.status_code}. Check source.zenodo in params.yaml."
        )
    return response.content


def _is_metadata_table(content: bytes) -> bool:
    try:
        read_sessions([parse_user_table(content, "summary.csv", COLUMNS)])
    except SvdcurateError:
        return False
    return True


def _contains_full_table(archive_path: Path) -> bool:
    tables = []
    for entry in list_entries(archive_path):
        table = try_read_metadata_table(entry)
        if table is not None and has_required_columns(table):
            tables.append(table)
    return bool(tables) and bool(read_sessions(tables)["labels_complete"].all())


def _fetch_metadata(params: ZenodoParams, record_directory: Path) -> Path:
    """Download the full metadata table unless a valid one is cached, and return its path."""
    url = params.metadata_url or METADATA_URL
    path = record_directory / "summary.csv"
    if path.exists() and _is_metadata_table(path.read_bytes()):
        return path

    def fetch_table() -> bytes:
        content = _fetch_bytes(url)
        if not _is_metadata_table(content):
            raise TransientError("the response is not a valid metadata table")
        return content

    content = retry_with_backoff(fetch_table, f"Downloading {url}", FULL_TABLE_HINT)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
    return path


def _fetch_archives(paths: list[Path], record_url: str) -> None:
    """Download the archives `paths` from a record. Raise StorageError if they would not fit."""

    def fetch_listing() -> dict[str, RemoteFile]:
        try:
            return _parse_listing(json.loads(_fetch_bytes(record_url)))
        except (ValueError, KeyError, TypeError) as error:
            raise TransientError("the response is not a valid Zenodo record") from error

    directory = paths[0].parent
    listing = retry_with_backoff(fetch_listing, f"Reading {record_url}")
    for path in paths:
        if path.name not in listing:
            raise UsageError(f"{record_url}: {format_unknown_value('archive', path.name, listing)}")
    write_json(directory / _LISTING_FILE_NAME, listing)
    paths = [path for path in paths if not _verify_archive(path)]
    required_bytes = 0
    for path in paths:
        downloaded_bytes = get_file_size(get_partial_path(path))
        required_bytes += max(listing[path.name].size - downloaded_bytes, 0)
    free_bytes = shutil.disk_usage(directory).free
    logger.info(
        f"Fetching {pluralize(len(paths), 'archive')}, {required_bytes / 1e9:.2f} GB, "
        f"into {directory}."
    )
    if required_bytes + _MIN_FREE_BYTES > free_bytes:
        raise StorageError(
            f"{directory} has only {free_bytes / 1e9:.2f} GB free. Free some space, or in "
            "params.yaml shorten source.zenodo.labels or change source.zenodo.cache."
        )
    for path in paths:
        download_archive(listing[path.name], path)
        _mark_file_verified(path)


def _parse_listing(record: dict[str, Any]) -> dict[str, RemoteFile]:
    """Return the files of a Zenodo `record` by name."""
    listing = {}
    for file in record["files"]:
        # The record's keys have decomposed umlauts, and the labels have composed ones.
        name = unicodedata.normalize("NFC", file["key"])
        md5 = file["checksum"].removeprefix("md5:")
        listing[name] = RemoteFile(file["links"]["self"], int(file["size"]), md5)
    return listing


def _verify_archive(path: Path) -> bool:
    """Return whether the archive `path` exists and matches the cached listing.

    A marker file caches a positive result until the archive's size or modification time changes.
    """
    if not path.exists():
        return False
    marker_path = _get_marker_path(path)
    if marker_path.exists() and marker_path.read_text() == _get_stat_signature(path):
        return True
    listing_path = path.with_name(_LISTING_FILE_NAME)
    remote_fields = read_json(listing_path).get(path.name) if listing_path.exists() else None
    if remote_fields is None:
        # The archive was copied there manually. Its members' CRCs are checked when they are read.
        return is_zipfile(path)
    if not matches_remote_file(path, RemoteFile(*remote_fields)):
        return False
    _mark_file_verified(path)
    return True


def _get_marker_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.verified")


def _get_stat_signature(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _mark_file_verified(path: Path) -> None:
    write_text(_get_marker_path(path), _get_stat_signature(path))
