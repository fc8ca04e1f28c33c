"""Distinguishing a truncated file from one whose recorder wrote wrong sizes or extra tags."""

import io
import re
import struct
from typing import IO, Any, cast

from svdcurate.errors import UnusableAudioError
from svdcurate.reasons import AudioReason

UNKNOWN_SIZE = 0x7FFF0000  # a program that writes to a pipe declares this size or a larger one
_MAX_CHUNKS = 64
_LOOKAHEAD_BYTES = 1 << 18
_RIFF_HEADER_BYTES = 12
_CHUNK_HEADER_BYTES = 8
_SIZE_FIELD_BYTES = 4
_ID3_HEADER_BYTES = 10  # also the size of the optional footer
_ID3_FOOTER_FLAG = 0x10
_MAX_OGG_PAGE_BYTES = 65_307
_OGG_HEADER_BYTES = 22  # after the capture pattern and the version
_OGG_END_OF_STREAM_FLAG = 0x04


def build_truncation_error() -> UnusableAudioError:
    """Return the error for a file that is shorter than its container declares."""
    return UnusableAudioError(
        AudioReason.TRUNCATED, "the file ends before its sound does; copy it again"
    )


class StreamView(io.RawIOBase):
    """A read-only view of `stream` from the offset `start`, without a file name.

    The 4-byte size field at `masked_offset`, relative to `start`, reads as 0xFFFFFFFF (unknown).
    """

    def __init__(self, stream: IO[bytes], start: int, masked_offset: int | None = None) -> None:
        self._stream = stream
        self._start = start
        self._masked_offset = masked_offset
        self._size = stream.seek(0, io.SEEK_END) - start
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = (0, self._position, self._size)[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._stream.seek(self._start + min(self._position, self._size))
        read_bytes = bytearray(self._stream.read(len(buffer)))
        if self._masked_offset is not None:
            field_start = self._masked_offset - self._position
            field_stop = field_start + _SIZE_FIELD_BYTES
            for index in range(max(field_start, 0), min(field_stop, len(read_bytes))):
                read_bytes[index] = 0xFF
        buffer[: len(read_bytes)] = read_bytes
        self._position += len(read_bytes)
        return len(read_bytes)


def repair_container(stream: IO[bytes], size: int) -> tuple[IO[bytes], bytes, bool]:
    """Skip the leading ID3 tags of a `stream` of `size` bytes, and mask a wrong WAV data size.

    Return the stream to decode, its first 12 bytes, and whether a size was masked.
    """
    start = 0
    header = _read_bytes_at(stream, 0, _RIFF_HEADER_BYTES)
    for _ in range(_MAX_CHUNKS):
        if not header.startswith(b"ID3") or len(header) < _ID3_HEADER_BYTES:
            break
        start += _parse_id3_tag_size(header)
        if start >= size:
            raise build_truncation_error()
        header = _read_bytes_at(stream, start, _RIFF_HEADER_BYTES)
    masked_offset = None
    if header.startswith(b"RIFF") and header.endswith(b"WAVE"):
        masked_offset = _find_wrong_data_size(stream, start, size)
    if start or masked_offset:
        stream = cast(IO[bytes], StreamView(stream, start, masked_offset))
    stream.seek(0)
    return stream, header, masked_offset is not None


def is_ogg_end_flag_missing(stream: IO[bytes], size: int) -> bool:
    """Return whether the last Ogg page has no end-of-stream flag. Raise if the page is incomplete.

    Some recorders never set the flag, so its absence does not indicate truncation.
    """
    tail = _read_bytes_at(stream, max(size - _MAX_OGG_PAGE_BYTES, 0), _MAX_OGG_PAGE_BYTES)
    stream.seek(0)
    page = tail.rpartition(b"OggS\0")[2]
    if len(page) < _OGG_HEADER_BYTES:
        raise build_truncation_error()
    n_segments = page[_OGG_HEADER_BYTES - 1]
    body_start = _OGG_HEADER_BYTES + n_segments
    if len(page) < body_start + sum(page[_OGG_HEADER_BYTES:body_start]):
        raise build_truncation_error()
    return not page[0] & _OGG_END_OF_STREAM_FLAG


def _read_bytes_at(stream: IO[bytes], offset: int, n_bytes: int) -> bytes:
    stream.seek(offset)
    return stream.read(n_bytes)


def _parse_id3_tag_size(header: bytes) -> int:
    """Return the total size in bytes of the ID3v2 tag that starts with `header`."""
    body_size = 0
    for byte in header[6:_ID3_HEADER_BYTES]:  # a synchsafe integer has 7 bits per byte
        body_size = (body_size << 7) | (byte & 0x7F)
    footer_size = _ID3_HEADER_BYTES if header[5] & _ID3_FOOTER_FLAG else 0
    return _ID3_HEADER_BYTES + body_size + footer_size


def _find_wrong_data_size(stream: IO[bytes], start: int, size: int) -> int | None:
    """Return the offset from `start` of a WAV data size that covers at most the first block.

    Return None if the size is plausible. Raise UnusableAudioError if the file is truncated.
    """
    offset = start + _RIFF_HEADER_BYTES
    for _ in range(_MAX_CHUNKS):
        chunk_header = _read_bytes_at(stream, min(offset, size), _CHUNK_HEADER_BYTES)
        if len(chunk_header) < _CHUNK_HEADER_BYTES:
            break
        chunk_id, declared_size = struct.unpack("<4sI", chunk_header)
        offset += _CHUNK_HEADER_BYTES
        next_chunk_offset = offset + declared_size + declared_size % 2
        if chunk_id != b"data":
            offset = next_chunk_offset
            continue
        trailing_size = size - offset - declared_size
        header_size = offset - start
        # Some recorders declare the size of the file, or of the RIFF chunk, as the data size.
        includes_header = -trailing_size in (header_size, header_size - _CHUNK_HEADER_BYTES)
        exceeds_file = trailing_size < -_CHUNK_HEADER_BYTES
        if exceeds_file and declared_size < UNKNOWN_SIZE and not includes_header:
            raise build_truncation_error()
        if trailing_size > declared_size:
            trailing_data = _read_bytes_at(stream, next_chunk_offset, _LOOKAHEAD_BYTES)
            if _is_sample_data(trailing_data, trailing_size):
                return header_size - _SIZE_FIELD_BYTES
        break
    return None


def _is_sample_data(data: bytes, trailing_size: int) -> bool:
    """Return whether `data`, which follows a data chunk, is not padding, a chunk or a tag."""
    is_chunk = re.match(rb"[\w ]{4}", data) and int.from_bytes(data[4:8], "little") < trailing_size
    return any(data) and not is_chunk and not data.startswith((b"ID3", b"TAG", b"APETAG"))
