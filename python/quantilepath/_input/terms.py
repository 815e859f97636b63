"""What named penalties and constraints share: value semantics, ``on=`` and parameter checks."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from .._csr import Csr, Floats, Indices
from . import frames
from .arrays import as_vector, check_finite, is_sparse, read_only
from .design import Design

_LONGEST_PRINTED = 8


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """An immutable value that acts on the columns ``on``, in that order; by default on all."""

    on: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for name, value in {"on": _as_selection(self.on), **self._checked()}.items():
            object.__setattr__(self, name, value)

    def _checked(self) -> dict[str, Any]:
        """The parameters in their stored form, which shares no memory with the user's."""
        return {}

    def _positions(self, design: Design) -> Indices:
        positions = np.arange(design.columns)
        if self.on is None or isinstance(self.on, slice):
            return positions[self.on or slice(None)]
        if isinstance(self.on, np.ndarray):
            return np.flatnonzero(one_each(self.on, design.columns, "the mask on", "columns"))
        chosen = self.on
        if chosen and isinstance(chosen[0], str):
            if design.feature_names is None:
                raise ValueError("on holds names, but X is not a data frame with named columns")
            chosen = frames.find_columns(chosen, design.feature_names)
        for position in chosen:
            if not -design.columns <= position < design.columns:
                raise ValueError(f"on holds {position}, but X has {design.columns} columns")
        positions = positions[list(chosen)]
        if len(np.unique(positions)) < len(positions):
            raise ValueError("on holds the same column more than once")
        return positions

    def _widen(self, rows: Csr, positions: Indices, design: Design) -> Csr:
        """Rows over the chosen columns, as rows over all of them."""
        return rows if self.on is None else rows.spread(positions, design.columns)

    def _key(self) -> Hashable:
        return type(self), *(_hashable(getattr(self, item.name)) for item in fields(self))

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Term) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        shown = [
            f"{item.name}={_printed(value)}"
            for item in sorted(fields(self), key=lambda item: item.name == "on")
            if np.ndim(value := getattr(self, item.name)) or _hashable(value) != item.default
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Copies of arrays come back writeable.
        vars(self).update(state)
        self.__post_init__()


def _hashable(value: Any) -> Hashable:
    if is_sparse(value):
        return value.shape, *map(_hashable, (value.indptr, value.indices, value.data))
    if isinstance(value, np.ndarray):
        return value.shape, (value + 0.0).tobytes()  # the sum turns -0.0 into 0.0
    return (repr(value),) if isinstance(value, slice) else value


def _printed(value: Any) -> str:
    if is_sparse(value) or np.size(value) > _LONGEST_PRINTED:
        return f"<{' x '.join(map(str, np.shape(value)))} values>"
    return repr(np.asarray(value).tolist())


def _as_selection(on: Any) -> Any:
    """None, a slice, a boolean mask, or a tuple of positions or of names."""
    if on is None or isinstance(on, slice):
        return on
    if isinstance(on, Set):
        raise TypeError("on must be ordered: pass a list, not a set")
    items = list(on) if isinstance(on, Iterable) and not isinstance(on, str) else [on]
    if all(isinstance(item, str) for item in items):
        return tuple(map(str, items))
    if all(isinstance(item, (bool, np.bool_)) for item in items):
        return read_only(np.array(items))
    if all(isinstance(item, (int, np.integer)) for item in items):
        return tuple(map(int, items))
    raise TypeError(f"on must hold either column positions or column names, not {on!r}")


def stored_values(value: Any, name: str, *, allow_infinite: bool = False) -> float | Floats:
    """One number, or a read-only copy of a vector."""
    values = as_vector(value, name, allow_scalar=True)
    if not allow_infinite:
        check_finite(values, name)
    elif np.isnan(values).any():
        raise ValueError(f"{name} contains NaN")
    return read_only(values.copy()) if values.ndim else float(values)


def stored_abscissae(x: Any) -> Floats | None:
    if x is None:
        return None
    values = np.atleast_1d(stored_values(x, "x"))
    if len(falls := np.flatnonzero(np.diff(values) <= 0)):
        raise ValueError(f"x must rise strictly, but x[{falls[0] + 1}] <= x[{falls[0]}]")
    return values


def one_each(values: float | Floats, count: int, name: str, things: str) -> Floats:
    if np.ndim(values) and np.size(values) != count:
        raise ValueError(f"{name} has {np.size(values)} entries, but there are {count} {things}")
    return np.full(count, values)


@contextmanager
def blaming(argument: str, term: object) -> Iterator[None]:
    """Say which penalty or constraint a mismatch with the data belongs to."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{argument} {term!r}: {error}") from None
