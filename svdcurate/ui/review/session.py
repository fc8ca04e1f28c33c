"""The server's state: the latest snapshot of the workspace, and its current corrections.csv."""

from collections.abc import Callable
from contextlib import suppress
from threading import Lock

from svdcurate.curation.corrections.csv_file import (
    CorrectionsFile,
    lock_corrections,
    read_corrections,
)
from svdcurate.errors import SvdcurateError
from svdcurate.ui.review.decisions import CorrectionsChange, ReviewDecisions
from svdcurate.ui.review.recording import CorrectedRecording
from svdcurate.ui.review.snapshot import WorkspaceSnapshot, read_outputs_version
from svdcurate.workspace.paths import Workspace


class ReviewSession:
    """Caches the snapshot and the decisions of a workspace, and reloads them when files change."""

    def __init__(self, workspace: Workspace, *, blind: bool) -> None:
        self._snapshot = WorkspaceSnapshot(workspace, blind=blind)
        self._snapshot_lock = Lock()
        self._decisions: ReviewDecisions | None = None

    def get_snapshot(self) -> WorkspaceSnapshot:
        """Return the snapshot, reloaded if a `repro` has completed the stage `cure` since."""
        # Another run may delete the outputs during the reload. The cached snapshot then remains.
        with self._snapshot_lock, suppress(SvdcurateError):
            cached_snapshot = self._snapshot
            version = read_outputs_version(cached_snapshot.workspace)
            if version is not None and version != cached_snapshot.version:
                workspace = Workspace(cached_snapshot.workspace.root)
                self._snapshot = WorkspaceSnapshot(workspace, blind=cached_snapshot.blind)
        return self._snapshot

    def get_decisions(self) -> ReviewDecisions:
        """Return the decisions for the current content of corrections.csv."""
        snapshot = self.get_snapshot()
        file = read_corrections(snapshot.workspace, snapshot.id_dtype)
        return self._get_cached_decisions(snapshot, file)

    def apply_change(
        self, key: str, build_change: Callable[[ReviewDecisions], CorrectionsChange]
    ) -> CorrectionsChange:
        """Write a change for the recording `key` to corrections.csv, and return its inverse.

        `build_change` receives the current decisions while the file is locked.
        """
        snapshot = self.get_snapshot()
        with lock_corrections(snapshot.workspace, snapshot.id_dtype) as file:
            previous = self._get_cached_decisions(snapshot, file)
            change = build_change(previous)
            updated_decisions, inverse_change = previous.preview_change(change)
            if any(cells.get("action") == "trim" for cells in change.add):
                CorrectedRecording.from_decisions(key, updated_decisions).validate_trim()
            updated_decisions.file.save_over(previous.file)
            self._decisions = updated_decisions
        return inverse_change

    def _get_cached_decisions(
        self, snapshot: WorkspaceSnapshot, file: CorrectionsFile
    ) -> ReviewDecisions:
        """Return the decisions for `snapshot` and `file`, rebuilt only if either has changed."""
        decisions = self._decisions
        if (
            decisions is None
            or decisions.snapshot is not snapshot
            or decisions.file.content != file.content
        ):
            decisions = ReviewDecisions(snapshot, file)
            self._decisions = decisions
        return decisions
