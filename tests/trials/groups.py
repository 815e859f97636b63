"""Trials of the group lasso: its certificate from the returned numbers, and Clarabel as a rival."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import sparse

import quantilepath as qp

from .designs import pick
from .judge import (
    ROUNDING,
    assert_feasible,
    assert_no_worse,
    assert_same,
    judged_loss,
    predictions,
    slack,
    violation,
)
from .oracles import inequalities
from .problem import Problem


@dataclass
class Grouped(Problem):
    """The penalty also has the norm of ``row * coef`` for each row of ``norms``."""

    norms: np.ndarray = None

    def penalty_of(self, coef):
        norms = np.linalg.norm(self.norms * coef, axis=1).sum()
        return np.abs(self.D @ coef).sum() + norms + self.ridge @ coef**2 / 2

    def objective_of(self, intercept, coef):
        linear = 0.0 if self.linear is None else self.linear @ coef
        loss = self.check_loss(intercept + self.dense @ coef)
        return loss + linear + self.lam * self.penalty_of(coef)


def _grouping(rng, p):
    labels = rng.integers(0, rng.integers(1, p + 1), p)
    if rng.random() < 0.5:
        labels.sort()
    members = np.unique(labels)[:, None] == labels
    if rng.random() < 0.6:
        return qp.GroupLasso(labels), members * np.sqrt(members.sum(axis=1))[:, None]
    weights = rng.choice([0.0, 0.5, 1.0, 3.0], len(members))
    weights[rng.integers(len(weights))] = 2.0
    return qp.GroupLasso(labels, weights), members * weights[:, None]


def with_groups(problem, rng):
    """Groups in place of the problem's penalty or beside it, and at times further terms."""
    p = problem.dense.shape[1]
    terms, norms = zip(*(_grouping(rng, p) for _ in range(pick(rng, [1] * 7 + [2]))), strict=True)
    terms, D, ridge = list(terms), problem.D[:0], np.zeros(p)
    if rng.random() < 0.4:
        own = problem.penalty or qp.Lasso()
        terms, D = terms + (own if isinstance(own, list) else [own]), problem.D
    if rng.random() < 0.2:
        ridge = rng.choice([0.0, 1.0], p) * np.median(problem.dense.std(axis=0)) / problem.y_unit
        terms.append(qp.Ridge(ridge))
    if (share := rng.random()) < 0.1:
        levels = [1.0 * (problem.y > np.median(problem.y)), rng.random(len(problem.y))]
        problem = replace(problem, tau=pick(rng, levels))
    elif share < 0.2:  # multipliers within their boxes balance this term, so there is a minimum
        shifts = rng.uniform(-1, 1, len(problem.y))
        shifts -= np.average(shifts, weights=problem.weights)
        shifts *= 0.4 * min(problem.tau, 1 - problem.tau)
        problem = replace(problem, linear=problem.weights * shifts @ problem.dense)
    given = {item.name: getattr(problem, item.name) for item in fields(Problem)}
    return Grouped(**given | {"penalty": terms, "D": D, "ridge": ridge}, norms=np.vstack(norms))


def clarabel_point(problem):
    """The intercept and the coefficients that Clarabel finds, or None if it finds no optimum.

    Its unknowns are those, and a bound on the cost of each observation, row of D and norm.
    """
    import clarabel

    (n, p), (C, d), unit = problem.dense.shape, inequalities(problem), problem.y_unit or 1.0
    sizes = np.abs(problem.dense).max(axis=0)
    scales = 1 / np.where(sizes > 0, sizes, 1.0)
    rows = np.vstack([problem.dense, problem.lam * problem.D]) * scales
    rows = np.column_stack([problem.intercept * (np.arange(len(rows)) < n), rows])
    count, groups = len(rows), len(problem.norms)
    targets = np.r_[problem.y / unit, np.zeros(len(problem.D))]
    upper = np.r_[problem.weights * problem.tau, np.ones(len(problem.D))]
    lower = upper - np.r_[problem.weights, np.full(len(problem.D), 2)]
    bounds = -np.eye(count, count + groups)
    A = [np.hstack([-side[:, None] * rows, bounds]) for side in (lower, upper)]
    A.append(np.pad(-C * scales, ((0, 0), (1, count + groups))))
    b = [-lower * targets, -upper * targets, -d / unit]
    cones = [clarabel.NonnegativeConeT(2 * count + len(C))]
    for group, factors in enumerate(problem.lam * problem.norms * scales):
        members = np.flatnonzero(factors)
        block = np.zeros((1 + len(members), 1 + p + count + groups))
        block[np.arange(len(block)), np.r_[1 + p + count + group, 1 + members]] = -np.r_[
            1, factors[members]
        ]
        A, b = [*A, block], [*b, np.zeros(len(block))]
        cones.append(clarabel.SecondOrderConeT(len(block)))
    curvature = np.r_[0, problem.lam * problem.ridge * scales**2 * unit, np.zeros(count + groups)]
    linear = np.zeros(p) if problem.linear is None else problem.linear * scales
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    P, q = sparse.diags(curvature, format="csc"), np.r_[0, linear, np.ones(count + groups)]
    A, b = sparse.csc_matrix(np.vstack(A)), np.concatenate(b)
    found = clarabel.DefaultSolver(P, q, A, b, cones, settings).solve()
    if "Solved" not in str(found.status):
        return None
    point = unit * np.array(found.x[: 1 + p])
    return problem.intercept * point[0], scales * point[1:]


def judged(problem, fit):
    """The fit, if its numbers give its loss and its penalty, and meet the constraints."""
    judged_loss(problem, fit)
    assert_feasible(problem, fit.coef)
    rounding = ROUNDING * np.abs(problem.D).sum(axis=0) @ np.abs(fit.coef)
    found = problem.penalty_of(fit.coef)
    assert abs(found - fit.penalty) <= 1e-9 * found + rounding, "penalty: not that of the coef"
    return fit


def assert_certified(problem, fit):
    """The multipliers are feasible, and their dual objective is the fit's."""
    kkt, coef, lam, weights = fit.kkt(), fit.coef, fit.lam, problem.weights
    assert max(kkt.gap, kkt.violation) <= 1e-7, f"certificate: {kkt}"
    z, limit = kkt.observation, lam * (1 + problem.tolerance)
    assert np.all(np.abs(z - weights * (problem.tau - 0.5)) <= weights * (0.5 + ROUNDING))
    assert np.all(np.abs(kkt.penalty) <= limit), "multipliers: one is above lambda"
    assert not kkt.groups[~problem.norms.any(axis=0)].any(), "multipliers: outside the groups"
    if np.count_nonzero(problem.norms, axis=0).max() == 1:  # else a column's is a sum of several
        needs = np.divide(kkt.groups, problem.norms, where=problem.norms > 0, out=0 * problem.norms)
        assert np.linalg.norm(needs, axis=1).max() <= limit, "multipliers: outside a ball"

    linear = 0 * coef if problem.linear is None else problem.linear
    own = [linear, kkt.groups, lam * problem.ridge * coef, -kkt.held]
    balance = problem.dense.T @ z - problem.D.T @ kkt.penalty - sum(own)
    scale = np.abs(problem.dense).T @ weights + np.abs(problem.D).T @ np.abs(kkt.penalty)
    scale += np.abs(own).sum(axis=0)
    gap = fit.loss - z @ (problem.y - predictions(problem, fit))
    gap += lam * (fit.penalty - problem.ridge @ coef**2 / 2)
    gap -= kkt.groups @ coef + kkt.penalty @ (problem.D @ coef)
    gap -= ROUNDING * np.abs(kkt.penalty) @ np.abs(problem.D) @ np.abs(coef)
    for (_, rows, lower, upper), multipliers in zip(problem.limits, kkt.constraints, strict=True):
        binding = np.where(multipliers > 0, lower, np.where(multipliers < 0, upper, 0.0))
        margins = np.abs(rows @ coef - binding) - ROUNDING * np.abs(rows) @ np.abs(coef)
        gap += np.abs(multipliers) @ np.maximum(margins, 0)
        balance += rows.T @ multipliers
        scale += np.abs(rows).T @ np.abs(multipliers)
    scale = np.where(np.abs(problem.dense).T @ weights > 0, scale, scale.max())
    excess = np.maximum(np.abs(balance) - problem.tolerance * scale, 0)
    is_ridged = lam * problem.ridge > 0  # these need no balance, and the dual pays for the lack
    gap += np.sum(excess[is_ridged] ** 2 / (2 * lam * problem.ridge[is_ridged]))
    assert not excess[~is_ridged].any(), "stationarity: of a column"
    if problem.intercept:
        assert abs(z.sum()) <= problem.tolerance * weights.sum(), "stationarity: of the intercept"
    assert gap <= slack(problem, fit.objective), f"gap: {gap} of {fit.objective}"


def group_fit(problem, rng):
    problem = with_groups(problem, rng)
    fit = judged(problem, problem.fit())
    assert_certified(problem, fit)
    rival = clarabel_point(problem) if problem.lam > 0 and rng.random() < 0.3 else None
    # A rival whose terms far exceed the response may be following rounding noise.
    is_sound = rival and (np.abs(problem.dense) @ np.abs(rival[1])).max() < 1e4 * problem.y_unit
    if is_sound and violation(problem, rival[1]) <= 1e-15:
        assert_no_worse(problem, fit.objective, problem.objective_of(*rival), "Clarabel")


def group_path(problem, rng):
    problem = with_groups(problem, rng)
    path = problem.path()
    assert np.all(np.diff(path.lambdas) < 0), "lambdas: they do not fall"
    assert path.lambdas[-1] == 0, "lambdas: they stop above 0"
    assert_feasible(problem, path.coef)
    loss = problem.check_loss(predictions(problem, path, path.lambdas))
    assert_same(problem, loss, path.loss, "loss of the path's predictions")
    chosen = pick(rng, [path.select, lambda: path.at(problem.lam), lambda: pick(rng, path)])()
    assert_certified(problem, judged(problem, chosen))
    direct = replace(problem, lam=chosen.lam).fit()
    assert_same(problem, chosen.objective, direct.objective, "path and fit")
