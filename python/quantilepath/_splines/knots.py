"""The exact optimum of a sum of trends and linear terms, by generating knots.

With a coefficient for every distinct x of several trends, a factorisation fills in, and its time
grows with the cube of the rows. But the optimum has few knots. So the core solves the problem on
some knots, those whose multipliers are out of bounds are added, and those not in use are dropped,
until no multiplier is out of bounds. That proves the fit optimal among all knots.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._input.arrays import as_design
from .._input.problem import Problem
from .._quantile.levels import fit_levels
from .._quantile.separate import LevelStart
from .term import Restricted, Smooth, without_first_column

_FIRST_KNOTS = 12
# Knots are dropped only while the objective falls, and not for ever, so that the rounds end.
_LEAST_FALL, _DROPPING_ROUNDS = 1e-14, 60
_FEW_TIES = 10
# A residual is zero within these shares of the spread of y, and of y itself.
_ZERO, _ROUNDING = 1e-11, 4e-16
_NOISES = 1e-5, 1e-7, 1e-9  # shares of the spread of y
_GAP = 1e-10  # between the objective and a lower bound, relative, that counts as none


class SplineFits(NamedTuple):
    """Fits at one or more levels, which share their knots. Each array has a row for each level."""

    terms: list[Restricted]
    intercept: Floats
    linear: Floats
    splines: list[Floats]  # the unknowns of each term; the first one is 0
    jumps: list[Floats]  # their sizes at each term's knots, exactly 0 at those not in use
    loss: Floats
    df: int  # of all levels together
    aliased: Indices  # among the linear columns and then the terms

    def values(self, term: int) -> Floats:
        """A trend at its distinct x."""
        return np.array([self.terms[term].values(coef) for coef in self.splines[term]])

    def penalties(self) -> Floats:
        """A column for each term, not times lambda."""
        sums = [sizes.sum(axis=1) for sizes in self.jumps]
        return np.reshape(sums, (len(sums), len(self.loss))).T

    def objective(self, lams: Floats) -> float:
        return float(self.loss.sum() + (np.where(lams < np.inf, lams, 0) * self.penalties()).sum())

    def predictions(self, linear: Problem) -> Floats:
        """At the rows of the fit, with a row for each level."""
        fitted = self.intercept[:, None] + _csr.product(linear.arrays.X, self.linear.T).T
        for number, term in enumerate(self.terms):
            fitted += self.values(number)[:, term.smooth.places]
        return np.asarray(fitted)

    def interpolates(self, linear: Problem) -> np.ndarray[Any, np.dtype[np.bool_]]:
        """Whether each residual is zero, with a row for each level."""
        y = linear.arrays.y
        rounding = _ZERO * np.abs(y - np.median(y)).mean() + 10 * _ROUNDING * np.abs(y)
        return np.asarray(np.abs(y - self.predictions(linear)) <= rounding)

    def knots_in_use(self, term: int) -> Indices:
        return np.asarray(self.terms[term].knots[self.jumps[term].any(axis=0)])

    def bends_and_df(self, number: int) -> tuple[list[Indices], Indices]:
        """At each level, the knots that a term uses, and its df without that of the intercept."""
        term, bends, df = self.terms[number], [], []
        for jumps, coef in zip(self.jumps[number], self.splines[number], strict=True):
            bends.append(term.knots[jumps > 0])
            df.append(len(bends[-1]) + term.smooth.order)
            if term.smooth.signs:
                in_use = Restricted(term.smooth, bends[-1], term.checkpoints)
                df[-1] = in_use.df(in_use.converted(coef, term))
        return bends, np.array(df)


class _Multipliers(NamedTuple):
    by_row: Floats
    by_constraint: list[Floats]  # for each term


class _Round(NamedTuple):
    fits: SplineFits
    multipliers: _Multipliers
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
    for fits, _, is_optimal in _rounds(linear, terms, taus, lams, earlier):
        if is_optimal or fits.objective(lams) <= _ROUNDING * (weights @ np.abs(y)):
            return fits
        if fits.interpolates(linear).sum() > 2 * fits.df + _FEW_TIES:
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
        if fits.objective(lams) <= bound * (1 + _GAP) + _ROUNDING * (weights @ np.abs(y)):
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
    fits: SplineFits, multipliers: _Multipliers, number: int, lams: Floats
) -> tuple[Indices, Indices]:
    """The knots and the checkpoints that a term lacks at any level."""
    term, by_constraint = fits.terms[number], multipliers.by_constraint[number]
    knots = map(term.missing_knots, multipliers.by_row, by_constraint, lams)
    checkpoints = map(term.broken_checkpoints, fits.splines[number])
    return np.concatenate(list(knots)), np.concatenate(list(checkpoints))


def fit_on_knots(
    linear: Problem,
    terms: list[Restricted],
    taus: Floats,
    lams: Floats,
    earlier: Sequence[SplineFits] = (),
) -> tuple[SplineFits, _Multipliers]:
    """The optimum with the terms' own knots and no others."""
    problem = _restricted_problem(linear, terms)
    counts = [len(term.knots) for term in terms]
    weights = np.repeat(lams, counts, axis=1)
    start = _start(terms, earlier) if earlier else None
    found = fit_levels(problem, taus, weights, start=start, detailed=True)
    assert found.details is not None
    intercept, coef, aliased = found.intercept, found.coef, found.aliased
    by_row, by_constraint = found.details.row_multipliers, found.details.inequality_multipliers
    # The core has exact zeros only in the rows that have a weight.
    jumps = np.where(weights > 0, found.details.penalty_by_row, _jump_sizes(problem, coef))
    widths = np.cumsum([linear.design.columns, *(term.unknowns.count - 1 for term in terms)])
    linear_coef, *splines, _ = np.split(coef, widths, axis=1)
    own_rows = 0 if linear.arrays.d is None else len(linear.arrays.d)
    heights = np.cumsum([own_rows, *(term.constraints.shape[0] for term in terms)])
    owners = np.where(
        aliased < widths[0], aliased, widths[0] + widths[1:].searchsorted(aliased, "right")
    )
    fits = SplineFits(
        terms,
        intercept,
        linear_coef,
        [np.hstack([np.zeros((len(taus), 1)), spline]) for spline in splines],
        np.split(jumps, np.cumsum(counts, dtype=np.int64), axis=1)[:-1],
        found.loss,
        found.df,
        np.unique(owners),
    )
    return fits, _Multipliers(by_row, np.split(by_constraint, heights, axis=1)[1:-1])


def _jump_sizes(problem: Problem, coef: Floats) -> Floats:
    """From the rounded coefficients, with 0 for what is no more than their rounding."""
    D: Any = problem.penalty_rows().to_scipy()
    sizes = np.abs(D @ coef.T)
    return np.where(sizes > 1e-13 * (abs(D) @ np.abs(coef.T)), sizes, 0.0).T


def _start(terms: list[Restricted], earlier: Sequence[SplineFits]) -> LevelStart:
    rows = []
    for fits in earlier:
        for level, linear in enumerate(fits.linear):
            splines = (
                term.converted(coef[level], old)[1:]
                for term, old, coef in zip(terms, fits.terms, fits.splines, strict=True)
            )
            rows.append(np.concatenate([linear, *splines]))
    return LevelStart(np.concatenate([fits.intercept for fits in earlier]), np.array(rows))


def _restricted_problem(linear: Problem, terms: list[Restricted]) -> Problem:
    """The linear columns, then each term's but its first, since the intercept has the level."""
    from scipy import sparse

    arrays, own = linear.arrays, linear.design.columns
    starts = np.cumsum([own, *(term.unknowns.count - 1 for term in terms)]).tolist()
    columns = starts.pop()

    def stacked(first: Csr | None, blocks: list[Csr]) -> Csr:
        first = _csr.diagonal(np.empty(0)) if first is None else first
        placed = [
            rows._replace(indices=rows.indices + np.int32(start))
            for rows, start in zip(map(without_first_column, blocks), starts, strict=False)
        ]
        return _csr.stack([first, *placed], columns)._replace(columns=columns)

    assert arrays.X is not None
    blocks = [_csr.from_matrix(arrays.X).to_scipy(), *(term.columns for term in terms)]
    X = _csr.from_matrix(as_design(sparse.hstack(blocks, "csr")))
    C = stacked(arrays.C, [term.constraints for term in terms])
    E = stacked(arrays.E, [term.unknowns.links for term in terms])
    D = stacked(None, [term.unknowns.jumps for term in terms])
    d, f = _padded(arrays.d, C.shape[0]), _padded(arrays.f, E.shape[0])
    # Only convex steps have divided differences in their rows, which the core then forms exactly.
    points = np.arange(float(columns))
    for term, start in zip(terms, starts, strict=True):
        if term.smooth.order == 0 and len(term.knots) == term.smooth.possible_knots:
            points[start : start + len(term.knots)] = term.smooth.x[1:]
    return linear._replace(
        arrays=arrays._replace(X=X, D=D, C=C, d=d, E=E, f=f, trend_points=points),
        design=linear.design._replace(matrix=X, columns=columns, feature_names=None),
        model=linear.model._replace(columns=columns, feature_names=None),
    )


def _padded(side: Floats | None, length: int) -> Floats:
    return np.zeros(length) if side is None else np.r_[side, np.zeros(length - len(side))]
