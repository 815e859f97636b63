"""Trend filtering of a series or a scatter, as people hold it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from .. import _csr
from .. import _text as text
from .._csr import Floats, Indices
from .._display.report import Report, Reported, Table
from .._input import frames
from .._input.abscissae import Abscissae, as_abscissae, axis_of, distinct_points
from .._input.arrays import as_flag, as_level, as_vector, check_finite, read_only
from .._input.penalties import Trend, TrendOverDistinct
from .._input.problem import build_problem
from .._input.room import check_room_for_trend
from .._input.trend_constraints import Points, constraints_over
from .._quantile.quantiles import levels_and_lambdas
from .._quantile.solve import fit, fit_path
from .._results.fit import Fit
from .._results.path import Path
from .._results.state import check_format, restored, versioned
from .._splines.interpolation import starts_of_pieces
from .._splines.runs import uncrossed_in_runs
from .._splines.term import Smooth
from .cross_validation import cross_validate
from .folds import folds_of_data, given_folds, label_codes
from .trend_formula import TrendFormula, predicted, read_trend
from .trend_levels import Level, TrendFits, joined, joined_on_knots, signs_of

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_FOLDS = 5


class TrendFit(Reported):
    """A quantile trend: a piecewise polynomial in x. Its arrays are read-only.

    Attributes
    ----------
    x, y
        The data, in the order given.
    grid
        The distinct x, rising, that have a response of positive weight.
    coef
        The trend on ``grid``.
    order
        The degree of the pieces.
    tau, lam, df, loss, penalty, objective
        Those of ``fit``.
    fit
        The underlying ``Fit``. Its rows are those that count, sorted by x.
    path
        The ``Path`` from which ``lam`` was chosen, or None if it was given.
    """

    def __init__(
        self,
        x: Abscissae,
        y: Floats,
        grid: Abscissae,
        order: int,
        fit: Fit,
        path: Path | None,
        formula: TrendFormula | None,
    ) -> None:
        self.x, self.y, self.grid = read_only(x), read_only(y), read_only(grid)
        self.order, self.fit, self.path, self._formula = order, fit, path, formula
        self.coef, self.tau, self.lam, self.df = fit.coef, fit.tau, fit.lam, fit.df
        self.loss, self.penalty, self.objective = fit.loss, fit.penalty, fit.objective

    @cached_property
    def fitted(self) -> Floats:
        """The trend at each row of the data, gaps included."""
        return read_only(self.predict(self.x))

    @cached_property
    def knots(self) -> Abscissae:
        """The points of ``grid`` at which a new piece starts."""
        bends = Level.of(self.fit, self.order).bends
        return read_only(starts_of_pieces(self.grid, bends, self.order))

    def predict(self, x: Any) -> Floats:
        """The trend at any x, or after a formula at the rows of a frame.

        Order 0 carries the last value forward, order 1 interpolates linearly, and a higher order
        uses the polynomial through ``order + 1`` neighbouring points. Beyond the data the end
        pieces continue.
        """
        return predicted(self._formula, x, self.grid, self.coef, self.order)

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame of ``x``, ``y`` and ``fitted``, in the order given."""
        import pandas

        return pandas.DataFrame({"x": self.x, "y": self.y, "fitted": self.fitted})

    def _report(self) -> Report:
        parts = {"loss": self.loss, "penalty": self.penalty, "objective": self.objective}
        return [
            f"Quantile trend of order {self.order} at tau = {self.tau:g}, lambda = {self.lam:.6g}",
            f"{text.counted(self.fit._model.rows, 'observation')} at {len(self.grid):,} "
            f"distinct x, df = {self.df}",
            *(self._formula.rest.summary_lines() if self._formula else []),
            text.listing("knot", list(self.knots)) if len(self.knots) else "no knots",
            "",
            Table([("part", "value"), *parts.items()]),
        ]

    def plot(self, ax: Axes | None = None, *, data: bool = True) -> Axes:
        """The trend over its data. ``data=False`` adds a further trend to the same Axes."""
        from .._display.plots import trend_over_data

        points, curve = (self.x, self.y), (self.grid, self.coef)
        label = f"τ = {self.tau:g}, λ = {self.lam:.4g}"
        ax = trend_over_data(ax, points, curve, label, steps=self.order == 0, data=data)
        if self._formula:
            self._formula.name_axes(ax)
        return ax

    def __repr__(self) -> str:
        return f"TrendFit(tau={self.tau:g}, order={self.order}, lam={self.lam:.6g}, df={self.df})"

    def __getstate__(self) -> dict[str, Any]:
        return versioned(
            data=(self.x, self.y, self.grid),
            order=self.order,
            fit=self.fit.__getstate__(),
            path=None if self.path is None else self.path.__getstate__(),
            formula=self._formula and self._formula.state(),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        x, y, grid = state["data"]
        path = None if state["path"] is None else restored(Path, state["path"])
        fit, formula = restored(Fit, state["fit"]), TrendFormula.from_state(state.get("formula"))
        TrendFit.__init__(self, x, y, grid, state["order"], fit, path, formula)


@overload
def fit_trend(
    x: Any, y: Any, tau: float = ..., order: int = ..., lam: float | None = ..., **options: Any
) -> TrendFit: ...
@overload
def fit_trend(
    x: Any, y: Any, tau: Iterable[float], order: int = ..., lam: Any = ..., **options: Any
) -> TrendFits: ...
def fit_trend(  # type: ignore[misc]
    x: Any,
    y: Any,
    tau: Any = 0.5,
    order: int = 1,
    lam: Any = None,
    *,
    noncrossing: bool = True,
    criterion: Any = "auto",
    cv: Any = None,
    groups: Any = None,
    max_df: float | None = None,
    constraints: Any = (),
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> TrendFit | TrendFits:
    """The ``tau`` quantile of y as a piecewise polynomial in x, with knots chosen by the data.

    Parameters
    ----------
    x
        Numbers, dates or durations, in any order and with repeats. Time is counted in days. Numbers
        that differ only by rounding, as 0.3 and 0.1 + 0.2 do, count as repeats. None stands for the
        index of a pandas series ``y``, and otherwise for 0, 1, 2, ... A formula with one variable,
        such as ``"height ~ age"``, and its data may stand for x and y.
    y
        The responses. NaN marks a gap, which the trend spans.
    tau
        A level, or a sequence of distinct levels, which gives a ``TrendFits``.
    order
        0 for constant pieces, 1 for linear ones, and so on up to 10.
    lam
        The weight of the penalty ``Trend(order, x=grid)``. None chooses it by ``criterion``.
        Several levels take one for all or one each, and each chooses its own.
    noncrossing
        Whether several levels are fitted jointly, so that they are in order on the grid.
    criterion
        One that ``Path.select`` takes, or "cv". Both "auto" and "cv" allow for noise that is
        serially correlated.
    cv, groups
        As in ``cross_validate``, for the rows as given; by default five folds. Either one asks for
        ``criterion="cv"``.
    max_df
        The largest df to consider.
    constraints
        On the trend at the distinct x, rising. ``Convex()`` and ``Concave()`` need no ``x``, since
        they get that of the data.
    sample_weight
        A weight per row. Weight 0 makes a gap.
    n_jobs
        As in ``cross_validate``, for ``criterion="cv"``.
    progress
        Whether to show a progress bar while ``lam`` is chosen, which needs tqdm.

    Returns
    -------
    TrendFit or TrendFits
        The trend, or one for each level.
    """
    order, validates = Trend(order).order, _validates(lam, criterion, cv, groups, max_df)
    formula, reading, frame = None, None, y
    if isinstance(x, str):
        by_row = {"sample_weight": sample_weight, "groups": groups}
        formula, x, reading = read_trend(x, frame, order, by_row)
        y, sample_weight, groups = reading.y, *(reading.by_row[name] for name in by_row)
    frames.check_same_index(x=x, y=y, sample_weight=sample_weight)
    index = frames.row_index(y if frames.row_index(x) is None else x)
    noncrossing, response = as_flag(noncrossing, "noncrossing"), as_vector(y, "y").copy()
    if x is None:
        x = np.arange(len(response)) if index is None else index
    given_x, x = x, as_abscissae(x, "x")
    weights = (
        np.ones(len(x)) if sample_weight is None else as_vector(sample_weight, "sample_weight")
    )
    rows = _counted_rows(x, response, weights)
    check_room_for_trend(x[rows], Trend(order), constraints)
    rows = rows[np.argsort(x[rows], kind="stable")]
    grid, places = distinct_points(x[rows])
    if len(grid) <= order:
        raise ValueError(
            f"a trend of order {order} needs y at {order + 1} or more distinct x, "
            f"but there are {len(grid)}"
        )

    axis = axis_of(grid)
    X = None
    if len(grid) < len(rows):
        X = _csr.diagonal(np.ones(len(grid))).take(places).to_scipy()
    points = Points(axis, rows, places, given_x, index)
    data = X, response[rows]
    options: dict[str, Any] = {
        "penalty": TrendOverDistinct(order, axis),
        "constraints": constraints_over(points, constraints),
        "sample_weight": None if sample_weight is None else weights[rows],
        "fit_intercept": False,
    }
    if reading and not (cv is None or isinstance(cv, (int, np.integer))):
        cv, groups = folds_of_data(cv, groups, frame, reading, weights), None
    folding = _folding(cv, groups, y, rows, len(x)) if validates else {}

    def at_level(tau: float, lam: float | None) -> tuple[Fit, Path | None]:
        if lam is not None:
            return fit(*data, tau, lam=lam, **options), None
        if not validates:
            path = fit_path(*data, tau, progress=progress, **options)
            return path.select(criterion, max_df), path
        chosen = cross_validate(
            X,
            response[rows],
            tau,
            max_df=max_df,
            n_jobs=n_jobs,
            progress=progress,
            **options,
            **folding,
        )
        return chosen.best, chosen.path

    if not np.ndim(tau):
        return TrendFit(x, response, grid, order, *at_level(as_level(tau, "tau"), lam), formula)
    taus, given = levels_and_lambdas(tau, 0.0 if lam is None else lam, "tau")
    lams = [None] * len(taus) if lam is None else given.tolist()
    signs = signs_of(constraints)

    def apart(tau: float, lam: float | None) -> Fit:
        if lam is not None and signs is not None and list(signs) == [1]:
            # A trend is several times as quick without constraints, and often rises by itself.
            relaxed: dict[str, Any] = options | {"constraints": ()}
            free = fit(*data, tau, lam=lam, **relaxed)
            if (signs[1] * np.diff(free.coef) > 0).all():
                return free
        return at_level(tau, lam)[0]

    def join(_: list[int], run: list[Level]) -> list[Level]:
        problem = build_problem(*data, 0.5, **options)
        if signs is None:
            return joined(problem, order, run)
        return joined_on_knots(problem, Smooth(axis, places, order, signs), run)

    levels = [Level.of(found, order) for found in map(apart, taus.tolist(), lams)]
    if noncrossing:
        levels = uncrossed_in_runs(taus, levels, lambda level: level.coef, join)
    return TrendFits(x, response, grid, order, levels, noncrossing, formula)


def _validates(lam: Any, criterion: Any, cv: Any, groups: Any, max_df: Any) -> bool:
    """Whether lambda is to be cross-validated. Arguments that would have no effect are refused."""
    for name, value in ("cv", cv), ("groups", groups), ("max_df", max_df):
        if value is not None and lam is not None:
            raise ValueError(f"{name} has no effect when lam is given; pass only one of them")
    has_folds = cv is not None or groups is not None
    if has_folds and criterion not in ("auto", "cv"):
        raise ValueError(f"cv and groups are for criterion='cv', but criterion is {criterion!r}")
    return has_folds or criterion == "cv"


def _folding(cv: Any, groups: Any, y: Any, rows: Indices, count: int) -> dict[str, Any]:
    """``cv`` and ``groups``, moved from the ``count`` rows as given to the counted ``rows``."""
    frames.check_same_index(y=y, groups=groups)
    cv = min(_FOLDS, max(len(rows), 2)) if cv is None else cv
    if isinstance(cv, (int, np.integer)):
        codes = None if groups is None else label_codes(groups, "groups", rows, count)
        return {"cv": cv, "groups": codes}
    places = np.full(count, -1)
    places[rows] = np.arange(len(rows))
    folds = given_folds(cv, groups, None, y, (places >= 0).astype(np.float64))
    return {"cv": [[places[part][places[part] >= 0] for part in fold] for fold in folds]}


def _counted_rows(x: Abscissae, y: Floats, weights: Floats) -> Indices:
    """The rows that are no gaps."""
    for name, values in (("y", y), ("sample_weight", weights)):
        if len(values) != len(x):
            raise ValueError(f"{name} has {len(values)} entries, but x has {len(x)}")
        # Checked here, where a position is still the user's.
        check_finite(np.where(np.isnan(y), 0.0, values), name)
    return np.flatnonzero(~np.isnan(y) & (weights != 0))
