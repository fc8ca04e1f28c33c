"""Tests of the smoothed cepstral peak prominence (CPPS) against Praat's results."""

import pytest

import svdcurate
from tests.support.helpers import make_vowel


def measure_cpps_db(samples, sample_rate):
    return svdcurate.measure(samples, rate=sample_rate)["cpps_db"].iloc[0]


@pytest.mark.parametrize("sample_rate", [8_000, 10_000, 44_100])
def test_cpps_matches_praat_across_sample_rates(sample_rate, praat):
    samples = make_vowel(sample_rate=sample_rate, hnr_db=12)
    expected = praat("measure_cpps_db", samples, sample_rate)
    assert measure_cpps_db(samples, sample_rate) == pytest.approx(expected, abs=0.1)


def test_cpps_finds_a_peak_above_the_default_ceiling(praat):
    sample_rate = 25_000
    samples = make_vowel(450, hnr_db=15, jitter_pct=1.5)
    expected = praat("measure_cpps_db", samples, sample_rate, ceiling_hz=600)
    default_ceiling_cpps_db = praat("measure_cpps_db", samples, sample_rate)
    assert expected > default_ceiling_cpps_db + 0.5
    assert measure_cpps_db(samples, sample_rate) == pytest.approx(expected, abs=0.1)
