"""An RBF SVM on the voice features and MFCC statistics. It is sensitive to the microphone.

It uses no age, duration, period count or level. Each feature is centred by sex; for an unknown
sex, the centre is the mean of both. An inner cross-validation selects the penalty, and the kernel's
weight for pairs of different sex.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

lazy import numpy as np
lazy import pandas as pd

from svdcurate.models.array_keys import DUAL_COEFFICIENTS_KEY, MEDIANS_KEY
from svdcurate.models.base import (
    Array,
    Estimator,
    FittedModel,
    Instances,
    RecordingTables,
    TrainingConfig,
    TrainingSet,
    encode_sex,
)
from svdcurate.models.declaration import ModelDeclaration
from svdcurate.models.multiclass import CLASS_TARGETS, extend_to_multiclass
lazy from svdcurate.curation.outliers.fences import Limits
lazy from svdcurate.io.tables.wide import pivot_to_wide
lazy from svdcurate.models.preprocessing import fit_preprocessor, preprocess_features
lazy from svdcurate.models.selection import select_svm_hyperparameters
lazy from svdcurate.models.svm_arrays import (
    compute_squared_distances,
    convert_margins_to_scores,
    fit_svm_on_gram,
)

DECLARATION = ModelDeclaration(
    description="timbre is a support vector machine on the voice measures and MFCCs.",
    targets=CLASS_TARGETS,
)

_SKEWED_FEATURES = [
    "f0_median_hz",
    "f0_sd_share",
    "nhr",
    *(f"jitter_{variant}_pct" for variant in ("local", "rap", "ppq5")),
    *(f"shimmer_{variant}_pct" for variant in ("local", "apq3", "apq11")),
]
_MFCC_NAMES = [f"c{number}" for number in range(1, 13)]
_MFCC_SD_FEATURES = [
    f"mfcc_{prefix}{name}_sd" for prefix in ("", "delta_") for name in ["energy", *_MFCC_NAMES]
]
FEATURE_BLOCKS = {
    "voice": [*_SKEWED_FEATURES, "hnr_db", "cpps_db"],
    "mfcc_mean": [f"mfcc_{name}_mean" for name in _MFCC_NAMES],
    "mfcc_sd": _MFCC_SD_FEATURES,
}
_FEATURES = [name for names in FEATURE_BLOCKS.values() for name in names]
_LOG_FEATURES = _SKEWED_FEATURES + _MFCC_SD_FEATURES
_LOG_OFFSET = 1e-6
_CROSS_SEX_WEIGHTS = (1.0, 0.6)  # kernel factors for pairs of different sex; 1 ignores sex
_PENALTIES = (0.5, 1.0, 2.0)


def _build_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    """Return a row per session: the encoded sex, followed by the features of each utterance."""
    table = recordings.table[recordings.table["utterance"].isin(utterances)]
    stored_features = [name for name in _FEATURES if name != "f0_sd_share"]
    features = table[["session_id", "utterance", *stored_features]]
    features = features.assign(f0_sd_share=table["f0_sd_hz"] / table["f0_median_hz"])
    features[_LOG_FEATURES] = np.log(features[_LOG_FEATURES].astype("float64") + _LOG_OFFSET)
    wide_features = pivot_to_wide(features, _FEATURES, utterances)
    male = encode_sex(table.groupby("session_id")["sex"].first()).rename("male")
    inputs = pd.concat([male, wide_features], axis=1)
    return Instances(inputs.to_numpy(), inputs.index.to_numpy(), list(inputs.columns))


def _fit_models(training_sets: Iterable[TrainingSet], config: TrainingConfig) -> list[FittedModel]:
    return [_fit_model(training_set) for training_set in training_sets]


def _fit_model(training_set: TrainingSet) -> FittedModel:
    male = training_set.x[:, 0]
    features = pd.DataFrame(training_set.x[:, 1:])
    medians_by_sex = features.groupby(male).median().reindex([0, 1])
    medians = medians_by_sex.fillna(features.median()).fillna(0).to_numpy()
    centred_x = _subtract_medians(medians, training_set.x)
    limits = Limits.fit(centred_x, training_set.columns[1:], method="sd", normalization="zscore")
    preprocessor = fit_preprocessor(limits, centred_x, derived_from={"f0_sd_share": "f0_sd_hz"})
    x = np.column_stack([male, preprocess_features(preprocessor, centred_x)])

    feature_kernel = _compute_feature_kernel(x, x)
    gram_matrices = {
        weight: feature_kernel * _compute_sex_kernel(x, x, weight) for weight in _CROSS_SEX_WEIGHTS
    }
    cross_sex_weight, penalty = select_svm_hyperparameters(gram_matrices, _PENALTIES, training_set)
    support_indices, dual_coefficients, bias = fit_svm_on_gram(
        gram_matrices[cross_sex_weight], training_set.y, penalty
    )
    arrays = preprocessor.arrays | {
        MEDIANS_KEY: medians,
        "support": x[support_indices],
        DUAL_COEFFICIENTS_KEY: dual_coefficients,
        "bias": bias,
    }
    choices = {"across_sexes": cross_sex_weight, "penalty": penalty}
    return replace(preprocessor, arrays=arrays, choices=choices)


def _score_instances(fitted: FittedModel, x: Array) -> Array:
    arrays = fitted.arrays
    support_vectors = arrays["support"]
    centred_x = _subtract_medians(arrays[MEDIANS_KEY], x)
    x = np.column_stack([x[:, 0], preprocess_features(fitted, centred_x)])
    sex_kernel = _compute_sex_kernel(x, support_vectors, fitted.choices["across_sexes"])
    gram_matrix = _compute_feature_kernel(x, support_vectors) * sex_kernel
    return convert_margins_to_scores(gram_matrix @ arrays[DUAL_COEFFICIENTS_KEY] + arrays["bias"])


def _subtract_medians(medians: Array, x: Array) -> Array:
    """Return the feature columns of `x`, minus the medians of each row's sex."""
    male = x[:, :1]
    return x[:, 1:] - ((1 - male) * medians[0] + male * medians[1])


def _compute_feature_kernel(a: Array, b: Array) -> Array:
    """Return the mean of three RBF kernels: on the first feature block, the first two, and all.

    Within a kernel, each block has the same weight, regardless of its column count.
    """
    utterance_count = (a.shape[1] - 1) // len(_FEATURES)
    feature_block_names = [block for block, names in FEATURE_BLOCKS.items() for _ in names]
    column_block_names = np.array(["sex", *feature_block_names * utterance_count])
    distances = np.zeros((len(a), len(b)))
    kernel_sum = np.zeros((len(a), len(b)))
    for block_count, block_name in enumerate(FEATURE_BLOCKS, start=1):
        is_in_block = column_block_names == block_name
        distances += (
            compute_squared_distances(a[:, is_in_block], b[:, is_in_block]) / is_in_block.sum()
        )
        kernel_sum += np.exp(-distances / block_count)
    return kernel_sum / len(FEATURE_BLOCKS)


def _compute_sex_kernel(a: Array, b: Array, cross_sex_weight: float) -> Array:
    """Return 1 for pairs of the same sex, and `cross_sex_weight` for pairs of different sex.

    If either sex is unknown, the result is the mean of the two values.
    """
    same_sex_probability = a[:, :1] * b[:, 0] + (1 - a[:, :1]) * (1 - b[:, 0])
    return same_sex_probability + (1 - same_sex_probability) * cross_sex_weight


TIMBRE = extend_to_multiclass(
    Estimator(_build_instances, _fit_models, _score_instances, covariates=("sex",))
)
