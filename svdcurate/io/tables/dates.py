"""Parsing of dates in the formats that users and spreadsheets write."""

import pandas as pd

from svdcurate.io.tables.user_table import UserTable

_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")
_SERIAL_PATTERN = r"^(\d{3,4}(?=(?:\.0+)?$)|\d{5})(?:[.,]\d+)?$"  # the fraction is the time of day
_SPSS_DAYS_TO_1970 = 141_428  # SPSS counts seconds from 1582-10-14
_DAY_SECONDS = 86_400
_MAX_YEAR = 2100  # a column with a larger number contains spreadsheet serial dates
_MONTH_PREFIXES = ["jan", "feb", "mar|mär|mrz", "apr", "may|mai", "jun", "jul", "aug", "sep",
                   "oct|okt", "nov", "dec|dez"]  # fmt: skip
_MONTH_NUMBER_BY_PATTERN = {
    f"^({prefixes})[a-zä]*$": str(number) for number, prefixes in enumerate(_MONTH_PREFIXES, 1)
}
_HINT = "Write dates as YYYY-MM-DD."


def parse_dates(table: UserTable, column: str, *, max_date: pd.Series | pd.Timestamp) -> pd.Series:
    """Return the dates in `column`, with NaT for empty cells. Raise TableError on an invalid date.

    A two-digit year is the latest matching year up to `max_date`. Dates with dots have the day
    first. With slashes or dashes, the column's values must determine the order of day and month.
    """
    with table.collect_errors():
        return _parse_dates(table, column, max_date)


def _parse_dates(table: UserTable, column: str, max_date: pd.Series | pd.Timestamp) -> pd.Series:
    text = table.cells[column].str.casefold().str.replace(r"[ t]\d\d?:\d\d.*$", "", regex=True)
    text = text.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    text = text.str.replace(r"^(\d\d?)([a-z]{3})(\d+)$", r"\1 \2 \3", regex=True)  # SAS and Stata
    fields = text.str.extract(r"^(\d+|[a-zä]+)\W+(\d+|[a-zä]+)\W+(\d+)$")
    first_field, second_field, third_field = (_parse_field(fields[index]) for index in range(3))

    is_year_first = fields[0].str.fullmatch(r"\d{4}")
    is_month_first = fields[0].str.isalpha()
    is_ambiguous = first_field.notna() & ~is_year_first & ~text.str.contains(r"[a-z.]")
    must_be_day_first = is_ambiguous & (first_field > 12)
    must_be_month_first = is_ambiguous & (second_field > 12)
    if must_be_month_first.any():
        table.reject_rows(must_be_day_first, column, f"Other rows have the month first. {_HINT}")
        first_field = first_field.mask(must_be_day_first)
        is_month_first |= is_ambiguous
    elif not must_be_day_first.any():
        depends_on_order = is_ambiguous & (first_field != second_field)
        table.reject_rows(depends_on_order, column, f"Day or month may be first. {_HINT}")
        first_field = first_field.mask(depends_on_order)

    year = first_field.where(is_year_first, third_field)
    month = first_field.where(is_month_first, second_field)
    day = third_field.where(is_year_first, second_field.where(is_month_first, first_field))
    max_year = pd.Series(max_date, index=text.index).dt.year
    year = year.mask(year < 100, max_year - (max_year - year) % 100)
    components = pd.DataFrame({"year": year, "month": month, "day": day})
    dates = pd.to_datetime(components.astype("float64"), errors="coerce")

    serial_days = pd.to_numeric(text.str.extract(_SERIAL_PATTERN)[0])
    if (serial_days > _MAX_YEAR).any():
        dates = dates.fillna(_SPREADSHEET_EPOCH + pd.to_timedelta(serial_days, unit="D"))
    spss_seconds = pd.to_numeric(text.where(text.str.fullmatch(r"1\d{10}")))
    dates = dates.fillna(
        pd.to_datetime(spss_seconds // _DAY_SECONDS - _SPSS_DAYS_TO_1970, unit="D")
    )
    table.reject_rows(dates.isna() & text.notna(), column, f"That is not a date. {_HINT}")
    return dates


def _parse_field(field: pd.Series) -> pd.Series:
    """Return the digits or month names in `field` as numbers, parsing each distinct value once."""
    values = field.dropna().drop_duplicates()
    numbers = pd.to_numeric(values.replace(_MONTH_NUMBER_BY_PATTERN, regex=True), errors="coerce")
    return field.map(numbers.set_axis(values)).astype("float64")
