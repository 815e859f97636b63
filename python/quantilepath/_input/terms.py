"""What named penalties and constraints share: value semantics, ``on=`` and parameter checks."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from .._csr import Csr, Floats, Indices
from .arrays import as_vector, check_finite, read_only
from .chosen_columns import as_selection, chosen_positions
from .design import Design
from .frames import Labels, is_sparse
from .labels import Labelled, as_text, is_numbering, matching, vector_and_labels, with_labels

_Term = TypeVar("_Term", bound="Term")
_LONGEST_PRINTED = 8


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """An immutable value that acts on the columns ``on``, in that order; by default on all."""

    on: Any = field(default=None, kw_only=True)
    # The parameters whose last axis runs over the chosen columns.
    _per_column: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, value in {"on": as_selection(self.on), **self._checked()}.items():
            object.__setattr__(self, name, value)

    def _checked(self) -> dict[str, Any]:
        """The parameters in their stored form, which shares no memory with the user's."""
        return {}

    def _positions(self, design: Design) -> Indices:
        return chosen_positions(self.on, design)

    def _matched(self: _Term, positions: Indices, design: Design) -> _Term:
        """The same term with plain arrays for labelled ones, in the order of the chosen columns."""
        labelled = {k: v for k, v in vars(self).items() if isinstance(v, Labelled) and k != "on"}
        if not labelled:
            return self
        changes = {name: value.values for name, value in labelled.items()}
        given = {name: labelled[name].axes[-1] for name in self._per_column if name in labelled}
        wanted, chosen = design.labels(), None if self.on is None else positions.tolist()
        by_position = {}
        for name, labels in given.items():
            order = matching(labels, wanted, name, design.labels_owner(), chosen)
            if isinstance(order, slice):
                by_position[name] = labels
            values = changes[name]
            changes[name] = values[order] if values.ndim == 1 else values[:, order]
        if wanted is None or is_numbering(wanted):
            _check_same_labels(by_position)
        return replace(self, **changes)

    def _difference_entries(self, size: int) -> int:
        """About how many entries its rows of differences hold, over ``size`` columns."""
        return 0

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
            if not _is_default(value := getattr(self, item.name), item.default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __getstate__(self) -> dict[str, Any]:
        # A dictionary stands for labelled values, so that no pickle names a private class.
        return {k: vars(v) if isinstance(v, Labelled) else v for k, v in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({k: Labelled(**v) if type(v) is dict else v for k, v in state.items()})
        # Copies of arrays come back writeable.
        self.__post_init__()


def _check_same_labels(given: dict[str, Labels | None]) -> None:
    """Without names in X, values pair by position, which is wrong if their own labels disagree."""
    named = {as_text(labels) for labels in given.values() if labels and not is_numbering(labels)}
    if len(named) > 1:
        raise ValueError(
            f"the labels of {' and '.join(given)} differ, and X has no names to match them to"
        )


def _hashable(value: Any) -> Hashable:
    if isinstance(value, Labelled):
        return _hashable(value.values), value.axes
    if is_sparse(value):
        return value.shape, *map(_hashable, (value.indptr, value.indices, value.data))
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return tuple(value.tolist())
    if isinstance(value, np.ndarray):
        return value.shape, (value + 0.0).tobytes()  # the sum turns -0.0 into 0.0
    return (repr(value),) if isinstance(value, slice) else value


def _is_default(value: Any, default: Any) -> bool:
    """Every default is None, a flag or a number."""
    return isinstance(value, (type(None), int, float)) and value == default


def _printed(value: Any) -> str:
    if type(value) in (bool, int, float):
        return repr(value)
    if isinstance(value, Labelled):
        labels, value = value.axes[-1], value.values
        if labels and value.ndim == 1 and len(set(labels)) == len(value) <= _LONGEST_PRINTED:
            return repr(dict(zip(labels, value.tolist(), strict=True)))
    if is_sparse(value) or np.size(value) > _LONGEST_PRINTED:
        return f"<{' x '.join(map(str, np.shape(value)))} values>"
    return repr(np.asarray(value).tolist())


def stored_values(value: Any, name: str, *, allow_infinite: bool = False) -> Any:
    """One number, or a read-only copy of a vector with any labels."""
    value, labels = vector_and_labels(value)
    values = as_vector(value, name, allow_scalar=True)
    if not allow_infinite:
        check_finite(values, name, labels)
    elif len(missing := np.flatnonzero(np.isnan(values))):
        where = f", labelled {labels[missing[0]]!r}" if labels else ""
        raise ValueError(f"{name} contains NaN{where}")
    return with_labels(read_only(values.copy()), labels) if values.ndim else float(values)


def stored_per_row(values: Any, rows: Labels | None, name: str, other: str) -> Any:
    """Stored values, put into the order of the labelled rows of another parameter."""
    if not isinstance(values, Labelled):
        return values
    order = matching(values.axes[0], rows, name, other)
    labels = values.axes[0] if isinstance(order, slice) else rows
    return Labelled(read_only(values.values[order]), (labels,))


def stored_abscissae(x: Any) -> Any:
    if x is None:
        return None
    values = stored_values(x, "x")
    if isinstance(values, Labelled):  # it has to rise once it is in the order of the columns
        return values
    values = np.atleast_1d(values)
    if len(falls := np.flatnonzero(np.diff(values) <= 0)):
        raise ValueError(f"x must rise strictly, but x[{falls[0] + 1}] <= x[{falls[0]}]")
    return values


def one_each(values: float | Floats, count: int, name: str, things: str) -> Floats:
    if not isinstance(values, float) and np.ndim(values) and np.size(values) != count:
        raise ValueError(f"{name} has {np.size(values)} entries, but there are {count} {things}")
    return np.full(count, values)


@contextmanager
def blaming(argument: str, term: object) -> Iterator[None]:
    """Say which penalty or constraint a mismatch with the data belongs to."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{argument} {term!r}: {error}") from None
