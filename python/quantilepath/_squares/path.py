"""The least-squares optimum at every lambda, as knots between which it is linear."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from .._csr import Floats
from .._input.arrays import read_only
from .._input.losses import SquaredLoss
from .._input.model import Model
from .._results import path
from .._results.selection import Sample
from .._results.state import model_from_state
from .criteria import SquaresCriteria
from .fit import Fit
from .knots import Knots
from .segments import LinearSegments


class Path(path.Path):
    """An exact least-squares path: K >= 1 knots, from the largest lambda down.

    The solution is constant from ``lambdas[0]`` up to ``lambda_max``, and linear between knots.
    ``path[k]`` is the ``Fit`` at knot ``k``. The criteria are "bic", which is the default, "aic"
    and "gcv"; no fit between knots scores less than the best knot.

    Attributes
    ----------
    lambdas
        The knots. They fall strictly, and end where the path stopped.
    df, loss, penalty, intercept, coef
        Their values at the knots; ``loss`` is ``RSS / 2``.
    """

    _fit_type = Fit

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        model, sample = model_from_state(state, SquaredLoss()), Sample(*state["sample"])
        knots = Knots.restored(state["core"])
        vars(self).update(vars(squares_path(knots, model, sample, state["lambda_max"])))


def squares_path(knots: Knots, model: Model, sample: Sample, lambda_max: float) -> Path:
    segments = LinearSegments(knots, lambda_max)
    return Path(segments, SquaresCriteria(segments, sample), model)
