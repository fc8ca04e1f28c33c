"""The actions trim, pitch_range and utterance."""

import shutil

import numpy as np
import pytest
import soundfile

import svdcurate
from tests.support import clinic
from tests.support.clinic import SAMPLE_RATE, create_local_release, run_curation, write_corrections
from tests.support.helpers import make_vowel


@pytest.mark.slow
@pytest.mark.parametrize("interval_text", ["0.3 to 0.9", "0.3:0.9", '"0,3 – 0,9 s"'])
def test_trim_measures_only_the_interval(root, audio, interval_text):
    onset = make_vowel(300, sample_rate=SAMPLE_RATE, duration_s=0.3)
    steady_vowel = make_vowel(140, sample_rate=SAMPLE_RATE, duration_s=0.7)
    path = audio / "5001-a_n.wav"
    soundfile.write(path, np.concatenate([onset, steady_vowel]), SAMPLE_RATE)
    original_content = path.read_bytes()

    features, _ = run_curation(root, f"5001,a_n,trim,{interval_text},a squeak")

    row = features.loc["5001-a_n"]
    samples, _ = soundfile.read(path)
    expected = svdcurate.measure(samples[4800:14_400], rate=SAMPLE_RATE).iloc[0]
    for column in ("f0_mean_hz", "jitter_local_pct", "cpps_db", "audio_hash"):
        assert row[column] == expected[column]
    assert row[["start_s", "end_s"]].tolist() == [0.3, 0.9]
    assert row["flags"].endswith("; trimmed by the user")
    assert path.read_bytes() == original_content


@pytest.mark.slow
def test_trimmed_duplicate_is_still_marked_as_duplicate(root, audio):
    shutil.copyfile(audio / "5001-a_n.wav", audio / "5002-a_n.wav")
    features, _ = run_curation(root, "5001,a_n,trim,0.05 to 0.35,a click")
    assert features["duplicate_of"].to_dict() == {"5001-a_n": "5002-a_n", "5002-a_n": "5001-a_n"}


@pytest.mark.slow
def test_recording_pitch_range_overrides_session_range_and_affects_no_other_session(root, audio):
    soundfile.write(audio / "5001-a_h.wav", make_vowel(300, sample_rate=SAMPLE_RATE), SAMPLE_RATE)
    uncorrected, _ = run_curation(root)
    corrected, _ = run_curation(
        root, "5001,,pitch_range,60 to 170,low", "5001,a_n,pitch_range,150:400,heard"
    )
    ranges = corrected.loc[["5001-a_h", "5001-a_n"], ["pitch_floor_hz", "pitch_ceiling_hz"]]
    assert ranges.to_numpy().tolist() == [[60, 170], [150, 400]]
    assert corrected.loc["5001-a_h", "f0_median_hz"] < 170
    assert uncorrected.loc["5001-a_h", "f0_median_hz"] > 170
    assert corrected.loc["5002-a_n"].equals(uncorrected.loc["5002-a_n"])
    reverted, _ = run_curation(root)
    assert reverted.equals(uncorrected)


@pytest.mark.slow
def test_utterance_is_renamed_only_if_the_new_name_is_unused(root, audio):
    soundfile.write(audio / "5001-i_n.wav", make_vowel(300, sample_rate=SAMPLE_RATE), SAMPLE_RATE)
    rename_row = "5001,i_n,utterance,A_N,an /a/"
    renamed_f0_hz = pytest.approx(300, abs=2)

    features, exclusions = run_curation(root, rename_row)
    assert exclusions == {"5001-i_n": "excluded by the user"}
    assert features.loc["5001-a_n", "f0_median_hz"] != renamed_f0_hz

    features, exclusions = run_curation(root, rename_row, "5001,a_n,exclude,,a door slams")
    assert exclusions == {"5001-a_n#replaced": "excluded by the user"}
    assert features.loc["5001-a_n", "f0_median_hz"] == renamed_f0_hz

    features, exclusions = run_curation(root, rename_row, "5001,a_n,utterance,i_n,swapped names")
    assert not exclusions
    assert features.loc["5001-a_n", ["f0_median_hz", "vowel"]].tolist() == [renamed_f0_hz, "a"]


@pytest.mark.slow
def test_release_locates_audio_of_renamed_and_trimmed_recordings(tmp_path):
    audio = clinic.write_corpus(tmp_path / "audio", clinic.make_sessions(48))
    (audio / "5001-a_n.wav").rename(audio / "5001-i_n.wav")
    root = clinic.create_workspace(tmp_path / "ws", audio)
    write_corrections(root, "5001,i_n,utterance,a_n,misfiled", "5002,a_n,trim,0.05 to 0.35,a click")
    clips = svdcurate.load(create_local_release(root)).audio("pathological", audio)
    sample_counts = {clip.session_id: len(clip.samples) for clip in clips}
    assert sample_counts[5001] == 6400
    assert sample_counts[5002] == 4800
