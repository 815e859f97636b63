"""The criterion "auto": the loss, plus a price for each degree of freedom that the noise sets.

The noise is measured on the residuals of a pilot fit, and the pilot is the segment that the price
chooses. The two are iterated from the top of the path, where the price is too high.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._csr import Floats, Indices
from .noise import Observations, variance_inflation

_LEAST_SERIES_MULTIPLE = 1.15
_LEAST_MULTIPLE = 1.05
# An interpolated row is an outlier if its loss has fallen by more than _FAR optimisms. A fit is
# said to reach for outliers if they account for _SHARE_OF_OUTLIERS of the fall in its whole loss.
_FAR = 15.0
_SHARE_OF_OUTLIERS = 0.8
_MOST_PILOTS = 20
_SETTLED = 0.97
_SERIAL_PILOTS = 3
# An estimated correlation has a standard error of about 1 / sqrt(n). It is ignored unless it is
# _ERRORS_ABOVE_ZERO standard errors above 0. It is capped at _ERRORS_BELOW_ONE standard errors
# below 1, because the price grows without bound near 1.
_ERRORS_ABOVE_ZERO = 2.25
_ERRORS_BELOW_ONE = 3.0
# The estimate of Observations.serial_correlation is 1 for a random walk and 3 for a smooth curve.
# Above this value the residuals are taken for signal that the fit has missed, not for noise.
_SMOOTH_CURVE = 1.5
_SHORTEST_CURVE = 20
_SEGMENTS_MEASURED = 24


class Noise(NamedTuple):
    optimism: float  # of one degree of freedom, with the weights and any correlation counted
    multiple: float  # the price of a degree of freedom, in optimisms
    cap: int  # the largest df to consider
    correlation: float = 0.0
    first_spike: int | None = None  # the segment from which fits are known to reach for outliers
    by_segment: Floats | None = None  # each segment's own optimism, unless the loss is plain


def scores(loss: Floats, df: Indices, noise: Noise) -> Floats:
    """The loss of each segment, plus the price of its degrees of freedom."""
    optimism = np.maximum(noise.optimism, 0.0 if noise.by_segment is None else noise.by_segment)
    # The df of a path jitters as it rises, and a dip in it does not make a fit simpler.
    values: Floats = loss + noise.multiple * optimism * np.maximum.accumulate(df)
    if noise.first_spike is not None:  # what the loss gains from here on is no gain for new data
        rest = values[noise.first_spike - 1 :]
        np.maximum.accumulate(rest, out=rest)
    return values


def _multiple(data: Observations) -> float:
    """A multiple of 1 is unbiased for the loss on new data, but its minimum strays to rough fits.

    The forms and constants come from simulation. In a regression's tails, dropping a column costs
    more and shrinks the others too, so the multiple is less there.
    """
    if data.positions is not None:
        return max(math.log(data.size) / 4, _LEAST_SERIES_MULTIPLE)
    return max(math.log(2 * data.size * math.sqrt(data.tau * (1 - data.tau))) / 4, _LEAST_MULTIPLE)


class _Pilot(NamedTuple):
    segment: int
    residuals: Floats


class NoiseSearch:
    """Measures the noise on a few segments of a path; ``residuals`` gives those of a segment."""

    def __init__(
        self,
        data: Observations,
        loss: Floats,
        df: Indices,
        cap: int,
        residuals: Callable[[int], Floats],
    ) -> None:
        self._data, self._loss, self._df, self._cap = data, loss, df, cap
        self._residuals = residuals
        self._first_spike: int | None = None

    def run(self) -> Noise:
        pilot, noise = self._independent()
        correlation, at_lag_one, length = self._data.serial_correlation(pilot.residuals)
        if correlation > _SMOOTH_CURVE and length >= _SHORTEST_CURVE:
            # There is next to no noise, so even a fit that interpolates may be right.
            noise = self._noise(pilot, math.sqrt(1 - at_lag_one))._replace(cap=int(self._df.max()))
        elif correlation > _ERRORS_ABOVE_ZERO / math.sqrt(length):
            noise = self._correlated(pilot) or noise
        by_segment = None if self._data.is_plain else self._optimism_by_segment()
        return noise._replace(first_spike=self._first_spike, by_segment=by_segment)

    def _optimism_by_segment(self) -> Floats:
        """Measured on a few segments, and interpolated between them.

        As a classifier comes to separate its rows, its hinge loss falls because its coefficients
        grow, and so does a linear term as the objective nears having no minimum. The residuals
        spread with the coefficients, so the pilot's optimism is then far too low.
        """
        last = len(self._loss) - 1
        measured = np.unique(np.linspace(0, last, _SEGMENTS_MEASURED).astype(np.int64))
        optimisms = [self._noise(self._pilot(segment)).optimism for segment in measured]
        return np.asarray(np.interp(np.arange(last + 1), measured, optimisms))

    def _pilot(self, segment: int) -> _Pilot:
        return _Pilot(segment, self._residuals(segment))

    def _noise(self, pilot: _Pilot, factor: float = 1.0, correlation: float = 0.0) -> Noise:
        data = self._data
        optimism = data.unit * data.optimism(pilot.residuals, self._df[pilot.segment])
        return Noise(factor * optimism, _multiple(data), self._cap, correlation)

    def _choice(self, noise: Noise) -> int:
        values = scores(self._loss, self._df, noise._replace(first_spike=self._first_spike))
        return int(np.argmin(np.where(self._df <= self._cap, values, np.inf)))

    def _independent(self) -> tuple[_Pilot, Noise]:
        """Goes down the path until a better fit no longer lowers the price."""
        pilot = self._pilot(0)
        noise = self._noise(pilot)
        for _ in range(_MOST_PILOTS):
            if (chosen := self._choice(noise)) <= pilot.segment:
                break
            candidate = self._pilot(chosen)
            if self._gains_by_outliers(pilot, candidate, noise):
                falls = -np.diff(self._loss[pilot.segment : chosen + 1])
                self._first_spike = pilot.segment + 1 + int(falls.argmax())
                continue
            pilot, following = candidate, self._noise(candidate)
            if following.optimism >= _SETTLED * noise.optimism:
                break
            noise = following
        return pilot, noise

    def _gains_by_outliers(self, pilot: _Pilot, candidate: _Pilot, noise: Noise) -> bool:
        """Whether the candidate owes its lower loss to passing through a few far rows."""
        gains = self._data.losses(pilot.residuals) - self._data.losses(candidate.residuals)
        is_reached = candidate.residuals == 0
        is_reached &= gains > _FAR * noise.optimism * self._data.weights / self._data.unit
        rows = self._data.weights[is_reached].sum() / self._data.unit
        is_few = 0 < rows < self._df[candidate.segment] - 0.5
        return bool(is_few and gains[is_reached].sum() > _SHARE_OF_OUTLIERS * gains.sum())

    def _correlated(self, rough: _Pilot) -> Noise | None:
        """None if the residuals turn out to be a part of the signal."""
        # The fit so far has followed the noise and hidden part of it, so the pilot is smoother.
        segment = int(np.argmax(self._df >= self._df[rough.segment] / 3))
        for _ in range(_SERIAL_PILOTS):
            pilot = self._pilot(segment)
            correlation, at_lag_one, length = self._data.serial_correlation(pilot.residuals)
            if correlation > _SMOOTH_CURVE:
                return None
            # The first estimate overshoots where the correlation dies out faster than in AR(1).
            highest = min((1 + at_lag_one) / 2, 1 - _ERRORS_BELOW_ONE / math.sqrt(length))
            correlation = max(min(correlation, highest), 0.0)
            # Signal that the pilot has missed widens the residuals, but hardly their differences.
            share_of_noise = math.sqrt(min((1 - at_lag_one) / (1 - correlation), 1.0))
            inflation = variance_inflation(correlation, self._data.tau)
            noise = self._noise(pilot, share_of_noise * inflation, correlation)
            if (segment := self._choice(noise)) == pilot.segment:
                break
        return noise
