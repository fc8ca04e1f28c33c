"""The journal of svdcurate's own edits to corrections.csv.

Each edit increments the revision, and a comment in the file names the revision that it contains. If
an editor saves an older copy, the comment is older too, and the later edits are applied again. A
row that a user deletes stays deleted, because that leaves the comment unchanged.
"""

import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from svdcurate.io.files import read_json, write_json
from svdcurate.io.paths import path_exists
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace

JOURNAL_PATH = ".svdcurate/corrections-journal.json"  # relative to the workspace
_JOURNAL_ID_BYTES = 4

type _RowKey = tuple[tuple[str, str], ...]


class RowChanges(NamedTuple):
    """Rows to add to corrections.csv and rows to remove, as their non-empty cells."""

    added: list[dict[str, str]]
    removed: list[dict[str, str]]


class EditJournal:
    """The edits of one workspace. Hold the lock on corrections.csv from `append` to `save`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.main_root / JOURNAL_PATH
        content = read_json(self._path) if path_exists(self._path) else {}
        # Clones of a public corpus share the file, so each journal has its own comment.
        self._id = content.get("id") or secrets.token_hex(_JOURNAL_ID_BYTES)
        self._edits = [RowChanges(*edit) for edit in content.get("edits", ())]
        self.comment_prefix = f"# svdcurate revision {self._id}-"

    def append(self, edit: RowChanges) -> None:
        """Add `edit` in memory. Omit withdrawals, which only the correction log may change."""
        added = [row for row in edit.added if not _is_withdrawal(row)]
        removed = [row for row in edit.removed if not _is_withdrawal(row)]
        if added or removed:
            self._edits.append(RowChanges(added, removed))

    def save(self) -> None:
        """Write the journal atomically, unless it is empty."""
        if self._edits:
            write_json(self._path, {"id": self._id, "edits": self._edits})

    def format_comment(self) -> str | None:
        """Return the comment for a file that contains every edit, or None if it needs none.

        It names the lowest equivalent revision, so that an undo restores the previous comment.
        """
        revision = min(number for number, changes in self._iterate_net_changes() if not changes)
        if revision == 0:
            return None
        return f"{self.comment_prefix}{revision}: keep this line. It identifies an outdated copy."

    def find_missing_changes(self, content: bytes) -> RowChanges | None:
        """Return the net changes, newest first, that the file with `content` predates, if any."""
        if self._workspace.corrections_file.parent != self._workspace.main_root:
            return None  # an experiment's copy omits the edits since it was queued
        # Without null bytes, the ASCII comment is the same in UTF-16 as in the other encodings.
        revision = self._parse_revision(content.replace(b"\0", b"").decode("ascii", "replace"))
        if self._get_changes_since(revision) is None:
            return None
        return self._get_changes_since(max(revision, self._find_unmerged_revision()))

    def _parse_revision(self, text: str) -> int:
        revisions = re.findall(f"{self.comment_prefix}([0-9]{{1,9}})", text)
        return max(map(int, revisions), default=0)

    def _find_unmerged_revision(self) -> int:
        """Return the highest revision in the commits that HEAD lacks.

        A checkout of another branch or of an old tag omits those edits deliberately.
        """
        arguments = ["log", "--patch", "--format=", "--exclude=refs/exps/*", "--all", "^HEAD"]
        file_name = self._workspace.corrections_file.name
        patches = run_git(self._workspace.main_root, *arguments, "--", file_name, check=False)
        return self._parse_revision(patches)

    def _get_changes_since(self, revision: int) -> RowChanges | None:
        changes = next(
            changes for number, changes in self._iterate_net_changes() if number <= revision
        )
        if not changes:
            return None
        added = [dict(key) for key, is_added in changes.items() if is_added]
        removed = [dict(key) for key, is_added in changes.items() if not is_added]
        return RowChanges(added, removed)

    def _iterate_net_changes(self) -> Iterator[tuple[int, Mapping[_RowKey, bool]]]:
        """Yield each revision in descending order, and whether each row changed since was added.

        The mapping is valid until the next iteration.
        """
        final_states = dict[_RowKey, bool]()
        changes = dict[_RowKey, bool]()
        yield len(self._edits), changes
        for revision in reversed(range(len(self._edits))):
            edit = self._edits[revision]
            for is_added, rows in ((True, edit.added), (False, edit.removed)):
                for key in _get_row_keys(rows):
                    if final_states.setdefault(key, is_added) == is_added:
                        changes[key] = is_added
                    else:
                        changes.pop(key, None)
            yield revision, changes


def _get_row_keys(rows: Iterable[Mapping[str, str]]) -> list[_RowKey]:
    return [tuple(sorted(row.items())) for row in rows]


def _is_withdrawal(row: Mapping[str, str]) -> bool:
    return row["action"].casefold() == "withdraw"
