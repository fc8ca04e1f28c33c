"""The decision rule of binary classification."""

import numpy as np

from svdcurate.models.tasks import BINARY_TASK


def test_predict_targets_returns_case_only_above_threshold():
    assert BINARY_TASK.predict_targets(np.array([[0.4], [0.5], [0.6]])).tolist() == [0, 0, 1]
