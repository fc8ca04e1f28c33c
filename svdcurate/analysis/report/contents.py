"""The input data of the dataset report."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import pandas as pd

from svdcurate.analysis.describe.tables import build_paper_tables
from svdcurate.analysis.visits.data import select_main_utterance
from svdcurate.corpora.info import CorpusInfo
from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.curation.outliers.screening import ScreeningLimits
from svdcurate.io.tables.metadata import StoredTableMetadata
from svdcurate.io.tables.schema import TableSchema
from svdcurate.models.metrics.calibration import Calibration
from svdcurate.models.tasks.binary import ClassifierScores
from svdcurate.models.tasks.multiclass import MulticlassScores
from svdcurate.models.tasks.rating import RegressorScores
from svdcurate.models.transfer import ReleaseTransfer
from svdcurate.splits.summary_types import ClassSummary, RatingSummary, SubsetsSummary
from svdcurate.workspace.params import Params

type ClassScores = ClassifierScores | MulticlassScores


@dataclass(frozen=True)
class CohortReportData:
    """The split and the classifier scores of a cohort with two or more classes."""

    split: pd.DataFrame
    summary: ClassSummary
    models: dict[str, ClassScores]
    unavailable: dict[str, str]  # for each model that was not trained, the reason

    @property
    def is_binary(self) -> bool:
        """Whether it has cases and controls, and not named classes."""
        return "classes" not in self.summary

    @property
    def class_names(self) -> list[str]:
        """The name of each value of `label`."""
        return self.summary.get("classes", ["controls", "cases"])

    @property
    def chance_uar(self) -> float:
        """The expected UAR of a model that has no information on the class."""
        return 1 / len(self.class_names)

    @property
    def binary_models(self) -> dict[str, ClassifierScores]:
        """The `models`, which have ROC curves and room metrics, if the cohort is binary."""
        return cast(dict[str, ClassifierScores], self.models) if self.is_binary else {}

    @property
    def calibrations(self) -> dict[str, Calibration]:
        """The calibration of each model whose scores are probabilities."""
        return {
            name: scores["calibration"]
            for name, scores in self.models.items()
            if "calibration" in scores
        }


@dataclass(frozen=True)
class RatingReportData:
    """The regressor scores of a cohort with a rating."""

    summary: RatingSummary
    models: dict[str, RegressorScores]
    unavailable: dict[str, str]  # for each model that was not trained, the reason
    predictions: dict[str, pd.DataFrame]  # by model, out of fold


@dataclass(frozen=True)
class ExperimentReportData:
    """The results of a replicated experiment."""

    grid: pd.DataFrame  # all results
    display_table: pd.DataFrame  # the results that the paper reports, in its layout
    notes: list[str]


@dataclass(frozen=True)
class ReportData:
    """The pipeline outputs that the dataset report and the methods section describe."""

    params: Params
    corpus: CorpusInfo
    schema: TableSchema
    provenance: StoredTableMetadata  # metadata of the curated table
    curated: pd.DataFrame
    exclusions: pd.DataFrame
    decisions: pd.DataFrame  # the columns `healthy` and `decisions` of every indexed recording
    skipped_files: pd.DataFrame
    sessions: pd.DataFrame  # all sessions in the metadata; the report shows only counts
    screening: ScreeningLimits
    assignment_summary: SubsetsSummary
    cohorts: dict[str, CohortReportData]
    ratings: dict[str, RatingReportData]
    tested_on: dict[str, ReleaseTransfer]  # the scores on each external release
    skipped_cohorts: dict[str, str]  # the reason, by cohort
    experiments: dict[str, ExperimentReportData]
    outdated_experiments: list[str]

    @cached_property
    def recordings(self) -> pd.DataFrame:
        """The curated table without duplicate recordings."""
        return drop_duplicate_recordings(self.curated)

    @cached_property
    def paper_tables(self) -> dict[str, pd.DataFrame]:
        """The tables of `describe`, for all speakers."""
        return build_paper_tables(self.curated)

    @cached_property
    def main_recordings(self) -> pd.DataFrame:
        """The `recordings` of the utterance that `select_main_utterance` returns."""
        utterance = select_main_utterance(self.recordings["utterance"])
        return self.recordings[self.recordings["utterance"] == utterance]

    @cached_property
    def classifier_names(self) -> list[str]:
        """The names of the classifiers that were trained on any cohort."""
        names = [name for cohort in self.cohorts.values() for name in cohort.models]
        return list(dict.fromkeys(names))

    @property
    def corpus_names(self) -> list[str]:
        """The names of the pooled corpora, or an empty list for a single corpus."""
        return list(self.corpus.members)

    @property
    def credits(self) -> list[str]:
        """The citations of the source releases and of their corpora."""
        credits = [member["credit"] for member in self.corpus.members.values()]
        distinct_credits = dict.fromkeys(credits or [self.corpus.credit])
        return [*self.corpus.source_credits, *filter(None, distinct_credits)]
