"""The adapter between a classifier and a multiclass target.

A classifier infers its classes from `y`, which contains every index up to its maximum. It returns
scores of shape (n,) for two classes, and otherwise (n, n_classes). A multiclass target needs a
column for each of its classes, even if there are only two, or a training set lacks some.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby

lazy import numpy as np

from svdcurate.models.base import Array, Estimator, FittedModel, TrainingConfig, TrainingSet
from svdcurate.models.target import TargetKind

CLASS_TARGETS: tuple[TargetKind, ...] = ("binary", "multiclass")
_CLASS_MASK_KEY = "is_trained_class"  # in `FittedModel.arrays`, for a multiclass target only


def extend_to_multiclass(classifier: Estimator) -> Estimator:
    """Return `classifier` with support for multiclass targets. Other targets are not affected.

    A class that is missing from a training set has the score 0.
    """
    return replace(
        classifier, fit=partial(_fit_models, classifier), score=partial(_score_classes, classifier)
    )


def count_classes(labels: Array) -> int:
    """Return the number of classes that the class indices `labels` imply, which is at least 2."""
    return max(int(labels.max()) + 1, 2)


def binarize_labels(labels: Array, class_count: int) -> Array:
    """Return the class indicators of `labels`, in the shape of a classifier's scores."""
    indicators = np.eye(class_count)[labels]
    return indicators[:, 1] if class_count == 2 else indicators


def _fit_models(
    classifier: Estimator, training_sets: Iterable[TrainingSet], config: TrainingConfig
) -> list[FittedModel]:
    """Fit `classifier` on the classes of each training set, and record which they are.

    Consecutive sets with the same classes share a call, because a classifier may batch them.
    """
    if config.target.kind != "multiclass":
        return classifier.fit(training_sets, config)
    models = []
    for labels, batch in groupby(training_sets, lambda rows: np.unique(rows.y).tolist()):
        if len(labels) == 1:
            batch_models = [FittedModel({}) for _ in batch]
        else:
            batch_models = classifier.fit(_renumber_classes(batch, labels), config)
        class_mask = {_CLASS_MASK_KEY: np.isin(np.arange(config.target.score_count), labels)}
        models += [replace(model, arrays=model.arrays | class_mask) for model in batch_models]
    return models


def _renumber_classes(
    training_sets: Iterable[TrainingSet], labels: list[int]
) -> Iterator[TrainingSet]:
    """Yield each training set with `y` replaced by its index in the sorted `labels`."""
    for training_set in training_sets:
        yield replace(training_set, y=np.searchsorted(labels, training_set.y))


def _score_classes(classifier: Estimator, fitted: FittedModel, x: Array) -> Array:
    """Return the scores of `classifier`, with a column per class if the target is multiclass."""
    is_trained_class = fitted.arrays.get(_CLASS_MASK_KEY)
    if is_trained_class is None:
        return classifier.score(fitted, x)
    trained_class_count = is_trained_class.sum()
    trained_scores = classifier.score(fitted, x) if trained_class_count > 1 else np.ones(1)
    if trained_class_count == 2:
        trained_scores = np.column_stack([1 - trained_scores, trained_scores])
    scores = np.zeros((len(x), len(is_trained_class)))
    scores[:, is_trained_class] = trained_scores
    return scores
