"""The classifier of Amara & Fezari (2021) with a diagonal Gaussian mixture per class.

An EM iteration is two float32 matrix products with the frames' moments, the columns [x, x², 1].
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import Field
lazy import numpy as np

from svdcurate.io.strict_model import StrictModel
from svdcurate.models.base import (
    Array,
    Estimator,
    FittedModel,
    TrainingConfig,
    TrainingSet,
    fit_models_in_parallel,
)
from svdcurate.models.declaration import ModelDeclaration
from svdcurate.models.frames import (
    append_ones_column,
    build_frame_instances,
    fit_k_means,
    sample_class_frames,
    split_frames_into_blocks,
    standardize_frames,
    sum_rows_by_cluster,
)
from svdcurate.models.multiclass import CLASS_TARGETS, binarize_labels, extend_to_multiclass


class Settings(StrictModel):
    """The section `models.gmm` of params.yaml."""

    mixtures: int = Field(default=64, ge=1, le=1024)
    coefficients: Literal[13, 26, 39] = 39


DECLARATION = ModelDeclaration(
    description="gmm is the Gaussian mixture model of Amara & Fezari (2021), on MFCC frames.",
    inputs=("frames",),
    settings=Settings,
    targets=CLASS_TARGETS,
)

_VARIANCE_FLOOR = 0.01  # added to each variance, as a fraction of the pooled variance
_MIN_COMPONENT_SIZE = 1e-6  # added to each size, so that an empty component has finite means
_MAX_ITERATIONS = 30
_TOLERANCE = 0.01  # in log-likelihood per frame
_MIN_LOG_LIKELIHOOD_RATIO = -60  # lower values lead to float32 denormals, which are slow
_BINARY_KEY_PREFIXES = ("control", "case")  # released models contain these strings
_PARAMETER_NAMES = ("weights", "means", "variances")

type Mixture = tuple[Array, Array, Array]  # in the order of _PARAMETER_NAMES


def fit_mixture(x: Array, component_count: int) -> Mixture:
    """Fit a mixture to `x`, shape (n_frames, n_coefficients), by EM initialized with k-means."""
    centres, cluster_labels = fit_k_means(x, component_count)
    moments = append_ones_column(x, x * x)
    blocks = split_frames_into_blocks(moments)
    moment_sums = sum_rows_by_cluster(moments, cluster_labels, len(centres))
    previous_log_likelihood = -np.inf
    for _ in range(_MAX_ITERATIONS):
        mixture = _estimate_parameters(moment_sums)
        coefficients = _compute_log_density_coefficients(mixture)
        moment_sums = np.zeros_like(moment_sums)
        mean_log_likelihood = 0.0
        for block in blocks:
            log_likelihoods, responsibilities = _compute_responsibilities(coefficients, block)
            moment_sums += responsibilities @ block
            mean_log_likelihood += float(log_likelihoods.sum()) / len(x)
        if mean_log_likelihood - previous_log_likelihood < _TOLERANCE:
            break
        previous_log_likelihood = mean_log_likelihood
    return mixture


def compute_log_likelihood(mixture: Mixture, x: Array) -> Array:
    """Return the log-likelihood of each frame of `x` under `mixture`."""
    coefficients = _compute_log_density_coefficients(mixture)
    block_results = []
    for block in split_frames_into_blocks(x):
        moments = append_ones_column(block, block * block)
        log_likelihoods, _ = _compute_responsibilities(coefficients, moments)
        block_results.append(log_likelihoods)
    return np.concatenate(block_results)


def _estimate_parameters(moment_sums: Array) -> Mixture:
    """Run the M-step on each component's responsibility-weighted sums of [x, x², 1]."""
    sizes = moment_sums[:, -1] + np.float32(_MIN_COMPONENT_SIZE)
    means, mean_squares = np.hsplit(moment_sums[:, :-1] / sizes[:, None], 2)
    variances = np.maximum(mean_squares - means**2, 0) + _VARIANCE_FLOOR
    return sizes / sizes.sum(), means, variances


def _compute_log_density_coefficients(mixture: Mixture) -> Array:
    """Return the coefficients of [x, x², 1] in each component's weighted log-density."""
    weights, means, variances = mixture
    constants = (
        np.log(weights) - (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1) / 2
    )
    return np.column_stack([means / variances, -0.5 / variances, constants])


def _compute_responsibilities(coefficients: Array, moments: Array) -> tuple[Array, Array]:
    """Run the E-step, with an in-place softmax over the components.

    Return the log-likelihoods, shape (n_frames,), and the responsibilities, shape
    (n_components, n_frames).
    """
    log_densities = coefficients @ moments.T
    max_log_densities = log_densities.max(axis=0)
    log_densities -= max_log_densities
    log_densities.clip(_MIN_LOG_LIKELIHOOD_RATIO, 0, out=log_densities)
    responsibilities = np.exp(log_densities, out=log_densities)
    normalizers = responsibilities.sum(axis=0)
    responsibilities *= 1 / normalizers
    return max_log_densities + np.log(normalizers), responsibilities


def _fit_models(training_sets: Iterable[TrainingSet], config: TrainingConfig) -> list[FittedModel]:
    def fit_model(training_set: TrainingSet) -> FittedModel:
        rng = np.random.default_rng(config.seed)
        arrays, class_frames = sample_class_frames(training_set, config.settings.coefficients, rng)
        for prefix, frames in zip(_list_key_prefixes(len(class_frames)), class_frames, strict=True):
            mixture = fit_mixture(frames, config.settings.mixtures)
            for parameter_name, values in zip(_PARAMETER_NAMES, mixture, strict=True):
                arrays[f"{prefix}_{parameter_name}"] = values
        return FittedModel(arrays)

    return fit_models_in_parallel(fit_model, training_sets, config.job_count)


def _list_key_prefixes(class_count: int) -> Sequence[str]:
    """Return the prefix of each class's keys in `FittedModel.arrays`."""
    if class_count == len(_BINARY_KEY_PREFIXES):
        return _BINARY_KEY_PREFIXES
    return [f"class_{index}" for index in range(class_count)]


def _get_mixtures(fitted: FittedModel) -> list[Mixture]:
    """Return the mixture of each class."""
    class_count = sum(key.endswith("_means") for key in fitted.arrays)
    mixtures = []
    for prefix in _list_key_prefixes(class_count):
        weights, means, variances = (fitted.arrays[f"{prefix}_{name}"] for name in _PARAMETER_NAMES)
        mixtures.append((weights, means, variances))
    return mixtures


def _score_frames(fitted: FittedModel, x: Array) -> Array:
    """Return the indicator of the class under whose mixture each frame is most likely."""
    frames = standardize_frames(fitted.arrays, x)
    log_likelihoods = [compute_log_likelihood(mixture, frames) for mixture in _get_mixtures(fitted)]
    return binarize_labels(np.argmax(log_likelihoods, axis=0), len(log_likelihoods))


GMM = extend_to_multiclass(Estimator(build_frame_instances, _fit_models, _score_frames))
