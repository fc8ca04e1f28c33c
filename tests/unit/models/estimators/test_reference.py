"""The reference classifier, compared with shuffled labels and with the confound baselines."""

import json

import numpy as np

from svdcurate.models.folds import build_cv_folds
from svdcurate.models.metrics.classification import score_predictions
from svdcurate.splits.reasons import SessionExclusion
from tests.support.helpers import copy_workspace, run_stages
from tests.support.requirements import CHANCE_LEVEL, MAX_CONFOUND_BASELINE_UAR
from tests.unit.models.helpers import cross_validate_model, load_instances_and_split


def score_reference(instances, split):
    """Return the reference model's metrics in the first repeat of the cross-validation."""
    result = cross_validate_model("reference", instances, split, build_cv_folds(split)[:5])
    return score_predictions(result.predictions)


def compute_uar_with_shuffled_labels(instances, split):
    uars = []
    for seed in range(20):
        shuffled_labels = np.random.default_rng(seed).permutation(split["label"])
        uars.append(score_reference(instances, split.assign(label=shuffled_labels))["uar"])
    return np.mean(uars)


def test_reference_excludes_confounded_features_and_is_at_chance_on_shuffled_labels(demo):
    instances, split = load_instances_and_split(demo, "reference")
    for substring in ("age", "duration", "level", "energy_mean", "n_periods"):
        assert not [column for column in instances.columns if substring in column]
    assert compute_uar_with_shuffled_labels(instances, split) <= MAX_CONFOUND_BASELINE_UAR


def test_reference_outperforms_age_sex_and_shuffled_labels_on_svd_sample(sample, tmp_path):
    root = copy_workspace(sample, tmp_path)
    run_stages(root, "baseline pathological blind")
    baseline_scores = json.loads((root / "data/models/pathological/blind/scores.json").read_text())
    age_sex_scores = baseline_scores["models"]["age_sex"]
    assert age_sex_scores["folds"]["uar"] <= MAX_CONFOUND_BASELINE_UAR
    excluded_rows = json.loads((root / "data/splits/pathological.json").read_text())["left_out"]
    unmatched_speaker_ids = {
        row["speaker_id"]
        for row in excluded_rows
        if row["label"] and row["reason"] == SessionExclusion.UNMATCHED
    }
    assert age_sex_scores["unmatched"]["cases"] == len(unmatched_speaker_ids) > 0

    instances, split = load_instances_and_split(sample, "reference")
    assert compute_uar_with_shuffled_labels(instances, split) <= MAX_CONFOUND_BASELINE_UAR
    reference_metrics = score_reference(instances, split)
    assert reference_metrics["uar_low"] > max(CHANCE_LEVEL, age_sex_scores["folds"]["uar"])
    assert reference_metrics["uar"] > MAX_CONFOUND_BASELINE_UAR
