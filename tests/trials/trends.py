"""Trends of order 0 to 3 on awkward abscissae: alone, shaped, beside covariates, and several."""

import numpy as np
from scipy import linalg, sparse

import quantilepath as qp

from .designs import pick
from .problem import Limit, Problem, Smooth
from .regressions import LEVELS, response, sample_weight


def bursty(rng, n):
    """Timestamps in days, either seconds or days apart."""
    gaps = np.where(rng.random(n) < 0.5, rng.integers(1, 60, n), rng.integers(3600, 259200, n))
    return np.cumsum(gaps) / 86400


def lognormal(rng, n):
    return rng.lognormal(pick(rng, [0, 10]), pick(rng, [1, 2]), n)


def nearly_tied(rng, n):
    if rng.random() < 0.5:  # Sums of tenths put 2.8 beside 2.8000000000000003.
        return rng.integers(0, n // 3 + 4, n) * 0.1 + rng.integers(0, 10, n) * 0.1
    return rng.integers(0, n, n) + 10.0 ** -rng.integers(5, 11) * rng.integers(0, 3, n)


def regular(rng, n):
    return pick(rng, [np.arange(n) * 1.0, 2000 + np.arange(n) / 12, rng.uniform(0, 10, n).round(1)])


def divided_differences(grid, order):
    """The D of ``Trend(order, grid)``, in the arithmetic of ``grid``: doubles or fractions."""
    D = np.diff(np.eye(len(grid), dtype=int), axis=0).astype(grid.dtype)
    for degree in range(1, order + 1):
        D = np.diff(D * (degree / (grid[degree:] - grid[:-degree]))[:, None], axis=0)
    return D


def limit_of(term, smooth, p):
    """What a constraint on one trend means for all p coefficients."""
    values = np.eye(p)[smooth.columns]
    if isinstance(term, qp.Monotone):
        return Limit(term, np.diff(values, axis=0) * (1 if term.increasing else -1))
    if isinstance(term, qp.Convex | qp.Concave):
        bends = divided_differences(smooth.grid, 1) @ values
        return Limit(term, -bends if isinstance(term, qp.Concave) else bends)
    return Limit(term, values, 0.0 if isinstance(term, qp.NonNegative) else term.lower)


def _shape(rng, smooth, p, floor):
    """A constraint that any large constant meets."""
    on = None if len(smooth.grid) == p else smooth.columns
    kind, *arguments = pick(
        rng,
        [
            (qp.Bounds, floor),
            (qp.NonNegative,),
            (qp.Monotone, True),
            (qp.Monotone, False),
            (qp.Convex, smooth.grid),
            (qp.Concave, smooth.grid),
        ],
    )
    return limit_of(kind(*arguments, on=on), smooth, p)


def _abscissae(rng, spacing, n):
    x = spacing(rng, n)
    return x if len(np.unique(x.round(4))) > 5 else _abscissae(rng, spacing, n)


def _trend_problem(rng, spacings, shapes=0, covariates=0):
    n = rng.integers(80, 160) if rng.random() < 0.02 else rng.integers(8, 36)
    # With hardly more rows than free terms, the true optimum can be too large for doubles to hold.
    n += 8 * (len(spacings) - 1) + 2 * covariates
    smooths, blocks, signal, p = [], [], np.zeros(n), 0
    for spacing in spacings:
        x = _abscissae(rng, spacing, n)
        x = x if smooths else np.sort(x)
        grid, places = np.unique(x, return_inverse=True)
        smooths.append(Smooth(int(rng.integers(4)), grid, p))
        blocks.append(np.eye(len(grid))[places])
        signal += pick(rng, [0, 2, 5]) * np.sin(6 * places / len(grid))
        p += len(grid)
    Z = rng.normal(size=(n, covariates))
    dense, p = np.hstack([*blocks, Z]), p + covariates
    y, is_tied = response(rng, signal + Z.sum(axis=1))

    is_alone = len(smooths) == 1 and not covariates
    penalty = [qp.Trend(s.order, s.grid, on=None if is_alone else s.columns) for s in smooths]
    differences = [divided_differences(s.grid, s.order) for s in smooths]
    order, grid, _ = pick(rng, smooths)
    X = sparse.csr_array(dense) if rng.random() < 0.3 else dense
    return Problem(
        None if is_alone and p == n else X,
        dense,
        y,
        tau=pick(rng, LEVELS),
        lam=np.ptp(grid) ** order * 10 ** rng.uniform(-2 * order - 1, 1.5),
        penalty=penalty[0] if is_alone else penalty,
        D=linalg.block_diag(*differences, np.empty((0, covariates))),
        limits=[_shape(rng, pick(rng, smooths), p, np.median(y)) for _ in range(shapes)],
        sample_weight=sample_weight(rng, n),
        intercept=not is_alone and rng.random() < 0.3,
        has_tied_y=is_tied,
        smooths=smooths,
        x=x if is_alone else None,
    )


def _any_spacing(rng):
    return pick(rng, [bursty, bursty, lognormal, nearly_tied, regular])


def bursty_trend(rng):
    return _trend_problem(rng, [bursty])


def lognormal_trend(rng):
    return _trend_problem(rng, [lognormal])


def nearly_tied_trend(rng):
    return _trend_problem(rng, [nearly_tied])


def constrained_trend(rng):
    return _trend_problem(rng, [_any_spacing(rng)], shapes=pick(rng, [1, 1, 2]))


def trend_and_covariates(rng):
    return _trend_problem(rng, [_any_spacing(rng)], pick(rng, [0, 0, 1]), rng.integers(1, 4))


def several_trends(rng):
    spacings = [_any_spacing(rng) for _ in range(pick(rng, [2, 2, 3]))]
    return _trend_problem(rng, spacings, pick(rng, [0, 0, 1]), rng.integers(2))


TRENDS = [
    bursty_trend,
    lognormal_trend,
    nearly_tied_trend,
    constrained_trend,
    trend_and_covariates,
    several_trends,
]
