"""Collection of a table's errors, and parsing of dates."""

from dataclasses import replace

import pandas as pd
import pytest

from svdcurate.errors import TableError
from svdcurate.io.tables.dates import parse_dates
from svdcurate.io.tables.reader import parse_user_table

MAX_DATE = pd.Timestamp("2026-01-01")


def parse_table(text):
    return parse_user_table(text.encode(), "t.csv", dict.fromkeys(["id", "age", "date"], ()))


def test_collect_errors_raises_all_errors_once_from_the_outermost_context():
    table = parse_table("id,age,date\nx,1,2020-01-02\n2,old,soon\n3,young,\n")
    results = {}

    def parse_columns():
        with table.collect_errors():
            with table.collect_errors():
                results["id"] = table.parse_identifiers("id")
            results["age"] = replace(table).parse_numbers("age")
            table.reject_rows(results["age"].isna(), "age", "Second cause.")
            results["date"] = parse_dates(table, "date", max_date=MAX_DATE)
            table.require_columns("file")

    with pytest.raises(TableError) as error:
        parse_columns()
    assert str(error.value).splitlines() == [
        "t.csv, row 2: id is 'x'. Write a non-negative integer.",
        "t.csv, row 3: age is 'old'. Write a number, with one kind of decimal mark.",
        "  Also row 4: age is 'young'.",
        "t.csv, row 3: date is 'soon'. That is not a date. Write dates as YYYY-MM-DD.",
        "t.csv has no column file. Add it.",
    ]
    assert pd.DataFrame(results).count().tolist() == [2, 1, 1]


def test_reject_rows_limits_the_listed_rows():
    with pytest.raises(TableError, match=r"row 21: age is 'x'; and 1,980 more\.$"):
        parse_table("age\n" + "x\n" * 2000).parse_numbers("age")


@pytest.mark.parametrize("text", ["39686", "39686.75", "26AUG2008", "13439088000", "26.08.08"])
def test_parse_dates_reads_spreadsheet_sas_and_spss_dates(text):
    dates = parse_dates(parse_table(f"date\n{text}\n"), "date", max_date=MAX_DATE)
    assert dates.tolist() == [pd.Timestamp("2008-08-26")]
