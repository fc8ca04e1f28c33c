"""A session of `indices` is identified within its speaker."""

import pytest

from svdcurate import TableError
from svdcurate.analysis.indices.pairing import group_sessions_by_name, group_sessions_by_table
from svdcurate.io.audio.archive import FileEntry


def pair_files(path, header, vowel_ids, speech_ids):
    path.write_text(f"file,utterance,{header}\nv.wav,a,{vowel_ids}\ns.wav,speech,{speech_ids}\n")
    entries = [FileEntry(name, name, None, 1, "") for name in ("v.wav", "s.wav")]
    sessions = group_sessions_by_table(entries, path)
    return {session.name: [entry.name for _, entry in session.recordings] for session in sessions}


@pytest.mark.parametrize(
    ("header", "vowel_ids", "speech_ids", "expected"),
    [
        ("speaker_id,session_id", "P1,1", "P2,1", {"P1|1": ["v.wav"], "P2|1": ["s.wav"]}),
        ("Patient,Visit", "P1,pre", "P2,Pre", {"P1|pre": ["v.wav"], "P2|Pre": ["s.wav"]}),
        ("speaker_id,session_id", "P1,pre", "P1,pre", {"pre": ["v.wav", "s.wav"]}),
        ("speaker_id,session_id", "P1,1", "P2,", {"1": ["v.wav"], "P2": ["s.wav"]}),
        (
            "speaker_id,session_id,timepoint",
            "P1,1,pre",
            "P1,1,post",
            {"P1|1|pre": ["v.wav"], "P1|1|post": ["s.wav"]},
        ),
        ("speaker_id,session_id", "P1,pre", "P1,\uff30re.", {"pre": ["v.wav", "s.wav"]}),
        ("speaker_id", "P1", "P1", {"P1": ["v.wav", "s.wav"]}),
        (
            "speaker_id,date",
            "P1,2020-01-05",
            "P1,2020-03-05",
            {"P1|2020-01-05": ["v.wav"], "P1|2020-03-05": ["s.wav"]},
        ),
    ],
)
def test_group_sessions_by_table_pairs_within_speaker(
    tmp_path, header, vowel_ids, speech_ids, expected
):
    assert pair_files(tmp_path / "pairs.csv", header, vowel_ids, speech_ids) == expected


def test_group_sessions_by_table_rejects_row_without_ids(tmp_path):
    with pytest.raises(TableError, match="row 3: session_id is empty"):
        pair_files(tmp_path / "pairs.csv", "speaker_id,session_id", "P1,1", ",")


@pytest.mark.parametrize(
    ("paths", "expected_session_count"),
    [
        ("p01/v1_a p02/v1_speech", 2),
        ("pre/p01_a post/p01_speech", 2),
        ("p01/vowels/v1_a p02/sentences/v1_speech", 2),
        ("107/vowels/107-a_n 107/sentences/107-phrase", 1),
        ("sv/p01_a cs/p01_speech", 1),
        ("a_n/107-a_n phrase/107-phrase", 1),
        ("first/p01_a first/p02_a second/p01_speech second/p02_speech", 2),
    ],
)
def test_group_sessions_by_name_pairs_across_task_directories_only(paths, expected_session_count):
    entries = [FileEntry(f"{path}.wav", path, None, 1, "") for path in paths.split()]
    assert len(group_sessions_by_name(entries)) == expected_session_count


def test_group_sessions_by_table_pairs_within_take(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text(
        "file,task,Patient,Timepoint,Repetition\n"
        "0,a,P1,pre,1\n1,a,P1,pre,2\n2,speech,P1,pre,2\n3,speech,P1,pre,1\n"
        "4,a,P2,PRE,2\n5,speech,P2,PRE,\n"
    )
    entries = [FileEntry(f"{index}.wav", f"{index}.wav", None, 1, "") for index in range(6)]
    sessions = group_sessions_by_table(entries, path)
    assert [[entry.name[0] for _, entry in session.recordings] for session in sessions] == [
        ["0", "3"],
        ["1", "2"],
        ["4", "5"],
    ]
    assert [list(session.metadata.values()) for session in sessions] == [
        ["P1", "pre", "1"],
        ["P1", "pre", "2"],
        ["P2", "pre", "2"],
    ]
