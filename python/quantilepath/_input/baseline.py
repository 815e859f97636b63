"""The least check loss of a constant, against which a fit's pseudo R2 is measured."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._csr import Floats


class Baseline(NamedTuple):
    """Copies of y and the weights. Most fits are never asked for R2, so the sort waits."""

    y: Floats
    weights: Floats | None

    @classmethod
    def of(cls, y: Floats, weights: Floats | None) -> Baseline:
        return cls(y.copy(), None if weights is None else weights.copy())

    def loss(self, tau: float | Floats) -> float:
        """With a level for each row, the best constant is the quantile at their mean."""
        level = float(np.average(tau, weights=self.weights) if np.ndim(tau) else tau)
        if self.weights is None:
            place = min(int(level * len(self.y)), len(self.y) - 1)
            quantile = np.partition(self.y, place)[place]
        else:
            order = np.argsort(self.y)
            below = np.cumsum(self.weights[order])
            quantile = self.y[order[below.searchsorted(level * below[-1])]]
        residuals = self.y - quantile
        losses = residuals * (tau - (residuals < 0))
        return float(losses.sum() if self.weights is None else losses @ self.weights)
