"""Binding corrections to recordings by their audio, so that names and ids may change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from svdcurate.io.audio.file_names import get_normalized_stem
from svdcurate.utterances import UNCUT

SESSION_ACTIONS = ("speaker_id", "sex", "age", "pathologies")
# Without an utterance, these actions apply to the session, including its retakes.
_RETAKE_ACTIONS = (*SESSION_ACTIONS, "pitch_range", "use")


class CorrectionRow(NamedTuple):
    """The cells of one row of corrections.csv, as text."""

    session_id: str
    utterance: str
    action: str
    value: str
    reason: str
    audio_hash: str = ""

    @property
    def subject(self) -> tuple[str, ...]:
        """Return the cells that stay the same when a user edits the value or the reason."""
        return self.session_id, self.utterance, self.action, self.audio_hash


class AudioIdentity(NamedTuple):
    """A recording's audio: the hash of the complete file, and its interval in that file."""

    audio_hash: str
    start_s: float = 0.0
    end_s: float = 1e9  # finite, for JSON

    def overlaps(self, other: AudioIdentity) -> bool:
        """Return whether the intervals share more than half of the shorter one."""
        shared_s = min(self.end_s, other.end_s) - max(self.start_s, other.start_s)
        return 2 * shared_s > min(self.end_s - self.start_s, other.end_s - other.start_s)


class BoundRecording(NamedTuple):
    """A recording as it was listed when a correction was bound to it."""

    identity: AudioIdentity
    file: str
    utterance: str


class SourceRecording(NamedTuple):
    """A recording as the source lists it now. `identity` is None for a missing or empty file."""

    identity: AudioIdentity | None
    file: str
    utterance: str
    session_id: Any


@dataclass(frozen=True)
class Binding:
    """The audio that a correction refers to.

    Every field is a set, so bindings of clones merge by union.
    """

    recordings: frozenset[BoundRecording] = frozenset()
    # Other files with the same audio. Excluding a duplicate must not exclude its original.
    duplicate_files: frozenset[str] = frozenset()
    # For `speaker_id`: the audio of the speaker whom the row's value named.
    value_audio: frozenset[AudioIdentity] = frozenset()
    # For `withdraw`: the speaker's ids so far, and audio that is known to be another person's.
    speaker_ids: frozenset[str] = frozenset()
    unrelated_audio: frozenset[AudioIdentity] = frozenset()
    is_deleted: bool = False  # the user has confirmed that the speaker's files were deleted

    def __or__(self, other: Binding) -> Binding:
        return Binding(**{name: value | vars(other)[name] for name, value in vars(self).items()})

    def to_json(self) -> dict[str, Any]:
        """Return the fields that are set, as JSON values."""
        return {
            name: sorted(value) if isinstance(value, frozenset) else value
            for name, value in vars(self).items()
            if value
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        """Parse the result of `to_json`."""
        return cls(
            recordings=frozenset(
                BoundRecording(AudioIdentity(*identity), file, utterance)
                for identity, file, utterance in fields.get("recordings", ())
            ),
            duplicate_files=frozenset(fields.get("duplicate_files", ())),
            value_audio=frozenset(AudioIdentity(*item) for item in fields.get("value_audio", ())),
            speaker_ids=frozenset(fields.get("speaker_ids", ())),
            unrelated_audio=frozenset(
                AudioIdentity(*item) for item in fields.get("unrelated_audio", ())
            ),
            is_deleted=fields.get("is_deleted", False),
        )


class CorrectionTarget(NamedTuple):
    """The sessions and files to which a row applies, and the current form of its value."""

    session_ids: Collection[Any] = ()
    files: Collection[str] = ()
    value: str | None = None


class CorrectionMatch(NamedTuple):
    """A row's target, its updated binding, and any problem that blocks a release."""

    target: CorrectionTarget
    binding: Binding
    problem: str | None = None


class SourceIndex:
    """The source's recordings, by audio, by session and by the names that a row may give."""

    def __init__(
        self,
        recordings: Iterable[SourceRecording],
        speaker_ids: Mapping[Any, str],
        visit_ids: Mapping[Any, str],
        session_ids_by_name: Mapping[str, list[Any]],
    ) -> None:
        """Index `recordings`. `speaker_ids` and `visit_ids` are by session id."""
        self.speaker_ids = speaker_ids
        self.session_ids_by_name = session_ids_by_name
        self._visit_ids = visit_ids
        self._by_hash = defaultdict[str, list[SourceRecording]](list)
        self._by_session = defaultdict[Any, list[SourceRecording]](list)
        self._by_stem = defaultdict[str, list[SourceRecording]](list)
        self._unreadable = list[SourceRecording]()
        for recording in recordings:
            self._by_session[recording.session_id].append(recording)
            self._by_stem[_get_file_stem(recording.file)].append(recording)
            if recording.identity is None:
                self._unreadable.append(recording)
            else:
                self._by_hash[recording.identity.audio_hash].append(recording)

    def get_visit(self, session_id: Any) -> tuple[str | None, Any]:
        """Return a key that a session shares with the sessions of its retakes."""
        return self.speaker_ids.get(session_id), self._visit_ids.get(session_id, session_id)

    def get_speaker_sessions(self, speaker_id: str | None) -> list[Any]:
        """Return the session ids of the speaker `speaker_id`."""
        return [session for session, speaker in self.speaker_ids.items() if speaker == speaker_id]

    def get_recordings(self, session_ids: Iterable[Any]) -> list[SourceRecording]:
        """Return the recordings of the sessions `session_ids`."""
        return [recording for session in session_ids for recording in self._by_session[session]]

    def find_audio(self, identity: AudioIdentity) -> list[SourceRecording]:
        """Return the recordings that have the audio `identity`."""
        return [
            recording
            for recording in self._by_hash[identity.audio_hash]
            if recording.identity is not None and recording.identity.overlaps(identity)
        ]

    def find_bound_recordings(self, binding: Binding) -> list[SourceRecording]:
        """Return the recordings that have the audio of `binding`, without known duplicates.

        A file that is currently unreadable is matched by its name.
        """
        bound_files = {(bound.identity, bound.file) for bound in binding.recordings}
        file_names = {file for _, file in bound_files}
        recordings = [recording for recording in self._unreadable if recording.file in file_names]
        for identity in sorted({bound.identity for bound in binding.recordings}):
            for recording in self.find_audio(identity):
                is_bound_file = (identity, recording.file) in bound_files
                if is_bound_file or recording.file not in binding.duplicate_files:
                    recordings.append(recording)
        return recordings

    def find_converted_recordings(self, binding: Binding) -> list[SourceRecording]:
        """Return the recordings with other audio under a bound file's name, with any suffix."""
        return [
            recording
            for bound in binding.recordings
            for recording in self._by_stem[_get_file_stem(bound.file)]
            if recording.session_id is not None
            and recording.identity is not None
            and recording.identity.audio_hash != bound.identity.audio_hash
            and recording.identity.overlaps(bound.identity)
        ]

    def bind_recordings(self, recordings: Collection[SourceRecording]) -> Binding:
        """Return a binding to `recordings`."""
        bound_recordings = frozenset(
            BoundRecording(recording.identity, recording.file, recording.utterance)
            for recording in recordings
            if recording.identity is not None
        )
        same_audio_files = frozenset(
            duplicate.file
            for bound in bound_recordings
            for duplicate in self.find_audio(bound.identity)
        )
        bound_files = {bound.file for bound in bound_recordings}
        return Binding(bound_recordings, same_audio_files - bound_files)


def match_correction(row: CorrectionRow, binding: Binding, source: SourceIndex) -> CorrectionMatch:
    """Find the recordings that `row` refers to. `row` must not be a withdrawal.

    A row without a binding is matched by its `audio_hash`, or else by its name.
    """
    named_sessions = source.session_ids_by_name.get(row.session_id, [])
    if not binding.recordings and not row.audio_hash:
        return match_by_name(row, binding, source)
    recordings = source.find_bound_recordings(binding)
    if not binding.recordings:
        recordings = _find_by_audio_hash(row, named_sessions, source)
    if not recordings:
        problem = None
        replacement = match_replacement(row, binding, source)
        if replacement and row.action not in ("fine", "use"):
            problem = (
                "its audio is no longer in the source, and its name now matches other audio, "
                f"{min(replacement.target.files)}. If that is a retake, delete the row. If it is "
                "the same recording, converted or edited, run "
                f"`svdcurate resolve '{row.session_id}'`."
            )
        return CorrectionMatch(CorrectionTarget(), binding, problem)
    recordings = [recording for recording in recordings if recording.session_id is not None]
    session_ids = {recording.session_id for recording in recordings}
    if not row.utterance:
        session_ids |= _find_related_sessions(row, session_ids, source)
        recordings = _add_session_recordings(row, binding, recordings, session_ids, source)
    return _build_match(row, binding, session_ids, recordings, source)


def match_by_name(row: CorrectionRow, binding: Binding, source: SourceIndex) -> CorrectionMatch:
    """Add the recordings that the `session_id` and `utterance` of `row` name now to `binding`."""
    session_ids = source.session_ids_by_name.get(row.session_id, [])
    return _build_match(row, binding, session_ids, _get_named_recordings(row, source), source)


def match_replacement(
    row: CorrectionRow, binding: Binding, source: SourceIndex
) -> CorrectionMatch | None:
    """Match `row`, whose audio is no longer in the source, by its name or its bound files' names.

    Return None if no audio has any of those names.
    """
    if any(recording.identity for recording in _get_named_recordings(row, source)):
        return match_by_name(row, binding, source)
    if recordings := source.find_converted_recordings(binding):
        session_ids = {recording.session_id for recording in recordings}
        return _build_match(row, binding, session_ids, recordings, source)
    return None


def _get_file_stem(file: str) -> str:
    """Return the path `file` without its span and its audio suffix."""
    return get_normalized_stem(file.partition("#t=")[0])


def _get_named_recordings(row: CorrectionRow, source: SourceIndex) -> list[SourceRecording]:
    recordings = source.get_recordings(source.session_ids_by_name.get(row.session_id, []))
    return [recording for recording in recordings if row.utterance in ("", recording.utterance)]


def _find_by_audio_hash(
    row: CorrectionRow, named_sessions: list[Any], source: SourceIndex
) -> list[SourceRecording]:
    """Return the recordings with the `audio_hash` of `row`. Its name selects among duplicates."""
    recordings = source.find_audio(AudioIdentity(row.audio_hash))
    same_utterance = [recording for recording in recordings if recording.utterance == row.utterance]
    if same_utterance:
        recordings = same_utterance
    same_session = [recording for recording in recordings if recording.session_id in named_sessions]
    return same_session or recordings


def _find_related_sessions(
    row: CorrectionRow, session_ids: set[Any], source: SourceIndex
) -> set[Any]:
    """Return the sessions that `row` names, if they are the same visit or the named speaker's."""
    visits = set(map(source.get_visit, session_ids))
    names_speaker = row.session_id in {speaker_id for speaker_id, _ in visits}
    return {
        session_id
        for session_id in source.session_ids_by_name.get(row.session_id, [])
        if source.get_visit(session_id) in visits
        or (names_speaker and source.speaker_ids.get(session_id) == row.session_id)
    }


def _add_session_recordings(
    row: CorrectionRow,
    binding: Binding,
    recordings: list[SourceRecording],
    session_ids: set[Any],
    source: SourceIndex,
) -> list[SourceRecording]:
    """Return `recordings` and the other recordings of their sessions, except for retakes."""
    candidates = source.get_recordings(session_ids)
    if row.action in _RETAKE_ACTIONS:
        return candidates
    bound_visits = {source.get_visit(recording.session_id) for recording in recordings}
    bound_utterances = {bound.utterance for bound in binding.recordings} - {UNCUT}
    return [
        candidate
        for candidate in candidates
        if candidate in recordings
        or candidate.utterance not in bound_utterances
        or source.get_visit(candidate.session_id) not in bound_visits
    ]


def _build_match(
    row: CorrectionRow,
    binding: Binding,
    session_ids: Collection[Any],
    recordings: list[SourceRecording],
    source: SourceIndex,
) -> CorrectionMatch:
    """Return a match of `row` to `session_ids` and `recordings`, which extend `binding`."""
    binding |= source.bind_recordings(recordings)
    value = None
    if row.action == "speaker_id":
        value = _find_speaker_id(row.value, binding.value_audio, source)
        if not binding.value_audio:
            value_recordings = source.get_recordings(source.get_speaker_sessions(value))
            identities = (recording.identity for recording in value_recordings)
            binding |= Binding(value_audio=frozenset(filter(None, identities)))
    files = sorted({recording.file for recording in recordings})
    return CorrectionMatch(CorrectionTarget(sorted(session_ids), files, value), binding)


def _find_speaker_id(
    entered_id: str, identities: Iterable[AudioIdentity], source: SourceIndex
) -> str:
    """Return the current id of the speaker with the audio `identities`, or else `entered_id`."""
    speaker_ids = {
        source.speaker_ids[recording.session_id]
        for identity in identities
        for recording in source.find_audio(identity)
        if recording.session_id in source.speaker_ids
    }
    if entered_id in speaker_ids:
        return entered_id
    return min(speaker_ids, default=entered_id)
