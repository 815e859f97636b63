"""The public calls: check the arguments, run the core, wrap its answer."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from .. import _core
from .._csr import Floats, Indices
from .._display.progress import segment_bar
from .._errors import NumericalError, warn
from .._input.arrays import as_count, as_nonnegative
from .._input.feasible_set import infeasible_error
from .._input.groups import GroupLasso
from .._input.labels import matching
from .._input.losses import as_loss_by_row
from .._input.model import Model
from .._input.penalties import Ridge
from .._input.per_row import PerRow
from .._input.problem import Problem, build_problem
from .._results.fit import Fit
from .._results.grid import Ends
from .._results.path import Path, quantile_path
from .._results.selection import Sample
from .._text import listing
from .group_path import trace_groups
from .group_solver import solve_groups
from .ridge import trace_ridge
from .running import run_core, unbounded_error

# What the core raises for ``public_error`` to translate.
CORE_FAILURES = _core.Infeasible, _core.Unbounded, _core.NumericalFailure
# The curved penalties that ``solve`` and ``trace`` take.
CURVED = Ridge, GroupLasso
_MOST_THREADS = 1024


def fit_path(
    X: Any,
    y: Any,
    tau: float | PerRow = 0.5,
    *,
    penalty: Any = None,
    constraints: Any = (),
    linear: Any = None,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    lambda_max: float = math.inf,
    lambda_min: float = 0.0,
    lambda_min_ratio: float = 0.0,
    max_df: float | None = None,
    progress: bool = False,
    n_jobs: int | None = None,
) -> Path:
    """The exact solution path in ``lam``; by default the whole of it, from infinity to 0.

    Under the constraints, it minimises::

        sum_i w_i rho_tau(y_i - intercept - x_i . coef) + lam ||D coef||_1

    where ``rho_tau(r) = max(tau r, (tau - 1) r)`` is the check loss. The loss is a sum, not a mean,
    nothing is standardised, and the intercept is always free.

    Parameters
    ----------
    X
        An (n, p) array-like, data frame or SciPy sparse matrix. None is the identity design, with
        one coefficient per observation and no intercept; it needs an explicit penalty. A formula,
        such as ``"y ~ a + C(g)"``, may take the place of X here and in every other call.
    y
        The n responses, or after a formula the data frame.
    tau
        The quantile level, from 1e-10 to 1 - 1e-10, or ``PerRow`` with a level for each row.
    penalty
        The matrix D, or ``Lasso``, ``Fused``, ``Trend``, ``Graph``, ``Ridge``, ``ElasticNet`` or
        ``GroupLasso``, or a list of these to stack. None is the lasso. With a ``GroupLasso`` the
        path is a grid of fits, a ``GroupPath``.
    constraints
        A constraint such as ``NonNegative()`` or ``Inequality(C, d)``, SciPy's ``Bounds`` or
        ``LinearConstraint``, or a list of these.
    linear
        A vector c, which adds ``c . coef`` to the objective. The path then ends at the last lambda
        at which there is a minimum.
    sample_weight
        A weight for each row, none negative and not all zero.
    fit_intercept
        Whether the model has an intercept.
    lambda_max
        The lambda at which the path starts.
    lambda_min, lambda_min_ratio
        The path stops at ``lambda_min`` or at ``lambda_min_ratio * lambdas[0]``, whichever comes
        first.
    max_df
        The path stops before the first segment with more degrees of freedom than this. Segment 0 is
        always kept.
    progress
        Whether to show a progress bar, which needs tqdm.
    n_jobs
        The number of threads, up to 1,024. None is one; -1 is one for each processor, and needs
        joblib. Where the optimum is not unique, runs on several threads may return different ones.
        A path under a ridge or a group lasso takes one thread.

    Returns
    -------
    Path
        A fit for each interval of lambda, from the largest lambda down.

    Raises
    ------
    ValueError, TypeError
        For bad input. The message names the argument and the cause.
    InfeasibleError
        If the constraints conflict.
    UnboundedError
        If the linear term leaves no minimum, even at ``lambda_max``.
    NumericalError
        If optimality cannot be verified; it carries the verified part of the path.
    MemoryError
        If the work cannot fit in memory. The message names the limit, and what to ask for instead.
    """
    problem = build_problem(
        X,
        y,
        as_loss_by_row(tau),
        penalty,
        constraints,
        sample_weight,
        fit_intercept,
        linear=linear,
        keeps_type=True,
        takes=CURVED,
    )
    path = trace(
        problem, lambda_max, lambda_min, lambda_min_ratio, max_df, progress, _threads(n_jobs)
    )
    warn_of_aliased(path.aliased, problem.model)
    if path.lambda_max == math.inf and path.lambdas[0] == 0 and path.penalty[0] > 0:
        warn(
            f"lambda has no effect: the penalty is constant, at {path.penalty[0]:.6g}, along the "
            "whole path. The constraints fix it or hold it at its least, as with the lasso on a "
            "simplex (coefficients that are not negative and have a fixed sum)"
        )
    return path


def _threads(n_jobs: int | None) -> int:
    threads = 1 if n_jobs is None else as_count(n_jobs, "n_jobs", -_MOST_THREADS, _MOST_THREADS)
    if threads == 0:
        raise ValueError("n_jobs must not be 0")
    if threads > 0:
        return threads
    from joblib import cpu_count  # it knows a container's share of the processors

    return max(int(cpu_count()) + 1 + threads, 1)


def trace(
    problem: Problem,
    lambda_max: float,
    lambda_min: float,
    lambda_min_ratio: float = 0.0,
    max_df: float | None = None,
    progress: bool = False,
    threads: int = 1,
) -> Path:
    """The path of a checked problem, with no warnings."""
    lambda_max, lambda_min, ratio, max_df = checked_range(
        lambda_max, lambda_min, lambda_min_ratio, max_df
    )
    ends = Ends(lambda_max, lambda_min, ratio, max_df)
    try:
        if problem.groups:
            return trace_groups(problem, ends, progress)
        if problem.arrays.ridge is not None:
            return trace_ridge(problem, ends, progress)
        with segment_bar(progress, "lambda") as report:
            core = run_core(
                partial(_core.fit_path, threads=threads),
                problem,
                lambda_max,
                lambda_min,
                ratio,
                max_df,
                report=report,
            )
            if report:
                report(len(core.breakpoints), core.breakpoints[-1])
    except CORE_FAILURES as failure:
        raise public_error(failure, problem, lambda_max) from None
    return _wrap_path(core, problem, lambda_max)


def trace_fold(
    problem: Problem, held_out_weights: Floats, lambda_max: float, lambda_min: float
) -> tuple[Path, Floats]:
    """A piecewise constant path, and the held-out rows' loss at each of its segments.

    The losses are empty unless each row reads one coefficient, as with ``X=None``.
    """
    try:
        core, losses = run_core(
            _core.fit_fold_path, problem, held_out_weights, lambda_max, lambda_min
        )
    except CORE_FAILURES as failure:
        raise public_error(failure, problem, lambda_max) from None
    return _wrap_path(core, problem, lambda_max), losses


def checked_range(
    lambda_max: float, lambda_min: float, lambda_min_ratio: float, max_df: float | None
) -> tuple[float, float, float, float]:
    lambda_max = as_nonnegative(lambda_max, "lambda_max")
    lambda_min = as_nonnegative(lambda_min, "lambda_min")
    ratio = as_nonnegative(lambda_min_ratio, "lambda_min_ratio")
    max_df = math.inf if max_df is None else as_nonnegative(max_df, "max_df")
    if lambda_min > lambda_max or lambda_min == math.inf:
        raise ValueError(
            f"lambda_min must be finite and at most lambda_max = {lambda_max}, but is {lambda_min}"
        )
    if ratio > 1:
        raise ValueError(f"lambda_min_ratio must lie between 0 and 1, but is {ratio}")
    return lambda_max, lambda_min, ratio, max_df


def fit(
    X: Any,
    y: Any,
    tau: float | PerRow = 0.5,
    *,
    lam: float = 0.0,
    penalty: Any = None,
    constraints: Any = (),
    linear: Any = None,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    warm_start: Fit | None = None,
) -> Fit:
    """The exact optimum at one ``lam``; of several optima, one of least penalty.

    The problem, the other parameters and the errors are those of ``fit_path``.

    Parameters
    ----------
    lam
        The weight of the penalty, from 0 to infinity. The default, 0, is plain quantile regression.
    warm_start
        An earlier fit with as many coefficients, also one from other rows, weights, ``tau`` or
        ``lam``. It changes the time taken, never the objective. Fits to frames are matched by name.

    Returns
    -------
    Fit
        The coefficients, with their loss and their certificate of optimality.
    """
    problem = build_problem(
        X,
        y,
        as_loss_by_row(tau),
        penalty,
        constraints,
        sample_weight,
        fit_intercept,
        linear=linear,
        keeps_type=True,
        takes=CURVED,
    )
    model = problem.model
    lam = as_nonnegative(lam, "lam")
    solution = solve(problem, lam, *checked_start(warm_start, "warm_start", model))
    warn_of_aliased(solution.aliased, model)
    return Fit(model, lam, (lam, lam), solution, solution)


def checked_start(start: Fit | None, name: str, model: Model) -> tuple[Floats | None, float]:
    """An earlier fit's coefficients and intercept."""
    if start is None:
        return None, 0.0
    if not isinstance(start, Fit):
        raise TypeError(f"{name} must be a Fit, not {type(start).__name__}")
    order = matching(start._model.column_labels(), model.column_labels(), name, "X's columns")
    if len(start.coef) != model.columns:
        raise ValueError(
            f"{name} has {len(start.coef)} coefficients, but X has {model.columns} columns"
        )
    return start.coef[order], start.intercept


def solve(
    problem: Problem, lam: float, start: Floats | None = None, start_intercept: float = 0.0
) -> _core.Solution:
    """The optimum of a checked problem, with no warnings."""
    try:
        if problem.groups:
            return solve_groups(problem, lam, start, start_intercept)
        return run_core(_core.fit, problem, lam, start, start_intercept)
    except CORE_FAILURES as failure:
        raise public_error(failure, problem, math.inf) from None


def _wrap_path(core: _core.Path, problem: Problem, lambda_max: float) -> Path:
    return quantile_path(core, problem.model, Sample.of(problem.design), lambda_max)


def public_error(failure: Exception, problem: Problem, lambda_max: float) -> Exception:
    if isinstance(failure, _core.Infeasible):
        model = problem.model
        return infeasible_error(
            model.blocks, model.constraints_passed, model.feature_names, *failure.args
        )
    if isinstance(failure, _core.Unbounded):
        return unbounded_error()
    message, verified = failure.args
    failure.args = (message,)  # Dask pickles an error's context, and the core's path has no pickle
    path = None if verified is None else _wrap_path(verified, problem, lambda_max)
    return NumericalError(message, path)


def warn_of_aliased(aliased: Indices, model: Model) -> None:
    if len(aliased):
        warn(
            f"aliased {listing('coefficient', model.labels(aliased))} held at 0: the columns of X "
            "are collinear, and neither the penalty nor the constraints tell them apart"
        )
