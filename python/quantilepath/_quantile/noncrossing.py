"""Several levels as one problem for the core, with ordering constraints added as they are violated.

The core takes one tau, and ``rho_tau(r) = rho_half(r) + (tau - 1/2) r``. So the levels become one
median regression with a block of rows and columns each, and one further row carries all the linear
terms: it lies so far above the fit that its loss is linear.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from .._csr import Csr, Floats
from .._display.progress import counting
from .._input.constraints import Equality, Inequality
from .._input.model import Model
from .._input.problem import Problem, build_problem
from .separate import LevelFits, check_losses, penalties
from .solve import solve

_CROSSING = 1e-14  # relative to the terms of a prediction; anything less is rounding
_LEAST_ADDED = 50


def _over_terms(matrix: Any, model: Model, intercept: float = 0.0) -> Any:
    """Rows over the coefficients, or the identity, as sparse rows over one level's terms."""
    rows: Any = sparse.identity(model.columns) if matrix is None else matrix
    rows = sparse.csr_array(rows.to_scipy() if isinstance(rows, Csr) else rows)
    if not model.has_intercept:
        return rows
    first = sparse.csr_array(np.full((rows.shape[0], 1), intercept))
    return sparse.csr_array(sparse.hstack([first, rows], "csr"))


def _blocks(factors: Any, rows: Any) -> Any:
    return sparse.kron(sparse.csr_array(factors), rows, "csr")


class _Stack:
    """The joint problem. Its unknowns are the terms of each level in turn, less ``shift``."""

    def __init__(self, problem: Problem, taus: Floats, lams: Floats, start: Floats) -> None:
        arrays, y = problem.arrays, problem.arrays.y
        model, weights, levels = problem.model, problem.row_weights(), len(taus)
        # The core centres y only for an intercept of its own.
        self.shift = np.zeros(start.shape[1])
        if model.has_intercept:
            self.shift[0] = np.median(y[weights > 0])
            y = y - self.shift[0]

        design = _over_terms(arrays.X, model, 1.0)
        each, total = np.eye(levels), levels * weights.sum()
        self.linear = np.kron(taus - 0.5, design.T @ weights) / total
        self.X = sparse.vstack([_blocks(each, design), sparse.csr_array(self.linear[None])])
        self.y = np.r_[np.tile(y, levels), 0.0]
        self.weights = np.r_[np.tile(weights, levels), 2 * total]
        fitted = design @ (start - self.shift).T
        self.headroom = float(np.abs(y).mean() + np.abs(fitted).max()) or 1.0
        self.D = _blocks(np.diag(lams), _over_terms(arrays.D, model))
        self.points = None
        if arrays.trend_points is not None:
            self.points = np.tile(np.r_[[0.0] * model.has_intercept, arrays.trend_points], levels)
        kinds = (Inequality, arrays.C, arrays.d), (Equality, arrays.E, arrays.f)
        self.constraints = [
            kind(_blocks(each, _over_terms(rows, model)), np.tile(side, levels))
            for kind, rows, side in kinds
            if side is not None
        ]

    def solve(self, ordering: Any, start: Floats) -> tuple[Floats, Floats]:
        """The terms of each level, and its penalty times its lambda."""
        constraints = [*self.constraints, Inequality(ordering, 0.0)]
        unknowns = (start - self.shift).ravel()
        while True:
            self.y[-1] = self.linear @ unknowns + self.headroom
            joint = build_problem(self.X, self.y, 0.5, self.D, constraints, self.weights, False)
            joint = joint._replace(arrays=joint.arrays._replace(trend_points=self.points))
            solution = solve(joint, 1.0, unknowns)
            unknowns = solution.coef
            # With the last row clear of the fit the two objectives agree nearby, and are convex.
            if self.y[-1] - self.linear @ unknowns > self.headroom / 2:
                costs = np.array_split(solution.penalty_by_row, len(start))
                return unknowns.reshape(start.shape) + self.shift, np.sum(costs, axis=1)
            self.headroom *= 4


def uncross(
    problem: Problem,
    taus: Floats,
    lams: Floats,
    apart: LevelFits,
    at: Floats | Csr | None,
    progress: bool,
) -> LevelFits:
    model, at = problem.model, problem.design.matrix if at is None else at
    joint = _uncross(problem, taus, lams, model.terms(*apart[:2])[1], at, progress)
    if not joint:
        return apart
    terms, costs = joint
    coef = terms[:, int(model.has_intercept) :]
    intercept = terms[:, 0] * model.has_intercept
    size = np.divide(costs, lams, out=penalties(problem, coef), where=lams > 0)
    loss = check_losses(problem, taus, intercept, coef)
    return apart._replace(intercept=intercept, coef=coef, loss=loss, penalty=size)


def _uncross(
    problem: Problem,
    taus: Floats,
    lams: Floats,
    separate: Floats,
    at: Floats | Csr | None,
    progress: bool,
) -> tuple[Floats, Floats] | None:
    """From separate optima, a row per rising level, to the joint one that is ordered at ``at``.

    It returns the terms and each level's penalty times its lambda, or None if nothing crosses.
    """
    stack, points = None, _over_terms(at, problem.model, 1.0)
    sizes = abs(points)
    imposed = np.zeros((len(taus) - 1, points.shape[0]), dtype=bool)
    steps = np.diff(np.eye(len(taus)), axis=0)
    unknowns, joint = separate, None
    # Every round imposes a further constraint, so there are never more rounds than this.
    for _ in counting(iter(range(imposed.size)), progress, "rounds"):
        crossing = -(points @ np.diff(unknowns, axis=0).T).T
        rounding = _CROSSING * (sizes @ np.abs(unknowns).max(axis=0))
        crossing[imposed | (crossing <= rounding)] = 0.0
        if not crossing.any():
            break
        for pair, depths in enumerate(crossing):
            worst = np.argsort(-depths, kind="stable")[: _LEAST_ADDED + points.shape[1]]
            imposed[pair, worst[depths[worst] > 0]] = True
        ordering = [
            _blocks(step[None], points[np.flatnonzero(rows)])
            for step, rows in zip(steps, imposed, strict=True)
            if rows.any()
        ]
        stack = stack or _Stack(problem, taus, lams, separate)
        joint = stack.solve(sparse.vstack(ordering), unknowns)
        unknowns = joint[0]
    return joint
