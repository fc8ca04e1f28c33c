"""Discovery of the files that make up a split."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from svdcurate.analysis.audit.documents import DOCUMENT_SUFFIXES, get_format_suffix
from svdcurate.analysis.audit.subset_names import has_subset_or_fold, tokenize_name
from svdcurate.errors import TableError
from svdcurate.io.audio.archive import AUDIO_SUFFIXES, walk_files
from svdcurate.io.console import format_list
from svdcurate.io.paths import path_exists
from svdcurate.io.tables.reader import USER_TABLE_SUFFIXES

LIST_SUFFIXES = (".lst", ".list", ".scp", *USER_TABLE_SUFFIXES, *DOCUMENT_SUFFIXES)

_MAX_FILE_COUNT = 100_000
_MAX_TOTAL_BYTES = 200 << 20
_KALDI_FILE_NAMES = ("segments", "wav.scp", "utt2spk")  # in order of precedence
_NON_LIST_TOKENS = frozenset(
    ["readme", "license", "config", "conf", "hparams", "log", "results", "requirements"]
)


@dataclass
class SplitFiles:
    """The files of a split, by name relative to the common parent directory of the input paths.

    Directories above that parent are excluded from the names, so they never assign a subset.
    """

    list_paths: dict[str, Path] = field(default_factory=dict)
    audio_names: list[str] = field(default_factory=list)
    explicit_names: set[str] = field(default_factory=set)  # lists that are input paths themselves
    skip_reasons: dict[str, str] = field(default_factory=dict)


def discover_files(paths: Sequence[Path]) -> SplitFiles:
    """Find the list files and audio files in `paths`, searching directories recursively."""
    for path in paths:
        if not path_exists(path):
            raise TableError(f"{path} is not a file or a directory. Check the path.")
    # Symbolic links are not resolved, because the name of the link assigns the subset.
    roots = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    parent_dir = os.path.commonpath([root if root.is_dir() else root.parent for root in roots])
    all_paths = (Path(file) for root in roots for file, _ in walk_files(root))
    file_paths = list(islice(all_paths, _MAX_FILE_COUNT + 1))
    if len(file_paths) > _MAX_FILE_COUNT:
        raise TableError(
            f"{format_list(paths)}: over {_MAX_FILE_COUNT:,} files, the limit. Pass fewer files."
        )

    files = SplitFiles()
    explicit_paths = set(roots)
    for path in sorted(set(file_paths)):
        name = path.relative_to(parent_dir).as_posix()
        if path not in explicit_paths and (reason := _get_skip_reason(path)):
            files.skip_reasons[name] = reason
        elif _is_audio(path):
            files.audio_names.append(name)
        else:
            files.list_paths[name] = path
            if path in explicit_paths:
                files.explicit_names.add(name)
    if sum(path.stat().st_size for path in files.list_paths.values()) > _MAX_TOTAL_BYTES:
        raise TableError(
            f"{format_list(paths)}: the lists total over {_MAX_TOTAL_BYTES >> 20} MB, the limit. "
            "Pass fewer files."
        )
    return files


def _is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def _get_skip_reason(path: Path) -> str | None:
    """Return why `path` is not part of a split, or None. `files_passed_over` stores the text."""
    if path.name.startswith((".", "~$")) or not path.is_file():
        return "it is hidden, or no regular file"
    if _is_audio(path):
        return None
    kaldi_name = next((name for name in _KALDI_FILE_NAMES if (path.parent / name).is_file()), None)
    if kaldi_name not in (None, path.name) and not has_subset_or_fold(path.name):
        return f"{kaldi_name} lists the recordings of this Kaldi directory"
    if _NON_LIST_TOKENS.intersection(tokenize_name(path.stem)):
        return "its name says that it is no list"
    if get_format_suffix(path) not in ("", *LIST_SUFFIXES) and not has_subset_or_fold(path.suffix):
        return f"{path.suffix} is no format of lists"
    return None
