"""The best subset of columns of a given size."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _csr
from .._csr import Floats
from .._input.arrays import as_count
from .._input.losses import SquaredLoss, as_loss_by_row
from .._input.penalties import Lasso
from .._input.per_row import PerRow
from .._input.problem import Problem, build_problem
from .._quantile.solve import solve, trace, warn_of_aliased
from .._results.fit import Fit
from .._results.path import Path
from .._squares.solve import solve_sqrt, trace_squares
from .subset_search import QuantileSearch, SquaredSearch, Support

# Starts are taken where a path holds these multiples of the size wanted.
_START_SIZES = (1.0, 1.5, 2.0, 3.0, 4.0)


def best_subset(
    X: Any,
    y: Any,
    size: int,
    loss: str = "quantile",
    tau: float | PerRow = 0.5,
    *,
    sample_weight: Any = None,
    fit_intercept: bool = True,
) -> Fit:
    """The unpenalised fit on the best ``size`` columns that a local search finds.

    The search starts from supports along the lasso's paths, and swaps one column for another while
    that lowers the loss. It often finds the best of all subsets, but does not prove it. The fit on
    the chosen columns, ``np.flatnonzero(fit.coef)``, is exact; the other coefficients are 0.

    Parameters
    ----------
    X, y, sample_weight, fit_intercept
        As in ``fit_path``; X may not be None.
    size
        The number of columns, from 0 to p. The intercept does not count.
    loss
        "quantile" for the check loss at ``tau``, or "sqrt" for ``sqrt(RSS / n)``, which gives a
        ``least_squares.SqrtFit``.
    """
    if loss not in ("quantile", "sqrt"):
        raise ValueError(f"loss must be 'quantile' or 'sqrt', not {loss!r}")
    if X is None:
        raise ValueError("best_subset needs the columns of X to choose from, but X is None")
    check_loss = as_loss_by_row(tau)
    problem = build_problem(X, y, check_loss, None, (), sample_weight, fit_intercept)
    size, columns = as_count(size, "size", 0), problem.design.columns
    if size > columns:
        raise ValueError(f"size is {size}, but X has {columns} columns")

    support = _search(problem, size, loss) if 0 < size < columns else range(size)
    weights = np.full(columns, np.inf)
    weights[list(support)] = 0.0
    X = problem.reading or X  # a formula is read once
    problem = build_problem(X, y, check_loss, Lasso(weights), (), sample_weight, fit_intercept)
    fit: Fit
    if loss == "sqrt":
        fit = solve_sqrt(problem.with_loss(SquaredLoss()), 0.0)
    else:
        solution = solve(problem, 0.0)
        fit = Fit(problem.model, 0.0, (0.0, 0.0), solution, solution)
    warn_of_aliased(fit.aliased, problem.model)
    return fit


def _search(problem: Problem, size: int, loss: str) -> Support:
    design = problem.design
    has_intercept = problem.model.has_intercept
    spreads = design.standard_deviations() if has_intercept else design.root_mean_squares()
    # The paths come first, because the core checks the data as it reads them.
    standardised = problem.with_penalty(_csr.diagonal(np.where(spreads > 0, spreads, 1.0)))
    max_df = _START_SIZES[-1] * size + has_intercept
    squared = standardised.with_loss(SquaredLoss())
    starts = _starts(trace_squares(squared, max_df=max_df), spreads, size)
    best = min(map(SquaredSearch(problem, spreads).improve, starts)).support
    if loss == "sqrt":
        return best
    starts = _starts(trace(standardised, np.inf, 0.0, max_df=max_df), spreads, size)
    return min(map(QuantileSearch(problem, spreads).improve, [best, *starts])).support


def _starts(path: Path, spreads: Floats, size: int) -> Iterator[Support]:
    """The largest standardised coefficients, at several places on a path."""
    reached = np.maximum.accumulate(path.df) - path.df[0]
    places = np.minimum(reached.searchsorted(np.multiply(_START_SIZES, size)), len(path) - 1)
    for coef in path.coef_at(path.lambdas[places]):
        largest = np.lexsort((spreads == 0, -np.abs(coef) * spreads))[:size]
        yield tuple(sorted(largest.tolist()))
