"""Parsing of the SVD's metadata tables."""

import csv
import io

import pandas as pd
import pytest

from svdcurate import SvdcurateError
from svdcurate.corpora.labels import split_labels
from svdcurate.corpora.svd.labels import LABELS
from svdcurate.corpora.svd.metadata import COLUMNS, read_sessions
from svdcurate.io.tables.reader import parse_user_table, read_user_table
from tests.support import clinic
from tests.support.helpers import SVD_METADATA_HEADER

METADATA_CSV = f"""{SVD_METADATA_HEADER}
1,n,1997-11-20,,1,1977-04-07,w,
1580,p,2000-03-02,"Ödem, beidseits",1204,1931-03-02,m,"Reinke Ödem, Dysphonie"
"""


def parse_sessions(content, name="summary.csv"):
    return read_sessions([parse_user_table(content, name, COLUMNS)])


def reformat_csv(date_format, separator=",", encoding="utf-8", preamble=""):
    """Return METADATA_CSV as a spreadsheet program might export it, with a trailing empty row."""
    rows = list(csv.reader(io.StringIO(METADATA_CSV)))
    for row in rows[1:]:
        for date_index in (2, 5):
            row[date_index] = pd.Timestamp(row[date_index]).strftime(date_format)
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return (preamble + buffer.getvalue() + separator * 7).encode(encoding)


def test_read_sessions_computes_ages_and_sorts_labels():
    sessions = parse_sessions(METADATA_CSV.encode())
    assert sessions["age"].tolist() == [20.62, 69.0]
    assert sessions["pathologies"].tolist() == ["", "Dysphonie, Reinke Ödem"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [
        reformat_csv("%d.%m.%Y", ";", "cp1252"),
        reformat_csv("%d.%m.%y", "\t", "utf-16"),
        reformat_csv("%m/%d/%Y", encoding="utf-8-sig", preamble="My copy\n\n")
        .replace(b"04/07", b"Apr/07")
        .replace(b"03/02/1931", b"1931-03-02"),
        reformat_csv("%d %b %Y 00:00"),
        METADATA_CSV.upper()
        .replace("ÖDEM, BEIDSEITS", "Ödem, beidseits")
        .replace("1580", "1580.0")
        .encode(),
    ],
)
def test_read_sessions_accepts_spreadsheet_csv_dialects(content):
    pd.testing.assert_frame_equal(parse_sessions(content), parse_sessions(METADATA_CSV.encode()))


def test_read_sessions_accepts_excel_workbook():
    table = pd.read_csv(io.StringIO(METADATA_CSV), parse_dates=["AufnahmeDatum", "Geburtsdatum"])
    stream = io.BytesIO()
    table.to_excel(stream, index=False, startrow=2)
    pd.testing.assert_frame_equal(
        parse_sessions(stream.getvalue(), "a.xlsx"), parse_sessions(METADATA_CSV.encode())
    )


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (reformat_csv("%d/%m/%Y").decode(), "row 2: Geburtsdatum .* Day or month"),
        (METADATA_CSV.replace(",w,", ",2,"), "row 2: Geschlecht is '2'. Valid: female"),
        (METADATA_CSV.replace("1931", "2031"), "row 3: Geburtsdatum"),
        (METADATA_CSV.replace('"', ""), "row 3 has more cells"),
        (METADATA_CSV + "1,n,1997-11-20,,2,1977-04-07,w,\n", "disagree about session 1"),
    ],
)
def test_read_sessions_reports_ambiguous_or_invalid_row(content, expected_message):
    with pytest.raises(SvdcurateError, match=expected_message):
        parse_sessions(content.encode())


def test_read_sessions_reads_missing_values_as_null():
    rows = "2,,1997-11-20,,2,,x,unknown\n3,p,1997-11-20,,3,1977-04-07,w,Dysphonie; -99\n"
    sessions = parse_sessions((METADATA_CSV + rows).encode()).set_index("session_id")
    assert sessions.loc[2, ["healthy", "sex", "age"]].isna().all()
    assert sessions.loc[[2, 3], "pathologies"].tolist() == ["", "Dysphonie"]


def test_read_sessions_reports_all_errors_in_one_message():
    content = METADATA_CSV.replace(",w,", ",2,").replace(",p,", ",,")
    with pytest.raises(SvdcurateError, match=r"(?s)row 3: AufnahmeTyp is empty.*row 2: Geschlecht"):
        parse_sessions(content.encode())


def test_read_sessions_parses_full_svd_table(shared):
    sessions = read_sessions([read_user_table(shared / "svd" / "summary.csv", COLUMNS)])
    assert (len(sessions), sessions["speaker_id"].nunique()) == (2225, 1853)
    assert set().union(*sessions["pathologies"].map(split_labels)) == set(LABELS.by_name)
    assert len({label.english for label in LABELS.by_name.values()}) == 71
    assert sessions.loc[sessions["pathologies"] == "Dysphonie", "speaker_id"].nunique() == 69


def test_read_sessions_repairs_misdecoded_umlauts():
    sessions = parse_sessions(METADATA_CSV.encode().decode("cp1252").encode())
    assert sessions["pathologies"][1] == "Dysphonie, Reinke Ödem"
    assert sessions["labels_complete"].all()


FULL_TABLE = clinic.make_sessions(32)


def make_overview(label):
    return FULL_TABLE[FULL_TABLE["Pathologien"].str.contains(label)].assign(Pathologien=label)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["summary.csv", "overview.csv"])
@pytest.mark.parametrize(
    ("rows", "is_complete"),
    [
        (FULL_TABLE, True),
        (FULL_TABLE[10:20], True),
        (FULL_TABLE[:8], False),  # no row has several labels
        (make_overview("Laryngitis"), False),
        (pd.concat([make_overview("Laryngitis"), make_overview("Rekurrensparese")]), False),
        (pd.concat([make_overview("Laryngitis"), make_overview("Leukoplakie")]), False),
        (pd.concat([FULL_TABLE, make_overview("Leukoplakie")]), False),
        (make_overview("Laryngitis").assign(Pathologien="Laryngitis, since May"), False),
    ],
)
def test_read_sessions_infers_labels_complete_from_content(name, rows, is_complete):
    sessions = parse_sessions(rows.to_csv(index=False).encode(), name)
    assert set(sessions["labels_complete"]) == {is_complete}
