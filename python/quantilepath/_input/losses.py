"""The loss of a problem: its parameters, and the words in which results speak of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from .arrays import as_level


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
class SquaredLoss(Loss):
    """``r^2 / 2``."""

    fit_title = "Least squares"
    path_title = "Least-squares path"


def as_loss(tau: Any) -> Loss:
    """The loss that the user's ``tau`` stands for. A call with a loss of its own passes that."""
    return tau if isinstance(tau, Loss) else CheckLoss(as_level(tau, "tau"))
