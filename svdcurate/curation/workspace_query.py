"""Access to a workspace's curated feature table, provided that it is current."""

from svdcurate.curation.digests import has_current_corrections
from svdcurate.errors import WorkspaceError
from svdcurate.io.tables.metadata import StoredTableMetadata
from svdcurate.io.tables.parquet import read_table_metadata
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.pulled_releases import describe_release_source


def read_current_metadata(workspace: Workspace) -> StoredTableMetadata:
    """Return the metadata of the curated feature table.

    Raise WorkspaceError if corrections.csv has changed since the table was built, because the table
    may then contain a withdrawn speaker.
    """
    # A clone can pull the curated table, but not the manifest, which has the corpus's labels.
    if not workspace.sessions_file.exists() and (advice := describe_release_source(workspace)):
        raise WorkspaceError(
            f"The pipeline has not run in {workspace.root}. Run `svdcurate repro` first, or read a "
            f"release with --release VERSION.{advice}"
        )
    metadata = read_table_metadata(workspace.features_file)
    if not has_current_corrections(workspace, metadata):
        raise WorkspaceError(
            f"{workspace.corrections_file} has changed. Run `svdcurate repro cure` first."
        )
    return metadata


def require_current_manifest(workspace: Workspace) -> None:
    """Raise WorkspaceError unless the uncached outputs of `cure` belong to the curated table.

    `dvc checkout` restores that table, but not the manifest, the measurements or the exclusions.
    """
    content_hash = read_table_metadata(workspace.features_file)["content_hash"]
    # Older formats have no `data_hash`, and DVC did not cache their curated table.
    data_hash = read_table_metadata(workspace.exclusions_file).get("data_hash", content_hash)
    if data_hash != content_hash:
        raise WorkspaceError(
            f"{workspace.sessions_file.parent} belongs to another version than the curated table, "
            "because DVC does not restore it. Run `svdcurate repro cure` first."
        )
