"""What inference at every level shares: the data, their dependence, and the design's algebra."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._csr import Floats, Indices, product
from .._input.problem import Problem
from .._quantile.solve import solve
from .design import FreeDesign, PrivateDirections
from .hessian import Hessian

if TYPE_CHECKING:
    from .._core import Solution
    from .absorption import Absorption


class Optimum(NamedTuple):
    """What inference reads of a solution, in arrays that can be sent to another process."""

    coef: Floats
    intercept: float
    interpolated: Indices
    aliased: Indices
    observation_multipliers: Floats

    @classmethod
    def of(cls, solution: Solution) -> Optimum:
        return cls(*(getattr(solution, name) for name in cls._fields))


class Study:
    """A problem with no inequalities and no aliased columns; its own level plays no part.

    The *terms* are any intercept and the columns of the user's X. The problem's further columns
    are those of absorbed levels. Every array over the rows holds only those of positive weight.
    """

    def __init__(
        self, problem: Problem, clusters: Indices | None, absorption: Absorption | None = None
    ) -> None:
        self.problem, self.clusters = problem, clusters
        self.known: dict[float, Optimum] = {}  # the optima that are at hand, by level
        self.design = design = FreeDesign.of(problem, absorption)
        self.size, self.y = len(design.rows), design.on_rows(problem.arrays.y)
        self.n_clusters = None if clusters is None else int(clusters.max()) + 1
        self.rank = design.rank  # the number of free coefficients, absorbed ones included
        if absorption and (E := problem.arrays.E):
            held = np.count_nonzero(E.indices >= design.terms)
            self.rank += len(absorption.kept) - int(held)
        self.df_residual = self.n_clusters - 1 if self.n_clusters else self.size - self.rank

    def fitted(self, coef: Floats, intercept: float) -> Floats:
        """``coef`` includes those of any absorbed levels."""
        return self.design.on_rows(product(self.problem.design.matrix, coef)) + intercept

    def residuals_of(self, solution: Optimum) -> Floats:
        residuals = self.y - self.fitted(solution.coef, solution.intercept)
        residuals[self.design.rows.searchsorted(solution.interpolated)] = 0.0
        return residuals

    def rank_scores_of(self, solution: Optimum) -> Floats:
        """``tau`` above the fit and ``tau - 1`` below it. On it they make the scores sum to 0."""
        return self.design.on_rows(solution.observation_multipliers) / self.design.weights

    @cached_property
    def root(self) -> Floats:
        """R of the QR of the weighted rows."""
        return self.design.root()

    @cached_property
    def even_hessian(self) -> Hessian:
        """Up to a factor, that of every level if the weighted residuals have one density."""
        return Hessian(self.design, self.root)

    @cached_property
    def relative_hessian(self) -> Hessian:
        """Up to a factor, that of every level under ``relative_densities``."""
        return Hessian.of(self.design, self.relative_densities)

    @cached_property
    def distinct_y(self) -> tuple[Floats, Indices]:
        """The values of y, rising, and how many rows have each."""
        return np.unique(self.y, return_counts=True)

    @cached_property
    def median_fit(self) -> Optimum:
        return self.known.get(0.5) or Optimum.of(solve(self.problem.with_tau(0.5), 0.0))

    @cached_property
    def relative_densities(self) -> Floats:
        """Densities up to a common factor: one over a scale that is linear in X.

        The scale is fitted to all the residuals of the median, so it is steady even where few rows
        lie near the quantile. A first fit to their logarithms weighs the rows, tames outliers and
        keeps the scale positive.
        """
        design, sizes = self.design, np.abs(self.residuals_of(self.median_fit))
        if not sizes.any():
            return 1 / design.weights
        sizes /= np.median(sizes[sizes > 0])
        # The offset keeps the residuals nearest to zero from dominating the logarithms.
        logs = np.log(sizes + 0.1)
        rough = np.exp(np.clip(design.least_squares(logs - logs.mean(), np.ones(self.size)), -3, 3))
        sizes = np.minimum(sizes, 4 * rough)
        level = float(np.mean(sizes / rough))
        scale = level + design.least_squares(sizes - level, 1 / rough**2)
        return np.asarray(1 / np.clip(scale / level, rough / 3, rough * 3) / design.weights)

    @cached_property
    def private(self) -> PrivateDirections:
        """Those of each cluster, or without clusters of each row."""
        groups = np.arange(self.size) if self.clusters is None else self.clusters
        return self.design.private_directions(groups, self.root)

    @cached_property
    def score_inflation(self) -> Floats | float:
        """The factor on each row's observed score that makes up for the absorbed effects."""
        factors = self.design.factors
        return 1 / np.sqrt(factors.retained_variance(self.clusters)) if factors else 1.0
