"""Resolution of a path, zip or version to the directory of a release."""

import atexit
import re
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

from svdcurate.errors import ReleaseError, SvdcurateError, UsageError
from svdcurate.io.audio.archive import READ_ERRORS, FileEntry, is_archive, list_entries
from svdcurate.io.paths import is_file, path_exists
from svdcurate.releases.manifest import MANIFEST_FILE_NAME
from svdcurate.workspace.params import VERSION_PATTERN
from svdcurate.workspace.paths import Workspace

# A corpus of recordings may have one or two of these files, and a corrupt release may lack some.
_TYPICAL_FILE_NAMES = frozenset(
    [MANIFEST_FILE_NAME, "features.parquet", "exclusions.parquet", "croissant.json", "scores.json"]
)
_MIN_TYPICAL_FILE_COUNT = 3


def parse_version(text: str) -> str:
    """Return the version `text` without a leading "v". Raise UsageError if it is invalid."""
    version = text.removeprefix("v")
    if not re.fullmatch(VERSION_PATTERN, version):
        raise UsageError(f"'{text}' is not a version. Write it as in 1.0.0 or 1.1.0-rc1.")
    return version


def find_release(name: str | Path) -> Path:
    """Return a release's directory, given its path, its zip, or its version in this workspace."""
    path = Path(name).expanduser()
    if is_release_archive(path):
        return _extract_release(path)
    candidates = [path]
    with suppress(SvdcurateError):
        version = parse_version(str(name))
        candidates.append(Path("releases", version))
        candidates.append(Workspace.find().get_release_directory(version))
    for directory in candidates:
        if any(path_exists(directory / file) for file in (MANIFEST_FILE_NAME, "features.parquet")):
            return directory
    pointer_path = Path(f"{candidates[-1]}.dvc")
    if path_exists(pointer_path):
        raise ReleaseError(
            f"{candidates[-1]} is not on this machine. Fetch it with `dvc pull {pointer_path}`."
        )
    raise ReleaseError(
        f"{name} is not a release. Pass its directory or zip, or its version in a workspace."
    )


def is_release_path(path: Path) -> bool:
    """Return whether the directory or zip `path` has the files of a release, intact or not."""
    if path.is_dir():
        return _has_release_files(child.name for child in path.iterdir())
    if not is_release_archive(path):
        return False
    entries = _list_members(path)
    nested_archives = [entry for entry in entries if is_archive(entry.name)]
    names = [entry.name for entry in entries]
    if len(nested_archives) == 1:  # as in Zenodo's "Download all"
        with suppress(*READ_ERRORS), nested_archives[0].open() as stream:
            names += ZipFile(stream).namelist()
    return _has_release_files(name.rpartition("/")[2] for name in names)


def is_release_archive(path: Path) -> bool:
    """Return whether `path` is an existing archive file."""
    return is_file(path) and is_archive(path.name)


def _has_release_files(file_names: Iterable[str]) -> bool:
    return len(_TYPICAL_FILE_NAMES.intersection(file_names)) >= _MIN_TYPICAL_FILE_COUNT


def _extract_release(archive_path: Path) -> Path:
    """Extract the release in `archive_path`, and return its directory.

    A release is read lazily, so the temporary directory is deleted only when the process exits.
    """
    output_directory = Path(tempfile.mkdtemp(prefix="svdcurate-"))
    atexit.register(shutil.rmtree, output_directory, ignore_errors=True)
    entries = _list_members(archive_path)
    nested_archives = [entry for entry in entries if is_archive(entry.name)]
    if len(nested_archives) == 1 and not _find_manifest_names(entries):
        # Zenodo's "Download all" wraps the release's zip in another zip.
        _extract_entries(nested_archives, output_directory)
        entries = _list_members(output_directory / nested_archives[0].name)
        output_directory = Path(tempfile.mkdtemp(dir=output_directory))
    manifest_names = _find_manifest_names(entries)
    if len(manifest_names) != 1:
        raise ReleaseError(
            f"{archive_path} contains {len(manifest_names)} releases. Pass the zip or directory of "
            "exactly one."
        )
    _extract_entries(entries, output_directory)
    return (output_directory / manifest_names[0]).parent


def _list_members(archive_path: Path) -> list[FileEntry]:
    """Return the members without system files. `list_entries` rejects zip bombs and traversal."""
    return [entry for entry in list_entries(archive_path) if not entry.is_system_file]


def _find_manifest_names(entries: list[FileEntry]) -> list[str]:
    return [entry.name for entry in entries if entry.name.endswith(f"/{MANIFEST_FILE_NAME}")]


def _extract_entries(entries: list[FileEntry], output_directory: Path) -> None:
    """Write each of `entries` as a regular file, even if it is a symbolic link."""
    for entry in entries:
        path = output_directory / entry.name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with entry.open() as member, path.open("wb") as file:
                shutil.copyfileobj(member, file)
        except READ_ERRORS as error:
            raise ReleaseError(
                f"Cannot extract {entry.name} into {output_directory}: {error}. "
                "Download it again, or free some space."
            ) from error
