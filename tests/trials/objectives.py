"""Trials of levels by row, a linear term and a centred lasso, each beside an equivalent problem."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import quantilepath as qp

from .designs import pick
from .judge import (
    assert_certified,
    assert_feasible,
    assert_same,
    judged,
    judged_path,
    predictions,
)
from .oracles import highs


def row_levels(problem, rng):
    n = len(problem.y)
    hinge = 1.0 * (problem.y > np.median(problem.y))
    levels = [rng.random(n), rng.integers(0, 5, n) / 4, hinge, 1 - hinge, np.ones(n), np.zeros(n)]
    problem = replace(problem, tau=pick(rng, levels))
    fit = judged(problem, problem.fit())
    assert_certified(problem, fit)
    path = judged_path(problem, problem.path())
    assert_same(problem, path.at(problem.lam).objective, fit.objective, "path and fit")
    if rng.random() < 0.2:
        highs(problem, rng)


def linear_term(problem, rng):
    """Raising row i's level by ``s_i`` adds ``w_i s_i`` times its residual, which is linear."""
    weights, shifts = problem.weights, rng.uniform(-1, 1, len(problem.y))
    shifts -= problem.intercept * np.average(shifts, weights=weights)  # the intercept has no cost
    shifts *= 0.9 * min(problem.tau, 1 - problem.tau) / np.abs(shifts).max()
    by_row = replace(problem, tau=problem.tau + shifts)
    expected = judged(by_row, by_row.fit()).objective
    tilted = replace(problem, linear=-(weights * shifts) @ problem.dense)
    constant = (weights * shifts) @ problem.y
    for fit in tilted.fit(), tilted.path().at(problem.lam):
        judged(tilted, fit)
        assert_same(problem, fit.objective + constant, expected, "linear term and levels")
        found = by_row.check_loss(predictions(problem, fit)) + problem.lam * fit.penalty
        assert_same(problem, found, expected, "the optimum of a linear term, under levels")


def unbounded(problem, rng):
    """Under the lasso, one coefficient gains more than any loss that it can cause."""
    problem = problem.unpenalised()
    column = rng.integers(problem.dense.shape[1])
    steepest = problem.weights @ np.abs(problem.dense[:, column]) or 1.0
    linear = pick(rng, [-2, 2]) * steepest * (np.arange(problem.dense.shape[1]) == column)
    tilted = replace(problem, linear=linear, lam=steepest / 2)
    with pytest.raises(qp.UnboundedError):
        tilted.fit()
    path = tilted.path()
    assert steepest <= path.lambdas[-1] <= 2 * steepest * (1 + problem.tolerance), "end of path"
    direct = replace(tilted, lam=1.01 * path.lambdas[-1])
    assert_same(problem, path.at(direct.lam).objective, direct.fit().objective, "path and fit")


def has_lasso(problem):
    return problem.penalty is None or isinstance(problem.penalty, qp.Lasso)


def centre(problem, rng):
    """A centre is a shift of the coefficients, and so of y and of the constraints' limits."""
    sizes = np.abs(problem.dense).max(axis=0)
    center = rng.choice([0, 1, -0.3], len(sizes)) * problem.y_unit / np.maximum(sizes, sizes.mean())
    limits = [
        limit._replace(
            lower=limit.lower + limit.rows @ center, upper=limit.upper + limit.rows @ center
        )
        for limit in problem.limits
    ]
    moved = replace(
        problem,
        y=problem.y + problem.dense @ center,
        penalty=replace(problem.penalty or qp.Lasso(), center=center),
        limits=[limit._replace(term=LinearConstraint(*limit[1:])) for limit in limits],
    )
    expected = judged(problem, problem.fit()).objective
    for fit in moved.fit(), moved.path().at(problem.lam):
        assert_feasible(moved, fit.coef)
        assert_same(moved, fit.objective, expected, "centre and shift")
        found = moved.check_loss(predictions(moved, fit))
        found += problem.lam * np.abs(problem.D @ (fit.coef - center)).sum()
        assert_same(moved, found, expected, "objective of the centred coefficients")
