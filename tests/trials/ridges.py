"""Trials of a ridge beside the problem's own penalty, or in its place."""

import pickle
from dataclasses import replace

import numpy as np

import quantilepath as qp

from .designs import pick
from .judge import assert_certified, assert_no_worse, assert_same, judged, judged_path


def is_small(problem):
    """The inverse is dense, so uneven trends on hundreds of points take minutes in 62 digits."""
    return problem.dense.shape[1] <= 64


def with_ridge(problem, rng):
    """The ridge is from a thousand times lighter to ten times heavier than a lasso would be."""
    p = problem.dense.shape[1]
    spread = np.median(problem.dense.std(axis=0)) or 1.0
    strength = spread / problem.y_unit * 10 ** rng.uniform(-3, 1)
    shares = pick(rng, [np.ones(p)] * 3 + [rng.choice([0.0, 0.5, 1, 4], p)])
    shares[rng.integers(p)] = 1.0
    ridge = qp.Ridge(strength * shares)
    problem = replace(problem, ridge=strength * shares)
    if not problem.smooths and rng.random() < 0.3:
        return replace(problem, penalty=ridge, D=problem.D[:0])
    terms = problem.penalty if isinstance(problem.penalty, list) else [problem.penalty]
    return replace(problem, penalty=[*(term or qp.Lasso() for term in terms), ridge])


def ridge_fit(problem, rng):
    problem = with_ridge(problem, rng)
    if rng.random() < 0.2:
        problem = replace(problem, tau=1.0 * (problem.y > np.median(problem.y)))
    fit = judged(problem, problem.fit())
    assert_certified(problem, fit)
    other = pick(rng, [{"lam": problem.lam * pick(rng, [0.0, 0.5, 10.0])}, {"tau": 0.4}])
    warm = judged(problem, problem.fit(warm_start=replace(problem, **other).fit()))
    assert_same(problem, warm.objective, fit.objective, "warm start and fit")


def ridge_path(problem, rng):
    problem = with_ridge(problem, rng)
    path = judged_path(problem, problem.path())
    if rng.random() < 0.1:
        path = pickle.loads(pickle.dumps(path))
    lams = np.r_[2 * path.lambdas[0], path.lambdas]
    within = pick(rng, lams[1:] - rng.random() * np.diff(lams))
    choices = path.select, lambda: path.at(problem.lam), lambda: path.at(within)
    chosen = pick(rng, [*choices, lambda: pick(rng, path)])()
    assert_certified(problem, judged(problem, chosen))
    direct = replace(problem, lam=chosen.lam)
    assert_same(problem, chosen.objective, judged(direct, direct.fit()).objective, "path and fit")
    best_knot = (path.loss + chosen.lam * path.penalty).min()
    assert_no_worse(problem, chosen.objective, best_knot, "another knot")
