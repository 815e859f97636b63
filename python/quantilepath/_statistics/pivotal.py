"""A lambda from the design alone, after Belloni and Chernozhukov (2011)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _csr
from .._csr import Csr, Floats
from .._display.progress import counting
from .._input.arrays import as_count, as_design, as_level, as_number, check_fits_in_memory
from .._input.penalties import build_penalty
from .._input.problem import build_problem
from .._quantile.solve import solve

_ENTRIES_PER_CHUNK = 1 << 20


def pivotal_lambda(
    X: Any,
    tau: float = 0.5,
    *,
    penalty: Any = None,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    multiple: float = 1.1,
    level: float = 0.9,
    n_draws: int = 1000,
    random_state: Any = 0,
    progress: bool = False,
) -> float:
    """A lambda just large enough that noise alone seldom moves a penalised coefficient from zero.

    It is ``multiple`` times the ``level`` quantile of
    ``max_j |sum_i w_i x_ij (tau - 1{U_i <= tau})| / s_j`` over ``n_draws`` draws of uniform U,
    where ``s_j`` is the weight of column j in ``penalty``. Pass the ``penalty``, ``sample_weight``
    and ``fit_intercept`` of the fit that will use it.

    What is not penalised, the intercept included, is first projected out of the columns. For a D
    that is not diagonal the columns are those of ``X pinv(D)``, which needs a dense D.
    """
    rows = as_design(X).shape[0]
    problem = build_problem(X, np.zeros(rows), tau, penalty, (), sample_weight, fit_intercept)
    level, n_draws = as_level(level, "level"), as_count(n_draws, "n_draws", 1)
    multiple, tau = as_number(multiple, "multiple"), problem.model.tau
    if not 0 < multiple < math.inf:
        raise ValueError(f"multiple must be positive and finite, but is {multiple}")
    solve(problem, math.inf)  # the core checks X and the weights

    design, counted = problem.design, np.flatnonzero(problem.row_weights())
    to_multipliers, free = _split(*build_penalty(penalty, design), design.columns)
    matrix: Any = design.matrix
    matrix = (matrix.to_scipy() if isinstance(matrix, Csr) else matrix)[counted]
    weights = problem.row_weights()[counted, None]
    unpenalised = matrix @ free
    if problem.model.has_intercept:
        unpenalised = np.column_stack([np.ones(len(counted)), unpenalised])
    roots = np.sqrt(weights)
    basis = _orthonormal(roots * unpenalised)

    generator, largest = np.random.default_rng(random_state), []
    step = 1 + _ENTRIES_PER_CHUNK // max(matrix.shape)
    for done in counting(range(0, n_draws, step), progress, "batches"):
        uniform = generator.random((min(step, n_draws - done), len(counted)))
        signs = roots * (tau - (tau >= uniform.T))
        signs -= basis @ (basis.T @ signs)
        multipliers = _csr.product(to_multipliers, matrix.T @ (roots * signs))
        largest.append(np.abs(multipliers).max(axis=0, initial=0.0))
    return multiple * float(np.quantile(np.concatenate(largest), level))


def _orthonormal(columns: Floats) -> Floats:
    norms = np.linalg.norm(columns, axis=0)
    left, values, _ = np.linalg.svd(columns[:, norms > 0] / norms[norms > 0], full_matrices=False)
    return np.asarray(left[:, : _rank(values, columns.shape)])


def _rank(singular_values: Floats, shape: tuple[int, ...]) -> int:
    least = singular_values.max(initial=0.0) * max(shape) * np.finfo(np.float64).eps
    return int(np.count_nonzero(singular_values > least))


def _split(D: Csr | None, held: list[int], columns: int) -> tuple[Floats | Csr | None, Floats]:
    """The map from the columns' scores to D's multipliers, and the directions D leaves free."""
    if D is None:
        return None, np.empty((columns, 0))
    movable = ~np.isin(np.arange(columns), held)
    if np.diff(D.indptr).max(initial=0) <= 1:
        scales = np.bincount(D.indices, np.abs(D.data), columns)
        free = np.flatnonzero(movable & (scales == 0))
        inverse = np.divide(1, scales, out=np.zeros(columns), where=movable & (scales > 0))
        return _csr.diagonal(inverse), (np.arange(columns)[:, None] == free).astype(np.float64)
    check_fits_in_memory(
        32 * max(D.shape) * columns, "the pseudo-inverse of D", "use cross_validate instead"
    )
    dense = _csr.to_dense(D)[:, movable]
    left, values, right = np.linalg.svd(dense, full_matrices=len(dense) < dense.shape[1])
    rank = _rank(values, dense.shape)
    directions = np.zeros((len(right), columns))
    directions[:, movable] = right
    return (left[:, :rank] / values[:rank]) @ directions[:rank], directions[rank:].T
