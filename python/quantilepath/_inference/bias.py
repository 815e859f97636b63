"""The bias that effects fitted to few rows each give the other terms (incidental parameters)."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse, special

from .._csr import Floats, Indices, diagonal, product
from .._memory import check_fits_in_memory
from .._statistics import chunks
from .design import FreeDesign
from .factors import Factors
from .study import Study

# The bias is known to first order and under a model, so the allowance is this multiple of it.
_BIAS_MARGIN = 2.0
# Set by simulation, on exponential and lognormal noise with 3 to 12 rows a level.
_SKEW_PULL = 0.6
_MOST_MIXED = 0.75
_RIDGE = 0.05
_LEVEL_POINTS = 32
# Fewer dummies than this in a row are not looked at as a factor.
_FEWEST_DUMMIES = 10
_PROBED_ROWS = 50
_BYTES_PER_ENTRY = 48


def allowances_for_bias(study: Study, taus: list[float]) -> Floats:
    """Two amounts by which each estimate may be too large, as (2, levels, terms).

    If y is a location plus a scale times noise, a term's target is its slope in the location plus
    its slope in the scale times the noise's quantile. The estimate has another point of the noise's
    distribution in place of that quantile, so the bias is the slope in the scale times their gap.
    """
    nothing = np.zeros((2, len(taus), study.design.terms))
    design = study.design if study.design.factors else _with_dummies_absorbed(study.design)
    if design is None or not design.factors or not design.rank:
        return nothing
    factors, precisions = design.factors, design.weights**2
    noise = factors.removed_from(study.residuals_of(study.median_fit), precisions)
    noise /= np.sqrt(factors.retained_variance())
    smallest = np.min([n[codes] for n, codes in zip(factors.sizes, factors.codes, strict=True)], 0)
    counts = smallest > 1
    if not counts.any():
        return nothing
    sizes = np.abs(noise)
    cap = np.quantile(sizes[counts], 0.95)
    if not (typical := np.mean(sizes[counts] * (sizes[counts] < cap))):
        return nothing
    # In a level of m rows, the share 1 / (m - 1) of a residual's variance is the other rows'.
    mixed = float(np.mean(1 / (smallest[counts] - 1)))
    relative = np.minimum(sizes, cap) / typical
    if mixed < _MOST_MIXED:
        slopes = design.regression(relative, precisions) / (1 - mixed)
    else:
        slopes = _slopes_between_levels(study, design, relative, counts)
    ordered = np.sort(noise[counts])
    gaps = np.array([sum(_gap_to_quantile(ordered, n, tau) for n in factors.sizes) for tau in taus])
    # That mixing also hides most of the pull of skewed noise towards its mode.
    pull = -_SKEW_PULL * mixed * np.diff(np.quantile(ordered, [0.1, 0.5, 0.9]), 2)[0]
    return np.asarray(np.multiply.outer([gaps, gaps + pull], _BIAS_MARGIN * slopes))


def _slopes_between_levels(study: Study, design: FreeDesign, values: Floats, rows: Any) -> Floats:
    """Two rows of a level have residuals of one size, so only other levels show what it follows."""
    X, moves = study.problem.design.matrix, design.directions[int(design.has_intercept) :]
    padded = np.pad(moves, [(0, study.problem.design.columns - len(moves)), (0, 0)])
    means = (design.on_rows(product(X, padded)) - design.X @ moves)[rows]
    means, values = means - means.mean(axis=0), values[rows] - values[rows].mean()
    # The ridge keeps a column whose means hardly differ from getting a wild slope.
    ridge = _RIDGE * np.diag(np.square(design.X @ moves).sum(axis=0))
    return np.asarray(design.directions @ np.linalg.solve(means.T @ means + ridge, values @ means))


def _gap_to_quantile(ordered: Floats, level_sizes: Indices, tau: float) -> float:
    """From the noise's quantile to the point at which the fit weighs the rows against each other.

    A row's rank score changes where it passes the order statistic of the m - 1 other rows of its
    level that is nearest to m tau. That statistic's own level has a beta distribution, and each
    value of it counts by the density there.
    """
    if level_sizes.max() < 2:
        return 0.0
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
    size = _BYTES_PER_ENTRY * len(design.rows) * len(others)
    check_fits_in_memory(size, "the bias of the dummies' effects", "pass the factors as absorb")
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
