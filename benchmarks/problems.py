"""Seeded data, and a problem in a form that both quantilepath and its peers can read."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.interpolate import BSpline

import quantilepath as qp


@dataclass
class Problem:
    """``penalty`` is the named form of ``D`` stacked on ``sparsity`` times the identity."""

    X: Any
    y: np.ndarray
    tau: float = 0.5
    penalty: Any = None
    D: sparse.csr_array | None = None
    sparsity: float = 1.0
    simplex_total: float | None = None  # the coefficients are not negative, and have this sum
    inequalities: tuple[sparse.csr_array, np.ndarray] | None = None  # C and d
    weights: np.ndarray | None = None
    has_intercept: bool = True
    options: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        self.options = {} if self.penalty is None else {"penalty": self.penalty}
        if self.simplex_total is not None:
            self.options["constraints"] = [qp.NonNegative(), qp.SumTo(self.simplex_total)]
        if self.inequalities is not None:
            self.options["constraints"] = qp.Inequality(*self.inequalities)
        if self.weights is not None:
            self.options["sample_weight"] = self.weights
        self.has_intercept &= self.X is not None
        if not self.has_intercept:
            self.options["fit_intercept"] = False

    def design(self) -> Any:
        """X after its column of ones, or the identity. A solution has an entry per column."""
        if self.X is None:
            return differences(len(self.y), 0)
        parts = [np.ones((len(self.y), int(self.has_intercept))), self.X]
        return sparse.hstack(parts, "csr") if sparse.issparse(self.X) else np.hstack(parts)

    def padded(self, rows: Any) -> sparse.csr_array:
        """Rows on the coefficients, as rows on a solution."""
        zeros = sparse.csr_array((rows.shape[0], int(self.has_intercept)))
        return sparse.csr_array(sparse.hstack([zeros, sparse.csr_array(rows)]))

    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def objective(self, solution: np.ndarray, lam: float) -> float:
        intercept, coef = np.split(solution, [int(self.has_intercept)])
        residuals = self.y - (coef if self.X is None else intercept.sum() + self.X @ coef)
        penalty = self.sparsity * np.abs(coef).sum()
        if self.D is not None:
            penalty += np.abs(self.D @ coef).sum()
        losses = residuals * (self.tau - (residuals < 0))
        return float(self.row_weights() @ losses + lam * penalty)


def correlated_design(rng: Generator, n: int, p: int) -> np.ndarray:
    """Gaussian columns of unit variance, with AR(1) correlation 0.5."""
    X = rng.standard_normal((n, p))
    for column in range(1, p):
        X[:, column] = 0.5 * X[:, column - 1] + np.sqrt(0.75) * X[:, column]
    return X


def sparse_coefficients(rng: Generator, p: int) -> np.ndarray:
    size = min(p, 10)
    coef = np.zeros(p)
    coef[rng.choice(p, size, replace=False)] = rng.choice([-1, 1], size) * rng.normal(1, 0.1, size)
    return coef


def differences(size: int, degree: int) -> sparse.csr_array:
    rows = sparse.csr_array(sparse.identity(size))
    for _ in range(degree):
        rows = rows[1:] - rows[:-1]
    return rows


def regression(rng: Generator, n: int, p: int) -> Problem:
    X = correlated_design(rng, n, p)
    return Problem(X, X @ sparse_coefficients(rng, p) + rng.standard_t(3, n))


def counts(rng: Generator, n: int, p: int) -> Problem:
    """A 0/1 design and Poisson responses, so that a large share of the residuals tie at zero."""
    X = (rng.random((n, p)) < 0.3).astype(float)
    return Problem(X, rng.poisson(np.exp(1 + 0.3 * X @ sparse_coefficients(rng, p))).astype(float))


def constrained_fused(rng: Generator, n: int, p: int) -> Problem:
    X = correlated_design(rng, n, p)
    coef = np.zeros(p)
    coef[p // 5 :][:5], coef[3 * p // 5 :][:5] = rng.normal(1, 0.1, 2)
    y = X @ coef + rng.standard_t(3, n)
    return Problem(X, y, 0.5, qp.Fused(1.0), differences(p, 1), simplex_total=coef.sum())


def trend(rng: Generator, n: int) -> Problem:
    y = 3 * np.sin(np.linspace(0, 4 * np.pi, n)) + rng.standard_t(3, n)
    return Problem(None, y, 0.9, qp.Trend(1), differences(n, 2), sparsity=0.0)


def image(rng: Generator, side: int) -> Problem:
    """A disc and a bar in noise, under the total variation of the pixel grid."""
    row, column = np.indices((side, side)) / side
    picture = 3.0 * (np.hypot(row - 0.4, column - 0.4) < 0.25) - 2.0 * (column > 0.8)
    pixel = np.arange(side * side).reshape(side, side)
    tails = np.r_[pixel[:, :-1].ravel(), pixel[:-1].ravel()]
    heads = np.r_[pixel[:, 1:].ravel(), pixel[1:].ravel()]
    identity = differences(pixel.size, 0)
    y = picture.ravel() + rng.standard_t(3, pixel.size)
    graph = qp.Graph(np.column_stack([tails, heads]))
    return Problem(None, y, 0.5, graph, identity[heads] - identity[tails], sparsity=0.0)


def scores_with_a_floor(rng: Generator, n: int = 1000) -> Problem:
    """Whole test scores on cubic splines of two earlier ones; the lowest 3% are set to a floor."""
    scores = np.round(500 + 50 * (rng.normal(size=(n, 1)) + 0.5 * rng.standard_t(5, (n, 3))))
    scores = np.where(scores < np.quantile(scores, 0.03).round(), 280, scores)

    def basis(x: np.ndarray) -> np.ndarray:
        inner = np.quantile(x, [0.2, 0.4, 0.6, 0.8])
        knots = np.r_[[x.min() - 20] * 4, inner, [x.max() + 20] * 4]
        return BSpline.design_matrix(x, knots, 3).toarray()[:, 1:]

    return Problem(np.hstack([basis(scores[:, 0]), basis(scores[:, 1])]), scores[:, 2])
