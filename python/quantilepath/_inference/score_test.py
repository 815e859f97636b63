"""The rank-score test of adding one column to a fitted model, for a block of such columns.

With rank scores ``psi`` and an orthonormal basis Q of the model's columns, a column g has the
statistic ``g' psi / sqrt(tau (1 - tau) (g'g - |Q'g|^2))``. Under weights, Q and g are those of the
weighted rows. So one matrix product and one sum of squares serve all levels.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._csr import Floats, Indices
from .._statistics import chunks
from .._stopping import check_not_stopped
from .candidates import Block

# A tile of this many entries stays in the processor's cache between its conversion and its uses.
_TILE_ENTRIES = 1 << 17
_TILE_ROWS = {"C": 512, "F": 8192}
# Sums of whole numbers are exact in single precision below this.
_EXACT_SUM = 2.0**24
# A column is done again, with its residuals formed, if they hold less than this share of its sum of
# squares; or in single precision, of that about its mean.
_LEAST_SHARE = 1e-4
_LEAST_SHARE_IN_SINGLE = 0.7
_UNDERFLOW = 1e-280
# The model repeats a column whose residuals are below this share of its length.
_REPEATED = 1e-11


class ScoreTest:
    """``rows`` are those of the candidates, of which there are ``total``, that the model uses.

    ``basis`` and ``scores`` have a row for each of them, and ``scores`` a column per level. Any
    intercept's column comes first in the basis.
    """

    def __init__(
        self,
        rows: Indices,
        total: int,
        weights: Floats,
        basis: Floats,
        scores: Floats,
        taus: Floats,
    ) -> None:
        self._rows, self._total, self._weights = rows, total, weights / weights.max()
        self._basis, self._scores, self._taus = basis, scores, taus

    def __call__(self, block: Block) -> Floats:
        """A row of normal statistics per level; NaN for a column that the model repeats."""
        values = block.values()
        is_small = isinstance(values, np.ndarray) and values.dtype.itemsize == 1
        is_accurate: Any = False
        with np.errstate(invalid="ignore", over="ignore"):
            if is_small and self._weights.min() == 1:
                sums, squares, is_accurate = self._in_single_precision(values)
            if np.mean(is_accurate) < 0.8:  # forming so many columns' residuals would take longer
                sums, squares, is_accurate = self._in_double_precision(values)
        doubtful = np.flatnonzero(~is_accurate)
        for part in chunks.slices(len(doubtful), 1, _TILE_ENTRIES * 2 // self._total):
            columns = doubtful[part]
            sums[:, columns], squares[columns] = self._by_residuals(values, columns, block.first)
        return np.asarray(sums / np.sqrt(np.outer(self._taus * (1 - self._taus), squares)))

    def _in_double_precision(self, values: Any) -> tuple[Floats, Floats, Any]:
        factors = np.hstack([self._scores, self._basis]) * self._weights[:, None]
        products, total = self._moments(values, factors, np.float64)
        sums, projections = np.split(products, [len(self._taus)])
        left = total - np.square(projections).sum(axis=0)
        return sums, left, left > _LEAST_SHARE * total + _UNDERFLOW

    def _in_single_precision(self, values: Any) -> tuple[Floats, Floats, Any]:
        """For bytes. Only the projection on the columns other than a constant one is rounded.

        A rank score is tau, less 1 for a row below the fit, except for the few rows on the fit. So
        the score is made of two sums of whole numbers, and of those rows in double precision.
        """
        is_below = self._scores < self._taus - 0.5
        rest = self._scores - (self._taus - is_below)
        on_fit = np.flatnonzero(np.abs(rest).max(axis=1) > 1e-14)
        has_constant = bool(self._basis.size) and np.ptp(self._basis[:, 0]) < 1e-13
        others = self._basis[:, int(has_constant) :]
        factors = np.column_stack([np.ones(len(others)), is_below, others])
        products, total = self._moments(values, factors, np.float32)
        plain, below, projections = np.split(products, [1, 1 + len(self._taus)])
        sums = self._taus[:, None] * plain - below + rest[on_fit].T @ values[self._rows[on_fit]]
        spread = total - has_constant * plain[0] ** 2 / len(self._rows)
        left = spread - np.square(projections).sum(axis=0)
        return sums, left, left > np.maximum(_LEAST_SHARE_IN_SINGLE * spread, _LEAST_SHARE * total)

    def _moments(self, values: Any, factors: Floats, kind: Any) -> tuple[Floats, Floats]:
        """``factors' values``, and the weighted sums of squares, or NaN where those lost digits."""
        left, squares = np.zeros((factors.shape[1], self._total), kind), np.zeros(self._total, kind)
        left[:, self._rows], squares[self._rows] = factors.T, self._weights**2
        if not isinstance(values, np.ndarray):
            return left @ values, squares @ values.power(2)
        order: Any = "F" if abs(values.strides[0]) < abs(values.strides[1]) else "C"
        height, count = min(_TILE_ROWS[order], self._total), values.shape[1]
        buffer = np.empty((height, _TILE_ENTRIES // height), kind, order)
        totals = np.zeros((len(left) + 1, count))
        strip = np.empty(totals.shape, kind)
        for top in range(0, self._total, height):
            check_not_stopped()
            rows = slice(top, top + height)
            own_factors, own_squares = np.ascontiguousarray(left[:, rows]), squares[rows]
            for start in range(0, count, buffer.shape[1]):
                columns = slice(start, start + buffer.shape[1])
                source = values[rows, columns]
                tile = buffer[: len(source), : source.shape[1]]
                tile[...] = source
                np.matmul(own_factors, tile, out=strip[:-1, columns])
                np.matmul(own_squares, np.square(tile, out=tile), out=strip[-1, columns])
            if kind is np.float32:
                strip[-1, strip[-1] >= _EXACT_SUM] = np.nan
            totals += strip
        return totals[:-1], totals[-1]

    def _by_residuals(self, values: Any, columns: Indices, first: int) -> tuple[Floats, Floats]:
        check_not_stopped()
        given = chunks.dense(values[:, columns])[self._rows].astype(np.float64)
        if len(faults := np.argwhere(~np.isfinite(given))):
            row, column = self._rows[faults[0, 0]], first + columns[faults[0, 1]]
            raise ValueError(
                f"candidates contains NaN or infinity at [{row}, {column}]; fill missing values "
                "in, for example with the column's mean"
            )
        sizes = np.abs(given).max(axis=0)
        residuals = given / np.where(sizes > 0, sizes, 1.0) * self._weights[:, None]
        total = np.square(residuals).sum(axis=0)
        residuals -= self._basis @ (self._basis.T @ residuals)
        left = np.square(residuals).sum(axis=0)
        return self._scores.T @ residuals, np.where(left > _REPEATED**2 * total, left, np.nan)
