"""HiGHS on the dual linear programme: warm-started through highspy, and cold through SciPy."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import optimize, sparse

from .jobs import Job, Measurement, fastest
from .problems import Problem

_SCIPY_CASES = 3
_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "simplex_strategy": 1,  # the serial dual simplex
    "simplex_scale_strategy": 0,  # the data is already well scaled
    "threads": 1,
}
# Devex is up to twice as fast on the identity designs, and steepest edge is faster on the others.
_SETTINGS = [{"simplex_dual_edge_weight_strategy": rule} for rule in (2, 1)]
# One fit has no warm start to keep, so presolve and the interior point may do better.
_SETTINGS_FOR_ONE_FIT = [{"presolve": "on", "solver": solver} for solver in ("ipm", "simplex")]


class Box(NamedTuple):
    """The limits ``lower - lam * widening`` and ``upper + lam * widening``."""

    lower: np.ndarray
    upper: np.ndarray
    widening: np.ndarray

    def at(self, lam: float) -> tuple[np.ndarray, np.ndarray]:
        return self.lower - lam * self.widening, self.upper + lam * self.widening

    def take(self, positions: np.ndarray) -> "Box":
        return Box(*(part[positions] for part in self))


class DualProgramme:
    """``max b'z`` with z and ``A'z`` each in a box. The rows' duals are minus the solution.

    Lasso terms and sign constraints are ranges on the rows, and so need no columns.
    """

    def __init__(self, problem: Problem) -> None:
        design = sparse.csr_array(problem.design())
        is_coef = np.ones(design.shape[1])
        is_coef[0] = not problem.has_intercept
        # Each group: rows of A, and their entries of b, lower, upper and widening.
        weights = problem.row_weights()
        groups = [(design, problem.y, weights * (problem.tau - 1), weights * problem.tau, 0.0)]
        if problem.D is not None:
            groups.append((problem.padded(problem.D), 0.0, 0.0, 0.0, 1.0))
        if problem.inequalities is not None:
            C, d = problem.inequalities
            groups.append((problem.padded(C), d, 0.0, np.inf, 0.0))
        lowest = np.zeros_like(is_coef)
        if problem.simplex_total is not None:
            total = sparse.csr_array(is_coef[None])
            groups.append((total, problem.simplex_total, -np.inf, np.inf, 0.0))
            lowest[is_coef > 0] = -np.inf
        self.matrix = sparse.csc_array(sparse.vstack([group[0] for group in groups]).T)
        self.b, *limits = (
            np.concatenate([np.broadcast_to(group[k], group[0].shape[0]) for group in groups])
            for k in range(1, 5)
        )
        self.columns = Box(*limits)
        self.rows = Box(lowest, np.zeros_like(is_coef), problem.sparsity * is_coef)

    def for_highs(self, lam: float) -> highspy.HighsLp:
        lp = highspy.HighsLp()
        lp.num_row_, lp.num_col_ = self.matrix.shape
        lp.col_cost_ = -self.b
        lp.col_lower_, lp.col_upper_ = self.columns.at(lam)
        lp.row_lower_, lp.row_upper_ = self.rows.at(lam)
        lp.a_matrix_.start_ = self.matrix.indptr
        lp.a_matrix_.index_ = self.matrix.indices
        lp.a_matrix_.value_ = self.matrix.data
        return lp

    def solve_with_scipy(self, lam: float) -> np.ndarray:
        """``linprog`` has no ranged rows, so each row gets a bounded slack."""
        rows = self.matrix.shape[0]
        result = optimize.linprog(
            np.r_[-self.b, np.zeros(rows)],
            A_eq=sparse.hstack([self.matrix, -sparse.identity(rows)]),
            b_eq=np.zeros(rows),
            bounds=np.hstack([self.columns.at(lam), self.rows.at(lam)]).T,
        )
        if not result.success:
            raise RuntimeError(f"linprog failed at lambda {lam}: {result.message}")
        return -result.eqlin.marginals


def warm_highs(job: Job) -> Measurement:
    """Only the limits change from one lambda to the next.

    The fastest settings count, and writing the programme is not timed.
    """
    (problem,) = job.problems
    dual = DualProgramme(problem)
    lp = dual.for_highs(job.lambdas[0])
    columns, rows = (np.flatnonzero(b.widening).astype(np.int32) for b in (dual.columns, dual.rows))
    column_limits, row_limits = dual.columns.take(columns), dual.rows.take(rows)

    def run(settings: dict[str, Any]) -> list[highspy.HighsSolution]:
        highs = highspy.Highs()
        for option in (_OPTIONS | settings).items():
            highs.setOptionValue(*option)
        highs.passModel(lp)
        solutions = []
        for lam in job.lambdas:
            highs.changeColsBounds(len(columns), columns, *column_limits.at(lam))
            highs.changeRowsBounds(len(rows), rows, *row_limits.at(lam))
            highs.run()
            if (status := highs.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
                raise RuntimeError(f"HiGHS failed at lambda {lam}: {status}")
            solutions.append(highs.getSolution())
        return solutions

    runs: list[tuple[float, list[highspy.HighsSolution]]] = []
    for settings in (_SETTINGS_FOR_ONE_FIT if len(job.lambdas) == 1 else []) + _SETTINGS:
        limit = 1.5 * min((seconds for seconds, _ in runs), default=np.inf)
        with suppress(RuntimeError):  # settings that get lost in rounding or run long do not count
            runs.append(fastest(partial(run, settings | {"time_limit": limit}), job.runs))
    if not runs:
        raise RuntimeError("HiGHS failed under all settings")
    seconds, solutions = min(runs, key=lambda timed: timed[0])
    return Measurement(seconds, {k: -np.array(s.row_dual) for k, s in enumerate(solutions)})


def scipy_linprog(job: Job) -> Measurement:
    """A few evenly spaced cases, with the time extrapolated to all of them."""
    cases = job.cases
    middles = (np.arange(_SCIPY_CASES) + 0.5) * len(cases) / _SCIPY_CASES
    duals = {k: DualProgramme(cases[k][0]) for k in set(middles.astype(int).tolist())}
    seconds, solutions = fastest(
        lambda: {k: dual.solve_with_scipy(cases[k][1]) for k, dual in duals.items()}, job.runs
    )
    return Measurement(seconds * len(cases) / len(duals), solutions)
