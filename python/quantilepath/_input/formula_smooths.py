"""The ``s()`` terms of an additive model's formula."""

from __future__ import annotations

import ast
import inspect
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from .abscissae import Abscissae, as_abscissae
from .arrays import as_nonnegative
from .formula_data import Table
from .formula_expressions import Expression, compiled, syntax_tree
from .formula_reader import Parsed
from .penalties import Trend

# Each shape fixes the sign of one derivative.
_SHAPES = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}


class SmoothTerm(NamedTuple):
    name: str
    variable: Expression
    order: int
    shapes: tuple[str, ...]
    lam: float | None

    @property
    def signs(self) -> dict[int, int]:
        """The sign of each derivative that a shape fixes."""
        return dict(_SHAPES[shape] for shape in self.shapes)

    def values(self, table: Table, is_new: bool) -> tuple[Any, Any]:
        """The variable as a series, and the rows in which it is missing."""
        import pandas

        values = self.variable.evaluate(table) if is_new else self.variable.learn(table)
        if np.shape(values) != (table.rows,) or hasattr(values, "__formulaic_metadata__"):
            raise ValueError(f"the formula's {self.name} needs one number or date for each row")
        series = pandas.Series(values)
        return series, series.isna().to_numpy() | self.variable.lacks_input(table)

    def points(self, series: Any) -> Abscissae:
        return as_abscissae(series, f"the variable of {self.name}")

    def state(self) -> dict[str, Any]:
        return self._asdict() | {"variable": self.variable._asdict()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> SmoothTerm:
        fields: dict[str, Any] = state | {"variable": Expression(**state["variable"])}
        return cls(**fields)


def s(x: Any, order: Any = 1, shape: Any = None, lam: Any = None) -> None:
    """The arguments that a trend term takes."""


def split_smooths(parsed: Parsed) -> tuple[Parsed, list[SmoothTerm]]:
    """The formula without its trend terms, and those terms."""
    linear, smooths, texts = [], [], []
    for term in parsed.terms:
        calls = [call for factor in term.factors if (call := _smooth_call(factor))]
        if not calls:
            linear.append(term)
        elif len(term.factors) > 1:
            raise ValueError(f"s() cannot be part of an interaction, but the formula has {term}")
        else:
            texts.append(term.factors[0].expr)
            smooths.append(_smooth_term(texts[-1], calls[0], parsed))
    counts = Counter(smooth.name for smooth in smooths)
    named = [
        smooth if counts[smooth.name] == 1 else smooth._replace(name=text)
        for smooth, text in zip(smooths, texts, strict=True)
    ]
    return parsed._replace(terms=linear), named


def _smooth_call(factor: Any) -> ast.Call | None:
    match syntax_tree(factor.expr) if factor.eval_method.value == "python" else None:
        case ast.Call(func=ast.Name(id="s")) as call:
            return call
    return None


def _smooth_term(text: str, call: ast.Call, parsed: Parsed) -> SmoothTerm:
    try:
        keywords = {str(keyword.arg): keyword.value for keyword in call.keywords}
        trees = inspect.signature(s).bind(*call.args, **keywords).arguments
        tree = trees.pop("x")
        match tree:
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=label)]):
                label = str(label)
            case _:
                label = ast.unparse(tree)
        # An option is no column, even where one has its name, as in ``lam=lam``.
        no_data = Table({})
        options = {
            name: compiled(text, value, no_data, parsed.scope).learn(no_data)
            for name, value in trees.items()
        }
        order, lam = Trend(options.get("order", 1))._degree() - 1, options.get("lam")
        lam = None if lam is None else as_nonnegative(lam, "lam")
        shapes = _checked_shapes(options.get("shape"))
    except (TypeError, ValueError) as error:
        raise type(error)(f"the formula's {text}: {error}") from None
    return SmoothTerm(f"s({label})", parsed.bound(label, tree), order, shapes, lam)


def _checked_shapes(shape: Any) -> tuple[str, ...]:
    shapes = () if shape is None else shape if isinstance(shape, (list, tuple)) else [shape]
    if not all(isinstance(name, str) and name in _SHAPES for name in shapes):
        known = ", ".join(map(repr, _SHAPES))
        raise ValueError(f"shape must be one of {known}, or a tuple of these, not {shape!r}")
    distinct = tuple(dict.fromkeys(shapes))
    if len({_SHAPES[name][0] for name in distinct}) < len(distinct):
        raise ValueError(f"shape holds opposites: {shape!r}")
    return distinct
