"""Plots of the speakers' ages, the measures' distributions and the outlier preprocessing."""

from functools import partial
from itertools import cycle
from statistics import NormalDist

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import NDArray

from svdcurate.analysis.report.canvas import (
    BLUE,
    CLASS_COLOURS,
    GREY,
    ORANGE,
    RED,
    FigureCollection,
    shorten_label,
)
from svdcurate.analysis.report.contents import ReportData
from svdcurate.analysis.report.pages import format_column_title
from svdcurate.curation.outliers.fences import PREPROCESSING_BY_CODE, Limits
from svdcurate.curation.outliers.screening import ANY, ScreeningGroup
from svdcurate.splits.reasons import SessionExclusion

_AGE_BINS = np.arange(0, 101, 5)
_FIRST_BOX_POSITION_BY_SEX = {"female": 0, "male": 2.4}  # the patients' box is at +1
_SKEWED_MEASURE_PREFIXES = ("jitter_", "shimmer_", "nhr", "f0_sd")
_MAX_RATIO_FOR_DENSE_TICKS = 300  # ratio of the upper to the lower limit of a log axis

_EXAMPLE_MEASURE = "jitter_local_pct"  # illustrates the preprocessing
_MIN_EXAMPLE_VALUES = 3
_UNIT_BY_NORMALIZATION = {"none": "%", "zscore": "z-score", "log": "ln %", "sqrt": "√%"}
_STANDARD_NORMAL_IQR = 1.349


def plot_ages(figures: FigureCollection, data: ReportData) -> None:
    """Add each cohort's age histograms by class, before and after balancing."""
    ages = data.curated.groupby("session_id")["age"].first()
    for name, cohort in data.cohorts.items():
        if ages[cohort.split["session_id"]].isna().all():
            continue
        excluded_sessions = pd.DataFrame(
            cohort.summary["left_out"], columns=["session_id", "speaker_id", "label", "reason"]
        )
        unmatched_sessions = excluded_sessions[
            excluded_sessions["reason"] == SessionExclusion.UNMATCHED
        ]
        candidates = pd.concat([cohort.split, unmatched_sessions])
        with figures.add_figure(
            "ages",
            name,
            name,
            xlabel="Age (years); line before, area after",
            ylabel="Share of the class (%)",
        ) as axes:
            for (label, class_name), colour in zip(
                enumerate(cohort.class_names), cycle(CLASS_COLOURS)
            ):
                before_pct = _compute_age_histogram(candidates, label, ages)
                after_pct = _compute_age_histogram(cohort.split, label, ages)
                plot_histogram = partial(axes.stairs, edges=_AGE_BINS, color=colour)
                plot_histogram(before_pct, fill=False, alpha=1)
                plot_histogram(after_pct, label=shorten_label(class_name), fill=True, alpha=0.45)
            axes.set(xlim=(10, 95), ylim=(0, 1.35 * axes.get_ylim()[1]))  # space for the legend
            axes.locator_params(axis="y", integer=True)
            axes.legend(
                ncols=2, loc="upper center", borderaxespad=0, columnspacing=1, handlelength=1.2
            )


def plot_measures(figures: FigureCollection, data: ReportData) -> None:
    """Add a box plot of each voice measure by sex and health, with its screening limits."""
    recordings = data.main_recordings
    vowel = recordings["vowel"].fillna(recordings["utterance"]).fillna(ANY).iloc[0]
    pitch = recordings["pitch"].fillna(ANY).iloc[0]
    screened_measures = list(data.params.screening.measures)
    voice_measures = data.schema.get_column_names("voice", "cpps")
    for name in dict.fromkeys([*screened_measures, *voice_measures]):
        section = "measures" if name in screened_measures else "other_measures"
        title = format_column_title(name, data.schema.columns[name])
        with figures.add_figure(section, name, title, left_margin=0.15) as axes:
            for sex, position in _FIRST_BOX_POSITION_BY_SEX.items():
                _plot_boxes_by_health(axes, recordings[recordings["sex"] == sex], name, position)
                group = data.screening.find_nearest_group(ScreeningGroup(vowel, pitch, sex))
                if fence := data.screening.groups[group].get(name):
                    limits = np.r_[fence.limits.raw_lower, fence.limits.raw_upper]
                    finite_limits = limits[np.isfinite(limits)]
                    axes.hlines(finite_limits, position - 0.5, position + 1.5, RED, "dashed", lw=1)
            tick_labels = ["healthy\nwomen", "patients\nwomen", "healthy\nmen", "patients\nmen"]
            axes.set_xticks([0, 1, 2.4, 3.4], tick_labels, size=8)
            values = recordings[name].dropna()
            if name.startswith(_SKEWED_MEASURE_PREFIXES) and len(values) and (values > 0).all():
                _set_log_scale(axes)


def plot_treatments(figures: FigureCollection, data: ReportData) -> str | None:
    """Add figures 1 and 2 of Silva et al., for the training subset of the largest cohort.

    Return the name of that cohort, or None if there is too little data to plot.
    """
    if not data.cohorts:
        return None
    cohort_name = max(data.cohorts, key=lambda name: len(data.cohorts[name].split))
    cohort = data.cohorts[cohort_name]
    training_ids = cohort.split.loc[cohort.split["split"] == "train", "session_id"]
    recordings = data.recordings[data.recordings["utterance"].isin(cohort.summary["utterances"])]
    sessions = recordings[recordings["session_id"].isin(training_ids)].drop_duplicates("session_id")
    values = sessions[[_EXAMPLE_MEASURE]].dropna().to_numpy("float64")
    if len(values) < _MIN_EXAMPLE_VALUES:
        return None
    _plot_normal_probability(figures, values)
    _plot_clipped_values(figures, values)
    return cohort_name


def _compute_age_histogram(
    sessions: pd.DataFrame, label: int, ages: pd.Series
) -> NDArray[np.float64]:
    """Return the percentage of the speakers with `label` in each of `_AGE_BINS`."""
    session_ids = sessions[sessions["label"] == label].drop_duplicates("speaker_id")["session_id"]
    counts, _ = np.histogram(ages[session_ids].dropna(), _AGE_BINS)
    return 100 * counts / len(session_ids)


def _plot_boxes_by_health(
    axes: Axes, recordings: pd.DataFrame, measure: str, position: float
) -> None:
    """Plot `measure` for the healthy speakers at `position`, and for the patients next to it."""
    for offset, is_healthy, colour in ((0, True, BLUE), (1, False, ORANGE)):
        is_member = (recordings["healthy"] == is_healthy).fillna(False)
        values = recordings.loc[is_member, measure].dropna().to_numpy("float64")
        if len(values):
            _plot_box(axes, values, position + offset, colour)


def _plot_box(axes: Axes, values: NDArray[np.float64], position: float, colour: str) -> None:
    """Plot the quartiles of `values`, whiskers over their central 95%, and the other points."""
    low, q1, median, q3, high = np.quantile(values, [0.025, 0.25, 0.5, 0.75, 0.975])
    axes.bar(position, q3 - q1, width=0.6, bottom=q1, color=colour, alpha=0.75)
    # The NaN separates the whisker from the median line.
    axes.plot(
        [position, position, np.nan, position - 0.3, position + 0.3],
        [low, high, np.nan, median, median],
        "k",
        lw=1,
    )
    outliers = values[(values < low) | (values > high)]
    axes.plot(np.full(len(outliers), position), outliers, ".", color=GREY, markersize=2.5)
    axes.use_sticky_edges = False


def _set_log_scale(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    tick_multiples = (1, 2, 5) if high / low < _MAX_RATIO_FOR_DENSE_TICKS else (1,)
    axes.yaxis.set_major_locator(LogLocator(subs=tick_multiples))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())


def _plot_normal_probability(figures: FigureCollection, values: NDArray[np.float64]) -> None:
    """Add a normal probability plot of `values`, with shape (n, 1), for each normalization."""
    probabilities = (np.arange(len(values)) + 0.5) / len(values)
    normal_quantiles = np.array([NormalDist().inv_cdf(value) for value in probabilities])
    extreme_quantiles = normal_quantiles[[0, -1]]
    for normalization, unit in _UNIT_BY_NORMALIZATION.items():
        limits = Limits.fit(values, [_EXAMPLE_MEASURE], method="none", normalization=normalization)
        normalized_values = np.sort(limits.transform(values)[:, 0])
        q1, q3 = np.quantile(normalized_values, [0.25, 0.75])
        reference_line = (q1 + q3) / 2 + extreme_quantiles * (q3 - q1) / _STANDARD_NORMAL_IQR
        with figures.add_figure(
            "normality",
            normalization,
            f"Normalization: {normalization}",
            xlabel=f"Local jitter ({unit})",
            ylabel="Normal quantile (SD)",
        ) as axes:
            axes.plot(normalized_values, normal_quantiles, ".", color=BLUE, markersize=3)
            axes.plot(reference_line, extreme_quantiles, color=RED, lw=1)


def _plot_clipped_values(figures: FigureCollection, values: NDArray[np.float64]) -> None:
    """Add a plot of `values`, with shape (n, 1), before and after each preprocessing."""
    original_values = values[:, 0]
    for code, (method, normalization) in PREPROCESSING_BY_CODE.items():
        limits = Limits.fit(values, [_EXAMPLE_MEASURE], method=method, normalization=normalization)
        clipped_values = limits.clip_raw_values(values)[:, 0]
        changed_indices = np.flatnonzero(clipped_values != original_values)
        if method == "none":
            title = "NP: no treatment"
        else:
            title = f"{code}: {method}, {normalization}; {len(changed_indices)} clipped"
        with figures.add_figure(
            "treatments",
            code,
            title,
            xlabel="Session",
            ylabel="Local jitter (%)",
            height_inches=2.1,
        ) as axes:
            outliers = original_values[changed_indices]
            axes.vlines(changed_indices, clipped_values[changed_indices], outliers, GREY, lw=0.5)
            axes.plot(changed_indices, outliers, "x", color=RED, markersize=4)
            axes.plot(clipped_values, ".", color=BLUE, markersize=3)
