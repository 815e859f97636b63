"""The mean check loss of some rows at every segment of a path."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from .._csr import Csr, Floats, Indices
from .._input.problem import Problem
from .._results.path import Path
from .._stopping import check_not_stopped
from .chunks import slices

_ENTRIES_PER_CHUNK = 1 << 19
_SEGMENTS_PER_CHUNK = 256
_MOST_CANCELLED = 100
# Up to this fraction of the columns, copying those that a chunk uses beats a pass over all.
_FEW_COLUMNS = 1 / 16


def held_out_loss(
    path: Path, problem: Problem, rows: Indices, lams: Floats | None = None
) -> Floats:
    """At each of some falling lambdas, or by default at each segment."""
    held_out, loss = _HeldOut(problem, rows), np.empty(len(path) if lams is None else len(lams))
    step = min(1 + _ENTRIES_PER_CHUNK // max(problem.design.columns, 1), _SEGMENTS_PER_CHUNK)
    for start in range(0, len(loss), step):
        check_not_stopped()
        part = np.arange(start, min(start + step, len(loss)))
        if lams is None:
            loss[part] = held_out.loss(path.intercept[part], path._coefficients(part))
        else:
            loss[part] = held_out.loss(*path._evaluate(lams[part]))
    return loss


class _HeldOut:
    """The held-out rows, of which only the columns in use are read while those are few."""

    def __init__(self, problem: Problem, rows: Indices) -> None:
        self._matrix, self._rows = problem.design.matrix, rows
        weights = problem.row_weights()[rows]
        self._y, self._tau = problem.arrays.y[rows], problem.arrays.levels()[rows]
        self._weights = weights / weights.sum()  # they sum to 1, so every loss below is a mean

    @cached_property
    def _all_columns(self) -> _Rows:
        matrix: Any = self._matrix
        X = matrix.take(self._rows).to_scipy() if isinstance(matrix, Csr) else matrix[self._rows]
        return _Rows(X, self._y, self._weights, self._tau)

    def loss(self, intercepts: Floats, coefs: Floats) -> Floats:
        """The mean loss under each row of ``coefs``."""
        if self._matrix is None:
            return _loss(coefs[:, self._rows] - self._y, self._weights, self._tau)
        if isinstance(self._matrix, np.ndarray):
            used = np.flatnonzero(coefs.any(axis=0))
            if len(used) < _FEW_COLUMNS * coefs.shape[1]:
                X = self._matrix[np.ix_(self._rows, used)]
                return _Rows(X, self._y, self._weights, self._tau).loss(intercepts, coefs[:, used])
        return self._all_columns.loss(intercepts, coefs)


def _loss(excess: Floats, weights: Floats, tau: Floats) -> Floats:
    """Overwrites ``excess``, the predictions less y. rho_tau(-e) is max(e, 0) - tau e."""
    signed = excess @ (tau * weights)
    return np.asarray(np.maximum(excess, 0.0, out=excess) @ weights - signed)


class _Rows:
    """Over nearby segments most rows keep their side of the fit, where the loss is linear.

    So the residuals are formed for one segment. By the Cauchy-Schwarz inequality, another moves a
    row's prediction by at most the row's ``reach`` times the length of the change in the scaled
    coefficients. The rows that are farther than that from the fit are summed into one gradient,
    and only the others are evaluated at every segment.
    """

    def __init__(self, X: Any, y: Floats, weights: Floats, tau: Floats) -> None:
        X = X.astype(np.float64, copy=False)
        self.X, self.y, self.weights, self.tau = X, y, weights, tau
        sizes = abs(X)
        means = sizes.T @ np.full(len(y), 1 / len(y))
        self.scales = np.where(means > 0, means, 1.0)
        self.reach = np.sqrt((sizes * (1 / self.scales)) ** 2 @ np.ones(len(self.scales)))

    def loss(self, intercepts: Floats, coefs: Floats) -> Floats:
        middle, sizes = len(coefs) // 2, np.abs(intercepts) + np.abs(coefs) @ self.scales
        if sizes[middle] > _MOST_CANCELLED * sizes.min():  # its rounding would swamp the others
            middle = int(sizes.argmin())
        excess = self.X @ coefs[middle] + intercepts[middle] - self.y
        shifts, moves = intercepts - intercepts[middle], coefs - coefs[middle]
        used = np.flatnonzero(moves.any(axis=0))
        moves = moves[:, used]
        radius = np.linalg.norm(moves * self.scales[used], axis=1).max()
        is_far = np.abs(excess) > np.abs(shifts).max() + radius * self.reach

        slopes = is_far * self.weights * ((excess > 0) - self.tau)
        loss: Floats = slopes @ excess + shifts * slopes.sum() + moves @ (slopes @ self.X)[used]
        near = np.flatnonzero(~is_far)
        for part in slices(len(near), len(coefs)):
            check_not_stopped()
            rows = near[part]
            changes = moves @ self.X[rows][:, used].T
            changes += shifts[:, None]
            changes += excess[rows]
            loss += _loss(changes, self.weights[rows], self.tau[rows])
        return loss
