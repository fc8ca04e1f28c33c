"""Splits that use a study's own ids, and gzipped manifests."""

import gzip

import pandas as pd
import pytest

from svdcurate import TableError
from svdcurate.analysis.audit.identifiers import TextIdResolver
from svdcurate.analysis.audit.loader import load_split

SESSIONS = pd.DataFrame(
    {
        "session_id": ["s1", "s2"],
        "speaker_id": ["p1", "p2"],
        "given_id": ["post", "Post"],
        "given_speaker_id": ["P1", "P2"],
    }
)
RECORDINGS = pd.DataFrame(
    {
        "file": ["take01.wav", "take02.wav"],
        "recording_id": ["s1-a_n", "s2-a_n"],
        "session_id": ["s1", "s2"],
        "utterance": "a_n",
    }
)


def load_rows(directory, text):
    path = directory / "split.csv"
    path.write_text(text)
    return load_split([path], SESSIONS, TextIdResolver(RECORDINGS, SESSIONS)).rows


def test_load_split_identifies_session_within_speaker(tmp_path):
    text = "Patient,Visit,Task,split\nP1,post,a,train\nP2,post,a,test\nP1,v9,,train\nP2,v9,,test\n"
    rows = load_rows(tmp_path, text)
    assert rows["session_id"].tolist() == ["s1", "s2", "P1|v9", "P2|v9"]
    assert rows["utterance"].dropna().tolist() == ["a_n", "a_n"]


def test_load_split_reports_all_invalid_cells_in_one_error(tmp_path):
    with pytest.raises(TableError, match=r"(?s)row 2: split.*row 3: file"):
        load_rows(tmp_path, "file,split\ntake01,\n,test\n")


def test_load_split_reads_gzipped_manifests(tmp_path):
    for subset, session_id in (("train", 151), ("test", 953)):
        record = f'{{"id": "{session_id}-a_n", "sampling_rate": 50000}}\n'
        (tmp_path / f"recordings_{subset}.jsonl.gz").write_bytes(gzip.compress(record.encode()))
    rows = load_split([tmp_path], SESSIONS, None).rows
    assert rows.set_index("subset")["session_id"].to_dict() == {"train": 151, "test": 953}
