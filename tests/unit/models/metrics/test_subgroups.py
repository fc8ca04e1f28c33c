"""The metrics by sex, age band and corpus."""

import numpy as np
import pandas as pd
import pytest

from svdcurate.models.metrics.subgroups import score_subgroups


def make_pairs(**columns):
    """Return a case and a control for each value of `columns`, in two repeats."""
    speakers = pd.DataFrame(columns).merge(pd.DataFrame({"label": [0, 1]}), how="cross")
    speakers["speaker_id"] = speakers.index
    return speakers.merge(pd.DataFrame({"repeat": [0, 1]}), how="cross")


def count_rows(rows):
    return {"rows": len(rows)}


@pytest.mark.parametrize(
    ("pair_counts", "expected"),
    [
        ((5, 6, 7), {"under 40": 10, "40–59": 12, "60 and over": 14}),
        ((5, 6, 1), {"under 40": 10, "40 and over": 14}),
        ((5, 1, 7), {"under 40": 10, "40 and over": 16}),
        ((1, 6, 7), {"under 60": 14, "60 and over": 14}),
        ((9, 2, 2), {}),
    ],
)
def test_small_age_band_is_merged_with_its_neighbour(pair_counts, expected):
    ages = np.repeat([39.9, 40, 60, np.nan], [*pair_counts, 1])
    bands = score_subgroups(make_pairs(age=ages), count_rows)["by_age"]
    assert bands == {name: {"speakers": n, "rows": 2 * n} for name, n in expected.items()}


def test_small_group_cannot_be_recovered_by_subtraction():
    predictions = make_pairs(corpus=["a"] * 9 + ["b"] * 6 + ["c"] * 4)
    assert score_subgroups(predictions, count_rows) == {
        "by_corpus": {
            "a": {"speakers": 18, "rows": 36},
            "b": {"speakers": 12},
            "c": {"speakers": 8},
        }
    }


def test_ratings_need_five_speakers_in_a_group():
    predictions = pd.DataFrame({"speaker_id": range(10), "sex": ["female", "male"] * 5})
    assert "rows" in score_subgroups(predictions, count_rows)["by_sex"]["male"]
    assert score_subgroups(predictions[:-1], count_rows)["by_sex"]["male"] == {"speakers": 4}
