"""The metadata of an audit, from the table that builds a dataset of a user's recordings."""

from pathlib import Path

import pandas as pd

from svdcurate.corpora.diagnoses import build_declared_labels, read_diagnoses
from svdcurate.corpora.table_rows import (
    COLUMNS,
    REQUIRED_COLUMNS,
    add_missing_columns,
    read_row_metadata,
)
from svdcurate.corpora.table_sessions import aggregate_sessions
from svdcurate.corpora.task_names import read_utterances
from svdcurate.io.tables.reader import read_user_table
from svdcurate.workspace.params import Params


def read_study_metadata(path: Path, params: Params) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the recordings and the sessions of the metadata table at `path`, with original ids.

    A diagnosis that neither the built-in labels nor `params` settle is null, with no error: the
    audit may run outside a workspace, and detects leaks without diagnoses.
    """
    table = read_user_table(path, COLUMNS, keep_extra_columns=True)
    table.require_columns(*REQUIRED_COLUMNS)
    table = add_missing_columns(table)
    source = params.source
    if source.other_labels == "error":
        source = source.model_copy(update={"other_labels": "missing"})
    with table.collect_errors():
        is_anonymous = table.cells["file"].notna() & table.cells["speaker_id"].isna()
        table.reject_rows(is_anonymous, "speaker_id", "Fill it in, or remove the row.")
        rows = read_row_metadata(table).rename(columns={"session_key": "session_id"})
        rows = rows.join(read_diagnoses(table, build_declared_labels(params), source))
        sessions = aggregate_sessions(table, rows)
    files = table.cells["file"].str.replace("\\", "/")
    recordings = pd.DataFrame(
        {
            "file": files,
            "recording_id": files,
            "session_id": rows["session_id"],
            "utterance": read_utterances(table)["utterance"],
        }
    )
    return recordings[files.notna()], sessions.assign(given_speaker_id=sessions["speaker_id"])
