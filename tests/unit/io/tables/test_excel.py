"""Writing of workbooks, verified by reading them with openpyxl."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from svdcurate import UsageError
from svdcurate.io.tables.excel import write_workbook


def write_and_read_cell(value, path):
    write_workbook({"sheet": pd.DataFrame({"column": [value]})}, path)
    return load_workbook(path)["sheet"]["A2"]


def test_write_workbook_round_trips_all_dtypes(tmp_path, monkeypatch):
    monkeypatch.setattr("svdcurate.io.tables.excel._BATCH_CELLS", 7)
    table = pd.DataFrame(
        {
            "=title": ["=1+1", " <b>&ü\n007 ", None],
            "number": [1 / 3, -np.inf, np.nan],
            "count": pd.array([2**40, None, -1]),
            "flag": pd.array([True, None, False]),
            "day": pd.to_datetime(["2024-02-29 12:00", None, "1950-01-01 00:00"]),
            "nothing": None,
        }
    )
    path = tmp_path / "out.xlsx"
    write_workbook({"one": table, "empty": table.iloc[:0]}, path)
    workbook = load_workbook(path)
    assert list(workbook["one"].values) == [
        tuple(table.columns),
        ("=1+1", 1 / 3, 2**40, True, datetime(2024, 2, 29, 12), None),
        (" <b>&ü\n007 ", "-inf", None, None, None, None),
        (None, None, -1, False, datetime(1950, 1, 1), None),
    ]
    assert [workbook["one"][address].data_type for address in ("A1", "A2", "D2")] == ["s", "s", "b"]
    assert list(workbook["empty"].values) == [tuple(table.columns)]


def test_write_workbook_rejects_an_oversized_cell_and_leaves_no_file(tmp_path):
    with pytest.raises(UsageError, match="too large"):
        write_workbook({"one": pd.DataFrame({"text": ["x" * 40_000]})}, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    ["a\uffffb", "\ufffe", "a\x01b", "_x0041_", "{=1+1}", "https://example.org", "<r>&</r>", "007"],
)
def test_write_workbook_preserves_text(text, tmp_path):
    cell = write_and_read_cell(text, tmp_path / "out.xlsx")
    assert (unescape(cell.value), cell.data_type, cell.hyperlink) == (text, "s", None)


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("1899-06-15", "1899-06-15 00:00:00"),
        ("1900-01-01", "1900-01-01 00:00:00"),
        ("1900-02-28", "1900-02-28 00:00:00"),
        ("1900-03-01", datetime(1900, 3, 1)),
    ],
)
def test_write_workbook_preserves_early_dates(date, expected, tmp_path):
    assert write_and_read_cell(pd.Timestamp(date), tmp_path / "out.xlsx").value == expected
