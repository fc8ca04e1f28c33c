"""The MLP of Silva et al. (2019): logistic hidden units and linear outputs, per session.

It has one output for two classes or a rating, and otherwise one per class.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pydantic import Field
lazy import torch
lazy from torch import Tensor

from svdcurate.io.strict_model import StrictModel
from svdcurate.models.array_keys import SCALE_KEY
from svdcurate.models.base import (
    Estimator,
    FittedModel,
    Instances,
    RecordingTables,
    TrainingConfig,
    TrainingSet,
)
from svdcurate.models.declaration import ModelDeclaration
from svdcurate.models.multiclass import extend_to_multiclass
from svdcurate.models.networks import NetworkArchitecture, TensorDict
from svdcurate.models.target import TARGET_KINDS
lazy from svdcurate.io.tables.wide import pivot_to_wide
lazy from svdcurate.models.svm_arrays import fit_standardizer, standardize_features


class Settings(StrictModel):
    """The section `models.mlp` of params.yaml."""

    hidden: int = Field(default=8, ge=1, le=256)
    restarts: int = Field(default=20, ge=1, le=100)
    epochs: int = Field(default=200, ge=1, le=10_000)
    patience: int = Field(default=10, ge=1)


DECLARATION = ModelDeclaration(
    description="mlp is the multilayer perceptron of Silva et al. (2019).",
    settings=Settings,
    targets=TARGET_KINDS,
    preload_modules=("torch",),
)

MEASURES = ("jitter_local_pct", "shimmer_local_pct", "hnr_db")


def _build_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    features = pivot_to_wide(recordings.table, MEASURES, utterances)
    return Instances(features.to_numpy(), features.index.to_numpy(), list(features.columns))


def _get_weight_shapes(
    input_size: int, hidden_size: int, output_size: int
) -> dict[str, tuple[int, int]]:
    return {
        "hidden": (hidden_size, input_size),
        "hidden_bias": (hidden_size, 1),
        "output": (output_size, hidden_size),
        "output_bias": (output_size, 1),
    }


def _compute_outputs(weights: TensorDict, x: Tensor) -> Tensor:
    hidden = torch.baddbmm(weights["hidden_bias"], weights["hidden"], x).sigmoid()
    return torch.baddbmm(weights["output_bias"], weights["output"], hidden)


def _compute_squared_errors(outputs: Tensor, y: Tensor) -> Tensor:
    return ((outputs - y) ** 2).sum(dim=1)


def _fit_regressors(
    training_sets: Iterable[TrainingSet], config: TrainingConfig
) -> list[FittedModel]:
    """Fit networks to standardized ratings, and rescale their output layers to the ratings."""
    standardizers = []
    standardized_sets = []
    for training_set in training_sets:
        standardizer = fit_standardizer(training_set.y)
        standardizers.append(standardizer)
        z_scores = standardize_features(standardizer, training_set.y)
        standardized_sets.append(replace(training_set, y=z_scores))
    models = NETWORK.fit(standardized_sets, config, balance_classes=False)
    for model, standardizer in zip(models, standardizers, strict=True):
        model.arrays["output"] *= standardizer[SCALE_KEY]
        model.arrays["output_bias"] *= standardizer[SCALE_KEY]
        model.arrays["output_bias"] += standardizer["mean"]
    return models


NETWORK = NetworkArchitecture(
    get_weight_shapes=_get_weight_shapes,
    forward=_compute_outputs,
    compute_losses=_compute_squared_errors,
    to_score=lambda outputs: outputs,
)
MLP = extend_to_multiclass(
    Estimator(_build_instances, NETWORK.fit, NETWORK.score, feature_groups=("voice",))
)
MLP_RATING = replace(MLP, fit=_fit_regressors)
