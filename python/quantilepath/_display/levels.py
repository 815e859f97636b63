"""Figures of fits at many quantile levels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from .._csr import Floats, Indices
from .._input.labels import find_labels
from .drawing import (
    GRID_POINTS,
    add_legend,
    axes_or_new,
    coefficient_lines,
    limit_height,
    named,
    places_to_sample,
    shortened,
)

_MOST_PANELS = 20
_PANEL_INCHES = 2.7, 2.0
_MOST_NAMED_LEVELS = 11
# Beyond these levels a process rests on a few rows and swings widely, so it sets no axis.
_EXTREME_LEVEL = 0.02


def levels_to_sample(edges: Floats, columns: int) -> Floats:
    return places_to_sample(edges, np.linspace(0, 1, GRID_POINTS)[1:-1], columns)


def terms_by_level(
    ax: Axes | None,
    taus: Floats,
    names: list[str],
    values: Floats,
    terms: Any,
    bands: Floats | None = None,
    **style: Any,
) -> Axes:
    """A panel per term, since each has its own unit; on a given ``ax``, a line per term.

    ``bands`` holds a lower and an upper end for each of the values.
    """
    if terms is not None:
        shown = np.array(find_labels([terms] if isinstance(terms, str) else terms, names))
    elif ax is not None:  # the intercept has a scale of its own
        shown = np.arange(int(names[0] == "(intercept)" and len(names) > 1), len(names))
    else:
        shown = np.sort(np.argsort(-np.count_nonzero(values, axis=0), kind="stable")[:_MOST_PANELS])
        if len(names) > _MOST_PANELS and values.any():
            shown = shown[values[:, shown].any(axis=0)]
    if not len(shown):
        raise ValueError("terms must name at least one term")
    if ax is None:
        left_out = len(names) - len(shown) if terms is None else 0
        return _panels(taus, names, values, bands, shown, left_out, **style)
    drawn = len(ax.lines)
    ranks = np.zeros(len(shown)), np.abs(values[:, shown]).mean(axis=0)
    coefficient_lines(
        ax, taus, values[:, shown], lambda js: [names[j] for j in shown[js]], ranks, **style
    )
    if bands is not None:
        limit_height(ax, np.append(values[:, shown], bands[:, shown]))
        colours = {line.get_label(): line.get_color() for line in ax.lines[drawn:]}
        for term in shown:
            _band(ax, taus, bands[:, term], colours.get(names[term], "0.8"))
    ax.set(xlabel="τ", ylabel="coefficient", xlim=(0, 1))
    add_legend(ax)
    return ax


def _band(ax: Axes, taus: Floats, ends: Floats, colour: Any) -> None:
    """An infinite end reaches the edge of the axes. A bar shows a level that has no neighbour."""
    limits = ax.get_ylim()
    lower, upper = np.clip(ends, *limits).T
    ax.fill_between(taus, lower, upper, color=colour, alpha=0.2, lw=0)
    ax.vlines(taus, lower, upper, color=colour, alpha=0.3 if len(taus) > 1 else 1.0, lw=0.8)
    ax.set_ylim(limits)


def _panels(
    taus: Floats,
    names: list[str],
    values: Floats,
    bands: Floats | None,
    shown: Indices,
    left_out: int,
    **style: Any,
) -> Axes:
    from matplotlib import pyplot

    columns = math.ceil(math.sqrt(len(shown)))
    rows = math.ceil(len(shown) / columns)
    size = np.maximum(np.multiply(_PANEL_INCHES, (columns, rows)), (5.0, 3.2))
    figure = pyplot.figure(figsize=tuple(size), layout="constrained")
    is_inner = (np.abs(taus - 0.5) <= 0.5 - _EXTREME_LEVEL) | ("marker" in style)
    for place, term in enumerate(shown, 1):
        panel = figure.add_subplot(rows, columns, place, xlim=(0, 1))
        (line,) = panel.plot(taus, values[:, term], label=names[term], **style)
        if bands is None:
            limit_height(panel, values[is_inner, term])
        else:
            limit_height(panel, np.append(values[:, term], bands[:, term]))
            _band(panel, taus, bands[:, term], line.get_color())
        if panel.get_ylim()[0] < 0 < panel.get_ylim()[1]:
            panel.axhline(0, color="0.7", lw=0.7, zorder=1)
        panel.set_title(shortened(names[term]), fontsize="medium", parse_math=False, usetex=False)
        panel.set_xlabel("τ" if place > len(shown) - columns else "")
    figure.supylabel("coefficient", fontsize="medium")
    if left_out:
        which = "terms that are zero at least as often" if bands is None else "more terms"
        note = f"{left_out:,} {which} are not shown"
        figure.suptitle(note, fontsize="medium")
    return figure.axes[0]


def curves_by_level(
    ax: Axes | None, taus: Floats, points: Floats | None, curves: Floats, **style: Any
) -> Axes:
    """A curve per level, for rising ``taus``. ``points`` is their x, by default the position."""
    ax = axes_or_new(ax)
    x = np.arange(curves.shape[1]) if points is None else points
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(taus)))
    is_named = np.linspace(0, len(taus) - 1, _MOST_NAMED_LEVELS).round()
    for level in reversed(range(len(taus))):  # so that the legend is in the order of the curves
        name = named(f"τ = {taus[level]:g}") if level in is_named else {}
        ax.plot(x, curves[level], color=colours[level], lw=1.6, **name, **style)
    ax.set(xlabel="x", ylabel="fitted quantile")
    add_legend(ax)
    return ax
