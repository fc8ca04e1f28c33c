"""Grouping of audio files into sessions, each with a vowel and a speech recording."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import pandas as pd

from svdcurate.corpora.session_names import SESSION_COLUMNS, read_session_names, read_visit_columns
from svdcurate.corpora.table_rows import (
    add_missing_columns,
    find_visit_headers,
    read_spans,
    select_columns,
)
from svdcurate.corpora.takes import rank_takes
from svdcurate.corpora.task_names import (
    OTHER_TASK,
    UNSPECIFIED_VOWEL,
    parse_file_task,
    read_utterances,
)
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.file_names import FileNameIndex
from svdcurate.io.console import format_list
from svdcurate.io.tables.reader import drop_unused_rows, read_user_table
from svdcurate.io.tables.user_table import UserTable
from svdcurate.utterances import DEFAULT_UTTERANCE, PHRASE, UNCUT

logger = logging.getLogger(__name__)

PAIRED_EGG = "egg"  # the task of an EGG file

_USED_TASKS = (DEFAULT_UTTERANCE, UNSPECIFIED_VOWEL, PHRASE, UNCUT)
_EGG_PATH_PATTERN = re.compile(r"[-_ ]egg(?=\.\w+$)|\.egg$|(?<![^/])egg/(?=[^/]*$)", re.IGNORECASE)
_TABLE_COLUMNS = select_columns("file", *SESSION_COLUMNS, "utterance", "start_s", "end_s")


@dataclass
class SessionFiles:
    """The audio files of one session."""

    name: str
    recordings: list[tuple[str, FileEntry]] = field(default_factory=list)  # (task, entry)
    reason: str | None = None  # why the session cannot be scored
    metadata: dict[str, str] = field(default_factory=dict)  # speaker_id, visit and take, if known

    def get_entries(self, utterance: str) -> list[FileEntry]:
        """Return the session's recordings of `utterance`.

        Without an /a/, the recordings of an unspecified vowel are the candidates for it.
        """
        entries = [entry for task, entry in self.recordings if task == utterance]
        if utterance == DEFAULT_UTTERANCE and not entries:
            candidates = self.get_entries(UNSPECIFIED_VOWEL)
            return [entry._replace(utterance=UNSPECIFIED_VOWEL) for entry in candidates]
        return entries


def group_sessions_by_name(entries: Sequence[FileEntry]) -> list[SessionFiles]:
    """Group the `entries` whose file names differ only in the task.

    If the names do not identify a session, or the directories may belong to different speakers or
    visits, each directory is a separate session.
    """
    members_by_key = defaultdict(list)
    tasks_by_directory = defaultdict(list)
    for entry in entries:
        session_name, utterance = _parse_session_and_task(entry)
        members_by_key[session_name.casefold()].append((session_name, utterance, entry))
        if utterance in _USED_TASKS:
            tasks_by_directory[PurePosixPath(entry.name).parent].append(utterance)
    # A directory with one task of several sessions identifies no speaker, whatever its name is.
    owner_by_directory = {
        directory: _remove_task_components(directory)
        for directory, tasks in tasks_by_directory.items()
        if len(tasks) == 1 or len(set(tasks)) > 1
    }

    sessions: dict[str, SessionFiles] = {}
    for key, members in members_by_key.items():
        base_name = members[0][0]
        utterance_counts = Counter(
            utterance for _, utterance, _ in members if utterance in _USED_TASKS
        )
        owners = {
            owner_by_directory.get(PurePosixPath(entry.name).parent)
            for _, utterance, entry in members
            if utterance in _USED_TASKS
        }
        has_repeated_task = max(utterance_counts.values(), default=0) > 1
        is_ambiguous = not key or has_repeated_task or len(owners - {None}) > 1
        for _, utterance, entry in members:
            directory = PurePosixPath(entry.name).parent if is_ambiguous else PurePosixPath()
            session_name = str(directory / base_name)
            session = sessions.setdefault(session_name, SessionFiles(session_name))
            session.recordings.append((utterance, entry))
    return list(sessions.values())


def group_sessions_by_table(entries: Sequence[FileEntry], path: Path) -> list[SessionFiles]:
    """Group `entries` as the table at `path` specifies.

    Each labelled take is a separate session. So is a file that the table does not list, which
    has a `reason`.
    """
    table = _read_pairing_table(path)
    entries_by_name = {entry.name: entry for entry in entries}
    name_index = FileNameIndex(entries_by_name)
    paired_eggs = name_index.find_paired_eggs()
    matches = (
        table.cells["file"]
        .map(name_index.find_matches)
        .map(lambda names: [name for name in names if name not in map(paired_eggs.get, names)])
    )
    with table.collect_errors():
        session_names = _read_required_session_names(table)
        table.reject_rows(
            matches.map(len) > 1,
            "file",
            "Several files match. Include the directory and extension.",
        )
        visits = read_visit_columns(table)
        rows = read_spans(table)
    tasks = read_utterances(table)
    rows["utterance"] = (
        tasks["utterance"].fillna(OTHER_TASK).mask(tasks["assumed"], UNSPECIFIED_VOWEL)
    )
    rows = rows.assign(name=session_names, listed_file=table.cells["file"], matches=matches)
    rows = rows.drop_duplicates(["name", "listed_file", "utterance", "start_s"])
    rows = _separate_takes(rows.join(visits))

    sessions: dict[str, SessionFiles] = {}
    for row in rows.to_dict("records"):
        session = sessions.setdefault(row["name"].casefold(), SessionFiles(row["name"]))
        if row["utterance"] in _USED_TASKS or not session.metadata:
            session.metadata |= {name: row[name] for name in visits if pd.notna(row[name])}
        if row["matches"]:
            entry = entries_by_name[row["matches"][0]]
            if pd.notna(row["start_s"]):
                end_s = row["end_s"] if pd.notna(row["end_s"]) else None
                entry = entry.replace_span(row["start_s"], end_s)
            session.recordings.append((row["utterance"], entry))
        elif row["utterance"] in _USED_TASKS:
            session.reason = f"missing file: {row['listed_file']} is not among the recordings given"

    listed_names = {names[0] for names in matches if names}
    listed_names |= {paired_eggs[name] for name in listed_names if name in paired_eggs}
    unlisted_reason = f"not in the table: add a row for it to {path}"
    unlisted_sessions = [
        SessionFiles(name, [(OTHER_TASK, entry)], unlisted_reason)
        for name, entry in entries_by_name.items()
        if name not in listed_names
    ]
    return [*sessions.values(), *unlisted_sessions]


def _separate_takes(rows: pd.DataFrame) -> pd.DataFrame:
    """Append "|take N" to `name` in each session that has several labelled takes of an input."""
    keys = pd.DataFrame({"session": rows["name"].str.casefold(), "utterance": rows["utterance"]})
    take_labels = rows["take"].fillna("").groupby([keys["session"], keys["utterance"]])
    is_repeated_input = (take_labels.transform("nunique") > 1) & keys["utterance"].isin(_USED_TASKS)
    has_takes = is_repeated_input.groupby(keys["session"]).transform("any")
    if not has_takes.any():
        return rows
    take_numbers = rank_takes(keys, rows["take"], rows["listed_file"]) + 1
    take_names = rows["name"] + "|take " + take_numbers.astype("str")
    return rows.assign(name=rows["name"].mask(has_takes, take_names))


def _remove_task_components(directory: PurePosixPath) -> tuple[str, ...]:
    """Return the components of `directory` that do not name a task, as `vowels` does."""
    return tuple(name.casefold() for name in directory.parts if parse_file_task(name)[0] is None)


def _parse_session_and_task(entry: FileEntry) -> tuple[str, str]:
    """Split the file name of `entry` into the session name and the task."""
    path = PurePosixPath(entry.name)
    task, session_name = parse_file_task(re.sub("(?i)[-_ ]egg$", "", path.stem))
    if _EGG_PATH_PATTERN.search(entry.name):
        return session_name, PAIRED_EGG
    return session_name, task or UNCUT


def _read_pairing_table(path: Path) -> UserTable:
    """Read the rows of the table at `path` that have a file, with all of the study's columns."""
    table = read_user_table(path, _TABLE_COLUMNS, keep_extra_columns=True)
    visit_columns = table.extra_columns[find_visit_headers(table)]
    other_columns = table.extra_columns.drop(columns=visit_columns.columns)
    table = drop_unused_rows(replace(table, extra_columns=other_columns))
    table.require_columns("file", "speaker_id" if "speaker_id" in table.cells else "session_id")
    has_file = table.cells["file"].notna()
    if not has_file.all():
        logger.warning(
            f"{path}: ignoring rows without a file: {format_list(has_file.index[~has_file])}."
        )
    cells = table.cells[has_file]
    table = replace(table, cells=cells, extra_columns=visit_columns.loc[cells.index])
    return add_missing_columns(table)


def _read_required_session_names(table: UserTable) -> pd.Series:
    """Return the name of each row's session, and reject a row that has none."""
    names = read_session_names(table)
    is_missing = table.cells[["speaker_id", "session_id"]].isna()
    table.reject_rows(is_missing.all(axis=1), "session_id", "Enter it, or a speaker_id.")
    table.reject_rows(
        names.isna() & is_missing["speaker_id"] & ~is_missing["session_id"],
        "speaker_id",
        "Enter a value, because speakers share a session_id.",
    )
    return names
