"""What changes when a factor's levels have few rows each, as the units of a short panel do.

The levels' effects are then poorly estimated however many levels there are. So the density at the
fitted quantile no longer tells the precision of the other terms, and their estimates are biased if
the spread of y depends on them.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse, special

from .._csr import Csr, Floats, Indices, diagonal
from .._input.problem import build_problem
from .._quantile.solve import solve
from .._statistics import chunks
from .densities import has_steady_window
from .design import FreeDesign
from .factors import Factors
from .sample import FittedSample
from .sandwich import Hessian
from .study import Study

# The bias is known to first order and under a model, so the allowance is this multiple of it.
_BIAS_MARGIN = 2.0
# Set by simulation, on exponential and lognormal noise with 3 to 12 rows a level.
_SKEW_PULL = 0.6
_LEVEL_POINTS = 32
# Fewer dummies than this in a row are not looked at as a factor.
_FEWEST_DUMMIES = 10
_PROBED_ROWS = 50
_LEAST_CURVATURE = 1e-3


def has_small_levels(sample: FittedSample) -> bool:
    return bool(sample.design.factors) and not has_steady_window(sample)


def profile_hessian(sample: FittedSample) -> Hessian:
    """Central differences of the score, with the effects fitted anew on each side."""
    design, root, problem = sample.design, sample.study.root, sample.problem
    X, (low, high) = problem.design.matrix, sample.window
    assert isinstance(X, Csr)
    levels = X.to_scipy()[design.rows][:, design.terms :]
    effects_alone = build_problem(levels, sample.y, sample.tau, (), (), design.weights, False)
    # Each step moves the rows that bear on it by about the half-width of the window.
    width = np.quantile(np.abs(sample.residuals[sample.residuals != 0]), high - low)
    whitening, curvature = design.whitening(root), np.zeros((design.rank, design.rank))
    for direction, differences in zip(whitening.T, curvature, strict=True):
        move = design.times(direction)
        step = width / np.sqrt(np.average(move**2, weights=(design.weights * move) ** 2))
        for side in (-1, 1):
            arrays = effects_alone.arrays._replace(y=sample.residuals + side * step * move)
            solution = solve(effects_alone._replace(arrays=arrays), 0.0, np.zeros(levels.shape[1]))
            differences += (
                side * solution.observation_multipliers @ design.X @ whitening / (2 * step)
            )
    sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    sizes = np.maximum(sizes, _LEAST_CURVATURE * sizes[-1])
    return Hessian(design, chunks.triangle([np.sqrt(sizes)[:, None] * axes.T @ root], len(root)))


def allowance_for_bias(study: Study, tau: float) -> Floats | None:
    """Two rows of amounts by which the effects may make each estimate too large; None if none do.

    If y is a location plus a scale times noise, a term's target is its slope in the location plus
    its slope in the scale times the noise's quantile. The estimate has another point of the noise's
    distribution in place of that quantile, so the bias is the slope in the scale times their gap.
    """
    design = study.design if study.design.factors else _with_dummies_absorbed(study.design)
    if design is None or not design.factors or not design.rank:
        return None
    factors, precisions = design.factors, design.weights**2
    noise = factors.removed_from(study.residuals_of(study.median_fit), precisions)
    noise /= np.sqrt(factors.retained_variance())
    smallest = np.min([n[codes] for n, codes in zip(factors.sizes, factors.codes, strict=True)], 0)
    counts = smallest > 1
    sizes = np.abs(noise)
    cap = np.quantile(sizes[counts], 0.95)
    if not (typical := np.mean(sizes[counts] * (sizes[counts] < cap))):
        return None
    # In a level of m rows, the share 1 / (m - 1) of a residual's variance is the other rows'.
    mixed = float(np.mean(1 / (smallest[counts] - 1)))
    slopes = design.regression(np.minimum(sizes, cap), precisions) / typical / max(1 - mixed, 0.25)
    ordered = np.sort(noise[counts])
    gap = sum(_gap_to_quantile(ordered, rows, tau) for rows in factors.sizes)
    # That mixing also hides most of the pull of skewed noise towards its mode.
    pull = -_SKEW_PULL * mixed * np.diff(np.quantile(ordered, [0.1, 0.5, 0.9]), 2)[0]
    return np.outer([gap, gap + pull], _BIAS_MARGIN * slopes)


def _gap_to_quantile(ordered: Floats, level_sizes: Indices, tau: float) -> float:
    """From the noise's quantile to the point at which the fit weighs the rows against each other.

    A row's rank score changes where it passes the order statistic of the m - 1 other rows of its
    level that is nearest to m tau. That statistic's own level has a beta distribution, and each
    value of it counts by the density there.
    """
    m, counts = (a[:, None] for a in np.unique(level_sizes[level_sizes > 1], return_counts=True))
    places = np.linspace(0, 1, len(ordered))
    order, points = np.clip(m * tau, 1, m - 1), (np.arange(_LEVEL_POINTS) + 0.5) / _LEVEL_POINTS
    levels = special.betaincinv(order, m - order, points)
    half_width = np.minimum(np.minimum(levels, 1 - levels), len(ordered) ** (-1 / 3)) / 2
    low, middle, high = (np.interp(levels + s * half_width, places, ordered) for s in (-1, 0, 1))
    density = half_width / np.maximum(high - low, 1e-9 * (ordered[-1] - ordered[0]))
    reached = np.average(middle, weights=density * counts * (m - 1))
    return float(reached - np.interp(tau, places, ordered))


def _with_dummies_absorbed(design: FreeDesign) -> FreeDesign | None:
    """The design in which long runs of dummies that exclude each other are factors, if any are.

    The terms keep their places. The dummies and the intercept no longer move.
    """
    runs = _dummy_runs(design.X)
    if not runs:
        return None
    levels = (design.X[:, run] @ np.arange(1.0, len(run) + 1) for run in runs)
    factors = Factors([np.unique(level, return_inverse=True)[1] for level in levels])
    others = np.setdiff1d(np.arange(design.X.shape[1]), np.concatenate(runs))
    terms = others + design.has_intercept
    within = factors.removed_from(chunks.dense(design.X[:, others]), design.weights**2)
    placement = diagonal(np.ones(design.X.shape[1])).take(others).to_scipy()
    reduced = design._replace(X=sparse.csr_array(within) @ placement, factors=factors, gram=None)
    directions = np.zeros_like(design.directions)
    directions[terms] = design.directions[terms]
    _, sizes, axes = np.linalg.svd(reduced._replace(directions=directions).root())
    return reduced._replace(directions=directions @ axes[: np.count_nonzero(sizes > 1e-8)].T)


def _dummy_runs(X: Any) -> list[Indices]:
    first_rows = chunks.dense(X[:_PROBED_ROWS])
    candidates = np.flatnonzero(((first_rows == 0) | (first_rows == 1)).all(axis=0))
    if len(candidates) < _FEWEST_DUMMIES:
        return []
    columns = sparse.csc_array(X[:, candidates])
    runs: list[list[int]] = [[]]
    run_of_row = np.full(X.shape[0], -1)
    for column, start, stop in zip(candidates, columns.indptr, columns.indptr[1:], strict=False):
        if (columns.data[start:stop] == 1).all():
            if (run_of_row[rows := columns.indices[start:stop]] == len(runs)).any():
                runs.append([])
            run_of_row[rows] = len(runs)
            runs[-1].append(int(column))
    return [np.array(run) for run in runs if len(run) >= _FEWEST_DUMMIES]
