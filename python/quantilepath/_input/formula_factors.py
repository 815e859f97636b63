"""The values of a formula's factors, and the columns that formulaic codes them as.

As in formulaic, a *factor* is any operand of ``:``, whether it holds numbers or categories.
"""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from . import frames
from .formula_data import Table
from .formula_expressions import Expression

_SHOWN_LEVELS = 5


class Values(NamedTuple):
    """An evaluated factor."""

    text: str
    data: Any  # a series of categories or of dates, or a matrix of numbers
    fields: list[Any] | None  # what names the columns of the matrix; None if it is one plain column
    metadata: Any  # formulaic's account of how the factor is coded
    is_missing: np.ndarray[Any, np.dtype[np.bool_]]

    @property
    def is_categorical(self) -> bool:
        return not isinstance(self.data, np.ndarray)

    def take(self, rows: Indices) -> Values:
        if len(rows) == len(self.is_missing):
            return self
        data = self.data.iloc[rows] if self.is_categorical else self.data[rows]
        return self._replace(data=data, is_missing=self.is_missing[rows])


def as_values(result: Any, expression: Expression, table: Table, has_levels: bool) -> Values:
    """What an expression gave. ``has_levels`` says that it was categorical in the fit."""
    import pandas
    from formulaic import FactorValues
    from formulaic.transforms import C

    text, metadata = expression.text, FactorValues(result).__formulaic_metadata__
    result = result.__wrapped__ if isinstance(result, FactorValues) else result
    fields = None
    if isinstance(result, (dict, pandas.DataFrame)):
        fields = [field for field in result if not str(field).startswith("__")]
        columns = [result[field] for field in fields]
    elif np.ndim(result) == 2:
        columns = list(np.asarray(result).T)
        fields = list(metadata.column_names or range(len(columns)))
    else:
        columns = [result]
    if any(np.shape(column) != (table.rows,) for column in columns):
        raise ValueError(f"the formula's {text} does not give one value for each row of the data")

    is_missing = expression.lacks_input(table)
    if fields is None:
        series = pandas.Series(result)
        is_marked = metadata.kind.value == "categorical"
        if is_marked or has_levels or (series.dtype.kind in "OSU" and series.notna().any()):
            metadata = metadata if metadata.encoder else C(series).__formulaic_metadata__
            return Values(text, series, None, metadata, is_missing | series.isna().to_numpy())
        columns = [series if series.notna().any() else np.full(table.rows, np.nan)]
    matrix = np.empty((table.rows, len(columns)), order="F")
    for position, column in enumerate(columns):
        matrix[:, position] = frames.to_numbers(pandas.Series(column), f"the formula's {text}")
    return Values(text, matrix, fields, metadata, is_missing | np.isnan(matrix).any(axis=1))


def check_no_infinity(values: Values, rows: Indices) -> None:
    """``rows`` are the positions of the values in the user's data."""
    if not values.is_categorical and np.isinf(values.data).any():
        row = rows[np.isinf(values.data).any(axis=1).argmax()]
        raise ValueError(f"the formula's {values.text} is infinite in row {row} of the data")


def learn_levels(values: Values) -> list[Any]:
    """The levels that the formula declares, or else those that occur, in formulaic's order."""
    import pandas

    present = pandas.Categorical(values.data).remove_unused_categories().categories.tolist()
    state: dict[str, Any] = {}
    coded = _encoded(values, present, False, state)
    return list(state.get("categories", coded.__formulaic_metadata__.column_names))


def level_codes(values: Values, levels: list[Any]) -> Indices:
    """The position of each value among the levels."""
    import pandas

    codes, distinct = pandas.factorize(values.data)
    places = {level: place for place, level in enumerate(levels)}
    labels = distinct.tolist()
    if unseen := [label for label in labels if label not in places]:
        raise ValueError(
            f"the formula's {values.text} has the unseen {_levels_text(unseen)}; "
            f"the model knows the {_levels_text(levels)}"
        )
    return np.asarray(np.array([places[label] for label in labels], dtype=np.int64)[codes])


def _levels_text(levels: list[Any]) -> str:
    shown = ", ".join(map(repr, levels[:_SHOWN_LEVELS]))
    rest = len(levels) - _SHOWN_LEVELS
    return f"level{'s' * (len(levels) > 1)} {shown}{f' and {rest:,} more' * (rest > 0)}"


def _encoded(values: Values, levels: list[Any], is_reduced: bool, state: dict[str, Any]) -> Any:
    """formulaic's columns for a frame that holds each level once."""
    import pandas
    from formulaic import ModelSpec

    once = pandas.Series(pandas.Categorical.from_codes(np.arange(len(levels)), levels))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # level_codes refuses values that are not declared
            return values.metadata.encoder(
                once,
                reduced_rank=is_reduced,
                drop_rows=[],
                encoder_state=state,
                model_spec=ModelSpec(formula=[], output="sparse"),
            )
    except (TypeError, ValueError) as error:
        raise ValueError(f"the formula's {values.text} cannot be coded: {error}") from error


def learn_coding(
    values: Values, levels: list[Any] | None, is_reduced: bool
) -> tuple[Csr, list[str]]:
    """The matrix from a factor's levels or fields to its columns, and the columns' names.

    A *reduced* factor leaves out the constant, which other terms already span.
    """
    if levels is not None:
        from scipy.sparse import csr_array

        coded = _encoded(values, levels, is_reduced, {})
        metadata, rows = coded.__formulaic_metadata__, csr_array(coded.__wrapped__).tocoo()
        coding = _csr.from_entries(
            rows.row.astype(np.int64), rows.col.astype(np.int64), rows.data * 1.0, rows.shape
        )
        fields = list(metadata.column_names)
    elif values.fields is None:
        return _csr.diagonal(np.ones(1)), [values.text]
    else:
        metadata, count = values.metadata, len(values.fields)
        is_kept = [not is_reduced or field != metadata.drop_field for field in values.fields]
        coding = _csr.from_matrix(np.eye(count)[:, np.flatnonzero(is_kept)])
        fields = [field for field, kept in zip(values.fields, is_kept, strict=True) if kept]
    return coding, [metadata.format.format(name=values.text, field=field) for field in fields]


def coded_columns(data: Floats | Indices, coding: Csr) -> Floats | Csr:
    """The columns of a factor, from the codes of its levels or from its matrix of numbers."""
    if data.ndim == 1:
        return coding.take(data.astype(np.int64, copy=False))
    return np.asarray(data[:, coding.entry_rows()], dtype=np.float64)
