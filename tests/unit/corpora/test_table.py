"""Building the recordings and sessions of a corpus from a metadata table."""

import gzip
import json

import pytest

from svdcurate.corpora.base import CorpusSource
from svdcurate.corpora.table import CORPUS, build_contents
from svdcurate.corpora.visits import rank_visits
from svdcurate.errors import TableError
from svdcurate.io.audio.archive import FileEntry
from tests.unit.corpora.helpers import build_params, list_values, parse_table, read_contents


def test_redcap_rows_without_a_file_supply_their_values():
    contents = read_contents(
        "record_id,redcap_event_name,file,sex,dob,date,grade\n"
        "1,enrolment_arm_1,,f,1980-01-01,,\n"
        "1,month_3_arm_1,take1,,,,\n"
        "1,week_6_arm_1,,,,2020-01-01,2\n"
        "1,week_6_arm_1,take0,,,,\n",
        build_params(columns=["grade"]),
    )
    sessions = contents.sessions
    assert sessions["session_id"].tolist() == ["1|month_3_arm_1", "1|week_6_arm_1"]
    assert sessions["sex"].tolist() == ["female", "female"]
    assert list_values(sessions["age"]) == [None, 40]
    assert rank_visits(sessions).tolist() == [1, 0]
    grades = contents.recordings.set_index("file")["grade"]
    assert list_values(grades[["take0.wav", "take1.wav"]]) == [2, None]


def test_lhotse_supervisions_are_segments_of_their_recording(tmp_path):
    supervisions = [
        {"id": "s0", "recording_id": "take0", "start": 0.0, "duration": 0.5, "speaker": "A"},
        {"id": "s1", "recording_id": "take0", "start": 0.7, "duration": 0.4, "speaker": "B"},
    ]
    path = tmp_path / "supervisions.jsonl.gz"
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, supervisions)).encode()))
    entries = [FileEntry("take0.wav", "take0.wav", None, 1, "")]
    recordings = CORPUS.read_source(CorpusSource(entries, path, build_params())).recordings
    assert recordings["file"].tolist() == ["take0.wav#t=0,0.5", "take0.wav#t=0.7,1.1"]
    assert recordings["session_id"].tolist() == ["A", "B"]


@pytest.mark.parametrize("header", ["file\tspeaker", '""\tfile\tspeaker'])
def test_row_names_of_r_do_not_shift_the_columns(header):
    recordings = read_contents(f"{header}\n1\ttake0\tA\n2\ttake1\tB\n").recordings.head(2)
    assert recordings["file"].tolist() == ["take0.wav", "take1.wav"]
    assert recordings["session_id"].tolist() == ["A", "B"]


def test_row_without_a_file_and_a_visit_applies_to_its_speaker():
    sessions = read_contents(
        "speaker,visit,file,age,diagnosis\n"
        "A,,,40,polyp\nA,1,take0,,\nA,2,take1,,healthy\nB,,,50,healthy\nB,1,take2,,\n"
    ).sessions
    assert sessions["session_id"].tolist() == ["A|1", "A|2", "B|1"]
    assert sessions["pathologies"].tolist() == ["vocal fold polyp", "", ""]
    assert sessions["healthy"].tolist() == [False, True, True]
    assert list_values(sessions["age"]) == [None, None, 50]


def test_declared_age_takes_precedence_in_all_rows_of_its_session():
    sessions = read_contents(
        "speaker,file,age,dob,date\nA,take0,,1980-01-01,2020-07-01\nA,take1,40,,2020-07-01"
    ).sessions
    assert set(sessions["age"]) == {40}


def test_missing_codes_in_an_extra_column_are_null_only_outside_its_range():
    recordings = read_contents(
        "speaker,file,grade,f0\nA,take0,3,880\nB,take1,-99,999\nC,take2,999,700",
        build_params(columns=["grade", "f0"]),
    ).recordings.head(3)
    assert list_values(recordings["grade"]) == [3, None, None]
    assert list_values(recordings["f0"]) == [880, 999, 700]


def test_one_message_has_all_errors():
    with pytest.raises(TableError) as error:
        read_contents(
            "file,speaker,visit,sex,age,dob,site,diagnosis,start_s\n"
            "take0,A,post,f,40,1980-01-01,Bonn,polyp,\n"
            "take1,A,post,m,41,1981-01-01,Kiel,healthy,\n"
            "take2,,pre,2,old,1980,,odd,\n"
            "take2,B,pre,f,130,,,,soon\n"
            "take0,C,pre,f,40,,,,\n"
        )
    expected_errors = [
        "row 3: sex is 'm'. Row 2 has a different value for speaker A.",
        "row 3: birth_date is '1981-01-01'. Row 2 has a different value for speaker A.",
        "row 3: age is '41'. Row 2 has a different value for session A|post.",
        "row 3: site is 'Kiel'",
        "row 3: diagnosis is 'healthy'",
        "row 4: speaker_id is empty",
        "row 4: sex is '2'",
        "row 4: age is 'old'",
        "row 4: birth_date is '1980'",
        "row 5: age is '130'",
        "row 5: start_s is 'soon'",
        "row 6: file is 'take0'",
        '"odd": 1 row, first in row 4',
    ]
    message = str(error.value)
    assert [expected for expected in expected_errors if expected not in message] == []
    assert message.count("visits.csv") == len(expected_errors)


def test_all_speakers_with_unordered_visits_are_named():
    sessions = read_contents(
        "file,speaker,visit\ntake0,A,x\ntake1,A,y\ntake2,B,x\ntake3,B,y"
    ).sessions
    with pytest.raises(TableError, match="'x' and 'y' of speaker A, 'x' and 'y' of speaker B"):
        rank_visits(sessions)


def test_enrolment_event_gives_the_diagnosis_of_all_visits():
    contents = read_contents(
        "Record ID,Event Name,file,Sex (M/F),dob,visit_date,diagnosis\n"
        "1,Enrollment,,F,1960-01-01,,polyp\n"
        "1,Visit 1,take1,,,2020-01-01,\n"
        "1,Visit 2,take2,,,2021-01-01,healthy\n"
    )
    assert list_values(contents.sessions["healthy"]) == [False, True]
    assert list_values(contents.sessions["sex"]) == ["female", "female"]
    assert list_values(contents.sessions["age"]) == [60, 61]


def test_diagnosis_of_one_visit_does_not_hold_for_another(caplog):
    contents = read_contents("file,speaker,visit,diagnosis\ntake1,P1,1,polyp\ntake2,P1,2,\n")
    assert list_values(contents.sessions["healthy"]) == [False, None]
    assert "diagnosis in only some visits: P1" in caplog.text


@pytest.mark.parametrize("code", ["UNK", "not reported", "pending", "-99", "0000-00-00"])
def test_missing_value_code_is_null_in_each_column(code):
    header = "file,speaker,sex,age,date,site,diagnosis"
    contents = read_contents(f"{header}\ntake1,P1{f',{code}' * 5}\n")
    fields = ["sex", "age", "recording_date", "site", "healthy"]
    assert contents.sessions[fields].isna().all(axis=None)


def test_age_range_is_unknown():
    contents = read_contents(
        "file,speaker,Age (years)\ntake1,1,60-69\ntake2,2,<18\ntake3,3,90+ years\n"
    )
    assert list_values(contents.sessions["age"]) == [None, None, 90]


def test_unordered_visits_are_reported_with_invalid_cells():
    with pytest.raises(TableError, match=r"(?s)row 4: age is 'old'.*'x' and 'y' of speaker 1:"):
        read_contents(
            "file,speaker,visit,age\ntake1,1,x,\ntake2,1,y,\ntake3,2,x,old\ntake4,2,y,9\n"
        )


def test_misdecoded_file_name_is_refused():
    entries = [FileEntry(name, name, None, 1, "") for name in ("Müller.wav", "Meier.wav")]
    table = parse_table("file,speaker\nMüller,1\nMeier,2\n", "mac_roman")
    with pytest.raises(TableError, match=r"row 2: file.*encoding Windows-1252"):
        build_contents(table, CorpusSource(entries, None, build_params()))


def test_placeholder_birth_date_gives_no_age():
    contents = read_contents("file,speaker,dob,date\ntake1,1,1900-01-01,2015-01-01\n")
    assert list_values(contents.sessions["age"]) == [None]


def test_custom_fields_of_a_lhotse_supervision_are_columns():
    custom_fields = {"diagnosis": "polyp", "age": 40, "speaker": "ignored"}
    record = {"recording_id": "take1", "speaker": "P1", "custom": custom_fields}
    sessions = read_contents(json.dumps(record)).sessions
    assert sessions[["speaker_id", "age", "healthy"]].to_numpy().tolist() == [["P1", 40, False]]
