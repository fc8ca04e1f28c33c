"""Matching the rows of corrections.csv to the source's recordings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from svdcurate.corpora.base import CorpusContents
from svdcurate.curation.corrections.bindings import (
    AudioIdentity,
    Binding,
    CorrectionMatch,
    CorrectionTarget,
    SourceIndex,
    SourceRecording,
    match_correction,
)
from svdcurate.curation.corrections.log import CorrectionLog, get_rows
from svdcurate.curation.corrections.parsing import Corrections
from svdcurate.curation.corrections.withdrawals import WithdrawalMatcher
from svdcurate.curation.session_lookup import SessionNameIndex
from svdcurate.features.audio_hashes import get_file_hashes
from svdcurate.io.audio.archive import FileEntry, find_entry_by_name
from svdcurate.workspace.paths import Workspace


class CorrectionMatcher:
    """The rows of one corrections.csv, their logged bindings, and the contents of the source."""

    def __init__(
        self,
        workspace: Workspace,
        log: CorrectionLog,
        corrections: Corrections,
        contents: CorpusContents,
        entries: Mapping[str, FileEntry],
    ) -> None:
        self._workspace = workspace
        self._log = log
        self._corrections = corrections
        self._contents = contents
        self._entries = entries
        self.rows = get_rows(corrections)
        self.bindings = log.get_bindings(self.rows.values())

    @cached_property
    def source(self) -> SourceIndex:
        """Return the index of the source. The first call in a workspace decodes every file."""
        sessions = self._contents.sessions.set_index("session_id")
        visit_ids = sessions.reindex(columns=["given_id"])["given_id"]
        pseudonymize = self._log.key.pseudonymize if self._log.key else None
        names = SessionNameIndex(self._contents.recordings, self._contents.sessions, pseudonymize)
        return SourceIndex(
            self._list_recordings(),
            speaker_ids=sessions["speaker_id"].dropna().astype("str").to_dict(),
            visit_ids=visit_ids.dropna().to_dict(),
            session_ids_by_name=names,
        )

    @cached_property
    def withdrawal_matcher(self) -> WithdrawalMatcher:
        """Return a matcher that uses the corrected speaker ids."""
        corrected_ids: dict[Any, str] = {}
        for number, row in self.rows.items():
            if row.action == "speaker_id":
                target = self.match_row(number).target
                corrected_ids |= dict.fromkeys(target.session_ids, target.value or row.value)
        return WithdrawalMatcher(self.source, corrected_ids)

    def match_row(self, number: int) -> CorrectionMatch:
        """Match the row `number` of corrections.csv."""
        row = self.rows[number]
        binding = self.bindings.get(row, Binding())
        is_named = bool(self.source.session_ids_by_name.get(row.session_id))
        is_format_2 = row in self.bindings and binding == Binding()
        if row.action != "withdraw":
            match = match_correction(row, binding, self.source)
            if is_format_2 and row.action == "exclude" and not (is_named or row.audio_hash):
                problem = (
                    "it was never bound to audio, and matches no recording. Give the recording's "
                    "current name, or delete the row if the recording was removed from the source."
                )
                return CorrectionMatch(CorrectionTarget(), binding, problem)
            return match
        if is_format_2 and not is_named:
            speaker_id = self._log.get_format_2_speaker(row) or row.session_id
            if session_ids := self.source.get_speaker_sessions(speaker_id):
                return self.withdrawal_matcher.bind_speaker(session_ids)
            binding = Binding(speaker_ids=frozenset([speaker_id]))
        return self.withdrawal_matcher.match(row, binding)

    def apply_matches(self, matches: Mapping[int, CorrectionMatch]) -> Corrections:
        """Return the corrections with the targets of `matches`.

        A new row whose name matches no session gets no target, so `resolve_sessions` rejects it.
        """
        targets = {
            number: match.target
            for number, match in matches.items()
            if match.target.session_ids
            or self.rows[number].audio_hash
            or self.rows[number] in self.bindings
        }
        return replace(self._corrections, targets=targets)

    def _list_recordings(self) -> list[SourceRecording]:
        table = self._contents.recordings
        entries = {file: find_entry_by_name(file, self._entries) for file in table["file"]}
        file_names = {entry.file_name for entry in entries.values() if entry}
        withdrawn_hashes = {
            recording.identity.audio_hash
            for binding in self._log.withdrawal_bindings.values()
            for recording in binding.recordings
        }
        file_entries = [self._entries[name] for name in sorted(file_names)]
        hashes = get_file_hashes(self._workspace, file_entries, withdrawn_hashes)
        recordings = []
        columns = table[["file", "utterance", "session_id"]].astype(object)
        for file, utterance, session_id in columns.where(pd.notna(columns), None).to_numpy():
            entry = entries[file]
            identity = None
            if entry and entry.file_name in hashes:
                interval = [time_s for time_s in entry.span or () if time_s is not None]
                identity = AudioIdentity(hashes[entry.file_name], *interval)
            recordings.append(SourceRecording(identity, file, utterance or "", session_id))
        return recordings
