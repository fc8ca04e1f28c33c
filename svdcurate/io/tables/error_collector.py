"""Collecting the errors of a user table into one message."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import pandas as pd

from svdcurate.errors import TableError

_MAX_LISTED_ROWS = 20  # for each column and cause
_MAX_LISTED_MESSAGES = 50
_MAX_VALUE_LENGTH = 60


class ErrorCollector:
    """Raises each error at once, or defers it to the end of the outermost `collect` context."""

    def __init__(self) -> None:
        self._is_collecting = False
        self._messages: list[str] = []
        self._invalid_cells: dict[tuple[str, Hashable], dict[str, pd.Series]] = {}

    @property
    def has_errors(self) -> bool:
        """Return whether any error is deferred."""
        return bool(self._messages or self._invalid_cells)

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Defer errors, and raise one TableError with all of them on exit."""
        if self._is_collecting:
            yield
            return
        self._is_collecting = True
        try:
            yield
        except TableError as error:
            if self.has_errors:
                self._messages.append(str(error))
            raise
        finally:
            # Deferred errors take precedence over an exception that their null cells caused.
            self._is_collecting = False
            self._raise_errors()

    def add_message(self, message: str) -> None:
        """Add an error that is not about single cells."""
        with self.collect():
            self._messages.append(message)

    def add_cells(self, table_name: str, values: pd.Series, cause: str) -> None:
        """Add `cause` for those cells in `values`, a subset of one column, that have no error."""
        with self.collect():
            values_by_cause = self._invalid_cells.setdefault((table_name, values.name), {})
            for reported_values in values_by_cause.values():
                values = values[~values.index.isin(reported_values.index)]
            if cause in values_by_cause:
                values = pd.concat([values_by_cause[cause], values])
            if not values.empty:
                values_by_cause[cause] = values

    def _raise_errors(self) -> None:
        messages = [
            _format_invalid_cells(table_name, values, cause)
            for (table_name, _), values_by_cause in self._invalid_cells.items()
            for cause, values in values_by_cause.items()
        ]
        messages += dict.fromkeys(self._messages)
        self._messages = []
        self._invalid_cells = {}
        if (omitted_count := len(messages) - _MAX_LISTED_MESSAGES) > 0:
            messages[_MAX_LISTED_MESSAGES:] = [f"{omitted_count:,} more errors are not listed."]
        if messages:
            raise TableError("\n".join(messages))


def _format_invalid_cells(table_name: str, values: pd.Series, cause: str) -> str:
    """Return the first cell of `values` with `cause`, and the other cells on a second line."""
    descriptions = [
        f"row {row}: {values.name} is {_format_value(value)}"
        for row, value in values.head(_MAX_LISTED_ROWS).items()
    ]
    if (omitted_count := len(values) - _MAX_LISTED_ROWS) > 0:
        descriptions.append(f"and {omitted_count:,} more")
    message = f"{table_name}, {descriptions[0]}. {cause}"
    if len(descriptions) > 1:
        message += f"\n  Also {'; '.join(descriptions[1:])}."
    return message


def _format_value(value: object) -> str:
    return "empty" if pd.isna([value])[0] else f"'{str(value)[:_MAX_VALUE_LENGTH]}'"
