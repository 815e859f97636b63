"""Sandwich estimates of an unpenalised fit's covariance (Koenker 2005, sections 3.4 and 4.10).

A weighted fit is the unweighted one of rows multiplied by their weights, and is treated as that.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._input.problem import Problem, build_problem
from .._quantile.solve import solve
from . import chunks

if TYPE_CHECKING:
    from .._core import Solution

_NEGLIGIBLE = 1e-10


class FreeDesign(NamedTuple):
    """``[1 X]`` over the directions that the equalities leave free."""

    rows: Indices  # those of positive weight
    weights: Floats  # of those rows
    X: Any  # an array, or a sparse one
    has_intercept: bool
    directions: Floats  # a row per term, the intercept first
    scales: Floats  # the size of each term's column

    @classmethod
    def of(cls, problem: Problem) -> FreeDesign:
        X, has_intercept, E = (
            problem.design.matrix,
            problem.model.has_intercept,
            problem.dense_equalities(),
        )
        assert X is not None
        rows = np.flatnonzero(problem.row_weights())
        weights, terms = problem.row_weights()[rows], X.shape[1] + has_intercept
        matrix = X.to_scipy() if isinstance(X, Csr) else X
        whole = cls(rows, weights, matrix, has_intercept, np.eye(terms), np.ones(terms))
        scales = chunks.column_norms(whole._terms(np.ones(len(rows))), terms)
        directions = np.eye(terms)
        if len(E):
            equalities = np.pad(E, [(0, 0), (int(has_intercept), 0)]) / scales
            lengths = np.linalg.norm(equalities, axis=1, keepdims=True)
            directions = linalg.null_space(equalities / np.where(lengths > 0, lengths, 1.0))
            directions[np.abs(directions).max(axis=1, initial=0.0) < _NEGLIGIBLE] = 0.0
        directions /= scales[:, None]
        return whole._replace(directions=directions, scales=scales)

    def _terms(self, factors: Floats) -> Iterator[Floats]:
        """Chunks of the weighted rows of ``[1 X]``, each row times its factor."""
        for part in chunks.slices(len(self.rows), len(self.scales)):
            block = chunks.dense(self.X[self.rows[part]])
            block = np.pad(block, [(0, 0), (int(self.has_intercept), 0)], constant_values=1.0)
            yield block * (factors[part] * self.weights[part])[:, None]

    def _cluster_sums(self, factors: Floats, clusters: Indices) -> Iterator[Floats]:
        shape = int(clusters.max()) + 1, self.X.shape[0]
        members = sparse.csr_array((factors * self.weights, (clusters, self.rows)), shape=shape)
        for part in chunks.slices(shape[0], len(self.scales)):
            block = chunks.dense(members[part] @ self.X)
            yield np.c_[members[part].sum(axis=1), block] if self.has_intercept else block

    def root(self, factors: Floats, clusters: Indices | None = None) -> Floats:
        """R of the QR of the weighted rows times their factors, summed within any clusters."""
        blocks = self._terms(factors) if clusters is None else self._cluster_sums(factors, clusters)
        return chunks.triangle((b @ self.directions for b in blocks), self.directions.shape[1])

    def unidentified(self, kept: Indices) -> Indices:
        """The terms that the kept rows do not determine."""
        factors = np.zeros(len(self.rows))
        factors[kept] = 1.0
        flat = linalg.null_space(self.root(factors), _NEGLIGIBLE)
        moves = np.abs(self.directions @ flat).max(axis=1, initial=0.0) * self.scales
        return np.flatnonzero(moves > math.sqrt(_NEGLIGIBLE))


def sandwich(
    problem: Problem, solution: Solution, design: FreeDesign, method: str, clusters: Indices | None
) -> Floats:
    tau = problem.model.tau
    if not design.directions.shape[1]:
        return np.zeros((len(design.scales),) * 2)
    density = _DENSITIES[method](problem, solution, design)
    root = design.root(np.sqrt(density))
    sizes = linalg.svdvals(root)
    if not sizes[-1] > 1e-13 * sizes[0]:
        raise ValueError(
            f"method={method!r} cannot estimate the density of y at this quantile: there are too "
            "few rows near it, or too many ties; try method='bootstrap'"
        )
    if clusters is None:
        scores = design.root(np.full(len(design.rows), math.sqrt(tau * (1 - tau))))
    else:
        # The multipliers are the residuals' signs, completed at zero so that the scores sum to 0.
        signs = solution.observation_multipliers[design.rows] / design.weights
        count = int(clusters.max()) + 1
        scores = math.sqrt(count / (count - 1)) * design.root(signs, clusters)
    influence = design.directions @ linalg.cho_solve((root, False), scores.T)
    return np.asarray(influence @ influence.T)


def _normal_density(z: Floats | float) -> Floats:
    return np.asarray(np.exp(-np.square(z) / 2) / math.sqrt(2 * math.pi))


def _hall_sheather(tau: float, rows: int) -> float:
    """The half-width of a window in tau, tuned to 95% intervals."""
    z = special.ndtri(tau)
    shape = 1.5 * _normal_density(z) ** 2 / (2 * z**2 + 1)
    return float((special.ndtri(0.975) ** 2 * shape / rows) ** (1 / 3))


def _window(tau: float, rows: int) -> tuple[float, float]:
    width = _hall_sheather(tau, rows)
    while width >= min(tau, 1 - tau):
        width /= 2
    return tau - width, tau + width


def _residuals(problem: Problem, solution: Solution, rows: Indices) -> Floats:
    residuals = (
        problem.arrays.y - _csr.product(problem.design.matrix, solution.coef) - solution.intercept
    )
    residuals[solution.interpolated] = 0.0
    return (problem.row_weights() * residuals)[rows]


def _common_density(problem: Problem, solution: Solution, design: FreeDesign) -> Floats:
    """One over the slope of the residuals' quantile function, from those nearest to zero."""
    residuals = _residuals(problem, solution, design.rows)
    n, rank = len(design.rows), design.directions.shape[1]
    zeros = n - int(np.count_nonzero(residuals))
    count = 1 + max(rank + 1, math.ceil(n * _hall_sheather(problem.model.tau, n)))
    if zeros + count > n:
        raise ValueError(
            f"too few rows for method='iid': it needs {count} with a residual other than zero, "
            f"but there are {n - zeros}"
        )
    nearest = np.sort(residuals[np.argsort(np.abs(residuals), kind="stable")[zeros:][:count]])
    levels = np.arange(count)[:, None] / (n - rank)
    slope = solve(build_problem(levels, nearest, 0.5, (), (), None, True), 0.0).coef[0]
    is_flat = slope <= _NEGLIGIBLE * np.abs(nearest).max()
    return np.full(n, 0.0 if is_flat else 1 / slope)


def _local_density(problem: Problem, solution: Solution, design: FreeDesign) -> Floats:
    """Hendricks and Koenker's difference quotient of fits on either side; 0 where those cross."""
    taus = _window(problem.model.tau, len(design.rows))
    low, high = (solve(problem.with_tau(t), 0.0, solution.coef, solution.intercept) for t in taus)
    spread = _csr.product(problem.design.matrix, high.coef - low.coef)
    spread += high.intercept - low.intercept
    spread[np.intersect1d(low.interpolated, high.interpolated)] = 0.0
    spread = (problem.row_weights() * spread)[design.rows]
    is_apart = spread > _NEGLIGIBLE * np.abs(spread).max()
    return np.asarray((taus[1] - taus[0]) / np.where(is_apart, spread, np.inf))


def _kernel_density(problem: Problem, solution: Solution, design: FreeDesign) -> Floats:
    """Powell's estimate, with a Gaussian kernel."""
    residuals = _residuals(problem, solution, design.rows)
    low, high = special.ndtri(_window(problem.model.tau, len(residuals)))
    lower, upper = np.quantile(residuals, [0.25, 0.75])
    width = (high - low) * min(residuals.std(ddof=1), (upper - lower) / 1.34)
    return _normal_density(residuals / width) / width if width else np.zeros(len(residuals))


_DENSITIES = {"iid": _common_density, "nid": _local_density, "ker": _kernel_density}
