"""Batched training of small networks: every restart of every fold is one row of a batch.

The optimizer is full-batch Rprop (Riedmiller & Braun 1993). Its step sizes are per weight, so the
result for a network does not depend on the others in its batch.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

lazy import numpy as np
lazy import torch
lazy from joblib import Parallel, delayed
lazy from torch import Tensor

from svdcurate.models.array_keys import FILL_VALUES_KEY
from svdcurate.models.base import Array, FittedModel, TrainingConfig, TrainingSet
from svdcurate.models.multiclass import binarize_labels, count_classes
lazy from svdcurate.curation.outliers.fences import Limits
lazy from svdcurate.models.preprocessing import fit_preprocessor, preprocess_features
lazy from svdcurate.models.torch_threads import use_single_thread

type TensorDict = dict[str, Tensor]  # the first axis of each tensor indexes the networks
# A dataclass evaluates its annotations. The alias keeps the import of torch lazy.
type Batch = Tensor

_INITIAL_STEP_SIZE = 0.03
_MIN_STEP_SIZE = 1e-6
_MAX_STEP_SIZE = 1.0
_STEP_INCREASE_FACTOR = 1.2
_STEP_DECREASE_FACTOR = 0.5
_MAX_BATCH_ROWS = 60_000  # networks times instances; larger batches exceed the CPU cache
# Removing stopped networks from a batch costs about one epoch, so it waits for this threshold.
_MIN_ACTIVE_FRACTION = 0.75
_VAL_GROUP_STRIDE = 5  # a training set without validation rows reserves every fifth group


@dataclass(frozen=True)
class NetworkArchitecture:
    """The functions that define a network, and the methods that train and apply it.

    Attributes
    ----------
    get_weight_shapes
        Returns the shape of each weight matrix, given the input, hidden and output sizes.
    forward
        Maps weights, and inputs of shape (n_networks, n_features, n_instances), to outputs of
        shape (n_networks, n_outputs, n_instances).
    compute_losses
        Maps outputs and targets of that shape to losses of shape (n_networks, n_instances).
    to_score
        Maps outputs to scores.
    """

    get_weight_shapes: Callable[[int, int, int], dict[str, tuple[int, int]]]
    forward: Callable[[TensorDict, Batch], Batch]
    compute_losses: Callable[[Batch, Batch], Batch]
    to_score: Callable[[Batch], Batch]

    def fit(
        self,
        training_sets: Iterable[TrainingSet],
        config: TrainingConfig,
        *,
        balance_classes: bool = True,
    ) -> list[FittedModel]:
        """Return the restart with the lowest validation loss for each training set.

        The outlier limits are fitted without the validation rows. The targets are class indices
        if their dtype is an integer, and otherwise values to regress.
        """
        training_sets = list(map(_ensure_val_rows, training_sets))
        preprocessors = []
        for training_set in training_sets:
            x = training_set.x[~training_set.is_val]
            limits = Limits.fit_with_params(config.limits, x, training_set.columns)
            preprocessors.append(fit_preprocessor(limits, x))
        models_by_set = self.train_restarts(
            training_sets, preprocessors, config, balance_classes=balance_classes
        )
        return [
            min(models, key=lambda model: model.choices["val_loss"]) for models in models_by_set
        ]

    def score(self, fitted: FittedModel, x: Array) -> Array:
        """Return the scores of `x`, with shape (n,) for one output and otherwise (n, n_outputs)."""
        weights = {
            name: torch.tensor(array)[None]
            for name, array in fitted.arrays.items()
            if name != FILL_VALUES_KEY
        }
        inputs = torch.tensor(preprocess_features(fitted, x).T, dtype=torch.float32)[None]
        return self.to_score(self.forward(weights, inputs))[0].T.squeeze(1).numpy()

    def train_restarts(
        self,
        training_sets: Sequence[TrainingSet],
        preprocessors: Sequence[FittedModel],
        config: TrainingConfig,
        *,
        balance_classes: bool = True,
    ) -> list[list[FittedModel]]:
        """Return every restart for every training set, each stopped early on validation rows."""
        settings = config.settings
        restart_count = settings.restarts
        batch_data = _stack_training_sets(training_sets, preprocessors, balance_classes)
        input_size = len(training_sets[0].columns)
        _, output_size, max_row_count = batch_data["y"].shape
        initial_weights = self.initialize_weights(input_size, settings, config.seed, output_size)
        network_indices = torch.arange(len(training_sets) * restart_count)
        batch_size = max(_MAX_BATCH_ROWS // max_row_count, 1)
        # With one thread per batch, floating-point sums do not depend on the number of cores.
        with use_single_thread():
            results = Parallel(n_jobs=config.job_count or -1, backend="threading")(
                delayed(self._run_rprop)(
                    _select_rows(initial_weights, batch % restart_count),
                    _select_rows(batch_data, batch // restart_count),
                    settings,
                )
                for batch in network_indices.split(batch_size)
            )
        trained_weights = {
            name: torch.cat([weights[name] for weights, _ in results]).numpy()
            for name in initial_weights
        }
        val_losses = torch.cat([losses for _, losses in results]).tolist()

        models_by_set = []
        for set_index, preprocessor in enumerate(preprocessors):
            models = []
            for restart in range(restart_count):
                network_index = set_index * restart_count + restart
                arrays = {name: array[network_index] for name, array in trained_weights.items()}
                choices = {"restart": restart, "val_loss": val_losses[network_index]}
                models.append(
                    replace(preprocessor, arrays=preprocessor.arrays | arrays, choices=choices)
                )
            models_by_set.append(models)
        return models_by_set

    def initialize_weights(
        self, input_size: int, settings: Any, seed: int, output_size: int = 1
    ) -> TensorDict:
        """Return uniformly distributed initial weights, with a row per restart."""
        generator = torch.Generator().manual_seed(seed)
        weights = {}
        for name, shape in self.get_weight_shapes(input_size, settings.hidden, output_size).items():
            uniform_samples = 2 * torch.rand(settings.restarts, *shape, generator=generator) - 1
            fan_in = max(shape[1], settings.hidden)
            weights[name] = uniform_samples / fan_in**0.5
        return weights

    def _run_rprop(
        self, initial_weights: TensorDict, data: TensorDict, settings: Any
    ) -> tuple[TensorDict, Tensor]:
        """Train a batch, and return each network's best weights and their validation loss.

        `data` has a row per network, with the keys of `_stack_training_sets`.
        """
        best_weights = torch.cat([weight.flatten(1) for weight in initial_weights.values()], dim=1)
        network_count = len(best_weights)
        best_losses = torch.full((network_count,), torch.inf)
        state = data | {
            "network_indices": torch.arange(network_count),
            "epochs_since_best": torch.zeros(network_count),
            "weights": best_weights.clone(),
            "step_sizes": torch.full_like(best_weights, _INITIAL_STEP_SIZE),
            "gradient_signs": torch.zeros_like(best_weights),
        }
        for _ in range(settings.epochs):
            weights = state["weights"].detach().requires_grad_()
            outputs = self.forward(_unflatten_weights(weights, initial_weights), state["x"])
            losses = self.compute_losses(outputs, state["y"])
            (gradients,) = torch.autograd.grad(losses, weights, state["train_sample_weights"])
            val_losses = (losses.detach() * state["val_sample_weights"]).sum(dim=1)
            weights = weights.detach()

            was_active = state["epochs_since_best"] < settings.patience
            is_improved = (val_losses < best_losses[state["network_indices"]]) & was_active
            improved_indices = state["network_indices"][is_improved]
            best_weights[improved_indices] = weights[is_improved]
            best_losses[improved_indices] = val_losses[is_improved]
            state["epochs_since_best"] = (state["epochs_since_best"] + 1) * ~is_improved

            _apply_rprop_step(state, weights, gradients.sign())

            is_active = state["epochs_since_best"] < settings.patience
            if not is_active.any():
                break
            if is_active.float().mean() < _MIN_ACTIVE_FRACTION:
                state = _select_rows(state, is_active)
        return _unflatten_weights(best_weights, initial_weights), best_losses


def _apply_rprop_step(state: TensorDict, weights: Tensor, gradient_signs: Tensor) -> None:
    """Update the step sizes, gradient signs and weights in `state`.

    Where a gradient changed its sign, the step size decreases and the weight is not updated.
    """
    sign_products = gradient_signs * state["gradient_signs"]
    decrease_factors = torch.where(sign_products < 0, _STEP_DECREASE_FACTOR, 1.0)
    factors = torch.where(sign_products > 0, _STEP_INCREASE_FACTOR, decrease_factors)
    state["step_sizes"] = (state["step_sizes"] * factors).clamp_(_MIN_STEP_SIZE, _MAX_STEP_SIZE)
    state["gradient_signs"] = gradient_signs * (sign_products >= 0)
    state["weights"] = weights - state["gradient_signs"] * state["step_sizes"]


def _unflatten_weights(flat_weights: Tensor, templates: TensorDict) -> TensorDict:
    """Split `flat_weights`, shape (n_networks, n_weights), into tensors shaped like `templates`."""
    sizes = [template.shape[1:].numel() for template in templates.values()]
    chunks = flat_weights.split(sizes, dim=1)
    return {
        name: chunk.unflatten(1, template.shape[1:])
        for (name, template), chunk in zip(templates.items(), chunks, strict=True)
    }


def _select_rows(tensors: TensorDict, rows: Tensor) -> TensorDict:
    return {name: tensor[rows] for name, tensor in tensors.items()}


def _ensure_val_rows(training_set: TrainingSet) -> TrainingSet:
    """Return `training_set` with validation rows, which a fold that leaves a group out lacks."""
    if training_set.is_val.any():
        return training_set
    val_groups = np.unique(training_set.groups)[1::_VAL_GROUP_STRIDE]
    return replace(training_set, is_val=np.isin(training_set.groups, val_groups))


def _encode_targets(y: Array) -> Array:
    """Return the target outputs, shape (n_outputs, n_rows). Class indices become indicators."""
    if np.issubdtype(y.dtype, np.integer):
        y = binarize_labels(y, count_classes(y))
    return np.atleast_2d(y.T)


def _stack_training_sets(
    training_sets: Sequence[TrainingSet],
    preprocessors: Sequence[FittedModel],
    balance_classes: bool,
) -> TensorDict:
    """Return the preprocessed sets, zero-padded to one length, with the weights of both losses."""
    set_count = len(training_sets)
    max_row_count = max(len(training_set.y) for training_set in training_sets)
    x = np.zeros((set_count, len(training_sets[0].columns), max_row_count), np.float32)
    output_size = len(_encode_targets(training_sets[0].y))
    y = np.zeros((set_count, output_size, max_row_count), np.float32)
    train_weights = np.zeros((set_count, max_row_count), np.float32)
    val_weights = np.zeros_like(train_weights)
    pairs = zip(training_sets, preprocessors, strict=True)
    for index, (training_set, preprocessor) in enumerate(pairs):
        labels = training_set.y
        is_val = training_set.is_val
        row_count = len(labels)
        x[index, :, :row_count] = preprocess_features(preprocessor, training_set.x).T
        y[index, :, :row_count] = _encode_targets(labels)
        train_weights[index, :row_count] = _compute_sample_weights(labels, ~is_val, balance_classes)
        val_weights[index, :row_count] = _compute_sample_weights(labels, is_val, balance_classes)
    return {
        "x": torch.from_numpy(x),
        "y": torch.from_numpy(y),
        "train_sample_weights": torch.from_numpy(train_weights),
        "val_sample_weights": torch.from_numpy(val_weights),
    }


def _compute_sample_weights(labels: Array, in_subset: Array, balance_classes: bool) -> Array:
    """Return each row's weight in the mean loss of a subset. Rows outside it have weight 0."""
    if not balance_classes:
        return in_subset / max(int(in_subset.sum()), 1)
    class_count = count_classes(labels)
    class_sizes = np.bincount(labels[in_subset], minlength=class_count).clip(min=1)
    return in_subset / class_count / class_sizes[labels]
