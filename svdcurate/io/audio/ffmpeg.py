"""FFmpeg decoding, with access only to the input stream, of formats unsupported by libsndfile."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import av
import numpy as np

from svdcurate.errors import UnusableAudioError
from svdcurate.io.audio.channels import SampleArray
from svdcurate.io.audio.containers import StreamView, build_truncation_error
from svdcurate.reasons import AudioReason

# FFmpeg cannot open other files: none of these formats is a playlist, and no protocol is "none".
_CONTAINER_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
}
# The duration of any other format may be an estimate.
_FORMATS_WITH_EXACT_DURATION = ("mov", "matroska", "flac", "ape", "wv")
_MP3_DURATION_HEADER_PATTERN = re.compile(rb"\xff.{12,37}(Xing|Info)", re.DOTALL)
_DURATION_TOLERANCE_S = 0.15  # for codec padding


class AudioStream(NamedTuple):
    """An open audio track."""

    sample_rate: int
    n_channels: int
    is_lossy: bool
    chunks: Iterator[SampleArray]  # each of shape (n_frames, n_channels)


@contextmanager
def open_audio_stream(stream: IO[bytes]) -> Iterator[AudioStream]:
    """Open the first audio track in `stream`. Raise UnusableAudioError if it cannot be decoded."""
    stream.seek(0)
    has_exact_duration = bool(_MP3_DURATION_HEADER_PATTERN.match(stream.read(64)))
    options = dict(_CONTAINER_OPTIONS)
    try:
        with av.open(StreamView(stream, 0), "r", container_options=options) as container:
            if not container.streams.audio:
                raise UnusableAudioError(
                    AudioReason.EMPTY, "it has no sound track; record it again"
                )
            has_exact_duration |= container.format.name.startswith(_FORMATS_WITH_EXACT_DURATION)
            frames = _decode_frames(container, has_exact_duration)
            first_frame = next(frames, None)
            if first_frame is None:
                raise UnusableAudioError(
                    AudioReason.EMPTY, "there are no samples; record or copy it again"
                )
            yield AudioStream(
                sample_rate=first_frame.sample_rate,
                n_channels=first_frame.layout.nb_channels,
                is_lossy=container.streams.audio[0].codec_context.codec.lossy,
                chunks=_convert_frames(first_frame, frames),
            )
    except (av.FFmpegError, ValueError) as error:
        raise UnusableAudioError(
            AudioReason.UNREADABLE,
            "it is damaged, or in no known audio format; copy or export it again",
        ) from error


def _decode_frames(container: Any, has_exact_duration: bool) -> Iterator[av.AudioFrame]:
    """Yield the frames of the first audio track. Raise at the end if the file is truncated."""
    track = container.streams.audio[0]
    end_s = 0.0
    for packet in container.demux():  # all tracks, because the video may be longer than the audio
        if packet.pts is not None:
            end_s = max(end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index == track.index:
            yield from packet.decode()
    declared_duration_s = (container.duration or 0) / av.time_base
    if has_exact_duration and end_s < declared_duration_s - _DURATION_TOLERANCE_S:
        raise build_truncation_error()


def _convert_frames(
    first_frame: av.AudioFrame, remaining_frames: Iterator[av.AudioFrame]
) -> Iterator[SampleArray]:
    """Yield all frames as float32 arrays, with the layout and sample rate of `first_frame`."""
    resampler = av.AudioResampler("flt", first_frame.layout, first_frame.sample_rate)
    for frame in itertools.chain([first_frame], remaining_frames, [None]):  # None flushes
        for converted_frame in resampler.resample(frame):
            yield np.asarray(converted_frame.to_ndarray(), np.float32).reshape(
                converted_frame.samples, -1
            )
