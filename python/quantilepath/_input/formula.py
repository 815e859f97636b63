"""What a result remembers of its formula: enough to build the columns for any frame.

It is all text, arrays and built-in containers, so a pickle names none of formulaic's classes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._memory import check_fits_in_memory
from .formula_data import Table
from .formula_expressions import Expression
from .formula_factors import as_values, check_no_infinity, coded_columns, level_codes
from .labels import find_labels

# The core, too, treats a matrix as sparse from this width and below this share of nonzeros.
_LEAST_SPARSE_COLUMNS = 40
_MOST_SPARSE_SHARE = 1 / 8
_BYTES_PER_ENTRY = 48  # while the entries are put in order
_ADVICE = "use fewer rows, or factors with fewer levels"


class Factor(NamedTuple):
    expression: Expression
    levels: list[Any] | None  # None for numbers


class Product(NamedTuple):
    """Adjacent columns: the products of one column from each of some factors, times ``scale``."""

    factors: list[int]
    codings: list[Csr]
    scale: float

    @property
    def width(self) -> int:
        return math.prod(coding.columns for coding in self.codings)


class Formula(NamedTuple):
    text: str
    factors: list[Factor]
    products: list[Product]
    terms: dict[str, tuple[int, int]]  # the first column of each term, and the one after its last
    dropped_rows: int

    def matrix(self, data: Sequence[Floats | Indices], rows: int) -> Floats | Csr:
        """The columns, from each factor's level codes or matrix of numbers."""
        blocks = [
            reduce(_interaction, map(coded_columns, (data[k] for k in p.factors), p.codings))
            for p in self.products
        ]
        return _side_by_side(blocks, [product.scale for product in self.products], rows)

    def new_rows(self, table: Table) -> tuple[Floats | Csr, Indices]:
        """The columns for the rows of new data that have no missing value, and those rows."""
        evaluated = [
            as_values(expression.evaluate(table), expression, table, levels is not None)
            for expression, levels in self.factors
        ]
        is_missing = np.zeros(table.rows, dtype=bool)
        for values in evaluated:
            is_missing |= values.is_missing
        kept = np.flatnonzero(~is_missing)
        data = []
        for factor, all_values in zip(self.factors, evaluated, strict=True):
            values = all_values.take(kept)
            if factor.levels is None and values.is_categorical:
                raise TypeError(
                    f"the formula's {values.text} holds categories or text, "
                    "but the model was fitted to numbers"
                )
            check_no_infinity(values, kept)
            data.append(
                values.data if factor.levels is None else level_codes(values, factor.levels)
            )
        return self.matrix(data, len(kept)), kept

    def positions(self, names: Iterable[str], columns: Sequence[str]) -> list[int]:
        """The columns that these names stand for. Each is that of a term or of one column."""
        known, positions = set(columns), []
        for name in names:
            if name in known and name not in self.terms:
                positions += find_labels([name], columns, "the formula")
            else:
                positions += range(*self.terms[name if name in self.terms else self._term(name)])
        return positions

    def _term(self, name: str) -> str:
        """The term that differs from ``name`` only in spacing, quotes or the order of factors."""

        def parts(text: str) -> list[str]:
            return sorted("".join(text.replace('"', "'").replace("`", "").split()).split(":"))

        matches = [term for term in self.terms if parts(term) == parts(name)]
        if len(matches) != 1:
            raise ValueError(
                f"the formula has no term or column named {name!r}; its terms are "
                + ", ".join(list(self.terms)[:20])
            )
        return matches[0]

    def term_of_each_column(self) -> list[str]:
        return [term for term, (start, stop) in self.terms.items() for _ in range(start, stop)]

    def summary_lines(self) -> list[str]:
        count = self.dropped_rows
        dropped = f"{count:,} row{'s' * (count > 1)} with missing values dropped"
        return [f"formula: {self.text}", *([dropped] if count else [])]

    def state(self) -> dict[str, Any]:
        return self._asdict() | {
            "factors": [(factor.expression._asdict(), factor.levels) for factor in self.factors],
            "products": [(p.factors, list(map(tuple, p.codings)), p.scale) for p in self.products],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Formula:
        factors = [Factor(Expression(**fields), levels) for fields, levels in state["factors"]]
        products = [
            Product(chosen, [Csr(*coding) for coding in codings], scale)
            for chosen, codings, scale in state["products"]
        ]
        return cls(state["text"], factors, products, state["terms"], state["dropped_rows"])


def _interaction(first: Floats | Csr, second: Floats | Csr) -> Floats | Csr:
    """Each column of one times each column of the other; those of ``first`` change fastest."""
    rows, width = first.shape[0], first.shape[1] * second.shape[1]
    if not isinstance(first, Csr) and not isinstance(second, Csr):
        check_fits_in_memory(8 * rows * width, "an interaction of the formula", _ADVICE)
        return (second[:, :, None] * first[:, None, :]).reshape(rows, width)
    first, second = _csr.from_matrix(first), _csr.from_matrix(second)
    counts = np.diff(first.indptr) * np.diff(second.indptr)
    check_fits_in_memory(_BYTES_PER_ENTRY * int(counts.sum()), "an interaction", _ADVICE)
    # Each entry of ``second`` meets a copy of the row of ``first`` that it lies in.
    copies = first.take(second.entry_rows())
    partner = copies.entry_rows()
    return Csr(
        np.r_[0, np.cumsum(counts)],
        copies.indices + second.indices[partner] * np.int32(first.columns),
        copies.data * second.data[partner],
        width,
    )


def _side_by_side(blocks: list[Floats | Csr], scales: list[float], rows: int) -> Floats | Csr:
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)]).tolist()
    columns = starts[-1]
    entries = sum(len(block.data) if isinstance(block, Csr) else block.size for block in blocks)
    if columns >= _LEAST_SPARSE_COLUMNS and entries < _MOST_SPARSE_SHARE * rows * columns:
        check_fits_in_memory(_BYTES_PER_ENTRY * entries, "the columns of the formula", _ADVICE)
        parts = list(map(_csr.from_matrix, blocks))
        return _csr.from_entries(
            np.concatenate([part.entry_rows() for part in parts]),
            np.concatenate([p.indices + np.int64(s) for p, s in zip(parts, starts, strict=False)]),
            np.concatenate([p.data * scale for p, scale in zip(parts, scales, strict=True)]),
            (rows, columns),
        )
    check_fits_in_memory(8 * rows * columns, "the columns of the formula", _ADVICE)
    matrix = np.zeros((rows, columns), order="F")
    for block, start, scale in zip(blocks, starts, scales, strict=False):
        if isinstance(block, Csr):
            matrix[block.entry_rows(), start + block.indices] = scale * block.data
        else:
            np.multiply(block, scale, out=matrix[:, start : start + block.shape[1]])
    return matrix
