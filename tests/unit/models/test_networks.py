"""Batched training of networks."""

import numpy as np
import pytest

from svdcurate.models import networks
from svdcurate.models.base import TrainingSet
from svdcurate.models.estimators import lstm, mlp
from tests.unit.models.helpers import build_config, make_blobs


@pytest.mark.parametrize("network", [mlp.NETWORK, lstm.NETWORK], ids=["mlp", "lstm"])
def test_network_fit_is_independent_of_batch_size(network, monkeypatch):
    x, y = make_blobs(0)
    training_sets = [TrainingSet(x, y, np.arange(200) >= 150, np.arange(200), "abc")]
    (batched_model,) = network.fit(training_sets, build_config("lstm"))
    monkeypatch.setattr(networks, "_MAX_BATCH_ROWS", 1)
    (unbatched_model,) = network.fit(training_sets, build_config("lstm"))
    x_test, y_test = make_blobs(1, 2000)
    scores = network.score(batched_model, x_test)
    np.testing.assert_allclose(scores, network.score(unbatched_model, x_test), atol=0.01)
    assert np.mean((scores > 0.5) == y_test) > 0.77  # the Bayes accuracy is 0.81
