"""The cross-validation folds of a classification cohort."""

import numpy as np
import pandas as pd

from svdcurate.splits.selection import get_corpus_columns
from svdcurate.workspace.params import SplitParams


def assign_folds(sessions: pd.DataFrame, params: SplitParams, seed: int) -> pd.DataFrame:
    """Return `fold_0`, `fold_1`, … by `pair_id`, stratified by class, corpus and sex."""
    speakers = sessions.drop_duplicates("speaker_id")
    # The mean label is the same for all matched sets, and is the class of an unmatched speaker.
    groups = speakers.groupby("pair_id")
    pairs = groups.agg(mean_label=("label", "mean"), sex=("sex", "first"))
    corpora = [groups[column].first().to_numpy(str) for column in get_corpus_columns(sessions)]
    fold_count = min(params.folds, int(pairs["mean_label"].value_counts().min()))
    sexes = pairs["sex"].to_numpy(str)
    mean_labels = pairs["mean_label"].to_numpy("float64")
    folds = {}
    for repeat in range(params.repeats):
        shuffle_keys = np.random.default_rng([seed, repeat]).random(len(pairs))
        order = np.lexsort((shuffle_keys, sexes, *corpora, mean_labels))
        folds[f"fold_{repeat}"] = np.argsort(order) % fold_count
    return pd.DataFrame(folds, pairs.index)
