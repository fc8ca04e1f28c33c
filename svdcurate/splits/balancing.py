"""Selection of the speakers that balance a cohort's classes."""

import numpy as np
import pandas as pd

from svdcurate.splits.matching import match_pairs
from svdcurate.splits.selection import get_corpus_columns
from svdcurate.splits.set_matching import match_sets
from svdcurate.workspace.params import SplitParams


def balance_classes(
    speakers: pd.DataFrame, class_count: int, params: SplitParams, seed: int
) -> pd.Series:
    """Return the `pair_id` of each included speaker, indexed by `speaker_id`.

    `speakers` has one session per speaker, sorted by speaker. Each subset of each corpus is
    balanced separately. A matched set has the id of its speaker of class 1, which is the case.
    """
    if params.balance == "matched":
        if class_count == 2:
            sets = match_pairs(speakers, params)[["control", "case"]].to_numpy()
        else:
            sets = match_sets(speakers, class_count, params).to_numpy()
        return pd.Series(np.repeat(sets[:, 1], class_count), sets.ravel())
    if params.balance == "count":
        speakers = _undersample_classes(speakers, class_count, seed)
    return pd.Series(speakers["speaker_id"].to_numpy(), speakers["speaker_id"].to_numpy())


def _undersample_classes(speakers: pd.DataFrame, class_count: int, seed: int) -> pd.DataFrame:
    """Return as many random speakers of each class as the smallest class has."""
    shuffled_speakers = speakers.iloc[np.random.default_rng(seed).permutation(len(speakers))]
    keys = [*get_corpus_columns(speakers), "split"]
    indices_in_class = shuffled_speakers.groupby([*keys, "label"]).cumcount()
    classes_with_index = shuffled_speakers.groupby([*keys, indices_in_class])["label"]
    return shuffled_speakers[classes_with_index.transform("size") == class_count]
