"""Our side of workloads U to Z, for the asv suite. Each has its own command for its peers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import quantilepath as qp

from .levels import forecasts
from .problems import correlated_design, regression, sparse_coefficients, trend
from .scan import genotypes
from .squares_series import image, series

Call = Callable[[], Any]


def _levels(rng: Generator, n: int, p: int, count: int) -> Call:
    problem = forecasts(rng, n, p)
    return partial(qp.fit_quantiles, problem.X, problem.y, np.arange(1, count + 1) / (count + 1))


def _on_genotypes(rng: Generator, call: Callable[..., Any], **options: Any) -> Call:
    X = genotypes(rng, 2_000, 50_000)
    return partial(call, X, X[:, :10].sum(axis=1) / 2 + rng.standard_t(3, len(X)), **options)


def _on_regression(
    rng: Generator, n: int, p: int, call: Callable[..., Any], **options: Any
) -> Call:
    problem = regression(rng, n, p)
    return partial(call, problem.X, problem.y, **options)


def _path(rng: Generator, n: int, p: int, penalty: Any) -> Call:
    ratio = 0.05 if p > n else 0.01
    return _on_regression(rng, n, p, qp.fit_path, penalty=penalty, lambda_min_ratio=ratio)


def _total_variation(rng: Generator, width: int) -> Call:
    y, edges = image(rng, width)
    return partial(qp.least_squares.fit, None, y, lam=0.5, penalty=qp.Graph(edges))


def _logistic(rng: Generator, n: int, p: int) -> Call:
    X = correlated_design(rng, n, p)
    y = X @ sparse_coefficients(rng, p) > rng.logistic(size=n)
    return partial(qp.logistic.fit_path, X, y, lambda_min_ratio=0.01)


CALLS: dict[str, Callable[[Generator], Call]] = {
    "U1": lambda rng: _levels(rng, 365, 10, 99),
    "U2": lambda rng: _levels(rng, 700, 25, 19),
    "V1": lambda rng: _on_genotypes(rng, qp.cross_validate, lambda_min=50),
    "V2": lambda rng: _on_regression(rng, 50_000, 10, qp.inference, method="nid"),
    "V3": lambda rng: partial(qp.cross_validate, None, trend(rng, 4_000).y, penalty=qp.Trend(1)),
    "W1": lambda rng: partial(qp.fit_many, rng.normal(size=(60, 2)), rng.normal(size=(60, 20_000))),
    "W2": lambda rng: _on_regression(
        rng, 5_000, 10, qp.scan, candidates=genotypes(rng, 5_000, 20_000)
    ),
    "W3": lambda rng: _on_genotypes(rng, qp.fit_path, lambda_min=50),
    "X1": lambda rng: _path(rng, 2_000, 200, qp.ElasticNet()),
    "X2": lambda rng: _path(rng, 200, 5_000, qp.ElasticNet()),
    "X3": lambda rng: _path(rng, 2_000, 200, qp.GroupLasso(np.arange(200) // 5)),
    "Y1": lambda rng: partial(
        qp.least_squares.fit_path, None, series(rng, 100_000), penalty=qp.Fused()
    ),
    "Y2": lambda rng: _total_variation(rng, 256),
    "Z": lambda rng: _logistic(rng, 2_000, 500),
}
