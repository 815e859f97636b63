"""Estimates of the density of y at the fitted quantile, one for each row.

A weighted fit is the unweighted one of rows multiplied by their weights, so each function returns
the density of the weighted residual: that of y, divided by the weight.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from .._csr import Floats
from .._input.problem import build_problem
from .._quantile.solve import solve
from .sample import FittedSample, normal_density

_NEGLIGIBLE = 1e-10


def common(sample: FittedSample) -> Floats:
    """One over the slope of the residuals' quantile function, from those nearest to zero."""
    residuals, n, rank = sample.residuals, sample.size, sample.rank
    zeros = n - int(np.count_nonzero(residuals))
    count = 1 + max(rank + 1, int(np.ceil(n * sample.bandwidth)))
    if zeros + count > n:
        raise ValueError(
            f"too few rows for method='iid': it needs {count} with a residual other than zero, "
            f"but there are {n - zeros}"
        )
    nearest = np.sort(residuals[np.argsort(np.abs(residuals), kind="stable")[zeros:][:count]])
    levels = np.arange(count)[:, None] / (n - rank)
    slope = solve(build_problem(levels, nearest, 0.5, (), (), None, True), 0.0).coef[0]
    is_flat = slope <= _NEGLIGIBLE * np.abs(nearest).max()
    return np.asarray((0.0 if is_flat else 1 / slope) / sample.design.weights)


def local(sample: FittedSample) -> Floats:
    """Hendricks and Koenker's difference quotient of fits on either side; 0 where those cross."""
    sparsity = _sparsities(sample) * sample.design.weights
    is_apart = sparsity > _NEGLIGIBLE * np.abs(sparsity).max()
    return np.asarray(1 / np.where(is_apart, sparsity, np.inf))


def steadied(sample: FittedSample) -> Floats:
    """The difference quotient, made safe where the two fits are noisy or cross.

    One over a noisy sparsity is too large on average, which shortens intervals. So the sparsities
    are shrunk towards a smooth model of them, by the share of their spread that is noise.
    """
    if not sample.design.spans_constant():
        # Such a model cannot shift with tau, so the two fits do not measure the density.
        return kernel(sample)
    sparsity = _sparsities(sample)
    if has_steady_window(sample):
        sparsity = np.maximum(sparsity, sparsity.mean() / 100)
    else:
        smooth = 1 / (sample.study.relative_densities * sample.design.weights)
        smooth *= np.mean(sparsity / smooth)
        noise, departures = 1 / sample.window_rows_per_term, sparsity / smooth - 1
        kept = 1 - noise / max(float(departures.var()), noise)
        sparsity = smooth * np.maximum(1 + kept * departures, 0.3)
    return np.asarray(1 / (sparsity * sample.design.weights))


def has_steady_window(sample: FittedSample) -> bool:
    """Whether so many rows lie between the two fits that the quotient's bias is negligible."""
    return sample.window_rows_per_term >= 25


def _sparsities(sample: FittedSample) -> Floats:
    """The slope in tau of each row's fitted quantile."""
    low, high = sample.window_fits
    spread = sample.study.fitted(high.coef - low.coef, high.intercept - low.intercept)
    on_both = np.intersect1d(low.interpolated, high.interpolated)
    spread[sample.design.rows.searchsorted(on_both)] = 0.0
    return spread / (sample.window[1] - sample.window[0])


def kernel(sample: FittedSample) -> Floats:
    """Powell's estimate, with a Gaussian kernel."""
    residuals = sample.residuals * sample.design.weights
    low, high = special.ndtri(sample.window)
    lower, upper = np.quantile(residuals, [0.25, 0.75])
    width = (high - low) * min(residuals.std(ddof=1), (upper - lower) / 1.34)
    return normal_density(residuals / width) / width if width else np.zeros(len(residuals))
