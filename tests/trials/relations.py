"""Relations between the answers to two problems, which hold whatever the answers are."""

from dataclasses import replace

import numpy as np
from scipy import linalg

import quantilepath as qp
from cases import difference_matrix

from .designs import pick, through_text
from .judge import assert_no_worse, assert_same, judged, predictions
from .problem import Limit

# Among columns of unit length, one that is this far from the span of the others is really
# distinct, and one that is this near repeats them. In between, either reading is right.
_DISTINCT, _REPEATED = 1e-5, 1e-14


def _solver(problem, rng):
    """Solves and judges problems under one of the two losses, and says which."""
    if rng.random() < (0.95 if problem.smooths else 0.8):
        return lambda other: judged(other, other.fit()), False
    lam = problem.lam * problem.y_unit
    return lambda other: judged(other, other.squares_path().at(other.lam and lam), True), True


def idle_constraint(problem, rng):
    solve, squared = _solver(problem, rng)
    fit = solve(problem)
    coef, identity = fit.coef, np.eye(len(fit.coef))
    room = np.abs(coef) + np.abs(coef).mean() + (not coef.any())
    row = rng.normal(size=(1, len(coef)))
    bound = row @ coef - np.abs(row) @ room
    idle = [
        Limit(qp.Bounds(coef - room, coef + room), identity, coef - room, coef + room),
        Limit(qp.Inequality(row, bound), row, bound),
    ]
    # Between nearly tied x, a trend that rounds to zero can hide a slope that this would forbid.
    if coef.min() >= (problem.tolerance * problem.y_unit if problem.smooths else 0):
        idle += 2 * [Limit(qp.NonNegative(), identity)]
    limited = solve(replace(problem, limits=[*problem.limits, pick(rng, idle)]))
    assert_same(problem, limited.objective, fit.objective, "with an idle constraint", squared)


def free_column(problem, rng):
    solve, squared = _solver(problem, rng)
    wider = problem.with_free_column(rng.normal(size=len(problem.y)))
    found, narrow = solve(wider).objective, solve(problem).objective
    assert_no_worse(problem, found, narrow, "with a free column", squared)


def _distinct_columns(problem):
    """Columns that are clearly distinct, and whether all the others clearly repeat them."""
    X = problem.dense[problem.weights > 0]
    lengths = np.linalg.norm(X, axis=0)
    X = X / np.where(lengths, lengths, 1)
    if problem.intercept:
        X -= X.mean(axis=0)
    triangle, order = linalg.qr(X, mode="r", pivoting=True)
    distances = np.abs(np.diag(triangle))
    rank = np.count_nonzero(distances > _DISTINCT)
    return np.sort(order[:rank]), bool(np.all(distances[rank:] < _REPEATED))


def _derived_column(problem, X, rng):
    column = X[:, rng.integers(X.shape[1])]
    size = np.abs(column).max()
    sizes = np.abs(X).max(axis=0)
    derived = [
        column * 2.54,
        column / 86400,
        X[:, (sizes > size / 30) & (sizes < size * 30)].sum(1),
    ]
    if problem.intercept:
        amount = rng.lognormal(4, 1, len(X)).round(2) + 1
        derived += [1.8 * column + 3 * size, amount * 0.2 / amount]
    # A sum that cancels to rounding noise cannot be told from a column in small units.
    if np.abs(derived[2]).max() < size / 10:
        del derived[2]
    return through_text(pick(rng, derived)) if rng.random() < 0.2 else pick(rng, derived)


def redundant_column(problem, rng):
    """Leaves out the columns that repeat others or, if none does, adds one."""
    solve, squared = _solver(problem, rng)
    kept, is_clear = _distinct_columns(problem)
    if not len(kept):
        return
    narrow, wide = problem.unpenalised(problem.dense[:, kept]), problem.unpenalised()
    if len(kept) == problem.dense.shape[1]:
        derived = _derived_column(problem, narrow.dense, rng)
        wide = problem.unpenalised(np.insert(narrow.dense, rng.integers(len(kept) + 1), derived, 1))
    if wide.X is not None and rng.random() < 0.3:
        wide = replace(wide, penalty=[], D=wide.D[:0])
    expected, found = solve(narrow), solve(wide)
    compare = assert_same if is_clear else assert_no_worse
    compare(problem, found.loss, expected.loss, "with a redundant column", squared)
    # Only the squared loss has unique predictions.
    if is_clear and squared:
        change = predictions(wide, found) - predictions(narrow, expected)
        moved = np.abs(change[problem.weights > 0]).max() / np.abs(problem.y).max()
        assert moved <= 10 * problem.tolerance, f"predictions with a redundant column: {moved:.2g}"


def contradiction(problem, rng):
    """Rising coefficients cannot start at 1 and end just below it, however large y is."""
    p, unit = problem.dense.shape[1], 10.0 ** rng.integers(-3, 4)
    first, last = np.eye(p)[[0]], np.eye(p)[[-1]]
    limits = [
        Limit(qp.Monotone(), difference_matrix(p)),
        Limit(qp.Bounds(lower=unit, on=[0]), first),
        Limit(qp.Bounds(upper=unit * pick(rng, [0.9999, 0.999999]), on=[p - 1]), last),
    ]
    impossible = replace(problem, limits=limits)
    try:
        pick(rng, [impossible.fit, impossible.fit, impossible.path, impossible.squares_path])()
    except qp.InfeasibleError:
        return
    raise AssertionError("contradiction: no InfeasibleError")
