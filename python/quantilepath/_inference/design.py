"""The design as inference sees it: weighted, and reduced to the directions that can move."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._csr import Csr, Floats, Indices
from .._input.problem import Problem
from .._statistics import chunks
from .factors import Factors

if TYPE_CHECKING:
    from .absorption import Absorption

_NEGLIGIBLE = 1e-10
# A Gram matrix, scaled to a unit diagonal, loses under half the digits up to this condition number.
_GRAM_CONDITION = 1e6
_CACHED_ENTRIES = 1 << 15


class PrivateDirections(NamedTuple):
    """Moves of the terms that change the fit in one group of rows alone.

    The fit makes that group's scores sum to zero along such a move, so their spread says nothing
    about the terms that it moves.
    """

    groups: Indices  # for each direction
    moves: np.ndarray[Any, np.dtype[np.bool_]]  # whether each term (row) moves in each direction

    @property
    def terms(self) -> Indices:
        """Those that are no longer determined once some one group is left out."""
        return np.flatnonzero(self.moves.any(axis=1))


class FreeDesign(NamedTuple):
    """``[1 X]`` on the rows of positive weight, over the directions that equalities leave free.

    With absorbed factors, X is what remains of the user's after a projection on them.
    """

    rows: Indices
    weights: Floats
    X: Any  # an array, or a sparse one
    has_intercept: bool
    directions: Floats  # a row per term, the intercept first
    scales: Floats  # the size of each term's column
    factors: Factors | None
    gram: Floats | None  # of the weighted rows, if it is at hand

    @classmethod
    def of(cls, problem: Problem, absorption: Absorption | None = None) -> FreeDesign:
        weights, has_intercept = problem.row_weights(), problem.model.has_intercept
        rows = np.flatnonzero(weights > 0)
        X: Any = absorption.within if absorption else problem.design.matrix
        X = X.to_scipy() if isinstance(X, Csr) else X
        X, weights = (X if X.shape[0] == len(rows) else X[rows]), weights[rows]
        gram = _gram(X, has_intercept, weights)
        scales, directions = (
            np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1.0)),
            np.eye(len(gram)),
        )
        if (E := problem.arrays.E) is not None and E.shape[0]:
            own = E.to_scipy()[:, : X.shape[1]]
            dense = own[np.diff(own.indptr) > 0].toarray()
            equalities = np.pad(dense, [(0, 0), (int(has_intercept), 0)]) / scales
            if len(equalities):
                lengths = np.linalg.norm(equalities, axis=1, keepdims=True)
                directions = linalg.null_space(equalities / lengths)
                directions[np.abs(directions).max(axis=1, initial=0.0) < _NEGLIGIBLE] = 0.0
        factors = absorption.factors if absorption else None
        directions /= scales[:, None]
        return cls(rows, weights, X, has_intercept, directions, scales, factors, gram)

    @property
    def terms(self) -> int:
        return len(self.scales)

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

    def on_rows(self, values: Floats) -> Floats:
        """The entries, of a vector over all rows, that have positive weight."""
        return values if len(values) == len(self.rows) else values[self.rows]

    def spans_constant(self) -> bool:
        if self.has_intercept or self.factors:
            return True
        ones = np.ones(len(self.rows))
        return bool(np.allclose(self.least_squares(ones, ones), 1.0))

    def times(self, terms: Floats, part: slice | Indices | None = None) -> Floats:
        """``[1 X] @ terms``, on all rows or on a part of them."""
        product = (self.X if part is None else self.X[part]) @ terms[int(self.has_intercept) :]
        return np.asarray(product + terms[0] if self.has_intercept else product)

    def projected(self, precisions: Floats) -> FreeDesign:
        """The design in which any factors are projected out under these precisions."""
        if not self.factors:
            return self
        return self._replace(X=self.factors.removed_from(self.X, precisions), gram=None)

    def least_squares(self, values: Floats, precisions: Floats) -> Floats:
        """The fitted values of a regression on the terms and factors, without the weights."""
        design = self.projected(precisions)
        rest = self.factors.removed_from(values, precisions) if self.factors else values
        return values - rest + design.times(design.regression(rest, precisions))

    def regression(self, values: Floats, precisions: Floats) -> Floats:
        """The coefficients of a regression on the terms alone, without the weights."""
        products = values * precisions
        moments = np.concatenate([[products.sum()] * self.has_intercept, products @ self.X])
        whitening = self.whitening(self.root(np.sqrt(precisions) / self.weights))
        return np.asarray(whitening @ (moments @ whitening))

    def blocks(self, factors: Floats | float, clusters: Indices | None = None) -> Iterator[Floats]:
        """Chunks of the weighted rows, each times its factor and summed within any clusters."""
        factors = factors * self.weights
        X, totals = self.X, factors
        if clusters is not None:
            members = sparse.csr_array((factors, (clusters, np.arange(len(clusters)))))
            X, totals = members @ X, members.sum(axis=1)
        for part in chunks.slices(X.shape[0], self.terms, _CACHED_ENTRIES):
            block = chunks.dense(X[part]) * (factors[part, None] if clusters is None else 1.0)
            yield np.column_stack([totals[part], block]) if self.has_intercept else block

    def root(self, factors: Floats | float = 1.0, clusters: Indices | None = None) -> Floats:
        """R of the QR of ``blocks``; from their Gram matrix, if that is well conditioned."""
        if clusters is not None:
            gram: Any = sum(block.T @ block for block in self.blocks(factors, clusters))
        elif self.gram is not None and isinstance(factors, float):
            gram = factors**2 * self.gram
        else:
            gram = _gram(self.X, self.has_intercept, factors * self.weights)
        gram = self.directions.T @ gram @ self.directions
        if self.rank and (sizes := np.sqrt(np.abs(np.diag(gram)))).min() > 0:
            spectrum = np.linalg.eigvalsh(gram / np.outer(sizes, sizes))
            if spectrum[0] * _GRAM_CONDITION > max(spectrum[-1], (sizes.max() / sizes.min()) ** 2):
                return np.asarray(np.linalg.cholesky(gram).T)
        blocks = (block @ self.directions for block in self.blocks(factors, clusters))
        return chunks.triangle(blocks, self.rank)

    def whitening(self, root: Floats) -> Floats:
        """The matrix W, with a row per term, for which ``W W'`` inverts ``root' root``."""
        return np.asarray(self.directions @ np.linalg.inv(root))

    def inverse(self, root: Floats) -> Floats:
        """The inverse of ``root' root``, as a matrix over the terms."""
        whitening = self.whitening(root)
        return whitening @ whitening.T

    def unidentified(self, kept: Indices) -> Indices:
        """The terms that the kept rows do not determine."""
        is_kept = np.zeros(len(self.rows))
        is_kept[kept] = 1.0
        root = self.projected(is_kept * self.weights**2).root(is_kept)
        _, sizes, axes = np.linalg.svd(root)
        # A projection on factors is accurate to fewer digits than the data are.
        least = math.sqrt(_NEGLIGIBLE) / 100 if self.factors else _NEGLIGIBLE
        flat = axes[np.count_nonzero(sizes > least) :].T
        return np.flatnonzero(self._moves(self.directions @ flat).any(axis=1))

    def private_directions(self, groups: Indices, root: Floats) -> PrivateDirections:
        """``root`` is that of the weighted rows."""
        whitening, leverages = self.whitening(root), np.empty(len(self.rows))
        for part in chunks.slices(len(self.rows), self.terms):
            leverages[part] = np.square(self.times(whitening, part)).sum(axis=1)
        nearly_one = 1 - math.sqrt(_NEGLIGIBLE) / 100
        totals = np.bincount(groups, leverages * self.weights**2)
        private, owners = [np.empty((self.rank, 0))], []
        for group in np.flatnonzero(totals > nearly_one):
            members = np.flatnonzero(groups == group)
            # The whitened columns are orthonormal, so a direction in which one group's rows
            # have length 1 is zero in all other rows.
            block = self.times(whitening, members) * self.weights[members, None]
            _, lengths, axes = np.linalg.svd(block, full_matrices=False)
            private.append(axes[lengths > nearly_one].T)
            owners += [group] * private[-1].shape[1]
        moves = self._moves(whitening @ np.hstack(private))
        return PrivateDirections(np.array(owners, dtype=np.int64), moves)

    def _moves(self, directions: Floats) -> np.ndarray[Any, np.dtype[np.bool_]]:
        sizes = np.abs(directions) * self.scales[:, None]
        return np.asarray(sizes > math.sqrt(_NEGLIGIBLE) * sizes.max(axis=0, initial=0.0))


def _gram(X: Any, has_intercept: bool, factors: Floats) -> Floats:
    """That of ``[1 X]``, with each row times its factor."""
    gram, is_plain = np.zeros((X.shape[1] + 1,) * 2), factors.min() == factors.max() == 1
    parts = chunks.slices(len(factors), X.shape[1], _CACHED_ENTRIES)
    for part in parts if isinstance(X, np.ndarray) else [slice(None)]:
        rows = X[part] if is_plain else X[part] * factors[part, None]
        gram[1:, 1:] += chunks.dense(rows.T @ rows)
        gram[0, 1:] += factors[part] @ rows
    gram[0, 0], gram[1:, 0] = factors @ factors, gram[0, 1:]
    return gram if has_intercept else gram[1:, 1:]
