"""The table and the figures of one speaker's profile."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from svdcurate.analysis.check.profiles import Profile
from svdcurate.analysis.report.canvas import BLUE, RED, FigureCollection, SvgFigure, shorten_label
from svdcurate.analysis.report.spectrogram import plot_spectrogram
from svdcurate.analysis.visits.icc import compute_mdc95
from svdcurate.analysis.visits.measurement_error import ErrorEstimates, MeasurementError
from svdcurate.analysis.visits.measures import INDEX_MEASURES, Measure, apply_scale
from svdcurate.errors import UnusableAudioError

_HEALTHY_PERCENTILES = (5, 95)
# The geometry of a range chart in SVG units, which must match profile.html.j2.
_RANGE_X = (70, 130)
_AXIS_X = (5, 195)
_MAX_COURSE_COUNT = 8  # two rows, which fit on the sheet
_MAX_TICK_CHARACTERS = 20  # of all labels on a course's axis; beyond that, visits are numbered
_MAX_TICK_COUNT = 6
_BAND_COLOUR = "#dfe4e9"
_BAND_NOTE = (
    "A grey band is the minimal detectable change (MDC95) around the first visit; a diamond "
    "outside it differs by more than the measurement error. Without a band, it is unknown."
)


class _Cell(NamedTuple):
    """The value of one measure in one visit."""

    value: float
    percentile_text: str = "–"
    is_outside: bool = False  # of the healthy range, and not on its better side
    x: float | None = None  # in the range chart; None if the value was not compared


class _Row(NamedTuple):
    """One measure in the first and the last visit."""

    title: str
    cells: list[_Cell]
    healthy_range: tuple[float, float] | None = None
    median_x: float | None = None
    note: str = ""


@dataclass(frozen=True)
class ProfileSheet:
    """The variables of profile.html.j2. The counts are those of the last visit."""

    profile: Profile
    visit_titles: list[str]
    rows: list[_Row]
    compared_count: int
    outside_count: int
    has_indices: bool
    spectrograms: list[SvgFigure]
    courses: list[SvgFigure]
    band_note: str


def build_sheet(
    profile: Profile, errors: ErrorEstimates, course_measures: Collection[str]
) -> ProfileSheet:
    """Compare the first and the last visit of `profile` with its norm group, and plot them.

    With several visits, each of `course_measures` is plotted, with a band if it is in `errors`.
    """
    visit_indices = sorted({0, len(profile.visits) - 1})
    titles = [
        shorten_label(profile.visits[index].label or f"Visit {index + 1}")
        for index in visit_indices
    ]
    rows = [
        _build_row(profile, measure, profile.data.visits[name].iloc[visit_indices])
        for name, measure in profile.data.measures.items()
    ]
    figures = FigureCollection()
    for index, title in zip(visit_indices, titles, strict=True):
        if entry := profile.visits[index].entry:
            suffix = f": {title}" if len(titles) > 1 else ""
            with suppress(UnusableAudioError):
                plot_spectrogram(figures, "spectrograms", str(index), f"Spectrogram{suffix}", entry)
    if len(profile.visits) > 1:
        names = [name for name in profile.data.measures if name in course_measures]
        for name in names[-_MAX_COURSE_COUNT:]:
            _plot_course(figures, profile, profile.data.measures[name], errors.by_measure.get(name))
    return ProfileSheet(
        profile,
        visit_titles=titles if len(titles) > 1 else ["Value"],
        rows=rows,
        compared_count=sum(row.cells[-1].x is not None for row in rows),
        outside_count=sum(row.cells[-1].is_outside for row in rows),
        has_indices=any(name in profile.data.measures for name in INDEX_MEASURES),
        spectrograms=list(figures.sections.get("spectrograms", {}).values()),
        courses=list(figures.sections.get("courses", {}).values()),
        band_note=" ".join([_BAND_NOTE, *errors.notes] if errors.by_measure else errors.notes),
    )


def _build_row(profile: Profile, measure: Measure, values: pd.Series) -> _Row:
    """Return the row of `measure`, with a cell for each of `values`."""
    healthy_values = profile.norm_group.sorted_values.get(measure.name)
    if healthy_values is None:
        note = "a score, without a threshold" if measure.name in INDEX_MEASURES else "no norm"
        return _Row(measure.title, [_Cell(value) for value in values], note=note)
    low_percentile, high_percentile = _HEALTHY_PERCENTILES
    low, median, high = np.percentile(
        healthy_values, [low_percentile, 50, high_percentile], method="hazen"
    )
    median_x, *positions = _compute_positions(np.r_[median, values], low, high, measure)
    percentiles = profile.norm_group.compute_percentiles(measure.name, values.to_numpy())
    is_too_low = (values < low) & (measure.improvement != "decrease")
    is_too_high = (values > high) & (measure.improvement != "increase")
    columns = zip(values, percentiles, is_too_low | is_too_high, positions, strict=True)
    cells = [
        _Cell(value)
        if np.isnan(value)
        else _Cell(value, _format_percentile(percentile), is_outside, x)
        for value, percentile, is_outside, x in columns
    ]
    return _Row(measure.title, cells, (low, high), median_x)


def _compute_positions(
    values: np.ndarray, low: float, high: float, measure: Measure
) -> list[float]:
    """Map `values` to a range chart's x axis, on which `low` and `high` are at _RANGE_X."""
    points = np.r_[low, high, values]
    if measure.scale == "log" and low > 0:
        points = np.log(np.maximum(points, np.finfo(float).tiny))
    fractions = (points[2:] - points[0]) / max(points[1] - points[0], np.finfo(float).eps)
    positions = _RANGE_X[0] + fractions * (_RANGE_X[1] - _RANGE_X[0])
    return list(np.clip(positions, *_AXIS_X).round(1))


def _format_percentile(percentile: float) -> str:
    if percentile in (0, 100):
        return "above all" if percentile else "below all"
    return f"{np.clip(percentile, 1, 99):.0f}"


def compute_band(
    values: pd.Series, take_counts: pd.Series, error: MeasurementError
) -> tuple[pd.Series, pd.Series]:
    """Return the limits of the MDC95 around the first of `values`, for each visit's takes."""
    first_take_counts = pd.Series(take_counts.iloc[0], take_counts.index)
    mdc95 = compute_mdc95(error.compute_sem(first_take_counts, take_counts.clip(lower=1)))
    center = apply_scale(values, error.scale).iloc[0]
    if error.scale == "log":
        return np.exp(center - mdc95), np.exp(center + mdc95)
    return center - mdc95, center + mdc95


def _plot_course(
    figures: FigureCollection, profile: Profile, measure: Measure, error: MeasurementError | None
) -> None:
    """Add the mean of `measure` in each visit to the section `courses`."""
    values = profile.data.visits[measure.name]
    numbers = np.arange(1, len(values) + 1)
    is_reliable = np.zeros(len(values), bool)
    with figures.add_figure(
        "courses", measure.name, measure.title, xlabel="Visit",
        left_margin=0.2, width_inches=2.2, height_inches=1.75,
    ) as axes:  # fmt: skip
        if error is not None and pd.notna(values.iloc[0]):
            low, high = compute_band(values, profile.data.take_counts[measure.name], error)
            axes.use_sticky_edges = False
            axes.bar(numbers, high - low, 1, low, color=_BAND_COLOUR)
            is_reliable = ((values < low) | (values > high)).to_numpy()
        axes.plot(numbers, values, "o-", color=BLUE, ms=4, lw=1)
        axes.plot(numbers[is_reliable], values[is_reliable], "D", color=RED, ms=5)
        axes.margins(y=0.15)
        axes.locator_params(axis="y", nbins=3)
        axes.ticklabel_format(axis="y", useOffset=False)
        _label_visits(axes, [visit.label for visit in profile.visits])


def _label_visits(axes: Axes, labels: list[str]) -> None:
    """Put `labels` on the x axis of `axes` if they fit, and else the visits' numbers."""
    numbers = range(1, len(labels) + 1)
    if all(labels) and len(labels) * max(map(len, labels)) <= _MAX_TICK_CHARACTERS:
        axes.set_xticks(numbers, labels)
    else:
        axes.set_xticks(numbers[:: (len(labels) - 1) // _MAX_TICK_COUNT + 1])
    axes.set_xlim(0.5, len(labels) + 0.5)
