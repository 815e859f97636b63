"""pandas and polars objects, recognised without importing either library."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _csr
from .._csr import Csr, Floats

_TEXT_ADVICE = "encode it as numbers, for example with pandas.get_dummies or polars' to_dummies"
_DATE_ADVICE = "convert it to a number, for example the days since a start date"


def is_instance(value: object, module: str, *classes: str) -> bool:
    """A module that has not been imported can have no instances."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c, ()) for c in classes))


def refusal(what: str, kind: str, dtype: object) -> TypeError:
    """The error for data of a NumPy dtype kind that is not real."""
    if kind == "c":
        return TypeError(f"{what} holds complex numbers; it must be real")
    if kind in "Mm":
        return TypeError(f"{what} holds dates or times ({dtype}); {_DATE_ADVICE}")
    return TypeError(f"{what} is categorical or text ({dtype}), not numeric; {_TEXT_ADVICE}")


def from_objects(objects: np.ndarray[Any, Any], what: str) -> Floats:
    """Python numbers as floats. NumPy alone would also parse text and drop imaginary parts."""
    for held in set(map(type, objects.flat)):
        if issubclass(held, (str, bytes, complex, np.complexfloating, np.datetime64)):
            raise refusal(what, np.dtype(held).kind, held.__name__)
        if hasattr(held, "isoformat"):
            raise refusal(what, "M", held.__name__)
    try:
        return objects.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{what} must hold only real numbers: {error}") from None


def to_numbers(value: Any, name: str) -> Floats | Csr | None:
    """A frame or series as floats, with NaN where missing; None for any other object."""
    if is_instance(value, "pandas", "DataFrame"):
        return _pandas_frame(value, name)
    if is_instance(value, "pandas", "Series", "Index", "Categorical"):
        return _pandas_column(value, name)
    if is_instance(value, "polars", "DataFrame"):
        for label, dtype in value.schema.items():
            _check_polars_type(dtype, f"{name} column {label!r}")
    elif is_instance(value, "polars", "Series"):
        _check_polars_type(value.dtype, name)
    else:
        return None
    return np.asarray(value.cast(sys.modules["polars"].Float64).to_numpy(), dtype=np.float64)


def _check_polars_type(dtype: Any, what: str) -> None:
    if not (dtype.is_numeric() or dtype == sys.modules["polars"].Boolean):
        raise refusal(what, "M" if dtype.is_temporal() else "O", dtype)


def _pandas_column(column: Any, what: str) -> Floats:
    if column.dtype == object:
        return from_objects(column.to_numpy(na_value=np.nan), what)
    if column.dtype.kind not in "biuf":
        raise refusal(what, column.dtype.kind, column.dtype)
    return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))


def _pandas_frame(frame: Any, name: str) -> Floats | Csr:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return np.asarray(frame.to_numpy(dtype=np.float64))
    columns = (_pandas_column(data, f"{name} column {label!r}") for label, data in frame.items())
    if any(is_instance(dtype, "pandas", "SparseDtype") for dtype in dtypes):
        return _compress_columns(columns, frame.shape)
    return np.array(list(columns)).T


def _compress_columns(columns: Iterable[Floats], shape: tuple[int, int]) -> Csr:
    transposed = _csr.stack([_csr.from_matrix(column[None]) for column in columns], shape[0])
    rows = transposed.indices.astype(np.int64)
    return _csr.from_entries(rows, transposed.entry_rows(), transposed.data, shape)


def column_names(value: Any) -> tuple[str, ...] | None:
    """A frame's column names. pandas' default numbering does not count as names."""
    if is_instance(value, "polars", "DataFrame") or (
        is_instance(value, "pandas", "DataFrame")
        and not is_instance(value.columns, "pandas", "RangeIndex")
    ):
        return tuple(map(str, value.columns))
    return None


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    counts = Counter(names)
    for name in wanted:
        if counts[name] != 1:
            raise ValueError(f"X has {counts[name] or 'no'} columns named {name!r}")
    positions = {name: position for position, name in enumerate(names)}
    return [positions[name] for name in wanted]


def select_columns(value: Any, wanted: tuple[str, ...]) -> Any:
    """A frame's columns in the wanted order. Anything without names is left as it is."""
    names = column_names(value)
    if names is None or names == wanted:
        return value
    by_position = value.iloc if is_instance(value, "pandas", "DataFrame") else value
    return by_position[:, find_columns(wanted, names)]


def row_index(value: Any) -> Any:
    """The labels of the rows, or None: only pandas has them."""
    return value.index if is_instance(value, "pandas", "DataFrame", "Series") else None


def check_same_index(**arguments: Any) -> None:
    """Rows pair by position, which would silently be wrong for differently ordered indexes."""
    indexed = [
        (name, value.index)
        for name, value in arguments.items()
        if is_instance(value, "pandas", "DataFrame", "Series")
    ]
    for name, index in indexed[1:]:
        first_name, first_index = indexed[0]
        if not index.equals(first_index):
            raise ValueError(
                f"the index of {name} differs from the index of {first_name}; align them with "
                f"{name}.loc[{first_name}.index], or pass {name}.to_numpy() to pair by position"
            )
