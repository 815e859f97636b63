"""The exact optimum of a sum of trends and linear terms, by generating knots.

With a coefficient for every distinct x of several trends, a factorisation fills in, and its time
grows with the cube of the rows. But the optimum has few knots. So the core solves the problem on
some knots, those whose multipliers are out of bounds are added, and those not in use are dropped,
until no multiplier is out of bounds. That proves the fit optimal among all knots.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._csr import Floats, Indices
from .._input.problem import Problem
from .restricted_fit import ROUNDING, Multipliers, SplineFits, fit_on_knots
from .term import Restricted, Smooth

_FIRST_KNOTS = 12
# Knots are dropped only while the objective falls, and not for ever, so that the rounds end.
_LEAST_FALL, _DROPPING_ROUNDS = 1e-14, 60
_STALL = 1e-6  # a fall of the objective, relative, below which ties in y are looked for
_FEW_TIES = 10
_NOISES = 1e-5, 1e-7, 1e-9  # shares of the spread of y
_GAP = 1e-10  # between the objective and a lower bound, relative, that counts as none


class _Round(NamedTuple):
    fits: SplineFits
    multipliers: Multipliers
    is_optimal: bool


def first_terms(
    smooths: Sequence[Smooth], lams: Floats, earlier: Sequence[SplineFits] = ()
) -> list[Restricted]:
    """The terms on the knots that earlier fits use, or else on a few. ``lams`` has one for each."""
    knots = [
        np.unique(np.concatenate([fits.knots_in_use(number) for fits in earlier]))
        if earlier
        else smooth.spaced_knots(_FIRST_KNOTS)
        for number, smooth in enumerate(smooths)
    ]
    return terms_on(smooths, lams, knots)


def terms_on(smooths: Sequence[Smooth], lams: Floats, knots: Sequence[Indices]) -> list[Restricted]:
    """The terms on these knots, unless their lambda allows none or calls for all."""
    terms = []
    for smooth, lam, chosen in zip(smooths, lams, knots, strict=True):
        if lam == np.inf:
            chosen = smooth.spaced_knots(0)
        elif _needs_every_knot(smooth, lam):
            chosen = smooth.spaced_knots(smooth.possible_knots)
        terms.append(Restricted(smooth, chosen))
    return terms


def _needs_every_knot(smooth: Smooth, lam: float) -> bool:
    """Nothing keeps the knots few without a penalty or a shape, and convex steps all differ."""
    return max(smooth.signs, default=0) > smooth.order + 1 or not (lam or smooth.signs)


def fit_splines(
    linear: Problem,
    terms: list[Restricted],
    taus: Floats,
    lams: Floats,
    earlier: Sequence[SplineFits] = (),
) -> SplineFits:
    """The optimum over all knots. Several levels are kept from crossing at the rows.

    ``linear`` is the problem of the linear terms alone, and ``lams`` has a row for each level and a
    column for each term. The levels of ``earlier``, taken together, are a start for ``taus``.
    """
    y, weights = linear.arrays.y, linear.row_weights()
    rounding, objective = ROUNDING * (weights @ np.abs(y)), np.inf
    for fits, _, is_optimal in _rounds(linear, terms, taus, lams, earlier):
        before, objective = objective, fits.objective(lams)
        if is_optimal or objective <= rounding:
            return fits
        has_stalled = objective > before * (1 - _STALL)
        if has_stalled and fits.interpolates(linear).sum() > 2 * fits.df + _FEW_TIES:
            break

    # A fit through many more rows than its df has many sets of multipliers, and each new one would
    # ask for other knots. Noise in y leaves one set, which bounds the objective for any y.
    distinct = np.unique(y)
    spread = np.median(np.abs(distinct - np.median(distinct))) or abs(y[0]) or 1.0
    for share in _NOISES:
        noise = share * spread * np.random.default_rng(0).uniform(-1, 1, len(y))
        shaken = linear._replace(arrays=linear.arrays._replace(y=y + noise))
        near, multipliers, _ = _last(_rounds(shaken, fits.terms, taus, lams, [fits]))
        bound = near.objective(lams) - multipliers.by_row.sum(axis=0) @ (shaken.arrays.y - y)
        fits = fit_on_knots(linear, near.terms, taus, lams, [near])[0]
        if fits.objective(lams) <= bound * (1 + _GAP) + rounding:
            return fits
    return _last(_rounds(linear, fits.terms, taus, lams, [fits])).fits


def _last(rounds: Iterator[_Round]) -> _Round:
    return next(found for found in rounds if found.is_optimal)


def _rounds(
    linear: Problem,
    terms: list[Restricted],
    taus: Floats,
    lams: Floats,
    earlier: Sequence[SplineFits],
) -> Iterator[_Round]:
    least = np.inf
    for count in itertools.count():
        fits, multipliers = fit_on_knots(linear, terms, taus, lams, earlier)
        lacking = [_lacking(fits, multipliers, k, lams[:, k]) for k in range(len(terms))]
        is_lacking = [len(knots) + len(checkpoints) > 0 for knots, checkpoints in lacking]
        yield _Round(fits, multipliers, not any(is_lacking))

        objective = fits.objective(lams)
        may_drop = objective < least * (1 - _LEAST_FALL) and count < _DROPPING_ROUNDS
        least, earlier, terms = min(least, objective), [fits], list(terms)
        for number in np.flatnonzero(is_lacking).tolist():
            term, (knots, checkpoints) = terms[number], lacking[number]
            knots = np.union1d(fits.knots_in_use(number) if may_drop else term.knots, knots)
            terms[number] = Restricted(term.smooth, knots, np.r_[term.checkpoints, checkpoints])


def _lacking(
    fits: SplineFits, multipliers: Multipliers, number: int, lams: Floats
) -> tuple[Indices, Indices]:
    """The knots and the checkpoints that a term lacks at any level."""
    term, by_constraint = fits.terms[number], multipliers.by_constraint[number]
    knots = map(term.missing_knots, multipliers.by_row, by_constraint, lams)
    checkpoints = map(term.broken_checkpoints, fits.splines[number])
    return np.concatenate(list(knots)), np.concatenate(list(checkpoints))
