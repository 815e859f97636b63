"""Levels are fitted jointly only in the runs in which they would cross.

Without the orderings between runs the problem falls apart into one for each run. If their optima
are in order all the same, they are the joint optimum. Curves mostly touch in a pair or two, at the
end of the data, and a pair needs far fewer knots than all levels together.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from .._csr import Floats

_Level = TypeVar("_Level")


def uncrossed_in_runs(
    taus: Floats,
    apart: list[_Level],
    curve: Callable[[_Level], Floats],
    join: Callable[[list[int], list[_Level]], list[_Level]],
) -> list[_Level]:
    """``join`` takes the positions of some levels and their fits so far, and fits them jointly."""
    fits, rising = list(apart), np.argsort(taus)
    is_joined = np.zeros(len(taus) - 1, dtype=bool)  # each rising level with the next
    while True:
        steps = np.diff([curve(fits[level]) for level in rising], axis=0)
        crosses = (steps < 0).any(axis=1) & ~is_joined
        if not crosses.any():
            return fits
        is_joined |= crosses
        for places in np.split(np.arange(len(taus)), np.flatnonzero(~is_joined) + 1):
            if crosses[places[:-1]].any():
                run = rising[places].tolist()
                for level, fit in zip(run, join(run, [fits[k] for k in run]), strict=True):
                    fits[level] = fit
