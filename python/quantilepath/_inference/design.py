"""The design as inference sees it: weighted, and reduced to the directions that can move."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._csr import Csr, Floats, Indices
from .._input.problem import Problem
from .._statistics import chunks

_NEGLIGIBLE = 1e-10


class FreeDesign(NamedTuple):
    """``[1 X]`` over the directions that the equalities leave free."""

    rows: Indices  # those of positive weight
    weights: Floats  # of those rows
    X: Any  # an array, or a sparse one
    has_intercept: bool
    directions: Floats  # a row per term, the intercept first
    scales: Floats  # the size of each term's column

    @classmethod
    def of(cls, problem: Problem) -> FreeDesign:
        X, has_intercept, E = (
            problem.design.matrix,
            problem.model.has_intercept,
            problem.dense_equalities(),
        )
        assert X is not None
        rows = np.flatnonzero(problem.row_weights())
        weights, terms = problem.row_weights()[rows], X.shape[1] + has_intercept
        matrix = X.to_scipy() if isinstance(X, Csr) else X
        whole = cls(rows, weights, matrix, has_intercept, np.eye(terms), np.ones(terms))
        scales = chunks.column_norms(whole._terms(np.ones(len(rows))), terms)
        directions = np.eye(terms)
        if len(E):
            equalities = np.pad(E, [(0, 0), (int(has_intercept), 0)]) / scales
            lengths = np.linalg.norm(equalities, axis=1, keepdims=True)
            directions = linalg.null_space(equalities / np.where(lengths > 0, lengths, 1.0))
            directions[np.abs(directions).max(axis=1, initial=0.0) < _NEGLIGIBLE] = 0.0
        directions /= scales[:, None]
        return whole._replace(directions=directions, scales=scales)

    @property
    def rank(self) -> int:
        return int(self.directions.shape[1])

    @property
    def is_free(self) -> np.ndarray[Any, np.dtype[np.bool_]]:
        """For each term, whether the equalities let it move."""
        return np.asarray(self.directions.any(axis=1))

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights) > 0)

    def spans_constant(self) -> bool:
        ones = np.ones(len(self.rows))
        return self.has_intercept or bool(np.allclose(self.least_squares(ones, ones), 1.0))

    def times(self, terms: Floats, part: slice | Indices = slice(None)) -> Floats:
        """``[1 X] @ terms`` on the rows of positive weight, or on a part of them."""
        coef = terms[int(self.has_intercept) :]
        if len(self.rows) == self.X.shape[0]:
            product = self.X[part] @ coef
        else:
            product = self.X[self.rows[part]] @ coef
        return np.asarray(product + terms[0] if self.has_intercept else product)

    def least_squares(self, values: Floats, precisions: Floats) -> Floats:
        """The fitted values of a regression on ``[1 X]``, in which the weights play no part."""
        padded = np.zeros(self.X.shape[0])
        padded[self.rows] = values * precisions
        moments = np.concatenate([[padded.sum()] * self.has_intercept, padded @ self.X])
        whitening = self.whitening(self.root(np.sqrt(precisions) / self.weights))
        return self.times(whitening @ (moments @ whitening))

    def _terms(self, factors: Floats) -> Iterator[Floats]:
        """Chunks of the weighted rows of ``[1 X]``, each row times its factor."""
        for part in chunks.slices(len(self.rows), len(self.scales)):
            block = chunks.dense(self.X[self.rows[part]])
            if self.has_intercept:
                block = np.column_stack([np.ones(len(block)), block])
            yield block * (factors[part] * self.weights[part])[:, None]

    def _cluster_sums(self, factors: Floats, clusters: Indices) -> Iterator[Floats]:
        shape = int(clusters.max()) + 1, self.X.shape[0]
        members = sparse.csr_array((factors * self.weights, (clusters, self.rows)), shape=shape)
        for part in chunks.slices(shape[0], len(self.scales)):
            block = chunks.dense(members[part] @ self.X)
            yield np.c_[members[part].sum(axis=1), block] if self.has_intercept else block

    def root(self, factors: Floats, clusters: Indices | None = None) -> Floats:
        """R of the QR of the weighted rows times their factors, summed within any clusters."""
        blocks = self._terms(factors) if clusters is None else self._cluster_sums(factors, clusters)
        return chunks.triangle((b @ self.directions for b in blocks), self.rank)

    def whitening(self, root: Floats) -> Floats:
        """The matrix W, with a row per term, for which ``W W'`` inverts ``root' root``."""
        return np.asarray(self.directions @ np.linalg.inv(root))

    def inverse(self, root: Floats) -> Floats:
        """The inverse of ``root' root``, as a matrix over the terms."""
        whitening = self.whitening(root)
        return whitening @ whitening.T

    def unidentified(self, kept: Indices) -> Indices:
        """The terms that the kept rows do not determine."""
        factors = np.zeros(len(self.rows))
        factors[kept] = 1.0
        return self._moved_by(self.directions @ linalg.null_space(self.root(factors), _NEGLIGIBLE))

    def resting_on_one(self, clusters: Indices, root: Floats) -> Indices:
        """The terms that are no longer determined once some one cluster is left out.

        The fit makes that cluster's scores sum to zero, so their spread says nothing about these
        terms. ``root`` is that of the weighted rows.
        """
        whitening, leverages = self.whitening(root), np.empty(len(self.rows))
        for part in chunks.slices(len(self.rows), len(self.scales)):
            leverages[part] = np.square(self.times(whitening, part)).sum(axis=1)
        nearly_one = 1 - math.sqrt(_NEGLIGIBLE) / 100
        totals = np.bincount(clusters, leverages * self.weights**2)
        private = [np.empty((self.rank, 0))]
        for cluster in np.flatnonzero(totals > nearly_one):
            members = np.flatnonzero(clusters == cluster)
            # The whitened columns are orthonormal, so a direction in which one cluster's rows
            # have length 1 is zero in all other rows.
            block = self.times(whitening, members) * self.weights[members, None]
            _, lengths, axes = np.linalg.svd(block, full_matrices=False)
            private.append(axes[lengths > nearly_one].T)
        return self._moved_by(whitening @ np.hstack(private))

    def _moved_by(self, moves: Floats) -> Indices:
        sizes = np.abs(moves) * self.scales[:, None]
        is_moved = sizes > math.sqrt(_NEGLIGIBLE) * sizes.max(axis=0, initial=0.0)
        return np.flatnonzero(is_moved.any(axis=1))
