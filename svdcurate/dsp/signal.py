"""A mono signal that is read in excerpts, so that memory use does not grow with its length."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from svdcurate.dsp.kernels.jit import vector_kernel

# The aliases only document the precision: NumPy's stubs do not track it through arithmetic.
type Float32Array = NDArray[np.floating[Any]]
type Float64Array = NDArray[np.floating[Any]]
type Int64Array = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]

EXCERPT_SAMPLES = 1 << 20  # number of samples that algorithms read at a time
_MIN_PEAK_EXPONENT = -100  # limits `Signal.gain` to 2 ** 100, which float32 can represent


class SampleSequence(Protocol):
    """A sequence whose slices are arrays of float32 samples."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Float32Array: ...


@dataclass(frozen=True)
class Signal:
    """A range of finite samples, with its sample rate and amplitude statistics.

    Sample i of the signal is at time (i + 0.5) / sample_rate.

    Attributes
    ----------
    samples : SampleSequence
        The underlying samples, which may extend beyond the signal.
    sample_rate : float
        Sample rate in Hz.
    offset : int
        Index in `samples` of the signal's first sample.
    length : int
        Number of samples in the signal.
    mean, minimum, maximum : float
        Statistics of the signal's unscaled samples.
    """

    samples: SampleSequence
    sample_rate: float
    offset: int
    length: int
    mean: float
    minimum: float
    maximum: float

    @classmethod
    def from_samples(
        cls, samples: SampleSequence, sample_rate: float, start: int = 0, stop: int | None = None
    ) -> Signal:
        """Create a signal from `samples[start:stop]`, and compute its statistics.

        Parameters
        ----------
        samples : SampleSequence of float32, shape (n_samples,)
        sample_rate : float
            Sample rate in Hz.
        start, stop : int, optional
            A non-empty range of sample indices. The default is all samples.
        """
        if stop is None:
            stop = len(samples)
        total = 0.0
        minimum = math.inf
        maximum = -math.inf
        for block in iter_sample_blocks(samples, start, stop):
            total += sum_samples(block)
            minimum = min(minimum, float(block.min()))
            maximum = max(maximum, float(block.max()))
        length = stop - start
        return cls(samples, sample_rate, start, length, total / length, minimum, maximum)

    @property
    def duration_s(self) -> float:
        """Return the duration in seconds."""
        return self.length / self.sample_rate

    @property
    def peak(self) -> float:
        """Return the maximum absolute sample value."""
        return max(-self.minimum, self.maximum)

    @property
    def peak_about_mean(self) -> float:
        """Return the maximum absolute deviation of a sample from the mean."""
        return max(self.mean - self.minimum, self.maximum - self.mean)

    @cached_property
    def gain(self) -> float:
        """Return the power of two that scales the peak to between 0.5 and 1.

        Scaling by a power of two is exact, and keeps float32 arithmetic from overflowing.
        """
        _, exponent = math.frexp(self.peak)
        return 2.0 ** -max(exponent, _MIN_PEAK_EXPONENT)

    def iter_blocks(self) -> Iterator[Float32Array]:
        """Yield all samples, unscaled, in consecutive blocks of at most EXCERPT_SAMPLES."""
        return iter_sample_blocks(self.samples, self.offset, self.offset + self.length)

    def read_excerpt(self, start: int, stop: int, *, remove_mean: bool = False) -> Float32Array:
        """Return a copy of the samples from `start` to `stop`, multiplied by `gain`.

        Parameters
        ----------
        start, stop : int
            Range of sample indices. Indices outside the signal give zeros.
        remove_mean : bool
            Whether to subtract the mean of the entire signal.

        Returns
        -------
        excerpt : float32, shape (stop - start,)
        """
        valid_start = max(start, 0)
        valid_stop = min(stop, self.length)
        if valid_start >= valid_stop:
            return np.zeros(stop - start, np.float32)
        source = self.samples[self.offset + valid_start : self.offset + valid_stop]
        dc_offset = self.mean * self.gain if remove_mean else 0.0
        return _scale_and_pad_samples(
            source, self.gain, dc_offset, valid_start - start, stop - start
        )


def iter_sample_blocks(samples: SampleSequence, start: int, stop: int) -> Iterator[Float32Array]:
    """Yield `samples[start:stop]` in consecutive blocks.

    Parameters
    ----------
    samples : SampleSequence of float32, shape (n_samples,)
    start, stop : int
        Range of sample indices.

    Yields
    ------
    block : float32, shape (at most EXCERPT_SAMPLES,)
    """
    for block_start in range(start, stop, EXCERPT_SAMPLES):
        yield samples[block_start : min(block_start + EXCERPT_SAMPLES, stop)]


@vector_kernel
def _scale_and_pad_samples(
    source: Float32Array, gain: float, dc_offset: float, left_padding: int, length: int
) -> Float32Array:
    """Return `source * gain - dc_offset`, padded with zeros on both sides.

    Parameters
    ----------
    source : float32, shape (n_samples,)
    gain, dc_offset : float
    left_padding : int
        Number of zeros before the first sample.
    length : int
        Length of the result in samples, including the padding.

    Returns
    -------
    excerpt : float32, shape (length,)
    """
    excerpt = np.empty(length, np.float32)
    excerpt[:left_padding] = 0
    excerpt[left_padding + len(source) :] = 0
    destination = excerpt[left_padding:]
    for i in range(len(source)):
        destination[i] = source[i] * np.float32(gain) - np.float32(dc_offset)
    return excerpt


@vector_kernel
def sum_samples(samples: Float32Array) -> float:
    """Return the sum of `samples`, accumulated in float64.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    """
    total = 0.0
    for i in range(len(samples)):
        total += samples[i]
    return total
