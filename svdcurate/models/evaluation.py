"""The evaluation of one estimator on one cohort, in every scheme of the cohort's task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from svdcurate.models.base import Estimator, FittedModel, RecordingTables, TrainingConfig
from svdcurate.models.cross_validation import cross_validate, predict_sessions
from svdcurate.models.folds import CROSS_VALIDATION, HELD_OUT_CORPUS, HOLDOUT, UNMATCHED_CASES
from svdcurate.models.held_out_corpus import CorpusFolds
from svdcurate.models.metrics.calibration import score_calibration
from svdcurate.models.tasks.base import ChangedDecisions, ModelScores, Task


@dataclass(frozen=True)
class Evaluation[ScoresT: ModelScores]:
    """An estimator's held-out predictions, their scores, and the model of the holdout fold."""

    fitted: FittedModel | None  # None if the task builds no holdout fold from this split
    predictions: pd.DataFrame
    scores: ScoresT


def evaluate_estimator[ScoresT: ModelScores](
    task: Task[ScoresT],
    estimator: Estimator,
    recordings: RecordingTables,
    utterances: list[str],
    split: pd.DataFrame,
    config: TrainingConfig,
    *,
    unmatched: pd.DataFrame | None = None,
    augmented: RecordingTables | None = None,
    corpus_names: Sequence[str] = (),
) -> Evaluation[ScoresT]:
    """Train and score `estimator` on every fold that `task` builds from `split`.

    Parameters
    ----------
    recordings : Recordings
        The recordings of `split` and `unmatched`, with frames only if `estimator` scores frames.
    unmatched : pandas.DataFrame, optional
        Sessions that matching excluded from `split`. The holdout model scores them too.
    augmented : Recordings, optional
        The test recordings, measured through a simulated channel. The holdout model's decisions
        on them are compared with those on the original recordings.
    corpus_names : sequence of str, optional
        The corpora of a pooled table, each of which is held out in turn. `split` needs `corpus`.
    """
    instances = estimator.build_instances(recordings, utterances)
    corpus_folds = CorpusFolds.build(task, split, corpus_names)
    folds = [*task.build_folds(split), *corpus_folds.folds.values()]
    result = cross_validate(task, estimator, instances, split, folds, config)
    holdout_model = next(iter(result.get_models(HOLDOUT)), None)
    if holdout_model is not None and unmatched is not None and not unmatched.empty:
        unmatched_predictions = predict_sessions(
            task, estimator, holdout_model, instances, unmatched
        ).assign(scheme=UNMATCHED_CASES, repeat=0)
        result = replace(result, predictions=pd.concat([result.predictions, unmatched_predictions]))

    is_within_cohort = result.predictions["scheme"] != HELD_OUT_CORPUS
    scores = task.compute_scores(
        replace(result, predictions=result.predictions[is_within_cohort]),
        utterances,
        config.seed,
        per_frame=recordings.frames is not None,
    )
    if estimator.outputs_probabilities and task.makes_decisions:
        scores["calibration"] = score_calibration(
            result.get_predictions(CROSS_VALIDATION),
            task.score_columns,
            seed=config.seed,
            out_of_fold=True,
        )
    if corpus_names:
        scores["held_out_corpus"] = corpus_folds.score_predictions(
            task, result.get_predictions(HELD_OUT_CORPUS), config.seed
        )
        scores["held_out_corpus_unavailable"] = corpus_folds.unavailable
    original_predictions = result.get_predictions(HOLDOUT)
    if holdout_model is not None and augmented is not None and not original_predictions.empty:
        scores["elsewhere"] = None
        if not augmented.table.empty:
            augmented_instances = estimator.build_instances(augmented, utterances)
            repeated_predictions = predict_sessions(
                task, estimator, holdout_model, augmented_instances, split
            )
            scores["elsewhere"] = _count_changed_decisions(
                task, original_predictions, repeated_predictions
            )
    return Evaluation(holdout_model, result.predictions, scores)


def _count_changed_decisions(
    task: Task, original: pd.DataFrame, repeated: pd.DataFrame
) -> ChangedDecisions | None:
    """Compare the decisions in two tables with a row per speaker. None if they share no speaker."""
    columns = list(task.score_columns)
    original_scores, repeated_scores = original.set_index("speaker_id")[columns].align(
        repeated.set_index("speaker_id")[columns], join="inner"
    )
    if original_scores.empty:
        return None
    original_decisions = task.predict_targets(original_scores.to_numpy())
    repeated_decisions = task.predict_targets(repeated_scores.to_numpy())
    is_changed = original_decisions != repeated_decisions
    return {
        "speakers": len(is_changed),
        "changed": int(is_changed.sum()),
        "share": round(float(is_changed.mean()), 4),
    }
