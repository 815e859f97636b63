"""The core's prepared copy of a problem's matrices, for many fits or paths to share."""

from __future__ import annotations

import operator
from typing import Any

from .. import _core


def _matrices(arrays: Any) -> tuple[Any, ...]:
    return arrays.X, arrays.fit_intercept, arrays.D, arrays.C, arrays.E, arrays.trend_points


class SharedDesign:
    """It is prepared on first use, and again after a pickle, so that every worker has the same."""

    def __init__(self, arrays: tuple[Any, ...]) -> None:
        self._arrays = arrays
        self._prepared: _core.Design | None = None

    def serves(self, arrays: tuple[Any, ...]) -> bool:
        """The core would not notice other entries, so the matrices must be the same objects."""
        return all(map(operator.is_, _matrices(arrays), _matrices(self._arrays)))

    def prepared(self) -> _core.Design:
        if self._prepared is None:
            self._prepared = _core.Design(self._arrays)
        return self._prepared

    def __reduce__(self) -> tuple[type[SharedDesign], tuple[Any]]:
        return SharedDesign, (self._arrays,)
