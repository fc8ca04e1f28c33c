"""Table 2 of Silva et al. 2019: two networks, three cohorts and nine outlier treatments."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svdcurate.analysis.experiments.protocols import (
    DEFAULT_PROTOCOL,
    PAPER_PROTOCOL,
    ExperimentInputs,
    ExperimentResult,
    describe_input,
)
from svdcurate.curation.outliers.fences import PREPROCESSING_BY_CODE, Limits
from svdcurate.io.console import track_progress
from svdcurate.io.types import TableRow
from svdcurate.models.base import Array, Instances, get_estimator
from svdcurate.models.cross_validation import cross_validate, iter_training_sets
from svdcurate.models.estimators import lstm, mlp
from svdcurate.models.folds import build_cv_folds
from svdcurate.models.metrics.classification import score_predictions
from svdcurate.models.preprocessing import fit_preprocessor
from svdcurate.models.settings import get_model_settings
from svdcurate.models.tasks import BINARY_TASK
from svdcurate.splits.summary_types import is_class_summary
from svdcurate.workspace.params import CohortParams, LimitParams

RESTART_COUNT = 20
SILVA_COHORTS = {
    "dysphonia": CohortParams(labels=["dysphonia"], sole=True),
    "laryngitis": CohortParams(labels=["laryngitis"], sole=True, diagnosis_contains="chron"),
    "paralysis": CohortParams(labels=["paralysis"], sole=True),
}
_NETWORKS = {"mlp": mlp.NETWORK, "lstm": lstm.NETWORK}
_PAPER_UTTERANCE_COUNT = 9  # three vowels at three pitches
# Test accuracy by network and cohort, in the order of PREPROCESSING_BY_CODE.
_PUBLISHED_ACCURACY_PCT = {
    ("mlp", "dysphonia"): (69, 69, 77, 64, 62, 74, 80, 77, 72),
    ("mlp", "laryngitis"): (80, 74, 83, 80, 74, 71, 89, 86, 83),
    ("mlp", "paralysis"): (72, 72, 78, 74, 70, 76, 78, 70, 74),
    ("lstm", "dysphonia"): (59, 68, 67, 68, 64, 66, 67, 66, 61),
    ("lstm", "laryngitis"): (63, 68, 76, 62, 67, 65, 68, 70, 65),
    ("lstm", "paralysis"): (68, 71, 72, 69, 63, 70, 71, 71, 69),
}
_PROTOCOL_NOTE = (
    "The paper's protocol fits limits on all rows, leaves controls unmatched, splits by session "
    "(MLP) or file (LSTM), and keeps the best of 20 by test accuracy. The default protocol gives "
    "out-of-fold UAR on matched, unseen speakers. Beside the optimistic row stand the size of its "
    "test set, and the accuracy there of always naming the larger class."
)


def run(inputs: ExperimentInputs) -> ExperimentResult:
    """Score each network, cohort and preprocessing of the paper's Table 2, by both protocols."""
    rows: list[TableRow] = []
    notes = [_PROTOCOL_NOTE]
    cell_count = len(_PUBLISHED_ACCURACY_PCT) * len(PREPROCESSING_BY_CODE)
    with track_progress("Training", cell_count) as advance:
        for cohort, rule in SILVA_COHORTS.items():
            split = inputs.build_default_split(rule)
            if not is_class_summary(split.summary):
                notes.append(f"{cohort} was skipped: {split.summary['skipped']}.")
                continue
            utterances = split.summary["utterances"]
            as_in_paper = len(utterances) == _PAPER_UTTERANCE_COUNT
            notes.append(describe_input(cohort, split.summary, as_in_paper=as_in_paper))
            for network in _NETWORKS:
                for row in _iter_result_rows(inputs, network, cohort, split.table, utterances):
                    rows.append(row)
                    advance(1)
    return ExperimentResult(pd.DataFrame(rows), notes)


def format_paper_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return the result `table` in the layout of the paper's Table 2, in percent."""
    score_columns = ["published", PAPER_PROTOCOL, DEFAULT_PROTOCOL]
    key_columns = ["network", "cohort", "figure"]
    long_table = table.melt(["network", "cohort", "treatment"], score_columns, var_name="figure")
    wide_table = long_table.pivot(index=key_columns, columns="treatment", values="value")
    row_order = [
        (network, cohort, score_column)
        for network, cohort in _PUBLISHED_ACCURACY_PCT
        for score_column in score_columns
    ]
    wide_table = wide_table.loc[
        [key for key in row_order if key in wide_table.index], list(PREPROCESSING_BY_CODE)
    ]
    percentages = (100 * wide_table).round().astype(int).reset_index().rename_axis(columns=None)

    test_sets = table.drop_duplicates(["network", "cohort"])
    test_sets = test_sets.assign(
        figure=PAPER_PROTOCOL,
        tested=test_sets["paper_protocol_tested"],
        majority=(100 * test_sets["paper_protocol_majority"]).round().astype("Int64"),
    )
    return percentages.merge(test_sets[[*key_columns, "tested", "majority"]], how="left")


def _iter_result_rows(
    inputs: ExperimentInputs, network: str, cohort: str, split: pd.DataFrame, utterances: list[str]
) -> Iterator[TableRow]:
    """Yield the scores of `network` on `cohort` for each preprocessing of the paper."""
    estimator = get_estimator(network)
    settings = get_model_settings(inputs.params, network)
    settings = settings.model_copy(update={"restarts": RESTART_COUNT})
    preprocessing_params = [
        inputs.params.limits.model_copy(
            update={
                "method": method,
                "normalization": normalization,
                "width": None,
                "action": "clip",
            }
        )
        for method, normalization in PREPROCESSING_BY_CODE.values()
    ]
    instances = estimator.build_instances(inputs.recordings, utterances)
    balance = "count" if network == "lstm" else "none"
    paper_split = inputs.build_paper_split(SILVA_COHORTS[cohort], utterances, balance=balance)
    paper_accuracies, test_labels = _compute_paper_protocol_scores(
        inputs, network, instances, paper_split, settings, preprocessing_params
    )
    for code, limit_params, published_pct, paper_accuracy in zip(
        PREPROCESSING_BY_CODE,
        preprocessing_params,
        _PUBLISHED_ACCURACY_PCT[network, cohort],
        paper_accuracies,
        strict=True,
    ):
        config = replace(inputs.build_training_config(settings), limits=limit_params)
        folds = build_cv_folds(split)
        result = cross_validate(BINARY_TASK, estimator, instances, split, folds, config)
        scores = score_predictions(result.predictions, out_of_fold=True)
        yield {
            "network": network,
            "cohort": cohort,
            "treatment": code,
            "utterances": " ".join(utterances),
            "published": published_pct / 100,
            PAPER_PROTOCOL: paper_accuracy,
            "paper_protocol_tested": len(test_labels),
            "paper_protocol_majority": max(test_labels.mean(), 1 - test_labels.mean()),
            DEFAULT_PROTOCOL: scores["uar"],
            f"{DEFAULT_PROTOCOL}_low": scores["uar_low"],
            f"{DEFAULT_PROTOCOL}_high": scores["uar_high"],
        }


def _compute_paper_protocol_scores(
    inputs: ExperimentInputs,
    network: str,
    instances: Instances,
    paper_split: pd.DataFrame,
    settings: Any,
    preprocessing_params: list[LimitParams],
) -> tuple[list[float], Array]:
    """Return the best test accuracy over all restarts for each preprocessing, and the test labels.

    As in the paper, the limits are fitted on all rows and the restart is selected on the test set.
    No other training code uses test rows.
    """
    instance_sessions = pd.DataFrame({"session_id": instances.session_ids}).reset_index()
    rows = instance_sessions.merge(paper_split[["session_id", "label", "sex"]])
    x = instances.x[rows["index"]]
    # Unique ids make the split assign each instance independently.
    rows = rows.assign(session_id=rows.index, speaker_id=rows.index, pair_id=rows.index)
    rows["split"] = inputs.assign_paper_subsets(rows)
    fold = BINARY_TASK.build_holdout_fold(rows)
    ungrouped_instances = replace(instances, x=x, session_ids=rows["session_id"].to_numpy("int64"))
    folds = [fold] * len(preprocessing_params)
    training_sets = list(iter_training_sets(BINARY_TASK, ungrouped_instances, rows, folds))
    preprocessors = [
        fit_preprocessor(Limits.fit_with_params(limit_params, x, instances.columns), x)
        for limit_params in preprocessing_params
    ]
    model = _NETWORKS[network]
    restarts_per_preprocessing = model.train_restarts(
        training_sets, preprocessors, inputs.build_training_config(settings), balance_classes=False
    )

    test_x = x[fold.is_test]
    test_labels = rows["label"].to_numpy(bool)[fold.is_test]
    best_accuracies = []
    for restarts in restarts_per_preprocessing:
        predictions = [model.score(fitted_model, test_x) > 0.5 for fitted_model in restarts]
        accuracies = [
            float(np.mean(predicted_labels == test_labels)) for predicted_labels in predictions
        ]
        best_accuracies.append(max(accuracies))
    return best_accuracies, test_labels
