"""The figures. Results import this module when asked to plot, so matplotlib stays optional.

The work is bounded by what a figure can show, whatever the number of segments or columns.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import LogLocator, NullFormatter

from .._csr import Floats, Indices
from .._input.frames import find_columns
from .._results.breakpoints import segments_at

if TYPE_CHECKING:
    from .._statistics.cross_validation import CrossValidation
    from .._statistics.trend import TrendFit

Labels = Callable[[Indices], list[str]]

_GRID_POINTS = 600
_MOST_BREAKPOINTS = 2_000
_MOST_SAMPLED_ENTRIES = 10_000_000
_MOST_LINES = 200
_NAMED_LINES = 10  # the length of matplotlib's default colour cycle
_LONGEST_LABEL = 30
_MOST_LEGEND_ENTRIES_INSIDE = 4
_LOG_MARGIN = 2.0  # the top then reaches the lambda of a fit from the first segment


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
        ax.axvline(lam, color="black", linestyle=dashes, lw=1, **_named(f"{name} λ = {lam:.4g}"))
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


def _coefficient_lines(ax: Axes, x: Floats, coef: Floats, labels: Labels, **style: Any) -> None:
    """Those that are largest on average get a colour and a name, and the next ones are grey."""
    sizes = np.abs(coef).mean(axis=0)
    ranked = np.argsort(-sizes, kind="stable")[: max(np.count_nonzero(sizes), _NAMED_LINES)]
    named, others = ranked[:_NAMED_LINES], ranked[_NAMED_LINES:]
    for column, label in zip(named, labels(named), strict=True):
        ax.plot(x, coef[:, column], lw=1.4, **style, **_named(label))
    if len(others):
        shown = others[:_MOST_LINES]
        lines = ax.plot(x, coef[:, shown], color="0.8", lw=0.6, zorder=1, **style)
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
    drawstyle = "steps-post" if steps else "default"
    _coefficient_lines(ax, lams, coef_at(lams), labels, drawstyle=drawstyle)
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
        (line,) = ax.plot(x, scores[segments], **_named(f"{name}, chosen λ = {lam:.4g}"))
        best = scores[segments_at(lambdas, np.array([lam]))[0]]
        ax.plot(lam, best, "o", color=line.get_color(), markeredgecolor="black", zorder=3)
    return _lambda_axis(ax, "criterion", {})


def validation_curve(ax: Axes | None, result: CrossValidation) -> Axes:
    """The mean held-out loss, within a band of one standard error."""
    lambdas, marks = result.lambdas, {"best": result.best.lam, "one-SE": result.one_se.lam}
    top, bottom = _lambda_range(lambdas, result.path.lambda_max)
    grid = np.geomspace(bottom, top, _GRID_POINTS)
    lams = np.union1d(_positions(lambdas, grid, 1), result.best.lam)
    steps = segments_at(lambdas, lams)
    mean, error = result.mean_loss[steps], result.std_error[steps]
    ax = _axes(ax)
    (line,) = ax.step(lams, mean, where="post", **_named(f"mean, τ = {result.tau:g}"))
    style = {"color": line.get_color(), "alpha": 0.2, "lw": 0, **_named("± 1 standard error")}
    ax.fill_between(lams, mean - error, mean + error, step="post", **style)
    return _lambda_axis(ax, "held-out check loss", marks)


def levels_to_sample(edges: Floats, columns: int) -> Floats:
    return _positions(edges, np.linspace(0, 1, _GRID_POINTS)[1:-1], columns)


def terms_by_level(
    ax: Axes | None, taus: Floats, names: list[str], values: Floats, terms: Any, **style: Any
) -> Axes:
    """A line per term; by default all but the intercept, which has a scale of its own."""
    if terms is None:
        shown = np.arange(int(names[0] == "(intercept)" and len(names) > 1), len(names))
    else:
        shown = np.array(find_columns([terms] if isinstance(terms, str) else terms, names))
    ax = _axes(ax)
    _coefficient_lines(
        ax, taus, values[:, shown], lambda js: [names[j] for j in shown[js]], **style
    )
    ax.set(xlabel="τ", ylabel="coefficient", xlim=(0, 1))
    _legend(ax)
    return ax


def trend_over_data(ax: Axes | None, trend: TrendFit, data: bool) -> Axes:
    x, grid = trend.x, trend.grid
    ax = _axes(ax)
    if x.dtype.kind == "m":  # matplotlib has no axis for durations
        x, grid = (values / np.timedelta64(1, "D") for values in (x, grid))
        ax.set_xlabel("days")
    if data:
        size = float(np.clip(100 / math.sqrt(len(x)), 1, 6))
        ax.plot(x, trend.y, ".", color="0.6", ms=size, mew=0, rasterized=True, zorder=1)
    drawstyle = "default" if trend.order else "steps-post"
    label = f"τ = {trend.tau:g}, λ = {trend.lam:.4g}"
    ax.plot(grid, trend.coef, drawstyle=drawstyle, lw=1.8, **_named(label))
    if x.dtype.kind == "M":
        dates = ConciseDateFormatter(ax.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(dates)
    _legend(ax)
    return ax
