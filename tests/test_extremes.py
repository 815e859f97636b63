"""Bounds that are tiny beside the response, and levels next to 0 and 1."""

import numpy as np
import pytest
from scipy.optimize import linprog

import quantilepath as qp
from cases import regression
from checks import close

CALLS = [qp.fit, qp.fit_path, qp.fit_process, qp.least_squares.fit_path]
CONFLICTS = {
    "through a chain": [qp.Monotone(), qp.Bounds(lower=1, on=[0]), qp.Bounds(upper=0.9999, on=[2])],
    "of a difference": [qp.Inequality([[1, -1, 0], [-1, 1, 0]], [1, -0.9999])],
    "of a sum": [qp.Bounds(0, 0.3333), qp.SumTo(1)],
}


@pytest.mark.parametrize("conflict", CONFLICTS)
@pytest.mark.parametrize("call", CALLS)
def test_a_conflict_is_found_whatever_the_size_of_y(call, conflict):
    X, y = regression(100, 3)
    for size in 10.0 ** np.array([-12, 0, 4, 5, 6, 7, 8, 12, 18, 25, 40, 70]):
        with pytest.raises(qp.InfeasibleError):
            call(X, size * y, constraints=CONFLICTS[conflict])


@pytest.mark.filterwarnings("ignore:lambda has no effect")
@pytest.mark.parametrize("size", [1e4, 1e6, 1e7, 1e12, 1e20, 1e30])
def test_tight_bounds_hold_whatever_the_size_of_y(size):
    X, y = regression(100, 3)
    limits = [qp.Bounds(0, 0.49999), qp.SumTo(1)]
    for call in CALLS:
        coef = np.atleast_2d(call(X, size * y, constraints=limits).coef)
        assert coef.sum(axis=1) == close(np.ones(len(coef)), 1e-8)
        assert 0 <= coef.min() <= coef.max() <= 0.49999


@pytest.mark.parametrize("distance", [1e-10, 1e-8, 2e-6, 1e-4])
@pytest.mark.parametrize("side", [1, -1])
def test_an_extreme_level_gives_the_envelope(side, distance):
    tau = distance if side == 1 else 1 - distance
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 5))
        y, rows = X.sum(axis=1) + rng.normal(size=200), np.c_[X, np.ones(200)]
        # The plane that lies on one side of all the points, and is nearest to them in sum.
        plane = linprog(-side * rows.sum(axis=0), side * rows, side * y, bounds=(None, None)).x
        fits = qp.fit(X, y, tau), qp.fit_path(X, y, tau)[-1], qp.fit_process(X, y).at(tau)
        for fit in fits:
            assert np.r_[fit.coef, fit.intercept] == close(plane)
            assert fit.loss / min(tau, 1 - tau) == close(np.abs(y - rows @ plane).sum())
            assert fit.kkt().gap <= 1e-7
        levels = qp.fit_quantiles(X, y, sorted([tau, 0.5]))
        assert levels.coef[0 if side == 1 else 1] == close(plane[:-1])


@pytest.mark.parametrize("tau", [1e-15, 9e-11, 1 - 1e-12])
def test_a_level_beyond_the_limit_is_refused(tau):
    X, y = regression(30, 2)
    calls = [
        lambda: qp.fit(X, y, tau),
        lambda: qp.fit_path(X, y, tau),
        lambda: qp.fit_process(X, y).at(tau),
        lambda: qp.fit_quantiles(X, y, sorted([tau, 0.5])),
        lambda: qp.fit_trend(X[:, 0], y, tau),
        lambda: qp.inference(X, y, tau),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="1e-10 away"):
            call()
