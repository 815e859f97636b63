"""Runs the core's homotopy for the check loss under a ridge."""

from __future__ import annotations

import copy

from .. import _core
from .._display.progress import segment_bar
from .._errors import NumericalError
from .._input.problem import Problem
from .._results.criteria import CheckCriteria
from .._results.grid import Ends, plain
from .._results.path import Path
from .._results.ridge_segments import RidgeSegments
from .._results.selection import Sample
from .running import run_core


def trace_ridge(problem: Problem, ends: Ends, progress: bool) -> Path:
    """The path, with no warnings. The core's errors for bad problems are left to the caller."""
    with segment_bar(progress, "lambda") as report:
        knots, failure = run_core(_core.fit_ridge_path, problem, *ends, report=report)
        if not len(knots["lambdas"]):
            raise NumericalError(failure or "")
        # Certificates are worked out on demand, by when the user's arrays may have changed.
        data = copy.deepcopy(plain(problem.arrays))
        segments = RidgeSegments(knots | {"problem": data}, ends.lambda_max)
        if report and not failure:
            report(len(segments.lambdas), segments.lambdas[-1])
    model = problem.model
    path = Path(segments, CheckCriteria(segments, model, Sample.of(problem.design)), model)
    if failure:
        raise NumericalError(failure, path)
    return path
