"""Measurement of the test recordings through a simulated microphone and room."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from svdcurate.corpora.workspace_source import list_entries_by_name
from svdcurate.curation.measurement_inputs import (
    build_measurement_settings,
    select_annotated_entries,
)
from svdcurate.io.tables.parquet import read_table
from svdcurate.models.base import RecordingTables
from svdcurate.models.registry import get_declaration
from svdcurate.pipeline.training_jobs import TrainingJob
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.features.batch import WorkerConfig
lazy from svdcurate.features.cache import open_measurement_cache
lazy from svdcurate.features.table import build_frame_table, build_measurement_table


def prepare_augmentation(
    workspace: Workspace, jobs: list[TrainingJob]
) -> Callable[[TrainingJob], TrainingJob]:
    """Measure the test recordings of all `jobs` once, through the simulated channel.

    Return a function that sets a job's `augmented` to the results for its test recordings.
    """
    test_tables = [job.test_recordings for job in jobs if _supports_augmentation(job)]
    test_recordings = pd.concat([pd.DataFrame(), *test_tables])
    if test_recordings.empty or not workspace.params.source.has_audio:
        return lambda job: job
    augmented = _measure_augmented_recordings(workspace, test_recordings)
    measured_columns = augmented.table.columns.drop("audio_hash")

    def attach_augmented_tables(job: TrainingJob) -> TrainingJob:
        if not _supports_augmentation(job):
            return job
        metadata = job.test_recordings.drop(columns=measured_columns, errors="ignore")
        table = metadata.merge(augmented.table, on="audio_hash")
        frames = None
        if job.uses_frames and augmented.frames is not None:
            frames = augmented.frames[augmented.frames["audio_hash"].isin(table["audio_hash"])]
        return replace(job, augmented=RecordingTables(table, frames))

    return attach_augmented_tables


def _supports_augmentation(job: TrainingJob) -> bool:
    """Return whether `job` makes decisions from measurements. Embeddings depend on the audio."""
    uses_embeddings = "embeddings" in get_declaration(job.plug_in_name).inputs
    return job.task.makes_decisions and not uses_embeddings


def _measure_augmented_recordings(
    workspace: Workspace, recordings: pd.DataFrame
) -> RecordingTables:
    """Return the augmented features and frames, keyed by the original `audio_hash`.

    A recording that cannot be read is omitted.
    """
    params = workspace.params
    measurements = read_table(workspace.measurements_file)
    selected_rows = measurements[measurements["audio_hash"].isin(recordings["audio_hash"])]
    hashes_by_file = selected_rows.drop_duplicates("audio_hash").set_index("file")["audio_hash"]
    entries_by_name = list_entries_by_name(workspace)
    entries = select_annotated_entries(
        list(hashes_by_file.index), entries_by_name, read_table(workspace.recordings_file)
    )
    settings = replace(build_measurement_settings(params), simulate_channel=True)
    needs_frames = recordings["utterance"].isin(params.split.frame_utterances)
    hashes_with_frames = set(recordings.loc[needs_frames, "audio_hash"])
    worker_config = WorkerConfig(**params.workers.model_dump())
    rows = {}
    frames = {}
    with open_measurement_cache(workspace.cache_file, settings) as cache:
        for entry, measurement in cache.measure(entries, worker_config):
            if measurement.reason is not None:
                continue
            audio_hash = hashes_by_file[entry.name]
            rows[audio_hash] = measurement.row | {"audio_hash": audio_hash}
            if audio_hash in hashes_with_frames and measurement.frames is not None:
                frames[audio_hash] = measurement.frames
    table = build_measurement_table(list(rows.values()), list(rows), settings).drop(columns="file")
    return RecordingTables(table, build_frame_table(frames))
