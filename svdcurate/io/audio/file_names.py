"""Matching user-typed file names to files, and pairing voice files with EGG files by name."""

import re
import unicodedata
from collections.abc import Iterable

from svdcurate.io.audio.archive import AUDIO_SUFFIXES

_EGG_MARKER_PATTERN = re.compile(r"[-_ ]egg$")


class FileNameIndex:
    """An index of file names that ignores letter case, path separators and audio suffixes."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names_by_stem: dict[str, list[str]] = {}
        self._names_by_subpath: dict[str, list[str]] = {}
        for name in names:
            stem = get_normalized_stem(name)
            self._names_by_stem.setdefault(stem, []).append(name)
            for subpath in _list_trailing_subpaths(stem):
                self._names_by_subpath.setdefault(subpath, []).append(name)

    def find_matches(self, query: str) -> list[str]:
        """Return the names that match `query` best. It may omit or add leading directories."""
        stem = get_normalized_stem(query)
        matches = self._find_stem_matches(stem)
        if suffix := _normalize_path(query).removeprefix(stem):
            matches = [name for name in matches if _normalize_path(name).endswith(suffix)]
        exact_name = query.replace("\\", "/")
        exact_matches = [name for name in matches if name == exact_name]
        return exact_matches or matches

    def find_paired_eggs(self) -> dict[str, str]:
        """Map each voice file's name to the name of its EGG file in the same directory."""
        egg_by_voice = {}
        for stem, names in self._names_by_stem.items():
            for egg_name in filter(is_egg_file_name, names):
                voice_stem = _EGG_MARKER_PATTERN.sub("", stem)
                for voice_name in self._names_by_stem.get(voice_stem, []):
                    if not _normalize_path(voice_name).endswith(".egg"):
                        egg_by_voice[voice_name] = egg_name
        return egg_by_voice

    def _find_stem_matches(self, stem: str) -> list[str]:
        """Return the names whose stem equals `stem`, or else ends with it, or else is its end."""
        if matches := self._names_by_stem.get(stem) or self._names_by_subpath.get(stem):
            return matches
        for subpath in _list_trailing_subpaths(stem):
            if matches := self._names_by_stem.get(subpath):
                return matches
        return []


def is_egg_file_name(name: str) -> bool:
    """Return whether `name` has the form NAME-egg.wav or NAME.egg."""
    if "egg" not in name.casefold():
        return False
    has_egg_marker = _EGG_MARKER_PATTERN.search(get_normalized_stem(name)) is not None
    return has_egg_marker or _normalize_path(name).endswith(".egg")


def get_normalized_stem(name: str) -> str:
    """Return the path `name` case-folded, with forward slashes and without an audio suffix."""
    path = _normalize_path(name)
    stem, dot, suffix = path.rpartition(".")
    return stem if dot + suffix in AUDIO_SUFFIXES else path


def _list_trailing_subpaths(path: str) -> list[str]:
    """Return ["a/b/c", "b/c", "c"] for "a/b/c"."""
    components = path.split("/")
    return ["/".join(components[start:]) for start in range(len(components))]


def _normalize_path(name: str) -> str:
    text = unicodedata.normalize("NFKC", name)  # converts a no-break space to a space
    components = text.casefold().strip('"').replace("\\", "/").split("/")
    return "/".join(component for component in components if component not in ("", ".", ".."))
