"""The extension module, which calls the compiled core."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.int64]
# A matrix is a dense array with any strides, or CSR with sorted, distinct columns in each row as
# (indptr, indices, data, columns). None is the identity for X and D, and no rows for C and E.
# (X, y, sample_weight, fit_intercept, tau, D, C, d, E, f, trend_points, linear, row_tau,
# penalty_center, ridge, design), as in problem.hpp. The parts after f may be left off.
_Problem: TypeAlias = tuple[Any, ...]
# Called now and then with the segments found so far and the parameter reached.
_Progress: TypeAlias = Callable[[int, float], object] | None

instruction_set: str

def supported_instruction_sets() -> list[str]: ...

class Infeasible(Exception):
    """``args`` holds two lists: the conflicting rows of C, and those of E."""

class Unbounded(Exception):
    """The objective has no minimum; for a path, not even at its largest lambda."""

class NumericalFailure(Exception):
    """``args`` holds a message, and the verified ``Path`` or None."""

class Design:
    """X, D, C and E, prepared once for problems that differ only in their vectors and levels."""

    def __init__(self, problem: _Problem) -> None: ...

class Solution:
    """One optimal vertex with its certificate. It does not refer to the data."""

    coef: _Floats
    intercept: float
    loss: float
    linear: float  # c . coef; the objective is loss + linear + lam * penalty
    penalty: float
    penalty_by_row: _Floats  # |D coef|, before the coefficients were rounded
    df: int
    interpolated: _Indices
    zero_penalty_rows: _Indices
    binding_inequalities: _Indices
    aliased: _Indices
    # [1 X]' observation = [0 c] + [0 D]' penalty - [0 C]' inequality - [0 E]' equality
    observation_multipliers: _Floats
    penalty_multipliers: _Floats
    inequality_multipliers: _Floats
    equality_multipliers: _Floats
    gap: float
    violation: float
    pivots: int
    statistics: dict[str, Any]  # the fields of plan.hpp

class GroupSolver:
    """The group lasso of groups.hpp. Its solutions also have ``group_multipliers``."""

    def __init__(self, problem: _Problem, groups: tuple[Any, ...], anchor: Solution) -> None: ...
    def solve(self, lam: float, known: list[tuple[float, Any]], progress: _Progress) -> Solution:
        """``known`` pairs other lambdas with solutions, or with just a coef and an intercept."""

class Path:
    """Segments from the largest parameter down. It owns a copy of the problem."""

    breakpoints: _Floats  # the lower end of each segment
    # Within a segment the objective is loss + linear + parameter * penalty, in a path in tau too.
    loss: _Floats
    linear: _Floats
    penalty: _Floats
    df: _Indices
    intercept: _Floats
    aliased: _Indices
    pivots: int
    statistics: dict[str, Any]
    def coefficients(self, segments: _Indices) -> _Floats:
        """A (len(segments), p) array; the segments may come in any order."""
    def solution(self, segment: int, parameter: float) -> Solution:
        """A segment's sets and certificate at a finite parameter within it."""
    def state(self) -> dict[str, Any]:
        """Plain arrays, tuples and numbers, from which ``restore_path`` rebuilds the path."""

class SmoothSolver:
    """Newton's method, as in smooth.hpp. Each solve starts from the one before it."""

    def __init__(
        self,
        problem: _Problem,
        is_logistic: bool,
        start: _Floats | None,
        start_intercept: float,
        progress: _Progress,
    ) -> None: ...
    def solve(
        self, lam: float, confirm_minimum: Callable[[], None], progress: _Progress
    ) -> tuple[Solution, float]:
        """The optimum, and the trace of its hat matrix."""

def fit(
    problem: _Problem,
    lam: float,
    start: _Floats | None,
    start_intercept: float,
    progress: _Progress,
    **overrides: Any,
) -> Solution:
    """``lam`` may be infinite, ``start`` is near the answer, and plan.hpp lists the overrides."""

def fit_path(
    problem: _Problem,
    lambda_max: float,
    lambda_min: float,
    lambda_min_ratio: float,
    max_df: float,
    progress: _Progress,
    threads: int = 1,
    **overrides: Any,
) -> Path: ...
def fit_many(
    problem: _Problem,
    lams: _Floats,
    responses: _Floats | None,
    weights: _Floats | None,
    start: _Floats | None,
    start_intercept: float,
    progress: _Progress,
) -> dict[str, Any]:
    """The fields of many.hpp: flat arrays, and ``failures`` as exceptions by position."""

def fit_fold_path(
    problem: _Problem,
    held_out_weights: _Floats,
    lambda_max: float,
    lambda_min: float,
    progress: _Progress,
) -> tuple[Path, _Floats]: ...
def fit_process(problem: _Problem, lam: float, progress: _Progress) -> Path: ...
def restore_path(state: dict[str, Any]) -> Path: ...
def fit_squares_path(
    problem: _Problem,
    lambda_max: float,
    lambda_min: float,
    lambda_min_ratio: float,
    max_df: float,
    lambda_per_residual: float,
    progress: _Progress,
) -> tuple[dict[str, Any], str | None]:
    """The verified knots as named arrays, and why they end early if they do."""

def fit_squares(problem: _Problem, lam: float, progress: _Progress) -> Solution:
    """The least-squares optimum at one lambda."""

def replay_squares(problem: _Problem, wanted: _Indices, knots: dict[str, Any]) -> _Floats:
    """The coefficients at some knots of a least-squares path whose named arrays are a log."""

def certify_squares(
    problem: _Problem, coef: _Floats, lam: float, knots: dict[str, Any]
) -> Solution:
    """The sets and the certificate of a least-squares fit, given its path's named arrays."""

def score_fits(
    criterion: str,
    loss: _Floats,
    df: _Floats | _Indices,
    size: float,
    mean_weight: float,
    features: int,
) -> _Floats:
    """The names are "sic", "aic", "hbic", "gacv", "squares bic", "squares aic", "squares gcv"."""

def fit_ridge_path(
    problem: _Problem,
    lambda_max: float,
    lambda_min: float,
    lambda_min_ratio: float,
    max_df: float,
    progress: _Progress,
    precision: str | None = None,
) -> tuple[dict[str, Any], str | None]:
    """The verified knots of ridge.hpp as named arrays, and why they end early if they do."""

def certify_ridge(problem: _Problem, coef: _Floats, intercept: float, lam: float) -> Solution:
    """The sets and the certificate of a point on such a path."""
