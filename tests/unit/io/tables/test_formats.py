"""Reading of tables as different programs export them."""

import csv
import gzip
import io
import json
import struct
from datetime import date
from zipfile import ZipFile

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from svdcurate.errors import TableError
from svdcurate.io.tables.reader import parse_user_table
from svdcurate.io.tables.sheets import HEAD_ROW_COUNT, parse_text_sheet
from tests.support.helpers import make_workbook_bytes, pop_log_text

COLUMNS = dict.fromkeys(["file", "age", "sex"], ())
EXPECTED = {"file": ["a", "b"], "age": ["30", "41"]}
ROWS = [["file", "age"], ["a", 30], ["b", 41]]
CSV = "file,age\na,30\nb,41\n"
JSON_LINES = '{"file": "a", "age": 30}\n\n{"file": "b", "age": 41}\n'


def parse_table(content):
    data = content.encode() if isinstance(content, str) else content
    return parse_user_table(data, "t", COLUMNS, keep_extra_columns=True)


def parse_cells(content):
    return parse_table(content).cells.fillna("").to_dict("list")


def make_zip(members):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_xlsx(edit_sheet, **options):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, **options}) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(ROWS):
            sheet.write_row(index + 1, 1, row)
        edit_sheet(sheet)
    return buffer.getvalue()


def make_compound_file(stream_name, content):
    """Return an OLE compound file (MS-CFB) with one stream of eight sectors."""
    free, end_of_chain, fat_sector = -1, -2, -3

    def pack_entry(name, entry_type, child, start_sector, size):
        encoded_name = f"{name}\0".encode("utf-16-le")
        fields = (len(encoded_name), entry_type, 1, free, free, child, start_sector, size)
        return struct.pack("<64sHBB3i36xiQ", encoded_name, *fields)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 62, 3, 0xFFFE, 9, 6)
    header += struct.pack("<10i", 0, 1, 1, 0, 4096, end_of_chain, 0, end_of_chain, 0, 0)
    allocation_table = struct.pack("<10i", fat_sector, end_of_chain, *range(3, 10), end_of_chain)
    directory = pack_entry("Root Entry", 5, 1, end_of_chain, 0)
    directory += pack_entry(stream_name, 2, free, 2, 4096)
    sectors = header.ljust(512, b"\xff") + allocation_table.ljust(512, b"\xff")
    return sectors + directory.ljust(512, b"\0") + content.ljust(4096, b"\0")


def make_xls(rows):
    """Return a BIFF8 workbook (MS-XLS) with one sheet."""
    bof, eof, bound_sheet, label, number = 0x809, 0x0A, 0x85, 0x204, 0x203

    def pack_record(record_type, layout="", *values):
        return struct.pack(f"<HH{layout}", record_type, struct.calcsize(f"<{layout}"), *values)

    content = pack_record(bof, "HH12x", 0x600, 0x05)
    content += pack_record(bound_sheet, "IHBBc", 37, 0, 1, 0, b"A") + pack_record(eof)
    content += pack_record(bof, "HH12x", 0x600, 0x10)
    for row_index, row in enumerate(rows):
        for column_index, value in enumerate(row):
            cell = (row_index, column_index, 0)
            if isinstance(value, str):
                content += pack_record(
                    label, f"4Hx{len(value)}s", *cell, len(value), value.encode()
                )
            else:
                content += pack_record(number, "3Hd", *cell, value)
    return make_compound_file("Workbook", content + pack_record(eof))


EXPORTS = {
    "xls": make_xls(ROWS),
    "gzip": gzip.compress(CSV.replace(",", "\t").encode()),
    "json-lines": JSON_LINES,
    "json-lines-gzip": gzip.compress(JSON_LINES.encode()),
    "json-columns": json.dumps(EXPECTED),
    "separator-line": "sep=:\r\nfile:age\r\na:30\r\nb:41\r\n",
    "r-row-names": 'file\tage\n"1"\ta\t30\n"3"\tb\t41\n',
    "r-write-table": '"file" "age"\n"1" "a" 30\n"2" "b" 41\n',
    "two-row-header": "file,Patient,\n,age,note\na,30,x\nb,41,y\n",
    "title-with-a-column-name": "Age\nfile,age\na,30\nb,41\n",
    "qualtrics": 'file,age\nWhich file?,How old?\n"{""ImportId"":""QID1""}",\na,30\nb,41\n',
    "powershell": '#TYPE System.Object\n"file","age"\n"a","30"\n"b","41"\n',
    "trailing-separator": "file,age\na,30,\nb,41,\n",
    "concatenated": "\ufefffile,age\na,30\n\ufefffile,age\nb,41\n",
    "invisible-characters": "file,age\n\u200ba,\x1f30\nb\xa0,41\n\u200b\n\x1a",
    "text-formulas": 'file,age\na,="30"\nb,"=""41"""\n',
    "carriage-returns": CSV.replace("\n", "\r"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_parse_user_table_reads_export(name):
    assert parse_cells(EXPORTS[name]) == EXPECTED


REFUSALS = {
    "without a password": make_compound_file("EncryptedPackage", b""),
    "Git LFS pointer": "version https://git-lfs.github.com/spec/v1\nsize 3\n",
    "HTML": "<table><tr><td>file</td></tr></table>",
    "XML": '<?xml version="1.0"?><Workbook/>',
    "HTML or XML": "MIME-Version: 1.0\n",
    "RTF": "{\\rtf1\\ansi\nfile,age\\\na,30}",
    "Praat": 'File type = "ooTextFile"\nObject class = "Table"\n',
    "R data file": gzip.compress(b"X\n\0\0\0\3"),
    "Apple Numbers": make_zip({"Index/Document.iwa": ""}),
    "ZIP archive": make_zip({"t.csv": CSV}),
    "byte order mark": CSV.encode("utf-16-le"),
    "single cell": '"file,age"\n"a,30"\n',
    "end-of-stream": gzip.compress(CSV.encode())[:-9],
    "row names": "file,age\n1,30,5\n2,41,5\n",
    "row 62 has an unclosed quote": "file,age\n" + "a,30\n" * 60 + 'b,"41\nc,52\n',
    "row 62 has more cells": "file,age\n" + "a,30\n" * 60 + "b,41,5\n",
    "no header": "",
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_parse_user_table_refuses_with_the_cause(cause):
    with pytest.raises(TableError, match=cause):
        parse_table(REFUSALS[cause])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.sampled_from(["a,b", "", "a", ",", 'a, "b"', '"a\nb",ä', '"a""",c,d']), max_size=4)
)
def test_parse_text_sheet_agrees_with_the_csv_module(lines):
    text = "\r\n".join(["x,y"] * HEAD_ROW_COUNT + lines)
    rows = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    expected = {number: row for number, row in enumerate(rows, 1) if any(row)}
    assert parse_text_sheet(text.encode(), lambda _: 0).rows == expected


def test_missing_value_codes_are_null_and_numeric_codes_are_kept():
    codes = [".", ".a", "N/A", "Unknown", "NULL", "?", "k.A.", "#NULL!", "#DIV/0!", "\\N"]
    cells = parse_cells("\n".join(["age", *codes, "-99", "999"]))
    assert cells["age"] == [""] * len(codes) + ["-99", "999"]


def test_missing_value_codes_are_valid_reasons():
    table = parse_user_table(b"reason\nmissing\n", "t", {"reason": ()})
    assert table.cells["reason"].tolist() == ["missing"]


@pytest.mark.parametrize(
    ("codec", "expected"), [("utf-8-sig", "UTF-8"), ("cp1252", "Windows-1252")]
)
def test_user_table_has_the_encoding(codec, expected):
    assert parse_table("file\nä\n".encode(codec)).encoding == expected


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CSV.encode() * 99),
        make_zip({"a": CSV * 99}),
        pd.DataFrame({"age": [1] * 999}).to_parquet(),
    ],
    ids=["gzip", "zip", "parquet"],
)
def test_size_limit_applies_to_the_uncompressed_size(content, monkeypatch):
    monkeypatch.setattr("svdcurate.io.tables.formats.MAX_TABLE_BYTES", 1000)
    with pytest.raises(TableError, match="uncompressed size"):
        parse_table(content)


def test_workbook_with_a_distant_value_is_refused():
    with pytest.raises(TableError, match="XFD1000000"):
        parse_table(make_xlsx(lambda sheet: sheet.write("XFD1000000", 1)))


def test_merged_cells_hold_for_their_rows_only():
    def edit_sheet(sheet):
        sheet.write("D2", "sex")
        sheet.merge_range("D3:D4", "f")
        sheet.write("B5", "c")

    table = parse_table(make_xlsx(edit_sheet))
    assert table.cells["sex"].fillna("").to_dict() == {3: "f", 4: "f", 5: ""}


def test_formulas_need_a_cached_value():
    assert parse_cells(make_xlsx(lambda sheet: sheet.write("C4", "=C3+11", None, 41))) == EXPECTED
    with pytest.raises(TableError, match="formulas without a calculated value: C4"):
        parse_table(make_xlsx(lambda sheet: sheet.write("C4", "=C3+11")))
    with pytest.raises(TableError, match="formulas without a calculated value: B4"):
        parse_table(make_workbook_bytes({"A": [*ROWS, ["c", "=B3+1"]]}))


def test_error_cells_are_null():
    content = make_xlsx(lambda sheet: sheet.write("C4", "=1/0", None, "#DIV/0!"))
    assert parse_cells(content)["age"] == ["30", ""]


@pytest.mark.parametrize("date_1904", [False, True])
def test_extra_columns_of_a_workbook_keep_their_types(date_1904):
    def edit_sheet(sheet):
        sheet.write_row("D2", ["day", "count", "flag", "code"])
        sheet.write_row("D3", [date(2020, 1, 2), 12345678901, True, "007"])

    content = make_xlsx(edit_sheet, date_1904=date_1904, default_date_format="yyyy-mm-dd")
    expected = [pd.Timestamp("2020-01-02"), 12345678901, True, "007"]
    assert parse_table(content).extra_columns.loc[3].tolist() == expected


def test_strict_workbook_is_read_without_its_hidden_sheet(caplog):
    archive = ZipFile(io.BytesIO(make_workbook_bytes({"A": ROWS, "Old": ROWS})))
    members = {name: archive.read(name).decode() for name in archive.namelist()}
    members["xl/workbook.xml"] = '"hidden"'.join(members["xl/workbook.xml"].rsplit('"visible"', 1))
    for name, text in members.items():
        members[name] = text.replace(
            "schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"
        ).replace(
            "schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"
        )
    assert parse_cells(make_zip(members)) == EXPECTED
    assert "sheet Old is hidden" in pop_log_text(caplog)


def test_ods_has_merged_cells_and_percentages():
    def format_text_cell(text, attributes=""):
        start_tag = f'<table:table-cell office:value-type="string" {attributes}>'
        return f"{start_tag}<text:p>{text}</text:p></table:table-cell>"

    percentage = '<table:table-cell office:value-type="percentage" office:value="0.19"/>'
    rows = [
        format_text_cell("file") + format_text_cell("age"),
        format_text_cell("a", 'table:number-rows-spanned="2"') + percentage,
        "<table:covered-table-cell/>" + format_text_cell("41"),
    ]
    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
        for prefix in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f"<office:document-content {namespaces}><table:table table:name='A'>"
        f"{body}</table:table></office:document-content>",
    }
    assert parse_cells(make_zip(members)) == {"file": ["a", "a"], "age": ["19%", "41"]}


@pytest.mark.parametrize("write_file", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_statistics_file_has_value_labels_missing_values_and_dates(tmp_path, write_file):
    is_spss = write_file is pyreadstat.write_sav
    ages = [30.0, 999.0 if is_spss else None]
    rows = pd.DataFrame({"sex": [1, 3], "age": ages, "day": [date(2020, 1, 2)] * 2})
    options = {"missing_ranges": {"age": [999]}} if is_spss else {}
    write_file(rows, tmp_path / "t", variable_value_labels={"sex": {1: "male"}}, **options)
    content = (tmp_path / "t").read_bytes()
    assert parse_cells(content) == {"age": ["30", ""], "sex": ["male", "3"]}
    assert parse_table(content).extra_columns.loc[1, "day"] == pd.Timestamp("2020-01-02")
