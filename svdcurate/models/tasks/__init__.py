"""The prediction tasks. `base.Task` is the protocol, and `get_task` selects a cohort's task."""

from collections.abc import Callable

from svdcurate.models.target import BINARY_TARGET, Target, TargetKind
from svdcurate.models.tasks.base import Task
from svdcurate.models.tasks.binary import BinaryClassification
from svdcurate.models.tasks.multiclass import MulticlassClassification
from svdcurate.models.tasks.rating import RatingRegression
from svdcurate.workspace.params import CohortParams

__all__ = ["BINARY_TASK", "Task", "create_task", "get_task"]

BINARY_TASK = BinaryClassification(BINARY_TARGET)

_TASK_CLASSES: dict[TargetKind, Callable[[Target], Task]] = {
    "binary": BinaryClassification,
    "multiclass": MulticlassClassification,
    "rating": RatingRegression,
}


def create_task(target: Target) -> Task:
    """Return the task that predicts `target`."""
    return _TASK_CLASSES[target.kind](target)


def get_task(cohort_params: CohortParams) -> Task:
    """Return the task that a section of `cohorts` in params.yaml defines."""
    if cohort_params.rating:
        return create_task(Target("rating", rating=cohort_params.rating))
    if cohort_params.classes:
        return create_task(Target("multiclass", tuple(cohort_params.class_names)))
    return BINARY_TASK
