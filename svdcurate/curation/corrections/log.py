"""The correction log: each row that corrections.csv has had, and the audio that it refers to.

The log is a set of immutable records in sealed/, encrypted for a private corpus. Withdrawals are
copied from it to corrections.csv until `reinstate` removes them. A private corrections.csv is not
in git, so its other rows reach colleagues through the log too.
"""

import hashlib
import json
import logging
import secrets
from collections.abc import Collection, Mapping
from typing import Any

from svdcurate.corpora.workspace_source import get_workspace_corpus
from svdcurate.curation.corrections.bindings import Binding, CorrectionRow
from svdcurate.curation.corrections.journal import EditJournal
from svdcurate.curation.privacy.key_policy import is_key_required
from svdcurate.curation.privacy.keys import load_local_key
from svdcurate.curation.privacy.sealed_records import (
    add_sealed_record,
    commit_new_records,
    read_sealed_records,
)
from svdcurate.errors import WorkspaceError
from svdcurate.io.console import pluralize
from svdcurate.io.files import read_json, write_json, write_text
from svdcurate.io.paths import path_exists
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
lazy from svdcurate.curation.corrections.csv_file import (
    CorrectionsFile,
    lock_corrections,
    read_corrections,
    read_restored_snapshot,
)
lazy from svdcurate.curation.corrections.parsing import Corrections

logger = logging.getLogger(__name__)

_STATE_FILE = "corrections-seen.json"
# Plaintext is padded to a multiple of this, so that a record's size hides its ids and reasons.
_PADDING_BYTES = 1024
_ENTRY_ID_BYTES = 8


class CorrectionLog:
    """The union of the records of all branches, tags and remotes, and this workspace's state."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._corpus = get_workspace_corpus(workspace)
        self.key = load_local_key(workspace) if is_key_required(workspace) else None
        self._kind = "corrections" if self.key else f"{self._corpus.name}.corrections"
        self._rows = dict[str, CorrectionRow]()  # by a random entry id
        self._removed_ids = set[str]()
        self._bindings = dict[str, Binding]()
        self._format_2_speakers = dict[str, str]()  # by a withdrawal's `session_id`
        records = read_sealed_records(workspace, self._kind)
        self._record_names = set(records)
        for name, record in records.items():
            self._apply_change(self._decode_record(name, record))
        self._state_path = workspace.state_directory / _STATE_FILE
        # The state describes corrections.csv, so it is void if that file was deleted.
        has_state = path_exists(self._state_path) and path_exists(workspace.corrections_file)
        self._state = read_json(self._state_path) if has_state else {}

    @property
    def active_rows(self) -> dict[str, CorrectionRow]:
        """Return the rows that are not removed, by entry id."""
        return {
            entry_id: row
            for entry_id, row in self._rows.items()
            if entry_id not in self._removed_ids
        }

    @property
    def withdrawal_bindings(self) -> dict[str, Binding]:
        """Return the binding of each withdrawal that is in effect, by entry id."""
        return {
            entry_id: self._get_binding(entry_id)
            for entry_id, row in self.active_rows.items()
            if row.action == "withdraw"
        }

    def get_fingerprint_inputs(self) -> list[str]:
        """Return the names of the records that did not come from this workspace's index step."""
        return sorted(self._record_names - set(self._state.get("index_records", ())))

    def get_bindings(self, rows: Collection[CorrectionRow]) -> dict[CorrectionRow, Binding]:
        """Return the bindings of the logged rows among `rows`, the rows of corrections.csv.

        A row whose value or reason was edited since the last index step keeps its binding.
        """
        bindings = dict[CorrectionRow, Binding]()
        for entry_id, row in self._rows.items():
            if row.action != "withdraw" or entry_id not in self._removed_ids:
                bindings[row] = bindings.get(row, Binding()) | self._get_binding(entry_id)
        indexed_ids = self._rows.keys() & self._state.get("index_rows", self._get_seen_ids())
        edited_rows = {self._rows[entry_id] for entry_id in indexed_ids} - set(rows)
        bindings_by_subject = {
            row.subject: bindings[row] for row in edited_rows if row.action != "withdraw"
        }
        inherited_bindings = {
            row: bindings_by_subject[row.subject]
            for row in rows
            if row.subject in bindings_by_subject
        }
        return inherited_bindings | {row: bindings[row] for row in rows if row in bindings}

    def get_format_2_speaker(self, row: CorrectionRow) -> str | None:
        """Return the speaker id that format 2 stored, in place of a binding, for a withdrawal."""
        return self._format_2_speakers.get(row.session_id)

    def read_merged_file(self) -> CorrectionsFile:
        """Return a snapshot of corrections.csv with the changes of `merge_into_file`, unsaved."""
        file = read_restored_snapshot(self._workspace, self._corpus.id_dtype)
        removed, added = self._find_unmerged_changes(file)
        if not (added or removed):
            return file
        return file.apply_changes(removed, [_get_nonempty_cells(row) for row in added])

    def compute_merged_hash(self) -> str:
        """Return the SHA-256 digest of `read_merged_file`, if possible without parsing the file."""
        has_file = path_exists(self._workspace.corrections_file)
        if has_file and self._is_merged() and not self._has_missing_edits():
            return self._workspace.corrections_hash
        return hashlib.sha256(self.read_merged_file().content).hexdigest()

    def merge_into_file(self) -> None:
        """Add overwritten edits, colleagues' changes and missing withdrawals to corrections.csv."""
        workspace = self._workspace
        if not path_exists(workspace.corrections_file):
            create_corrections_file(workspace)
        if self._has_missing_edits():
            read_corrections(workspace, self._corpus.id_dtype)  # restores them
        if self._is_merged():
            return
        with lock_corrections(workspace, self._corpus.id_dtype) as file:
            removed, added = self._find_unmerged_changes(file)
            if added or removed:
                cells = [_get_nonempty_cells(row) for row in added]
                file.apply_changes(removed, cells).save_over(file)
                logger.info(
                    f"Merged the repository's corrections into {workspace.corrections_file}: "
                    f"{pluralize(len(added), 'row')} added, {len(removed)} removed."
                )
            for row in added:
                if row.action == "withdraw":
                    logger.warning(
                        f"The withdrawal of {row.session_id} is still in effect. To revoke it, run "
                        f"`svdcurate reinstate '{row.session_id}'`."
                    )
            self._update_state(rows=sorted(self.active_rows), file_hash=workspace.corrections_hash)

    def record_index(self, bindings: Mapping[CorrectionRow, Binding]) -> None:
        """Log the rows of corrections.csv, the keys of `bindings`, now that they are applied."""
        active_rows = self.active_rows
        entry_ids = {row: entry_id for entry_id, row in active_rows.items()}
        added = {
            secrets.token_hex(_ENTRY_ID_BYTES): row for row in bindings if row not in entry_ids
        }
        entry_ids |= {row: entry_id for entry_id, row in added.items()}
        extended = {
            entry_ids[row]: binding
            for row, binding in bindings.items()
            if binding != self._get_binding(entry_ids[row])
        }
        removed_ids = self._find_deleted_ids(bindings) if self.key else []
        if added or extended or removed_ids:
            name = self._append_record(added, removed_ids, extended)
            self._update_state(index_records=[*self._state.get("index_records", ()), name])
        if self._rows:
            self._update_state(index_rows=[entry_ids[row] for row in bindings])

    def replace_bindings(self, bindings: Mapping[CorrectionRow, Binding]) -> None:
        """Log each row of `bindings` as a new entry, in place of its current entries."""
        added = {secrets.token_hex(_ENTRY_ID_BYTES): row for row in bindings}
        new_bindings = {entry_id: bindings[row] for entry_id, row in added.items()}
        self._append_record(added, self._get_entry_ids(bindings), new_bindings)

    def remove_rows(self, rows: Collection[CorrectionRow]) -> None:
        """Log the removal of `rows`. This is the only way in which a withdrawal ends."""
        if entry_ids := self._get_entry_ids(rows):
            self._append_record({}, entry_ids, {})

    def commit(self) -> None:
        """Commit the records that the current branch lacks, if a branch is checked out."""
        if self._record_names and commit_new_records(self._workspace):
            logger.info("Committed the corrections to sealed/. Run `git push` to share them.")

    def _has_missing_edits(self) -> bool:
        content = self._workspace.corrections_file.read_bytes()
        return EditJournal(self._workspace).find_missing_changes(content) is not None

    def _is_merged(self) -> bool:
        """Return whether the state shows, without parsing, that corrections.csv lacks no change."""
        is_unchanged = self._state.get("file_hash") == self._workspace.corrections_hash
        return not self._rows or (is_unchanged and self._get_seen_ids() == self.active_rows.keys())

    def _find_unmerged_changes(
        self, file: CorrectionsFile
    ) -> tuple[list[int], list[CorrectionRow]]:
        """Return the numbers of the rows to remove from `file`, and the rows to add to it."""
        active_rows = self.active_rows
        seen_ids = self._get_seen_ids()
        obsolete = {self._rows[entry_id] for entry_id in seen_ids & self._removed_ids}
        obsolete -= set(active_rows.values())
        required = dict.fromkeys(
            row
            for entry_id, row in active_rows.items()
            if row.action == "withdraw" or (self.key and entry_id not in seen_ids)
        )
        file_rows = get_rows(file.corrections)
        existing_rows = set(file_rows.values())
        removed = [number for number, row in file_rows.items() if row in obsolete]
        added = [row for row in required if row not in existing_rows]
        return removed, added

    def _find_deleted_ids(self, file_rows: Collection[CorrectionRow]) -> list[str]:
        """Return the entries to remove in all clones. Exclusions are removed only locally."""
        deleted_ids = []
        subjects = {row.subject for row in file_rows}
        seen_ids = self._get_seen_ids()
        for entry_id, row in self.active_rows.items():
            if row in file_rows or entry_id not in seen_ids or row.action == "withdraw":
                continue
            if row.action != "exclude":
                deleted_ids.append(entry_id)
            elif row.subject not in subjects:
                row_text = ",".join([row.session_id, row.utterance, row.action])
                logger.warning(
                    f"{self._workspace.corrections_file} no longer has '{row_text}'. The exclusion "
                    "is removed only in this workspace; every other clone keeps it until its row "
                    "is deleted there."
                )
        return deleted_ids

    def _get_entry_ids(self, rows: Collection[CorrectionRow]) -> list[str]:
        return [entry_id for entry_id, row in self.active_rows.items() if row in rows]

    def _get_binding(self, entry_id: str) -> Binding:
        return self._bindings.get(entry_id, Binding())

    def _get_seen_ids(self) -> set[str]:
        """Return the entries that have been merged into this workspace's corrections.csv."""
        return set(self._state.get("rows", ()))

    def _update_state(self, **values: Any) -> None:
        self._state |= values
        write_json(self._state_path, self._state)

    def _append_record(
        self,
        added: Mapping[str, CorrectionRow],
        removed_ids: list[str],
        bindings: Mapping[str, Binding],
    ) -> str:
        """Store one change, and return the name of its record."""
        change = {
            "added": added,
            "removed": removed_ids,
            "bindings": {entry_id: binding.to_json() for entry_id, binding in bindings.items()},
        }
        record = change
        if self.key:
            text = json.dumps(change)
            padded = text + " " * (-len(text) % _PADDING_BYTES)
            record = {"content": self.key.encrypt(padded.encode())}
        name = add_sealed_record(self._workspace, self._kind, record)
        self._record_names.add(name)
        self._apply_change(change)
        self._update_state(rows=sorted((self._get_seen_ids() | added.keys()) - set(removed_ids)))
        return name

    def _decode_record(self, name: str, record: dict[str, Any]) -> dict[str, Any]:
        if self.key is None:
            return record
        if (content := self.key.decrypt(record["content"])) is None:
            raise WorkspaceError(
                f"sealed/{name} may contain a withdrawal, and this workspace's key cannot decrypt "
                "it. It is corrupt, or was encrypted with another key. Restore it from git, or "
                "ask its author to enter those corrections again with this workspace's key."
            )
        return dict(json.loads(content))

    def _apply_change(self, change: Mapping[str, Any]) -> None:
        self._rows |= {entry_id: CorrectionRow(*row) for entry_id, row in change["added"].items()}
        self._removed_ids.update(change["removed"])
        self._format_2_speakers |= change.get("speakers", {})
        for entry_id, fields in change.get("bindings", {}).items():
            self._bindings[entry_id] = self._get_binding(entry_id) | Binding.from_json(fields)


def create_corrections_file(workspace: Workspace) -> None:
    """Write an empty corrections.csv, and reset the state of the log.

    Without the reset, the rows that the new file lacks would count as deleted by the user.
    """
    (workspace.state_directory / _STATE_FILE).unlink(missing_ok=True)
    template_text = (TEMPLATE_DIRECTORY / "corrections.csv").read_text(encoding="utf-8")
    write_text(workspace.corrections_file, template_text)


def get_rows(corrections: Corrections) -> dict[int, CorrectionRow]:
    """Return the rows of `corrections` as text, by their number in the file."""
    cells = corrections.rows[list(CorrectionRow._fields)].astype("str").fillna("")
    return {number: CorrectionRow(*row) for number, *row in cells.itertuples()}


def _get_nonempty_cells(row: CorrectionRow) -> dict[str, str]:
    return {column: cell for column, cell in row._asdict().items() if cell}
