"""The public calls and the result for SCAD, MCP and the adaptive lasso."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._csr import Floats, Indices
from .._display.progress import counting
from .._errors import warn
from .._input.arrays import as_count, as_nonnegative, read_only
from .._input.design import Design
from .._input.losses import as_loss_by_row
from .._input.model import Model
from .._input.penalties import build_penalty, is_standardized
from .._input.per_row import PerRow
from .._input.problem import build_problem
from .._quantile.solve import checked_start, solve, warn_of_aliased
from .._results.fit import Fit
from .._results.state import extended
from .concave import MAX_ITER, Concave, Reweighting, magnitudes, reweight
from .concave_tuning import Tuner

if TYPE_CHECKING:
    from .._core import Solution

_NAMES = {"scad": "SCAD", "mcp": "MCP", "adaptive": "adaptive lasso"}


class NonconvexFit(Fit):
    """The last of a sequence of weighted fits. ``kkt()`` certifies that weighted problem.

    ``penalty`` and ``objective`` are those of SCAD, MCP or the adaptive lasso itself.
    """

    __slots__ = ("_reweighting",)

    def __init__(
        self, model: Model, lam: float, solution: Solution, reweighting: Reweighting
    ) -> None:
        super().__init__(model, lam, (lam, lam), solution, solution)
        self._reweighting = reweighting

    @property
    def kind(self) -> str:
        """Which penalty it is: "scad", "mcp" or "adaptive"."""
        return self._reweighting.kind

    @property
    def weights(self) -> Floats:
        """The weight of each row of D in the last fit, with any scale that tuning gave it."""
        return read_only(self._reweighting.weights)

    @property
    def iterations(self) -> int:
        """The number of weighted fits."""
        return self._reweighting.iterations

    @property
    def converged(self) -> bool:
        """Whether the weights settled within ``max_iter`` fits."""
        return self._reweighting.converged

    @property
    def penalty(self) -> float:
        """The value of the concave penalty itself, not that of the last weighted one."""
        return self._reweighting.penalty

    @property
    def zero_penalty_rows(self) -> Indices:
        # A row of weight 0 is zero in the weighted D whatever the coefficients.
        rows = super().zero_penalty_rows
        return read_only(rows[self.weights[rows] > 0])

    def _penalty_name(self) -> str:
        outcome, convex = self._reweighting, super()._penalty_name()
        name = _NAMES[outcome.kind]
        if outcome.gamma is not None:
            name += f" with gamma = {outcome.gamma:g}"
        if convex:
            name += f", on the rows of {convex}"
        if outcome.is_tuned:
            name += "; lambda tuned, free of units"
        return name if outcome.converged else f"{name}; the weights had not settled"

    def __repr__(self) -> str:
        return super().__repr__().replace("(", f"(kind={self.kind!r}, ", 1)

    def __getstate__(self) -> dict[str, Any]:
        return extended(super().__getstate__(), reweighting=self._reweighting._asdict())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._reweighting = Reweighting(**state["reweighting"])


def adaptive_weights(
    fit: Fit, gamma: float = 1.0, *, offset: float = 0.0, penalty: Any = None
) -> Floats:
    """``1 / (|D coef| + offset) ** gamma``, a weight per row of D, from an earlier fit.

    By default that is a weight per coefficient, for ``Lasso(weights)``. It is infinite for a zero
    coefficient, which then stays zero; a positive ``offset`` keeps every weight finite.
    """
    if not isinstance(fit, Fit):
        raise TypeError(f"fit must be a Fit, not {type(fit).__name__}")
    if is_standardized(penalty):
        raise ValueError("penalty cannot standardize here: adaptive weights undo any scale")
    model = fit._model
    labels = model.column_labels()
    design = Design(None, model.rows, model.columns, fit.feature_names, None, labels, model.formula)
    D, _, center, *_ = build_penalty(penalty, design)
    concave, offset = Concave.checked("adaptive", gamma), as_nonnegative(offset, "offset")
    return concave.inverse_power(magnitudes(D, fit.coef, center) + offset)


def fit_nonconvex(
    X: Any,
    y: Any,
    tau: float | PerRow = 0.5,
    lam: float | None = None,
    kind: str = "scad",
    *,
    gamma: float | None = None,
    initial: Fit | None = None,
    max_iter: int = MAX_ITER,
    penalty: Any = None,
    constraints: Any = (),
    linear: Any = None,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    progress: bool = False,
) -> NonconvexFit:
    """A local optimum under SCAD or MCP on the rows of D, by local linear approximation.

    The other parameters and the errors are those of ``fit_path``.

    Parameters
    ----------
    lam
        None chooses it by an extended BIC. A lasso is then standardised and the thresholds follow
        the noise, so the units of y and of the columns do not matter. With a number, the penalty is
        that of the papers, in the units of the data: a row costs ``n * p(|D_k coef|)``, where ``n``
        is the total weight and ``p`` has the threshold ``lam / n``.
    kind
        "scad", "mcp", or "adaptive" for a single fit with weights from the first one. With a number
        for ``lam`` they are ``1 / (|D initial.coef| + 1 / n) ** gamma``.
    gamma
        The concavity; by default 3.7 for SCAD, 3 for MCP and 1 for the adaptive lasso.
    initial
        The fit that gives the first weights; by default a convex one, at ``lam`` if given.
    max_iter
        The most weighted fits. Reaching it before the weights settle warns.

    Returns
    -------
    NonconvexFit
        A ``Fit`` that also has the last weights.
    """
    problem = build_problem(
        X, y, as_loss_by_row(tau), penalty, constraints, sample_weight, fit_intercept, linear=linear
    )
    concave, max_iter = Concave.checked(kind, gamma), as_count(max_iter, "max_iter", 1)
    coef, intercept = checked_start(initial, "initial", problem.model)
    if lam is None:
        tuner = Tuner(problem, penalty, concave, coef, max_iter)
        lambdas = counting(iter(tuner.lambdas), progress, "lambdas")
        lam, solution, outcome = tuner.best(tuner.candidates(lambdas))
    else:
        lam = as_nonnegative(lam, "lam")
        # Also with an initial fit, this has the core check the data before their weights are used.
        convex = solve(problem, lam, coef, intercept)
        total = float(problem.row_weights().sum())
        pilot = convex.coef if coef is None else coef
        sizes = magnitudes(problem.penalty_rows(), pilot, problem.arrays.penalty_center)
        if kind == "adaptive":
            weights = concave.inverse_power(sizes + 1 / total)
        else:
            weights, _ = concave.folded(lam / total, sizes)
        start, iterations = (convex.coef, convex.intercept), iter(range(1, max_iter + 1))
        solution, outcome = reweight(
            problem,
            lam,
            concave,
            lam / total,
            weights,
            start,
            counting(iterations, progress, "fits"),
        )
    if not outcome.converged:
        warn(f"the weights had not settled after max_iter = {max_iter} fits")
    warn_of_aliased(solution.aliased, problem.model)
    return NonconvexFit(problem.model, lam, solution, outcome)
