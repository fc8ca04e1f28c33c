"""The area under the ROC curve of weighted speakers, and its interval."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from svdcurate.models.intervals import Bootstrap, Estimate, Float64Array, build_bounded_estimate


def estimate_macro_auc(
    labels: NDArray[np.int64],
    scores_by_label: Mapping[int, Float64Array],
    pseudo_labels: Sequence[int],
    bootstrap: Bootstrap,
) -> Estimate:
    """Estimate the mean one-against-rest AUC over classes and repeats. NaN if a class is absent.

    Each value of `scores_by_label` has shape (n_repeats, n_speakers). The interval is that of
    `estimate_bounded_metrics`, with an always wrong and an always right pseudo-speaker in each
    class of `pseudo_labels`. Their effect has a closed form, so the speakers are ranked only once.
    """
    drawn_weights = bootstrap.draw_weights(len(labels) + 1)
    pseudo_weights = drawn_weights[-1]
    # Column 0 gives the point estimate.
    weights = np.hstack([np.ones((len(labels), 1)), drawn_weights[:-1]])
    values = []
    resampled = []
    for label, scores in scores_by_label.items():
        in_class = labels == label
        if in_class.all() or not in_class.any():
            return Estimate(np.nan, np.nan, np.nan)
        class_weights = weights[in_class]
        rest_weights = weights[~in_class]
        repeat_aucs = [
            compute_weighted_auc(row[in_class], row[~in_class], class_weights, rest_weights)
            for row in scores
        ]
        aucs = np.mean(repeat_aucs, axis=0)
        values.append(aucs[0])
        class_resamples = []
        for pseudo_label in pseudo_labels:
            peer_weights = class_weights if pseudo_label == label else rest_weights
            # The fraction of the pairs' weight that involves the pseudo-speaker.
            fraction = pseudo_weights / (peer_weights[:, 1:].sum(axis=0) + pseudo_weights)
            always_wrong_aucs = (1 - fraction) * aucs[1:]
            class_resamples += [always_wrong_aucs, always_wrong_aucs + fraction]
        resampled.append(class_resamples)
    return build_bounded_estimate(float(np.mean(values)), np.mean(resampled, axis=0))


def compute_weighted_auc(
    case_scores: Float64Array,
    control_scores: Float64Array,
    case_weights: Float64Array,
    control_weights: Float64Array,
) -> Float64Array:
    """Return the AUC for each column of the weights, which have shape (n_speakers, n_resamples).

    A tie between a case and a control counts as half a concordant pair.
    """
    order = np.argsort(control_scores)
    sorted_scores = control_scores[order]
    cumulative_weights = np.zeros((len(control_weights) + 1, control_weights.shape[1]))
    np.cumsum(control_weights[order], axis=0, out=cumulative_weights[1:])

    min_ranks = np.searchsorted(sorted_scores, case_scores, "left")
    max_ranks = np.searchsorted(sorted_scores, case_scores, "right")
    concordant_weight = np.einsum("sr,sr->r", case_weights, cumulative_weights[min_ranks])
    if (min_ranks != max_ranks).any():
        weight_with_ties = np.einsum("sr,sr->r", case_weights, cumulative_weights[max_ranks])
        concordant_weight = (concordant_weight + weight_with_ties) / 2
    return concordant_weight / (case_weights.sum(axis=0) * cumulative_weights[-1])
