"""Levels that are fitted apart: one after the other, or read off the path in tau."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .. import _core, _csr
from .._csr import Floats, Indices
from .._display.progress import counting
from .._errors import NumericalError
from .._input.problem import Problem
from .process import walk_in_tau
from .solve import solve

_ENTRIES_PER_BLOCK = 1 << 15
_DRIFT = 1e-11  # the relative error that a path's coefficients stay well within


class LevelFits(NamedTuple):
    """A value or a row for each level, but for the last three, which are of all together."""

    intercept: Floats
    coef: Floats
    loss: Floats
    penalty: Floats  # not times lambda
    aliased: Indices
    df: int
    pivots: int


class LevelStart(NamedTuple):
    """Earlier fits, one for each level."""

    intercept: Floats
    coef: Floats


def fit_apart(
    problem: Problem, taus: Floats, lams: Floats, start: LevelStart | None, progress: bool
) -> LevelFits:
    """The optimum of each of some rising levels."""
    solutions: list[_core.Solution] = []
    for level in counting(range(len(taus)), progress, "levels"):
        near: tuple[Floats | None, float] = None, 0.0
        if start is not None:
            near = start.coef[level], start.intercept[level]
        elif solutions:
            near = solutions[-1].coef, solutions[-1].intercept
        if start is None and level < 2 and _path_is_quicker(problem, lams, solutions):
            # The path covers levels that were not asked for, and may fail only at those.
            with suppress(NumericalError):
                return _read_off(problem, walk_in_tau(problem, lams[0], progress), taus, lams[0])
        solutions.append(solve(problem.with_tau(taus[level]), lams[level], *near))
    intercept, coef, loss, penalty, df, pivots = (
        np.array([getattr(solution, name) for solution in solutions])
        for name in ("intercept", "coef", "loss", "penalty", "df", "pivots")
    )
    aliased = solutions[-1].aliased
    return LevelFits(intercept, coef, loss, penalty, aliased, int(df.sum()), int(pivots.sum()))


def _path_is_quicker(problem: Problem, lams: Floats, solved: list[_core.Solution]) -> bool:
    """The path costs as much as 5 to 80 fits, the more as rows and degrees of freedom grow."""
    if lams.min() < lams.max() or len(lams) < 5:
        return False
    if problem.model.identity_design:
        return len(lams) > 10
    df = solved[0].df if solved else problem.model.columns
    return len(lams) > min(2 + math.sqrt(problem.model.rows * df) / 7, 30 + df / 3)


def _read_off(problem: Problem, path: _core.Path, taus: Floats, lam: float) -> LevelFits:
    # The segments run from tau = 1 down. A level at an edge takes the segment below it.
    segments = np.searchsorted(-path.breakpoints, -taus, side="right")
    intercept, coef = path.intercept[segments], path.coefficients(segments)
    loss = check_losses(problem, taus, intercept, coef)
    penalty = penalties(problem, coef)
    if lam > 0 and problem.arrays.trend_points is not None:
        # A trend's differences drown in the rounding of its values, which the path's sums avoid.
        rows = problem.penalty_rows()
        doubt = _csr.product(rows._replace(data=abs(rows.data)), _DRIFT * abs(coef.T)).sum(axis=0)
        objective = path.loss[segments] + taus * path.penalty[segments]
        penalty = np.clip((objective - loss) / lam, np.maximum(penalty - doubt, 0), penalty + doubt)
    df = int(path.df[segments].sum())
    return LevelFits(intercept, coef, loss, penalty, path.aliased, df, path.pivots)


def penalties(problem: Problem, coef: Floats) -> Floats:
    """The penalty of each row of ``coef``."""
    return np.asarray(np.abs(_csr.product(problem.arrays.D, coef.T)).sum(axis=0))


def check_losses(problem: Problem, taus: Floats, intercept: Floats, coef: Floats) -> Floats:
    """The loss of each level, from blocks of residuals that stay in the cache."""
    X, y, weights = problem.arrays.X, problem.arrays.y, problem.row_weights()
    matrix = X.to_scipy() if isinstance(X, _csr.Csr) else X
    columns = np.ascontiguousarray(coef.T)
    above, below = np.zeros((2, len(taus)))
    step = max(_ENTRIES_PER_BLOCK // len(taus), 256)
    for rows in (slice(first, first + step) for first in range(0, len(y), step)):
        residuals = y[rows, None] - intercept
        residuals -= columns[rows] if matrix is None else matrix[rows] @ columns
        positive = np.maximum(residuals, 0)
        above += weights[rows] @ positive
        below += weights[rows] @ np.subtract(positive, residuals, out=positive)
    return np.asarray(taus * above + (1 - taus) * below)
