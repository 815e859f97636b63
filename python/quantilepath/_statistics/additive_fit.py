"""The result of ``fit_additive``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _text as text
from .._csr import Floats, Indices, product
from .._display.report import Report, Reported, Table, table_by_level
from .._input.abscissae import Abscissae
from .._input.arrays import as_flag, read_only
from .._input.formula_data import Table as Data
from .._input.formula_smooths import SmoothTerm
from .._input.model import Model
from .._quantile.process import rearranged
from .._results.state import model_from_state, to_state
from .._splines.interpolation import trend_on_frame

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


class FittedTerm(NamedTuple):
    """A trend term. From ``values`` on, each field has an entry for each level."""

    term: SmoothTerm
    grid: Abscissae
    places: Indices  # the point of each row of the fit
    values: Floats
    knots: list[Abscissae]
    lam: Floats
    penalty: Floats
    df: Indices

    def state(self) -> dict[str, Any]:
        return self._asdict() | {"term": self.term.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> FittedTerm:
        fields: dict[str, Any] = state | {"term": SmoothTerm.from_state(state["term"])}
        return cls(**fields)


class Estimates(NamedTuple):
    """Each field but the last has an entry for each level."""

    taus: Floats
    intercept: Floats
    coef: Floats
    loss: Floats
    df: Indices
    mean_fitted: Floats
    residuals: Floats  # at the level nearest the median


class AdditiveFit(Reported):
    """A quantile as a sum of trends and linear terms. Its arrays are read-only.

    With a sequence of levels, every estimate but ``objective`` gains a first axis.

    Attributes
    ----------
    tau, loss, df
        As in a ``Fit``.
    objective
        The loss plus each term's ``lam * penalty``, summed over the levels.
    intercept, coef, feature_names
        The linear part. Each trend has mean 0 over the data.
    lam, penalty, term_df, knots
        Dictionaries with an entry for each trend, under a name such as ``"s(age)"``. Two trends in
        one variable go by their whole text.
    grid, trends
        Likewise, the distinct values of its variable, and the trend there.
    """

    def __init__(
        self,
        model: Model,
        estimates: Estimates,
        terms: list[FittedTerm],
        has_levels: bool,
        noncrossing: bool,
    ) -> None:
        self._model, self._estimates, self._terms = model, estimates, terms
        self._has_levels, self._noncrossing = has_levels, noncrossing
        self.tau, self.intercept, self.coef, self.loss, self.df = map(self._shown, estimates[:5])
        self.feature_names = model.feature_names
        self.grid = {fitted.term.name: read_only(fitted.grid) for fitted in terms}
        self.trends, self.lam, self.penalty, self.term_df, self.knots = (
            {fitted.term.name: self._shown(getattr(fitted, field)) for fitted in terms}
            for field in ("values", "lam", "penalty", "df", "knots")
        )
        costs = (t.lam[t.penalty > 0] @ t.penalty[t.penalty > 0] for t in terms)
        self.objective = float(estimates.loss.sum() + sum(costs))

    def _shown(self, by_level: Any) -> Any:
        if isinstance(by_level, list):
            by_level = list(map(read_only, by_level))
        else:
            read_only(by_level)
        first = by_level[0]
        return by_level if self._has_levels else first if np.ndim(first) else first.item()

    def predict(self, data: Any, sort: bool | None = None) -> Floats:
        """The quantile at each row, or NaN where a value is missing; several levels are columns.

        Levels that were kept from crossing are so at the rows of the fit. ``sort`` puts them in
        order at all other rows too, which is the default for those.
        """
        table, estimates, formula = Data(data), self._estimates, self._model.formula
        assert formula is not None
        matrix, kept = formula.new_rows(table)
        total = np.full((table.rows, len(estimates.taus)), np.nan)
        total[kept] = product(matrix, estimates.coef.T) + estimates.intercept
        for fitted in self._terms:
            total += trend_on_frame(fitted.term, table, fitted.grid, fitted.values).T
        if self._noncrossing if sort is None else as_flag(sort, "sort"):
            total = rearranged(total, estimates.taus)
        return total if self._has_levels else total[:, 0]

    def to_frame(self) -> pandas.DataFrame:
        """A pandas frame with a row for each linear coefficient and trend, at each level."""
        import pandas

        estimates = self._estimates
        names, values = self._model.terms(estimates.intercept, estimates.coef)
        index = pandas.Index([*names, *self.lam], name="term")
        frames = {}
        for level, tau in enumerate(estimates.taus.tolist()):
            linear = [(value, np.nan, np.nan, np.nan) for value in values[level]]
            trends = [(np.nan, t.lam[level], t.df[level], t.penalty[level]) for t in self._terms]
            frames[tau] = pandas.DataFrame(linear + trends, index, ["coef", "lam", "df", "penalty"])
        return pandas.concat(frames, names=["tau"]) if self._has_levels else frames[self.tau]

    def _report(self) -> Report:
        estimates, taus = self._estimates, self._estimates.taus.tolist()
        crossing = "kept from crossing at every row" if self._noncrossing else "fitted apart"
        trends = [
            (t.term.name, tau, t.term.order, ", ".join(t.term.shapes), lam, df, len(knots))
            for t in self._terms
            for tau, lam, df, knots in zip(taus, t.lam, t.df, t.knots, strict=True)
        ]
        headings = "trend", "tau", "order", "shape", "lambda", "df", "knots"
        return [
            f"Additive quantile regression at tau = {', '.join(f'{tau:g}' for tau in taus)}",
            *self._model.formula_lines(),
            f"{text.counted(self._model.rows, 'observation')}, "
            f"df = {', '.join(map(str, estimates.df))}",
            f"loss {estimates.loss.sum():.6g}, objective {self.objective:.6g}",
            *([f"levels: {crossing}"] if len(taus) > 1 else []),
            "",
            *table_by_level(taus, *self._model.terms(estimates.intercept, estimates.coef)),
            "",
            Table([headings, *trends]) if trends else "",
        ]

    def plot(self, ax: Axes | None = None, *, terms: Any = None, data: bool = True) -> Axes:
        """A panel for each trend, with the other terms at their means; it returns the first.

        ``terms`` picks trends by name, and a given ``ax`` takes one. With ``data``, the residuals
        of the level nearest the median are drawn around that level's curve.
        """
        from .._display.trends import Curves, trend_panels

        names = list(self.lam) if terms is None else [terms] if isinstance(terms, str) else terms
        if unknown := [name for name in names if name not in self.lam]:
            raise ValueError(f"terms holds {unknown[0]!r}, but the trends are {list(self.lam)}")
        if not names or (ax is not None and len(names) > 1):
            raise ValueError(f"a plot needs a trend, and a given ax takes one, but got {names}")
        estimates, by_name = self._estimates, {fitted.term.name: fitted for fitted in self._terms}
        middle, panels = np.abs(estimates.taus - 0.5).argmin(), []
        for name in names:
            fitted = by_name[name]
            curves = fitted.values + estimates.mean_fitted[:, None]
            points = fitted.grid[fitted.places], curves[middle, fitted.places] + estimates.residuals
            shown = Curves(estimates.taus, fitted.grid, curves, fitted.term.order, points)
            panels.append((fitted.term.variable.text, shown))
        formula = self._model.formula
        return trend_panels(ax, panels, formula.text.partition("~")[0] if formula else "", data)

    def __repr__(self) -> str:
        levels = ", ".join(f"{tau:g}" for tau in self._estimates.taus)
        return f"AdditiveFit(tau={levels}, trends={len(self.lam)}, objective={self.objective:.6g})"

    def __getstate__(self) -> dict[str, Any]:
        return to_state(
            self._model,
            estimates=self._estimates._asdict(),
            terms=[fitted.state() for fitted in self._terms],
            has_levels=self._has_levels,
            noncrossing=self._noncrossing,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        model, estimates = model_from_state(state), Estimates(**state["estimates"])
        terms = list(map(FittedTerm.from_state, state["terms"]))
        flags = state["has_levels"], state["noncrossing"]
        AdditiveFit.__init__(self, model, estimates, terms, *flags)
