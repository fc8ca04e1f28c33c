"""The NSP format of the Computerized Speech Lab, which the Saarbrücken Voice Database uses."""

import struct
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

from svdcurate.errors import UnusableAudioError
from svdcurate.reasons import AudioReason

MAGIC = b"FORMDS16"
_HEADER_CHUNK_IDS = (b"HEDR", b"HDR8")
_CHANNEL_COUNT_BY_CHUNK_ID = {
    b"SDA_": 1,
    b"SD_B": 1,
    b"SDAB": 2,
    **{b"SD_%d" % channel_number: 1 for channel_number in range(2, 9)},
}
_BYTES_PER_SAMPLE = 2
_CHUNK_HEADER_BYTES = 8
_DATE_BYTES = 20
_DEFAULT_HEADER_BYTES = 32
_MAX_CHUNKS = 64


@dataclass(frozen=True)
class NspHeader:
    """The sample rate of an NSP file, and the location of its samples."""

    sample_rate: int
    n_frames: int
    chunks: tuple[tuple[int, int], ...]  # the byte offset and channel count of each data chunk
    is_repaired: bool

    @property
    def n_channels(self) -> int:
        """The number of channels in all data chunks."""
        return sum(n_channels for _, n_channels in self.chunks)

    def read_frames(self, stream: IO[bytes], start: int, n_frames: int) -> NDArray[np.int16]:
        """Return `n_frames` frames from the frame `start`, with shape (n_frames, n_channels)."""
        arrays = []
        for offset, n_channels in self.chunks:
            bytes_per_frame = _BYTES_PER_SAMPLE * n_channels
            stream.seek(offset + bytes_per_frame * start)
            sample_bytes = _read_exactly(stream, bytes_per_frame * n_frames)
            arrays.append(np.frombuffer(sample_bytes, "<i2").reshape(-1, n_channels))
        return arrays[0] if len(arrays) == 1 else np.hstack(arrays)


def read_header(stream: IO[bytes], *, size: int) -> NspHeader:
    """Parse the chunks of an NSP file of `size` bytes. Keep only the longest channels.

    A size field that is zero is inferred from the header or from `size`.
    """
    offset = len(MAGIC) + 4  # after the size field of the FORM chunk
    sample_rate = None
    declared_frames = 0
    is_repaired = False
    chunks_by_frame_count: dict[int, list[tuple[int, int]]] = {}
    for _ in range(_MAX_CHUNKS):
        has_data = bool(chunks_by_frame_count)
        if has_data and offset + _CHUNK_HEADER_BYTES > size:
            break
        stream.seek(min(offset, size))
        chunk_id, chunk_size = struct.unpack("<4sI", _read_exactly(stream, _CHUNK_HEADER_BYTES))
        offset += _CHUNK_HEADER_BYTES
        is_data_chunk = chunk_id in _CHANNEL_COUNT_BY_CHUNK_ID
        if is_data_chunk and sample_rate is not None and (chunk_size or not has_data):
            n_channels = _CHANNEL_COUNT_BY_CHUNK_ID[chunk_id]
            bytes_per_frame = _BYTES_PER_SAMPLE * n_channels
            available_frames = (size - offset) // bytes_per_frame
            n_frames = chunk_size // bytes_per_frame or declared_frames or available_frames
            if n_frames > available_frames:
                raise UnusableAudioError(
                    AudioReason.TRUNCATED,
                    f"the file holds {available_frames} of {n_frames} samples; copy it again",
                )
            chunks_by_frame_count.setdefault(n_frames, []).append((offset, n_channels))
            if chunk_size == 0:
                is_repaired = True
                chunk_size = bytes_per_frame * n_frames
        elif chunk_id in _HEADER_CHUNK_IDS and not has_data:
            chunk_size = chunk_size or _DEFAULT_HEADER_BYTES
            fields = _read_exactly(stream, _DATE_BYTES + 8)[_DATE_BYTES:]
            sample_rate, declared_frames = struct.unpack("<II", fields)
        offset += chunk_size + chunk_size % 2
    if sample_rate is None or not chunks_by_frame_count:
        raise UnusableAudioError(
            AudioReason.UNREADABLE, "the NSP file has no samples; copy it again"
        )
    max_frames = max(chunks_by_frame_count)
    return NspHeader(sample_rate, max_frames, tuple(chunks_by_frame_count[max_frames]), is_repaired)


def _read_exactly(stream: IO[bytes], n_bytes: int) -> bytes:
    sample_bytes = stream.read(n_bytes)
    if len(sample_bytes) < n_bytes:
        raise UnusableAudioError(
            AudioReason.TRUNCATED, "the NSP file ends before its samples; copy it again"
        )
    return sample_bytes


def encode_nsp(samples: NDArray[np.int16], sample_rate: int) -> bytes:
    """Return the content of a mono NSP file with the 16-bit `samples` at `sample_rate` Hz."""
    peak = min(int(np.abs(samples.astype(np.int32)).max(initial=0)), 32767)
    header = struct.pack("<20sIIhh", b"Jan 01 00:00:00 1970", sample_rate, len(samples), peak, -1)
    sample_bytes = samples.astype("<i2").tobytes()
    chunks = struct.pack("<4sI", b"HEDR", len(header)) + header
    chunks += struct.pack("<4sI", b"SDA_", len(sample_bytes)) + sample_bytes
    return MAGIC + struct.pack("<I", len(chunks)) + chunks
