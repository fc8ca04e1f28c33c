"""Reading a user's table of speakers, visits and measures."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd

from svdcurate.analysis.visits.labels import find_misspelt_labels, rank_labels
from svdcurate.analysis.visits.table_measures import read_measures
from svdcurate.corpora.diagnoses import LABELS, read_diagnoses
from svdcurate.corpora.table_rows import (
    COLUMNS,
    VISIT_LABEL_COLUMN,
    read_speaker_ids,
    read_text_ids,
    select_columns,
)
from svdcurate.corpora.takes import TAKE_COLUMN, rank_takes
from svdcurate.corpora.task_names import (
    OTHER_TASK,
    UNSPECIFIED_VOWEL,
    parse_file_task,
    parse_task_name,
)
from svdcurate.corpora.visit_labels import unify_visit_labels
from svdcurate.errors import TableError, UsageError, format_unknown_value
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.console import format_list
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import ColumnAliases, normalize_column_name
from svdcurate.io.tables.export import unescape_formulas
from svdcurate.io.tables.reader import parse_user_table, read_user_table
from svdcurate.io.tables.user_table import UserTable
from svdcurate.workspace.params import SourceParams

logger = logging.getLogger(__name__)

type TableSource = StrPath | pd.DataFrame

_COLUMNS = {
    **select_columns("speaker_id", "file", "utterance", "diagnosis"),
    **VISIT_LABEL_COLUMN,
    **TAKE_COLUMN,
    **dict.fromkeys(["visit_index", "vowel", "pitch", "healthy", "synthetic", "duplicate_of"], ()),
    "session_id": tuple(alias for alias in COLUMNS["session_id"] if alias != "visit"),
}
_BOOLEANS = {
    **dict.fromkeys(["true", "yes", "1", "y", "wahr", "ja"], True),
    **dict.fromkeys(["false", "no", "0", "n", "falsch", "nein"], False),
}
_GROUP_COLUMN = {"group": ("Gruppe", "cohort", "arm")}
# In a column of groups, "control" may mean untreated patients.
_HEALTHY_GROUP_PATTERN = r"(?i)healthy(?:[-_ ]controls?)?|hc|normophonic|(?:stimm)?gesund"


def read_source_table(source: TableSource, columns: ColumnAliases) -> UserTable:
    """Read the file or DataFrame `source`, and keep the columns that are not in `columns`."""
    if not isinstance(source, pd.DataFrame):
        return read_user_table(Path(source).expanduser(), columns, keep_extra_columns=True)
    index_levels = [name for name in source.index.names if name and name not in source]
    frame = (source.reset_index(index_levels) if index_levels else source).rename(columns=str)
    text_dtypes = {name: "str" for name, dtype in frame.dtypes.items() if dtype.kind == "O"}
    content = frame.astype(text_dtypes).to_parquet(index=False)
    return parse_user_table(content, "The DataFrame", columns, keep_extra_columns=True)


def read_plain_table(source: TableSource, by: str | None = None) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of `source` for `VisitData.from_rows`, and the names of its measures.

    `by` is the column of groups. Raise TableError with all invalid cells.
    """
    table = _add_key_columns(read_source_table(source, _COLUMNS))
    groups = None if by is None else _read_groups(table, by)
    with table.collect_errors():
        values = read_measures(table, excluded_header=by)
        rows = _read_keys(table, has_values=values.notna().any(axis=1))
    rows = rows.assign(
        healthy=_read_health(table),
        group=groups,
        synthetic=table.cells["synthetic"].str.casefold().map(_BOOLEANS).eq(True),
    )
    rows = rows[~_find_duplicate_rows(table, rows, values.loc[rows.index])]
    if rows.empty:
        raise TableError(f"{table.name} has no row with a speaker_id, a visit and a measure.")
    rows["visit_index"] = rank_labels(rows["visit"])
    if table.cells["visit_index"].notna().all():
        rows["visit_index"] = table.parse_identifiers("visit_index")
    rows["take_index"] = rank_takes(rows[["speaker_id", "visit_index", "utterance"]], rows["take"])
    return rows.join(values).reset_index(drop=True), list(values)


def _add_key_columns(table: UserTable) -> UserTable:
    """Return `table` with all of _COLUMNS, and with a missing `visit` from another column."""
    cells = table.cells.reindex(columns=list(_COLUMNS)).astype("str")
    if cells["visit"].isna().all():
        has_indices = cells["visit_index"].notna().any()
        cells["visit"] = cells["visit_index" if has_indices else "session_id"]
    # A curated table has only the index of a visit whose label is private.
    cells["visit"] = cells["visit"].fillna("index " + cells["visit_index"])
    for name in ("speaker_id", "visit"):
        if cells[name].isna().all():
            raise TableError(
                f"{table.name} has no values in a column {name}. It needs a row per visit or "
                "take, with the columns speaker_id, visit and one for each measure."
            )
        cells[name] = unescape_formulas(cells[name])
    return replace(table, cells=cells)


def _read_keys(table: UserTable, has_values: pd.Series) -> pd.DataFrame:
    """Return `speaker_id`, `visit`, `take` and `utterance` of the rows that have the first two."""
    keys = pd.DataFrame(
        {
            "speaker_id": read_speaker_ids(table),
            "visit": unify_visit_labels(read_text_ids(table, "visit")),
            "take": read_text_ids(table, "take"),
            "utterance": _read_utterances(table.cells),
        }
    )
    for name in ("speaker_id", "visit"):
        table.reject_rows(keys[name].isna() & has_values, name, "Fill it in, or remove the row.")
    for label, frequent_label in find_misspelt_labels(keys["visit"]).items():
        cause = f"Correct it to '{frequent_label}', or give that other visit a distinct name."
        table.reject_rows(keys["visit"] == label, "visit", cause)
    return keys[table.cells["duplicate_of"].isna()].dropna(subset=["speaker_id", "visit"])


def _read_utterances(cells: pd.DataFrame) -> pd.Series:
    """Return the task from `utterance`, or `vowel` and `pitch`, or else `file`. It may be null."""
    vowel_names = cells["vowel"] + (" " + cells["pitch"]).fillna("")
    names = cells["utterance"].fillna(vowel_names)
    utterances = names.map({name: parse_utterance(name) for name in names.dropna().unique()})
    utterances = utterances.astype("str")
    files = cells.loc[utterances.isna() | (utterances == UNSPECIFIED_VOWEL), "file"].dropna()
    file_tasks = files.map(lambda path: parse_file_task(path, allow_capitals=False).task)
    return file_tasks.astype("str").reindex(cells.index).fillna(utterances)


def parse_utterance(name: str) -> str:
    """Return the code of the task `name`, such as a_n, or `name` in lower case if it has none."""
    task = parse_task_name(name)
    return name.casefold() if task == OTHER_TASK else task


def _read_groups(table: UserTable, by: str) -> pd.Series:
    """Return the cells of the column `by`. Raise UsageError if there is none."""
    columns = dict(table.cells.dropna(axis=1, how="all").items()) | dict(
        table.extra_columns.items()
    )
    for header, cells in columns.items():
        spellings = (header, *_COLUMNS.get(header, ()))
        if normalize_column_name(by) in map(normalize_column_name, spellings):
            return normalize_cells(cells, is_free_text=True)  # "none" may be a study arm
    raise UsageError(f"{table.name}: {format_unknown_value('--by column', by, columns)}")


def _read_health(table: UserTable) -> pd.Series:
    """Return whether each row's speaker is healthy and never a patient, or null if unknown."""
    parameters = SourceParams(location=table.name, other_labels="disorder")
    diagnoses = read_diagnoses(table, LABELS, parameters)["healthy"]
    is_healthy = table.parse_choices("healthy", _BOOLEANS).astype("boolean").fillna(diagnoses)
    groups = table.find_extra_column(_GROUP_COLUMN)
    if groups is not None and (is_listed := groups.str.fullmatch(_HEALTHY_GROUP_PATTERN)).any():
        is_healthy = is_healthy.fillna(is_listed.astype("boolean").mask(groups.isna()))
    return is_healthy.groupby(read_speaker_ids(table)).transform("min")


def _find_duplicate_rows(table: UserTable, rows: pd.DataFrame, values: pd.DataFrame) -> pd.Series:
    """Return a mask of the `rows` that copy an earlier one. Reject conflicting rows of one take."""
    keys = rows[["speaker_id", "visit", "utterance", "take"]]
    is_repeated = keys.duplicated(keep=False)
    candidates = pd.concat([keys, table.cells["file"], values], axis=1).loc[rows.index[is_repeated]]
    is_copy = candidates.duplicated().reindex(rows.index, fill_value=False)
    # Without a take's number, equal integers may be the ratings of different takes.
    is_copy &= keys["take"].notna() | (values % 1 > 0).any(axis=1)
    table.reject_rows(
        keys.duplicated() & keys["take"].notna() & ~is_copy,
        "take",
        "An earlier row has other values for this speaker, visit and take. Fix or remove one.",
    )
    if is_copy.any():
        logger.warning(
            f"{table.name}: ignoring rows that copy an earlier row: "
            f"{format_list(rows.index[is_copy])}."
        )
    return is_copy
