"""Trials of single least-squares fits, which most problems reach by another method than a path."""

from dataclasses import replace

import numpy as np
from scipy import sparse

import quantilepath as qp

from .designs import pick
from .judge import assert_certified, assert_same, judged, judged_path, predictions
from .problem import Limit, Problem, Smooth
from .regressions import sample_weight
from .trends import bursty, divided_differences, limit_of, lognormal, regular


def _fit(problem, lam):
    return qp.least_squares.fit(problem.X, problem.y, lam=lam, **problem.options)


def _assert_fit_is_on_path(problem, path, lam):
    fit = judged(problem, _fit(problem, lam), squared=True)
    if lam < np.inf:
        assert_certified(problem, fit, squared=True)
        assert_same(problem, fit.objective, path.at(lam).objective, "fit and path", squared=True)
    else:
        assert_same(problem, fit.loss, path.loss[0], "fit at infinity and path", squared=True)


def _any_lambda(rng, path):
    knot = pick(rng, path.lambdas)
    return pick(rng, [knot, knot * rng.random(), knot * rng.random(), 0.0, np.inf])


def squares_fit(problem, rng):
    path = problem.squares_path()
    _assert_fit_is_on_path(problem, path, _any_lambda(rng, path))


def squares_centre(problem, rng):
    """A centre is a shift of the coefficients, and so of y."""
    problem, lam = replace(problem, limits=()), problem.lam * problem.y_unit
    sizes = np.abs(problem.dense).max(axis=0)
    center = rng.choice([0, 1, -0.3], len(sizes)) * problem.y_unit / np.maximum(sizes, sizes.mean())
    penalty = replace(problem.penalty or qp.Lasso(), center=center)
    moved = replace(problem, y=problem.y + problem.dense @ center, penalty=penalty)
    expected = judged(problem, _fit(problem, lam), squared=True).objective
    for fit in _fit(moved, lam), moved.squares_path().at(lam):
        found = moved.squared_loss(predictions(moved, fit))
        found += lam * np.abs(problem.D @ (fit.coef - center)).sum()
        assert_same(moved, fit.objective, expected, "centre and shift", squared=True)
        assert_same(moved, found, expected, "objective of the centred coefficients", squared=True)


def _graph(rng, n):
    width, nodes = int(np.sqrt(n)), np.arange(n)
    chain = np.c_[nodes[:-1], nodes[1:]]
    grid = np.r_[chain[chain[:, 1] % width > 0], np.c_[nodes[:-width], nodes[width:]]]
    edges = pick(rng, [chain, grid, np.r_[chain, rng.integers(n, size=(n, 2))]])
    weights = pick(rng, [np.ones(len(edges)), rng.lognormal(0, 2, len(edges))])
    sparsity, eye = pick(rng, [0, 0, 0.3]), np.eye(n)
    D = weights[:, None] * (eye[edges[:, 1]] - eye[edges[:, 0]])
    return qp.Graph(edges, weights, sparsity), np.r_[D, sparsity * eye] if sparsity else D


def _series(problem, rng):
    """The problem's responses as a series, on a graph or under a trend, perhaps with a shape."""
    if rng.random() < 0.5:
        n = int(rng.integers(10, 140))
        (penalty, D), smooth, smooths = _graph(rng, n), Smooth(0, np.arange(n) * 1.0), ()
    else:
        grid = np.unique(pick(rng, [bursty, lognormal, regular])(rng, rng.integers(100, 140)))
        n, smooth = len(grid), Smooth(pick(rng, [1, 1, 1, 1, 2]), grid)
        penalty, D = qp.Trend(smooth.order, grid), divided_differences(grid, smooth.order)
        smooths = (smooth,)
    y, floor = np.resize(problem.y, n), np.median(problem.y)
    shapes = [qp.Bounds(floor), qp.Monotone(), qp.Convex(smooth.grid)]
    limits = [limit_of(shape, smooth, n) for shape in shapes if rng.random() < 0.15]
    if rng.random() < 0.1:
        limits.append(Limit(qp.Monotone(False), np.diff(np.eye(n), axis=0), -np.inf, 0.0))
    if rng.random() < 0.1:
        ceiling = floor + problem.y_unit * rng.random(n)
        limits.append(Limit(qp.Bounds(upper=ceiling), np.eye(n), -np.inf, ceiling))
    X = pick(rng, [None, None, None, sparse.csr_array(np.eye(n))])
    weights = sample_weight(rng, n)
    return Problem(X, np.eye(n), y, 0.5, 0.0, penalty, D, limits, weights, False, smooths=smooths)


def squares_series(problem, rng):
    series = _series(problem, rng)
    path = judged_path(series, series.squares_path(), squared=True)
    _assert_fit_is_on_path(series, path, _any_lambda(rng, path))
