"""Judges a result from its returned numbers, on the user's rows and in the user's units.

What a loss may be off by depends on the response alone. An allowance for the rounding of
``X @ coef`` would excuse exactly those fits that use huge coefficients to follow rounding noise.
"""

from dataclasses import replace

import numpy as np

ROUNDING = 1e-13
# A fit that is nearly perfect is judged against this share of the loss of the mean.
SMALLEST_LOSS = 1e-2
CONSTRAINT_TOLERANCE = 1e-8


def slack(problem, expected, squared=False):
    """How far a loss or an objective may be from ``expected``."""
    y, unit, total = problem.y, problem.y_unit, problem.weights.sum()
    floor = total * (problem.tolerance * SMALLEST_LOSS * unit + ROUNDING * np.abs(y).max())
    return problem.tolerance * np.abs(expected) + (floor * unit if squared else floor)


def assert_same(problem, found, expected, what, squared=False):
    excess = np.ravel(np.abs(found - expected) - slack(problem, expected, squared))
    worst = excess.argmax()
    assert excess[worst] <= 0, f"{what}: {np.ravel(found)[worst]}, not {np.ravel(expected)[worst]}"


def assert_no_worse(problem, found, rival, what, squared=False):
    assert found <= rival + slack(problem, rival, squared), f"{what}: {found} is above {rival}"


def violation(problem, coef, blur=0.0):
    """The largest violation by a vector of coefficients, or by any row of a matrix of them.

    It is relative to the size of the terms of the violated constraint. What a change of each
    coefficient by ``blur`` would mend does not count.
    """
    worst = 0.0
    for _, rows, lower, upper in problem.limits:
        values = coef @ rows.T
        excess = np.maximum(lower - values, values - upper) - (np.abs(rows) * blur).sum(axis=1)
        if (broken := excess > 0).any():
            terms = np.abs(coef) @ np.abs(rows).T + excess
            worst = max(worst, (excess[broken] / terms[broken]).max())
    return worst


def assert_feasible(problem, coef):
    assert np.isfinite(coef).all(), "finite: a coefficient is not"
    if not problem.limits:
        return
    # A coefficient that should be zero may be off by a few roundings of what y would make of it.
    sizes = np.abs(problem.dense).max(axis=0)
    sizes = np.maximum(sizes, np.median(sizes) or 1.0)
    worst = violation(problem, coef, ROUNDING / 10 * np.abs(problem.y).max() / sizes)
    assert worst <= CONSTRAINT_TOLERANCE, f"constraint: off by {worst:.2g} of its terms"


def assert_penalty(problem, coef, reported):
    # A trend reports the penalty of the exact spline, which its rounded values do not have.
    if not problem.smooths:
        found = np.abs(coef @ problem.D.T).sum(axis=-1) + (problem.ridge * coef**2).sum(axis=-1) / 2
        allowed = problem.tolerance * found + ROUNDING * np.abs(coef) @ np.abs(problem.D).sum(
            axis=0
        )
        assert np.all(np.abs(found - reported) <= allowed), "penalty: not that of the coefficients"


def predictions(problem, result, *more):
    return result.predict(problem.dense if problem.X is None else problem.X, *more)


def _levels(fit):
    return getattr(fit.tau, "values", fit.tau)


def judged_loss(problem, fit, squared=False):
    """The fit's loss, if its predictions give it."""
    fitted = predictions(problem, fit)
    if squared:
        loss = problem.squared_loss(fitted)
    else:
        loss = replace(problem, tau=_levels(fit)).check_loss(fitted)
    assert_same(problem, loss, fit.loss, "loss of the predictions", squared)
    return fit.loss


def judged(problem, fit, squared=False):
    """The fit, if its predictions give its loss and its coefficients meet the constraints."""
    judged_loss(problem, fit, squared)
    assert_feasible(problem, fit.coef)
    assert_penalty(problem, fit.coef, fit.penalty)
    return fit


def judged_path(problem, path, squared=False):
    """The path, if all its segments pass the checks of ``judged``."""
    assert np.all(np.diff(path.lambdas) < 0), "lambdas: they do not fall"
    assert path.lambdas[-1] == 0, "lambdas: they stop above 0"
    fitted, coef = predictions(problem, path, path.lambdas), path.coef_at(path.lambdas)
    loss = problem.squared_loss(fitted) if squared else problem.check_loss(fitted)
    assert_same(problem, loss, path.loss, "loss of the path's predictions", squared)
    assert_feasible(problem, coef)
    assert_penalty(problem, coef, path.penalty)
    if not squared and not np.any(problem.ridge) and len(path) > 1:  # its segments are constant
        knots = path.lambdas[:-1]
        above = path.loss[:-1] + knots * path.penalty[:-1]
        assert_same(
            problem, path.loss[1:] + knots * path.penalty[1:], above, "jump at a breakpoint"
        )
    return path


def assert_certified(problem, fit, squared=False):
    """The fit's multipliers are feasible and complementary on the user's matrices."""
    if problem.smooths:
        return
    kkt, weights, coef = fit.kkt(), problem.weights, fit.coef
    z, u = kkt.observation, kkt.penalty
    residuals = problem.y - fit.intercept - problem.dense @ coef
    if squared:
        gap = problem.squared_loss(problem.y - residuals + z / np.where(weights, weights, 1))
        sizes = weights * (np.abs(residuals) + problem.y_unit)
    else:
        gap, sizes = fit.loss - z @ residuals, weights
        inside = np.abs(z - weights * (_levels(fit) - 0.5)) <= weights * (0.5 + ROUNDING)
        assert inside.all(), "multipliers: an observation's is outside its box"
    assert np.all(np.abs(u) <= fit.lam * (1 + problem.tolerance)), (
        "multipliers: one is above lambda"
    )
    differences = problem.D @ coef
    rounding = ROUNDING * (np.abs(problem.D) @ np.abs(coef))
    gap += np.maximum(fit.lam * (np.abs(differences) - rounding) - u * differences, 0).sum()
    balance = problem.dense.T @ z - problem.D.T @ u - fit.lam * problem.ridge * coef
    scale = np.abs(problem.dense).T @ sizes + np.abs(problem.D).T @ np.abs(u)
    for (_, rows, lower, upper), multipliers in zip(problem.limits, kkt.constraints, strict=True):
        binding = np.where(multipliers > 0, lower, np.where(multipliers < 0, upper, 0.0))
        margins = np.abs(rows @ coef - binding) - ROUNDING * np.abs(rows) @ np.abs(coef)
        gap += np.abs(multipliers) @ np.maximum(margins, 0)
        balance += rows.T @ multipliers
        scale += np.abs(rows).T @ np.abs(multipliers)
    # A column of zeros has no terms of its own, so its multipliers are zero but for rounding.
    scale = np.where(np.abs(problem.dense).T @ weights > 0, scale, scale.max())
    assert np.all(np.abs(balance) <= problem.tolerance * scale), "stationarity: of a column"
    if problem.intercept:
        assert abs(z.sum()) <= problem.tolerance * sizes.sum(), "stationarity: of the intercept"
    assert gap <= slack(problem, fit.objective, squared), f"gap: {gap} of {fit.objective}"
