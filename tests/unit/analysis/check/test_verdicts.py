"""`Dataset.check` and the command `check`, against a release of synthetic voices."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import svdcurate
from svdcurate.dsp.synthesis import generate_pulses, render_egg
from svdcurate.features import probe
from svdcurate.features.settings import MeasurementSettings
from tests.support import clinic
from tests.support.fault_injection import SIGNAL_FAULTS, write_faulty_copies
from tests.support.helpers import anonymize_file_names, make_vowel, run_cli
from tests.support.requirements import MAX_FALSE_ALARM_RATE, MIN_FAULT_RECALL


@pytest.fixture(scope="module")
def dataset(released):
    return svdcurate.load(released / "releases/1.0.0")


@pytest.fixture(scope="module")
def new_recordings(released):
    return sorted(released.parent.glob("later/*.wav"))


def crop_samples_to_50_ms(samples, _):
    return samples[: clinic.SAMPLE_RATE // 20]


@pytest.mark.parametrize("with_sex", [False, True])
def test_check_rarely_flags_valid_recordings_of_new_speakers(dataset, new_recordings, with_sex):
    metadata = new_recordings[0].with_name("summary.csv") if with_sex else None
    rows = dataset.check(new_recordings, metadata=metadata)
    assert rows["released_as"].isna().all()
    assert (rows["status"] != "ok").mean() <= MAX_FALSE_ALARM_RATE
    assert rows["notes"].str.contains("lack of the sex").all() != with_sex


@pytest.mark.parametrize("fault", SIGNAL_FAULTS)
def test_check_detects_injected_fault(dataset, new_recordings, tmp_path, fault):
    # The default crop assumes the sample rate of the real corpus.
    fault_functions = SIGNAL_FAULTS | {"a 50 ms clip": crop_samples_to_50_ms}
    write_faulty_copies(fault_functions[fault], new_recordings, tmp_path)
    assert (dataset.check(tmp_path)["status"] != "ok").mean() >= MIN_FAULT_RECALL
    anonymized_paths = anonymize_file_names(tmp_path.glob("*.wav"))
    assert (dataset.check(anonymized_paths)["status"] != "ok").mean() >= MIN_FAULT_RECALL


def test_check_detects_egg_signal_named_as_vowel(dataset, tmp_path):
    rng = np.random.default_rng(0)
    for session_id, f0_hz in enumerate((110, 130, 200, 220), start=1):
        pulses = generate_pulses(duration_s=1, f0_hz=f0_hz, jitter_pct=0.5, rng=rng)
        samples = render_egg(pulses, sample_rate=25_000)
        soundfile.write(tmp_path / f"{session_id}-a_n.wav", samples, 25_000)
    rows = dataset.check(tmp_path)
    assert (rows["status"] != "ok").all()
    assert rows["reasons"].str.contains("electroglottograph").all()


def test_check_returns_released_values_for_renamed_recording(dataset, released, tmp_path):
    expected = dataset.features.iloc[7]
    shutil.copyfile(released.parent / f"audio/{expected['recording_id']}.wav", tmp_path / "new.wav")
    row = dataset.check(tmp_path).iloc[0]
    columns = ["jitter_local_pct", "cpps_db", "mfcc_c1_mean", "duration_s", "vowel", "sex"]
    assert row[columns].tolist() == expected[columns].tolist()
    assert svdcurate.measure(tmp_path)["jitter_local_pct"][0] == expected["jitter_local_pct"]


def test_check_notes_low_sample_rate_and_measures_entire_long_vowel(dataset, tmp_path):
    soundfile.write(tmp_path / "phone.wav", make_vowel(210, sample_rate=8000, duration_s=4.5), 8000)
    row = dataset.check(tmp_path, vowel="a", pitch="normal", sex="f").iloc[0]
    assert "low sample rate" in row["notes"]
    assert "cpps_db" not in row["reasons"]
    assert row["duration_s"] == pytest.approx(4.5, abs=0.02)


def test_check_command_reports_and_clips_outliers_in_feature_table(dataset, tmp_path):
    (tmp_path / "t.csv").write_text(
        "File;Sex;Jitter local pct;hnr_db\n"
        "a.wav;W;0,4;22\n"
        "b.wav;m;45,5;22\n"
        "c.wav;m;-1;22\n"
        "d.wav;m;;\n"
    )
    arguments = ["check", "t.csv", "--release", dataset.path, "--vowel", "a", "--pitch", "normal"]
    result = run_cli(*arguments, "--treated", "clipped.parquet", cwd=tmp_path, expected_status=1)
    rows = pd.read_csv(io.StringIO(result.stdout))
    assert rows["status"].tolist() == ["ok", "flagged", "unusable", "unusable"]

    limits = dataset.screening_limits.set_index(["vowel", "pitch", "sex", "measure"])
    upper_limit = limits.loc[("a", "normal", "male", "jitter_local_pct"), "upper"]
    for expected_text in ("Local jitter", "45.5", f"{upper_limit:.3g}", "1.0.0", "healthy"):
        assert expected_text in rows["reasons"][1]
    clipped_table = pd.read_parquet(tmp_path / "clipped.parquet")
    assert clipped_table["jitter_local_pct"][:2].tolist() == [0.4, upper_limit]

    result = run_cli(*arguments, "-o", "t.csv", cwd=tmp_path, expected_status=2)
    assert "overwritten" in result.stderr


def test_check_notes_engine_change_only_if_probe_values_differ(
    dataset, new_recordings, monkeypatch
):
    monkeypatch.setattr(MeasurementSettings, "engine_fingerprint", "another")
    assert "not comparable" not in dataset.check(new_recordings[0])["notes"][0]
    changed_probe_values = dataset.manifest["engine_probe"] | {"hnr_db": 1.0}
    monkeypatch.setattr(probe, "measure_probe_signal", lambda _: changed_probe_values)
    assert "measures hnr_db otherwise" in dataset.check(new_recordings[0])["notes"][0]


def test_check_keeps_extra_columns_and_rejects_row_without_values(dataset, tmp_path):
    (tmp_path / "t.csv").write_text(
        "Patient,reason,sex,vowel,duration_s,hnr_db\n"
        "007,hoarse,d,/a/,1.2,20\n"
        "008,,m,a,1.2,--undefined--\n"
        "009,,m,a,1,−9\n",
        encoding="utf-8",
    )
    rows = dataset.check(tmp_path / "t.csv", treated=True)
    assert rows["Patient"].tolist() == ["007", "008", "009"]
    assert rows["status"].tolist() == ["ok", "unusable", "flagged"]
