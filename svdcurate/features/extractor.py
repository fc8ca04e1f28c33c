"""Measurement of one recording. The pipeline, `measure` and `check` all use this module."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from svdcurate.dsp.augmentation import SimulatedChannel
from svdcurate.dsp.segmentation.steady_interval import find_steadiest_interval
from svdcurate.dsp.signal import Float32Array, Signal
from svdcurate.errors import UnusableAudioError
from svdcurate.features.analysis import RecordingContext, SignalAnalysis
from svdcurate.features.base import FeatureResult, select_flags
from svdcurate.features.flags import MeasurementFlag, join_flags
from svdcurate.features.intervals import (
    IntervalSelection,
    crop_analysis,
    get_interval,
    remove_padding,
    select_interval,
)
from svdcurate.features.registry import get_feature_groups
from svdcurate.features.settings import MeasurementSettings
from svdcurate.features.vowel_selection import find_steady_vowel
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.decode import DecodedAudio, open_recording
from svdcurate.io.audio.file_names import is_egg_file_name


@dataclass(frozen=True)
class Measurement:
    """The results of all requested feature groups for one recording."""

    results: Mapping[str, FeatureResult]  # by group name
    interval: FeatureResult  # the columns and flags of the measured interval
    decoding_flags: tuple[str, ...]
    reason: str | None = None  # set if the recording could not be measured

    @classmethod
    def from_error(cls, error: UnusableAudioError) -> Self:
        """Return the measurement of a recording that is unusable because of `error`."""
        return cls({}, FeatureResult({}), (error.reason,), str(error))

    @property
    def row(self) -> dict[str, Any]:
        """The values by column name. An unusable recording has only `flags` and `reason`."""
        row = dict(self.interval.values)
        quality_flags: list[str] = []
        feature_flags: list[str] = []
        for name, group in get_feature_groups().items():
            if result := self.results.get(name):
                row.update(result.values)
                if group.availability == "always":
                    quality_flags += result.flags
                else:
                    feature_flags += result.flags
        # Defects of the recording are listed before their effects on the features.
        flags = [*self.interval.flags, *quality_flags, *feature_flags]
        # Several groups may set this flag. List it once, at the end.
        if MeasurementFlag.UNDEFINED_VALUES in flags:
            flags = [flag for flag in flags if flag != MeasurementFlag.UNDEFINED_VALUES]
            flags.append(MeasurementFlag.UNDEFINED_VALUES)
        row["flags"] = join_flags([*flags, *self.decoding_flags])
        if self.reason is not None:
            row["reason"] = self.reason
        return row

    @property
    def frames(self) -> Float32Array | None:
        """The static MFCCs, shape (n_frames, 13), or None if `mfcc` was not measured."""
        return self.results["mfcc"].frames if "mfcc" in self.results else None


@contextmanager
def open_recording_with_context(
    entry: FileEntry,
) -> Iterator[tuple[DecodedAudio, RecordingContext]]:
    """Decode `entry`, and yield it with its context. The paired file is decoded only on demand."""
    with ExitStack() as stack:
        context = RecordingContext(entry.sex, is_egg_file_name(entry.file_name))
        if paired_entry := entry.paired_entry:
            context = replace(
                context,
                open_paired_recording=lambda: stack.enter_context(open_recording(paired_entry)),
            )
        yield stack.enter_context(open_recording(entry)), context


def measure_entry(entry: FileEntry, settings: MeasurementSettings) -> Measurement:
    """Decode and measure `entry`. If its audio is unusable, the result has a `reason`."""
    try:
        with open_recording_with_context(entry) as (recording, context):
            return measure_recording(recording, settings.with_entry(entry), context)
    except UnusableAudioError as error:
        return Measurement.from_error(error)


def measure_recording(
    recording: DecodedAudio, settings: MeasurementSettings, context: RecordingContext | None = None
) -> Measurement:
    """Measure the groups `settings.features`. Raise UnusableAudioError if that is impossible."""
    analysis, interval = prepare_analysis(recording, settings, context)
    groups = get_feature_groups()
    results = {name: groups[name].extract_features(analysis) for name in settings.features}
    return Measurement(results, interval, recording.flags)


def prepare_analysis(
    recording: DecodedAudio, settings: MeasurementSettings, context: RecordingContext | None = None
) -> tuple[SignalAnalysis, FeatureResult]:
    """Select the interval to measure. Return its analysis, and the interval's columns and flags."""
    context = context or RecordingContext()
    if (egg_channel := recording.paired_egg) and context.open_paired_recording is None:
        context = replace(context, is_named_egg=False, open_paired_recording=lambda: egg_channel)
    signal = Signal.from_samples(recording.samples, recording.sample_rate)
    analysis = SignalAnalysis(signal, settings.pitch_range, context)
    flags: tuple[str, ...] = ()
    if settings.steady:
        analysis, flags = _select_steadiest_interval(analysis, settings.vowel)
    elif not settings.whole:
        analysis, flags = select_interval(analysis, settings.utterance, is_span=settings.is_span)
    start_s, end_s = get_interval(analysis.signal, recording.start_s)
    if settings.simulate_channel:
        analysis = _apply_simulated_channel(analysis)
    return analysis, FeatureResult({"steady_start_s": start_s, "steady_end_s": end_s}, flags)


def _select_steadiest_interval(analysis: SignalAnalysis, vowel: str | None) -> IntervalSelection:
    """Select the steadiest interval of `vowel`, or of any vowel if it is None."""
    analysis, _ = remove_padding(analysis)
    if vowel is None:
        interval = find_steadiest_interval(analysis.first_pass, analysis.signal.duration_s)
        is_uncertain = False
    else:
        interval, is_uncertain = find_steady_vowel(analysis, vowel)
    conditions = {
        MeasurementFlag.NO_STEADY_VOWEL: not interval.is_steady,
        MeasurementFlag.UNCERTAIN_VOWEL: is_uncertain,
    }
    cropped_analysis = crop_analysis(analysis, interval.start_s, interval.stop_s)
    return IntervalSelection(cropped_analysis, select_flags(conditions))


def _apply_simulated_channel(analysis: SignalAnalysis) -> SignalAnalysis:
    """Return the analysis of the same signal after the default `SimulatedChannel`."""
    sample_rate = analysis.signal.sample_rate
    samples = np.concatenate(list(analysis.signal.iter_blocks()))
    augmented_signal = Signal.from_samples(
        SimulatedChannel().apply(samples, sample_rate), sample_rate
    )
    return SignalAnalysis(augmented_signal, analysis.fixed_pitch_range, analysis.context)
