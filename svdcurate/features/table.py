"""The public functions `measure` and `frames`, which return feature tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from svdcurate.dsp.signal import Float32Array
from svdcurate.dsp.spectral.deltas import append_deltas
from svdcurate.dsp.spectral.mfcc_names import MFCC_NAMES
from svdcurate.errors import UnusableAudioError, UsageError, format_unknown_value, wrap_os_errors
from svdcurate.features.analysis import SEXES, RecordingContext
from svdcurate.features.batch import WorkerConfig, measure_entries
from svdcurate.features.extractor import Measurement, measure_recording
from svdcurate.features.schemas import get_builtin_schema
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.decode import decode_array
from svdcurate.io.audio.discovery import StrPaths, find_recordings
from svdcurate.io.tables.validation import coerce_to_schema
from svdcurate.utterances import UNCUT, find_named_utterance


@runtime_checkable
class Sound(Protocol):
    """An object with the interface of `parselmouth.Sound`."""

    values: Any
    sampling_frequency: float


@wrap_os_errors()
def measure(
    source: StrPaths | ArrayLike | Sound,
    *,
    rate: float | None = None,
    features: str | Iterable[str] | None = None,
    pitch_range: str | Sequence[float] = "auto",
    steady: bool = False,
    vowel: str | None = None,
    whole: bool = False,
    sex: str | None = None,
    jobs: int = 0,
    dask: str | None = None,
) -> pd.DataFrame:
    """Measure the voice in recordings: pitch, jitter, shimmer, noise and more.

    No workspace is required. A recording that cannot be measured has a row with nulls and a
    `reason`. Silence and room noise around the voice are excluded. In a recording with several
    tasks, the sustained /a/ is measured, or else the longest vowel.

    Parameters
    ----------
    source : str, path, a list of them, array, tensor or parselmouth.Sound
        Audio files, or directories or ZIP archives of them. Alternatively, the samples of one
        recording, with shape (n_samples,) or (n_samples, n_channels) and full scale at 1.
    rate : float, optional
        The sample rate in Hz. Required for an array or tensor.
    features : str or list of str, optional
        Feature groups, or "all". By default "voice" (F0, the fundamental frequency; jitter;
        shimmer; HNR, the harmonics-to-noise ratio), "cpps" (smoothed cepstral peak prominence),
        "mfcc" (mel-frequency cepstral coefficients), "screen" (detection of misfiled signals) and
        "heard" (the detected vowel). The others are "egg" (measures of the paired
        electroglottogram, EGG), "formants", "gne" (glottal-to-noise excitation ratio), "spectrum"
        and "room".
    pitch_range : str or pair of float, default "auto"
        The F0 search range in Hz, as (75, 600) or "75:600". "auto" estimates it for each recording.
    steady : bool, default False
        Measure only the 1.2 s in which pitch, loudness and timbre vary least.
    vowel : {"a", "i", "u"}, optional
        Measure the steadiest 1.2 s of that vowel.
    whole : bool, default False
        Measure the entire file, including silence and speech, as Praat does.
    sex : {"female", "male"}, optional
        The sex of all speakers, which sets the formant ceiling.
    jobs : int, default 0
        The number of worker processes; 0 uses every core.
    dask : str, optional
        The address of a Dask scheduler whose workers measure the recordings.

    Returns
    -------
    pandas.DataFrame
        One row per recording: `file`, the measures, `flags` and `reason`. A measure's name ends in
        its unit, as in `f0_median_hz`, `jitter_local_pct` and `hnr_db`. `steady_start_s` and
        `steady_end_s` give the interval that was measured.

    Raises
    ------
    SourceError
        If a path does not exist or contains no recordings.
    UsageError
        If an option is invalid, or `rate` is missing for an array or tensor.

    References
    ----------
    Boersma (1993) for F0 and HNR; Hillenbrand & Houde (1996) for CPPS; Michaelis, Gramss & Strube
    (1997) for GNE.

    Examples
    --------
    >>> table = svdcurate.measure("new/")
    >>> table[["file", "f0_median_hz"]].round()
                  file  f0_median_hz
    0  new/p01-a_n.wav         210.0
    1  new/p02-a_n.wav         120.0
    """
    settings = MeasurementSettings.parse(
        features=features, pitch_range=pitch_range, steady=steady, vowel=vowel, whole=whole
    )
    if sex is not None:
        sex = _parse_sex(sex)
    paths_or_samples, rate = _unwrap_source(source, rate)
    if rate is None:
        if isinstance(paths_or_samples, np.ndarray):
            raise UsageError(
                "`rate` is required when `source` is an array: measure(samples, rate=50_000)."
            )
        entries = [entry._replace(sex=sex) for entry in _find_annotated_entries(paths_or_samples)]
        measurements = measure_entries(entries, settings, WorkerConfig(jobs, dask))
        rows = [measurement.row for measurement in measurements]
        return build_measurement_table(rows, [entry.name for entry in entries], settings)
    try:
        recording = decode_array(paths_or_samples, rate)
        measurement = measure_recording(recording, settings, RecordingContext(sex))
    except UnusableAudioError as error:
        measurement = Measurement.from_error(error)
    return build_measurement_table([measurement.row], ["samples"], settings)


def _find_annotated_entries(source: StrPaths) -> list[FileEntry]:
    """Return the recordings in `source`, each with the single utterance that its name states."""
    entries = []
    for entry in find_recordings(source):
        utterance, _ = find_named_utterance(entry.name.rpartition("/")[2]) or (None, 0)
        entries.append(entry._replace(utterance=None if utterance == UNCUT else utterance))
    return entries


def _parse_sex(text: str) -> str:
    """Return the member of SEXES that `text` gives in full or by its initial."""
    normalized_text = text.strip().casefold()
    for sex in SEXES:
        if normalized_text in (sex, sex[0]):
            return sex
    raise UsageError(format_unknown_value("sex", text, SEXES))


def _unwrap_source(source: Any, rate: float | None) -> tuple[Any, float | None]:
    """Convert a Sound or a tensor to an array, and return it with the sample rate.

    Any other `source` is returned unchanged. Duck typing avoids importing their libraries.
    """
    if isinstance(source, Sound):
        if rate is not None and abs(rate - source.sampling_frequency) >= 1:
            raise UsageError(
                f"`rate` is {rate:g}, but the Sound is sampled at {source.sampling_frequency:g} "
                "Hz; omit `rate`."
            )
        return source.values, source.sampling_frequency
    if hasattr(source, "detach") and hasattr(source, "cpu"):
        tensor = source.detach().cpu()
        if tensor.is_floating_point():
            tensor = tensor.float()
        return tensor.numpy(), rate
    return source, rate


@wrap_os_errors()
def frames(source: StrPaths, *, jobs: int = 0) -> pd.DataFrame:
    """Compute the mel-frequency cepstral coefficients (MFCC) of each frame of recordings.

    Parameters
    ----------
    source : str, path, or a list of them
        Audio files, or directories or ZIP archives of them.
    jobs : int, default 0
        The number of worker processes; 0 uses every core.

    Returns
    -------
    pandas.DataFrame
        One row per non-silent frame: `audio_hash`, as in the recording's row of `measure`;
        `frame`; and 39 values, which are `mfcc_energy`, `mfcc_c1` to `mfcc_c12`, and their first
        and second differences. A recording that cannot be measured has no rows; `measure` reports
        the reason.

    Raises
    ------
    SourceError
        If a path does not exist or contains no recordings.

    Examples
    --------
    >>> svdcurate.frames("new/").filter(like="mfcc_").shape[1]
    39
    """
    entries = _find_annotated_entries(source)
    settings = MeasurementSettings(features=("mfcc", "screen"))  # `screen` provides `audio_hash`
    mfcc_by_hash = {
        measurement.row["audio_hash"]: measurement.frames
        for measurement in measure_entries(entries, settings, WorkerConfig(jobs))
        if measurement.frames is not None
    }
    return build_frame_table(mfcc_by_hash)


def build_measurement_table(
    rows: list[dict[str, Any]], files: list[str], settings: MeasurementSettings
) -> pd.DataFrame:
    """Return `rows` as a typed table with `file` and the columns of `settings.features`."""
    schema = get_builtin_schema("measurements", settings.features)
    columns = {"file": schema.columns["file"]} | schema.columns
    table = pd.DataFrame(rows, columns=list(columns)).assign(file=files)
    return coerce_to_schema(table, schema.with_columns(columns))


def build_frame_table(mfcc_by_hash: Mapping[str, Float32Array]) -> pd.DataFrame:
    """Return one row per frame, with the 13 static MFCCs and their first and second differences.

    `mfcc_by_hash` maps each `audio_hash` to its static MFCCs, shape (n_frames, 13).
    """
    hashes = sorted(mfcc_by_hash)
    blocks = [append_deltas(mfcc_by_hash[audio_hash].copy()) for audio_hash in hashes]
    values = np.concatenate([np.empty((0, len(MFCC_NAMES)), np.float32), *blocks])
    table = pd.DataFrame(values, columns=MFCC_NAMES, copy=False)
    frame_counts = [len(block) for block in blocks]
    table.insert(0, "audio_hash", pd.array(hashes, "str").repeat(frame_counts))
    table.insert(1, "frame", table.groupby("audio_hash").cumcount())
    return table
