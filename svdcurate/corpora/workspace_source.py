"""Opening the corpus and the source files that a workspace's params.yaml names."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from zipfile import is_zipfile

from svdcurate.corpora.base import BuiltinSource, Corpus
from svdcurate.corpora.registry import CORPORA
from svdcurate.corpora.source import compute_path_state
from svdcurate.errors import SourceError, SvdcurateError, UsageError
from svdcurate.io.audio.archive import FileEntry, find_entry_by_name, list_entries
from svdcurate.io.files import compute_file_digest
from svdcurate.io.paths import path_exists
from svdcurate.workspace.local_paths import LOCAL_PATH_PLACEHOLDER
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.pulled_releases import describe_release_source

logger = logging.getLogger(__name__)


def get_workspace_corpus(workspace: Workspace) -> Corpus:
    """Return the corpus that `source.corpus` names."""
    try:
        return CORPORA.load(workspace.params.source.corpus)
    except SvdcurateError as error:
        raise UsageError(f"{workspace.params_file}, source.corpus: {error}") from error


def get_builtin_source(workspace: Workspace) -> BuiltinSource | None:
    """Return the source that `source.location` names, such as `zenodo`, or None for a path."""
    location = workspace.params.source.location
    if isinstance(location, dict):
        return None
    return get_workspace_corpus(workspace).builtin_sources.get(location)


def prepare_source(workspace: Workspace) -> tuple[list[Path], Path | None]:
    """Return the source's directories or archives, and its external metadata table, if any.

    A built-in source is downloaded or generated first.
    """
    require_audio(workspace, "This command")
    metadata_path = _resolve_metadata_path(workspace)
    if builtin_source := get_builtin_source(workspace):
        archives, default_metadata_path = builtin_source.prepare_archives(
            workspace.params, workspace.main_root, workspace.state_directory
        )
        return archives, metadata_path or default_metadata_path
    return list(resolve_source_paths(workspace).values()), metadata_path


def resolve_source_paths(workspace: Workspace) -> dict[str, Path]:
    """Return each directory or zip in `source.location`, by corpus name.

    Raise SourceError if one is missing.
    """
    source = workspace.params.source
    if isinstance(source.location, dict):
        if source.has_audio:
            raise SourceError(
                f"{workspace.params_file}: source.location has several paths, but only releases "
                "can be pooled. Run `svdcurate init . --source RELEASE --source RELEASE`."
            )
        return {
            name: _resolve_path(workspace, f"location.{name}", path, "a release")
            for name, path in source.location.items()
        }
    valid_values = ["a directory or a zip"]
    if source.has_audio:
        valid_values = [*get_workspace_corpus(workspace).builtin_sources, *valid_values]
    path = _resolve_path(workspace, "location", source.location, ", ".join(valid_values))
    return {source.corpus: path}


def require_audio(workspace: Workspace, operation: str) -> None:
    """Raise SourceError, which names `operation`, if the source of `workspace` is a release."""
    if not workspace.params.source.has_audio:
        raise SourceError(
            f"{operation} needs the audio, and the source of {workspace.root} is a release. Create "
            "a workspace from the recordings with `svdcurate init DIR --source PATH`."
        )


def open_source(workspace: Workspace) -> tuple[list[FileEntry], Path | None]:
    """Return the source's entries, and its external metadata table, if any."""
    roots, metadata_path = prepare_source(workspace)
    return _list_source_entries(workspace, roots), metadata_path


def list_entries_by_name(workspace: Workspace) -> dict[str, FileEntry]:
    """Return the entries of `open_source` by name."""
    entries, _ = open_source(workspace)
    return {entry.name: entry for entry in entries}


def list_local_entries(workspace: Workspace) -> list[FileEntry]:
    """Return the source's entries that are on disk, without downloading or generating any."""
    if not workspace.params.source.has_audio:
        return []
    if builtin_source := get_builtin_source(workspace):
        archives = builtin_source.get_archive_paths(
            workspace.params, workspace.main_root, workspace.state_directory
        )
        return _list_source_entries(workspace, filter(is_zipfile, archives))
    entries, _ = open_source(workspace)
    return entries


def select_entries(
    names: Iterable[str], entries_by_name: Mapping[str, FileEntry]
) -> list[FileEntry]:
    """Return the entry of each file or span in `names`. Raise SourceError if one is missing."""
    entries = []
    for name in names:
        entry = find_entry_by_name(name, entries_by_name)
        if entry is None:
            raise SourceError(f"{name} was removed after it was indexed. Run `svdcurate repro`.")
        entries.append(entry)
    return entries


def compute_source_state(workspace: Workspace) -> str:
    """Return a string that changes when the source does, without downloading anything."""
    if not workspace.params.source.has_audio:
        digests: list[str] = []
        for name, path in resolve_source_paths(workspace).items():
            manifest_path = path / "manifest.json"  # it has the checksums of all other files
            digests += [name, compute_file_digest(manifest_path if path.is_dir() else path)]
        state = " ".join(digests)
    elif builtin_source := get_builtin_source(workspace):
        _suggest_pulled_release(workspace, builtin_source)
        state = builtin_source.compute_state(
            workspace.params, workspace.main_root, workspace.state_directory
        )
    else:
        (root,), _ = prepare_source(workspace)
        state = compute_path_state(root, ignore=_get_ignored_paths(workspace))
    if metadata_path := _resolve_metadata_path(workspace):
        return f"{state} {compute_path_state(metadata_path)}"
    return state


def _suggest_pulled_release(workspace: Workspace, builtin_source: BuiltinSource) -> None:
    """Log the alternative to a download, in a clone that has a release and has not run."""
    if not workspace.sessions_file.exists() and (advice := describe_release_source(workspace)):
        logger.warning(f"The source of this workspace is {builtin_source.description}.{advice}")


def _list_source_entries(workspace: Workspace, roots: Iterable[Path]) -> list[FileEntry]:
    ignored_paths = _get_ignored_paths(workspace)
    return [
        entry for root in roots for entry in list_entries(root, ignored_directories=ignored_paths)
    ]


def _get_ignored_paths(workspace: Workspace) -> list[Path]:
    """Return the directories to skip if the workspace is inside its source, or is its source."""
    root = workspace.main_root
    return [root, root / "data", root / "releases", root / "schemas", workspace.published_directory]


def _resolve_metadata_path(workspace: Workspace) -> Path | None:
    value = workspace.params.source.metadata
    if value is None:
        return None
    return _resolve_path(workspace, "metadata", value, "null, or a table")


def _resolve_path(workspace: Workspace, key: str, value: str, valid_values: str) -> Path:
    """Return the path for the `value` of `source.KEY`. Raise SourceError unless it exists."""
    advice = describe_release_source(workspace)
    if value == LOCAL_PATH_PLACEHOLDER:
        command = "svdcurate init . --source DIRECTORY"
        if isinstance(location := workspace.params.source.location, dict):
            command = "svdcurate init ." + "".join(f" --source {name}=RELEASE" for name in location)
        elif workspace.params.source.metadata is not None:
            command += " --metadata TABLE"
        raise SourceError(
            f"source.{key} is not set on this machine: the paths of a private corpus are not "
            f"stored in git. Specify the local path with `{command}`.{advice}"
        )
    path = workspace.resolve_path(value)
    if not path_exists(path):
        raise SourceError(
            f"{path} does not exist. Fix source.{key} in {workspace.params_file}. "
            f"Valid: {valid_values}.{advice}"
        )
    return path
