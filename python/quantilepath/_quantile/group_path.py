"""The group lasso on a grid of lambdas."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any

from .._csr import Csr, Floats
from .._input.design import Design
from .._input.model import Model
from .._input.problem import Problem
from .._results.criteria import CheckCriteria
from .._results.grid import Ends, GridPath, GridSegments, falling_grid, trace_grid
from .._results.noise import stored_arrays
from .._results.path import Path
from .._results.selection import Sample
from .group_solver import GroupSolver
from .running import check_room_for_copy


class GroupPath(GridPath):
    """The path of a ``GroupLasso``: fits on a grid, from the largest lambda down.

    The solution is curved in lambda, so there are no segments. The grid has 100 lambdas, evenly
    spaced in their logarithm, and then 0 if the path goes that far. ``path[k]`` is the ``Fit`` at
    ``lambdas[k]``, and ``select`` chooses among these. ``at``, ``coef_at`` and ``predict`` solve
    anew for any other lambda, to the same certified gap. All else is as in ``Path``.
    """

    @staticmethod
    def _criteria_of(segments: GridSegments, model: Model, sample: Sample) -> CheckCriteria:
        return CheckCriteria(segments, model, sample)

    @staticmethod
    def _restored_solver(state: dict[str, Any], model: Model) -> GroupSolver:
        arrays = stored_arrays(state["problem"])
        design = Design(arrays.X, model.rows, model.columns, model.feature_names, arrays.weights)
        return GroupSolver(Problem(arrays, design, model, groups=Csr(*state["groups"])))


def trace_groups(problem: Problem, ends: Ends, progress: bool) -> Path:
    # The path solves again later, when the user's arrays may have changed.
    check_room_for_copy(problem)
    arrays = copy.deepcopy(problem.arrays)
    design = problem.design._replace(matrix=arrays.X, weights=arrays.weights)
    solver = GroupSolver(Problem(arrays, design, problem.model, groups=problem.groups))
    first, top, floor = solver.extent()
    wrap = partial(GroupPath, model=problem.model, sample=Sample.of(design))
    return trace_grid(
        solver, falling_grid(first, floor, ends), ends, wrap, top=top, progress=progress
    )


def trace_groups_at(problem: Problem, lambdas: Floats) -> Path:
    """The fits at given falling lambdas. This path reads the problem's own arrays."""
    ends = Ends(float(lambdas[0]), float(lambdas[-1]), 0.0, float("inf"))
    wrap = partial(GroupPath, model=problem.model, sample=Sample.of(problem.design))
    return trace_grid(GroupSolver(problem), lambdas, ends, wrap)
