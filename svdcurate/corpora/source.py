"""The state hash of a source, and the classification of its files."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from svdcurate.io.audio.archive import (
    AUDIO_SUFFIXES,
    FileEntry,
    is_archive,
    read_size_and_signature,
    walk_files,
)

SYNTHETIC_MARKER = "SYNTHETIC.txt"
UNDECODABLE_COPY_PREFIX = "a copy that does not decode: "
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".sav")
_TRACKED_SUFFIXES = (*AUDIO_SUFFIXES, *TABLE_SUFFIXES, ".zip", ".dat", ".txt")
_SIDECAR_PATTERN = re.compile(r"(?:participants|sessions|scans|phenotype/.+)\.json$")  # in BIDS
_UNSUPPORTED_ARCHIVE_SUFFIXES = (".7z", ".rar", ".tar", ".gz", ".tgz")


def compute_path_state(path: Path, ignore: Iterable[Path] = ()) -> str:
    """Return a hash that changes when a recording, archive or table at or under `path` does."""
    lines = []
    for file_path, name in walk_files(path, ignored_directories=ignore):
        is_tracked = name.lower().endswith(_TRACKED_SUFFIXES) or _SIDECAR_PATTERN.search(name)
        if is_tracked or path.is_file():
            _, signature = read_size_and_signature(file_path)
            lines.append(f"{name} {signature}")
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()


def is_table_file(entry: FileEntry) -> bool:
    """Return whether `entry` has a table's suffix, and is neither a system nor a lock file."""
    if entry.suffix not in TABLE_SUFFIXES or entry.is_system_file:
        return False
    is_excel_lock_file = "/~$" in f"/{entry.name}"
    return not is_excel_lock_file


def get_skip_reason(entry: FileEntry) -> str | None:
    """Return why `entry` is not read as a recording, or None if it is."""
    if entry.is_system_file:
        return "system file"
    if entry.suffix in AUDIO_SUFFIXES:
        return None
    if entry.name.lower().endswith(_UNSUPPORTED_ARCHIVE_SUFFIXES):
        return "an archive that is no zip; unpack it"
    if is_archive(entry.name):
        return "a zip inside a zip; unpack the outer one"
    return "not a recording"


def collect_skip_reasons(entries: Iterable[FileEntry]) -> dict[str, str]:
    """Return the skip reason of each of `entries` that is not a recording, by file name."""
    reasons = {}
    for entry in entries:
        if reason := get_skip_reason(entry):
            reasons[entry.name] = reason
    return reasons
