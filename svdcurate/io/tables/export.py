"""Export of tables to Parquet, CSV, JSON, Excel or a terminal."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow import csv
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.files import write_atomically
from svdcurate.io.tables.excel import iterate_batches, write_workbook

EXPORT_SUFFIXES = (".parquet", ".csv", ".json", ".xlsx")
_FORMULA_PREFIX_PATTERN = r"[=+\-@\t\r]"
_SIGNED_NUMBER_PATTERN = r"-|[+-][0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?%?"  # not a formula
_MAX_TERMINAL_ROWS = 200


def validate_output_suffix(
    path: Path | None, valid_suffixes: Sequence[str] = EXPORT_SUFFIXES
) -> None:
    """Raise UsageError if the suffix of `path` is unsupported. Call it before computing."""
    if path is not None and path.suffix.lower() not in valid_suffixes:
        message = format_unknown_value("output format", path.suffix, valid_suffixes)
        raise UsageError(f"{path}: {message}")


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """Write `table` as CSV, escaping strings that a spreadsheet would evaluate as formulas."""
    header = pd.DataFrame(columns=escape_formulas(table.columns.to_series()))
    file.write(header.to_csv(index=False, lineterminator="\n").encode())
    escaped_columns = {
        name: escape_formulas(column)
        for name, column in table.items()
        if pd.api.types.is_string_dtype(column)
    }
    # Arrow writes a large table ten times as fast as pandas, and in batches.
    arrow_table = pa.Table.from_pandas(table.assign(**escaped_columns), preserve_index=False)
    csv.write_csv(arrow_table, file, csv.WriteOptions(include_header=False))


def _write_json(table: pd.DataFrame, file: BinaryIO) -> None:
    """Write `table` as one JSON array of objects, serializing it in batches."""
    file.write(b"[")
    for index, batch in enumerate(iterate_batches(table)):
        text = batch.to_json(
            orient="records", indent=1, force_ascii=False, double_precision=15, date_format="iso"
        )
        if index > 0:
            file.write(b",")
        file.write(text[1:-1].rstrip().encode())  # without the batch's brackets
    file.write(b"\n]")


def escape_formulas(text: pd.Series) -> pd.Series:
    """Prefix an apostrophe to each string that a spreadsheet would evaluate as a formula."""
    text = text.astype("str")
    is_signed_number = text.str.fullmatch(_SIGNED_NUMBER_PATTERN)
    is_formula = text.str.match(_FORMULA_PREFIX_PATTERN) & ~is_signed_number
    return text.mask(is_formula, "'" + text) if is_formula.any() else text


def unescape_formulas(text: pd.Series) -> pd.Series:
    """Remove the apostrophes that `escape_formulas` added."""
    return text.str.replace(f"^'({_FORMULA_PREFIX_PATTERN})", r"\1", regex=True)


def export_table(table: pd.DataFrame, path: Path) -> None:
    """Write `table` atomically, in the format that the suffix of `path` specifies."""
    validate_output_suffix(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        write_workbook({"svdcurate": table}, path)
        return
    with write_atomically(path) as temporary_path:
        if suffix == ".parquet":
            table.to_parquet(temporary_path, index=False)
        else:
            write_rows = _write_json if suffix == ".json" else write_csv
            with temporary_path.open("wb") as file:
                write_rows(table, file)


def print_table(table: pd.DataFrame, summary_columns: Sequence[str]) -> None:
    """Print `summary_columns` if stdout is a terminal, and otherwise the entire table as CSV."""
    if not sys.stdout.isatty():
        write_csv(table, sys.stdout.buffer)
        sys.stdout.flush()
        return

    preview = table[[name for name in summary_columns if name in table]].head(_MAX_TERMINAL_ROWS)
    rich_table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name, column in preview.items():
        is_numeric = pd.api.types.is_numeric_dtype(column)
        rich_table.add_column(
            name.replace("_", " "), justify="right" if is_numeric else "left", overflow="fold"
        )
    for row in preview.itertuples(index=False):
        rich_table.add_row(*(Text(_format_cell(value)) for value in row))
    if preview.shape != table.shape:
        rich_table.caption = (
            f"{len(preview):,} of {len(table):,} rows, "
            f"{preview.shape[1]} of {table.shape[1]} columns; -o FILE writes all"
        )
    Console().print(rich_table)


def _format_cell(value: object) -> str:
    if pd.isna(value):
        return "–"
    text = f"{value:.2f}" if isinstance(value, float) else str(value)
    return "".join(character if character.isprintable() else "?" for character in text)
