"""Export of tables to CSV, JSON and Excel."""

import json

import pandas as pd
import pytest
from openpyxl import load_workbook

from svdcurate.io.tables.export import export_table
from tests.support.helpers import to_csv_bytes


def test_export_table_writes_strings_as_text_cells(tmp_path):
    path = tmp_path / "t.xlsx"
    texts = ["=1+1", "1.000", "007", "-2.5", "#N/A"]
    export_table(pd.DataFrame({"=id": texts, "value": [1.5, None, 3, 4, 5]}), path)
    sheet = load_workbook(path).active
    assert [cell.value for cell in sheet["A"]] == ["=id", *texts]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert [cell.value for cell in sheet["B"]] == ["value", 1.5, None, 3, 4, 5]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"a": ["-2.5", "-2+A1"]}, b'a\n"-2.5"\n"\'-2+A1"\n'),
        ({"file": ["=1+1"], "hnr": [-2.0]}, b'file,hnr\n"\'=1+1",-2\n'),
    ],
)
def test_write_csv_escapes_formulas_but_not_signed_numbers(columns, expected):
    assert to_csv_bytes(pd.DataFrame(columns)) == expected


@pytest.mark.parametrize("n_rows", [0, 1, 7])
def test_export_table_joins_json_batches_into_one_array(tmp_path, monkeypatch, n_rows):
    monkeypatch.setattr("svdcurate.io.tables.excel._BATCH_CELLS", 4)
    table = pd.DataFrame({"n": range(n_rows), "text": "ä]"})
    export_table(table, tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_bytes()) == table.to_dict("records")
