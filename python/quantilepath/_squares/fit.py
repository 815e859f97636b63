"""The optimum at one lambda, under the squared loss and under its root."""

from __future__ import annotations

import math
from typing import Any

from .._input.losses import SquaredLoss
from .._results.fit import Fit as AnyFit
from .._results.fit import Optimum
from .._results.state import extended, model_from_state


class Fit(AnyFit):
    """An exact least-squares optimum.

    ``loss`` is ``RSS / 2``, and ``kkt().observation`` holds the weighted residuals.
    """

    __slots__ = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(model_from_state(state, SquaredLoss()), state)


class SqrtFit(Fit):
    """An exact optimum of ``sqrt(RSS / n) + (lam / n) ||D coef||_1``; ``loss`` is the first term.

    It is the least-squares fit at ``path_lam``, and ``kkt()`` is that fit's certificate.
    """

    __slots__ = ("_path_lam", "_size")

    def __init__(self, fit: AnyFit, lam: float, size: float, mean_weight: float) -> None:
        loss = math.sqrt(2 * fit.loss / (size * mean_weight))
        optimum = Optimum(
            fit.coef,
            fit.intercept,
            loss,
            fit.penalty,
            fit.df,
            fit.aliased,
            statistics=fit.statistics,
        )
        super().__init__(fit._model, lam, (lam, lam), optimum, fit._solution)
        self._path_lam = fit.lam
        self._size = size

    @property
    def path_lam(self) -> float:
        """Where this fit lies on the least-squares path: ``lam * loss``, times the mean weight."""
        return self._path_lam

    @property
    def objective(self) -> float:
        return self.loss + self.lam / self._size * self.penalty if self.penalty else self.loss

    def _title(self) -> str:
        return f"Square-root lasso at lambda = {self.lam:.6g}"

    def __getstate__(self) -> dict[str, Any]:
        return extended(super().__getstate__(), path_lam=self._path_lam, size=self._size)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._path_lam, self._size = state["path_lam"], state["size"]
