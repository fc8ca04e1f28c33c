"""Apply corrections.csv to the recordings of a snapshot, and build changes to that file."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from threading import Lock
from typing import TypedDict

import pandas as pd
from pydantic import BaseModel

from svdcurate.curation.corrections.bindings import SESSION_ACTIONS, CorrectionTarget
from svdcurate.curation.corrections.csv_file import CorrectionsFile
from svdcurate.curation.corrections.decisions import add_decision_columns
from svdcurate.curation.corrections.log import get_rows
from svdcurate.curation.corrections.parsing import Corrections, get_action_kind
from svdcurate.errors import TableError, UsageError, WorkspaceError
from svdcurate.features.audio_hashes import compute_file_hash
from svdcurate.io.audio.archive import find_entry_by_name
from svdcurate.io.tables.parquet import read_table_metadata
from svdcurate.io.types import TableRow
from svdcurate.ui.review.priority import SEX_MISMATCH_KIND
from svdcurate.ui.review.snapshot import WorkspaceSnapshot, get_row

_ACTIONS_RESOLVING_SEX_MISMATCH = ("sex", "speaker_id", "fine", "exclude", "withdraw")
# A new row replaces the rows of its kind, and those with this conflicting action.
_CONFLICTING_ACTIONS = {"fine": "exclude", "keep": "exclude", "exclude": "fine"}
_ROW_ID_LENGTH = 16


class RowChangedError(WorkspaceError):
    """The row to remove is no longer in corrections.csv."""

    def __init__(self) -> None:
        super().__init__(
            "Cannot remove that row of corrections.csv: it has been edited or removed since."
        )


class CorrectionsChange(BaseModel):
    """Rows to remove from and add to corrections.csv.

    Rows are identified by their cells, because row numbers shift when someone else edits the file.
    """

    remove: list[dict[str, str]] = []
    add: list[dict[str, str]] = []


class ReviewProgress(TypedDict):
    """The decisions made so far."""

    actions_by_key: dict[str, list[str]]
    resolved_keys: list[str]  # keys of the recordings that need no further review


def is_correctable(recording: TableRow) -> bool:
    """Return whether `recording` has the session and the utterance that a correction requires."""
    return recording["session_id"] is not None and recording["utterance"] is not None


@lru_cache(maxsize=1)
def _read_indexed_targets(snapshot: WorkspaceSnapshot) -> dict[tuple[str, ...], CorrectionTarget]:
    """Return the targets that the index step of `snapshot` found, by the cells of their rows."""
    session_ids_by_file = snapshot.recordings.set_index("file")["session_id"].to_dict()
    metadata = read_table_metadata(snapshot.workspace.recordings_file)
    targets = {}
    for cells, files in metadata.get("correction_files", ()):
        session_ids = {session_ids_by_file[file] for file in files if file in session_ids_by_file}
        targets[tuple(cells)] = CorrectionTarget(session_ids, files)
    return targets


def _get_targets(
    snapshot: WorkspaceSnapshot, corrections: Corrections
) -> dict[int, CorrectionTarget]:
    """Return the targets of the last index step by row number. Newer rows are resolved by id."""
    targets = {}
    indexed_targets = _read_indexed_targets(snapshot)
    for row_number, cells in get_rows(corrections).items():
        if cells in indexed_targets:
            targets[row_number] = indexed_targets[cells]
        elif corrections.rows.loc[row_number, "session_id"] not in snapshot.session_ids_by_name:
            targets[row_number] = CorrectionTarget()  # the next `repro` validates the unknown id
    return targets


class ReviewDecisions:
    """One version of corrections.csv, applied to a snapshot.

    Attributes
    ----------
    sessions : pandas.DataFrame
        The corrected sessions, indexed by `session_id`.
    """

    def __init__(self, snapshot: WorkspaceSnapshot, file: CorrectionsFile) -> None:
        self.snapshot = snapshot
        self.file = file
        self._corrected_rows: dict[str, TableRow] = {}
        self._corrected_rows_lock = Lock()

        corrections = replace(file.corrections, targets=_get_targets(snapshot, file.corrections))
        self._corrections = corrections.resolve_sessions(snapshot.session_ids_by_name)
        sessions = self._corrections.apply_to_sessions(snapshot.sessions, snapshot.corpus.labels)
        self.sessions = sessions.set_index("session_id")
        # One row for each pair of a recording and a correction, indexed by recording key.
        corrections_by_key = self._corrections.join_recordings(snapshot.recordings)
        if snapshot.blind:
            corrections_by_key = corrections_by_key[corrections_by_key["action"] != "pathologies"]
        self._corrections_by_key = corrections_by_key

    def get_progress(self) -> ReviewProgress:
        """Return each recording's actions, and the recordings that they resolve."""
        issues = self.snapshot.issues
        actions = self._corrections_by_key["action"]
        has_sex_mismatch = actions.index.isin(issues.index[issues["kind"] == SEX_MISMATCH_KIND])
        resolves_sex_mismatch = actions.isin(_ACTIONS_RESOLVING_SEX_MISMATCH)
        resolves_other_issues = ~actions.isin(SESSION_ACTIONS)
        is_resolving = resolves_sex_mismatch.where(has_sex_mismatch, resolves_other_issues)
        actions_by_key: dict[str, list[str]] = {}
        for key, action in actions.items():
            actions_by_key.setdefault(key, []).append(action)
        resolved_keys = actions.index[is_resolving].unique().tolist()
        return {"actions_by_key": actions_by_key, "resolved_keys": resolved_keys}

    def get_corrections(self, key: str) -> pd.DataFrame:
        """Return the corrections that apply to the recording `key`, with their numbers in `row`."""
        return self._corrections_by_key[self._corrections_by_key.index == key]

    def get_corrected_row(self, key: str) -> TableRow:
        """Return the row of the recording `key` as the next `repro` will index it."""
        # The page requests a recording's details, voice signal and EGG signal concurrently.
        with self._corrected_rows_lock:
            if key not in self._corrected_rows:
                self._corrected_rows[key] = self._compute_corrected_row(key)
        return self._corrected_rows[key]

    def build_change(self, key: str, values: Mapping[str, str], reason: str) -> CorrectionsChange:
        """Return the change that adds a row per action in `values` and removes conflicting rows.

        Raise TableError if the recording `key` is not correctable, and UsageError for a change of
        the diagnosis in a blind review.
        """
        recording = self.snapshot.get_recording(key)
        if not is_correctable(recording):
            raise TableError(
                f"Cannot correct recording {key!r}: its session or utterance is missing. "
                "Fix the source's metadata."
            )
        if self.snapshot.blind and "pathologies" in values:
            raise UsageError(
                "Cannot correct the diagnosis in a blind review. Restart it with --unblind."
            )
        audio_hash = self._compute_audio_hash(recording["file"])
        change = CorrectionsChange()
        for action, value in values.items():
            for row_number in self._find_conflicting_rows(key, action):
                change.remove.append(self.file.get_cells(row_number))
            cells = {
                "session_id": str(recording["session_id"]),
                "utterance": "" if action in SESSION_ACTIONS else recording["utterance"],
                "action": action,
                "value": self._get_stored_value(action, value.strip(), recording),
                "reason": " ".join(reason.split()),
                "audio_hash": audio_hash,
            }
            change.add.append({column: cell for column, cell in cells.items() if cell})
        return change

    def compute_row_id(self, row_number: int) -> str:
        """Return the id by which the page refers to a row. It is a hash: a cell may be a path."""
        cells = self.file.get_cells(row_number)
        return hashlib.sha256(repr(cells).encode()).hexdigest()[:_ROW_ID_LENGTH]

    def build_removal(self, key: str, row_id: str) -> CorrectionsChange:
        """Return the change that removes the row `row_id` of the recording `key`.

        Raise RowChangedError if there is no such row.
        """
        for row_number in self.get_corrections(key)["row"]:
            if self.compute_row_id(row_number) == row_id:
                return CorrectionsChange(remove=[self.file.get_cells(row_number)])
        raise RowChangedError

    def preview_change(
        self, change: CorrectionsChange
    ) -> tuple[ReviewDecisions, CorrectionsChange]:
        """Return the decisions after `change`, and the inverse change. Nothing is written."""
        row_numbers = [self._find_row_number(cells) for cells in change.remove]
        removed_actions = self.file.corrections.rows.loc[row_numbers, "action"]
        if (removed_actions == "withdraw").any():
            raise UsageError(
                "The review page cannot remove a withdrawal. Run `svdcurate reinstate ID`."
            )
        updated_decisions = ReviewDecisions(
            self.snapshot, self.file.apply_changes(row_numbers, change.add)
        )
        inverse_change = CorrectionsChange(
            remove=updated_decisions.file.get_rows_not_in(self.file),
            add=self.file.get_rows_not_in(updated_decisions.file),
        )
        return updated_decisions, inverse_change

    def _compute_corrected_row(self, key: str) -> TableRow:
        """Apply the corrections to the session of the recording `key`, and return its row."""
        recordings = self.snapshot.recordings
        session_id = self.snapshot.get_recording(key)["session_id"]
        is_in_session = (recordings["session_id"] == session_id).fillna(False).astype(bool)
        corrected_recordings = add_decision_columns(
            recordings[is_in_session | (recordings.index == key)],
            self._corrections,
            self.snapshot.sessions,
            self.sessions.reset_index(),
        )
        return get_row(corrected_recordings, key)

    def _find_conflicting_rows(self, key: str, action: str) -> list[int]:
        """Return the numbers of the rows that `action` on the recording `key` replaces."""
        corrections = self.get_corrections(key)
        # A row with a speaker's id also applies to their other sessions, so it is never replaced.
        row_numbers = self._corrections.rows.index
        is_shared = corrections["row"].isin(row_numbers[row_numbers.duplicated()])
        conflicting_kinds = [get_action_kind(action), _CONFLICTING_ACTIONS.get(action)]
        is_conflicting = corrections["action"].map(get_action_kind).isin(conflicting_kinds)
        has_same_scope = corrections["utterance"].isna() == (action in SESSION_ACTIONS)
        return corrections.loc[~is_shared & is_conflicting & has_same_scope, "row"].tolist()

    def _compute_audio_hash(self, file: str) -> str:
        """Return the hash that binds a new row to `file`, or "" if the file cannot be read."""
        entries = self.snapshot.entries
        entry = find_entry_by_name(file, entries)
        if entry is None:
            return ""
        return compute_file_hash(entries[entry.file_name]) or ""

    def _find_row_number(self, cells: Mapping[str, str]) -> int:
        """Return the number of the first row with `cells`, or raise RowChangedError."""
        for row_number in self.file.corrections.rows.index:
            if self.file.get_cells(row_number) == cells:
                return row_number
        raise RowChangedError

    def _get_stored_value(self, action: str, value: str, recording: TableRow) -> str:
        """Convert the `value` that the page sent to the one that corrections.csv stores."""
        if action == "use":
            return recording["file"]
        if action == "speaker_id":  # the page shows pseudonyms, but the file needs the source's id
            return self.snapshot.get_given_speaker_id(value)
        return value
