"""Reading of list files, whose subsets and folds can also come from their names and keys.

Columns must therefore use the values that names can express: standard subsets and fold numbers.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from svdcurate.analysis.audit.documents import (
    DOCUMENT_SUFFIXES,
    MAX_LIST_BYTES,
    get_format_suffix,
    read_document_entries,
)
from svdcurate.analysis.audit.identifiers import Entry
from svdcurate.analysis.audit.subset_names import parse_subset
from svdcurate.analysis.audit.tables import detect_assignment_columns, has_id_column, read_columns
from svdcurate.analysis.audit.text_lists import read_text_entries
from svdcurate.errors import TableError
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.reader import NoHeaderError
from svdcurate.io.tables.user_table import UserTable


def read_list_file(path: Path, *, has_text_ids: bool) -> UserTable:
    """Read a document, a table or a text list into the columns of a split table."""
    if path.stat().st_size > MAX_LIST_BYTES:
        raise TableError(
            f"{path} is over {MAX_LIST_BYTES >> 20} MB, the limit for a list. "
            "Pass the split as a single table."
        )
    if get_format_suffix(path) in DOCUMENT_SUFFIXES:
        cells = _tabulate_entries(read_document_entries(path))
    elif (table := _read_table_with_ids(path, has_text_ids=has_text_ids)) is not None:
        cells = _rename_assignment_columns(table)
    else:
        cells = _tabulate_entries(read_text_entries(path, has_text_ids=has_text_ids))
    if cells.empty:
        raise TableError(f"{path} lists no sessions or recordings. Fix or remove it.")
    return UserTable(cells, str(path))


def make_audio_list(directory_name: str, file_names: Sequence[str]) -> UserTable:
    """Return a table of `file_names`, the audio files of one directory, as if it were a list."""
    cells = pd.DataFrame({"file": file_names}, range(1, len(file_names) + 1))
    return UserTable(cells, directory_name)


def _tabulate_entries(entries: dict[int, Entry]) -> pd.DataFrame:
    return pd.DataFrame(list(entries.values()), list(entries), dtype=object).apply(normalize_cells)


def _read_table_with_ids(path: Path, *, has_text_ids: bool) -> UserTable | None:
    """Read `path` as a table. Return None unless it has a header with an id column."""
    try:
        table = read_columns(path, has_text_ids=has_text_ids)
    except NoHeaderError:
        return None
    return table if has_id_column(table) else None


def _rename_assignment_columns(table: UserTable) -> pd.DataFrame:
    """Return the cells of `table`, with each detected column renamed to `split` or `fold`."""
    cells = detect_assignment_columns(table).cells
    for column in cells.columns.difference(table.cells.columns):
        has_only_subsets = cells[column].dropna().map(parse_subset).notna().all()
        new_name = "split" if has_only_subsets else "fold"
        if new_name in cells:
            raise TableError(
                f"{table.name} has multiple {new_name} columns, including {column}. "
                "Audit this file separately."
            )
        cells = cells.rename(columns={column: new_name})
    return cells


def normalize_list_columns(table: UserTable, *, has_text_ids: bool) -> UserTable:
    """Convert `split` to subset names, `fold` to numbers, and a `file` such as 107.wav to 107."""
    cells = table.cells.copy()
    if "split" in cells:
        subsets = cells["split"].map(parse_subset, na_action="ignore")
        is_invalid = cells["split"].notna() & subsets.isna()
        table.reject_rows(is_invalid, "split", "Enter train, val or test.")
        cells["split"] = subsets
    if "fold" in cells:
        folds = cells["fold"].str.replace(r"(?i)^(fold|cv)\W?_?|[.,]0+$", "", regex=True)
        table.reject_rows(
            folds.notna() & ~folds.str.fullmatch(r"\d+"), "fold", "Enter a fold number."
        )
        cells["fold"] = folds.str.replace(r"^0+(\d)", r"\1", regex=True)
    if "file" in cells and "session_id" not in cells and not has_text_ids:
        numeric_stem = r"^(?:.*[/\\])?([0-9]+)\.[A-Za-z]\w+$"
        cells["file"] = cells["file"].str.replace(numeric_stem, r"\1", regex=True)
    return replace(table, cells=cells)
