"""A classifier's AUC, controlled for the recording room by stratification."""

from typing import cast

import numpy as np
import pandas as pd

from svdcurate.models.intervals import Bootstrap, Float64Array, estimate_bounded_metrics
from svdcurate.models.metrics.auc import compute_weighted_auc
from svdcurate.models.metrics.classification import (
    PSEUDO_LABELS,
    PSEUDO_SCORES,
    AucEstimate,
)

_STRATUM_WIDTH = 0.05  # in scores of the room model
_MIN_DISJOINT_PAIRS = 5  # per repeat


def estimate_room_stratified_auc(
    predictions: pd.DataFrame,
    room_predictions: pd.DataFrame,
    *,
    seed: int = 0,
    out_of_fold: bool = False,
) -> AucEstimate | None:
    """Return the AUC and its 95% interval over case-control pairs with similar room scores.

    A pair counts if both of its scores in `room_predictions` are in the same stratum. Return None
    if there are too few such pairs.
    """
    room_scores = room_predictions[["speaker_id", "repeat", "score"]]
    merged_scores = predictions.merge(
        room_scores, on=["speaker_id", "repeat"], suffixes=("", "_room")
    )
    speaker_indices, speaker_ids = pd.factorize(merged_scores["speaker_id"], sort=True)
    rows = merged_scores.assign(
        speaker_index=speaker_indices,
        label=merged_scores["label"].astype(bool),
        stratum=merged_scores["score_room"] // _STRATUM_WIDTH,
    )
    class_sizes = rows.groupby(["repeat", "stratum"])["label"].agg(cases="sum", total="size")
    class_sizes["controls"] = class_sizes["total"] - class_sizes["cases"]
    disjoint_pair_counts = class_sizes[["cases", "controls"]].min(axis=1)
    if disjoint_pair_counts.sum() < max(rows["repeat"].nunique(), 1) * _MIN_DISJOINT_PAIRS:
        return None
    pseudo_rows = _build_pseudo_rows(class_sizes[disjoint_pair_counts > 0], len(speaker_ids))
    rows = pd.concat([rows[pseudo_rows.columns], pseudo_rows], ignore_index=True)
    scores = rows["score"].to_numpy("float64")
    is_case = rows["label"].to_numpy(bool)
    weight_indices = rows["speaker_index"].to_numpy()
    strata = [
        (indices[is_case[indices]], indices[~is_case[indices]])
        for indices in rows.groupby(["repeat", "stratum"]).indices.values()
        if is_case[indices].any() and not is_case[indices].all()
    ]

    def compute_stratified_auc(weights: Float64Array) -> dict[str, Float64Array]:
        concordant_weight = np.zeros(weights.shape[1])
        total_weight = np.zeros(weights.shape[1])
        for cases, controls in strata:
            case_weights = weights[weight_indices[cases]]
            control_weights = weights[weight_indices[controls]]
            pair_weight = case_weights.sum(axis=0) * control_weights.sum(axis=0)
            auc = compute_weighted_auc(
                scores[cases], scores[controls], case_weights, control_weights
            )
            concordant_weight += pair_weight * auc
            total_weight += pair_weight
        return {"auc": concordant_weight / total_weight}

    estimates = estimate_bounded_metrics(
        compute_stratified_auc, len(speaker_ids), len(PSEUDO_LABELS), Bootstrap(seed, out_of_fold)
    )
    return cast(AucEstimate, estimates["auc"].to_dict("auc"))


def _build_pseudo_rows(class_sizes: pd.DataFrame, speaker_count: int) -> pd.DataFrame:
    """Return a row per pseudo-speaker and repeat, in the stratum where it forms the most pairs.

    `class_sizes` has the columns `cases` and `controls`, indexed by repeat and stratum.
    """
    records = []
    for offset, (is_case, score) in enumerate(zip(PSEUDO_LABELS, PSEUDO_SCORES, strict=True)):
        partner_counts = class_sizes["controls" if is_case else "cases"]
        for repeat, stratum in partner_counts.groupby("repeat").idxmax():
            records.append((speaker_count + offset, repeat, stratum, is_case, score))
    return pd.DataFrame(records, columns=["speaker_index", "repeat", "stratum", "label", "score"])
