"""The reference models: linear models on features that are robust to the microphone.

The classifier is a logistic regression, and the regressor of a rating is a ridge regression.
Both score each recording separately, and use no spectral shape, shimmer, age, duration or level.
Each feature is centred by sex and utterance. For an unknown sex, the centre is the mean of both.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

lazy import numpy as np
lazy import pandas as pd
lazy from sklearn.linear_model import Ridge

from svdcurate.features.groups.quality import MIN_RELIABLE_SAMPLE_RATE_HZ
from svdcurate.models.array_keys import COEFFICIENTS_KEY, IMPUTATION_COEFFICIENTS_KEY, MEDIANS_KEY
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
from svdcurate.models.multiclass import extend_to_multiclass
from svdcurate.models.target import TARGET_KINDS
lazy from svdcurate.curation.outliers.fences import Limits
lazy from svdcurate.models.logistic import fit_logistic, predict_logistic
lazy from svdcurate.models.preprocessing import fit_preprocessor, preprocess_features

DECLARATION = ModelDeclaration(
    description="reference is a regularized linear model on jitter, F0 spread, CPPS and GNE.",
    targets=TARGET_KINDS,
)

_JITTER_FEATURES = [f"jitter_{variant}_pct" for variant in ("local", "rap", "ppq5")]
_PERIOD_FEATURES = [*_JITTER_FEATURES, "f0_sd_share"]
_NOISE_FEATURES = ["cpps_db", "gne"]
_PERIOD_FEATURE_COUNT = len(_PERIOD_FEATURES)
_COVARIATE_COUNT = 2  # the columns for sex and utterance precede the features
# Background noise affects the noise features. Scaling them down regularizes them more strongly.
_FEATURE_WEIGHTS = [1.0] * len(_PERIOD_FEATURES) + [0.7] * len(_NOISE_FEATURES)
# The penalty is proportional to the row count, because more rows from one room do not reduce the
# overfitting to that room.
_CLASSIFIER_ALPHA_PER_ROW = 0.5
_REGRESSOR_ALPHA_PER_ROW = 0.1
# Most voices of a clinic have a low severity, and few a high one. The square root of such ratings
# is closer to linear in the features. Ratings with less skewness than this are not transformed.
_MIN_SKEWNESS_FOR_SQRT = 0.5
_LOG_OFFSET = 1e-6
_GNE_UPPER_BOUND = 1.001  # GNE is at most 1, so the logarithm of the difference is finite


def _build_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    table = recordings.table[recordings.table["utterance"].isin(utterances)]
    relative_f0_sd = table["f0_sd_hz"] / table["f0_median_hz"]
    period_features = table[_JITTER_FEATURES].assign(f0_sd_share=relative_f0_sd)
    noise_features = table.reindex(columns=[*_NOISE_FEATURES, "sample_rate_hz"]).astype("float64")
    # CPPS and GNE of narrowband recordings are not comparable, so they are imputed.
    is_narrowband = noise_features["sample_rate_hz"] < MIN_RELIABLE_SAMPLE_RATE_HZ
    noise_features = noise_features.mask(is_narrowband)
    columns = {
        "male": encode_sex(table["sex"]),
        "utterance": table["utterance"].map(list(utterances).index),
        **np.log(period_features.astype("float64") + _LOG_OFFSET),
        "cpps_db": noise_features["cpps_db"],
        "gne": np.log(_GNE_UPPER_BOUND - noise_features["gne"]),
    }
    x = pd.DataFrame(columns).to_numpy("float64")
    return Instances(x, table["session_id"].to_numpy(), list(columns))


def _fit_classifiers(
    training_sets: Iterable[TrainingSet], config: TrainingConfig
) -> list[FittedModel]:
    return [_fit_classifier(training_set) for training_set in training_sets]


def _fit_classifier(training_set: TrainingSet) -> FittedModel:
    fitted = _fit_transform_parameters(training_set)
    inputs = _transform_instances(fitted, training_set.x) * _FEATURE_WEIGHTS
    alpha = _CLASSIFIER_ALPHA_PER_ROW * len(inputs)
    return replace(fitted, arrays=fitted.arrays | fit_logistic(inputs, training_set.y, alpha=alpha))


def _predict_probabilities(fitted: FittedModel, x: Array) -> Array:
    return predict_logistic(fitted.arrays, _transform_instances(fitted, x) * _FEATURE_WEIGHTS)


def _fit_regressors(
    training_sets: Iterable[TrainingSet], config: TrainingConfig
) -> list[FittedModel]:
    return [_fit_regressor(training_set) for training_set in training_sets]


def _fit_regressor(training_set: TrainingSet) -> FittedModel:
    """Fit a ridge regression to a power of each rating's distance from the lowest rating."""
    fitted = _fit_transform_parameters(training_set)
    inputs = _transform_instances(fitted, training_set.x)
    ratings = training_set.y
    exponent = 0.5 if pd.Series(ratings).skew() > _MIN_SKEWNESS_FOR_SQRT else 1.0
    regression = Ridge(alpha=_REGRESSOR_ALPHA_PER_ROW * len(inputs))
    regression.fit(inputs, (ratings - ratings.min()) ** exponent)
    parameters = {
        COEFFICIENTS_KEY: regression.coef_,
        "bias": np.array([regression.intercept_]),
        "exponent": np.array([exponent]),
        "rating_range": np.array([ratings.min(), ratings.max()]),
    }
    return replace(fitted, arrays=fitted.arrays | parameters)


def _predict_ratings(fitted: FittedModel, x: Array) -> Array:
    """Return the predicted ratings, clipped to the range of the training ratings."""
    arrays = fitted.arrays
    min_rating, max_rating = arrays["rating_range"]
    outputs = _transform_instances(fitted, x) @ arrays[COEFFICIENTS_KEY] + arrays["bias"]
    ratings = min_rating + np.maximum(outputs, 0) ** (1 / arrays["exponent"])
    return np.minimum(ratings, max_rating)


def _fit_transform_parameters(training_set: TrainingSet) -> FittedModel:
    """Fit the medians, the limits and the imputation that `_transform_instances` applies."""
    medians = _compute_medians(training_set.x)
    centred_x = _subtract_medians(medians, training_set.x)
    feature_names = training_set.columns[_COVARIATE_COUNT:]
    limits = Limits.fit(centred_x, feature_names, method="sd", normalization="zscore")
    preprocessor = fit_preprocessor(limits, centred_x, derived_from={"f0_sd_share": "f0_sd_hz"})

    z_scores = preprocess_features(preprocessor, centred_x)
    has_noise_features = ~np.isnan(centred_x[:, _PERIOD_FEATURE_COUNT:]).any(axis=1)
    imputation_coefficients = np.linalg.lstsq(
        z_scores[has_noise_features, :_PERIOD_FEATURE_COUNT],
        z_scores[has_noise_features, _PERIOD_FEATURE_COUNT:],
    )[0]
    input_arrays = {MEDIANS_KEY: medians, IMPUTATION_COEFFICIENTS_KEY: imputation_coefficients}
    return replace(preprocessor, arrays=preprocessor.arrays | input_arrays)


def _transform_instances(fitted: FittedModel, x: Array) -> Array:
    """Return the z-scores of `x`. A missing CPPS or GNE is predicted from the period features."""
    centred_x = _subtract_medians(fitted.arrays[MEDIANS_KEY], x)
    z_scores = preprocess_features(fitted, centred_x)
    is_missing = np.isnan(centred_x[:, _PERIOD_FEATURE_COUNT:])
    imputed_values = (
        z_scores[:, :_PERIOD_FEATURE_COUNT] @ fitted.arrays[IMPUTATION_COEFFICIENTS_KEY]
    )
    observed_values = z_scores[:, _PERIOD_FEATURE_COUNT:]
    z_scores[:, _PERIOD_FEATURE_COUNT:] = np.where(is_missing, imputed_values, observed_values)
    return z_scores


def _compute_medians(x: Array) -> Array:
    """Return the medians by utterance and sex, with shape (n_utterances, 2, n_features).

    A sex without rows gets the median of all rows of the utterance.
    """
    male = x[:, 0]
    utterance_indices = x[:, 1]
    features = pd.DataFrame(x[:, _COVARIATE_COUNT:])
    utterance_count = int(utterance_indices.max()) + 1
    groups = pd.MultiIndex.from_product([range(utterance_count), (0, 1)])
    medians_by_sex = features.groupby([utterance_indices, male]).median().reindex(groups)
    pooled_medians = features.groupby(utterance_indices).median().reindex(groups, level=0)
    medians = medians_by_sex.fillna(pooled_medians).fillna(0)
    return medians.to_numpy().reshape(utterance_count, 2, -1)


def _subtract_medians(medians: Array, x: Array) -> Array:
    """Return the feature columns of `x`, minus the medians of each row's utterance and sex."""
    male = x[:, :1]
    row_medians = medians[x[:, 1].astype(int)]
    return x[:, _COVARIATE_COUNT:] - ((1 - male) * row_medians[:, 0] + male * row_medians[:, 1])


REFERENCE_RATING = Estimator(
    _build_instances,
    _fit_regressors,
    _predict_ratings,
    covariates=("sex",),
    scores_each_recording=True,
    feature_groups=("voice", "cpps", "gne"),
)
REFERENCE = extend_to_multiclass(
    replace(
        REFERENCE_RATING,
        fit=_fit_classifiers,
        score=_predict_probabilities,
        outputs_probabilities=True,
    )
)
