"""Support vector machines that scikit-learn fits, and that are stored and scored as arrays.

The kernels use NumPy: importing scikit-learn's would add a second to scoring a stored model, and
SciPy's `cdist` takes two to three times as long on wide inputs.

More than two classes are classified one versus one. Dual coefficients and margins then have a last
axis for the pairs of classes, in the order of `list_class_pairs`. A positive margin is a vote for
the second class of its pair.
"""

import math
from itertools import combinations
from typing import Any

import numpy as np
lazy from sklearn import config_context
lazy from sklearn.svm import SVC

from svdcurate.models.array_keys import DUAL_COEFFICIENTS_KEY, SCALE_KEY
from svdcurate.models.base import Array
from svdcurate.models.logistic import convert_logits_to_scores

_MIN_STD = 1e-9  # a feature with a lower standard deviation is constant, and is not scaled


def fit_standardizer(x: Array) -> dict[str, Array]:
    """Return the mean and scale of `x` along its first axis, for `standardize_features`."""
    std = x.std(axis=0)
    scale = np.where(std > _MIN_STD, std, 1).astype(x.dtype)
    return {"mean": x.mean(axis=0), SCALE_KEY: scale}


def standardize_features(arrays: dict[str, Array], x: Array) -> Array:
    """Return the z-scores of `x`. `arrays` contains the result of `fit_standardizer`."""
    return (x - arrays["mean"]) / arrays[SCALE_KEY]


def compute_squared_distances(a: Array, b: Array) -> Array:
    """Return the squared Euclidean distances between the rows of `a` and `b`, shape (n_a, n_b)."""
    return (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T


def compute_gram_matrix(a: Array, b: Array, *, kernel: str, gamma: float) -> Array:
    """Return the "linear", "rbf" or cubic "poly" kernel between the rows of `a` and `b`."""
    if kernel == "rbf":
        return np.exp(-gamma * compute_squared_distances(a, b))
    dot_products = a @ b.T
    if kernel == "linear":
        return dot_products
    base = gamma * dot_products + 1
    return base * base * base


def list_class_pairs(class_count: int) -> list[tuple[int, int]]:
    """Return the pairs of class indices in libsvm's order: (0, 1), (0, 2), ..., (1, 2), ..."""
    return list(combinations(range(class_count), 2))


def fit_svm_on_gram(gram_matrix: Array, y: Array, penalty: float) -> tuple[Array, Array, Array]:
    """Fit an SVM with balanced class weights and C = `penalty` on a precomputed kernel.

    `y` must contain every class index up to its maximum. Return the indices of the support
    vectors, their dual coefficients, and the bias.
    """
    class_sizes = np.bincount(y)
    class_count = len(class_sizes)
    class_weights = {label: len(y) / class_count / size for label, size in enumerate(class_sizes)}
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm = SVC(C=penalty, kernel="precomputed", class_weight=class_weights).fit(gram_matrix, y)
    if class_count == 2:
        return svm.support_, svm.dual_coef_[0], svm.intercept_
    # With more than two classes, scikit-learn's margins are positive for a pair's first class.
    return (
        svm.support_,
        -_unpack_dual_coefficients(svm.dual_coef_, y[svm.support_]),
        -svm.intercept_,
    )


def _unpack_dual_coefficients(packed: Array, support_labels: Array) -> Array:
    """Convert libsvm's layout, shape (n_classes - 1, n_support), to shape (n_support, n_pairs)."""
    columns = []
    for first, second in list_class_pairs(len(packed) + 1):
        is_in_class = [support_labels == first, support_labels == second]
        columns.append(np.select(is_in_class, [packed[second - 1], packed[first]]))
    return np.column_stack(columns)


def fit_svm(x: Array, y: Array, *, penalty: float = 1.0, **kernel_params: Any) -> dict[str, Array]:
    """Fit an SVM, and return its arrays. `kernel_params` are passed to `compute_gram_matrix`."""
    gram_matrix = compute_gram_matrix(x, x, **kernel_params)
    support_indices, dual_coefficients, bias = fit_svm_on_gram(gram_matrix, y, penalty)
    return {"support": x[support_indices], DUAL_COEFFICIENTS_KEY: dual_coefficients, "bias": bias}


def compute_svm_margin(arrays: dict[str, Array], x: Array, **kernel_params: Any) -> Array:
    """Return the decision function for each row of `x`. `arrays` contains `fit_svm`'s result."""
    gram_matrix = compute_gram_matrix(x, arrays["support"], **kernel_params)
    return gram_matrix @ arrays[DUAL_COEFFICIENTS_KEY] + arrays["bias"]


def convert_margins_to_decision_values(margins: Array) -> Array:
    """Convert pairwise `margins` to scikit-learn's one-versus-rest decision function.

    A class's value is its number of votes, plus its summed margins mapped to (-1/3, 1/3), which
    break ties. The result has shape (n, n_classes). Margins of shape (n,) are returned unchanged.
    """
    if margins.ndim == 1:
        return margins
    class_count = math.isqrt(2 * margins.shape[1]) + 1
    first_classes, second_classes = np.eye(class_count)[np.transpose(list_class_pairs(class_count))]
    votes = (margins <= 0) @ first_classes + (margins > 0) @ second_classes
    margin_sums = margins @ (second_classes - first_classes)
    return votes + margin_sums / (3 * (np.abs(margin_sums) + 1))


def convert_margins_to_scores(margins: Array) -> Array:
    """Convert `margins` to scores between 0 and 1, which are not probabilities."""
    return convert_logits_to_scores(convert_margins_to_decision_values(margins))
