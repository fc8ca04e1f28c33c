"""Adding and removing rows of corrections.csv while preserving all other text in the file."""

import codecs
import csv
import io
import logging
import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from filelock import FileLock

from svdcurate.curation.corrections.journal import EditJournal, RowChanges
from svdcurate.curation.corrections.parsing import COLUMN_ALIASES, Corrections
from svdcurate.errors import TableError, WorkspaceError
from svdcurate.io.console import pluralize
from svdcurate.io.files import write_atomically
from svdcurate.io.paths import path_exists
from svdcurate.io.tables.column_names import find_column_indices, normalize_column_name
from svdcurate.io.tables.export import escape_formulas, unescape_formulas
from svdcurate.io.tables.reader import parse_user_table, validate_table_size
from svdcurate.io.tables.sheets import SEPARATORS, decode_text, split_rows
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY

logger = logging.getLogger(__name__)

# The keys are canonical column names, or the header text of a column that the user added.
type RowCells = Mapping[str, str]


class _CsvRecord(NamedTuple):
    """One CSV record, as its original text and as cells."""

    text: str  # several lines if a cell contains a line break
    cells: list[str]


class _CsvLayout(NamedTuple):
    """The records and the header of a CSV file."""

    records: dict[int, _CsvRecord]  # by row number
    separator: str
    header_number: int
    column_names: list[str]


class CorrectionsFile:
    """An immutable snapshot of the content of corrections.csv."""

    def __init__(
        self, path: Path, content: bytes, id_dtype: str, workspace: Workspace | None = None
    ) -> None:
        self.path = path
        self.content = content
        self._id_dtype = id_dtype
        self._workspace = workspace  # whose journal records each save

    @cached_property
    def corrections(self) -> Corrections:
        """Return the parsed rows. Raise TableError if one is invalid."""
        table = parse_user_table(self.content, str(self.path), COLUMN_ALIASES, skip_comments=True)
        return Corrections.from_table(table, self._id_dtype)

    def get_cells(self, row_number: int) -> dict[str, str]:
        """Return the non-empty cells of a row, by column name."""
        cells = self._layout.records[row_number].cells
        pairs = zip(self._layout.column_names, cells, strict=False)
        return {name: cell.strip() for name, cell in pairs if cell.strip()}

    def get_rows_not_in(self, other: CorrectionsFile) -> list[dict[str, str]]:
        """Return the cells of each correction that this file has and `other` lacks."""
        other_rows = {
            frozenset(other.get_cells(number).items()) for number in other.corrections.rows.index
        }
        rows = map(self.get_cells, self.corrections.rows.index)
        return [cells for cells in rows if frozenset(cells.items()) not in other_rows]

    def apply_changes(
        self, removed_numbers: Collection[int], added_rows: Sequence[RowCells]
    ) -> CorrectionsFile:
        """Return a snapshot without the rows `removed_numbers` and with `added_rows`.

        Added rows are written at the positions of the removed rows, and any others are appended.
        """
        records, separator, header_number, column_names = self._layout
        texts = {number: record.text for number, record in records.items()}
        line_ending = "\r\n" if texts[header_number].endswith("\r\n") else "\n"

        added_columns = dict.fromkeys(name for row in added_rows for name in row)
        if missing_columns := [name for name in added_columns if name not in column_names]:
            column_names = [*column_names, *missing_columns]
            header_cells = [*records[header_number].cells, *missing_columns]
            texts[header_number] = _format_record(header_cells, separator, line_ending)
        last_number = max(texts)
        if not texts[last_number].endswith(("\n", "\r")):
            texts[last_number] += line_ending

        added_texts = []
        for row in added_rows:
            cells = escape_formulas(pd.Series([row.get(name, "") for name in column_names]))
            added_texts.append(_format_record(cells.tolist(), separator, line_ending))
        texts |= dict.fromkeys(removed_numbers, "")
        texts |= dict(zip(sorted(removed_numbers), added_texts, strict=False))
        appended_texts = added_texts[len(removed_numbers) :]
        return self._replace_text("".join([*texts.values(), *appended_texts]))

    def save_over(self, previous: CorrectionsFile) -> None:
        """Write this snapshot atomically, replacing the snapshot `previous`, and journal the edit.

        Raise TableError if a row is invalid, and WorkspaceError if the file on disk no longer has
        the content of `previous`.
        """
        if self._workspace is None:
            self._write_over(previous)
            return
        journal = EditJournal(self._workspace)
        journal.append(RowChanges(self.get_rows_not_in(previous), previous.get_rows_not_in(self)))
        self._update_revision_comment(journal)._write_over(previous)
        journal.save()

    def apply_missing_edits(self, journal: EditJournal) -> CorrectionsFile:
        """Return a snapshot with the edits in `journal` that this one predates, or else `self`."""
        changes = journal.find_missing_changes(self.content)
        if changes is None:
            return self
        rows = {number: self.get_cells(number) for number in self.corrections.rows.index}
        removed_numbers = [number for number, row in rows.items() if row in changes.removed]
        added_rows = [row for row in changes.added if row not in rows.values()]
        restored = self.apply_changes(removed_numbers, [])._add_compatible_rows(added_rows)
        return restored._update_revision_comment(journal)

    def restore_missing_edits(self, journal: EditJournal) -> CorrectionsFile:
        """Save and return the result of `apply_missing_edits`."""
        restored = self.apply_missing_edits(journal)
        if restored is self:
            return self
        restored._write_over(self)
        added_count = len(restored.get_rows_not_in(self))
        removed_count = len(self.get_rows_not_in(restored))
        if added_count or removed_count:
            logger.warning(
                f"{self.path} was overwritten with an older copy. Restored the newer decisions: "
                f"{pluralize(added_count, 'row')} added, {removed_count} removed. "
                "Reload the file in your editor."
            )
        return restored

    def _add_compatible_rows(self, rows: Sequence[RowCells]) -> CorrectionsFile:
        """Return a snapshot with each of `rows` that conflicts with no existing or earlier row."""
        unescaped_rows = [unescape_formulas(pd.Series(row)).to_dict() for row in rows]
        snapshot = self.apply_changes([], unescaped_rows[::-1])
        if snapshot._is_valid():
            return snapshot
        snapshot = self
        for row in unescaped_rows:
            extended = snapshot.apply_changes([], [row])
            if extended._is_valid():
                snapshot = extended
            else:
                logger.warning(
                    f"{self.path} has another '{row['action']}' row for the same recording or "
                    "session, which replaces the earlier decision."
                )
        return snapshot

    def _is_valid(self) -> bool:
        try:
            _ = self.corrections
        except TableError:
            return False
        return True

    def _update_revision_comment(self, journal: EditJournal) -> CorrectionsFile:
        """Return a snapshot with the current comment of `journal` directly below the header."""
        comment = journal.format_comment()
        texts = []
        for number, record in self._layout.records.items():
            if record.cells and record.cells[0].startswith(journal.comment_prefix):
                continue
            texts.append(record.text)
            if comment and number == self._layout.header_number:
                texts.append(comment + ("\r\n" if record.text.endswith("\r\n") else "\n"))
        return self._replace_text("".join(texts))

    def _replace_text(self, text: str) -> CorrectionsFile:
        content = text.encode()
        # Excel detects UTF-8 only by a byte order mark, so it is omitted only if it was before.
        is_utf8_without_bom = decode_text(self.content).encode() == self.content
        if not is_utf8_without_bom:
            content = codecs.BOM_UTF8 + content
        return CorrectionsFile(self.path, content, self._id_dtype, self._workspace)

    def _write_over(self, previous: CorrectionsFile) -> None:
        _ = self.corrections  # parsing validates the content
        with (
            write_atomically(self.path.resolve()) as temporary_path,
            temporary_path.open("wb") as file,
        ):
            if self.path.exists():
                shutil.copymode(self.path, temporary_path)
            file.write(self.content)
            file.flush()
            os.fsync(file.fileno())
            if _read_content(self.path) != previous.content:
                raise WorkspaceError(
                    f"{self.path} was modified by another program during this edit. Try again."
                )

    @cached_property
    def _layout(self) -> _CsvLayout:
        """Return the layout for the first separator with which the file has a valid header."""
        text = decode_text(self.content)
        for separator in SEPARATORS:
            records = _split_records(text, separator)
            for number, record in records.items():
                if {"action", "reason"} <= set(map(normalize_column_name, record.cells)):
                    column_names = self._get_column_names(record.cells)
                    return _CsvLayout(records, separator, number, column_names)
        raise TableError(
            f"{self.path} is not a text file with the columns action and reason. Save it as CSV."
        )

    def _get_column_names(self, header_cells: list[str]) -> list[str]:
        """Return `header_cells`, with each recognized alias replaced by its canonical name."""
        column_names = list(header_cells)
        indices = find_column_indices(header_cells, COLUMN_ALIASES, str(self.path))
        for name, index in indices.items():
            column_names[index] = name
        return column_names


def read_corrections(workspace: Workspace, id_dtype: str) -> CorrectionsFile:
    """Return a snapshot of the workspace's corrections.csv, with overwritten edits restored."""
    snapshot = _read_snapshot(workspace, id_dtype)
    if EditJournal(workspace).find_missing_changes(snapshot.content) is None:
        return snapshot
    with lock_corrections(workspace, id_dtype) as restored:
        return restored


def read_restored_snapshot(workspace: Workspace, id_dtype: str) -> CorrectionsFile:
    """Return the result of `read_corrections`, without saving the restored edits."""
    return _read_snapshot(workspace, id_dtype).apply_missing_edits(EditJournal(workspace))


@contextmanager
def lock_corrections(workspace: Workspace, id_dtype: str) -> Iterator[CorrectionsFile]:
    """Acquire the lock on corrections.csv, restore overwritten edits, and yield a snapshot.

    Other threads and processes that call this function block until the context exits.
    """
    workspace.state_directory.mkdir(exist_ok=True)
    with FileLock(workspace.state_directory / "corrections.lock"):
        yield _read_snapshot(workspace, id_dtype).restore_missing_edits(EditJournal(workspace))


def _read_snapshot(workspace: Workspace, id_dtype: str) -> CorrectionsFile:
    path = workspace.corrections_file
    return CorrectionsFile(path, _read_content(path), id_dtype, workspace)


def _read_content(path: Path) -> bytes:
    """Return the content of `path`, or that of its template if it does not exist."""
    source_path = path if path_exists(path) else TEMPLATE_DIRECTORY / path.name
    validate_table_size(source_path.stat().st_size, str(path))
    return source_path.read_bytes()


def _split_records(text: str, separator: str) -> dict[int, _CsvRecord]:
    """Return the CSV records of `text`, by row number from 1."""
    lines = io.StringIO(text, newline="").readlines()
    reader = split_rows(text, separator)
    records = {}
    start_index = 0
    for number, cells in enumerate(reader, 1):
        records[number] = _CsvRecord("".join(lines[start_index : reader.line_num]), cells)
        start_index = reader.line_num
    return records


def _format_record(cells: Sequence[str], separator: str, line_ending: str) -> str:
    # With its default terminator "\r\n", the writer quotes cells that contain "\r" or "\n".
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerow(cells)
    return buffer.getvalue().removesuffix("\r\n") + line_ending
