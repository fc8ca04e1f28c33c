"""Decoding of containers, codecs, channel layouts and corrupt files."""

import io
import shutil
import struct
from types import SimpleNamespace

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
import torch

import svdcurate
from svdcurate.errors import UnusableAudioError
from svdcurate.io.audio import decode
from svdcurate.io.audio.discovery import find_recordings
from svdcurate.io.audio.nsp import encode_nsp
from tests.support.helpers import make_vowel, run_cli, to_int16

SAMPLE_RATE = 24_000
VOICE = to_int16(make_vowel(sample_rate=SAMPLE_RATE, duration_s=1))
ID3_TAG = b"ID3\3\0\0\0\0\1\0" + bytes(128)
NSP_HEADER_BYTES = 52


def encode_audio(samples, format="WAV", subtype=None):
    stream = io.BytesIO()
    soundfile.write(stream, samples, SAMPLE_RATE, format=format, subtype=subtype)
    return stream.getvalue()


def write_voice_with_ffmpeg(path, format, codec, **options):
    with av.open(str(path), "w", format=format, options=options) as container:
        track = container.add_stream(codec, rate=SAMPLE_RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(VOICE[None], format="s16", layout="mono")
        frame.sample_rate = SAMPLE_RATE
        frame.pts = 0
        container.mux([*track.encode(frame), *track.encode(None)])


def make_wav_with_data_size(declared_size):
    content = encode_audio(VOICE)
    return content[:40] + struct.pack("<I", declared_size) + content[44:]


def make_nsp(**samples_by_chunk_id):
    content = encode_nsp(VOICE, SAMPLE_RATE)[:NSP_HEADER_BYTES]
    for chunk_id, samples in samples_by_chunk_id.items():
        content += struct.pack("<4sI", chunk_id.encode(), samples.nbytes) + samples.tobytes()
    return content


def make_egg():
    """Return a sawtooth with fast closing and slow opening, in phase with the F0 of VOICE."""
    frequencies_hz = np.fft.fftfreq(len(VOICE), 1 / SAMPLE_RATE)
    fundamental = np.fft.ifft(np.fft.fft(VOICE) * (abs(frequencies_hz - 140) < 40))
    return (np.angle(fundamental) * 10_000).astype(np.int16)


def decode_file(path):
    """Return the voice samples of `path`, and its EGG samples or None."""
    with decode.open_recording(find_recordings(path)[0]) as audio:
        egg_samples = None if audio.paired_egg is None else audio.paired_egg.samples[:]
        return audio.samples[:], egg_samples


def compute_ogg_checksum(page):
    checksum = 0
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1) ^ ((checksum >> 31) * 0x104C11DB7)
    return checksum


def test_open_recording_tolerates_wrong_sizes_tags_and_unscaled_floats(tmp_path):
    wav = encode_audio(VOICE)
    flac = encode_audio(VOICE, format="FLAC")
    files = {
        "zero.wav": make_wav_with_data_size(0),
        "first block.wav": make_wav_with_data_size(4096),
        "with header.wav": make_wav_with_data_size(VOICE.nbytes + 44),
        "cover.wav": wav + b"LIST" + struct.pack("<I", 99_000) + b"x" * 99_000,
        "tagged.bwf": ID3_TAG + wav,
        "tagged.flac": ID3_TAG + ID3_TAG + flac,
        "piped.flac": flac[:22] + bytes(4) + flac[26:],
        "unscaled.wav": encode_audio(VOICE.astype(float), subtype="FLOAT"),
        "third.nsp": make_nsp(SD_2=VOICE),
    }
    directory = tmp_path / "Übungen"
    directory.mkdir()
    for name, content in files.items():
        (directory / name).write_bytes(content)
    archive_path = shutil.make_archive(tmp_path / "all", "zip", directory)

    entries = find_recordings([directory, archive_path])

    assert len(entries) == 2 * len(files)
    for entry in entries:
        with decode.open_recording(entry) as audio:
            assert np.array_equal(audio.samples, VOICE / 32768), entry.name


@pytest.mark.parametrize(
    ("format", "codec", "options"),
    [
        ("ipod", "aac", {"movflags": "faststart"}),
        ("3gp", "aac", {}),
        ("webm", "libopus", {}),
        ("ogg", "libopus", {}),
        ("mp3", "libmp3lame", {}),
        ("wav", "libmp3lame", {}),
    ],
)
def test_open_recording_decodes_lossy_formats_unless_truncated(tmp_path, format, codec, options):
    path = tmp_path / "memo"
    write_voice_with_ffmpeg(path, format, codec, **options)
    row = svdcurate.measure(path, features="voice").iloc[0]
    assert row["f0_median_hz"] == pytest.approx(140, rel=0.02)
    assert row["duration_s"] == pytest.approx(1, abs=0.15)
    assert "lossy" in row["flags"]
    with decode.open_recording(find_recordings(path)[0].replace_span(0.25, 0.75)) as audio:
        assert len(audio.samples) == audio.sample_rate // 2

    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(UnusableAudioError, match=r"truncated|unreadable"):
        decode_file(path)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile a.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_open_recording_does_not_follow_playlists(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").write_bytes(encode_audio(VOICE))
    (tmp_path / "list.m4a").write_text(playlist)
    with pytest.raises(UnusableAudioError, match="unreadable"):
        decode_file("list.m4a")


@pytest.mark.parametrize("block_values", [1 << 21, 1 << 13])
@pytest.mark.parametrize(
    "encode_channels",
    [
        pytest.param(lambda voice, egg: encode_audio(np.c_[egg, voice]), id="wav-stereo"),
        pytest.param(lambda voice, egg: encode_audio(np.c_[voice, 0 * voice, egg]), id="wav-three"),
        pytest.param(lambda voice, egg: make_nsp(SDAB=np.c_[voice, egg]), id="nsp-interleaved"),
        pytest.param(lambda voice, egg: make_nsp(SDA_=egg, SD_B=voice), id="nsp-two-chunks"),
    ],
)
def test_open_recording_separates_the_microphone_from_a_louder_egg(
    tmp_path, monkeypatch, block_values, encode_channels
):
    monkeypatch.setattr(decode, "_BLOCK_VALUES", block_values)
    voice = VOICE // 50
    egg = make_egg()
    path = tmp_path / "a"
    path.write_bytes(encode_channels(voice, egg))
    assert np.array_equal(decode_file(path), np.array([voice, egg]) / 32768)


@pytest.mark.parametrize("block_values", [1 << 21, 1 << 13])
@pytest.mark.parametrize(
    "second_channel",
    [
        pytest.param(np.roll(VOICE, 30), id="delayed"),
        pytest.param(
            np.random.default_rng(0).integers(-300, 300, len(VOICE), np.int16), id="noise"
        ),
    ],
)
def test_open_recording_finds_no_egg_in_a_second_microphone(
    tmp_path, monkeypatch, block_values, second_channel
):
    monkeypatch.setattr(decode, "_BLOCK_VALUES", block_values)
    path = tmp_path / "a"
    path.write_bytes(encode_audio(np.c_[VOICE, second_channel]))
    samples, egg_samples = decode_file(path)
    assert egg_samples is None
    assert np.array_equal(samples, VOICE / 32768)


def test_open_recording_accepts_ogg_without_end_of_stream_flag(tmp_path):
    path = tmp_path / "a.ogg"
    write_voice_with_ffmpeg(path, "ogg", "libopus")
    content = bytearray(path.read_bytes())
    page_start = content.rindex(b"OggS")
    checksum_field = slice(page_start + 22, page_start + 26)
    content[page_start + 5] = 0  # the header type flags
    content[checksum_field] = bytes(4)
    content[checksum_field] = struct.pack("<I", compute_ogg_checksum(content[page_start:]))
    path.write_bytes(content)
    samples, _ = decode_file(path)
    assert len(samples) / 48_000 == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("source", "sample_rate"),
    [
        # A parselmouth.Sound has float64 `values` of shape (channels, samples).
        (SimpleNamespace(values=VOICE[None] / 32768, sampling_frequency=float(SAMPLE_RATE)), None),
        (torch.tensor(VOICE[None] / 32768, requires_grad=True), SAMPLE_RATE),
        (VOICE.astype(float), SAMPLE_RATE - 0.001),
    ],
    ids=["sound", "tensor", "inexact-rate"],
)
def test_measure_returns_the_same_row_for_equivalent_in_memory_inputs(source, sample_rate):
    expected = svdcurate.measure(VOICE, rate=SAMPLE_RATE)
    pd.testing.assert_frame_equal(svdcurate.measure(source, rate=sample_rate), expected)


def test_measure_command_reports_the_count_of_non_audio_files(tmp_path):
    (tmp_path / "a.wav").write_bytes(encode_audio(VOICE))
    (tmp_path / "notes.txt").write_text("Monday")
    assert "1 non-audio file" in run_cli("measure", ".", cwd=tmp_path).stderr


@pytest.mark.slow
def test_open_recording_returns_finite_samples_or_a_reason_for_fuzzed_headers(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "a.dat").write_bytes(VOICE.tobytes())
    files = {
        "a.nsp": make_nsp(SDA_=VOICE, SD_2=make_egg()),
        "a.wav": make_wav_with_data_size(4096),
        "b.wav": ID3_TAG[:8] + bytes(2) + make_wav_with_data_size(0),
        "a.ogg": encode_audio(VOICE, format="OGG"),
        "a.hea": b"a 1 24000 24000\na.dat 16+0 32768(0)/V 16 0\n",
    }
    reasons = set()
    for name, original in files.items():
        for _ in range(120):
            content = bytearray(original)
            for offset in rng.integers(min(len(original), 64), size=2):
                content[offset] = rng.choice(list(b"\0\xff\x7f\1 09-e."))
            length = rng.choice([len(original), rng.integers(70), rng.integers(len(original))])
            (tmp_path / name).write_bytes(content[:length])
            try:
                samples, _ = decode_file(tmp_path / name)
            except UnusableAudioError as error:
                reasons.add(error.reason)
            else:
                assert np.isfinite(samples).all()
    assert reasons >= {"truncated", "unreadable", "unsupported"}


def test_measure_matches_the_clean_file_on_field_cases(shared):
    directory = shared / "field-cases"
    rows = svdcurate.measure(directory, features="voice", jobs=1).set_index("file")
    clean_row = rows.loc[f"{directory}/clean.wav"]
    for name, _, expected in pd.read_csv(directory / "cases.csv").to_numpy():
        row = rows.loc[f"{directory}/{name}"]
        if expected == "same":
            assert row.drop("flags").equals(clean_row.drop("flags")), name
        elif expected == "close":
            assert row["f0_median_hz"] == pytest.approx(clean_row["f0_median_hz"], rel=0.02), name
            assert row["duration_s"] == pytest.approx(clean_row["duration_s"], abs=0.15), name


def test_measure_decodes_field_cases_equally_by_file_and_by_directory(shared):
    directory = shared / "field-cases"
    rows = svdcurate.measure(directory)
    rows.index = rows.pop("file").str.removeprefix(f"{directory.as_posix()}/")
    clean_row = rows.loc["clean.wav"]
    for name, expected in pd.read_csv(directory / "cases.csv")[["file", "expect"]].to_numpy():
        row = rows.loc[name]
        if ".zip/" not in name:
            single_file_row = svdcurate.measure(directory / name).iloc[0]
            assert single_file_row["audio_hash"] == row["audio_hash"], name
        if expected == "same":
            assert row["audio_hash"] == clean_row["audio_hash"], name
        expected_f0_hz = clean_row["f0_median_hz"]
        if expected.startswith("f0="):
            expected_f0_hz = float(expected.removeprefix("f0="))
        assert row["f0_median_hz"] == pytest.approx(expected_f0_hz, rel=0.02), name
        if expected == "close":
            assert row["duration_s"] == pytest.approx(clean_row["duration_s"], abs=0.15), name
