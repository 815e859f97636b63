"""The solution of a path as a function of lambda, and the kind that is constant by pieces."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .. import _core
from .._breakpoints import lambda_between, least_penalty_segments
from .._csr import Floats, Indices
from .._errors import NumericalError
from .fit import Optimum

_Answer = TypeVar("_Answer")


class Point(NamedTuple):
    """The solution at one lambda of a path. The fields are the arguments of ``Fit``."""

    lam: float
    lam_range: tuple[float, float]
    optimum: Optimum
    certify: Callable[[], _core.Solution]


class Segments(Protocol):
    """The pieces of a path, from the largest lambda down. ``lambdas`` holds their lower ends.

    The other arrays hold the values at those ends. Callers check that a lambda is on the path.
    """

    noun: str  # what a summary calls one entry of the arrays
    is_constant: bool  # within a segment; otherwise the solution is linear in lambda there
    lambda_max: float
    lambdas: Floats
    df: Indices
    loss: Floats
    linear: Floats
    penalty: Floats
    intercept: Floats
    aliased: Indices
    statistics: dict[str, Any]

    def coefficients(self, segments: Indices) -> Floats:
        """A row of coefficients for the lower end of each of these segments."""

    def evaluate(self, lams: Floats) -> tuple[Floats, Floats]:
        """The intercept, and a row of coefficients, for each lambda."""

    def point(self, segment: int) -> Point:
        """The solution that stands for a segment."""

    def point_at(self, lam: float) -> Point:
        """The solution at a lambda; of several optima, one of least penalty."""

    def state(self) -> dict[str, Any]:
        """Plain arrays and numbers, for a pickle."""


class ConstantSegments:
    """The vertices that the parametric simplex method visits under a piecewise linear loss."""

    noun = "segment"
    is_constant = True

    def __init__(self, core: _core.Path, lambda_max: float, statistics: dict[str, Any]) -> None:
        self.core, self.statistics = core, statistics
        self.lambda_max = lambda_max
        self.lambdas, self.df = core.breakpoints, core.df
        self.loss, self.linear, self.penalty = core.loss, core.linear, core.penalty
        self.intercept, self.aliased = core.intercept, core.aliased

    def coefficients(self, segments: Indices) -> Floats:
        return certified(self.core.coefficients, segments)

    def evaluate(self, lams: Floats) -> tuple[Floats, Floats]:
        segments = least_penalty_segments(self.lambdas, lams)
        return self.intercept[segments], self.coefficients(segments)

    def point(self, segment: int) -> Point:
        return self._point(segment, lambda_between(*self._ends(segment)))

    def point_at(self, lam: float) -> Point:
        return self._point(int(least_penalty_segments(self.lambdas, np.array([lam]))[0]), lam)

    def _ends(self, segment: int) -> tuple[float, float]:
        high = float(self.lambdas[segment - 1]) if segment else self.lambda_max
        return float(self.lambdas[segment]), high

    def _point(self, segment: int, lam: float) -> Point:
        low, high = self._ends(segment)
        optimum = Optimum(
            self.coefficients(np.array([segment]))[0],
            float(self.intercept[segment]),
            float(self.loss[segment]),
            float(self.penalty[segment]),
            int(self.df[segment]),
            self.aliased,
            float(self.linear[segment]),
            self.statistics,
        )
        # The multipliers of the penalty grow with lambda, so a certificate needs a finite one.
        finite = min(max(lam, low), high) if lam < math.inf else lambda_between(low, high)
        certify = partial(certified, self.core.solution, segment, finite)
        return Point(lam, (low, high), optimum, certify)

    def state(self) -> dict[str, Any]:
        return self.core.state() | {"statistics": self.statistics}


def certified(certify: Callable[..., _Answer], *arguments: Any) -> _Answer:
    """Asks the core for something that it verifies, and turns its failure into the public error."""
    try:
        return certify(*arguments)
    except _core.NumericalFailure as failure:
        raise NumericalError(failure.args[0]) from None
