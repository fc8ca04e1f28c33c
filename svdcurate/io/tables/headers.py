"""Finding the header of a sheet, and the data rows below it."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest

import pandas as pd

from svdcurate.errors import TableError
from svdcurate.io.console import format_list
from svdcurate.io.tables.cells import strip_cells
from svdcurate.io.tables.column_names import ColumnAliases, normalize_column_name
from svdcurate.io.tables.sheets import HEAD_ROW_COUNT, SEPARATORS, Sheet, SheetRow

logger = logging.getLogger(__name__)

_QUALTRICS_PATTERN = re.compile(r"""\{["']ImportId["']""")  # the last of three header rows
_MAX_HEADER_ROW_COUNT = 3


@dataclass(frozen=True)
class Header:
    """The column names of a sheet, and the numbers of the rows that they span."""

    names: list[str]
    first_row: int
    last_row: int


class HeaderMatcher:
    """Compares rows with the names and aliases of the requested columns."""

    def __init__(self, columns: ColumnAliases) -> None:
        self._keys = {
            normalize_column_name(alias)
            for column, aliases in columns.items()
            for alias in (column, *aliases)
        }

    def count_matches(self, row: SheetRow) -> int:
        """Return the number of distinct requested names in `row`."""
        return len(self._keys.intersection(map(normalize_column_name, row)))

    def score_rows(self, rows: Iterable[SheetRow]) -> int:
        """Return the highest number of matches in one of the first non-empty `rows`."""
        head = islice(filter(any, rows), HEAD_ROW_COUNT)
        return max(map(self.count_matches, head), default=0)

    def has_unsplit_header(self, sheet: Sheet) -> bool:
        """Return whether one cell of `sheet` holds a whole delimited header."""
        cells = (cell for row in sheet.head.values() for cell in row[:1])
        return self.score_rows(re.split(f"[{SEPARATORS}]", cell) for cell in cells) > 1

    def find_header(self, sheet: Sheet) -> Header:
        """Return the row with the most matches, combined with the rows that continue it."""
        rows = sheet.head
        number = max(rows, key=lambda candidate: self.count_matches(rows[candidate]))
        for last_row in range(number + 1, number + _MAX_HEADER_ROW_COUNT):
            if any(map(_QUALTRICS_PATTERN.match, rows.get(last_row, ()))):
                return Header(rows[number], number, last_row)
        for upper, lower in pairwise(rows):
            is_adjacent = number in (upper, lower) and lower == upper + 1
            if is_adjacent and self._is_continuation(rows[upper], rows[lower]):
                pairs = zip_longest(rows[upper], rows[lower], fillvalue="")
                return Header([second.strip() or first for first, second in pairs], upper, lower)
        return Header(rows[number], number, number)

    def _is_continuation(self, upper: list[str], lower: list[str]) -> bool:
        """Return whether both rows have requested names, and `lower` has no value below one."""
        if not (self.count_matches(upper) and self.count_matches(lower)):
            return False
        return all(
            second.strip() in ("", first.strip())
            for first, second in zip(upper, lower, strict=False)
            if self.count_matches([first])
        )


def extract_data_rows(
    sheet: Sheet, header: Header, location: str, *, skip_comments: bool
) -> pd.DataFrame:
    """Return the rows below `header`, except its repetitions, with one column for each name."""
    cells = sheet.cells
    if skip_comments:
        cells = cells[~cells.iloc[:, 0].str.startswith("# ")]
    if skipped_numbers := list(cells.loc[: header.first_row - 1].index):
        logger.warning(
            f"{location}: rows above the header are not read: {format_list(skipped_numbers)}."
        )
    cells = _drop_repeated_headers(cells.loc[header.last_row + 1 :], header.names)
    column_count = len(header.names)
    is_too_long = pd.Series(False, cells.index)
    for _, text in cells.iloc[:, column_count:].items():
        is_too_long |= strip_cells(text).fillna("") != ""
    if not is_too_long.any():
        return cells.iloc[:, :column_count]
    has_one_more_cell = cells.shape[1] == column_count + 1 and cells.iloc[:, -1].notna().all()
    if has_one_more_cell and _has_row_numbers(cells, sheet.separator):
        return cells.iloc[:, 1:]
    rows = list(cells.index[is_too_long])
    message = (
        f"{location}, row {rows[0]} has more cells than the header. "
        "Put quotes around text or numbers that contain the separator."
    )
    if has_one_more_cell:
        message += " If the first cells are R's row names, write it with row.names = FALSE."
    if len(rows) > 1:
        message += f"\n  Also rows {format_list(rows[1:])}."
    raise TableError(message)


def _has_row_numbers(cells: pd.DataFrame, separator: str | None) -> bool:
    """Return whether the first column has R's default row names, for which it writes no header."""
    first_column = cells.iloc[:, 0]
    if separator == ",":  # the additional cell may result from a decimal comma
        return False
    return first_column.is_unique and first_column.str.isdigit().all()


def _drop_repeated_headers(cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Drop the rows that equal `names`, as in concatenated files."""
    repetitions = cells[cells.iloc[:, 0].fillna("").str.endswith(names[0])]
    for index, name in enumerate(strip_cells(pd.Series(names, dtype="str"))):
        if repetitions.empty:
            return cells
        repetitions = repetitions[strip_cells(repetitions.iloc[:, index]).fillna("") == name]
    return cells.drop(index=repetitions.index)
