"""One expression of a formula, such as ``np.log(b)`` or ``bs(x, df=4)``, ready for any frame.

Only text that the user wrote in the formula is evaluated. Each column in it is replaced by a
numbered slot, so no name or value from the data ever becomes code. What a transform learns from the
data, such as a spline's knots, is kept here in plain dictionaries, one for each call.
"""

from __future__ import annotations

import ast
import builtins
import copy
import importlib
import re
import sys
from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .formula_data import Table

_STRING_OR_QUOTED_NAME = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]*)`""")
# An expression that calls one of these decides for itself what a missing value leads to.
_READS_MISSING = re.compile(
    r"\b(fillna|ffill|bfill|interpolate|isna|isnull|notna|notnull|isnan|nan_to_num|lag|shift)\("
)
# For functions that a formula from R may call.
_ADVICE = {
    "s": "s() is a term of fit_additive",
    "qss": "write s() in fit_additive",
    "factor": "write C()",
    "ns": "write cr()",
    "offset": "subtract it from the response, as in 'I(y - b) ~ a'",
}
_PACKAGE = __name__.partition(".")[0]


class Expression(NamedTuple):
    text: str  # as formulaic prints it
    code: str  # over _columns[k], _categories(k) and _states[k]
    columns: list[str]
    states: list[dict[str, Any]]
    captured: dict[str, Any]  # the caller's constants and functions
    modules: dict[str, str]  # the caller's modules, by the names under which they import

    def learn(self, table: Table) -> Any:
        """The values on the data of the fit, from which the transforms fill ``states``."""
        return self._run(table, self.states)

    def evaluate(self, table: Table) -> Any:
        """The values on new data, by what was learnt."""
        states = copy.deepcopy(self.states)
        values = self._run(table, states)
        if list(map(set, states)) != list(map(set, self.states)):
            raise ValueError(
                f"this version of formulaic would learn {self.text} again from the new rows, "
                "instead of using what was stored; fit the model again"
            )
        return values

    def lacks_input(self, table: Table) -> np.ndarray[Any, np.dtype[np.bool_]]:
        """The rows with a missing input, which a comparison would silently turn into False."""
        missing = np.zeros(table.rows, dtype=bool)
        if not _READS_MISSING.search(self.code):
            for name in self.columns:
                missing |= table.column(name).isna().to_numpy()
        return missing

    def _run(self, table: Table, states: list[dict[str, Any]]) -> Any:
        columns = [table.column(name) for name in self.columns]
        modules = {name: importlib.import_module(path) for name, path in self.modules.items()}
        names = _transforms() | modules | self.captured | {"_columns": columns, "_states": states}
        names["_categories"] = lambda slot: table.categories(self.columns[slot])
        try:
            with np.errstate(divide="ignore", over="ignore"):  # an infinity is refused later
                return eval(self.code, names)
        except MemoryError:
            raise
        except Exception as error:
            raise ValueError(f"the formula's {self.text} cannot be evaluated: {error}") from error


def column_expression(name: str) -> Expression:
    return Expression(name, "_columns[0]", [name], [], {}, {})


def callers_names() -> Mapping[str, Any]:
    """The variables in sight of the line that called the package."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == _PACKAGE:
        frame = frame.f_back
    return ChainMap(dict(frame.f_locals), frame.f_globals)


def syntax_tree(text: str) -> ast.expr:
    """Python's tree, with each name in backticks as the equivalent ``Q("name")``."""
    source = _STRING_OR_QUOTED_NAME.sub(lambda found: found[1] or f"Q({found[2]!r})", text)
    return ast.parse(source.strip(), mode="eval").body


def compiled(text: str, tree: ast.expr, table: Table, scope: Mapping[str, Any]) -> Expression:
    """A name stands for a column, else for one of formulaic's transforms, else for the caller's."""
    binder = _Binder(text, tree, table, scope)
    code = ast.unparse(binder.visit(tree))
    return binder.expression._replace(code=code)


class _Binder(ast.NodeTransformer):
    """Replaces columns by slots, gives each stateful call a state, and captures other names."""

    def __init__(self, text: str, tree: ast.expr, table: Table, scope: Mapping[str, Any]) -> None:
        self.expression = Expression(text, "", [], [], {}, {})
        self._table, self._scope = table, scope
        nodes = list(ast.walk(tree))
        # The arguments of a lambda and the variables of a comprehension.
        self._local = {node.arg for node in nodes if isinstance(node, ast.arg)} | {
            node.id for node in nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Store
        }

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._table and node.id not in self._local:
            return self._slot(node.id)
        self._capture(node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_numpy = isinstance(node.value, ast.Name) and node.value.id == "np"
        return node if is_numpy else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=name)]):
                return self._slot(str(name))
        if isinstance(node.func, ast.Name):  # no column can be called, whatever its name
            self._capture(node.func.id, is_called=True)
        else:
            node.func = self.visit(node.func)
        node.args = list(map(self.visit, node.args))
        match node:
            case ast.Call(func=ast.Name(id="C"), args=[ast.Subscript(ast.Name("_columns"), k), *_]):
                node.args[0] = ast.Call(ast.Name("_categories"), [k], [])
        node.keywords = list(map(self.visit, node.keywords))
        if getattr(self._function(node.func), "__is_stateful_transform__", False):
            states = self.expression.states
            node.keywords.append(ast.keyword("_state", syntax_tree(f"_states[{len(states)}]")))
            states.append({})
        return node

    def _function(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            return getattr(self._function(node.value), node.attr, None)
        if isinstance(node, ast.Name):
            return _transforms().get(node.id) or self._scope.get(node.id)
        return None

    def _slot(self, name: str) -> ast.expr:
        self.expression.columns.append(name)
        return syntax_tree(f"_columns[{len(self.expression.columns) - 1}]")

    def _capture(self, name: str, is_called: bool = False) -> None:
        if name in self._local or name in _transforms():
            return
        if name not in self._scope or (is_called and not callable(self._scope[name])):
            if hasattr(builtins, name):
                return
            if is_called:
                advice = f"; {_ADVICE[name]}" if name in _ADVICE else ""
                raise ValueError(f"the formula calls {name}(), which is not defined{advice}")
            self._table.column(name)  # it raises the error for a missing column
        value = self._scope[name]
        if isinstance(value, ModuleType):
            self.expression.modules[name] = value.__name__
        elif callable(value):
            self.expression.captured[name] = value
        elif _has_length(value, self._table.rows) or hasattr(value, "columns"):
            raise ValueError(
                f"the data has no column named {name!r}, which the formula needs; the variable of "
                "that name would not follow the rows of new data, so make it a column"
            )
        else:
            self.expression.captured[name] = copy.deepcopy(value)


def _has_length(value: Any, rows: int) -> bool:
    return hasattr(value, "__len__") and np.shape(value)[:1] == (rows,)


@cache
def _transforms() -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS

    upset_by_missing = ("center", "scale", "standardize", "cr", "cs", "cc")
    return dict(TRANSFORMS) | {
        name: _skipping_missing(TRANSFORMS[name]) for name in upset_by_missing
    }


def _skipping_missing(transform: Callable[..., Any]) -> Callable[..., Any]:
    """The transform on the present values alone; one NaN would make a mean NaN, and so all rows."""

    def skipping(data: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(data, dict) or np.ndim(data) != 1:
            return transform(data, *arguments, **options)
        values = np.asarray(data, dtype=np.float64)
        is_present = ~np.isnan(values)
        result = transform(values[is_present], *arguments, **options)

        def spread(column: Any) -> Any:
            full = np.full(len(values), np.nan)
            full[is_present] = column
            return full

        if not isinstance(result, dict):
            return spread(result)
        result.update({key: spread(column) for key, column in result.items()})
        return result

    skipping.__is_stateful_transform__ = True  # type: ignore[attr-defined]
    return skipping
