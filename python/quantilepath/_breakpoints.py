"""Where a lambda lies among falling breakpoints, each the lower end of its segment."""

from __future__ import annotations

import math

import numpy as np

from ._csr import Floats, Indices

# The core's kSameParameter: lambdas this close, relatively, are the same breakpoint.
_SAME_LAMBDA = 1e-10


def segments_at(breakpoints: Floats, lams: Floats) -> Indices:
    """A breakpoint belongs to the segment above it. The end segments reach outwards."""
    return np.asarray((-breakpoints[:-1]).searchsorted(-lams))


def least_penalty_segments(breakpoints: Floats, lams: Floats) -> Indices:
    """As ``segments_at``, but a lambda that rounding left just below a breakpoint is at it."""
    segments = segments_at(breakpoints, lams)
    low, high = breakpoints[segments], breakpoints[np.maximum(segments - 1, 0)]
    # However short a segment is, it keeps its lower half, with ``lambda_between``.
    is_at_top = (lams >= high * (1 - _SAME_LAMBDA)) & (lams > low + (high - low) / 2)
    return np.asarray(segments - (is_at_top & (segments > 0)))


def lambda_between(low: float, high: float) -> float:
    return low + (high - low) / 2 if high < math.inf else 2 * low or 1.0
