"""Opening and verifying a release on disk."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from svdcurate.corpora.info import CorpusInfo, get_corpus_key
from svdcurate.errors import ReleaseError, SvdcurateError, wrap_os_errors
from svdcurate.io.files import read_json
from svdcurate.io.tables.parquet import compute_content_hash, read_table, read_table_metadata
from svdcurate.io.tables.schema import load_schema
from svdcurate.models.target import BINARY_TARGET, Target
from svdcurate.releases.lookup import find_release
from svdcurate.releases.manifest import Manifest, find_integrity_errors, read_manifest
from svdcurate.releases.previous import get_version_sort_key
from svdcurate.workspace.params import VERSION_PATTERN
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.io.tables.validation import validate_table

_MAX_REPORTED_FILES = 5


@dataclass(frozen=True)
class Release:
    """The directory and the manifest of a release whose checksums have been verified."""

    directory: Path
    manifest: Manifest

    @classmethod
    def open(cls, name: str | Path) -> Self:
        """Open the release with the path or version `name`.

        Raise ReleaseError if a file is changed or missing. An extra file, such as a file manager's,
        is accepted, since it is never read.
        """
        directory = find_release(name)
        errors = [
            f"{file} is {status}"
            for file, status in find_integrity_errors(directory).items()
            if status != "extra"
        ]
        if errors:
            details = ", ".join(errors[:_MAX_REPORTED_FILES])
            raise ReleaseError(f"The release in {directory} is corrupt: {details}. Fetch it again.")
        return cls(directory, read_manifest(directory))

    @property
    def version(self) -> str:
        """Return the version in the manifest."""
        return self.manifest["version"]

    @cached_property
    def corpus(self) -> CorpusInfo:
        """Return the description of the release's corpus."""
        return CorpusInfo.load(self.directory / "corpus.json")

    def get_target(self, cohort: str) -> Target:
        """Return what the models of `cohort`, one of the release's cohorts, predict."""
        if stored_target := self.manifest.get("targets", {}).get(cohort):
            return Target.from_dict(stored_target)
        if cohort in self.manifest["cohorts"]:
            return BINARY_TARGET
        summary = read_json(self.directory / "splits" / f"{cohort}.json")
        return Target("rating", rating=summary["rating"])

    def list_file_stems(self, subdirectory: str, suffix: str) -> list[str]:
        """Return the names, without `suffix`, of the released files in `subdirectory`."""
        pattern = re.compile(f"{subdirectory}/([^/]+){re.escape(suffix)}")
        matches = map(pattern.fullmatch, self.manifest["files"])
        return [match[1] for match in matches if match]


def find_latest_release(workspace: Workspace, corpus_key: str | None = None) -> Release | None:
    """Return the highest checked-out version, optionally only among those with `corpus_key`."""
    pointer_paths = (workspace.root / "releases").glob("*.dvc")
    versions = [path.stem for path in pointer_paths if re.fullmatch(VERSION_PATTERN, path.stem)]
    for version in sorted(versions, key=get_version_sort_key, reverse=True):
        release = Release.open(workspace.get_release_directory(version))
        if corpus_key is None or corpus_key == get_corpus_key(release.manifest):
            return release
    return None


@wrap_os_errors()
def verify(release: str | Path) -> list[str]:
    """Find a release's changed, missing or extra files, and tables that violate their schemas.

    Parameters
    ----------
    release : str or path
        A release's directory or zip, or its version in the current workspace.

    Returns
    -------
    list of str
        One message per problem. The list is empty if the release is intact.

    Raises
    ------
    ReleaseError
        If there is no such release, or it has a newer format.

    Examples
    --------
    >>> svdcurate.verify("releases/1.0.0")
    []
    """
    directory = find_release(release)
    if errors := find_integrity_errors(directory):
        return [f"{name} is {status}" for name, status in errors.items()]
    problems = []
    for path in sorted(directory.rglob("*.parquet")):
        try:
            if not _verify_table(path, directory / "schemas"):
                problems.append(f"{path.name} does not match its content hash")
        except SvdcurateError as error:
            problems.append(f"{path.name}: {error}")
    return problems


def _verify_table(path: Path, schema_directory: Path) -> bool:
    """Return whether a table matches its content hash. Raise an error if it violates its schema."""
    table_metadata = read_table_metadata(path)
    table = read_table(path)
    validate_table(table, load_schema(table_metadata["table"], schema_directory))
    return compute_content_hash(table) == table_metadata["content_hash"]
