"""The choice of a segment by its score, under a cap on df."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._csr import Floats, Indices
from .._input.arrays import as_number
from .._input.design import Design

_NEAR_THE_CAP = 0.8


class Sample(NamedTuple):
    """The rows of positive weight: their number and their mean weight."""

    size: float
    mean_weight: float

    @classmethod
    def of(cls, design: Design) -> Sample:
        weights = design.weights
        if weights is None:
            return cls(design.rows, 1.0)
        size = int(np.count_nonzero(weights))
        return cls(size, float(weights.sum()) / max(size, 1))

    def counted_as(self, size: float | None) -> Sample:
        """The same total weight, shared among ``size`` rows."""
        if size is None:
            return self
        size = as_number(size, "sample_size")
        if not 1 <= size < math.inf:
            raise ValueError(f"sample_size must be finite and at least 1, but is {size}")
        return Sample(size, self.mean_weight * (self.size / size))


def best_segment(values: Floats, df: Indices, max_df: float) -> int:
    """Of equal scores, the one at the largest lambda wins."""
    candidates = np.flatnonzero(df <= max_df)
    if not len(candidates):
        raise ValueError(f"max_df is {max_df:g}, but the least df on the path is {df.min()}")
    return int(candidates[np.argmin(values[candidates])])


def default_cap(df: Indices, sample: Sample, df_per_row: float = 0.5) -> int:
    """Every named criterion rewards a fit that nearly interpolates, so df stays well below n."""
    # The 1e-9 keeps rounding from lowering a cap that is a whole number.
    return max(math.ceil(df[0]), math.floor(df_per_row * sample.size + 1e-9))


def warn_if_capped(
    values: Floats, df: Indices, best: int, cap: int, warn: Callable[[str], None]
) -> None:
    """The cap decides if the winner is near it and a fit beyond it scores less."""
    if df[best] >= _NEAR_THE_CAP * cap and np.any(values[df > cap] < values[best]):
        warn(
            f"the selected fit, of df = {round(df[best], 2)}, was decided by the default cap of "
            f"df = {cap}, which keeps out nearly interpolating fits; pass max_df to set another "
            "cap, or max_df=inf to lift it"
        )
