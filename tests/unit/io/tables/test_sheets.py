"""Detection of a text table's encoding."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from svdcurate.errors import TableError
from svdcurate.io.tables.reader import parse_user_table
from svdcurate.io.tables.sheets import decode_text

TEXTS = [
    "",
    "ä",
    "°c",
    "id\nMüller\n",
    "id\n1,ÄÖ\n",
    "x\n5 €\n",
    "# coding: latin-1\né",
    "+AGE-",
    pytest.param("1,a\n" * 50_000 + "2,ß\n", id="long"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", TEXTS)
def test_decode_text_round_trips_text_of_any_length(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@settings(derandomize=True, deadline=None)
@given(st.text("ab,;01\näöüßÄÖÜé€°µ–“”\xa0"), st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_decode_text_ignores_character_statistics(text, encoding):
    data = text.encode(encoding)
    is_valid_utf8 = data.decode(errors="ignore").encode() == data
    assume(encoding != "cp1252" or not is_valid_utf8)
    assert decode_text(data) == text


def test_parse_user_table_rejects_an_unsupported_encoding():
    with pytest.raises(TableError, match=r"dos\.csv .* not text in UTF-8"):
        parse_user_table("file\nMüller\n".encode("cp850"), "dos.csv", {"file": ()})
