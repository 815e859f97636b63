"""The groups of rows within which dependence is allowed: clusters, or stretches of a series."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._csr import Indices
from .._input.arrays import as_count
from .._input.problem import Problem
from .._statistics.folds import label_codes

# Rows on either side of a cut between two blocks are dependent too, and what they add to the
# variance is missed. So a block is this many times as long as the dependence lasts.
_BLOCK_STEPS = 5
# A short series has shorter blocks, down to this many times, so that there are enough of them.
_LEAST_BLOCK_STEPS = 2
_ENOUGH_BLOCKS = 8
_FEWEST_BLOCKS = 3


def dependent_groups(problem: Problem, cluster: Any, block_length: Any) -> Indices | None:
    """The group of each row of positive weight, numbered from 0; None for independent rows."""
    if cluster is None and block_length is None:
        return None
    rows = np.flatnonzero(problem.row_weights())
    if block_length is None:
        codes = label_codes(cluster, "cluster", rows, problem.model.rows)
        if not codes.any():
            raise ValueError("cluster must hold two or more labels among rows of positive weight")
        return codes
    if cluster is not None:
        raise ValueError(
            "pass cluster or block_length, not both; clusters allow for any dependence within them"
        )
    steps = as_count(block_length, "block_length", 1)
    most = len(rows) // (_LEAST_BLOCK_STEPS * steps)
    if most < _FEWEST_BLOCKS:
        raise ValueError(
            f"block_length={steps} needs at least {_FEWEST_BLOCKS * _LEAST_BLOCK_STEPS * steps:,} "
            f"rows of positive weight, but there are {len(rows):,}"
        )
    count = max(len(rows) // (_BLOCK_STEPS * steps), min(most, _ENOUGH_BLOCKS))
    return np.arange(len(rows)) * count // len(rows)
