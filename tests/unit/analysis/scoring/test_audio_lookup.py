"""Finding a recording by its audio hash."""

import soundfile

import svdcurate
from svdcurate.analysis.scoring.audio_lookup import _find_entries_by_hash
from svdcurate.io.audio.discovery import find_recordings
from tests.support.helpers import make_vowel


def test_search_by_hash_finds_span_of_arbitrarily_named_file(tmp_path):
    for seed in range(3):
        soundfile.write(tmp_path / f"{seed}.wav", make_vowel(seed=seed), 25_000, "FLOAT")
    row = svdcurate.measure(make_vowel(seed=1)[5000:15_000], rate=25_000).iloc[0].to_dict()
    span = {"start_s": 0.2, "end_s": 0.6, "steady_start_s": 0.2, "steady_end_s": 0.6}
    entries_by_hash = _find_entries_by_hash(find_recordings(tmp_path), [row | span])
    assert entries_by_hash[row["audio_hash"]].name.endswith("1.wav#t=0.2,0.6")
