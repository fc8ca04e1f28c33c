"""A fuzz test of the NSP decoder with corrupted headers and truncated files."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import svdcurate
from svdcurate.io.audio.nsp import encode_nsp
from tests.support.helpers import make_vowel, to_int16

NSP_BYTES = encode_nsp(to_int16(make_vowel(duration_s=0.2)), 25_000)
HEADER_OFFSETS = st.integers(8, 60)
REPLACEMENT_BYTES = st.sampled_from(
    [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"SDAB", b"NOTE", b"HDR8"]
) | st.binary(max_size=4)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    edits=st.lists(st.tuples(HEADER_OFFSETS, REPLACEMENT_BYTES), max_size=3),
    length=st.integers(0, len(NSP_BYTES)) | st.none(),
)
def test_measure_returns_values_or_a_reason_for_a_corrupt_nsp_file(tmp_path_factory, edits, length):
    content = bytearray(NSP_BYTES)
    for offset, replacement in edits:
        content[offset : offset + len(replacement)] = replacement
    path = tmp_path_factory.getbasetemp() / "fuzzed.nsp"
    path.write_bytes(content[:length])
    table = svdcurate.measure(path, features="voice")
    assert table["reason"].isna()[0] == table["duration_s"].notna()[0]
