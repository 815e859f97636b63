"""Logistic regression, with the penalties and constraints of the quantile fit."""

from __future__ import annotations

import math
from typing import Any, cast

from ._input.classes import build_two_class_problem
from ._quantile.solve import warn_of_aliased
from ._smooth.results import Fit, Path
from ._smooth.solve import fit_smooth, trace_smooth

__all__ = ["Fit", "Path", "fit", "fit_path"]

Fit.__module__ = Path.__module__ = __name__


def fit(
    X: Any,
    y: Any,
    *,
    lam: float = 0.0,
    penalty: Any = None,
    constraints: Any = (),
    sample_weight: Any = None,
    fit_intercept: bool = True,
) -> Fit:
    """The minimum of ``sum_i w_i log(1 + exp(-s_i f_i)) + lam * penalty`` under the constraints.

    ``f_i`` is ``intercept + x_i . coef``, and ``s_i`` is 1 for the larger of y's two values and -1
    for the other. The loss is a sum, so ``lam`` is n times glmnet's lambda, and ``1 / C`` in
    scikit-learn. The other parameters are those of ``quantilepath.fit``.

    Parameters
    ----------
    y
        n values, of which exactly two are distinct: numbers, truth values, text or categories.
    penalty
        As in ``quantilepath.fit_path``, with ``Ridge`` and ``ElasticNet``. None is the lasso.

    Raises
    ------
    UnboundedError
        If there is no minimum, because the classes are separable, wholly or in some rows: at
        ``lam=0``, or along a direction that the penalty leaves free.
    InfeasibleError
        If the constraints conflict.
    NumericalError
        If optimality cannot be verified.
    """
    problem = build_two_class_problem(X, y, penalty, constraints, sample_weight, fit_intercept)
    result = fit_smooth(problem, lam)
    warn_of_aliased(result.aliased, problem.model)
    return cast("Fit", result)


def fit_path(
    X: Any,
    y: Any,
    *,
    penalty: Any = None,
    constraints: Any = (),
    sample_weight: Any = None,
    fit_intercept: bool = True,
    lambda_max: float = math.inf,
    lambda_min: float = 0.0,
    lambda_min_ratio: float = 0.0,
    max_df: float | None = None,
    progress: bool = False,
) -> Path:
    """The optima of ``fit`` at 100 lambdas, evenly spaced in their logarithm.

    The grid starts where the solution first changes, or for a ridge where it is near its limit. It
    ends at ``lambda_min`` or ``lambda_min_ratio * lambdas[0]``. If both are 0, it ends where lambda
    has little effect left, and a fit at 0 follows unless the classes are separable. The path solves
    for any other lambda on demand. The parameters and the errors are those of ``fit``, and of
    ``quantilepath.fit_path``.
    """
    problem = build_two_class_problem(X, y, penalty, constraints, sample_weight, fit_intercept)
    path = trace_smooth(problem, lambda_max, lambda_min, lambda_min_ratio, max_df, progress)
    warn_of_aliased(path.aliased, problem.model)
    return cast("Path", path)
