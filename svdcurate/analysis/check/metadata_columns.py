"""The metadata columns of the tables that `check` and `predict` read."""

from dataclasses import replace

import pandas as pd

from svdcurate.corpora.file_names import SESSION_COLUMN_ALIASES
from svdcurate.corpora.table_rows import select_columns
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import find_column_indices
from svdcurate.io.tables.user_table import UserTable

# The columns that are output under these names. `add_study_columns` finds the other aliases.
COLUMN_ALIASES = select_columns("file", "sex") | {
    "session_id": SESSION_COLUMN_ALIASES,
    "utterance": (),
    "vowel": (),
    "pitch": (),
}


def add_study_columns(table: UserTable, *names: str) -> UserTable:
    """Return `table` with the columns `names` of a study's table, copied from `extra_columns`.

    They stay in `extra_columns`, so a column such as `Visit` is also output unchanged.
    """
    headers = find_study_headers(table, *(name for name in names if name not in table.cells))
    columns = {
        name: normalize_cells(table.extra_columns[header]) for name, header in headers.items()
    }
    return replace(table, cells=table.cells.assign(**columns))


def find_study_headers(table: UserTable, *names: str) -> dict[str, str]:
    """Return the header in `table.extra_columns` of each of the columns `names` that it has."""
    headers = list(table.extra_columns)
    indices = find_column_indices(headers, select_columns(*names), table.name)
    return {name: headers[index] for name, index in indices.items()}


def get_cells(table: UserTable | None, name: str, index: pd.Index) -> pd.Series:
    """Return the column `name` of `table`, or nulls with `index` if either is absent."""
    if table is None or name not in table.cells:
        return pd.Series(None, index, "str")
    return table.cells[name]
