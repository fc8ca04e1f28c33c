"""The behaviour that all tasks share, on synthetic tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from svdcurate.models.base import RecordingTables, TrainingConfig, get_estimator
from svdcurate.models.evaluation import evaluate_estimator
from svdcurate.models.held_out_corpus import CorpusFolds, summarize_held_out_corpora
from svdcurate.models.target import Target
from svdcurate.models.tasks import create_task

CLASS_NAMES = ("polyp", "healthy", "paralysis")
CORPUS_NAMES = ["a", "b", "c"]
TARGETS = [Target(), Target("multiclass", CLASS_NAMES), Target("rating", rating="grade")]
CHANCE_SCORES = {"binary": 1 / 2, "multiclass": 1 / 3, "rating": 0}


@pytest.fixture(params=TARGETS, ids=lambda target: target.kind)
def task(request):
    return create_task(request.param)


def make_pooled_split(task, set_count=150):
    """Return a cohort of three corpora, in which `age` is informative about the target."""
    rng = np.random.default_rng(0)
    class_count = len(task.target.class_names) or 2
    indices = np.arange(set_count * class_count)
    set_indices, labels = np.divmod(indices, class_count)
    columns = {
        "session_id": indices,
        "speaker_id": indices,
        "pair_id": set_indices,
        "label": labels,
        "class_name": np.take(CLASS_NAMES, labels),
        "rating": labels + rng.normal(0, 0.1, len(indices)),
        "age": 30 + 15 * labels + rng.normal(0, 3, len(indices)),
        "sex": np.where(set_indices % 2, "female", "male"),
        "site": None,
        "corpus": np.take(CORPUS_NAMES, set_indices % 3),
        "split": np.take(["train", "train", "train", "val", "test"], set_indices % 5),
        "fold_0": set_indices // 3 % 3,
    }
    return pd.DataFrame(columns)


def evaluate_age_model(task, split, corpus_names=CORPUS_NAMES):
    estimator = get_estimator("age_sex", task.target.kind)
    config = TrainingConfig(job_count=1, target=task.target)
    return evaluate_estimator(
        task, estimator, RecordingTables(split), [], split, config, corpus_names=corpus_names
    )


def list_headline_scores(task, scores):
    """Return the headline metric out of fold, followed by that of each held-out corpus."""
    all_metrics = [scores["folds"], *scores["held_out_corpus"].values()]
    return [metrics[task.headline_metric] for metrics in all_metrics]


@pytest.mark.slow
def test_every_task_detects_an_injected_signal(task):
    scores = evaluate_age_model(task, make_pooled_split(task)).scores
    assert min(list_headline_scores(task, scores)) > 0.8


@pytest.mark.slow
def test_shuffled_targets_score_chance(task):
    split = make_pooled_split(task, set_count=300)
    columns = list(task.target_columns)
    split[columns] = split[columns].sample(frac=1, random_state=0).reset_index(drop=True)
    out_of_fold_score, *corpus_scores = list_headline_scores(
        task, evaluate_age_model(task, split).scores
    )
    expected_score = pytest.approx(CHANCE_SCORES[task.target.kind], abs=0.05)
    assert out_of_fold_score == expected_score
    assert np.mean(corpus_scores) == expected_score


@pytest.mark.slow
def test_held_out_predictions_are_independent_of_the_corpus_targets(task):
    split = make_pooled_split(task, set_count=45)
    original = evaluate_age_model(task, split).predictions
    is_changed = split["corpus"] == "a"
    for column in task.target_columns:
        split.loc[is_changed, column] = np.roll(split.loc[is_changed, column], 1)
    changed = evaluate_age_model(task, split).predictions

    def select_scores(predictions, corpus_name):
        is_held_out = predictions["scheme"] == "held_out_corpus"
        return predictions[is_held_out & (predictions["corpus"] == corpus_name)][
            list(task.score_columns)
        ]

    assert select_scores(original, "a").equals(select_scores(changed, "a"))
    assert not select_scores(original, "b").equals(select_scores(changed, "b"))


def test_no_speaker_is_on_both_sides_of_a_corpus_fold(task):
    split = make_pooled_split(task)
    split["speaker_id"] = np.random.default_rng(0).integers(0, 200, len(split))
    folds = CorpusFolds.build(task, split, CORPUS_NAMES).folds
    assert list(folds) == CORPUS_NAMES
    for name, fold in folds.items():
        assert fold.is_test.tolist() == (split["corpus"] == name).tolist()
        training_ids = split["speaker_id"][fold.is_train | fold.is_val]
        assert set(training_ids).isdisjoint(split["speaker_id"][fold.is_test])


def test_corpus_with_too_few_speakers_is_null_with_a_reason(task):
    split = make_pooled_split(task, set_count=45)
    split["corpus"] = np.where(split["pair_id"] < 2, "small", "large")
    scores = evaluate_age_model(task, split, ["absent", "large", "small"]).scores
    summaries = summarize_held_out_corpora(task, scores)["held_out_corpus"]
    assert summaries["absent"].pop("reason").endswith(": 0")
    assert summaries["small"].pop("reason").startswith("it has under")
    assert summaries["large"].pop("reason").startswith("the other corpora have under")
    assert list(summaries.values()) == [dict.fromkeys(task.corpus_metrics)] * 3


def test_held_out_auc_is_that_of_the_corpus_speakers():
    task = create_task(Target())
    split = make_pooled_split(task, set_count=45)
    split["age"] += np.random.default_rng(0).normal(0, 15, len(split))
    evaluation = evaluate_age_model(task, split)
    summaries = summarize_held_out_corpora(task, evaluation.scores)["held_out_corpus"]
    for name in CORPUS_NAMES:
        rows = evaluation.predictions.query(f"scheme == 'held_out_corpus' and corpus == '{name}'")
        assert list(summaries[name]) == ["auc", "uar"]
        expected_auc = roc_auc_score(rows["label"], rows["score"])
        assert summaries[name]["auc"] == pytest.approx(expected_auc, abs=1e-4)
