"""The voice synthesizer, compared with the definitions of its parameters and with Praat."""

import numpy as np
import pytest

from svdcurate import SvdcurateError
from svdcurate.dsp.synthesis import (
    generate_pulses,
    render_egg,
    synthesize_vowel,
    synthesize_whisper,
)

SAMPLE_RATE = 16_000


def synthesize_test_vowel(*, sample_rate=SAMPLE_RATE, duration_s=0.5, **options):
    rng = np.random.default_rng(1)
    return synthesize_vowel(rate=sample_rate, duration_s=duration_s, rng=rng, **options)


def compute_local_perturbation_pct(values):
    return 100 * np.abs(np.diff(values)).mean() / values.mean()


def compute_band_ratio_db(samples):
    power = np.abs(np.fft.rfft(samples * np.hanning(samples.size))) ** 2
    frequencies_hz = np.fft.rfftfreq(samples.size, 1 / SAMPLE_RATE)
    formant_power = power[(frequencies_hz > 500) & (frequencies_hz < 1500)].sum()
    fundamental_power = power[(frequencies_hz > 60) & (frequencies_hz < 400)].sum()
    return 10 * np.log10(formant_power / fundamental_power)


@pytest.mark.parametrize("f0_hz", [130, [110, 150, 120]])
def test_generate_pulses_gives_exact_jitter_and_shimmer(f0_hz):
    pulses = generate_pulses(
        duration_s=1, f0_hz=f0_hz, jitter_pct=1.5, shimmer_pct=12, rng=np.random.default_rng(0)
    )
    assert compute_local_perturbation_pct(np.diff(pulses.times_s)) == pytest.approx(1.5)
    assert compute_local_perturbation_pct(pulses.amplitudes) == pytest.approx(12)


def test_generate_pulses_follows_f0_contour():
    pulses = generate_pulses(duration_s=1, f0_hz=[100, 200], rng=np.random.default_rng(0))
    midpoints_s = (pulses.times_s[1:] + pulses.times_s[:-1]) / 2
    assert 1 / np.diff(pulses.times_s) == pytest.approx(100 + 100 * midpoints_s, rel=1e-3)


@pytest.mark.parametrize("sample_rate", [8_000, 44_100, 192_000])
@pytest.mark.parametrize("f0_hz", [55, 217.3, 900])
def test_unperturbed_vowel_has_no_jitter_in_praat(sample_rate, f0_hz, praat):
    samples = synthesize_test_vowel(sample_rate=sample_rate, duration_s=0.15, f0_hz=f0_hz)
    assert samples.size == round(0.15 * sample_rate)
    assert np.abs(samples).max() == pytest.approx(0.5)
    measurements = praat(
        "measure_perturbation", samples, sample_rate, floor_hz=0.7 * f0_hz, ceiling_hz=1.5 * f0_hz
    )
    assert measurements["f0_hz"] == pytest.approx(f0_hz, rel=0.005)
    assert measurements["jitter_pct"] < (0.2 if sample_rate == 8_000 else 0.01)


@pytest.mark.parametrize("f0_hz", [110, 200])
@pytest.mark.parametrize(("parameter", "expected_pct"), [("jitter_pct", 1.0), ("shimmer_pct", 5.0)])
def test_praat_recovers_synthesized_perturbation(f0_hz, parameter, expected_pct, praat):
    samples = synthesize_test_vowel(f0_hz=f0_hz, **{parameter: expected_pct})
    measurements = praat("measure_perturbation", samples, SAMPLE_RATE)
    assert measurements[parameter] == pytest.approx(expected_pct, rel=0.15)


@pytest.mark.parametrize("hnr_db", [8, 30])
def test_praat_recovers_synthesized_hnr(hnr_db, praat):
    samples = synthesize_test_vowel(f0_hz=140, hnr_db=hnr_db)
    harmonicity_db = praat("measure_harmonicity_db", samples, SAMPLE_RATE)
    assert harmonicity_db == pytest.approx(hnr_db, abs=1.5)


@pytest.mark.parametrize("f0_hz", [85, 130, 255])
def test_band_ratio_separates_rendered_vowel_from_egg(f0_hz):
    pulses = generate_pulses(duration_s=0.5, f0_hz=f0_hz, rng=np.random.default_rng(0))
    assert -8 < compute_band_ratio_db(synthesize_test_vowel(f0_hz=f0_hz)) < 12
    assert compute_band_ratio_db(render_egg(pulses, sample_rate=SAMPLE_RATE)) < -15


@pytest.mark.parametrize("vowel", ["a", "i", "u"])
def test_synthesize_whisper_has_no_f0(vowel, praat):
    samples = synthesize_whisper(
        sample_rate=SAMPLE_RATE, duration_s=0.5, vowel=vowel, rng=np.random.default_rng(0)
    )
    assert np.isnan(praat("measure_perturbation", samples, SAMPLE_RATE)["f0_hz"])


@pytest.mark.parametrize(
    ("parameter", "value"),
    [("vowel", "e"), ("f0_hz", [100, 0]), ("jitter_pct", -1), ("duration_s", 0.01)],
)
def test_synthesize_vowel_error_names_invalid_parameter(parameter, value):
    with pytest.raises(SvdcurateError, match=parameter):
        synthesize_test_vowel(**{"f0_hz": 120, parameter: value})
