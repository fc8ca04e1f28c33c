"""Parsing of file names."""

import pytest

from svdcurate.corpora.file_names import parse_file_name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("data/1580/vowels/1580-a_lhl.nsp", (1580, "a_lhl", False)),
        ("148-phrase-egg.egg", (148, "phrase", True)),
        ("export/7-i_n-egg.wav", (7, "i_n", True)),
        ("7-u_h.EGG", (7, "u_h", True)),
        ("107_laringite_a_n.wav", (107, "a_n", False)),
        ("speaker12_107-A_N_16k (1).WAV", (107, "a_n", False)),
        ("12_107_a_n.wav", (None, "a_n", False)),
        ("1580-2-a_h.wav", (None, "a_h", False)),
        ("copy/EGG/7-a_n.wav", (7, "a_n", True)),
        ("12/a_n.wav", (None, "a_n", False)),
        ("107_anna_n.wav", (None, None, False)),
    ],
)
def test_parse_file_name_extracts_session_utterance_and_egg_marker(name, expected):
    assert parse_file_name(name) == expected
