"""Parsing delimited text into a grid of cells."""

import codecs
import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, islice, zip_longest
lazy from _csv import Reader

import pandas as pd
import pyarrow as pa
import pyarrow.csv
lazy from charset_normalizer import CharsetMatch, from_bytes

from svdcurate.io.tables.cells import strip_cells
from svdcurate.io.tables.formats import MAX_TABLE_BYTES

SEPARATORS = ",;\t|"
HEAD_ROW_COUNT = 50  # the number of non-empty rows in which the header is searched
BATCH_ROW_COUNT = 4096
CELL_BYTES = 8  # the minimum memory of a cell
LEGACY_ENCODING = "Windows-1252"  # of all text that is not valid Unicode
_ENCODING_NAMES = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "utf_32": "UTF-32",
    "cp1252": LEGACY_ENCODING,
}
_SEPARATOR_LINE_PATTERN = re.compile(r'"?sep=([^\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)
_SPACE_SEPARATED_PATTERN = re.compile(r'"[^"\n]*" "')  # the default of R's write.table

type SheetRow = Sequence[object]


@dataclass(frozen=True)
class Sheet:
    """A worksheet, or the content of a CSV file."""

    # The non-empty rows as strings, by row number from 1. Cells past the end of a row are NaN.
    cells: pd.DataFrame
    title: str | None = None  # None for CSV
    hidden: bool = False
    cell_types: pd.DataFrame | None = None  # of a worksheet: the CellType of each cell
    error: str | None = None  # the cause and fix, if the sheet's values are unusable
    separator: str | None = None
    encoding: str | None = None

    @cached_property
    def head(self) -> dict[int, list[str]]:
        """Return the first HEAD_ROW_COUNT rows, by row number."""
        return _convert_to_rows(self.cells.head(HEAD_ROW_COUNT), is_text=self.title is None)

    @cached_property
    def rows(self) -> dict[int, list[str]]:
        """Return all rows, by row number."""
        return _convert_to_rows(self.cells, is_text=self.title is None)


def decode_text(data: bytes) -> str:
    """Decode `data` as UTF-8, UTF-16 or UTF-32 if it is valid as such, else as Windows-1252."""
    return str(_decode(data))


def split_rows(text: str, separator: str) -> Reader:
    """Return a CSV reader over `text`, with the delimiter `separator`."""
    return _create_reader(io.StringIO(text, newline=""), separator)


def parse_text_sheet(data: bytes, score_rows: Callable[[Iterable[SheetRow]], int]) -> Sheet:
    """Parse CSV `data` with its declared separator, or the one that maximizes `score_rows`."""
    content, encoding = _transcode_to_utf8(data)
    del data
    if b"\0" in content:
        raise ValueError("it has NUL bytes: it is damaged, or UTF-16 without a byte order mark")
    prefix = content[: csv.field_size_limit()].decode(errors="ignore")
    if declaration := _SEPARATOR_LINE_PATTERN.match(prefix):
        separator = declaration[1]
    elif _SPACE_SEPARATED_PATTERN.match(prefix):
        separator = " "
    else:
        separator = max(SEPARATORS, key=lambda candidate: score_rows(split_rows(prefix, candidate)))
    cells = _parse_cells(content, separator)
    if b'"' in content and any(text.str.contains("\n").any() for _, text in cells.items()):
        _validate_quotes(content, separator)
    cells = drop_empty_rows(cells.iloc[1:] if declaration else cells)
    return Sheet(cells, separator=separator, encoding=encoding)


def drop_empty_rows(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `cells` that have a visible character."""
    empty_rows = cells.index
    for _, text in cells.items():
        candidates = text if len(empty_rows) == len(text) else text.loc[empty_rows]
        empty_rows = empty_rows[strip_cells(candidates).fillna("") == ""]
        if empty_rows.empty:
            return cells
    return cells.drop(index=empty_rows)


def _decode(data: bytes) -> CharsetMatch:
    # Language statistics are unreliable on tables, and can misdetect UTF-8 as Windows-1252. These
    # options disable them, so only validity decides.
    match = from_bytes(
        data.removeprefix(codecs.BOM_UTF8),
        cp_isolation=list(_ENCODING_NAMES),
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        language_threshold=math.inf,
    ).best()
    if match is None:
        raise ValueError(
            "its encoding is unsupported: it is not text in UTF-8, UTF-16 or Windows-1252"
        )
    return match


def _transcode_to_utf8(data: bytes) -> tuple[bytes, str]:
    """Return `data` in UTF-8, and the name of its original encoding."""
    match = _decode(data)
    content = bytes(match.raw) if match.encoding == "utf_8" else str(match).encode()
    return content, _ENCODING_NAMES.get(match.encoding, match.encoding)


def _open_lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _create_reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> Reader:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _parse_cells(content: bytes, separator: str) -> pd.DataFrame:
    """Return all rows of `content`, by row number from 1."""
    reader = _create_reader(_open_lines(content), separator)
    head = list(islice(reader, HEAD_ROW_COUNT))
    head_size = sum(len(line.encode()) for line in islice(_open_lines(content), reader.line_num))
    tables = [_convert_to_arrow(head)]
    has_quotes = b'"' in content
    # Arrow's parser is several times as fast, but supports neither a space before an opening
    # quote nor rows of different lengths.
    if head_size < len(content) and not (has_quotes and f'{separator} "'.encode() in content):
        with suppress(pa.ArrowInvalid):
            body = pa.py_buffer(content).slice(head_size)
            tables.append(
                _parse_regular_rows(body, separator, len(head[-1]) or 1, has_quotes=has_quotes)
            )
    if len(tables) == 1:
        tables += map(_convert_to_arrow, batched(reader, BATCH_ROW_COUNT, strict=False))
    row_count = sum(table.num_rows for table in tables)
    _validate_cell_count(row_count * max(table.num_columns for table in tables))
    cells = pa.concat_tables(tables, promote_options="default").to_pandas()
    cells.index = pd.RangeIndex(1, row_count + 1)
    cells.columns = pd.RangeIndex(cells.shape[1])
    return cells


def _parse_regular_rows(
    body: pa.Buffer, separator: str, column_count: int, *, has_quotes: bool
) -> pa.Table:
    names = [str(index) for index in range(column_count)]
    return pyarrow.csv.read_csv(
        body,
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
        ),
    )


def _convert_to_arrow(rows: Sequence[list[str]]) -> pa.Table:
    _validate_cell_count(len(rows) * max(map(len, rows), default=0))
    columns = list(zip_longest(*rows)) or [(None,) * len(rows)]
    arrays = [pa.array(column, pa.large_string()) for column in columns]
    return pa.table(arrays, names=[str(index) for index in range(len(arrays))])


def _validate_cell_count(cell_count: int) -> None:
    if cell_count * CELL_BYTES > MAX_TABLE_BYTES:
        raise ValueError(f"its {cell_count:,} cells exceed 1 GB, the limit for a table")


def _validate_quotes(content: bytes, separator: str) -> None:
    """Raise ValueError if an unclosed quote merges the following rows into one cell."""
    row_count = 0
    try:
        for _ in _create_reader(_open_lines(content), separator, strict=True):
            row_count += 1
    except csv.Error as error:
        raise ValueError(f"row {row_count + 1} has an unclosed quote: {error}") from error


def _convert_to_rows(cells: pd.DataFrame, *, is_text: bool) -> dict[int, list[str]]:
    """Return the rows of `cells`. Only the rows of a worksheet are padded to one length."""
    rows = cells.to_numpy(dtype=object, na_value=None if is_text else "").tolist()
    return {
        number: [cell for cell in row if cell is not None]
        for number, row in zip(cells.index, rows, strict=True)
    }
