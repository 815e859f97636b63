"""The Hessian where a factor's levels have few rows each, as the units of a short panel do.

The levels' effects are then poorly estimated however many levels there are, so the density at the
fitted quantile no longer tells the precision of the other terms.
"""

from __future__ import annotations

import numpy as np

from .._csr import Csr
from .._input.problem import build_problem
from .._quantile.solve import solve
from .._statistics import chunks
from .densities import has_steady_window
from .hessian import Hessian
from .sample import FittedSample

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
    effects_alone = effects_alone.sharing_design()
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
