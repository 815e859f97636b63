"""One unpenalised fit with its data, and what several methods of inference derive from it."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from .._csr import Floats, Indices
from .._input.problem import Problem
from .._quantile.solve import solve
from .design import FreeDesign

if TYPE_CHECKING:
    from .._core import Solution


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


class FittedSample:
    """A problem with no inequalities and no aliased columns, and its optimum.

    Every array over the rows holds only those of positive weight.
    """

    def __init__(self, problem: Problem, solution: Solution, clusters: Indices | None) -> None:
        self.problem, self.solution, self.clusters = problem, Optimum.of(solution), clusters
        self.design = FreeDesign.of(problem)
        self.tau, self.size = problem.model.tau, len(self.design.rows)
        self.y = problem.arrays.y[self.design.rows]
        self.estimate = terms_of(solution, problem)
        self.n_clusters = None if clusters is None else int(clusters.max()) + 1
        self.df_residual = self.n_clusters - 1 if self.n_clusters else self.size - self.design.rank

    def fit_at(self, tau: float) -> Optimum:
        start = self.solution.coef, self.solution.intercept
        return Optimum.of(solve(self.problem.with_tau(tau), 0.0, *start))

    def residuals_of(self, solution: Optimum) -> Floats:
        residuals = self.y - self.design.times(terms_of(solution, self.problem))
        residuals[self.design.rows.searchsorted(solution.interpolated)] = 0.0
        return residuals

    def rank_scores_of(self, solution: Optimum) -> Floats:
        """``tau`` above the fit and ``tau - 1`` below it. On it they make the scores sum to 0."""
        return solution.observation_multipliers[self.design.rows] / self.design.weights

    @cached_property
    def residuals(self) -> Floats:
        return self.residuals_of(self.solution)

    @cached_property
    def rank_scores(self) -> Floats:
        return self.rank_scores_of(self.solution)

    @cached_property
    def root(self) -> Floats:
        """R of the QR of the weighted rows."""
        return self.design.root(np.ones(self.size))

    @cached_property
    def median_fit(self) -> Optimum:
        return self.solution if self.tau == 0.5 else self.fit_at(0.5)

    @cached_property
    def bandwidth(self) -> float:
        """Hall and Sheather's half-width of a window in tau, tuned to 95% intervals."""
        z = special.ndtri(self.tau)
        shape = 1.5 * normal_density(z) ** 2 / (2 * z**2 + 1)
        return float((special.ndtri(0.975) ** 2 * shape / self.size) ** (1 / 3))

    @cached_property
    def window(self) -> tuple[float, float]:
        """The levels on either side of tau between which densities are estimated."""
        width = self.bandwidth
        while width >= min(self.tau, 1 - self.tau):
            width /= 2
        return self.tau - width, self.tau + width

    @cached_property
    def window_fits(self) -> list[Optimum]:
        return [self.fit_at(tau) for tau in self.window]

    @cached_property
    def window_rows_per_term(self) -> float:
        """The rows expected within the window, for each free term; unequal weights count less."""
        weights, (low, high) = self.design.weights, self.window
        return float((high - low) * weights.sum() ** 2 / (weights @ weights) / self.design.rank)

    @property
    def count_deviation(self) -> float:
        """The standard deviation of the number of rows below the true quantile."""
        return math.sqrt(self.size * self.tau * (1 - self.tau))

    def tied_rows(self, solution: Optimum) -> int:
        """How many more rows lie on a fit than would with continuous y."""
        return len(solution.interpolated) - self.design.rank


def terms_of(solution: Solution | Optimum, problem: Problem) -> Floats:
    """The coefficients, after the intercept if there is one."""
    return np.concatenate([[solution.intercept] * problem.model.has_intercept, solution.coef])


def normal_density(z: Floats | float) -> Floats:
    return np.asarray(np.exp(-np.square(z) / 2) / math.sqrt(2 * math.pi))
