"""The group lasso at any lambda, from 0 to infinity.

The core solves at a positive, finite lambda. At the two ends the penalty's shape hardly matters, so
they come from the simplex method, with a lasso in place of the norms and the ridge.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from .. import _core, _csr
from .._core import Solution
from .._csr import Csr, Floats
from .._errors import NumericalError, UnboundedError
from .._input.problem import Problem
from .._results.fit import SOLUTION_FIELDS
from .._results.grid import Start, plain
from .running import run_core, unbounded_error

# A lambda, and the optimum there.
Known = tuple[float, Solution | Start]

_SAME_LAMBDA = 1e-12
# The least lambda without any group is found to this relative accuracy.
_TOP_ACCURACY = 1e-6
_MOST_SEARCHES = 60
# Where the optimum only tends to a limit, a path starts when the loss changes by less than this.
_SETTLED = 0.01
# In units of ``scale``: lambdas that stand in for 0 and infinity, and a path's last positive one.
_NEAR_ZERO = 1e-5, 1e-7, 1e-9
_NEAR_INFINITY = 1e8
_FLOOR = 1e-4
_LEAST_PULL = 0.01
_SAME_VALUE = 1e-9
_FIELDS = *SOLUTION_FIELDS, "penalty_by_row", "group_multipliers"


class GroupSolver:
    """It raises the public errors, but for conflicting constraints, which are the core's."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._groups = problem, cast("Csr", problem.groups)
        self._rows = problem.penalty_rows()
        ridge = problem.arrays.ridge
        self._ridge = np.zeros(problem.design.columns) if ridge is None else ridge
        self._factors = np.bincount(self._groups.indices, self._groups.data, len(self._ridge))
        self._curved = np.flatnonzero(self._factors + self._ridge)
        # The least lambda at which ``extent`` has proved the anchor optimal, and that proof.
        self._proof_at_top: tuple[float, Solution] | None = None

    def solve(self, lam: float, known: Sequence[Known] = ()) -> Solution:
        """The optimum; of several, at 0 and where no group enters, one of least penalty."""
        if lam == 0:
            return self._unpenalised(known)
        if lam >= self._bound_on_top * (1 - _SAME_LAMBDA) and self._anchor.penalty == 0:
            return self._as_own(self._anchor)
        if self._proof_at_top and lam >= self._proof_at_top[0] * (1 - _SAME_LAMBDA):
            # So near the first group's entry, another solve might leave a trace of it.
            return _with_multipliers(self._as_own(self._anchor), self._proof_at_top[1])
        solution = self._between(lam if lam < math.inf else _NEAR_INFINITY * self.scale, known)
        if solution.penalty == 0 == self._anchor.penalty:
            return _with_multipliers(self._as_own(self._anchor), solution)
        return solution

    def starting_from(self, start: Start | None) -> Callable[[float], Solution]:
        known: list[Known] = [] if start is None else [(start.lam, start)]

        def solve(lam: float) -> Solution:
            solution = self.solve(lam, known)
            # The anchor has the same coefficients as any fit without penalty, and its multipliers.
            is_anchor = solution.penalty == 0 == self._anchor.penalty
            known[:] = [*known[-1:], (lam, self._anchor if is_anchor else solution)]
            return solution

        return solve

    def state(self) -> dict[str, Any]:
        return {"problem": plain(self._problem.arrays), "groups": tuple(self._groups)}

    def _between(self, lam: float, known: Sequence[Known]) -> Solution:
        try:
            return run_core(
                lambda _, poll: self._core.solve(lam, list(known), poll),
                self._problem,
                copies=False,
            )
        except _core.NumericalFailure as failure:
            if self._problem.model.has_linear and self._is_unbounded(lam):
                raise unbounded_error() from None
            raise NumericalError(failure.args[0]) from None

    @cached_property
    def _core(self) -> _core.GroupSolver:
        return _core.GroupSolver(self._problem.for_core(), self._groups, self._anchor)

    @cached_property
    def _anchor(self) -> Solution:
        """The lasso's optimum at an infinite lambda. Unless it has a penalty, it is ours too."""
        return self._with_lasso(math.inf)

    def _with_lasso(self, lam: float) -> Solution:
        arrays, curved = self._problem.arrays, self._curved
        # A ridge has other units than a norm, so its columns get the weight of a typical group.
        weights = np.where(self._factors > 0, self._factors, self._groups.data.mean())
        D = _csr.stack([self._rows, _csr.diagonal(weights).take(curved)], len(weights))
        center = arrays.penalty_center
        center = None if center is None else np.r_[center, np.zeros(len(curved))]
        arrays = arrays._replace(D=D, penalty_center=center, ridge=None)
        try:
            return run_core(_core.fit, self._problem._replace(arrays=arrays), lam, None, 0.0)
        except _core.Unbounded:
            raise unbounded_error() from None
        except _core.NumericalFailure as failure:
            raise NumericalError(failure.args[0]) from None

    def _as_own(self, lasso: Solution) -> Solution:
        """A solution of ``_with_lasso`` that is optimal here too, in terms of our own penalty."""
        rows = self._rows.shape[0]
        by_row, zero_rows = lasso.penalty_by_row[:rows], lasso.zero_penalty_rows
        norms = self._norms(self._groups.data * lasso.coef[self._groups.indices])
        own = {
            "penalty": float(by_row.sum() + norms.sum() + self._ridge @ lasso.coef**2 / 2),
            "penalty_by_row": by_row,
            "zero_penalty_rows": zero_rows[zero_rows < rows],
            "penalty_multipliers": lasso.penalty_multipliers[:rows],
            "group_multipliers": self._pull_on_curved(lasso) * (self._factors > 0),
        }
        return _changed(lasso, own)

    def _pull_on_curved(self, lasso: Solution) -> Floats:
        """For each column, the part of X'z that the lasso's own rows balance."""
        pull = np.zeros(len(self._factors))
        pull[self._curved] = lasso.penalty_multipliers[self._rows.shape[0] :]
        return pull * np.where(self._factors > 0, self._factors, self._groups.data.mean())

    def _norms(self, entries: Floats) -> Floats:
        """The norm of each group, given a number for each of its entries."""
        return np.sqrt(np.bincount(self._groups.entry_rows(), entries**2))

    def _largest_need(self, pull: Floats) -> float:
        """The least lambda at which the groups can balance ``pull``, or more if they overlap."""
        need = np.divide(pull, self._factors, out=np.zeros_like(pull), where=self._factors > 0)
        return float(self._norms(need[self._groups.indices]).max())

    @cached_property
    def _bound_on_top(self) -> float:
        """A lambda from which on the anchor's multipliers prove it optimal, or infinity."""
        pull = self._pull_on_curved(self._anchor)
        if self._anchor.penalty > 0 or pull[self._factors == 0].any():
            return math.inf
        of_rows = np.abs(self._anchor.penalty_multipliers[: self._rows.shape[0]])
        return max(self._largest_need(pull), float(of_rows.max(initial=0.0)))

    @cached_property
    def scale(self) -> float:
        """The size of the lambdas at which the first groups enter."""
        X: Any = self._problem.arrays.X
        multipliers, linear = self._anchor.observation_multipliers, self._problem.arrays.linear
        X = X.to_scipy() if isinstance(X, Csr) else X
        pull = _csr.product(None if X is None else X.T, multipliers)
        # Constraints can keep the anchor where the loss is flat, so noise sets a least pull.
        design = self._problem.design
        has_intercept = self._problem.model.has_intercept
        sizes = design.standard_deviations() if has_intercept else design.root_mean_squares()
        noise = _LEAST_PULL * np.linalg.norm(self._problem.row_weights()) * sizes
        pull = np.abs(pull if linear is None else pull - linear)
        return self._largest_need(np.maximum(pull, noise)) or 1.0

    def _unpenalised(self, known: Sequence[Known]) -> Solution:
        """The loss rises at a positive rate away from its minima, so a small lambda finds the one
        of least penalty. The lasso's multipliers at 0 prove any of them optimal.
        """
        exact = self._as_own(self._with_lasso(0.0))
        least, slack = exact.loss + exact.linear, _SAME_VALUE * (exact.loss + abs(exact.linear))
        for fraction in _NEAR_ZERO if exact.penalty > 0 else ():
            try:
                near = self._between(fraction * self.scale, known)
            except NumericalError:  # the lasso's choice is optimal all the same
                break
            if near.penalty >= exact.penalty * (1 - _SAME_VALUE):
                break
            if near.loss + near.linear <= least + slack:
                gap = max(exact.gap, near.gap)
                return _changed(_with_multipliers(near, exact), {"gap": gap})
        return exact

    def _is_unbounded(self, lam: float) -> bool:
        """Whether the objective falls along some ray, by a fit to y = 0 within a box."""
        problem, arrays = self._problem, self._problem.arrays
        sizes = problem.design.root_mean_squares()
        box = _csr.diagonal(np.where(sizes > 0, sizes, 1.0))
        limits = np.where(self._ridge > 0, 0.0, -1.0)  # a ridge outgrows any linear term
        given = [] if arrays.C is None else [arrays.C]
        C = _csr.stack([*given, box, box.negated()], box.columns)
        rays = arrays._replace(
            y=np.zeros(len(arrays.y)),
            C=C,
            d=np.r_[np.zeros(C.shape[0] - 2 * box.columns), limits, limits],
            f=None if arrays.f is None else np.zeros(len(arrays.f)),
            penalty_center=None,
            ridge=None,
        )
        bounded = problem._replace(arrays=rays, model=problem.model._replace(has_linear=False))
        ray = GroupSolver(bounded).solve(lam)
        return ray.loss + lam * ray.penalty < -ray.linear * (1 - _SAME_VALUE)

    def extent(self) -> tuple[float, float, float]:
        """A path's first lambda, the one above which nothing changes, and its last before 0."""
        if self._bound_on_top < math.inf:
            top = self._top()
            return top, top, _FLOOR * top
        return self._nearly_settled(), math.inf, _FLOOR * self.scale

    def _top(self) -> float:
        """The least lambda at which the anchor is optimal, by Dinkelbach's method.

        A fit shows that the anchor is not optimal below the loss that it gains for each unit of its
        penalty. A ridge has no slope at zero, and so does not count.
        """
        low, high = 0.0, self._bound_on_top
        lam, null = high * (1 - _TOP_ACCURACY), self._anchor.loss + self._anchor.linear
        for _ in range(_MOST_SEARCHES):
            if high <= low * (1 + 2 * _TOP_ACCURACY):
                break
            if low == 0 and high < self._bound_on_top / 2 and self._is_anchor_always_optimal:
                return 0.0
            try:
                fit = self._between(lam, [(lam, self._anchor)])
            except UnboundedError:
                low, lam = lam, math.sqrt(lam * high)
                continue
            except NumericalError:  # a grid that starts too high is right all the same
                break
            size = fit.penalty - float(self._ridge @ fit.coef**2) / 2
            if size > 0:
                low = max(lam, (null - fit.loss - fit.linear) / size)
                lam = low * (1 + _TOP_ACCURACY)
            else:
                self._proof_at_top = lam, fit
                high, lam = lam, math.sqrt(low * lam) or lam / 4
        return high

    @cached_property
    def _is_anchor_always_optimal(self) -> bool:
        try:
            return self._with_lasso(0.0).penalty == 0
        except UnboundedError:
            return False

    def _nearly_settled(self) -> float:
        """A lambda above which the loss hardly changes."""
        lam, anchor = self.scale, self._anchor
        is_ridged = (self._factors == 0) & (self._ridge > 0)
        if anchor.loss > 0:  # under a ridge alone, the loss gains about pull^2 / (lambda * ridge)
            gain = self._pull_on_curved(anchor)[is_ridged] ** 2 @ (1 / self._ridge[is_ridged])
            lam = max(lam, float(gain) / (_SETTLED * anchor.loss))
        losses = [math.nan]
        while lam < _NEAR_INFINITY * self.scale:
            try:
                losses.append(self._between(lam, []).loss)
            except UnboundedError:
                losses.append(math.nan)
            if abs(losses[-1] - losses[-2]) <= _SETTLED * losses[-1]:
                return lam / 4
            lam *= 4
        return lam


def solve_groups(problem: Problem, lam: float, start: Floats | None, intercept: float) -> Solution:
    known: list[Known] = [] if start is None else [(lam, Start(lam, start, intercept))]
    return GroupSolver(problem).solve(lam, known)


def _changed(solution: Solution, changes: dict[str, Any]) -> Solution:
    fields = {name: getattr(solution, name) for name in _FIELDS if hasattr(solution, name)}
    return cast("Solution", SimpleNamespace(**fields | changes))


def _with_multipliers(solution: Solution, proof: Solution) -> Solution:
    """The multipliers of one optimum prove any other too."""
    names = [name for name in _FIELDS if name.endswith("_multipliers")]
    return _changed(solution, {name: getattr(proof, name) for name in [*names, "gap", "violation"]})
