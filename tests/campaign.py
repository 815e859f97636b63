"""Solves many hard problems and counts wrong answers, hangs and errors.

Every path is checked for continuity at each breakpoint, and at a few segments against its own
multipliers and against a direct fit. Every tenth is also compared with HiGHS or, where the scales
defeat it, with exact rational arithmetic.
"""

import argparse
import signal
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

import quantilepath as qp
from hard_cases import BADLY_SCALED, DEGENERATE, LARGE, shaped_trend
from oracle import optimum
from rational import exact_optimum

KINDS = 3 * (DEGENERATE + BADLY_SCALED) + LARGE
TOLERANCE = 1e-7
ROUNDING = 1e-14
HANG_SECONDS = 60


def _rounding(case, fit, lam):
    """What rounding the data and the coefficients to double precision can do to the objective."""
    terms = np.abs(case.y) + abs(fit.intercept) + np.abs(case.X) @ np.abs(fit.coef)
    terms += ROUNDING * np.abs(np.r_[case.d, case.f]).sum()
    return ROUNDING * (case.weights @ terms + lam * (np.abs(case.D) @ np.abs(fit.coef)).sum())


def _assert_objective(case, fit, lam, expected, what):
    found = case.objective(fit, lam)
    allowed = TOLERANCE * abs(expected) + 100 * _rounding(case, fit, lam)
    assert abs(found - expected) <= allowed, f"{what}: objective {found}, not {expected}"


def _assert_certified(case, fit, tie=0.0):
    """Feasible coefficients and feasible multipliers with the same objective are both optimal."""
    size = np.abs(fit.coef) + tie / TOLERANCE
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
    # A trend can fade out along a constraint, and its last coefficients are then taken for zero.
    tie = 1e-10 if kind is shaped_trend else 0.0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", qp.QuantilePathWarning)
        path = qp.fit_path(**arguments)
        knots = path.lambdas[:-1]
        assert np.all(np.diff(path.lambdas) < 0)
        assert path.lambdas[-1] == 0
        above = path.loss[:-1] + knots * path.penalty[:-1]
        below = path.loss[1:] + knots * path.penalty[1:]
        assert np.all(np.abs(above - below) <= TOLERANCE * above), "the objective jumps"

        for segment in {0, len(path) - 1, rng.integers(len(path))}:
            fit = path[segment]
            _assert_certified(case, fit, tie)
            _assert_objective(case, fit, fit.lam, fit.objective, "reported")
            low = fit.lam_range[0]
            start = path[rng.integers(len(path))] if rng.random() < 0.3 else None
            direct = qp.fit(**arguments, lam=low, warm_start=start)
            _assert_certified(case, direct, tie)
            _assert_objective(case, fit, low, direct.objective, "direct")
    if with_oracle and kind not in BADLY_SCALED:
        expected = optimum(case, fit.lam)
        assert abs(fit.objective - expected) <= TOLERANCE * (1 + expected), "HiGHS"
    # Constraints that are met only up to rounding have no exact solution.
    elif with_oracle and (expected := exact_optimum(case, fit.lam)) < np.inf:
        _assert_objective(case, fit, fit.lam, float(expected), "exact")


def _stop(*_):
    raise TimeoutError(f"no answer in {HANG_SECONDS} s")


def _outcome(seed):
    kind = KINDS[seed % len(KINDS)]
    signal.signal(signal.SIGALRM, _stop)
    signal.alarm(HANG_SECONDS)
    try:
        check(kind, seed, with_oracle=seed // len(KINDS) % 10 == 0)
    except Exception as error:
        print(f"{kind.__name__}, seed {seed}: {error!r:.150}", flush=True)
        return {AssertionError: "wrong", TimeoutError: "hangs"}.get(type(error), "errors")
    finally:
        signal.alarm(0)
    return "right"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=int, nargs="?", default=100_000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.problems)
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        counts = Counter(pool.map(_outcome, seeds, chunksize=100))
    print(", ".join(f"{counts[name]:,} {name}" for name in ("right", "wrong", "hangs", "errors")))
    raise SystemExit(counts["right"] != len(seeds))


if __name__ == "__main__":
    main()
