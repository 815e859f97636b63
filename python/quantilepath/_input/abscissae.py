"""The x of a trend, which may hold numbers, dates or durations."""

from __future__ import annotations

import datetime
from typing import Any, TypeAlias

import numpy as np

from .._csr import Floats
from .arrays import as_vector, check_finite

# float64, datetime64 or timedelta64
Abscissae: TypeAlias = np.ndarray[Any, Any]


def as_abscissae(x: Any, name: str) -> Abscissae:
    """A copy as a vector. Dates with a time zone become UTC, and periods their start."""
    values = np.atleast_1d(np.asarray(x))
    if values.dtype == object and any(map(_is_time, values.flat)):
        values = np.array([_as_time(value, name) for value in values.flat]).reshape(values.shape)
    if values.dtype.kind not in "Mm":
        values = as_vector(x, name, allow_scalar=True).flatten()
        check_finite(values, name)
        return values
    as_vector(np.empty(values.shape), name)
    if np.isnat(values).any():
        raise ValueError(f"{name} has a missing date at [{np.argmax(np.isnat(values))}]")
    # Months and years differ in length, so they are counted in days.
    return values.ravel().astype(np.promote_types(values.dtype, f"{values.dtype.kind}8[D]"))


def _is_time(value: Any) -> bool:
    kinds = datetime.date, datetime.timedelta, np.datetime64, np.timedelta64
    return isinstance(value, kinds) or hasattr(value, "to_timestamp")


def _as_time(value: Any, name: str) -> Any:
    if value is None or value != value:
        return np.datetime64("NaT", "us")
    if not _is_time(value):
        raise TypeError(f"{name} mixes dates with other values, such as {value!r}")
    if isinstance(value, (datetime.timedelta, np.timedelta64)):
        return np.timedelta64(value)
    if hasattr(value, "to_timestamp"):
        value = value.to_timestamp()
    if getattr(value, "tzinfo", None) is not None:
        value = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.datetime64(value)


def on_axis_of(grid: Abscissae, x: Abscissae) -> Floats:
    """Numbers as they are; dates and durations as days since the first of ``grid``."""
    if x.dtype.kind != grid.dtype.kind:
        kinds = {"f": "numbers", "M": "dates", "m": "durations"}
        raise TypeError(
            f"x holds {kinds[x.dtype.kind]}, but the trend was fitted to {kinds[grid.dtype.kind]}"
        )
    return x if x.dtype.kind == "f" else (x - grid[0]) / np.timedelta64(1, "D")
