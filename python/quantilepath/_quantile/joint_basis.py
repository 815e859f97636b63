"""Picks, among the rows that are zero at the joint optimum, independent ones that imply the rest.

Levels that touch make many more rows zero than there are unknowns, and the core would need a
degenerate pivot for each row too many. One sweep up the levels finds a basis. It carries along what
the rows chosen so far say about the current level alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import qr

from .._csr import Floats, Indices

_DEPENDENT = 1e-7  # what may be left of a row of length 1 that others span


def unit_rows(matrix: Floats) -> tuple[Floats, Floats]:
    """The rows at length 1, and the lengths that they had; those of zero rows count as 1."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    lengths[lengths == 0] = 1.0
    return matrix / lengths[:, None], lengths


def _extend(span: Floats, rows: Floats) -> tuple[Floats, Indices]:
    """Orthonormal rows that span these rows too, and which of them were needed."""
    if not rows.size or len(span) == span.shape[1]:
        return span, np.empty(0, dtype=np.int64)
    rest = rows - rows @ span.T @ span
    columns, triangle, order = qr(rest.T, mode="economic", pivoting=True, check_finite=False)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > _DEPENDENT)
    added = columns[:, :rank].T
    return np.vstack([span, added - added @ span.T @ span]), order[:rank].astype(np.int64)


class BasisSweep:
    """Takes the levels in turn. Rows have length 1, in directions in which the design is white."""

    def __init__(self, terms: int) -> None:
        self._carried = np.empty((0, terms))

    def take(self, held: Floats, observations: Floats, orderings: Floats) -> tuple[Any, Any]:
        """Which of a level's observations, and of its orderings with the last level, are basic.

        The ``held`` rows, penalties and constraints, are basic in any case.
        """
        terms = self._carried.shape[1]
        own = _extend(np.empty((0, terms)), held)[0]
        # The columns are the last level's terms, then this level's.
        span = np.zeros((len(self._carried) + len(own), 2 * terms))
        span[: len(self._carried), :terms], span[len(self._carried) :, terms:] = self._carried, own
        rows = np.block([[np.zeros_like(observations), observations], [-orderings, orderings]])
        rows[len(observations) :] /= 2
        span, chosen = _extend(span, rows)
        # The combinations in which the last level cancels bear on this level alone.
        combinations, values, _ = np.linalg.svd(span[:, :terms])
        self._carried = combinations[:, np.count_nonzero(values > _DEPENDENT) :].T @ span[:, terms:]
        is_ordering = chosen >= len(observations)
        return chosen[~is_ordering], chosen[is_ordering] - len(observations)
