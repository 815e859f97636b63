"""A quantile level for each row."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._csr import Floats
from . import frames
from .arrays import as_vector, check_finite, read_only


class PerRow:
    """As ``tau``, a level for each row, from 0 to 1 inclusive. It is an immutable value.

    A row at level 1 costs ``max(residual, 0)`` and a row at level 0 ``max(-residual, 0)``. So with
    ``y`` of -1 and 1, ``PerRow(y > 0)`` is the hinge loss. A pandas series must have the index of
    the data. With a formula, ``values`` may be the name of a column.
    """

    __slots__ = ("_index", "_values")

    def __init__(self, values: Any) -> None:
        self._index = frames.row_index(values)
        self._values: Floats | str = values if isinstance(values, str) else _checked(values)

    @property
    def values(self) -> Any:
        """The levels as a read-only array, or the name of their column."""
        return self._values

    def _labelled(self) -> Any:
        """The values under their index, if they had one, for a comparison with the data's."""
        if self._index is None:
            return self._values
        import pandas

        return pandas.Series(self._values, self._index)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PerRow):
            return NotImplemented
        return np.array_equal(self._values, other._values)

    def __hash__(self) -> int:
        values = self._values
        return hash(values if isinstance(values, str) else values.tobytes())

    def __repr__(self) -> str:
        values = self._values
        return f"PerRow({repr(values) if isinstance(values, str) else f'<{len(values)} values>'})"

    def __reduce__(self) -> tuple[type[PerRow], tuple[Any]]:
        return PerRow, (self._labelled(),)


def _checked(values: Any) -> Floats:
    levels = as_vector(values, "tau") + 0.0  # a copy, in which -0.0 has become 0.0
    check_finite(levels, "tau")
    if len(outside := np.flatnonzero((levels < 0) | (levels > 1))):
        row = outside[0]
        raise ValueError(f"tau must lie from 0 to 1 in every row, but is {levels[row]} at [{row}]")
    return read_only(levels)
