"""Logistic regressions that scikit-learn fits, and that are stored and scored as arrays."""

import numpy as np
from scipy.special import expit, softmax
lazy from sklearn.linear_model import LogisticRegression

from svdcurate.models.array_keys import COEFFICIENTS_KEY
from svdcurate.models.base import Array


def fit_logistic(x: Array, y: Array, **regression_params: float) -> dict[str, Array]:
    """Fit a logistic regression with balanced class weights, multinomial for over two classes.

    `regression_params`, such as `alpha`, are passed to scikit-learn's LogisticRegression.
    """
    regression = LogisticRegression(class_weight="balanced", **regression_params).fit(x, y)
    is_binary = len(regression.classes_) == 2
    coefficients = regression.coef_[0] if is_binary else regression.coef_
    return {COEFFICIENTS_KEY: coefficients, "bias": regression.intercept_}


def predict_logistic(arrays: dict[str, Array], x: Array) -> Array:
    """Return the probabilities of the rows of `x`. `arrays` contains `fit_logistic`'s result."""
    return convert_logits_to_scores(x @ arrays[COEFFICIENTS_KEY].T + arrays["bias"])


def convert_logits_to_scores(logits: Array) -> Array:
    """Return the sigmoid of one logit per row, or the softmax of several. The shape is kept."""
    return expit(logits) if np.size(logits) == len(logits) else softmax(logits, axis=1)
