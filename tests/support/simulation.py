"""Simulated studies with a known true value, for the coverage of confidence intervals.

Each `simulate_*` function runs one study and returns `{metric: (low, true value, high)}`.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import spearmanr
from sklearn.metrics import r2_score

from svdcurate.analysis.describe.effect_size import estimate_effect
from svdcurate.models.metrics.classification import compute_paired_differences, score_predictions
from svdcurate.models.metrics.regression import score_ratings
from svdcurate.models.robustness import estimate_room_stratified_auc

FOLD_COUNT = 5


def measure_coverage(simulate, study_count, seed=0, **settings):
    """Return the `coverage` and the mean `width` of each metric's interval."""
    rng = np.random.default_rng(seed)
    studies = [simulate(rng, **settings) for _ in range(study_count)]
    summary = {}
    for name in studies[0]:
        low, true_value, high = np.array([study[name] for study in studies], float).T
        is_covered = (low <= true_value) & (true_value <= high)
        summary[name] = {"coverage": is_covered.mean(), "width": (high - low).mean()}
    return pd.DataFrame(summary).T


def pair_estimates_with_true_values(result, true_values):
    """Return `{metric: (low, true value, high)}` for the intervals in `result`."""
    return {
        name: (result[f"{name}_low"], true_value, result[f"{name}_high"])
        for name, true_value in true_values.items()
    }


def draw_seed(rng):
    """Return a random 32-bit seed."""
    return int(rng.integers(2**32))


def build_predictions(labels, margins):
    """Return the predictions table for `margins` of shape (repeats, speakers)."""
    repeats, speaker_ids = np.indices(margins.shape).reshape(2, -1)
    columns = {"speaker_id": speaker_ids, "repeat": repeats, "label": labels[speaker_ids]}
    return pd.DataFrame(columns | {"score": margins.ravel() + 0.5})


def draw_margins(rng, labels, separation, repeat_count=1):
    """Return unit-variance normal margins whose repeats have a correlation of 0.64."""
    speaker_effects = rng.normal(size=len(labels))
    noise = rng.normal(size=(repeat_count, len(labels)))
    return separation * (labels - 0.5) + 0.8 * speaker_effects + 0.6 * noise


def compute_true_metrics(separation, case_fraction=0.5):
    """Return the population metrics of unit-variance classes with the given `separation`."""
    recall = ndtr(separation / 2)
    positive_fraction = case_fraction * recall + (1 - case_fraction) * (1 - recall)
    variance_ratio = (
        case_fraction * (1 - case_fraction) / (positive_fraction - positive_fraction**2)
    )
    return dict.fromkeys(["sensitivity", "specificity", "uar", "accuracy"], recall) | {
        "auc": ndtr(separation / np.sqrt(2)),
        "mcc": (2 * recall - 1) * np.sqrt(variance_ratio),
    }


def simulate_classifier(rng, case_count, control_count, separation, repeat_count=1):
    """Score a fixed classifier on a sample of cases and controls."""
    labels = np.repeat([1, 0], [case_count, control_count])
    predictions = build_predictions(labels, draw_margins(rng, labels, separation, repeat_count))
    result = score_predictions(predictions, seed=draw_seed(rng))
    return pair_estimates_with_true_values(result, compute_true_metrics(separation, labels.mean()))


def simulate_cross_validation(rng, class_size, separation, feature_count, repeat_count=3):
    """Train a nearest-centroid classifier per fold. The truth is its mean on new speakers."""
    labels = np.tile([0, 1], class_size)
    features = rng.normal(size=(len(labels), feature_count))
    features[:, 0] += separation * (labels - 0.5)
    margins = np.zeros((repeat_count, len(labels)))
    true_values = []
    for repeat in range(repeat_count):
        folds = np.repeat(rng.permutation(class_size) % FOLD_COUNT, 2)
        for fold in range(FOLD_COUNT):
            centroids = features[folds != fold].reshape(-1, 2, feature_count).mean(axis=0)
            direction = centroids[1] - centroids[0]
            direction /= np.linalg.norm(direction)
            threshold = direction @ centroids.mean(axis=0)
            margins[repeat, folds == fold] = features[folds == fold] @ direction - threshold
            distance = direction[0] * separation
            uar = ndtr([distance / 2 - threshold, distance / 2 + threshold]).mean()
            true_values.append((uar, ndtr(distance / np.sqrt(2))))
    predictions = build_predictions(labels, margins)
    result = score_predictions(predictions, seed=draw_seed(rng), out_of_fold=True)
    true_uar, true_auc = np.mean(true_values, axis=0)
    return pair_estimates_with_true_values(result, {"uar": true_uar, "auc": true_auc})


def simulate_paired_models(rng, class_size, separations):
    """Compare two classifiers with correlated margins on the same speakers."""
    labels = np.tile([0, 1], class_size)
    margins = draw_margins(rng, labels, np.array(separations)[:, None], repeat_count=2)
    tables = [build_predictions(labels, row[None]) for row in margins]
    result = compute_paired_differences(*tables, seed=draw_seed(rng))
    first, second = map(compute_true_metrics, separations)
    return {
        name: (result[name]["low"], first[name] - second[name], result[name]["high"])
        for name in ("uar", "auc")
    }


def simulate_beyond_room(rng, class_size, separation):
    """Estimate the stratified AUC, with independent room scores that span three strata."""
    labels = np.tile([0, 1], class_size)
    predictions = build_predictions(labels, draw_margins(rng, labels, separation))
    room = predictions.assign(score=rng.uniform(0.45, 0.6, len(labels)))
    while (result := estimate_room_stratified_auc(predictions, room, seed=draw_seed(rng))) is None:
        room["score"] = rng.uniform(0.45, 0.6, len(labels))
    return pair_estimates_with_true_values(result, {"auc": compute_true_metrics(separation)["auc"]})


def draw_ratings(rng, shape, distribution):
    """Return ratings with a variance near 1."""
    if distribution == "skewed":
        return rng.exponential(size=shape)
    if distribution == "bimodal":
        return rng.choice([-1.0, 1.0], shape) + rng.normal(0, 0.2, shape)
    return rng.normal(size=shape)


@cache
def compute_true_rating_metrics(slope, noise_sd, distribution):
    """Return the population R² and Spearman's rho, estimated from a large sample."""
    rng = np.random.default_rng(0)
    ratings = draw_ratings(rng, 200_000, distribution)
    predictions = slope * ratings + rng.normal(0, noise_sd, len(ratings))
    return {"r2": r2_score(ratings, predictions), "rho": spearmanr(ratings, predictions)[0]}


def simulate_ratings(rng, speaker_count, slope, noise_sd, distribution="normal", max_sessions=1):
    """Score predicted ratings. A speaker's sessions share the rating and 64% of error variance."""
    session_counts = rng.integers(1, max_sessions + 1, speaker_count)
    speaker_ids = np.repeat(np.arange(speaker_count), session_counts)
    ratings = draw_ratings(rng, speaker_count, distribution)[speaker_ids]
    errors = 0.8 * rng.normal(size=speaker_count)[speaker_ids] + 0.6 * rng.normal(size=len(ratings))
    columns = {"session_id": range(len(ratings)), "speaker_id": speaker_ids, "repeat": 0}
    columns |= {"rating": ratings, "prediction": slope * ratings + noise_sd * errors}
    result = score_ratings(pd.DataFrame(columns), seed=draw_seed(rng))
    return pair_estimates_with_true_values(
        result, compute_true_rating_metrics(slope, noise_sd, distribution)
    )


def simulate_cross_validated_ratings(rng, speaker_count, slope, feature_count=6):
    """Fit a ridge regression per fold. The truth is its mean on new speakers."""
    features = rng.normal(size=(speaker_count, feature_count))
    ratings = slope * features[:, 0] + rng.normal(size=speaker_count)
    rating_variance = slope**2 + 1
    folds = ratings.argsort().argsort() % FOLD_COUNT
    predictions = np.zeros(speaker_count)
    true_values = []
    for fold in range(FOLD_COUNT):
        feature_means = features[folds != fold].mean(axis=0)
        centered_features = features[folds != fold] - feature_means
        penalized_gram = centered_features.T @ centered_features + 10 * np.eye(feature_count)
        coefficients = np.linalg.solve(penalized_gram, centered_features.T @ ratings[folds != fold])
        intercept = ratings[folds != fold].mean() - feature_means @ coefficients
        predictions[folds == fold] = features[folds == fold] @ coefficients + intercept
        covariance = slope * coefficients[0]
        prediction_variance = coefficients @ coefficients
        r2 = (2 * covariance - prediction_variance - intercept**2) / rating_variance
        correlation = covariance / np.sqrt(prediction_variance * rating_variance)
        true_values.append((r2, 6 / np.pi * np.arcsin(correlation / 2)))
    columns = {"session_id": range(speaker_count), "speaker_id": range(speaker_count), "repeat": 0}
    table = pd.DataFrame(columns | {"rating": ratings, "prediction": predictions})
    result = score_ratings(table, seed=draw_seed(rng), out_of_fold=True)
    true_r2, true_rho = np.mean(true_values, axis=0)
    return pair_estimates_with_true_values(result, {"r2": true_r2, "rho": true_rho})


def draw_groups(rng, case_count, control_count, effect, distribution="normal", case_sd=1.0):
    """Return speakers whose `value` depends on age, and on the group by `effect` pooled SDs."""
    labels = np.repeat([1, 0], [case_count, control_count])
    ages = rng.uniform(20, 70, len(labels))
    standard_deviations = np.where(labels, case_sd, 1.0)
    if distribution == "heavy_tailed":
        noise = rng.laplace(0, np.sqrt(0.5), len(labels))
    else:
        noise = rng.normal(size=len(labels))
    pooled_sd = np.sqrt(np.mean(standard_deviations**2))
    values = effect * pooled_sd * labels + ages / 40 + noise * standard_deviations
    values = np.exp(0.6 * values) if distribution == "lognormal" else 20 + 3 * values
    sexes = rng.choice(["female", "male"], len(labels))
    return pd.DataFrame({"label": labels, "age": ages, "sex": sexes, "value": values})


def simulate_effect(rng, effect, **settings):
    """Estimate the effect size between two groups from `draw_groups`."""
    result = estimate_effect(draw_groups(rng, effect=effect, **settings), "value")
    return pair_estimates_with_true_values(result, {"effect": effect})
