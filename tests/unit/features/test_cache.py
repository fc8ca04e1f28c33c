"""The measurement cache."""

from dataclasses import replace
from unittest.mock import Mock
from zipfile import ZipFile

import numpy as np
import pytest
import soundfile

from svdcurate.features import analysis, extractor
from svdcurate.features.batch import WorkerConfig, measure_entries
from svdcurate.features.cache import open_measurement_cache
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.archive import list_entries
from tests.support.helpers import make_vowel


def install_spy(monkeypatch, module, name):
    spy = Mock(wraps=getattr(module, name))
    monkeypatch.setattr(module, name, spy)
    return spy


@pytest.mark.parametrize("cached_groups", [(), ("mfcc",), ("cpps", "screen"), ("voice", "quality")])
def test_measurement_is_independent_of_cached_groups(tmp_path, monkeypatch, cached_groups):
    samples = np.concatenate([make_vowel(sample_rate=16_000).clip(-0.05, 0.05), np.zeros(8000)])
    soundfile.write(tmp_path / "a.wav", samples, 16_000)
    entries = list_entries(tmp_path / "a.wav")
    settings = MeasurementSettings(whole=True)  # the trailing silence then raises a CPPS flag
    expected = extractor.measure_entry(entries[0], settings)
    assert expected.row["flags"].startswith("clipped; ")
    assert expected.row["flags"].endswith("CPPS; sample rate too low for comparable MFCCs")

    def measure_entries_with_cache(settings):
        with open_measurement_cache(tmp_path / "cache", settings) as cache:
            _, measurement = next(cache.measure(entries, WorkerConfig(1)))
            return measurement

    measure_entries_with_cache(replace(settings, features=cached_groups))
    decoding_spy = install_spy(monkeypatch, extractor, "open_recording")
    first_pass_spy = install_spy(monkeypatch, analysis, "run_first_pass")
    for _ in range(2):  # partly cached, then fully cached
        actual = measure_entries_with_cache(settings)
        np.testing.assert_equal(actual.row, expected.row)
        np.testing.assert_array_equal(actual.frames, expected.frames)
    assert decoding_spy.call_count == 1
    assert first_pass_spy.call_count == 1


def test_measure_returns_all_groups_if_the_cache_is_emptied_after_the_lookup(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.wav", make_vowel(), 25_000)
    entries = list_entries(tmp_path / "a.wav")
    cache_path = tmp_path / "cache"
    with open_measurement_cache(cache_path, MeasurementSettings(("quality",))) as cache:
        list(cache.measure(entries, WorkerConfig(1)))

    def corrupt_cache_and_measure(*arguments):
        cache_path.write_bytes(b"no database" * 1000)
        return measure_entries(*arguments)

    monkeypatch.setattr("svdcurate.features.cache.measure_entries", corrupt_cache_and_measure)
    with open_measurement_cache(cache_path, MeasurementSettings(("quality", "screen"))) as cache:
        [(_, measurement)] = cache.measure(entries, WorkerConfig(1))
    assert measurement.results.keys() == {"quality", "screen"}


@pytest.mark.parametrize("file_name", ["a.wav", "a.zip"])
def test_spans_of_one_file_are_cached_separately(tmp_path, file_name):
    soundfile.write(tmp_path / "a.wav", make_vowel(), 25_000)
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.wav", "a.wav")
    [entry] = list_entries(tmp_path / file_name)
    entries = [entry, entry.replace_span(0, 0.4), entry.replace_span(0.2)]
    for expected_count in (3, 0):
        with open_measurement_cache(tmp_path / "cache", MeasurementSettings(("quality",))) as cache:
            rows = [measurement.row for _, measurement in cache.measure(entries, WorkerConfig(1))]
        assert [row["duration_s"] for row in rows] == [0.8, 0.4, 0.6]
        assert cache.measured_count == expected_count
