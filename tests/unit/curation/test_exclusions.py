"""Which recordings the curation stage includes, flags and excludes."""

import json
import shutil
import subprocess
import sys
import unicodedata
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import soundfile

import svdcurate
from svdcurate.corpora.svd.synthetic import INJECTED_FAULTS
from svdcurate.dsp.synthesis import generate_pulses, render_egg
from svdcurate.io.audio.nsp import encode_nsp
from tests.support import clinic
from tests.support.helpers import (
    edit_params,
    make_vowel,
    pop_log_text,
    read_output_table,
    run_cli,
    run_stages,
)
from tests.support.measurement_memoization import memoize_measurements
from tests.support.servers import ZenodoRecordHandler, run_mock_server


def curate_source(root, source, *init_options):
    """Initialize the workspace `root` for `source`, and return its curated feature table."""
    run_cli("init", root, "--source", source, *init_options)
    run_stages(root, "source", "index", "measure", "cure")
    return read_output_table(root, "cured/features")


def read_curated_tables(root):
    """Return the features and the exclusions, both indexed by `recording_id`."""
    features = read_output_table(root, "cured/features").set_index("recording_id")
    exclusions = read_output_table(root, "cured/exclusions").set_index("recording_id")
    return features, exclusions


def curate_with_semicolon_corrections(root, rows_text):
    header = "Session ID;Utterance;Action;Value;Reason"
    (root / "corrections.csv").write_text(f"{header}\n{rows_text}")
    run_stages(root, "index", "measure", "cure")


def assert_all_layouts_match(tmp_path, expected, metadata_path):
    """Assert that each layout of the corpus in `tmp_path` gives the feature table `expected`.

    The layouts are single/data.zip, one ZIP archive per label in labels/, and a download of those.
    """
    root = tmp_path / "ws"
    pd.testing.assert_frame_equal(curate_source(root, tmp_path / "single" / "data.zip"), expected)
    pd.testing.assert_frame_equal(curate_source(root, tmp_path / "labels"), expected)
    run_stages(root, "parts", "split dysphonia")
    split_summary = json.loads((root / "data/splits/dysphonia.json").read_text())
    assert "voice_data.csv" in split_summary["skipped"]
    assert "voice_data.csv" in run_cli("query", "--sole", cwd=root, expected_status=2).stderr

    files = {
        unicodedata.normalize("NFC", path.name): path.read_bytes()
        for path in (tmp_path / "labels").iterdir()
    }
    metadata = metadata_path.read_bytes()
    with run_mock_server(ZenodoRecordHandler, files=files, metadata=metadata, faults=[]) as server:
        with edit_params(root) as params:
            urls = {"url": server.url, "metadata_url": f"{server.url}/voice_data.csv"}
            labels = [name.removesuffix(".zip") for name in files]
            params["source"]["zenodo"].update(urls, labels=labels, cache=str(tmp_path / "cache"))
        pd.testing.assert_frame_equal(curate_source(root, "zenodo"), expected)


def test_curation_excludes_or_flags_injected_faults(demo):
    features, exclusions = read_curated_tables(demo)
    indexed_ids = read_output_table(demo, "index/recordings")["recording_id"]
    assert sorted([*features.index, *exclusions.index]) == sorted(indexed_ids)

    recording_ids = {}
    for name, fault in INJECTED_FAULTS.items():
        utterance = fault.utterances[0] if fault.utterances else "a_n"
        recording_ids[name] = f"{fault.session_id}-{utterance}"
    expected_reasons = {
        "truncated": "truncated",
        "empty": "empty",
        "silent": "silent",
        "unpaired_egg": "EGG instead of voice",
        "no_metadata": "no metadata",
    }
    reasons = {name: exclusions.loc[recording_ids[name], "reason"] for name in expected_reasons}
    assert reasons == expected_reasons
    assert len(exclusions) == 14
    assert "clipped" in features.loc[recording_ids["clipped"], "flags"]
    assert "no periodic voice" in features.loc[recording_ids["whispered"], "flags"]
    assert features.loc[recording_ids["swapped_with_egg"], "band_ratio_db"] > -8
    assert features["duplicate_of"].dropna().to_dict() == {"90012-a_h": "90012-a_n"}
    assert features[["minor", "singer", "repeat_session"]].any().all()


def test_known_faults_in_real_sample_are_detected(sample):
    features, exclusions = read_curated_tables(sample)
    indexed_count = len(read_output_table(sample, "index/recordings"))
    assert len(features) + len(exclusions) == indexed_count == 1702
    assert set(exclusions.index[exclusions["reason"] == "EGG instead of voice"]) == {
        "139-a_n", "139-phrase", "141-a_n", "141-phrase", "980-a_l", "980-a_h",
        "980-phrase", "1697-phrase",
    }  # fmt: skip
    assert "980-a_n" in features.index
    voice_flags = features["flags"].str.replace("EGG too noisy or irregular to measure", "")
    assert not voice_flags.str.contains("EGG").any()
    original_ids = features.loc[["2121-a_l", "2121-a_h", "1580-a_l", "1580-u_h"], "duplicate_of"]
    assert original_ids.tolist() == ["2121-a_n", "2121-a_n", "1580-a_n", "1580-u_n"]


def test_all_layouts_of_real_sample_give_same_table(
    sample, sample_measurement_directory, shared, tmp_path
):
    script = shared / "tools" / "pack_archives.py"
    subprocess.run([sys.executable, script, tmp_path / "labels"], check=True)
    subprocess.run([sys.executable, script, tmp_path / "single", "--single"], check=True)
    expected = read_output_table(sample, "cured/features")
    with memoize_measurements(sample_measurement_directory):
        assert_all_layouts_match(tmp_path, expected, shared / "svd/summary.csv")


@pytest.mark.slow
def test_all_layouts_of_synthetic_corpus_give_same_table(tmp_path):
    sessions = clinic.make_sessions(32)
    audio = clinic.write_corpus(tmp_path / "audio", sessions)

    def write_archive(relative_path, rows, table_name, prefix=""):
        path = tmp_path / relative_path
        path.parent.mkdir(exist_ok=True)
        with ZipFile(path, "w") as archive:
            archive.writestr(prefix + table_name, rows.to_csv(index=False))
            for session_id in rows["AufnahmeID"]:
                stem = f"{session_id}-a_n"
                content = encode_nsp(*soundfile.read(audio / f"{stem}.wav", dtype="int16"))
                archive.writestr(f"{prefix}{session_id}/vowels/{stem}.nsp", content)

    write_archive("single/data.zip", sessions, "summary.csv", prefix="data/")
    write_archive("labels/healthy.zip", sessions[sessions["AufnahmeTyp"] == "n"], "overview.csv")
    for label in ("Laryngitis", "Leukoplakie", "Rekurrensparese"):
        rows = sessions[sessions["Pathologien"].str.contains(label)].assign(Pathologien=label)
        write_archive(f"labels/{label}.zip", rows, "overview.csv")
    expected = curate_source(tmp_path / "reference", audio)
    assert_all_layouts_match(tmp_path, expected, audio / "summary.csv")


def test_swaps_are_fixed_with_or_without_erratum_and_correct_pairs_are_unchanged(shared, tmp_path):
    utterances = ["a_n", "i_n", "u_n"]
    source_stems = {"1697-i_n": "1-i_n", "3-a_n": "1-a_n-egg"}  # by the stem of the copy
    for utterance in utterances:
        voice_stem = f"1-{utterance}"
        egg_stem = f"1-{utterance}-egg"
        # The errata report swaps in the sessions 139 and 141, but not in session 2.
        for session_id in (139, 2):
            source_stems[f"{session_id}-{utterance}"] = egg_stem
            source_stems[f"{session_id}-{utterance}-egg"] = voice_stem
        source_stems[f"141-{utterance}"] = voice_stem
        source_stems[f"141-{utterance}-egg"] = egg_stem
    audio = tmp_path / "audio"
    audio.mkdir()
    for stem, source_stem in source_stems.items():
        shutil.copyfile(shared / f"svd/audio/{source_stem}.flac", audio / f"{stem}.flac")

    curate_source(tmp_path / "ws", audio, f"--metadata={shared / 'svd/summary.csv'}")

    features, exclusions = read_curated_tables(tmp_path / "ws")
    assert exclusions.index.tolist() == ["3-a_n"]
    voice_paths = [shared / f"svd/audio/1-{utterance}.flac" for utterance in utterances]
    assert set(features["audio_hash"]) == set(svdcurate.measure(voice_paths)["audio_hash"])
    swap_counts = features["flags"].str.contains("EGG file").groupby(features["session_id"]).sum()
    assert swap_counts.to_dict() == {2: 3, 139: 3, 141: 0, 1697: 0}
    # The same audio belongs to several speakers, so no recording counts as the original.
    assert features["duplicate_of"].notna().all()


def test_only_new_recordings_are_measured(root, audio, caplog):
    clinic.run_curation(root)
    (audio / "5001-a_n.wav").rename(audio / "5001_renamed_a_n.wav")
    soundfile.write(audio / "5001-a_h.wav", make_vowel(300), 25_000)
    clinic.run_curation(root)
    assert "Measured 1 file, and took 2 from" in pop_log_text(caplog)


def test_exclude_keep_and_age_corrections_are_applied(root, audio):
    pulses = generate_pulses(duration_s=1, f0_hz=205, jitter_pct=0.5, rng=np.random.default_rng(0))
    soundfile.write(audio / "5002-a_n.wav", render_egg(pulses, sample_rate=25_000), 25_000)
    soundfile.write(audio / "5001-a_h.wav", make_vowel(300), 25_000)
    _, reasons = clinic.run_curation(root)
    assert reasons == {"5002-a_n": "EGG instead of voice"}

    curate_with_semicolon_corrections(
        root,
        "5001;;exclude;;fan: loud\n5001;A_N;Keep;;fine\n5002;;keep;;heard\n5001;;age;30,5;typo\n",
    )

    features, exclusions = read_curated_tables(root)
    assert features.index.tolist() == ["5002-a_n"]
    assert exclusions["detail"].to_dict() == {"5001-a_h": "fan: loud", "5001-a_n": "fan: loud"}
    sessions = read_output_table(root, "index/sessions").set_index("session_id")
    assert sessions.loc[5001, "age"] == 30.5


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("5001;;exclude;;", "Give a reason"),
        ("77777;;exclude;;x", "No such session"),
        ("5001;;drop;;x", "Valid: exclude"),
        ("5001;;pathologies;Laryngits;x", "labels"),
    ],
)
def test_invalid_correction_stops_curation_with_row_number(root, row, expected_message):
    with pytest.raises(svdcurate.SvdcurateError, match=f"row 2.*{expected_message}"):
        curate_with_semicolon_corrections(root, row)


def test_workspace_inside_source_does_not_index_its_outputs(root, audio):
    root = root.rename(audio / "ws")
    features, _ = clinic.run_curation(root)
    assert len(features) == 2
    run_stages(root, "index")
    assert set(read_output_table(root, "index/skipped_files")["file"]) <= {"summary.csv"}
