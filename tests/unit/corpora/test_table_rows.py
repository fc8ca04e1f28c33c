"""The columns of a metadata table that every command shares."""

import pandas as pd
import pytest

from svdcurate.corpora.table_rows import read_row_metadata, read_session_keys, read_spans
from svdcurate.errors import TableError
from tests.unit.corpora.helpers import list_values, parse_table


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("participant_id,session\nA,pre\nB,pre\nA,PRE", ["A|pre", "B|pre", "A|pre"]),
        ("record_id,redcap_event_name\n1,visit_1_arm_1", ["1|visit_1_arm_1"]),
        ("speaker,date\nA,3.2.2020\nA,", ["A|2020-02-03", "A"]),
        ("speaker,timepoint\nA,pre\nA,post\nB,pre", ["A|pre", "A|post", "B"]),
        ("file,session\nx,1\ny,", ["1", None]),
        ("file\nx", [None]),
    ],
)
def test_session_key_identifies_a_session_within_its_speaker(text, expected):
    assert list_values(read_session_keys(parse_table(text))["session_key"]) == expected


def test_bounds_units_and_missing_codes_are_accepted_as_ages():
    ages = ["89+", ">89", ">=90", "90 or older", "18+", "-99", "999", "-1", "99", "44 years", "0"]
    table = parse_table("file,age\n" + "\n".join(f"x,{age}" for age in ages))
    expected = [89, 90, 90, 90, None, None, None, None, 99, 44, 0]
    assert list_values(read_row_metadata(table)["age"]) == expected


def test_other_sexes_are_null():
    table = parse_table("file,sex\nx,other\nx,Divers\nx,X\nx,non-binary\nx,-9\nx,W")
    assert list_values(read_row_metadata(table)["sex"]) == [None] * 5 + ["female"]


def test_sex_and_birth_date_hold_for_all_rows_of_their_speaker_only():
    table = parse_table(
        "speaker,sex,dob,date\nA,,,2020-01-01\nB,,,2020-01-01\nA,f,1980-01-01,\nA,,,2030-01-01"
    )
    metadata = read_row_metadata(table)
    assert list_values(metadata["sex"]) == ["female", None, "female", "female"]
    assert list_values(metadata["age"]) == [40, None, None, 50]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("start,end\n0 days 00:00:00.700000,0 days 00:01:01.250000", [0.7, 61.25]),
        ("start,end\n0 days,NaT", [0, None]),
        ("start,end\n0:00:01.5,2", [1.5, 2]),
        ("start,duration\n0.1,0.2", [0.1, 0.3]),
        ("file,duration\nx,3 years", [None, None]),
    ],
)
def test_read_spans_accepts_timedeltas_and_durations(text, expected):
    spans = read_spans(parse_table(text))
    pd.testing.assert_series_equal(
        spans.iloc[0], pd.Series(expected, spans.columns, "float64"), check_names=False
    )


def test_read_spans_rejects_a_date_as_start():
    with pytest.raises(TableError, match=r"row 2: start_s is '2020-01-01'.*rename it"):
        read_spans(parse_table("file,start\nx,2020-01-01"))
