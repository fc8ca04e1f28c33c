"""Estimate each session's sex from its pitch and timbre."""

import numpy as np
import pandas as pd

_TIMBRE_COLUMNS = ["f1_hz", "f2_hz", "f3_hz", *(f"mfcc_c{index}_mean" for index in range(1, 13))]
_MIN_RECORDINGS_PER_SEX = 30  # per utterance, to fit a discriminant on the corpus
_SHRINKAGE = 0.1
# The distribution of adults' speaking F0.
_MALE_F0_HZ = 120
_FEMALE_F0_HZ = 205
_F0_SD_OCTAVES = 0.3


def compute_female_log_odds(curated: pd.DataFrame) -> pd.Series:
    """Return the log odds of a female speaker for each recording, averaged over its session.

    An utterance with enough recordings of both sexes is scored by a discriminant that is fitted
    on `curated`. The others are scored by F0 alone, at normal pitch only. The result is NaN for a
    session without any score.
    """
    log2_f0 = np.log2(curated["f0_median_hz"])
    male_mean, female_mean = np.log2([_MALE_F0_HZ, _FEMALE_F0_HZ])
    midpoint = (male_mean + female_mean) / 2
    log_odds = (log2_f0 - midpoint) * (female_mean - male_mean) / _F0_SD_OCTAVES**2
    log_odds = log_odds.where(curated["pitch"].fillna("normal") == "normal")

    features = curated[_TIMBRE_COLUMNS].assign(log2_f0=log2_f0)[log2_f0.notna()]
    for _, group in features.groupby(curated["utterance"]):
        sexes = curated.loc[group.index, "sex"]
        counts = sexes.value_counts().reindex(["female", "male"]).fillna(0)
        if counts.min() >= _MIN_RECORDINGS_PER_SEX:
            z_scores = ((group - group.mean()) / group.std()).fillna(0)
            log_odds[group.index] = _compute_discriminant_scores(z_scores, sexes)
    return log_odds.groupby(curated["session_id"]).transform("mean")


def _compute_discriminant_scores(features: pd.DataFrame, sexes: pd.Series) -> pd.Series:
    """Fit Fisher's linear discriminant, and return its scores, which are positive for female.

    It is robust to a few wrong labels. scikit-learn's version would take a second to import.
    """
    class_means = features.groupby(sexes).mean()
    covariance = (features - features.groupby(sexes).transform("mean")).cov().to_numpy()
    covariance = (1 - _SHRINKAGE) * covariance + _SHRINKAGE * np.eye(len(covariance))
    weights = np.linalg.solve(covariance, class_means.loc["female"] - class_means.loc["male"])
    return (features - class_means.mean()) @ weights
