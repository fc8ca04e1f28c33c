"""Decoding of any recording to mono float32 samples. A long one is buffered in a temporary file."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
import soundfile
from numpy.typing import ArrayLike, NDArray

from svdcurate.errors import UnusableAudioError, UsageError
from svdcurate.io.audio import containers, nsp, wfdb
from svdcurate.io.audio.archive import READ_ERRORS, FileEntry, TimeSpan
from svdcurate.io.audio.buffering import collect_channels
from svdcurate.io.audio.channels import ChannelSamples, SampleArray, SpooledChannel, select_channels
from svdcurate.io.audio.flags import DecodingFlag
from svdcurate.io.audio.placeholders import reject_placeholder
from svdcurate.reasons import AudioReason
lazy from svdcurate.io.audio.ffmpeg import open_audio_stream

MIN_SAMPLE_RATE_HZ = 8_000
MAX_SAMPLE_RATE_HZ = 384_000
MIN_RECORDING_DURATION_S = 0.1
MAX_RECORDING_DURATION_S = 3600
MAX_CHANNELS = 32
# A failing drive can cause each of these.
READ_FAILURE_REASONS = (AudioReason.UNREADABLE, AudioReason.TRUNCATED, AudioReason.EMPTY)
_SPAN_END_TOLERANCE_S = 0.01  # a rounded end time may exceed the file's duration by this much
_MIN_PADDING_S = 0.02
_MAX_PADDING_S = 0.5
_BLOCK_VALUES = 1 << 21
_UNKNOWN_FRAME_COUNT = 2**62  # libsndfile reports at least this for an unknown length
_SIZE_MISMATCH_PATTERN = re.compile(
    r"^\s*(?:data|SSND|riff|Riff size|Data Size) *: (\d+) \(should be (\d+)", re.MULTILINE
)

type _Flags = tuple[str, ...]


@dataclass(frozen=True)
class DecodedAudio:
    """The mono samples of a recording, with a full scale of ±1."""

    samples: ChannelSamples
    sample_rate: int
    flags: tuple[str, ...] = ()
    start_s: float = 0.0  # the time of the first sample in its file
    paired_egg: DecodedAudio | None = None  # the EGG, if another channel contains one


@contextmanager
def open_recording(entry: FileEntry) -> Iterator[DecodedAudio]:
    """Decode `entry`, or only its span if it has one. Raise UnusableAudioError on failure.

    The format is detected from the content, except that a WFDB header is detected by its suffix.
    """
    with ExitStack() as stack:
        try:
            reject_placeholder(entry)
            stream = stack.enter_context(entry.open())
            magic = stream.read(len(nsp.MAGIC))
            if not magic:
                raise UnusableAudioError(
                    AudioReason.EMPTY, "the file has no content; copy it again"
                )
            if entry.suffix == wfdb.HEADER_SUFFIX:
                audio = _decode_wfdb(stream, entry, stack)
            elif magic == nsp.MAGIC:
                audio = _decode_nsp(stream, entry, stack)
            else:
                audio = _decode_container(stream, entry, stack)
        except soundfile.LibsndfileError as error:
            cause = error.error_string.rstrip(".").lower().removeprefix("error : ")
            detail = f"{cause}; it is cut off or damaged; copy it again"
            raise UnusableAudioError(AudioReason.UNREADABLE, detail) from error
        except READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise UnusableAudioError(AudioReason.UNREADABLE, f"{cause}; copy it again") from error
        yield audio


def decode_array(samples: ArrayLike, sample_rate: float) -> DecodedAudio:
    """Convert 1-D or 2-D `samples`, whose longer axis is time. Integers are scaled to ±1."""
    array = np.asarray(samples)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2) or not math.isfinite(sample_rate):
        raise UsageError(
            "Expected real samples of shape (frames,) or (frames, channels) and a finite rate, "
            f"got dtype {array.dtype}, shape {array.shape} and rate={sample_rate}."
        )
    if array.ndim == 1:
        array = array[:, None]
    if array.shape[0] < array.shape[1]:
        array = array.T
    sample_rate = round(sample_rate)  # the reciprocal of a time step is rarely an integer
    _validate_dimensions(len(array), array.shape[1], sample_rate)
    if array.dtype.kind != "f":
        full_scale = 2.0 ** (8 * array.itemsize - 1)
        offset = 1 if array.dtype.kind == "u" else 0
        array = array / full_scale - offset
    with np.errstate(over="ignore"):
        block = array.astype(np.float32, copy=False)
    return _assemble_audio([block], sample_rate, ExitStack(), may_be_unscaled=True)


def _decode_nsp(stream: IO[bytes], entry: FileEntry, stack: ExitStack) -> DecodedAudio:
    header = nsp.read_header(stream, size=entry.size)
    start, n_frames = _resolve_span(
        entry.span, header.n_frames, header.n_channels, header.sample_rate
    )
    blocks = (
        header.read_frames(stream, start + offset, length)
        for offset, length in _compute_block_ranges(n_frames, header.n_channels)
    )
    flags = (DecodingFlag.HEADER_REPAIRED,) if header.is_repaired else ()
    return _assemble_audio(blocks, header.sample_rate, stack, start, n_frames, flags)


def _decode_wfdb(stream: IO[bytes], entry: FileEntry, stack: ExitStack) -> DecodedAudio:
    stream.seek(0)
    header = wfdb.parse_header(wfdb.read_lines(stream))
    if len(entry.signal_files) < len(header.files):
        raise UnusableAudioError(
            AudioReason.UNREADABLE,
            "a signal file that this header names is missing; copy it to the header's directory",
        )
    files = list(zip(header.files, entry.signal_files, strict=True))
    available_frames = min(file.count_frames(file_entry.size) for file, file_entry in files)
    declared_frames = header.n_frames or available_frames
    if declared_frames > available_frames:
        raise UnusableAudioError(
            AudioReason.TRUNCATED,
            f"the signal file holds {available_frames} of {declared_frames} samples; copy it again",
        )
    sample_rate = header.sample_rate
    n_channels = sum(len(file.gains) for file in header.files)
    start, n_frames = _resolve_span(entry.span, declared_frames, n_channels, sample_rate)
    streams = [(file, stack.enter_context(file_entry.open())) for file, file_entry in files]

    def read_frames(first_frame: int, length: int) -> SampleArray:
        return np.hstack(
            [file.read_frames(file_stream, first_frame, length) for file, file_stream in streams]
        )

    if entry.span is None:
        max_padding_frames = min(n_frames // 2, int(_MAX_PADDING_S * sample_rate))
        start = _count_padding_frames(read_frames(0, max_padding_frames), sample_rate)
        n_frames -= start
    blocks = (
        read_frames(start + offset, length)
        for offset, length in _compute_block_ranges(n_frames, n_channels)
    )
    return _assemble_audio(blocks, sample_rate, stack, start, n_frames)


def _count_padding_frames(first_frames: SampleArray, sample_rate: int) -> int:
    """Return the number of leading all-zero frames, or 0 if they are shorter than _MIN_PADDING_S.

    Some recorders write them before the microphone delivers a signal. Segmentation would detect
    them as a pause, and their end as a change of timbre.
    """
    n_zero_frames = int(np.argmax(first_frames.any(axis=1)))
    return n_zero_frames if n_zero_frames >= _MIN_PADDING_S * sample_rate else 0


def _decode_container(stream: IO[bytes], entry: FileEntry, stack: ExitStack) -> DecodedAudio:
    """Decode with libsndfile where it is reliable, and with FFmpeg otherwise."""
    repaired_stream, header, is_repaired = containers.repair_container(stream, entry.size)
    flags = (DecodingFlag.HEADER_REPAIRED,) if is_repaired else ()
    # libsndfile fails on an Ogg stream without an end flag. It also estimates the length of MPEG
    # audio, and stops reading there.
    needs_ffmpeg = header.startswith(b"\xff") or (
        header.startswith(b"OggS")
        and containers.is_ogg_end_flag_missing(repaired_stream, entry.size)
    )
    if needs_ffmpeg:
        return _decode_stream_with_ffmpeg(repaired_stream, entry.span, stack, flags)

    source: str | IO[bytes] | containers.StreamView = repaired_stream
    if entry.suffix == ".raw":  # soundfile would infer a headerless format from the name
        source = containers.StreamView(repaired_stream, 0)
    elif entry.member is None and entry.path.isascii() and repaired_stream is stream:
        source = entry.path  # libsndfile reads a path faster than a Python stream
    try:
        file = soundfile.SoundFile(source)
    except soundfile.LibsndfileError:
        return _decode_stream_with_ffmpeg(repaired_stream, entry.span, stack, flags)
    with file:
        if file.frames < _UNKNOWN_FRAME_COUNT and not file.subtype.startswith("MPEG"):
            return _decode_stream_with_libsndfile(file, entry.span, stack, flags, header)
    return _decode_stream_with_ffmpeg(repaired_stream, entry.span, stack, flags)


def _decode_stream_with_libsndfile(
    file: soundfile.SoundFile, span: TimeSpan | None, stack: ExitStack, flags: _Flags, header: bytes
) -> DecodedAudio:
    if not header.startswith((b"RIFF", b"fLaC")) and _is_truncation_logged(file):
        raise containers.build_truncation_error()
    start, n_frames = _resolve_span(span, file.frames, file.channels, file.samplerate)
    if start and file.seekable():
        file.seek(start)
    else:
        for _, length in _compute_block_ranges(start, file.channels):
            file.read(length, "int16")
    # libsndfile's conversion to float is slower than NumPy's.
    dtype = "int16" if file.subtype == "PCM_16" else "float32"
    blocks = (
        file.read(length, dtype, always_2d=True)
        for _, length in _compute_block_ranges(n_frames, file.channels)
    )
    if not file.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ALAC")):
        flags += (DecodingFlag.LOSSY,)
    is_float = file.subtype in ("FLOAT", "DOUBLE")
    return _assemble_audio(
        blocks, file.samplerate, stack, start, n_frames, flags, may_be_unscaled=is_float
    )


def _is_truncation_logged(file: soundfile.SoundFile) -> bool:
    """Return whether `file` is truncated, which libsndfile reports only in its log."""
    mismatch = _SIZE_MISMATCH_PATTERN.search(file.extra_info)
    if mismatch is None:
        return False
    declared_size, actual_size = map(int, mismatch.groups())
    return actual_size + 8 < declared_size < containers.UNKNOWN_SIZE


def _decode_stream_with_ffmpeg(
    stream: IO[bytes], span: TimeSpan | None, stack: ExitStack, flags: _Flags
) -> DecodedAudio:
    """Decode with FFmpeg. The length is unknown in advance, so `span` is validated at the end."""
    with open_audio_stream(stream) as (sample_rate, n_channels, is_lossy, chunks):
        start_s, end_s = span or (0, None)
        start = round(start_s * sample_rate) if math.isfinite(start_s) else 0
        stop = start + MAX_RECORDING_DURATION_S * sample_rate + 1
        if end_s is not None:
            stop = round(max(0, min(stop, end_s * sample_rate)))

        def iterate_blocks() -> Iterator[SampleArray]:
            buffered_chunks = []
            n_buffered_values = 0
            n_frames = 0
            for chunk in chunks:
                if n_frames + len(chunk) > start:
                    buffered_chunks.append(chunk[max(start - n_frames, 0) : stop - n_frames])
                    n_buffered_values += buffered_chunks[-1].size
                n_frames += len(chunk)
                if n_frames > stop:
                    break
                if n_buffered_values >= _BLOCK_VALUES:
                    yield np.concatenate(buffered_chunks)
                    buffered_chunks = []
                    n_buffered_values = 0
            _resolve_span(span, n_frames, n_channels, sample_rate)
            if buffered_chunks:
                yield np.concatenate(buffered_chunks)

        # Validate the sample rate and the channel count first, with a nominal length of 1 s.
        _validate_dimensions(sample_rate, n_channels, sample_rate)
        if is_lossy:
            flags += (DecodingFlag.LOSSY,)
        return _assemble_audio(iterate_blocks(), sample_rate, stack, start, flags=flags)


def _resolve_span(
    span: TimeSpan | None, n_frames: int, n_channels: int, sample_rate: int
) -> tuple[int, int]:
    """Return the first frame and the frame count of `span`. Raise if it cannot be measured."""
    start = 0
    stop = n_frames
    if span is not None and n_frames and sample_rate > 0:
        duration_s = n_frames / sample_rate
        end_s = duration_s if span.end_s is None else span.end_s
        is_start_valid = 0 <= span.start_s < min(duration_s, end_s)
        if not (is_start_valid and end_s <= duration_s + _SPAN_END_TOLERANCE_S):
            raise UnusableAudioError(
                AudioReason.OUTSIDE_FILE,
                f"{span.start_s:g} to {end_s:g} s is not an interval within the file's "
                f"{duration_s:.2f} s; fix its start and end",
            )
        start = round(span.start_s * sample_rate)
        stop = min(round(end_s * sample_rate), n_frames)
    _validate_dimensions(stop - start, n_channels, sample_rate)
    return start, stop - start


def _validate_dimensions(n_frames: int, n_channels: int, sample_rate: int) -> None:
    """Raise UnusableAudioError if the duration, channel count or sample rate is unsupported."""
    if n_frames == 0:
        raise UnusableAudioError(AudioReason.EMPTY, "there are no samples; record or copy it again")
    if not MIN_SAMPLE_RATE_HZ <= sample_rate <= MAX_SAMPLE_RATE_HZ or n_channels > MAX_CHANNELS:
        raise UnusableAudioError(
            AudioReason.UNSUPPORTED,
            f"{n_channels} channels at {sample_rate} Hz; "
            f"give at most {MAX_CHANNELS}, at 8 to 384 kHz",
        )
    if n_frames > MAX_RECORDING_DURATION_S * sample_rate:
        raise UnusableAudioError(AudioReason.TOO_LONG, "the limit is one hour; cut it into parts")
    if n_frames < MIN_RECORDING_DURATION_S * sample_rate:
        raise UnusableAudioError(
            AudioReason.TOO_SHORT,
            f"{1000 * n_frames / sample_rate:.0f} ms; record at least {MIN_RECORDING_DURATION_S} s",
        )


def _compute_block_ranges(n_frames: int, n_channels: int) -> list[tuple[int, int]]:
    """Return the offset and length, in frames, of each block of at most _BLOCK_VALUES values."""
    step = _BLOCK_VALUES // n_channels
    return [(offset, min(step, n_frames - offset)) for offset in range(0, n_frames, step)]


def _assemble_audio(
    blocks: Iterable[NDArray[Any]],
    sample_rate: int,
    stack: ExitStack,
    start: int = 0,
    min_frames: int = 0,
    flags: _Flags = (),
    *,
    may_be_unscaled: bool = False,
) -> DecodedAudio:
    """Return the voice and EGG channels of `blocks`, which begin at frame `start` of their file."""
    channels, scatter = collect_channels(blocks, stack, min_frames, may_be_unscaled)
    selection = select_channels(channels, scatter, sample_rate)

    def extract_channel(index: int) -> DecodedAudio:
        samples = channels[index]
        if not isinstance(samples, SpooledChannel):
            samples = np.ascontiguousarray(samples)
        return DecodedAudio(samples, sample_rate, selection.flags + flags, start / sample_rate)

    voice = extract_channel(selection.voice_index)
    if selection.egg_index is None:
        return voice
    return replace(voice, paired_egg=extract_channel(selection.egg_index))
