"""The step that downloads or generates the source. The audio is not a DVC output."""

from svdcurate.corpora.workspace_source import prepare_source
from svdcurate.workspace.paths import Workspace


def run_step(workspace: Workspace) -> None:
    """Make the source available locally."""
    prepare_source(workspace)
