"""Whether a direction that costs nothing separates the classes, so that there is no minimum."""

from __future__ import annotations

import math

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._errors import UnboundedError
from .._input.problem import Arrays, Problem
from .._quantile.solve import solve

# Margins on the wrong side that sum to this fraction of the mean margin are taken for rounding.
_OVERLAP = 1e-11


def _held_columns(rows: Csr) -> Indices:
    """The columns that some row with one entry holds."""
    return np.unique(rows.indices[rows.indptr[:-1][rows.row_lengths() == 1]]).astype(np.int64)


def costless_rows(problem: Problem) -> Csr:
    """D, and the further unit rows that must be zero too for the ridge to be."""
    D, ridge = problem.penalty_rows(), problem.arrays.ridge
    ridged = np.setdiff1d(np.flatnonzero([] if ridge is None else ridge), _held_columns(D))
    return _csr.stack([D, _csr.diagonal(np.ones(D.columns)).take(ridged)], D.columns)


def check_not_separated(problem: Problem, is_penalised: bool) -> None:
    """Raises ``UnboundedError`` if the loss has no minimum, at a positive lambda or else at 0."""
    if _is_separated(problem, is_penalised):
        raise separation_error(is_penalised)


def separation_error(is_penalised: bool) -> UnboundedError:
    if is_penalised:
        return UnboundedError(
            "the logistic loss has no minimum at any lambda: the classes are separable, wholly or "
            "in some rows, along a direction that the penalty leaves free; penalise or bound "
            "those coefficients too"
        )
    return UnboundedError(
        "the logistic loss has no minimum at lambda = 0: the classes are separable, wholly or in "
        "some rows, so the coefficients would grow without end; pass a positive lam, or bound them"
    )


def _is_separated(problem: Problem, is_penalised: bool) -> bool:
    """A separating direction has no negative margin y f, and can be scaled to a mean margin of 1.

    That is a zero hinge loss, which is a check loss with the levels 0 and 1. The mean margin is the
    fitted value of one further row.
    """
    arrays, columns = problem.arrays, problem.design.columns
    held = [] if arrays.E is None else [arrays.E]
    if is_penalised:
        held.append(costless_rows(problem))
    E = _csr.stack(held, columns)
    if len(_held_columns(E)) == columns:
        return False
    is_counted = problem.row_weights() > 0
    X, C = _with_mean_margin(problem, is_counted), arrays.C or _csr.stack([], columns)
    if isinstance(X, np.ndarray) and columns > len(X) and not C.shape[0] + E.shape[0]:
        X = _spanning_columns(X)
    columns = X.shape[1]
    cone = Arrays(
        X,
        np.r_[np.zeros(len(arrays.y)), 1.0],
        np.r_[is_counted, 1.0],
        arrays.fit_intercept,
        math.nan,
        _csr.stack([], columns)._replace(columns=columns),
        C._replace(columns=columns),
        np.zeros(C.shape[0]),
        E._replace(columns=columns),
        np.zeros(E.shape[0]),
        arrays.trend_points if C.shape[0] + E.shape[0] else None,
        row_tau=np.r_[arrays.y > 0, 1.0],
    )
    # The dual objective is that row's multiplier. Unlike the loss, it is not spoiled by the
    # rounding of large coefficients.
    solution = solve(problem._replace(arrays=cone, shared=None), 0.0)
    return bool(solution.observation_multipliers[-1] <= _OVERLAP)


def _spanning_columns(X: Floats) -> Floats:
    """As many columns as X has rows, with the span of all. The others would only cost time."""
    from scipy.linalg import qr

    sizes = np.abs(X).max(axis=0)
    order = qr(X / np.where(sizes > 0, sizes, 1.0), mode="r", pivoting=True)[1]
    return X[:, order[: len(X)]]


def _with_mean_margin(
    problem: Problem, is_counted: np.ndarray[tuple[int], np.dtype[np.bool_]]
) -> Floats | Csr:
    """X, and below it the row whose fitted value is a mean of the margins with positive weights."""
    X, signs = problem.arrays.X, problem.arrays.y * is_counted
    # The signed weights sum to 1, so that the intercept enters this row as it does the others.
    shares = 2 * (signs > 0) / (np.sum(signs > 0) or 1) - (signs < 0) / (np.sum(signs < 0) or 1)
    if isinstance(X, np.ndarray):
        # Taking a row off first keeps a constant column exactly constant.
        origin = X[is_counted.argmax()].astype(float) * problem.arrays.fit_intercept
        return np.vstack([X, shares @ (X - origin) + origin])
    X = X or _csr.diagonal(np.ones(len(signs)))
    mean = np.asarray(X.to_scipy().T @ shares)
    return _csr.stack([X, _csr.from_matrix(mean[None])], X.columns)
