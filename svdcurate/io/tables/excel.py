"""Writing Excel workbooks, without converting strings to formulas, numbers or links."""

import io
import math
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
lazy from xlsxwriter import Workbook
lazy from xlsxwriter.worksheet import Worksheet

from svdcurate.errors import UsageError
from svdcurate.io.files import write_atomically

_MAX_ROWS = 1_048_575  # data rows, excluding the header
_MAX_COLUMNS = 16_384
_BATCH_CELLS = 1_000_000  # as text or Python objects, cells need many times their stored size
# Excel counts a 29 February 1900, and other programs do not: they disagree on earlier serial dates.
_MIN_SERIAL_DATE = datetime(1900, 3, 1)


def iterate_batches(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield consecutive row slices of `table`, each of about _BATCH_CELLS cells."""
    batch_size = _BATCH_CELLS // max(table.shape[1], 1) + 1
    for start in range(0, len(table), batch_size):
        yield table.iloc[start : start + batch_size]


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write a workbook to `path` atomically, with a sheet for each of `tables`."""
    content = io.BytesIO()
    with write_atomically(path) as temporary_path, TemporaryDirectory() as temporary_directory:
        options = {
            "constant_memory": True,
            "default_date_format": "yyyy-mm-dd h:mm:ss",
            "tmpdir": temporary_directory,
            "use_zip64": True,
        }
        with Workbook(content, options) as workbook:
            for sheet_name, table in tables.items():
                if not _write_sheet(workbook.add_worksheet(sheet_name), table):
                    raise UsageError(
                        f"{path}: the table is too large for a sheet. Write .csv or .parquet."
                    )
        temporary_path.write_bytes(content.getbuffer())


def _write_sheet(sheet: Worksheet, table: pd.DataFrame) -> bool:
    """Write the header and the rows. Return False if the table or a cell exceeds Excel's limits."""
    if len(table) > _MAX_ROWS or table.shape[1] > _MAX_COLUMNS:
        return False
    for row_index, row in enumerate(_iterate_rows(table)):
        for column_index, value in enumerate(row):
            if value is not None and _write_cell(sheet, row_index, column_index, value) != 0:
                return False
    return True


def _iterate_rows(table: pd.DataFrame) -> Iterator[list[object]]:
    """Yield the header and then each row, as Python objects with None for missing values."""
    yield [str(name) for name in table.columns]
    for batch in iterate_batches(table):
        values = batch.infer_objects().astype(object)
        yield from values.where(batch.notna(), None).to_numpy().tolist()


def _write_cell(sheet: Worksheet, row: int, column: int, value: object) -> int:
    """Write `value` by its type, never as a formula or a link. Return XlsxWriter's status code.

    Infinities, times with a zone and dates before _MIN_SERIAL_DATE are written as text.
    """
    if isinstance(value, bool):
        return sheet.write_boolean(row, column, value)
    if isinstance(value, int | float) and math.isfinite(value):
        return sheet.write_number(row, column, value)
    if isinstance(value, datetime) and value.tzinfo is None and value >= _MIN_SERIAL_DATE:
        return sheet.write_datetime(row, column, value)
    return sheet.write_string(row, column, str(value))
