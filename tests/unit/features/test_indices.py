"""Pairing of recordings for AVQI and ABI, in `svdcurate.indices` and in the pipeline."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile

import svdcurate
from tests.support import clinic
from tests.support.feature_rows import make_sine, make_white_noise
from tests.support.helpers import make_vowel, read_output_table, run_cli, run_stages

SAMPLE_RATE = 44_100


def write_session(
    directory, vowel_name, speech_name, *, seed=0, sample_rate=SAMPLE_RATE, vowel_s=0.8, **options
):
    """Write a sustained vowel and four syllables. `options` are passed to `make_vowel`."""
    directory.mkdir(parents=True, exist_ok=True)
    sustained_vowel = make_vowel(sample_rate=sample_rate, duration_s=vowel_s, seed=seed, **options)
    soundfile.write(directory / vowel_name, sustained_vowel, sample_rate)
    syllables = [
        make_vowel(
            f0_hz, sample_rate=sample_rate, duration_s=0.25, seed=seed, vowel=vowel, **options
        )
        for f0_hz, vowel in ((150, "u"), (170, "a"), (130, "i"), (120, "a"))
    ]
    soundfile.write(directory / speech_name, np.concatenate(syllables), sample_rate)


def test_indices_pairs_files_by_name_and_reports_every_file(tmp_path):
    write_session(tmp_path, "107-a_n.wav", "107-phrase.wav", vowel_s=3.5)
    write_session(tmp_path, "107-i_n.wav", "107-phrase-egg.wav")
    write_session(tmp_path, "Anna_A.wav", "anna_speech.flac", hnr_db=5, shimmer_pct=8)
    write_session(tmp_path, "short_sv.wav", "short_cs.wav", vowel_s=0.15)
    write_session(tmp_path, "phone_a.wav", "phone_speech.wav", sample_rate=8000)
    write_session(tmp_path, "broken_a.wav", "broken_speech.wav")
    write_session(tmp_path, "twice_a1.wav", "twice_speech.wav")
    write_session(tmp_path, "twice_a2.wav", "hiss_speech.wav")
    write_session(tmp_path, "hiss_a.wav", "lone_speech.wav")
    for visit in ("pre", "post"):
        write_session(tmp_path / visit, "ben vowel.wav", "ben sentence.wav")
    (tmp_path / "broken_speech.wav").write_bytes(b"")
    soundfile.write(tmp_path / "hiss_speech.wav", make_white_noise(1, SAMPLE_RATE), SAMPLE_RATE)

    table = svdcurate.indices(tmp_path, jobs=1)
    table.index = table["session_id"].str.removeprefix(f"{tmp_path.as_posix()}/")
    assert table["reason"].dropna().str.partition(":")[0].to_dict() == {
        "broken": "speech empty",
        "hiss": "too little voiced speech",
        "lone": "no vowel",
        "phone": "rate too low",
        "short": "too little vowel",
        "twice": "several takes",
    }
    assert set(table["avqi"].dropna().index) == {"107", "Anna", "pre/ben", "post/ben"}
    assert (table.loc["Anna", ["avqi", "abi"]] > table.loc["107", ["avqi", "abi"]] + 1).all()
    assert table.loc["107", ["avqi_vowel_s", "notes"]].tolist() == [3, "under 3 s of voiced speech"]
    reported_files = " ".join(table.filter(like="file").stack().dropna())
    assert all(path.as_posix() in reported_files for path in tmp_path.rglob("*.*"))


def test_indices_command_pairs_files_and_spans_from_metadata(tmp_path):
    directory = tmp_path / "audio"
    write_session(directory, "one.wav", "two.wav")
    write_session(directory, "three.wav", "four.wav")
    (tmp_path / "pairs.csv").write_text(
        "File;Session;Task;start_s;end_s\nONE;007;a;0,1;0,6\ntwo.wav;007;Reading;;\n"
        "three.wav;8;a;;\nfive.wav;8;speech;;\n"
    )
    output_path = tmp_path / "out.parquet"
    run_cli(
        "indices",
        directory,
        "--metadata",
        tmp_path / "pairs.csv",
        "-o",
        output_path,
        expected_status=1,
    )
    table = pd.read_parquet(output_path)
    assert table.loc[0, ["session_id", "avqi_vowel_s"]].tolist() == ["007", 0.5]
    assert table["reason"][1:].str.partition(":")[0].tolist() == [
        "missing file",
        "not in the table",
    ]


def test_indices_finds_vowel_and_speech_in_uncut_recording(shared):
    row = svdcurate.indices(shared / "pvqd/Audio_Files/BL01 ENSS.flac").iloc[0]
    start_s, end_s = map(float, row["vowel_file"].rpartition("#t=")[2].split(","))
    assert 17.9 < start_s < end_s < 21.7  # the /a/ is annotated at 18.1 to 21.5 s
    assert row["avqi_voiced_s"] > 3
    assert np.isfinite(row[["avqi", "abi"]].astype(float)).all()


@pytest.mark.slow
def test_pipeline_stores_and_caches_indices(tmp_path):
    source = tmp_path / "source"
    write_session(source, "5001-a_n-egg.wav", "5001-phrase.wav")
    tone = 0.3 * make_sine(140, round(0.8 * SAMPLE_RATE), SAMPLE_RATE)
    soundfile.write(source / "5001-a_n.wav", tone, SAMPLE_RATE)
    write_session(source, "5002-a_n.wav", "5002-phrase.wav", seed=1, hnr_db=12)
    clinic.write_corpus(source, clinic.make_sessions(3))
    root = clinic.create_workspace(tmp_path / "workspace", source)
    (root / "corrections.csv").write_text(
        "session_id,utterance,action,reason\n5001,a_n,swap,cables\n"
    )
    run_stages(root, "source", "index", "measure", "cure")

    (source / "5001-a_n-egg.wav").replace(source / "5001-a_n.wav")
    expected = svdcurate.indices(source, jobs=1)[:2]
    actual = read_output_table(root, "cured/indices")
    assert actual["session_id"].tolist() == [5001, 5002]
    assert actual["abi"].tolist() == expected["abi"].tolist()
    scored_rows = read_output_table(root, "cured/features").dropna(subset="avqi")
    assert scored_rows["recording_id"].tolist() == ["5001-a_n", "5002-a_n"]
    assert scored_rows["avqi"].tolist() == expected["avqi"].tolist()

    # With every pair cached, the stage does not need the DSP kernels.
    script = """
import pathlib
import sys
from svdcurate.pipeline.stages import cure
from svdcurate.workspace.paths import Workspace

cure.run_step(Workspace(pathlib.Path(sys.argv[1])))
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, root], check=True)
    pd.testing.assert_frame_equal(read_output_table(root, "cured/indices"), actual)
