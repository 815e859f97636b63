"""A call to the core, watched while it runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._errors import UnboundedError
from .._input.arrays import check_finite
from .._input.problem import Problem
from .._memory import MemoryWatch, check_fits_in_memory, fits_in_memory, out_of_memory
from .._stopping import check_not_stopped

_Result = TypeVar("_Result")
_WHAT = "the solver"
_ADVICE = "use fewer rows or columns, or end a path sooner with max_df or lambda_min"


def run_core(
    call: Callable[..., _Result],
    problem: Problem,
    *arguments: Any,
    report: Callable[[int, float], None] | None = None,
    copies: bool = True,
) -> _Result:
    """``call(problem.for_core(), *arguments, poll)``; the core polls about 20 times a second.

    A call other than ``fit`` is taken to copy X, unless ``copies`` is false.
    """
    memory = MemoryWatch(_WHAT, _ADVICE)

    def poll(segments: int, parameter: float) -> None:
        check_not_stopped()
        memory.check()
        if report:
            report(segments, parameter)

    check_not_stopped()
    if copies and call is not _core.fit:
        check_room_for_copy(problem)
    try:
        return call(problem.for_core(), *arguments, poll)
    except MemoryError as error:
        if memory.has_refused:
            raise
        raise out_of_memory(_WHAT, _ADVICE) from error
    except ValueError:
        # The core finds a bad entry of X as it reads, but does not know the column's name.
        design = problem.design
        if design.feature_names and design.matrix is not None:
            check_finite(design.matrix, "X", design.feature_names)
        raise


def unbounded_error() -> UnboundedError:
    return UnboundedError(
        "the objective has no minimum: in some direction that the constraints allow, linear "
        "falls faster than the loss and the penalty rise; bound the coefficients, or penalise "
        "them more"
    )


def check_room_for_copy(problem: Problem) -> None:
    """A path keeps its own copy of X, which is sparse if most entries are zero."""
    X = problem.design.matrix
    if isinstance(X, np.ndarray) and not fits_in_memory(X.nbytes):
        advice = "use fewer rows, or fit at single lambdas, which copies nothing"
        check_fits_in_memory(X.itemsize * int(np.count_nonzero(X)), "a path's copy of X", advice)
