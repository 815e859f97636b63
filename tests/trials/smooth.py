"""Trials of the logistic loss, and of least squares with a ridge."""

import pickle
from dataclasses import replace

import numpy as np
from scipy import special

import quantilepath as qp
from smooth_checks import is_separated

from .designs import pick
from .judge import ROUNDING, assert_feasible, assert_no_worse, assert_same, predictions
from .oracles import inequalities

# HiGHS is believed only where no column is nearly a combination of the others.
_WORST_CONDITION = 1e4


def _with_ridge(problem, rng):
    """The problem with a ridge on all of its columns, in the place of its penalty or beside it."""
    spreads = problem.dense.std(axis=0)
    ridge = np.full(len(spreads), np.median(spreads) / problem.y_unit or 1.0)
    if rng.random() < 0.5 and not problem.smooths:
        return replace(problem, penalty=qp.Ridge(ridge), D=problem.D[:0]), ridge
    terms = (
        problem.penalty if isinstance(problem.penalty, list) else [problem.penalty or qp.Lasso()]
    )
    return replace(problem, penalty=[*terms, qp.Ridge(ridge)]), ridge


def _loss_and_scores(problem, fitted, is_logistic):
    if not is_logistic:
        return problem.squared_loss(fitted), problem.weights * (problem.y - fitted)
    margins = problem.y * fitted
    scores = problem.weights * problem.y * special.expit(-margins)
    return problem.weights @ np.logaddexp(0, -margins), scores


def _judge(problem, fit, ridge, is_logistic):
    """The predictions give the loss, and their scores balance multipliers that are feasible."""
    loss, scores = _loss_and_scores(problem, predictions(problem, fit), is_logistic)
    assert_same(problem, loss, fit.loss, "loss of the predictions", not is_logistic)
    assert_feasible(problem, fit.coef)
    if problem.smooths:
        return fit
    kkt, coef, X, D = fit.kkt(), fit.coef, problem.dense, problem.D
    assert np.all(np.abs(kkt.penalty) <= fit.lam * (1 + ROUNDING)), "multipliers: above lambda"
    differences, rounding = D @ coef, ROUNDING * np.abs(D) @ np.abs(coef)
    gaps = fit.lam * (np.abs(differences) - rounding) - kkt.penalty * differences
    gap, sizes = np.maximum(gaps, 0).sum(), np.abs(scores) + problem.weights * problem.y_unit
    balance = X.T @ scores - D.T @ kkt.penalty - fit.lam * ridge * coef
    scale = np.abs(X).T @ sizes + np.abs(D).T @ np.abs(kkt.penalty)
    for (_, rows, lower, upper), values in zip(problem.limits, kkt.constraints, strict=True):
        binding = np.where(values > 0, lower, np.where(values < 0, upper, 0.0))
        margins = np.abs(rows @ coef - binding) - ROUNDING * np.abs(rows) @ np.abs(coef)
        gap += np.abs(values) @ np.maximum(margins, 0)
        balance += rows.T @ values
        scale += np.abs(rows).T @ np.abs(values)
    scale = np.where(np.abs(X).T @ problem.weights > 0, scale, scale.max())
    assert np.all(np.abs(balance) <= problem.tolerance * scale), "stationarity: of a column"
    is_level = abs(scores.sum()) <= problem.tolerance * sizes.sum()
    assert is_level or not problem.intercept, "stationarity: of the intercept"
    assert_no_worse(problem, fit.objective + gap, fit.objective, "gap", not is_logistic)
    return fit


def _fit_or_path(module, problem, ridge, rng):
    is_logistic = module is qp.logistic
    direct = module.fit(problem.X, problem.y, lam=problem.lam, **problem.options)
    _judge(problem, direct, ridge, is_logistic)
    if rng.random() < 0.3:
        path = module.fit_path(problem.X, problem.y, **problem.options)
        path = pickle.loads(pickle.dumps(path))
        _judge(problem, pick(rng, [path.select(), pick(rng, path)]), ridge, is_logistic)
        found = _judge(problem, path.at(problem.lam), ridge, is_logistic).objective
        assert_same(problem, found, direct.objective, "path and fit", not is_logistic)


def _highs_finds_separation(problem, has_ridge):
    """None if it cannot be trusted to tell."""
    rows = problem.weights > 0
    X, scales = problem.dense[rows], np.abs(problem.dense[rows]).max(axis=0)
    if problem.smooths or not scales.all() or (has_ridge and problem.lam):
        return None
    if np.linalg.cond(np.column_stack([X / scales, np.ones(len(X))])) > _WORST_CONDITION:
        return None
    C, E = inequalities(problem)[0] / scales, problem.D[: None if problem.lam else 0] / scales
    if np.ptp(np.log10(scales)) > 3 and (len(C) or len(E)):
        return None
    C, E = (A / np.maximum(np.abs(A).max(axis=1, keepdims=True), 1e-300) for A in (C, E))
    return is_separated(X / scales, problem.y[rows], problem.intercept, C, E)


def logistic(problem, rng):
    """The classes are the two halves of y, with some rows exchanged."""
    noisy = np.argsort(np.argsort(problem.y)) / len(problem.y) + rng.normal(0, 0.3, len(problem.y))
    limits = problem.limits if 1e-2 < problem.y_unit < 1e2 else ()
    problem = replace(problem, y=np.where(noisy > np.median(noisy), 1.0, -1.0), limits=limits)
    problem, ridge = _with_ridge(problem, rng) if rng.random() < 0.3 else (problem, 0.0)
    expected = _highs_finds_separation(problem, np.any(ridge))
    try:
        _fit_or_path(qp.logistic, problem, ridge, rng)
    except qp.UnboundedError:
        assert expected is not False, "separation: claimed, but there is none"
    else:
        assert not expected, "separation: missed"


def squares_ridge(problem, rng):
    problem = replace(problem, lam=problem.lam * problem.y_unit)
    _fit_or_path(qp.least_squares, *_with_ridge(problem, rng), rng)
