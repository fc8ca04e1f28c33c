"""Matching a withdrawal to its speaker.

Speakers are identified by their audio. An ambiguous match is excluded too, and blocks every release
until a user specifies the withdrawn speaker.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from svdcurate.curation.corrections.bindings import (
    Binding,
    CorrectionMatch,
    CorrectionRow,
    CorrectionTarget,
    SourceIndex,
)
from svdcurate.errors import UsageError
from svdcurate.io.console import format_list


class WithdrawalMatcher:
    """A matcher of withdrawals in one source. It represents a speaker as a set of session ids."""

    def __init__(self, source: SourceIndex, corrected_ids: Mapping[Any, str]) -> None:
        """Group the sessions that share a speaker id in `source` or in `corrected_ids`."""
        self._source = source
        self._corrected_ids = corrected_ids
        self._speakers_by_id = dict[str, frozenset[Any]]()
        for session_id in source.speaker_ids:
            speaker = frozenset([session_id])
            for speaker_id in self.get_speaker_ids([session_id]):
                speaker |= self._speakers_by_id.get(speaker_id, frozenset())
            self._speakers_by_id |= dict.fromkeys(self.get_speaker_ids(speaker), speaker)

    def get_speaker_ids(self, session_ids: Collection[Any]) -> frozenset[str]:
        """Return the speaker ids of `session_ids`, before and after the corrections."""
        return frozenset(
            speaker_ids[session_id]
            for speaker_ids in (self._source.speaker_ids, self._corrected_ids)
            for session_id in session_ids
            if session_id in speaker_ids
        )

    def match(self, row: CorrectionRow, binding: Binding) -> CorrectionMatch:
        """Return the sessions that the withdrawal `row` excludes, and its extended binding."""
        if not binding.recordings and not binding.speaker_ids:
            named_sessions = self._source.session_ids_by_name.get(row.session_id, [])
            return self._extend_binding(row, binding, self._expand_to_speakers(named_sessions))
        confirmed_sessions, ambiguous_sessions = self._find_speakers(binding)
        target = self._build_target(confirmed_sessions | ambiguous_sessions)
        name = f"'{row.session_id}'"
        if ambiguous_sessions:
            problem = (
                "cannot tell whether the withdrawal covers "
                f"{self._format_ids(ambiguous_sessions)}, who is excluded for now. Give the "
                f"withdrawn speaker's current id with `svdcurate resolve {name} --speaker ID`, or "
                f"run `svdcurate resolve {name} --deleted` if their recordings were removed from "
                "the source."
            )
            return CorrectionMatch(target, binding, problem)
        if not confirmed_sessions and not binding.is_deleted:
            problem = (
                "the withdrawal matches no speaker in the source. If their recordings were "
                f"deleted, run `svdcurate resolve {name} --deleted`. If they were converted and "
                f"have another id, run `svdcurate resolve {name} --speaker ID`."
            )
            return CorrectionMatch(target, binding, problem)
        return self._extend_binding(row, binding, confirmed_sessions)

    def bind_speaker(
        self, named_sessions: Collection[Any], previous: Binding | None = None
    ) -> CorrectionMatch:
        """Bind a withdrawal to the speaker of `named_sessions`, and to no other speaker.

        Raise UsageError if only other speakers have the audio of the `previous` binding.
        """
        previous = previous or Binding()
        session_ids = self._expand_to_speakers(named_sessions)
        audio_sessions = self._find_audio_sessions(previous)
        if audio_sessions and not audio_sessions & session_ids:
            raise self._build_conflict_error(audio_sessions)
        speaker_binding = self._bind_sessions(session_ids)
        binding = speaker_binding | replace(previous, speaker_ids=frozenset())
        binding = self._remove_other_speakers_audio(binding, speaker_binding)
        binding = self._mark_similar_ids_unrelated(binding, session_ids, previous.speaker_ids)
        return CorrectionMatch(self._build_target(session_ids), binding)

    def confirm_deletion(self, row: CorrectionRow, binding: Binding) -> Binding:
        """Return `binding`, marked to state that the speaker of `row` is not in the source.

        Raise UsageError if a speaker in the source has the audio of `binding`.
        """
        if audio_sessions := self._find_audio_sessions(binding):
            raise self._build_conflict_error(audio_sessions)
        speaker_ids = binding.speaker_ids or frozenset([row.session_id])
        binding = replace(binding, speaker_ids=speaker_ids, is_deleted=True)
        return self._mark_similar_ids_unrelated(binding, frozenset(), speaker_ids)

    def _extend_binding(
        self, row: CorrectionRow, binding: Binding, session_ids: frozenset[Any]
    ) -> CorrectionMatch:
        """Add `session_ids` to `binding`, and match `row` again if that changes `binding`.

        Another speaker with a copy of the added audio, or with a similar id, thus becomes an
        ambiguous match. Only `bind_speaker` and `confirm_deletion` resolve the ambiguity.
        """
        extended = binding | replace(self._bind_sessions(session_ids), duplicate_files=frozenset())
        if extended == binding:
            return CorrectionMatch(self._build_target(session_ids), binding)
        return self.match(row, extended)

    def _find_speakers(self, binding: Binding) -> tuple[frozenset[Any], frozenset[Any]]:
        """Return the sessions that are certainly the speaker's, and those that may be."""
        audio_sessions = self._find_audio_sessions(binding)
        id_sessions = self._find_id_sessions(binding.speaker_ids)
        unrelated_sessions = self._expand_to_speakers(
            {
                recording.session_id
                for identity in binding.unrelated_audio
                for recording in self._source.find_audio(identity)
            }
        )
        confirmed_sessions = audio_sessions & id_sessions
        is_one_speaker = audio_sessions in self._speakers_by_id.values()
        if not confirmed_sessions and (is_one_speaker or not self.get_speaker_ids(audio_sessions)):
            confirmed_sessions = audio_sessions - unrelated_sessions
        if not binding.recordings and not binding.is_deleted:
            exact_sessions = self._find_exact_sessions(binding.speaker_ids)
            if not self._bind_sessions(exact_sessions).recordings:
                confirmed_sessions = exact_sessions
        # A session without audio has nothing to release.
        id_sessions = frozenset(
            session_id
            for session_id in id_sessions - unrelated_sessions
            if self._bind_sessions([session_id]).recordings
        )
        return confirmed_sessions, (audio_sessions | id_sessions) - confirmed_sessions

    def _find_audio_sessions(self, binding: Binding) -> frozenset[Any]:
        recordings = self._source.find_bound_recordings(binding)
        return self._expand_to_speakers({recording.session_id for recording in recordings})

    def _find_exact_sessions(self, speaker_ids: Collection[str]) -> frozenset[Any]:
        speakers = (self._speakers_by_id.get(speaker_id, ()) for speaker_id in speaker_ids)
        return frozenset[Any]().union(*speakers)

    def _find_id_sessions(self, speaker_ids: Collection[str]) -> frozenset[Any]:
        """Return the sessions of the speakers who have one of `speaker_ids` in any formatting."""
        normalized_ids = set(map(_normalize_id, speaker_ids))
        return self._find_exact_sessions(
            [name for name in self._speakers_by_id if _normalize_id(name) in normalized_ids]
        )

    def _expand_to_speakers(self, session_ids: Collection[Any]) -> frozenset[Any]:
        """Return `session_ids` and all other sessions of their speakers."""
        speaker_sessions = self._find_exact_sessions(self.get_speaker_ids(session_ids))
        return speaker_sessions | frozenset(session_ids) - {None}

    def _bind_sessions(self, session_ids: Collection[Any]) -> Binding:
        binding = self._source.bind_recordings(self._source.get_recordings(session_ids))
        return replace(binding, speaker_ids=self.get_speaker_ids(session_ids))

    def _remove_other_speakers_audio(self, binding: Binding, speaker_binding: Binding) -> Binding:
        """Remove from `binding` the audio that only other speakers have now."""
        speaker_audio = {bound.identity for bound in speaker_binding.recordings}
        absent_recordings = {
            bound for bound in binding.recordings if not self._source.find_audio(bound.identity)
        }
        return replace(
            binding,
            recordings=speaker_binding.recordings | absent_recordings,
            unrelated_audio=binding.unrelated_audio - speaker_audio,
            is_deleted=False,
        )

    def _mark_similar_ids_unrelated(
        self, binding: Binding, session_ids: frozenset[Any], previous_ids: frozenset[str]
    ) -> Binding:
        """Mark as unrelated the audio of speakers with a similar id, except for `session_ids`."""
        other_sessions = self._find_id_sessions(binding.speaker_ids | previous_ids) - session_ids
        other_audio = {bound.identity for bound in self._bind_sessions(other_sessions).recordings}
        other_audio -= {bound.identity for bound in binding.recordings}
        return binding | Binding(unrelated_audio=frozenset(other_audio))

    def _build_target(self, session_ids: Collection[Any]) -> CorrectionTarget:
        recordings = self._source.get_recordings(session_ids)
        return CorrectionTarget(
            sorted(session_ids), sorted(recording.file for recording in recordings)
        )

    def _format_ids(self, session_ids: Collection[Any]) -> str:
        return f"speaker {format_list(sorted(self.get_speaker_ids(session_ids) or session_ids))}"

    def _build_conflict_error(self, audio_sessions: Collection[Any]) -> UsageError:
        return UsageError(
            f"The withdrawn speaker's audio is in the source, as {self._format_ids(audio_sessions)}"
            ". Give that id with --speaker. Only `svdcurate reinstate` revokes a withdrawal."
        )


def _normalize_id(speaker_id: str) -> str:
    """Return `speaker_id` without letter case, separators and leading zeros."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", speaker_id.casefold())
