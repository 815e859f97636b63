"""The figures. Results import this module when asked to plot, so matplotlib stays optional.

The work is bounded by what a figure can show, whatever the number of segments or columns.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from ._csr import Floats, Indices

Labels = Callable[[Indices], list[str]]

_GRID_POINTS = 600
_MOST_BREAKPOINTS = 2_000
_MOST_SAMPLED_ENTRIES = 10_000_000
_MOST_LINES = 200
_NAMED_LINES = 10  # the length of matplotlib's default colour cycle
_LONGEST_LABEL = 30
_MOST_LEGEND_ENTRIES_INSIDE = 4
_LOG_MARGIN = 1.5


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _legend(ax: Axes) -> None:
    """Names are the user's, so a dollar sign or a leading underscore is only a character."""
    named = [item for item in (*ax.lines, *ax.collections) if item.get_gid() == "named"]
    labels = [str(item.get_label()) for item in named]
    labels = [s if len(s) <= _LONGEST_LABEL else s[: _LONGEST_LABEL - 1] + "…" for s in labels]
    # A long legend would hide lines, but only a layout engine can make room for it at the side.
    figure = ax.get_figure(root=True)
    if len(named) > _MOST_LEGEND_ENTRIES_INSIDE and figure and figure.get_layout_engine():
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    else:
        place = {"loc": "best"}
    legend = ax.legend(named, labels, fontsize="small", **place)
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)


def _named(label: str) -> dict[str, Any]:
    return {"label": label, "gid": "named"}


def _lambda_range(lambdas: Floats, lambda_max: float) -> tuple[float, float]:
    """The two ends on a log axis, which reaches neither 0 nor infinity."""
    if lambda_max == 0:
        raise ValueError("this path holds only lambda = 0, which a log axis cannot show")
    positive = lambdas[lambdas > 0] if lambdas[0] > 0 else [min(1.0, lambda_max)]
    top = lambda_max if lambda_max < math.inf else positive[0] * _LOG_MARGIN
    return top, lambdas[-1] or positive[-1] / _LOG_MARGIN


def _lambda_axis(ax: Axes, ylabel: str, marks: Mapping[str, float]) -> Axes:
    """Lambda falls to the right, as the path runs."""
    for (name, lam), dashes in zip(marks.items(), ("--", ":"), strict=False):
        ax.axvline(lam, color="black", linestyle=dashes, lw=1, **_named(f"{name} λ = {lam:.3g}"))
    ax.set(xscale="log", xlabel="λ", ylabel=ylabel)
    ax.xaxis.set_inverted(True)
    if max(ax.get_xlim()) < 300 * min(ax.get_xlim()):  # the default labels would overlap
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        ax.xaxis.set_major_formatter("{x:g}")
    _legend(ax)
    return ax


def _positions(breakpoints: Floats, grid: Floats, columns: int) -> Floats:
    """Rising places to sample: the grid, and every breakpoint if they are few enough to see."""
    affordable = max(_MOST_SAMPLED_ENTRIES // max(columns, 1), 20)
    if len(breakpoints) <= min(_MOST_BREAKPOINTS, affordable - len(grid)):
        return np.union1d(grid, breakpoints[(breakpoints > grid[0]) & (breakpoints < grid[-1])])
    return grid[np.linspace(0, len(grid) - 1, min(len(grid), affordable)).astype(np.int64)]


def _coefficient_lines(ax: Axes, x: Floats, coef: Floats, labels: Labels, drawstyle: str) -> None:
    """Those that are largest on average get a colour and a name, and the next ones are grey."""
    sizes = np.abs(coef).mean(axis=0)
    ranked = np.argsort(-sizes, kind="stable")[: max(np.count_nonzero(sizes), _NAMED_LINES)]
    named, others = ranked[:_NAMED_LINES], ranked[_NAMED_LINES:]
    for column, label in zip(named, labels(named), strict=True):
        ax.plot(x, coef[:, column], drawstyle=drawstyle, lw=1.4, **_named(label))
    if len(others):
        shown = others[:_MOST_LINES]
        lines = ax.plot(x, coef[:, shown], drawstyle=drawstyle, color="0.8", lw=0.6, zorder=1)
        share = f"{len(shown)} of " if len(shown) < len(others) else ""
        lines[0].set(**_named(f"{share}{len(others):,} more"))


def coefficient_path(
    ax: Axes | None,
    lambdas: Floats,
    lambda_max: float,
    coef_at: Callable[[Floats], Floats],
    labels: Labels,
    chosen: float | None,
    *,
    steps: bool,
) -> Axes:
    """A path with falling breakpoints ``lambdas``: constant between them, or else continuous."""
    top, bottom = _lambda_range(lambdas, lambda_max)
    columns = coef_at(np.array([top])).shape[1]
    grid = np.geomspace(bottom, top, _GRID_POINTS)
    lams = _positions(lambdas, grid, columns)
    ax = _axes(ax)
    _coefficient_lines(ax, lams, coef_at(lams), labels, "steps-post" if steps else "default")
    return _lambda_axis(ax, "coefficient", {} if chosen is None else {"chosen": chosen})


def _stairs(lambdas: Floats, lambda_max: float) -> tuple[Floats, Indices]:
    """The corners of a step curve, and the segment whose value stands at each."""
    top, bottom = _lambda_range(lambdas, lambda_max)
    edges = np.r_[top, lambdas[:-1], bottom]
    return edges.repeat(2)[1:-1], np.arange(len(lambdas)).repeat(2)


def criterion_curves(
    ax: Axes | None, lambdas: Floats, lambda_max: float, curves: Mapping[str, tuple[Floats, float]]
) -> Axes:
    """Each criterion's scores as steps, with a dot at the lambda that it chooses."""
    x, segments = _stairs(lambdas, lambda_max)
    ax = _axes(ax)
    for name, (scores, lam) in curves.items():
        (line,) = ax.plot(x, scores[segments], **_named(f"{name}, chosen λ = {lam:.3g}"))
        best = scores[np.count_nonzero(lambdas[:-1] > lam)]
        ax.plot(lam, best, "o", color=line.get_color(), markeredgecolor="black", zorder=3)
    return _lambda_axis(ax, "criterion", {})
