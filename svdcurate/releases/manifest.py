"""A release's manifest, with the SHA-256 checksum of every file and of the manifest itself."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NotRequired, cast

from svdcurate.corpora.info import SourceRelease
from svdcurate.errors import SvdcurateError
from svdcurate.io.files import (
    FORMAT_VERSION,
    compute_file_digest,
    read_json,
    validate_format_version,
    write_text,
)
from svdcurate.io.paths import is_file
from svdcurate.io.tables.metadata import Provenance
from svdcurate.models.target import StoredTarget
from svdcurate.splits.summary_types import SubsetsSummary

MANIFEST_FILE_NAME = "manifest.json"
_CHECKSUM_KEY = "sha256"


class ReleaseMetadata(Provenance):
    """The description of a release, from which its manifest, card and Croissant file are built."""

    title: str
    version: str
    base: str | None  # the preceding version
    date: str  # the release date, in ISO 8601
    creators: list[str]
    licence: NotRequired[str | None]  # None reserves all rights; absent in format 1
    url: NotRequired[str | None]  # the dataset's web page; absent in formats 1 and 2
    recordings: int
    speakers: int
    cohorts: list[str]  # the binary and the multiclass cohorts
    rated_cohorts: NotRequired[list[str]]  # the cohorts with a rating; absent in format 1
    targets: NotRequired[dict[str, StoredTarget]]  # by cohort; absent in formats 1 and 2
    models: NotRequired[list[str]]  # names of the stored models; absent in format 1
    parts: NotRequired[SubsetsSummary]  # absent in format 1
    software: dict[str, str]  # versions of svdcurate, Python and the libraries


class DerivedReleaseMetadata(ReleaseMetadata):
    """The description of a release whose source is a release."""

    sources: list[SourceRelease]


class Manifest(ReleaseMetadata):
    """The content of a release's manifest.json."""

    format: int  # storage format version
    files: dict[str, str]  # SHA-256 of every other file, by relative path
    sha256: str  # checksum of the manifest without this key


def read_manifest(directory: Path) -> Manifest:
    """Read the manifest of the release in `directory`, without verifying it."""
    return cast(Manifest, read_json(directory / MANIFEST_FILE_NAME))


def write_manifest(directory: Path, metadata: ReleaseMetadata) -> None:
    """Write the manifest of the release in `directory`, with the checksums of its current files."""
    checksums = {name: compute_file_digest(path) for name, path in _list_files(directory).items()}
    content = {"format": FORMAT_VERSION, **metadata, "files": checksums}
    write_text(directory / MANIFEST_FILE_NAME, _serialize_with_checksum(content))


def find_integrity_errors(directory: Path) -> dict[str, str]:
    """Return "changed", "missing" or "extra" for each file that does not match the manifest."""
    manifest_path = directory / MANIFEST_FILE_NAME
    if not is_file(manifest_path):
        return {MANIFEST_FILE_NAME: "missing"}
    try:
        manifest = read_manifest(directory)
    except SvdcurateError:
        return {MANIFEST_FILE_NAME: "changed"}
    content = {key: value for key, value in manifest.items() if key != _CHECKSUM_KEY}
    if manifest_path.read_bytes() != _serialize_with_checksum(content).encode():
        return {MANIFEST_FILE_NAME: "changed"}
    validate_format_version(manifest, directory)
    paths = _list_files(directory)
    expected_checksums = manifest["files"]
    errors = dict.fromkeys(sorted(expected_checksums.keys() - paths), "missing")
    for name, path in paths.items():
        if name not in expected_checksums:
            errors[name] = "extra"
        elif not path.is_file() or compute_file_digest(path) != expected_checksums[name]:
            errors[name] = "changed"
    return errors


def _list_files(directory: Path) -> dict[str, Path]:
    """Return the files and symbolic links except the manifest, sorted by relative path."""
    paths = {
        path.relative_to(directory).as_posix(): path
        for path in directory.rglob("*")
        if path.is_symlink() or not path.is_dir()
    }
    return {name: paths[name] for name in sorted(paths) if name != MANIFEST_FILE_NAME}


def _serialize_with_checksum(content: Mapping[str, object]) -> str:
    """Return `content` as JSON, with its checksum added.

    This must be the same in every format version, so that a release of a newer format can be
    distinguished from a corrupt one.
    """
    checksum = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    return json.dumps({**content, _CHECKSUM_KEY: checksum}, indent=2) + "\n"
