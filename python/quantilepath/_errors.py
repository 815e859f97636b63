"""The package's exceptions and its warning category."""

from __future__ import annotations

import sys
import warnings
from types import FrameType
from typing import Any


class QuantilePathWarning(UserWarning):
    """The result is optimal, but may not be what was meant.

    Examples are coefficients that the data do not identify, a penalty that the constraints make
    constant, and a choice of lambda that the cap on df decides. The warning points at the line that
    called the package.
    """


def warn(message: str) -> None:
    """Warns at the line that called into the package, however deep the call has gone."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, QuantilePathWarning, stacklevel=level)


class InfeasibleError(ValueError):
    """No coefficients satisfy all the constraints.

    ``conflicts`` maps the position of each conflicting constraint to its conflicting rows,
    numbered as in ``Fit.active_constraints``.
    """

    def __init__(self, message: str, conflicts: dict[int, list[int]] | None = None) -> None:
        super().__init__(message)
        self.conflicts = conflicts or {}


class UnboundedError(ValueError):
    """The objective has no minimum: the linear term falls faster than the other terms rise."""


class NumericalError(RuntimeError):
    """The solver could not verify that its answer is optimal.

    ``path`` is the part of the ``Path`` that was verified, or None.
    """

    def __init__(self, message: str, path: Any = None) -> None:
        super().__init__(message)
        self.path = path
