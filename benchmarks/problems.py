"""Seeded data, and a problem in a form that both quantilepath and its peers can read."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

import quantilepath as qp


@dataclass
class Problem:
    """``penalty`` is the named form of ``D`` stacked on ``sparsity`` times the identity."""

    X: np.ndarray | None
    y: np.ndarray
    tau: float = 0.5
    penalty: Any = None
    D: sparse.csr_array | None = None
    sparsity: float = 1.0
    simplex_total: float | None = None  # the coefficients are not negative, and have this sum
    options: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        self.options = {} if self.penalty is None else {"penalty": self.penalty}
        if self.simplex_total is not None:
            self.options["constraints"] = [qp.NonNegative(), qp.SumTo(self.simplex_total)]

    def design(self) -> Any:
        """``[1 X]``, or the identity. A solution has one entry per column of it."""
        if self.X is None:
            return sparse.csr_array(sparse.identity(len(self.y)))
        return np.column_stack([np.ones(len(self.y)), self.X])

    def objective(self, solution: np.ndarray, lam: float) -> float:
        coef = solution if self.X is None else solution[1:]
        residuals = self.y - (coef if self.X is None else solution[0] + self.X @ coef)
        penalty = self.sparsity * np.abs(coef).sum()
        if self.D is not None:
            penalty += np.abs(self.D @ coef).sum()
        return float(residuals @ (self.tau - (residuals < 0)) + lam * penalty)


def correlated_design(rng: Generator, n: int, p: int) -> np.ndarray:
    """Gaussian columns of unit variance, with AR(1) correlation 0.5."""
    X = rng.standard_normal((n, p))
    for column in range(1, p):
        X[:, column] = 0.5 * X[:, column - 1] + np.sqrt(0.75) * X[:, column]
    return X


def _sparse_coefficients(rng: Generator, p: int) -> np.ndarray:
    size = min(p, 10)
    coef = np.zeros(p)
    coef[rng.choice(p, size, replace=False)] = rng.choice([-1, 1], size) * rng.normal(1, 0.1, size)
    return coef


def _differences(size: int, degree: int) -> sparse.csr_array:
    rows = sparse.csr_array(sparse.identity(size))
    for _ in range(degree):
        rows = rows[1:] - rows[:-1]
    return rows


def regression(rng: Generator, n: int, p: int) -> Problem:
    X = correlated_design(rng, n, p)
    return Problem(X, X @ _sparse_coefficients(rng, p) + rng.standard_t(3, n))


def counts(rng: Generator, n: int, p: int) -> Problem:
    """A 0/1 design and Poisson responses, so that a large share of the residuals tie at zero."""
    X = (rng.random((n, p)) < 0.3).astype(float)
    return Problem(X, rng.poisson(np.exp(1 + 0.3 * X @ _sparse_coefficients(rng, p))).astype(float))


def constrained_fused(rng: Generator, n: int, p: int) -> Problem:
    X = correlated_design(rng, n, p)
    coef = np.zeros(p)
    coef[p // 5 :][:5], coef[3 * p // 5 :][:5] = rng.normal(1, 0.1, 2)
    y = X @ coef + rng.standard_t(3, n)
    return Problem(X, y, 0.5, qp.Fused(1.0), _differences(p, 1), simplex_total=coef.sum())


def trend(rng: Generator, n: int) -> Problem:
    y = 3 * np.sin(np.linspace(0, 4 * np.pi, n)) + rng.standard_t(3, n)
    return Problem(None, y, 0.9, qp.Trend(1), _differences(n, 2), sparsity=0.0)


def image(rng: Generator, side: int) -> Problem:
    """A disc and a bar in noise, under the total variation of the pixel grid."""
    row, column = np.indices((side, side)) / side
    picture = 3.0 * (np.hypot(row - 0.4, column - 0.4) < 0.25) - 2.0 * (column > 0.8)
    pixel = np.arange(side * side).reshape(side, side)
    tails = np.r_[pixel[:, :-1].ravel(), pixel[:-1].ravel()]
    heads = np.r_[pixel[:, 1:].ravel(), pixel[1:].ravel()]
    identity = _differences(pixel.size, 0)
    y = picture.ravel() + rng.standard_t(3, pixel.size)
    graph = qp.Graph(np.column_stack([tails, heads]))
    return Problem(None, y, 0.5, graph, identity[heads] - identity[tails], sparsity=0.0)
