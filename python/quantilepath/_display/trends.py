"""Trends at one or several levels over their data, alone or as the panels of an additive model."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from .._csr import Floats
from .drawing import add_legend, axes_or_new, limit_height, shortened
from .levels import curves_by_level
from .plots import data_under_curves

_PANEL_INCHES = 3.6, 3.0
_LEGEND_INCHES = 1.0
_HIDDEN = 0.003  # the share of the points that may lie above a panel, and below it
_USERS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


class Curves(NamedTuple):
    taus: Floats
    grid: np.ndarray[Any, Any]
    values: Floats  # a row for each level
    order: int
    points: tuple[np.ndarray[Any, Any], Floats]


def trends_over_data(ax: Axes | None, curves: Curves, data: bool) -> Axes:
    ax, rising = axes_or_new(ax), np.argsort(curves.taus)
    grid = data_under_curves(ax, curves.points, curves.grid, data)
    label = ax.get_xlabel()
    style = "steps-post" if curves.order == 0 else "default"
    curves_by_level(ax, curves.taus[rising], grid, curves.values[rising], drawstyle=style)
    ax.set_xlabel(label)
    return ax


def name_axes(ax: Axes, variable: str, response: str) -> None:
    """The x axis keeps the unit that durations give it."""
    unit = " (days)" if ax.get_xlabel() == "days" else ""
    ax.set_xlabel(shortened(variable) + unit, **_USERS_TEXT)
    ax.set_ylabel(shortened(response.strip()), **_USERS_TEXT)


def trend_panels(
    ax: Axes | None, panels: list[tuple[str, Curves]], response: str, data: bool
) -> Axes:
    """Each panel has the name of its variable. They share the scale of the response."""
    columns = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    if ax is None and len(panels) > 1:
        from matplotlib import pyplot

        rows = math.ceil(len(panels) / columns)
        size = _PANEL_INCHES[0] * columns + _LEGEND_INCHES, _PANEL_INCHES[1] * rows
        figure = pyplot.figure(figsize=size, layout="constrained")
        axes = [figure.add_subplot(rows, columns, 1)]
        axes += (
            figure.add_subplot(rows, columns, k + 1, sharey=axes[0]) for k in range(1, len(panels))
        )
    else:
        axes = [axes_or_new(ax)]
    for place, (panel, (name, curves)) in enumerate(zip(axes, panels, strict=True)):
        trends_over_data(panel, curves, data)
        name_axes(panel, name, "" if place % columns else response)
        if legend := panel.get_legend():
            legend.remove()
    # A few outliers would flatten every curve.
    extents = [np.quantile(c.points[1], [_HIDDEN, 1 - _HIDDEN]) for _, c in panels if data]
    limit_height(axes[0], np.concatenate([*extents, *(c.values.ravel() for _, c in panels)]))
    add_legend(axes[columns - 1])
    return axes[0]
