"""Detection of swapped voice and EGG files."""

import pandas as pd
import pytest

from svdcurate.curation.egg_swaps import is_swapped


def make_measurements(utterance, band_ratio_db, slope_skewness):
    return pd.DataFrame(
        {
            "utterance": [utterance],
            "band_ratio_db": band_ratio_db,
            "slope_skewness": slope_skewness,
            "voiced_pct": 100,
        }
    )


@pytest.mark.parametrize(
    ("utterance", "voice_features", "egg_features", "expected"),
    [
        ("i_n", (-16, 2.5), (-27, -0.6), True),
        ("a_n", (-21, -3.6), (2, -0.7), True),  # an EGG signal with inverted polarity
        ("phrase", (-6, 1.05), (-25, 0.98), False),
        ("u_n", (-13, -3.1), (-20, 0.9), False),
    ],
)
def test_is_swapped_requires_egg_file_to_resemble_voice_more(
    utterance, voice_features, egg_features, expected
):
    voices = make_measurements(utterance, *voice_features)
    paired_eggs = make_measurements(utterance, *egg_features)
    assert is_swapped(voices, paired_eggs, pd.Series([False])).tolist() == [expected]
