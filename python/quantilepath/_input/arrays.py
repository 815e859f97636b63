"""Every accepted form of numbers, as float64 arrays or sparse rows. Input is never written to."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._csr import Csr, Floats
from . import frames
from .frames import Labels, is_sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_Array = TypeVar("_Array", bound=np.ndarray[Any, Any])
_FLOAT64 = np.dtype(np.float64)
# The core reads these where they lie. It reads doubles faster, so a small X is converted.
_NARROW_TYPES = set(map(np.dtype, ("f4", "i4", "i2", "u2", "i1", "u1", "?")))
_LEAST_NARROW_ENTRIES = 1 << 22
# Of random draws or resamples. With this many, simulation error is already below 0.1%.
MAX_DRAWS = 10_000_000
# Nearer to 0 or 1, the rounding of the coefficients would outweigh the loss. The core agrees.
_LEAST_LEVEL = 1e-10


def as_numbers(value: Any, name: str) -> Floats | Csr:
    """Any shape. Float64 data is neither copied nor scanned."""
    if type(value) is np.ndarray and value.dtype is _FLOAT64:
        return value
    if value is None:
        raise TypeError(f"{name} must hold numbers, not None")
    if is_sparse(value):
        return _from_sparse(value, name)
    if (numbers := frames.to_numbers(value, name)) is not None:
        return numbers
    check_unmasked(value, name)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    return frames.from_array(array, name)


def check_unmasked(value: Any, name: str) -> None:
    """NumPy's conversions drop a mask, and show the values that it hid."""
    parts = value if isinstance(value, (list, tuple)) and value else [value]  # as in list(masked)
    if frames.is_instance(parts[0], "numpy.ma", "MaskedArray") and any(map(np.ma.is_masked, parts)):
        raise ValueError(f"{name} has masked entries; drop or fill them")


def _from_sparse(matrix: Any, name: str) -> Floats | Csr:
    if matrix.dtype.kind not in "biuf":
        raise frames.refusal(name, matrix.dtype.kind, matrix.dtype)
    if matrix.ndim != 2:
        return np.asarray(matrix.toarray(), dtype=np.float64)
    rows = sys.modules["scipy.sparse"].csr_array(matrix)
    if not rows.has_canonical_format:
        rows = rows.copy()  # the buffers may be the user's
        rows.sum_duplicates()
    if not rows.data.all():  # code that reads the pattern takes every stored entry for nonzero
        rows = rows.copy()
        rows.eliminate_zeros()
    return Csr(
        np.ascontiguousarray(rows.indptr, dtype=np.int64),
        np.ascontiguousarray(rows.indices, dtype=np.int32),
        np.ascontiguousarray(rows.data, dtype=np.float64),
        int(rows.shape[1]),
    )


def as_matrix(value: Any, name: str, advice: str) -> Floats | Csr:
    matrix = as_numbers(value, name)
    if len(matrix.shape) != 2:
        raise ValueError(f"{name} must be two-dimensional, but has shape {matrix.shape}; {advice}")
    return matrix


def as_design(X: Any, *, keeps_type: bool = False) -> Floats | Csr:
    """With ``keeps_type``, a large array or pandas frame of one narrow type is not converted.

    The caller must then compute with it only through the core or ``_csr.product``, or convert the
    parts that it reads.
    """
    if type(X) is np.ndarray and X.dtype is _FLOAT64 and X.ndim == 2:
        return X
    if keeps_type and math.prod(getattr(X, "shape", ())) >= _LEAST_NARROW_ENTRIES:
        dtypes = set(X.dtypes) if frames.is_instance(X, "pandas", "DataFrame") else set()
        if isinstance(X, np.ndarray):
            check_unmasked(X, "X")
            dtypes = {X.dtype}
        if len(dtypes) == 1 and dtypes <= _NARROW_TYPES and X.ndim == 2:
            return np.asarray(X)
    return as_matrix(X, "X", "reshape one column to (n, 1), or one row to (1, p)")


def as_vector(value: Any, name: str, *, allow_scalar: bool = False) -> Floats:
    """One-dimensional; a single column is accepted too."""
    vector = as_numbers(value, name)
    if isinstance(vector, Csr):
        raise TypeError(f"{name} must be a dense vector, not a sparse matrix")
    if vector.ndim == 1 or (allow_scalar and vector.ndim == 0):
        return vector
    if vector.shape[1:] == (1,):
        return vector[:, 0]
    raise ValueError(f"{name} must be one-dimensional, but has shape {vector.shape}")


def as_number(value: Any, name: str) -> float:
    if isinstance(value, (float, int)):
        return float(value)
    array = np.asarray(value)
    if array.ndim or array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be one real number, not {value!r}")
    return float(array)


def as_nonnegative(value: Any, name: str) -> float:
    """Infinity is allowed."""
    number = as_number(value, name)
    if not number >= 0:
        raise ValueError(f"{name} must not be negative or NaN, but is {number}")
    return number


def as_level(value: Any, name: str) -> float:
    level = as_number(value, name)
    if not 0 < level < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, but is {level}")
    if not _LEAST_LEVEL <= level <= 1 - _LEAST_LEVEL:
        raise ValueError(f"{name} must be at least 1e-10 away from 0 and from 1, but is {level}")
    return level


def as_levels(values: Any, name: str) -> Floats:
    levels = as_vector(values, name, allow_scalar=True).reshape(-1)
    return np.array([as_level(level, name) for level in levels.tolist()])


def as_count(value: Any, name: str, least: int, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, but is {value}")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}, but is {value:,}")
    return int(value)


def as_generator(random_state: Any) -> np.random.Generator:
    """From a seed, a generator or a ``RandomState``, which NumPy itself takes only from 2.2."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.Generator(random_state._bit_generator)
    return np.random.default_rng(random_state)


def as_flag(value: Any, name: str) -> bool:
    if value is True or value is False or isinstance(value, np.bool_):
        return bool(value)
    raise TypeError(f"{name} must be True or False, not {value!r}")


def check_finite(numbers: Floats | Csr, name: str, labels: Labels | None = None) -> None:
    """``labels`` are those of a vector's entries, or of a matrix's columns."""
    if isinstance(numbers, np.ndarray) and numbers.dtype.kind in "biu":
        return
    finite = np.isfinite(numbers.data if isinstance(numbers, Csr) else numbers)
    if finite.all():
        return
    place = np.argwhere(~finite)[0].tolist()
    if isinstance(numbers, Csr):
        place = [int(numbers.entry_rows()[place[0]]), int(numbers.indices[place[0]])]
    where = f" at {place}" if place else ""
    if labels and place:
        where += f", {'in column' if place[1:] else 'labelled'} {labels[place[-1]]!r}"
    raise ValueError(f"{name} contains NaN or infinity{where}") from None


def read_only(array: _Array) -> _Array:
    array.setflags(write=False)
    return array


def read_only_sparse(matrix: csr_array[np.float64]) -> csr_array[np.float64]:
    for array in (matrix.indptr, matrix.indices, matrix.data):
        array.setflags(write=False)
    return matrix
