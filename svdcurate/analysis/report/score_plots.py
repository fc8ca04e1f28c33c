"""Plots of the models' scores."""

from itertools import cycle, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from svdcurate.analysis.report.canvas import (
    BLUE,
    CLASS_COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY_BLUE,
    FigureCollection,
    shorten_label,
)
from svdcurate.analysis.report.contents import (
    CohortReportData,
    ExperimentReportData,
    RatingReportData,
)
from svdcurate.analysis.report.pages import format_column_title
from svdcurate.corpora.info import CorpusInfo
from svdcurate.models.registry import get_declaration

_MODEL_COLOURS = (ORANGE, SKY_BLUE, GREEN, PURPLE, RED)
_BASELINE_LINE_STYLES = (":", "--", "-.")
_PROTOCOL_TITLES = {
    "default_protocol": "default",
    "paper_protocol_optimistic": "paper's (optimistic)",
}
_STYLE_BY_COEFFICIENT_COUNT = {13: (ORANGE, "o"), 26: (GREEN, "s"), 39: (BLUE, "^")}


def plot_scores(figures: FigureCollection, name: str, cohort: CohortReportData) -> None:
    """Add the out-of-fold UAR of the models of the cohort `name`, and any ROC curves."""
    section = f"scores_{name}"
    with figures.add_figure(
        section,
        "uar",
        "UAR with 95% interval",
        xlabel=f"UAR, out of fold (chance is {cohort.chance_uar:.2f})",
        left_margin=0.24,
        height_inches=3.1,
    ) as axes:
        _plot_uar_intervals(axes, cohort)
    if not cohort.is_binary:
        return
    with figures.add_figure(
        section,
        "roc",
        "ROC curves",
        xlabel="1 − specificity",
        ylabel="Sensitivity",
        height_inches=3.1,
    ) as axes:
        _plot_roc_curves(axes, cohort)


def plot_calibration(figures: FigureCollection, name: str, cohort: CohortReportData) -> None:
    """Add the reliability curves of each voice model of the cohort `name` that has them."""
    # A binary model has one curve, for the cases.
    class_names = cohort.class_names[1:] if cohort.is_binary else cohort.class_names
    for model, calibration in cohort.calibrations.items():
        if get_declaration(model).is_confound_baseline:
            continue
        with figures.add_figure(
            f"calibration_{name}",
            model,
            f"{model}: calibration (n = {calibration['speakers']:,})",
            xlabel="Predicted probability, out of fold",
            ylabel="Fraction of speakers in the class",
            height_inches=3.4,
        ) as axes:
            axes.axline((0, 0), slope=1, color=GREY, ls=":", lw=1)
            curves = calibration["curves"].values()
            for class_name, curve, colour in zip(class_names, curves, cycle(CLASS_COLOURS)):
                label = shorten_label(class_name)
                axes.plot(
                    curve["predicted"],
                    curve["observed"],
                    "o-",
                    color=colour,
                    label=label,
                    ms=3,
                    lw=1,
                )
            axes.set(xlim=(0, 1), ylim=(-0.02, 1.02))
            axes.legend(labelspacing=0.15, borderaxespad=0.1)


def plot_predicted_ratings(
    figures: FigureCollection, name: str, cohort: RatingReportData, corpus: CorpusInfo
) -> None:
    """Add each voice model's predictions against the ratings, as the mean over repeats."""
    rating = cohort.summary["rating"]
    rating_title = format_column_title(
        shorten_label(rating.replace("_", " ")), corpus.columns[rating]
    )
    for model, predictions in cohort.predictions.items():
        if get_declaration(model).is_confound_baseline:
            continue
        sessions = predictions.groupby("session_id")[["rating", "prediction"]].mean()
        with figures.add_figure(
            f"ratings_{name}",
            model,
            f"{model}: predicted against rated",
            xlabel=f"Rated: {rating_title}",
            ylabel="Predicted out of fold, on the same scale",
            height_inches=3.4,
        ) as axes:
            extremes = [sessions.min(axis=None), sessions.max(axis=None)]
            axes.plot(extremes, extremes, ":", color=GREY, lw=1)
            axes.plot(sessions["rating"], sessions["prediction"], ".", color=BLUE, ms=4, alpha=0.6)


def plot_amara(figures: FigureCollection, experiment: ExperimentReportData) -> None:
    """Add figures 6 and 7 of Amara & Fezari, for each cohort and protocol."""
    grid = experiment.grid.fillna({"kernel": ""})
    grid = grid.assign(uar_pct=50 * (grid["frame_sensitivity"] + grid["frame_specificity"]))
    cohorts = grid["cohort"].unique()
    for cohort, model, protocol in product(cohorts, ("gmm", "svm"), _PROTOCOL_TITLES):
        rows = grid[
            (grid["cohort"] == cohort) & (grid["model"] == model) & (grid["figure"] == protocol)
        ]
        if rows.empty:
            continue
        hyperparameter = "mixtures" if model == "gmm" else "kernel"
        with figures.add_figure(
            "amara",
            f"{cohort}-{model}-{protocol}",
            f"{cohort}, {model.upper()}: {_PROTOCOL_TITLES[protocol]}",
            xlabel=hyperparameter.capitalize(),
            ylabel="UAR per frame (%)",
        ) as axes:
            _plot_grid_search(axes, rows, hyperparameter)


def _plot_uar_intervals(axes: Axes, cohort: CohortReportData) -> None:
    axes.axvline(cohort.chance_uar, color=RED, lw=0.8)
    for model, scores in cohort.models.items():
        metrics = scores["folds"]
        colour = GREY if get_declaration(model).is_confound_baseline else BLUE
        interval = np.array([metrics["uar_low"], metrics["uar_high"]], "float64")
        axes.plot(interval, [model, model], color=colour)
        axes.plot(np.array(metrics["uar"], "float64"), model, "o", color=colour)
    axes.set_xlim(min(0.6 * cohort.chance_uar, axes.get_xlim()[0]), 1)
    axes.invert_yaxis()


def _plot_roc_curves(axes: Axes, cohort: CohortReportData) -> None:
    colours = cycle(_MODEL_COLOURS)
    line_styles = cycle(_BASELINE_LINE_STYLES)
    for model, scores in cohort.binary_models.items():
        if model == "majority":
            continue
        x = [0, *scores["roc"]["false_positive_rate"]]
        y = [0, *scores["roc"]["true_positive_rate"]]
        if get_declaration(model).is_confound_baseline:
            axes.plot(x, y, next(line_styles), color=GREY, label=model, lw=1)
        elif model == "reference":
            axes.plot(x, y, color=BLUE, label=model, lw=2)
        else:
            axes.plot(x, y, color=next(colours), label=model, lw=1)
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    if axes.lines:
        axes.legend(loc="lower right", labelspacing=0.15, borderaxespad=0.1)


def _plot_grid_search(axes: Axes, rows: pd.DataFrame, hyperparameter: str) -> None:
    """Plot `uar_pct` over the column `hyperparameter`, with a series per coefficient count."""
    line_style = "-" if hyperparameter == "mixtures" else ""  # kernels have no order
    for coefficient_count, series in rows.sort_values(hyperparameter).groupby("coefficients"):
        colour, marker = _STYLE_BY_COEFFICIENT_COUNT[coefficient_count]
        axes.plot(
            series[hyperparameter].astype(str),
            series["uar_pct"],
            line_style + marker,
            color=colour,
            label=str(coefficient_count),
            ms=4,
            lw=1,
        )
    axes.axhline(50, color=RED, lw=0.8)  # chance level
    axes.set_ylim(20, 100)
    axes.legend(
        title="Coefficients", ncols=3, loc="lower center", borderaxespad=0, title_fontsize=8
    )
