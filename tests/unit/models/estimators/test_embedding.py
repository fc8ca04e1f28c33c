"""The linear probe on an encoder's layers."""

import numpy as np
import pytest

from svdcurate.models.base import TrainingConfig, TrainingSet, get_estimator
from tests.unit.models.estimators.helpers import RATING, THREE_CLASSES


def test_embedding_fit_selects_the_discriminative_layer():
    x = np.random.default_rng(0).normal(size=(120, 4, 10))
    y = np.arange(120) % 2
    x[:, 2] += 2 * y[:, None]
    training_set = TrainingSet(x[:60], y[:60], np.zeros(60, bool), np.arange(60) // 2, ())
    estimator = get_estimator("embedding")
    (fitted,) = estimator.fit([training_set], TrainingConfig(job_count=1))
    assert fitted.choices["layer"] == 3
    assert ((estimator.score(fitted, x[60:]) > 0.5) == y[60:]).all()


@pytest.mark.parametrize(
    ("target", "key", "expected"), [(THREE_CLASSES, "layer", 3), (RATING, "input_index", 2)]
)
def test_embedding_fit_selects_the_layer_that_separates_the_last_class(target, key, expected):
    x = np.random.default_rng(0).normal(size=(90, 4, 10))
    y = np.arange(90) % 3
    x[:, 2] += 2 * (y == 2)[:, None]
    training_set = TrainingSet(x, y, np.zeros(90, bool), np.arange(90) // 3, "abcd")
    config = TrainingConfig(job_count=1, target=target)
    (fitted,) = get_estimator("embedding", target.kind).fit([training_set], config)
    assert fitted.choices[key] == expected
