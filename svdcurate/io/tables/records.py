"""Reading the formats that store column names and types: Parquet, JSON, SPSS, Stata and SAS."""

import json
import re
from collections.abc import Callable
from typing import Any, BinaryIO

import pandas as pd
import pyarrow.parquet as pq
lazy import pyreadstat

from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.formats import TableFormat, validate_expanded_size
from svdcurate.io.tables.parquet import split_into_column_batches
from svdcurate.io.tables.sheets import CELL_BYTES, decode_text

_WHITESPACE_PATTERN = re.compile(r"\s*")


def read_records(file: BinaryIO, table_format: TableFormat, name: str) -> pd.DataFrame:
    """Return the table in `file`, with named index levels as columns and rows numbered from 1."""
    if table_format is TableFormat.PARQUET:
        table = _read_parquet(file, name)
    elif table_format is TableFormat.JSON:
        table = _parse_json(decode_text(file.read()))
    else:
        table = _read_statistics_file(file, table_format, name)
    levels = [level for level in table.index.names if level is not None and level not in table]
    if levels:
        table = table.reset_index(levels)
    return table.set_axis(range(1, len(table) + 1))


def _read_parquet(file: BinaryIO, name: str) -> pd.DataFrame:
    parquet_file = pq.ParquetFile(file)
    metadata = parquet_file.metadata
    row_groups = map(metadata.row_group, range(metadata.num_row_groups))
    validate_expanded_size(sum(row_group.total_byte_size for row_group in row_groups), name)
    validate_expanded_size(metadata.num_rows * metadata.num_columns * CELL_BYTES, name)
    batches = [
        pd.read_parquet(file, columns=names, pre_buffer=False)
        for names in split_into_column_batches(parquet_file)
    ]
    return pd.concat(batches, axis=1)


def _parse_json(text: str) -> pd.DataFrame:
    """Parse an array of records, an object of columns, or JSON Lines."""
    decoder = json.JSONDecoder()
    text = text.strip()
    documents = []
    offset = 0
    while offset < len(text):
        document, offset = decoder.raw_decode(text, offset)
        documents.append(document)
        if whitespace := _WHITESPACE_PATTERN.match(text, offset):
            offset = whitespace.end()
    match documents:
        case [list(records)]:
            return pd.DataFrame(records, dtype=object)
        case [dict(columns)] if all(isinstance(value, list | dict) for value in columns.values()):
            return pd.DataFrame(columns, dtype=object)
    if not all(isinstance(document, dict) for document in documents):
        raise ValueError("each line of JSON Lines must be an object")
    return pd.DataFrame(map(_flatten_custom_fields, documents), dtype=object)


def _flatten_custom_fields(record: dict[str, object]) -> dict[str, object]:
    """Return `record` with the fields of its object `custom`, where Lhotse stores a study's own."""
    match record:
        case {"custom": dict(custom_fields), **standard_fields}:
            return custom_fields | standard_fields
    return record


def _read_statistics_file(file: BinaryIO, table_format: TableFormat, name: str) -> pd.DataFrame:
    """Return the table with value labels in place of codes, and NaN for user-missing values."""
    read_functions: dict[TableFormat, Callable[..., Any]] = {
        TableFormat.SPSS: pyreadstat.read_sav,
        TableFormat.STATA: pyreadstat.read_dta,
        TableFormat.SAS: pyreadstat.read_sas7bdat,
    }
    read_file = read_functions[table_format]
    try:
        _, metadata = read_file(file, metadataonly=True)
        row_size = sum(max(width, CELL_BYTES) for width in metadata.variable_storage_width.values())
        validate_expanded_size((metadata.number_rows or 0) * row_size, name)
        file.seek(0)
        table, metadata = read_file(file, dates_as_pandas_datetime=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from error
    for column, label_by_code in metadata.variable_value_labels.items():
        labels = table[column].map(label_by_code)
        if labels.notna().any():
            table[column] = labels.astype("str").fillna(normalize_cells(table[column]))
    return table
