"""The classifier of Amara & Fezari (2021) with an SVM on each class's k-means centres."""

from collections.abc import Iterable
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
    build_frame_instances,
    fit_k_means,
    sample_class_frames,
    standardize_frames,
)
from svdcurate.models.multiclass import CLASS_TARGETS, binarize_labels, extend_to_multiclass
lazy from svdcurate.models.svm_arrays import (
    compute_svm_margin,
    convert_margins_to_decision_values,
    fit_svm,
)


class Settings(StrictModel):
    """The section `models.svm` of params.yaml."""

    centres: int = Field(default=64, ge=1, le=1024)
    kernel: Literal["linear", "poly", "rbf"] = "poly"
    coefficients: Literal[13, 26, 39] = 39


DECLARATION = ModelDeclaration(
    description="svm is the support vector machine of Amara & Fezari (2021), on MFCC frames.",
    inputs=("frames",),
    settings=Settings,
    targets=CLASS_TARGETS,
)


def _fit_models(training_sets: Iterable[TrainingSet], config: TrainingConfig) -> list[FittedModel]:
    settings = config.settings
    kernel_params = {"kernel": settings.kernel, "gamma": 1 / settings.coefficients}

    def fit_model(training_set: TrainingSet) -> FittedModel:
        rng = np.random.default_rng(config.seed)
        standardizer, class_frames = sample_class_frames(training_set, settings.coefficients, rng)
        class_centres = [fit_k_means(frames, settings.centres)[0] for frames in class_frames]
        centre_counts = [len(centres) for centres in class_centres]
        labels = np.arange(len(class_centres)).repeat(centre_counts)
        parameters = fit_svm(np.vstack(class_centres), labels, **kernel_params)
        return FittedModel(standardizer | parameters, choices=kernel_params)

    return fit_models_in_parallel(fit_model, training_sets, config.job_count)


def _score_frames(fitted: FittedModel, x: Array) -> Array:
    """Return the indicator of each frame's predicted class."""
    frames = standardize_frames(fitted.arrays, x)
    margins = compute_svm_margin(fitted.arrays, frames, **fitted.choices)
    if margins.ndim == 1:
        return (margins > 0).astype(float)
    decision_values = convert_margins_to_decision_values(margins)
    return binarize_labels(decision_values.argmax(axis=1), decision_values.shape[1])


SVM = extend_to_multiclass(Estimator(build_frame_instances, _fit_models, _score_frames))
