"""Segmentation of uncut recordings, and selection of a vowel or speech by its label."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import lfilter

import svdcurate
from svdcurate.analysis.check.inputs import measure_entries_like_reference
from svdcurate.analysis.check.metadata import MetadataHints
from svdcurate.curation.annotations import flag_vowel_mismatches
from svdcurate.features.extractor import measure_recording
from svdcurate.features.segments import segment_entries
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.decode import decode_array
from svdcurate.io.audio.discovery import find_recordings
from tests.support.feature_rows import make_sine, measure_row
from tests.support.helpers import make_vowel, run_cli

SAMPLE_RATE = 16_000
INTERVAL_S_BY_VOWEL = {"i": (0.6, 2.6), "a": (3.2, 5.2), "u": (5.8, 7.8)}  # in `make_session()`
F0_HZ_BY_VOWEL = {"i": 200, "a": 130, "u": 165}


def make_sustained_vowel(vowel, duration_s=2, sample_rate=SAMPLE_RATE, hnr_db=25):
    return make_vowel(
        F0_HZ_BY_VOWEL[vowel],
        sample_rate=sample_rate,
        duration_s=duration_s,
        vowel=vowel,
        hnr_db=hnr_db,
        jitter_pct=0.5,
    )


def make_speech(sample_rate=SAMPLE_RATE):
    syllables = [make_sustained_vowel(vowel, 0.16, sample_rate) for vowel in "aiauaiuaiaua"]
    return np.concatenate([syllable * np.hanning(len(syllable)) ** 0.5 for syllable in syllables])


def make_session(vowels="iau", sample_rate=SAMPLE_RATE, hnr_db=25, has_speech=True):
    sounds = [make_sustained_vowel(vowel, 2, sample_rate, hnr_db) for vowel in vowels]
    if has_speech:
        sounds.append(make_speech(sample_rate))
    pause = np.zeros(round(0.6 * sample_rate))
    chunks = [pause]
    for sound in sounds:
        chunks += [sound, pause]
    samples = np.concatenate(chunks)
    return samples + np.random.default_rng(0).normal(0, 3e-4, len(samples))


def make_hum(length):
    return sum(
        make_sine(120 * harmonic, length, SAMPLE_RATE) / harmonic**2 for harmonic in range(1, 9)
    )


def write_wav(path, samples, sample_rate=SAMPLE_RATE):
    soundfile.write(path, 0.5 * samples / np.abs(samples).max(), sample_rate)
    return path


CHANNELS = {
    "flat": lambda samples: samples,
    "low-pass": lambda samples: lfilter([1], [1, -0.8], samples),
    "high-pass": lambda samples: lfilter([1, -0.8], [1], samples),
    "hum": lambda samples: samples + 0.02 * make_hum(len(samples)),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("channel", "sample_rate", "hnr_db"),
    [*((name, SAMPLE_RATE, 25) for name in CHANNELS), ("flat", 8000, 25), ("flat", 44_100, 0)],
)
def test_segment_finds_vowels_and_speech_in_order(tmp_path, channel, sample_rate, hnr_db):
    samples = CHANNELS[channel](make_session(sample_rate=sample_rate, hnr_db=hnr_db))
    table = svdcurate.segment(write_wav(tmp_path / "session.wav", samples, sample_rate))
    assert list(table["content"]) == ["i", "a", "u", "speech"]
    segments = table.set_index("content")
    for vowel, (start_s, end_s) in INTERVAL_S_BY_VOWEL.items():
        assert start_s <= segments.loc[vowel, "start_s"] < start_s + 0.2
        assert end_s - 0.2 < segments.loc[vowel, "end_s"] <= end_s
    speech_interval_s = segments.loc["speech", ["start_s", "end_s"]].tolist()
    assert speech_interval_s == pytest.approx([8.4, 10.32], abs=0.15)


def test_segment_entries_gives_span_times_relative_to_file(tmp_path):
    [entry] = find_recordings(write_wav(tmp_path / "session.wav", make_session()))
    [[segment]] = segment_entries([entry.replace_span(3, 5.5)], 1)
    assert segment == ("a", pytest.approx(3.3, abs=0.1), pytest.approx(5.1, abs=0.1))


def test_segment_command_writes_row_for_every_file(tmp_path):
    write_wav(tmp_path / "cut.wav", make_sustained_vowel("a", 0.3))
    write_wav(tmp_path / "hum.wav", make_hum(2 * SAMPLE_RATE))
    write_wav(tmp_path / "noise.wav", np.random.default_rng(0).normal(size=2 * SAMPLE_RATE))
    write_wav(tmp_path / "sentence.wav", make_speech())
    (tmp_path / "zero_bytes.wav").touch()
    run_cli("segment", tmp_path, "-o", tmp_path / "segments.csv", expected_status=1)
    table = pd.read_csv(tmp_path / "segments.csv")
    outcomes = table["content"].fillna(table["reason"].str.split(":").str[0])
    assert list(outcomes) == ["a", "no voice", "no voice", "speech", "empty"]


@pytest.mark.parametrize("vowel", INTERVAL_S_BY_VOWEL)
def test_measure_selects_requested_vowel(vowel):
    start_s, end_s = INTERVAL_S_BY_VOWEL[vowel]
    row = measure_row(make_session(), SAMPLE_RATE, steady=True, vowel=vowel)
    assert start_s <= row["steady_start_s"] < row["steady_end_s"] <= end_s
    assert row["f0_median_hz"] == pytest.approx(F0_HZ_BY_VOWEL[vowel], rel=0.01)


@pytest.mark.parametrize(
    ("make_samples", "expected_contents"),
    [(lambda: make_session("i"), "/i/ and speech"), (make_speech, "speech")],
    ids=["other vowel", "speech"],
)
def test_measure_reports_missing_vowel(make_samples, expected_contents):
    row = measure_row(make_samples(), SAMPLE_RATE, vowel="a")
    assert f"no sustained /a/, only {expected_contents};" in row["reason"]


def test_measure_rejects_unsupported_vowel(tmp_path):
    with pytest.raises(svdcurate.SvdcurateError, match="vowel"):
        svdcurate.measure(tmp_path, vowel="o")


def test_measure_of_cut_vowel_is_independent_of_vowel_option():
    samples = make_sustained_vowel("a")
    actual = svdcurate.measure(samples, rate=SAMPLE_RATE, steady=True, vowel="a")
    expected = svdcurate.measure(samples, rate=SAMPLE_RATE, steady=True, vowel=None)
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.slow
def test_check_selects_specified_utterance_of_uncut_recording(tmp_path, monkeypatch):
    paths = [
        write_wav(tmp_path / "all.wav", make_session()),
        write_wav(tmp_path / "cut.wav", make_sustained_vowel("a", 1)),
        write_wav(tmp_path / "other.wav", make_session("i", has_speech=False)),
        write_wav(tmp_path / "talk.wav", np.tile(make_speech(), 2)),
    ]
    released_rows = svdcurate.measure(make_sustained_vowel("u", 0.5), rate=SAMPLE_RATE).assign(
        recording_id="1-u_n", duplicate_of=None, vowel="u", utterance="u_n"
    )
    monkeypatch.setattr("svdcurate.analysis.check.inputs.read_table", lambda path: released_rows)
    reference = SimpleNamespace(
        settings=MeasurementSettings(), features_path=tmp_path / "features.parquet"
    )

    def measure_utterance(name):
        return measure_entries_like_reference(
            reference, find_recordings(paths), MetadataHints(name), 1
        )

    default_rows = measure_utterance(None)
    assert list(default_rows["vowel"].fillna("")) == ["a", "", "i", ""]
    assert list(default_rows["f0_median_hz"][:3]) == pytest.approx([130, 130, 200], rel=0.01)
    assert list(measure_utterance("a")["reason"].notna()) == [False, False, True, True]
    assert "sounds like /a/, not /i/" in measure_utterance("i")["reason"][1]
    phrase_rows = measure_utterance("phrase")
    assert phrase_rows["steady_start_s"][0] == pytest.approx(8.4, abs=0.15)
    assert phrase_rows["reason"][2].startswith("no speech")
    assert phrase_rows["duration_s"][3] == pytest.approx(3.84)


def test_flag_vowel_mismatches_compares_detected_content_with_utterance():
    vowel_a = make_sustained_vowel("a", 1)
    vowel_i = make_sustained_vowel("i", 1)
    speech = make_speech()
    tables = [
        svdcurate.measure(samples, rate=SAMPLE_RATE, features="heard")
        for samples in (vowel_a, vowel_i, speech, vowel_a, speech, vowel_a)
    ]
    curated_table = pd.concat(tables, ignore_index=True).assign(
        utterance=["a_n", "a_h", "phrase", "phrase", "u_l", "o_n"], flags=""
    )
    flag_vowel_mismatches(curated_table)
    assert list(curated_table["flags"]) == [
        "",
        "sounds like /i/, not /a/",
        "",
        "sounds like /a/, not speech",
        "sounds like speech, not /u/",
        "",
    ]


def test_measure_recording_selects_entire_vowel_by_default():
    recording = decode_array(np.pad(make_vowel(duration_s=3), 25_000), 25_000)
    row = measure_recording(recording, MeasurementSettings()).row
    assert (row["steady_start_s"], row["steady_end_s"]) == pytest.approx((1, 4), abs=0.15)
