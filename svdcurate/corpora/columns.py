"""Extra columns of a user's table, such as ratings.

They are included in releases, so only numbers and short categorical values are accepted.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.console import format_list
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import normalize_column_name
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.io.tables.user_table import UserTable

logger = logging.getLogger(__name__)

_MONTH_PATTERN = r"(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-zä]*\.?"
DATE_PATTERN = (
    r"(?i)\d{1,4}[-./]\d\d?[-./]\d{1,4}|\b\d\d?[-/]\d{4}\b|\b(?:19|20)\d\d-\d\d\b"
    rf"|\d\W{{0,2}}{_MONTH_PATTERN}\W{{0,2}}\d"
    rf"|\b{_MONTH_PATTERN}\W{{0,2}}(?:\d\d?\W+)?\d{{4}}\b"
)
NUMBER_PATTERN = r"[-−+]?(?:[\d.,]*\d)(?:[eE][-+]?\d+)?"
_CATEGORY_PATTERN = r"[^\W_][^=@\n]{0,23}|[+-]{1,3}"
_IDENTIFYING_NAME_PATTERN = re.compile(
    r"(^|_)(id|nr|\w*number|\w*nummer|age|alter|mrn|ssn|dob|zip"
    r"|plz|phone|telefon|e?mail|address|adresse|postcode|initials"
    r"|(sur|first|last|vor|nach)?name|date|\w*datum|birth\w*|geburt\w*)($|_)"
)
# An integer of five or more digits, or with a leading zero: an id, a postcode or an Excel date.
_ID_PATTERN = r"\d{5,}|0\d+"
_MISSING_CODES = (-9, -99, -999, -9999, 999, 9999)
_MAX_CATEGORIES = 20
_MAX_CATEGORY_WORDS = 3
_MAX_CODE_LENGTH = 2  # values of up to this many characters are codes, and cannot be names


def read_extra_columns(
    table: UserTable, requested_names: Sequence[str], speaker_ids: pd.Series
) -> tuple[pd.DataFrame, dict[str, ColumnSchema]]:
    """Return the values and schemas of the requested extra columns, with names in snake case.

    `speaker_ids` has the speaker of each row of `table`. Raise UsageError if a column is missing,
    and TableError if it may identify a speaker.
    """
    header_by_key = {normalize_column_name(header): header for header in table.extra_columns}
    values = {}
    schemas = {}
    for requested_name in requested_names:
        header = header_by_key.get(normalize_column_name(requested_name))
        if header is None:
            hint = format_unknown_value("extra column", requested_name, table.extra_columns)
            raise UsageError(f"{table.name}: {hint} Fix source.columns in params.yaml.")
        name = re.sub(r"[\W_]+", "_", requested_name.casefold()).strip("_")
        cells = normalize_cells(table.extra_columns[header])
        if violation := _find_privacy_violation(cells.dropna(), name, speaker_ids):
            table.report_error(
                f"{table.name}: the column {header} {violation}, but a release may contain only "
                "numbers and short categories. Fix the column, or remove it from source.columns in "
                "params.yaml."
            )
            continue
        is_numeric = _is_numeric(cells.dropna())
        if is_numeric:
            numbers = replace(table, cells=cells.to_frame(header)).parse_numbers(header)
            values[name] = mask_missing_codes(numbers, f"{table.name}, column {header}")
        else:
            values[name] = cells
        schemas[name] = ColumnSchema(
            dtype="float64" if is_numeric else "str",
            description="From the metadata table",
            unit="as given" if is_numeric else "none",
            nullable=True,
        )
    return pd.DataFrame(values, table.cells.index), schemas


def mask_missing_codes(numbers: pd.Series, location: str) -> pd.Series:
    """Replace _MISSING_CODES with NaN where they are far outside the range of the other `numbers`.

    That is a negative code in a non-negative column, or a code over twice the largest number.
    """
    is_code = numbers.isin(_MISSING_CODES)
    other_numbers = numbers[~is_code]
    is_below_range = (numbers < 0) & (other_numbers.min() >= 0)
    is_above_range = (numbers > 0) & (numbers > 2 * other_numbers.max())
    is_missing = is_code & (is_below_range | is_above_range)
    if is_missing.any():
        codes = format_list([f"{code:g}" for code in numbers[is_missing].unique()])
        logger.warning(f"{location}: reading these codes as missing values: {codes}.")
    return numbers.mask(is_missing)


def _is_numeric(cells: pd.Series) -> bool:
    return bool(cells.str.fullmatch(NUMBER_PATTERN).all())


def _find_privacy_violation(cells: pd.Series, name: str, speaker_ids: pd.Series) -> str | None:
    """Return why the non-null `cells` of the column `name` may identify a speaker, or None."""
    speaker_ids = speaker_ids[cells.index]
    has_date = cells.str.contains(DATE_PATTERN)
    if has_date.any():
        return f"has a date in row {has_date.idxmax()}"
    if _IDENTIFYING_NAME_PATTERN.search(name):
        return "has a header that suggests an id, a name, an age or a date"
    if not cells.empty:
        equals_speaker_id = cells.str.replace(r"[.,]0+$", "", regex=True) == speaker_ids
        if equals_speaker_id.mean() > 0.5:
            return "repeats the speaker's id"
    if _is_numeric(cells):
        is_id = cells.str.fullmatch(_ID_PATTERN)
        return f"has an id or a date in row {is_id.idxmax()}" if is_id.any() else None
    word_counts = cells.str.split().str.len()
    is_free_text = ~cells.str.fullmatch(_CATEGORY_PATTERN) | (word_counts > _MAX_CATEGORY_WORDS)
    if is_free_text.any():
        return f"has free text in row {is_free_text.idxmax()}"
    is_number = cells.str.fullmatch(NUMBER_PATTERN)
    is_word = cells.str.len() > _MAX_CODE_LENGTH
    if is_number.mean() > 0.5 and is_word.any():
        return f"has text among its numbers in row {is_number.idxmin()}"
    # A word that only one speaker has may be a name or a remark.
    is_unique_word = is_word & (speaker_ids.groupby(cells).transform("nunique") == 1)
    category_count = cells.nunique()
    if category_count > _MAX_CATEGORIES or cells[is_unique_word].nunique() > category_count / 2:
        return "has values that few speakers share, which may be ids or remarks"
    return None
