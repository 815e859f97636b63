"""The named criteria that score the segments of a path, and those of the check loss."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from .. import _core
from .._csr import Floats
from .._input.losses import tau_of
from .._input.model import Model
from .._input.per_row import PerRow
from . import automatic, selection
from .noise import Observations, stored_arrays
from .segments import Segments
from .selection import Sample


class Criteria(Protocol):
    """The criteria that suit the loss of a path. ``sample_size`` is that of ``Path.select``."""

    sample: Sample
    tabulated: tuple[str, ...]  # the criteria in a summary or a frame
    plotted: tuple[str, ...]  # those in a plot, by default
    on_scale_of_loss: tuple[str, ...]  # the others are on the scale of its logarithm

    def scores(self, name: str, sample_size: float | None) -> Floats:
        """One score for each segment; the least is best."""

    def default_cap(self, name: str | None, sample_size: float | None) -> int:
        """The largest df to consider. The name of a user's own criterion is None."""


class CheckCriteria:
    """Information criteria for the check loss, and "auto", which measures the noise."""

    tabulated: tuple[str, ...] = ("sic", "gacv")
    plotted: tuple[str, ...] = ("sic", "gacv", "auto")
    on_scale_of_loss: tuple[str, ...] = ("auto", "gacv")

    def __init__(self, segments: Segments, model: Model, sample: Sample) -> None:
        self.sample = sample
        self._segments, self._model = segments, model
        self._noises: dict[float | None, automatic.Noise] = {}

    def scores(self, name: str, sample_size: float | None) -> Floats:
        n, mean_weight = self.sample.counted_as(sample_size)
        loss, df = self._segments.loss, self._segments.df
        if name == "auto":
            return automatic.scores(self._unpenalised(), df, self.noise(sample_size)) / (
                n * mean_weight
            )
        if name not in ("sic", "bic", "gacv", "aic", "hbic"):
            raise ValueError(
                "criterion must be 'auto', 'sic', 'bic', 'gacv', 'aic', 'hbic' or a callable, "
                f"not {name!r}"
            )
        name = "sic" if name == "bic" else name
        return _core.score_fits(name, loss, df, n, mean_weight, self._model.columns)

    def default_cap(self, name: str | None, sample_size: float | None) -> int:
        if name == "auto":
            return self.noise(sample_size).cap
        tau, sample = self._mean_level(), self.sample.counted_as(sample_size)
        return selection.default_cap(self._segments.df, sample, 2 * tau * (1 - tau))

    def _mean_level(self) -> float:
        tau = tau_of(self._model.loss)
        return float(tau.values.mean() if isinstance(tau, PerRow) else tau)

    def _unpenalised(self) -> Floats:
        """A linear term is a part of what a fit costs on new data, and has no noise to overfit."""
        return self._segments.loss + self._segments.linear

    def noise(self, sample_size: float | None = None) -> automatic.Noise:
        """What the residuals show of the noise, measured on first use from the core's data."""
        sample, segments = self.sample.counted_as(sample_size), self._segments
        size = None if sample_size is None else sample.size
        if size not in self._noises:
            data = Observations(stored_arrays(segments.state()["problem"]), size)

            def residuals(segment: int) -> Floats:
                coef = segments.coefficients(np.array([segment]))[0]
                return data.residuals(segments.intercept[segment], coef)

            # The price of a degree of freedom is right in the tails too, so the cap need not fall
            # there as that of the other criteria does.
            cap = selection.default_cap(segments.df, sample)
            search = automatic.NoiseSearch(data, self._unpenalised(), segments.df, cap, residuals)
            self._noises[size] = search.run()
        return self._noises[size]
