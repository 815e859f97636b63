"""Predictions that keep their digits where the terms of ``X @ coef + intercept`` cancel."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._csr import Csr, Floats, product

# Terms this much larger than their sum leave it with ten digits.
_CANCELLED = 1e6
_SAMPLED_ROWS = 8
_HALF_DIGITS = 26
_BLOCK_ENTRIES = 1 << 20


def fitted_values(matrix: Floats | Csr, intercepts: Floats, coefs: Floats) -> Floats:
    """A column for each row of ``coefs``."""
    values = product(matrix, coefs.T)
    values += intercepts
    if not values.size:
        return values
    sample = slice(None, None, -(-len(values) // _SAMPLED_ROWS))
    if isinstance(matrix, Csr):
        terms = np.abs(coefs).max(axis=1, initial=0) * np.abs(matrix.data).max(initial=0)
    else:
        terms = np.abs(coefs) @ np.abs(matrix[sample], dtype=np.float64).max(axis=0)
    least = terms / _CANCELLED
    is_cancelled = (values < least) & (values > -least) & (values != 0)
    if is_cancelled.any():
        fits = np.flatnonzero(is_cancelled.any(axis=0))
        # Where some terms cancel, an exact zero is in doubt too.
        rows = np.flatnonzero((np.abs(values[:, fits]) < least[fits]).any(axis=1))
        chosen = matrix.take(rows) if isinstance(matrix, Csr) else matrix[rows]
        values[np.ix_(rows, fits)] = _by_halves(chosen, intercepts[fits], coefs[fits])
    return values


def _by_halves(matrix: Floats | Csr, intercepts: Floats, coefs: Floats) -> Floats:
    """The same with eight more digits, by Ozaki's splitting of both factors.

    The leading halves are cut so that all their products are multiples of one power of two, and so
    add up without rounding.
    """
    if isinstance(matrix, Csr):
        sizes = np.zeros(matrix.columns)
        np.maximum.at(sizes, matrix.indices, np.abs(matrix.data))
    else:
        sizes = np.abs([matrix.min(axis=0), matrix.max(axis=0)], dtype=np.float64).max(axis=0)
    exponents = np.frexp(sizes)[1]
    leading = _leading_half(coefs, np.frexp(np.abs(coefs) @ sizes)[1][:, None] + 1 - exponents)

    def combine(high: Floats | Csr, low: Floats | Csr) -> Floats:
        rest = product(high, (coefs - leading).T) + product(low, coefs.T)
        return product(high, leading.T) + intercepts + rest

    if isinstance(matrix, Csr):
        high = _leading_half(matrix.data, exponents[matrix.indices])
        return combine(matrix._replace(data=high), matrix._replace(data=matrix.data - high))
    blocks = np.array_split(matrix, 1 + matrix.size // _BLOCK_ENTRIES)
    halves = (_leading_half(block.astype(np.float64), exponents) for block in blocks)
    return np.vstack(
        [combine(high, block - high) for block, high in zip(blocks, halves, strict=True)]
    )


def _leading_half(values: Floats, exponents: np.ndarray[Any, Any]) -> Floats:
    """The nearest multiples of ``2 ** (exponents - 26)``."""
    shifts = _HALF_DIGITS - exponents
    return np.asarray(np.ldexp(np.rint(np.ldexp(values, shifts)), -shifts))
