"""A formula and its data become a design matrix, a response and the rows that count.

formulaic parses the formula, and supplies the transforms, the contrasts and the rule for which
factors lose a column. The columns are then built for all levels at once, in ``formula.py``, where
formulaic would build them one by one.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._csr import Csr, Floats, Indices
from .._memory import check_fits_in_memory
from .formula import Factor, Formula, Product
from .formula_data import KeptRows, Table
from .formula_expressions import Expression, callers_names, column_expression, compiled, syntax_tree
from .formula_factors import (
    Values,
    as_values,
    check_no_infinity,
    learn_coding,
    learn_levels,
    level_codes,
)
from .formula_names import marked, unmarked

_BYTES_PER_NAME = 300


class Parsed(NamedTuple):
    """A formula beside its data. ``response`` and ``terms`` are formulaic's objects."""

    text: str
    table: Table
    scope: Mapping[str, Any]
    response: Any
    terms: list[Any]
    further_responses: tuple[Any, ...] = ()

    @property
    def has_intercept(self) -> bool:
        return any(term.degree == 0 for term in self.terms)

    def expression(self, factor: Any) -> Expression:
        if factor.eval_method.value == "lookup":
            return column_expression(factor.expr)
        return self.bound(factor.expr, syntax_tree(factor.expr))

    def bound(self, text: str, tree: ast.expr) -> Expression:
        """An expression that has to depend on the data."""
        expression = compiled(text, tree, self.table, self.scope)
        if not expression.columns:
            raise ValueError(f"the formula's {text} names no column of the data")
        return expression

    def values(self, expression: Expression) -> Values:
        return as_values(expression.learn(self.table), expression, self.table, False)


class Reading(NamedTuple):
    X: Floats | Csr
    y: Floats
    names: tuple[str, ...]
    has_intercept: bool
    formula: Formula
    kept: KeptRows
    by_row: dict[str, Any]  # the arguments with a value for each row, on the kept rows


def parse(
    text: str, data: Any, *, needs_response: bool = True, takes_several: bool = False
) -> Parsed:
    try:
        import formulaic
    except ImportError as error:
        raise ImportError("formulas need formulaic: pip install 'quantilepath[formula]'") from error

    table = Table(data)
    source, labels = marked(text, table.labels)
    available = {"__formulaic_variables_available__": labels}  # what "." stands for
    try:
        sides: Any = formulaic.Formula.from_spec(source, context=available)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        reason = str(error).partition("\n")[0]  # the rest is the formula in a terminal's colours
        raise ValueError(f"the formula {text!r} cannot be parsed: {reason}") from None
    if isinstance(sides, formulaic.SimpleFormula) and not needs_response:
        return Parsed(text, table, callers_names(), None, unmarked(sides))
    left, right = getattr(sides, "lhs", None), getattr(sides, "rhs", None)
    if not all(isinstance(side, formulaic.SimpleFormula) for side in (left, right)):
        raise ValueError(f"the formula must have the form 'response ~ terms', but is {text!r}")
    responses = [
        term.factors[0] for term in unmarked(left) if len(term.factors) == 1 and term.degree
    ]
    if not 0 < len(responses) == len(sides.lhs) or (responses[1:] and not takes_several):
        wanted = "one response, or several joined by +" if takes_several else "one response"
        raise ValueError(f"the formula must have {wanted}, but has {str(left)!r}")
    return Parsed(text, table, callers_names(), responses[0], unmarked(right), (*responses[1:],))


def read(parsed: Parsed, by_row: Mapping[str, Any], is_missing: Any = False) -> Reading:
    """``by_row`` holds arguments such as ``sample_weight``: values, or names of columns.

    ``is_missing`` marks further rows to drop.
    """
    table = parsed.table
    response = _response(parsed)
    used = {f.expr: f for term in parsed.terms for f in term.factors if not _is_literal(f)}
    expressions = list(map(parsed.expression, used.values()))
    evaluated = list(map(parsed.values, expressions))
    named = {name: _named_columns(value, name, table) for name, value in by_row.items()}

    is_missing = is_missing | response.is_missing
    for values in evaluated:
        is_missing |= values.is_missing
    for columns in named.values():
        if columns is not None:
            is_missing |= np.asarray(columns.isna()).reshape(table.rows, -1).any(axis=1)
    rows = np.flatnonzero(~is_missing)
    if not len(rows):
        cause = "each has a missing value" if table.rows else "it is empty"
        raise ValueError(f"the data has no rows to fit: {cause}")
    response, *evaluated = (values.take(rows) for values in (response, *evaluated))
    for values in (response, *evaluated):
        check_no_infinity(values, rows)

    levels = [learn_levels(values) if values.is_categorical else None for values in evaluated]
    data = [
        values.data if known is None else level_codes(values, known)
        for values, known in zip(evaluated, levels, strict=True)
    ]
    products, terms, names = _layout(parsed.terms, evaluated, levels)
    factors = list(map(Factor, expressions, levels))
    formula = Formula(parsed.text, factors, products, terms, table.rows - len(rows))
    kept = KeptRows(rows, table.rows, table.index)
    taken = {name: _kept(value, named[name], name, kept) for name, value in by_row.items()}
    X = formula.matrix(data, len(rows))
    return Reading(X, response.data[:, 0], tuple(names), parsed.has_intercept, formula, kept, taken)


def read_responses(
    parsed: Parsed, by_row: Mapping[str, Any]
) -> tuple[Reading, Floats, tuple[str, ...]]:
    """Also all the responses as columns, and their names. A row needs a value in each."""
    factors = parsed.response, *parsed.further_responses
    responses = [_response(parsed._replace(response=factor)) for factor in factors]
    reading = read(parsed, by_row, np.any([values.is_missing for values in responses], axis=0))
    columns = np.hstack([values.data for values in responses])[reading.kept.positions]
    return reading, columns, tuple(values.text for values in responses)


def _response(parsed: Parsed) -> Values:
    """Zeros, if the formula has none."""
    if parsed.response is None:
        rows = parsed.table.rows
        return Values("", np.zeros((rows, 1)), None, None, np.zeros(rows, dtype=bool))
    response = parsed.values(parsed.expression(parsed.response))
    if response.is_categorical or response.data.shape[1] != 1:
        raise TypeError(f"the formula's response {response.text} must be one column of numbers")
    return response


def _is_literal(factor: Any) -> bool:
    return bool(factor.eval_method.value == "literal")


def _named_columns(value: Any, argument: str, table: Table) -> Any:
    """A series for a name, a frame for a list of names, and None for any other value."""
    import pandas

    if isinstance(value, str):
        return table.categories(value, argument)
    # A list with an entry for each row holds labels, not names.
    is_short_list = isinstance(value, (list, tuple)) and 0 < len(value) != table.rows
    if is_short_list and all(isinstance(item, str) for item in value):
        return pandas.DataFrame({name: table.categories(name, argument) for name in value})
    return None


def _kept(value: Any, columns: Any, name: str, kept: KeptRows) -> Any:
    if columns is not None:
        rows: Indices = kept.positions
        return columns.iloc[rows].set_axis(rows if kept.labels is None else kept.labels[rows])
    if isinstance(value, (list, tuple)) and len(value) != kept.total and np.ndim(value[:1]) == 2:
        return [kept.take(vector, name) for vector in value]  # several vectors of labels
    return None if value is None else kept.take(value, name)


def _layout(
    terms: list[Any], evaluated: list[Values], levels: list[list[Any] | None]
) -> tuple[list[Product], dict[str, tuple[int, int]], list[str]]:
    """The products that the terms consist of, the columns of each term, and the columns' names."""
    numbers = {values.text: number for number, values in enumerate(evaluated)}
    codings: dict[tuple[int, bool], tuple[Csr, list[str]]] = {}
    products: list[Product] = []
    spans: dict[str, tuple[int, int]] = {}
    names: list[str] = []
    for term, parts in _scoped_terms(terms, evaluated):
        start = len(names)
        for scale, factors in parts:
            keys = [(numbers[text], is_reduced) for text, is_reduced in factors]
            for number, is_reduced in set(keys) - set(codings):
                coding = learn_coding(evaluated[number], levels[number], is_reduced)
                codings[number, is_reduced] = coding
            product = Product([key[0] for key in keys], [codings[key][0] for key in keys], scale)
            check_fits_in_memory(
                _BYTES_PER_NAME * product.width,
                f"the term {term}, with {product.width:,} columns,",
                "use factors with fewer levels",
            )
            products.append(product)
            combinations = itertools.product(*(codings[key][1] for key in reversed(keys)))
            names += (":".join(reversed(combination)) for combination in combinations)
        spans[term] = start, len(names)
    return products, spans, names


def _scoped_terms(
    terms: list[Any], evaluated: list[Values]
) -> list[tuple[str, list[tuple[float, list[tuple[str, bool]]]]]]:
    """For each term but the intercept, its products: a scale, and which factors are reduced.

    That depends only on which factors span the constant. So formulaic is asked about a frame of two
    rows, in which two categories stand in for each such factor and a number for each other one.
    """
    spanning = {values.text for values in evaluated if values.metadata.spans_intercept}
    terms = [term for term in terms if term.degree or spanning]
    if not spanning and not any(_is_literal(f) for term in terms for f in term.factors):
        return [(_term_name(t), [(1.0, [(f.expr, False) for f in t.factors])]) for t in terms]

    import pandas
    from formulaic import SimpleFormula
    from formulaic.parser.types import Factor, Term

    stand_ins = {v.text: ["a", "b"] if v.text in spanning else [0.0, 1.0] for v in evaluated}
    looked_up = [
        Term(f if _is_literal(f) else Factor(f.expr, eval_method="lookup") for f in term.factors)
        for term in terms
    ]
    frame = pandas.DataFrame(stand_ins)
    matrix = SimpleFormula(looked_up, _ordering="none").get_model_matrix(frame, output="numpy")
    return [
        (
            _term_name(row.term),
            [
                (float(part.scale), [(f.factor.expr, f.reduced) for f in part.factors])
                for part in row.scoped_terms
            ],
        )
        for row in matrix.model_spec.structure
        if row.term.degree
    ]


def _term_name(term: Any) -> str:
    return ":".join(factor.expr for factor in term.factors)
