"""Parsing task names, in cells and in file names."""

import pandas as pd
import pytest

from svdcurate.corpora.task_names import (
    OTHER_TASK,
    UNSPECIFIED_VOWEL,
    parse_file_task,
    parse_task_name,
    read_utterances,
)
from svdcurate.io.tables.user_table import UserTable
from tests.unit.corpora.helpers import parse_table

NAMES_BY_TASK = {
    "a_n": ["a", "/a:/", "ah", "task-sustaineda", "vowelA", "sustainedah", "a1", "Vokal A"],
    "a_h": ["a_h", "a high", "vowelAHigh", "high pitch a"],
    "e_n": ["vowele", "Vokal e"],
    "u_lhl": ["u_lhl", "u low-high-low"],
    "phrase": ["rainbowpassage", "task-reading", "Cape-V-sentences-1", "Free-speech-2", "Satz"],
    "iau": ["iau", "uncut"],
    UNSPECIFIED_VOWEL: ["sustained", "vowel", "prolongedvowel", "Prolonged-vowel", "vowel 2"],
    OTHER_TASK: ["ddk", "Diadochokinesis-PA", "Glides-High-to-Low", "MPT", "nback", "3"],
}


@pytest.mark.parametrize(("task", "names"), NAMES_BY_TASK.items())
def test_task_name_is_parsed(task, names):
    assert {name: parse_task_name(name) for name in names} == dict.fromkeys(names, task)


@pytest.mark.parametrize(
    ("path", "task", "session_name"),
    [
        ("x/107-a_h.nsp", "a_h", "107"),
        ("HC_U1_0081.flac", "u_n", "HC_0081"),
        ("VE2rossi.wav", "e_n", "rossi"),
        ("p7-i2.wav", "i_n", "p7"),
        ("p7_sustained_vowel_o.wav", "o_n", "p7"),
        ("p7_sv.wav", UNSPECIFIED_VOWEL, "p7"),
        ("p7_cs.wav", "phrase", "p7"),
        ("p7_pataka.wav", OTHER_TASK, "p7"),
        ("p7_a_i_u.wav", None, "p7_a_i_u"),
        ("take0.wav", None, "take0"),
        ("sub-a_ses-1_task-Rainbow-Passage.flac", "phrase", "sub-a_ses-1"),
        ("sub-1_task-vowel_acq-i_run-2_audio.wav", "i_n", "sub-1"),
        ("sub-a_task-ddk.wav", OTHER_TASK, "sub-a"),
    ],
)
def test_file_name_is_split_into_task_and_session(path, task, session_name):
    assert parse_file_task(path) == (task, session_name)


def read_rows(*rows):
    cells = pd.DataFrame(rows, columns=["file", "speaker_id", "utterance"], dtype="str")
    return read_utterances(UserTable(cells, "table.csv"))


@pytest.mark.parametrize("task", ["sustained", None])
def test_unspecified_vowel_comes_from_file_name(task):
    rows = read_rows(("HC_A1_81.wav", "81", task), ("HC_I1_81.wav", "81", task))
    assert rows["utterance"].tolist() == ["a_n", "i_n"]
    assert not rows["assumed"].any()


def test_initial_and_speaker_id_are_not_vowels():
    rows = read_rows(("Meier_U.wav", "1", None), ("E1_take.wav", "E1", "sustained"))
    assert rows["assumed"].all()


def test_other_task_is_excluded_and_named_in_warning(caplog):
    rows = read_rows(("1_a.wav", "1", "ddk"), ("2_i.wav", "1", "a"))
    assert rows["utterance"].fillna("").tolist() == ["", "a_n"]
    assert rows["task_fault"].notna().tolist() == [True, False]
    assert "ddk" in caplog.text


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("take1.wav,sustained,e,", "e_n"),
        ("take1.wav,,o,high", "o_h"),
        ("p1-a_l.wav,,a,", "a_l"),
        ("take_a.wav,,i,", "i_n"),
        ("take1.wav,reading,a,high", "phrase"),
        ("vowels/e/take1.wav,sustained,,", "e_n"),
        ("sub-1_task-sustained_o.wav,,,", "o_n"),
        ("sub-1_task-vowel_run-1_stim-u_audio.wav,,,", "u_n"),
        ("take1.wav,Vokal i gehalten,,", "i_n"),
    ],
)
def test_vowel_is_read_from_its_column_or_path(row, expected):
    tasks = read_utterances(parse_table(f"file,task,vowel,pitch\n{row}\n"))
    assert tasks[["utterance", "assumed"]].to_numpy().tolist() == [[expected, False]]
