"""Checks the solver on the problems of ``hard_cases.py``.

Every path is checked for continuity at each breakpoint, and at a few segments against its own
multipliers and against a direct fit. The oracle is HiGHS or, where the scales defeat it, exact
rational arithmetic.
"""

import warnings

import numpy as np

import quantilepath as qp
from hard_cases import BADLY_SCALED
from oracle import optimum
from rational import exact_optimum

TOLERANCE = 1e-7
ROUNDING = 1e-14
HIGHS_FEASIBILITY = 1e-9
# Coefficients past this multiple of the response earn no further allowance for their rounding.
LARGEST_COEFFICIENT = 1e3


def _unit(case):
    """The size of the responses and of the constraints' targets."""
    return np.abs(np.r_[case.y, case.d, case.f]).max()


def _rounding(case, fit, lam):
    """What rounding the data and the coefficients to double precision can do to the objective."""
    products = abs(fit.intercept) + np.abs(case.X) @ np.abs(fit.coef)
    largest = LARGEST_COEFFICIENT * _unit(case) * (np.abs(case.X).sum(axis=1) + 1)
    terms = np.abs(case.y) + np.minimum(products, largest)
    terms += ROUNDING * np.abs(np.r_[case.d, case.f]).sum()
    return ROUNDING * (case.weights @ terms + lam * (np.abs(case.D) @ np.abs(fit.coef)).sum())


def _assert_objective(case, fit, lam, expected, what, blur=0.0):
    found = case.objective(fit, lam)
    allowed = TOLERANCE * abs(expected) + 100 * _rounding(case, fit, lam) + blur
    assert abs(found - expected) <= allowed, f"{what}: objective {found}, not {expected}"


def _assert_certified(case, fit):
    """Feasible coefficients and feasible multipliers with the same objective are both optimal."""
    size = np.abs(fit.coef)
    assert np.all(case.C @ fit.coef - case.d >= -TOLERANCE * (np.abs(case.C) @ size)), "C"
    assert np.all(np.abs(case.E @ fit.coef - case.f) <= TOLERANCE * (np.abs(case.E) @ size)), "E"
    kkt = fit.kkt()
    z, (inequality, equality) = kkt.observation, kkt.constraints
    assert np.all(np.abs(z - case.weights * (case.tau - 0.5)) <= case.weights * (0.5 + ROUNDING))
    assert np.all(np.abs(kkt.penalty) <= fit.lam * (1 + ROUNDING))
    assert np.all(inequality >= 0)
    rows = np.vstack([case.X, -case.D, case.C, case.E])
    multipliers = np.r_[z, kkt.penalty, inequality, equality]
    scale = np.abs(rows).T @ np.r_[case.weights, np.abs(multipliers[len(z) :])]
    scale = np.where(np.abs(case.X).T @ case.weights > 0, scale, scale + case.weights.sum())
    assert np.all(np.abs(rows.T @ multipliers) <= TOLERANCE * scale), "stationarity"
    assert abs(z.sum()) * case.intercept <= TOLERANCE * case.weights.sum(), "stationarity"
    targets = np.r_[case.y, np.zeros(len(case.D)), case.d, case.f]
    found, bound = case.objective(fit, fit.lam), targets @ multipliers
    allowed = _rounding(case, fit, fit.lam) + ROUNDING * np.abs(targets) @ np.abs(multipliers)
    assert abs(found - bound) <= TOLERANCE * found + 100 * allowed, f"gap: {found}, {bound}"


def check(kind, seed, with_oracle):
    rng = np.random.default_rng(seed)
    case = kind(rng)
    arguments = case.arguments()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", qp.QuantilePathWarning)
        path = qp.fit_path(**arguments)
        knots = path.lambdas[:-1]
        assert np.all(np.diff(path.lambdas) < 0)
        assert path.lambdas[-1] == 0
        above = path.loss[:-1] + knots * path.penalty[:-1]
        below = path.loss[1:] + knots * path.penalty[1:]
        # Each loss is that of rounded coefficients, which shows beside a huge row of X.
        for k in np.flatnonzero(np.abs(above - below) > TOLERANCE * above):
            blur = _rounding(case, path[k], 0) + _rounding(case, path[k + 1], 0)
            assert abs(above[k] - below[k]) <= TOLERANCE * above[k] + blur, "the objective jumps"

        for segment in {0, len(path) - 1, rng.integers(len(path))}:
            fit = path[segment]
            _assert_certified(case, fit)
            _assert_objective(case, fit, fit.lam, fit.objective, "reported")
            low = fit.lam_range[0]
            start = path[rng.integers(len(path))] if rng.random() < 0.3 else None
            direct = qp.fit(**arguments, lam=low, warm_start=start)
            _assert_certified(case, direct)
            _assert_objective(
                case, fit, low, direct.objective, "direct", _rounding(case, direct, 0)
            )
    if with_oracle and kind not in BADLY_SCALED:
        expected = optimum(case, fit.lam)
        allowed = TOLERANCE * abs(expected) + HIGHS_FEASIBILITY * case.weights.sum() * _unit(case)
        assert abs(fit.objective - expected) <= allowed, f"HiGHS: {fit.objective}, not {expected}"
    # Constraints that are met only up to rounding have no exact solution.
    elif with_oracle and (expected := exact_optimum(case, fit.lam)) < np.inf:
        _assert_objective(case, fit, fit.lam, float(expected), "exact")
