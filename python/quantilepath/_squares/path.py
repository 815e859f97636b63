"""The least-squares optimum at every lambda, as knots between which it is linear."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .. import _text as text
from .._breakpoints import lambda_between
from .._csr import Floats, Indices
from .._input.arrays import as_nonnegative, read_only
from .._input.model import Model
from .._results.fit import Vertex
from .._results.path import Criterion
from .._results.path import Path as QuantilePath
from .._results.selection import Sample
from .._results.state import model_from_state
from .fit import Fit, no_tau
from .knots import Knots, between

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .. import _core

# The quantile path's names for the same ideas.
_SYNONYMS = {"auto": "bic", "sic": "bic", "gacv": "gcv"}


class Path(QuantilePath):
    """An exact least-squares path: K >= 1 knots, from the largest lambda down.

    The solution is constant from ``lambdas[0]`` up to ``lambda_max``, and linear between knots.
    ``path[k]`` is the ``Fit`` at knot ``k``. The methods are those of a quantile ``Path``.

    Attributes
    ----------
    lambdas : the knots. They fall strictly, and end where the path stopped.
    df, loss, penalty, intercept, coef : their values at the knots; ``loss`` is ``RSS / 2``.
    """

    _is_stepwise = False
    _scored_as_loss = ("gacv", "gcv")
    _tabulated = ("df", "loss", "penalty", "bic", "gcv", "intercept")
    tau = property(no_tau)

    def __init__(self, knots: Knots, model: Model, sample: Sample, lambda_max: float) -> None:
        super().__init__(cast("_core.Path", knots), model, sample, lambda_max)
        self._knots = knots

    @cached_property
    def bic(self) -> Floats:
        """``log(RSS / n) + df log(n) / n``, and infinite where ``df >= n``."""
        return read_only(self.scores("bic"))

    @cached_property
    def aic(self) -> Floats:
        """``log(RSS / n) + 2 df / n``, and infinite where ``df >= n``."""
        return read_only(self.scores("aic"))

    @cached_property
    def gcv(self) -> Floats:
        """``(RSS / n) / (1 - df / n)^2``, and infinite where ``df >= n``."""
        return read_only(self.scores("gcv"))

    def scores(self, criterion: Criterion = "bic", *, sample_size: float | None = None) -> Floats:
        """One score per knot. The parameters are those of ``select``."""
        if callable(criterion):
            return super().scores(criterion)
        criterion = _SYNONYMS.get(criterion, criterion)
        n, mean_weight = self._sample.counted_as(sample_size)
        prices = {"bic": math.log(n), "aic": 2.0}
        if criterion != "gcv" and criterion not in prices:
            raise ValueError(
                f"criterion must be 'bic', 'aic', 'gcv' or a callable, not {criterion!r}"
            )
        variance, share = 2 * self.loss / (mean_weight * n), self.df / n
        with np.errstate(divide="ignore", invalid="ignore"):
            if criterion == "gcv":
                return np.where(share < 1, variance / (1 - share) ** 2, np.inf)
            return np.where(share < 1, np.log(variance) + prices[criterion] * share, np.inf)

    def _locate(self, lams: Any, name: str) -> tuple[Indices, Floats]:
        return self._knots.locate(self._covered(lams, name))

    def _fit(self, segment: int, lam: float | None = None) -> Fit:
        low = float(self.lambdas[segment])
        lam = low if lam is None else lam
        place = self._knots.locate(np.array([lam]))
        share = float(place[1][0])
        high = float(self.lambdas[segment - 1])
        loss_share = place[1] * (lam + low) / (high + low) if share else place[1]
        vertex = Vertex(
            self._knots.coefficients(*place)[0],
            float(between(self.intercept, *place)[0]),
            float(between(self.loss, place[0], loss_share)[0]),  # linear in lambda squared
            float(between(self.penalty, *place)[0]),
            int((self._knots.df_above if share else self.df)[segment]),
            self.aliased,
        )
        finite = max(lam, low) if lam < math.inf else lambda_between(low, lam)
        lam_range = (lam, lam) if segment else (low, self.lambda_max)
        certify = partial(self._knots.certify, vertex.coef, finite)
        return Fit(self._model, lam, lam_range, vertex, certify)

    def at(self, lam: float) -> Fit:
        """The fit at ``lam``; at 0, the optimum of least penalty."""
        lam = as_nonnegative(lam, "lam")
        return self._fit(int(self._locate(lam, "lam")[0][0]), lam)

    def coef_at(self, lams: Any) -> Floats:
        """The (len(lams), p) coefficients at the given lambdas."""
        return self._knots.coefficients(*self._locate(lams, "lams"))

    def predict(self, X: Any, lams: Any) -> Floats:
        """The (n, len(lams)) fitted means. A frame's columns are matched by name."""
        place = self._locate(lams, "lams")
        coefs = self._knots.coefficients(*place)
        return self._model.predict(X, between(self.intercept, *place), coefs)

    def select(
        self,
        criterion: Criterion = "bic",
        max_df: float | None = None,
        *,
        sample_size: float | None = None,
    ) -> Fit:
        """The knot with the least score; no fit between knots scores less.

        Parameters
        ----------
        criterion : "bic", "aic", "gcv", or a callable from the path to K scores.
        max_df : the largest df to consider. The default, ``max(df[0], n / 2)``, keeps out nearly
            interpolating fits, and warns if the winner sits at it. ``inf`` lifts it.
        sample_size : the n of the criteria; by default the number of rows of positive weight.
        """
        return self._fit(self._best(criterion, max_df, sample_size))

    def _default_cap(self, criterion: Criterion, sample_size: float | None = None) -> int:
        return super()._default_cap("bic", sample_size)

    def _title(self) -> str:
        return f"Least-squares path: {text.counted(len(self), 'knot')}"

    def plot_criteria(
        self,
        ax: Axes | None = None,
        *,
        criteria: str | Sequence[str] = ("bic", "gcv"),
        max_df: float | None = None,
    ) -> Axes:
        """The knots' criteria against log lambda, each with the choice of ``select`` marked."""
        return super().plot_criteria(ax, criteria=criteria, max_df=max_df)

    def __repr__(self) -> str:
        ends = f"{self.lambdas[0]:.6g}..{self.lambdas[-1]:.6g}"
        return f"Path(knots={len(self)}, lambdas={ends}, df={self.df[0]}..{self.df[-1]})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        model, sample = model_from_state(state), Sample(*state["sample"])
        Path.__init__(self, Knots.restored(state["core"]), model, sample, state["lambda_max"])
