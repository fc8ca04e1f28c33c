"""Matching of cases with controls."""

from itertools import combinations, permutations

import numpy as np
import pytest

from svdcurate.splits.matching import match_pairs
from tests.unit.splits.helpers import make_sessions, make_split_params


@pytest.mark.parametrize("seed", range(5))
def test_match_pairs_finds_as_many_pairs_as_exhaustive_search(seed):
    speakers = make_sessions(seed, 12).drop_duplicates("speaker_id")
    speakers = speakers.assign(sex="female", split="val", age=30 + speakers["age"] / 3)
    ages = speakers.set_index("speaker_id")["age"]
    case_ages = speakers.loc[speakers["label"] == 1, "age"].to_numpy()
    control_ages = speakers.loc[speakers["label"] == 0, "age"].to_numpy()

    def has_matching(pair_count):
        case_combinations = np.array(list(combinations(case_ages, pair_count)))
        control_permutations = np.array(list(permutations(control_ages, pair_count)))
        gaps = case_combinations[:, None] - control_permutations
        return ((abs(gaps).max(axis=2) <= 5) & (abs(gaps.mean(axis=2)) <= 0.25)).any()

    pairs = match_pairs(speakers, make_split_params())
    age_gaps = pairs["case"].map(ages) - pairs["control"].map(ages)
    assert len(pairs) == max(filter(has_matching, range(1, 7)))
    assert age_gaps.abs().max() <= 5
    assert abs(age_gaps.mean()) <= 0.25


def test_match_pairs_matches_all_speakers_of_equal_age():
    speakers = make_sessions(0, 400).drop_duplicates("speaker_id")
    speakers = speakers.assign(sex="male", age=21.0, split="train")
    assert len(match_pairs(speakers, make_split_params())) == 200
