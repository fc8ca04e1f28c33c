"""The external releases that `tested_on` in params.yaml names."""

from collections.abc import Iterator
from contextlib import contextmanager

from svdcurate.errors import ReleaseError, SvdcurateError, UsageError
from svdcurate.io.files import compute_file_digest
from svdcurate.io.paths import path_exists
from svdcurate.releases.lookup import find_release, is_release_archive
from svdcurate.releases.manifest import MANIFEST_FILE_NAME
from svdcurate.workspace.local_paths import LOCAL_PATH_PLACEHOLDER, LOCAL_PATHS_FILE
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.releases.release import Release


def open_external_release(workspace: Workspace, name: str) -> Release:
    """Open the release that `tested_on` lists under `name`."""
    with _wrap_release_errors(workspace, name):
        return Release.open(workspace.resolve_path(workspace.params.tested_on[name]))


def compute_external_release_states(workspace: Workspace) -> list[str]:
    """Return the name and content digest of each external release, which do not depend on its path.

    For a directory, the digest is that of its manifest, which has the checksums of all its files.
    """
    states = []
    for name, location in workspace.params.tested_on.items():
        with _wrap_release_errors(workspace, name):
            if location == LOCAL_PATH_PLACEHOLDER:
                raise UsageError(
                    f"{LOCAL_PATHS_FILE} has no path for {name}. Pass the release's directory "
                    "or zip."
                )
            path = workspace.resolve_path(location)
            if not is_release_archive(path):
                path = find_release(path) / MANIFEST_FILE_NAME
            # A missing manifest is reported later, when the release is opened.
            digest = compute_file_digest(path) if path_exists(path) else None
            states.append(f"{name} {digest}")
    return states


@contextmanager
def _wrap_release_errors(workspace: Workspace, name: str) -> Iterator[None]:
    """Re-raise any SvdcurateError as a ReleaseError that names the key `tested_on.NAME`."""
    try:
        yield
    except SvdcurateError as error:
        raise ReleaseError(f"{workspace.params_file}, tested_on.{name}: {error}") from error
