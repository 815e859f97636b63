"""Levels that are fitted apart: one after the other, or read off the path in tau."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .. import _core, _csr
from .._csr import Floats, Indices
from .._display.progress import counting
from .._errors import NumericalError
from .._input.problem import Problem
from .._prediction import fitted_values
from .process import walk_in_tau
from .solve import solve

_ENTRIES_PER_BLOCK = 1 << 15
_DRIFT = 1e-11  # the relative error that a path's coefficients stay well within


class LevelDetails(NamedTuple):
    """A row for each level. With these multipliers, each level by itself meets the conditions
    that ``_core.Solution`` states, though a row's multiplier may be outside the bounds of its loss.
    """

    row_multipliers: Floats  # an observation's, plus the ordering's below it, less that above it
    inequality_multipliers: Floats
    penalty_by_row: Floats  # not times lambda


class LevelFits(NamedTuple):
    """A value or a row for each level; ``aliased``, ``df`` and ``pivots`` are of all together."""

    intercept: Floats
    coef: Floats
    loss: Floats
    penalty: Floats  # not times lambda
    aliased: Indices
    df: int
    pivots: int
    details: LevelDetails | None = None


class LevelStart(NamedTuple):
    """Earlier fits, one for each level."""

    intercept: Floats
    coef: Floats


def fit_apart(
    problem: Problem,
    taus: Floats,
    lams: Floats,
    start: LevelStart | None,
    detailed: bool,
    progress: bool,
) -> LevelFits:
    """The optimum of each of some rising levels."""
    may_walk = start is None and not detailed and lams.ndim == 1 and lams.min() == lams.max()
    may_walk &= problem.arrays.linear is None
    may_walk &= problem.groups is None
    intercept, loss, penalty = np.zeros((3, len(taus)))
    coef, details, df, pivots = np.zeros((len(taus), problem.model.columns)), [], 0, 0
    near: tuple[Floats | None, float] = None, 0.0
    for level in counting(range(len(taus)), progress, "levels"):
        # Before the first fit, the number of columns stands in for its degrees of freedom.
        if may_walk and level < 2 and _path_is_quicker(problem, len(taus), df or coef.shape[1]):
            if fits := _read_off_path(problem, taus, lams[0], progress):
                return fits
            may_walk = False
        if start is not None:
            near = start.coef[level], start.intercept[level]
        solution, by_row = _solve_level(problem.with_tau(taus[level]), lams[level], *near)
        near = coef[level], intercept[level] = solution.coef, solution.intercept
        loss[level], penalty[level] = solution.loss, by_row.sum()
        df, pivots = df + solution.df, pivots + solution.pivots
        if detailed:
            multipliers = solution.observation_multipliers, solution.inequality_multipliers
            details.append((*multipliers, by_row))
    stacked = LevelDetails(*map(np.array, zip(*details, strict=True))) if detailed else None
    return LevelFits(intercept, coef, loss, penalty, solution.aliased, df, pivots, stacked)


def _solve_level(
    problem: Problem, lam: Floats, start: Floats | None, start_intercept: float
) -> tuple[_core.Solution, Floats]:
    """Under one lambda, or one for each row of D. It also gives each row's penalty."""
    if np.ndim(lam) == 0:
        solution = solve(problem, float(lam), start, start_intercept)
        return solution, solution.penalty_by_row
    D = problem.penalty_rows()
    rows = D.entry_rows()
    weighted = _csr.from_entries(rows, D.indices.astype(np.int64), D.data * lam[rows], D.shape)
    solution = solve(problem.with_penalty(weighted), 1.0, start, start_intercept)
    return solution, penalty_by_row(problem, solution.coef, solution.penalty_by_row, lam)


def _path_is_quicker(problem: Problem, levels: int, df: int) -> bool:
    """The path costs as much as 5 to 80 fits, the more as rows and degrees of freedom grow."""
    if problem.model.identity_design:
        return levels > 10
    rows, columns = problem.model.rows, problem.model.columns
    if columns > rows:
        return levels > 4
    if isinstance(problem.arrays.X, _csr.Csr):
        return levels > 4 + math.sqrt(rows * df) / 35
    return levels > max(4, min(2 + math.sqrt(rows * df) / 9, 30 + df / 3))


def _read_off_path(problem: Problem, taus: Floats, lam: float, progress: bool) -> LevelFits | None:
    """None where single fits would give another answer."""
    try:
        path = walk_in_tau(problem, lam, progress)
    except NumericalError:  # perhaps only at levels that were not asked for
        return None
    if len(path.aliased):  # the path holds these at 0, where a fit has the least penalty
        return None
    # The segments run from tau = 1 down. A level at an edge takes the segment below it.
    segments = np.searchsorted(-path.breakpoints, -taus, side="right")
    intercept, coef = path.intercept[segments], path.coefficients(segments)
    loss = check_losses(problem, taus, intercept, coef)
    penalty = np.abs(penalty_residuals(problem, coef)).sum(axis=1)
    if lam > 0 and problem.arrays.trend_points is not None:
        # A trend's differences drown in the rounding of its values, which the path's sums avoid.
        rows = problem.penalty_rows()
        doubt = _csr.product(rows._replace(data=abs(rows.data)), _DRIFT * abs(coef.T)).sum(axis=0)
        objective = path.loss[segments] + taus * path.penalty[segments]
        penalty = np.clip((objective - loss) / lam, np.maximum(penalty - doubt, 0), penalty + doubt)
    df = int(path.df[segments].sum())
    return LevelFits(intercept, coef, loss, penalty, path.aliased, df, path.pivots)


def penalty_residuals(problem: Problem, coef: Floats) -> Floats:
    """``D (centre - coef)`` for each row of ``coef``. Only rows with one entry have a centre."""
    D, centre = problem.arrays.D, problem.arrays.penalty_center
    residuals = -_csr.product(D, coef.T).T
    if centre is not None:
        residuals += centre * _csr.product(D, np.ones(problem.model.columns))
    return residuals


def penalty_by_row(problem: Problem, coef: Floats, costs: Floats, lams: Floats) -> Floats:
    """From the core's costs where they have a lambda: rounded values lose a trend's differences."""
    return np.divide(costs, lams, out=np.abs(penalty_residuals(problem, coef)), where=lams > 0)


def check_losses(problem: Problem, taus: Floats, intercept: Floats, coef: Floats) -> Floats:
    """The loss of each level, from blocks of residuals that stay in the cache."""
    X, y, weights = problem.arrays.X, problem.arrays.y, problem.row_weights()
    above, below = np.zeros((2, len(taus)))
    step = max(_ENTRIES_PER_BLOCK // len(taus), 256)
    for rows in (slice(first, first + step) for first in range(0, len(y), step)):
        if X is None:
            fitted = coef.T[rows] + intercept
        else:
            block = X.take(np.arange(*rows.indices(len(y)))) if isinstance(X, _csr.Csr) else X[rows]
            fitted = fitted_values(block, intercept, coef)
        residuals = np.subtract(y[rows, None], fitted, out=fitted)
        positive = np.maximum(residuals, 0)
        above += weights[rows] @ positive
        below += weights[rows] @ np.subtract(positive, residuals, out=positive)
    return np.asarray(taus * above + (1 - taus) * below)
