"""`svdcurate.measure` and the `measure` command on valid and invalid audio files."""

import io
import json
import struct
import tracemalloc

import nspfile
import numpy as np
import pandas as pd
import pytest
import soundfile

import svdcurate
from svdcurate.io.audio import decode
from svdcurate.io.audio.nsp import encode_nsp
from tests.support.helpers import make_vowel, run_cli, to_int16

SAMPLE_RATE = 25_000
INT16_VOWEL = to_int16(make_vowel())
FLOAT_VOWEL = INT16_VOWEL / 32768


def measure_values(source, **options):
    return svdcurate.measure(source, **options).drop(columns="file")


def encode_audio(samples, sample_rate=SAMPLE_RATE, **options):
    stream = io.BytesIO()
    soundfile.write(stream, samples, sample_rate, **{"format": "WAV"} | options)
    return stream.getvalue()


def test_measure_gives_same_row_for_every_lossless_container(tmp_path):
    nsp_bytes = encode_nsp(INT16_VOWEL, SAMPLE_RATE)
    files = {
        "a.NSP": nsp_bytes,
        "Größe 声.WAV": encode_audio(INT16_VOWEL),
        "24.wav": encode_audio(FLOAT_VOWEL, subtype="PCM_24"),
        "32.wav": encode_audio(FLOAT_VOWEL, subtype="PCM_32"),
        "float.wav": encode_audio(FLOAT_VOWEL, subtype="FLOAT"),
        "a.flac": encode_audio(INT16_VOWEL, format="FLAC"),
        "a.aiff": encode_audio(INT16_VOWEL, format="AIFF"),
        "misnamed.wav": nsp_bytes,
        "equal.wav": encode_audio(np.c_[INT16_VOWEL, INT16_VOWEL]),
        "constant_channel.wav": encode_audio(np.c_[0 * INT16_VOWEL + 900, INT16_VOWEL]),
        "opposite.wav": encode_audio(np.c_[INT16_VOWEL, -INT16_VOWEL]),
        "piped.wav": encode_audio(INT16_VOWEL)[:40] + b"\xff" * 4 + encode_audio(INT16_VOWEL)[44:],
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    rows = pd.concat(
        [
            measure_values(tmp_path),
            measure_values(INT16_VOWEL, rate=SAMPLE_RATE),
            measure_values(FLOAT_VOWEL, rate=SAMPLE_RATE),
        ]
    )
    assert len(rows) == len(files) + 2
    assert len(rows.drop_duplicates()) == 1
    assert rows["f0_median_hz"].iloc[0] == pytest.approx(140, rel=0.01)


@pytest.mark.parametrize(
    ("sample_rate", "options"),
    [
        (192_000, {}),
        (11_025, {"subtype": "PCM_U8"}),
        (22_254, {}),
        (48_000, {"format": "OGG"}),
        (44_100, {"format": "MP3"}),
    ],
)
def test_measure_supports_other_sample_rates_and_codecs(tmp_path, sample_rate, options):
    (tmp_path / "voice").write_bytes(
        encode_audio(make_vowel(sample_rate=sample_rate), sample_rate, **options)
    )
    row = measure_values(tmp_path / "voice").iloc[0]
    assert row["f0_median_hz"] == pytest.approx(140, rel=0.01)
    assert row["sample_rate_hz"] == sample_rate


def test_measure_command_reports_reason_for_each_invalid_file(tmp_path):
    overlong_flac = bytearray(encode_audio(INT16_VOWEL, format="FLAC"))
    overlong_flac[22:26] = struct.pack(">I", 3601 * SAMPLE_RATE)
    files = {
        "empty.wav": b"",
        "empty 2.wav": encode_audio(INT16_VOWEL[:0]),
        "truncated.wav": encode_audio(INT16_VOWEL)[:20_000],
        "truncated.nsp": encode_nsp(INT16_VOWEL, SAMPLE_RATE)[:20_000],
        "truncated.w64": encode_audio(INT16_VOWEL, format="W64")[:20_000],
        "unreadable.flac": encode_audio(INT16_VOWEL, format="FLAC")[:9_000],
        "unreadable.m4a": b"not audio at all",
        "not finite.wav": encode_audio(np.r_[FLOAT_VOWEL, np.nan], subtype="FLOAT"),
        "too short.wav": encode_audio(INT16_VOWEL[:1250]),
        "too long.flac": overlong_flac,
        "silent.wav": encode_audio(0 * INT16_VOWEL),
        "unsupported.wav": encode_audio(INT16_VOWEL, 4_000),
    }
    for name, content in (
        files | {"good.wav": encode_audio(INT16_VOWEL), "._good.wav": b"x"}
    ).items():
        (tmp_path / name).write_bytes(content)
    result = run_cli("measure", ".", cwd=tmp_path, expected_status=1)
    rows = pd.read_csv(io.StringIO(result.stdout), index_col="file")
    rows.index = rows.index.str.removeprefix("./")
    assert len(rows) == len(files) + 1
    for name in files:
        expected_reason = name.partition(".")[0].removesuffix(" 2")
        assert rows.loc[name, "reason"].startswith(expected_reason)
    assert rows["jitter_local_pct"].dropna().index.tolist() == ["good.wav"]


@pytest.mark.parametrize(
    ("samples", "flag", "column", "expected"),
    [
        (0.5 * np.clip(FLOAT_VOWEL, -0.2, 0.2), "clipped", "duration_s", 0.8),
        (FLOAT_VOWEL / 100, "very quiet", "level_dbfs", 20 * np.log10(FLOAT_VOWEL.std() / 100)),
        (FLOAT_VOWEL + 0.2, "DC offset", "dc_offset_pct", 20),
    ],
)
def test_measure_flags_quality_defect(samples, flag, column, expected):
    row = measure_values(samples, rate=SAMPLE_RATE).iloc[0]
    assert row["flags"] == flag
    assert row[column] == pytest.approx(expected, rel=0.01)


def test_measure_repairs_zero_size_fields_in_nsp_header(tmp_path):
    content = bytearray(encode_nsp(INT16_VOWEL, SAMPLE_RATE))
    for offset in (8, 44, 56):  # the size fields of the chunks
        content[offset : offset + 4] = bytes(4)
    (tmp_path / "a.nsp").write_bytes(content)
    expected = measure_values(INT16_VOWEL, rate=SAMPLE_RATE).assign(flags="header repaired")
    pd.testing.assert_frame_equal(measure_values(tmp_path), expected)


@pytest.mark.slow
def test_measure_peak_memory_is_independent_of_file_duration(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "_BLOCK_VALUES", 1 << 18)
    peak_bytes = []
    for repeat_count in (1, 130, 390):
        stereo = np.tile(np.c_[0 * INT16_VOWEL, INT16_VOWEL], (repeat_count, 1))
        soundfile.write(tmp_path / "long.wav", stereo, SAMPLE_RATE)
        tracemalloc.start()
        rows = measure_values(tmp_path / "long.wav")
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peak_bytes[2] < 1.3 * peak_bytes[1]
    pd.testing.assert_frame_equal(rows, measure_values(np.tile(INT16_VOWEL, 390), rate=SAMPLE_RATE))


def test_measure_decodes_original_svd_files_like_nspfile(shared):
    for path in (shared / "originals" / "148").rglob("*.nsp"):
        sample_rate, samples = nspfile.read(str(path))
        pd.testing.assert_frame_equal(
            measure_values(path), measure_values(samples, rate=sample_rate)
        )


def test_measure_gives_plausible_f0_for_other_corpora(shared):
    rows = svdcurate.measure([shared / "other-recordings", shared / "originals"], steady=True)
    assert len(rows) == 37
    assert rows["f0_median_hz"].between(80, 450).all()
    assert rows["flags"].str.contains("low sample rate").sum() == 12


def test_measure_command_infers_output_format_from_suffix(tmp_path):
    (tmp_path / "a.wav").write_bytes(encode_audio(INT16_VOWEL))
    run_cli("measure", "a.wav", "--features", "cpps", "-o", "out.JSON", cwd=tmp_path)
    (row,) = json.loads((tmp_path / "out.JSON").read_text())
    assert next(iter(row)) == "file"
    assert "hnr_db" not in row
    assert row["cpps_db"] == pytest.approx(
        measure_values(INT16_VOWEL, rate=SAMPLE_RATE)["cpps_db"][0]
    )


@pytest.mark.parametrize(
    "arguments",
    [["-o", "a.wav"], ["--features", "jitter"], ["--pitch-range", "600:75"], ["b.wav"]],
    ids=" ".join,
)
def test_measure_command_error_names_invalid_argument(tmp_path, arguments):
    (tmp_path / "a.wav").write_bytes(encode_audio(INT16_VOWEL))
    result = run_cli("measure", "a.wav", *arguments, cwd=tmp_path, expected_status=2)
    assert arguments[-1] in result.stderr
