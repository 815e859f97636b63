"""The squared-loss relatives of the quantile fit, with the same penalties and constraints."""

from __future__ import annotations

import math
from typing import Any, cast

import numpy as np

from ._input.arrays import as_nonnegative
from ._input.losses import SquaredLoss
from ._input.penalties import Lasso, Ridge
from ._input.problem import Problem, build_problem
from ._quantile.solve import warn_of_aliased
from ._results.selection import Sample
from ._smooth.results import RidgePath
from ._smooth.solve import fit_smooth, trace_smooth
from ._squares.fit import Fit, SqrtFit
from ._squares.path import Path
from ._squares.solve import solve_sqrt, solve_squares, trace_squares

__all__ = ["Fit", "Path", "RidgePath", "SqrtFit", "fit", "fit_path", "sqrt_lasso"]

Fit.__module__ = Path.__module__ = RidgePath.__module__ = SqrtFit.__module__ = __name__

_PIVOTAL_MARGIN = 1.1
_PIVOTAL_RISK = 0.05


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
    """The exact optimum of ``RSS / 2 + lam ||D coef||_1`` at one ``lam``, under the constraints.

    The other parameters and the errors are those of ``fit_path``. Of several optima, this is one of
    least penalty. ``penalty`` may also hold ``Ridge`` or ``ElasticNet``.

    Parameters
    ----------
    lam
        The weight of the penalty, from 0 to infinity.
    """
    problem = _problem(X, y, penalty, constraints, sample_weight, fit_intercept)
    solve = solve_squares if problem.arrays.ridge is None else fit_smooth
    result = solve(problem, as_nonnegative(lam, "lam"))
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
    """The exact, piecewise linear path of ``RSS / 2 + lam ||D coef||_1`` under the constraints.

    ``RSS`` is ``sum_i w_i (y_i - intercept - x_i . coef)^2``. The parameters and the errors are
    those of ``quantilepath.fit_path``.

    With ``Ridge`` or ``ElasticNet`` the path is curved. The result is then a ``RidgePath`` on a
    grid, which is that of ``logistic.fit_path``, and it solves for any other lambda on demand.
    """
    problem = _problem(X, y, penalty, constraints, sample_weight, fit_intercept)
    trace = trace_squares if problem.arrays.ridge is None else trace_smooth
    path = trace(problem, lambda_max, lambda_min, lambda_min_ratio, max_df, progress)
    warn_of_aliased(path.aliased, problem.model)
    return cast("Path", path)


def _problem(X: Any, y: Any, *arguments: Any) -> Problem:
    return build_problem(X, y, SquaredLoss(), *arguments, takes=(Ridge,))


def sqrt_lasso(
    X: Any,
    y: Any,
    lam: float | None = None,
    *,
    penalty: Any = None,
    constraints: Any = (),
    sample_weight: Any = None,
    fit_intercept: bool = True,
) -> SqrtFit:
    """The exact optimum of ``sqrt(RSS / n) + (lam / n) ||D coef||_1`` under the constraints.

    The other parameters are those of ``fit_path``. With weights, ``n`` counts the rows of positive
    weight, and the weights are rescaled to mean 1 over those.

    Parameters
    ----------
    lam
        The weight of the penalty. None is the pivotal choice of Belloni, Chernozhukov and Wang,
        ``1.1 sqrt(n) Phi^-1(1 - 0.05 / (2 p))`` for ``p`` penalised columns, with each column's
        penalty multiplied by its root mean square: neither the noise level nor the units then
        matter. It needs a lasso penalty. With ``Lasso(standardize=True)`` the standard deviation
        takes the place of the root mean square, which suits columns far from zero.
    """
    problem = build_problem(X, y, SquaredLoss(), penalty, constraints, sample_weight, fit_intercept)
    if lam is None:
        problem, lam = _pivotal(problem, isinstance(penalty, Lasso) and penalty.standardize)
    result = solve_sqrt(problem, as_nonnegative(lam, "lam"))
    warn_of_aliased(result.aliased, problem.model)
    return result


def _pivotal(problem: Problem, is_scaled: bool) -> tuple[Problem, float]:
    from statistics import NormalDist

    design = problem.design
    D = problem.penalty_rows()
    if np.any(np.diff(D.indptr) > 1):
        raise ValueError(
            "lam=None, the pivotal lambda, needs a lasso penalty, whose rows each hold one "
            "coefficient; pass lam for this penalty"
        )
    size = Sample.of(design).size
    tail = _PIVOTAL_RISK / (2 * max(len(np.unique(D.indices)), 1))
    if not is_scaled:
        D = D._replace(data=D.data * design.root_mean_squares()[D.indices])
    return problem.with_penalty(D), -_PIVOTAL_MARGIN * math.sqrt(size) * NormalDist().inv_cdf(tail)
