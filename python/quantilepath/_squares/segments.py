"""The solution of a least-squares path between its knots."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._breakpoints import lambda_between, segments_at
from .._csr import Floats, Indices
from .._memory import check_fits_in_memory
from .._results.fit import Optimum
from .._results.segments import Point
from .knots import Knots

_ROUNDING_OF_KNOT = 1e-14


class _Places(NamedTuple):
    """For each of some lambdas, the knot at or below it and the fraction of the way to the next."""

    knots: Indices
    fractions: Floats

    def interpolate(self, values: Floats) -> Floats:
        """``values`` holds one number for each knot of the path."""
        below, above = values[self.knots], values[self.knots - 1]
        return np.asarray(below + self.fractions * (above - below))


class LinearSegments:
    """The solution is constant above the first knot, and linear in lambda between two knots."""

    noun = "knot"
    is_constant = False

    def __init__(self, knots: Knots, lambda_max: float) -> None:
        self._knots, self.statistics = knots, knots.statistics
        self.lambda_max = lambda_max
        self.lambdas, self.df = knots.breakpoints, knots.df
        self.loss, self.linear, self.penalty = knots.loss, np.zeros(len(knots.loss)), knots.penalty
        self.intercept, self.aliased = knots.intercept, knots.aliased

    def coefficients(self, segments: Indices) -> Floats:
        return self._knots.coefficients(segments)

    def evaluate(self, lams: Floats) -> tuple[Floats, Floats]:
        places, columns = self._locate(lams), self._knots.columns
        check_fits_in_memory(
            24 * len(lams) * columns,  # those at the knots below and above, and the result
            f"a {len(lams):,} x {columns:,} array of coefficients",
            "ask for fewer lambdas at a time",
        )
        above = np.where(places.fractions > 0, places.knots - 1, places.knots)
        coefs, steps = np.split(self.coefficients(np.r_[places.knots, above]), 2)
        # In this form a coefficient that stays on a bound is exactly on it.
        steps -= coefs
        steps *= places.fractions[:, None]
        return places.interpolate(self.intercept), coefs + steps

    def point(self, segment: int) -> Point:
        return self.point_at(float(self.lambdas[segment]))

    def point_at(self, lam: float) -> Point:
        lams = np.array([lam])
        places = self._locate(lams)
        knot, is_between = int(places.knots[0]), places.fractions[0] > 0
        low, high = float(self.lambdas[knot]), float(self.lambdas[knot - 1])
        # The loss is linear in the square of lambda.
        of_squares = places.fractions * ((lam + low) / (high + low) if is_between else 0.0)
        intercepts, coefs = self.evaluate(lams)
        optimum = Optimum(
            coefs[0],
            float(intercepts[0]),
            float(_Places(places.knots, of_squares).interpolate(self.loss)[0]),
            float(places.interpolate(self.penalty)[0]),
            int((self._knots.df_above if is_between else self.df)[knot]),
            self.aliased,
            statistics=self.statistics,
        )
        finite = max(lam, low) if lam < math.inf else lambda_between(low, lam)
        lam_range = (lam, lam) if knot else (low, self.lambda_max)
        return Point(lam, lam_range, optimum, partial(self._knots.certify, optimum.coef, finite))

    def _locate(self, lams: Floats) -> _Places:
        knots = segments_at(self.lambdas, lams)
        low, high = self.lambdas[knots], self.lambdas[np.maximum(knots - 1, 0)]
        fractions = np.divide(lams - low, high - low, out=np.zeros(len(lams)), where=knots > 0)
        # Tied data put knots on round numbers, which they miss by rounding.
        is_at_knot = np.minimum(lams - low, high - lams) <= _ROUNDING_OF_KNOT * low
        is_at_high = is_at_knot & (fractions > 0.5)
        return _Places(knots - is_at_high, np.where(is_at_knot, 0.0, fractions))

    def state(self) -> dict[str, Any]:
        return self._knots.state()
