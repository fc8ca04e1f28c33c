"""Resolution of the identifiers in a split to `session_id` and `utterance`."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from svdcurate.corpora.file_names import parse_file_name
from svdcurate.corpora.session_names import qualify_id
from svdcurate.corpora.table_rows import read_text_ids
from svdcurate.corpora.task_names import parse_task_name
from svdcurate.curation.session_lookup import SessionNameIndex
from svdcurate.io.audio.archive import AUDIO_SUFFIXES
from svdcurate.io.audio.file_names import FileNameIndex
from svdcurate.io.console import format_list
from svdcurate.io.tables.user_table import UserTable
from svdcurate.utterances import UTTERANCES

logger = logging.getLogger(__name__)

ID_COLUMNS = ("session_id", "file", "id")  # in order of precedence
_NUMBER_PATTERN = r"[0-9]+([.,]0+)?"

type Entry = dict[str, Any]  # one row of a list or document, by column name
type _RecordingKey = tuple[str, str]  # session_id and utterance


def is_number(value: object) -> bool:
    """Return whether `value` is a non-negative integer, possibly formatted as in "7.0"."""
    return re.fullmatch(_NUMBER_PATTERN, str(value)) is not None


def parse_session_id(file_name: str) -> int | None:
    """Return the session id in a POSIX or Windows path such as 107-a_n.wav, or None."""
    return parse_file_name(file_name.replace("\\", "/")).session_id


def is_recording_name(value: object) -> bool:
    """Return whether `value` has an audio suffix or the form of a recording id, such as 107-a_n."""
    if not isinstance(value, str):
        return False
    return value.lower().endswith(tuple(AUDIO_SUFFIXES)) or parse_session_id(value) is not None


def make_entry(identifier: object) -> Entry:
    """Return the entry for an `identifier` that has no column name.

    A number is assumed to be a session id, and `inferred_id` marks that assumption.
    """
    if is_number(identifier):
        return {"session_id": identifier, "inferred_id": True}
    return {"file": identifier}


def resolve_integer_ids(table: UserTable) -> pd.DataFrame:
    """Return `session_id` and `utterance` for each row of `table`, in a corpus with integer ids."""
    cells = table.cells
    id_columns = [column for column in ID_COLUMNS if column in cells]
    session_ids = pd.Series(None, cells.index, "Int64")
    utterances = pd.Series(None, cells.index, "str")
    if "utterance" in cells:
        utterances = _parse_utterances(cells["utterance"])

    for column in id_columns:
        parsed_ids = _parse_id_column(table, column)
        conflicts = cells.index[(parsed_ids["session_id"] != session_ids).fillna(False)]
        if len(conflicts):
            logger.warning(
                f"{table.name}: {id_columns[0]} overrides the session id in {column}, "
                f"in rows {format_list(conflicts)}."
            )
        if column == "id" and parsed_ids["session_id"].isna().all() and session_ids.notna().all():
            logger.warning(f"{table.name}: columns not used: id.")
        session_ids = session_ids.fillna(parsed_ids["session_id"])
        utterances = utterances.fillna(parsed_ids["utterance"])

    if "id" in id_columns:
        hint = (
            "A column id may contain row, speaker or session numbers. If they are sessions, "
            "name that column session_id."
        )
    else:
        hint = "Expected a session id, as in 107 or 107-a_n.wav. Put it in a column session_id."
    table.reject_rows(session_ids.isna(), id_columns[0], hint)
    return pd.DataFrame({"session_id": session_ids, "utterance": utterances})


def _parse_file_names(file_names: pd.Series) -> pd.DataFrame:
    """Return the `session_id` and `utterance` in each file name, null where it has none."""
    parsed_ids = [parse_file_name(name.replace("\\", "/")) for name in file_names.fillna("")]
    session_ids = pd.Series([name.session_id for name in parsed_ids], file_names.index, "Int64")
    utterances = pd.Series([name.utterance for name in parsed_ids], file_names.index, "str")
    return pd.DataFrame({"session_id": session_ids, "utterance": utterances})


def _parse_utterances(cells: pd.Series) -> pd.Series:
    """Return the utterance of each task name or recording id in `cells`, or null."""
    tasks = cells.map(parse_task_name, na_action="ignore").astype("str")
    return _parse_file_names(cells)["utterance"].fillna(tasks.where(tasks.isin(UTTERANCES)))


def _parse_id_column(table: UserTable, column: str) -> pd.DataFrame:
    """Parse `column` as file names, and as numbers where a number can only be a session id."""
    parsed_ids = _parse_file_names(table.cells[column])
    if column == "session_id":
        is_numeric = parsed_ids["session_id"].isna()
    elif column == "file" and "session_id" not in table.cells:
        is_numeric = table.cells[column].str.fullmatch(_NUMBER_PATTERN)
    else:
        return parsed_ids
    if is_numeric.any():
        numbers = replace(table, cells=table.cells[is_numeric]).parse_identifiers(
            column, allow_missing=True
        )
        parsed_ids["session_id"] = parsed_ids["session_id"].fillna(numbers)
    return parsed_ids


class TextIdResolver:
    """Resolves original ids, pseudonyms and file names through a manifest with text ids."""

    def __init__(self, recordings: pd.DataFrame, sessions: pd.DataFrame) -> None:
        recordings = recordings.dropna(subset="session_id")
        self._recordings_by_name: dict[str, list[_RecordingKey]] = {}
        for row in recordings.itertuples():
            key = (row.session_id, row.utterance)
            for name in {row.file, row.file.partition("#t=")[0], row.recording_id}:
                self._recordings_by_name.setdefault(name, []).append(key)
        self._file_names = FileNameIndex(self._recordings_by_name)
        self._session_names = SessionNameIndex(recordings, sessions)
        self._speaker_by_session = sessions.set_index("session_id")["speaker_id"].to_dict()
        groups_by_original_id = sessions.sort_values("session_id").groupby("given_id")
        self._sessions_by_original_id = groups_by_original_id["session_id"].agg(list).to_dict()

    def resolve_ids(self, table: UserTable) -> pd.DataFrame:
        """Return `session_id` and `utterance` for each row of `table`.

        An identifier that is not in the manifest is returned unchanged as the `session_id`.
        """
        columns = ["file", "session_id", "id", "speaker_id", "utterance"]
        table = replace(table, cells=table.cells.reindex(columns=columns).astype("str"))
        cells = table.cells.copy()
        for column in ("session_id", "id", "speaker_id"):
            cells[column] = read_text_ids(table, column)
        cells["utterance"] = _parse_utterances(cells["utterance"])

        resolved_ids: list[tuple[str | None, str | None]] = []
        is_ambiguous = []
        for row in cells.itertuples(index=False):
            names = [name for name in (row.file, row.id, row.session_id) if isinstance(name, str)]
            candidates = self._find_candidates(row, names)
            speakers = {self._speaker_by_session[session_id] for session_id, _ in candidates}
            is_ambiguous.append(not names or len(speakers) > 1)
            if candidates:
                same_utterance = (key for key in candidates if key[1] == row.utterance)
                resolved_ids.append(next(same_utterance, candidates[0]))
            else:
                resolved_ids.append((self._format_unknown_id(row, names), None))

        most_complete_column = cells[["file", "session_id", "id"]].count().idxmax()
        table.reject_rows(
            pd.Series(is_ambiguous, cells.index),
            most_complete_column,
            "It does not identify a single speaker. Add a column speaker_id, or use the file path.",
        )
        return pd.DataFrame(resolved_ids, cells.index, ["session_id", "utterance"], "str")

    def _format_unknown_id(self, row: Any, names: Sequence[str]) -> str | None:
        """Return the first of `names`, with its speaker if it is a `session_id`."""
        if names == [row.session_id] and pd.notna(row.speaker_id):
            return qualify_id(row.speaker_id, row.session_id)
        return next(iter(names), None)

    def _find_candidates(self, row: Any, names: Sequence[str]) -> list[_RecordingKey]:
        """Return the recordings that match `names`, the identifiers in the named tuple `row`."""
        candidates = [
            key
            for name in names
            for file_name in self._file_names.find_matches(name)
            for key in self._recordings_by_name[file_name]
        ]
        is_session_row = pd.isna(row.file) and row.session_id in self._sessions_by_original_id
        if is_session_row or not candidates:
            if pd.notna(row.speaker_id):
                names = [*names, *(qualify_id(row.speaker_id, name) for name in names)]
            candidates = [(session_id, row.utterance) for session_id in self._find_sessions(names)]
        if pd.notna(row.speaker_id) and (
            speaker_sessions := self._session_names.get_speaker_sessions(row.speaker_id)
        ):
            candidates = [key for key in candidates if key[0] in speaker_sessions]
        return candidates

    def _find_sessions(self, names: Sequence[str]) -> list[str]:
        """Return the session ids of the last of `names` that matches any session."""
        for name in reversed(names):
            if matches := self._sessions_by_original_id.get(name):
                return matches
            if matches := self._session_names.find_sessions(name):
                return matches
        return []
