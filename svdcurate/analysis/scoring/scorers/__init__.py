"""What `score` does differently for each task. `base.Scorer` is the interface."""

from svdcurate.analysis.scoring.cohort import ReleasedCohort
from svdcurate.analysis.scoring.scorers.base import Scorer
from svdcurate.analysis.scoring.scorers.binary import BinaryScorer
from svdcurate.analysis.scoring.scorers.multiclass import MulticlassScorer
from svdcurate.analysis.scoring.scorers.rating import RatingScorer
from svdcurate.models.target import TargetKind

__all__ = ["SCORER_CLASSES", "Scorer", "create_scorer"]

SCORER_CLASSES: dict[TargetKind, type[Scorer]] = {
    "binary": BinaryScorer,
    "multiclass": MulticlassScorer,
    "rating": RatingScorer,
}


def create_scorer(cohort: ReleasedCohort) -> Scorer:
    """Return the scorer for the task of `cohort`."""
    return SCORER_CLASSES[cohort.task.target.kind](cohort)
