"""The lambdas between which a path has something to show."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .._core import Solution
from .._csr import Csr, Floats
from .._input.losses import LogisticLoss
from .._input.problem import Problem
from .separation import costless_rows
from .solver import SmoothSolver

# Of the lambda at which a lasso starts. With more columns than rows, fits soon interpolate.
_FLOOR, _WIDE_FLOOR, _WIDE_DIFFERENCE_FLOOR = 1e-4, 1e-2, 1e-1
# A ridge's grid runs from where its df is at most 0.1 to where it shrinks by about 0.1%.
_RIDGE_TOP, _RIDGE_FLOOR = 10.0, 1e-3
_WIDEST_RANGE = 1e12
# In like units, the median column's gradient is seldom below this share of the largest.
_USUAL_MEDIAN = 1e-2


class Span(NamedTuple):
    first: float
    floor: float  # where the grid ends, unless the user says
    top: float  # above it the optimum does not change; infinite unless that is sure


def span_of(solver: SmoothSolver) -> Span:
    problem = solver.problem
    ridge, D = problem.arrays.ridge, problem.penalty_rows()
    if ridge is None:
        return _span_of_rows(solver)
    # The ridge has no slope at zero, so an elastic net starts where its lasso does.
    if solver.can_cost_nothing and costless_rows(problem).shape == D.shape:
        return _span_of_rows(solver)
    solver.starting_from(None)  # the core checks the data, whose sizes are read next
    spans = [_span_of_ridge(problem, ridge), *([_span_of_rows(solver)] if len(D.data) else [])]
    floors = [span.floor for span in spans if span.floor > 0]
    return Span(max(span.first for span in spans), min(floors), math.inf)


def _span_of_rows(solver: SmoothSolver) -> Span:
    problem, arrays, D = solver.problem, solver.problem.arrays, solver.problem.penalty_rows()
    has_limit = solver.can_cost_nothing or arrays.ridge is None
    total = float(problem.row_weights().sum())
    solution = solver.at_infinity() if has_limit else solver.starting_from(None)(total)
    is_lasso = D.row_lengths().max(initial=0) <= 1
    has_constraints = any(matrix and matrix.shape[0] for matrix in (arrays.C, arrays.E))
    has_unique_multipliers = is_lasso and len(np.unique(D.indices)) == len(D.indices)
    if has_unique_multipliers and solver.can_cost_nothing and not has_constraints:
        first = top = float(np.abs(solution.penalty_multipliers).max(initial=0.0))
    else:
        # The fit at this lambda may be just past the change, so it cannot stand for those above.
        first, top = solver.last_change(solution), math.inf
    is_wide = problem.design.columns >= np.count_nonzero(problem.row_weights())
    if is_lasso:
        return Span(first, first * (_WIDE_FLOOR if is_wide else _FLOOR * _spread(solution)), top)
    # Differences add up the gradients of many columns, so their path starts far above a lasso's.
    X, residuals = arrays.X, solution.observation_multipliers
    matrix: Any = X.to_scipy() if isinstance(X, Csr) else X
    gradient = residuals if matrix is None else residuals @ matrix
    scale = min(first, float(np.abs(gradient).max() / np.median(np.abs(D.data)))) or first
    return Span(first, scale * (_WIDE_DIFFERENCE_FLOOR if is_wide else _FLOOR), top)


def _spread(solution: Solution) -> float:
    """Below 1 if many columns enter far later than the first, as they do in unlike units."""
    sizes = np.abs(solution.penalty_multipliers)
    if not sizes.any():
        return 1.0
    typical = float(np.median(sizes[sizes > 0]) / sizes.max())
    return min(max(typical / _USUAL_MEDIAN, 1 / (_FLOOR * _WIDEST_RANGE)), 1.0)


def _span_of_ridge(problem: Problem, ridge: Floats) -> Span:
    """A column is shrunk by half where lambda times its weight equals the loss's curvature."""
    design = problem.design
    is_centred = problem.arrays.fit_intercept
    sizes = design.standard_deviations() if is_centred else design.root_mean_squares()
    curvature = problem.row_weights().sum() * (
        0.25 if isinstance(problem.model.loss, LogisticLoss) else 1
    )
    is_shrunk = (ridge > 0) & (sizes > 0)
    halves = curvature * sizes[is_shrunk] ** 2 / ridge[is_shrunk] if is_shrunk.any() else np.ones(1)
    first = _RIDGE_TOP * float(halves.sum())
    return Span(first, max(_RIDGE_FLOOR * float(halves.min()), first / _WIDEST_RANGE), math.inf)
