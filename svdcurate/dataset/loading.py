"""The public function `load`."""

from pathlib import Path

from svdcurate.dataset.facade import Dataset
from svdcurate.errors import ReleaseError, UsageError, wrap_os_errors
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.paths import path_exists
from svdcurate.releases.history import fetch_release
from svdcurate.releases.lookup import is_release_archive, parse_version
from svdcurate.releases.release import Release


@wrap_os_errors()
def load(source: StrPath, *, version: str | None = None) -> Dataset:
    """Open a release, and verify that none of its files has changed.

    Parameters
    ----------
    source : str or path
        A release's directory or ZIP archive. With `version`, it may also be a workspace's directory
        or git URL.
    version : str, optional
        The version to load, such as "1.0.0". A release that is fetched from a URL is stored in the
        user's cache directory.

    Returns
    -------
    Dataset
        The release. Its tables are read on first access.

    Raises
    ------
    ReleaseError
        If the release is missing, corrupt or in a newer format.
    RemoteError
        If the repository or its data cannot be fetched.

    Examples
    --------
    >>> svdcurate.load(".", version="1.0.0")
    <Dataset 1.0.0: 48 recordings>
    """
    if version is None:
        if "://" in str(source) or str(source).startswith("git@"):
            raise UsageError('A git URL requires `version`: load(url, version="1.0.0").')
        return Dataset(Release.open(Path(source)))
    version = parse_version(version)
    path = _find_local_release(Path(source).expanduser(), version)
    if path is None:
        path = fetch_release(str(source), version)
    release = Release.open(path)
    if release.version != version:
        raise ReleaseError(f"{source} contains version {release.version}, not {version}.")
    return Dataset(release)


def _find_local_release(source_path: Path, version: str) -> Path | None:
    """Return releases/`version` in `source_path` or else `source_path`, if either is a release."""
    for path in (source_path / "releases" / version, source_path):
        if is_release_archive(path) or path_exists(path / "manifest.json"):
            return path
    return None
