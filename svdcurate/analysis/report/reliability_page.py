"""The HTML page of `reliability`: its table, and a Bland-Altman plot per measure."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from svdcurate.analysis.describe.formatting import format_significant_digits
from svdcurate.analysis.report.canvas import BLUE, GREY, RED, FigureCollection, shorten_label
from svdcurate.analysis.report.pages import render_template
from svdcurate.analysis.visits.icc import MIN_ICC_SPEAKERS
from svdcurate.analysis.visits.measures import Measure
from svdcurate.analysis.visits.reliability import ReliabilityResult
from svdcurate.features.registry import get_feature_columns, get_feature_groups
from svdcurate.io.files import write_text
from svdcurate.models.intervals import Float64Array

_NORMAL_QUANTILE = 1.96
_MAX_VECTOR_POINTS = 500  # more points are rasterized, which bounds the size of the page
_MAX_LINEAR_TICK_RATIO = (
    10  # a logarithmic axis with a larger range has ticks at 1, 3, 10 and so on
)


class AgreementLimits(NamedTuple):
    """The mean of the differences between two repeats, and their 95% limits of agreement."""

    bias: float
    low: float
    high: float


def compute_agreement_limits(repeats: Float64Array, measure: Measure) -> AgreementLimits:
    """Compare the second column of `repeats` with the first (Bland and Altman 1986).

    `repeats` is on the scale of `measure`. On the log scale, the results are ratios.
    """
    differences = repeats[:, 1] - repeats[:, 0]
    margin = _NORMAL_QUANTILE * differences.std(ddof=1)
    limits = differences.mean() + np.array([0, -margin, margin])
    return AgreementLimits(*(np.exp(limits) if measure.scale == "log" else limits))


def write_reliability_page(result: ReliabilityResult, path: Path) -> None:
    """Write the HTML page of `result` to `path`."""
    figures = FigureCollection(synthetic=result.data.synthetic)
    limits_by_measure = {}
    for name, measure in result.data.measures.items():
        repeats = result.repeats[name]
        if len(repeats) >= MIN_ICC_SPEAKERS:
            limits_by_measure[name] = compute_agreement_limits(repeats, measure)
            _plot_agreement(figures, measure, repeats, limits_by_measure[name])
    table = result.table.astype(object)
    page = render_template(
        "templates/reliability.html.j2",
        synthetic=result.data.synthetic,
        between=result.between,
        utterance=result.data.utterance,
        notes=result.notes,
        rows=table.where(table.notna(), None).to_dict("records"),
        measures=result.data.measures,
        limits_by_measure=limits_by_measure,
        figures=figures.sections,
    )
    write_text(path, page)


def _plot_agreement(
    figures: FigureCollection, measure: Measure, repeats: Float64Array, limits: AgreementLimits
) -> None:
    """Add the Bland-Altman plot of the first two columns of `repeats` to `figures`."""
    means = repeats[:, :2].mean(axis=1)
    differences = repeats[:, 1] - repeats[:, 0]
    unit = _format_unit(measure.name)
    title = shorten_label(measure.title)
    xlabel = f"Mean of both{unit}"
    ylabel = f"Second − first{unit}"
    if measure.scale == "log":
        means = np.exp(means)
        differences = np.exp(differences)
        xlabel = f"Geometric mean{unit}, log scale"
        ylabel = "Second / first, log scale"
    with figures.add_figure("agreement", measure.name, title, xlabel=xlabel, ylabel=ylabel) as axes:
        if measure.scale == "log":
            axes.set(xscale="log", yscale="log")
        is_rasterized = len(means) > _MAX_VECTOR_POINTS
        axes.plot(means, differences, ".", color=BLUE, alpha=0.6, rasterized=is_rasterized)
        axes.axhline(limits.bias, color=GREY, lw=1)
        for limit in (limits.low, limits.high):
            axes.axhline(limit, color=RED, ls="--", lw=1)
        axes.margins(0.08)
        bias, low, high = (format_significant_digits(value).replace("-", "−") for value in limits)
        axes.set_title(f"bias {bias}, limits {low} to {high}", size=8, weight="normal", pad=1)
        if measure.scale == "log":
            _set_log_ticks(axes.xaxis)
            _set_log_ticks(axes.yaxis)


def _format_unit(name: str) -> str:
    """Return the unit of the feature `name` as a suffix. An index or a user's column has none."""
    column = get_feature_columns(get_feature_groups()).get(name)
    return "" if column is None or column.unit == "none" else f" ({column.unit})"


def _set_log_ticks(axis: Axis) -> None:
    """Label the logarithmic `axis` with plain numbers."""
    low, high = axis.get_view_interval()
    is_wide = high > _MAX_LINEAR_TICK_RATIO * low
    axis.set_major_locator(LogLocator(subs=(1, 3)) if is_wide else MaxNLocator(4))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(NullLocator())
