"""Factors whose levels each have an effect of their own, such as the units of a panel."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import lsmr

from .._csr import Floats, Indices
from .._stopping import check_not_stopped

_TOLERANCE = 1e-13
# A level whose rows all have precision 0 would have no mean, so each row keeps this share.
_LEAST_PRECISION = 1e-12


class Factors:
    """``codes`` holds for each factor the level of every row, numbered 0, 1, ... without gaps."""

    def __init__(self, codes: Sequence[Indices]) -> None:
        self.codes = tuple(codes)
        self.sizes = [np.bincount(levels) for levels in codes]
        self.starts = np.cumsum([0, *map(len, self.sizes)])

    @cached_property
    def indicators(self) -> sparse.csr_array[np.float64]:
        """A column for each level of each factor."""
        columns = (np.column_stack(self.codes) + self.starts[:-1]).ravel()
        indptr = np.arange(0, len(columns) + 1, len(self.codes))
        return sparse.csr_array((np.ones(len(columns)), columns, indptr))

    def removed_from(self, values: Floats, precisions: Floats) -> Floats:
        """The residuals of a weighted least-squares fit of the effects to each column."""
        precisions = np.maximum(precisions / precisions.max(), _LEAST_PRECISION)
        roots, scales = np.sqrt(precisions), 1 / np.sqrt(precisions @ self.indicators)
        scaled = self.indicators.copy()
        scaled.data = np.repeat(roots, len(self.codes)) * scales[scaled.indices]
        residuals = np.array(values - precisions @ values / precisions.sum(), order="F")
        for column in np.atleast_2d(residuals.T):
            check_not_stopped()
            if size := np.abs(column).max():
                target, most = roots * column / size, 10 * len(scales)
                effects = lsmr(scaled, target, 0.0, _TOLERANCE, _TOLERANCE, conlim=0, maxiter=most)[
                    0
                ]
                column -= self.indicators @ (size * scales * effects)
        return residuals

    def independent_levels(self, rows: Indices | slice = slice(None)) -> Indices:
        """Columns of ``indicators`` that span all of them on some rows.

        Two factors repeat one column for each set of levels that the rows connect. With three or
        more factors, further repeats may remain; the solver finds those.
        """
        codes = [levels[rows] for levels in self.codes]
        is_kept = np.zeros(self.starts[-1], dtype=bool)
        order = sorted(range(len(codes)), key=lambda factor: -len(self.sizes[factor]))
        for place, factor in enumerate(order):
            own = codes[factor] + self.starts[factor]
            is_kept[own] = True
            earlier = (codes[other] + self.starts[other] for other in order[:place])
            repeats = [_one_of_each_component(own, other, len(is_kept)) for other in earlier]
            is_kept[max(repeats, key=len, default=own[:0])] = False
        return np.flatnonzero(is_kept)

    def retained_variance(self, clusters: Indices | None = None) -> Floats:
        """The share of each row's variance that is left once the effects are fitted.

        A factor that is nested in the clusters takes nothing from a cluster's sum of scores. A
        row that is alone in its level has no score, and gets 1 so that it can be divided by.
        """
        shares = np.ones(len(self.codes[0]))
        for levels, sizes in zip(self.codes, self.sizes, strict=True):
            if clusters is None or not _is_nested(levels, clusters):
                shares *= np.where(sizes > 1, 1 - 1 / sizes, 1.0)[levels]
        return shares


def _one_of_each_component(own: Indices, other: Indices, count: int) -> Indices:
    links = sparse.coo_array((np.ones(len(own)), (own, other)), shape=(count, count))
    components, present = connected_components(links, directed=False)[1], np.unique(own)
    return np.asarray(present[np.unique(components[present], return_index=True)[1]])


def _is_nested(levels: Indices, clusters: Indices) -> bool:
    cluster_of = np.empty(levels.max() + 1, dtype=np.int64)
    cluster_of[levels] = clusters
    return bool(np.array_equal(cluster_of[levels], clusters))
