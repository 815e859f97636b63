"""The optimum at one lambda."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from .. import _text as text
from .._csr import Floats, Indices
from .._display.report import Report, Reported, Table
from .._input.arrays import read_only
from .._input.feasible_set import user_multipliers, user_rows
from .._input.losses import tau_of
from .._input.model import Model
from .state import model_from_state, to_state

if TYPE_CHECKING:
    import pandas

    from .._core import Solution

_LONGEST_SUMMARY = 30
_CERTIFICATE_FIELDS = (
    "interpolated",
    "zero_penalty_rows",
    "binding_inequalities",
    "observation_multipliers",
    "penalty_multipliers",
    "inequality_multipliers",
    "equality_multipliers",
    "gap",
    "violation",
    "pivots",
)
_PROOF_FIELDS = *_CERTIFICATE_FIELDS, "group_multipliers"  # the last only under a group lasso


class Optimum(NamedTuple):
    """The part of a solution that a path knows without a pass over the data."""

    coef: Floats
    intercept: float
    loss: float
    penalty: float
    df: int
    aliased: Indices
    linear: float = 0.0
    statistics: dict[str, Any] | None = None


SOLUTION_FIELDS = *Optimum._fields, *_CERTIFICATE_FIELDS


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """Multipliers that prove a fit optimal.

    With ``A_k`` the rows of constraint ``k``, and ``sum(observation) = 0`` under an intercept::

        X' observation = linear + D' penalty - sum_k A_k' constraints[k] - held + groups

    A ridge adds its gradient to the right side.

    Attributes
    ----------
    observation
        One per row; under the check loss, between ``w (tau - 1)`` and ``w tau``.
    penalty
        One per row of D, between ``-lam`` and ``lam``.
    constraints
        One array per constraint passed, numbered as ``Fit.active_constraints``; positive where a
        lower limit binds and negative where an upper one does.
    held
        One per coefficient; zero unless an infinite lasso weight holds it.
    groups
        One per coefficient; zero without a ``GroupLasso``. Over a group they have a norm of at most
        ``lam`` times its weight, and they point along its coefficients unless those are zero.
    gap
        The relative duality gap.
    violation
        The largest relative violation of the constraints and the multipliers' conditions.
    """

    observation: Floats
    penalty: Floats
    constraints: tuple[Floats, ...]
    held: Floats
    groups: Floats
    gap: float
    violation: float

    def __repr__(self) -> str:
        return f"Certificate(gap={self.gap:.2g}, violation={self.violation:.2g})"


class Fit(Reported):
    """An exact optimum, from ``fit`` or from a ``Path``. Its arrays are read-only."""

    __slots__ = ("_lam", "_lam_range", "_model", "_optimum", "_solution")

    def __init__(
        self,
        model: Model,
        lam: float,
        lam_range: tuple[float, float],
        optimum: Optimum | Solution,
        solution: Solution | Callable[[], Solution],
    ) -> None:
        self._model = model
        self._lam = lam
        self._lam_range = lam_range
        self._optimum = optimum
        self._solution = solution

    @property
    def coef(self) -> Floats:
        """The p coefficients. One that is zero, or on a bound, is exactly so."""
        return read_only(self._optimum.coef)

    @property
    def intercept(self) -> float:
        """The intercept, which is never penalised; 0 in a model without one."""
        return self._optimum.intercept

    @property
    def tau(self) -> Any:
        """The level of the check loss, or its ``PerRow``. Under another loss there is none."""
        return tau_of(self._model.loss)

    @property
    def lam(self) -> float:
        """The weight of the penalty."""
        return self._lam

    @property
    def lam_range(self) -> tuple[float, float]:
        """The interval of lambda on which a fit from a path is optimal; else ``(lam, lam)``."""
        return self._lam_range

    @property
    def loss(self) -> float:
        """The weighted sum of the rows' losses."""
        return self._optimum.loss

    @property
    def penalty(self) -> float:
        """``||D coef||_1``, from the centre if a lasso has one, plus any ridge and group norms."""
        return self._optimum.penalty

    @property
    def linear(self) -> float:
        """The value of the linear term, ``c . coef``; 0 without one."""
        return self._optimum.linear

    @property
    def objective(self) -> float:
        """``loss + linear + lam * penalty``; a zero penalty is free even at infinite ``lam``."""
        return self.loss + self.linear + (self.lam * self.penalty if self.penalty else 0.0)

    @property
    def pseudo_r2(self) -> float:
        """Koenker and Machado's R1: one less ``loss`` over the loss of the best constant.

        It is defined only under the check loss at one level. It is NaN for a constant y, and can be
        negative if the model holds no constant.
        """
        baseline = self._model.baseline_loss()
        return 1 - self.loss / baseline if baseline else np.nan

    @property
    def df(self) -> int:
        """The degrees of freedom: the dimension in which the fitted values can move."""
        return self._optimum.df

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of X's columns, from a frame or a formula; otherwise None."""
        return self._model.feature_names

    @property
    def aliased(self) -> Indices:
        """The positions of the coefficients that the data do not identify."""
        return read_only(self._optimum.aliased)

    @property
    def interpolated(self) -> Indices:
        """The positions of the observations that the fit passes through."""
        return read_only(self._certified().interpolated)

    @property
    def zero_penalty_rows(self) -> Indices:
        """The rows of D that cost nothing: ``D[k] @ coef == 0``, or a coefficient at its centre."""
        return read_only(self._certified().zero_penalty_rows)

    @property
    def active_constraints(self) -> tuple[Indices, ...]:
        """The binding rows of each constraint passed; for bounds, the coefficients' positions."""
        solution, model = self._certified(), self._model
        equalities = np.arange(len(solution.equality_multipliers))
        rows = user_rows(model.blocks, solution.binding_inequalities, equalities)
        return tuple(rows[: model.constraints_passed])

    @property
    def pivots(self) -> int:
        """The number of pivots that a direct fit took; under a group lasso, of factorisations."""
        return self._certified().pivots

    @property
    def statistics(self) -> dict[str, Any]:
        """A dictionary of what the solver ran. A fit from a path has that of the path.

        It explains the time taken, and its keys may change between releases. A result stored by
        version 0.1.0 has none.

        ``basis``
            How the basis was factorised: "dense", "schur", "sparse", "forest" or "spline", or
            "tableau" where a large dense path went on in windows.
            A least-squares fit on a graph has "cuts".
        ``starts``
            "cold" or "warm", then the guesses at the optimum that gave a start.
        ``screens_rows``, ``screens_columns``
            Whether pivots looked only at the rows, or the columns, likely to change their status.
        ``pivots``
            The number of simplex pivots.
        ``stretches``
            The number of parts in which ``n_jobs`` threads computed a path.
        ``precisions``
            Those used, of "double" and the slower "double-double" and "quad-double".
        ``recoveries``
            Why any work had to be repeated.
        """
        return dict(self._optimum.statistics or {})

    def _certified(self) -> Solution:
        solution = self._solution
        if callable(solution):
            solution = self._solution = solution()
        return solution

    def kkt(self) -> Certificate:
        """A ``Certificate`` of optimality: the multipliers, the duality gap and the violation."""
        solution, model = self._certified(), self._model
        multipliers = user_multipliers(
            model.blocks, solution.inequality_multipliers, solution.equality_multipliers
        )
        return Certificate(
            observation=read_only(solution.observation_multipliers),
            penalty=read_only(solution.penalty_multipliers),
            constraints=tuple(multipliers[: model.constraints_passed]),
            held=sum(multipliers[model.constraints_passed :], np.zeros(model.columns)),
            groups=read_only(getattr(solution, "group_multipliers", np.zeros(model.columns))),
            gap=solution.gap,
            violation=solution.violation,
        )

    def predict(self, X: Any) -> Floats:
        """The fitted value at each row. A frame's columns are matched by name."""
        return self._model.predict(X, np.array([self.intercept]), self.coef[None])[:, 0]

    def _terms(self, positions: Indices) -> tuple[list[str], list[float]]:
        """The names and values of the intercept, if there is one, and of some coefficients."""
        names, values = self._model.labels(positions), self.coef[positions].tolist()
        if self._model.has_intercept:
            return ["(intercept)", *names], [self.intercept, *values]
        return names, values

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame with the column ``coef``, indexed by name; any intercept comes first."""
        import pandas

        names, values = self._terms(np.arange(self._model.columns))
        return pandas.DataFrame({"coef": values}, index=pandas.Index(names, name="term"))

    def _title(self) -> str:
        loss = self._model.loss
        return text.title(loss.fit_title, loss.settings() | {"lambda": f"{self.lam:.6g}"})

    def _penalty_name(self) -> str:
        return self._model.penalty_name

    def _report(self) -> Report:
        """Of many coefficients, it shows the largest that are not zero."""
        model, certificate, (low, high) = self._model, self._certified(), self.lam_range
        shown = np.arange(model.columns)
        if model.columns > _LONGEST_SUMMARY:
            largest = np.argsort(-np.abs(self.coef), kind="stable")[:_LONGEST_SUMMARY]
            shown = np.sort(largest[self.coef[largest] != 0])
        parts = ["loss", *["linear"] * model.has_linear, "penalty", "objective"]
        lines: Report = [
            self._title() + (f" (optimal from {low:.6g} to {high:.6g})" if low < high else ""),
            f"{text.counted(model.rows, 'observation')}, {np.count_nonzero(self.coef):,} of "
            f"{text.counted(model.columns, 'coefficient')} not zero, df = {round(self.df, 2)}",
            *model.formula_lines(),
            *text.penalty_line(self._penalty_name(), self.lam),
            ", ".join(f"{part} {getattr(self, part):.6g}" for part in parts),
            f"duality gap {certificate.gap:.1e}, violation {certificate.violation:.1e}",
            "",
            Table([("term", "coef"), *zip(*self._terms(shown), strict=True)]),
        ]
        if len(shown) < model.columns:
            lines.append(f"({model.columns - len(shown):,} smaller or zero coefficients not shown)")
        notes = []
        for block, rows in zip(model.blocks, self.active_constraints, strict=False):
            items = model.labels(rows) if block.unit == "coefficient" else rows.tolist()
            state = f"binds at {text.listing(block.unit, items)}" if items else "does not bind"
            notes.append(f"{block.name} {state}")
        if len(self.aliased):
            notes.append(f"aliased: {text.listing('coefficient', model.labels(self.aliased))}")
        return [*lines, "", *notes]

    def __repr__(self) -> str:
        df = round(self.df, 2)
        shown = {"lam": f"{self.lam:.6g}", "df": df, "objective": f"{self.objective:.6g}"}
        return text.call(type(self).__name__, self._model.loss.settings() | shown)

    def __getstate__(self) -> dict[str, Any]:
        solution = {name: getattr(self._optimum, name) for name in Optimum._fields}
        proof = self._certified()
        solution |= {key: getattr(proof, key) for key in _PROOF_FIELDS if hasattr(proof, key)}
        return to_state(self._model, lam=self.lam, lam_range=self.lam_range, solution=solution)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(model_from_state(state), state)

    def _restore(self, model: Model, state: dict[str, Any]) -> None:
        solution = cast("Solution", SimpleNamespace(**Optimum._field_defaults | state["solution"]))
        Fit.__init__(self, model, state["lam"], state["lam_range"], solution, solution)
