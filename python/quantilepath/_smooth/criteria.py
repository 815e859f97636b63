"""The criteria that score the fits of a logistic path."""

from __future__ import annotations

import math

import numpy as np

from .._csr import Floats
from .._results import selection
from .._results.segments import Segments
from .._results.selection import Sample


class LogisticCriteria:
    """The mean deviance, plus a price for each degree of freedom."""

    tabulated: tuple[str, ...] = ("auto", "bic")
    plotted: tuple[str, ...] = ("auto", "bic", "aic")
    on_scale_of_loss: tuple[str, ...] = ()

    def __init__(self, segments: Segments, columns: int, sample: Sample) -> None:
        self.sample = sample
        self._segments, self._columns = segments, columns

    def scores(self, name: str, sample_size: float | None) -> Floats:
        n, mean_weight = self.sample.counted_as(sample_size)
        deviance, df = 2 * self._segments.loss / mean_weight, self._segments.df
        if name == "auto":
            # As a fit comes to separate the classes, fewer rows inform it, and the deviance counts
            # about how many. It stands for n in the small-sample correction of AIC.
            with np.errstate(divide="ignore", invalid="ignore"):
                values = deviance + 2 * df / (1 - df / deviance)
            return np.where(df < np.minimum(deviance, n), values / n, np.inf)
        hbic_price = math.log(n) * math.log(max(math.e, self._columns))
        prices = {"bic": math.log(n), "sic": math.log(n), "aic": 2.0, "hbic": hbic_price}
        if name not in prices:
            raise ValueError(
                f"criterion must be 'auto', 'bic', 'aic', 'hbic' or a callable, not {name!r}"
            )
        return np.where(df < n, (deviance + prices[name] * df) / n, np.inf)

    def default_cap(self, name: str | None, sample_size: float | None) -> int:
        return selection.default_cap(self._segments.df, self.sample.counted_as(sample_size))
