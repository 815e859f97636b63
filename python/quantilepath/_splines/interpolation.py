"""A trend between and beyond the points at which it was fitted."""

from __future__ import annotations

import numpy as np

from .._csr import Floats, Indices
from .._input.abscissae import Abscissae, distance, points_up_to
from .._input.formula_data import Table
from .._input.formula_smooths import SmoothTerm


def trend_at(points: Abscissae, grid: Abscissae, values: Floats, order: int) -> Floats:
    """The last axis of ``values`` runs over ``grid``, and that of the result over ``points``."""
    # The discrete spline: the polynomial through the next grid point and `order` before it.
    first = points_up_to(grid, points) - max(order, 1)
    first = np.clip(first, 0, len(grid) - order - 1)
    trend = np.zeros((*values.shape[:-1], len(points)))
    for node in range(order + 1):
        term = values[..., first + node]
        for other in range(order + 1):
            if other != node:
                root = grid[first + other]
                term *= distance(root, points) / distance(root, grid[first + node])
        trend += term
    return trend


def trend_on_frame(term: SmoothTerm, data: Table, grid: Abscissae, values: Floats) -> Floats:
    """As ``trend_at``, at the term's variable, and NaN in the rows that lack it."""
    series, is_missing = term.values(data, is_new=True)
    trend = np.full((*values.shape[:-1], data.rows), np.nan)
    if not is_missing.all():
        points = term.points(series[~is_missing])
        trend[..., ~is_missing] = trend_at(points, grid, values, term.order)
    return trend


def starts_of_pieces(grid: Abscissae, rows: Indices, order: int) -> Abscissae:
    """Where the knots lie that these rows of the penalty stand for."""
    return grid[rows + max(order, 1)]
