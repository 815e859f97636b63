"""The labels of absorbed factors as users hold them, and the fitted effect of each level."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from .._csr import Floats, Indices
from .._input import frames
from .._input.formula_data import Table
from .._input.labels import as_text


def factor_columns(absorb: Any, rows: int) -> dict[str, Any]:
    """A vector of labels for each factor, by its name or else its position."""
    columns: dict[str, Any]
    if isinstance(absorb, Mapping):
        columns = {str(name): labels for name, labels in absorb.items()}
    elif (names := frames.column_labels(absorb)) is not None:
        columns = {n: frames.take_columns(absorb, [j]) for j, n in enumerate(as_text(names))}
        if len(columns) < len(names):
            raise ValueError("absorb has several columns of one name")
    elif isinstance(absorb, (list, tuple)) and all(np.shape(v)[:1] == (rows,) for v in absorb):
        columns = {_name(labels, place): labels for place, labels in enumerate(absorb)}
        if len(columns) < len(absorb):
            columns = {_name(None, place): labels for place, labels in enumerate(absorb)}
    elif (table := frames.label_array(absorb)).ndim == 2:
        columns = {_name(None, place): labels for place, labels in enumerate(table.T)}
    else:
        columns = {_name(absorb, 0): absorb}
    if not columns:
        raise ValueError("absorb must hold at least one factor, or be None")
    for labels in columns.values():
        if (shape := frames.label_array(labels).shape) not in ((rows,), (rows, 1)):
            raise ValueError(f"absorb must hold {rows} labels a factor, but one has shape {shape}")
    return columns


def _name(labels: Any, place: int) -> str:
    return str(getattr(labels, "name", None) or f"factor {place}")


def level_names(labels: Any, rows: Indices) -> tuple[str, ...]:
    """Some labels as text. A whole number or a date reads the same, whatever type holds it."""
    values = frames.label_array(labels).ravel()[rows]
    if values.dtype.kind == "M":
        return tuple(np.datetime_as_string(values, unit="auto").tolist())
    return tuple(map(_as_label, values.tolist()))


def _as_label(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, date) and getattr(value, "tzinfo", None) is None:
        return str(np.datetime_as_string(np.datetime64(value.isoformat()), unit="auto"))
    return str(value)


class Effects(NamedTuple):
    """Each factor's effects have a weighted mean of 0 over the rows."""

    levels: dict[str, tuple[str, ...]]  # by the name of the factor
    values: list[Floats]  # for each factor, a row per level and a column per tau


def level_positions(effects: Effects, columns: dict[str, Any], rows: int) -> list[Indices]:
    """For each factor the level of every row, or -1 for a label that the fit has not seen."""
    positions = []
    for factor, known in effects.levels.items():
        places = {name: place for place, name in enumerate(known)}
        names = level_names(columns[factor], np.arange(rows))
        positions.append(np.array([places.get(name, -1) for name in names], dtype=np.int64))
    return positions


def summed(effects: Effects, positions: list[Indices]) -> Floats:
    """The sum of each row's effects; NaN where a level is unknown."""
    total = sum(values[places] for values, places in zip(effects.values, positions, strict=True))
    return np.where((np.min(positions, axis=0) < 0)[:, None], np.nan, total)


def effects_at(effects: Effects, data: Any, absorb: Any, rows: int) -> Floats:
    """For new rows, whose labels are in ``absorb`` or else in a formula's ``data``."""
    if absorb is not None:
        columns = factor_columns(absorb, rows)
    elif data is not None and not isinstance(data, np.ndarray):
        table = Table(data)
        columns = {name: table.categories(name, "absorb") for name in effects.levels}
    else:
        raise ValueError(
            "the model has absorbed factors, so predict needs the new rows' labels in absorb; "
            "fit.predict(X) predicts at the mean effect"
        )
    if not effects.levels.keys() <= columns.keys():
        if len(columns) != len(effects.levels):
            raise ValueError(f"absorb must hold {len(effects.levels)} factors, not {len(columns)}")
        # Factors pair by position, except those that both sides call by one name.
        others = (labels for name, labels in columns.items() if name not in effects.levels)
        columns = {n: columns[n] if n in columns else next(others) for n in effects.levels}
    positions = level_positions(effects, columns, rows)
    for name, places in zip(effects.levels, positions, strict=True):
        labels = frames.label_array(columns[name]).ravel()[places < 0].tolist()
        if unseen := [label for label in labels if not frames.is_missing(label)]:
            raise ValueError(
                f"the absorbed {name} has the level {unseen[0]!r}, which was not fitted"
            )
    return summed(effects, positions)
