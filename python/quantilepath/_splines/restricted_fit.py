"""A sum of trends and linear terms on given knots: the problem for the core, and its optimum."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._input.arrays import as_design
from .._input.problem import Problem
from .._quantile.levels import fit_levels
from .._quantile.separate import LevelStart
from .term import Restricted, without_first_column

# A residual is zero within these shares of the spread of y, and of y itself.
_ZERO, ROUNDING = 1e-11, 4e-16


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
        rounding = _ZERO * np.abs(y - np.median(y)).mean() + 10 * ROUNDING * np.abs(y)
        return np.asarray(np.abs(y - self.predictions(linear)) <= rounding)

    def by_level(self, has_intercept: bool) -> list[SplineFits]:
        """Each level as a fit of its own, whose df leaves the orderings between levels aside."""
        columns = self.linear.shape[1]
        df = np.full(len(self.loss), has_intercept + columns - np.sum(self.aliased < columns))
        for number in range(len(self.terms)):
            df += self.bends_and_df(number)[1]
        return [
            self._replace(
                intercept=self.intercept[[level]],
                linear=self.linear[[level]],
                splines=[unknowns[[level]] for unknowns in self.splines],
                jumps=[sizes[[level]] for sizes in self.jumps],
                loss=self.loss[[level]],
                df=int(df[level]),
            )
            for level in range(len(self.loss))
        ]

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


class Multipliers(NamedTuple):
    by_row: Floats
    by_constraint: list[Floats]  # for each term


def fit_on_knots(
    linear: Problem,
    terms: list[Restricted],
    taus: Floats,
    lams: Floats,
    earlier: Sequence[SplineFits] = (),
) -> tuple[SplineFits, Multipliers]:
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
    return fits, Multipliers(by_row, np.split(by_constraint, heights, axis=1)[1:-1])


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
