"""Validation of the rows of corrections.csv."""

import pytest

from svdcurate import SvdcurateError
from svdcurate.curation.corrections.csv_file import CorrectionsFile


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("7,,trim,0 to 1,x", "utterance is empty. Give the utterance"),
        ("7,a_n,trim,1 to 0.5,x", "at least 0.1 s"),
        ("7,a_n,trim,,x", "value is empty"),
        ("7,a_n,pitch_range,300 to 100,x", "higher ceiling"),
        ("7,a_n,pitch_range,,x", "value is empty"),
        ("7,a_n,utterance,cough,x", "Valid: a_l"),
    ],
)
def test_invalid_value_raises_error_with_row_number(tmp_path, row, expected_message):
    content = f"session_id,utterance,action,value,reason\n{row}".encode()
    with pytest.raises(SvdcurateError, match=f"row 2: .*{expected_message}"):
        _ = CorrectionsFile(tmp_path / "corrections.csv", content, "Int64").corrections
