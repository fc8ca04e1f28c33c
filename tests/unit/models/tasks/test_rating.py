"""Regression of a rating: its folds and its configuration."""

import numpy as np
import pandas as pd
import pytest

from svdcurate.errors import SvdcurateError
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.models import ridge
from svdcurate.models.base import Estimator, Instances, RecordingTables, TrainingConfig
from svdcurate.models.evaluation import evaluate_estimator
from svdcurate.models.folds import SITE_LEFT_OUT
from svdcurate.models.target import Target
from svdcurate.models.tasks import create_task
from svdcurate.splits.ratings import resolve_rating_column
from svdcurate.workspace.params import CohortParams

RATING_TASK = create_task(Target("rating", rating="grade"))


def test_build_folds_excludes_test_speakers_sessions_at_other_sites():
    speaker_ids = [*range(12), 0]
    split = pd.DataFrame(
        {"speaker_id": speaker_ids, "site": ["north"] * 6 + ["south"] * 7, "split": "train"}
    )
    _, north_fold, south_fold = RATING_TASK.build_folds(split)
    assert north_fold.scheme == south_fold.scheme == SITE_LEFT_OUT
    assert split["speaker_id"][north_fold.is_train].tolist() == [6, 7, 8, 9, 10, 11]
    assert split["speaker_id"][south_fold.is_train].tolist() == [1, 2, 3, 4, 5]


def test_speakers_prediction_is_independent_of_their_rating():
    rng = np.random.default_rng(0)
    speaker_ids = np.arange(60) // 2
    sessions = pd.DataFrame(
        {"speaker_id": speaker_ids, "rating": rng.normal(size=60), "fold_0": speaker_ids % 3}
    ).rename_axis("session_id")
    sessions["site"] = rng.choice(["x", "y", "z"], 60)
    sessions["split"] = np.where(speaker_ids < 6, "test", "train")
    noise = pd.DataFrame(rng.normal(size=(60, 2)))
    x = np.stack([noise, noise.add(3 * sessions["rating"], axis=0)], axis=1)
    instances = Instances(x, sessions.index.to_numpy(), ["noise", "signal"])
    estimator = Estimator(lambda *_: instances, ridge.fit_ridge, ridge.predict_ridge)

    def evaluate_sessions():
        split = sessions.reset_index()
        recordings = RecordingTables(split)
        return evaluate_estimator(RATING_TASK, estimator, recordings, [], split, TrainingConfig())

    evaluation = evaluate_sessions()
    original_predictions = evaluation.predictions
    assert evaluation.scores["inputs_chosen"] == {"signal": 3}
    sessions.loc[speaker_ids == 1, "rating"] += 50
    new_predictions = evaluate_sessions().predictions
    is_changed_speaker = original_predictions["speaker_id"] == 1
    assert is_changed_speaker.sum() == 6
    assert original_predictions["prediction"][is_changed_speaker].equals(
        new_predictions["prediction"][is_changed_speaker]
    )


def test_resolve_rating_column_accepts_only_numeric_columns():
    columns = {
        name: ColumnSchema(dtype=dtype, description=name, unit="none")
        for name, dtype in (("grade", "float64"), ("smoker", "str"))
    }
    assert resolve_rating_column("Grade", columns, "key") == "grade"
    with pytest.raises(SvdcurateError, match=r"Add it to source\.columns, or use one of grade"):
        resolve_rating_column("vhi", columns, "key")
    with pytest.raises(SvdcurateError, match="smoker contains text"):
        resolve_rating_column("smoker", columns, "key")


def test_cohort_params_rejects_rating_with_labels():
    with pytest.raises(ValueError, match="Remove labels"):
        CohortParams(rating="grade", labels=["polyp"])
