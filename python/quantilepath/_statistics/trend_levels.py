"""One trend at several levels, as in a growth chart."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _text as text
from .._csr import Floats, Indices
from .._display.report import Report, Reported, Table
from .._input.abscissae import Abscissae
from .._input.arrays import as_flag, read_only
from .._input.constraints import Concave, Convex, Monotone
from .._input.problem import Problem, build_problem
from .._quantile.levels import fit_levels
from .._quantile.process import rearranged
from .._quantile.separate import LevelStart
from .._results.fit import Fit
from .._results.state import check_format, contents_of, versioned
from .._splines.interpolation import starts_of_pieces
from .._splines.knots import fit_splines, terms_on
from .._splines.term import Smooth
from .trend_formula import TrendFormula, predicted

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


class Level(NamedTuple):
    tau: float
    lam: float
    coef: Floats
    loss: float
    penalty: float
    df: int
    bends: Indices  # the rows of the penalty that are not zero

    @classmethod
    def of(cls, fit: Fit, order: int) -> Level:
        rows = np.arange(len(fit.coef) - order - 1)
        bends = np.setdiff1d(rows, fit.zero_penalty_rows, assume_unique=True)
        return cls._make([*(getattr(fit, name) for name in cls._fields[:-1]), bends])


class TrendFits(Reported):
    """Trends at several levels, in the order they were asked for. Its arrays are read-only.

    Attributes
    ----------
    x, y, grid, order
        As in a ``TrendFit``.
    tau, lam, df, loss, penalty, coef, knots
        Those of a ``TrendFit``, with an entry per level.
    objective
        The sum over the levels of ``loss + lam * penalty``.
    noncrossing
        Whether the levels are kept from crossing.
    """

    def __init__(
        self,
        x: Abscissae,
        y: Floats,
        grid: Abscissae,
        order: int,
        levels: list[Level],
        noncrossing: bool,
        formula: TrendFormula | None,
    ) -> None:
        self._formula = formula
        self.x, self.y, self.grid = read_only(x), read_only(y), read_only(grid)
        self.order, self.noncrossing, self._levels = order, noncrossing, levels
        arrays = map(read_only, _stacked(levels))
        self.tau, self.lam, self.coef, self.loss, self.penalty, self.df = arrays
        self.knots = [read_only(starts_of_pieces(grid, level.bends, order)) for level in levels]
        bent = self.penalty > 0
        self.objective = float(self.loss.sum() + self.lam[bent] @ self.penalty[bent])

    @cached_property
    def fitted(self) -> Floats:
        """The trends at each row of the data, with a column per level."""
        return read_only(self.predict(self.x))

    def predict(self, x: Any, sort: bool | None = None) -> Floats:
        """The trends at any x, or after a formula at the rows of a frame, with a column per level.

        Levels that were kept from crossing are so on ``grid``. ``sort`` puts them in order at all
        other x too, which is the default for those.
        """
        trends = predicted(self._formula, x, self.grid, self.coef, self.order).T
        is_sorted = self.noncrossing if sort is None else as_flag(sort, "sort")
        return rearranged(trends, self.tau) if is_sorted else trends

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame of ``x``, ``y`` and a column for each level, in the order given."""
        import pandas

        levels = dict(zip(self.tau.tolist(), self.fitted.T, strict=True))
        return pandas.DataFrame({"x": self.x, "y": self.y, **levels})

    def _report(self) -> Report:
        rows = zip(self.tau, self.lam, self.df, self.loss, self.penalty, strict=True)
        return [
            f"Quantile trends of order {self.order} at {text.counted(len(self.tau), 'level')}, "
            + ("kept from crossing" if self.noncrossing else "fitted apart, so they may cross"),
            f"{len(self.grid):,} distinct x, objective {self.objective:.6g}",
            *(self._formula.rest.summary_lines() if self._formula else []),
            "",
            Table([("tau", "lambda", "df", "loss", "penalty"), *rows]),
        ]

    def plot(self, ax: Axes | None = None, *, data: bool = True) -> Axes:
        """A curve for each level, over the data unless ``data=False``."""
        from .._display.trends import Curves, trends_over_data

        curves = Curves(self.tau, self.grid, self.coef, self.order, (self.x, self.y))
        ax = trends_over_data(ax, curves, data)
        if self._formula:
            self._formula.name_axes(ax)
        return ax

    def __repr__(self) -> str:
        return (
            f"TrendFits(levels={len(self.tau)}, order={self.order}, objective={self.objective:.6g})"
        )

    def __getstate__(self) -> dict[str, Any]:
        names = "x", "y", "grid", "order", "noncrossing"
        return versioned(
            levels=[level._asdict() for level in self._levels],
            formula=self._formula and self._formula.state(),
            **{n: getattr(self, n) for n in names},
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        contents = contents_of(state)
        levels = [Level(**fields) for fields in contents.pop("levels")]
        formula = TrendFormula.from_state(contents.pop("formula", None))
        TrendFits.__init__(self, levels=levels, formula=formula, **contents)


def signs_of(constraints: Any) -> dict[int, int] | None:
    """The sign of each derivative, if the constraints are shapes of the whole trend and no more."""
    signs: dict[int, int] = {}
    for item in constraints if isinstance(constraints, (list, tuple)) else [constraints]:
        if isinstance(item, Monotone):
            derivative, sign = 1, 1 if item.increasing else -1
        elif isinstance(item, (Convex, Concave)) and item.x is None:
            derivative, sign = 2, 1 if isinstance(item, Convex) else -1
        else:
            return None
        if item.on is not None or signs.setdefault(derivative, sign) != sign:
            return None
    return signs


def joined_on_knots(problem: Problem, smooth: Smooth, apart: list[Level]) -> list[Level]:
    """The joint optimum of a trend with shapes alone, which needs only a few of the knots."""
    arrays, (taus, lams, *_) = problem.arrays, _stacked(apart)
    level = build_problem(np.empty((len(arrays.y), 0)), arrays.y, 0.5, (), (), arrays.weights, True)
    knots = np.unique(np.concatenate([each.bends for each in apart]))
    terms = terms_on([smooth], lams.min(keepdims=True), [knots])
    fits = fit_splines(level, terms, taus, lams[:, None])
    bends, df = fits.bends_and_df(0)
    coef = fits.intercept[:, None] + fits.values(0)
    return list(map(Level, taus, lams, coef, fits.loss, fits.penalties()[:, 0], df + 1, bends))


def joined(problem: Problem, order: int, apart: list[Level]) -> list[Level]:
    """The joint optimum under any constraints. Its df counts the pieces, whatever binds."""
    taus, lams, coef, *_ = _stacked(apart)
    if np.isinf(lams).any():
        raise ValueError("lam must be finite to keep levels from crossing under these constraints")
    fits = fit_levels(problem, taus, lams, start=LevelStart(0 * taus, coef), detailed=True)
    assert fits.details is not None
    bends = list(map(np.flatnonzero, fits.details.penalty_by_row))
    df = [len(rows) + order + 1 for rows in bends]
    return list(map(Level, taus, lams, fits.coef, fits.loss, fits.penalty, df, bends))


def _stacked(levels: list[Level]) -> list[np.ndarray[Any, Any]]:
    """Each field but the bends, with an entry for each level."""
    return [np.array([getattr(level, name) for level in levels]) for name in Level._fields[:-1]]
