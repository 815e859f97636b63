"""Rows over the unknowns of each level, in the forms that the interior-point method multiplies."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
from scipy import sparse

from .._csr import Floats

_MOST_PRODUCTS = 1 << 19  # in a table of the products of each row's entries


class LevelRows(Protocol):
    """A matrix for each level. Every array has a first axis for the levels."""

    def times(self, x: Floats, out: Floats) -> None: ...

    def combination(self, factors: Floats) -> Floats: ...

    def grams(self, weights: Floats) -> Floats:
        """``matrix' diag(weights) matrix``."""

    def take(self, level: int, rows: Any) -> Floats: ...


class DenseRows:
    """``matrices`` is (levels, rows, terms)."""

    def __init__(self, matrices: Floats) -> None:
        self._matrices = matrices

    def times(self, x: Floats, out: Floats) -> None:
        np.matmul(self._matrices, x[:, :, None], out=out[:, :, None])

    def combination(self, factors: Floats) -> Floats:
        return np.asarray((factors[:, None] @ self._matrices)[:, 0])

    def grams(self, weights: Floats) -> Floats:
        terms = self._matrices.shape[-1]
        grams = np.empty((len(weights), terms, terms))
        for matrix, line, gram in zip(self._matrices, weights, grams, strict=True):
            scaled = matrix * np.sqrt(line)[:, None]
            np.matmul(scaled.T, scaled, out=gram)
        return grams

    def take(self, level: int, rows: Any) -> Floats:
        return np.asarray(self._matrices[level, rows])


class SharedRows(DenseRows):
    """One dense matrix for all levels, so that each operation is one matrix product."""

    def __init__(self, matrix: Floats, levels: int) -> None:
        super().__init__(np.broadcast_to(matrix, (levels, *matrix.shape)))
        self._matrix, self._products, terms = matrix, None, matrix.shape[1]
        if matrix.size * terms <= 2 * _MOST_PRODUCTS:
            first, second = np.triu_indices(terms)
            self._products = matrix[:, first] * matrix[:, second]
            self._places = np.empty((terms, terms), dtype=np.intp)
            self._places[first, second] = self._places[second, first] = np.arange(len(first))

    def times(self, x: Floats, out: Floats) -> None:
        np.matmul(x, self._matrix.T, out=out)

    def combination(self, factors: Floats) -> Floats:
        return factors @ self._matrix

    def grams(self, weights: Floats) -> Floats:
        if self._products is None:
            return super().grams(weights)
        return np.asarray((weights @ self._products)[:, self._places])


class SparseRows:
    """Sparse matrices, each times the dense ``directions``; that product is never formed."""

    def __init__(self, matrices: list[Any], directions: Floats) -> None:
        self._matrices, self._directions = matrices, directions
        transposed = {id(matrix): sparse.csr_array(matrix.T) for matrix in _distinct(matrices)}
        self._transposed = [transposed[id(matrix)] for matrix in matrices]

    def times(self, x: Floats, out: Floats) -> None:
        for level, terms in enumerate(x @ self._directions.T):
            out[level] = self._matrices[level] @ terms

    def combination(self, factors: Floats) -> Floats:
        sums = [matrix @ line for matrix, line in zip(self._transposed, factors, strict=True)]
        return np.asarray(np.array(sums) @ self._directions)

    def grams(self, weights: Floats) -> Floats:
        directions = self._directions
        grams = np.empty((len(weights), directions.shape[1], directions.shape[1]))
        for level, columns in enumerate(self._transposed):
            entries = (
                columns.data * weights[level, columns.indices],
                columns.indices,
                columns.indptr,
            )
            gram = sparse.csr_array(entries, shape=columns.shape) @ self._matrices[level]
            np.matmul(directions.T, gram @ directions, out=grams[level])
        return grams

    def take(self, level: int, rows: Any) -> Floats:
        return np.asarray(self._matrices[level][rows] @ self._directions)


def _distinct(matrices: list[Any]) -> list[Any]:
    return list({id(matrix): matrix for matrix in matrices}.values())
