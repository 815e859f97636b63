"""Local search among subsets of columns, by swaps of one column for another."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._csr import Csr, Floats
from .._input.problem import Problem
from .._quantile.solve import solve

Support = tuple[int, ...]

_COLLINEAR = 1e-10
# A swap must gain this share of the loss, so that rounding cannot keep the search going.
_LEAST_GAIN = 1e-10
# Under the check loss each swap costs a fit. This many are tried in a round, or two per column.
_SWAPS_TRIED = 60


class Trial(NamedTuple):
    loss: float
    support: Support


class SquaredSearch:
    """Under the squared loss, one factorisation gives the exact gain of every swap."""

    def __init__(self, problem: Problem, spreads: Floats) -> None:
        """``spreads`` holds the columns' root mean squares, about the mean under an intercept."""
        self._has_intercept = problem.model.has_intercept
        self._weights = problem.row_weights()
        self._roots = np.sqrt(self._weights / self._weights.sum())
        matrix, self._y = problem.design.matrix, problem.arrays.y
        self._X: Any = matrix.to_scipy().tocsc() if isinstance(matrix, Csr) else matrix
        if self._has_intercept:
            self._y = self._y - self._roots**2 @ self._y
            if not isinstance(matrix, Csr):
                self._X = self._X - self._roots**2 @ self._X
        self._scales = 1 / np.where(spreads > 0, spreads, np.inf)
        self._visited: set[Support] = set()

    def _columns(self, support: Iterable[int]) -> Floats:
        """Standardised, and dense."""
        chosen = list(support)
        columns = self._X[:, chosen]
        if not isinstance(columns, np.ndarray):
            columns = columns.toarray()
            columns = columns - self._has_intercept * (self._roots**2 @ columns)
        return np.asarray(columns * self._scales[chosen])

    def _correlations(self, vectors: Floats) -> Floats:
        """With each standardised column, for vectors that are orthogonal to any intercept."""
        return np.asarray(vectors.T @ self._X * self._scales)

    def _geometry(self, support: Support) -> tuple[Floats, Floats, Floats, Floats]:
        """The residual, and for each member the unit vector that the span loses with it.

        Then those vectors' products with every column, and each column's squared distance from
        the span without each member; it is infinite for a column that adds nothing.
        """
        roots = self._roots[:, None]
        left, values, right = np.linalg.svd(roots * self._columns(support), full_matrices=False)
        kept = values > _COLLINEAR
        left, values, right = left[:, kept], values[kept], right[kept]
        own = right / values[:, None]
        is_needed = (right**2).sum(axis=0) > 1 - _COLLINEAR
        own *= is_needed / np.where(is_needed, np.linalg.norm(own, axis=0), 1.0)
        y = self._roots * self._y
        along = self._correlations(roots * left)
        products = own.T @ along
        distances = (self._scales > 0) - (along**2).sum(axis=0) + products**2
        distances[distances <= _COLLINEAR] = np.inf
        distances[:, list(support)] = np.inf
        return y - left @ (left.T @ y), left @ own, products, distances

    def _best_swap(self, support: Support) -> tuple[float, Support]:
        """The support's own loss, and its most promising neighbour."""
        residual, own, products, distances = self._geometry(support)
        lost = own.T @ (self._roots * self._y)
        correlations = self._correlations(self._roots * residual) + lost[:, None] * products
        gains = correlations**2 / distances - lost[:, None] ** 2
        gains[:, list(support)] = -np.inf
        member, column = divmod(int(gains.argmax()), gains.shape[1])
        loss = float(residual @ residual)
        is_better = gains[member, column] > _LEAST_GAIN * loss
        return loss, _swapped(support, member, column) if is_better else support

    def improve(self, support: Support) -> Trial:
        """The best support on the way down. A way that an earlier search took is left to it."""
        best = Trial(np.inf, support)
        while support not in self._visited:
            self._visited.add(support)
            loss, neighbour = self._best_swap(support)
            if loss >= best.loss:
                break
            best, support = Trial(loss, support), neighbour
        return best


class QuantileSearch(SquaredSearch):
    """Under the check loss, swaps are ranked by their slope and tried by warm-started fits."""

    def __init__(self, problem: Problem, spreads: Floats) -> None:
        super().__init__(problem, spreads)
        self._problem = problem
        self._losses: dict[Support, float] = {}

    def _fit(self, columns: Floats, start: Floats | None = None, intercept: float = 0.0) -> Any:
        no_penalty: Any = np.empty((0, columns.shape[1]))
        arrays = self._problem.arrays._replace(X=columns, y=self._y, D=no_penalty)
        return solve(self._problem._replace(arrays=arrays), 0.0, start, intercept)

    def _best_swap(self, support: Support) -> tuple[float, Support]:
        columns = self._columns(support)
        fit = self._fit(columns)
        distances = self._geometry(support)[3]
        tried = max(2, _SWAPS_TRIED // len(support))
        best = Trial(fit.loss * (1 - _LEAST_GAIN), support)
        for member in np.argsort(np.abs(fit.coef), kind="stable").tolist():
            swapped = columns.copy()
            swapped[:, member] = 0
            without = self._fit(swapped, fit.coef * swapped.any(axis=0), fit.intercept)
            promise = self._correlations(without.observation_multipliers) ** 2 / distances[member]
            ranked = np.argsort(-promise, kind="stable")[:tried]
            ranked = ranked[np.isfinite(distances[member, ranked])]
            for column, entries in zip(ranked.tolist(), self._columns(ranked).T, strict=True):
                neighbour = _swapped(support, member, column)
                if neighbour not in self._losses:
                    swapped[:, member] = entries
                    trial = self._fit(swapped, without.coef, without.intercept)
                    self._losses[neighbour] = trial.loss
                best = min(best, Trial(self._losses[neighbour], neighbour))
            if best.support != support:
                break
        return fit.loss, best.support


def _swapped(support: Support, member: int, column: int) -> Support:
    return tuple(sorted((*support[:member], column, *support[member + 1 :])))
