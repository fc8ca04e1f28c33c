"""File entries: members of ZIP archives, and time spans."""

import zipfile

import numpy as np
import pytest
import soundfile

from svdcurate.errors import UnusableAudioError
from svdcurate.io.audio.archive import READ_ERRORS, FileEntry, find_entry_by_name, list_entries
from svdcurate.io.audio.decode import open_recording
from svdcurate.io.audio.nsp import encode_nsp

CONTENT = bytes(index * index % 251 for index in range(5000))
SAMPLE_RATE = 8000
NOISE = np.random.default_rng(0).integers(-2000, 2000, SAMPLE_RATE + 1).astype(np.int16)


def write_archive_member(path, content, compression):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("a.nsp", content)
    return FileEntry("a.nsp", str(path), "a.nsp", len(content), "")


def read_samples(entry):
    with open_recording(entry) as audio:
        return audio.samples[:]


@pytest.fixture(params=["a.wav", "a.flac", "a.nsp", "gsm.wav"])
def audio_entry(request, tmp_path):
    """The entry of a 1 s audio file, in each of several formats."""
    path = tmp_path / request.param
    if path.suffix == ".nsp":
        path.write_bytes(encode_nsp(NOISE, SAMPLE_RATE))
    else:
        subtype = "GSM610" if path.stem == "gsm" else None  # GSM is not seekable
        soundfile.write(path, NOISE, SAMPLE_RATE, subtype)
    (entry,) = list_entries(tmp_path)
    return entry


@pytest.mark.parametrize(
    "compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2]
)
@pytest.mark.parametrize("content", [b"", b"x", CONTENT], ids=len)
def test_open_returns_the_content_of_an_archive_member(tmp_path, content, compression):
    entry = write_archive_member(tmp_path / "a.zip", content, compression)
    assert entry.open().read() == content


@pytest.mark.parametrize("offset", [35, 40, 100, 200])
def test_open_rejects_a_corrupt_archive_member(tmp_path, offset):
    path = tmp_path / "a.zip"
    entry = write_archive_member(path, CONTENT, zipfile.ZIP_DEFLATED)
    content = bytearray(path.read_bytes())
    content[offset] ^= 0x55
    path.write_bytes(content)
    with pytest.raises(READ_ERRORS):
        entry.open()


def test_replace_span_selects_the_samples_of_the_interval(audio_entry):
    samples = read_samples(audio_entry)
    middle_entry = audio_entry.replace_span(0.25, 0.5)
    np.testing.assert_array_equal(read_samples(middle_entry), samples[2000:4000])
    np.testing.assert_array_equal(read_samples(audio_entry.replace_span(0.5)), samples[4000:])


def test_replace_span_gives_each_interval_a_distinct_name_and_key(audio_entry):
    middle_entry = audio_entry.replace_span(0.25, 0.5)
    entries = [audio_entry, middle_entry, audio_entry.replace_span(0.5)]
    entries_by_name = {audio_entry.name: audio_entry}
    assert middle_entry.name == f"{audio_entry.name}#t=0.25,0.5"
    assert middle_entry.suffix == audio_entry.suffix
    assert len({entry.get_content_key_suffix() for entry in entries}) == 3
    for entry in entries:
        assert find_entry_by_name(entry.name, entries_by_name) == entry
    assert find_entry_by_name("b.wav#t=0,1", entries_by_name) is None


@pytest.mark.parametrize("span", [(0.5, 3), (3, None), (-1, 0.5), (0.6, 0.2), (np.nan, 1)], ids=str)
def test_open_recording_rejects_a_span_outside_the_file(audio_entry, span):
    with pytest.raises(UnusableAudioError, match="outside the file"):
        read_samples(audio_entry.replace_span(*span))


@pytest.mark.parametrize(
    ("create_system", "stored_name"),
    [(3, "Mu\N{COMBINING DIAERESIS}ller.wav".encode()), (0, "Müller.wav".encode("cp437"))],
    ids=["macOS", "Windows"],
)
def test_member_name_without_utf8_flag_is_decoded(tmp_path, create_system, stored_name):
    path = tmp_path / "a.zip"
    ascii_name = "x" * len(stored_name)  # zipfile would set the flag for any other name
    member = zipfile.ZipInfo(ascii_name)
    member.create_system = create_system
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, CONTENT)
    path.write_bytes(path.read_bytes().replace(ascii_name.encode(), stored_name))
    (entry,) = list_entries(path)
    assert entry.name == "a.zip/Müller.wav"
    assert entry.open().read() == CONTENT
