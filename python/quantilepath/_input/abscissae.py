"""The x of a trend, which may hold numbers, dates or durations."""

from __future__ import annotations

import datetime
from typing import Any, TypeAlias

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .arrays import as_vector, check_finite, check_unmasked
from .frames import is_missing

# float64, datetime64 or timedelta64
Abscissae: TypeAlias = np.ndarray[Any, Any]

_SECONDS_IN = {"D": 86400, "h": 3600, "m": 60, "s": 1}
_ATTOSECONDS_IN = {unit: 1000**k for k, unit in enumerate(("as", "fs", "ps", "ns", "us", "ms"))}
_SECOND = 10**18  # in attoseconds, NumPy's finest unit

# Two ways to compute one number differ by a few units in its last place or, where terms cancel
# or add up, by a share of the spread of x.
_LAST_PLACES = 3
_SHARE_OF_SPREAD = {np.float64: 1e-14, np.float32: 3e-7}
_NEVER_ROUNDING = 1e-6  # of the largest x; it is more than either of those
# Points are one only if all others are this many times further away than they are apart.
_ISOLATION = 100


def as_abscissae(x: Any, name: str) -> Abscissae:
    """A copy as a vector. Dates with a time zone become UTC, and periods their start."""
    check_unmasked(x, name)
    values = np.atleast_1d(np.asarray(x))
    if isinstance(x, (list, tuple)) and values.dtype.kind in "Mm":
        values = np.array(x, dtype=object)  # NumPy lets dates overflow in their finest unit
    if values.dtype == object and any(map(_is_time, values.flat)):
        values = _times(values.ravel(), name).reshape(values.shape)
    if values.dtype.kind not in "Mm":
        values = as_vector(x, name, allow_scalar=True).flatten()
        check_finite(values, name)
        return values
    as_vector(np.empty(values.shape), name)
    if np.isnat(values).any():
        raise ValueError(f"{name} has a missing date at [{np.argmax(np.isnat(values))}]")
    unit, kind = np.datetime_data(values.dtype)[0], values.dtype.kind
    if kind == "m" and unit in ("Y", "M"):
        raise TypeError(f"{name} holds months or years, which differ in length; pass dates or days")
    is_fixed = unit in _SECONDS_IN or unit in _ATTOSECONDS_IN
    return values.ravel().astype(values.dtype if is_fixed else f"{kind}8[D]")


def _is_time(value: Any) -> bool:
    kinds = datetime.date, datetime.timedelta, np.datetime64, np.timedelta64
    return isinstance(value, kinds) or hasattr(value, "to_timestamp")


def _times(objects: np.ndarray[Any, Any], name: str) -> Abscissae:
    """Dates or durations of any classes, in the finest of their units."""
    times = []
    for place, value in enumerate(objects):
        if is_missing(value):
            raise ValueError(f"{name} has a missing date at [{place}]")
        if not _is_time(value):
            raise TypeError(f"{name} mixes dates with other values, such as {value!r}")
        times.append(_as_time(value))
    dtypes = {time.dtype for time in times}
    if len({dtype.kind for dtype in dtypes}) > 1:
        raise TypeError(f"{name} mixes dates with durations")
    finest = np.result_type(*dtypes)
    for dtype in dtypes - {finest}:
        coarse = np.array([time for time in times if time.dtype == dtype])
        if len(lost := coarse[coarse.astype(finest).astype(dtype) != coarse]):
            raise ValueError(f"{name} holds {lost[0]}, beyond the range of its others' {finest}")
    return np.array(times, dtype=finest)


def _as_time(value: Any) -> Any:
    if hasattr(value, "to_timestamp"):
        value = value.to_timestamp()
    # NumPy reads pandas' classes as those of the standard library, which end at microseconds.
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        return value.to_numpy()
    if isinstance(value, (datetime.timedelta, np.timedelta64)):
        return np.timedelta64(value)
    if getattr(value, "tzinfo", None) is not None:
        value = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.datetime64(value)


def distance(start: Abscissae, end: Abscissae) -> Floats:
    """``end - start``, rounded only at the end. Dates and durations, in any units, give days."""
    if end.dtype.kind != start.dtype.kind:
        kinds = {"f": "numbers", "M": "dates", "m": "durations"}
        given, fitted = kinds[end.dtype.kind], kinds[start.dtype.kind]
        raise TypeError(f"x holds {given}, but the trend was fitted to {fitted}")
    if end.dtype.kind == "f":
        return np.asarray(end - start)
    (first, first_rest), (last, last_rest) = _seconds_and_rest(start), _seconds_and_rest(end)
    seconds, rest = last - first, last_rest - first_rest
    # The two parts get one sign, so that their sum cancels no digits.
    borrowed = np.where(seconds * rest < 0, np.sign(rest), 0)
    return np.asarray((seconds + borrowed + (rest - borrowed * _SECOND) / _SECOND) / 86400)


def _seconds_and_rest(times: Abscissae) -> tuple[Floats, Indices]:
    """Whole seconds and attoseconds. Differences in the dates' own unit could overflow."""
    unit, count = np.datetime_data(times.dtype)
    ticks: Any = times.astype(np.int64)
    if unit in _SECONDS_IN:
        return ticks * float(count * _SECONDS_IN[unit]), np.zeros_like(ticks)
    per_second = _SECOND // _ATTOSECONDS_IN[unit]
    seconds, rest = np.divmod(ticks, per_second)
    carried, rest = np.divmod(rest * count, per_second)
    return seconds * float(count) + carried, rest * _ATTOSECONDS_IN[unit]


def axis_of(grid: Abscissae) -> Floats:
    """Numbers as they are; dates and durations as days since the first, rising strictly."""
    if grid.dtype.kind == "f":
        return grid
    # Nanoseconds apart in a span of years, dates would round to one number. Each then takes the
    # next number up; the bits of positive floats count in the order of their values.
    bits, steps = distance(grid[:1], grid).view(np.int64), np.arange(len(grid))
    return np.asarray(np.maximum.accumulate(bits - steps) + steps).view(np.float64)


def points_up_to(grid: Abscissae, x: Abscissae) -> Indices:
    """How many points of the rising ``grid`` lie at or before each x."""
    if grid.dtype == x.dtype:
        return grid.searchsorted(x, "right")
    counts = distance(grid[:1], grid).searchsorted(distance(grid[:1], x), "right")
    # Rounding can only have counted points that lie just after x.
    while (is_after := (counts > 0) & (distance(grid[counts - 1], x) < 0)).any():
        counts -= is_after
    return counts


def distinct_points(x: Abscissae) -> tuple[Abscissae, Indices]:
    """The distinct x, rising, and the place of each x among them.

    Numbers that differ only by rounding are one point, the least of them. Dates and whole numbers
    carry no rounding.
    """
    is_rising = (x[1:] > x[:-1]).all()
    grid, places = (x, np.arange(len(x))) if is_rising else np.unique(x, return_inverse=True)
    if grid.dtype.kind != "f" or len(grid) < 2:
        return grid, places
    if (grid[1:] - grid[:-1]).min() > _NEVER_ROUNDING * max(-grid[0], grid[-1]):
        return grid, places
    is_new = np.r_[True, ~_is_rounding(grid)]
    return grid[is_new], (np.cumsum(is_new) - 1)[places]


def differences_and_ties(size: int, degree: int, x: Floats | None) -> tuple[Csr, Csr | None]:
    """Divided differences over the distinct points of ``x``, and any first differences within them.

    A slope between numbers that differ only by rounding would mean nothing. So each such point is
    represented by its first coefficient, and the caller ties the others to that one.
    """
    if x is None or len(x) != size or len(grid := distinct_points(x)[0]) == size:
        return _csr.differences(size, degree, x), None
    firsts = x.searchsorted(grid)
    ties = _csr.differences(size, 1).take(np.setdiff1d(np.arange(size), firsts) - 1)
    return _csr.differences(len(grid), degree, grid).spread(firsts, size), ties


def _is_rounding(grid: Floats) -> np.ndarray[Any, np.dtype[np.bool_]]:
    """For each step between rising numbers, whether it is no more than their rounding."""
    steps = np.diff(grid)
    if np.abs(grid).max() <= 2.0**53 and (grid == np.rint(grid)).all():
        return np.zeros(len(steps), dtype=bool)
    with np.errstate(over="ignore"):
        precision = np.float32 if (grid.astype(np.float32) == grid).all() else np.float64
    # The outer tenths are left out, so that one far point cannot make all the others close.
    outer = (len(grid) + 6) // 10
    rounding = np.maximum(
        _LAST_PLACES * np.spacing(np.abs(grid).astype(precision)),
        _SHARE_OF_SPREAD[precision] * (grid[-1 - outer] - grid[outer]),
    )
    is_small = steps <= rounding[1:]
    if not is_small.any():
        return np.asarray(is_small)
    # A run of small steps that is long, or that has other points near, is a fine grid.
    first = np.flatnonzero(np.r_[True, ~is_small])
    last = np.r_[first[1:], len(grid)] - 1
    around, width = np.r_[np.inf, steps, np.inf], grid[last] - grid[first]
    is_point = _ISOLATION * width <= np.minimum(around[first], around[last + 1])
    is_point &= width <= 2 * rounding[last]
    return np.asarray(is_small & np.repeat(is_point, last - first + 1)[1:])
