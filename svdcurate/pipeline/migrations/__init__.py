"""Migrations of workspaces. The module formatN converts format N to format N + 1.

Every migration is idempotent, and none writes the `format` key: `upgrade_workspace` does that
last, so the next run completes an interrupted upgrade.
"""

from svdcurate.io.files import FORMAT_VERSION
from svdcurate.pipeline.migrations import format1, format2
from svdcurate.workspace.paths import Workspace

_MIGRATIONS = {1: format1.migrate_workspace, 2: format2.migrate_workspace}


def run_migrations(workspace: Workspace) -> None:
    """Run the migrations from the format of `workspace` to the current one, in order."""
    for format_version in range(workspace.params.format, FORMAT_VERSION):
        _MIGRATIONS[format_version](workspace)
