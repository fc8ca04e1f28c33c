"""Splitting uncut recordings into utterances."""

import pandas as pd

from svdcurate.corpora.base import CorpusContents
from svdcurate.curation.uncut import split_uncut_recordings

SESSION_SEGMENTS = [("a", 1, 4), ("i", 5, 8), ("speech", 9, 13)]


def split_recordings(columns, segments_by_file):
    """Return the recordings after splitting, indexed by file."""
    contents = CorpusContents(pd.DataFrame(columns), pd.DataFrame())
    contents = split_uncut_recordings(contents, lambda files: segments_by_file, "{}#t={},{}".format)
    return contents.recordings.set_index("file")


def test_uncut_file_is_split_into_utterances_with_intervals():
    columns = {"file": ["x", "empty", "unreadable"], "session_id": list("123"), "utterance": "iau"}
    recordings = split_recordings(columns, {"x": SESSION_SEGMENTS, "empty": []})
    assert recordings["utterance"].to_dict() == {
        "x#t=1,4": "a_n",
        "x#t=5,8": "i_n",
        "x#t=9,13": "phrase",
        "unreadable": "iau",
        "empty": "iau",
    }
    assert recordings.loc["x#t=9,13", ["start_s", "end_s"]].tolist() == [9, 13]
    assert recordings["fault"].dropna().index.tolist() == ["empty"]


def test_file_with_assumed_utterance_is_split_only_if_it_has_vowel_and_speech():
    columns = {"file": ["x", "y"], "session_id": ["1", "2"], "utterance": "a_n", "assumed": True}
    recordings = split_recordings(columns, {"x": SESSION_SEGMENTS, "y": [("u", 0, 1)]})
    assert recordings.groupby("session_id")["utterance"].agg(list).to_dict() == {
        "1": ["a_n", "i_n", "phrase"],
        "2": ["a_n"],
    }
