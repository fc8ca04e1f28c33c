"""The paired statistics of each group of speakers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
lazy from scipy.special import stdtr, stdtrit

from svdcurate.analysis.describe.comparison import add_holm_p_values
from svdcurate.analysis.visits.measures import Measure, apply_scale
from svdcurate.models.intervals import TAIL_PROBABILITY

OUTCOMES = ("better", "unchanged", "worse", "increased", "decreased")
_COLUMNS = [
    *("group", "measure", "scale", "n_speakers", "before", "before_sd", "after", "after_sd"),
    *("difference", "difference_low", "difference_high", "ratio", "ratio_low", "ratio_high"),
    *("effect", "t", "p", "p_holm", *(f"n_{outcome}" for outcome in OUTCOMES), "n_omitted"),
]
_MIN_RELATIVE_SD = 1e-12  # differences that vary less than this are constant, apart from rounding


def build_group_table(changes: pd.DataFrame, measures: Mapping[str, Measure]) -> pd.DataFrame:
    """Return a row per group and measure of the speakers' `changes`.

    `before`, `after` and `difference` are means in the measure's unit. The paired t-test and
    `effect`, which is Hedges' g with the mean variance of both visits, are on the measure's scale.
    On the log scale, `ratio` is the geometric mean of after / before.
    """
    log_names = [name for name, measure in measures.items() if measure.scale == "log"]
    is_log = changes["measure"].isin(log_names)
    values = changes[["before", "after", "difference"]].copy()
    for name in ("before", "after"):
        values[f"scaled_{name}"] = values[name].mask(is_log, apply_scale(values[name], "log"))
    values["scaled_difference"] = values["scaled_after"] - values["scaled_before"]
    values.loc[values["scaled_difference"].isna()] = np.nan
    keys = [changes["group"], changes["measure"].astype(pd.CategoricalDtype(list(measures)))]
    groups = values.groupby(keys)
    means = groups.mean()
    sds = groups.std()
    counts = groups["difference"].count()

    table = means[["before", "after"]].join(sds[["before", "after"]].add_suffix("_sd"))
    table["n_speakers"] = counts
    table["n_omitted"] = groups.size() - counts
    difference = compute_t_statistics(
        means["difference"], sds["difference"] / np.sqrt(counts), counts - 1
    )
    scaled_mean = means["scaled_difference"]
    scaled_sd = sds["scaled_difference"]
    scaled_sd = scaled_sd.where(scaled_sd > _MIN_RELATIVE_SD * scaled_mean.abs())
    test = compute_t_statistics(scaled_mean, scaled_sd / np.sqrt(counts), counts - 1)
    is_log_row = table.index.get_level_values("measure").isin(log_names)
    for suffix, statistic in {"": "estimate", "_low": "low", "_high": "high"}.items():
        table[f"difference{suffix}"] = difference[statistic]
        table[f"ratio{suffix}"] = np.exp(test[statistic].where(is_log_row))
    average_sd = np.sqrt((sds["scaled_before"] ** 2 + sds["scaled_after"] ** 2) / 2)
    table["effect"] = scaled_mean / average_sd.where(average_sd > 0) * (1 - 3 / (8 * counts - 9))
    table["scale"] = np.where(is_log_row, "log", "linear")
    table = table.join(test[["t", "p"]]).join(_count_outcomes(changes, keys, measures))
    table = table.reset_index().astype({"measure": "str"})
    return add_holm_column(table).reindex(columns=_COLUMNS)


def compute_t_statistics(
    estimates: pd.Series, standard_errors: pd.Series, degrees_of_freedom: pd.Series
) -> pd.DataFrame:
    """Return `estimate`, its 95% limits `low` and `high`, `t` and the two-sided `p`."""
    margins = stdtrit(degrees_of_freedom, 1 - TAIL_PROBABILITY) * standard_errors
    t_statistics = estimates / standard_errors
    return pd.DataFrame(
        {
            "estimate": estimates,
            "low": estimates - margins,
            "high": estimates + margins,
            "t": t_statistics,
            "p": 2 * stdtr(degrees_of_freedom, -t_statistics.abs()),
        }
    )


def add_holm_column(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with `p_holm`, which corrects for all rows that have a `p`."""
    tests = add_holm_p_values(table[["p"]].dropna(), ["p"])
    return table.assign(p_holm=tests.get("p_holm", np.nan))


def _count_outcomes(
    changes: pd.DataFrame, keys: list[pd.Series], measures: Mapping[str, Measure]
) -> pd.DataFrame:
    """Return `n_OUTCOME` by `keys`. It is null without an error, or if it does not apply."""
    indicators = pd.DataFrame({f"n_{name}": changes["outcome"] == name for name in OUTCOMES})
    counts = indicators.groupby(keys).sum().astype("Int64")
    directed_names = [name for name, measure in measures.items() if measure.improvement]
    is_directed = counts.index.get_level_values("measure").isin(directed_names)
    counts.loc[counts.sum(axis=1) == 0] = pd.NA
    counts.loc[is_directed, ["n_increased", "n_decreased"]] = pd.NA
    counts.loc[~is_directed, ["n_better", "n_worse"]] = pd.NA
    return counts
