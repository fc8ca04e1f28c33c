"""The grid search of Amara & Fezari 2021 over mixtures, coefficients and kernels (Table 3)."""

from itertools import product
from typing import Any

import pandas as pd

from svdcurate.analysis.experiments.protocols import (
    DEFAULT_PROTOCOL,
    PAPER_PROTOCOL,
    ExperimentInputs,
    ExperimentResult,
    describe_input,
)
from svdcurate.io.console import track_progress
from svdcurate.io.types import TableRow
from svdcurate.models.cross_validation import cross_validate
from svdcurate.models.estimators import gmm, svm
from svdcurate.models.folds import build_cv_folds
from svdcurate.models.frames import build_frame_instances
from svdcurate.models.metrics.classification import score_frames
from svdcurate.models.settings import get_model_settings
from svdcurate.models.tasks import BINARY_TASK
from svdcurate.splits.summary_types import is_class_summary
from svdcurate.workspace.params import CohortParams

AMARA_COHORTS = {
    "spasmodic": CohortParams(labels=["spasmodic dysphonia"], sole=True, sex="female"),
    # Not in the paper, whose cohort has only nine women. This one tests the method on more data.
    "laryngitis": CohortParams(labels=["laryngitis"], sole=True, utterances=[["phrase"]]),
}
_ESTIMATORS = {"gmm": gmm.GMM, "svm": svm.SVM}
_COEFFICIENT_COUNTS = (13, 26, 39)
_MIXTURE_COUNTS = (2, 4, 8, 16, 32, 64)
_KERNELS = ("linear", "poly", "rbf")

# The settings of the paper's Table 3.
_PUBLISHED_COEFFICIENT_COUNT = 39
_PUBLISHED_MIXTURE_COUNT = 64
_PUBLISHED_KERNEL = "poly"
# Sensitivity and specificity per frame. Per file, the paper reports no errors.
_PUBLISHED_SCORES = {"gmm": (0.7992, 0.8190), "svm": (0.93, 0.90)}
_PUBLISHED_FILE_COUNT = 20
_PROTOCOL_NOTE = (
    "The paper's protocol leaves controls unmatched and splits by session, so a speaker can be "
    "on both sides. The default protocol is out of fold, on matched, unseen speakers."
)


def run(inputs: ExperimentInputs) -> ExperimentResult:
    """Score each point of the grid on each of `AMARA_COHORTS`, by both protocols."""
    rows: list[TableRow] = []
    notes = [_PROTOCOL_NOTE]
    grid = _build_grid()
    default_utterances = [[utterance] for utterance in inputs.params.split.frame_utterances]
    with track_progress("Training", len(AMARA_COHORTS) * len(grid)) as advance:
        for cohort, rule in AMARA_COHORTS.items():
            split = inputs.build_default_split(rule, rule.utterances or default_utterances)
            if not is_class_summary(split.summary):
                notes.append(f"{cohort} was skipped: {split.summary['skipped']}.")
                continue
            utterances = split.summary["utterances"]
            as_in_paper = utterances == ["phrase"]
            notes.append(describe_input(cohort, split.summary, as_in_paper=as_in_paper))
            instances = build_frame_instances(inputs.recordings, utterances)
            paper_split = inputs.build_paper_split(rule, utterances, balance="none")
            splits_by_protocol = {
                PAPER_PROTOCOL: (paper_split, [BINARY_TASK.build_holdout_fold(paper_split)]),
                DEFAULT_PROTOCOL: (split.table, build_cv_folds(split.table)),
            }
            for model, overrides in grid:
                settings = get_model_settings(inputs.params, model).model_copy(update=overrides)
                config = inputs.build_training_config(settings)
                for protocol, (table, folds) in splits_by_protocol.items():
                    result = cross_validate(
                        BINARY_TASK, _ESTIMATORS[model], instances, table, folds, config
                    )
                    rows.append(
                        {
                            "cohort": cohort,
                            "utterances": utterances[0],
                            "model": model,
                            "figure": protocol,
                            **_get_setting_columns(model, settings),
                            **score_frames(result.predictions),
                        }
                    )
                advance(1)
    if rows:
        rows += _build_published_rows()
    return ExperimentResult(pd.DataFrame(rows), notes)


def format_paper_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the result `table` that correspond to the paper's Table 3, in percent."""
    selected_rows = table[
        (table["coefficients"] == _PUBLISHED_COEFFICIENT_COUNT)
        & (table["mixtures"] == _PUBLISHED_MIXTURE_COUNT)
        & table["kernel"].isin(["", _PUBLISHED_KERNEL])
    ]
    selected_rows = selected_rows.sort_values(
        ["cohort", "model", "figure"], ascending=[False, True, False]
    )
    percentages = (100 * selected_rows.filter(regex="^frame_|^files_")).round().astype(int)
    return pd.concat([selected_rows[["cohort", "model", "figure", "files"]], percentages], axis=1)


def _build_grid() -> list[tuple[str, dict[str, int | str]]]:
    """Return the model name and the settings of each point of the grid."""
    grid: list[tuple[str, dict[str, int | str]]] = []
    for coefficient_count, mixture_count in product(_COEFFICIENT_COUNTS, _MIXTURE_COUNTS):
        grid.append(("gmm", {"mixtures": mixture_count, "coefficients": coefficient_count}))
    for coefficient_count, kernel in product(_COEFFICIENT_COUNTS, _KERNELS):
        svm_settings: dict[str, int | str] = {
            "centres": _PUBLISHED_MIXTURE_COUNT,
            "kernel": kernel,
            "coefficients": coefficient_count,
        }
        grid.append(("svm", svm_settings))
    return grid


def _get_setting_columns(model: str, settings: Any) -> TableRow:
    """Return the result columns for `settings`. The SVM's `centres` are reported as `mixtures`."""
    is_gmm = model == "gmm"
    return {
        "coefficients": settings.coefficients,
        "mixtures": settings.mixtures if is_gmm else settings.centres,
        "kernel": "" if is_gmm else settings.kernel,
    }


def _build_published_rows() -> list[TableRow]:
    return [
        {
            "cohort": "spasmodic",
            "utterances": "phrase",
            "model": model,
            "figure": "published",
            "coefficients": _PUBLISHED_COEFFICIENT_COUNT,
            "mixtures": _PUBLISHED_MIXTURE_COUNT,
            "kernel": _PUBLISHED_KERNEL if model == "svm" else "",
            "frame_sensitivity": sensitivity,
            "frame_specificity": specificity,
            "files_right": 1.0,
            "files_wrong": 0.0,
            "files_undecided": 0.0,
            "files": _PUBLISHED_FILE_COUNT,
        }
        for model, (sensitivity, specificity) in _PUBLISHED_SCORES.items()
    ]
