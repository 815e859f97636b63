"""Additive quantile models: trends with shapes, beside linear terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._display.progress import counting
from .._errors import warn
from .._input.abscissae import Abscissae, axis_of, distinct_points
from .._input.arrays import as_flag, check_finite
from .._input.formula_reader import parse, read
from .._input.formula_smooths import SmoothTerm, split_smooths
from .._input.problem import Problem, build_problem
from .._quantile.levels import as_distinct_levels
from .._splines.interpolation import starts_of_pieces
from .._splines.knots import first_terms, fit_splines
from .._splines.restricted_fit import SplineFits
from .._splines.runs import uncrossed_in_runs
from .._splines.term import Smooth
from .._splines.tuning import tuned_fit
from .._text import listing
from .additive_fit import AdditiveFit, Estimates, FittedTerm


def fit_additive(
    formula: str,
    data: Any,
    tau: Any = 0.5,
    *,
    noncrossing: bool = True,
    constraints: Any = (),
    sample_weight: Any = None,
    progress: bool = False,
) -> AdditiveFit:
    """The ``tau`` quantile as a sum of trends and linear terms; given the lambdas, it is exact.

    Parameters
    ----------
    formula
        Such as ``"y ~ s(age, shape='increasing') + s(dose, order=2) + C(sex)"``. The term
        ``s(x, order=1, shape=None, lam=None)`` is a trend as in ``fit_trend``. ``shape`` is
        "increasing", "decreasing", "convex", "concave" or a tuple of these, and ``lam=None`` is
        chosen. The other terms are linear, and have no penalty.
    data
        A data frame, or a dictionary of columns. Rows with a missing value are dropped.
    tau
        A level, or a sequence of distinct levels. Each level chooses its own lambdas.
    noncrossing
        Whether several levels are fitted jointly, in order at every row of the data.
    constraints
        On the linear coefficients, as in ``fit``.
    sample_weight
        A weight per row, or the name of a column.
    progress
        Whether to show a bar that counts levels, which needs tqdm.

    Returns
    -------
    AdditiveFit
        The trends and the linear coefficients.
    """
    if not isinstance(formula, str):
        raise TypeError(f"formula must be text, as in 'y ~ s(x)', not {type(formula).__name__}")
    taus, noncrossing = as_distinct_levels(tau, "tau"), as_flag(noncrossing, "noncrossing")
    parsed, terms = split_smooths(parse(formula, data))
    variables = [term.values(parsed.table, is_new=False) for term in terms]
    is_missing = np.any([missing for _, missing in variables], axis=0)
    reading = read(parsed, {"sample_weight": sample_weight}, is_missing)
    given = build_problem(reading, None, taus[0], (), constraints, None, True)
    rows, linear = _counted(given)
    constant = None if given.model.has_intercept else _constant_columns(linear)
    if terms and not given.model.has_intercept and constant is None:
        raise ValueError(
            "a trend has a free level, so the formula needs its intercept, or a factor with a "
            "column for each level"
        )

    positions = reading.kept.positions[rows]
    points = [t.points(x.iloc[positions]) for t, (x, _) in zip(terms, variables, strict=True)]
    grids = [_grid(term, x) for term, x in zip(terms, points, strict=True)]
    smooths = [
        Smooth(axis_of(grid), places, term.order, term.signs)
        for term, (grid, places) in zip(terms, grids, strict=True)
    ]
    apart = [
        tuned_fit(linear, smooths, level, [term.lam for term in terms])
        for level in counting(taus.tolist(), progress, "levels")
    ]
    fits, lams = [fit for fit, _ in apart], np.array([lam for _, lam in apart])

    def join(run: list[int], earlier: list[SplineFits]) -> list[SplineFits]:
        start = first_terms(smooths, lams[run].min(axis=0), earlier)
        joint = fit_splines(linear, start, taus[run], lams[run], earlier)
        return joint.by_level(linear.model.has_intercept)

    if noncrossing:
        fits = uncrossed_in_runs(taus, fits, lambda fit: fit.predictions(linear)[0], join)
    _warn_of_aliased(fits, [*reading.names, *(term.name for term in terms)])

    shares = linear.row_weights() / linear.row_weights().sum()
    fitted_terms, means = [], np.zeros(len(taus))
    for number, (term, (grid, _)) in enumerate(zip(terms, grids, strict=True)):
        fitted, mean = _centred_term(fits, number, term, grid, lams[:, number], shares)
        fitted_terms.append(fitted)
        means += mean
    estimates = _estimates(linear, taus, fits, shares)
    # The trends' means go to whatever stands for the constant.
    if constant is None:
        estimates.intercept[:] += means
    else:
        estimates.coef[:, constant] += means[:, None]
    return AdditiveFit(given.model, estimates, fitted_terms, np.ndim(tau) > 0, noncrossing)


def _counted(problem: Problem) -> tuple[Indices, Problem]:
    """The rows that have a weight, and the problem on those alone."""
    arrays, weights = problem.arrays, problem.row_weights()
    check_finite(weights, "sample_weight")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, nor all zero")
    rows = np.flatnonzero(weights)
    if len(rows) == len(weights):
        return rows, problem
    assert arrays.X is not None
    X = arrays.X.take(rows) if isinstance(arrays.X, Csr) else arrays.X[rows]
    return rows, problem._replace(
        arrays=arrays._replace(X=X, y=arrays.y[rows], weights=weights[rows]),
        design=problem.design._replace(matrix=X, rows=len(rows), weights=weights[rows]),
        model=problem.model._replace(rows=len(rows)),
    )


def _constant_columns(linear: Problem) -> slice | None:
    """The columns of a term that sum to 1 in every row, as those of a whole factor do."""
    formula = linear.design.formula
    for start, stop in formula.terms.values() if formula else ():
        chosen = np.zeros(linear.design.columns)
        chosen[start:stop] = 1.0
        if np.allclose(_csr.product(linear.arrays.X, chosen), 1.0, rtol=1e-14, atol=0):
            return slice(start, stop)
    return None


def _grid(term: SmoothTerm, x: Abscissae) -> tuple[Abscissae, Indices]:
    grid, places = distinct_points(x)
    if len(grid) <= term.order:
        raise ValueError(
            f"{term.name} has order {term.order}, and so needs {term.order + 1} or more distinct "
            f"values, but has {len(grid)}"
        )
    return grid, places


def _centred_term(
    fits: Sequence[SplineFits],
    number: int,
    term: SmoothTerm,
    grid: Abscissae,
    lams: Floats,
    shares: Floats,
) -> tuple[FittedTerm, Floats]:
    """One trend from the fit of each level, less its mean over the rows; and those means."""
    places = fits[0].terms[number].smooth.places
    values = np.concatenate([fit.values(number) for fit in fits])
    means = values[:, places] @ shares
    counted = [fit.bends_and_df(number) for fit in fits]
    knots = [starts_of_pieces(grid, bends[0], term.order) for bends, _ in counted]
    df = np.concatenate([df for _, df in counted])
    penalty = np.concatenate([fit.penalties()[:, number] for fit in fits])
    return FittedTerm(term, grid, places, values - means[:, None], knots, lams, penalty, df), means


def _estimates(
    linear: Problem, taus: Floats, fits: Sequence[SplineFits], shares: Floats
) -> Estimates:
    intercept, coef, loss = (
        np.concatenate([getattr(fit, name) for fit in fits])
        for name in ("intercept", "linear", "loss")
    )
    df = np.array([fit.df for fit in fits])
    fitted = np.concatenate([fit.predictions(linear) for fit in fits])
    residuals = linear.arrays.y - fitted[np.abs(taus - 0.5).argmin()]
    return Estimates(taus, intercept, coef, loss, df, fitted @ shares, residuals)


def _warn_of_aliased(fits: Sequence[SplineFits], names: list[str]) -> None:
    if aliased := sorted({int(position) for fit in fits for position in fit.aliased}):
        warn(
            f"aliased {listing('term', [names[position] for position in aliased])}: the terms "
            "are collinear, so only their sum is determined, and a part of each is held at 0"
        )
