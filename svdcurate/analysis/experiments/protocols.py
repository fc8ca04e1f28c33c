"""The inputs of an experiment, and its splits by the default and by the papers' protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from svdcurate.corpora.labels import LabelSet
from svdcurate.io.types import JsonObject
from svdcurate.models.base import RecordingTables, TrainingConfig
from svdcurate.splits.assignment import draw_subsets
from svdcurate.splits.build import CohortSplit, build_split
from svdcurate.splits.cohorts import describe_unreleased_input, select_cohort_candidates
from svdcurate.splits.summary_types import ClassSummary
from svdcurate.workspace.params import CohortParams, Params

PAPER_PROTOCOL = "paper_protocol_optimistic"
DEFAULT_PROTOCOL = "default_protocol"


@dataclass(frozen=True)
class ExperimentInputs:
    """The curated data and the parameters that an experiment runs on."""

    recordings: RecordingTables  # without duplicate recordings
    sessions: pd.DataFrame
    labels: LabelSet
    split_assignment: pd.DataFrame
    params: Params

    def build_training_config(self, settings: Any) -> TrainingConfig:
        """Combine a model's `settings` with the workspace's limits, seed and worker count."""
        return TrainingConfig(
            settings, self.params.limits, self.params.seed, self.params.workers.jobs
        )

    def build_default_split(
        self, rule: CohortParams, utterances: Sequence[Sequence[str]] | None = None
    ) -> CohortSplit:
        """Return the split that the pipeline would build for the cohort `rule`."""
        reason = describe_unreleased_input(rule, self.params.split)
        if reason and not self.params.source.has_audio:
            return CohortSplit.create_skipped(reason)
        candidates = select_cohort_candidates(self.sessions, self.labels, rule, self.params.split)
        return build_split(
            candidates,
            self.recordings.table,
            self.split_assignment,
            self.params.split,
            self.params.seed,
            utterances,
        )

    def build_paper_split(
        self, rule: CohortParams, utterances: list[str], *, balance: str
    ) -> pd.DataFrame:
        """Return the split table of the cohort `rule` by the papers' protocol.

        Controls are not matched. Each session is treated as a separate subject, so a speaker can
        be in several subsets.
        """
        split_params = self.params.split.model_copy(update={"balance": balance, "min_age": 0})
        recordings = self.recordings.table
        is_selected = recordings["utterance"].isin(utterances)
        recording_counts = recordings.loc[is_selected, "session_id"].value_counts()
        candidates = select_cohort_candidates(self.sessions, self.labels, rule, split_params)
        is_complete = candidates["session_id"].map(recording_counts) == len(utterances)
        subjects = candidates[candidates["left_out"].isna() & is_complete]
        subjects = subjects.assign(speaker_id=subjects["session_id"])
        subsets = self.assign_paper_subsets(subjects)
        assignment = subsets.rename_axis("speaker_id").reset_index(name="split")
        split = build_split(
            subjects, recordings, assignment, split_params, self.params.seed, [utterances]
        )
        return split.table

    def assign_paper_subsets(self, subjects: pd.DataFrame) -> pd.Series:
        """Return a random subset per `speaker_id`, stratified only by class. It is not stored."""
        strata = subjects.assign(sex="", age=0, pathologies="", healthy=subjects["label"] == 0)
        return draw_subsets(strata, self.params.split.shares, self.params.seed)


@dataclass(frozen=True)
class ExperimentResult:
    """The scores of an experiment, and notes on its protocol and cohorts."""

    table: pd.DataFrame
    notes: list[str]


def get_experiment_settings(params: Params) -> JsonObject:
    """Return the parameters that an experiment's results depend on."""
    return params.model_dump(include={"seed": True, "split": True, "models": {"mlp", "lstm"}})


def describe_input(cohort: str, summary: ClassSummary, *, as_in_paper: bool) -> str:
    """Return a sentence on the utterances and class sizes of `cohort`."""
    case_count = summary["after_balancing"]["cases"]["speakers"]
    control_count = summary["after_balancing"]["controls"]["speakers"]
    text = f"{cohort}: {' '.join(summary['utterances'])}"
    if not as_in_paper:
        text += ", a REDUCED INPUT, for lack of the full one"
    text += f"; {case_count} cases and {control_count} controls by the default protocol"
    if summary["exploratory"]:
        text += " (exploratory)"
    return f"{text}."
