"""The fixed train, val and test fold of the binary task."""

import numpy as np
import pandas as pd

from svdcurate.models.tasks import BINARY_TASK


def test_build_holdout_fold_draws_val_from_train_if_val_is_empty():
    split = pd.DataFrame({"pair_id": np.repeat(range(5), 2), "label": [0, 1] * 5})
    fold = BINARY_TASK.build_holdout_fold(split.assign(split=["test"] * 2 + ["train"] * 8))
    assert np.flatnonzero(fold.is_val).tolist() == [2, 3]
