"""`run_check` on a user's feature table."""

import io

import numpy as np
import pandas as pd
import pytest

from svdcurate import TableError
from svdcurate.analysis.check.metadata import MetadataHints
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.analysis.check.verdicts import run_check
from svdcurate.curation.outliers.screening import ScreeningLimits
from svdcurate.features.schemas import get_builtin_schema
from tests.support.helpers import DEFAULT_PARAMS, make_workbook_bytes, to_csv_bytes

HEADER = ["patient", "jitter_local_pct", "hnr_db"]
HEADER_LINE = ",".join(HEADER) + "\n"


@pytest.fixture
def check_table(tmp_path):
    """Return a function that checks a table against voices with 0.5% jitter and 22 dB HNR."""
    factors = np.linspace(0.7, 1.3, 40)
    curated_table = pd.DataFrame(
        {"jitter_local_pct": 0.5 * factors, "hnr_db": 22 * factors}
    ).assign(
        vowel="a",
        utterance="a_n",
        pitch="normal",
        sex="female",
        healthy=True,
        minor=False,
        speaker_id=range(40),
    )
    measures = {"jitter_local_pct": "log", "hnr_db": "none"}
    screening_params = DEFAULT_PARAMS.screening.model_copy(update={"measures": measures})
    limits = ScreeningLimits.fit(curated_table, screening_params, {})

    def check_written_table(content, pitch_range="auto", **hints):
        path = tmp_path / "features.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        provenance = {"engine": {"pitch_range": pitch_range}}
        reference = ReferenceDataset(
            "version 1", tmp_path, limits, get_builtin_schema("features"), provenance
        )
        return run_check(reference, path, MetadataHints(**hints))

    return check_written_table


def read_csv_as_text(content):
    return pd.read_csv(io.BytesIO(content), dtype=str, na_filter=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [
        HEADER_LINE + "# 1,0.5,22\n# 2,17,22\n",
        HEADER_LINE + "1,0.5%,22\n2,17 %,22\n",
        make_workbook_bytes({"Well": [HEADER, [1, 0.5, 22]], "Ill": [HEADER, [2, 17, 22]]}),
        make_workbook_bytes(
            {"A": [HEADER, [1, 0.005, 22], [2, 0.17, 22]]}, {"B2": "0.0%", "B3": "0%"}
        ),
        make_workbook_bytes({"A": [HEADER, [1, 0.5, 22], [2, 17, 22]]}, {"XFD20000": "0.0"}),
    ],
    ids=["hash signs", "percent signs", "two sheets", "percent cells", "formatted empty cell"],
)
def test_run_check_assigns_status_to_every_row(check_table, content):
    rows = check_table(content).table
    assert rows["status"].tolist() == ["ok", "flagged"]
    assert rows["jitter_local_pct"].tolist() == [0.5, 17]


def test_run_check_reads_missing_value_codes_as_null(check_table):
    rows = check_table(HEADER_LINE + "1,0.5,-99\n2,999,22\n3,#NULL!,22\n4,0.5,-1\n5,.,\n").table
    assert rows["status"].tolist() == ["ok", "ok", "ok", "flagged", "unusable"]
    assert rows["hnr_db"].isna().tolist() == [True, False, False, False, True]
    assert "lack of a value: jitter_local_pct" in rows["notes"][1]


def test_run_check_marks_impossible_values_unusable_without_clipping(check_table):
    rows = check_table(HEADER_LINE + "1,0.5,22\n2,0.5,-500\n3,640,22\n4,,\n").clipped_table
    assert rows["status"].tolist() == ["ok", "unusable", "unusable", "unusable"]
    assert rows["hnr_db"][1] == -500
    assert rows["jitter_local_pct"][2] == 640
    assert "hnr_db is -500" in rows["reasons"][1]


def test_run_check_reports_all_invalid_cells_in_one_error(check_table):
    with pytest.raises(TableError) as error:
        check_table("hnr_db,jitter_local_pct,sex\nhigh,0.5,f\n22,low,f\n22,0.5,q\n")
    for location in ("row 2: hnr_db", "row 3: jitter_local_pct", "row 4: sex"):
        assert location in str(error.value)


def test_run_check_joins_session_within_speaker(check_table, tmp_path):
    metadata = tmp_path / "metadata.csv"
    metadata.write_text("Patient,Visit,sex,task\nP1,pre,m,a\nP1,post,,i\nP2,post,f,cough\n")
    text = "speaker_id,session_id,hnr_db\nP2,post,22\nP1,Post,22\nP3,post,22\n"
    rows = check_table(text, metadata=metadata).table.fillna("")
    assert rows["sex"].tolist() == ["female", "male", ""]
    assert rows["vowel"].tolist() == ["", "i", ""]
    assert rows["status"].tolist() == ["unusable", "ok", "ok"]


@pytest.mark.parametrize(
    ("features_csv", "metadata_csv"),
    [
        ("session_id,hnr_db\npre,22\n", "speaker_id,session_id,sex\nP1,pre,f\nP2,pre,\n"),
        ("speaker_id,session_id,hnr_db\nP1,pre,22\nP2,pre,22\n", "session_id,sex\npre,f\n"),
    ],
)
def test_run_check_rejects_shared_session_without_speaker(
    check_table, tmp_path, features_csv, metadata_csv
):
    metadata = tmp_path / "metadata.csv"
    metadata.write_text(metadata_csv)
    with pytest.raises(TableError, match="Several speakers have this session"):
        check_table(features_csv, metadata=metadata)


def test_run_check_passes_extra_columns_through_unchanged(check_table):
    text = "hnr_db,code,change,notes,reason,sex\n22,1.000,-2.5,NA,hoarse,x1\n22,007,+1,b,,x2\n"
    output = read_csv_as_text(to_csv_bytes(check_table(text, sex="f").table))
    actual = output[["hnr_db", "code", "change", "notes_given", "reason_given", "sex_given"]]
    expected = read_csv_as_text(text.encode())
    assert actual.to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reference_range", "row_ranges", "expects_note"),
    [
        ("auto", ["75,600"], True),
        ("auto", ["60,400", "60,400"], True),
        ("auto", ["85,175", "145,300"], False),
        ("75:600", ["85,175"], True),
        ("75:600", ["75,600"], False),
    ],
)
def test_run_check_notes_different_pitch_range(
    check_table, reference_range, row_ranges, expects_note
):
    lines = [f"22,{pitch_range}\n" for pitch_range in row_ranges]
    text = "hnr_db,pitch_floor_hz,pitch_ceiling_hz\n" + "".join(lines)
    notes = check_table(text, reference_range).table["notes"]
    assert set(notes.str.contains("not comparable")) == {expects_note}


def test_run_check_prefers_session_column_to_id_in_file_name(check_table, tmp_path):
    metadata = tmp_path / "metadata.csv"
    metadata.write_text("session_id,sex\n1,m\n2,f\n")
    rows = check_table("file,session_id,hnr_db\n1-a_n.wav,2,22\n", metadata=metadata).table
    assert rows["sex"].tolist() == ["female"]


def test_run_check_marks_incomparable_row_unchecked(check_table):
    header_line = "file,hnr_db,pitch_floor_hz,pitch_ceiling_hz\n"
    rows = check_table(header_line + "a,22,75,600\nb,22,150,300\n").table
    assert rows["status"].tolist() == ["unchecked", "ok"]
    assert "another pitch range" in rows["reasons"][0]


def test_run_check_passes_extra_metadata_columns_through(check_table, tmp_path):
    metadata = tmp_path / "metadata.csv"
    metadata.write_text("file,visit,status\nb.wav,02,new\na.wav,01,old\n")
    rows = check_table("file,hnr_db\na.wav,22\nb.wav,22\n", metadata=metadata).table
    assert rows[["visit", "status_given"]].to_numpy().tolist() == [["01", "old"], ["02", "new"]]


def test_run_check_marks_summary_row_unusable(check_table):
    rows = check_table("file,hnr_db\ntotal.wav,22\nMean,22\n").table
    assert rows["status"].tolist() == ["ok", "unusable"]


def test_run_check_flags_egg_file_name(check_table):
    text = "file,jitter_local_pct,hnr_db\n7-a_n.wav,0.5,22\n7-a_n-egg.wav,0.5,22\n"
    rows = check_table(text).table
    assert rows["status"].tolist() == ["ok", "flagged"]
    assert "named as an EGG" in rows["reasons"][1]
