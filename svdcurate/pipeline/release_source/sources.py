"""Opening and reading the source releases of a workspace."""

from svdcurate.corpora.workspace_source import resolve_source_paths
from svdcurate.pipeline.release_source.pool.tables import pool_tables
from svdcurate.pipeline.release_source.pool.validation import validate_pool
from svdcurate.pipeline.release_source.tables import SourceTables, read_release_tables
from svdcurate.releases.release import Release
from svdcurate.workspace.paths import Workspace


def open_source_releases(workspace: Workspace) -> dict[str, Release]:
    """Verify the releases in `source.location`, and return them by name."""
    paths = resolve_source_paths(workspace)
    return {name: Release.open(path) for name, path in paths.items()}


def read_source_tables(releases: dict[str, Release], workspace: Workspace) -> SourceTables:
    """Read the tables of `releases` in the schemas of `workspace`, and pool them if necessary."""
    tables = {name: read_release_tables(release, workspace) for name, release in releases.items()}
    if len(tables) == 1:
        return next(iter(tables.values()))
    validate_pool(releases)
    return pool_tables(releases, tables)
