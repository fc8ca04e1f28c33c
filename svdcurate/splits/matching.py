"""Maximum matching of cases with controls, with bounds on each age gap and on the mean age gap.

A bound on each pair alone is not enough. If patients are older than controls, the largest such
matching makes the case the older in most pairs, and age alone then predicts the class.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.optimize import LinearConstraint, linprog, milp
lazy from scipy.sparse import block_array, coo_array

from svdcurate.splits.selection import get_corpus_columns
from svdcurate.workspace.params import SplitParams

# Candidates per speaker, evenly spaced over the allowed ages. More yield no additional pair.
_MAX_PARTNERS = 24
# These two set the number of edges that pass from the linear to the integer programme.
_EDGES_PER_PAIR = 4
_MIN_EDGES = 200
# Limits the branch and bound. A time limit would make the result non-deterministic.
_MAX_NODES = 500
_MAX_SIMPLEX_EDGES = 5000  # larger problems use the interior-point method
GAP_TOLERANCE = 1e-9
_DAYS_PER_YEAR = 365.25


@dataclass(frozen=True)
class _Edges:
    """The candidate pairs, as row indices into the table of speakers."""

    case_indices: NDArray[np.intp]
    control_indices: NDArray[np.intp]
    age_gaps: NDArray[np.float64]  # case minus control, in years
    costs: NDArray[np.float64]  # in [0, 1]


def match_pairs(speakers: pd.DataFrame, params: SplitParams) -> pd.DataFrame:
    """Match cases with controls, and return the speaker ids in the columns `case` and `control`.

    `speakers` has one row per speaker, with `label`, `sex`, `age` and `split`. Both speakers of a
    pair have the same sex, subset and corpus, and the mean age gap is bounded for each sex and
    corpus.
    """
    pair_tables = [pd.DataFrame(columns=["case", "control"])]
    for stratum in iterate_strata(speakers):
        edges = _build_edges(stratum, params)
        if len(edges.case_indices) == 0:
            continue
        selected_edges = _solve_matching(edges, len(stratum), params.mean_age_within_years)
        speaker_ids = stratum["speaker_id"].to_numpy()
        case_ids = speaker_ids[edges.case_indices[selected_edges]]
        control_ids = speaker_ids[edges.control_indices[selected_edges]]
        pair_tables.append(pd.DataFrame({"case": case_ids, "control": control_ids}))
    return pd.concat(pair_tables, ignore_index=True)


def iterate_strata(speakers: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield the `speakers` of each sex and corpus, sorted by age.

    Speakers of unknown sex or age form their own strata, in which an unknown age is 0.
    """
    speakers = speakers.sort_values(["age", "speaker_id"], ignore_index=True)
    keys = [*get_corpus_columns(speakers), speakers["sex"].fillna(""), speakers["age"].isna()]
    for _, stratum in speakers.groupby(keys):
        yield stratum.fillna({"age": 0})


def to_fractional_years(dates: pd.Series) -> pd.Series:
    """Convert `dates` to years with a fraction, such as 1998.5."""
    return 1970 + (pd.to_datetime(dates) - pd.Timestamp("1970")).dt.days / _DAYS_PER_YEAR


def _build_edges(speakers: pd.DataFrame, params: SplitParams) -> _Edges:
    """Return the candidate pairs that satisfy the bounds on age and recording date."""
    ages = speakers["age"].to_numpy("float64")
    subsets = speakers["split"].to_numpy(str)
    is_case = speakers["label"].to_numpy() == 1
    # Each covariate is scaled so that the largest allowed difference is 1.
    covariates = [ages / params.age_within_years]
    if params.date_within_years is not None:
        years = to_fractional_years(speakers["recording_date"]).to_numpy("float64")
        covariates.append(years / params.date_within_years)
    case_chunks = []
    control_chunks = []
    for subset in np.unique(subsets):
        cases = np.flatnonzero(is_case & (subsets == subset))
        controls = np.flatnonzero(~is_case & (subsets == subset))
        is_allowed = np.ones((len(cases), len(controls)), bool)
        for covariate in covariates:
            gaps = np.subtract.outer(covariate[cases], covariate[controls])
            is_allowed &= np.abs(gaps) <= 1 + GAP_TOLERANCE
        is_edge = _subsample_partners(is_allowed) | _subsample_partners(is_allowed.T).T
        rows, columns = np.nonzero(is_edge)
        case_chunks.append(cases[rows])
        control_chunks.append(controls[columns])
    cases = np.concatenate(case_chunks)
    controls = np.concatenate(control_chunks)
    squared_gaps = [(covariate[cases] - covariate[controls]) ** 2 for covariate in covariates]
    return _Edges(cases, controls, ages[cases] - ages[controls], np.mean(squared_gaps, axis=0))


def _subsample_partners(is_allowed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Keep each row's first and last partner, and up to _MAX_PARTNERS evenly spaced ones.

    Each row has its own offset, or rows with the same partners would all keep the same few.
    """
    ranks = is_allowed.cumsum(axis=1, dtype=np.int32)
    partner_counts = np.maximum(ranks[:, -1:], 1)
    offsets = np.arange(len(ranks), dtype=np.int32)[:, None]
    is_sampled = (ranks + offsets) * _MAX_PARTNERS % partner_counts < _MAX_PARTNERS
    return is_allowed & ((ranks == 1) | (ranks == partner_counts) | is_sampled)


def _solve_matching(edges: _Edges, speaker_count: int, max_mean_age_gap: float) -> NDArray[np.intp]:
    """Return the indices of the `edges` that form a maximum matching.

    Among matchings of equal size, the objective prefers close pairs, equal mean ages, and as many
    older cases as younger ones. Together, these terms weigh at most half a pair.
    """
    edge_count = len(edges.case_indices)
    gaps = edges.age_gaps / max_mean_age_gap
    max_pairs = min(len(np.unique(edges.case_indices)), len(np.unique(edges.control_indices)))
    # The incidence matrix limits each speaker to one pair.
    speaker_indices = np.r_[edges.case_indices, edges.control_indices]
    edge_indices = np.tile(np.arange(edge_count), 2)
    incidence = coo_array(
        (np.ones(2 * edge_count), (speaker_indices, edge_indices)),
        shape=(speaker_count, edge_count),
    )
    # The first two rows bound the mean gap. In the others, two auxiliary variables bound the
    # absolute sum of the gaps and that of their signs.
    gap_rows = np.array([gaps - 1, -gaps - 1, gaps, -gaps, np.sign(gaps), -np.sign(gaps)])
    auxiliary_columns = np.array([[0, 0], [0, 0], [-1, 0], [-1, 0], [0, -1], [0, -1]])
    constraints = block_array(
        [[incidence, None], [coo_array(gap_rows), coo_array(auxiliary_columns)]], format="csc"
    )
    upper_bounds = np.r_[np.ones(speaker_count), np.zeros(len(gap_rows))]
    costs = np.r_[edges.costs / 4 / max_pairs - 1, np.full(2, 1 / 8 / max_pairs)]

    # The optimum of the relaxation is almost integral, and ranks the edges that can complete it.
    method = "highs-ipm" if edge_count > _MAX_SIMPLEX_EDGES else "highs-ds"
    relaxed_solution = linprog(
        costs, constraints, upper_bounds, method=method, options={"presolve": False}
    )
    ranked_edges = np.argsort(
        (relaxed_solution.lower.marginals - relaxed_solution.x)[:edge_count], kind="stable"
    )
    candidate_edges = ranked_edges[: max(_EDGES_PER_PAIR * max_pairs, _MIN_EDGES)]
    variables = np.r_[candidate_edges, edge_count, edge_count + 1]
    solution = milp(
        costs[variables],
        constraints=LinearConstraint(constraints[:, variables], ub=upper_bounds),
        integrality=variables < edge_count,
        options={"presolve": False, "mip_rel_gap": 0.1 / max_pairs, "node_limit": _MAX_NODES},
    )
    return candidate_edges[solution.x[: len(candidate_edges)] > 0.5]
