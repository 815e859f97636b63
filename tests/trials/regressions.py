"""Draws a problem from a design: rows, response, weights, penalty, constraints and form of X."""

import numpy as np
import pandas as pd
import pyarrow
from scipy import sparse

import quantilepath as qp
from cases import difference_matrix

from .designs import pick
from .problem import SINGLE_PRECISION_TOLERANCE, TOLERANCE, Limit, Problem

LEVELS = [0.5, 0.5, 0.5, 0.25, 0.1, 0.7, 0.9, 0.99, 0.013]


def response(rng, signal):
    """A response that is not constant, and whether many of its values are tied."""
    y = signal + (
        rng.standard_t(3, len(signal)) if rng.random() < 0.5 else rng.normal(size=len(signal))
    )
    low, middle, high = np.sort(y)[[len(y) // 4, len(y) // 2, 3 * len(y) // 4]]
    continuous = [y, y, y + 100, 1e7 * y, 1e-6 * y, np.exp(y / np.abs(y).max() * 4)]
    tied = [
        np.maximum(y, low),
        np.minimum(y, high),
        1.0 * (y > middle),
        np.maximum(y - high, 0) * 250,
        np.round(3 * y / y.std()),
    ]
    is_tied = rng.random() < 0.4
    y = pick(rng, tied if is_tied else continuous)
    return (y, is_tied) if np.ptp(y) else response(rng, signal)


def sample_weight(rng, n):
    share = rng.random()
    if share < 0.7:
        return None
    return rng.uniform(0.2, 3, n) if share < 0.85 else rng.choice([0.0, 1, 1, 1, 2, 3], n)


def _penalty(rng, X, weights):
    p = X.shape[1]
    identity, kind = np.eye(p), rng.integers(8)
    if kind == 0:
        factors = rng.choice([0.0, 0.5, 1.0, 3.0], p)
        return qp.Lasso(factors), np.diag(factors)
    # The deviation of a column that is constant but for rounding has no right value.
    if kind == 1 and np.all(X.std(axis=0) > 1e-6 * np.abs(X).max(axis=0)):
        centred = X - np.average(X, axis=0, weights=weights)
        deviations = np.sqrt(np.average(centred**2, axis=0, weights=weights))
        if np.all(deviations > 1e-6 * np.abs(X).max(axis=0)):
            return qp.Lasso(standardize=True), np.diag(deviations)
    if kind in (2, 3) and p > 1:
        return qp.Fused(), difference_matrix(p)
    if kind == 4 and p > 1:
        return qp.Fused(0.5), np.vstack([difference_matrix(p), 0.5 * identity])
    if kind == 5 and p > 2:
        return qp.Trend(1), difference_matrix(p, 2)
    return None, identity


def _limits(rng, p, unit):
    """Constraints that can be met, on coefficients whose natural size is ``unit``."""
    identity, kind = np.eye(p), rng.integers(14)
    positive = Limit(qp.NonNegative(), identity)
    if kind in (0, 1):
        return [positive]
    if kind == 2:
        return [Limit(qp.Bounds(-unit / 4, unit / 2), identity, -unit / 4, unit / 2)]
    if kind == 3 and p > 1:
        return [Limit(qp.Monotone(), difference_matrix(p))]
    if kind == 4:
        return [Limit(qp.SumTo(unit), np.ones((1, p)), unit, unit), positive][: rng.integers(1, 3)]
    if kind == 5:
        C = rng.normal(size=(2, p))
        d = unit * (C @ rng.normal(size=p) - 0.5)
        return [Limit(qp.Inequality(C, d), C, d)]
    return []


def _as_users_hold_it(rng, X):
    share, names = rng.random(), [f"x{j}" for j in range(X.shape[1])]
    if share < 0.03:
        return pd.DataFrame(X, columns=names)
    if share < 0.04:
        return pyarrow.table(list(X.T), names=names)
    if share < 0.08:
        return sparse.csr_array(X)
    return np.asfortranarray(X) if share < 0.3 else X


def regression(rng, design):
    p = design.X.shape[1]
    rows = rng.permutation(len(design.X))[: 2 * p + rng.integers(10, 35)]
    X, n = design.X[rows], len(rows)
    dense = X.astype(float)
    spreads = dense.std(axis=0)
    varies = (spreads > 1e-6 * np.abs(dense).max(axis=0)) & (spreads > 1e-12)
    spread = pick(rng, spreads[varies]) if varies.any() else 1.0
    if design.y is not None and np.ptp(design.y[rows]) and rng.random() < 0.7:
        y = design.y[rows]
        is_tied = len(np.unique(y)) < 0.9 * n
    else:
        scores = (dense - dense.mean(axis=0))[:, varies] / spreads[varies]
        y, is_tied = response(rng, scores @ rng.choice([-1.0, 0.0, 0.5, 1.0], varies.sum()))
    weights = sample_weight(rng, n)
    penalty, D = _penalty(rng, dense, weights)
    return Problem(
        _as_users_hold_it(rng, X),
        dense,
        y,
        tau=pick(rng, LEVELS),
        lam=0.0 if rng.random() < 0.3 else spread * 10 ** rng.uniform(-3, 1),
        penalty=penalty,
        D=D,
        limits=_limits(rng, p, y.std() / spread),
        sample_weight=weights,
        intercept=rng.random() < 0.85,
        tolerance=SINGLE_PRECISION_TOLERANCE if X.dtype == np.float32 else TOLERANCE,
        has_tied_y=is_tied,
    )
