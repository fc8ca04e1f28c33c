"""The feature group `egg` on signals with known contact, and the use of a paired EGG."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import svdcurate
from svdcurate.dsp.synthesis import GlottalPulses, generate_pulses, render_egg, render_vowel
from svdcurate.features.groups.egg import EggFlag
from svdcurate.features.groups.voice import VoiceFlag
from tests.support import clinic
from tests.support.helpers import run_stages

SAMPLE_RATE = 25_000
EGG_COLUMNS = ["egg_cq", "egg_cq_hybrid", "egg_f0_hz", "egg_jitter_pct"]
RISE_FRACTION = 0.1  # fraction of a period


def make_pulses(f0_hz, duration_s=1.0):
    rng = np.random.default_rng(0)
    return generate_pulses(duration_s=duration_s, f0_hz=f0_hz, jitter_pct=1, shimmer_pct=2, rng=rng)


def make_voice(pulses):
    return render_vowel(pulses, sample_rate=SAMPLE_RATE, rng=np.random.default_rng(0))


def make_egg(pulses, fall_fraction=0.6, sample_rate=SAMPLE_RATE):
    """Return an EGG that rises as half a cosine, centred on each pulse, and falls linearly."""
    times_s = np.arange(round(pulses.duration_s * sample_rate)) / sample_rate
    cycles = np.interp(times_s, pulses.times_s, np.arange(len(pulses.times_s)))
    phase = (cycles + RISE_FRACTION / 2) % 1
    rising_edge = (1 - np.cos(np.pi * phase / RISE_FRACTION)) / 2
    falling_edge = np.maximum(1 - (phase - RISE_FRACTION) / fall_fraction, 0)
    return 0.4 * np.where(phase < RISE_FRACTION, rising_edge, falling_edge) - 0.15


def make_subharmonic_pair(f0_hz):
    """Return a voice in which every second pulse is weak, and its EGG."""
    pulses = make_pulses(f0_hz)
    amplitudes = np.resize([1, 0.35], len(pulses.times_s))
    alternating_pulses = GlottalPulses(pulses.times_s, amplitudes, pulses.duration_s)
    return make_voice(alternating_pulses), make_egg(pulses)


def write_wav(path, samples, sample_rate=SAMPLE_RATE):
    soundfile.write(path, samples, sample_rate)
    return path


def measure_file(path, **options):
    return svdcurate.measure(path, features="voice,egg", **options).iloc[0]


@pytest.mark.parametrize(
    ("f0_hz", "fall_fraction", "polarity", "sample_rate", "duration_s"),
    [(85, 0.4, 1, 16_000, 1), (210, 0.6, -1, 44_100, 1), (400, 0.7, 1, 50_000, 22)],
)
def test_contact_measures_are_accurate_with_baseline_drift(
    tmp_path, f0_hz, fall_fraction, polarity, sample_rate, duration_s
):
    egg = make_egg(make_pulses(f0_hz, duration_s), fall_fraction, sample_rate)
    drift = 0.5 * np.sin(2 * np.pi * 3 * np.arange(len(egg)) / sample_rate)
    row = measure_file(write_wav(tmp_path / "a-egg.wav", polarity * egg + drift, sample_rate))
    onset_phase = RISE_FRACTION * np.arccos(0.4) / np.pi
    expected_quotient = RISE_FRACTION - onset_phase + 0.7 * fall_fraction
    expected_hybrid_quotient = RISE_FRACTION / 2 + 4 / 7 * fall_fraction
    assert row["egg_cq"] == pytest.approx(expected_quotient, abs=0.01)
    assert row["egg_cq_hybrid"] == pytest.approx(expected_hybrid_quotient, abs=0.01)
    assert row["egg_f0_hz"] == pytest.approx(f0_hz, rel=0.005)
    assert row["egg_jitter_pct"] == pytest.approx(1, rel=0.1)


def test_paired_egg_is_found_in_directory_zip_and_second_channel(tmp_path):
    pulses = make_pulses(140)
    voice = make_voice(pulses)
    egg = make_egg(pulses)
    directory = tmp_path / "recordings"
    directory.mkdir()
    voice_path = write_wav(directory / "a.wav", voice)
    unpaired_row = measure_file(voice_path)
    assert unpaired_row[EGG_COLUMNS].isna().all()

    write_wav(directory / "a-egg.wav", egg)
    row = measure_file(voice_path)
    assert row["egg_f0_hz"] == pytest.approx(140, rel=0.005)
    assert row.drop(EGG_COLUMNS).equals(unpaired_row.drop(EGG_COLUMNS))

    archive_path = shutil.make_archive(directory, "zip", directory)
    stereo_path = write_wav(tmp_path / "stereo.wav", np.c_[egg, voice])
    swapped_directory = tmp_path / "swapped"
    swapped_directory.mkdir()
    write_wav(swapped_directory / "a.wav", egg)
    swapped_path = write_wav(swapped_directory / "a-egg.wav", voice)
    table = svdcurate.measure([archive_path, stereo_path, swapped_path], features="egg")
    assert table["egg_cq"].tolist() == [row["egg_cq"]] * 4


def test_signal_classified_as_egg_is_measured_instead_of_its_pair(tmp_path):
    pulses = make_pulses(140)
    path = write_wav(tmp_path / "a.wav", render_egg(pulses, sample_rate=SAMPLE_RATE))
    unpaired_row = measure_file(path)
    assert unpaired_row["egg_f0_hz"] == pytest.approx(140, rel=0.005)
    write_wav(tmp_path / "a-egg.wav", make_voice(pulses))
    assert measure_file(path)[EGG_COLUMNS].equals(unpaired_row[EGG_COLUMNS])


@pytest.mark.parametrize(
    ("defect", "expected_flag"),
    [
        ("noise", EggFlag.NOISY),
        ("hum", EggFlag.NOISY),
        ("buzz", EggFlag.NOISY),
        ("silent", EggFlag.UNUSABLE),
        ("unreadable", EggFlag.UNUSABLE),
    ],
)
def test_defective_paired_egg_is_flagged_and_leaves_voice_values(tmp_path, defect, expected_flag):
    voice_path = write_wav(tmp_path / "a.wav", make_voice(make_pulses(200)))
    unpaired_row = measure_file(voice_path)
    times_s = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    noise = np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE)
    samples_by_defect = {
        "noise": noise,
        "hum": 0.3 * np.sin(2 * np.pi * 50 * times_s) + noise / 20,
        "buzz": 0.3 - times_s * 100 % 1 / 2,
        "silent": np.zeros(SAMPLE_RATE),
    }
    if defect == "unreadable":
        (tmp_path / "a-egg.wav").write_text("no audio")
    else:
        write_wav(tmp_path / "a-egg.wav", samples_by_defect[defect])
    row = measure_file(voice_path)
    assert expected_flag in row["flags"]
    assert row.drop("flags").equals(unpaired_row.drop("flags"))


def test_paired_egg_corrects_octave_error_unless_pitch_range_is_fixed(tmp_path):
    voice, egg = make_subharmonic_pair(220)
    voice_path = write_wav(tmp_path / "a.wav", voice)
    assert measure_file(voice_path)["f0_median_hz"] == pytest.approx(110, rel=0.02)
    write_wav(tmp_path / "a-egg.wav", egg)
    row = measure_file(voice_path)
    assert row["f0_median_hz"] == pytest.approx(220, rel=0.02)
    assert VoiceFlag.PITCH_RANGE_FROM_EGG in row["flags"]
    fixed_range_row = measure_file(voice_path, pitch_range="75:600")
    assert fixed_range_row["f0_median_hz"] == pytest.approx(110, rel=0.02)


@pytest.mark.slow
def test_pipeline_matches_measure_after_paired_egg_changes(tmp_path, monkeypatch):
    source = clinic.write_corpus(tmp_path / "source", clinic.make_sessions(2))
    voice, matching_egg = make_subharmonic_pair(220)
    voice_path = write_wav(source / f"{clinic.FIRST_SESSION_ID}-a_n.wav", voice)
    root = clinic.create_workspace(tmp_path / "workspace", source)
    monkeypatch.chdir(root)
    columns = [*EGG_COLUMNS, "f0_median_hz", "jitter_local_pct", "pitch_floor_hz"]
    for egg in (make_egg(make_pulses(110), 0.4), matching_egg):
        write_wav(voice_path.with_stem(f"{voice_path.stem}-egg"), egg)
        run_stages(root, "fingerprint", "source", "index", "measure", "cure")
        actual = pd.read_parquet(root / "data/cured/features.parquet").iloc[0]
        expected = svdcurate.measure(voice_path, features="all", sex="F").iloc[0]
        assert actual[columns].tolist() == expected[columns].tolist()
    assert VoiceFlag.PITCH_RANGE_FROM_EGG in actual["flags"]
