"""Intervals at every level, and the tests that agree with them, in a form that needs no data."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from .._csr import Floats

# One side of a term's inverted test, as the knots of a piecewise linear curve. Row 0 holds the size
# of the test statistic and row 1 the distance from the estimate; both start at 0 and never fall.
# No value, however distant, has a larger statistic than the last knot.
Profile: TypeAlias = Floats
# For each inverted term, the profile below the estimate and the one above it.
Profiles: TypeAlias = dict[int, tuple[Profile, Profile]]


class Intervals(NamedTuple):
    """Each interval is a core, which all levels include, and a reach on either side of it.

    The core is just the estimate, unless an inequality binds. Then it extends to the estimate
    without inequalities, whose distribution the reaches describe. It also covers any allowance for
    the bias of unit effects.
    """

    core: Floats  # a row per term, with the lower and the upper end
    limits: Floats  # likewise, the bounds at which intervals are cut; they always admit 0
    profiles: Profiles

    def ends(self, critical: float, std_error: Floats) -> Floats:
        reaches = self.reaches(critical, std_error)
        return np.asarray(np.clip(self.core + reaches * [-1, 1], *self.limits.T[:, :, None]))

    def reaches(self, critical: float, std_error: Floats) -> Floats:
        reaches = np.outer(std_error, [critical, critical])
        for term, sides in self.profiles.items():
            reaches[term] = [reach(side, critical) for side in sides]
        return reaches

    def estimates(self, coef: Floats) -> Floats:
        """A row per term, with the estimate and the end of the core that is farther from it."""
        low, high = self.core.T
        return np.column_stack([coef, np.where(coef - low > high - coef, low, high)])

    def statistics(self, std_error: Floats, value: float = 0.0) -> Floats:
        """For each term the critical value, signed, at which its interval just reaches a value."""
        nearest = np.clip(0.0, *(self.core - value).T)
        statistics = nearest / np.where(std_error > 0, std_error, np.nan)
        for term, (below, above) in self.profiles.items():
            sizes, distances = below if nearest[term] > 0 else above
            size = np.interp(abs(nearest[term]), distances, sizes)
            statistics[term] = np.sign(nearest[term]) * size
        return np.asarray(statistics)


def critical_value(df: int, level: float = 0.95) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, (1 + level) / 2))


def reach(profile: Profile, critical: float) -> float:
    """How far from the estimate the statistic passes a critical value."""
    return float(np.interp(critical, profile[0], profile[1], right=np.inf))


def is_stuck(sides: tuple[Profile, Profile], critical: float) -> bool:
    """Whether the interval ends at the estimate's own step on both sides."""
    return all(side.shape[1] > 1 and reach(side, critical) <= side[1, 1] for side in sides)


def around(coef: Floats) -> Intervals:
    """Symmetric intervals about the estimates."""
    return Intervals(np.column_stack([coef, coef]), np.tile([-np.inf, np.inf], (len(coef), 1)), {})
