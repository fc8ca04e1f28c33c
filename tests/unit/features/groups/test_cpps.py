"""The feature group `cpps`."""

import numpy as np
import pytest

from tests.support.feature_rows import make_noisy_vowel, make_white_noise, measure_row

SAMPLE_RATE = 22_000


def test_only_cpps_whole_includes_pauses():
    vowel = make_noisy_vowel(1, SAMPLE_RATE)
    pause = make_white_noise(1, SAMPLE_RATE) / 1000
    vowel_row = measure_row(vowel, SAMPLE_RATE, "cpps")
    assert vowel_row["cpps_whole_db"] == vowel_row["cpps_db"]

    pause_row = measure_row(pause, SAMPLE_RATE, "cpps")
    row = measure_row(np.concatenate([vowel, pause]), SAMPLE_RATE, "cpps", whole=True)
    mean_cpps_db = (vowel_row["cpps_db"] + pause_row["cpps_db"]) / 2
    assert row["cpps_whole_db"] == pytest.approx(mean_cpps_db, abs=0.5)
    assert row["cpps_db"] == pytest.approx(vowel_row["cpps_db"], abs=0.5)
