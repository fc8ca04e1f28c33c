"""The `flags` column: how it is formatted and parsed, and the flags shared by all groups.

A flag is a member of a StrEnum whose value is the stored text. A value may contain one `{}`, the
placeholder for a detail. A cell of the column joins the flags of one recording with "; ".
"""

import re
from collections.abc import Iterable
from enum import StrEnum

lazy import pandas as pd

_SEPARATOR = "; "
_PLACEHOLDER = "{}"
_DETAIL_PATTERN = r"(?:[^;]|;\S)*"  # any text up to the next _SEPARATOR


class MeasurementFlag(StrEnum):
    """Flags of the measured interval, or of any feature group."""

    NO_STEADY_VOWEL = "no steady vowel found"
    UNCERTAIN_VOWEL = "may be another vowel"
    UNDEFINED_VALUES = "some measures are undefined for this signal"


def join_flags(flags: Iterable[str]) -> str:
    """Return the cell of the `flags` column that lists `flags`."""
    return _SEPARATOR.join(flags)


def format_flag(flag: StrEnum, details: pd.Series) -> pd.Series:
    """Return the text of `flag` with each of `details`, or null where the detail is null."""
    prefix, suffix = flag.split(_PLACEHOLDER)
    return prefix + details + suffix


def add_flag(
    table: pd.DataFrame, mask: pd.Series, flag: StrEnum, details: pd.Series | None = None
) -> None:
    """Append `flag` to the rows of `table` in `mask`, in place.

    A flag with a placeholder requires `details`, which are aligned with `table` by index.
    """
    text = flag.value if details is None else format_flag(flag, details)
    cells = table.loc[mask, "flags"] + _SEPARATOR + text
    table.loc[mask, "flags"] = cells.str.removeprefix(_SEPARATOR)


def remove_flag(table: pd.DataFrame, flag: StrEnum) -> None:
    """Remove `flag`, with any detail, from every row of `table`, in place."""
    pattern = re.compile(_build_pattern([flag], _DETAIL_PATTERN))
    cells = [
        join_flags(item for item in cell.split(_SEPARATOR) if not pattern.fullmatch(item))
        for cell in table["flags"]
    ]
    table["flags"] = pd.Series(cells, table.index, "str")


def add_detail_prefix(table: pd.DataFrame, flag: StrEnum, prefix: str) -> None:
    """Insert `prefix` before the detail of each `flag` in `table`, in place."""
    flag_start, _ = flag.split(_PLACEHOLDER)
    table["flags"] = table["flags"].str.replace(flag_start, flag_start + prefix, regex=False)


def has_flag(table: pd.DataFrame, *flags: StrEnum) -> pd.Series:
    """Return a mask of the rows of `table` that have any of `flags`, with any detail."""
    cells = table["flags"].drop_duplicates()  # few cells are distinct
    is_match = cells.str.contains(_build_pattern(flags, _DETAIL_PATTERN), na=False)
    return table["flags"].isin(cells[is_match])


def get_flag_details(table: pd.DataFrame, flag: StrEnum) -> pd.Series:
    """Return the detail of `flag` for the rows of `table` that have that flag."""
    cells = table.loc[has_flag(table, flag), "flags"]
    return cells.str.extract(_build_pattern([flag], f"({_DETAIL_PATTERN})"), expand=False)


def explode_flags(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table with the column `flags` and one row per flag, under the index of `table`."""
    cells = table.loc[table["flags"] != "", "flags"]
    return cells.str.split(_SEPARATOR).explode().astype("str").to_frame()


def _build_pattern(flags: Iterable[StrEnum], detail_pattern: str) -> str:
    """Return a regular expression that matches any of `flags` as a complete item of a cell."""
    alternatives = (detail_pattern.join(map(re.escape, flag.split(_PLACEHOLDER))) for flag in flags)
    return rf"(?:^|;)\s*(?:{'|'.join(alternatives)})\s*(?:;|$)"
