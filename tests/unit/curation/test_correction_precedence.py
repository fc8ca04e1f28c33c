"""The precedence among corrections that apply to the same recording."""

import pytest
import soundfile

from tests.support.clinic import run_curation
from tests.support.helpers import make_vowel

SAMPLE_RATE = 50_000


@pytest.mark.slow
@pytest.mark.parametrize(
    "corrections",
    [
        ["5001,,exclude,,consent withdrawn", "5001,a_n,noswap,,heard", "5001,a_n,keep,,fine"],
        ["5001,a_n,exclude,,a door slams", "5001,a_n,keep,,fine", "5001,,swap,,heard"],
    ],
)
def test_exclude_correction_overrides_all_others(root, corrections):
    features, exclusions = run_curation(root, *corrections)
    assert list(features.index) == ["5002-a_n"]
    assert exclusions == {"5001-a_n": "excluded by the user"}


@pytest.mark.slow
def test_keep_correction_preserves_session_swap(root, audio):
    soundfile.write(audio / "5001-a_n-egg.wav", make_vowel(sample_rate=SAMPLE_RATE), SAMPLE_RATE)
    features, _ = run_curation(root, "5001,,swap,,heard", "5001,a_n,keep,,fine")
    assert features.loc["5001-a_n", "sample_rate_hz"] == SAMPLE_RATE
