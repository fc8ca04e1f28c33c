"""Reading of tables that have a header row."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from svdcurate.analysis.audit.identifiers import ID_COLUMNS
from svdcurate.analysis.audit.subset_names import STANDARD_SUBSETS
from svdcurate.corpora.file_names import SESSION_COLUMN_ALIASES
from svdcurate.corpora.table_rows import COLUMNS
from svdcurate.errors import TableError
from svdcurate.io.console import format_list
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import normalize_column_name
from svdcurate.io.tables.reader import SHEET_COLUMN, drop_unused_rows, read_user_table
from svdcurate.io.tables.user_table import UserTable

logger = logging.getLogger(__name__)

COLUMN_ALIASES = {
    "file": COLUMNS["file"],
    "session_id": SESSION_COLUMN_ALIASES,
    "id": (),
    "utterance": COLUMNS["utterance"],
    "split": ("set", "subset", "part", "partition"),
    "fold": (),
    "label": ("class", "target", "y"),
}
_FOLD_COLUMN_PATTERN = re.compile(
    r"(cv|k|outer|inner|test|val|validation|crossvalidation)*(fold|cv)(id|no|nr|number|index)?\d*"
)
_SUBSET_ALIASES = {
    "training": "train",
    **dict.fromkeys(["valid", "validation", "dev"], "val"),
    **dict.fromkeys(["testing", "holdout"], "test"),
    "evaluation": "eval",
}


def read_columns(path: Path, *, has_text_ids: bool) -> UserTable:
    """Read the columns of COLUMN_ALIASES from `path`. All other columns are in `extra_columns`."""
    aliases = COLUMN_ALIASES
    if has_text_ids:
        aliases = aliases | {column: COLUMNS[column] for column in ("session_id", "speaker_id")}
    return read_user_table(path, aliases, keep_extra_columns=True)


def has_id_column(table: UserTable) -> bool:
    """Return whether `table` has any of ID_COLUMNS."""
    return any(column in table.cells for column in ID_COLUMNS)


def get_fold_columns(table: UserTable) -> list[str]:
    """Return the names of the columns other than `split` that assign rows to folds or subsets."""
    reserved_names = {
        *ID_COLUMNS,
        "speaker_id",
        "utterance",
        "label",
        "split",
        "key_path",
        "inferred_id",
    }
    return [column for column in table.cells if column not in reserved_names]


def detect_assignment_columns(table: UserTable) -> UserTable:
    """Add to `cells` each other column that is named like a fold or contains subset names."""
    detected_columns = {}
    for column, values in table.extra_columns.drop(columns=SHEET_COLUMN, errors="ignore").items():
        text = normalize_cells(values)
        key = normalize_column_name(column)
        subsets = set(_normalize_values(text)).intersection(STANDARD_SUBSETS)
        if _FOLD_COLUMN_PATTERN.fullmatch(key) or len(subsets) > 1:
            detected_columns[column] = text
        elif re.search("(?<!vocal)fold|split", key) and text.nunique() > 1:
            raise TableError(
                f"{table.name}: the column {column} may contain subsets or folds. If it does, "
                "rename it to split, fold or a name such as fold_1; otherwise remove it."
            )
    cells = pd.concat([table.cells, pd.DataFrame(detected_columns, table.cells.index)], axis=1)
    return drop_unused_rows(
        replace(
            table,
            cells=cells,
            extra_columns=table.extra_columns.drop(columns=list(detected_columns)),
        )
    )


def read_split_table(path: Path, *, has_text_ids: bool) -> UserTable:
    """Read a table that defines a complete split. Its subsets and folds may have any names."""
    table = detect_assignment_columns(read_columns(path, has_text_ids=has_text_ids))
    if table.cells.empty or not has_id_column(table):
        raise TableError(f"{path} needs rows with a column `session_id` or `file`.")
    return table


def normalize_assignment_columns(table: UserTable) -> UserTable:
    """Normalize the subset and fold names in a result of `read_split_table`, and validate them."""
    fold_columns = get_fold_columns(table)
    cells = table.cells.copy()
    if "split" in cells:
        table.reject_rows(cells["split"].isna(), "split", "Enter the row's subset.")
        cells["split"] = _normalize_values(cells["split"])
        needs_fold = cells["split"] == "train"
    elif fold_columns:
        is_unassigned = cells[fold_columns].isna().all(axis=1)
        table.reject_rows(is_unassigned, fold_columns[0], "Enter the row's fold.")
        needs_fold = pd.Series(True, cells.index)
    else:
        raise TableError(f"{table.name} has no column `split` or `fold`. Add one.")

    for column in fold_columns:
        cells[column] = _normalize_values(cells[column])
        _validate_fold_numbers(table, column, cells[column].dropna())
        rows_without_fold = cells.index[needs_fold & cells[column].isna()]
        if len(rows_without_fold):
            logger.warning(
                f"{table.name}: the audit of {column} skips rows where it is empty: "
                f"{format_list(rows_without_fold)}."
            )
    return replace(table, cells=cells)


def _normalize_values(values: pd.Series) -> pd.Series:
    """Lowercase subset and fold names, convert "1.0" to "1", and apply _SUBSET_ALIASES.

    eval becomes test if there is no test subset, or else val. Beside both, it is a separate subset.
    """
    text = values.str.casefold().str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    names = text.str.rstrip(".").replace(_SUBSET_ALIASES)
    for subset in ("test", "val"):
        if not (names == subset).any():
            return names.replace("eval", subset)
    return names


def _validate_fold_numbers(table: UserTable, column: str, folds: pd.Series) -> None:
    """Reject text among mostly numeric `folds`: a typo would count as an additional fold."""
    is_numeric = folds.str.fullmatch(r"-?\d+")
    if is_numeric.mean() > 0.5:
        table.reject_rows(
            ~is_numeric & ~folds.isin(STANDARD_SUBSETS), column, "Enter a fold number."
        )
