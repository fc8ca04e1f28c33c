"""The SVD's session metadata, from the full table or from the overview table of each archive."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from svdcurate.corpora.labels import is_missing_label, join_labels, split_cell
from svdcurate.corpora.speakers import (
    LAST_TWO_DIGIT_YEAR,
    MAX_AGE_YEARS,
    SEX_BY_SPELLING,
    UNSPECIFIED_SEX_SPELLINGS,
    compute_age,
)
from svdcurate.corpora.svd.labels import LABELS, parse_labels
from svdcurate.errors import TableError
from svdcurate.io.console import format_list
from svdcurate.io.tables.dates import parse_dates
from svdcurate.io.tables.user_table import UserTable

_COLUMN_NAMES = (
    "AufnahmeID", "AufnahmeTyp", "AufnahmeDatum", "Diagnose",
    "SprecherID", "Geburtsdatum", "Geschlecht", "Pathologien",
)  # fmt: skip
COLUMNS: dict[str, tuple[str, ...]] = dict.fromkeys(_COLUMN_NAMES, ())
REQUIRED_COLUMNS = [name for name in _COLUMN_NAMES if name != "Diagnose"]
_CONSISTENT_FIELDS = ["speaker_id", "sex", "age", "healthy", "recording_date"]  # within a session


def has_required_columns(table: UserTable) -> bool:
    """Return whether `table` has all of REQUIRED_COLUMNS."""
    return set(REQUIRED_COLUMNS) <= set(table.cells)


def read_sessions(tables: Sequence[UserTable]) -> pd.DataFrame:
    """Merge `tables` into one row per session.

    A full table takes precedence over overview tables, whose labels are combined. Raise TableError
    if two rows of a session conflict.
    """
    rows = pd.concat([_parse_table(table) for table in tables], ignore_index=True)
    has_complete_row = rows.groupby("session_id")["labels_complete"].transform("max")
    rows = rows[rows["labels_complete"] == has_complete_row]
    distinct_rows = rows.drop_duplicates(["session_id", *_CONSISTENT_FIELDS])
    conflicts = distinct_rows[distinct_rows.duplicated("session_id", keep=False)]
    if not conflicts.empty:
        locations = conflicts.groupby("session_id")["location"].agg(" and ".join)
        descriptions = [
            f"{location} disagree about session {session_id}"
            for session_id, location in locations.items()
        ]
        raise TableError(
            f"{format_list(descriptions)}. Fix one of the rows, or name the correct table with "
            "`svdcurate init . --metadata FILE`."
        )
    labels_by_session: dict[int, set[str]] = {}
    for session_id, cell in zip(rows["session_id"], rows["pathologies"], strict=True):
        labels_by_session.setdefault(session_id, set()).update(parse_labels(cell))
    sessions = distinct_rows.drop(columns="location").sort_values("session_id", ignore_index=True)
    sessions["pathologies"] = [
        join_labels(labels_by_session[session_id]) for session_id in sessions["session_id"]
    ]
    return sessions


def _parse_table(table: UserTable) -> pd.DataFrame:
    """Validate `table`, and return its typed rows with their `location` for error messages."""
    table.require_columns(*REQUIRED_COLUMNS)
    if table.cells.empty:
        raise TableError(f"{table.name} has a header and no rows. Copy it again.")
    cells = table.cells.reindex(columns=list(COLUMNS)).astype("str")
    pathologies = cells["Pathologien"].fillna("").map(_remove_missing_labels).astype("str")
    with table.collect_errors():
        session_ids = table.parse_identifiers("AufnahmeID")
        speaker_ids = table.parse_identifiers("SprecherID")
        is_healthy = table.parse_choices("AufnahmeTyp", {"n": True, "p": False}).astype("boolean")
        table.reject_rows(
            is_healthy.isna() & (pathologies != ""),
            "AufnahmeTyp",
            "The row has Pathologien. Write p for a patient, or n for a healthy speaker.",
        )
        sexes = table.parse_choices("Geschlecht", SEX_BY_SPELLING | UNSPECIFIED_SEX_SPELLINGS)
        table.reject_rows(
            cells["AufnahmeDatum"].isna(), "AufnahmeDatum", "Fill it in, or remove the row."
        )
        recording_dates = parse_dates(table, "AufnahmeDatum", max_date=LAST_TWO_DIGIT_YEAR)
        max_birth_dates = recording_dates.fillna(LAST_TWO_DIGIT_YEAR)
        birth_dates = parse_dates(table, "Geburtsdatum", max_date=max_birth_dates)
        ages = compute_age(recording_dates, birth_dates)
        table.reject_rows(
            ages.notna() & ~ages.between(0, MAX_AGE_YEARS),
            "Geburtsdatum",
            f"The age must be 0 to {MAX_AGE_YEARS} years. Fix the date.",
        )
    return pd.DataFrame(
        {
            "session_id": session_ids,
            "speaker_id": speaker_ids,
            "sex": sexes.astype("str"),
            "age": ages,
            "healthy": is_healthy,
            "pathologies": pathologies,
            "recording_date": recording_dates.dt.strftime("%Y-%m-%d"),
            "diagnosis": cells["Diagnose"].fillna(""),
            "labels_complete": _has_all_labels(session_ids, pathologies),
            "location": [f"{table.name}, row {row}" for row in cells.index],
        }
    )


@cache
def _remove_missing_labels(cell: str) -> str:
    """Return `cell` without the spellings that mean a missing diagnosis."""
    return ", ".join(spelling for spelling in split_cell(cell) if not is_missing_label(spelling))


def _has_all_labels(session_ids: pd.Series, pathologies: pd.Series) -> bool:
    """Return whether the rows evidently come from the full table.

    Only the full table, or a subset of it, has rows with several labels. An overview has at most
    one label per row, and concatenated overviews repeat a session once per label. A table with one
    label per row is inconclusive, and gives False.
    """
    row_labels = pathologies.map(parse_labels)
    is_concatenated = (row_labels.groupby(session_ids).nunique() > 1).any()
    if is_concatenated:
        return False
    return any(len(labels.intersection(LABELS.by_name)) > 1 for labels in row_labels)
