"""Assertions of least-squares optimality that use NumPy and a conic solver."""

import dataclasses

import numpy as np
from numpy.testing import assert_allclose
from scipy import linalg

from checks import close
from quantilepath import least_squares


def arguments(case):
    return {name: value for name, value in case.arguments().items() if name != "tau"}


def path_of(case, **options):
    return least_squares.fit_path(**arguments(case), **options)


def rss(case, fit):
    return case.weights @ case.residuals(fit) ** 2


def in_other_units(case, columns, response):
    """The same problem, whose coefficients are the case's times ``response / columns``."""
    matrices = {name: getattr(case, name) * columns for name in "XDCE"}
    vectors = {name: getattr(case, name) * response for name in "ydf"}
    return dataclasses.replace(case, **matrices, **vectors)


def conic_optimum(case, lam, loss):
    """The least ``loss(weighted residuals) + lam ||D coef||_1``."""
    import cvxpy

    coef = cvxpy.Variable(case.X.shape[1])
    residuals = case.y - case.X @ coef - (cvxpy.Variable() if case.intercept else 0)
    objective = loss(cvxpy.multiply(np.sqrt(case.weights), residuals))
    if len(case.D):
        objective += lam * cvxpy.norm1(case.D @ coef)
    constraints = [case.C @ coef >= case.d] if len(case.C) else []
    constraints += [case.E @ coef == case.f] if len(case.E) else []
    return cvxpy.Problem(cvxpy.Minimize(objective), constraints).solve(cvxpy.CLARABEL)


def rank_df(case, fit):
    tight = np.abs(case.D @ fit.coef) < 1e-10, np.abs(case.C @ fit.coef - case.d) < 1e-10
    rows = np.vstack([case.D[tight[0]], case.C[tight[1]], case.E, np.zeros(len(fit.coef))])
    moves = case.X @ linalg.null_space(rows, rcond=1e-10)
    moves = np.column_stack([moves, np.full(len(moves), float(case.intercept))])
    return np.linalg.matrix_rank(moves[case.weights > 0], tol=1e-8)


def assert_kkt(case, fit):
    """The conditions of optimality, which suffice because the problem is convex."""
    kkt = fit.kkt()
    inequality, equality = kkt.constraints
    weighted = case.weights * case.residuals(fit)
    slack = 1e-8 * (1 + fit.lam + np.abs(case.y).max())
    margins, differences = case.C @ fit.coef - case.d, case.D @ fit.coef
    moving = np.abs(differences) > 1e-8

    assert_allclose(kkt.observation, weighted, atol=slack)
    assert abs(weighted.sum()) <= slack if case.intercept else fit.intercept == 0
    balance = case.D.T @ kkt.penalty - case.C.T @ inequality - case.E.T @ equality
    assert_allclose(case.X.T @ weighted, balance, atol=slack)
    assert np.all(np.abs(kkt.penalty) <= fit.lam + slack)
    assert_allclose(kkt.penalty[moving], fit.lam * np.sign(differences[moving]), atol=slack)
    assert np.all(margins >= -1e-8)
    assert np.all(inequality >= 0)
    assert np.all(inequality[margins > 1e-8] <= slack)
    assert_allclose(case.E @ fit.coef, case.f, atol=1e-8)
    assert max(kkt.gap, kkt.violation) <= 1e-7
    assert fit.loss == close(rss(case, fit) / 2)
    assert fit.penalty == close(case.penalty(fit))


def some_lambdas(path, count=5):
    """Knots, points between them, and one far above."""
    knots = np.unique(np.linspace(0, len(path) - 1, count).astype(int))
    above = np.r_[100 * path.lambdas[0] + 1, path.lambdas[:-1]]
    return np.r_[path.lambdas[knots], 0.7 * path.lambdas[knots] + 0.3 * above[knots]]
