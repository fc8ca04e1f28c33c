"""Selection of an SVM's kernel and penalty by cross-validation within the training rows.

scikit-learn's GridSearchCV takes two to five times as long here: there are thousands of small fits,
and it validates the input of each.
"""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from svdcurate.models.base import Array, TrainingSet
from svdcurate.models.metrics.classification import compute_auc
from svdcurate.models.svm_arrays import fit_svm_on_gram, list_class_pairs

_FOLD_COUNT = 4


def select_svm_hyperparameters[Key](
    gram_matrices: Mapping[Key, Array], penalties: Sequence[float], training_set: TrainingSet
) -> tuple[Key, float]:
    """Return the key in `gram_matrices` and the penalty with the highest out-of-fold AUC.

    Each Gram matrix has shape (n_rows, n_rows). The AUC has less variance than the UAR. For more
    than two classes, it is the mean over the pairs of classes.
    """
    folds = _assign_folds(training_set.y, training_set.groups)
    class_count = len(np.unique(training_set.y))
    class_pairs = list_class_pairs(class_count)
    margins = {
        candidate: np.zeros((len(folds), len(class_pairs)))
        for candidate in product(gram_matrices, penalties)
    }
    for fold, (key, gram_matrix) in product(np.unique(folds), gram_matrices.items()):
        is_train = folds != fold
        labels = training_set.y[is_train]
        if len(np.unique(labels)) < class_count:
            continue
        train_columns = gram_matrix.compress(is_train, axis=1)
        train_gram = train_columns[is_train]
        test_gram = train_columns[~is_train]
        for penalty in penalties:
            support_indices, dual_coefficients, bias = fit_svm_on_gram(train_gram, labels, penalty)
            test_margins = test_gram[:, support_indices] @ dual_coefficients + bias
            margins[key, penalty][~is_train] = np.column_stack([test_margins])
    aucs = {
        candidate: _compute_mean_pairwise_auc(training_set.y, candidate_margins, class_pairs)
        for candidate, candidate_margins in margins.items()
    }
    return max(aucs, key=aucs.__getitem__)


def _compute_mean_pairwise_auc(
    labels: Array, margins: Array, class_pairs: Sequence[tuple[int, int]]
) -> float:
    """Return the mean AUC of the columns of `margins`, each on the rows of its two classes."""
    aucs = []
    for (first, second), pair_margins in zip(class_pairs, margins.T, strict=True):
        is_in_pair = (labels == first) | (labels == second)
        aucs.append(compute_auc(labels[is_in_pair] == second, pair_margins[is_in_pair]))
    return float(np.mean(aucs))


def _assign_folds(labels: Array, groups: Array) -> Array:
    """Return each row's fold. Groups are assigned round-robin within each stratum.

    A stratum consists of the groups that contain the same set of classes.
    """
    group_ids, group_indices = np.unique(groups, return_inverse=True)
    has_class = np.zeros((len(group_ids), labels.max() + 1), bool)
    has_class[group_indices, labels] = True
    strata = np.unique(has_class, axis=0, return_inverse=True)[1]
    group_folds = np.empty_like(strata)
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        group_folds[members] = np.arange(len(members)) % _FOLD_COUNT
    return group_folds[group_indices]
