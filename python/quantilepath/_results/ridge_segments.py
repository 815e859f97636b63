"""The solution of a path under the check loss and a ridge, which is linear in 1 / lambda."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._breakpoints import least_penalty_segments
from .._csr import Floats, Indices
from .fit import Optimum
from .noise import stored_arrays
from .segments import Point, certified

# A lambda this near a knot is at it, so that a coefficient which is zero there is exactly so.
_AT_KNOT = 1e-13
# A last line that goes on is followed to this share of its knot's lambda, which nothing overflows.
_LEAST_SHARE = 1e-50
_BY_KNOT = "lambdas", "loss", "linear", "penalty", "l1_penalty", "intercept", "df"


class _Places(NamedTuple):
    """For each of some lambdas, the two ends of its segment and its share of the way between them.

    It is measured from the nearer end, since the values at the other may be far larger.
    """

    near: Indices
    far: Indices
    shares: Floats

    def interpolate(self, values: Floats) -> Floats:
        """``values`` holds one number for each knot."""
        return np.asarray(values[self.near] + self.shares * (values[self.far] - values[self.near]))


class RidgeSegments:
    """The segments between the core's knots. Two knots share a lambda where the solution jumps."""

    noun = "segment"
    is_constant = False

    def __init__(self, state: dict[str, Any], lambda_max: float) -> None:
        """``state`` holds the arrays of ridge.hpp, and under "problem" the problem's own."""
        self._state, self.lambda_max = state, lambda_max
        self._knots: Floats = state["lambdas"]
        self._ridge = np.asarray(stored_arrays(state["problem"]).ridge)
        # A path that holds one lambda has one knot, which is both ends of its segment.
        falls = np.flatnonzero(self._knots[1:] < self._knots[:-1])
        self._ends = falls + 1 if len(falls) else np.zeros(1, np.int64)
        self.lambdas, self.df = self._knots[self._ends], state["df"][self._ends]
        self.loss, self.linear = state["loss"][self._ends], state["linear"][self._ends]
        self.penalty, self.intercept = state["penalty"][self._ends], state["intercept"][self._ends]
        self.aliased, self.statistics = state["aliased"], state["statistics"]
        self.lambda_min = _LEAST_SHARE * self.lambdas[-1] if state["goes_on"] else self.lambdas[-1]

    @classmethod
    def restored(cls, state: dict[str, Any], lambda_max: float, columns: int) -> RidgeSegments:
        """The segments of a stored path, unless the core could not have returned such arrays."""
        knots, starts, used = state["lambdas"], state["coef_starts"], state["coef_columns"]
        if not (
            all(state[name].shape == starts[1:].shape for name in _BY_KNOT)
            and len(knots) > 0
            and np.all(np.r_[knots[1:], 0] <= knots)
            and np.all(np.diff(starts, prepend=0) >= 0)
            and starts[-1] == len(used) == len(state["coef_values"])
            and np.all((used >= 0) & (used < columns))
        ):
            raise ValueError("the stored path is damaged: its arrays do not describe a path")
        return cls(state, lambda_max)

    def coefficients(self, segments: Indices) -> Floats:
        return self._at_knots(self._ends[segments])

    def _at_knots(self, knots: Indices) -> Floats:
        starts, columns, values = (
            self._state[f"coef_{x}"] for x in ("starts", "columns", "values")
        )
        rows = np.zeros((len(knots), len(self._ridge)))
        for row, begin, end in zip(rows, starts[knots], starts[knots + 1], strict=True):
            row.put(columns[begin:end], values[begin:end])
        return rows

    def evaluate(self, lams: Floats) -> tuple[Floats, Floats]:
        places = self._locate(least_penalty_segments(self.lambdas, lams), lams)
        coefs = self._at_knots(places.near)
        for at in np.flatnonzero(places.shares).tolist():
            # In this form a coefficient that stays on a bound is exactly on it.
            coefs[at] += places.shares[at] * (self._at_knots(places.far[at, None])[0] - coefs[at])
        return places.interpolate(self._state["intercept"]), coefs

    def _locate(self, segments: Indices, lams: Floats) -> _Places:
        lower = self._ends[segments]
        upper = np.maximum(lower - 1, 0)
        low, high = self._knots[lower], self._knots[upper]
        # The segment that ends at 0 is constant. Below the last knot the shares are negative.
        moves = (high > low) & (low > 0)
        lams = np.minimum(np.maximum(lams, self.lambda_min), high)
        with np.errstate(divide="ignore", invalid="ignore"):
            up, down = np.array([1 - low / lams, low / lams - low / high]) / (1 - low / high)
        is_high = moves & (down < up)
        near, far = np.where(is_high, upper, lower), np.where(is_high, lower, upper)
        moves &= ~np.isclose(lams, self._knots[near], rtol=_AT_KNOT, atol=0)
        return _Places(near, far, np.where(moves, np.minimum(up, down), 0.0))

    def point(self, segment: int) -> Point:
        return self.point_at(float(self.lambdas[segment]))

    def point_at(self, lam: float) -> Point:
        lams = np.array([lam])
        segments = least_penalty_segments(self.lambdas, lams)
        places, (intercepts, (coef,)) = self._locate(segments, lams), self.evaluate(lams)
        loss, l1_penalty, linear = (
            float(places.interpolate(self._state[name])[0])
            for name in ("loss", "l1_penalty", "linear")
        )
        intercept, segment = float(intercepts[0]), int(segments[0])
        penalty = l1_penalty + float(self._ridge * coef @ coef) / 2
        df = int(self._state["df"][0] if lam == math.inf else self.df[segment])
        optimum = Optimum(coef, intercept, loss, penalty, df, self.aliased, linear, self.statistics)
        # A lambda that rounding has left just outside a segment stands for the nearest in it.
        within = min(max(lam, self.lambda_min), self._knots[min(places.near[0], places.far[0])])
        certify = partial(
            certified, _core.certify_ridge, self._state["problem"], coef, intercept, within
        )
        return Point(lam, (lam, lam), optimum, certify)

    def state(self) -> dict[str, Any]:
        return dict(self._state)
