"""One fit, or a path on a grid, of a checked problem."""

from __future__ import annotations

import copy

from .._input.arrays import as_nonnegative
from .._input.losses import LogisticLoss
from .._input.problem import Problem
from .._quantile.solve import checked_range
from .._results.fit import Fit
from .._results.grid import Ends, falling_grid, trace_grid
from .._results.path import Path
from .._results.selection import Sample
from .results import Path as LogisticPath
from .results import RidgePath
from .solver import SmoothSolver
from .span import span_of


def _path_type(problem: Problem) -> type[LogisticPath | RidgePath]:
    return LogisticPath if isinstance(problem.model.loss, LogisticLoss) else RidgePath


def fit_smooth(problem: Problem, lam: float) -> Fit:
    """The fit, with no warnings."""
    lam = as_nonnegative(lam, "lam")
    solution = SmoothSolver(problem).starting_from(None)(lam)
    return _path_type(problem)._fit_type(problem.model, lam, (lam, lam), solution, solution)


def trace_smooth(
    problem: Problem,
    lambda_max: float,
    lambda_min: float,
    lambda_min_ratio: float,
    max_df: float | None,
    progress: bool,
) -> Path:
    """The path, with no warnings."""
    ends = Ends(*checked_range(lambda_max, lambda_min, lambda_min_ratio, max_df))
    # The path solves on demand, by when the user's arrays may have changed.
    arrays = copy.deepcopy(problem.arrays)
    design = problem.design._replace(matrix=arrays.X, weights=arrays.weights)
    solver = SmoothSolver(Problem(arrays, design, problem.model))
    span, kind, sample = span_of(solver), _path_type(problem), Sample.of(design)
    return trace_grid(
        solver,
        falling_grid(span.first, span.floor, ends),
        ends,
        lambda segments: kind(segments, solver.problem.model, sample),
        top=span.top,
        progress=progress,
    )
