"""The audio of released sessions, read from the user's copy of the corpus."""

import logging
import operator
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np
import pandas as pd
import soxr
from numpy.typing import NDArray

from svdcurate.analysis.scoring.audio_lookup import INTERVAL_COLUMNS, locate_recordings
from svdcurate.analysis.scoring.sessions import ReleasedSessions
from svdcurate.errors import SourceError, UsageError, format_unknown_value
from svdcurate.features.groups.screen import compute_audio_hash
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.decode import MAX_SAMPLE_RATE_HZ, open_recording
from svdcurate.io.audio.discovery import StrPaths
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.types import TableRow
from svdcurate.splits.released_assignment import SUBSETS

logger = logging.getLogger(__name__)

type AudioSource = StrPaths | Mapping[str, StrPaths]  # a mapping has the paths of each corpus

_TORCH_COLLATE_MODULE = "torch.utils.data._utils.collate"
_MIN_SAMPLE_RATE_HZ = 1000
_MIN_DURATION_S = 0.01
_MAX_DURATION_S = 600
_ID_COLUMNS = ["recording_id", "utterance", "audio_hash"]
_LOOKUP_COLUMNS = ["start_s", "end_s", "dc_offset_pct"]  # only `locate_recordings` needs these


class Clip(NamedTuple):
    """One recording of a `CohortAudio`.

    It is a named tuple, so a PyTorch DataLoader collates each field into a batch. A batch's
    `session_id` is a tensor if all its ids are integers, and otherwise a tuple, so one loader can
    mix corpora.

    Attributes
    ----------
    samples : numpy.ndarray
        The mono waveform, as float32 with shape (n_samples,) and full scale at 1.
    label : int or float
        1 for a case and 0 for a control, the index of the class, or the rating, as in
        `Dataset.split`.
    session_id : int or str
        The session, as in `Dataset.split`.
    utterance : str
        The utterance code, such as "a_n" for /a/ at normal pitch.

    Examples
    --------
    >>> clips = svdcurate.load("releases/1.0.0").audio("pathological", "../corpus")
    >>> clips[0].samples.dtype, clips[0].utterance
    (dtype('float32'), 'a_n')
    """

    samples: NDArray[np.float32]
    label: float
    session_id: int | str
    utterance: str


@dataclass(frozen=True, eq=False)
class CohortAudio(Sequence[Clip]):
    """A cohort's recordings as a sequence of `Clip`, returned by `Dataset.audio`.

    Each item is decoded on access. That raises SourceError if its file has changed, and
    UnusableAudioError if the file can no longer be read. Indexing with a slice, a list or an
    array of indices, or a boolean mask returns a CohortAudio.

    Attributes
    ----------
    rows : pandas.DataFrame
        One row per item, with the columns of `Dataset.split`, `recording_id`, `utterance`,
        `audio_hash`, `file`, and the item's interval in the file in seconds, from `steady_start_s`
        to `steady_end_s`.
    rate : int
        The sample rate of every item, in Hz.
    duration_s : float or None
        The duration of every item in seconds, or None if each keeps its original duration.

    Examples
    --------
    >>> clips = svdcurate.load("releases/1.0.0").audio("pathological", "../corpus")
    >>> clips[:8]
    <CohortAudio: 8 recordings at 16000 Hz>
    """

    rows: pd.DataFrame
    _entries: list[FileEntry]
    rate: int
    duration_s: float | None
    _target_column: str

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<CohortAudio: {pluralize(len(self), 'recording')} at {self.rate} Hz>"

    @overload
    def __getitem__(self, index: int | np.integer) -> Clip: ...
    @overload
    def __getitem__(self, index: slice | list[Any] | NDArray[Any] | pd.Series) -> CohortAudio: ...
    def __getitem__(self, index: Any) -> Clip | CohortAudio:
        if not isinstance(index, slice) and np.ndim(index) == 0:
            return self._read_clip(operator.index(index))
        selection = index if isinstance(index, slice) else list(np.asarray(index).tolist())
        row_indices = np.arange(len(self))[selection]
        rows = self.rows.iloc[row_indices].reset_index(drop=True)
        entries = [self._entries[row_index] for row_index in row_indices]
        return replace(self, rows=rows, _entries=entries)

    def _read_clip(self, index: int) -> Clip:
        _register_clip_collation()
        entry = self._entries[index]
        row = self.rows.iloc[index].to_dict()
        samples, sample_rate = _read_measured_interval(entry, row)
        if sample_rate != self.rate:
            samples = soxr.resample(samples, sample_rate, self.rate)
        if self.duration_s is not None:
            samples = _crop_or_tile_samples(samples, round(self.duration_s * self.rate))
        return Clip(samples, row[self._target_column], row["session_id"], row["utterance"])


def _register_clip_collation() -> None:
    """Extend PyTorch's `default_collate` to `Clip` as its docs describe, without importing it."""
    if collate_module := sys.modules.get(_TORCH_COLLATE_MODULE):
        collate_module.default_collate_fn_map[Clip] = _collate_clips


def _collate_clips(batch: Sequence[Clip], *, collate_fn_map: object) -> Clip:
    """Collate each field of `batch`. Unlike PyTorch, accept integer ids together with text ids."""
    collate = partial(sys.modules[_TORCH_COLLATE_MODULE].collate, collate_fn_map=collate_fn_map)
    samples, labels, session_ids, utterances = zip(*batch, strict=True)
    has_text_ids = any(isinstance(session_id, str) for session_id in session_ids)
    batch_ids: Any = session_ids if has_text_ids else collate(session_ids)
    return Clip(collate(samples), collate(labels), batch_ids, collate(utterances))


def load_cohort_audio(
    cohort: ReleasedSessions,
    source: AudioSource,
    *,
    split: str | None,
    rate: int | None,
    utterance: str | None,
    duration_s: float | None,
) -> CohortAudio:
    """Locate the recordings of `cohort` in `source`. `Dataset.audio` documents the parameters."""
    rows = _select_recordings(cohort, split, utterance)
    if rate is None:
        rate = int(cohort.recordings["sample_rate_hz"].mode().iloc[0])
    if not _MIN_SAMPLE_RATE_HZ <= rate <= MAX_SAMPLE_RATE_HZ:
        raise UsageError(
            f"rate is {rate}. It must be from {_MIN_SAMPLE_RATE_HZ} to {MAX_SAMPLE_RATE_HZ} Hz."
        )
    if duration_s is not None and not _MIN_DURATION_S <= duration_s <= _MAX_DURATION_S:
        raise UsageError(
            f"duration_s is {duration_s}. "
            f"It must be from {_MIN_DURATION_S} to {_MAX_DURATION_S} seconds."
        )
    entries = _locate_entries(rows, source, cohort.release.version)
    public_rows = rows.drop(columns=_LOOKUP_COLUMNS)
    public_rows = public_rows.assign(file=[entry.name for entry in entries])
    return CohortAudio(public_rows, entries, rate, duration_s, cohort.target_column)


def _locate_entries(rows: pd.DataFrame, source: AudioSource, version: str) -> list[FileEntry]:
    """Return the file of each of `rows`. If `source` is a mapping, search each corpus's paths."""
    if not isinstance(source, Mapping):
        return locate_recordings(rows, source, version)
    if "corpus" not in rows:
        raise UsageError(f"Version {version} has one corpus. Pass its path as `source`.")
    entries_by_row: dict[int, FileEntry] = {}
    for corpus, corpus_rows in rows.groupby("corpus"):
        if corpus not in source:
            raise UsageError(
                f"`source` has no path for the corpus {corpus}. "
                f"It needs the keys {format_list(rows['corpus'].unique())}."
            )
        entries = locate_recordings(corpus_rows, source[corpus], version)
        entries_by_row.update(zip(corpus_rows.index, entries, strict=True))
    return [entries_by_row[row_index] for row_index in rows.index]


def _select_recordings(
    cohort: ReleasedSessions, subset: str | None, utterance: str | None
) -> pd.DataFrame:
    """Return the split rows of `subset`, joined with their recordings of `utterance`.

    None selects all subsets, and the cohort's utterances.
    """
    split = cohort.split
    recordings = cohort.recordings
    utterances = cohort.utterances
    if subset not in (None, *SUBSETS):
        raise UsageError(format_unknown_value("split", subset, SUBSETS))
    if utterance is not None:
        if utterance not in utterances:
            split = _select_frame_utterance_sessions(cohort, utterance)
        utterances = [utterance]
    recordings = recordings[recordings["utterance"].isin(utterances)]
    columns = ["session_id", *_ID_COLUMNS, *_LOOKUP_COLUMNS, *INTERVAL_COLUMNS]
    rows = split.merge(recordings.reindex(columns=columns))
    if subset is not None:
        rows = rows[rows["split"] == subset]
    return rows.reset_index(drop=True)


def _select_frame_utterance_sessions(cohort: ReleasedSessions, utterance: str) -> pd.DataFrame:
    """Return the split rows of the sessions that have `utterance`, with their matched sets.

    Raise UsageError unless `utterance` is the one that the cohort's frame-level models use.
    """
    if utterance != cohort.frame_utterance:
        candidates = [*cohort.utterances, cohort.frame_utterance]
        valid_names = dict.fromkeys(name for name in candidates if name)
        raise UsageError(
            format_unknown_value(f"utterance of {cohort.name}", utterance, valid_names)
        )
    split = cohort.select_complete_sessions(utterance)
    if omitted_count := len(cohort.split) - len(split):
        logger.warning(
            f"Omitted {pluralize(omitted_count, 'session')} because they or their matched "
            f"speakers have no recording of {utterance}."
        )
    return split


def _read_measured_interval(entry: FileEntry, row: TableRow) -> tuple[NDArray[np.float32], int]:
    """Return the samples of the interval that the release measured, and their sample rate."""
    with open_recording(entry) as recording:
        samples = np.array(recording.samples[:])
        sample_rate = recording.sample_rate
        offset = round(recording.start_s * sample_rate)
    if compute_audio_hash(samples, sample_rate) != row["audio_hash"]:
        raise SourceError(
            f"{entry.name} has changed since its hash was verified. Restore the original file."
        )
    if pd.notna(row["steady_start_s"]):  # older releases measured entire files
        start = round(row["steady_start_s"] * sample_rate) - offset
        stop = round(row["steady_end_s"] * sample_rate) - offset
        samples = samples[start:stop]
    return samples, sample_rate


def _crop_or_tile_samples(samples: NDArray[np.float32], length: int) -> NDArray[np.float32]:
    """Return the central `length` samples, or repeat `samples` if they are fewer."""
    start = max(len(samples) - length, 0) // 2
    return np.resize(samples[start:], length)
