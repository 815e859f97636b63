"""A batch of fits on one design, in one call to the core."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._csr import Floats, Indices
from .._input.many import Variations
from .._input.problem import Problem
from .running import run_core
from .solve import CORE_FAILURES, public_error

# A batch's responses and weights are held as floats, so they have at most about this many entries.
_MOST_ENTRIES = 1 << 20


class Batch(NamedTuple):
    """The arrays have a row for each fit. A failed fit has NaN, and a df of -1."""

    coef: Floats
    intercept: Floats
    lam: Floats
    loss: Floats
    linear: Floats
    penalty: Floats
    df: Indices
    aliased_count: Indices
    failures: dict[int, Exception]

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        failures: dict[int, Exception] = {}
        first = 0
        for batch in batches:
            failures |= {first + position: error for position, error in batch.failures.items()}
            first += len(batch.lam)
        arrays = map(np.concatenate, zip(*(batch[:-1] for batch in batches), strict=True))
        return cls._make([*arrays, failures])


def largest_batch(rows: int) -> int:
    return max(_MOST_ENTRIES // rows, 1)


def solve_batch(
    problem: Problem,
    variations: Variations,
    start: Floats | None = None,
    start_intercept: float = 0.0,
) -> Batch:
    """It raises only for a fault that all the fits share. ``start`` is near all the answers."""
    try:
        parts = run_core(_core.fit_many, problem, *variations.as_floats(), start, start_intercept)
    except CORE_FAILURES as failure:
        raise public_error(failure, problem, math.inf) from None
    parts["coef"] = parts["coef"].reshape(len(variations.lams), problem.design.columns)
    for position, error in parts["failures"].items():
        if isinstance(error, CORE_FAILURES):
            parts["failures"][position] = public_error(error, problem, math.inf)
    return Batch(lam=variations.lams, **parts)
