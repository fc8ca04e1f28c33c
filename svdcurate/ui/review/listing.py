"""Build the JSON responses about all recordings. In a blind review they contain no diagnosis."""

from collections.abc import Sequence
from typing import Any, TypedDict

import pandas as pd

from svdcurate.analysis.report.pages import format_column_title
from svdcurate.curation.corrections.parsing import ASSIGNABLE_UTTERANCES
from svdcurate.ui.review.recording import MAX_DISPLAYED_DURATION_S
from svdcurate.ui.review.snapshot import WorkspaceSnapshot


class RecordingListing(TypedDict):
    """The JSON response that lists all recordings."""

    title: str  # name of the workspace directory
    snapshot_version: str | None
    synthetic: bool
    blind: bool
    max_duration_s: float  # the page displays at most this much of a recording
    utterances: Sequence[str]  # the utterances that a correction can assign
    measures: dict[str, str]  # title by column name
    issue_kinds: dict[str, list[str]]  # by recording key
    columns: dict[str, list[str | None]]  # by column name, a value for each recording


def build_listing(snapshot: WorkspaceSnapshot) -> RecordingListing:
    """Return all recordings in columnar form, in order of decreasing review priority."""
    recordings = snapshot.recordings
    issues = snapshot.issues
    issue_kinds: dict[str, list[str]] = {}
    for key, kind in zip(issues.index.tolist(), issues["kind"].tolist(), strict=True):
        issue_kinds.setdefault(key, []).append(kind)
    top_issues = issues["description"][~issues.index.duplicated()].reindex(recordings.index)
    return {
        "title": snapshot.workspace.root.name,
        "snapshot_version": snapshot.version,
        "synthetic": snapshot.synthetic,
        "blind": snapshot.blind,
        "max_duration_s": MAX_DISPLAYED_DURATION_S,
        "utterances": ASSIGNABLE_UTTERANCES,
        "measures": {name: get_measure_title(snapshot, name) for name in snapshot.measure_names},
        "issue_kinds": issue_kinds,
        "columns": {
            "key": recordings.index.tolist(),
            "name": recordings["display_name"].tolist(),
            "file": recordings["display_file"].tolist(),
            "session": to_json_list(recordings["display_session"]),
            "speaker": to_json_list(recordings["display_speaker"]),
            "utterance": to_json_list(recordings["utterance"]),
            "sex": to_json_list(recordings["sex"]),
            "top_issue": to_json_list(top_issues),
            "diagnosis": [] if snapshot.blind else to_json_list(get_diagnoses(recordings)),
        },
    }


def get_measure_values(snapshot: WorkspaceSnapshot, name: str) -> dict[str, float]:
    """Return the non-null values of the measure `name` by recording key.

    Raise LookupError for any other column, so that the diagnosis cannot be requested.
    """
    if name not in snapshot.measure_names:
        raise LookupError(name)
    return snapshot.curated[name].dropna().astype("float64").to_dict()


def get_measure_title(snapshot: WorkspaceSnapshot, name: str) -> str:
    """Return the display title of the column `name`."""
    return format_column_title(name, snapshot.schema.columns[name])


def get_diagnoses(table: pd.DataFrame) -> pd.Series:
    """Return the pathologies of each row of `table`, or "healthy"."""
    is_healthy = table["healthy"].fillna(False).astype(bool)
    return table["pathologies"].mask(is_healthy, "healthy")


def to_json_list(column: pd.Series) -> list[Any]:
    """Convert `column` to a list of Python values, with None for missing values."""
    return column.astype(object).where(column.notna(), None).tolist()
