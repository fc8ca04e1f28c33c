"""Test data and training shortcuts that the tests of `svdcurate.models` share."""

import numpy as np
import pandas as pd

from svdcurate.models.base import RecordingTables, TrainingConfig, get_estimator
from svdcurate.models.cross_validation import cross_validate
from svdcurate.models.estimators.timbre import FEATURE_BLOCKS
from svdcurate.models.registry import get_declaration, get_plug_in_name, load_declarations
from svdcurate.models.settings import get_model_settings
from svdcurate.models.tasks import BINARY_TASK
from tests.support.helpers import DEFAULT_PARAMS, read_output_table

# The default models. "site" and "corpus" are omitted, because the demo has only one of each.
MODEL_NAMES = [
    name
    for plug_in_name in DEFAULT_PARAMS.run.models
    for name in load_declarations()[plug_in_name].names
    if name not in ("site", "corpus")
]


def build_config(model_name):
    """Return the default TrainingConfig of a built-in model."""
    settings = get_model_settings(DEFAULT_PARAMS, get_plug_in_name(model_name))
    return TrainingConfig(settings, DEFAULT_PARAMS.limits, seed=0)


def read_features_with_dates(root):
    """Return the curated feature table of the workspace `root`, with `recording_date`."""
    dates = read_output_table(root, "index/sessions")[["session_id", "recording_date"]]
    return read_output_table(root, "cured/features").merge(dates)


def load_instances_and_split(root, model_name):
    """Return a model's instances for the utterance a_n, and the split of "pathological"."""
    frames = None
    if "frames" in get_declaration(model_name).inputs:
        frames = read_output_table(root, "measured/frames")
    recordings = RecordingTables(read_features_with_dates(root), frames)
    instances = get_estimator(model_name).build_instances(recordings, ["a_n"])
    return instances, read_output_table(root, "splits/pathological")


def cross_validate_model(model_name, instances, split, folds):
    """Cross-validate a built-in classifier with its default settings."""
    estimator = get_estimator(model_name)
    return cross_validate(BINARY_TASK, estimator, instances, split, folds, build_config(model_name))


def make_blobs(seed, row_count=200):
    """Return `x` and `y` of two Gaussian classes whose means differ by 1 in three features."""
    rng = np.random.default_rng(seed)
    y = np.arange(row_count) % 2
    return rng.normal(size=(row_count, 3)) + y[:, None], y


def make_confounded_cohort():
    """Return 48 sessions with string ids, whose classes differ in age, date, site and features."""
    indices = np.arange(48)
    pair_indices = indices // 2
    labels = indices % 2
    speaker_ids = pd.Series(indices).map("p{}".format)
    feature_names = ["f0_sd_hz", *(name for names in FEATURE_BLOCKS.values() for name in names)]
    values = np.random.default_rng(0).uniform(1, 2, (48, len(feature_names))) + labels[:, None]
    metadata = {
        "session_id": speaker_ids + "-1",
        "speaker_id": speaker_ids,
        "pair_id": speaker_ids[pair_indices].to_numpy(),
        "label": labels,
        "utterance": "a",
        "split": np.array(["train", "train", "val", "test"])[pair_indices % 4],
        "fold_0": pair_indices % 3,
        "sex": np.where(indices % 4 < 2, "female", "male"),
        "age": 30.0 + 20 * labels,
        "recording_date": np.where(labels, "2020-01-01", "2010-01-01"),
        "site": np.where(labels, "A", "B"),
    }
    return pd.DataFrame(values, columns=feature_names).assign(**metadata)
