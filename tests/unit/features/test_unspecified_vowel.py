"""The indices of a vowel whose name does not say which vowel it is."""

import pytest
import soundfile

import svdcurate
from tests.support.helpers import make_vowel


@pytest.mark.slow
def test_indices_refuse_unspecified_vowel_only_if_it_is_not_a(tmp_path):
    for session, vowel in (("p1", "a"), ("p2", "i")):
        samples = make_vowel(vowel=vowel, duration_s=3)
        soundfile.write(tmp_path / f"{session}_sustained.wav", samples, 25_000)
        soundfile.write(tmp_path / f"{session}_speech.wav", samples, 25_000)
    reasons = svdcurate.indices(tmp_path, jobs=1).set_index("session_id")["reason"].fillna("")
    assert "no such vowel" not in reasons["p1"]
    assert "no sustained /a/, only /i/" in reasons["p2"]
