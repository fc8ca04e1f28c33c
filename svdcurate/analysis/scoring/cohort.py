"""A released cohort's task, split, predictions and models."""

from functools import cached_property
from typing import cast

import pandas as pd

from svdcurate.analysis.scoring.sessions import ReleasedSessions
from svdcurate.errors import ReleaseError, UsageError, format_unknown_value
from svdcurate.io.console import format_list
from svdcurate.io.tables.parquet import read_table
from svdcurate.releases.release import Release
from svdcurate.splits.summary_types import BuiltSummary, read_split_summary
lazy from svdcurate.models.stored_model import Model
lazy from svdcurate.models.tasks import Task, create_task

_DEFAULT_COHORT = "pathological"


def list_cohort_names(release: Release) -> list[str]:
    """Return the names of the cohorts of `release`, for all tasks."""
    return [*release.manifest["cohorts"], *release.manifest.get("rated_cohorts", ())]


def select_default_cohort(release: Release) -> str:
    """Return "pathological" if `release` has it, or else its only cohort."""
    names = list_cohort_names(release)
    if len(names) == 1:
        return names[0]
    if names and _DEFAULT_COHORT not in names:
        raise UsageError(
            f"Version {release.version} has several cohorts: {format_list(names)}. "
            "Select one with --cohort."
        )
    return _DEFAULT_COHORT


class ReleasedCohort(ReleasedSessions):
    """The cohort `name` of `release`."""

    def __init__(self, release: Release, name: str) -> None:
        valid_names = list_cohort_names(release)
        if name not in valid_names:
            raise UsageError(format_unknown_value("cohort", name, valid_names or ["none"]))
        super().__init__(release, name)

    @cached_property
    def task(self) -> Task:
        """The task that the cohort's models solve."""
        return create_task(self.release.get_target(self.name))

    @property
    def target_column(self) -> str:
        """The numeric column of `split` that models predict."""
        return self.task.target_column

    @cached_property
    def split(self) -> pd.DataFrame:
        """The split table, with one row per session, and `corpus` if the release is pooled."""
        split = read_table(self.release.directory / "splits" / f"{self.name}.parquet")
        if "corpus" in self.features:
            corpus_by_session = self.features.groupby("session_id")["corpus"].first()
            split["corpus"] = split["session_id"].map(corpus_by_session)
        return split

    @cached_property
    def summary(self) -> BuiltSummary:
        """The stored summary of `split`."""
        summary = read_split_summary(self.release.directory / "splits" / f"{self.name}.json")
        return cast(BuiltSummary, summary)  # the manifest lists no skipped cohort

    @property
    def utterances(self) -> list[str]:
        """The utterances that every session has."""
        return self.summary["utterances"]

    @property
    def frame_utterance(self) -> str | None:
        """The utterance that frame-level models use, or None if the cohort has none."""
        return cast(str | None, self.summary.get("frame_utterance"))

    def select_complete_sessions(self, utterance: str) -> pd.DataFrame:
        """Return the rows of `split` that a model of `utterance` is evaluated on."""
        return self.task.select_complete_sessions(self.split, self.recordings, utterance)

    @cached_property
    def predictions(self) -> pd.DataFrame | None:
        """The released models' predictions, or None for a format 1 release, which has none."""
        directory = self.task.predictions_directory
        if self.name not in self.release.list_file_stems(directory, ".parquet"):
            return None
        return read_table(self.release.directory / directory / f"{self.name}.parquet")

    def select_predictions(self, model: str, scheme: str) -> pd.DataFrame:
        """Return the predictions of `model` in `scheme`, with the columns that `score` reads."""
        rows = self.predictions
        if rows is None:
            raise ReleaseError(
                f"Version {self.release.version} contains no predictions. Use a newer release."
            )
        for column, requested_value in (("model", model), ("scheme", scheme)):
            valid_values = rows[column].unique()
            if requested_value not in valid_values:
                raise UsageError(format_unknown_value(column, requested_value, valid_values))
            rows = rows[rows[column] == requested_value]
        score_columns = list(self.task.score_columns)
        other_columns = rows.drop(columns=score_columns).filter(
            ["session_id", "repeat", "prediction"]
        )
        scores = self.task.format_scores(rows[score_columns])
        return other_columns.join(scores).reset_index(drop=True)

    def load_model(self, name: str) -> Model:
        """Load the released model `name`. Raise UsageError if the cohort has no such model."""
        valid_names = self.release.list_file_stems(f"models/{self.name}", ".safetensors")
        if not valid_names:
            raise UsageError(
                f"Version {self.release.version} has no stored model of the cohort {self.name}. "
                "Add one to run.models, run `svdcurate repro`, and release a new version."
            )
        if name not in valid_names:
            raise UsageError(format_unknown_value("released model", name, valid_names))
        return Model.load(self.release.directory / "models" / self.name / f"{name}.safetensors")
