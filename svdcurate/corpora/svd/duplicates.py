"""Selection of the file to read if several files have the same session and utterance."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from svdcurate.corpora.file_names import ParsedFileName, parse_file_name
from svdcurate.corpora.source import UNDECODABLE_COPY_PREFIX
from svdcurate.errors import UnusableAudioError
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.decode import open_recording
from svdcurate.io.audio.duplicates import is_duplicate_audio

# Among copies of a recording, the format with the lowest rank is read.
_FORMAT_RANKS = {".nsp": 0, ".egg": 0, ".wav": 1, ".flac": 1}
_DEFAULT_FORMAT_RANK = 2
_COLUMNS = ["file", "recording_id", "session_id", "utterance", "egg_file"]

type RecordingCopies = list[FileEntry]  # the files of one recording, in order of preference


@dataclass
class DuplicateResolver:
    """Groups audio files into recordings, and records why each redundant file is skipped."""

    # The file or directory that corrections.csv selects, by session id and utterance.
    selected_paths: Mapping[tuple[int, str | None], str]
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by file name

    def build_table(self, audio_entries: list[FileEntry]) -> pd.DataFrame:
        """Return one row per recording.

        Distinct recordings of the same session and utterance are numbered, as in 1-a_n#2.
        """
        entries_by_name: dict[ParsedFileName, list[FileEntry]] = {}
        rows: list[tuple[object, ...]] = []
        for entry in audio_entries:
            parsed_name = parse_file_name(entry.name)
            if parsed_name.session_id is None:
                rows.append((entry.name, entry.name, None, None, None))
            else:
                entries_by_name.setdefault(parsed_name, []).append(entry)
        keys = dict.fromkeys((name.session_id, name.utterance) for name in entries_by_name)
        for session_id, utterance in keys:
            assert session_id is not None
            selected_path = self._get_selected_path(session_id, utterance)
            voice_entries = entries_by_name.get(ParsedFileName(session_id, utterance, False), [])
            egg_entries = entries_by_name.get(ParsedFileName(session_id, utterance, True), [])
            voices = self._group_copies(voice_entries, selected_path)
            eggs = self._group_copies(egg_entries, selected_path)
            egg_file = self._select_paired_egg(voices, eggs)
            for number, copies in enumerate(voices, 1):
                recording_id = f"{session_id}-{utterance}"
                if len(voices) > 1:
                    recording_id += f"#{number}"
                rows.append((copies[0].name, recording_id, session_id, utterance, egg_file))
        table = pd.DataFrame(rows, columns=_COLUMNS)
        return table.astype({"session_id": "Int64", "utterance": "str"})

    def _get_selected_path(self, session_id: int, utterance: str | None) -> str | None:
        """Return the path that is selected for `utterance`, or else for its entire session."""
        if path := self.selected_paths.get((session_id, utterance)):
            return path
        return self.selected_paths.get((session_id, None))

    def _group_copies(
        self, entries: list[FileEntry], selected_path: str | None
    ) -> list[RecordingCopies]:
        """Group `entries` by recording, and skip all but the preferred copy of each."""
        if not entries:
            return []
        if selected_path:
            prefix = f"{selected_path}/"
            if selected_entries := [
                entry for entry in entries if f"{entry.name}/".startswith(prefix)
            ]:
                unselected_entries = [entry for entry in entries if entry not in selected_entries]
                self._skip_entries(unselected_entries, "corrections.csv uses another")
                entries = selected_entries
        entries = sorted(entries, key=_get_preference_key)
        # Zip members with equal size and checksum are identical, and need no decoding.
        identities = {entry.signature if entry.member else entry.name for entry in entries}
        recordings = [entries] if len(identities) == 1 else self._group_entries_by_audio(entries)
        for preferred_entry, *redundant_entries in recordings:
            self._skip_entries(
                redundant_entries, f"the same take is read from {preferred_entry.name}"
            )
        return recordings

    def _group_entries_by_audio(self, entries: list[FileEntry]) -> list[RecordingCopies]:
        """Decode `entries`, and group those with the same audio. Skip the undecodable ones."""
        recordings: list[RecordingCopies] = []
        for entry in entries:
            try:
                with open_recording(entry) as audio:
                    for copies in recordings:
                        with open_recording(copies[0]) as preferred_audio:
                            if is_duplicate_audio(preferred_audio, audio):
                                copies.append(entry)
                                break
                    else:
                        recordings.append([entry])
            except UnusableAudioError as error:
                self._skip_entries([entry], f"{UNDECODABLE_COPY_PREFIX}{error}")
        if recordings:
            return recordings
        # No copy decodes. Keep the first, so that measuring it adds a row to the exclusions.
        del self.skipped[entries[0].name]
        return [entries[:1]]

    def _select_paired_egg(
        self, voices: list[RecordingCopies], eggs: list[RecordingCopies]
    ) -> str | None:
        """Return the name of the EGG file that is paired with the voice, and skip the others.

        There must be exactly one voice recording. Among several distinct EGG recordings, only one
        in the same directory as the voice qualifies.
        """
        candidates = eggs if len(voices) == 1 else []
        if len(candidates) > 1:
            voice_directories = _get_directories(voices[0])
            candidates = [copies for copies in eggs if _get_directories(copies) & voice_directories]
        paired_egg = candidates[0][0] if len(candidates) == 1 else None
        if voices:
            reason = "an EGG that cannot be told to be this take's twin"
        else:
            reason = "an EGG without its voice recording"
        self._skip_entries([copies[0] for copies in eggs if copies[0] != paired_egg], reason)
        return paired_egg.name if paired_egg else None

    def _skip_entries(self, entries: list[FileEntry], reason: str) -> None:
        for entry in entries:
            self.skipped[entry.name] = reason


def _get_preference_key(entry: FileEntry) -> tuple[int, int, str]:
    """Return a sort key that prefers original and lossless formats, and then larger files."""
    return _FORMAT_RANKS.get(entry.suffix, _DEFAULT_FORMAT_RANK), -entry.size, entry.name


def _get_directories(copies: RecordingCopies) -> set[str]:
    return {entry.name.rpartition("/")[0] for entry in copies}
