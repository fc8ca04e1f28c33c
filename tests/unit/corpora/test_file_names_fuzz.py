"""A fuzz test of the parser of recordings' file names."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svdcurate.corpora.file_names import parse_file_name
from svdcurate.workspace.params import UTTERANCES

TOKENS = st.sampled_from(
    [*UTTERANCES, "egg", "-", "_", "/", ".", "7", "1580", "9" * 30, "٣", "İ", " "]
)
FILE_NAMES = st.lists(TOKENS | st.text(max_size=3), max_size=8).map("".join)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=500)
@given(FILE_NAMES)
def test_parse_file_name_returns_a_valid_utterance_and_a_session_from_the_base_name(name):
    session_id, utterance, _ = parse_file_name(name)
    assert utterance in (None, *UTTERANCES)
    if session_id is not None:
        assert utterance
        assert str(session_id) in name.rpartition("/")[2]
