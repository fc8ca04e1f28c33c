"""The speaker, visit, take and age of each checked row."""

import logging

import pandas as pd

from svdcurate.analysis.check.metadata_columns import add_study_columns
from svdcurate.corpora.session_names import read_visit_columns
from svdcurate.corpora.speaker_columns import read_ages
from svdcurate.corpora.table_rows import (
    VISIT_LABEL_COLUMN,
    add_missing_columns,
    read_session_keys,
    select_columns,
)
from svdcurate.corpora.takes import TAKE_COLUMN
from svdcurate.corpora.task_names import parse_entities
from svdcurate.errors import TableError
from svdcurate.io.tables.column_names import ColumnAliases, normalize_column_name
from svdcurate.io.tables.user_table import UserTable

logger = logging.getLogger(__name__)

_STUDY_COLUMNS = ("speaker_id", "session_id", "date", "visit_order", "age", "birth_date")
_ID_COLUMNS = ["speaker_id", "visit", "take"]
_TEXT_ATTRIBUTES = [*_ID_COLUMNS, "given_id", "visit_label", "recording_date", "session_key"]

_DTYPES = dict.fromkeys(_TEXT_ATTRIBUTES, "str") | {"visit_order": "float64", "age": "float64"}


def _get_bids_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return those of `speaker_id`, `visit` and `take` that only the BIDS names in `table` give."""
    files = table["file"][table["file"].str.contains("sub-", regex=False)]
    entities = pd.DataFrame(map(parse_entities, files), files.index, ["sub", "ses", "run"], "str")
    entities = entities.dropna(subset="sub")
    columns = {}
    if not _has_column(table, select_columns("speaker_id")):
        columns["speaker_id"] = "sub-" + entities["sub"]
    if not _has_column(table, select_columns("session_id") | VISIT_LABEL_COLUMN):
        columns["visit"] = entities["ses"]
    if not _has_column(table, TAKE_COLUMN):
        columns["take"] = entities["run"]
    return pd.DataFrame(columns).dropna(axis=1, how="all")


def read_speaker_attributes(table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of `read_session_keys`, `visit`, `take`, `visit_order` and `age` by row.

    They are parsed from the columns that the checked `table` passes through, or from BIDS names.
    An invalid cell is null, with a warning, because the row's status does not depend on it.
    """
    table = table.join(_get_bids_columns(table))
    row_numbers = pd.RangeIndex(1, len(table) + 1)
    attributes = pd.DataFrame(index=row_numbers, columns=list(_DTYPES))
    if _has_column(table, select_columns(*_STUDY_COLUMNS)):
        user_table = UserTable(
            pd.DataFrame(index=row_numbers), "output", table.set_axis(row_numbers)
        )
        try:
            with user_table.collect_errors():
                user_table = add_missing_columns(add_study_columns(user_table, *_STUDY_COLUMNS))
                keys = read_session_keys(user_table)
                attributes = keys.assign(
                    **read_visit_columns(user_table),
                    visit_order=user_table.parse_numbers("visit_order"),
                    age=read_ages(user_table, keys),
                )
        except TableError as error:
            logger.warning(f"The percentiles and profiles ignore invalid metadata: {error}")
    return attributes.astype(_DTYPES).set_axis(table.index)


def get_id_columns(table: pd.DataFrame, attributes: pd.DataFrame) -> pd.DataFrame:
    """Return those of `speaker_id`, `visit` and `take` that `table` lacks and `attributes` has.

    With them, the output is an input of `reliability` and `change`, whatever its other headers.
    """
    names = [name for name in _ID_COLUMNS if not _has_column(table, {name: ()})]
    return attributes.loc[attributes["speaker_id"].notna(), names].dropna(axis=1, how="all")


def _has_column(table: pd.DataFrame, columns: ColumnAliases) -> bool:
    """Return whether `table` has any of `columns`, under its name or an alias."""
    names = [name for column, aliases in columns.items() for name in (column, *aliases)]
    headers = set(map(normalize_column_name, table.columns))
    return not headers.isdisjoint(map(normalize_column_name, names))
