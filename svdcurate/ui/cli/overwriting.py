"""Prevent a command's output from overwriting inputs, workspace files or other user data."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from svdcurate.errors import SvdcurateError, UsageError
from svdcurate.io.files import compute_file_digest
from svdcurate.io.tables.export import EXPORT_SUFFIXES, validate_output_suffix
from svdcurate.workspace.paths import Workspace


def validate_output_path(
    output: Path | None,
    *,
    inputs: Iterable[Path | None] = (),
    suffixes: Sequence[str] = EXPORT_SUFFIXES,
) -> None:
    """Raise UsageError unless `output` is None or can be written safely.

    Its suffix must be in `suffixes`. It must not be one of `inputs`, be managed by a workspace, or
    be inside a release. If it exists, it must be empty or an unchanged previous output. Commands
    call this before they do any work.
    """
    validate_output_suffix(output, suffixes)
    input_paths = [path.expanduser() for path in inputs if path is not None]
    if output is None:
        return
    if conflict := _find_conflict(output, input_paths):
        raise UsageError(f"{output} {conflict}. Choose a different output path.")
    if not _is_replaceable(output):
        raise UsageError(
            f"{output} exists and would be overwritten, but it is not an unchanged output of "
            "svdcurate on this computer. Choose a different output path, or delete that file."
        )


def remove_stale_output(path: Path, *, inputs: Iterable[Path | None] = ()) -> None:
    """Delete an earlier output at `path`, unless `validate_output_path` protects that file."""
    with suppress(UsageError):
        validate_output_path(path, inputs=inputs)
        path.unlink(missing_ok=True)


def _find_conflict(output: Path, input_paths: list[Path]) -> str | None:
    """Return a description of why `output` is protected, or None if it is not."""
    # For a symbolic link, check both the link's location and its target.
    locations = {output.parent.resolve() / output.name, output.resolve()}
    ancestors = {directory for location in locations for directory in location.parents}
    for directory in ancestors:
        if _is_release_directory(directory):
            return f"is in the release {directory}, where no file may be added or overwritten"

    protected_inputs = list(input_paths)
    for search_start in (Path(), *locations):
        with suppress(SvdcurateError):  # there may be no workspace, or its params may be invalid
            workspace = Workspace.find(_find_existing_ancestor(search_start))
            if _is_managed_by(workspace, locations):
                return "is managed by the workspace, and would be overwritten"
            protected_inputs += _get_source_paths(workspace)

    for path in dict.fromkeys(protected_inputs):
        if path.resolve() in locations or _is_same_file(path, output):
            return "is also an input or another output, and would be overwritten"
    return None


def _is_release_directory(directory: Path) -> bool:
    return (directory / "manifest.json").is_file() and (directory / "features.parquet").exists()


def _find_existing_ancestor(path: Path) -> Path:
    """Return `path` if it exists, and otherwise its nearest existing parent."""
    return next(candidate for candidate in (path, *path.parents) if candidate.exists())


def _get_source_paths(workspace: Workspace) -> list[Path]:
    """Return the source location and the metadata table of `workspace`, where they are set."""
    return [workspace.resolve_path(path) for path in workspace.params.source.paths.values()]


def _is_managed_by(workspace: Workspace, locations: set[Path]) -> bool:
    """Return whether any of `locations` is, or is inside, a path that `workspace` manages."""
    managed_paths = [path.resolve() for path in _get_managed_paths(workspace)]
    return any(location.is_relative_to(path) for location in locations for path in managed_paths)


def _get_managed_paths(workspace: Workspace) -> list[Path]:
    """Return the state files and directories of `workspace`, and its output directories."""
    state_paths = [
        workspace.corrections_file,
        workspace.deposits_file,
        workspace.state_directory,
        workspace.published_directory,
        workspace.fingerprints_directory,
    ]
    # One child of each output directory. The name "any" is a placeholder.
    output_paths = [
        workspace.sessions_file,
        workspace.measurements_file,
        workspace.features_file,
        workspace.metrics_file,
        workspace.report_file,
        workspace.get_split_file("any"),
        workspace.get_limits_file("any"),
        workspace.get_experiment_file("any"),
        workspace.get_models_directory("any", "any").parent,
        workspace.get_cohort_table_file("any", "any").parent,
    ]
    return state_paths + [path.parent for path in output_paths]


def _is_same_file(first: Path, second: Path) -> bool:
    """Return whether both paths are one file, as with hard links or case-insensitive names."""
    if not (first.exists() and second.exists()):
        return False
    # Some file systems report the inode number 0 for every file.
    return second.stat().st_ino != 0 and first.samefile(second)


def record_output(path: Path) -> None:
    """Record the checksum of the output at `path`, so that a later command may replace it."""
    with suppress(OSError):  # without the record, the later command raises an error instead
        record_path = _get_record_path(path)
        record_path.parent.mkdir(parents=True, exist_ok=True)
        record_path.touch()


def _is_replaceable(path: Path) -> bool:
    """Return whether `path` is absent, empty, or byte for byte an output of an earlier command.

    Column names cannot decide this: outputs contain user-defined columns, and users edit outputs.
    """
    if not path.exists():
        return True
    return path.is_file() and (path.stat().st_size == 0 or _get_record_path(path).exists())


def _get_record_path(path: Path) -> Path:
    return user_cache_path("svdcurate") / "outputs" / compute_file_digest(path)
