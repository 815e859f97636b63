"""Runs the core's homotopy on a checked problem."""

from __future__ import annotations

import copy
import math

from .. import _core
from .._display.progress import segment_bar
from .._errors import NumericalError
from .._input.problem import Problem
from .._quantile.running import run_core
from .._quantile.solve import checked_range, public_error
from .._results.selection import Sample
from .fit import Fit, SqrtFit
from .knots import Knots
from .path import Path, squares_path


def trace_squares(
    problem: Problem,
    lambda_max: float = math.inf,
    lambda_min: float = 0.0,
    lambda_min_ratio: float = 0.0,
    max_df: float | None = None,
    progress: bool = False,
    *,
    lambda_per_residual: float = 0.0,
) -> Path:
    """The path, with no warnings. It also stops at ``lam = lambda_per_residual * sqrt(RSS)``."""
    ends = checked_range(lambda_max, lambda_min, lambda_min_ratio, max_df)
    # Certificates are worked out on demand, by when the user's arrays may have changed.
    data = copy.deepcopy(problem.arrays)
    try:
        with segment_bar(progress, "lambda") as report:
            arrays, failure = run_core(
                _core.fit_squares_path,
                problem._replace(arrays=data),
                *ends,
                lambda_per_residual,
                report=report,
            )
            if report and not failure:
                report(len(arrays["breakpoints"]), arrays["breakpoints"][-1])
    except (_core.Infeasible, _core.NumericalFailure) as error:
        raise public_error(error, problem, math.inf) from None
    design = problem.design
    knots = Knots(data, design.columns, **arrays)
    path = squares_path(knots, problem.model, Sample.of(design), ends[0])
    if failure:
        raise NumericalError(failure, path if len(path) else None)
    return path


def solve_squares(problem: Problem, lam: float) -> Fit:
    """One fit, with no warnings."""
    try:
        solution = run_core(_core.fit_squares, problem, lam)
    except (_core.Infeasible, _core.NumericalFailure) as error:
        raise public_error(error, problem, math.inf) from None
    return Fit(problem.model, lam, (lam, lam), solution, solution)


def solve_sqrt(problem: Problem, lam: float) -> SqrtFit:
    """The square-root lasso, with no warnings."""
    sample = Sample.of(problem.design)
    if lam == math.inf:
        return SqrtFit(solve_squares(problem, lam), lam, *sample)
    # The core names bad weights; here they only have to pass.
    ratio = lam * math.sqrt(sample.mean_weight / sample.size) if sample.mean_weight > 0 else 0.0
    path = trace_squares(problem, lambda_per_residual=ratio if ratio < math.inf else 0.0)
    return SqrtFit(path.at(path.lambdas[-1]), lam, *sample)
