"""Several quantile levels at once, kept from crossing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _text as text
from .._csr import Floats
from .._display.report import Report, Reported, table_by_level
from .._input import frames
from .._input.arrays import as_flag, as_vector, check_finite, read_only
from .._input.labels import matching, vector_and_labels
from .._input.model import Model
from .._input.problem import build_problem
from .._input.terms import blaming, one_each
from .._results.series import curve_points
from .._results.state import model_from_state, to_state
from .levels import as_distinct_levels, fit_levels
from .process import rearranged
from .solve import warn_of_aliased

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_FIELDS = ("taus", "lam", "intercept", "coef", "loss", "penalty")


class Quantiles(Reported):
    """Fits at several levels, in the order they were asked for. Its arrays are read-only.

    Attributes
    ----------
    taus, lam, intercept, loss, linear, penalty
        One value per level.
    coef
        A row per level.
    objective
        The sum over the levels of ``loss + linear + lam * penalty``.
    """

    def __init__(
        self,
        model: Model,
        *arrays: Floats,
        crossing: str = "",
        points: Floats | None = None,
        linear: Floats | None = None,
    ) -> None:
        self._model = model
        self._crossing = crossing  # whether and where the levels were ordered, in words
        self._points = points  # the x of the coefficients, if they are the values of a curve
        self.taus, self.lam, self.intercept, self.coef, self.loss, self.penalty = map(
            read_only, arrays
        )
        self.linear = read_only(np.zeros(len(self.taus)) if linear is None else linear)
        self.objective = float(self.loss.sum() + self.linear.sum() + self.lam @ self.penalty)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of X's columns, from a frame or a formula; otherwise None."""
        return self._model.feature_names

    def predict(self, X: Any, sort: bool = True) -> Floats:
        """The (n, len(taus)) fitted quantiles; ``sort`` orders each row as the levels are."""
        predictions = self._model.predict(X, self.intercept, self.coef)
        return rearranged(predictions, self.taus) if as_flag(sort, "sort") else predictions

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame with a row per level and a column per term."""
        import pandas

        names, values = self._model.terms(self.intercept, self.coef)
        return pandas.DataFrame(values, pandas.Index(self.taus, name="tau"), names, copy=True)

    def _report(self) -> Report:
        """The coefficients."""
        terms = self._model.terms(self.intercept, self.coef)
        return [
            f"Quantile regression at {text.counted(len(self.taus), 'level')}: "
            f"{text.counted(self._model.rows, 'observation')}, objective {self.objective:.6g}",
            *self._model.formula_lines(),
            *text.penalty_line(self._model.penalty_name, float(self.lam.max())),
            *([self._crossing] if self._crossing and len(self.taus) > 1 else []),
            "",
            *table_by_level(self.taus, *terms),
        ]

    def plot(self, ax: Axes | None = None, *, terms: Any = None) -> Axes:
        """The coefficients at each level, or the curves of trends, as in ``Process.plot``."""
        from .._display.levels import curves_by_level, terms_by_level

        rising = np.argsort(self.taus)
        taus, intercept, coef = self.taus[rising], self.intercept[rising], self.coef[rising]
        if terms is None and (self._points is not None or self._model.identity_design):
            return curves_by_level(ax, taus, self._points, coef + intercept[:, None])
        return terms_by_level(ax, taus, *self._model.terms(intercept, coef), terms, marker=".")

    def __repr__(self) -> str:
        return (
            f"Quantiles(levels={len(self.taus)}, taus={self.taus.min():g}..{self.taus.max():g}, "
            f"objective={self.objective:.6g})"
        )

    def __getstate__(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in (*_FIELDS, "linear")}
        return to_state(self._model, **arrays, crossing=self._crossing, points=self._points)

    def __setstate__(self, state: dict[str, Any]) -> None:
        later = {name: state[name] for name in ("crossing", "points", "linear") if name in state}
        Quantiles.__init__(self, model_from_state(state), *(state[n] for n in _FIELDS), **later)


def levels_and_lambdas(taus: Any, lam: Any, name: str) -> tuple[Floats, Floats]:
    """Distinct levels, and a lambda for each; a series is matched to the levels by its index."""
    index, taus = frames.row_index(taus), as_distinct_levels(taus, name)
    lam, labels = vector_and_labels(lam)
    lams = one_each(as_vector(lam, "lam", allow_scalar=True), len(taus), "lam", "levels")
    levels = tuple(map(str, taus.tolist())) if index is None else frames.index_labels(index)
    return taus, lams[matching(labels, levels, "lam", name)]


def fit_quantiles(
    X: Any,
    y: Any,
    taus: Any,
    lam: Any = 0.0,
    *,
    noncrossing: bool = True,
    noncrossing_at: Any = None,
    penalty: Any = None,
    constraints: Any = (),
    sample_weight: Any = None,
    fit_intercept: bool = True,
    linear: Any = None,
    progress: bool = False,
) -> Quantiles:
    """The least sum of the levels' objectives, among fits whose quantiles do not cross.

    The penalty, the linear term and the constraints apply at each level, which must have a minimum
    by itself. They, the other parameters and the errors are those of ``fit_path``.

    Parameters
    ----------
    taus
        Distinct levels, in any order.
    lam
        One finite number, or one per level; a series is matched to ``taus`` by its index.
    noncrossing
        False fits each level by itself; many levels at one lambda are then read off the exact path
        in tau.
    noncrossing_at
        Rows like those of X at which the quantiles are ordered; by default X itself.

    Returns
    -------
    Quantiles
        The coefficients at each level.
    """
    problem = build_problem(
        X, y, 0.5, penalty, constraints, sample_weight, fit_intercept, linear=linear
    )
    model, at = problem.model, None
    taus, lams = levels_and_lambdas(taus, lam, "taus")
    check_finite(lams, "lam")
    if lams.min() < 0:
        raise ValueError(f"lam must not be negative, but holds {lams.min()}")
    noncrossing = as_flag(noncrossing, "noncrossing")
    if noncrossing_at is not None:
        if not noncrossing:
            raise ValueError("noncrossing_at has no effect with noncrossing=False")
        with blaming("noncrossing_at", "as X"):
            at = model.rows_like_x(noncrossing_at)

    fits = fit_levels(problem, taus, lams, noncrossing=noncrossing, at=at, progress=progress)
    warn_of_aliased(fits.aliased, model)
    where = "every row of X" if noncrossing_at is None else "the rows of noncrossing_at"
    crossing = (
        f"kept from crossing at {where}" if noncrossing else "fitted apart, so they may cross"
    )
    arrays, points = (taus, lams, *fits[:4]), curve_points(problem.arrays)
    costs = None if problem.arrays.linear is None else fits.coef @ problem.arrays.linear
    return Quantiles(model, *arrays, crossing=f"levels: {crossing}", points=points, linear=costs)
