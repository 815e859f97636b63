"""Columns that only a ridge touches act through their span, which has at most n dimensions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._input.problem import Problem
from .._memory import check_fits_in_memory

_BYTES_PER_ENTRY = 32  # the block, LAPACK's copy of it, and the two factors


class Narrowing(NamedTuple):
    """A problem in which the principal axes of those columns stand in for them."""

    problem: Problem
    kept: Indices  # the user's position of each of its columns
    replaced: Indices  # the first ``len(axes)`` of these positions hold the axes
    axes: Floats  # orthonormal rows, over the coefficients times ``roots``
    roots: Floats  # of the ridge's weights

    def narrowed(self, coef: Floats) -> Floats:
        coef = coef.copy()
        coef[self.replaced[: len(self.axes)]] = self.axes @ (self.roots * coef[self.replaced])
        return coef[self.kept]

    def widened(self, narrow: Floats) -> Floats:
        coef = np.zeros(self.problem.model.columns)
        coef[self.kept] = narrow
        coef[self.replaced] = coef[self.replaced[: len(self.axes)]] @ self.axes / self.roots
        return coef


def narrowing(problem: Problem) -> Narrowing | None:
    """None unless there are more such columns than rows."""
    arrays, rows = problem.arrays, problem.design.rows
    if arrays.ridge is None or arrays.X is None or arrays.D is None:
        return None
    is_replaced = arrays.ridge > 0
    for matrix in filter(None, (arrays.D, arrays.C, arrays.E)):
        is_replaced[matrix.indices] = False
    replaced = np.flatnonzero(is_replaced)
    if len(replaced) <= rows:
        return None
    check_fits_in_memory(
        _BYTES_PER_ENTRY * rows * len(is_replaced),
        "a ridge on more columns than rows",
        "use ElasticNet, whose zeros cost nothing",
    )
    X, roots = _csr.to_dense(arrays.X), np.sqrt(arrays.ridge[replaced])
    if not np.isfinite(X).all():  # the core names the entry
        return None
    block = X[:, replaced] / roots
    axes, sizes, scores = np.linalg.svd(block.T, full_matrices=False)
    rank = max(int(np.sum(sizes > sizes[0] * np.finfo(np.float64).eps * np.sqrt(len(roots)))), 1)
    is_kept = ~is_replaced
    is_kept[replaced[:rank]] = True
    kept, places = np.flatnonzero(is_kept), np.cumsum(is_kept) - 1
    X, ridge = X[:, kept], arrays.ridge[kept]
    X[:, places[replaced[:rank]]] = scores[:rank].T * sizes[:rank]
    ridge[places[replaced[:rank]]] = 1.0

    def moved(matrix: Csr | None) -> Csr | None:
        return matrix and matrix.spread(places, len(kept))

    points = None if arrays.trend_points is None else arrays.trend_points[kept]
    arrays = arrays._replace(
        X=X,
        D=moved(arrays.D),
        C=moved(arrays.C),
        E=moved(arrays.E),
        trend_points=points,
        ridge=ridge,
    )
    return Narrowing(problem._replace(arrays=arrays), kept, replaced, axes.T[:rank], roots)
