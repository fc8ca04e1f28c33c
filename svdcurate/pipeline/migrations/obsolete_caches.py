"""Removal of the cache files that formats 1 and 2 wrote, which contain speakers' data."""

import shutil

from svdcurate.workspace.paths import Workspace

# The wildcards match SQLite's journal, and the temporary file of an interrupted write.
_FILE_PATTERNS = (
    "measurements.sqlite*",
    "*indices.json*",
    "*segments.json*",
    "*audio-hashes.json*",
)


def remove_obsolete_caches(workspace: Workspace) -> None:
    """Delete the files that `workspace.cache_file` replaces. Their keys are for older code."""
    for pattern in _FILE_PATTERNS:
        for path in workspace.state_directory.glob(pattern):
            path.unlink()
    embeddings_directory = workspace.state_directory / "embeddings"
    if embeddings_directory.is_dir():
        shutil.rmtree(embeddings_directory)
