"""Problems under the logistic loss or a ridge, and independent judges of their answers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.testing import assert_allclose
from scipy import optimize, special

import quantilepath as qp
from cases import mixed_case
from oracle import Case
from quantilepath import least_squares, logistic


def two_classes(n=80, p=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, 1.0 * (0.3 + X @ np.resize([1.0, -1.0, 0.0, 0.5], p) > rng.logistic(size=n))


@dataclass
class SmoothCase:
    case: Case
    ridge: np.ndarray
    is_logistic: bool

    def call(self, name, **more):
        arguments = self.case.arguments() | more
        del arguments["tau"]
        penalty = [self.case.D] * bool(len(self.case.D)) + [qp.Ridge(self.ridge)]
        module = logistic if self.is_logistic else least_squares
        return getattr(module, name)(**arguments | {"penalty": penalty})

    def loss_and_scores(self, fit):
        """The scores are the loss's derivatives by row, with their signs changed."""
        case = self.case
        fitted = fit.intercept + case.X @ fit.coef
        if not self.is_logistic:
            return case.weights @ (case.y - fitted) ** 2 / 2, case.weights * (case.y - fitted)
        losses = np.logaddexp(0, -case.y * fitted)
        return case.weights @ losses, case.weights * case.y * special.expit(-case.y * fitted)

    def penalty(self, fit):
        return np.abs(self.case.D @ fit.coef).sum() + self.ridge @ fit.coef**2 / 2

    def conic_optimum(self, lam):
        import cvxpy

        case, coef = self.case, cvxpy.Variable(len(self.ridge))
        fitted = case.X @ coef + (cvxpy.Variable() if case.intercept else 0)
        if self.is_logistic:
            losses = cvxpy.logistic(cvxpy.multiply(-case.y, fitted))
        else:
            losses = (case.y - fitted) ** 2 / 2
        objective = case.weights @ losses + lam / 2 * self.ridge @ coef**2
        if len(case.D):
            objective += lam * cvxpy.norm1(case.D @ coef)
        constraints = [case.C @ coef >= case.d] if len(case.C) else []
        constraints += [case.E @ coef == case.f] if len(case.E) else []
        return cvxpy.Problem(cvxpy.Minimize(objective), constraints).solve(cvxpy.CLARABEL)

    def is_separated(self, lam):
        case = self.case
        held = [case.E, *([case.D, np.diag(self.ridge)] if lam else [])]
        rows = case.weights > 0
        return self.is_logistic and is_separated(
            case.X[rows], case.y[rows], case.intercept, case.C, np.vstack(held)
        )

    def assert_kkt(self, fit):
        """The conditions of optimality, which suffice because the problem is convex."""
        case, kkt, (loss, scores) = self.case, fit.kkt(), self.loss_and_scores(fit)
        inequality, equality = kkt.constraints
        slack = 1e-7 * (1 + fit.lam + np.abs(scores).max())
        margins, differences = case.C @ fit.coef - case.d, case.D @ fit.coef
        moving = np.abs(differences) > 1e-8
        balance = case.D.T @ kkt.penalty - case.C.T @ inequality - case.E.T @ equality

        assert_allclose(kkt.observation, scores, atol=slack)
        assert abs(scores.sum()) <= slack if case.intercept else fit.intercept == 0
        assert_allclose(case.X.T @ scores, balance + fit.lam * self.ridge * fit.coef, atol=slack)
        assert np.all(np.abs(kkt.penalty) <= fit.lam * (1 + 1e-12))
        assert_allclose(kkt.penalty[moving], fit.lam * np.sign(differences[moving]), atol=slack)
        assert np.all((margins >= -1e-9) & (inequality >= 0))
        assert np.all(inequality[margins > 1e-8] <= slack)
        assert_allclose(case.E @ fit.coef, case.f, atol=1e-9)
        assert_allclose([fit.loss, fit.penalty], [loss, self.penalty(fit)], rtol=1e-9, atol=1e-9)


def is_separated(X, signs, has_intercept, C, E):
    """By HiGHS: the largest sum of margins between 0 and 1 is either 0 or at least 1."""
    margins = signs[:, None] * np.column_stack([X, np.full(len(X), float(has_intercept))])
    C, E = (np.column_stack([rows, np.zeros(len(rows))]) for rows in (C, E))
    found = optimize.linprog(
        -margins.sum(axis=0),
        A_ub=np.vstack([margins, -margins, -C]),
        b_ub=np.r_[np.ones(len(X)), np.zeros(len(X) + len(C))],
        A_eq=E,
        b_eq=np.zeros(len(E)),
        bounds=(None, None),
    )
    return -found.fun > 0.5


def smooth_case(seed):
    """A mixed case under the logistic loss, or with a ridge, or both."""
    case, rng = mixed_case(seed), np.random.default_rng([seed, 2])
    (n, p), is_logistic = case.X.shape, rng.random() < 0.7
    ridges = [
        np.ones(p),
        rng.uniform(0.1, 3, p),
        np.r_[1.0, rng.integers(0, 2, p - 1)],
        np.zeros(p),
    ]
    ridge = ridges[rng.choice(4, p=[0.2, 0.1, 0.1, 0.6]) if is_logistic else rng.integers(3)]
    if ridge.any() and rng.random() < 0.4:
        case = replace(case, D=case.D[:0])
    if is_logistic:
        signs = np.where(case.y + 2 * rng.logistic(size=n) > np.median(case.y), 1.0, -1.0)
        case = replace(case, y=signs if np.ptp(signs) else np.r_[-signs[0], signs[1:]])
    return SmoothCase(case, ridge, is_logistic)
