"""Reading the TSV files of a BIDS dataset, with the JSON files that describe their columns."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from svdcurate.corpora.base import CorpusSource
from svdcurate.corpora.detection import read_table_bytes
from svdcurate.corpora.diagnoses import is_known_diagnosis
from svdcurate.corpora.speakers import SEX_BY_SPELLING, UNSPECIFIED_SEX_SPELLINGS
from svdcurate.corpora.table_rows import COLUMNS
from svdcurate.errors import TableError
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.console import format_list
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import ColumnAliases, normalize_column_name
from svdcurate.io.tables.error_collector import ErrorCollector
from svdcurate.io.tables.reader import parse_user_table, read_user_table
from svdcurate.io.tables.user_table import UserTable
from svdcurate.workspace.params import Params

logger = logging.getLogger(__name__)

TABLE_NAME = "BIDS dataset"
DIRECTORY_PATTERN = re.compile(r"(?P<speaker_id>sub-[^/]+)/(?:(?P<session_id>ses-[^/]+)/)?")
# The paths of each kind of table, from the lowest precedence to the highest.
_TABLE_PATTERNS = {
    "phenotype": re.compile(r"phenotype/.+\.tsv"),
    "participants": re.compile(r"participants\.tsv"),
    "sessions": re.compile(r"(?:sub-[^/]+/sub-[^/]+_)?sessions\.tsv"),
    "scans": re.compile(r"sub-[^/]+/(?:ses-[^/]+/)?sub-[^/]+_scans\.tsv"),
}
KEY_COLUMNS = {
    "speaker_id": COLUMNS["speaker_id"],
    "session_id": COLUMNS["session_id"],
    "file": ("filename",),
}
# In a phenotype table, a date or a task is that of an assessment, and not of a recording.
_PHENOTYPE_COLUMNS = {name: COLUMNS[name] for name in ("sex", "age", "diagnosis")}
_VALUE_COLUMNS = _PHENOTYPE_COLUMNS | {
    "date": ("acq_time", *COLUMNS["date"]),
    "utterance": (),
    "group": (),
    **{name: COLUMNS[name] for name in ("birth_date", "visit_order", "site")},
}
_BATCHABLE_PATTERN = re.compile(
    rb"(?P<header>(?:session_id|filename|participant_id)[\t\w]*)\r?\n[\t\r\n !#-~]*"
)
_FIRST_DATA_ROW = 2
_YEARS_BY_AGE_UNIT = {"month": 1 / 12, "week": 7 / 365.25, "day": 1 / 365.25}

type _Sidecar = Mapping[str, Any]  # the description of each column, by column name


class _Batch(NamedTuple):
    """TSV files that have the same header and column descriptions."""

    sidecar: _Sidecar
    content_by_path: dict[str, bytes]


def read_tables(
    entries_by_path: Mapping[str, FileEntry], source: CorpusSource, errors: ErrorCollector
) -> tuple[dict[str, UserTable], set[str]]:
    """Return one table per kind, in order of rising precedence, and the names of their files."""
    tables = {}
    file_names: set[str] = set()
    extra_headers: list[str] = []
    for kind, pattern in _TABLE_PATTERNS.items():
        value_columns = _PHENOTYPE_COLUMNS if kind == "phenotype" else _VALUE_COLUMNS
        frames = []
        paths = list(filter(pattern.fullmatch, entries_by_path))
        file_names.update(entries_by_path[path].name for path in paths)
        for batch in _batch_files(entries_by_path, paths, kind):
            table, row_paths = _parse_batch(batch.content_by_path, KEY_COLUMNS | value_columns)
            frames.append(_select_cells(table, row_paths, batch.sidecar, source.params))
            extra_headers.extend(table.extra_columns.columns)
        if frames:
            tables[kind] = UserTable(pd.concat(frames).astype("str"), TABLE_NAME, errors=errors)
    if source.metadata is not None:
        columns = KEY_COLUMNS | _VALUE_COLUMNS | {"utterance": COLUMNS["utterance"]}
        table = read_user_table(source.metadata, columns, keep_extra_columns=True)
        cells = _select_cells(*_label_rows(table), {}, source.params)
        tables["metadata"] = UserTable(cells, TABLE_NAME, errors=errors)
        extra_headers.extend(table.extra_columns.columns)
    requested_keys = set(map(normalize_column_name, source.params.source.columns))
    unused_headers = [
        name for name in extra_headers if normalize_column_name(name) not in requested_keys
    ]
    if unused_headers:
        logger.warning(
            f"{TABLE_NAME}: ignoring columns that are not in source.columns: "
            f"{format_list(list(dict.fromkeys(unused_headers)))}."
        )
    return tables, file_names


def _batch_files(
    entries_by_path: Mapping[str, FileEntry], paths: Sequence[str], kind: str
) -> list[_Batch]:
    """Group the TSV files at `paths`, because each parse has a fixed cost and there are thousands.

    Only files in which each line is a row, in ASCII, share a batch.
    """
    batches: dict[tuple[bytes | str, str], _Batch] = {}
    inherited_sidecar = _read_sidecar(entries_by_path, f"{kind}.json")
    for path in paths:
        content = read_table_bytes(entries_by_path[path])
        sidecar_path = path.removesuffix(".tsv") + ".json"
        sidecar = inherited_sidecar | _read_sidecar(entries_by_path, sidecar_path)
        match = _BATCHABLE_PATTERN.fullmatch(content)
        key = (match["header"] if match else path, json.dumps(sidecar))
        batches.setdefault(key, _Batch(sidecar, {})).content_by_path[path] = content
    return list(batches.values())


def _parse_batch(
    content_by_path: Mapping[str, bytes], columns: ColumnAliases
) -> tuple[UserTable, pd.Series]:
    """Parse files of one header as one table. Return it as `_label_rows` does."""
    first_path, first_content = next(iter(content_by_path.items()))
    if len(content_by_path) == 1:
        return _label_rows(
            parse_user_table(first_content, first_path, columns, keep_extra_columns=True)
        )
    lines = first_content.splitlines()[:1]
    origins = []
    for path, content in content_by_path.items():
        for number, line in enumerate(content.splitlines()[1:], _FIRST_DATA_ROW):
            lines.append(line)
            origins.append((f"{number} of {path}", path))
    try:
        table = parse_user_table(b"\n".join(lines), TABLE_NAME, columns, keep_extra_columns=True)
    except TableError:
        for path, content in content_by_path.items():  # raises with the file and its row number
            parse_user_table(content, path, columns, keep_extra_columns=True)
        raise
    rows = pd.DataFrame(origins, columns=["label", "path"], dtype="str")
    row_paths = rows.iloc[table.cells.index - _FIRST_DATA_ROW].set_index("label")["path"]
    return _replace_index(table, row_paths.index), row_paths


def _label_rows(table: UserTable) -> tuple[UserTable, pd.Series]:
    """Return `table` with row labels such as "2 of participants.tsv", and each row's file."""
    labels = pd.Index([f"{row} of {table.name}" for row in table.cells.index], dtype="str")
    return _replace_index(table, labels), pd.Series(table.name, labels, "str")


def _replace_index(table: UserTable, index: pd.Index) -> UserTable:
    cells = table.cells.set_axis(index)
    return replace(table, cells=cells, extra_columns=table.extra_columns.set_axis(index))


def _read_sidecar(entries_by_path: Mapping[str, FileEntry], path: str) -> dict[str, Any]:
    """Return the column descriptions in the JSON file `path` by standard name, if it exists."""
    if path not in entries_by_path:
        return {}
    try:
        content = json.loads(read_table_bytes(entries_by_path[path]))
    except ValueError as error:
        raise TableError(f"{path} is not valid JSON: {error}. Fix it, or remove it.") from error
    if not isinstance(content, dict):
        raise TableError(f"{path} is not a JSON object. Fix it, or remove it.")
    descriptions = {
        normalize_column_name(name): description
        for name, description in content.items()
        if isinstance(description, dict)
    }
    return {
        column: descriptions[key]
        for column, aliases in _VALUE_COLUMNS.items()
        for key in map(normalize_column_name, reversed((column, *aliases)))
        if key in descriptions
    }


def _select_cells(
    table: UserTable, row_paths: pd.Series, sidecar: _Sidecar, params: Params
) -> pd.DataFrame:
    """Return the keys, the decoded standard columns and the `source.columns` of `table`.

    `row_paths` has the file of each row, whose directories may give the subject and the session.
    """
    cells = table.cells.copy()
    path_keys = row_paths.str.extract(f"^{DIRECTORY_PATTERN.pattern}")
    if "speaker_id" not in cells and "file" not in cells and path_keys["speaker_id"].isna().any():
        raise TableError(f"{row_paths.iloc[0]} has no column participant_id. Add it.")
    cells = cells.reindex(columns=cells.columns.union(list(KEY_COLUMNS))).astype("str")
    for key in ("speaker_id", "session_id"):
        cells[key] = path_keys[key].fillna(cells[key])
    cells["speaker_id"] = "sub-" + cells["speaker_id"].str.removeprefix("sub-")
    cells["session_id"] = "ses-" + cells["session_id"].str.removeprefix("ses-")

    for column in cells.columns.intersection(["sex", "diagnosis", "group"]):
        levels = sidecar.get(column, {}).get("Levels")
        if isinstance(levels, dict):
            cells[column] = cells[column].replace(_select_level_names(column, levels, params))
    age_unit = str(sidecar.get("age", {}).get("Units")).lower().removesuffix("s")
    if "age" in cells and age_unit in _YEARS_BY_AGE_UNIT:
        ages = table.parse_numbers("age") * _YEARS_BY_AGE_UNIT[age_unit]
        cells["age"] = ages.round(2).astype("str")

    name_by_key = {normalize_column_name(name): name for name in params.source.columns}
    for header, values in table.extra_columns.items():
        if name := name_by_key.get(normalize_column_name(str(header))):
            cells[name] = normalize_cells(values)
    return cells


def _select_level_names(column: str, levels: Mapping[str, Any], params: Params) -> dict[str, str]:
    """Return the description of each level of `column` that it should replace."""
    names = {}
    for code, level in levels.items():
        name = level.get("Description") if isinstance(level, dict) else level
        if not isinstance(name, str):
            continue
        if column == "sex":
            is_known = name.lower() in SEX_BY_SPELLING | UNSPECIFIED_SEX_SPELLINGS
        else:
            is_known = is_known_diagnosis(name, params)
        if is_known or (code.isdigit() and not is_known_diagnosis(code, params)):
            names[code] = name
    return names
