"""Reading VOICED in PhysioNet's layout."""

import json
import shutil

import pytest

from tests.support.helpers import make_vowel, read_output_table, run_cli, run_stages, to_int16


def write_record(directory, number, diagnosis, info_number):
    """Write the WFDB record `number`, with an info file that has the id `info_number`."""
    name = f"voice00{number}"
    samples = to_int16(make_vowel(sample_rate=8000, seed=number))
    samples.astype("<i4").tofile(directory / f"{name}.dat")
    (directory / f"{name}.hea").write_text(
        f"{name} 1 8000 {len(samples)}\n{name}.dat 32 32768(0)/NU\n"
        f"#<age>: 40  <sex>: F <diagnoses>: {diagnosis} <medications>: none\n"
    )
    (directory / f"{name}-info.txt").write_text(
        f"ID\tvoice00{info_number}\nAge:\t40\nGender:\tf\nDiagnosis:\tx (Polyps)\n"
        f"Voice Handicap Index (VHI) Score:\t1{number}\nReflux Symptom Index (RSI) Score:\tNU\n"
    )


@pytest.mark.slow
@pytest.mark.parametrize("is_zipped", [False, True])
def test_voiced_uses_info_file_only_if_it_matches_header(tmp_path, is_zipped):
    source = tmp_path / "voiced"
    source.mkdir()
    write_record(source, 1, "hyperkineti dysphonia", info_number=1)
    write_record(source, 2, "reflux laryngitis", info_number=1)
    write_record(source, 3, "healthy", info_number=3)
    if is_zipped:
        source = shutil.make_archive(str(source), "zip", source)
    root = tmp_path / "ws"
    run_cli("init", root, "--source", source)
    run_stages(root, "source", "index", "measure", "cure")
    features = read_output_table(root, "cured/features")
    expected_pathologies = ["hyperkinetic dysphonia, polyp", "reflux laryngitis", ""]
    assert features["pathologies"].tolist() == expected_pathologies
    assert features["vhi"].fillna(-1).tolist() == [11, -1, 13]
    assert "Cesari" in json.loads((root / "data/index/corpus.json").read_text())["credit"]
