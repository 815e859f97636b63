"""The joint problem of several levels, as rows over the terms of one level."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._csr import Csr, Floats, Indices
from .._input.model import Model
from .._input.problem import Problem

# A residual within this share of its terms and of the response's unit is rounding.
_ROUNDING = 1e-14
_ENTRIES_PER_BLOCK = 1 << 18


def _over_terms(matrix: Floats | Csr | None, model: Model, intercept: float = 0.0) -> Any:
    """Rows over the coefficients, or the identity, with any intercept's column put first."""
    if isinstance(matrix, np.ndarray):
        return np.insert(matrix, 0, intercept, axis=1) if model.has_intercept else matrix
    rows: Any = sparse.identity(model.columns) if matrix is None else matrix.to_scipy()
    if model.has_intercept:
        rows = sparse.hstack([sparse.csr_array(np.full((rows.shape[0], 1), intercept)), rows])
    return sparse.csr_array(rows)


def blocks(matrix: Any) -> Iterator[Floats]:
    """A few rows at a time, as dense arrays."""
    step = max(_ENTRIES_PER_BLOCK // matrix.shape[1], 4 * matrix.shape[1])
    for start in range(0, matrix.shape[0], step):
        block = matrix[start : start + step]
        yield block if isinstance(block, np.ndarray) else block.toarray()


def triangle_of(parts: list[tuple[Any, float]], centre: Floats | float = 0.0) -> Floats:
    """The R of a QR decomposition of matrices, each centred and weighted, one above the other."""
    triangle: Any = np.empty((0, parts[0][0].shape[1]))
    for matrix, weight in parts:
        for block in blocks(matrix):
            triangle = np.linalg.qr(np.vstack([triangle, weight * (block - centre)]), mode="r")
    return np.asarray(triangle)


class Observations:
    """The rows of the loss that have a weight. Each level has them all."""

    between_levels = False

    def __init__(self, matrix: Any, y: Floats, weights: Floats, taus: Floats, unit: float) -> None:
        self.matrix, self.y, self.weights, self.taus = matrix, y, weights, taus
        self.levels, self.unit = len(taus), unit

    def residuals(self, terms: Floats, level: int) -> Floats:
        return np.asarray(self.y - self.matrix @ terms[level])

    def rounding(self, terms: Floats, level: int, rows: Indices) -> Floats:
        sizes = abs(self.y[rows]) + abs(self.matrix[rows]) @ abs(terms[level])
        return np.asarray(_ROUNDING * (sizes + self.unit))

    def multipliers(self, is_positive: Any, level: int) -> Floats:
        """The slope of each row's loss on the given side of zero."""
        return np.asarray(self.weights * (self.taus[level] - ~is_positive))

    def add_pull(self, pulls: Floats, level: int, combination: Floats) -> None:
        """Adds a combination of the level's rows to the levels' negative gradients."""
        pulls[level] += combination

    def steepest(self, ties: Ties) -> Floats:
        """The most by which each row's cost and its linear term part, for a unit of residual."""
        return self.weights[ties.rows]


class Orderings:
    """At each point, a level's quantile less the next one's, which must not be positive."""

    between_levels = True

    def __init__(self, matrix: Any, levels: int, unit: float) -> None:
        self.matrix, self.levels, self.unit = matrix, levels - 1, unit

    def residuals(self, terms: Floats, level: int) -> Floats:
        return np.asarray(self.matrix @ (terms[level] - terms[level + 1]))

    def rounding(self, terms: Floats, level: int, rows: Indices) -> Floats:
        sizes = abs(self.matrix[rows]) @ abs(terms[level : level + 2]).max(axis=0)
        return np.asarray(_ROUNDING * (sizes + self.unit))

    def multipliers(self, is_positive: Any, level: int) -> Floats:
        return np.zeros(len(is_positive))

    def add_pull(self, pulls: Floats, level: int, combination: Floats) -> None:
        pulls[level] -= combination
        pulls[level + 1] += combination

    def steepest(self, ties: Ties) -> Floats:
        return ties.multipliers

    def count_crossings(self, terms: Floats, level: int, margin: float = 1.0) -> int:
        """At how many points the level exceeds the next by ``margin`` times the rounding."""
        residuals = self.residuals(terms, level)
        rows = np.flatnonzero(residuals > 0)
        return int(np.count_nonzero(residuals[rows] > margin * self.rounding(terms, level, rows)))

    def hold(self, terms: Floats) -> bool:
        return not any(self.count_crossings(terms, level) for level in range(self.levels))


class Ties(NamedTuple):
    """The rows of one kind that are zero at a level's optimum, with their multipliers."""

    rows: Indices
    multipliers: Floats
    basic: Indices  # some of the rows; with those of the other levels they imply the rest


class Guess(NamedTuple):
    """A point near the joint optimum. The lists hold observations, then orderings."""

    terms: Floats
    ties: tuple[list[Ties], list[Ties]]  # by level
    lengths: list[Floats]  # of each row where the design is white: the root of its leverage
    negligible_gap: float = 0.0  # in one level's objective
    equality_signs: Floats | None = None  # of their multipliers, level by level


class JointProblem:
    """Rising levels of one problem. The solvers work on a row of terms for each, less ``shift``."""

    def __init__(
        self, problem: Problem, taus: Floats, lams: Floats, at: Floats | Csr | None
    ) -> None:
        arrays, model, weights = problem.arrays, problem.model, problem.row_weights()
        self.problem = problem
        design = _over_terms(arrays.X, model, 1.0)
        points = design if at is None else _over_terms(at, model, 1.0)
        y, self.counted = arrays.y, weights > 0
        if not self.counted.all():
            design, y, weights = (part[np.flatnonzero(weights)] for part in (design, y, weights))
        # The core centres y only for an intercept of its own.
        self.shift = np.zeros(design.shape[1])
        if model.has_intercept:
            self.shift[0] = np.median(y)
        y = y - self.shift[0]
        unit = float(np.median(abs(y[y != 0]))) if y.any() else 0.0
        self.observations = Observations(design, y, weights, taus, unit)
        self.orderings = Orderings(points, len(taus), unit)

        no_rows: Any = sparse.csr_array((0, len(self.shift)))
        self.D: Any = _over_terms(arrays.D, model) if lams.any() else no_rows
        # A lambda for each level and row of D.
        self.lams = np.ones(self.D.shape[0]) * lams.reshape(len(taus), -1)[:, : self.D.shape[0]]
        self.C: Any = no_rows if arrays.d is None else _over_terms(arrays.C, model)
        self.E: Any = no_rows if arrays.f is None else _over_terms(arrays.E, model)
        self.d, self.f = (np.empty(0) if side is None else side for side in (arrays.d, arrays.f))
        self.centre = np.zeros(self.D.shape[0])
        if arrays.penalty_center is not None and lams.any():
            self.centre = arrays.penalty_center
        self.linear = np.zeros(len(self.shift))
        if arrays.linear is not None:
            self.linear[int(model.has_intercept) :] = arrays.linear

    @property
    def kinds(self) -> list[Observations | Orderings]:
        return [self.observations, self.orderings]

    def terms(self, intercept: Floats, coef: Floats) -> Floats:
        return np.column_stack([intercept, coef]) if self.problem.model.has_intercept else coef

    def plain_guess(self, terms: Floats) -> Guess:
        """One that knows of no ties, and takes all rows to be alike."""
        no_rows = np.empty(0, dtype=np.int64)
        no_ties = [Ties(no_rows, np.empty(0), no_rows)] * len(terms)
        lengths = [np.ones(kind.matrix.shape[0]) for kind in self.kinds]
        return Guess(terms, (no_ties, no_ties), lengths)
