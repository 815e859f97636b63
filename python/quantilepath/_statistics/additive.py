"""Additive quantile models: trends with shapes, beside linear terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _csr
from .._csr import Csr, Indices
from .._display.progress import counting
from .._errors import warn
from .._input.abscissae import Abscissae, axis_of, distinct_points
from .._input.arrays import as_flag, check_finite
from .._input.formula_reader import parse, read
from .._input.formula_smooths import SmoothTerm, split_smooths
from .._input.problem import Problem, build_problem
from .._quantile.levels import as_distinct_levels
from .._splines.interpolation import starts_of_pieces
from .._splines.knots import SplineFits, first_terms, fit_splines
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
    """The ``tau`` quantile as a sum of trends and linear terms, exact at the lambdas that it has.

    Parameters
    ----------
    formula : such as ``"y ~ s(age, shape='increasing') + s(dose, order=2) + C(sex)"``. The term
        ``s(x, order=1, shape=None, lam=None)`` is a trend as in ``fit_trend``. ``shape`` is
        "increasing", "decreasing", "convex", "concave" or a tuple of these, and ``lam=None`` is
        chosen. The other terms are linear, and have no penalty.
    data : a data frame, or a dictionary of columns. Rows with a missing value are dropped.
    tau : a level, or a sequence of distinct levels. Each level chooses its own lambdas.
    noncrossing : whether several levels are fitted jointly, in order at every row of the data.
    constraints : on the linear coefficients, as in ``fit``.
    sample_weight : a weight per row, or the name of a column.
    progress : whether to show a bar that counts levels, which needs tqdm.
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
    fitted = np.concatenate([fit.predictions(linear) for fit in fits])
    if noncrossing and (np.diff(fitted[np.argsort(taus)], axis=0) < 0).any():
        fits = [fit_splines(linear, first_terms(smooths, lams.min(axis=0), fits), taus, lams, fits)]
        fitted = fits[0].predictions(linear)
    _warn_of_aliased(fits, [*reading.names, *(term.name for term in terms)])

    shares = linear.row_weights() / linear.row_weights().sum()
    fitted_terms, means = [], np.zeros(len(taus))
    for number, (term, (grid, places)) in enumerate(zip(terms, grids, strict=True)):
        values = np.concatenate([fit.values(number) for fit in fits])
        mean = values[:, places] @ shares
        means += mean
        knots, df = _knots_and_df(fits, number, grid)
        penalty = np.concatenate([fit.penalties()[:, number] for fit in fits])
        centred = values - mean[:, None]
        fitted_terms.append(
            FittedTerm(term, grid, places, centred, knots, lams[:, number], penalty, df)
        )

    intercept, coef, loss = (
        np.concatenate([getattr(fit, name) for fit in fits])
        for name in ("intercept", "linear", "loss")
    )
    if constant is None:
        intercept += means
    else:
        coef[:, constant] += means[:, None]
    df = np.array([fit.df for fit in fits])
    if len(fits) < len(taus):  # the core counts for all levels together
        free = coef.shape[1] - np.count_nonzero(fits[0].aliased < coef.shape[1])
        df = (
            given.model.has_intercept
            + free
            + sum((t.df for t in fitted_terms), np.zeros_like(taus, int))
        )
    middle = np.abs(taus - 0.5).argmin()
    estimates = Estimates(
        taus, intercept, coef, loss, df, fitted @ shares, linear.arrays.y - fitted[middle]
    )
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


def _knots_and_df(
    fits: Sequence[SplineFits], number: int, grid: Abscissae
) -> tuple[list[Abscissae], Indices]:
    """Those of one term, at each level."""
    order, parts = fits[0].terms[number].smooth.order, [fit.bends_and_df(number) for fit in fits]
    knots = [starts_of_pieces(grid, rows, order) for bends, _ in parts for rows in bends]
    return knots, np.concatenate([df for _, df in parts])


def _warn_of_aliased(fits: Sequence[SplineFits], names: list[str]) -> None:
    if aliased := sorted({int(position) for fit in fits for position in fit.aliased}):
        warn(
            f"aliased {listing('term', [names[position] for position in aliased])}: the terms "
            "are collinear, so only their sum is determined, and a part of each is held at 0"
        )
