"""What a workspace and its releases inherit from the releases that are their source."""

from pathlib import Path

from svdcurate.corpora.info import CorpusInfo
from svdcurate.errors import UsageError
from svdcurate.io.files import write_text
from svdcurate.io.tables.parquet import read_table_metadata
from svdcurate.releases.manifest import DerivedReleaseMetadata, ReleaseMetadata
from svdcurate.splits.released_assignment import SplitAssignment
from svdcurate.workspace.paths import Workspace

_ASSIGNMENTS_DIRECTORY = "assignments"


def get_source_store_directory(workspace: Workspace) -> Path:
    """Return the directory in data/index/ that has the source release's subsets and splits."""
    return workspace.sessions_file.with_name("release")


def store_source_assignments(workspace: Workspace, assignments: list[SplitAssignment]) -> None:
    """Store the split assignments of the source releases, for `load_source_assignments`."""
    directory = get_source_store_directory(workspace) / _ASSIGNMENTS_DIRECTORY
    for index, assignment in enumerate(assignments):
        write_text(directory / f"{index}.json", assignment.to_json())


def load_source_assignments(workspace: Workspace) -> list[SplitAssignment]:
    """Return the split assignments of the source releases. A source with audio has none."""
    if workspace.params.source.has_audio:
        return []
    paths = sorted((get_source_store_directory(workspace) / _ASSIGNMENTS_DIRECTORY).iterdir())
    return [SplitAssignment.from_json(path.read_text(encoding="utf-8"), path) for path in paths]


def add_source_metadata(
    metadata: ReleaseMetadata, corpus: CorpusInfo, workspace: Workspace
) -> ReleaseMetadata:
    """Return `metadata` with the source releases, and the probe of the engine that measured them.

    Raise UsageError if its licence differs from the source's.
    """
    if not corpus.sources:
        return metadata
    if (metadata["licence"] or "").casefold() != (corpus.licence or "").casefold():
        raise UsageError(
            f"{workspace.params_file}, release.licence is {metadata['licence']}, but a derived "
            f"release keeps the licence of its source ({corpus.licence or 'all rights reserved'}). "
            "Set it to null."
        )
    engine_probe = read_table_metadata(workspace.features_file)["engine_probe"]
    derived_metadata: DerivedReleaseMetadata = {
        **metadata,
        "sources": corpus.sources,
        "engine_probe": engine_probe,
    }
    return derived_metadata
