"""Maximum matching of three or more classes into sets that have one speaker of each class.

Enumerating candidate sets is exponential in the number of classes. But if some grouping of the
selected speakers satisfies the bound on age gaps, so does the one that groups them by age rank. The
integer programme therefore only selects speakers, and constrains their cumulative counts by age.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svdcurate.splits.linear_program import LinearProgram
from svdcurate.splits.matching import GAP_TOLERANCE, iterate_strata, to_fractional_years
from svdcurate.workspace.params import SplitParams

# Ages and dates that have many distinct values are binned, which bounds the number of
# constraints. The bounds still hold, but a set within one bin of a bound may be missed.
_MAX_EXACT_DATES = 12
_BINS_PER_DATE_TOLERANCE = 4
# The selection variables per class that the integer programme may change, shared by all blocks.
_FREE_VARIABLES_PER_CLASS = 36
_AGE_RANGE_WEIGHT = 0.25  # the age ranges of all sets together cost at most this many sets


@dataclass(frozen=True)
class _Precision:
    """The trade-off between the solver's time and the number of sets."""

    max_exact_ages: int
    bins_per_age_tolerance: int
    min_relative_gap: float  # the solver stops within this fraction, or half a set, of the optimum


_DEFAULT_PRECISION = _Precision(100, 10, 0.01)
_DATED_PRECISION = _Precision(12, 5, 0.04)  # each speaker is in several date windows


@dataclass(frozen=True)
class _Block:
    """Speakers of one subset and date window, who may share a set if their ages are close."""

    row_indices: NDArray[np.intp]  # into the stratum, in order of age
    labels: NDArray[np.int64]
    ages: NDArray[np.float64]


def match_sets(speakers: pd.DataFrame, class_count: int, params: SplitParams) -> pd.DataFrame:
    """Return the speaker ids of the matched sets, with a row per set and a column per class index.

    `speakers` has one row per speaker, with `label`, `sex`, `age` and `split`. A set's speakers
    have the same sex, subset and corpus, and no two are more than `params.age_within_years` apart.
    For each sex and corpus, no two class means are more than `params.mean_age_within_years` apart.
    """
    row_chunks = [np.empty((0, class_count), object)]
    for stratum in iterate_strata(speakers):
        if blocks := list(_iterate_blocks(stratum, class_count, params)):
            row_indices = _solve_stratum(blocks, class_count, params)
            row_chunks.append(stratum["speaker_id"].to_numpy()[row_indices])
    return pd.DataFrame(np.concatenate(row_chunks))


def _get_precision(params: SplitParams) -> _Precision:
    return _DEFAULT_PRECISION if params.date_within_years is None else _DATED_PRECISION


def _iterate_blocks(
    stratum: pd.DataFrame, class_count: int, params: SplitParams
) -> Iterator[_Block]:
    """Yield the blocks of `stratum`, without the speakers who lack a partner in some class."""
    ages = stratum["age"].to_numpy("float64")
    labels = stratum["label"].to_numpy("int64")
    max_gap = params.age_within_years * (1 + GAP_TOLERANCE)
    for row_indices in _iterate_windows(stratum, params):
        window_ages = ages[row_indices]
        has_partners = np.ones(len(row_indices), bool)
        for label in range(class_count):
            class_ages = window_ages[labels[row_indices] == label]
            starts = np.searchsorted(class_ages, window_ages - max_gap, "left")
            ends = np.searchsorted(class_ages, window_ages + max_gap, "right")
            has_partners &= starts < ends
        block_indices = row_indices[has_partners]
        if len(np.unique(labels[block_indices])) == class_count:
            yield _Block(block_indices, labels[block_indices], ages[block_indices])


def _iterate_windows(stratum: pd.DataFrame, params: SplitParams) -> Iterator[NDArray[np.intp]]:
    """Yield the row indices of each subset, or with date matching, of its overlapping windows."""
    for _, row_indices in sorted(stratum.groupby("split").indices.items()):
        if params.date_within_years is None:
            yield row_indices
            continue
        years = to_fractional_years(stratum["recording_date"].iloc[row_indices]).to_numpy("float64")
        bin_width = params.date_within_years / _BINS_PER_DATE_TOLERANCE
        starts, _ = _compute_bin_edges(years, bin_width, _MAX_EXACT_DATES)
        previous_end = -np.inf
        for start in starts:
            limit = start + params.date_within_years * (1 + GAP_TOLERANCE)
            is_in_window = (years >= start) & (years <= limit)
            end = years[is_in_window].max()
            if end > previous_end:  # otherwise the previous window contains this one
                yield row_indices[is_in_window]
            previous_end = end


def _compute_bin_edges(
    values: NDArray[np.float64], bin_width: float, max_exact_count: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the minimum and the maximum of `values` in each non-empty bin."""
    unique_values = np.unique(values)
    if len(unique_values) <= max_exact_count:
        return unique_values, unique_values
    _, starts = np.unique(unique_values // bin_width, return_index=True)
    return unique_values[starts], np.maximum.reduceat(unique_values, starts)


def _solve_stratum(blocks: list[_Block], class_count: int, params: SplitParams) -> NDArray[np.intp]:
    """Return the row indices of a maximum number of sets, with shape (sets, `class_count`).

    Among matchings of equal size, the objective prefers the smallest sum of age ranges.
    """
    row_indices = np.concatenate([block.row_indices for block in blocks])
    labels = np.concatenate([block.labels for block in blocks])
    ages = np.concatenate([block.ages for block in blocks])
    _, first_indices, speaker_indices = np.unique(
        row_indices, return_index=True, return_inverse=True
    )
    max_set_count = int(np.bincount(labels[first_indices]).min())

    program = LinearProgram()
    selections = [program.add_variables(len(block.ages), upper_bound=1) for block in blocks]
    range_cost = _AGE_RANGE_WEIGHT / params.age_within_years
    block_set_counts = [
        _add_age_gap_constraints(program, block, selection, range_cost, params)
        for block, selection in zip(blocks, selections, strict=True)
    ]
    selection = np.concatenate(selections)
    set_count = program.add_variables(1, cost=-max_set_count)
    row = program.add_constraints(1, is_equality=True)
    program.add_terms(row, set_count, -1)
    program.add_terms(row, np.array(block_set_counts), 1)

    # Each class's sum of ages exceeds a common minimum by at most the tolerance times `set_count`.
    min_age_sum = program.add_variables(1, is_integer=False)
    for sign, tolerance in ((-1, 0), (1, params.mean_age_within_years)):
        rows = program.add_constraints(class_count)
        program.add_terms(rows[labels], selection, sign * ages)
        program.add_terms(rows, min_age_sum, -sign)
        program.add_terms(rows, set_count, -tolerance)
    if len(first_indices) < len(row_indices):  # date windows overlap
        rows = program.add_constraints(len(first_indices), upper_bound=1)
        program.add_terms(rows[speaker_indices], selection, 1)

    groups = [
        block_selection[block.labels == label]
        for block, block_selection in zip(blocks, selections, strict=True)
        for label in range(class_count)
    ]
    free_count = _FREE_VARIABLES_PER_CLASS // len(blocks)
    relative_gap = max(0.5 / max_set_count, _get_precision(params).min_relative_gap)
    values = program.solve(groups, free_count, relative_gap)
    is_selected = values[selection] > 0.5
    columns = [row_indices[is_selected & (labels == label)] for label in range(class_count)]
    return np.column_stack(columns)


def _add_age_gap_constraints(
    program: LinearProgram,
    block: _Block,
    selection: NDArray[np.intp],
    range_cost: float,
    params: SplitParams,
) -> int:
    """Require that the selected speakers of `block` form sets. Return the variable of their count.

    Up to each age bin, `opened` counts the sets by their youngest speaker, and `closed` by their
    oldest. Every class's cumulative count is between the two. Their difference, integrated over
    age, is the sum of the sets' age ranges, which costs `range_cost` per year.
    """
    precision = _get_precision(params)
    bin_width = params.age_within_years / precision.bins_per_age_tolerance
    min_ages, max_ages = _compute_bin_edges(block.ages, bin_width, precision.max_exact_ages)
    costs = range_cost * np.diff(min_ages, append=min_ages[-1])
    opened = program.add_variables(len(min_ages), cost=costs, is_integer=False)
    closed = program.add_variables(len(min_ages), cost=-costs, is_integer=False)
    age_limits = min_ages + params.age_within_years * (1 + GAP_TOLERANCE)
    program.add_orderings(opened, closed[np.searchsorted(max_ages, age_limits, "right") - 1])
    program.add_orderings(opened[:-1], opened[1:])
    program.add_orderings(closed[:-1], closed[1:])

    set_count = program.add_variables(1)
    program.add_orderings(closed[-1:], set_count)
    program.add_orderings(set_count, opened[-1:])
    bin_indices = np.searchsorted(max_ages, block.ages)
    for label in np.unique(block.labels):
        is_in_class = block.labels == label
        class_bins, row_offsets = np.unique(bin_indices[is_in_class], return_inverse=True)
        # The cumulative counts before the class's first bin, and after each of its bins.
        counts = np.r_[
            program.add_variables(1, upper_bound=0),
            program.add_variables(len(class_bins) - 1, is_integer=False),
            set_count,
        ]
        rows = program.add_constraints(len(class_bins), is_equality=True)
        program.add_terms(rows[row_offsets], selection[is_in_class], 1)
        program.add_terms(rows, counts[:-1], 1)
        program.add_terms(rows, counts[1:], -1)
        program.add_orderings(counts[1:], opened[class_bins])
        has_previous_bin = class_bins > 0
        previous_bins = class_bins[has_previous_bin] - 1
        program.add_orderings(closed[previous_bins], counts[:-1][has_previous_bin])
    return int(set_count[0])
