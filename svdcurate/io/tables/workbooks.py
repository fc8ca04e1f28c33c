"""Parsing workbooks (.xlsx, .xls, .xlsb and .ods) into grids of cells."""

from collections.abc import Sequence
from datetime import date, datetime
from enum import IntEnum
from itertools import batched, repeat
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
lazy import python_calamine as calamine

from svdcurate.errors import TableError
from svdcurate.io.console import format_list
from svdcurate.io.tables.cells import format_numbers
from svdcurate.io.tables.formats import validate_expanded_size
from svdcurate.io.tables.sheets import BATCH_ROW_COUNT, Sheet, drop_empty_rows
from svdcurate.io.tables.workbook_markup import (
    PERCENT_FORMAT,
    CellPosition,
    SheetMarkup,
    format_cell_reference,
    read_markup,
    validate_extent,
)

_ZIP_MAGIC = b"PK"
_ENCRYPTED_STREAM_NAME = "EncryptedPackage".encode("utf-16-le")
_ODS_MANIFEST = "META-INF/manifest.xml"
_NUMBERS_MEMBERS = {"Index/Document.iwa", "Index.zip"}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


class CellType(IntEnum):
    """The type in which a workbook stores a cell."""

    EMPTY = 0
    TEXT = 1
    NUMBER = 2
    BOOLEAN = 3
    DATE = 4


_CELL_TYPES = {
    type(None): CellType.EMPTY,
    int: CellType.NUMBER,
    float: CellType.NUMBER,
    bool: CellType.BOOLEAN,
    date: CellType.DATE,
    datetime: CellType.DATE,
}


def parse_workbook_sheets(file: BinaryIO, name: str) -> list[Sheet]:
    """Return the non-empty sheets of the workbook in `file`. Error cells are empty."""
    markups = _inspect_archive(file, name) if file.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC else {}
    for markup in markups.values():
        validate_extent(markup.end)
    file.seek(0)
    sheets = []
    try:
        with calamine.CalamineWorkbook.from_filelike(file) as workbook:
            for metadata in workbook.sheets_metadata:
                if metadata.visible != calamine.SheetVisibleEnum.Visible:
                    sheets.append(Sheet(pd.DataFrame(), metadata.name, hidden=True))
                elif metadata.typ == calamine.SheetTypeEnum.WorkSheet:
                    sheets.append(_read_sheet(workbook, metadata.name, markups.get(metadata.name)))
    except calamine.PasswordError as error:
        raise _build_encrypted_error(name) from error
    except calamine.CalamineError as error:
        file.seek(0)
        if _ENCRYPTED_STREAM_NAME in file.read():  # format detection discards the PasswordError
            raise _build_encrypted_error(name) from error
        raise ValueError(f"it is damaged, has a password or is not a workbook: {error}") from error
    return [sheet for sheet in sheets if sheet.hidden or not sheet.cells.empty]


def restore_stored_type(text: pd.Series, cell_types: pd.Series) -> pd.Series:
    """Return `text` as numbers, booleans or dates if all its cells are stored as such."""
    match list(set(cell_types.unique()) - {CellType.EMPTY}):
        case [CellType.NUMBER]:
            return text.astype("float64[pyarrow]").astype("float64").convert_dtypes()
        case [CellType.BOOLEAN]:
            return (text == "True").astype("boolean").mask(text.isna())
        case [CellType.DATE]:
            return pd.to_datetime(text, format="ISO8601")
    return text


def _inspect_archive(file: BinaryIO, name: str) -> dict[str, SheetMarkup]:
    """Validate the ZIP archive in `file`, and return the markup of its sheets."""
    with ZipFile(file) as archive:
        validate_expanded_size(sum(member.file_size for member in archive.infolist()), name)
        if _NUMBERS_MEMBERS.intersection(archive.namelist()):
            raise TableError(
                f"{name} is an Apple Numbers document. In Numbers, choose File > Export To > Excel."
            )
        if _ODS_MANIFEST in archive.namelist() and b"encryption-data" in archive.read(
            _ODS_MANIFEST
        ):
            raise _build_encrypted_error(name)
        if not _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            raise TableError(f"{name} is a ZIP archive, not a workbook. Extract the table.")
        return read_markup(archive)


def _build_encrypted_error(name: str) -> TableError:
    return TableError(f"{name} is encrypted. Save a copy without a password.")


def _read_sheet(
    workbook: calamine.CalamineWorkbook, title: str, markup: SheetMarkup | None
) -> Sheet:
    markup = markup or SheetMarkup()
    try:
        worksheet = workbook.get_sheet_by_name(title, load_merged_cells=True)
        merged_ranges = worksheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        worksheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
        merged_ranges = markup.merged_ranges
    if worksheet.start is None:
        return Sheet(pd.DataFrame(), title)
    cells, cell_types = _read_cells(worksheet, first_column=worksheet.start[1])
    for number_format, positions in markup.positions_by_format.items():
        _apply_number_format(cells, cell_types, number_format, positions)
    _fill_merged_cells(cells, cell_types, merged_ranges)
    cells = drop_empty_rows(cells.dropna(axis=1, how="all"))
    error = None
    if markup.uncached_formulas:
        references = format_list(list(map(format_cell_reference, markup.uncached_formulas)))
        error = (
            f"has formulas without a calculated value: {references}. "
            "Open it in Excel or LibreOffice, recalculate it and save it."
        )
    return Sheet(cells, title, cell_types=cell_types, error=error)


def _read_cells(
    worksheet: calamine.CalamineSheet, first_column: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the text and the type of each cell, by row number from 1 and column index."""
    text_batches = []
    type_batches = []
    # The rows start at the sheet's first row, and at its first non-empty column.
    for rows in batched(worksheet.iter_rows(empty_as_none=True), BATCH_ROW_COUNT, strict=False):
        texts = {}
        types = {}
        for index, values in enumerate(zip(*rows, strict=True), first_column):
            texts[index], types[index] = _format_values(values)
        text_batches.append(pd.DataFrame(texts))
        type_batches.append(pd.DataFrame(types))
    cells = pd.concat(text_batches)
    row_numbers = pd.RangeIndex(1, len(cells) + 1)
    return cells.set_axis(row_numbers), pd.concat(type_batches).set_axis(row_numbers)


def _format_values(values: Sequence[object]) -> tuple[pd.Series, np.ndarray]:
    """Return the text and the CellType of each of `values`."""
    types = np.fromiter(map(_CELL_TYPES.get, map(type, values), repeat(CellType.TEXT)), np.int8)
    objects = pd.Series(values, dtype=object)
    is_number = types == CellType.NUMBER
    text = objects.mask(is_number).astype("str")
    if is_number.any():
        text = text.mask(is_number, format_numbers(objects.where(is_number).astype("float64")))
    types[text == ""] = CellType.EMPTY
    return text.mask(types == CellType.EMPTY), types


def _apply_number_format(
    cells: pd.DataFrame, cell_types: pd.DataFrame, number_format: str, positions: list[CellPosition]
) -> None:
    """Replace the numbers at `positions` with their displayed text, such as 19% or 007."""
    for column, group in pd.DataFrame(positions, columns=["row", "column"]).groupby("column"):
        if column not in cells:
            continue
        is_formatted = cells.index.isin(group["row"] + 1) & (cell_types[column] == CellType.NUMBER)
        text = cells.loc[is_formatted, column]
        if number_format == PERCENT_FORMAT:
            text = (text.astype("float64") * 100).map("{:.15g}%".format).astype("str")
        else:
            text = text[text.str.isdigit()].str.zfill(len(number_format))
        cells.loc[text.index, column] = text
        cell_types.loc[text.index, column] = CellType.TEXT.value


def _fill_merged_cells(
    cells: pd.DataFrame,
    cell_types: pd.DataFrame,
    merged_ranges: list[tuple[CellPosition, CellPosition]],
) -> None:
    """Copy the value of each merged range to all its rows, in the range's first column."""
    source_indices: dict[int, np.ndarray] = {}
    for (first_row, column), (last_row, _) in merged_ranges:
        if column in cells:
            if column not in source_indices:
                source_indices[column] = np.arange(len(cells))
            source_indices[column][first_row : last_row + 1] = first_row
    for column, indices in source_indices.items():
        cells[column] = cells[column].array.take(indices)
        cell_types[column] = cell_types[column].array.take(indices)
