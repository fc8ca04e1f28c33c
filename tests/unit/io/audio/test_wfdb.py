"""Discovery and decoding of WFDB records."""

import shutil

import numpy as np
import pytest
import wfdb

from svdcurate.errors import UnusableAudioError
from svdcurate.io.audio import decode
from svdcurate.io.audio.archive import list_entries, read_header_comments
from svdcurate.io.audio.discovery import find_recordings

SAMPLE_RATE = 8000
BASELINE = -7
NOISE = np.random.default_rng(0).integers(-2000, 2000, (SAMPLE_RATE + 1, 3))


def write_record(directory, signal_format="16", digital=NOISE[:, :1]):
    """Write the record v1 to `directory`, and return `directory`."""
    directory.mkdir(exist_ok=True)
    n_signals = digital.shape[1]
    wfdb.wrsamp(
        "v1",
        SAMPLE_RATE,
        ["NU"] * n_signals,
        list("abc")[:n_signals],
        d_signal=digital,
        fmt=[signal_format] * n_signals,
        adc_gain=[2500.5] * n_signals,
        baseline=[BASELINE] * n_signals,
        comments=["<age>: 32"],
        write_dir=str(directory),
    )
    return directory


def read_samples(entry):
    with decode.open_recording(entry) as audio:
        return audio.samples[:]


@pytest.mark.parametrize(
    ("signal_format", "scale"), [("16", 1), ("24", 4000), ("32", 10**6), ("212", 1)]
)
@pytest.mark.parametrize("n_signals", [1, 3])
def test_open_recording_matches_the_wfdb_package(
    tmp_path, monkeypatch, signal_format, scale, n_signals
):
    monkeypatch.setattr(decode, "_BLOCK_VALUES", 999)
    digital_values = NOISE[:, :n_signals] * scale
    digital_values[:, :-1] //= 50  # the last signal is the loudest, so it is selected
    (entry,) = find_recordings(write_record(tmp_path, signal_format, digital_values))
    record = wfdb.read_record(tmp_path / "v1", layout="uniform")
    expected = record.signals.values[:, -1].astype("f4")
    np.testing.assert_array_equal(read_samples(entry), expected)
    span_entry = entry.replace_span(1001 / SAMPLE_RATE, 0.5)
    np.testing.assert_array_equal(read_samples(span_entry), expected[1001:4000])


def test_open_recording_skips_leading_zero_padding(tmp_path):
    (unpadded_entry,) = find_recordings(write_record(tmp_path / "unpadded"))
    digital_values = np.r_[np.full((960, 1), BASELINE), NOISE[:, :1]]
    (padded_entry,) = find_recordings(write_record(tmp_path / "padded", "32", digital_values))
    with decode.open_recording(padded_entry) as audio:
        np.testing.assert_array_equal(audio.samples, read_samples(unpadded_entry))
        assert audio.start_s == 0.12


def test_find_recordings_returns_one_entry_per_record(tmp_path):
    directory = write_record(tmp_path / "in")
    (directory / "other.dat").write_bytes(b"not audio")
    (entry,) = find_recordings([directory, directory / "v1.dat", directory / "v1.hea"])
    (zipped_entry,) = find_recordings(shutil.make_archive(tmp_path / "in", "zip", directory))
    assert find_recordings(directory / "v1.dat") == [entry]
    assert [file.name for file in list_entries(directory)] == ["other.dat", "v1.hea"]
    assert read_header_comments(zipped_entry) == ["<age>: 32"]
    np.testing.assert_array_equal(read_samples(zipped_entry), read_samples(entry))
    assert entry.get_content_key_suffix() == zipped_entry.get_content_key_suffix()


def test_truncated_signal_file_changes_the_signature_and_fails_to_decode(tmp_path):
    (entry,) = find_recordings(write_record(tmp_path))
    original_key_suffix = entry.get_content_key_suffix()
    signal_path = tmp_path / "v1.dat"
    signal_path.write_bytes(signal_path.read_bytes()[:9000])

    (truncated_entry,) = find_recordings(tmp_path)

    assert truncated_entry.signature != entry.signature
    assert truncated_entry.get_content_key_suffix() != original_key_suffix
    with pytest.raises(UnusableAudioError, match=r"truncated: .* 4500 of 8001 samples"):
        read_samples(truncated_entry)


@pytest.mark.parametrize(
    ("header", "expected_message"),
    [
        ("v 1 8000 8001\n../v1.dat 16", "another directory"),
        ("v 1 8000 8001\nmissing.dat 16", "is missing"),
        ("v 1 8000 8001\nv1.dat 80", "its format is 80"),
        ("v 2 8000 8001\nv1.dat 16", "not a valid WFDB header"),
        ("# only a comment", "not a valid WFDB header"),
    ],
)
def test_open_recording_rejects_an_invalid_header(tmp_path, header, expected_message):
    write_record(tmp_path)
    header_path = write_record(tmp_path / "in") / "v1.hea"
    header_path.write_text(header)
    for path in (header_path, tmp_path):
        with pytest.raises(UnusableAudioError, match=expected_message):
            read_samples(find_recordings(path)[0])
