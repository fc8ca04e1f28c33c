"""The inputs for training one plug-in on one cohort, and the key of its stored results."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.features.registry import select_model_inputs
from svdcurate.io.files import read_json
from svdcurate.io.tables.parquet import read_table, read_table_metadata
from svdcurate.models.base import (
    RecordingTables,
)
from svdcurate.models.embeddings.extraction import extract_embeddings
from svdcurate.models.registry import get_declaration
from svdcurate.models.settings import get_model_settings
from svdcurate.models.tasks import Task, get_task
from svdcurate.pipeline.input_hashes import compute_frame_hashes, compute_table_hash
from svdcurate.pipeline.model_fingerprints import compute_model_fingerprint
from svdcurate.pipeline.output_store import compute_store_key
from svdcurate.pipeline.release_source.models import find_unavailable_results
from svdcurate.workspace.paths import Workspace

# The columns for the models that declare the input `sessions`.
_SESSION_COLUMNS = ["recording_date", "site", "corpus"]


@dataclass(frozen=True)
class TrainingJob:
    """The inputs for training one plug-in on one cohort. MFCC frames are loaded later.

    Attributes
    ----------
    scores_header
        The keys of scores.json that describe the cohort.
    unmatched
        The sessions outside `split` that the holdout model scores too.
    table
        The curated recordings of `split` and `unmatched`.
    unavailable
        The reason for each model or metric whose input a source release lacks.
    corpus_names
        The corpora of a pooled table. It is empty if the table is not pooled.
    augmented
        The test recordings measured through the simulated channel.
    """

    task: Task
    cohort: str
    plug_in_name: str
    scores_header: dict[str, Any]
    utterances: list[str]
    split: pd.DataFrame
    unmatched: pd.DataFrame
    table: pd.DataFrame
    unavailable: dict[str, str]
    corpus_names: list[str]
    augmented: RecordingTables | None = None

    @property
    def uses_frames(self) -> bool:
        """Whether the plug-in's instances are MFCC frames."""
        return "frames" in get_declaration(self.plug_in_name).inputs

    @property
    def test_recordings(self) -> pd.DataFrame:
        """The rows of `table` whose session is in the test subset."""
        test_session_ids = self.split.loc[self.split["split"] == "test", "session_id"]
        return self.table[self.table["session_id"].isin(test_session_ids)]


@dataclass
class WorkspaceTables:
    """A workspace's tables, read once for all cohorts and models."""

    workspace: Workspace

    @cached_property
    def sessions(self) -> pd.DataFrame:
        """The manifest's table of sessions."""
        return read_table(self.workspace.sessions_file)

    @cached_property
    def corpus_names(self) -> list[str]:
        """The names of the pooled corpora, or an empty list if there is only one corpus."""
        names = sorted(set(self.sessions.get("corpus", [])))
        return names if len(names) > 1 else []

    @cached_property
    def recordings(self) -> pd.DataFrame:
        """The curated feature table, without duplicate recordings and _SESSION_COLUMNS."""
        recordings = drop_duplicate_recordings(read_table(self.workspace.features_file))
        return recordings.drop(columns=_SESSION_COLUMNS, errors="ignore")

    @cached_property
    def frame_hashes(self) -> dict[str, str]:
        """The content hash of each recording's MFCC frames, by `audio_hash`."""
        return read_table_metadata(self.workspace.frames_file)["frame_hashes"]

    def compute_job_key(self, job: TrainingJob) -> str:
        """Return the key of the stored results of `job`: a hash of its code, settings and data."""
        params = self.workspace.params
        tables = [job.split, job.unmatched, job.table]
        frame_hashes: list[str | None] = []
        if job.uses_frames and job.utterances:
            frame_hashes += map(self.frame_hashes.get, job.table["audio_hash"])
        if job.augmented is not None:
            tables.append(job.augmented.table)
            if job.augmented.frames is not None:
                frame_hashes += compute_frame_hashes(job.augmented.frames).values()
        return compute_store_key(
            job.plug_in_name,
            compute_model_fingerprint(self.workspace, job.plug_in_name),
            get_model_settings(params, job.plug_in_name).model_dump_json(),
            params.seed,
            params.limits.model_dump(exclude={"measures", "reuse"}),
            self.workspace.load_schema(job.task.predictions_schema),
            select_model_inputs(self.workspace.load_schema("features").columns),
            job.task.target,
            job.corpus_names,
            job.scores_header,
            job.unavailable,
            job.utterances,
            frame_hashes,
            *map(compute_table_hash, tables),
        )

    def build_job(self, cohort: str, plug_in_name: str) -> TrainingJob:
        """Return the job that trains the models of `plug_in_name` on `cohort`."""
        task = get_task(self.workspace.params.cohorts[cohort])
        summary = read_json(self.workspace.get_split_summary_file(cohort))
        declaration = get_declaration(plug_in_name)
        scores_header = task.describe_target(summary)
        scores_header |= {key: summary.get(key) for key in ("skipped", "synthetic", "exploratory")}
        utterances = summary.get("utterances", [])
        if declaration.uses_frame_utterance:
            frame_utterance = summary.get("frame_utterance")
            utterances = [frame_utterance] if frame_utterance else []
        if task.target.kind not in declaration.targets:
            utterances = []

        id_columns = ["session_id", "corpus"] if self.corpus_names else ["session_id"]
        split = read_table(self.workspace.get_split_file(cohort))
        split = split.merge(self.sessions[[*id_columns, *task.fold_columns]])
        unmatched = task.select_unmatched_sessions(
            summary, self.sessions[[*id_columns, "speaker_id", "sex", "age"]]
        )
        session_ids = [*split["session_id"], *unmatched["session_id"]]
        is_in_cohort = self.recordings["session_id"].isin(session_ids)
        table = self.recordings[is_in_cohort & self.recordings["utterance"].isin(utterances)]
        if "sessions" in declaration.inputs:
            table = table.merge(self.sessions.reindex(columns=["session_id", *_SESSION_COLUMNS]))
        unavailable = {}
        if task.target.kind in declaration.targets:
            unavailable = find_unavailable_results(
                self.workspace, plug_in_name, task, RecordingTables(table), utterances
            )
        if unavailable.keys() >= set(declaration.names):
            utterances = []
        if declaration.uses_frame_utterance and utterances:
            split = task.select_complete_sessions(split, table, utterances[0])
        return TrainingJob(
            task,
            cohort,
            plug_in_name,
            scores_header,
            utterances,
            split,
            unmatched,
            table,
            unavailable,
            self.corpus_names,
        )


def attach_embeddings(job: TrainingJob, workspace: Workspace) -> TrainingJob:
    """Return `job` with the column `embedding`, for the sessions that are complete with it."""
    if not job.utterances:
        return job
    audio_hashes = job.table["audio_hash"]
    embeddings = extract_embeddings(workspace, audio_hashes)
    table = job.table[audio_hashes.isin(embeddings)]
    table = table.assign(embedding=[embeddings[audio_hash] for audio_hash in table["audio_hash"]])
    split = job.task.select_complete_sessions(job.split, table, job.utterances[0])
    utterances = job.utterances if job.task.has_enough_speakers(split) else []
    return replace(job, table=table, split=split, utterances=utterances)
