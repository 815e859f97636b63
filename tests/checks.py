"""Assertions of optimality that use NumPy and HiGHS, and none of the solver's arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oracle import optimum


def close(expected, tolerance=1e-7):
    return pytest.approx(expected, rel=tolerance, abs=tolerance)


def _assert_subgradient(multipliers, residuals, lower, upper, slack):
    assert np.all(multipliers >= np.where(residuals > 1e-7, upper, lower) - slack)
    assert np.all(multipliers <= np.where(residuals < -1e-7, lower, upper) + slack)


def assert_kkt(case, fit):
    """The conditions of optimality, for a fit made from ``case.arguments()``."""
    kkt = fit.kkt()
    inequality, equality = kkt.constraints
    slack = 1e-7 * (1 + fit.lam + case.weights.max())
    margins = case.C @ fit.coef - case.d

    assert np.all(margins >= -1e-8)
    assert_allclose(case.E @ fit.coef, case.f, atol=1e-8)
    assert_allclose(
        case.X.T @ kkt.observation,
        case.costs + case.D.T @ kkt.penalty - case.C.T @ inequality - case.E.T @ equality,
        atol=slack,
    )
    assert abs(kkt.observation.sum()) <= slack if case.intercept else fit.intercept == 0
    lower, upper = (case.tau - 1) * case.weights, case.tau * case.weights
    _assert_subgradient(kkt.observation, case.residuals(fit), lower, upper, slack)
    _assert_subgradient(kkt.penalty, case.differences(fit.coef), -fit.lam, fit.lam, slack)
    _assert_subgradient(inequality, -margins, 0.0, np.inf, slack)
    assert kkt.gap <= 1e-7
    assert kkt.violation <= 1e-7


def assert_sets(case, fit):
    def zeros(values):
        return np.flatnonzero(np.abs(values) < 1e-9)

    counted = np.flatnonzero(case.weights)
    assert_array_equal(
        np.intersect1d(fit.interpolated, counted),
        np.intersect1d(zeros(case.residuals(fit)), counted),
    )
    assert_array_equal(fit.zero_penalty_rows, zeros(case.differences(fit.coef)))
    assert_array_equal(fit.active_constraints[0], zeros(case.C @ fit.coef - case.d))
    assert_array_equal(fit.active_constraints[1], np.arange(len(case.E)))


def assert_optimal(case, fit):
    assert fit.loss == close(case.loss(fit))
    assert fit.linear == close(case.costs @ fit.coef)
    assert fit.penalty == close(case.penalty(fit))
    assert fit.objective == close(optimum(case, fit.lam))


def some_segments(path, count=4):
    return np.unique(np.linspace(0, len(path) - 1, count).astype(int))


def assert_path_optimal(case, path):
    """Neighbours tie at every breakpoint, and HiGHS agrees at both ends of some segments."""
    assert np.all(np.diff(path.lambdas) < 0)
    assert np.all(np.diff(path.penalty) > 0)
    fits = list(path)
    loss = np.array([case.loss(fit) for fit in fits])
    penalty = np.array([case.penalty(fit) for fit in fits])
    assert path.loss == close(loss)
    assert path.penalty == close(penalty)
    assert path.linear == close(path.coef @ case.costs)
    knots, rest = path.lambdas[:-1], loss + path.linear
    assert rest[:-1] + knots * penalty[:-1] == close(rest[1:] + knots * penalty[1:])
    for segment in some_segments(path):
        low, high = fits[segment].lam_range
        for lam in (low, min(high, 10 * low + 10)):
            assert case.objective(fits[segment], lam) == close(optimum(case, lam))


def assert_same_path(path, expected):
    assert len(path) == len(expected)
    for name in ("lambdas", "loss", "penalty", "df", "intercept", "coef"):
        assert_allclose(getattr(path, name), getattr(expected, name), rtol=1e-8, atol=1e-9)
