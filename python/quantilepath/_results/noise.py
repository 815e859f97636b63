"""What the residuals of a fit say about the noise: its spread at tau, and its serial correlation.

A degree of freedom spent on noise lowers the check loss of the data, and raises that of new data,
by ``tau (1 - tau) s`` in all. That amount, in the units of y, is called the *optimism* here. The
sparsity ``s`` is the slope of the noise's quantile function at tau.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _csr
from .._csr import Csr, Floats
from .._input.problem import Arrays
from .series import series_positions

# A residual counts as zero up to _ROUNDING * (|y| + |intercept|) + _NEGLIGIBLE * (the spread of y).
_ROUNDING = 1e-14
_NEGLIGIBLE = 1e-9
# The half-width of the window, in logits, is 4 / (n tau (1 - tau))^(1/3), and at most 2.
_WINDOW_FACTOR = 4.0
_WIDEST_WINDOW = 2.0
# The slope over a window is capped at this multiple of the slope over its flatter half.
_MOST_LOPSIDED = 3.5
_CLIPPED_TAIL = 0.05
# The optimism is at least this multiple of the typical loss of a row.
_LEAST_PER_LOSS = 1.2
_LEAST_BLOCK, _MOST_BLOCKS = 30, 32
_LAGS_SUMMED = 200
_QUADRATURE_NODES = np.array([0.125, 0.375, 0.625, 0.875])


def stored_arrays(problem: Sequence[Any]) -> Arrays:
    """The problem in a path's state, whose sparse matrices are plain tuples."""
    parts: list[Any] = [Csr(*part) if isinstance(part, tuple) else part for part in problem]
    return Arrays(*parts)


class _Quantiles:
    """The quantile function of residuals, whose levels are given as logits.

    A fit interpolates df rows whatever the noise, so that many zeros are left out.
    """

    def __init__(self, residuals: Floats, counts: Floats, df: float) -> None:
        self._residuals, self._values = residuals, np.sort(residuals)
        counts = counts[np.argsort(residuals)] if np.ptp(counts) else counts.copy()
        is_zero = self._values == 0
        zeros = float(counts[is_zero].sum())
        self._ties = max(zeros - df, 0.0)
        counts[is_zero] *= self._ties / (zeros or 1.0)
        self._negative = float(counts[self._values < 0].sum())
        self._ends = np.cumsum(counts)
        self.size = float(self._ends[-1])

    @property
    def end(self) -> float:
        """The level of the largest residual; that of the smallest is its negative."""
        return self._level(self.size)

    def _level(self, place: float) -> float:
        place = min(max(place, 0.5), self.size - 0.5)
        return math.log(place / (self.size - place))

    def _at(self, level: float) -> float:
        """The mean of the sorted residuals over the width of one observation."""
        place = self.size / (1 + math.exp(-level))
        first, last = self._ends.searchsorted([place - 0.5, place + 0.5])
        shares = np.diff([place - 0.5, *self._ends[first:last], place + 0.5])
        return float(shares @ self._values.take(np.arange(first, last + 1), mode="clip"))

    def clipped(self, tau: float) -> Floats:
        """The residuals in their first order, with the outermost on each side drawn in."""
        shares = min(_CLIPPED_TAIL, tau), max(1 - _CLIPPED_TAIL, tau)
        low, high = (self._at(self._level(share * self.size)) for share in shares)
        return np.clip(self._residuals, min(low, 0.0), max(high, 0.0))

    def slope(self, centre: float, reach: float) -> float:
        """Over a window about ``centre``, which reaches beyond the zeros that tied y make."""
        low = high = centre
        has_ties = self._ties > 0.5
        if has_ties and self._values[0] < 0:
            low = min(low, self._level(self._negative))
        if has_ties and self._values[-1] > 0:
            high = max(high, self._level(self._negative + self._ties))
        low, high = max(low - reach, -self.end), min(high + reach, self.end)
        if low >= high:
            return 0.0
        bottom, top = self._at(low), self._at(high)
        slope = max(top - bottom, 0.0) / (high - low)
        if has_ties or not low < centre < high:
            return slope
        # Outliers in one half of the window must not set the slope.
        middle = self._at(centre)
        flatter = min((middle - bottom) / (centre - low), (top - middle) / (high - centre))
        return min(slope, _MOST_LOPSIDED * flatter) if flatter > _NEGLIGIBLE * slope else slope


class Observations:
    """The data of a problem, from which the residuals of its fits are formed and measured.

    Attributes
    ----------
    tau
        The level, or the mean of the rows' levels.
    is_plain
        Whether the objective is the check loss at one level, with no linear term.
    unit
        The weight of one independent observation.
    size
        The effective number of observations, which is Kish's unless ``sample_size`` is given.
    positions
        As ``series_positions`` gives them, for the rows of positive weight.
    """

    def __init__(self, arrays: Arrays, sample_size: float | None = None) -> None:
        X, y, weights = arrays.X, arrays.y, arrays.weights
        weights = np.ones(len(y)) if weights is None else weights
        self._X, self._kept = X, np.flatnonzero(weights)
        self.y, self.weights = y[self._kept], weights[self._kept]
        self.total = float(self.weights.sum())
        shares = self.weights / self.weights.max()
        self.size = sample_size or float(shares.sum() ** 2 / (shares @ shares))
        self.unit = self.total / self.size
        self._levels = arrays.levels()[self._kept]
        self._has_one_level = not np.ptp(self._levels)
        self.is_plain = self._has_one_level and (arrays.linear is None or not arrays.linear.any())
        self.tau = arrays.tau if arrays.row_tau is None else self._mean_fraction(self._levels)
        positions = series_positions(arrays)
        self.positions = None if positions is None else positions[self._kept]
        deviations = np.abs(self.y - _middle(self.y))
        spread = _middle(deviations[deviations > 0]) if deviations.any() else 0.0
        self._zero = _ROUNDING * np.abs(self.y) + _NEGLIGIBLE * spread

    def _mean_fraction(self, fractions: Floats) -> float:
        """Their weighted mean, kept half an observation away from 0 and from 1."""
        margin = 0.5 / max(self.size, 1.0)
        return float(np.clip(self.weights @ fractions / self.total, margin, 1 - margin))

    def residuals(self, intercept: float, coef: Floats) -> Floats:
        """Those of the rows of positive weight, with exact zeros where the fit interpolates."""
        X = self._X
        fitted: Floats
        with np.errstate(over="ignore", invalid="ignore"):  # a row of weight 0 may be huge
            if isinstance(X, Csr):  # SciPy would take longer to import than a small path to run
                fitted = np.asarray(
                    np.bincount(X.entry_rows(), X.data * coef[X.indices], X.shape[0]), np.float64
                )
            else:
                fitted = _csr.product(X, coef)
        residuals: Floats = self.y - intercept - fitted[self._kept]
        residuals[np.abs(residuals) <= self._zero + _ROUNDING * abs(intercept)] = 0.0
        return residuals

    def optimism(self, residuals: Floats, df: float) -> float:
        """``tau (1 - tau) s``, which is the slope of the residuals' quantiles against logit(tau).

        On that scale the quantiles of most noise are nearly straight, so the window can be wide
        enough for the few rows in a tail. It is 0 if the residuals are all 0.
        """
        tau, variance_ratio = self._level_of_zero(residuals)
        quantiles = _Quantiles(residuals, self.weights / self.unit, df)
        if quantiles.size <= 1 or not np.ptp(residuals):
            return float(np.abs(residuals).max()) * tau * (1 - tau)
        reach = min(_WINDOW_FACTOR * (self.size * tau * (1 - tau)) ** (-1 / 3), _WIDEST_WINDOW)
        centre = math.log(tau / (1 - tau))
        while not (slope := quantiles.slope(centre, reach)) and reach < abs(centre) + quantiles.end:
            reach *= 2
        # Each degree of freedom has removed the loss of a row that had one.
        missed = float(self.weights @ (residuals != 0)) / self.unit
        least = _LEAST_PER_LOSS * self._typical_loss(quantiles.clipped(tau)) * (1 + df / missed)
        return max(variance_ratio * slope * self.size / quantiles.size, least)

    def _level_of_zero(self, residuals: Floats) -> tuple[float, float]:
        """The level q of 0 among the residuals, and the variance of a score over ``q (1 - q)``.

        The optimism is that variance times the sparsity at q. With one level for all rows q is tau
        and the ratio is 1. With several, both are measured: a row's score is its level, less 1 if
        its residual is negative, and an interpolated row counts as half negative.
        """
        levels = self._levels
        if self._has_one_level:
            return self.tau, 1.0
        below = (1 - np.sign(residuals)) / 2
        level = self._mean_fraction(below)
        variance = self._mean_fraction(below * (1 - levels) ** 2 + (1 - below) * levels**2)
        return level, variance / (level * (1 - level))

    def _typical_loss(self, clipped: Floats) -> float:
        """The mean loss of a row, without outliers; in a series, where the noise is.

        The optimism of exponential noise is at least this, and that of normal noise 1.57 times it.
        It is far less where residuals crowd at zero, as those of rainfall do, and then hides how
        much the other rows can be overfitted.
        """
        losses = self.losses(clipped)
        if self.positions is None or not losses.any():
            return float(losses.sum()) / self.total
        blocks = min(max(int(self.size) // _LEAST_BLOCK, 1), _MOST_BLOCKS)
        block = self.positions * blocks // (self.positions.max() + 1)
        sums, totals = np.bincount(block, losses), np.bincount(block, self.weights)
        return float(np.average(sums[totals > 0] / totals[totals > 0], weights=sums[totals > 0]))

    def losses(self, residuals: Floats) -> Floats:
        """The weighted check loss of each row."""
        return np.asarray(self.weights * residuals * (self._levels - (residuals < 0)))

    def serial_correlation(self, residuals: Floats) -> tuple[float, float, int]:
        """Two estimates of the coefficient of AR(1) noise, and the length of the series.

        The first is ``v(2) / v(1) - 1``, where ``v(h)`` is the mean square of differences at lag h.
        A fit that is somewhat too smooth or too rough hardly changes it, and it nears 3 if the
        residuals are a smooth curve. The second is the autocorrelation at lag 1.
        """
        if self.positions is None:
            return 0.0, 0.0, 1
        clipped = _Quantiles(residuals, self.weights / self.unit, 0).clipped(self.tau)
        # Rows at one x are averaged, since their order among themselves means nothing.
        totals = np.bincount(self.positions, self.weights)
        sums = np.bincount(self.positions, self.weights * clipped)
        series = sums[totals > 0] / totals[totals > 0]
        if len(series) < 3 or not np.ptp(series):
            return 0.0, 0.0, len(series)
        series /= np.ptp(series)
        near, far = (float(np.mean((series[lag:] - series[:-lag]) ** 2)) for lag in (1, 2))
        return far / near - 1, 1 - near / (2 * float(series.var())), len(series)


def _middle(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def variance_inflation(correlation: float, tau: float) -> float:
    """By what factor AR(1) noise raises the variance of a count of rows below its tau quantile.

    It sums the autocorrelations of the rows' signs, by Plackett's integral for a Gaussian copula.
    """
    if correlation <= 0:
        return 1.0
    from statistics import NormalDist

    angles = np.arcsin(correlation ** np.arange(1, _LAGS_SUMMED))
    heights = np.exp(
        -(NormalDist().inv_cdf(tau) ** 2) / (1 + np.sin(np.outer(angles, _QUADRATURE_NODES)))
    )
    return 1 + float(angles @ heights.mean(axis=1)) / (math.pi * tau * (1 - tau))
