"""Aggregation of the rows of a user's metadata table into sessions."""

import logging

import pandas as pd

from svdcurate.corpora.speaker_columns import reject_conflicts
from svdcurate.corpora.visits import rank_visits
from svdcurate.io.console import format_list
from svdcurate.io.tables.user_table import UserTable

logger = logging.getLogger(__name__)

# The fields that must be equal in all rows of a session, and the table column of each.
_COLUMN_BY_SESSION_FIELD = {
    "recording_date": "date",
    "visit_order": "visit_order",
    "age": "age",
    "site": "site",
    "pathologies": "diagnosis",
}
_DIAGNOSIS_FIELDS = ["pathologies", "healthy", "diagnosis"]
_ORDERING_FIELDS = ("recording_date", "visit_order", "age")
# The names of an event that describes the speaker, and is not a visit.
_ENROLMENT_PATTERN = r"(?i)enrol|screening|consent|registration|demograph|intake|einschluss"
_CONFLICT_CAUSE = (
    "Row {row} has a different value for session {group}. Fix one of the rows, or distinguish the "
    "visits by session_id."
)


def aggregate_sessions(table: UserTable, metadata: pd.DataFrame) -> pd.DataFrame:
    """Return one row per session, with the first non-null value of each field of `metadata`.

    `metadata` has the parsed rows of `table`. Raise TableError if two rows of a session conflict.
    """
    with table.collect_errors():
        for field, column in _COLUMN_BY_SESSION_FIELD.items():
            values = metadata[field].where(table.cells[column].notna())
            reject_conflicts(table, column, values, metadata["session_id"], _CONFLICT_CAUSE)
    rows = metadata.assign(diagnosis=table.cells["diagnosis"], file=table.cells["file"])
    sessions = rows.dropna(subset="speaker_id").groupby("session_id").first().reset_index()
    sessions = _apply_speaker_rows(sessions)
    _warn_about_undiagnosed_visits(table.name, sessions)
    sessions = _drop_unrecorded_sessions(sessions)
    sessions = sessions.drop(columns="file").fillna({"pathologies": "", "diagnosis": ""})
    return sessions.assign(given_id=sessions["given_id"].fillna(sessions["session_id"]))


def validate_visit_order(table: UserTable, metadata: pd.DataFrame, sessions: pd.DataFrame) -> None:
    """Raise TableError if the visits of a speaker have no unique order.

    A speaker with an unparsed cell that may order the visits is skipped.
    """
    is_unparsed = pd.Series(False, metadata.index)
    for field in _ORDERING_FIELDS:
        is_unparsed |= metadata[field].isna() & table.cells[_COLUMN_BY_SESSION_FIELD[field]].notna()
    rank_visits(sessions[~sessions["speaker_id"].isin(metadata.loc[is_unparsed, "speaker_id"])])


def fill_from_rows_without_file(
    table: UserTable, values: pd.DataFrame, session_ids: pd.Series
) -> pd.DataFrame:
    """Fill the nulls in `values` from their session's rows without a file, such as REDCap forms."""
    has_no_file = table.cells["file"].isna()
    filled_values = values.copy()
    for name in values:
        rows_by_session = values[name].where(has_no_file).groupby(session_ids, dropna=False)
        filled_values[name] = values[name].fillna(rows_by_session.transform("first"))
    return filled_values


def _apply_speaker_rows(sessions: pd.DataFrame) -> pd.DataFrame:
    """Fill null fields of `sessions` from their speaker's row that has no file and no visit.

    An enrolment event without a file is such a row too. An age is filled only if the speaker has a
    single visit.
    """
    visit_fields = ["file", "given_id", "visit_label", "recording_date"]
    is_speaker_row = sessions[visit_fields].isna().all(axis=1)
    is_enrolment = sessions["visit_label"].str.contains(_ENROLMENT_PATTERN)
    is_speaker_row |= is_enrolment & sessions["file"].isna()
    if not is_speaker_row.any():
        return sessions
    speaker_ids = sessions["speaker_id"]
    speaker_rows = sessions[is_speaker_row].groupby("speaker_id").first()
    defaults = speaker_rows.reindex(speaker_ids).set_axis(sessions.index)
    has_single_visit = (~is_speaker_row).groupby(speaker_ids).transform("sum") == 1
    defaults["age"] = defaults["age"].where(has_single_visit)
    return sessions.fillna(defaults[["age", "site", *_DIAGNOSIS_FIELDS]])


def _warn_about_undiagnosed_visits(table_name: str, sessions: pd.DataFrame) -> None:
    """Name the speakers who have a diagnosis, but not in each recorded visit."""
    speaker_ids = sessions["speaker_id"]
    has_diagnosis = sessions["healthy"].notna()
    is_undiagnosed = sessions["file"].notna() & ~has_diagnosis
    is_undiagnosed &= speaker_ids.isin(speaker_ids[has_diagnosis])
    if is_undiagnosed.any():
        logger.warning(
            f"{table_name}: these speakers have a diagnosis in only some visits: "
            f"{format_list(list(speaker_ids[is_undiagnosed].unique()))}. Therapy may change a "
            "diagnosis, so their other visits are neither cases nor controls. Fill in diagnosis "
            "there, or add a row with only speaker_id and diagnosis."
        )


def _drop_unrecorded_sessions(sessions: pd.DataFrame) -> pd.DataFrame:
    """Drop the sessions without a file, a date and a `visit_order`, but keep one per speaker.

    Such a session, like REDCap's enrolment event, may have no defined order among the visits.
    """
    is_visit = sessions[["file", "recording_date", "visit_order"]].notna().any(axis=1)
    has_visits = is_visit.groupby(sessions["speaker_id"]).transform("any")
    is_only_session = ~has_visits & ~sessions["speaker_id"].duplicated()
    return sessions[is_visit | is_only_session].reset_index(drop=True)
