"""Figures of paths and trends. Results import them on demand, so matplotlib stays optional."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import LogLocator, NullFormatter

from .._breakpoints import segments_at
from .._csr import Floats, Indices
from .drawing import (
    GRID_POINTS,
    Labels,
    add_legend,
    axes_or_new,
    coefficient_lines,
    limit_height,
    named,
    places_to_sample,
)

_POINTS_OUT_OF_VIEW = 100
_LOG_MARGIN = 2.0  # the top then reaches the lambda of a fit from the first segment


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
        ax.axvline(lam, color="black", linestyle=dashes, lw=1, **named(f"{name} λ = {lam:.4g}"))
    ax.set(xscale="log", xlabel="λ", ylabel=ylabel)
    ax.xaxis.set_inverted(True)
    if max(ax.get_xlim()) < 300 * min(ax.get_xlim()):  # the default labels would overlap
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        ax.xaxis.set_major_formatter("{x:g}")
    add_legend(ax)
    return ax


def _limit_width(ax: Axes, top: float, edge: float, bottom: float) -> None:
    if edge > bottom:
        ax.set_xlim(top, edge)


def coefficient_path(
    ax: Axes | None,
    lambdas: Floats,
    lambda_max: float,
    coef_at: Callable[[Floats], Floats],
    labels: Labels,
    chosen: float | None,
    edge: float,
    *,
    steps: bool,
) -> Axes:
    """A path with falling breakpoints ``lambdas``: constant between them, or else continuous.

    The axes show it down to the lambda ``edge``.
    """
    top, bottom = _lambda_range(lambdas, lambda_max)
    edge = min(max(edge, bottom), top)
    marked = coef_at(np.clip([top if chosen is None else chosen], lambdas[-1], top))[0]
    beyond = np.geomspace(bottom, edge, _POINTS_OUT_OF_VIEW)
    grid = np.union1d(beyond, np.geomspace(edge, top, GRID_POINTS - _POINTS_OUT_OF_VIEW))
    lams = places_to_sample(lambdas, grid.clip(bottom, top), len(marked))
    coef = coef_at(lams)
    in_view = coef[min(int(lams.searchsorted(edge)), len(lams) - 1) :]
    ranks = marked * (chosen is not None), np.abs(in_view).mean(axis=0)
    ax = axes_or_new(ax)
    coefficient_lines(ax, lams, coef, labels, ranks, drawstyle="steps-post" if steps else "default")
    limit_height(ax, in_view)
    _limit_width(ax, top, edge, bottom)
    return _lambda_axis(ax, "coefficient", {} if chosen is None else {"chosen": chosen})


def _stairs(lambdas: Floats, lambda_max: float) -> tuple[Floats, Indices]:
    """The corners of a step curve, and the segment whose value stands at each."""
    top, bottom = _lambda_range(lambdas, lambda_max)
    edges = np.r_[top, lambdas[:-1], bottom]
    return edges.repeat(2)[1:-1], np.arange(len(lambdas)).repeat(2)


def criterion_curves(
    ax: Axes | None,
    lambdas: Floats,
    lambda_max: float,
    curves: Mapping[str, tuple[Floats, float]],
    edge: float,
) -> Axes:
    """Each criterion's scores as steps, with a dot at the lambda that it chooses."""
    x, segments = _stairs(lambdas, lambda_max)
    ax = axes_or_new(ax)
    for name, (scores, lam) in curves.items():
        (line,) = ax.plot(x, scores[segments], **named(f"{name}, chosen λ = {lam:.4g}"))
        best = scores[segments_at(lambdas, np.array([lam]))[0]]
        ax.plot(lam, best, "o", color=line.get_color(), markeredgecolor="black", zorder=3)
    in_view = segments_at(lambdas, np.array([edge]))[0] + 1
    limit_height(ax, np.array([scores[:in_view] for scores, _ in curves.values()]))
    _limit_width(ax, x[0], edge, x[-1])
    return _lambda_axis(ax, "criterion", {})


def validation_curve(
    ax: Axes | None,
    curve: tuple[Floats, Floats, Floats],
    lambda_max: float,
    marks: Mapping[str, float],
    label: str,
) -> Axes:
    """The mean held-out loss, within a band of one standard error.

    ``curve`` holds the lower end, the mean and the standard error of each step.
    """
    lambdas, mean_loss, std_error = curve
    top, bottom = _lambda_range(lambdas, lambda_max)
    grid = np.geomspace(bottom, top, GRID_POINTS)
    lams = np.union1d(places_to_sample(lambdas, grid, 1), marks["best"])
    steps = segments_at(lambdas, lams)
    mean, error = mean_loss[steps], std_error[steps]
    ax = axes_or_new(ax)
    (line,) = ax.step(lams, mean, where="post", **named(label))
    style = {"color": line.get_color(), "alpha": 0.2, "lw": 0, **named("± 1 standard error")}
    ax.fill_between(lams, mean - error, mean + error, step="post", **style)
    return _lambda_axis(ax, "held-out check loss", marks)


def trend_over_data(
    ax: Axes | None,
    points: tuple[np.ndarray[Any, Any], Floats],
    curve: tuple[np.ndarray[Any, Any], Floats],
    label: str,
    *,
    steps: bool,
    data: bool,
) -> Axes:
    """A curve over the observed points. Each is a pair (x, y), whose x may hold dates."""
    ax = axes_or_new(ax)
    grid, style = (
        data_under_curves(ax, points, curve[0], data),
        "steps-post" if steps else "default",
    )
    ax.plot(grid, curve[1], drawstyle=style, lw=1.8, **named(label))
    add_legend(ax)
    return ax


def data_under_curves(
    ax: Axes, points: tuple[np.ndarray[Any, Any], Floats], grid: np.ndarray[Any, Any], data: bool
) -> np.ndarray[Any, Any]:
    """Sets up the x axis, draws any ``data``, and returns ``grid`` as the axis takes it."""
    x, y = points
    if x.dtype.kind == "m":  # matplotlib has no axis for durations
        x, grid = (times / np.timedelta64(1, "D") for times in (x, grid))
        ax.set_xlabel("days")
    if data:
        size = float(np.clip(100 / math.sqrt(len(x)), 1, 6))
        ax.plot(x, y, ".", color="0.6", ms=size, mew=0, rasterized=True, zorder=1)
    if x.dtype.kind == "M":
        ax.xaxis.update_units(grid)  # type: ignore[no-untyped-call]
        dates = ConciseDateFormatter(ax.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(dates)
    return grid
