"""The parts of a checked problem by name, and the same problem with one part replaced."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._csr import Csr, Floats
from ._problem import Problem

_Y, _WEIGHTS, _TAU, _D, _E = 1, 2, 4, 5, 8


def _part(problem: Problem, position: int) -> Any:
    return problem.arrays[position]


def _with_part(problem: Problem, position: int, value: Any) -> Any:
    return (*problem.arrays[:position], value, *problem.arrays[position + 1 :])


def response_of(problem: Problem) -> Floats:
    return np.asarray(_part(problem, _Y))


def weights_of(problem: Problem) -> Floats:
    design = problem.design
    return np.ones(design.rows) if design.weights is None else design.weights


def penalty_of(problem: Problem) -> Csr | None:
    """D, or None for the identity."""
    D: Csr | None = _part(problem, _D)
    return D


def equalities_of(problem: Problem) -> Floats:
    """E as a dense array."""
    E = _part(problem, _E)
    if E is None or not E.shape[0]:
        return np.empty((0, problem.design.columns))
    return np.asarray(E.to_scipy().toarray())


def with_weights(problem: Problem, weights: Floats) -> Problem:
    design = problem.design._replace(weights=weights)
    return Problem(_with_part(problem, _WEIGHTS, weights), design, problem.model)


def with_tau(problem: Problem, tau: float) -> Problem:
    return Problem(_with_part(problem, _TAU, tau), problem.design, problem.model._replace(tau=tau))


def with_penalty(problem: Problem, D: Csr | None) -> Problem:
    return problem._replace(arrays=_with_part(problem, _D, D))
