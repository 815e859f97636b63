"""The data of a formula: a frame of any library, read a column at a time as pandas series."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._csr import Csr, Indices
from . import frames

# What pandas infers for columns of Python objects that are numbers or truth values.
_NUMBERS = {"boolean", "decimal", "floating", "integer", "mixed-integer-float"}


class Table:
    """Only the columns that are asked for are converted, so the others may hold anything.

    Attributes
    ----------
    labels
        The names of the columns, as text.
    index
        The pandas index of the rows, or None.
    """

    def __init__(self, data: Any) -> None:
        import pandas

        self.index = frames.row_index(data)
        if isinstance(data, Mapping):
            frames.check_same_index(**{f"data[{key!r}]": value for key, value in data.items()})
            has_rows = any(np.ndim(value) for value in data.values())
            data = pandas.DataFrame(dict(data), index=None if has_rows else [0])
        elif isinstance(data, np.ndarray) and data.dtype.names:
            data = pandas.DataFrame(data)
        if (labels := frames.column_labels(data)) is None:
            raise TypeError(
                "a formula needs its data as a data frame or a dictionary of columns, "
                f"not {type(data).__name__}"
            )
        self._data = data if isinstance(data, pandas.DataFrame) else frames.eager(data)
        self.rows = len(self._data)
        self.labels = tuple(map(str, labels))
        self._counts = Counter(self.labels)
        self._positions = {label: position for position, label in enumerate(self.labels)}
        self._read: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._counts

    def column(self, name: str, user: str = "the formula") -> Any:
        """A series indexed by position. ``user`` is what needs it, for the error."""
        if self._counts[name] != 1:
            count = self._counts[name]
            found = f"{count} columns" if count else "no column"
            raise ValueError(f"the data has {found} named {name!r}, which {user} needs")
        if name not in self._read:
            self._read[name] = _widened(self._series(self._positions[name]))
        return self._read[name]

    def categories(self, name: str, user: str = "the formula") -> Any:
        """As ``column``, but whole numbers and truth values stay exact beside missing values.

        As floats, two identifiers beyond 2**53 could become one.
        """
        column = self.column(name, user)
        if column.dtype.kind != "f" or not column.hasnans:
            return column
        given = self._series(self._positions[name])
        return (
            column if given.dtype.kind == "f" else given.astype(object).where(given.notna(), None)
        )

    def _series(self, position: int) -> Any:
        import narwhals.stable.v2 as nw
        import pandas

        if isinstance(self._data, pandas.DataFrame):
            return self._data.iloc[:, position].reset_index(drop=True)
        series = self._data[:, position]
        if series.dtype.is_integer() and series.null_count():  # NumPy would make floats of them
            return pandas.Series(series.to_list(), dtype=object)
        if series.implementation.is_pyarrow():  # narwhals would lose the nulls of a dictionary
            return series.to_native().to_pandas()
        if not series.implementation.is_polars():
            return series.to_pandas().reset_index(drop=True)
        # The conversion that polars offers would need pyarrow.
        if isinstance(series.dtype, nw.Enum):
            return pandas.Series(
                series.to_native().to_numpy(),
                dtype=pandas.CategoricalDtype(series.dtype.categories),
            )
        if isinstance(series.dtype, (nw.Int128, nw.UInt128)):
            series = series.cast(nw.Float64)
        return pandas.Series(series.to_native().to_numpy())


def _widened(series: Any) -> Any:
    """Numbers in 64 bits, with NaN where missing, so that ``age**2`` cannot overflow a byte."""
    import pandas

    dtype, types = series.dtype, pandas.api.types
    if isinstance(dtype, pandas.SparseDtype):
        return _widened(series.sparse.to_dense())
    if types.is_object_dtype(dtype):
        kind = types.infer_dtype(series) if series.notna().any() else "floating"
    elif types.is_numeric_dtype(dtype) and not types.is_complex_dtype(dtype):
        kind = {"b": "boolean", "i": "integer", "u": "integer"}.get(dtype.kind, "floating")
    else:
        return series
    if kind not in _NUMBERS:
        return series
    if kind == "boolean" and not series.hasnans:
        return series.astype(bool)
    if kind == "integer" and not series.hasnans:
        is_too_large = len(series) and series.max() > np.iinfo(np.int64).max
        return series if is_too_large else series.astype(np.int64)
    return pandas.Series(series.to_numpy(dtype=np.float64, na_value=np.nan))


class KeptRows(NamedTuple):
    """Which of the data's ``total`` rows have no missing value."""

    positions: Indices
    total: int
    labels: Any = None  # the data's pandas index, if it has one

    def take(self, values: Any, name: str) -> Any:
        """The kept rows of a vector, matrix or frame that has an entry for every row of data."""
        index = frames.row_index(values)
        if index is not None and self.labels is not None and not index.equals(self.labels):
            raise ValueError(
                f"the index of {name} differs from the index of the data; align them with "
                f"{name}.loc[data.index], or pass {name}.to_numpy() to pair by position"
            )
        shape = getattr(values, "shape", None) or np.shape(values)
        if shape[:1] != (self.total,):
            raise ValueError(f"{name} has shape {shape}, but the data has {self.total} rows")
        if len(self.positions) == self.total:
            return values
        if index is not None:
            return values.iloc[self.positions]
        if isinstance(values, Csr):
            return values.take(self.positions)
        if frames.is_sparse(values):
            return values.tocsr()[self.positions]
        if isinstance(values, (list, tuple, range)):
            return [values[position] for position in self.positions]
        frame = frames.eager(values)
        return values[self.positions] if frame is None else frame[self.positions].to_native()
