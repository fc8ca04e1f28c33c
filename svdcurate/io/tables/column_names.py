"""Matching the header of a user table with the requested columns."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from svdcurate.errors import TableError

_SEPARATOR_PATTERN = re.compile(r"[\W_]+")

# The alternative names of each requested column, in order of preference.
type ColumnAliases = Mapping[str, Collection[str]]


def make_unique_column_name(name: str, existing_names: Collection[str]) -> str:
    """Return the first of `name`, `name_2`, `name_3` and so on that is not in `existing_names`."""
    candidate = name
    number = 1
    while candidate in existing_names:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def normalize_column_name(name: object) -> str:
    """Return the letters and digits of `name`, case-folded, for matching."""
    return _SEPARATOR_PATTERN.sub("", unicodedata.normalize("NFC", str(name))).casefold()


def find_column_indices(
    header: Sequence[object], columns: ColumnAliases, name: str
) -> dict[str, int]:
    """Return the index of each of `columns` that is in `header`. Raise if one occurs twice."""
    header_keys = [normalize_column_name(cell) for cell in header]
    indices = {}
    for column, aliases in columns.items():
        for key in map(normalize_column_name, (column, *aliases)):
            if key not in header_keys:
                continue
            index = header_keys.index(key)
            if header_keys.count(key) > 1:
                raise TableError(f"{name} has two columns named {header[index]}. Remove one.")
            indices[column] = index
            break
    return indices
