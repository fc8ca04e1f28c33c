"""Matching of three or more classes."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

from svdcurate.splits.set_matching import match_sets
from tests.unit.splits.helpers import make_split_params

TOLERANCE = 1e-6


def make_speakers(seed, speaker_count, class_count, age_range=40):
    """Return speakers of one sex and subset, whose mean age rises with the class index."""
    rng = np.random.default_rng(seed)
    labels = np.arange(speaker_count) % class_count
    days = pd.to_timedelta(rng.integers(0, 1200, speaker_count), "D")
    return pd.DataFrame(
        {
            "speaker_id": range(speaker_count),
            "label": labels,
            "age": (rng.uniform(20, 20 + age_range, speaker_count) + labels).round(2),
            "recording_date": pd.Timestamp("1998") + days,
            "sex": "female",
            "split": "train",
        }
    )


def count_sets_exhaustively(speakers, max_day_gap):
    """Return the maximum number of sets under the default bounds, by trying every packing."""
    ages = speakers["age"].to_numpy()
    days = (speakers["recording_date"] - pd.Timestamp("1998")).dt.days.to_numpy()
    valid_sets = [
        list(members)
        for members in product(*speakers.groupby("label").indices.values())
        if np.ptp(ages[list(members)]) <= 5 + TOLERANCE
        and np.ptp(days[list(members)]) <= max_day_gap
    ]
    labels = speakers["label"].to_numpy()

    @cache
    def search(used):
        age_sums = np.bincount(labels[list(used)], ages[list(used)], minlength=3)
        set_count = len(used) // 3
        counts = [set_count if np.ptp(age_sums) <= 0.25 * set_count + TOLERANCE else 0]
        counts += [search(used.union(row)) for row in valid_sets if used.isdisjoint(row)]
        return max(counts)

    return search(frozenset())


@pytest.mark.parametrize("date_within_years", [None, 2.0])
@pytest.mark.parametrize("seed", range(6))
def test_match_sets_finds_as_many_sets_as_exhaustive_search(seed, date_within_years):
    speakers = make_speakers(seed, 12, 3, age_range=9)
    sets = match_sets(speakers, 3, make_split_params(date_within_years=date_within_years))
    max_day_gap = 365.25 * (date_within_years or np.inf)
    assert len(sets) == count_sets_exhaustively(speakers, max_day_gap)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("class_count", "date_within_years"), [(3, None), (3, 1.0), (4, None), (9, None)]
)
def test_match_sets_satisfies_all_bounds_for_any_row_order(class_count, date_within_years):
    speakers = make_speakers(class_count, 360, class_count, age_range=20)
    speakers["split"] = np.where(speakers.index < 300, "train", "test")
    params = make_split_params(date_within_years=date_within_years)

    sets = match_sets(speakers, class_count, params).to_numpy(int)

    assert len(sets) > 180 / class_count
    assert len(np.unique(sets)) == sets.size
    assert (speakers["label"].to_numpy()[sets] == np.arange(class_count)).all()
    subsets = speakers["split"].to_numpy()[sets]
    assert (subsets == subsets[:, :1]).all()
    ages = speakers["age"].to_numpy()[sets]
    assert np.ptp(ages, axis=1).max() <= 5 + TOLERANCE
    assert np.ptp(ages.mean(axis=0)) <= 0.25 + TOLERANCE
    if date_within_years:
        dates = speakers["recording_date"].to_numpy()[sets]
        assert np.ptp(dates, axis=1).max() <= np.timedelta64(365, "D")
    shuffled_speakers = speakers.sample(frac=1, random_state=0)
    assert (match_sets(shuffled_speakers, class_count, params).to_numpy(int) == sets).all()


def test_match_sets_prefers_close_ages():
    speakers = make_speakers(0, 8, 3).assign(
        label=[0, 0, 0, 0, 1, 1, 2, 2], age=[36.0, 40, 50, 54, 40, 50, 40, 50]
    )
    sets = match_sets(speakers, 3, make_split_params())
    assert sets.to_numpy().tolist() == [[1, 4, 6], [2, 5, 7]]


def test_match_sets_matches_unknown_ages_and_sexes_only_with_each_other():
    speakers = make_speakers(0, 10, 3).assign(age=[np.nan] * 3 + [30.0] * 7)
    speakers.loc[[3, 4, 5, 9], "sex"] = None
    speakers.loc[9, "age"] = np.nan
    sets = match_sets(speakers, 3, make_split_params())
    assert sorted(sets.to_numpy().tolist()) == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
