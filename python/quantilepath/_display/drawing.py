"""What the figures share. Their work is bounded by what a figure can show."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._csr import Floats, Indices

Labels = Callable[[Indices], list[str]]

GRID_POINTS = 600
_MOST_BREAKPOINTS = 2_000
_MOST_SAMPLED_ENTRIES = 10_000_000
_MOST_LINES = 200
_COLOURS = 10  # the length of matplotlib's default colour cycle
_MOST_NAMES = 2 * _COLOURS
_LONGEST_LABEL = 30
_MOST_LEGEND_ENTRIES_INSIDE = 4


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def add_legend(ax: Axes) -> None:
    """Names are the user's, so a dollar sign or a leading underscore is only a character."""
    items = [item for item in (*ax.lines, *ax.collections) if item.get_gid() == "named"]
    labels = [shortened(str(item.get_label())) for item in items]
    # A long legend would hide lines, but only a layout engine can make room for it at the side.
    figure = ax.get_figure(root=True)
    if len(items) > _MOST_LEGEND_ENTRIES_INSIDE and figure and figure.get_layout_engine():
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    else:
        place = {"loc": "best"}
    legend = ax.legend(items, labels, fontsize="small", **place)
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)


def named(label: str) -> dict[str, Any]:
    return {"label": label, "gid": "named"}


def places_to_sample(breakpoints: Floats, grid: Floats, columns: int) -> Floats:
    """Rising places to sample: the grid, and every breakpoint if they are few enough to see."""
    affordable = max(_MOST_SAMPLED_ENTRIES // max(columns, 1), 20)
    if len(breakpoints) <= min(_MOST_BREAKPOINTS, affordable - len(grid)):
        return np.union1d(grid, breakpoints[(breakpoints > grid[0]) & (breakpoints < grid[-1])])
    return grid[np.linspace(0, len(grid) - 1, min(len(grid), affordable)).astype(np.int64)]


def coefficient_lines(
    ax: Axes, x: Floats, coef: Floats, labels: Labels, ranks: tuple[Floats, Floats], **style: Any
) -> None:
    """The foremost columns get a colour and a name, and the next ones are grey.

    ``ranks`` holds their sizes in the chosen fit, and the sizes that order the columns it lacks.
    """
    chosen, sizes = np.abs(ranks)
    order = np.lexsort((-sizes, -chosen))
    kept = np.count_nonzero(chosen)
    # Where names would run out, they go to the chosen columns alone.
    count = len(order) if len(order) <= _COLOURS else min(kept, _MOST_NAMES) or _COLOURS
    for rank, label in enumerate(labels(order[:count])):
        dashes = "-" if rank < _COLOURS else (0, (4, 1.5))
        ax.plot(x, coef[:, order[rank]], lw=1.4, linestyle=dashes, **style, **named(label))
    rest = order[count:]
    also_chosen, others = rest[chosen[rest] > 0], rest[(chosen[rest] == 0) & (sizes[rest] > 0)]
    room = _MOST_LINES
    for columns, grey, words in (also_chosen, "0.45", "more chosen"), (others, "0.8", "others"):
        if len(shown := columns[:room]):
            lines = ax.plot(x, coef[:, shown], color=grey, lw=0.6, zorder=2 - float(grey), **style)
            share = f"{len(shown)} of " if len(shown) < len(columns) else ""
            lines[0].set(**named(f"{share}{len(columns):,} {words}"))
            room -= len(shown)


def limit_height(ax: Axes, values: Floats) -> None:
    """Sets the y axis by ``values`` alone. The rest of each line is there for those who pan."""
    finite = values[np.isfinite(values)]
    if len(finite) and (margin := 0.05 * float(np.ptp(finite))):
        ax.set_ylim(finite.min() - margin, finite.max() + margin)
