"""Independent answers: the problem as plain dense matrices, solved by HiGHS."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg, optimize, sparse

import quantilepath as qp


@dataclass
class Case:
    """A problem written out in full. D defaults to the identity, and C and E to no rows.

    ``tau`` may hold a level for each row.
    """

    X: np.ndarray
    y: np.ndarray
    tau: float = 0.5
    D: np.ndarray = None
    C: np.ndarray = None
    d: np.ndarray = None
    E: np.ndarray = None
    f: np.ndarray = None
    weights: np.ndarray = None
    intercept: bool = True
    linear: np.ndarray = None
    center: np.ndarray = None  # If given, D is diagonal.

    def __post_init__(self):
        n, p = self.X.shape
        defaults = {"D": np.eye(p), "C": np.empty((0, p)), "d": np.empty(0), "weights": np.ones(n)}
        defaults |= {"E": defaults["C"], "f": defaults["d"]}
        for name, default in defaults.items():
            if getattr(self, name) is None:
                setattr(self, name, default)

    def arguments(self):
        linear = {} if self.linear is None else {"linear": self.linear}
        is_centred = self.center is not None
        return linear | {
            "X": self.X,
            "y": self.y,
            "tau": qp.PerRow(self.tau) if np.ndim(self.tau) else self.tau,
            "penalty": qp.Lasso(np.diag(self.D), center=self.center) if is_centred else self.D,
            "constraints": [qp.Inequality(self.C, self.d), qp.Equality(self.E, self.f)],
            "sample_weight": self.weights,
            "fit_intercept": self.intercept,
        }

    def residuals(self, fit):
        return self.y - fit.intercept - self.X @ fit.coef

    def loss(self, fit):
        residuals = self.residuals(fit)
        return self.weights @ np.maximum(self.tau * residuals, (self.tau - 1) * residuals)

    @property
    def costs(self):
        return np.zeros(self.X.shape[1]) if self.linear is None else self.linear

    def differences(self, coef):
        return self.D @ (coef if self.center is None else coef - self.center)

    def penalty(self, fit):
        return np.abs(self.differences(fit.coef)).sum()

    def objective(self, fit, lam):
        return self.loss(fit) + self.costs @ fit.coef + lam * self.penalty(fit)


def _minimise(case, loss_factor, penalty_factor, loss_cap=None):
    """The primal LP in (intercept, coef) and the two signed parts of each residual.

    The linear term counts with the loss. The minimum is -inf if the LP is unbounded.
    """
    (n, p), m = case.X.shape, len(case.D)
    rows = np.block([[np.full((n, 1), float(case.intercept)), case.X], [np.zeros((m, 1)), case.D]])
    slack = sparse.identity(n + m)

    def costs(loss, penalty):
        parts = [np.r_[loss * t * case.weights, [penalty] * m] for t in (case.tau, 1 - case.tau)]
        return np.concatenate([[0.0], loss * case.costs, *parts])

    def padded(matrix):
        return np.pad(matrix, [(0, 0), (1, 2 * (n + m))])

    upper_rows, upper = -padded(case.C), -case.d
    if loss_cap is not None:
        upper_rows, upper = np.vstack([upper_rows, costs(1, 0)]), np.r_[upper, loss_cap]
    solve = partial(
        optimize.linprog,
        costs(loss_factor, penalty_factor),
        A_ub=upper_rows,
        b_ub=upper,
        A_eq=sparse.vstack([sparse.hstack([rows, slack, -slack]), padded(case.E)]),
        b_eq=np.r_[case.y, -case.differences(np.zeros(p)), case.f],
        bounds=[(None, None)] * (p + 1) + [(0, None)] * (2 * (n + m)),
        options={"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    result = solve()
    if result.status == 3:
        return -np.inf
    if result.status != 0:  # its simplex gives up on some fits that fade out among ties
        result = solve(method="highs-ipm")
    assert result.status == 0, result.message
    return result.fun


def optimum(case, lam):
    return _minimise(case, 1.0, lam)


def least_penalty(case, loss_cap=None):
    """The least penalty among feasible points, or among those with at most the given loss."""
    return _minimise(case, 0.0, 1.0, loss_cap)


def rank_df(case, fit):
    """The rank of [1 X] on the null space of the rows of D, C and E that hold with equality."""
    zero = np.abs(case.differences(fit.coef)) < 1e-9
    binding = np.abs(case.C @ fit.coef - case.d) < 1e-9
    fixed = np.vstack([case.D[zero], case.C[binding], case.E, np.zeros(case.X.shape[1])])
    moves = case.X @ linalg.null_space(fixed, rcond=1e-10)
    moves = np.column_stack([moves, np.full(len(moves), float(case.intercept))])
    return np.linalg.matrix_rank(moves[case.weights > 0], tol=1e-8)
