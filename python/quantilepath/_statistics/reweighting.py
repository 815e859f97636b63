"""SCAD, MCP and the adaptive lasso, as weighted penalties on the rows of D."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._display.progress import counting
from .._errors import QuantilePathWarning
from .._input.arrays import as_count, as_nonnegative, as_number, read_only
from .._input.design import Design
from .._input.model import Model
from .._input.penalties import build_penalty
from .._input.problem import build_problem
from .._quantile.solve import checked_start, solve, warn_of_aliased
from .._results.fit import Fit

if TYPE_CHECKING:
    from .._core import Solution

_CANCELLED = 1e-12
_SAME_WEIGHT = 1e-9
# For each kind, the default gamma and the value that gamma has to exceed.
_GAMMAS = {"scad": (3.7, 2.0), "mcp": (3.0, 1.0), "adaptive": (1.0, 0.0)}


class _Reweighting(NamedTuple):
    kind: str
    weights: Floats
    penalty: float
    iterations: int
    converged: bool


class NonconvexFit(Fit):
    """The last of a sequence of weighted fits. ``kkt()`` certifies that weighted problem.

    ``penalty`` and ``objective`` are those of SCAD, MCP or the adaptive lasso itself.
    """

    __slots__ = ("_reweighting",)

    def __init__(
        self, model: Model, lam: float, solution: Solution, reweighting: _Reweighting
    ) -> None:
        super().__init__(model, lam, (lam, lam), solution, solution)
        self._reweighting = reweighting

    @property
    def kind(self) -> str:
        return self._reweighting.kind

    @property
    def weights(self) -> Floats:
        """The weight of each row of D in the last fit."""
        return read_only(self._reweighting.weights)

    @property
    def iterations(self) -> int:
        """The number of weighted fits."""
        return self._reweighting.iterations

    @property
    def converged(self) -> bool:
        return self._reweighting.converged

    @property
    def penalty(self) -> float:
        return self._reweighting.penalty

    @property
    def zero_penalty_rows(self) -> Indices:
        # A row of weight 0 is zero in the weighted D whatever the coefficients.
        rows = super().zero_penalty_rows
        return read_only(rows[self.weights[rows] > 0])

    def __repr__(self) -> str:
        return f"NonconvexFit(kind={self.kind!r}, {super().__repr__().removeprefix('Fit(')}"

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"reweighting": self._reweighting._asdict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._reweighting = _Reweighting(**state["reweighting"])


def _magnitudes(D: Csr | None, coef: Floats) -> Floats:
    """``|D coef|``, with exact zeros where the terms cancel."""
    values = np.abs(_csr.product(D, coef))
    if D is not None:
        terms = _csr.product(D._replace(data=np.abs(D.data)), np.abs(coef))
        values[values <= _CANCELLED * terms] = 0.0
    return values


def _inverse_power(magnitudes: Floats, gamma: float, offset: float) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray((magnitudes + offset) ** -gamma)


def _folded(kind: str, gamma: float, threshold: float, sizes: Floats) -> tuple[Floats, float]:
    """The slopes and the value of a penalty whose slope falls from 1 to 0 in a straight line."""
    if threshold in (0, math.inf):
        return np.ones(len(sizes)), float(sizes.sum()) if threshold else 0.0
    first, last = threshold if kind == "scad" else 0.0, gamma * threshold
    fallen = np.clip((sizes - first) / (last - first), 0, 1)
    return 1 - fallen, float(np.sum(np.minimum(sizes, last) - fallen**2 * (last - first) / 2))


def _checked_gamma(kind: Any, gamma: Any) -> float:
    if kind not in _GAMMAS:
        raise ValueError(f"kind must be 'scad', 'mcp' or 'adaptive', not {kind!r}")
    default, least = _GAMMAS[kind]
    number = default if gamma is None else as_number(gamma, "gamma")
    if not least < number < math.inf:
        raise ValueError(f"gamma must be finite and above {least:g} for {kind}, but is {number}")
    return number


def adaptive_weights(
    fit: Fit, gamma: float = 1.0, *, offset: float = 0.0, penalty: Any = None
) -> Floats:
    """``1 / (|D coef| + offset) ** gamma``, a weight per row of D, from an earlier fit.

    By default that is a weight per coefficient, for ``Lasso(weights)``. It is infinite for a zero
    coefficient, which then stays zero; a positive ``offset`` keeps every weight finite.
    """
    if not isinstance(fit, Fit):
        raise TypeError(f"fit must be a Fit, not {type(fit).__name__}")
    terms = penalty if isinstance(penalty, (list, tuple)) else [penalty]
    if any(getattr(term, "standardize", False) for term in terms):
        raise ValueError("penalty cannot standardize here: adaptive weights undo any scale")
    model = fit._model
    design = Design(None, model.rows, model.columns, fit.feature_names, None, model.column_labels())
    D, _ = build_penalty(penalty, design)
    gamma, offset = _checked_gamma("adaptive", gamma), as_nonnegative(offset, "offset")
    return _inverse_power(_magnitudes(D, fit.coef), gamma, offset)


def fit_nonconvex(
    X: Any,
    y: Any,
    tau: float,
    lam: float,
    kind: str = "scad",
    *,
    gamma: float | None = None,
    initial: Fit | None = None,
    max_iter: int = 100,
    penalty: Any = None,
    constraints: Any = (),
    sample_weight: Any = None,
    fit_intercept: bool = True,
    progress: bool = False,
) -> NonconvexFit:
    """A local optimum under SCAD or MCP on the rows of D, by local linear approximation.

    With ``n`` the total weight, a row costs ``n * p(|D_k coef|)``, where ``p`` has the threshold
    ``lam / n``. Its slope at 0 is thus ``lam``, as in ``fit``. The other parameters and the errors
    are those of ``fit_path``.

    Parameters
    ----------
    kind : "scad", "mcp", or "adaptive" for a single fit with the weights
        ``1 / (|D initial.coef| + 1 / n) ** gamma``.
    gamma : the concavity; by default 3.7 for SCAD, 3 for MCP and 1 for the adaptive lasso.
    initial : the fit that gives the first weights; by default the convex one at ``lam``.
    max_iter : the most weighted fits. Reaching it before the weights settle warns.
    """
    problem = build_problem(X, y, tau, penalty, constraints, sample_weight, fit_intercept)
    lam, gamma = as_nonnegative(lam, "lam"), _checked_gamma(kind, gamma)
    max_iter = as_count(max_iter, "max_iter", 1)
    coef, intercept = checked_start(initial, "initial", problem.model)
    # Also with an initial fit, this has the core check the data before their weights are used.
    solution = solve(problem, lam, coef, intercept)
    D = problem.penalty_rows()
    total = float(problem.row_weights().sum())

    sizes = _magnitudes(D, solution.coef if coef is None else coef)
    if kind == "adaptive":
        following = _inverse_power(sizes, gamma, 1 / total)
    else:
        following, _ = _folded(kind, gamma, lam / total, sizes)
    for iteration in counting(iter(range(1, max_iter + 1)), progress, "fits"):
        weights = following
        weighted = problem.with_penalty(D._replace(data=D.data * weights[D.entry_rows()]))
        solution = solve(weighted, lam, solution.coef, solution.intercept)
        value = solution.penalty
        if kind != "adaptive":
            following, value = _folded(kind, gamma, lam / total, _magnitudes(D, solution.coef))
        converged = bool(np.all(np.abs(following - weights) <= _SAME_WEIGHT))
        outcome = _Reweighting(kind, weights, value, iteration, converged)
        if converged:
            break
    else:
        message = f"the weights had not settled after max_iter = {max_iter} fits"
        warnings.warn(message, QuantilePathWarning, stacklevel=2)
    warn_of_aliased(solution.aliased, problem.model)
    return NonconvexFit(problem.model, lam, solution, outcome)
