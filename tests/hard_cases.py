"""Seeded problems of every kind that is known to trouble a quantile solver."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import BSpline

from cases import difference_matrix, mixed_case
from oracle import Case


def _plain(rng, n, p):
    X = rng.normal(size=(n, p))
    signal = X[:, :10] @ rng.choice([-1.0, 0.0, 1.0], min(p, 10))
    return Case(X, signal + rng.standard_t(3, n), rng.choice([0.5, 0.25, 0.9]))


def _small(rng):
    return _plain(rng, rng.integers(6, 20), rng.integers(1, 6))


def _mixed(rng):
    return mixed_case(rng.integers(2**32))


def constant_response(rng):
    case = _mixed(rng)
    return replace(case, y=np.full(len(case.y), rng.choice([0.0, 0.1, -7.0])))


def mostly_zeros(rng):
    case = _mixed(rng)
    return replace(case, y=case.y * (rng.random(len(case.y)) < 0.1))


def exactly_linear(rng):
    case = _mixed(rng)
    return replace(case, y=case.X @ np.round(rng.normal(size=case.X.shape[1]), 1))


def resample(rng):
    case = _mixed(rng)
    rows = rng.integers(len(case.y), size=len(case.y))
    return replace(case, X=case.X[rows], y=case.y[rows], weights=None)


def whole_number_of_rows(rng):
    X = rng.integers(0, 2, (10 * rng.integers(1, 5), rng.integers(1, 6))).astype(float)
    return Case(X, rng.poisson(2, len(X)).astype(float), rng.choice([0.5, 0.9, 0.900001]))


def tiny_shape(rng):
    return replace(
        _plain(rng, rng.integers(1, 4), rng.integers(0, 4)), intercept=rng.random() < 0.7
    )


def empty_parts(rng):
    case = _mixed(rng)
    X, zero = case.X.copy(), np.zeros((1, case.X.shape[1]))
    X[:, rng.integers(X.shape[1])] = rng.choice([0.0, 3.0])
    rows = {name: np.vstack([zero, getattr(case, name)]) for name in "DCE"}
    return replace(case, X=X, d=np.r_[rng.choice([0.0, -1.0]), case.d], f=np.r_[0, case.f], **rows)


def response_units(rng):
    case, unit = _mixed(rng), rng.choice([1e12, 1e-12])
    return replace(case, y=case.y * unit, d=case.d * unit, f=case.f * unit)


def column_units(rng):
    case = _small(rng)
    p = case.X.shape[1]
    case = replace(case, X=case.X * 10.0 ** rng.integers(-9, 10, p))
    if rng.random() < 0.3:
        case = replace(case, D=difference_matrix(p))
    if rng.random() < 0.3:
        case = replace(case, C=np.eye(p), d=np.zeros(p))
    return replace(case, E=np.ones((1, p)), f=np.ones(1)) if rng.random() < 0.2 else case


def coupled_units(rng):
    case = _mixed(rng)
    units = 10.0 ** rng.integers(-9, 10, case.X.shape[1])
    if np.array_equal(case.X[:, -1], case.X[:, 0]):  # twins stay exactly collinear
        units[-1] = units[0] * 2 ** np.round(np.log2(units[-1] / units[0]))
    return replace(case, X=case.X * units)


def unix_times(rng):
    case = _small(rng)
    case.X[:, 0] = 1.7e9 + np.round(case.X[:, 0] * rng.choice([1e2, 1e5, 1e7]))
    return replace(case, intercept=rng.random() < 0.8)


def wide_weights(rng):
    case = _mixed(rng)
    return replace(case, weights=10 ** rng.uniform(-6, 6, len(case.y)))


def huge_outlier(rng):
    case = _mixed(rng)
    case.y[rng.integers(len(case.y))] = rng.choice([1e15, -1e15])
    return case


def huge_row(rng):
    case = _plain(rng, rng.integers(6, 25), rng.integers(2, 12))
    case.X[0, rng.choice([0, -1]) :] *= 10.0 ** rng.integers(6, 16)
    return replace(case, weights=np.r_[rng.choice([0.0, 1.0]), np.ones(len(case.y) - 1)])


def raw_polynomial(rng):
    x = rng.uniform(*[(0, 1), (0, 10), (1, 100), (-3, 3)][rng.integers(4)], rng.integers(12, 22))
    return Case(x[:, None] ** np.arange(1, 9), np.sin(x) + rng.normal(size=len(x)))


def nearly_collinear(rng):
    case = _small(rng)
    share = np.sqrt(10.0 ** -rng.integers(6, 13))
    return replace(case, X=rng.normal(size=(len(case.y), 1)) + share * case.X)


def extreme_level(rng):
    return replace(_mixed(rng), tau=rng.choice([1e-4, 0.9999]))


def equality_as_inequalities(rng):
    case = _mixed(rng)
    C, d = np.vstack([case.C, case.E, -case.E]), np.r_[case.d, case.f, -case.f]
    return replace(case, C=C, d=d, E=None, f=None)


def one_feasible_point(rng):
    case = _small(rng)
    p = case.X.shape[1]
    if rng.random() < 0.5:
        return replace(case, C=-np.eye(p), d=np.full(p, -1 / p), E=np.ones((1, p)), f=np.ones(1))
    C = rng.normal(size=(p, p))
    C = np.vstack([C, -C.sum(axis=0)])
    return replace(case, C=C, d=C @ rng.normal(size=p))


def simplex(rng):
    case = _small(rng)
    p = case.X.shape[1]
    return replace(case, C=np.eye(p), d=np.zeros(p), E=np.ones((1, p)), f=np.ones(1))


def _maybe_rounded(rng, case):
    return replace(case, y=np.round(case.y, rng.choice([0, 1, 15])))


def _series(rng, n, degree):
    y = rng.choice([0, 3]) * np.sin(np.linspace(0, 9, n)) + rng.standard_t(3, n)
    case = Case(np.eye(n), y, rng.choice([0.5, 0.9]), difference_matrix(n, degree), intercept=False)
    return _maybe_rounded(rng, case)


def trend(rng):
    return _series(rng, rng.integers(8, 140), rng.integers(1, 5))


def monotone_trend(rng):
    n = rng.integers(8, 80)
    return replace(_series(rng, n, rng.integers(1, 4)), C=difference_matrix(n), d=np.zeros(n - 1))


def tall(rng):
    case = _plain(rng, rng.integers(600, 2500), rng.integers(2, 12))
    if rng.random() < 0.5:
        case = replace(case, X=(rng.choice([0, 2]) < case.X).astype(float))
    return _maybe_rounded(rng, case)


def wide(rng):
    return _maybe_rounded(rng, _plain(rng, rng.integers(10, 50), rng.integers(1050, 1300)))


def many_free_columns(rng):
    case = _plain(rng, rng.integers(70, 160), rng.integers(60, 66))
    return replace(_maybe_rounded(rng, case), D=np.eye(case.X.shape[1])[:2])


def tall_sparse(rng):
    case = _plain(rng, rng.integers(400, 700), rng.integers(40, 70))
    kept = rng.random(case.X.shape) < rng.choice([0.03, 0.07])
    return _maybe_rounded(rng, replace(case, X=case.X * kept))


def sparse_design(rng):
    case = _plain(rng, rng.integers(60, 200), rng.integers(70, 120))
    return _maybe_rounded(rng, replace(case, X=case.X * (rng.random(case.X.shape) < 0.04)))


def grid_graph(rng):
    side = rng.integers(3, 11)
    steps, same = difference_matrix(side), np.eye(side)
    return replace(
        _series(rng, side**2, 1), D=np.vstack([np.kron(steps, same), np.kron(same, steps)])
    )


def _shape(rng, p, x):
    """Constraints that a rising line meets."""
    line, steps = np.linspace(0, 1, p), difference_matrix(p)
    C, d = [
        (steps, np.zeros(p - 1)),
        (np.diff(steps / np.diff(x)[:, None], axis=0), np.zeros(p - 2)),
        (np.eye(p), np.zeros(p)),
        (np.vstack([steps, -np.eye(p)]), np.r_[np.zeros(p - 1), -np.ones(p)]),
    ][rng.integers(4)]
    E = np.eye(p)[: rng.choice([0, 0, 1])]
    return {"C": C, "d": d, "E": E, "f": E @ line}


def _with_gaps(rng, case):
    """Some points are repeated, and others left out or weightless."""
    if rng.random() < 0.6:
        return case
    rows = np.sort(rng.integers(len(case.y), size=len(case.y)))
    y = case.y[rows] + rng.integers(2, size=len(rows))
    return replace(case, X=case.X[rows], y=y, weights=rng.integers(0, 4, len(rows)) / 2)


def shaped_trend(rng):
    n = rng.integers(60, 110)
    x = np.cumsum(rng.choice([1, 2], n)) if rng.random() < 0.5 else np.arange(n)
    case = replace(_series(rng, n, rng.integers(2, 5)), **_shape(rng, n, x))
    return _with_gaps(rng, case)


def network(rng):
    n = rng.integers(5, 90)
    ends = rng.integers(n, size=(2, rng.integers(1, 3 * n)))
    edges = (np.eye(n)[ends[0]] - np.eye(n)[ends[1]]) * rng.choice([0.3, 1, 2], (ends.shape[1], 1))
    case = replace(_series(rng, n, 1), D=np.vstack([edges, 0.2 * np.eye(n)[: rng.choice([0, n])]]))
    if rng.random() < 0.5:
        case = replace(case, **_shape(rng, n, np.arange(n)))
    return _with_gaps(rng, case)


def surface(rng):
    side = rng.integers(8, 11)
    bends, same = difference_matrix(side, 2), np.eye(side)
    D = np.vstack([np.kron(bends, same), np.kron(same, bends)])
    return replace(_series(rng, side**2, 1), D=D)


def fixed_effects(rng):
    """All levels are kept, so the columns are collinear."""
    n = rng.integers(100, 700)
    case = _plain(rng, n, rng.integers(1, 3))
    factors = [np.eye(size)[rng.integers(size, size=n)] for size in (4, rng.integers(65, 80))]
    X = np.hstack([case.X[:, rng.integers(2) :], *factors])
    return _maybe_rounded(rng, Case(X, case.y, case.tau, np.eye(X.shape[1])[: rng.choice([3, 99])]))


def many_inequalities(rng):
    case = many_free_columns(rng)
    C = rng.normal(size=(rng.integers(5, 100), case.X.shape[1]))
    E = C[: rng.integers(2)] + 1
    return replace(case, C=C, d=np.full(len(C), -1.0), E=E, f=np.zeros(len(E)))


def long_fusion(rng):
    p = rng.integers(410, 450)
    return replace(_plain(rng, rng.integers(8, 25), p), D=difference_matrix(p))


def spline_on_counts(rng):
    """Where the counts are all zero, the fit fades out exponentially among tied rows."""
    x, knots = rng.random(150), np.r_[0, 0, 0, np.linspace(0, 1, rng.integers(6, 18)), 1, 1, 1]
    X = BSpline.design_matrix(x, knots, 3).toarray()
    y, p = rng.poisson(np.exp(4 * x - 3)).astype(float), X.shape[1]
    D = difference_matrix(p, rng.integers(1, 4))
    case = Case(X, y, rng.choice([0.25, 0.5, 0.9]), D, intercept=False)
    return replace(case, C=np.eye(p), d=np.zeros(p)) if rng.random() < 0.3 else case


def spline_with_intercept(rng):
    """The basis sums to 1, and so repeats the intercept, but only up to rounding."""
    p = rng.choice([10, 25, 70])
    x, knots = rng.random(5 * p), np.r_[0, 0, 0, np.linspace(0, 1, p - 2), 1, 1, 1]
    X, y = BSpline.design_matrix(x, knots, 3).toarray(), 3 * x + rng.normal(size=len(x))
    C = difference_matrix(p, rng.integers(3))[: rng.choice([0, p])]
    D = difference_matrix(p, rng.integers(1, 3))
    return _maybe_rounded(rng, Case(X, y, rng.choice([0.1, 0.5]), D, C, np.zeros(len(C))))


def mixed(rng):
    return _mixed(rng)


# HiGHS can judge the first and the last group; the middle one needs exact arithmetic.
DEGENERATE = [
    mixed,
    constant_response,
    mostly_zeros,
    exactly_linear,
    resample,
    whole_number_of_rows,
    tiny_shape,
    empty_parts,
    extreme_level,
    equality_as_inequalities,
    one_feasible_point,
    simplex,
]
BADLY_SCALED = [
    response_units,
    column_units,
    coupled_units,
    unix_times,
    wide_weights,
    huge_outlier,
    huge_row,
    raw_polynomial,
    nearly_collinear,
]
# Large enough for the row and column screens, the splines and the sparse factorisations.
LARGE = [
    trend,
    monotone_trend,
    tall,
    wide,
    many_free_columns,
    tall_sparse,
    sparse_design,
    grid_graph,
    shaped_trend,
    network,
    surface,
    fixed_effects,
    many_inequalities,
    long_fusion,
    spline_on_counts,
]
