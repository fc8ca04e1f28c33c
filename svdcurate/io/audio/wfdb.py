"""PhysioNet's WFDB format: a text header, and the signal files that it names."""

import math
import re
from dataclasses import dataclass
from typing import IO

lazy import numpy as np
lazy from numpy.typing import NDArray

from svdcurate.errors import UnusableAudioError
from svdcurate.reasons import AudioReason

HEADER_SUFFIX = ".hea"
SIGNAL_SUFFIX = ".dat"
_BIT_DEPTH_BY_FORMAT = {16: 16, 24: 24, 32: 32, 212: 12}
_DEFAULT_SAMPLE_RATE_HZ = 250.0
_DEFAULT_GAIN = 200.0
_MAX_HEADER_BYTES = 1 << 20
_SIGNAL_LINE_PATTERN = re.compile(
    r"(?P<file>\S+)\s+(?P<format>\d+)(?:x(?P<per_frame>\d+))?(?::(?P<skew>\d+))?"
    r"(?:\+(?P<offset>\d{1,15}))?"
    r"(?:\s+(?P<gain>[^\s(/]+)(?:\((?P<baseline>-?\d{1,15})\))?(?:/\S*)?"
    r"(?:\s+\d+(?:\s+(?P<zero>-?\d{1,15}))?)?)?(?:\s|$)"
)


@dataclass(frozen=True)
class SignalFile:
    """The layout of a file of interleaved signals, with the gain and baseline of each."""

    name: str
    bit_depth: int
    offset: int  # position of the first sample, in bytes
    gains: tuple[float, ...]
    baselines: tuple[int, ...]

    def count_frames(self, size: int) -> int:
        """Return the number of complete frames in a file of `size` bytes."""
        return 8 * max(size - self.offset, 0) // (self.bit_depth * len(self.gains))

    def read_frames(self, stream: IO[bytes], start: int, n_frames: int) -> NDArray[np.float32]:
        """Return `n_frames` frames from the frame `start`, with shape (n_frames, n_signals).

        The values are in physical units. A sample that is marked as missing is NaN.
        """
        first_index = start * len(self.gains)
        n_values = n_frames * len(self.gains)
        # In format 212, two samples share three bytes, so reading starts at an even index.
        n_skipped = first_index % 2 if self.bit_depth == 12 else 0
        stream.seek(self.offset + (first_index - n_skipped) * self.bit_depth // 8)
        n_bytes = math.ceil((n_skipped + n_values) * self.bit_depth / 8)
        sample_bytes = stream.read(n_bytes)
        if len(sample_bytes) < n_bytes:
            raise EOFError("the signal file is shorter than its header declares")
        values = _unpack_samples(sample_bytes, self.bit_depth)[n_skipped : n_skipped + n_values]
        digital_values = values.reshape(n_frames, -1)
        physical_values = (digital_values - np.array(self.baselines)) / np.array(self.gains)
        missing_value = -(1 << (self.bit_depth - 1))
        with np.errstate(over="ignore"):
            return np.where(digital_values == missing_value, np.nan, physical_values).astype(
                np.float32
            )


@dataclass(frozen=True)
class WfdbHeader:
    """The parsed header of a record."""

    sample_rate: int
    n_frames: int | None  # None if the header omits it
    files: tuple[SignalFile, ...]


def read_lines(stream: IO[bytes]) -> list[str]:
    """Return the stripped, non-empty lines of a header."""
    text = stream.read(_MAX_HEADER_BYTES).decode("utf-8-sig", "replace")
    return [line.strip() for line in text.splitlines() if line.strip()]


def list_signal_files(lines: list[str]) -> list[str]:
    """Return the distinct signal file names in a header's `lines`, even if it is invalid."""
    signal_lines = _remove_comments(lines)[1:]
    return list(dict.fromkeys(line.split()[0] for line in signal_lines))


def is_bare_file_name(file_name: str) -> bool:
    """Return whether `file_name` has no directory or drive."""
    return not re.search(r"[/\\:]", file_name)


def parse_header(lines: list[str]) -> WfdbHeader:
    """Parse a header's `lines`. Raise UnusableAudioError if it is invalid or unsupported."""
    try:
        record_line, *signal_lines = _remove_comments(lines)
        record_name, n_signals, *optional_fields = record_line.split()
        if "/" in record_name:
            raise _build_unsupported_error("it has several segments")
        if not signal_lines or int(n_signals) != len(signal_lines):
            raise ValueError(f"expected {n_signals} signal lines, got {len(signal_lines)}")
        sample_rate = _DEFAULT_SAMPLE_RATE_HZ
        if optional_fields:
            sample_rate = float(optional_fields[0].partition("/")[0])
        n_frames = int(optional_fields[1]) if len(optional_fields) > 1 else 0
        if n_frames < 0:
            raise ValueError(f"negative frame count {n_frames}")
        signals_by_file: dict[str, list[re.Match[str]]] = {}
        for line in signal_lines:
            signal = _SIGNAL_LINE_PATTERN.match(line)
            if signal is None:
                raise ValueError(f"invalid signal line {line!r}")
            signals_by_file.setdefault(signal["file"], []).append(signal)
        return WfdbHeader(
            sample_rate=round(sample_rate),
            n_frames=n_frames or None,
            files=tuple(map(_build_signal_file, signals_by_file.values())),
        )
    except (ValueError, OverflowError) as error:
        raise UnusableAudioError(
            AudioReason.UNREADABLE, "it is not a valid WFDB header; copy it again"
        ) from error


def _remove_comments(lines: list[str]) -> list[str]:
    return [line for line in lines if not line.startswith("#")]


def _build_signal_file(signals: list[re.Match[str]]) -> SignalFile:
    """Return the layout of one file, from the matched lines of its `signals`."""
    first_signal = signals[0]
    if not is_bare_file_name(first_signal["file"]):
        raise _build_unsupported_error("it names a file in another directory")
    for signal in signals:
        if int(signal["format"]) not in _BIT_DEPTH_BY_FORMAT:
            raise _build_unsupported_error(f"its format is {signal['format']}")
        is_synchronous = int(signal["per_frame"] or 1) == 1 and int(signal["skew"] or 0) == 0
        if not is_synchronous or signal["format"] != first_signal["format"]:
            raise _build_unsupported_error("its signals differ in sample rate, skew or format")
    return SignalFile(
        name=first_signal["file"],
        bit_depth=_BIT_DEPTH_BY_FORMAT[int(first_signal["format"])],
        offset=int(first_signal["offset"] or 0),
        gains=tuple(float(signal["gain"] or 0) or _DEFAULT_GAIN for signal in signals),
        baselines=tuple(int(signal["baseline"] or signal["zero"] or 0) for signal in signals),
    )


def _build_unsupported_error(cause: str) -> UnusableAudioError:
    return UnusableAudioError(
        AudioReason.UNSUPPORTED,
        f"{cause}; use a single-segment WFDB record of format 16, 24, 32 or 212, or WAV",
    )


def _unpack_samples(data: bytes, bit_depth: int) -> NDArray[np.int64]:
    """Return the little-endian two's complement integers of `bit_depth` bits in `data`."""
    if bit_depth in (16, 32):
        return np.frombuffer(data, f"<i{bit_depth // 8}").astype(np.int64)
    padded_bytes = np.frombuffer(data + bytes(-len(data) % 3), np.uint8)
    low, middle, high = padded_bytes.reshape(-1, 3).T.astype(np.int64)
    if bit_depth == 24:
        unsigned_values = low | (middle << 8) | (high << 16)
    else:  # the middle byte has the upper 4 bits of both samples
        even_samples = low | ((middle & 0x0F) << 8)
        odd_samples = high | ((middle >> 4) << 8)
        unsigned_values = np.column_stack([even_samples, odd_samples]).ravel()
    sign_bits = unsigned_values >> (bit_depth - 1)
    return unsigned_values - (sign_bits << bit_depth)
