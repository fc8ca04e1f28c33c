"""The public function `indices`, which computes AVQI and ABI per session."""

from pathlib import Path
from typing import Any

import pandas as pd

from svdcurate.analysis.indices.pairing import (
    PAIRED_EGG,
    SessionFiles,
    group_sessions_by_name,
    group_sessions_by_table,
)
from svdcurate.curation.uncut import get_utterance_intervals
from svdcurate.errors import wrap_os_errors
from svdcurate.features.indices import score_pairs
from svdcurate.features.schemas import get_builtin_schema
from svdcurate.features.segments import SegmentationResult, find_entry_utterances
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.discovery import StrPath, StrPaths, find_recordings
from svdcurate.utterances import DEFAULT_UTTERANCE, PHRASE, UNCUT

# The two inputs of the indices, by utterance.
_INPUT_NAMES = {DEFAULT_UTTERANCE: "vowel", PHRASE: "speech"}
_INPUT_DESCRIPTIONS = {DEFAULT_UTTERANCE: "sustained /a/ at normal pitch", PHRASE: "speech"}
_PAIRING_HINT = "name the files as in p01_a.wav and p01_speech.wav, or pair them in a table"
_NUMERIC_COLUMN_PREFIXES = ("avqi", "abi", "vowel_", "speech_")
_METADATA_COLUMNS = ["speaker_id", "visit", "take"]
_TEXT_COLUMNS = ["vowel_file", "speech_file", "unused_files", "notes", "reason"]


@wrap_os_errors()
def indices(
    source: StrPaths, *, metadata: StrPath | None = None, whole: bool = False, jobs: int = 0
) -> pd.DataFrame:
    """Compute the Acoustic Voice Quality Index (AVQI 03.01) and Breathiness Index (ABI) by session.

    A session is either a sustained /a/ and a speech file whose names differ only in the task, such
    as p01_a.wav and p01_speech.wav, or one uncut recording that contains both.

    Parameters
    ----------
    source : str, path, or a list of them
        Audio files, directories or ZIP archives.
    metadata : str or path, optional
        A table with the columns `file`, `utterance`, and `session_id`, `speaker_id` or both. If
        given, it pairs the files instead of their names. With a column `take`, each take is a row.
    whole : bool, default False
        If True, analyze the vowel file and the speech file in full, including silence, as the
        Praat scripts do.
    jobs : int, default 0
        The number of worker processes. 0 uses all cores.

    Returns
    -------
    pandas.DataFrame
        One row per session, with the columns `session_id`; `avqi` and `abi`, where higher is worse;
        their input measures, such as `avqi_hnr_db`; the analyzed intervals in seconds, from
        `vowel_start_s` to `speech_end_s`; `vowel_file`, `speech_file`, `unused_files`, `notes` and
        `reason`. A session that cannot be scored has null values and a `reason`. If `metadata`
        has `speaker_id`, then it, `visit` and `take` follow `session_id`, unless they are empty.

    Raises
    ------
    SourceError
        If a path in `source` does not exist or contains no recordings.
    TableError
        If `metadata` cannot be read, or has missing or invalid values.

    References
    ----------
    Barsties & Maryn (2015) for AVQI; Barsties v. Latoszek et al. (2017) for ABI.

    Examples
    --------
    >>> table = svdcurate.indices(["visit/p01_a.wav", "visit/p01_speech.wav"])
    >>> table.dropna(subset=["avqi", "abi"])["session_id"].tolist()
    ['p01']
    """
    entries = find_recordings(source)
    if metadata is None:
        sessions = group_sessions_by_name(entries)
    else:
        sessions = group_sessions_by_table(entries, Path(metadata).expanduser())
    return score_sessions(sessions, whole=whole, jobs=jobs)


def score_sessions(sessions: list[SessionFiles], *, whole: bool, jobs: int) -> pd.DataFrame:
    """Return a row per item of `sessions`. `indices` documents the parameters and columns."""
    uncut_entries = [entry for session in sessions if (entry := _select_entry_to_segment(session))]
    segmentations = dict(
        zip(uncut_entries, find_entry_utterances(uncut_entries, jobs), strict=True)
    )

    rows = []
    scorable_rows = []
    pairs = []
    for session in sessions:
        inputs, reason = _select_inputs(session, segmentations)
        row = _build_session_row(session, inputs, reason)
        rows.append(row)
        if not reason:
            scorable_rows.append(row)
            pairs.append((inputs[DEFAULT_UTTERANCE], inputs[PHRASE]))
    for result, row in zip(score_pairs(pairs, jobs, whole=whole), scorable_rows, strict=True):
        row.update(result.row)

    metadata_names = {name for session in sessions for name in session.metadata}
    dtypes = _get_output_dtypes(metadata_names if "speaker_id" in metadata_names else set())
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)


def _select_entry_to_segment(session: SessionFiles) -> FileEntry | None:
    """Return the recording to search for the inputs that `session` is missing, if there is one.

    A session's only voice file may contain both inputs, whatever its name.
    """
    if session.reason or all(session.get_entries(utterance) for utterance in _INPUT_NAMES):
        return None
    voice_entries = [entry for utterance, entry in session.recordings if utterance != PAIRED_EGG]
    candidates = voice_entries if len(voice_entries) == 1 else session.get_entries(UNCUT)
    return candidates[0] if len(candidates) == 1 else None


def _select_inputs(
    session: SessionFiles, segmentations: dict[FileEntry, SegmentationResult]
) -> tuple[dict[str, FileEntry], str | None]:
    """Return the unambiguous inputs of `session` by utterance, and why it cannot be scored."""
    candidates = {utterance: session.get_entries(utterance) for utterance in _INPUT_NAMES}
    reason = session.reason
    if uncut_entry := _select_entry_to_segment(session):
        segmentation = segmentations[uncut_entry]
        if isinstance(segmentation, list):
            intervals = get_utterance_intervals(segmentation)
            segments = {
                utterance: [uncut_entry.replace_span(*intervals[utterance])]
                for utterance in _INPUT_NAMES
                if utterance in intervals
            }
            if session.get_entries(UNCUT):
                candidates = {
                    utterance: entries or segments.get(utterance, [])
                    for utterance, entries in candidates.items()
                }
            elif len(segments) == len(_INPUT_NAMES):
                candidates = segments
        else:
            reason = str(segmentation)
    if not reason:
        reason = _get_skip_reason(session, candidates)
    inputs = {
        utterance: entries[0] for utterance, entries in candidates.items() if len(entries) == 1
    }
    return inputs, reason


def _get_skip_reason(session: SessionFiles, candidates: dict[str, list[FileEntry]]) -> str | None:
    """Return a reason if an input has several `candidates` or none."""
    for utterance, entries in candidates.items():
        input_name = _INPUT_NAMES[utterance]
        if len(entries or session.get_entries(UNCUT)) > 1:
            return f"several takes: choose the {input_name} in a table, or move the others"
        if not entries:
            description = _INPUT_DESCRIPTIONS[utterance]
            return f"no {input_name}: no {description} was found; {_PAIRING_HINT}"
    return None


def _build_session_row(
    session: SessionFiles, inputs: dict[str, FileEntry], reason: str | None
) -> dict[str, Any]:
    """Return the output row of `session` without its scores."""
    used_files = {entry.file_name for entry in inputs.values()}
    unused_files = [
        entry.name for _, entry in session.recordings if entry.file_name not in used_files
    ]
    row = {
        "session_id": session.name,
        **session.metadata,
        "unused_files": "; ".join(unused_files),
        "notes": "",
        "reason": reason,
    }
    for utterance, entry in inputs.items():
        row[f"{_INPUT_NAMES[utterance]}_file"] = entry.name
    return row


def _get_output_dtypes(metadata_names: set[str]) -> dict[str, str]:
    """Return the dtype of each output column, in column order."""
    dtypes = {"session_id": "str"}
    dtypes |= {name: "str" for name in _METADATA_COLUMNS if name in metadata_names}
    for name in get_builtin_schema("indices").columns:
        if name.startswith(_NUMERIC_COLUMN_PREFIXES):
            dtypes[name] = "float64"
    return dtypes | dict.fromkeys(_TEXT_COLUMNS, "str")
