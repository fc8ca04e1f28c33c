"""Collection of decoded blocks into channels, in memory or in a temporary file."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svdcurate.errors import StorageError, UnusableAudioError
from svdcurate.io.audio.channels import ChannelSamples, SpooledChannel, compute_scatter_matrix
from svdcurate.reasons import AudioReason

_INT16_SCALE = np.float32(2**-15)
_MAX_FLOAT_AMPLITUDE = 100  # 40 dB over full scale, which even a float recorder does not reach


def collect_channels(
    blocks: Iterable[NDArray[Any]], stack: ExitStack, min_frames: int, may_be_unscaled: bool
) -> tuple[list[ChannelSamples], NDArray[np.float64]]:
    """Return the float32 samples of each channel in `blocks`, and the channels' scatter matrix.

    Each block is int16 or float32, of shape (n_frames, n_channels). A single block stays in memory.
    Several are written to a temporary file, which `stack` closes. With `may_be_unscaled`, floats
    that have an integer format's range are scaled to ±1.

    Raise UnusableAudioError if a sample is not finite, or if there are fewer than `min_frames`.
    """
    first_block = None
    spool_file = None
    n_frames = 0
    scatter = np.zeros((1, 1))
    peak = 0.0
    is_integer_valued = True
    for block in blocks:
        if block.dtype.kind == "i":
            block = block * _INT16_SCALE
        elif not np.isfinite(block).all():
            raise UnusableAudioError(
                AudioReason.NOT_FINITE, "some samples are NaN or infinite; export it again"
            )
        n_frames += len(block)
        scatter = scatter + compute_scatter_matrix(block)
        if may_be_unscaled and (block_peak := float(np.abs(block).max(initial=0))):
            peak = max(peak, block_peak)
            if is_integer_valued:
                is_integer_valued = block_peak >= 1 and np.array_equal(block, np.rint(block))
        if first_block is None:
            first_block = block
            continue
        try:
            if spool_file is None:
                spool_file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                spool_file.write(first_block.tobytes())
            spool_file.write(block.tobytes())
        except OSError as error:  # a system error, which must not mark the recording as unusable
            raise StorageError(
                f"Cannot buffer a long recording in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space, or set TMPDIR."
            ) from error
    if first_block is None or n_frames < min_frames:
        raise UnusableAudioError(
            AudioReason.TRUNCATED,
            f"the file holds {n_frames} of {min_frames} samples; copy it again",
        )

    scale = _infer_scale(peak, is_integer_valued)
    if spool_file is None:
        samples = first_block if scale == 1 else first_block * np.float32(scale)
        return list(samples.T), scatter
    n_channels = first_block.shape[1]
    channels: list[ChannelSamples] = [
        SpooledChannel(spool_file, n_frames, n_channels, index, scale)
        for index in range(n_channels)
    ]
    return channels, scatter


def _infer_scale(peak: float, is_integer_valued: bool) -> float:
    """Return the factor that scales to ±1 the 16, 24 or 32-bit integers of a float file, or 1."""
    max_scaled_peak = 1 if is_integer_valued else _MAX_FLOAT_AMPLITUDE
    if peak <= max_scaled_peak:
        return 1.0
    for bit_depth in (16, 24, 32):
        if peak < 2.0**bit_depth:
            return 2.0 ** (1 - bit_depth)
    return 1.0
