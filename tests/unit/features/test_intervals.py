"""Selection of the measured interval, and its agreement between the commands."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile

import svdcurate
from svdcurate.analysis.check.inputs import measure_entries_like_reference
from svdcurate.analysis.check.metadata import MetadataHints
from svdcurate.curation.measurement_inputs import select_annotated_entries
from svdcurate.errors import UsageError
from svdcurate.features.extractor import measure_entry
from svdcurate.features.segments import find_entry_utterances
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.discovery import find_recordings
from tests.support.helpers import make_vowel, run_cli

SAMPLE_RATE = 25_000
INTERVAL_COLUMNS = ["steady_start_s", "steady_end_s"]
COMPARED_COLUMNS = [
    "f0_median_hz",
    "jitter_local_pct",
    "shimmer_local_pct",
    "cpps_db",
    *INTERVAL_COLUMNS,
]


def make_noise(kind, duration_s, rms):
    samples = np.random.default_rng(1).normal(size=round(duration_s * SAMPLE_RATE))
    if kind == "zeros":
        return np.zeros_like(samples)
    if kind == "pink":
        spectrum = np.fft.rfft(samples)
        samples = np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)) + 1), len(samples))
    return rms * (samples - samples.mean()) / samples.std()


def make_speech(repeat_count=1):
    syllables = [make_vowel(150, duration_s=0.16, vowel=vowel) for vowel in "aiauaiuaiaua"]
    windowed_syllables = [syllable * np.hanning(len(syllable)) ** 0.5 for syllable in syllables]
    return np.concatenate(windowed_syllables * repeat_count)


def join_sounds_with_pauses(*sounds, pause_s=1.0):
    pause = make_noise("white", pause_s, 3e-4)
    chunks = [pause]
    for sound in sounds:
        chunks += [sound, pause]
    return np.concatenate(chunks)


def write_wav(path, samples):
    soundfile.write(path, samples, SAMPLE_RATE, "FLOAT")
    return path


def measure_samples(samples, **options):
    return svdcurate.measure(samples, rate=SAMPLE_RATE, **options).iloc[0]


def measure_file(path, utterance, span=None):
    [entry] = find_recordings(path)
    if span is not None:
        entry = entry.replace_span(*span)
    return measure_entry(entry._replace(utterance=utterance), MeasurementSettings()).row


def get_interval(row):
    return tuple(row[name] for name in INTERVAL_COLUMNS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "level_db", "leading_s", "trailing_s"),
    [
        ("zeros", 0, 0.3, 3),
        ("white", -30, 0.3, 0.3),
        ("white", -60, 3, 1),
        ("white", -22, 1, 1),
        ("pink", -30, 3, 3),
        ("pink", -45, 1, 0.3),
    ],
)
def test_measure_ignores_background_around_vowel(kind, level_db, leading_s, trailing_s):
    voice = make_vowel(duration_s=1.5)[SAMPLE_RATE // 5 : -SAMPLE_RATE // 5]
    rms = voice.std() * 10 ** (level_db / 20)
    padded_chunks = [make_noise(kind, leading_s, rms), voice, make_noise(kind, trailing_s, rms)]
    expected = measure_samples(voice, features="all")
    actual = measure_samples(np.concatenate(padded_chunks), features="all")
    assert get_interval(actual) == pytest.approx((leading_s, leading_s + 1.1), abs=0.005)
    assert actual["flags"] == expected["flags"]
    names = [*COMPARED_COLUMNS[:4], "hnr_db", "cpps_whole_db", "gne", "f1_hz", "level_dbfs"]
    assert list(actual[names]) == pytest.approx(list(expected[names]), rel=0.02)
    assert actual["unvoiced_pct"] == expected["unvoiced_pct"]


def test_frames_are_identical_after_digital_silence(tmp_path):
    voice = make_vowel(duration_s=1.5)[SAMPLE_RATE // 5 : -SAMPLE_RATE // 5]
    expected = svdcurate.frames(write_wav(tmp_path / "cut.wav", voice))
    actual = svdcurate.frames(write_wav(tmp_path / "padded.wav", np.pad(voice, 12_345)))
    pd.testing.assert_frame_equal(actual.filter(like="mfcc"), expected.filter(like="mfcc"))


def test_measure_ignores_click_and_cough_far_from_vowel():
    samples = join_sounds_with_pauses(make_noise("white", 0.3, 0.05), make_vowel(duration_s=2))
    samples[-SAMPLE_RATE // 2 :][:200] += make_noise("white", 200 / SAMPLE_RATE, 0.3)
    assert get_interval(measure_samples(samples)) == pytest.approx((2.3, 4.3), abs=0.05)


CUT_RECORDINGS = {
    "vowel": lambda: make_vowel(duration_s=1),
    "long vowel": lambda: make_vowel(duration_s=7),
    "aphonic": lambda: make_vowel(duration_s=2, hnr_db=-15),
    "voice break": lambda: np.r_[
        make_vowel(duration_s=1.2), np.zeros(SAMPLE_RATE // 2), make_vowel(duration_s=1.2)
    ],
    "quiet note": lambda: np.r_[make_vowel(duration_s=1) / 12, make_vowel(200, duration_s=1)],
    "speech": lambda: np.r_[make_speech(), np.zeros(SAMPLE_RATE), make_speech()],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CUT_RECORDINGS)
def test_measure_does_not_crop_cut_recording(name):
    samples = CUT_RECORDINGS[name]()
    pd.testing.assert_series_equal(measure_samples(samples), measure_samples(samples, whole=True))


def test_measure_command_with_whole_includes_silence(tmp_path):
    path = write_wav(tmp_path / "a.wav", join_sounds_with_pauses(make_vowel(duration_s=1)))
    run_cli("measure", path, "--whole", "-o", tmp_path / "whole.csv")
    row = pd.read_csv(tmp_path / "whole.csv").iloc[0]
    assert get_interval(row) == (0, 3)
    assert row["unvoiced_pct"] > 60


def test_measure_rejects_whole_with_steady():
    with pytest.raises(UsageError, match="whole"):
        measure_samples(make_vowel(), whole=True, steady=True)


@pytest.fixture(scope="module")
def session_path(tmp_path_factory):
    """A false start at 1 s, /a/ at 2.5 to 4.5 s, /i/ at 5.5 to 7.5 s and speech from 8.5 s."""
    sounds = [
        make_vowel(duration_s=0.5),
        make_vowel(duration_s=2),
        make_vowel(200, duration_s=2, vowel="i"),
    ]
    samples = join_sounds_with_pauses(*sounds, make_speech())
    return write_wav(tmp_path_factory.mktemp("session") / "session.wav", samples)


@pytest.mark.parametrize(
    ("utterance", "expected"),
    [(None, (2.5, 4.5)), ("a_n", (2.5, 4.5)), ("i_n", (5.5, 7.5)), ("phrase", (8.5, 10.42))],
)
def test_select_interval_gives_stated_utterance(session_path, utterance, expected):
    assert get_interval(measure_file(session_path, utterance)) == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize(
    ("name", "utterance"), [("7-i_n", "i_n"), ("7-phrase", "phrase"), ("7-iau", None)]
)
def test_measure_selects_utterance_in_file_name(session_path, tmp_path, name, utterance):
    row = svdcurate.measure(session_path.copy(tmp_path / f"{name}.wav"), jobs=1).iloc[0]
    assert get_interval(row) == get_interval(measure_file(session_path, utterance))


def test_select_interval_does_not_search_span(session_path):
    assert get_interval(measure_file(session_path, "a_n", (3, 10))) == (3, 10)


def test_select_interval_rejects_long_speech_as_vowel(tmp_path):
    path = write_wav(tmp_path / "speech.wav", make_speech(4))
    assert measure_file(path, "a_n")["reason"].startswith("no such vowel")
    assert measure_file(path, "phrase")["duration_s"] == pytest.approx(7.68)


def test_select_annotated_entries_sets_utterance(session_path):
    [entry] = find_recordings(session_path)
    columns = ["file", "egg_file", "sex", "pitch_range", "utterance", "trim_start_s", "trim_end_s"]
    recordings = pd.DataFrame([{"file": entry.name, "utterance": "i_n"}], columns=columns)
    [actual] = select_annotated_entries([entry.name], {entry.name: entry}, recordings)
    assert actual.utterance == "i_n"


def assert_commands_agree(path, monkeypatch):
    """Compare `measure` with `check`, `indices` and both ways in which the pipeline measures."""
    measurements = svdcurate.measure(path)
    expected = list(measurements.loc[0, COMPARED_COLUMNS])
    released_rows = measurements.assign(audio_hash="", recording_id="1-a_n", duplicate_of=None)
    released_rows = released_rows.assign(vowel="a", utterance="a_n")
    monkeypatch.setattr("svdcurate.analysis.check.inputs.read_table", lambda _: released_rows)
    reference = SimpleNamespace(settings=MeasurementSettings(), features_path=path)
    entries = find_recordings(path)
    [segments] = find_entry_utterances(entries, 1)
    span = next(segment[1:] for segment in segments if segment.content == "a")
    check_result = measure_entries_like_reference(reference, entries, MetadataHints(), 1).iloc[0]
    assert [check_result[name] for name in COMPARED_COLUMNS] == expected
    assert list(map(measure_file(path, "a_n").get, COMPARED_COLUMNS)) == expected
    assert list(map(measure_file(path, "a_n", span).get, COMPARED_COLUMNS)) == expected
    indices = svdcurate.indices(path).iloc[0]
    assert [indices["vowel_start_s"], indices["vowel_end_s"]] == expected[-2:]


def test_commands_agree_on_synthetic_session(session_path, monkeypatch):
    assert_commands_agree(session_path, monkeypatch)


@pytest.mark.parametrize("name", ["BL01 ENSS.flac", "NYU1004_ENSS.flac"])
def test_commands_agree_on_pvqd_file(shared, name, monkeypatch):
    assert_commands_agree(shared / "pvqd" / "Audio_Files" / name, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["white", "pink"])
def test_indices_ignore_trailing_noise(tmp_path, kind):
    voice = make_vowel(duration_s=2)
    noisy_samples = np.r_[voice, make_noise(kind, 3, voice.std() * 10 ** (-45 / 20))]
    for session, samples in (("p1", voice), ("p2", noisy_samples)):
        write_wav(tmp_path / f"{session}_a.wav", samples)
        write_wav(tmp_path / f"{session}_speech.wav", make_speech())
    table = svdcurate.indices(tmp_path)
    assert table[["avqi", "abi"]].diff().iloc[1].abs().max() < 0.1
    assert list(table["vowel_end_s"]) == pytest.approx([2, 2], abs=0.02)
    assert svdcurate.indices(tmp_path, whole=True)["avqi"].diff().iloc[1] > 1
