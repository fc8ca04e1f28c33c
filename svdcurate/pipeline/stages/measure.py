"""The step that measures every indexed recording, and each paired EGG that may be swapped."""

import logging
from itertools import islice
from typing import Any

import pandas as pd

from svdcurate.corpora.workspace_source import list_entries_by_name
from svdcurate.curation.corrections.decisions import append_trimmed_rows
from svdcurate.curation.exclusions import get_egg_files_to_measure, get_voice_files_to_measure
from svdcurate.curation.measurement_inputs import (
    build_measurement_settings,
    select_annotated_entries,
)
from svdcurate.errors import SourceError
from svdcurate.features.registry import FEATURE_GROUPS, get_pipeline_groups
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.console import pluralize
from svdcurate.io.fingerprint import compute_package_fingerprint
from svdcurate.io.tables.metadata import EngineInfo, TableMetadata
from svdcurate.io.tables.parquet import (
    compute_content_hash,
    read_table,
    read_table_metadata,
    write_table,
)
from svdcurate.pipeline.input_hashes import compute_frame_hashes
from svdcurate.pipeline.output_store import StoreNamespace, compute_store_key, open_output_store
from svdcurate.pipeline.retries import read_attempt_id, record_failed_reads
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.features.batch import WorkerConfig
lazy from svdcurate.features.cache import MeasurementCache, open_measurement_cache
lazy from svdcurate.features.table import build_frame_table, build_measurement_table

logger = logging.getLogger(__name__)

# The manifest's columns on which the measurements depend.
_INPUT_COLUMNS = [
    "file", "egg_file", "session_id", "utterance", "fault", "swap", "erratum",
    "erratum_duration_s", "synthetic", "sex", "trim_start_s", "trim_end_s", "pitch_range",
]  # fmt: skip
_ROWS_PER_CHUNK = 2000  # a row needs ten times more memory as a dict than in a table


def run_step(workspace: Workspace) -> None:
    """Write the tables of measurements and MFCC frames, or restore those of the same inputs."""
    params = workspace.params
    recordings = read_table(workspace.recordings_file)
    sex_by_session = read_table(workspace.sessions_file).set_index("session_id")["sex"]
    recordings["sex"] = recordings["session_id"].map(sex_by_session)
    entries = list_entries_by_name(workspace)
    key = compute_store_key(
        compute_package_fingerprint(),
        [FEATURE_GROUPS.compute_fingerprint(name) for name in get_pipeline_groups()],
        params.measure,
        params.split.frame_utterances,
        [(entry.name, entry.signature) for entry in entries.values()],
        read_attempt_id(workspace),
        compute_content_hash(recordings[_INPUT_COLUMNS]),
        get_voice_files_to_measure(recordings),
        [workspace.load_schema(name) for name in ("measurements", "frames")],
    )
    with open_output_store(workspace, StoreNamespace.MEASURED_TABLES) as store:
        if store.restore_files(key, workspace.measurements_file.parent):
            logger.info("The measurements are up to date.")
            return
        _measure_recordings(workspace, recordings, entries)
        store.prune_unused([])  # before saving, so that SQLite reuses the freed pages
        store.save_files(key, [workspace.measurements_file, workspace.frames_file])


def _measure_recordings(
    workspace: Workspace, recordings: pd.DataFrame, entries: dict[str, FileEntry]
) -> None:
    """Measure the voice files, then the EGG files that their results select, and write both."""
    params = workspace.params
    settings = build_measurement_settings(params)
    needs_frames = recordings["utterance"].isin(params.split.frame_utterances)
    frame_recordings = append_trimmed_rows(recordings[needs_frames])
    files_with_frames = {*frame_recordings["file"], *frame_recordings["egg_file"]}
    frames_by_hash: dict[str, Any] = {}

    def measure_files(cache: MeasurementCache, files: list[str]) -> list[pd.DataFrame]:
        selected_entries = select_annotated_entries(files, entries, recordings)
        results = cache.measure(selected_entries, WorkerConfig(**params.workers.model_dump()))
        tables = []
        while chunk := list(islice(results, _ROWS_PER_CHUNK)):
            for entry, measurement in chunk:
                if entry.name in files_with_frames and measurement.frames is not None:
                    frames_by_hash[measurement.row["audio_hash"]] = measurement.frames
            rows = [measurement.row for _, measurement in chunk]
            names = [entry.name for entry, _ in chunk]
            tables.append(build_measurement_table(rows, names, settings))
        return tables

    voice_files = get_voice_files_to_measure(recordings)
    if not voice_files:
        raise SourceError(
            "No recording is usable: each is withdrawn, or has a `fault` in "
            f"{workspace.recordings_file}."
        )
    with open_measurement_cache(workspace.cache_file, settings) as cache:
        table = pd.concat(measure_files(cache, voice_files))
        egg_files = get_egg_files_to_measure(recordings, table)
        table = pd.concat([table, *measure_files(cache, egg_files)])

    engine = EngineInfo(
        code=settings.engine_fingerprint,
        pitch_range=params.measure.pitch_range,
        uncut=params.measure.uncut,
    )
    synthetic = read_table_metadata(workspace.recordings_file)["synthetic"]
    metadata = TableMetadata(synthetic=synthetic, engine=engine)
    measurements_schema = workspace.load_schema("measurements")
    write_table(table, workspace.measurements_file, measurements_schema, **metadata)
    frame_table = build_frame_table(frames_by_hash)
    metadata["frame_hashes"] = compute_frame_hashes(frame_table)
    write_table(frame_table, workspace.frames_file, workspace.load_schema("frames"), **metadata)
    record_failed_reads(workspace, workspace.measurements_file)
    cached_count = len(table) - cache.measured_count
    logger.info(
        f"Measured {pluralize(cache.measured_count, 'file')}, and took {cached_count:,} from the "
        "cache."
    )
