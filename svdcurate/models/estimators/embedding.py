"""A linear probe on one layer of a frozen speech encoder, selected by an inner cross-validation.

It is an SVM for classes, and a ridge regression for a rating.
"""

from collections.abc import Iterable, Sequence

from pydantic import Field
lazy import numpy as np

from svdcurate.io.strict_model import StrictModel
from svdcurate.models.base import (
    Array,
    Estimator,
    FittedModel,
    Instances,
    RecordingTables,
    TrainingConfig,
    TrainingSet,
    fit_models_in_parallel,
)
from svdcurate.models.declaration import ModelDeclaration
from svdcurate.models.multiclass import extend_to_multiclass
from svdcurate.models.ridge import fit_ridge, predict_ridge
from svdcurate.models.target import TARGET_KINDS
lazy from svdcurate.models.selection import select_svm_hyperparameters
lazy from svdcurate.models.svm_arrays import (
    convert_margins_to_scores,
    fit_standardizer,
    fit_svm_on_gram,
    standardize_features,
)

_DEFAULT_ENCODER = "facebook/wav2vec2-base-960h@22aad52d435eb6dbaf354bdad9b0da84ce7d6156"


class Settings(StrictModel):
    """The section `models.embedding` of params.yaml."""

    model: str = Field(default=_DEFAULT_ENCODER, min_length=1)
    layers: int = Field(default=6, ge=1)
    seconds: int = Field(default=60, ge=1, le=3600)


DECLARATION = ModelDeclaration(
    description="embedding is a linear probe on a frozen pretrained speech encoder.",
    inputs=("embeddings",),
    settings=Settings,
    targets=TARGET_KINDS,
    private_names=("embedding",),  # its weights are a sum of a few speakers' embeddings
)

_PENALTIES = (0.3, 1.0, 3.0)


def _build_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    """Return the embeddings, with shape (n_recordings, n_layers, n_features)."""
    table = recordings.table[recordings.table["utterance"].isin(utterances)]
    table = table.sort_values("session_id")
    x = np.stack(list(table["embedding"]))
    layer_names = [f"layer {index + 1}" for index in range(x.shape[1])]
    return Instances(x, table["session_id"].to_numpy(), layer_names)


def _fit_models(training_sets: Iterable[TrainingSet], config: TrainingConfig) -> list[FittedModel]:
    return fit_models_in_parallel(_fit_model, training_sets, config.job_count)


def _fit_model(training_set: TrainingSet) -> FittedModel:
    """Select the layer and the penalty, and return the SVM's primal weights for that layer."""
    x = training_set.x.astype(np.float64)
    feature_count = x.shape[2]
    standardizer = fit_standardizer(x)
    layers = standardize_features(standardizer, x).swapaxes(0, 1)
    gram_matrices = {index: layer @ layer.T / feature_count for index, layer in enumerate(layers)}
    layer_index, penalty = select_svm_hyperparameters(gram_matrices, _PENALTIES, training_set)
    support_indices, dual_coefficients, bias = fit_svm_on_gram(
        gram_matrices[layer_index], training_set.y, penalty
    )
    arrays = {name: values[layer_index] for name, values in standardizer.items()}
    arrays["weights"] = dual_coefficients.T @ layers[layer_index][support_indices] / feature_count
    arrays["bias"] = bias
    return FittedModel(arrays, choices={"layer": layer_index + 1, "penalty": penalty})


def _score_instances(fitted: FittedModel, x: Array) -> Array:
    arrays = fitted.arrays
    layer = standardize_features(arrays, x[:, fitted.choices["layer"] - 1])
    return convert_margins_to_scores(layer @ arrays["weights"].T + arrays["bias"])


EMBEDDING = extend_to_multiclass(Estimator(_build_instances, _fit_models, _score_instances))
EMBEDDING_RATING = Estimator(_build_instances, fit_ridge, predict_ridge)
