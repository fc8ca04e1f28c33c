"""Train, validation and test masks over the rows of a split table."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from svdcurate.models.base import BoolArray

# The evaluation schemes, as stored in the column `scheme` and as keys of the scores.
CROSS_VALIDATION = "folds"
HOLDOUT = "test"
HELD_OUT_CORPUS = "held_out_corpus"
SITE_LEFT_OUT = "site_left_out"
UNMATCHED_CASES = "unmatched"


@dataclass(frozen=True)
class Fold:
    """The rows of a split table that one model is trained and tested on.

    Attributes
    ----------
    scheme, repeat
        The folds that share both test each row at most once.
    is_train, is_val, is_test : bool, shape (n_sessions,)
        The validation rows are the training rows that are reserved for early stopping.
    """

    scheme: str
    repeat: int
    is_train: BoolArray
    is_val: BoolArray
    is_test: BoolArray

    @classmethod
    def from_test_mask(cls, scheme: str, is_test: BoolArray) -> Self:
        """Return the fold that trains on every row outside `is_test`, with no validation rows."""
        return cls(scheme, 0, ~is_test, np.zeros_like(is_test), is_test)


def build_holdout_fold(split: pd.DataFrame) -> Fold:
    """Return the fold of the fixed train, val and test subsets in the column `split`."""
    subsets = split["split"].to_numpy(str)
    is_test = subsets == "test"
    return Fold(HOLDOUT, 0, ~is_test, subsets == "val", is_test)


def build_cv_folds(split: pd.DataFrame) -> list[Fold]:
    """Return a fold per value of each column `fold_N`. The next value's rows are for validation."""
    folds = []
    for repeat, column in enumerate(split.filter(regex=r"^fold_\d+$")):
        assignment = split[column].to_numpy("int64")
        fold_ids = np.unique(assignment)
        for test_id, val_id in zip(fold_ids, np.roll(fold_ids, -1), strict=True):
            is_test = assignment == test_id
            is_val = assignment == val_id
            folds.append(Fold(CROSS_VALIDATION, repeat, ~is_test, is_val, is_test))
    return folds


def build_leave_one_group_out_folds(split: pd.DataFrame, column: str, scheme: str) -> list[Fold]:
    """Return a fold per value of `column`, or none if it has fewer than two values.

    Rows whose value is null are never tested.
    """
    values = sorted(split[column].dropna().unique())
    if len(values) < 2:
        return []
    return [build_group_fold(split, column, value, scheme) for value in values]


def build_group_fold(split: pd.DataFrame, column: str, value: str, scheme: str) -> Fold:
    """Return the fold that tests the rows whose `column` is `value`.

    It trains on the other speakers only, since a speaker may have sessions in two groups.
    """
    is_test = split[column].isin([value]).to_numpy()
    is_train = ~split["speaker_id"].isin(split["speaker_id"][is_test]).to_numpy()
    is_val = is_train & (split["split"].to_numpy(str) == "val")
    return Fold(scheme, 0, is_train, is_val, is_test)
