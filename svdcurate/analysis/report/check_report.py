"""The HTML report of `check`: each recording's measures relative to the reference dataset."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.analysis.check.verdicts import CheckResult
from svdcurate.analysis.report.canvas import FigureCollection
from svdcurate.analysis.report.pages import format_column_title, render_template
from svdcurate.analysis.report.profile_sheet import ProfileSheet
from svdcurate.analysis.report.signal_plots import plot_signal
from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.curation.outliers.screening import Fence, ScreeningGroup, get_group_row_indices
from svdcurate.errors import UnusableAudioError
from svdcurate.features.extractor import open_recording_with_context, prepare_analysis
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.console import track_progress
from svdcurate.io.tables.parquet import read_table

MAX_TABLE_ROWS = 1000
MAX_PLOTTED_RECORDINGS = 40
_SORT_ORDER_BY_STATUS = {"unusable": 0, "flagged": 1, "unchecked": 2, "ok": 3}

# The geometry of a strip chart. It is 100 SVG units wide, and must match check.html.j2.
_HISTOGRAM_BINS = 40
_HISTOGRAM_HEIGHT = 20
_BASELINE_Y = 22
_AXIS_MARGIN = 0.3  # beyond each limit, as a fraction of the distance between the limits


class _Marker(NamedTuple):
    """The marker of a value in a strip chart."""

    position: float  # from 0 to 100
    is_outlier: bool


class _StripChart:
    """A measure's histogram and limits, on an axis from 0 to 100 in normalized units."""

    def __init__(self, values: pd.Series, fence: Fence, title: str, element_id: str) -> None:
        self.title = title
        self.element_id = element_id
        self.lower = fence.limits.raw_lower[0]
        self.upper = fence.limits.raw_upper[0]
        self._limits = fence.limits

        bounds = np.r_[fence.limits.lower, fence.limits.upper]
        has_valid_bounds = np.isfinite(bounds).all() and bounds[0] < bounds[1]
        low, high = bounds if has_valid_bounds else (-1, 1)
        self._axis_start = low - _AXIS_MARGIN * (high - low)
        self._axis_length = (1 + 2 * _AXIS_MARGIN) * (high - low)
        self.histogram_path = self._build_histogram_path(values)

    def get_marker(self, value: float | None) -> _Marker | None:
        """Return the marker for `value`, or None if it is missing."""
        if value is None or pd.isna(value):
            return None
        values = np.array([value], "float64")
        position = 100 * (self._limits.normalize(values)[0] - self._axis_start) / self._axis_length
        is_outlier = bool(self._limits.get_outlier_directions(values)[0])
        return _Marker(round(float(np.clip(position, 1, 99)), 1), is_outlier)

    def _build_histogram_path(self, values: pd.Series) -> str:
        """Return the histogram of `values` as SVG path data."""
        normalized_values = self._limits.normalize(values.dropna().to_numpy("float64"))
        axis_range = (self._axis_start, self._axis_start + self._axis_length)
        counts, _ = np.histogram(normalized_values, _HISTOGRAM_BINS, axis_range)
        heights = _HISTOGRAM_HEIGHT * counts / max(int(counts.max()), 1)
        bin_width = 100 / _HISTOGRAM_BINS
        steps = "".join(f"V{_BASELINE_Y - height:.1f}h{bin_width}" for height in heights)
        return f"M0 {_BASELINE_Y}{steps}V{_BASELINE_Y}z"


def render_check_report(
    result: CheckResult, reference: ReferenceDataset, sheets: list[ProfileSheet], speaker_count: int
) -> str:
    """Return an HTML page with `sheets`, and the rows of `result` by the severity of their status.

    `speaker_count` includes the speakers without a sheet.
    """
    table = result.table
    reference_recordings = drop_duplicate_recordings(read_table(reference.features_path))
    displayed_rows = table.sort_values(
        "status", key=lambda statuses: statuses.map(_SORT_ORDER_BY_STATUS), kind="stable"
    ).head(MAX_TABLE_ROWS)
    flagged_indices = displayed_rows.index[displayed_rows["status"] == "flagged"]
    plotted_indices = [index for index in flagged_indices if index in result.entries]
    figures = _plot_recordings(result, plotted_indices[:MAX_PLOTTED_RECORDINGS], reference.settings)
    charts_by_group = _build_strip_charts(result, reference, reference_recordings)

    rows = []
    for index, row in zip(displayed_rows.index, displayed_rows.to_dict("records"), strict=True):
        group = result.screening_groups.get(index)
        rows.append((index, row, {} if group is None else charts_by_group[group]))
    return render_template(
        "templates/check.html.j2",
        profile_template="templates/profile.html.j2",
        sheets=sheets,
        speaker_count=speaker_count,
        reference_name=reference.name,
        synthetic=bool(reference_recordings["synthetic"].any()),
        status_counts=table["status"].value_counts().to_dict(),
        row_count=len(table),
        rows=rows,
        all_charts=[chart for charts in charts_by_group.values() for chart in charts.values()],
        figures=figures.sections,
        max_plotted_recordings=MAX_PLOTTED_RECORDINGS,
    )


def _plot_recordings(
    result: CheckResult, row_indices: list[int], settings: MeasurementSettings
) -> FigureCollection:
    """Plot the measured interval of each of `row_indices`, in a section named after the index."""
    figures = FigureCollection()
    with track_progress("Plotting", len(row_indices)) as advance:
        for index in row_indices:
            entry = result.get_measured_entry(index)
            with (
                suppress(UnusableAudioError),
                open_recording_with_context(entry) as (recording, context),
            ):
                analysis = prepare_analysis(recording, settings, context)[0]
                plot_signal(figures, str(index), analysis)
            advance(1)
    return figures


def _build_strip_charts(
    result: CheckResult, reference: ReferenceDataset, reference_recordings: pd.DataFrame
) -> dict[ScreeningGroup, dict[str, _StripChart]]:
    """Return a strip chart per screening group and measure that occurs in `result`."""
    row_indices_by_group = get_group_row_indices(reference_recordings)
    charts_by_group = {}
    for group in sorted(set(result.screening_groups.values())):
        members = reference_recordings.iloc[row_indices_by_group.get(group, [])]
        charts_by_group[group] = {
            name: _StripChart(
                members[name],
                fence,
                title=format_column_title(name, reference.schema.columns[name]),
                element_id="-".join([*group, name]),
            )
            for name, fence in reference.limits.groups[group].items()
            if name in result.table
        }
    return charts_by_group
