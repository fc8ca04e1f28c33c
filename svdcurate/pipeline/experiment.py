"""Replication of a paper's experiment. It is not a DVC stage, because most users never run it."""

import logging
from importlib import import_module

import pandas as pd

from svdcurate.analysis.experiments.protocols import ExperimentInputs, get_experiment_settings
from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.workspace_source import require_audio
from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.curation.workspace_query import require_current_manifest
from svdcurate.errors import TableError, UsageError, format_unknown_value
from svdcurate.io.tables.export import export_table
from svdcurate.io.tables.parquet import read_table, read_table_metadata, write_table
from svdcurate.models.base import RecordingTables
from svdcurate.workspace.paths import EXPERIMENTS, Workspace

logger = logging.getLogger(__name__)


def run_experiment(workspace: Workspace, name: str) -> pd.DataFrame:
    """Write all results of the experiment `name`, and return them in the paper's layout."""
    if name not in EXPERIMENTS:
        raise UsageError(format_unknown_value("experiment", name, EXPERIMENTS))
    if name == "amara":
        require_audio(workspace, "The experiment amara, which uses MFCC frames,")
    experiment = import_module(f"svdcurate.analysis.experiments.{name}")
    path = workspace.get_experiment_file(name)
    csv_path = path.with_suffix(".csv")
    with workspace.acquire_lock():
        require_current_manifest(workspace)
        metadata = read_table_metadata(workspace.features_file)
        corpus = CorpusInfo.load(workspace.corpus_file)
        if not metadata["labels_complete"]:
            raise TableError(
                "The papers' cohorts require sessions with a single diagnosis, and "
                f"{corpus.incomplete_labels_message}."
            )
        frames = read_table(workspace.frames_file) if name == "amara" else None
        features = drop_duplicate_recordings(read_table(workspace.features_file))
        split_assignment = read_table(workspace.split_assignment_file)
        inputs = ExperimentInputs(
            RecordingTables(features, frames),
            read_table(workspace.sessions_file),
            corpus.labels,
            split_assignment,
            workspace.params,
        )
        result = experiment.run(inputs)
        if result.table.empty:
            raise TableError(
                "The data contains none of the paper's cohorts.\n" + "\n".join(result.notes[1:])
            )
        synthetic = metadata["synthetic"]
        notes = list(result.notes)
        if synthetic:
            notes.append("This data is SYNTHETIC.")
        table = write_table(
            result.table.assign(synthetic=synthetic),
            path,
            workspace.load_schema(name),
            synthetic=synthetic,
            data_hash=metadata["content_hash"],
            parts_hash=read_table_metadata(workspace.split_assignment_file)["content_hash"],
            settings=get_experiment_settings(workspace.params),
            notes=notes,
        )
        export_table(table, csv_path)
    message = f"Wrote {path} and {csv_path.name}. `svdcurate repro` adds them to the report."
    logger.info("\n".join([*notes, message]))
    display_table = experiment.format_paper_table(table)
    if synthetic:
        return display_table.assign(synthetic=True)
    return display_table
