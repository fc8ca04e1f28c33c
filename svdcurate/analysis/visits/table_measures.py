"""Selection and parsing of the measures in a user's table of visits."""

import logging
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from svdcurate.analysis.check.measure_columns import get_aliases
from svdcurate.analysis.visits.measures import INDEX_MEASURES
from svdcurate.corpora.columns import NUMBER_PATTERN, mask_missing_codes
from svdcurate.corpora.table_rows import COLUMNS
from svdcurate.errors import TableError
from svdcurate.features.registry import get_feature_columns, get_feature_groups
from svdcurate.features.schemas import get_builtin_schema
from svdcurate.io.console import format_list
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import normalize_column_name
from svdcurate.io.tables.user_table import UserTable

logger = logging.getLogger(__name__)

# These feature groups describe the recording, or are only a model's input.
_NON_MEASURE_GROUPS = ("heard", "mfcc", "quality", "room", "screen")
_NON_MEASURE_PATTERN = re.compile(
    r"(?:^|_)(?:id|nr|number(?!_of)|age|alter|sex|gender|arm|group|gruppe|cohort|site|visit|session|take"
    r"|date|\w*datum|year|birth\w*|mrn|zip|plz|phone|percentile|unnamed|randomi[sz]ation)(?:$|_)"
    r"|^(?:no|index|row|order|column_\d+|label|class|treatment|condition|rater|room|mic\w*"
    r"|days?|weeks?|months?|time|n_periods|mfcc\w*|\w+_(?:start|end)_s|\w+_complete)$"
)
_MIN_NUMBER_FRACTION = 0.5  # of the non-empty cells of a measure; the others are errors


def find_measure_name(header: str) -> str:
    """Return the name of the feature or index that `header` spells, or else `header`."""
    key = normalize_column_name(re.sub("(?i)(in )?(%|percent)", "pct", header))
    return _get_names_by_key().get(key, header)


def is_user_measure(name: str) -> bool:
    """Return whether a user's numeric column `name` is a measure, and not an id, age or code."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).casefold().strip("_")
    return _NON_MEASURE_PATTERN.search(words) is None


def read_measures(table: UserTable, excluded_header: str | None = None) -> pd.DataFrame:
    """Return the measures among the extra columns of `table`, as floats.

    Log the other numeric columns. Raise TableError if there is no measure.
    """
    columns = {}
    other_headers = []
    for header, cells in table.extra_columns.items():
        name = find_measure_name(header)
        is_excluded = normalize_column_name(header) == normalize_column_name(excluded_header or "")
        if is_excluded or name in _get_non_measure_names():
            continue
        is_known = name in _get_names_by_key().values()
        cells = cells.astype("float64") if cells.dtype.kind in "iuf" else normalize_cells(cells)
        if not (is_known or _has_numbers(cells)):
            continue
        if name in columns:
            raise TableError(f"{table.name} has two columns of {name}. Remove {header}.")
        if is_known or is_user_measure(name):
            columns[name] = cells
        else:
            other_headers.append(header)
    if other_headers:
        logger.info(
            f"{table.name}: numeric columns that are no measures: {format_list(other_headers)}."
        )
    if not columns:
        raise TableError(f"{table.name} has no measure. Add a column of numbers for each.")
    measure_table = replace(table, cells=pd.DataFrame(columns))
    return pd.DataFrame({name: _parse_measure(measure_table, name) for name in columns})


def _has_numbers(cells: pd.Series) -> bool:
    if cells.dtype == "float64":
        return bool(cells.notna().any())
    is_number = cells.dropna().str.fullmatch(rf"{NUMBER_PATTERN}(?: ?(?:%|dB|Hz|s))?")
    return bool(is_number.mean() >= _MIN_NUMBER_FRACTION)


def _parse_measure(table: UserTable, name: str) -> pd.Series:
    """Return the column `name`, with NaN for missing-value codes and impossible values."""
    location = f"{table.name}, column {name}"
    values = mask_missing_codes(table.parse_numbers(name, is_percentage=True), location)
    is_impossible = np.isinf(values)
    column = get_feature_columns(get_feature_groups()).get(name)
    if column and column.possible:
        is_impossible |= values.notna() & ~values.between(*column.possible)
    if is_impossible.any():
        logger.warning(
            f"{location}: reading values that no voice gives as missing, in these rows: "
            f"{format_list(values.index[is_impossible])}."
        )
    return values.mask(is_impossible)


@cache
def _get_names_by_key() -> dict[str, str]:
    """Return the name of each voice feature and index, by each of its normalized spellings."""
    columns = get_feature_columns(get_feature_groups().keys() - _NON_MEASURE_GROUPS)
    names = [name for name, column in columns.items() if not column.group and is_user_measure(name)]
    return {
        normalize_column_name(spelling): name
        for name in (*names, *INDEX_MEASURES)
        for spelling in (name, *get_aliases(name))
    }


@cache
def _get_non_measure_names() -> frozenset[str]:
    """Return the columns of a metadata table and of svdcurate's outputs that are not measures."""
    names = {*COLUMNS, *get_feature_columns(get_feature_groups()), "released_as"}
    for schema_name in ("features", "indices"):
        names |= get_builtin_schema(schema_name).columns.keys()
    return frozenset(names.difference(_get_names_by_key().values()))
