"""Synthetic sessions whose every input depends on a target, and shortcuts to train on them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd

from svdcurate.features.groups import room
from svdcurate.models.base import RecordingTables, TrainingConfig, TrainingSet
from svdcurate.models.cross_validation import average_scores_by_session
from svdcurate.models.estimators.timbre import FEATURE_BLOCKS
from svdcurate.models.target import Target
from svdcurate.models.tasks import create_task
from svdcurate.models.user_estimators import build_user_estimator
from tests.support.helpers import DEFAULT_PARAMS
from tests.unit.models.helpers import build_config

THREE_CLASSES = Target("multiclass", ("healthy", "paralysis", "laryngitis"))
RATING = Target("rating", rating="grade")
SESSION_COUNT = 180
LEVELS = np.arange(SESSION_COUNT) % 3
IS_TRAIN = np.arange(SESSION_COUNT) < SESSION_COUNT // 2
USER_FEATURES = ["hnr_db", "cpps_db"]

_FRAMES_PER_SESSION = 4
_FEATURES = [
    "f0_sd_hz",
    "autocorrelation",
    *room.GROUP.columns,
    *(name for names in FEATURE_BLOCKS.values() for name in names),
]


def make_recordings(levels=LEVELS):
    """Return a recording per session, whose inputs separate the integer `levels`."""
    rng = np.random.default_rng(0)
    session_ids = np.arange(len(levels))

    def draw_values(*shape):
        return (rng.uniform(1, 1.6, (*shape, len(levels))) + levels).T

    table = pd.DataFrame(draw_values(len(_FEATURES)), columns=_FEATURES).assign(
        session_id=session_ids,
        audio_hash=session_ids,
        utterance="a",
        sex=rng.choice(["female", "male"], len(levels)),
        age=20 * draw_values(),
        recording_date=[f"{2000 + 3 * level}-01-01" for level in levels],
        site=[f"site {level}" for level in levels],
        corpus=[f"corpus {level}" for level in levels],
        embedding=list(draw_values(6, 2).astype("float32")),
    )
    coefficients = draw_values(39, _FRAMES_PER_SESSION).reshape(-1, 39)
    frames = pd.DataFrame(coefficients).add_prefix("mfcc_")
    return RecordingTables(table, frames.assign(audio_hash=session_ids.repeat(_FRAMES_PER_SESSION)))


RECORDINGS = make_recordings()


def build_test_config(model_name, target):
    """Return the default TrainingConfig of a built-in model for `target`, with one thread."""
    return replace(build_config(model_name), target=target, job_count=1)


def build_user_model(class_path, target, **settings):
    """Return the Estimator and the TrainingConfig of a user's estimator on USER_FEATURES."""
    params = SimpleNamespace(**{"class": class_path}, settings=settings)
    config = TrainingConfig(params, DEFAULT_PARAMS.limits, target=target)
    return build_user_estimator("custom", USER_FEATURES, params), config


def fit_and_score(estimator, config, y, masks=(IS_TRAIN,), recordings=RECORDINGS, *, has_val=True):
    """Return the model fitted on each of `masks`, with its scores of all sessions."""
    instances = estimator.build_instances(recordings, ["a"])
    training_sets = []
    for mask in masks:
        is_train = mask[instances.session_ids]
        session_ids = instances.session_ids[is_train]
        groups = session_ids // 3
        is_val = (groups % 4 == 0) & has_val
        x = instances.x[is_train]
        training_sets.append(TrainingSet(x, y[session_ids], is_val, groups, instances.columns))
    task = create_task(config.target)
    results = []
    for fitted in estimator.fit(iter(training_sets), config):
        scores = estimator.predict_scores(fitted, instances.x)
        session_scores = average_scores_by_session(task, scores, instances.session_ids)
        results.append((fitted, session_scores[list(task.score_columns)].to_numpy()))
    return results


def compute_test_accuracy(scores, y):
    """Return the accuracy of the highest score on the sessions outside IS_TRAIN."""
    return np.mean((scores.argmax(axis=1) == y)[~IS_TRAIN])
