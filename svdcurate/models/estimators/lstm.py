"""The LSTM of Silva et al. (2019): three inputs, a softmax output per class, a row per recording.

An instance is a sequence of one step from a zero state, so the forget gate and the recurrent
weights have no effect, and are omitted.
"""

from collections.abc import Sequence

from pydantic import Field
lazy import torch
lazy from torch import Tensor
lazy from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from svdcurate.io.strict_model import StrictModel
from svdcurate.models.base import Estimator, Instances, RecordingTables
from svdcurate.models.declaration import ModelDeclaration
from svdcurate.models.multiclass import CLASS_TARGETS, extend_to_multiclass
from svdcurate.models.networks import NetworkArchitecture, TensorDict


class Settings(StrictModel):
    """The section `models.lstm` of params.yaml."""

    hidden: int = Field(default=8, ge=1, le=256)
    restarts: int = Field(default=5, ge=1, le=100)
    epochs: int = Field(default=200, ge=1, le=10_000)
    patience: int = Field(default=10, ge=1)


DECLARATION = ModelDeclaration(
    description="lstm is the long short-term memory network of Silva et al. (2019).",
    settings=Settings,
    targets=CLASS_TARGETS,
    preload_modules=("torch",),
)

MEASURES = ["jitter_local_pct", "shimmer_local_pct", "autocorrelation"]


def _build_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    table = recordings.table[recordings.table["utterance"].isin(utterances)]
    x = table[MEASURES].to_numpy("float64")
    return Instances(x, table["session_id"].to_numpy(), MEASURES)


def _get_weight_shapes(
    input_size: int, hidden_size: int, output_size: int
) -> dict[str, tuple[int, int]]:
    class_count = max(output_size, 2)
    gate_shape = (hidden_size, input_size + 1)  # the last column is the bias
    return {
        "input_gate": gate_shape,
        "cell": gate_shape,
        "output_gate": gate_shape,
        "output": (class_count, hidden_size),
        "output_bias": (class_count, 1),
    }


def _compute_logits(weights: TensorDict, x: Tensor) -> Tensor:
    """Return a logit per class, or for two classes their difference.

    The sigmoid of that difference equals the softmax of the second logit.
    """
    x = torch.cat([x, torch.ones_like(x[:, :1])], dim=1)  # the constant input for the bias
    cell = (weights["input_gate"] @ x).sigmoid() * (weights["cell"] @ x).tanh()
    hidden = (weights["output_gate"] @ x).sigmoid() * cell.tanh()
    output_bias = weights["output_bias"]
    output_weights = weights["output"]
    if output_bias.shape[1] == 2:
        output_bias = output_bias.diff(dim=1)
        output_weights = output_weights.diff(dim=1)
    return torch.baddbmm(output_bias, output_weights, hidden)


def _compute_cross_entropy(logits: Tensor, y: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return binary_cross_entropy_with_logits(logits, y, reduction="none")[:, 0]
    return cross_entropy(logits, y, reduction="none")


def _compute_probabilities(logits: Tensor) -> Tensor:
    return logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(dim=1)


NETWORK = NetworkArchitecture(
    get_weight_shapes=_get_weight_shapes,
    forward=_compute_logits,
    compute_losses=_compute_cross_entropy,
    to_score=_compute_probabilities,
)
LSTM = extend_to_multiclass(
    Estimator(
        _build_instances,
        NETWORK.fit,
        NETWORK.score,
        feature_groups=("voice",),
        outputs_probabilities=True,
    )
)
