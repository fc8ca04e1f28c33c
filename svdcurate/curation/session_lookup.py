"""Lookup of sessions by the names that a user may give them in a correction or a split."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from svdcurate.corpora.session_names import split_qualified_id
from svdcurate.io.audio.file_names import FileNameIndex

# Accepts an id type ("session", "speaker" or "site") and the id, and returns its pseudonym.
type Pseudonymizer = Callable[[str, str], str]


class SessionNameIndex(Mapping[Any, list[Any]]):
    """The session ids that each name refers to.

    A session's id is always a name. If the ids are strings, so are the user's id for the session,
    its speaker's id, a pseudonym, and a file name in any form that the metadata table accepts.
    SPEAKER|NAME restricts NAME to one speaker. A name that matches several speakers maps to an
    empty list. Iteration yields only the exact spellings.
    """

    def __init__(
        self,
        recordings: pd.DataFrame,
        sessions: pd.DataFrame,
        pseudonymize: Pseudonymizer | None = None,
    ) -> None:
        all_ids = pd.concat([sessions["session_id"], recordings["session_id"]]).dropna()
        self._sessions_by_name = {str(session_id): [session_id] for session_id in all_ids}
        self._sessions_by_casefolded_name = defaultdict[str, list[str]](list)
        self._sessions_by_path = defaultdict[str, list[str]](list)
        self._sessions_by_speaker = defaultdict[str, set[str]](set)
        self._speaker_by_session: dict[Any, str] = {}
        if pd.api.types.is_string_dtype(sessions["session_id"]):
            self._index_aliases(recordings, sessions, pseudonymize)

    def __getitem__(self, name: object) -> list[Any]:
        session_ids = self.find_sessions(str(name))
        if not session_ids:
            raise KeyError(name)
        speaker_ids = set(map(self._speaker_by_session.get, session_ids))
        return session_ids if len(speaker_ids) == 1 else []

    def __iter__(self) -> Iterator[str]:
        return iter(self._sessions_by_name)

    def __len__(self) -> int:
        return len(self._sessions_by_name)

    def find_sessions(self, name: str) -> list[Any]:
        """Return the ids of the sessions that `name` matches best, which may differ in speaker."""
        session_ids = (
            self._sessions_by_name.get(name)
            or self._find_speaker_sessions(name)
            or self._sessions_by_casefolded_name.get(name.casefold())
            or self._find_file_sessions(name)
        )
        return list(dict.fromkeys(session_ids))

    def get_speaker_sessions(self, speaker_id: str) -> set[str]:
        """Return the session ids of the speaker `speaker_id`, ignoring letter case."""
        return self._sessions_by_speaker.get(speaker_id.casefold(), set())

    def _find_speaker_sessions(self, qualified_name: str) -> list[str]:
        """Return the sessions that `qualified_name` matches if it has the form SPEAKER|NAME."""
        speaker_id, name = split_qualified_id(qualified_name)
        speaker_sessions = self.get_speaker_sessions(speaker_id)
        if not name or not speaker_sessions:
            return []
        for candidates in (
            self._sessions_by_name.get(name, []),
            self._sessions_by_casefolded_name.get(name.casefold(), []),
            self._find_file_sessions(name),
        ):
            if matches := [session for session in candidates if session in speaker_sessions]:
                return matches
        return []

    def _find_file_sessions(self, name: str) -> list[str]:
        paths = self._file_names.find_matches(name)
        return [session_id for path in paths for session_id in self._sessions_by_path[path]]

    @cached_property
    def _file_names(self) -> FileNameIndex:
        return FileNameIndex(self._sessions_by_path)

    def _index_aliases(
        self, recordings: pd.DataFrame, sessions: pd.DataFrame, pseudonymize: Pseudonymizer | None
    ) -> None:
        """Index the user's ids, the pseudonyms and the file paths of `sessions`."""
        self._speaker_by_session = sessions.set_index("session_id")["speaker_id"].to_dict()
        speaker_columns = sessions.columns.intersection(["speaker_id", "given_speaker_id"])
        aliases = [sessions[column] for column in speaker_columns]
        if pseudonymize is not None:
            aliases.append(sessions["speaker_id"].map(lambda name: pseudonymize("speaker", name)))
        for speaker_ids in aliases:
            for speaker_id, session_id in _zip_non_null(speaker_ids, sessions["session_id"]):
                self._sessions_by_speaker[speaker_id.casefold()].add(session_id)
        if "given_id" in sessions:
            aliases.append(sessions["given_id"])
        if pseudonymize is not None:
            aliases.append(sessions["session_id"].map(lambda name: pseudonymize("session", name)))
        pairs = [pair for names in aliases for pair in _zip_non_null(names, sessions["session_id"])]

        files = recordings[recordings["session_id"].isin(sessions["session_id"])]
        paths = files["file"].str.replace("#t=.*", "", regex=True)
        for path, session_id in _zip_non_null(paths, files["session_id"]):
            self._sessions_by_path[path].append(session_id)
            pairs += [(path, session_id), (path.rpartition("/")[2], session_id)]

        sessions_by_alias = defaultdict[str, list[str]](list)
        for alias, session_id in pairs:
            sessions_by_alias[alias].append(session_id)
            self._sessions_by_casefolded_name[alias.casefold()].append(session_id)
        for alias, session_ids in sessions_by_alias.items():
            # In a pool, svd:17 may be both a session and the speaker of another session.
            is_other_session = alias in self._speaker_by_session and alias not in session_ids
            if not is_other_session:
                self._sessions_by_name[alias] = session_ids


def _zip_non_null(names: pd.Series, session_ids: pd.Series) -> Iterator[tuple[str, str]]:
    """Pair each non-null value of `names` with the value of `session_ids` in the same row."""
    return zip(names.dropna(), session_ids[names.notna()], strict=True)
