"""The loss of a problem: its parameters, and the words in which results speak of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from .arrays import as_level, as_number
from .per_row import PerRow


class Loss:
    """What a row's residual costs. Each kind has the parameters that it needs, and no others."""

    fit_title: ClassVar[str]
    path_title: ClassVar[str]

    def settings(self) -> dict[str, str]:
        """The parameters, as a title or a repr shows them."""
        return {}

    def state(self) -> dict[str, Any]:
        """The parameters, as a pickle stores them."""
        return {}


@dataclass(frozen=True)
class CheckLoss(Loss):
    """``rho_tau(r) = r (tau - (r < 0))``."""

    tau: float
    fit_title = "Quantile regression"
    path_title = "Quantile regression path"

    def settings(self) -> dict[str, str]:
        return {"tau": f"{self.tau:g}"}

    def state(self) -> dict[str, Any]:
        return {"tau": self.tau}


@dataclass(frozen=True)
class RowCheckLoss(Loss):
    """The check loss, with a level for each row."""

    tau: PerRow
    fit_title = CheckLoss.fit_title
    path_title = CheckLoss.path_title

    def settings(self) -> dict[str, str]:
        return {"tau": repr(self.tau)}

    def state(self) -> dict[str, Any]:
        return {"tau": self.tau.values}


@dataclass(frozen=True)
class SquaredLoss(Loss):
    """``r^2 / 2``."""

    fit_title = "Least squares"
    path_title = "Least-squares path"


@dataclass(frozen=True)
class LogisticLoss(Loss):
    """``log(1 + exp(-s f))``, where s is -1 for ``classes[0]`` and 1 for ``classes[1]``."""

    classes: tuple[Any, Any]
    fit_title = "Logistic regression"
    path_title = "Logistic regression path"


@lru_cache(maxsize=64)
def _check_loss(tau: float) -> CheckLoss:
    """Simulations ask for the same level again and again, and a tiny fit would notice the cost."""
    return CheckLoss(as_level(tau, "tau"))


def as_loss(tau: Any) -> Loss:
    """The check loss at the user's one level. A call that has made its own loss passes that."""
    return tau if isinstance(tau, Loss) else _check_loss(as_number(tau, "tau"))


def as_loss_by_row(tau: Any) -> Loss:
    """As ``as_loss``, for the calls in which a level for each row has a meaning."""
    if isinstance(tau, float):
        return _check_loss(tau)
    if isinstance(tau, PerRow):
        return RowCheckLoss(tau)
    if isinstance(tau, (list, tuple)) or np.ndim(tau):
        raise TypeError(
            "tau must be one real number, or PerRow(values) for a level for each row; "
            "fit_quantiles fits several levels"
        )
    return as_loss(tau)


def stored_check_loss(tau: Any) -> Loss:
    return RowCheckLoss(PerRow(tau)) if isinstance(tau, np.ndarray) else CheckLoss(tau)


def tau_of(loss: Loss) -> Any:
    """A result's ``tau``: a number or a ``PerRow``, if the loss has one."""
    if not isinstance(loss, (CheckLoss, RowCheckLoss)):
        raise AttributeError(f"{loss.fit_title.lower()} has no tau")
    return loss.tau
