"""What inference at every level shares: the data, their dependence, and the design's algebra."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._csr import Floats, Indices
from .._input.problem import Problem
from .._quantile.solve import solve
from .design import FreeDesign, PrivateDirections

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
        self.design = design = FreeDesign.of(problem, absorption)
        self.size, self.y = len(design.rows), design.on_rows(problem.arrays.y)
        self.n_clusters = None if clusters is None else int(clusters.max()) + 1
        self.rank = design.rank  # the number of free coefficients, absorbed ones included
        if absorption and (E := problem.arrays.E):
            held = np.count_nonzero(E.indices >= design.terms)
            self.rank += len(absorption.kept) - int(held)
        self.df_residual = self.n_clusters - 1 if self.n_clusters else self.size - self.rank

    @cached_property
    def root(self) -> Floats:
        """R of the QR of the weighted rows."""
        return self.design.root()

    @cached_property
    def median_fit(self) -> Optimum:
        return Optimum.of(solve(self.problem.with_tau(0.5), 0.0))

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
