"""One trend at several levels, as in a growth chart."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _text as text
from .._csr import Floats, Indices
from .._display.report import Report, Reported, Table
from .._input.abscissae import Abscissae, as_abscissae
from .._input.arrays import as_flag, read_only
from .._input.constraints import Concave, Convex, Monotone
from .._input.problem import Problem, build_problem
from .._quantile.levels import fit_levels
from .._quantile.process import rearranged
from .._quantile.separate import LevelStart
from .._results.fit import Fit
from .._results.state import check_format, contents_of, versioned
from .._splines.interpolation import starts_of_pieces, trend_at
from .._splines.knots import fit_splines, terms_on
from .._splines.term import Smooth

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


class Levels(NamedTuple):
    """Each field has an entry for each level."""

    tau: Floats
    lam: Floats
    coef: Floats
    loss: Floats
    penalty: Floats
    df: Indices
    bends: list[Indices]  # the rows of the penalty that are not zero


class TrendFits(Reported):
    """Trends at several levels, in the order they were asked for. Its arrays are read-only.

    Attributes
    ----------
    x, y, grid, order : as in a ``TrendFit``.
    tau, lam, df, loss, penalty, coef, knots : those of a ``TrendFit``, with an entry per level.
    objective : the sum over the levels of ``loss + lam * penalty``.
    noncrossing : whether the levels are kept from crossing.
    """

    def __init__(
        self,
        x: Abscissae,
        y: Floats,
        grid: Abscissae,
        order: int,
        levels: Levels,
        noncrossing: bool,
    ) -> None:
        self.x, self.y, self.grid = read_only(x), read_only(y), read_only(grid)
        self.order, self.noncrossing, self._levels = order, noncrossing, levels
        self.tau, self.lam, self.coef, self.loss, self.penalty = map(read_only, levels[:5])
        self.df = read_only(levels.df)
        self.knots = [read_only(starts_of_pieces(grid, rows, order)) for rows in levels.bends]
        bent = self.penalty > 0
        self.objective = float(self.loss.sum() + self.lam[bent] @ self.penalty[bent])

    @cached_property
    def fitted(self) -> Floats:
        """The trends at each row of the data, with a column per level."""
        return read_only(self.predict(self.x))

    def predict(self, x: Any, sort: bool | None = None) -> Floats:
        """The trends at any x, with a column per level.

        Levels that were kept from crossing are so on ``grid``. ``sort`` puts them in order at all
        other x too, which is the default for those.
        """
        trends = trend_at(as_abscissae(x, "x"), self.grid, self.coef, self.order).T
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
            "",
            Table([("tau", "lambda", "df", "loss", "penalty"), *rows]),
        ]

    def plot(self, ax: Axes | None = None, *, data: bool = True) -> Axes:
        """A curve for each level, over the data unless ``data=False``."""
        from .._display.trends import Curves, trends_over_data

        curves = Curves(self.tau, self.grid, self.coef, self.order, (self.x, self.y))
        return trends_over_data(ax, curves, data)

    def __repr__(self) -> str:
        return (
            f"TrendFits(levels={len(self.tau)}, order={self.order}, objective={self.objective:.6g})"
        )

    def __getstate__(self) -> dict[str, Any]:
        names = "x", "y", "grid", "order", "noncrossing"
        return versioned(levels=self._levels._asdict(), **{n: getattr(self, n) for n in names})

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        contents = contents_of(state)
        TrendFits.__init__(self, levels=Levels(**contents.pop("levels")), **contents)


def levels_apart(fits: Sequence[Fit], order: int) -> Levels:
    rows = np.arange(len(fits[0].coef) - order - 1)
    bends = [np.setdiff1d(rows, fit.zero_penalty_rows, assume_unique=True) for fit in fits]
    tau, lam, coef, loss, penalty, df = (
        np.array([getattr(fit, name) for fit in fits]) for name in Levels._fields[:-1]
    )
    return Levels(tau, lam, coef, loss, penalty, df, bends)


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


def uncrossed_on_knots(problem: Problem, smooth: Smooth, apart: Levels) -> Levels:
    """The joint optimum of a trend with shapes alone, which needs only a few of the knots."""
    arrays = problem.arrays
    level = build_problem(np.empty((len(arrays.y), 0)), arrays.y, 0.5, (), (), arrays.weights, True)
    terms = terms_on(
        [smooth], apart.lam.min(keepdims=True), [np.unique(np.concatenate(apart.bends))]
    )
    fits = fit_splines(level, terms, apart.tau, apart.lam[:, None])
    bends, df = fits.bends_and_df(0)
    coef = fits.intercept[:, None] + fits.values(0)
    return Levels(apart.tau, apart.lam, coef, fits.loss, fits.penalties()[:, 0], df + 1, bends)


def uncrossed(problem: Problem, order: int, apart: Levels, progress: bool) -> Levels:
    """The joint optimum under any constraints. Its df counts the pieces, whatever binds."""
    if np.isinf(apart.lam).any():
        raise ValueError("lam must be finite to keep levels from crossing under these constraints")
    start = LevelStart(np.zeros(len(apart.tau)), apart.coef)
    fits = fit_levels(problem, apart.tau, apart.lam, start=start, detailed=True, progress=progress)
    assert fits.details is not None
    bends = list(map(np.flatnonzero, fits.details.penalty_by_row))
    df = np.array([len(rows) + order + 1 for rows in bends])
    return Levels(apart.tau, apart.lam, fits.coef, fits.loss, fits.penalty, df, bends)
