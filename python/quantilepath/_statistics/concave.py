"""SCAD, MCP and the adaptive lasso, as weighted penalties on the rows of D."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._csr import Csr, Floats
from .._input.arrays import as_number
from .._input.problem import Problem
from .._quantile.solve import solve

if TYPE_CHECKING:
    from .._core import Solution

_CANCELLED = 1e-12
_SAME_WEIGHT = 1e-9
# For each kind, the default gamma and the value that gamma has to exceed.
_GAMMAS = {"scad": (3.7, 2.0), "mcp": (3.0, 1.0), "adaptive": (1.0, 0.0)}
MAX_ITER = 100


class Concave(NamedTuple):
    """A penalty whose slope falls as a row of ``|D coef|`` grows."""

    kind: str
    gamma: float

    @classmethod
    def checked(cls, kind: Any, gamma: Any) -> Concave:
        if not isinstance(kind, str) or kind not in _GAMMAS:
            raise ValueError(f"kind must be 'scad', 'mcp' or 'adaptive', not {kind!r}")
        default, least = _GAMMAS[kind]
        number = default if gamma is None else as_number(gamma, "gamma")
        if not least < number < math.inf:
            raise ValueError(
                f"gamma must be finite and above {least:g} for {kind}, but is {number}"
            )
        return cls(kind, number)

    def folded(self, threshold: float | Floats, sizes: Floats) -> tuple[Floats, float]:
        """The slopes and the value of SCAD or MCP, whose slope falls in a straight line to 0."""
        if np.all(threshold == 0) or np.all(threshold == math.inf):
            return np.ones(len(sizes)), float(sizes.sum()) if np.any(threshold) else 0.0
        first, last = threshold if self.kind == "scad" else 0.0, self.gamma * threshold
        fallen = np.clip((sizes - first) / (last - first), 0, 1)
        return 1 - fallen, float(np.sum(np.minimum(sizes, last) - fallen**2 * (last - first) / 2))

    def inverse_power(self, sizes: Floats) -> Floats:
        """The weights of the adaptive lasso."""
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(sizes**-self.gamma)


class Reweighting(NamedTuple):
    """How a sequence of weighted fits ended. Older pickles lack the last two fields."""

    kind: str
    weights: Floats
    penalty: float
    iterations: int
    converged: bool
    gamma: float | None = None
    is_tuned: bool = False


def magnitudes(D: Csr | None, coef: Floats, center: Floats | None = None) -> Floats:
    """What each row of D costs, with exact zeros where its terms cancel."""
    if D is None:
        return np.abs(coef)
    rows = D.entry_rows()
    terms = D.data * (coef[D.indices] - (0.0 if center is None else center[rows]))
    values = np.abs(np.bincount(rows, terms, D.shape[0]))
    return np.where(values > _CANCELLED * np.bincount(rows, np.abs(terms), D.shape[0]), values, 0.0)


def reweight(
    problem: Problem,
    lam: float,
    concave: Concave,
    threshold: float | Floats,
    weights: Floats,
    start: tuple[Floats, float],
    iterations: Iterable[int],
) -> tuple[Solution, Reweighting]:
    """Local linear approximation from the given ``weights``, which the adaptive lasso keeps."""
    D, following = problem.penalty_rows(), weights
    for iteration in iterations:
        weights = following
        weighted = problem.with_penalty(D._replace(data=D.data * weights[D.entry_rows()]))
        solution = solve(weighted, lam, *start)
        start, value = (solution.coef, solution.intercept), solution.penalty
        if concave.kind != "adaptive":
            # The core has the sizes before rounding, except of the rows that the weights empty.
            sizes = magnitudes(D, solution.coef, problem.arrays.penalty_center)
            np.divide(solution.penalty_by_row, weights, out=sizes, where=weights > 0)
            following, value = concave.folded(threshold, sizes)
        converged = bool(np.all(np.abs(following - weights) <= _SAME_WEIGHT))
        outcome = Reweighting(concave.kind, weights, value, iteration, converged, concave.gamma)
        if converged:
            break
    return solution, outcome
