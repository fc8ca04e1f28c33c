"""A user's table, and the parsing of its columns."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

import pandas as pd

from svdcurate.errors import TableError
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import ColumnAliases, find_column_indices
from svdcurate.io.tables.error_collector import ErrorCollector


@dataclass(frozen=True)
class UserTable:
    """The requested columns of a user's table, with methods that parse and validate them.

    `cells` has stripped strings, and NaN for empty cells. A column in `numeric_columns` that is
    stored as float64 keeps that dtype. The index is the row number in the file or, with several
    sheets, a string such as "3 of sheet Patients".
    """

    cells: pd.DataFrame
    name: str
    extra_columns: pd.DataFrame = field(default_factory=pd.DataFrame)  # not requested; unmodified
    encoding: str | None = None  # of a text file, such as "UTF-8" or "Windows-1252"
    errors: ErrorCollector = field(default_factory=ErrorCollector, repr=False, compare=False)

    def collect_errors(self) -> AbstractContextManager[None]:
        """Return a context that defers errors, and raises one TableError with all of them on exit.

        Inside it, the `parse_*` methods return null for invalid cells. Contexts nest, and tables
        derived with `dataclasses.replace` share them.
        """
        return self.errors.collect()

    def reject_rows(self, is_invalid: pd.Series, column: str, cause: str) -> None:
        """Report `cause` for the cells of `column` where `is_invalid` is true, if any.

        Raise TableError, unless `collect_errors` defers it. A cell keeps its first cause.
        """
        if is_invalid.any():
            rows = is_invalid.index[is_invalid.to_numpy(dtype=bool, na_value=False)]
            self.errors.add_cells(self.name, self.cells.loc[rows, column], cause)

    def report_error(self, message: str) -> None:
        """Raise TableError with `message`, unless `collect_errors` defers it."""
        self.errors.add_message(message)

    def require_columns(self, *columns: str) -> None:
        """Raise TableError if any of `columns` is missing, also in `collect_errors`."""
        if missing_columns := [column for column in columns if column not in self.cells]:
            raise TableError(f"{self.name} has no column {', '.join(missing_columns)}. Add it.")

    def find_extra_column(self, column: ColumnAliases) -> pd.Series | None:
        """Return the cells of the extra column that matches `column`, or None if there is none."""
        indices = find_column_indices(list(self.extra_columns), column, self.name)
        for index in indices.values():
            return normalize_cells(self.extra_columns.iloc[:, index])
        return None

    def parse_numbers(self, column: str, *, is_percentage: bool = False) -> pd.Series:
        """Return `column` as float64. It may have decimal points or decimal commas, but not both.

        With `is_percentage`, "19%" is 19.
        """
        if self.cells[column].dtype == "float64":
            return self.cells[column]
        text = self.cells[column].str.replace("−", "-")
        if is_percentage:
            text = text.str.replace(r"\s*%$", "", regex=True)
        decimal_mark = "." if text.str.contains(".", regex=False).any() else ","
        is_ambiguous = _has_ambiguous_mark(text, decimal_mark)
        if is_ambiguous.any() and not _uses_decimal_mark(text, decimal_mark):
            table_marks = self._find_decimal_marks() or {"."}
            if decimal_mark not in table_marks:
                cause = f"'{decimal_mark}' may mark decimals or thousands. Write 1234, or 1.2340."
                self.reject_rows(is_ambiguous, column, cause)
                text = text.mask(is_ambiguous)
        if decimal_mark == ",":
            text = text.str.replace(decimal_mark, ".")
        with suppress(ValueError):  # Arrow's parser is exact, and ten times as fast as pandas'
            return text.astype("float64[pyarrow]").astype("float64")
        is_invalid = pd.to_numeric(text, errors="coerce").isna() & text.notna()
        self.reject_rows(is_invalid, column, "Write a number, with one kind of decimal mark.")
        return text.mask(is_invalid).astype("float64")

    def parse_identifiers(self, column: str, *, allow_missing: bool = False) -> pd.Series:
        """Return `column` as Int64. Accept spreadsheet formats: 7.0, or 1,234 and 1.234 (1234)."""
        text = self.cells[column].str.lstrip("'")
        is_grouped = text.str.fullmatch("[1-9][0-9]{0,2}([.,' \u00a0\u202f][0-9]{3})+")
        is_ambiguous = text.str.fullmatch("[1-9][0-9]{0,2}[.,]000")
        if not (is_grouped & ~is_ambiguous).any():
            cause = "That may be thousands or decimals. Write digits only."
            self.reject_rows(is_ambiguous, column, cause)
            text = text.mask(is_ambiguous)
        text = text.mask(is_grouped, text.str.replace(r"\D", "", regex=True))
        text = text.str.replace(r"[.,]0+$", "", regex=True)
        is_invalid = ~text.str.fullmatch(r"[0-9]{1,15}")
        if allow_missing:
            is_invalid &= text.notna()
        self.reject_rows(is_invalid, column, "Write a non-negative integer.")
        return text.mask(is_invalid).astype("Int64")

    def parse_choices(self, column: str, choices: Mapping[str, object]) -> pd.Series:
        """Map the cells of `column` through `choices`, ignoring case. Empty cells are NaN."""
        text = (
            self.cells[column]
            .str.casefold()
            .str.strip("/")
            .str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
        )
        is_invalid = text.notna() & ~text.isin(list(choices))
        self.reject_rows(is_invalid, column, f"Valid: {', '.join(choices)}.")
        return text.map(choices)

    def _find_decimal_marks(self) -> set[str]:
        """Return the marks that are unambiguously decimal marks in any column."""
        texts = (normalize_cells(values) for _, values in self.cells.items())
        return {
            decimal_mark
            for text in texts
            for decimal_mark in ".,"
            if _uses_decimal_mark(text, decimal_mark)
        }


def _has_ambiguous_mark(text: pd.Series, mark: str) -> pd.Series:
    """Return a mask of the cells in which `mark` may be a thousands separator."""
    return text.str.fullmatch(f"-?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}")


def _uses_decimal_mark(text: pd.Series, mark: str) -> bool:
    """Return whether `mark` is unambiguously a decimal mark in any cell of `text`."""
    is_decimal = text.str.fullmatch(f"-?[0-9]*[{mark}][0-9]+%?")
    return (is_decimal & ~_has_ambiguous_mark(text, mark)).any()
