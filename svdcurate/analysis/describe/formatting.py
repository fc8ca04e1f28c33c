"""Formatting of the tables of `describe` for publication."""

from collections.abc import Sequence

import pandas as pd

from svdcurate.analysis.describe.comparison import GroupComparison, RatingComparison
from svdcurate.analysis.describe.tables import NON_GROUP_COLUMNS
from svdcurate.io.console import format_p_value
from svdcurate.io.markdown import format_markdown_table
from svdcurate.io.types import TableRow
from svdcurate.models.metrics.subgroups import MIN_GROUP_SPEAKERS

_PARTICIPANTS_CAPTION = "Who took part. Each speaker counts once, at their first visit."
_GROUP_COMPARISON_CAPTION = (
    "The groups compared: median (IQR). The effect is {group}'s difference from the first in "
    "standard deviations (Hedges' g), adjusted for age and sex, with its 95% interval; log marks "
    "an effect on the log scale. p is rank-based, and corrected"
)
_RATING_COMPARISON_CAPTION = (
    "The measures of the rated speakers: median (IQR). Rho is Spearman's correlation with the "
    "rating, not adjusted for age or sex, with its 95% interval. p is corrected"
)
_NORMS_CAPTION = (
    "Norms from healthy adults who are never patients, each once: the median and, from 20 "
    "speakers up, the 2.5th to the 97.5th percentile."
)
_VISITS_CAPTION = (
    "Each group by visit: the median (IQR) of each speaker's mean over takes, or a category's "
    "count. n counts the speakers with a value, who may differ between visits. A median, and a "
    f"visit's column, require {MIN_GROUP_SPEAKERS} speakers."
)


def build_captions(tables: dict[str, pd.DataFrame]) -> dict[str, str]:
    """Return the caption of each of the `tables` of `describe`."""
    group_names = _get_group_names(tables)
    if group_names == list(RatingComparison().group_names):
        comparison = _RATING_COMPARISON_CAPTION
    else:
        group = "each later group" if len(group_names) > 2 else "the second group"
        comparison = _GROUP_COMPARISON_CAPTION.format(group=group)
    captions = {
        "participants": _PARTICIPANTS_CAPTION,
        "comparison": (
            f"{comparison} for all tests in this table by Holm's method. A voice too irregular for "
            "a measure is left out of its row."
        ),
        "norms": _NORMS_CAPTION,
        "visits": _VISITS_CAPTION,
    }
    return {name: captions[name] for name in tables}


def format_paper_tables(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return the `tables` of `describe` with rounded values, combined into text cells."""
    participants = tables["participants"].drop(columns="synthetic", errors="ignore")
    group_names = _get_group_names(tables)
    comparison_rows = [
        _format_comparison_row(row, group_names) for row in tables["comparison"].to_dict("records")
    ]
    formatted_tables = {
        "participants": participants,
        "comparison": pd.DataFrame(comparison_rows),
        "norms": _format_norms(tables["norms"]),
    }
    if "visits" in tables:
        formatted_tables["visits"] = _format_visits(tables["visits"])
    return formatted_tables


def format_markdown(tables: dict[str, pd.DataFrame]) -> str:
    """Return the `tables` of `describe` as Markdown, each with its caption."""
    captions = build_captions(tables)
    lines = []
    if "synthetic" in tables["participants"]:
        lines += ["**SYNTHETIC data, which says nothing about real voices.**", ""]
    for number, (name, table) in enumerate(format_paper_tables(tables).items(), start=1):
        lines += [f"**Table {number}.** {captions[name]}", ""]
        lines.append(format_markdown_table(table) if len(table) else "There are too few speakers.")
        lines.append("")
    return "\n".join(lines)


def format_significant_digits(value: float) -> str:
    """Return `value` rounded to three significant digits, such as 1230 and not 1.23e+03."""
    rounded_value = float(f"{value:.3g}")
    return f"{rounded_value:g}"


def _get_group_names(tables: dict[str, pd.DataFrame]) -> list[str]:
    return [name for name in tables["participants"] if name not in NON_GROUP_COLUMNS]


def _format_comparison_row(row: TableRow, group_names: Sequence[str]) -> dict[str, str]:
    cells: dict[str, str] = {key: row[key] for key in ("corpus", "utterance") if key in row}
    cells["measure"] = row["title"]
    for name in group_names:
        cells[f"{name}, n"] = str(row[f"{name}_n"])
        cells[name] = _format_median_and_range(
            row[f"{name}_median"], row[f"{name}_q1"], row[f"{name}_q3"]
        )
    if "rho" in row:
        return cells | {"rho": _format_estimate(row, "rho"), "p": format_p_value(row["p_holm"])}
    for name, prefix in zip(group_names[1:], GroupComparison(group_names).prefixes, strict=True):
        title_prefix = f"{name}, " if prefix else ""
        cells[f"{title_prefix}effect"] = _format_effect(row, f"{prefix}effect")
        cells[f"{title_prefix}p"] = format_p_value(row[f"{prefix}p_holm"])
    return cells


def _format_norms(norms: pd.DataFrame) -> pd.DataFrame:
    """Return `norms` with one text column per age band, in the original order."""
    cells = [
        f"{_format_median_and_range(row['median'], row['p2.5'], row['p97.5'])}, n={row['n']}"
        for row in norms.to_dict("records")
    ]
    rows = norms.filter(["corpus", "utterance", "title", "sex", "age"]).assign(cell=cells)
    return _pivot_cells(rows, "age", list(dict.fromkeys(norms["age"])))


def _format_visits(visits: pd.DataFrame) -> pd.DataFrame:
    """Return `visits` with one text column per visit, in chronological order."""
    rows = visits.filter(["corpus", "group", "utterance", "title"]).fillna({"utterance": ""})
    rows["title"] += (": " + visits["category"]).fillna("")
    rows["visit"] = visits["visit"].cat.rename_categories("visit {}".format)
    rows["cell"] = [_format_visit_cell(row) for row in visits.to_dict("records")]
    return _pivot_cells(rows, "visit", list(rows["visit"].drop_duplicates().sort_values()))


def _format_visit_cell(row: TableRow) -> str:
    if pd.notna(row["count"]):
        return f"{row['count']} ({row['count'] / row['n']:.0%}), n={row['n']}"
    if pd.isna(row["median"]):
        return f"n={row['n']}"
    return f"{_format_median_and_range(row['median'], row['q1'], row['q3'])}, n={row['n']}"


def _pivot_cells(rows: pd.DataFrame, column: str, headers: list[str]) -> pd.DataFrame:
    """Return `cell` with a column per value of `column` in `headers`. Rows keep their order."""
    keys = rows.drop(columns=[column, "cell"]).drop_duplicates()
    wide_table = rows.astype({column: "str"}).pivot(index=list(keys), columns=column, values="cell")
    wide_table = wide_table.reindex(pd.MultiIndex.from_frame(keys))
    wide_table = wide_table[headers].rename_axis(columns=None).fillna("")
    return wide_table.reset_index().rename(columns={"title": "measure"})


def _format_estimate(row: TableRow, key: str) -> str:
    return f"{row[key]:.2f} ({row[f'{key}_low']:.2f} to {row[f'{key}_high']:.2f})"


def _format_effect(row: TableRow, key: str) -> str:
    text = _format_estimate(row, key)
    return f"{text}, log" if row[f"{key}_scale"] == "log" else text


def _format_median_and_range(median: float, low: float, high: float) -> str:
    """Return "MEDIAN (LOW to HIGH)", or only the median if `low` is NaN."""
    text = format_significant_digits(median)
    if pd.isna(low):
        return text
    return f"{text} ({format_significant_digits(low)} to {format_significant_digits(high)})"
