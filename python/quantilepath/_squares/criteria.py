"""The criteria that score the knots of a least-squares path."""

from __future__ import annotations

from .. import _core
from .._csr import Floats
from .._results import selection
from .._results.segments import Segments
from .._results.selection import Sample

# The names that the same ideas have under the check loss.
_SYNONYMS = {"auto": "bic", "sic": "bic", "gacv": "gcv"}


class SquaresCriteria:
    """BIC, AIC and generalised cross-validation."""

    tabulated: tuple[str, ...] = ("bic", "gcv")
    plotted: tuple[str, ...] = ("bic", "gcv")
    on_scale_of_loss: tuple[str, ...] = ("gacv", "gcv")

    def __init__(self, segments: Segments, sample: Sample) -> None:
        self.sample = sample
        self._segments = segments

    def scores(self, name: str, sample_size: float | None) -> Floats:
        name = _SYNONYMS.get(name, name)
        n, mean_weight = self.sample.counted_as(sample_size)
        if name not in ("bic", "aic", "gcv"):
            raise ValueError(f"criterion must be 'bic', 'aic', 'gcv' or a callable, not {name!r}")
        loss, df = self._segments.loss, self._segments.df
        return _core.score_fits(f"squares {name}", loss, df, n, mean_weight, 0)

    def default_cap(self, name: str | None, sample_size: float | None) -> int:
        return selection.default_cap(self._segments.df, self.sample.counted_as(sample_size))
