"""Mehrotra's interior-point method for levels that are coupled to their neighbours only.

It minimises ``sum max(lower * r, upper * r) - pull . x`` over the unknowns ``x`` of all levels,
where each row has the residual ``r = target - row . x``. A constraint ``r <= 0`` is a row with
``lower = 0`` and no upper bound. At the optimum each row has a multiplier ``z`` between its bounds,
and ``sum z * row + pull = 0``. The normal equations are block tridiagonal, so a step costs
levels x rows x terms^2. The answer is only a guess, which the core makes exact.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded

from .._csr import Floats
from .._stopping import check_not_stopped
from .level_rows import LevelRows

Flags: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

_MOST_STEPS = 600  # most problems take under 60, and heavy tails in X and y about 150
_STEP_SHARE = 0.99  # of the way to the nearest bound
_FIRST_BARRIER, _FIRST_SLACK = 0.3, 1.0
_LAST_BARRIER = 1e-20  # so small that even slacks of 1e-9 are told from zero
# This pull of each multiplier to its last value caps the weights, whose rounding would otherwise
# upset the balance of the multipliers. It hides small slacks, so it fades with the barrier.
_PROXIMAL = 1e-13, 1e-9
_USEFUL_BARRIER = 1e-6  # where steps that end early still tell most tight rows from the others


class Rows(NamedTuple):
    """Rows of one kind. The arrays have a line for each level."""

    matrix: LevelRows
    target: Floats
    bounds: tuple[Floats, Floats] | None = None  # None for constraints
    between_levels: bool = False  # whether they read the next level's unknowns less their own
    centring: Floats | float = 1.0  # each row's share of the barrier


class Estimate(NamedTuple):
    """The last iterate. The lists hold a (levels, rows) array for each kind of row."""

    x: Floats
    multipliers: list[Floats]
    is_tight: list[Flags]  # whether the row seems to be zero at every optimum


class _AllRows:
    """All kinds of rows as one matrix, whose products are flat vectors."""

    def __init__(self, kinds: list[Rows], shape: tuple[int, ...]) -> None:
        self._kinds, self._shape = kinds, shape
        self._ends = np.cumsum([0] + [rows.target.size for rows in kinds]).tolist()

    def split(self, values: Any) -> list[Any]:
        spans = zip(self._kinds, self._ends, self._ends[1:], strict=False)
        return [values[start:end].reshape(rows.target.shape) for rows, start, end in spans]

    def times(self, x: Floats, out: Floats) -> None:
        for rows, part in zip(self._kinds, self.split(out), strict=True):
            rows.matrix.times(x[1:] - x[:-1] if rows.between_levels else x, part)

    def combination(self, factors: Floats) -> Floats:
        total = np.zeros(self._shape)
        for rows, part in zip(self._kinds, self.split(factors), strict=True):
            sums = rows.matrix.combination(part)
            if rows.between_levels:
                total[1:] += sums
                total[:-1] -= sums
            else:
                total += sums
        return total

    def factorise(self, weights: Floats) -> Callable[[Floats], Floats]:
        """The solver of the normal equations under these weights."""
        levels, terms = self._shape
        # A level's lines hold its diagonal block, the block beside that, and zeros.
        lines = np.zeros((levels, terms, 3 * terms))
        own, beside = lines[:, :, :terms], lines[:-1, :, terms : 2 * terms]
        for rows, part in zip(self._kinds, self.split(weights), strict=True):
            grams = rows.matrix.grams(part)
            if rows.between_levels:
                own[1:] += grams
                own[:-1] += grams
                beside -= grams
            else:
                own += grams
        by_level, by_line, by_entry = lines.strides
        skewed = as_strided(
            lines, (levels, terms, 2 * terms), (by_level, by_line + by_entry, by_entry)
        )
        band = skewed.reshape(levels * terms, 2 * terms)
        # Near the optimum the weights lie so far apart that rounding can leave a negative pivot.
        for share in 1e-15, 1e-13, 1e-10:
            band[:, 0] *= 1 + share
            try:
                factor = cholesky_banded(band.T, lower=True, check_finite=False), True
            except LinAlgError:
                continue
            return lambda side: cho_solve_banded(factor, side.ravel(), check_finite=False).reshape(
                self._shape
            )
        raise LinAlgError("the normal equations are singular")


class _Iterate:
    """The unknowns, and the pairs of nonnegative variables whose products must vanish.

    ``room`` holds ``z - lower`` for every row, then ``upper - z`` for the rows with two bounds,
    which come first. ``parts`` holds the residuals' negative parts, then their positive ones.
    Each product is led along the barrier parameter times its centring weight.
    """

    def __init__(self, kinds: list[Rows], pull: Floats) -> None:
        self._rows = _AllRows(kinds, pull.shape)
        self._x = np.zeros(pull.shape)
        self._residuals = np.concatenate([rows.target.ravel() for rows in kinds])
        lower, upper = (
            np.concatenate([rows.bounds[side].ravel() for rows in kinds if rows.bounds])
            for side in (0, 1)
        )
        self._size, self._boxed = size, boxed = len(self._residuals), len(lower)
        self._lower = lower
        self._pull = pull + self._rows.combination(np.r_[lower, np.zeros(size - boxed)])
        shares = [np.broadcast_to(rows.centring, rows.target.shape).ravel() for rows in kinds]
        self._centring = np.concatenate([*shares, np.ones(boxed)])

        # The start is on the central path, but for the balance of the multipliers and the slack
        # that is lent to the constraints.
        residuals, even = self._residuals[:boxed], _FIRST_BARRIER / (upper - lower)
        smaller = even + even**2 / (np.hypot(residuals / 2, even) + np.abs(residuals) / 2)
        slack = np.maximum(-self._residuals[boxed:], 0) + _FIRST_SLACK
        self._parts = np.r_[
            smaller - np.minimum(residuals, 0), slack, smaller + np.maximum(residuals, 0)
        ]
        self._room = _FIRST_BARRIER * self._centring / self._parts

        # Fresh arrays of this size would cost more in page faults than the arithmetic on them.
        self._weights, self._moves = np.empty((2, size))
        self._rates, self._aims = np.empty((2, size + boxed))

    def barrier(self) -> float:
        return float(self._room @ self._parts / self._centring.sum())

    def advance(self) -> None:
        """One step. ``rates`` are the changes of ``room``, relative to it."""
        size, boxed, room, parts = self._size, self._boxed, self._room, self._parts
        weights, rates, aims = self._weights, self._rates, self._aims
        np.divide(parts, room, out=aims)
        aims[:boxed] += aims[size:]
        aims[:size] += np.clip(1e4 * self.barrier(), *_PROXIMAL)
        solve = self._rows.factorise(np.reciprocal(aims[:size], out=weights))

        # The predictor aims at products of zero, so the parts change by -1 - rates.
        rates[:size] = self._residuals
        self._find_direction(solve)
        dual, primal = _longest_step(rates.min()), _longest_step(-1 - rates.max())
        gap = np.multiply(room, parts, out=aims).sum()
        aims *= rates
        predicted = (1 - primal) * gap + (dual - primal - dual * primal) * aims.sum()
        predicted -= dual * primal * (aims @ rates)
        barrier = (predicted / gap) ** 4 * gap / self._centring.sum()

        # The corrector aims at that barrier, less the predictor's second-order term.
        rates += 1
        aims *= rates
        aims += np.multiply(self._centring, barrier, out=rates)
        aims /= room
        np.add(self._residuals, aims[:size], out=rates[:size])
        rates[:boxed] -= aims[size:]
        change = self._find_direction(solve)
        part_rates = np.divide(aims, parts, out=aims)
        part_rates -= rates
        part_rates -= 1

        dual, primal = (_longest_step(each.min() / _STEP_SHARE) for each in (rates, part_rates))
        if not np.isfinite(change.sum() + dual + primal):
            raise LinAlgError("the step is not finite")
        self._x += primal * change
        self._residuals -= np.multiply(self._moves, primal, out=self._moves)
        for values, relative, length in (room, rates, dual), (parts, part_rates, primal):
            relative *= length
            relative += 1
            values *= relative

    def _find_direction(self, solve: Callable[[Floats], Floats]) -> Floats:
        """The change of ``x`` that best fits the values in ``rates``, which become true rates."""
        size, room, moves, rates = self._size, self._room, self._moves, self._rates
        np.multiply(rates[:size], self._weights, out=moves)
        moves += room[:size]
        change = solve(self._rows.combination(moves) + self._pull)
        self._rows.times(change, moves)
        rates[:size] -= moves
        rates[:size] *= self._weights
        np.negative(rates[: self._boxed], out=rates[size:])
        rates /= room
        return change

    def estimate(self) -> Estimate:
        size, boxed = self._size, self._boxed
        multipliers = self._room[:size].copy()
        multipliers[:boxed] += self._lower
        is_inside = self._room > self._parts
        is_tight = is_inside[:size]
        is_tight[:boxed] &= is_inside[size:]
        return Estimate(self._x, self._rows.split(multipliers), self._rows.split(is_tight))


def _longest_step(least_rate: float) -> float:
    """The longest step up to 1 that keeps a variable with this relative change nonnegative."""
    return 1 / max(-float(least_rate), 1.0)


def minimise(kinds: list[Rows], pull: Floats) -> Estimate | None:
    """Steps from ``x = 0`` to the optimum; None if they do not come near one.

    Rows with bounds come before the constraints. Typical residuals and bounds are about 1.
    """
    with np.errstate(all="ignore"), suppress(LinAlgError):
        iterate = _Iterate(kinds, pull)
        for _ in range(_MOST_STEPS):
            check_not_stopped()
            iterate.advance()
            if not _LAST_BARRIER < iterate.barrier() < 1 / _LAST_BARRIER:
                break
    return iterate.estimate() if iterate.barrier() < _USEFUL_BARRIER else None
