"""Runs the core's Newton method on a checked problem."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numpy as np

from .. import _core, _csr
from .._csr import Floats
from .._errors import NumericalError
from .._input.design import Design
from .._input.losses import LogisticLoss
from .._input.model import Model
from .._input.problem import Arrays, Problem
from .._memory import check_fits_in_memory
from .._quantile.running import run_core
from .._quantile.solve import CORE_FAILURES, public_error
from .._results.fit import SOLUTION_FIELDS
from .._results.grid import Start, plain
from .._results.noise import stored_arrays
from .._squares.solve import trace_squares
from .separation import check_not_separated, costless_rows, separation_error
from .wide import Narrowing, narrowing

# No multiplier reaches it, so a penalty that starts at zero stays there.
_HUGE_LAMBDA = 1e100
_BYTES_PER_HESSIAN_ENTRY = 32  # the core holds four such matrices at once
_Result = TypeVar("_Result")


def _run(call: Callable[..., _Result], problem: Problem, *arguments: Any) -> _Result:
    try:
        return run_core(call, problem, *arguments)
    except _core.Unbounded:
        raise separation_error(is_penalised=False) from None
    except CORE_FAILURES as failure:
        raise public_error(failure, problem, math.inf) from None


def _check_room_for_hessian(arrays: Arrays) -> None:
    """Each row of D, C and E can hold one dimension, and a ridge leaves all the others free."""
    if arrays.ridge is None or arrays.D is None:
        return
    rows = sum(matrix.shape[0] for matrix in (arrays.D, arrays.C, arrays.E) if matrix)
    free = max(int(np.count_nonzero(arrays.ridge)) - rows, 0)
    check_fits_in_memory(
        _BYTES_PER_HESSIAN_ENTRY * free**2,
        f"a ridge on {free:,} columns",
        "use ElasticNet, whose zeros cost nothing",
    )


class SmoothSolver:
    """A ``GridSolver``. The problem's arrays must not change while it is in use."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._has_minimum: set[bool] = set()  # True stands for positive lambdas, and False for 0

    @classmethod
    def restored(cls, state: dict[str, Any], model: Model) -> SmoothSolver:
        arrays = stored_arrays(state["problem"])
        design = Design(arrays.X, model.rows, model.columns, model.feature_names, arrays.weights)
        return cls(Problem(arrays, design, model))

    def state(self) -> dict[str, Any]:
        return {"problem": plain(self.problem.arrays)}

    @cached_property
    def _narrowing(self) -> Narrowing | None:
        return narrowing(self.problem)

    def starting_from(self, start: Start | None) -> Callable[[float], _core.Solution]:
        """The lambdas may come in any order."""
        narrow = self._narrowing
        if narrow and start:
            start = start._replace(coef=narrow.narrowed(start.coef))
        solve = self._session(narrow.problem if narrow else self.problem, start)

        def solve_in_full(lam: float) -> _core.Solution:
            if lam == math.inf:
                return self.at_infinity()
            solution = solve(lam)
            if narrow:
                solution.coef = narrow.widened(solution.coef)
                solution.aliased = narrow.kept[solution.aliased]
            return solution

        return solve_in_full

    def _session(self, problem: Problem, start: Start | None) -> Callable[[float], _core.Solution]:
        """The core's solver keeps its factors from one lambda to the next."""
        _check_room_for_hessian(problem.arrays)
        is_logistic = isinstance(problem.model.loss, LogisticLoss)
        coef, intercept = (start.coef, start.intercept) if start else (None, 0.0)
        core = _run(_core.SmoothSolver, problem, is_logistic, coef, intercept)
        is_warm = start is not None

        def solve(lam: float) -> _core.Solution:
            nonlocal core, is_warm
            confirm = partial(self._confirm_minimum, lam > 0)
            try:
                solution, df = _run(lambda _, poll: core.solve(lam, confirm, poll), problem)
            except NumericalError:
                if not is_warm:
                    raise
                # The start may be at fault: far from the optimum, the logistic loss is flat.
                core, is_warm = _run(_core.SmoothSolver, problem, is_logistic, None, 0.0), False
                return solve(lam)
            is_warm = True
            fields = {name: getattr(solution, name) for name in SOLUTION_FIELDS}
            has_ridge = self.problem.arrays.ridge is not None
            return cast(
                "_core.Solution", SimpleNamespace(**fields | ({"df": df} if has_ridge else {}))
            )

        return solve

    def _confirm_minimum(self, is_penalised: bool) -> None:
        if is_penalised not in self._has_minimum:
            check_not_separated(self.problem, is_penalised)
            self._has_minimum.add(is_penalised)

    @property
    def can_cost_nothing(self) -> bool:
        """Whether coefficients of zero are feasible and have no penalty."""
        arrays = self.problem.arrays
        is_excluded = arrays.d is not None and np.any(arrays.d > 0)
        return not (is_excluded or np.any(arrays.f) or np.any(arrays.penalty_center))

    def at_infinity(self) -> _core.Solution:
        """The fit of least loss among those of least penalty."""
        problem, arrays = self.problem, self.problem.arrays
        if arrays.ridge is not None:
            return self._at_infinite_ridge()
        solve = self._session(problem, None)
        if self.can_cost_nothing and problem.penalty_rows().row_lengths().max(initial=0) <= 1:
            return solve(_HUGE_LAMBDA)
        lam = 4 * self._first_knot(arrays.y) or 1.0
        while (change := self.last_change(solution := solve(lam))) > lam / 2:
            lam = 4 * change
        return solution

    def _at_infinite_ridge(self) -> _core.Solution:
        if not self.can_cost_nothing:
            raise ValueError(
                "lam must be finite for a ridge whose coefficients cannot all be zero, because of "
                "the constraints or a center"
            )
        problem, rows = self.problem, self.problem.penalty_rows().shape[0]
        held = problem.arrays._replace(D=costless_rows(problem), ridge=None, penalty_center=None)
        solution = SmoothSolver(problem._replace(arrays=held)).at_infinity()
        solution.penalty_multipliers = solution.penalty_multipliers[:rows]
        solution.zero_penalty_rows = np.arange(rows)
        return solution

    def last_change(self, solution: _core.Solution) -> float:
        """If this optimum has the least penalty, the least lambda at which it is optimal.

        Otherwise the result is above its own lambda. Any ridge is ignored. Least squares gives the
        answer, for a y that leaves the same gradient at this point.
        """
        arrays, weights = self.problem.arrays, self.problem.row_weights()
        residuals = solution.observation_multipliers / np.where(weights > 0, weights, 1.0)
        return self._first_knot(
            _csr.product(arrays.X, solution.coef) + solution.intercept + residuals
        )

    def _first_knot(self, y: Floats) -> float:
        squares = self.problem._replace(arrays=self.problem.arrays._replace(y=y, ridge=None))
        return float(trace_squares(squares, lambda_min_ratio=1.0).lambdas[0])
