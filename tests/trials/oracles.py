"""Independent answers for the campaign's problems, from HiGHS and from exact arithmetic."""

from fractions import Fraction
from types import SimpleNamespace

import numpy as np
from scipy import linalg, optimize

from rational import exact, exact_optimum

from .judge import assert_no_worse, assert_same, judged, violation
from .trends import divided_differences

# A rival whose terms exceed the response by more than this may be following rounding noise.
_MOST_CANCELLATION = 1e4


def inequalities(problem):
    """All the constraints as ``C @ coef >= d``."""
    C, d = [np.empty((0, problem.dense.shape[1]))], [[]]
    for _, rows, lower, upper in problem.limits:
        C += [rows, -rows]
        d += [np.broadcast_to(lower, len(rows)), -np.broadcast_to(upper, len(rows))]
    C, d = np.vstack(C), np.concatenate(d)
    return C[np.isfinite(d)], d[np.isfinite(d)]


def _falling_factorials(grid, order):
    """A basis of the trends on a grid: a polynomial's terms, then one for each row of D.

    D maps the first to zero and the others to unit vectors, so the penalty needs no differences.
    """
    polynomial = np.vander((grid - grid.mean()) / np.ptp(grid), order + 1)
    count = len(grid) - order - 1
    pieces = 1.0 * (grid[:, None] > grid[order : order + count])
    for degree in range(1, order + 1):
        pieces *= (grid[:, None] - grid[degree : degree + count]) / degree
    return np.hstack([polynomial, pieces])


def _parametrised(problem):
    """A basis for the coefficients, and the matrix of the penalty in that basis."""
    basis = np.eye(problem.dense.shape[1])
    if not problem.smooths:
        return basis, problem.D
    rows = []
    for smooth in problem.smooths:
        rows.append(np.eye(len(basis))[smooth.columns][smooth.order + 1 :])
        basis[smooth.columns, smooth.columns] = _falling_factorials(smooth.grid, smooth.order)
    return basis, np.vstack(rows)


def _has_blurred_shape(problem):
    """Whether a constraint compares values at nearly tied x, where rounding can hide a slope."""
    compares = any(np.count_nonzero(limit.rows[0]) > 1 for limit in problem.limits)
    return compares and any(np.diff(s.grid).min() < 1e-5 * np.ptp(s.grid) for s in problem.smooths)


def _highs_objective(problem):
    """The objective at the point that HiGHS finds, or infinity if that point is of no use.

    The value is recomputed from the point, so an inaccurate solve can only make it too high.
    """
    basis, D = _parametrised(problem)
    C, d = inequalities(problem)
    n, weights, unit = len(problem.y), problem.weights, problem.y_unit
    rows = np.vstack([problem.dense @ basis, problem.lam * D, C @ basis])
    rows = np.column_stack([rows, problem.intercept * (np.arange(len(rows)) < n)])
    scales = np.abs(rows[: n + len(D)]).max(axis=0)
    scales[scales == 0] = 1.0
    lower = np.r_[weights * (problem.tau - 1), -np.ones(len(D)), np.zeros(len(C))]
    upper = np.r_[weights * problem.tau, np.ones(len(D)), np.full(len(C), np.inf)]
    dual = optimize.linprog(
        -np.r_[problem.y, np.zeros(len(D)), d] / unit,
        A_eq=(rows / scales).T,
        b_eq=np.zeros(len(scales)),
        bounds=np.column_stack([lower, upper]),
        options={"maxiter": 10_000, "presolve": False},
    )
    if dual.status != 0:
        return np.inf
    point = -dual.eqlin.marginals * unit / scales
    cancels = (np.abs(rows[:n]) @ np.abs(point)).max() > _MOST_CANCELLATION * unit
    if cancels or _has_blurred_shape(problem) or violation(problem, basis @ point[:-1]) > 1e-15:
        return np.inf
    return problem.check_loss(rows[:n] @ point) + problem.lam * np.abs(D @ point[:-1]).sum()


def highs(problem, rng):
    found = judged(problem, problem.fit()).objective
    assert_no_worse(problem, found, _highs_objective(problem), "HiGHS")


def is_small_trend(problem):
    """Rounded bends state a slightly different constraint, so those have no one exact answer."""
    is_exact = all(np.isin(limit.rows, (-1, 0, 1)).all() for limit in problem.limits)
    return bool(problem.smooths) and problem.dense.shape[1] <= 14 and is_exact


def _exact_differences(smooth):
    """As ``Trend`` documents it: points that differ only by rounding are fused by heavy rows."""
    grid, order = smooth.grid, smooth.order
    is_tied = np.r_[False, np.diff(grid) <= 3 * np.spacing(grid[1:])] & (order > 0)
    columns = np.eye(len(grid), dtype=int)
    D = divided_differences(exact(grid[~is_tied]), order) @ columns[~is_tied]
    return np.vstack([D, 10**6 * np.abs(D).max() * np.diff(exact(columns), axis=0)[is_tied[1:]]])


def exact_arithmetic(problem, rng):
    """The optimum of a trend whose D is formed from x without rounding."""
    blocks = [_exact_differences(smooth) for smooth in problem.smooths]
    covariates = problem.dense.shape[1] - problem.smooths[-1].columns.stop
    D = linalg.block_diag(*blocks, np.empty((0, covariates), dtype=object))
    C, d = inequalities(problem)
    case = SimpleNamespace(
        **{name: getattr(problem, name) for name in ("y", "tau", "weights", "intercept")},
        **{"X": problem.dense, "D": D, "C": C, "d": d, "E": C[:0], "f": d[:0]},
    )
    expected = float(exact_optimum(case, Fraction(problem.lam)))
    compare = assert_no_worse if _has_blurred_shape(problem) else assert_same
    compare(problem, judged(problem, problem.fit()).objective, expected, "exact arithmetic")
