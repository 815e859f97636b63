"""Fits and paths under the logistic loss, and the path of least squares with a ridge."""

from __future__ import annotations

from functools import cached_property
from typing import Any, cast

import numpy as np

from .._csr import Floats
from .._display.report import Report
from .._input.arrays import read_only
from .._input.losses import LogisticLoss, Loss, SquaredLoss
from .._input.model import Model
from .._results.criteria import Criteria
from .._results.fit import Fit as AnyFit
from .._results.grid import GridPath, GridSegments, GridSolver
from .._results.selection import Sample
from .._results.state import extended, model_from_state
from .._squares.criteria import SquaresCriteria
from .._squares.path import Path as SquaresPath
from .criteria import LogisticCriteria
from .solver import SmoothSolver


def _probabilities(log_odds: Floats) -> Floats:
    """It neither overflows nor loses the digits of a small probability."""
    odds = np.exp(-np.abs(log_odds))
    return np.asarray(np.where(log_odds > 0, 1.0, odds) / (1 + odds))


def _classes(model: Model) -> tuple[Any, Any]:
    return cast("LogisticLoss", model.loss).classes


def _with_classes(report: Report, model: Model) -> Report:
    other, event = _classes(model)
    return [*report[:2], f"the odds are of y = {event!r} against y = {other!r}", *report[2:]]


class Fit(AnyFit):
    """An optimum under the logistic loss.

    ``loss`` is the negative log-likelihood, which is half the deviance. ``predict`` gives the log
    odds. ``kkt().observation`` holds the weight times the outcome, as 0 or 1, less its probability.
    With a ridge, ``df`` is the trace of the hat matrix, and not a whole number.
    """

    __slots__ = ()

    @property
    def classes(self) -> tuple[Any, Any]:
        """The two values of y, rising. Odds and probabilities are those of the second."""
        return _classes(self._model)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of ``classes[1]`` at each row, as a vector."""
        return _probabilities(self.predict(X))

    def _report(self) -> Report:
        return _with_classes(super()._report(), self._model)

    def __getstate__(self) -> dict[str, Any]:
        return extended(super().__getstate__(), classes=self.classes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(model_from_state(state, LogisticLoss(state["classes"])), state)


class Path(GridPath):
    """Logistic fits at K >= 1 lambdas, evenly spaced in their logarithm, from the largest down.

    The solution is curved in lambda, so there are no segments: ``path[k]`` is the ``Fit`` at
    ``lambdas[k]``, and ``select`` chooses among these. ``at``, ``coef_at``, ``predict`` and
    ``predict_proba`` solve anew for any other lambda, as accurately.

    With the deviance ``2 loss``, the criteria are these, divided by n::

        "auto"    deviance + 2 df / (1 - df / deviance), and infinite where df >= deviance
        "aic"     deviance + 2 df
        "bic"     deviance + df log(n)
        "hbic"    deviance + df log(n) max(1, log p)

    Only "auto" is safe where the classes are separable, or nearly so: the others then favour the
    last fit, whose deviance is near 0.
    """

    _fit_type = Fit

    @property
    def classes(self) -> tuple[Any, Any]:
        """The two values of y, rising. Odds and probabilities are those of the second."""
        return _classes(self._model)

    @cached_property
    def bic(self) -> Floats:
        """``(2 loss + df log n) / n``, and infinite where ``df >= n``."""
        return read_only(self.scores("bic"))

    @cached_property
    def aic(self) -> Floats:
        """``(2 loss + 2 df) / n``, and infinite where ``df >= n``."""
        return read_only(self.scores("aic"))

    def predict_proba(self, X: Any, lams: Any) -> Floats:
        """The (n, len(lams)) probabilities of ``classes[1]``."""
        return _probabilities(self.predict(X, lams))

    def _report(self) -> Report:
        report = _with_classes(super()._report(), self._model)
        if self._least_lambda() < self.lambdas[-1]:
            report.insert(3, "the classes are separable, so there is no fit at lambda = 0")
        return report

    @staticmethod
    def _criteria_of(segments: GridSegments, model: Model, sample: Sample) -> Criteria:
        return LogisticCriteria(segments, model.columns, sample)

    @staticmethod
    def _restored_solver(state: dict[str, Any], model: Model) -> GridSolver:
        return SmoothSolver.restored(state, model)

    @staticmethod
    def _stored_loss(state: dict[str, Any]) -> Loss:
        return LogisticLoss(state["classes"])

    def __getstate__(self) -> dict[str, Any]:
        return extended(super().__getstate__(), classes=self.classes)


class RidgePath(GridPath, SquaresPath):
    """Least-squares fits with a ridge, at K >= 1 lambdas evenly spaced in their logarithm.

    The solution is curved in lambda, so there are no knots: ``path[k]`` is the ``Fit`` at
    ``lambdas[k]``, and ``select`` chooses among these. ``at``, ``coef_at`` and ``predict`` solve
    anew for any other lambda, as accurately. ``df`` is the trace of the hat matrix.
    """

    @staticmethod
    def _criteria_of(segments: GridSegments, model: Model, sample: Sample) -> Criteria:
        return SquaresCriteria(segments, sample)

    @staticmethod
    def _restored_solver(state: dict[str, Any], model: Model) -> GridSolver:
        return SmoothSolver.restored(state, model)

    @staticmethod
    def _stored_loss(state: dict[str, Any]) -> Loss:
        return SquaredLoss()
