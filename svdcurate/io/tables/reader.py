"""Reading user-supplied tables: delimited text, workbooks, Parquet, JSON, SPSS, Stata or SAS.

Every sheet, row and column is either returned to the caller or named in a warning.
"""

import csv
import io
import logging
import zlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd

from svdcurate.errors import TableError
from svdcurate.io.console import format_list
from svdcurate.io.paths import is_file
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import (
    ColumnAliases,
    find_column_indices,
    make_unique_column_name,
)
from svdcurate.io.tables.formats import (
    MAX_TABLE_BYTES,
    TableFormat,
    decompress_gzip,
    detect_format,
)
from svdcurate.io.tables.headers import HeaderMatcher, extract_data_rows
from svdcurate.io.tables.records import read_records
from svdcurate.io.tables.sheets import Sheet, parse_text_sheet
from svdcurate.io.tables.user_table import UserTable
from svdcurate.io.tables.workbooks import parse_workbook_sheets, restore_stored_type

logger = logging.getLogger(__name__)

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
USER_TABLE_SUFFIXES = (
    *_TEXT_SUFFIXES,
    *(f"{suffix}.gz" for suffix in _TEXT_SUFFIXES),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".sav", ".zsav", ".dta", ".sas7bdat"),
)
SHEET_COLUMN = "from_sheet"  # an extra column of a table that is read from several sheets
# "missing" is a valid reason for a correction, and "none" a valid name for a predicted class.
_FREE_TEXT_COLUMNS = {"reason", "prediction"}
_MIN_HEADER_MATCHES = 2  # a single matching cell may be in a legend
_MAX_LISTED_COLUMNS = 8
_PARSE_ERRORS = (
    csv.Error,
    BadZipFile,
    ParseError,
    zlib.error,
    EOFError,
    ValueError,
    KeyError,
    OSError,
    RuntimeError,
)


class NoHeaderError(TableError):
    """The file has none of the requested columns, so it may be an unrelated table."""


def read_user_table(
    path: Path,
    columns: ColumnAliases,
    *,
    skip_comments: bool = False,
    keep_extra_columns: bool = False,
    numeric_columns: Collection[str] = (),
) -> UserTable:
    """Read the table at `path` as `parse_user_table` does. `numeric_columns` may stay float64."""
    if not is_file(path):
        raise TableError(f"{path} is not a file. Check the path.")
    validate_table_size(path.stat().st_size, str(path))
    with path.open("rb") as file:
        table = _read_table(file, str(path), columns, skip_comments, numeric_columns)
    return table if keep_extra_columns else drop_unused_rows(table)


def parse_user_table(
    data: bytes,
    name: str,
    columns: ColumnAliases,
    *,
    skip_comments: bool = False,
    keep_extra_columns: bool = False,
) -> UserTable:
    """Parse the table in `data`, and return those of `columns` that it has.

    The header is the row near the top that matches the most `columns`, ignoring case and spacing.
    `skip_comments` skips rows that start with "# ". With `keep_extra_columns`, the caller handles
    the other columns: no warning names them, and rows with values only in them are kept.
    """
    table = _read_table(io.BytesIO(data), name, columns, skip_comments, numeric_columns=())
    return table if keep_extra_columns else drop_unused_rows(table)


def validate_table_size(size: int, name: str) -> None:
    """Raise TableError if `size`, in bytes, exceeds MAX_TABLE_BYTES."""
    if size > MAX_TABLE_BYTES:
        raise TableError(f"{name} is over 1 GB, the limit for a table. Split it.")


def drop_unused_rows(table: UserTable) -> UserTable:
    """Drop the rows with no value in a requested column. Warn about them and the extra columns."""
    unused_columns = table.extra_columns.columns.drop(SHEET_COLUMN, errors="ignore")
    if not unused_columns.empty:
        logger.warning(f"{table.name}: columns not used: {format_list(unused_columns)}.")
    is_empty = table.cells.isna().all(axis=1)
    if is_empty.any():
        rows = format_list(is_empty.index[is_empty])
        logger.warning(f"{table.name}: rows without a value to use: {rows}.")
    return replace(
        table, cells=table.cells[~is_empty], extra_columns=table.extra_columns[~is_empty]
    )


def _read_table(
    file: BinaryIO,
    name: str,
    columns: ColumnAliases,
    skip_comments: bool,
    numeric_columns: Collection[str],
) -> UserTable:
    try:
        raw_tables, encoding = _read_raw_tables(file, name, columns, skip_comments)
        partitions = [
            _partition_columns(table, name, columns, numeric_columns) for table in raw_tables
        ]
    except MemoryError as error:
        raise TableError(
            f"{name} does not fit in the available memory. Split it, or save it as Parquet."
        ) from error
    except _PARSE_ERRORS as error:
        raise TableError(
            f"{name} cannot be read as a table ({error}). Save it again as CSV in UTF-8, or .xlsx."
        ) from error
    cells = pd.concat([requested_cells for requested_cells, _ in partitions])
    extra_columns = pd.concat([extra_cells for _, extra_cells in partitions])
    if cells.columns.empty:
        raise _build_no_header_error(name, columns)
    object_columns = [column for column, values in cells.items() if values.dtype == object]
    cells = cells.astype(dict.fromkeys(object_columns, "str"))
    for column, values in extra_columns.items():
        if values.size:
            extra_columns[column] = _restore_stored_dtype(values)
    return UserTable(cells, name, extra_columns, encoding)


def _read_raw_tables(
    file: BinaryIO, name: str, columns: ColumnAliases, skip_comments: bool
) -> tuple[list[pd.DataFrame], str | None]:
    """Return the data rows of each sheet that has the header, and the encoding of a text file."""
    if detect_format(file, name) is TableFormat.GZIP:
        file = decompress_gzip(file, name)
    matcher = HeaderMatcher(columns)
    match table_format := detect_format(file, name):
        case TableFormat.TEXT | TableFormat.GZIP:
            sheets = [parse_text_sheet(file.read(), matcher.score_rows)]
        case TableFormat.WORKBOOK:
            sheets = parse_workbook_sheets(file, name)
        case _:
            return [read_records(file, table_format, name)], None
    selected_sheets = _select_sheets(sheets, name, columns)
    tables = []
    for sheet in selected_sheets:
        location = name if len(sheets) == 1 else f"{name}, sheet {sheet.title}"
        table = _extract_table(sheet, location, columns, skip_comments)
        if len(selected_sheets) > 1:
            table.insert(0, SHEET_COLUMN, sheet.title, allow_duplicates=True)
            table.index = table.index.astype("str") + f" of sheet {sheet.title}"
        tables.append(table)
    return tables, sheets[0].encoding


def _select_sheets(sheets: list[Sheet], name: str, columns: ColumnAliases) -> list[Sheet]:
    """Return the visible sheets that have the header, and warn about the others."""
    matcher = HeaderMatcher(columns)
    scores = [matcher.score_rows(sheet.head.values()) for sheet in sheets]
    min_score = min(_MIN_HEADER_MATCHES, max([1, *scores]))
    selected_sheets = []
    for sheet, score in zip(sheets, scores, strict=True):
        if score >= min_score:
            selected_sheets.append(sheet)
        elif sheet.hidden:
            logger.warning(f"{name}: sheet {sheet.title} is hidden, and is not read.")
        elif any(scores):
            logger.warning(f"{name}: sheet {sheet.title} has no matching header, and is not read.")
        elif sheet.error:
            raise TableError(f"{name}, sheet {sheet.title} {sheet.error}")
        elif matcher.has_unsplit_header(sheet):
            raise TableError(
                f"{name} has each row in a single cell. In Excel, split the rows with "
                "Data > Text to Columns, and save it."
            )
    if not selected_sheets:
        raise _build_no_header_error(name, columns)
    return selected_sheets


def _extract_table(
    sheet: Sheet, location: str, columns: ColumnAliases, skip_comments: bool
) -> pd.DataFrame:
    """Return the data rows of `sheet` under their names. Extra columns have their stored type."""
    if sheet.error:
        raise TableError(f"{location} {sheet.error}")
    header = HeaderMatcher(columns).find_header(sheet)
    table = extract_data_rows(sheet, header, location, skip_comments=skip_comments)
    if sheet.cell_types is not None:
        requested_indices = find_column_indices(header.names, columns, location).values()
        for label in table.columns.delete(list(requested_indices)):
            cell_types = sheet.cell_types.loc[table.index, label]
            table[label] = restore_stored_type(table[label], cell_types)
    return table.set_axis(header.names, axis=1)


def _partition_columns(
    table: pd.DataFrame, name: str, columns: ColumnAliases, numeric_columns: Collection[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the requested columns, and all other columns that have a name or a value."""
    indices = find_column_indices(list(table.columns), columns, name)
    extra_columns: dict[str, pd.Series] = {}
    for index, (label, values) in enumerate(table.items()):
        if index in indices.values():
            continue
        if str(label) or normalize_cells(values).notna().any():
            column = make_unique_column_name(str(label) or f"column_{index + 1}", extra_columns)
            extra_columns[column] = values
    cells = {}
    for column, index in indices.items():
        values = table.iloc[:, index]
        is_numeric = column in numeric_columns and values.dtype == "float64"
        is_free_text = column in _FREE_TEXT_COLUMNS
        cells[column] = values if is_numeric else normalize_cells(values, is_free_text=is_free_text)
    return pd.DataFrame(cells, table.index, copy=False), pd.DataFrame(extra_columns, table.index)


def _restore_stored_dtype(column: pd.Series) -> pd.Series:
    """Return `column` as numbers, booleans or dates if the file stores these, else as strings."""
    if column.dtype == "str":
        return column
    converted_column = column if column.dtype.kind == "f" else column.convert_dtypes()
    return converted_column if converted_column.dtype.kind in "iufbM" else column.astype("str")


def _build_no_header_error(name: str, columns: Iterable[str]) -> NoHeaderError:
    names = ", ".join(list(columns)[:_MAX_LISTED_COLUMNS])
    return NoHeaderError(f"{name} has no header row with any of these columns: {names}. Add one.")
