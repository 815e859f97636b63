"""The criteria that score the fits of a logistic path."""

from __future__ import annotations

import math

import numpy as np

from .._csr import Floats
from .._results import selection
from .._results.segments import Segments
from .._results.selection import Sample

_SYNONYMS = {"auto": "bic", "sic": "bic"}


class LogisticCriteria:
    """The mean deviance, plus a price for each degree of freedom."""

    tabulated: tuple[str, ...] = ("bic", "aic")
    plotted: tuple[str, ...] = ("bic", "aic")
    on_scale_of_loss: tuple[str, ...] = ()

    def __init__(self, segments: Segments, columns: int, sample: Sample) -> None:
        self.sample = sample
        self._segments, self._columns = segments, columns

    def scores(self, name: str, sample_size: float | None) -> Floats:
        n, mean_weight = self.sample.counted_as(sample_size)
        hbic_price = math.log(n) * math.log(max(math.e, self._columns))
        price = {"bic": math.log(n), "aic": 2.0, "hbic": hbic_price}.get(_SYNONYMS.get(name, name))
        if price is None:
            raise ValueError(
                f"criterion must be 'auto', 'bic', 'aic', 'hbic' or a callable, not {name!r}"
            )
        loss, df = self._segments.loss, self._segments.df
        return np.where(df < n, (2 * loss / mean_weight + price * df) / n, np.inf)

    def default_cap(self, name: str | None, sample_size: float | None) -> int:
        return selection.default_cap(self._segments.df, self.sample.counted_as(sample_size))
