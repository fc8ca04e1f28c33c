"""The evaluation of an estimator on a cohort with incomplete metadata."""

import numpy as np
import pytest

from svdcurate import Model
from svdcurate.models.base import (
    RecordingTables,
    TrainingConfig,
    get_estimator,
)
from svdcurate.models.evaluation import evaluate_estimator
from svdcurate.models.tasks import BINARY_TASK
from tests.unit.models.helpers import make_confounded_cohort


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model_name", "missing_count"),
    [("age_sex", 5), ("date", 5), ("site", 5), ("reference", 5), ("reference", 48)],
)
def test_evaluate_estimator_accepts_string_ids_and_missing_covariates(
    model_name, missing_count, tmp_path
):
    cohort = make_confounded_cohort()
    for covariate in ("sex", "age", "recording_date", "site"):
        cohort[covariate] = cohort[covariate].mask(cohort.index < missing_count)
    estimator = get_estimator(model_name)
    evaluation = evaluate_estimator(
        BINARY_TASK,
        estimator,
        RecordingTables(cohort),
        ["a"],
        cohort[2:].reset_index(drop=True),
        TrainingConfig(),
        unmatched=cohort[1:2],
    )
    cv_metrics = evaluation.scores["folds"]
    assert cv_metrics["cases"] == cv_metrics["controls"] == 23
    assert evaluation.scores["unmatched"]["cases"] == 1
    assert cv_metrics["uar"] > 0.9
    counts_by_sex = [group["cases"] + group["controls"] for group in cv_metrics["by_sex"].values()]
    assert sum(counts_by_sex) == 48 - missing_count

    model_path = tmp_path / "model"
    Model(model_name, ("a",), evaluation.fitted, True, estimator.covariates).save(model_path)
    scores = Model.load(model_path).score(cohort)
    assert scores.notna().all()
    holdout = evaluation.predictions.query("scheme == 'test'")
    np.testing.assert_allclose(scores[holdout["speaker_id"] + "-1"], holdout["score"])


def test_binary_scores_keep_the_metrics_of_a_small_sex():
    cohort = make_confounded_cohort()
    cohort["sex"] = np.where(cohort.index < 2, "male", "female")
    evaluation = evaluate_estimator(
        BINARY_TASK, get_estimator("site"), RecordingTables(cohort), ["a"], cohort, TrainingConfig()
    )
    male_metrics = evaluation.scores["folds"]["by_sex"]["male"]
    assert (male_metrics["cases"], male_metrics["controls"], male_metrics["uar"]) == (1, 1, 1)
