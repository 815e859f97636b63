"""A problem twice over: as a user passes it, and as plain matrices by which to judge results."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import quantilepath as qp

TOLERANCE = 1e-7
SINGLE_PRECISION_TOLERANCE = 1e-5


class Limit(NamedTuple):
    """A constraint, and what it means: ``lower <= rows @ coef <= upper``."""

    term: Any
    rows: np.ndarray
    lower: Any = 0.0
    upper: Any = np.inf


class Smooth(NamedTuple):
    """A trend penalty, on the columns from ``first`` on."""

    order: int
    grid: np.ndarray
    first: int = 0

    @property
    def columns(self):
        return slice(self.first, self.first + len(self.grid))


@dataclass
class Problem:
    X: Any
    dense: np.ndarray
    y: np.ndarray
    tau: Any  # One level, or a vector with one for each row.
    lam: float
    penalty: Any
    D: np.ndarray
    limits: tuple = ()
    sample_weight: np.ndarray = None
    intercept: bool = True
    tolerance: float = TOLERANCE
    has_tied_y: bool = False
    smooths: tuple = ()
    x: np.ndarray = None  # The abscissa of each row, if the problem is one trend alone.
    linear: np.ndarray = None
    ridge: Any = 0.0  # The weight of each coefficient's square, or one for all.

    @cached_property
    def weights(self):
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def y_unit(self):
        return self.y.std()

    @property
    def options(self):
        linear = {} if self.linear is None else {"linear": self.linear}
        return linear | {
            "penalty": self.penalty,
            "constraints": [limit.term for limit in self.limits],
            "sample_weight": self.sample_weight,
            "fit_intercept": self.intercept,
        }

    @property
    def tau_argument(self):
        return qp.PerRow(self.tau) if np.ndim(self.tau) else self.tau

    def fit(self, **more):
        return qp.fit(self.X, self.y, self.tau_argument, lam=self.lam, **self.options, **more)

    def path(self):
        return qp.fit_path(self.X, self.y, self.tau_argument, **self.options)

    def squares_path(self):
        return qp.least_squares.fit_path(self.X, self.y, **self.options)

    def check_loss(self, fitted, tau=None):
        """The loss of one vector of fitted values, or of each column of a matrix of them."""
        tau = self.tau if tau is None else np.asarray(tau)[..., None]  # one for each column
        residuals = self.y - fitted.T
        return np.maximum(tau * residuals, (tau - 1) * residuals) @ self.weights

    def squared_loss(self, fitted):
        return self.weights @ (self.y - fitted.T).T ** 2 / 2

    def unpenalised(self, X=None):
        """The plain regression of y on these columns, by default the problem's own."""
        X, dense = (self.X, self.dense) if X is None else (X, np.asarray(X, dtype=float))
        D = np.eye(dense.shape[1])
        return replace(self, X=X, dense=dense, lam=0.0, penalty=None, D=D, limits=(), smooths=())

    def with_free_column(self, column):
        """The problem with one more column, which no penalty or constraint touches."""
        old = slice(0, self.dense.shape[1])

        def confined(term):
            return replace(term, on=old) if term.on is None else term

        def padded(rows):
            return np.column_stack([rows, np.zeros(len(rows))])

        terms = self.penalty if isinstance(self.penalty, list) else [self.penalty or qp.Lasso()]
        limits = [Limit(confined(term), padded(rows), *ends) for term, rows, *ends in self.limits]
        X = np.column_stack([self.dense, column])
        penalty = [confined(term) for term in terms]
        return replace(self, X=X, dense=X, penalty=penalty, D=padded(self.D), limits=limits, x=None)
