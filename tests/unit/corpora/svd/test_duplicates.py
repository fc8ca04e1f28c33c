"""Selection among several files with the same session and utterance."""

import shutil

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

from svdcurate.corpora.svd.duplicates import DuplicateResolver
from svdcurate.io.audio.archive import FileEntry, list_entries
from svdcurate.io.audio.nsp import encode_nsp
from svdcurate.pipeline.runner import run_stage
from svdcurate.workspace.paths import Workspace
from tests.support.clinic import run_curation, write_corrections
from tests.support.helpers import make_vowel, pop_log_text, to_int16

SAMPLE_RATE = 50_000
VOWEL = make_vowel(sample_rate=SAMPLE_RATE)


def apply_noise_gate(samples):
    _, _, spectra = signal.stft(samples, nperseg=2048)
    gains = np.where(abs(spectra) < abs(spectra).max() / 100, 0.5, 1)
    _, gated_samples = signal.istft(spectra * gains)
    return gated_samples[: len(samples)]


@pytest.mark.parametrize(
    ("suffix", "samples", "sample_rate", "subtype", "expected_count"),
    [
        ("flac", VOWEL, SAMPLE_RATE, None, 1),
        ("wav", VOWEL / 2, SAMPLE_RATE, "FLOAT", 1),
        ("wav", VOWEL, SAMPLE_RATE, "PCM_U8", 1),
        ("wav", soxr.resample(VOWEL, SAMPLE_RATE, 16_000), 16_000, None, 1),
        ("wav", signal.resample_poly(VOWEL, 441, 500), 44_100, None, 1),
        ("mp3", soxr.resample(VOWEL, SAMPLE_RATE, 44_100), 44_100, None, 1),
        ("wav", apply_noise_gate(VOWEL), SAMPLE_RATE, None, 2),
        ("wav", soxr.resample(apply_noise_gate(VOWEL), SAMPLE_RATE, 16_000), 16_000, None, 2),
        ("wav", VOWEL[:-5000], SAMPLE_RATE, None, 2),
        ("wav", make_vowel(sample_rate=SAMPLE_RATE, seed=1), SAMPLE_RATE, None, 2),
        ("ogg", make_vowel(sample_rate=SAMPLE_RATE, seed=1), SAMPLE_RATE, None, 2),
    ],
)
def test_build_table_merges_only_copies_of_same_audio(
    tmp_path, suffix, samples, sample_rate, subtype, expected_count
):
    (tmp_path / "7-a_n.nsp").write_bytes(encode_nsp(to_int16(VOWEL), SAMPLE_RATE))
    soundfile.write(tmp_path / f"7_other_a_n.{suffix}", samples, sample_rate, subtype)
    table = DuplicateResolver({}).build_table(list_entries(tmp_path))
    assert len(table) == expected_count
    assert table["file"][0] == "7-a_n.nsp"


@pytest.mark.slow
def test_curation_excludes_distinct_recordings_until_one_is_selected(root, audio, caplog):
    (audio / "again").mkdir()
    soundfile.write(audio / "again/5001-a_n.wav", VOWEL, SAMPLE_RATE)
    features, exclusions = run_curation(root, "5001,a_n,keep,,fine")
    assert list(features.index) == ["5002-a_n"]
    reason = "several recordings of one take"
    assert exclusions == {"5001-a_n#1": reason, "5001-a_n#2": reason}
    log_text = pop_log_text(caplog)
    assert "again/5001-a_n.wav and 5001-a_n.wav" in log_text
    suggested_row = log_text.partition("corrections.csv, such as: ")[2].splitlines()[0]
    for correction, expected_sample_rate in (
        ("5001,a_n,use,5001-a_n.wav,raw", 16_000),
        ("5001,,use,again/,new", SAMPLE_RATE),
        (suggested_row, SAMPLE_RATE),
    ):
        features, exclusions = run_curation(root, correction)
        assert features.loc["5001-a_n", "sample_rate_hz"] == expected_sample_rate
        assert exclusions == {}


@pytest.mark.slow
@pytest.mark.parametrize("file_name", ["5001-a_n.wav", "5001-a_n.flac"], ids=["only", "one of two"])
@pytest.mark.parametrize("deleted_directory", ["data", ".svdcurate"])
def test_curation_retries_read_error_although_file_is_unchanged(
    root, audio, monkeypatch, file_name, deleted_directory
):
    original_open = FileEntry.open

    def compute_fingerprint():
        run_stage(Workspace(root), "fingerprint")
        return (root / "data/fingerprints/cure").read_text()

    def open_entry_with_read_error(entry):
        if entry.name == file_name:
            raise OSError(5, "Input/output error")
        return original_open(entry)

    soundfile.write(audio / file_name, *soundfile.read(audio / "5001-a_n.wav"))
    (audio / "5002-a_l.wav").touch()
    write_corrections(root)
    with monkeypatch.context() as patch:
        patch.setattr(FileEntry, "open", open_entry_with_read_error)
        failing_fingerprint = compute_fingerprint()
        run_curation(root)
        assert compute_fingerprint() == failing_fingerprint  # a persistent error causes no rerun
    shutil.rmtree(root / deleted_directory)  # DVC's run cache would still have the result
    recovered_fingerprint = compute_fingerprint()
    assert recovered_fingerprint != failing_fingerprint
    _, exclusions = run_curation(root)
    assert exclusions == {"5002-a_l": "empty"}
    assert compute_fingerprint() == recovered_fingerprint
