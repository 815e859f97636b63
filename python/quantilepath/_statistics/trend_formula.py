"""The formula of ``fit_trend``: a response against one variable."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from .._csr import Floats
from .._input import frames
from .._input.abscissae import Abscissae, as_abscissae
from .._input.formula import Formula
from .._input.formula_data import Table
from .._input.formula_reader import Reading, parse, read
from .._input.formula_smooths import SmoothTerm, split_smooths
from .._splines.interpolation import trend_at, trend_on_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class TrendFormula(NamedTuple):
    """What a trend remembers of its formula."""

    term: SmoothTerm
    rest: Formula  # it has no columns, but the text and the count of dropped rows

    def name_axes(self, ax: Axes) -> None:
        from .._display.trends import name_axes

        name_axes(ax, self.term.variable.text, self.rest.text.partition("~")[0])

    def state(self) -> dict[str, Any]:
        return {"term": self.term.state(), "rest": self.rest.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any] | None) -> TrendFormula | None:
        if state is None:
            return None
        return cls(SmoothTerm.from_state(state["term"]), Formula.from_state(state["rest"]))


def read_trend(
    text: str, data: Any, order: int, by_row: Mapping[str, Any]
) -> tuple[TrendFormula, Any, Reading]:
    """The formula, its variable as a series on the kept rows, and all else on those rows."""
    parsed, smooths = split_smooths(parse(text, data))
    factors = [factor for term in parsed.terms if term.degree for factor in term.factors]
    if smooths or len(factors) != 1 or not parsed.has_intercept:
        raise ValueError(
            f"fit_trend takes a formula with one variable, such as 'y ~ x', not {text!r}; "
            "fit_additive takes s() and further terms"
        )
    term = SmoothTerm(f"the trend in {factors[0]}", parsed.expression(factors[0]), order, (), None)
    x, is_missing = term.values(parsed.table, is_new=False)
    reading = read(parsed._replace(terms=[]), by_row, is_missing)
    if reading.kept.labels is not None:
        x = x.set_axis(reading.kept.labels)
    return TrendFormula(term, reading.formula), x.iloc[reading.kept.positions], reading


def predicted(
    formula: TrendFormula | None, x: Any, grid: Abscissae, values: Floats, order: int
) -> Floats:
    """The trend at the points x, or at the formula's variable if x is a frame."""
    if formula and (isinstance(x, Mapping) or frames.column_labels(x) is not None):
        return trend_on_frame(formula.term, Table(x), grid, values)
    return trend_at(as_abscissae(x, "x"), grid, values, order)
