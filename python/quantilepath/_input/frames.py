"""Data frames and series, read through narwhals, which is imported only when one arrives.

Only what pandas alone has is read from pandas itself: an index, and sparse columns.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._memory import check_fits_in_memory

# Labels are compared as text. A range stands for the text of its numbers.
Labels: TypeAlias = tuple[str, ...] | range

_PLAIN = (np.ndarray, np.generic, list, tuple, dict, range, float, int, str, type(None))
# Columns of these types convert together, without loss.
_NUMPY_TYPES = {"Float64", "Float32", "Int64", "Int32", "Int16", "Int8", "UInt8"}
_TEXT_ADVICE = "encode it as numbers, as a formula or get_dummies(drop_first=True) does for X"
_DATE_ADVICE = "convert it to a number, for example the days since a start date"


def is_instance(value: object, module: str, *classes: str) -> bool:
    """A module that has not been imported can have no instances."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c, ()) for c in classes))


def is_sparse(value: object) -> bool:
    return is_instance(value, "scipy.sparse", "sparray", "spmatrix")


def is_missing(value: Any) -> bool:
    """NaN and NaT differ from themselves; NA and a masked entry compare to neither truth value."""
    same = value == value
    return value is None or not (same is True or same is np.True_)


def refusal(what: str, kind: str, dtype: object) -> TypeError:
    """The error for data of a NumPy dtype kind that is not real."""
    if kind == "c":
        return TypeError(f"{what} holds complex numbers; it must be real")
    if kind in "Mm":
        return TypeError(f"{what} holds dates or times ({dtype}); {_DATE_ADVICE}")
    return TypeError(f"{what} is categorical or text ({dtype}), not numeric; {_TEXT_ADVICE}")


def from_array(array: np.ndarray[Any, Any], what: str) -> Floats:
    """Real numbers as floats. NumPy alone would also parse text and drop imaginary parts."""
    if array.dtype.kind in "biuf":
        if array.dtype != np.float64:
            _check_room(array.size, what)
        return array.astype(np.float64, copy=False)
    if array.dtype.kind != "O":
        raise refusal(what, array.dtype.kind, array.dtype)
    for held in set(map(type, array.flat)):
        if issubclass(held, (str, bytes, complex, np.complexfloating, np.datetime64)):
            raise refusal(what, np.dtype(held).kind, held.__name__)
        if hasattr(held, "isoformat"):
            raise refusal(what, "M", held.__name__)
        if held.__name__ == "NAType":
            array = np.where(np.vectorize(is_missing)(array), np.nan, array)
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{what} must hold only real numbers: {error}") from None


def _check_room(entries: int, what: str) -> None:
    check_fits_in_memory(8 * entries, f"{what} as float64", "use fewer rows, or a sparse matrix")


def _wrapped(value: Any) -> Any:
    """A narwhals frame, lazy frame or series; None for any other object."""
    if isinstance(value, _PLAIN) or is_sparse(value):
        return None
    import narwhals.stable.v2 as nw

    if is_instance(value, "pandas", "Index", "Categorical"):
        value = sys.modules["pandas"].Series(value)
    elif is_instance(value, "pyarrow", "Array"):
        value = sys.modules["pyarrow"].chunked_array([value])
    elif is_instance(value, "pandas", "DataFrame") and value.columns.has_duplicates:
        value = value.set_axis(range(value.shape[1]), axis=1)  # narwhals allows no repeats
    wrapped = nw.from_native(value, pass_through=True, allow_series=True)
    if wrapped is not value or isinstance(value, (nw.DataFrame, nw.LazyFrame, nw.Series)):
        return wrapped
    # Such as a record batch, or a table of a library that narwhals does not know.
    is_table = hasattr(value, "__arrow_c_stream__") and len(getattr(value, "shape", "np")) == 2
    return nw.from_arrow(value, backend="pyarrow") if is_table else None


def eager(value: Any) -> Any:
    """A narwhals frame or series that is in memory; None for any other object."""
    frame = _wrapped(value)
    return frame.collect() if hasattr(frame, "collect") else frame


def to_numbers(value: Any, name: str) -> Floats | Csr | None:
    """A frame or series as floats, with NaN where missing; None for any other object."""
    is_pandas = is_instance(value, "pandas", "DataFrame", "Series")
    dtypes = (set(value.dtypes) if value.ndim == 2 else {value.dtype}) if is_pandas else set()
    if is_pandas and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        if dtypes != {np.dtype(np.float64)}:
            _check_room(value.size, name)
        return np.asarray(value.to_numpy(dtype=np.float64))  # a view where it can be
    if (data := eager(value)) is None:
        return None
    if len(data.shape) == 1:
        return _column(data, name)
    if not is_pandas and {type(dtype).__name__ for dtype in data.schema.dtypes()} <= _NUMPY_TYPES:
        _check_room(data.shape[0] * data.shape[1], name)
        return from_array(data.to_numpy(), name)
    labelled = zip(column_labels(value) or (), data.iter_columns(), strict=True)
    columns = (_column(series, f"{name} column {label!r}") for label, series in labelled)
    if any(is_instance(dtype, "pandas", "SparseDtype") for dtype in dtypes):
        return _compress_columns(columns, data.shape)
    _check_room(data.shape[0] * data.shape[1], name)
    matrix = np.empty(data.shape, order="F")
    for position, column in enumerate(columns):
        matrix[:, position] = column
    return matrix


def _column(series: Any, what: str) -> Floats:
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype.is_temporal() or dtype.is_nested() or isinstance(dtype, (nw.Categorical, nw.Enum)):
        raise refusal(what, "M" if dtype.is_temporal() else "O", dtype)
    if isinstance(dtype, (nw.Int128, nw.UInt128)):  # NumPy has no such type
        series = series.cast(nw.Float64)
    return from_array(series.to_numpy(), what)


def _compress_columns(columns: Iterable[Floats], shape: tuple[int, int]) -> Csr:
    transposed = _csr.stack([_csr.from_matrix(column[None]) for column in columns], shape[0])
    rows = transposed.indices.astype(np.int64)
    return _csr.from_entries(rows, transposed.entry_rows(), transposed.data, shape)


def label_array(labels: Any) -> np.ndarray[Any, Any]:
    """Labels of any type, masked where a series has nulls."""
    if isinstance(labels, (list, tuple)):
        # Left to choose a type, NumPy would turn NaN and 1 beside text into "nan" and "1".
        return np.asarray(labels, dtype=object)
    series: Any = None if is_instance(labels, "pandas", "Index") else _wrapped(labels)
    if getattr(series, "shape", ())[1:] == (1,):
        series = series[:, 0]
    if hasattr(series, "is_null") and series.null_count():
        labels = np.ma.array(np.asarray(labels).ravel(), mask=series.is_null().to_numpy())
    array: np.ndarray[Any, Any] = np.asanyarray(labels)
    return array


def index_labels(index: Any) -> Labels:
    """The labels in a pandas index."""
    if is_instance(index, "pandas", "RangeIndex"):
        return range(index.start, index.stop, index.step)
    if isinstance(index.dtype, np.dtype) and index.dtype.kind == "M" and len(index):
        seconds = index.to_numpy().astype("M8[s]")
        if (seconds == index.to_numpy()).all():  # the text of str(), ten times as fast
            return tuple(date.replace("T", " ") for date in np.datetime_as_string(seconds).tolist())
    return tuple(map(str, index.tolist()))


def column_labels(value: Any) -> Labels | None:
    """The labels of a frame's columns; None for any other object."""
    if is_instance(value, "pandas", "DataFrame"):
        return index_labels(value.columns)
    frame = _wrapped(value)
    if not hasattr(frame, "select"):
        return None
    return tuple(map(str, frame.collect_schema() if hasattr(frame, "collect") else frame.columns))


def take_columns(frame: Any, positions: list[int]) -> Any:
    data = eager(frame)
    # A frame of no columns would forget its rows.
    return data[:, positions].to_native() if positions else np.empty((len(data), 0))


def row_index(value: Any) -> Any:
    """The labels of the rows as a pandas index, or None."""
    return value.index if is_instance(value, "pandas", "DataFrame", "Series") else None


def labels_at(values: Any, rows: Indices) -> Labels:
    """Some entries of a vector, as the labels that they would be in an index."""
    if is_instance(values, "pandas", "Index", "Series"):
        return index_labels(sys.modules["pandas"].Index(values)[rows])
    chosen = np.ravel(values)[rows]
    if chosen.dtype.kind in "Mm" and "pandas" in sys.modules:
        return index_labels(sys.modules["pandas"].Index(chosen))
    return tuple(map(str, chosen))


def check_same_index(**arguments: Any) -> None:
    """Rows pair by position, which would silently be wrong for differently ordered indexes."""
    indexes = ((name, row_index(value)) for name, value in arguments.items())
    indexed = [(name, index) for name, index in indexes if index is not None]
    for name, index in indexed[1:]:
        first_name, first_index = indexed[0]
        if not index.equals(first_index):
            raise ValueError(
                f"the index of {name} differs from the index of {first_name}; align them with "
                f"{name}.loc[{first_name}.index], or pass {name}.to_numpy() to pair by position"
            )
