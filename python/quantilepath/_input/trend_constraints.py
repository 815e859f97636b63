"""The constraints of ``fit_trend``, which act on the trend at the distinct x."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from .._csr import Floats, Indices
from . import frames
from .constraints import Concave, Constraint, Convex
from .design import Design
from .frames import Labels
from .labels import Labelled, has_integers, is_numbering
from .terms import blaming


class Points(NamedTuple):
    """The distinct x, rising, and where they came from."""

    axis: Floats
    rows: Indices  # those of the data that count, sorted by x
    places: Indices  # the point of each of those rows
    x: Any  # as the user gave it
    index: Any  # the pandas index of the data, or None

    def labels_for(self, given: Labels) -> Labels | None:
        """Labelled values name rows of the data, or else values of x."""
        firsts = self.rows[np.flatnonzero(np.diff(self.places, prepend=-1))]
        if self.index is not None and len(firsts) == len(self.rows):
            is_unnamed = is_numbering(frames.index_labels(self.index)) and not has_integers(given)
            if not is_unnamed:
                return frames.index_labels(self.index[firsts])
        return None if is_numbering(given) else frames.labels_at(self.x, firsts)


def constraints_over(points: Points, constraints: Any) -> Any:
    """The constraints in the order of the points, and with their x where they need one."""
    if isinstance(constraints, (list, tuple)):
        return [constraints_over(points, constraint) for constraint in constraints]
    if not isinstance(constraints, Constraint):
        return constraints
    values = (getattr(constraints, name) for name in (*constraints._per_column, "on"))
    given = next((v.axes[-1] for v in values if isinstance(v, Labelled) and v.axes[-1]), None)
    size = len(points.axis)
    design = Design(None, size, size, None, None, given and points.labels_for(given))
    with blaming("constraints", constraints):
        positions = constraints._positions(design)
        matched = constraints._matched(positions, design)
    if given and matched.on is not None:
        matched = dataclasses.replace(matched, on=positions)
    if isinstance(matched, (Convex, Concave)) and matched.x is None:
        matched = dataclasses.replace(matched, x=points.axis[positions])
    return matched
