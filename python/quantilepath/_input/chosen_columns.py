"""The argument ``on``: which columns a penalty or constraint acts on."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from .._csr import Indices
from . import frames
from .arrays import check_unmasked, read_only
from .design import Design
from .labels import Labelled, find_labels, has_integers, matching, vector_and_labels, with_labels


def as_selection(on: Any) -> Any:
    """None, a slice, a mask with or without labels, or a tuple of positions or of names.

    Integers from pandas, as in ``X.columns[:2]``, are kept apart as ``Labelled``: they are labels.
    """
    if isinstance(on, Labelled):
        return Labelled(read_only(np.array(on.values)), on.axes)
    if on is None or isinstance(on, slice):
        return on
    if isinstance(on, Set):
        raise TypeError("on must be ordered: pass a list, not a set")
    check_unmasked(on, "on")
    if (columns := frames.column_labels(on)) is not None:
        return _from_frame(on, columns)
    values, labels = vector_and_labels(on)
    is_pandas = frames.is_instance(on, "pandas", "Index", "Series")
    if hasattr(values, "__array__") and not is_pandas:
        values = np.asarray(values).tolist()
    items = list(values) if isinstance(values, Iterable) and not isinstance(on, str) else [values]
    if all(isinstance(item, str) for item in items):
        return tuple(map(str, items))
    if all(isinstance(item, (bool, np.bool_)) for item in items):
        return with_labels(read_only(np.array(items)), labels)
    if all(isinstance(item, (int, np.integer)) for item in items):
        numbers = tuple(map(int, items))
        return Labelled(read_only(np.array(numbers)), (None,)) if is_pandas else numbers
    if is_pandas and not any(map(frames.is_missing, items)):
        return tuple(map(str, items))
    raise TypeError(f"on must hold either column positions or column names, not {on!r}")


def _from_frame(frame: Any, columns: frames.Labels) -> Any:
    """One row or column of truth values is a mask. Any other frame stands for its columns."""
    if 1 in getattr(frame, "shape", ()) and np.asarray(frame).dtype == bool:
        return with_labels(read_only(np.asarray(frame).flatten()), vector_and_labels(frame)[1])
    return tuple(map(str, columns))


def chosen_positions(on: Any, design: Design) -> Indices:
    positions = np.arange(design.columns)
    if on is None or isinstance(on, slice):
        return positions[on or slice(None)]
    if isinstance(on, Labelled) and on.values.dtype == bool:
        on = on.values[matching(on.axes[0], design.labels(), "the mask on", design.labels_owner())]
    if isinstance(on, np.ndarray):
        if len(on) != design.columns:
            raise ValueError(
                f"the mask on has {len(on)} entries, but there are {design.columns} columns"
            )
        return np.flatnonzero(on)
    chosen = _listed_positions(on, design)
    for position in chosen:
        if not -design.columns <= position < design.columns:
            raise ValueError(f"on holds {position}, but X has {design.columns} columns")
    positions = positions[chosen]
    if len(np.unique(positions)) < len(positions):
        raise ValueError("on holds the same column more than once")
    return positions


def _listed_positions(on: Any, design: Design) -> list[int]:
    if isinstance(on, Labelled):
        labels, numbers = design.labels(), on.values.tolist()
        return find_labels(numbers, labels) if labels and has_integers(labels) else list(numbers)
    if on and isinstance(on[0], str):
        if design.formula:
            return design.formula.positions(on, design.feature_names or ())
        if (labels := design.labels()) is None:
            raise ValueError("on holds names, but X is not a data frame with named columns")
        return find_labels(on, labels)
    names = design.feature_names
    if names is None or not set(map(str, on)) <= set(names):
        return list(on)
    as_labels = find_labels(on, names)
    if as_labels != list(on) and all(-design.columns <= k < design.columns for k in on):
        raise ValueError(
            "on could mean positions or the integer labels of X, which are other columns; pass "
            f"labels as text, as in on={[str(on[0])]}, and positions as on=X.columns[{[on[0]]}]"
        )
    return as_labels
