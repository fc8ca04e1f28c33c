"""The tables of `change`, formatted for a paper."""

import pandas as pd

from svdcurate.analysis.describe.formatting import format_significant_digits
from svdcurate.analysis.visits.change import ChangeResult
from svdcurate.analysis.visits.group_change import OUTCOMES
from svdcurate.analysis.visits.measures import Measure
from svdcurate.io.console import format_p_value
from svdcurate.io.types import TableRow

SYNTHETIC_NOTE = "SYNTHETIC data, which says nothing about real voices."
_GROUPS_CAPTION = (
    "Mean (SD) at each visit, after averaging the takes, and the mean paired difference with its "
    "95% interval. For a measure with a ratio (the geometric mean of after / before), the effect "
    "and p are on the log scale. The effect is Hedges' g, in SDs of the two visits. p is from a "
    "paired t-test, corrected for all tests in this table by Holm's method. A change is reliable "
    "if its index exceeds 1.96."
)
_MODEL_CAPTION = (
    "Each visit's difference from '{reference}' with its 95% interval, from a mixed model with a "
    "random intercept per speaker (REML), for the speakers with two or more visits. log marks a "
    "difference of natural logarithms. p is corrected for all tests in this table by Holm's method."
)


def format_paper_tables(result: ChangeResult) -> dict[str, pd.DataFrame]:
    """Return the table `groups` and any `model`, with rounded values combined into text cells."""
    measures = result.data.measures
    rows = [
        _format_group_row(row, measures[row["measure"]]) for row in result.groups.to_dict("records")
    ]
    groups = pd.DataFrame(rows).dropna(axis=1, how="all").fillna("")
    if result.model.empty:
        return {"groups": groups}
    rows = [
        _format_model_row(row, measures[row["measure"]]) for row in result.model.to_dict("records")
    ]
    return {"groups": groups, "model": pd.DataFrame(rows).fillna("")}


def build_captions(result: ChangeResult) -> dict[str, str]:
    """Return the caption of each table of `format_paper_tables`."""
    prefix = [SYNTHETIC_NOTE] if result.data.synthetic else []
    if result.data.utterance is not None:
        prefix.append(f"Utterance: {result.data.utterance}.")
    captions = {"groups": " ".join([*prefix, result.notes[0], _GROUPS_CAPTION])}
    if not result.model.empty:
        captions["model"] = " ".join([*prefix, _MODEL_CAPTION.format(reference=result.from_visit)])
    return captions


def build_workbook_sheets(result: ChangeResult) -> dict[str, pd.DataFrame]:
    """Return the speakers' rows, the paper's tables, their captions and their unrounded values."""
    paper_tables = format_paper_tables(result)
    captions = [*build_captions(result).items(), *(("all", note) for note in result.notes[1:])]
    return {
        "speakers": result.speakers,
        **paper_tables,
        "captions": pd.DataFrame(captions, columns=["sheet", "caption"]),
        **{f"{name}, unrounded": getattr(result, name) for name in paper_tables},
    }


def _format_group_row(row: TableRow, measure: Measure) -> dict[str, str | None]:
    counts = [f"{row[f'n_{name}']} {name}" for name in OUTCOMES if pd.notna(row[f"n_{name}"])]
    return {
        "group": row["group"],
        "measure": measure.title,
        "n": str(row["n_speakers"]),
        "before": _format_estimate(row["before"], row["before_sd"]),
        "after": _format_estimate(row["after"], row["after_sd"]),
        "difference": _format_interval(row, "difference"),
        "ratio": _format_interval(row, "ratio"),
        "effect": None if pd.isna(row["effect"]) else f"{row['effect']:.2f}",
        "p": None if pd.isna(row["p_holm"]) else format_p_value(row["p_holm"]),
        "reliable change": ", ".join(counts) or None,
    }


def _format_model_row(row: TableRow, measure: Measure) -> dict[str, str | None]:
    difference = _format_interval(row, "estimate")
    return {
        "group": row["group"],
        "measure": measure.title,
        "visit": row["visit"],
        "n": str(row["n_speakers"]),
        "difference": f"{difference}, log" if measure.scale == "log" else difference,
        "p": format_p_value(row["p_holm"]),
    }


def _format_interval(row: TableRow, key: str) -> str | None:
    return _format_estimate(row[key], row[f"{key}_low"], row[f"{key}_high"])


def _format_estimate(value: float, *spread: float) -> str | None:
    """Return "VALUE (SD)" or "VALUE (LOW to HIGH)", without the parts that are NaN."""
    if pd.isna(value):
        return None
    text = format_significant_digits(value)
    if pd.isna(spread[0]):
        return text
    return f"{text} ({' to '.join(map(format_significant_digits, spread))})"
