"""Incremental construction and solution of a sparse mixed-integer linear programme."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.optimize import Bounds, LinearConstraint, linprog, milp
lazy from scipy.sparse import coo_array

# Limits the branch and bound. A time limit would make the result non-deterministic.
_MAX_NODES = 50
_MAX_SIMPLEX_ROWS = 2000  # larger problems use the interior-point method
_INTEGRALITY_TOLERANCE = 1e-6


class LinearProgram:
    """A minimization over non-negative variables, for which all zeros must be feasible."""

    def __init__(self) -> None:
        self._costs = np.empty(0)
        self._variable_bounds = np.empty(0)
        self._is_integer = np.empty(0, bool)
        self._row_bounds: list[float] = []
        self._is_equality: list[bool] = []
        self._terms: list[Sequence[NDArray[np.generic]]] = []  # rows, variables and coefficients

    def add_variables(
        self,
        count: int,
        *,
        cost: ArrayLike = 0,
        upper_bound: float = np.inf,
        is_integer: bool = True,
    ) -> NDArray[np.intp]:
        """Add `count` variables, and return their indices."""
        start = len(self._costs)
        self._costs = np.append(self._costs, np.full(count, cost))
        self._variable_bounds = np.append(self._variable_bounds, np.full(count, upper_bound))
        self._is_integer = np.append(self._is_integer, np.full(count, is_integer))
        return np.arange(start, start + count)

    def add_constraints(
        self, count: int, *, upper_bound: float = 0, is_equality: bool = False
    ) -> NDArray[np.intp]:
        """Add `count` rows whose terms sum to at most, or exactly, `upper_bound`.

        Return their indices.
        """
        start = len(self._row_bounds)
        self._row_bounds += [upper_bound] * count
        self._is_equality += [is_equality] * count
        return np.arange(start, start + count)

    def add_terms(self, rows: ArrayLike, variables: ArrayLike, coefficients: ArrayLike) -> None:
        """Add `coefficients` times `variables` to `rows`. The three are broadcast together."""
        self._terms.append(np.broadcast_arrays(rows, variables, coefficients))

    def add_orderings(self, smaller: NDArray[np.intp], larger: NDArray[np.intp]) -> None:
        """Require that each variable in `smaller` is at most its counterpart in `larger`."""
        rows = self.add_constraints(len(smaller))
        self.add_terms(rows, smaller, 1)
        self.add_terms(rows, larger, -1)

    def solve(
        self, binary_groups: Sequence[NDArray[np.intp]], free_count: int, relative_gap: float
    ) -> NDArray[np.float64]:
        """Solve the relaxation, then the integer programme near it. Return the variables' values.

        In each of `binary_groups`, the fractional variables and the `free_count` others with the
        smallest reduced costs stay free. The rest are fixed to their values in the relaxation.
        """
        rows, variables, coefficients = map(np.concatenate, zip(*self._terms, strict=True))
        row_bounds = np.array(self._row_bounds)
        is_equality = np.array(self._is_equality)
        shape = (len(row_bounds), len(self._costs))
        matrix = coo_array((coefficients, (rows, variables)), shape=shape).tocsr()
        lower_bounds = np.zeros(len(self._costs))
        upper_bounds = self._variable_bounds.copy()
        relaxation = linprog(
            self._costs,
            A_ub=matrix[~is_equality],
            b_ub=row_bounds[~is_equality],
            A_eq=matrix[is_equality],
            b_eq=row_bounds[is_equality],
            bounds=np.column_stack([lower_bounds, upper_bounds]),
            method="highs-ipm" if len(row_bounds) > _MAX_SIMPLEX_ROWS else "highs-ds",
        )
        rounded_values = relaxation.x.round()
        is_integral = np.abs(relaxation.x - rounded_values) < _INTEGRALITY_TOLERANCE
        reduced_costs = np.abs(relaxation.lower.marginals + relaxation.upper.marginals)
        for group in binary_groups:
            integral_variables = group[is_integral[group]]
            order = np.argsort(reduced_costs[integral_variables], kind="stable")
            fixed_variables = integral_variables[order[free_count:]]
            lower_bounds[fixed_variables] = rounded_values[fixed_variables]
            upper_bounds[fixed_variables] = rounded_values[fixed_variables]

        constraint = LinearConstraint(
            matrix, np.where(is_equality, row_bounds, -np.inf), row_bounds
        )
        # The variables that are fixed to 1 can make the programme infeasible.
        for bounds in (Bounds(lower_bounds, upper_bounds), Bounds(0, upper_bounds)):
            solution = milp(
                self._costs,
                constraints=constraint,
                integrality=self._is_integer,
                bounds=bounds,
                options={"mip_rel_gap": relative_gap, "node_limit": _MAX_NODES},
            )
            if solution.x is not None:
                return np.asarray(solution.x)
        return np.zeros(len(self._costs))
