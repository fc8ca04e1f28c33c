"""A correction names its session and its utterance as the metadata table does."""

import pandas as pd
import pytest

from svdcurate import TableError
from svdcurate.curation.corrections.csv_file import CorrectionsFile
from svdcurate.curation.session_lookup import SessionNameIndex

SESSIONS = pd.DataFrame(
    {
        "session_id": ["P1|pre", "P1|post", "P2|post"],
        "speaker_id": ["P1", "P1", "P2"],
        "given_id": ["pre", "post", "post"],
    }
)
RECORDINGS = pd.DataFrame(
    {
        "file": ["audio/P2.wav", "audio/x/take02.flac#t=1,2", "audio/x/take03.flac"],
        "session_id": SESSIONS["session_id"],
    }
)


def resolve_rows(directory, *lines):
    content = "\n".join(["session_id,utterance,action,value,reason,Patient", *lines]).encode()
    corrections = CorrectionsFile(directory / "corrections.csv", content, "str").corrections
    return corrections.resolve_sessions(SessionNameIndex(RECORDINGS, SESSIONS)).rows


@pytest.mark.parametrize(
    ("name", "speaker_id", "expected"),
    [
        ("take03", "", "P2|post"),
        ("X\\TAKE02.flac", "", "P1|post"),
        ("post", "P1", "P1|post"),
        ("P2|Post", "", "P2|post"),
        ("P2|post", "P2", "P2|post"),
        ("take03", "P2", "P2|post"),
        ("P2", "", "P2|post"),  # a speaker id takes precedence over a file's stem
    ],
)
def test_correction_resolves_name_to_session(tmp_path, name, speaker_id, expected):
    rows = resolve_rows(tmp_path, f"{name},/a/,exclude,,cough,{speaker_id}")
    assert rows[["session_id", "utterance"]].to_numpy().tolist() == [[expected, "a_n"]]


def test_unresolved_names_are_reported_in_one_error(tmp_path):
    with pytest.raises(TableError, match=r"(?s)row 3: .*No such.*row 4: .*row 2: .*several"):
        resolve_rows(tmp_path, "post,,fine,,x,", "take09,,fine,,x,", "pre,,fine,,x,P2")


def test_invalid_cells_are_reported_in_one_error(tmp_path):
    with pytest.raises(TableError) as error:
        resolve_rows(tmp_path, "pre,cough,fine,,x,", "pre,,drop,,x,", "pre,a,trim,soon,,")
    for location in ("row 2: utterance", "row 3: action", "row 4: value", "row 4: reason"):
        assert location in str(error.value)


def test_session_id_takes_precedence_over_equal_id_of_another_speaker():
    sessions = pd.DataFrame({"session_id": ["svd:1", "svd:2"], "speaker_id": ["svd:2", "svd:3"]})
    index = SessionNameIndex(sessions.assign(file=["a.wav", "b.wav"]), sessions)
    assert index["svd:2"] == ["svd:2"]
    assert index["svd:3"] == ["svd:2"]
