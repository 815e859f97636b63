"""The optimum at every quantile level, as segments on which it is constant."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .. import _text as text
from .._csr import Floats, Indices
from .._display.progress import segment_bar
from .._display.report import Report, Reported, table_by_level
from .._input.arrays import as_flag, as_level, as_levels, as_nonnegative, read_only
from .._input.model import Model
from .._input.problem import Problem, build_problem
from .._memory import check_fits_in_memory
from .._results.fit import Fit
from .._results.segments import certified
from .._results.series import curve_points
from .._results.state import model_from_state, to_state
from .running import run_core
from .solve import public_error, warn_of_aliased

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_SUMMARY_LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)


class Process(Reported):
    """The exact path in tau at one lambda: K segments, from tau = 0 up. Its arrays are read-only.

    Attributes
    ----------
    taus
        K + 1 edges from 0 to 1; segment ``k`` is optimal from ``taus[k]`` to ``taus[k + 1]``.
    intercept, df
        One value per segment.
    lam
        The weight of the penalty.
    aliased
        The positions of the coefficients that the data do not identify.
    """

    def __init__(self, core: _core.Path, model: Model, lam: float, points: Floats | None) -> None:
        # The core's segments run from tau = 1 down.
        self._core = core
        self._model = model
        self._points = points  # the x of the coefficients, if they are the values of a curve
        self.lam = lam
        self.taus = read_only(np.r_[core.breakpoints[::-1], 1.0])
        self.intercept = read_only(core.intercept[::-1])
        self.df = read_only(core.df[::-1])
        self.aliased = read_only(core.aliased)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of X's columns, from a frame or a formula; otherwise None."""
        return self._model.feature_names

    def __len__(self) -> int:
        return len(self.intercept)

    @cached_property
    def coef(self) -> Floats:
        """The (K, p) coefficients, built on first use."""
        return read_only(self._coefficients(np.arange(len(self))))

    def _coefficients(self, segments: Indices) -> Floats:
        check_fits_in_memory(
            8 * len(segments) * self._model.columns,
            f"a {len(segments):,} x {self._model.columns:,} array of coefficients",
            "ask for coef_at(taus) at a few levels instead",
        )
        return certified(self._core.coefficients, len(self) - 1 - segments)

    def _segments(self, taus: Any) -> Indices:
        return np.asarray(self.taus[1:].searchsorted(as_levels(taus, "taus")))

    def at(self, tau: float) -> Fit:
        """The fit at ``tau``; at an edge, that of the segment below it."""
        tau = as_level(tau, "tau")
        solution = certified(self._core.solution, len(self) - 1 - int(self._segments(tau)[0]), tau)
        return Fit(self._model.with_tau(tau), self.lam, (self.lam,) * 2, solution, solution)

    def coef_at(self, taus: Any) -> Floats:
        """The (len(taus), p) coefficients at the given levels."""
        return self._coefficients(self._segments(taus))

    def predict(self, X: Any, taus: Any, sort: bool = False) -> Floats:
        """The (n, len(taus)) fitted quantiles; ``sort`` orders each row as the levels are."""
        taus, sort = as_levels(taus, "taus"), as_flag(sort, "sort")
        segments = self._segments(taus)
        predictions = self._model.predict(X, self.intercept[segments], self._coefficients(segments))
        return rearranged(predictions, taus) if sort else predictions

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame with a row per segment, indexed by its interval of tau."""
        import pandas

        check_fits_in_memory(
            24 * len(self) * self._model.columns,  # the coefficients, and two copies of them
            "a frame with the coefficients",
            "ask for coef_at(taus) at a few levels instead",
        )
        names, values = self._model.terms(self.intercept, self.coef)
        index = pandas.IntervalIndex.from_breaks(self.taus, name="tau")
        return pandas.DataFrame(values, index, names, copy=True)

    def _report(self) -> Report:
        """The coefficients at a few levels."""
        segments = self._segments(_SUMMARY_LEVELS)
        terms = self._model.terms(self.intercept[segments], self._coefficients(segments))
        return [
            f"Quantile process at lambda = {self.lam:.6g}: {text.counted(len(self), 'segment')}"
            f", {text.counted(self._model.rows, 'observation')}",
            *self._model.formula_lines(),
            *text.penalty_line(self._model.penalty_name, self.lam),
            "",
            *table_by_level(_SUMMARY_LEVELS, *terms),
        ]

    def plot(self, ax: Axes | None = None, *, terms: Any = None) -> Axes:
        """The coefficients against tau, a panel each for up to 20; it returns the first panel.

        On a given ``ax`` the terms share one scale. ``terms`` picks some by name, "(intercept)"
        included. Without it, trends are drawn as curves, at a few levels.
        """
        from .._display.levels import curves_by_level, levels_to_sample, terms_by_level

        if terms is None and (self._points is not None or self._model.identity_design):
            segments = self._segments(_SUMMARY_LEVELS)
            curves = self._coefficients(segments) + self.intercept[segments, None]
            return curves_by_level(ax, np.array(_SUMMARY_LEVELS), self._points, curves)
        taus = levels_to_sample(self.taus, self._model.columns)
        names, values = self._model.terms(self.intercept[self._segments(taus)], self.coef_at(taus))
        return terms_by_level(ax, taus, names, values, terms, drawstyle="steps-pre")

    def __repr__(self) -> str:
        return f"Process(lam={self.lam:.6g}, segments={len(self)})"

    def __getstate__(self) -> dict[str, Any]:
        contents = {"core": self._core.state(), "lam": self.lam, "points": self._points}
        return to_state(self._model, at_any_level=True, **contents)

    def __setstate__(self, state: dict[str, Any]) -> None:
        model = model_from_state(state)
        Process.__init__(
            self, _core.restore_path(state["core"]), model, state["lam"], state.get("points")
        )


def fit_process(
    X: Any,
    y: Any,
    lam: float = 0.0,
    *,
    penalty: Any = None,
    constraints: Any = (),
    sample_weight: Any = None,
    fit_intercept: bool = True,
    linear: None = None,
    progress: bool = False,
) -> Process:
    """The exact optimum at every tau between 0 and 1, at one finite ``lam``.

    The problem, the other parameters and the errors are those of ``fit_path``. A ``linear`` term
    is refused: near tau = 0 and 1 the loss is too flat to keep the objective bounded.

    Returns
    -------
    Process
        A fit for each interval of tau.
    """
    if linear is not None:
        raise ValueError(
            "linear has no meaning in fit_process: near tau = 0 and 1 the objective may have no "
            "minimum; pass it to fit_quantiles with noncrossing=False, at the levels you need"
        )
    problem = build_problem(X, y, 0.5, penalty, constraints, sample_weight, fit_intercept)
    lam = as_nonnegative(lam, "lam")
    if lam == math.inf:
        raise ValueError("lam must be finite")
    core = walk_in_tau(problem, lam, progress)
    warn_of_aliased(core.aliased, problem.model)
    return Process(core, problem.model, lam, curve_points(problem.arrays))


def walk_in_tau(problem: Problem, lam: float, progress: bool) -> _core.Path:
    """The segments of a checked problem from tau = 1 down, with no warnings."""
    try:
        with segment_bar(progress, "tau") as report:
            core = run_core(_core.fit_process, problem, lam, report=report)
            if report:
                report(len(core.breakpoints), 0.0)
    except (_core.Infeasible, _core.NumericalFailure) as failure:
        if isinstance(failure, _core.NumericalFailure):
            failure.args = failure.args[0], None  # the part verified is no path in lambda
        raise public_error(failure, problem, math.inf) from None
    return core


def rearranged(predictions: Floats, taus: Floats) -> Floats:
    """Puts each row of predictions in the order of its levels, in place."""
    predictions[:, np.argsort(taus)] = np.sort(predictions, axis=1)
    return predictions
