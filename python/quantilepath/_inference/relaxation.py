"""The problem that inference studies in place of the user's: one without inequalities.

On or near an inequality's boundary the estimate is far from normal, and the bootstrap is not
consistent. The estimate without inequalities has neither fault, and has the same target if they
are true.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _csr
from .._csr import Floats, Indices
from .._input.problem import Problem
from .._quantile.solve import solve

if TYPE_CHECKING:
    from .._core import Solution


def without_inequalities(problem: Problem) -> Problem:
    return problem._replace(arrays=problem.arrays._replace(C=None, d=None))


def relaxed_optimum(problem: Problem, solution: Solution) -> Solution:
    """The optimum without inequalities, from the one with them."""
    if (C := problem.arrays.C) is None or not C.shape[0]:
        return solution
    return solve(without_inequalities(problem), 0.0, solution.coef, solution.intercept)


def relaxed(problem: Problem, aliased: Indices) -> Problem:
    """The problem without inequalities, and with the columns that are then aliased held at 0."""
    problem = without_inequalities(problem)
    return holding(problem, aliased, np.zeros(len(aliased))) if len(aliased) else problem


def holding(problem: Problem, columns: Any, values: Any) -> Problem:
    """The problem with further equalities, which hold some coefficients at given values."""
    arrays, width, count = problem.arrays, problem.design.columns, len(columns)
    E = _csr.Csr(np.arange(count + 1), np.asarray(columns, np.int32), np.ones(count), width)
    f = np.asarray(values, dtype=np.float64)
    if arrays.E is not None and arrays.f is not None:
        E, f = _csr.stack([arrays.E, E], width), np.concatenate([arrays.f, f])
    return problem._replace(arrays=arrays._replace(E=E, f=f))


def limits(problem: Problem) -> Floats:
    """A row per term, with the bounds at which its intervals are cut.

    A bound that excludes 0 is left out, so that a p-value tells only what the data say.
    """
    C, d, first = problem.arrays.C, problem.arrays.d, int(problem.model.has_intercept)
    bounds = np.tile([-np.inf, np.inf], (first + problem.design.columns, 1))
    if C is not None and d is not None:
        rows = np.flatnonzero((np.diff(C.indptr) == 1) & (d <= 0))
        terms, factors = C.indices[C.indptr[rows]] + first, C.data[C.indptr[rows]]
        np.maximum.at(bounds[:, 0], terms[factors > 0], (d[rows] / factors)[factors > 0])
        np.minimum.at(bounds[:, 1], terms[factors < 0], (d[rows] / factors)[factors < 0])
    return bounds
