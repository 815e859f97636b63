"""The fit at one level, and what several methods of inference derive from it."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from .._csr import Floats
from .._input.problem import Problem
from .._quantile.solve import solve
from .study import Optimum, Study

if TYPE_CHECKING:
    from .._core import Solution

# About this many residuals tell how far the fit moves between two levels.
_PROBED_ROWS = 4000


class FittedSample:
    """A study, and its optimum at one level."""

    def __init__(self, study: Study, tau: float, solution: Solution) -> None:
        self.study, self.tau, self.solution = study, tau, Optimum.of(solution)
        self.problem, self.design = study.problem.with_tau(tau), study.design
        self.y, self.size, self.rank = study.y, study.size, study.rank
        self.clusters, self.df_residual = study.clusters, study.df_residual
        self.estimate = terms_of(solution, self.problem)[: self.design.terms]

    def fit_at(self, tau: float) -> Optimum:
        """The solver starts from this fit, moved to about the residuals' quantile at ``tau``."""
        probed = np.sort(self.residuals[:: 1 + self.size // _PROBED_ROWS])
        shift = probed[int(tau * len(probed))] - probed[int(self.tau * len(probed))]
        intercept = self.solution.intercept + shift * self.design.has_intercept
        return Optimum.of(solve(self.problem.with_tau(tau), 0.0, self.solution.coef, intercept))

    @cached_property
    def residuals(self) -> Floats:
        return self.study.residuals_of(self.solution)

    @cached_property
    def rank_scores(self) -> Floats:
        return self.study.rank_scores_of(self.solution)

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
        return float((high - low) * weights.sum() ** 2 / (weights @ weights) / self.rank)

    @property
    def count_deviation(self) -> float:
        """The standard deviation of the number of rows below the true quantile."""
        return math.sqrt(self.size * self.tau * (1 - self.tau))

    def tied_rows(self, solution: Optimum) -> int:
        """How many more rows lie on a fit than would with continuous y."""
        return len(solution.interpolated) - self.rank


def terms_of(solution: Solution | Optimum, problem: Problem) -> Floats:
    """The coefficients, after the intercept if there is one."""
    return np.concatenate([[solution.intercept] * problem.model.has_intercept, solution.coef])


def normal_density(z: Floats | float) -> Floats:
    return np.asarray(np.exp(-np.square(z) / 2) / math.sqrt(2 * math.pi))
