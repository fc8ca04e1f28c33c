"""Compare the CPU time of fitting each estimator on two and on three classes of synthetic rows."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.common import measure_cpu_seconds, print_table
from svdcurate.features.groups import room
from svdcurate.models.base import RecordingTables, TrainingConfig, TrainingSet, get_estimator
from svdcurate.models.estimators.timbre import FEATURE_BLOCKS
from svdcurate.models.registry import get_declaration
from svdcurate.models.target import Target
from svdcurate.workspace.params import LimitParams

MODEL_NAMES = ("age_sex", "date", "room", "mlp", "lstm", "gmm", "svm", "timbre", "embedding")
SESSIONS_PER_CLASS = 150
FRAMES_PER_SESSION = 100
FOLD_COUNT = 5
CLASS_OFFSET = 0.1  # between consecutive classes, in inputs that are uniform on an interval of 1


def create_recordings(labels, rng):
    """Return a recording per label, whose inputs overlap between the classes."""

    def draw_values(*shape):
        return (rng.uniform(1, 2, (*shape, len(labels))) + CLASS_OFFSET * labels).T

    voice_features = [name for names in FEATURE_BLOCKS.values() for name in names]
    features = ["f0_sd_hz", "autocorrelation", *room.GROUP.columns, *voice_features]
    session_ids = np.arange(len(labels))
    table = pd.DataFrame(draw_values(len(features)), columns=features).assign(
        session_id=session_ids,
        audio_hash=session_ids,
        utterance="a",
        sex=rng.choice(["female", "male"], len(labels)),
        age=30 * draw_values(),
        recording_date=np.datetime_as_string((9000 * draw_values()).astype("datetime64[D]")),
        embedding=list(draw_values(1536, 6)),
    )
    frames = pd.DataFrame(draw_values(39, FRAMES_PER_SESSION).reshape(-1, 39)).add_prefix("mfcc_")
    return RecordingTables(table, frames.assign(audio_hash=session_ids.repeat(FRAMES_PER_SESSION)))


def measure_fit_seconds(name, class_count, rng):
    """Return the CPU time of fitting the model `name` on every fold."""
    labels = np.tile(np.arange(class_count), SESSIONS_PER_CLASS)
    estimator = get_estimator(name, "multiclass")
    instances = estimator.build_instances(create_recordings(labels, rng), ["a"])
    groups = instances.session_ids // class_count
    training_sets = []
    for fold in range(FOLD_COUNT):
        is_train = groups % FOLD_COUNT != fold
        is_val = groups[is_train] % FOLD_COUNT == (fold + 1) % FOLD_COUNT
        y = labels[instances.session_ids[is_train]]
        training_sets.append(
            TrainingSet(instances.x[is_train], y, is_val, groups[is_train], instances.columns)
        )
    target = Target("multiclass", tuple(map(str, range(class_count))))
    config = TrainingConfig(get_declaration(name).settings(), LimitParams(), 0, 1, target)
    return measure_cpu_seconds(partial(estimator.fit, training_sets, config))


def main():
    """Print each estimator's time for two and for three classes of equal size."""
    rng = np.random.default_rng(0)
    rows = []
    for name in MODEL_NAMES:
        measure_fit_seconds(name, 2, rng)  # excludes lazy imports from the timing
        two_class_seconds = measure_fit_seconds(name, 2, rng)
        three_class_seconds = measure_fit_seconds(name, 3, rng)
        ratio = three_class_seconds / two_class_seconds
        rows.append(
            (name, f"{two_class_seconds:.2f}", f"{three_class_seconds:.2f}", f"{ratio:.1f}")
        )
    title = f"CPU time of {FOLD_COUNT} folds, on {SESSIONS_PER_CLASS} SYNTHETIC sessions per class"
    print_table(title, ("Model", "Two classes, s", "Three classes, s", "Ratio"), rows)
