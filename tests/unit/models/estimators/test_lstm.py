"""The one-step LSTM, compared with torch's."""

import pytest
import torch

from svdcurate.models.estimators import lstm
from svdcurate.models.settings import get_model_settings
from tests.support.helpers import DEFAULT_PARAMS


@pytest.mark.parametrize("output_size", [1, 3])
def test_lstm_forward_matches_one_step_of_torch_lstm(output_size):
    batch_weights = lstm.NETWORK.initialize_weights(
        3, get_model_settings(DEFAULT_PARAMS, "lstm"), seed=0, output_size=output_size
    )
    weights = {name: weight[0] for name, weight in batch_weights.items()}
    x = torch.randn(20, 3)
    forget_gate = torch.ones(8, 4)
    gates = torch.cat([weights["input_gate"], forget_gate, weights["cell"], weights["output_gate"]])
    reference = torch.nn.LSTM(3, 8).requires_grad_(False)
    reference.weight_ih_l0[:] = gates[:, :3]
    reference.bias_ih_l0[:] = gates[:, 3]
    reference.bias_hh_l0[:] = 0
    hidden_states, _ = reference(x[None])
    logits = hidden_states[0] @ weights["output"].T + weights["output_bias"].T
    expected = logits.softmax(dim=1)[:, -output_size:]
    outputs = lstm.NETWORK.forward(batch_weights, x.T.expand(5, -1, -1))
    actual = lstm.NETWORK.to_score(outputs)[0].T
    torch.testing.assert_close(actual, expected)
