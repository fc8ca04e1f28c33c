"""Reading of user-supplied tables."""

import tracemalloc

import pandas as pd
import pytest

from svdcurate import SvdcurateError
from svdcurate.io.tables.reader import parse_user_table, read_user_table
from tests.support.helpers import make_workbook_bytes, pop_log_text

COLUMNS = {"id": ("name",), "value": ()}


def parse_table(content, **options):
    data = content.encode() if isinstance(content, str) else content
    return parse_user_table(data, "t.csv", COLUMNS, **options)


def test_parse_user_table_warns_about_unused_rows_columns_and_sheets(caplog):
    rows = [["My study"], ["id", "name", "value", "note"], [1, "x", 2], [None, None, None, "end"]]
    sheets = {"A": rows, "Legend": [["value", "in dB"]], "B": [["value", "id"], [4, 3]]}
    table = parse_table(make_workbook_bytes(sheets))
    assert table.cells.to_numpy().tolist() == [["1", "2"], ["3", "4"]]
    log_text = pop_log_text(caplog)
    for fragment in ("header are not read: 1.", "sheet Legend", "name, note.", "4 of sheet A."):
        assert fragment in log_text


def test_parse_user_table_skips_comments_only_on_request():
    text = "id,value\n# 1,2\n3,4\n"
    assert parse_table(text).cells["id"].tolist() == ["# 1", "3"]
    assert parse_table(text, skip_comments=True).cells["id"].tolist() == ["3"]


def test_parse_user_table_renames_duplicate_and_unnamed_extra_columns():
    table = parse_table("id,note,note,,\n1,a ,NA,c,\n", keep_extra_columns=True)
    expected = {"note": ["a "], "note_2": ["NA"], "column_4": ["c"]}
    assert table.extra_columns.to_dict("list") == expected


@pytest.mark.parametrize("file_format", ["parquet", "json"])
def test_parse_user_table_detects_the_format_and_preserves_dtypes(file_format):
    rows = pd.DataFrame({"id": [1, 2], "value": [0.1, None], "code": ["1.000", "007"], "n": [1, 2]})
    if file_format == "parquet":
        content = rows.set_index("id").to_parquet()
    else:
        content = rows.to_json(orient="records")
    table = parse_table(content, keep_extra_columns=True)
    assert table.parse_identifiers("id").tolist() == [1, 2]
    assert table.parse_numbers("value").fillna(-1).tolist() == [0.1, -1]
    assert table.extra_columns.to_dict("list") == {"code": ["1.000", "007"], "n": [1, 2]}


def test_parse_user_table_applies_percent_and_zero_padding_formats():
    rows = [["id", "value"], [7, 0.19], [8, 19]]
    table = parse_table(make_workbook_bytes({"A": rows}, {"A2": "000", "B2": "0%", "B3": '0"%"'}))
    assert table.cells["id"].tolist() == ["007", "8"]
    assert table.parse_numbers("value", is_percentage=True).tolist() == [19, 19]
    with pytest.raises(SvdcurateError, match="row 2: value is '19%'"):
        table.parse_numbers("value")


def test_parse_user_table_uses_little_memory_with_a_distant_formatted_cell():
    data = make_workbook_bytes({"A": [["id", "value"], [1, 2]]}, {"XFD20000": "0.0"})
    tracemalloc.start()
    table = parse_table(data)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(table.cells) == 1
    assert peak_bytes < 30e6


@pytest.mark.parametrize(
    ("text", "expected"),
    [("id;value\n1;1,234\n2;0,5\n", [1.234, 0.5]), ("id,value\n1,1.234\n", [1.234])],
)
def test_parse_numbers_infers_the_decimal_mark(text, expected):
    assert parse_table(text).parse_numbers("value").tolist() == expected


@pytest.mark.parametrize("text", ['id,value\n0.5,"1,234"\n', "id;value\n0,5;50.000\n"])
def test_parse_numbers_rejects_an_ambiguous_mark(text):
    with pytest.raises(SvdcurateError, match="decimals or thousands"):
        parse_table(text).parse_numbers("value")


def test_parse_identifiers_accepts_thousands_separators_unless_ambiguous():
    table = parse_table("id;value\n1.000;\n1.234;\n")
    assert table.parse_identifiers("id").tolist() == [1000, 1234]
    with pytest.raises(SvdcurateError, match="thousands or decimals"):
        parse_table("id,value\n1.000,\n7,\n").parse_identifiers("id")


@pytest.mark.parametrize("batch_cells", [1, 1000])
def test_read_user_table_preserves_parquet_floats_and_index(tmp_path, monkeypatch, batch_cells):
    monkeypatch.setattr("svdcurate.io.tables.parquet._BATCH_CELLS", batch_cells)
    path = tmp_path / "table.parquet"
    rows = pd.DataFrame({"file": ["a", "a"], "HNR": [1.234, None], "id": [7.0, 8.0]})
    rows.set_index("file").to_parquet(path)
    table = read_user_table(path, dict.fromkeys(["file", "hnr", "id"], ()), numeric_columns=["hnr"])
    assert table.cells["file"].tolist() == ["a", "a"]
    assert table.parse_numbers("hnr").fillna(0).tolist() == [1.234, 0]
    assert table.parse_identifiers("id").tolist() == [7, 8]
