"""The checked design matrix, and what penalties and constraints need to know of it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats
from .formula import Formula
from .frames import Labels, index_labels


class Design(NamedTuple):
    matrix: Floats | Csr | None  # None is the identity
    rows: int
    columns: int
    feature_names: tuple[str, ...] | None
    weights: Floats | None
    # Labels of the coefficients that are no feature names: a frame's default numbering, or for the
    # identity design the pandas index of y, which is long and so read only on demand.
    other_labels: Any = None
    formula: Formula | None = None

    def labels(self) -> Labels | None:
        """What labelled penalties and constraints are matched to."""
        labels = self.feature_names or self.other_labels
        return labels if isinstance(labels, (tuple, range, type(None))) else index_labels(labels)

    def labels_owner(self) -> str:
        return "y's rows" if self.matrix is None and not self.feature_names else "X's columns"

    def standard_deviations(self) -> Floats:
        """Of each column, weighted, with ddof 0."""
        with np.errstate(invalid="ignore", divide="ignore"):
            matrix, shares = self._rows_and_shares()
            mean, _ = _moments(matrix, shares, np.zeros(self.columns))
            drift, square = _moments(matrix, shares, mean)
            deviations = np.sqrt(square - drift**2)
        # A constant column leaves only rounding. Bad data leaves NaN, and the core refuses it.
        return np.where(deviations > np.finfo(np.float64).eps * np.abs(mean), deviations, 0.0)

    def root_mean_squares(self) -> Floats:
        """Of each column, weighted. Bad data gives 0, and the core refuses it."""
        with np.errstate(invalid="ignore", divide="ignore"):
            roots = np.sqrt(_moments(*self._rows_and_shares(), np.zeros(self.columns))[1])
        return np.where(np.isnan(roots), 0.0, roots)

    def _rows_and_shares(self) -> tuple[Floats | Csr, Floats]:
        matrix = _csr.diagonal(np.ones(self.rows)) if self.matrix is None else self.matrix
        weights = np.ones(self.rows) if self.weights is None else self.weights
        return matrix, weights / weights.sum()


def _moments(matrix: Floats | Csr, shares: Floats, centre: Floats) -> Floats:
    """The first two moments of each column about ``centre``, with no copy of the matrix."""
    moments = np.zeros((2, len(centre)))
    if isinstance(matrix, Csr):
        entry_shares = shares[matrix.entry_rows()]

        def column_sums(values: Floats) -> Floats:
            return np.asarray(np.bincount(matrix.indices, values, len(centre)), dtype=np.float64)

        # The share of the implicit zeros has to be exactly 0 in a full column.
        full = column_sums(np.sign(entry_shares)) == np.count_nonzero(shares)
        zero_share = np.where(full, 0.0, 1 - column_sums(entry_shares))
        centred = matrix.data - centre[matrix.indices]
        for power in (1, 2):
            stored = column_sums(entry_shares * centred**power)
            moments[power - 1] = stored + zero_share * (-centre) ** power
        return moments
    for rows, columns in _csr.tiles(*matrix.shape):
        centred = matrix[rows, columns].astype(np.float64)
        centred -= centre[columns]
        moments[0, columns] += shares[rows] @ centred
        moments[1, columns] += shares[rows] @ np.square(centred, out=centred)
    return moments
