"""Detection of mains hum in pauses and in vowels without pauses."""

import numpy as np
import pytest

from svdcurate.features.groups.voice import VoiceFlag
from tests.support.feature_rows import make_sine, measure_row, read_svd_vowels
from tests.support.helpers import make_vowel

SAMPLE_RATE = 25_000
BUZZ_AMPLITUDES = (1, 0.5, 0.7, 0.2, 0.3)


def measure_voice(samples, sample_rate=SAMPLE_RATE, **options):
    return measure_row(samples, sample_rate, "voice", **options)


def add_hum(samples, hum_hz, level_db, amplitudes=(1,), sample_rate=SAMPLE_RATE):
    """Add harmonics of `hum_hz` with the power of one sine at `level_db` relative to the peak."""
    phases = 2 * np.pi * hum_hz * np.arange(len(samples)) / sample_rate
    hum = sum(
        amplitude * np.sin(harmonic * phases + harmonic)
        for harmonic, amplitude in enumerate(amplitudes, 1)
    )
    normalized_hum = hum / np.linalg.norm(amplitudes)
    return samples + normalized_hum * np.abs(samples).max() * 10 ** (level_db / 20)


@pytest.mark.slow
@pytest.mark.parametrize("f0_hz", [110, 135, 275])
@pytest.mark.parametrize("hum_hz", [50, 60, 100, 120.1, 150, 180])
def test_hum_in_pauses_is_flagged_and_is_not_the_f0(hum_hz, f0_hz):
    samples = np.pad(make_vowel(f0_hz, sample_rate=SAMPLE_RATE), 2 * SAMPLE_RATE)
    hum = 0.08 * samples.max() * make_sine(hum_hz, len(samples), SAMPLE_RATE)
    row = measure_voice(samples + hum)
    assert row["f0_mean_hz"] == pytest.approx(f0_hz, rel=0.01)
    assert VoiceFlag.HUM_IN_PAUSES in row["flags"]


def test_quiet_vowel_is_not_flagged_as_hum():
    vowel = make_vowel(131, sample_rate=SAMPLE_RATE)
    row = measure_voice(np.concatenate([vowel, 0.15 * vowel]))
    assert VoiceFlag.HUM_IN_PAUSES not in row["flags"]
    assert row["voiced_pct"] > 90


@pytest.mark.slow
@pytest.mark.parametrize("level_db", [-30, -14])
@pytest.mark.parametrize("f0_hz", [135, 205])
@pytest.mark.parametrize(
    ("hum_hz", "amplitudes"),
    [
        (50, (1,)),
        (60, (1,)),
        (49.8, BUZZ_AMPLITUDES),
        (60.2, BUZZ_AMPLITUDES),
        (100.1, (1,)),
        (120, (1,)),
    ],
)
def test_hum_in_cut_vowel_is_flagged_and_is_not_the_f0(hum_hz, amplitudes, f0_hz, level_db):
    vowel = make_vowel(f0_hz, sample_rate=SAMPLE_RATE)
    row = measure_voice(add_hum(vowel, hum_hz, level_db, amplitudes))
    assert VoiceFlag.HUM_UNDER_VOICE in row["flags"]
    assert row["f0_median_hz"] == pytest.approx(f0_hz, rel=0.02)


def test_hum_is_flagged_with_fixed_pitch_range():
    vowel = make_vowel(205, sample_rate=SAMPLE_RATE)
    row = measure_voice(add_hum(vowel, 50, -30), pitch_range=(75, 600))
    assert VoiceFlag.HUM_UNDER_VOICE in row["flags"]


@pytest.mark.parametrize("hum_hz", [50, 60, 100, 120])
def test_hum_in_aphonic_voice_gives_no_f0(hum_hz):
    noise = np.random.default_rng(0).normal(0, 0.05, SAMPLE_RATE)
    row = measure_voice(add_hum(noise, hum_hz, -10))
    assert np.isnan(row["f0_median_hz"])
    assert VoiceFlag.APERIODIC in row["flags"]
    assert VoiceFlag.HUM_UNDER_VOICE in row["flags"]


@pytest.mark.parametrize("vowel", "aiu")
@pytest.mark.parametrize("f0_hz", [100, 120, 150, 180, 200, 240])
def test_voice_at_mains_harmonic_is_not_hum(f0_hz, vowel):
    row = measure_voice(make_vowel(f0_hz, sample_rate=SAMPLE_RATE, vowel=vowel))
    assert "hum" not in row["flags"]
    assert row["f0_median_hz"] == pytest.approx(f0_hz, rel=0.01)


@pytest.mark.parametrize("level_db", [-30, -14])
def test_hum_in_real_vowels_is_flagged_and_is_not_the_f0(shared, level_db):
    expected_hz = []
    rows = []
    for samples, sample_rate in read_svd_vowels(shared, "*-a_n.flac", 20):
        expected_hz.append(measure_voice(samples, sample_rate)["f0_median_hz"])
        samples_with_hum = add_hum(samples, 50, level_db, sample_rate=sample_rate)
        rows.append(measure_voice(samples_with_hum, sample_rate))
    assert np.mean([VoiceFlag.HUM_UNDER_VOICE in row["flags"] for row in rows]) >= 0.9
    assert [row["f0_median_hz"] for row in rows] == pytest.approx(expected_hz, rel=0.05)
