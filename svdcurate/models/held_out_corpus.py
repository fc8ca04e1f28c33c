"""The evaluation of a pooled cohort on each corpus, by a model trained on the other corpora."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from svdcurate.models.folds import HELD_OUT_CORPUS, Fold, build_group_fold
from svdcurate.models.tasks.base import Metrics, ModelScores, SummaryMetrics, Task


@dataclass(frozen=True)
class CorpusFolds:
    """The fold that tests each corpus, or the reason why it has none, by the corpus's name."""

    folds: dict[str, Fold]
    unavailable: dict[str, str]

    @classmethod
    def build(cls, task: Task, split: pd.DataFrame, corpus_names: Sequence[str]) -> Self:
        """Build the folds of `corpus_names`, which are values of the column `corpus` of `split`."""
        folds = {}
        unavailable = {}
        for name in corpus_names:
            fold = build_group_fold(split, "corpus", name, HELD_OUT_CORPUS)
            if shortage := task.describe_shortage(split[fold.is_test]):
                unavailable[name] = f"it has {shortage}"
            elif shortage := task.describe_shortage(split[fold.is_train]):
                unavailable[name] = f"the other corpora have {shortage}"
            else:
                folds[name] = task.complete_validation_rows(fold, split)
        return cls(folds, unavailable)

    def score_predictions(
        self, task: Task, predictions: pd.DataFrame, seed: int
    ) -> dict[str, Metrics | None]:
        """Return the metrics of the `predictions` of these folds, by corpus in sorted order."""
        metrics: dict[str, Metrics | None] = dict.fromkeys(sorted([*self.folds, *self.unavailable]))
        for name, rows in predictions.groupby("corpus"):
            metrics[name] = task.compute_metrics(rows, seed, out_of_fold=False)
        return metrics


def summarize_held_out_corpora(task: Task, scores: ModelScores) -> SummaryMetrics:
    """Return the key `held_out_corpus` of metrics.json, or no key if the table is not pooled."""
    if "held_out_corpus" not in scores:
        return {}
    summaries = {}
    for corpus_name, metrics in scores["held_out_corpus"].items():
        if metrics is None:
            reason = scores["held_out_corpus_unavailable"].get(corpus_name)
            summaries[corpus_name] = {**dict.fromkeys(task.corpus_metrics), "reason": reason}
        else:
            summaries[corpus_name] = {name: metrics[name] for name in task.corpus_metrics}
    return {"held_out_corpus": summaries}
