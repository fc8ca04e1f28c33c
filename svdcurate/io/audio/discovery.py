"""Expansion of user-supplied paths into recordings."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from svdcurate.errors import SourceError, UsageError
from svdcurate.io.audio.archive import AUDIO_SUFFIXES, FileEntry, is_archive, list_entries
from svdcurate.io.audio.file_names import FileNameIndex

type StrPath = str | os.PathLike[str]
type StrPaths = StrPath | Iterable[StrPath]


def normalize_paths(paths: StrPaths) -> list[Path]:
    """Return one path or several as a list, with ~ expanded. Raise UsageError for other types."""
    values = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    for value in values:
        if not isinstance(value, str | os.PathLike):
            raise UsageError(
                f"Expected paths, got {type(value).__name__}. "
                "Pass samples with their rate: rate=50_000."
            )
    return [Path(value).expanduser() for value in values]


def find_recordings(paths: StrPaths) -> list[FileEntry]:
    """Return each file in `paths`, whatever its suffix, and the audio in each directory or archive.

    A voice file and the EGG file in the same directory are each other's `paired_entry`, even if
    only one of them is in `paths`.
    """
    recordings: dict[tuple[str, str | None], FileEntry] = {}
    get_directory_pairs = cache(_pair_directory_files)
    for path in normalize_paths(paths):
        entries = _list_path_entries(path)
        if path.is_dir() or is_archive(path.name):
            entries = _pair_entries([entry for entry in entries if _is_audio(entry)])
            if not entries:
                raise SourceError(f"{path} contains no recordings, such as WAV, FLAC or NSP files.")
        elif paired_name := get_directory_pairs(path.parent).get(path.name):
            paired_path = path.with_name(paired_name)
            if paired_path.exists():
                entries = [entries[0]._replace(paired_entry=_list_path_entries(paired_path)[0])]
        recordings |= {(entry.path, entry.member): entry for entry in entries}
    return list(recordings.values())


def find_non_audio_files(paths: StrPaths) -> list[str]:
    """Return the names of the files that `find_recordings` skips in directories and archives."""
    normalized_paths = normalize_paths(paths)
    explicit_paths = {str(path.absolute()) for path in normalized_paths}
    names = {}
    for path in normalized_paths:
        if not (path.is_dir() or is_archive(path.name)):
            continue
        for entry in _list_path_entries(path):
            is_explicit = not entry.member and entry.path in explicit_paths
            if not _is_audio(entry) and not is_explicit:
                names[entry.path, entry.member] = entry.name
    return list(names.values())


def _list_path_entries(path: Path) -> list[FileEntry]:
    """Return the entries at or under `path`, with names that start with `path`."""
    return list_entries(path, name=path.as_posix())


def _pair_entries(entries: list[FileEntry]) -> list[FileEntry]:
    """Return `entries` with `paired_entry` set for each pair of a voice file and an EGG file."""
    entries_by_name = {entry.name: entry for entry in entries}
    paired_entries = {
        name: entries_by_name[paired_name]
        for name, paired_name in _pair_names(entries_by_name).items()
    }
    return [entry._replace(paired_entry=paired_entries.get(entry.name)) for entry in entries]


def _pair_names(names: Iterable[str]) -> dict[str, str]:
    """Map each voice file's name to its EGG file's name, and the reverse."""
    egg_by_voice = FileNameIndex(names).find_paired_eggs()
    voice_by_egg = {egg: voice for voice, egg in egg_by_voice.items()}
    return voice_by_egg | egg_by_voice


def _pair_directory_files(directory: Path) -> dict[str, str]:
    """Return `_pair_names` of the audio files in `directory`."""
    names = []
    with suppress(OSError):  # a file can be readable in a directory that cannot be listed
        names = [path.name for path in directory.iterdir() if path.suffix.lower() in AUDIO_SUFFIXES]
    return _pair_names(sorted(names))


def _is_audio(entry: FileEntry) -> bool:
    return entry.suffix in AUDIO_SUFFIXES and not entry.is_system_file
