"""Seeded problems."""

from dataclasses import replace

import numpy as np

from oracle import Case


def regression(n=40, p=5, seed=0):
    """Continuous data, for which the optimum is unique."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, 1 + X @ np.resize([1.5, -1.0, 0.0, 0.5], p) + rng.standard_t(3, n)


def difference_matrix(p, degree=1):
    return np.diff(np.eye(p), degree, axis=0)


def _design(rng, tied):
    n, p = rng.integers(3, 30), rng.integers(2, 9)
    kind = rng.choice(["plain", "plain", "wide", "twins", "dummies", "identity"])
    if kind == "identity":
        return np.eye(n // 2 + 2)
    if kind == "dummies":
        return np.eye(p)[rng.integers(p, size=n)]
    if kind == "wide":
        n, p = p, p + rng.integers(1, 8)
    X = rng.integers(-1, 3, (n, p)).astype(float) if tied else rng.normal(size=(n, p))
    if kind == "twins":
        X[:, -1] = X[:, 0]
    return X


def _penalty(rng, p):
    identity = np.eye(p)
    ends = rng.integers(p, size=(2, 2 * p))
    options = [
        identity,
        np.diag(rng.choice([0.0, 0.5, 1.0, 3.0], p)),
        difference_matrix(p),
        difference_matrix(p, 2),
        np.vstack([difference_matrix(p), 0.5 * identity]),
        identity[ends[0]] - identity[ends[1]],
        rng.normal(size=(p + 3, p)),
        rng.integers(-2, 3, (p, 2)) @ rng.integers(-2, 3, (2, p)).astype(float),
    ]
    return options[rng.integers(len(options))]


def _constraints(rng, p):
    """They hold at one rising, positive point, at which ``D coef`` is seldom zero."""
    point = np.sort(rng.integers(0, 4, p)) / 2
    identity, general = np.eye(p), rng.normal(size=(3, p))
    inequalities = [
        (np.empty((0, p)), np.empty(0)),
        (identity, np.zeros(p)),
        (np.vstack([identity, -identity]), np.r_[point - 0.5, -point - 0.25]),
        (difference_matrix(p), np.zeros(p - 1)),
        (general[[0, 1, 2, 0]], general[[0, 1, 2, 0]] @ point - 0.25),
    ]
    equalities = [np.empty((0, p)), np.ones((1, p)), np.outer([1, 2], np.ones(p)), general[:1] + 1]
    C, d = inequalities[rng.choice(5, p=[0.4, 0.15, 0.15, 0.15, 0.15])]
    E = equalities[rng.choice(4, p=[0.55, 0.15, 0.15, 0.15])]
    return {"C": C, "d": d, "E": E, "f": E @ point}


def mixed_case(seed, tied=None):
    """One draw from every mix of design, ties, weights, intercept, penalty and constraints."""
    rng = np.random.default_rng(seed)
    tied = rng.random() < 0.5 if tied is None else tied
    X = _design(rng, tied)
    n, p = X.shape
    y = X @ rng.normal(size=p) + rng.standard_t(3, n)
    weights = [np.ones(n), rng.uniform(0.2, 3, n), np.r_[1.0, rng.integers(0, 3, n - 1)]]
    return Case(
        X,
        np.round(y) if tied else y,
        tau=rng.choice([0.1, 0.25, 0.5, 0.5, 0.73, 0.9]),
        D=_penalty(rng, p),
        weights=weights[rng.integers(3)],
        intercept=bool(rng.random() < 0.7),
        **_constraints(rng, p),
    )


def general_case(seed):
    """A mixed case with at least one of a linear term, levels by row and a centred lasso."""
    case, rng = mixed_case(seed), np.random.default_rng([seed, 1])
    n, p = case.X.shape
    has_linear, has_levels, has_center = np.unpackbits(np.uint8([rng.integers(1, 8)]))[-3:]
    if has_linear:
        costs = rng.integers(-2, 3, p) / 2 if rng.random() < 0.5 else rng.normal(size=p)
        case = replace(case, linear=costs * rng.choice([0.1, 1.0, 4.0]))
    if has_levels:
        levels = [rng.random(n), rng.integers(0, 2, n), rng.integers(0, 5, n) / 4, np.ones(n)]
        case = replace(case, tau=1.0 * levels[rng.choice(4, p=[0.3, 0.35, 0.3, 0.05])])
    if has_center:
        center = rng.integers(-2, 3, p) / 2 if rng.random() < 0.5 else rng.normal(size=p)
        case = replace(case, D=np.diag(rng.choice([0.0, 0.3, 1.0, 3.0], p)), center=center)
    return case
