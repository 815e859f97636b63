"""The mean check loss of some rows at every segment of a path."""

from __future__ import annotations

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


def held_out_loss(path: Path, problem: Problem, rows: Indices) -> Floats:
    matrix, y, shares = problem.design.matrix, problem.arrays.y[rows], problem.row_weights()[rows]
    shares /= shares.sum()
    design = None
    if matrix is not None:
        X = matrix.take(rows).to_scipy() if isinstance(matrix, Csr) else matrix[rows]
        design = _Rows(X, y, shares, path.tau)
    loss = np.empty(len(path))
    step = min(1 + _ENTRIES_PER_CHUNK // max(problem.design.columns, 1), _SEGMENTS_PER_CHUNK)
    for start in range(0, len(path), step):
        check_not_stopped()
        segments = np.arange(start, min(start + step, len(path)))
        coefs = path._coefficients(segments)
        if design is None:
            loss[segments] = _loss(coefs[:, rows] - y, shares, path.tau)
        else:
            loss[segments] = design.loss(path.intercept[segments], coefs)
    return loss


def _loss(excess: Floats, shares: Floats, tau: float) -> Floats:
    """Overwrites ``excess``, the predictions less y. rho_tau(-e) is max(e, 0) - tau e."""
    signed = excess @ shares
    return np.asarray(np.maximum(excess, 0.0, out=excess) @ shares - tau * signed)


class _Rows:
    """Over nearby segments most rows keep their side of the fit, where the loss is linear."""

    def __init__(self, X: Any, y: Floats, shares: Floats, tau: float) -> None:
        self.X, self.y, self.shares, self.tau = X, y, shares, tau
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

        slopes = is_far * self.shares * ((excess > 0) - self.tau)
        loss: Floats = slopes @ excess + shifts * slopes.sum() + moves @ (slopes @ self.X)[used]
        near = np.flatnonzero(~is_far)
        for part in slices(len(near), len(coefs)):
            check_not_stopped()
            rows = near[part]
            changes = moves @ self.X[rows][:, used].T
            changes += shifts[:, None]
            changes += excess[rows]
            loss += _loss(changes, self.shares[rows], self.tau)
        return loss
