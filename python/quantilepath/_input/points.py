"""Where each column lies on the axis of its trend, so that the core's differences are exact."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._csr import Floats
from .constraints import Concave, Convex
from .design import Design
from .penalties import Trend


def _listed(argument: Any) -> list[Any]:
    return list(argument) if isinstance(argument, (list, tuple)) else [argument]


def trend_points(penalty: Any, constraints: Any, design: Design) -> Floats | None:
    """One number a column, or None for 0, 1, 2, ... Where terms disagree, the first one counts."""
    # First differences are the same over any points.
    terms = [
        term
        for term in _listed(penalty) + _listed(constraints)
        if isinstance(term, (Convex, Concave)) or (isinstance(term, Trend) and term.order > 0)
    ]
    if not terms:
        return None
    points = np.arange(design.columns, dtype=np.float64)
    for term in reversed(terms):
        positions = term._positions(design)
        x = term._matched(positions, design).x
        points[positions] = np.arange(len(positions)) if x is None else x
    return points
