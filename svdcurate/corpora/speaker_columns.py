"""The columns of a user's table that describe a speaker: sex, age and birth date."""

import logging
from dataclasses import replace

import pandas as pd

from svdcurate.corpora.labels import mask_missing_labels
from svdcurate.corpora.speakers import (
    LAST_TWO_DIGIT_YEAR,
    MAX_AGE_YEARS,
    SEX_BY_SPELLING,
    UNSPECIFIED_SEX_SPELLINGS,
    compute_age,
)
from svdcurate.io.console import format_list
from svdcurate.io.tables.dates import parse_dates
from svdcurate.io.tables.user_table import UserTable

logger = logging.getLogger(__name__)

# A top-coded age: 89+, >89, >=90 or "90 or older".
_AGE_BOUND_PATTERN = r"(?i)(?:(?:>=?|≥|over) ?\d+|\d+ ?(?:\+|plus|(?:or|and) (?:older|over|above)))"
_AGE_INTERVAL_PATTERN = r"(?i)(?:(?:<=?|≤|under) ?\d{1,2}|\d{1,2} ?(?:-|–|to) ?\d{2,3})"
_MIN_TOP_CODED_AGE = 80  # a lower bound below this says too little to match speakers by age
_AGE_UNIT_PATTERN = r"(?i)([\d+]) ?(?:y|yrs?|years?|j|jahre)\.?$"
# The day 0 or 1 of spreadsheets and databases, which they write for an empty date.
_PLACEHOLDER_BIRTH_DATES = pd.to_datetime(["1899-12-30", "1899-12-31", "1900-01-01"])
_MAX_LISTED_CONFLICTS = 20


def read_sexes(table: UserTable, speaker_ids: pd.Series) -> pd.Series:
    """Return "female", "male" or null for each row. A sex holds for all rows of its speaker."""
    if "sex" not in table.cells:
        return pd.Series(None, table.cells.index, "str")
    spellings = mask_missing_labels(table.cells["sex"]).str.lower()
    is_unspecified = spellings.isin(list(UNSPECIFIED_SEX_SPELLINGS))
    sexes = spellings.map(SEX_BY_SPELLING).astype("str")
    with table.collect_errors():
        table.reject_rows(
            spellings.notna() & sexes.isna() & ~is_unspecified,
            "sex",
            "Write female, male or other, or leave it empty.",
        )
        return _broadcast_to_speaker(table, "sex", sexes, speaker_ids)


def read_ages(table: UserTable, keys: pd.DataFrame) -> pd.Series:
    """Return each row's age in years: its session's `age`, or else from `birth_date` and `date`.

    `keys` is the result of `read_session_keys`.
    """
    speaker_ids = keys["speaker_id"]
    recording_dates = pd.to_datetime(keys["recording_date"])
    # The speaker's earliest recording determines the century of a two-digit year in all its rows.
    earliest_dates = recording_dates.groupby(speaker_ids.fillna("")).transform("min")
    max_birth_dates = earliest_dates.where(speaker_ids.notna(), recording_dates)
    birth_dates = read_full_dates(
        table, "birth_date", max_date=max_birth_dates.fillna(LAST_TWO_DIGIT_YEAR)
    )
    birth_dates = birth_dates.mask(birth_dates.isin(_PLACEHOLDER_BIRTH_DATES))
    speaker_birth_dates = _broadcast_to_speaker(table, "birth_date", birth_dates, speaker_ids)
    computed_ages = compute_age(recording_dates, speaker_birth_dates)
    is_invalid = computed_ages.notna() & ~computed_ages.between(0, MAX_AGE_YEARS)
    cause = f"The age must be 0 to {MAX_AGE_YEARS} years. Fix date or birth_date."
    table.reject_rows(is_invalid & birth_dates.notna(), "birth_date", cause)
    table.reject_rows(is_invalid & birth_dates.isna(), "date", cause)
    declared_ages = _read_declared_ages(table)
    session_ages = declared_ages.groupby(keys["session_key"].fillna("")).transform("first")
    session_ages = session_ages.where(keys["session_key"].notna())
    return declared_ages.fillna(session_ages).fillna(computed_ages.mask(is_invalid))


def read_full_dates(
    table: UserTable, column: str, *, max_date: pd.Series | pd.Timestamp
) -> pd.Series:
    """Return the dates in `column` as `parse_dates` does. Reject a year without a month and day."""
    cells = mask_missing_labels(table.cells[column])
    if cells.isna().all():
        return pd.Series(pd.NaT, cells.index, "datetime64[us]")
    is_year = cells.str.fullmatch(r"\d{4}")
    table.reject_rows(is_year, column, "Specify the full date as YYYY-MM-DD, or leave it empty.")
    date_table = _replace_column(table, column, cells.mask(is_year))
    return parse_dates(date_table, column, max_date=max_date)


def parse_cells_as_numbers(table: UserTable, column: str, cells: pd.Series) -> pd.Series:
    """Return `cells`, which replace those of `column`, as `table.parse_numbers` parses them."""
    return _replace_column(table, column, cells).parse_numbers(column)


def reject_conflicts(
    table: UserTable, column: str, values: pd.Series, groups: pd.Series, cause: str
) -> None:
    """Reject each row whose value differs from the first non-null one in its group.

    `values` are parsed from `column`. `cause` is a format string with the fields `group`, and `row`
    for the row of the first value.
    """
    is_known = values.notna() & groups.notna()
    values = values[is_known]
    groups = groups[is_known]
    is_conflicting = values != values.groupby(groups).transform("first")
    conflicting_groups = groups[is_conflicting].unique()
    with table.collect_errors():
        for group in conflicting_groups[:_MAX_LISTED_CONFLICTS]:
            is_member = groups == group
            is_invalid = (is_conflicting & is_member).reindex(table.cells.index, fill_value=False)
            table.reject_rows(is_invalid, column, cause.format(group=group, row=is_member.idxmax()))
        is_unlisted = is_conflicting & groups.isin(conflicting_groups[_MAX_LISTED_CONFLICTS:])
        table.reject_rows(
            is_unlisted.reindex(table.cells.index, fill_value=False),
            column,
            "It conflicts with an earlier row in the same way.",
        )


def _read_declared_ages(table: UserTable) -> pd.Series:
    """Return the column `age`, with the bound for a top-coded age and null for a missing code."""
    cells = mask_missing_labels(table.cells["age"])
    cells = cells.str.replace(_AGE_UNIT_PATTERN, r"\1", regex=True)
    is_bound = cells.str.fullmatch(_AGE_BOUND_PATTERN)
    is_interval = cells.str.fullmatch(_AGE_INTERVAL_PATTERN)
    ages = parse_cells_as_numbers(table, "age", cells.mask(is_bound | is_interval))
    if is_bound.any():
        bounds = cells[is_bound].str.replace(r"\D", "", regex=True).astype("float64")
        bounds += cells[is_bound].str.match(r"(?i)> ?\d|over")
        ages = ages.fillna(bounds.where(bounds >= _MIN_TOP_CODED_AGE))
    if (is_imprecise := (is_bound | is_interval) & ages.isna()).any():
        logger.warning(
            f"{table.name}: age is only a bound or a range, and is read as unknown, in these rows: "
            f"{format_list(cells.index[is_imprecise])}."
        )
    is_invalid = ages.notna() & ~ages.between(0, MAX_AGE_YEARS)
    table.reject_rows(is_invalid, "age", f"The age must be 0 to {MAX_AGE_YEARS} years, or empty.")
    return ages.mask(is_invalid)


def _broadcast_to_speaker(
    table: UserTable, column: str, values: pd.Series, speaker_ids: pd.Series
) -> pd.Series:
    """Fill the nulls in `values` from other rows of the same speaker. Reject conflicting values."""
    if values.isna().all() or speaker_ids.isna().all():
        return values
    cause = "Row {row} has a different value for speaker {group}. Fix one of the rows."
    reject_conflicts(table, column, values, speaker_ids, cause)
    return values.groupby(speaker_ids).transform("first").fillna(values)


def _replace_column(table: UserTable, column: str, cells: pd.Series) -> UserTable:
    return replace(table, cells=table.cells.assign(**{column: cells}))
