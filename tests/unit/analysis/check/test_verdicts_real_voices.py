"""The false alarm rate and the recall of `Dataset.check` on real voices."""

import shutil

import pytest

import svdcurate
from tests.support import clinic
from tests.support.fault_injection import SIGNAL_FAULTS, split_by_speaker, write_faulty_copies
from tests.support.helpers import anonymize_file_names, copy_measurement_cache, edit_params, run_cli
from tests.support.requirements import MAX_FALSE_ALARM_RATE, MIN_FAULT_RECALL


@pytest.fixture(scope="module")
def base_directory(tmp_path_factory, shared):
    directory = tmp_path_factory.mktemp("real")
    split_by_speaker(shared / "svd", directory / "reference", directory / "new")
    return directory


@pytest.fixture(scope="module")
def dataset(base_directory, sample, shared):
    """Return a release of four fifths of the sample's speakers."""
    root = base_directory / "ws"
    metadata = shared / "svd/summary.csv"
    run_cli("init", root, "--source", base_directory / "reference", "--metadata", metadata)
    with edit_params(root) as params:
        params["run"].update(cohorts=["dysphonia"], models=["blind"])
        params["split"]["repeats"] = 1
    return svdcurate.load(clinic.create_local_release(copy_measurement_cache(sample, root)))


@pytest.fixture(scope="module")
def new_recordings(base_directory):
    return sorted(path for path in (base_directory / "new").iterdir() if "egg" not in path.name)


def compute_alarm_rate(rows):
    return (rows["status"] != "ok").mean()


@pytest.mark.parametrize("with_sex", [False, True])
def test_check_rarely_flags_valid_recordings_of_new_speakers(
    dataset, new_recordings, shared, with_sex
):
    metadata = shared / "svd/summary.csv" if with_sex else None
    rows = dataset.check(new_recordings, metadata=metadata)
    assert rows["released_as"].isna().all()
    assert compute_alarm_rate(rows) <= MAX_FALSE_ALARM_RATE


@pytest.mark.parametrize("fault", SIGNAL_FAULTS)
def test_check_detects_injected_fault(dataset, new_recordings, tmp_path, fault):
    write_faulty_copies(SIGNAL_FAULTS[fault], new_recordings, tmp_path)
    assert compute_alarm_rate(dataset.check(tmp_path)) >= MIN_FAULT_RECALL
    anonymized_paths = anonymize_file_names(tmp_path.glob("*-a_?.wav"))
    assert compute_alarm_rate(dataset.check(anonymized_paths)) >= MIN_FAULT_RECALL


def test_check_detects_egg_signal_named_as_vowel(dataset, shared, tmp_path):
    for path in (shared / "svd/audio").glob("*-a_?-egg.flac"):
        shutil.copyfile(path, tmp_path / path.name.replace("-egg", ""))
    assert compute_alarm_rate(dataset.check(tmp_path)) >= MIN_FAULT_RECALL


def test_check_returns_released_values_for_renamed_longest_vowel(dataset, shared, tmp_path):
    vowels = dataset.features[dataset.features["vowel"].notna()]
    longest_vowel = vowels.nlargest(1, "duration_s").iloc[0]
    shutil.copyfile(
        shared / f"svd/audio/{longest_vowel['recording_id']}.flac", tmp_path / "renamed.flac"
    )
    columns = ["jitter_local_pct", "cpps_db", "mfcc_c1_mean", "duration_s", "vowel", "sex"]
    assert dataset.check(tmp_path).iloc[0][columns].tolist() == longest_vowel[columns].tolist()


def test_check_handles_recordings_from_other_corpora(dataset, shared):
    directory = shared / "other-recordings"
    voiced_rows = dataset.check(
        directory / "voiced", vowel="a", pitch="normal", metadata=directory / "voiced/speakers.csv"
    )
    assert voiced_rows["notes"].str.contains("low sample rate").all()
    assert not voiced_rows["reasons"].str.contains("cpps_db").any()
    assert voiced_rows["sex"].notna().all()
    assert voiced_rows["duration_s"].tolist() == pytest.approx([4.76] * 12, abs=0.02)
    other_rows = dataset.check([directory / "pvqd", directory / "resampled"])
    assert other_rows["status"].tolist() == ["ok", "flagged", "ok", "ok", "ok"]
