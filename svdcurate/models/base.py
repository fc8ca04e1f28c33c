"""The interface of an estimator, and the data that it is trained on.

An estimator converts a session to one or more instances (a feature vector, a recording or a frame)
and scores each. A session's score is their mean, and the task converts it to a prediction.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

lazy import numpy as np
lazy import pandas as pd
lazy from joblib import Parallel, delayed
lazy from numpy.typing import NDArray
lazy from threadpoolctl import threadpool_limits

from svdcurate.models.registry import MODELS, get_plug_in_name
from svdcurate.models.target import BINARY_TARGET, TARGET_KINDS, Target, TargetKind
lazy from svdcurate.curation.outliers.fences import Limits

# A dataclass evaluates its annotations. The aliases keep the imports above lazy.
type Array = NDArray[Any]
type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]
type Table = pd.DataFrame
type OutlierLimits = Limits


@dataclass(frozen=True)
class RecordingTables:
    """Rows of the curated feature table, and the table of their MFCC frames."""

    table: Table
    frames: Table | None = None


@dataclass(frozen=True)
class Instances:
    """An estimator's input array, with the session of each row and the name of each column."""

    x: Array
    session_ids: Array
    columns: Sequence[str]


@dataclass(frozen=True)
class TrainingSet:
    """The instances and targets of one fold's training rows, which include no test row."""

    x: Array
    y: Array  # a class index, or a rating
    is_val: BoolArray  # for early stopping; other estimators train on these rows too
    groups: IntArray  # rows of one group are in the same fold of any inner split
    columns: Sequence[str]


@dataclass(frozen=True)
class TrainingConfig:
    """The settings that all folds of one model share."""

    settings: Any = None  # the model's section of params.yaml
    limits: Any = None  # the `limits` section of params.yaml
    seed: int = 0
    job_count: int = 0  # 0 uses all cores
    target: Target = BINARY_TARGET


@dataclass(frozen=True)
class FittedModel:
    """The parameters of a model, its outlier limits, and its selected hyperparameters."""

    arrays: dict[str, Array]
    limits: OutlierLimits | None = None
    choices: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Estimator:
    """The functions that build instances, fit a model per training set, and score instances.

    Attributes
    ----------
    covariates
        The session metadata columns that it uses, such as "sex". Their values may be null.
    scores_each_recording
        Whether it can score any single one of its utterances, with or without the covariates.
    feature_groups
        The feature groups that `predict` must compute for it. None means all in the curated table.
    targets
        The kinds of target that it supports, if they are fewer than its plug-in declares.
    outputs_probabilities
        Whether its scores of classes are probabilities, whose calibration can be evaluated.
    """

    build_instances: Callable[[RecordingTables, Sequence[str]], Instances]
    fit: Callable[[Iterable[TrainingSet], TrainingConfig], list[FittedModel]]
    score: Callable[[FittedModel, Array], Array]
    covariates: tuple[str, ...] = ()
    scores_each_recording: bool = False
    feature_groups: tuple[str, ...] | None = None
    targets: tuple[TargetKind, ...] = TARGET_KINDS
    outputs_probabilities: bool = False

    def predict_scores(self, fitted: FittedModel, x: Array) -> Array:
        """Return the scores of `x` with shape (n, k). `score` may return shape (n,) if k is 1."""
        return np.column_stack([self.score(fitted, x)])


@cache
def get_estimator(name: str, target_kind: TargetKind = "binary") -> Estimator:
    """Return the estimator of the built-in model `name` for `target_kind`.

    It is the module's `NAME_KIND`, such as `REFERENCE_RATING`, or else its `NAME`.
    """
    module = MODELS.load_module(get_plug_in_name(name))
    return getattr(module, f"{name}_{target_kind}".upper(), None) or getattr(module, name.upper())


def describe_uninformative_covariates(estimator: Estimator, sessions: pd.DataFrame) -> str | None:
    """Return the reason to skip `estimator` if all its covariates are null or constant.

    Return None if it has no covariates, or if one of them varies in `sessions`.
    """
    distinct_counts = sessions.reindex(columns=estimator.covariates).nunique()
    if distinct_counts.empty or distinct_counts.max() > 1:
        return None
    reasons = []
    for covariate, distinct_count in distinct_counts.items():
        label = covariate.replace("_", " ")
        if covariate == "corpus":  # it is null unless corpora are pooled
            reasons.append("there is only one corpus")
        elif distinct_count:
            reasons.append(f"the {label} is the same wherever it is known")
        else:
            reasons.append(f"no {label} is known")
    return ", and ".join(reasons)


def encode_sex(sex: pd.Series) -> pd.Series:
    """Return 0 for "female", 1 for "male", and 0.5 where `sex` is null."""
    return sex.map({"female": 0.0, "male": 1.0}).astype("float64").fillna(0.5)


def fit_models_in_parallel(
    fit_model: Callable[[TrainingSet], FittedModel],
    training_sets: Iterable[TrainingSet],
    job_count: int,
) -> list[FittedModel]:
    """Call `fit_model` on each training set in `job_count` threads. 0 uses all cores.

    BLAS is limited to one thread, so floating-point sums do not depend on the number of cores.
    """
    with threadpool_limits(1):
        parallel = Parallel(
            n_jobs=job_count or -1, backend="threading", pre_dispatch="n_jobs", batch_size=1
        )
        return parallel(delayed(fit_model)(training_set) for training_set in training_sets)
