"""Matching the rows of a metadata table to recordings, by file, session or speaker."""

import os
from typing import NamedTuple

import pandas as pd

from svdcurate.analysis.check.metadata_columns import get_cells
from svdcurate.corpora.file_names import parse_file_name
from svdcurate.corpora.table_rows import read_spans, read_speaker_ids, read_text_ids
from svdcurate.corpora.task_names import parse_entities
from svdcurate.errors import TableError
from svdcurate.io.audio.archive import TimeSpan, format_span_name
from svdcurate.io.audio.file_names import FileNameIndex, get_normalized_stem
from svdcurate.io.tables.user_table import UserTable

SPAN_PATTERN = "#t=[^#]*$"


class JoinKeys(NamedTuple):
    """The keys that join a metadata table to files. A null key matches nothing."""

    column: str  # "file", "session_id" or "speaker_id"
    row_keys: pd.Series
    file_keys: pd.Series


def select_join_keys(
    table: UserTable, files: pd.Series, feature_table: UserTable | None
) -> JoinKeys:
    """Return the keys that join `table` to `files`, which may be the rows of `feature_table`.

    The join is on the file path. It is on the ids if `table` has no column `file`, or if no path
    matches and both tables have ids.
    """
    id_columns = table.cells.columns.intersection(["speaker_id", "session_id"])
    if "file" in table.cells:
        keys = match_file_paths(table, files)
        has_shared_ids = feature_table is not None and any(
            column in feature_table.cells for column in id_columns
        )
        if keys.file_keys.notna().any() or not has_shared_ids:
            return keys
    elif id_columns.empty:
        raise TableError(f"{table.name} needs a column file, session_id or speaker_id. Add one.")
    return _match_ids(table, files, feature_table)


def match_file_paths(table: UserTable, files: pd.Series) -> JoinKeys:
    """Join `table` to `files` on the path, of which either may omit leading directories.

    Reject a row that matches several files.
    """
    listed_paths = table.cells["file"].str.replace(SPAN_PATTERN, "", regex=True)
    row_keys = listed_paths.map(get_normalized_stem, na_action="ignore").astype("str")
    name_index = FileNameIndex(row_keys.dropna().unique())
    paths = files.str.replace(SPAN_PATTERN, "", regex=True).map(_get_longest_stem)
    matches = map(name_index.find_matches, paths)
    file_keys = pd.Series(
        [names[0] if len(names) == 1 else None for names in matches], files.index, "str"
    )
    file_counts = paths.groupby(file_keys).nunique()
    table.reject_rows(
        row_keys.map(file_counts) > 1, "file", "It matches several files. Add its directory."
    )
    return JoinKeys("file", row_keys, file_keys)


def read_row_spans(table: UserTable) -> pd.Series:
    """Return each row's TimeSpan, or None for a row that covers its entire file."""
    spans = [
        None if pd.isna(start_s) else TimeSpan(start_s, None if pd.isna(end_s) else end_s)
        for start_s, end_s in read_spans(table).itertuples(index=False)
    ]
    return pd.Series(spans, table.cells.index, object)


def add_spans_to_keys(keys: JoinKeys, table: UserTable, files: pd.Series) -> JoinKeys:
    """Return the file `keys`, with the time span of each row and each of `files` appended."""
    spans = read_row_spans(table).dropna()
    row_suffixes = pd.Series([format_span_name("", span) for span in spans], spans.index, "str")
    row_suffixes = _extract_span_suffixes(table.cells["file"]).fillna(row_suffixes)
    return keys._replace(
        row_keys=keys.row_keys + row_suffixes.fillna(""),
        file_keys=keys.file_keys + _extract_span_suffixes(files).fillna(""),
    )


def _extract_span_suffixes(names: pd.Series) -> pd.Series:
    return names.str.extract(f"({SPAN_PATTERN})", expand=False)


def _get_longest_stem(name: str) -> str:
    """Return the normalized stem of `name`, as an absolute path if that file exists."""
    exists = os.path.exists(name)  # noqa: PTH110 (Path.exists fails on an overlong name)
    return get_normalized_stem(os.path.abspath(name) if exists else name)  # noqa: PTH100


def _match_ids(table: UserTable, files: pd.Series, feature_table: UserTable | None) -> JoinKeys:
    """Join on the ids that both sides have. A session is identified within its speaker."""
    row_ids = _read_ids(table)
    file_ids = _parse_file_ids(files)
    if feature_table is not None:
        file_ids = _read_ids(feature_table).fillna(file_ids)
    has_speakers, has_sessions = row_ids.notna().any() & file_ids.notna().any()
    if has_speakers and has_sessions:
        row_keys, file_keys = (
            ids["speaker_id"].str.replace("|", "%7C") + "|" + ids["session_id"]
            for ids in (row_ids, file_ids)
        )
        return JoinKeys("session_id", row_keys, file_keys)
    if has_speakers:
        return JoinKeys("speaker_id", row_ids["speaker_id"], file_ids["speaker_id"])

    keys = JoinKeys("session_id", row_ids["session_id"], file_ids["session_id"])
    speaker_counts = pd.concat([row_ids, file_ids]).groupby("session_id")["speaker_id"].nunique()
    table.reject_rows(
        (keys.row_keys.map(speaker_counts) > 1) & keys.row_keys.isin(keys.file_keys),
        "session_id",
        "Several speakers have this session. Add a column file, or speaker_id to both tables.",
    )
    return keys


def _read_ids(table: UserTable) -> pd.DataFrame:
    """Return `speaker_id` and `session_id` of `table`, normalized for comparison."""
    session_ids = get_cells(table, "session_id", table.cells.index)
    if session_ids.str.contains(r"[^\d\s.,']").any():
        session_ids = read_text_ids(table, "session_id").str.casefold()
    elif session_ids.notna().any():
        session_ids = table.parse_identifiers("session_id", allow_missing=True).astype("str")
    speaker_ids = read_speaker_ids(table).str.casefold()
    return pd.DataFrame({"speaker_id": speaker_ids, "session_id": session_ids})


def _parse_file_ids(files: pd.Series) -> pd.DataFrame:
    """Return `speaker_id` and `session_id` from BIDS names, or the session from SVD names."""
    ids: list[tuple[str | None, str | None]] = []
    for name in files:
        entities = parse_entities(name.casefold())
        if "sub" in entities:
            session_id = f"ses-{entities['ses']}" if "ses" in entities else None
            ids.append((f"sub-{entities['sub']}", session_id))
        else:
            number = parse_file_name(name).session_id
            ids.append((None, None if number is None else str(number)))
    return pd.DataFrame(ids, files.index, ["speaker_id", "session_id"], "str")
