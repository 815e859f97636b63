"""One trend on some of its knots: its columns, its shape's constraints, and what it still lacks.

A knot that is left out is a row of the penalty held at zero. That loses nothing if the row's
multiplier lies between -lambda and lambda, and the multipliers of all rows follow from those of the
observations by running sums.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .basis import Basis, steps
from .unknowns import Unknowns

# A multiplier may pass its bound by these shares of lambda and of the terms that it sums.
_SLACK, _ROUNDING = 1e-10, 1e-14
# The share of the objective that a knot may be worth if its multiplier is lost in rounding.
_NEGLIGIBLE = 1e-8
# A constraint counts as met, and as binding, within these shares of its terms.
_ZERO, _BINDING = 1e-12, 1e-9
_NONE = np.empty(0, dtype=np.int64)


class Smooth(NamedTuple):
    """A trend term over its distinct, rising points ``x``; ``places`` has the point of each row."""

    x: Floats
    places: Indices
    order: int
    signs: dict[int, int]  # of each derivative that a shape fixes

    @property
    def possible_knots(self) -> int:
        return len(self.x) - self.order - 1

    def row_sizes(self) -> Floats:
        """The sum of the magnitudes in each row of the penalty."""
        sizes = np.ones(len(self.x))
        for derivative in range(1, self.order + 1):
            sizes = (sizes[1:] + sizes[:-1]) / steps(self.x, derivative)
        return sizes[1:] + sizes[:-1]

    def spaced_knots(self, count: int) -> Indices:
        if count >= self.possible_knots:
            return np.arange(self.possible_knots)
        return np.arange(1, count + 1) * self.possible_knots // (count + 1)


class _Shape(NamedTuple):
    """Constraints that ``sign`` times a derivative is not negative at some of its entries."""

    derivative: int
    sign: int
    entries: Indices
    rows: Csr  # over the coefficients of the derivative ``over``
    over: int


class Restricted:
    """A trend with only some knots. Its methods take the values of its ``unknowns``.

    Where the knots do not settle a shape, it is imposed at ``checkpoints`` too: that is so for a
    derivative that is curved between the knots.
    """

    def __init__(self, smooth: Smooth, knots: Indices, checkpoints: Indices = _NONE) -> None:
        self.smooth, self.knots, self.checkpoints = smooth, knots, checkpoints
        self.basis = Basis(smooth.x, smooth.order, knots)
        self.unknowns = Unknowns(self.basis)
        self._shapes = [
            self._shape(derivative, sign)
            for derivative, sign in smooth.signs.items()
            if derivative < len(smooth.x)
        ]
        blocks = [self.unknowns.rows_over(shape.rows, shape.over) for shape in self._shapes]
        self.constraints = _csr.stack(blocks, self.unknowns.count)

    def _shape(self, derivative: int, sign: int) -> _Shape:
        order, x, size = self.smooth.order, self.smooth.x, self.basis.size
        last, entries, over = len(x) - derivative - 1, _NONE, min(derivative, order)
        if derivative == order + 1:
            rows = _csr.differences(size - order, 1)
        elif derivative > order:  # convex steps have a knot at every point, or none at all
            rows = _csr.differences(size, 2, x[:size])
        else:
            if self._is_set_by_one_end(derivative):
                entries = np.array([0 if sign == self.smooth.signs[2] else last])
            elif derivative == order:
                entries = np.r_[0, self.knots + 1]
            else:
                wanted = np.r_[0, self.knots + 1, self.checkpoints, last]
                entries = np.unique(np.minimum(wanted, last))
            rows = self.basis.bands[derivative].rows(entries)
        return _Shape(derivative, sign, entries, rows if sign > 0 else rows.negated(), over)

    def _is_set_by_one_end(self, derivative: int) -> bool:
        """The slopes of a convex or concave trend are in order, so one of them bounds the rest."""
        return derivative == 1 and 2 in self.smooth.signs

    @cached_property
    def columns(self) -> Any:
        """The design's columns for the unknowns but the first, as a SciPy array."""
        at_points = self.basis.bands[0].rows(slice(None))._replace(columns=self.unknowns.count)
        return without_first_column(at_points).to_scipy()[self.smooth.places]

    def values(self, unknowns: Floats) -> Floats:
        return self.basis.bands[0].times(unknowns)

    def converted(self, unknowns: Floats, other: Restricted) -> Floats:
        """The unknowns here of a fit on other knots, if those that it uses are among these."""
        derivatives = other.unknowns.derivatives(unknowns)
        return self.unknowns.of(self.basis.converted(derivatives, other.basis))

    def broken_checkpoints(self, unknowns: Floats) -> Indices:
        """The worst point of each piece in which a curved derivative has the wrong sign."""
        found = [_NONE]
        for derivative, sign, entries, *_ in self._shapes:
            if derivative < self.smooth.order - 1 and not self._is_set_by_one_end(derivative):
                slopes = self.unknowns.derivatives(unknowns)[derivative]
                band = self.basis.bands[derivative]
                depths = -sign * band.times(slopes) - _ZERO * band.times(np.abs(slopes))
                depths[entries] = 0.0
                found.append(_peaks(depths, entries))
        return np.concatenate(found)

    def missing_knots(self, by_row: Floats, by_constraint: Floats, lam: float) -> Indices:
        """Knots that may lower the objective; if there are none, the fit is the whole optimum.

        The arguments hold the multipliers of the observations and of ``constraints``.
        """
        smooth = self.smooth
        if lam == np.inf or len(self.knots) == smooth.possible_knots:
            return _NONE
        ends = np.cumsum([shape.rows.shape[0] for shape in self._shapes], dtype=np.int64)
        shapes = list(zip(self._shapes, np.split(by_constraint, ends), strict=False))

        # Line 0 has the gradient in each derivative in turn, and line 1 the size of its terms.
        sums: Any = np.array(
            [np.bincount(smooth.places, w, len(smooth.x)) for w in (by_row, abs(by_row))]
        )
        for derivative in range(1, smooth.order + 1):
            sums = steps(smooth.x, derivative) * _tails(sums)
            for shape, multipliers in shapes:
                if shape.derivative == derivative:
                    sums[:, shape.entries] += shape.sign * multipliers, multipliers
        pulls, sizes = _tails(sums)
        bound = lam * (1 + _SLACK) + _ROUNDING * sizes

        # A jump is at most the objective over lambda, and near y's spread times its row's size.
        harmless = _NEGLIGIBLE * np.maximum(lam, np.abs(by_row).sum() / smooth.row_sizes())
        is_unresolved = _ROUNDING * sizes > harmless

        found = [_NONE]
        for shape, multipliers in shapes:
            if shape.derivative == smooth.order and not self._is_set_by_one_end(shape.derivative):
                found.append(self._spread_over_flat(pulls, shape.sign, multipliers, lam, bound))
        # A shape that fixes the sign of the jumps has a free multiplier against the other sign.
        only_sign = smooth.signs.get(smooth.order + 1)
        for sign in [only_sign] if only_sign else [1, -1]:
            excess = sign * pulls - bound
            # Where rounding could hide a knot that matters, the core decides in more digits.
            is_in_doubt = is_unresolved & (sign * pulls > lam - _ROUNDING * sizes)
            excess[self.knots], is_in_doubt[self.knots] = 0.0, False
            found += _peaks(excess, self.knots), np.flatnonzero(is_in_doubt)
        return np.concatenate(found)

    def _spread_over_flat(
        self, pulls: Floats, sign: int, multipliers: Floats, lam: float, bound: Floats
    ) -> Indices:
        """Corrects ``pulls`` in place, and returns the far ends of stretches that are wrongly flat.

        One constraint stands for all those of a piece, so its multiplier may lie anywhere in it. It
        was put on the first entry, and just enough of it now moves right to keep ``sign * pulls``
        from falling below ``-lam``.
        """
        starts, stops = np.r_[0, self.knots + 1], np.r_[self.knots, len(pulls)]
        far_ends = []
        for piece in np.flatnonzero((multipliers > 0) & (stops > starts)):
            inside = slice(starts[piece], stops[piece])
            needed = -sign * pulls[inside] - lam
            moved = np.clip(np.maximum.accumulate(needed[::-1])[::-1], 0, multipliers[piece])
            pulls[inside] += sign * moved
            excess = sign * pulls[inside] - bound[inside]
            if excess[worst := excess.argmax()] > 0 and moved[worst] > 0:
                far_ends.append(starts[piece] + worst + needed[worst:].argmax())
        return np.array(far_ends, dtype=np.int64)

    def df(self, unknowns: Floats) -> int:
        """The dimension in which the trend can move, its level aside, if every knot is in use."""
        derivatives, x = self.unknowns.derivatives(unknowns), self.smooth.x
        height = np.ptp(derivatives[0])
        binding = [np.empty((0, self.basis.size))]
        for shape in self._shapes:
            sizes = np.abs(derivatives[shape.over]) + height / (x[-1] - x[0]) ** shape.over
            sizes = _csr.product(shape.rows._replace(data=np.abs(shape.rows.data)), sizes)
            is_zero = _csr.product(shape.rows, derivatives[shape.over]) <= _BINDING * sizes
            rows = self.basis.over_coefficients(
                shape.rows.take(np.flatnonzero(is_zero)), shape.over
            )
            binding.append(_csr.to_dense(rows))
        matrix = np.vstack(binding)
        if not len(matrix):
            return self.basis.size - 1
        matrix /= np.abs(matrix).max(axis=1, keepdims=True)
        return max(self.basis.size - 1 - int(np.linalg.matrix_rank(matrix)), 0)


def without_first_column(rows: Csr) -> Csr:
    is_kept = rows.indices > 0
    indptr = np.r_[0, np.cumsum(is_kept)][rows.indptr]
    return Csr(indptr, rows.indices[is_kept] - np.int32(1), rows.data[is_kept], rows.columns - 1)


def _tails(lines: Floats) -> Floats:
    """For each entry but the last, the sum of those after it, and the size of that sum's terms.

    At an optimum all entries sum to zero, so the sum is taken on the side that rounds less.
    """
    after, before = np.cumsum(lines[:, :0:-1], axis=1)[:, ::-1], np.cumsum(lines[:, :-1], axis=1)
    before[0] *= -1
    return np.where(after[1] <= before[1], after, before)


def _peaks(excess: Floats, borders: Indices) -> Indices:
    """The place of the largest positive excess between each two borders."""
    places = np.flatnonzero(excess > 0)
    stretches = borders.searchsorted(places)
    worst_first = np.lexsort((-excess[places], stretches))
    return np.asarray(places[worst_first][np.diff(stretches, prepend=-1) > 0])
