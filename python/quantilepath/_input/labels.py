"""The one rule by which labelled values find their columns or rows.

Where both sides have labels, they are matched by label. Where one side has none, they pair by
position. pandas' default numbering 0, 1, 2, ... counts as labels beside other integer labels, and
as none beside names.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._text import listing
from . import frames
from .frames import Labels


@dataclass(frozen=True, eq=False)
class Labelled:
    """A dense or sparse array, with the labels along each axis that has some."""

    values: Any
    axes: tuple[Labels | None, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self.values, dtype=dtype)


def plain(value: Any) -> Any:
    return value.values if isinstance(value, Labelled) else value


def with_labels(values: Any, *axes: Labels | None) -> Any:
    return values if all(labels is None for labels in axes) else Labelled(values, axes)


def vector_and_labels(value: Any) -> tuple[Any, Labels | None]:
    """Splits a series, a mapping, or a frame of one column or one row."""
    if isinstance(value, (np.ndarray, list, tuple, float, int)):
        return value, None
    if isinstance(value, Labelled):
        return value.values, value.axes[-1]
    if _is_mapping(value):
        return list(value.values()), tuple(map(str, value))
    columns, index = frames.column_labels(value), frames.row_index(value)
    rows = None if index is None else frames.index_labels(index)
    is_row = columns is not None and tuple(getattr(value, "shape", ()))[:1] == (1,)
    if is_row and (len(columns or ()) > 1 or rows is None or is_numbering(rows)):
        return np.asarray(frames.to_numbers(value, "a frame of one row")).ravel(), columns
    return value, rows


def matrix_and_labels(value: Any, name: str) -> tuple[Any, Labels | None, Labels | None]:
    """Also gives the labels of the rows and the columns. A labelled vector is one row."""
    if isinstance(value, Labelled):
        return value.values, value.axes[0], value.axes[-1]
    if isinstance(value, (list, tuple)) and any(map(_is_labelled_vector, value)):
        rows = list(map(vector_and_labels, value))
        first = next(labels for _, labels in rows if labels is not None)
        orders = [matching(labels, first, f"a row of {name}", "the others") for _, labels in rows]
        pairs = zip(rows, orders, strict=True)
        return [np.asarray(row)[order] for (row, _), order in pairs], None, first
    if _is_labelled_vector(value):
        row, columns = vector_and_labels(value)
        return row, None, columns
    index = frames.row_index(value)
    return value, None if index is None else frames.index_labels(index), frames.column_labels(value)


def _is_labelled_vector(value: Any) -> bool:
    return _is_mapping(value) or frames.is_instance(value, "pandas", "Series")


def _is_mapping(value: Any) -> bool:
    return isinstance(value, Mapping) and not frames.is_sparse(value)  # SciPy's DOK is a dict


def is_numbering(labels: Labels) -> bool:
    """Whether the labels are 0, 1, 2, ..., in order."""
    if isinstance(labels, range):
        return labels == range(len(labels))
    return bool(labels) and all(label == str(position) for position, label in enumerate(labels))


def has_integers(labels: Labels) -> bool:
    return isinstance(labels, range) or any(text.lstrip("-").isdecimal() for text in labels)


def as_text(labels: Labels) -> tuple[str, ...]:
    return tuple(map(str, labels)) if isinstance(labels, range) else labels


def _is_unnamed(first: Labels, second: Labels) -> bool:
    """Whether one side has only the default numbering, and the other names."""
    return (is_numbering(first) and not has_integers(second)) or (
        is_numbering(second) and not has_integers(first)
    )


def _are_same(first: Labels, second: Labels) -> bool:
    return first == second or (len(first) == len(second) and as_text(first) == as_text(second))


def find_labels(
    wanted: Iterable[Any], labels: Sequence[Any], owner: str = "X", things: str = "columns"
) -> list[int]:
    """The position of each wanted label, which must be there exactly once."""
    names, wanted = list(map(str, labels)), list(map(str, wanted))
    counts = Counter(names)
    for name in wanted:
        if counts[name] != 1:
            raise ValueError(f"{owner} has {counts[name] or 'no'} {things} named {name!r}")
    positions = {name: position for position, name in enumerate(names)}
    return [positions[name] for name in wanted]


def select_columns(frame: Any, wanted: Labels | None) -> Any:
    """A frame's columns in the wanted order, without any others."""
    labels = None if wanted is None else frames.column_labels(frame)
    if labels is None or wanted is None or _are_same(labels, wanted) or _is_unnamed(labels, wanted):
        return frame
    if is_numbering(labels) and is_numbering(wanted):
        return frame  # a further column may stand anywhere, so the wrong width is to be refused
    return frames.take_columns(frame, find_labels(wanted, labels))


def matching(
    given: Labels | None,
    wanted: Labels | None,
    name: str,
    other: str,
    chosen: Sequence[int] | None = None,
) -> list[int] | slice:
    """The index that puts values with the ``given`` labels into the order of ``wanted``.

    With ``chosen``, only those positions of ``wanted`` need a value, and only they get one.
    """
    if given is None or wanted is None:
        return slice(None)
    needed = wanted if chosen is None else tuple(str(wanted[position]) for position in chosen)
    if _is_unnamed(given, wanted) or _are_same(given, needed):
        return slice(None)
    names, known = as_text(given), as_text(wanted)
    faults = [
        f"{fault} {listing('label', list(map(repr, labels)))}"
        for fault, labels in (
            ("lacks", _absent(as_text(needed), names)),
            ("has the unknown", _absent(names, known)),
        )
        if labels
    ]
    if faults:
        raise ValueError(
            f"the labels of {name} differ from those of {other}: it {' and '.join(faults)}; "
            "relabel it, or pass a plain array to pair by position"
        )
    find_labels(needed, wanted, other, "entries")  # a repeated label has no one place
    return find_labels(needed, given, name, "entries")


def _absent(labels: Iterable[str], among: Iterable[str]) -> list[str]:
    present = set(among)
    return [label for label in labels if label not in present]
