"""Unique names for the sessions of a user's table, in which speakers may share a `session_id`."""

from dataclasses import replace

import pandas as pd

from svdcurate.corpora.table_rows import add_missing_columns, read_session_keys, read_take_labels
from svdcurate.corpora.visit_labels import unify_visit_labels
from svdcurate.io.tables.user_table import UserTable

SESSION_COLUMNS = ("speaker_id", "session_id", "date")


def read_session_names(table: UserTable) -> pd.Series:
    """Return the shortest form of name that distinguishes the sessions of `table`, for each row.

    It is the `session_id`, or else the `speaker_id`. If any of these covers several sessions, all
    names are SPEAKER|VISIT, and a row without a speaker has a null name.
    """
    keys = _read_keys(table)
    short_names = keys["given_id"].fillna(keys["speaker_id"])
    full_names = keys["session_key"]
    if keys["speaker_id"].notna().any():
        full_names = full_names.where(keys["speaker_id"].notna())
    return full_names if has_several_values(full_names, by=short_names) else short_names


def read_visit_columns(table: UserTable) -> pd.DataFrame:
    """Return `speaker_id`, `visit` and `take` for each row of `table`, with null where absent.

    `visit` is the visit's label, or else its date. It may be private, so it is only for outputs
    that have the user's own ids.
    """
    keys = _read_keys(table)
    return pd.DataFrame(
        {
            "speaker_id": keys["speaker_id"],
            "visit": unify_visit_labels(keys["visit_label"]).fillna(keys["recording_date"]),
            "take": read_take_labels(table),
        }
    )


def qualify_id(speaker_id: str, session_id: str) -> str:
    """Return SPEAKER|SESSION, which no other pair of ids gives."""
    return f"{speaker_id.replace('|', '%7C')}|{session_id}"


def split_qualified_id(qualified_id: str) -> tuple[str, str]:
    """Return SPEAKER and SESSION from a result of `qualify_id`. SESSION is empty for another id."""
    speaker_id, _, session_id = qualified_id.partition("|")
    return speaker_id.replace("%7C", "|"), session_id


def has_several_values(values: pd.Series, *, by: pd.Series) -> bool:
    """Return whether any group of `by` has several `values`, ignoring letter case."""
    return bool((values.str.casefold().groupby(by.str.casefold()).nunique() > 1).any())


def _read_keys(table: UserTable) -> pd.DataFrame:
    """Return the result of `read_session_keys`, with only the dates that distinguish sessions."""
    table = add_missing_columns(table)
    # Any other date is not parsed, so its format does not matter.
    dates = table.cells["date"].where(table.cells["session_id"].isna())
    if not has_several_values(dates, by=table.cells["speaker_id"]):
        dates = pd.Series(None, dates.index, "str")
    return read_session_keys(replace(table, cells=table.cells.assign(date=dates)))
