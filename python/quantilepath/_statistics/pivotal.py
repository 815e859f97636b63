"""A lambda from the design alone, after Belloni and Chernozhukov (2011)."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _csr
from .._csr import Csr, Floats, Indices
from .._display.progress import counting
from .._input.arrays import MAX_DRAWS, as_count, as_design, as_generator, as_level, as_number
from .._input.formula_reader import parse, read
from .._input.penalties import build_penalty
from .._input.problem import build_problem
from .._quantile.solve import solve
from . import chunks
from .chunks import MAX_COLUMNS

_ENTRIES_PER_CHUNK = 1 << 20


def pivotal_lambda(
    X: Any,
    *positional: Any,
    tau: float | None = None,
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

    The call is ``pivotal_lambda(X, tau=0.5)``, or ``pivotal_lambda(formula, data, tau=0.5)``. A
    formula needs no response; if it has one, the rows that lack it are dropped as in the fit.

    It is ``multiple`` times the ``level`` quantile, over ``n_draws`` draws of uniform U, of::

        max_j |sum_i w_i x_ij (tau - 1{U_i <= tau})| / v_j

    where ``v_j`` is the weight of column j in ``penalty``. ``random_state`` is the seed or
    generator of the draws. Pass the ``penalty``, ``sample_weight`` and ``fit_intercept`` of the fit
    that will use it.

    What is not penalised, the intercept included, is first projected out of the columns. For a D
    that is not diagonal the columns are those of ``X pinv(D)``, which needs a dense D unless it is
    one run of first differences. Past 1,000 columns, a dense decomposition is a ``ValueError``.
    """
    is_formula = isinstance(X, str)
    levels = [*positional[is_formula:], *([] if tau is None else [tau])]
    if len(levels) > 1 or len(positional) < is_formula:
        raise TypeError("pivotal_lambda takes X and tau, or a formula, its data and tau")
    tau = levels[0] if levels else 0.5
    if is_formula:
        X = read(parse(X, positional[0], needs_response=False), {"sample_weight": sample_weight})
    rows = len(X.y) if is_formula else as_design(X, keeps_type=True).shape[0]
    build = partial(
        build_problem,
        X,
        np.zeros(rows),
        tau,
        constraints=(),
        sample_weight=sample_weight,
        fit_intercept=fit_intercept,
        keeps_type=True,
    )
    problem = build(penalty)
    level, n_draws = as_level(level, "level"), as_count(n_draws, "n_draws", 1, MAX_DRAWS)
    multiple, tau = as_number(multiple, "multiple"), problem.model.tau
    if not 0 < multiple < math.inf:
        raise ValueError(f"multiple must be positive and finite, but is {multiple}")
    design, counted = problem.design, np.flatnonzero(problem.row_weights())
    D, held, *_ = build_penalty(penalty, design)
    to_multipliers, free = _split(D, list(held), design.columns)
    matrix: Any = design.matrix
    matrix = matrix.to_scipy() if isinstance(matrix, Csr) else matrix
    # The core checks X and the weights. Under the plain lasso that fits no column.
    solve(build(None), math.inf)

    matrix = matrix[counted] if len(counted) < rows else matrix
    roots = np.sqrt(problem.row_weights()[counted, None])
    if free.ndim == 2 and not isinstance(matrix, np.ndarray):
        free = _csr.from_matrix(free).to_scipy()  # so that the product is sparse too
    times: Any = _csr.product if isinstance(matrix, np.ndarray) else operator.matmul
    unpenalised = matrix[:, free] if free.ndim == 1 else times(matrix, free)
    project_out = _projection(unpenalised, roots, problem.model.has_intercept)

    generator, largest = as_generator(random_state), []
    step = 1 + _ENTRIES_PER_CHUNK // max(matrix.shape)
    for done in counting(range(0, n_draws, step), progress, "batches"):
        uniform = generator.random((min(step, n_draws - done), len(counted)))
        signs = roots * (tau - (tau >= uniform.T))
        multipliers = to_multipliers(times(matrix.T, roots * project_out(signs)))
        largest.append(np.abs(multipliers).max(axis=0, initial=0.0))
    return multiple * float(np.quantile(np.concatenate(largest), level))


def _disjoint(columns: Any) -> Indices:
    """Sparse columns that share no row, such as a factor's levels, and so are orthogonal."""
    taken, chosen = np.zeros(columns.shape[0], dtype=bool), []
    for column in np.argsort(np.diff(columns.indptr), kind="stable"):
        rows = columns.indices[columns.indptr[column] : columns.indptr[column + 1]]
        if not taken[rows].any():
            taken[rows] = True
            chosen.append(column)
    return np.array(chosen, dtype=np.int64)


def _projection(columns: Any, roots: Floats, has_intercept: bool) -> Callable[[Floats], Floats]:
    """The map to residuals on the columns and any intercept, their rows times ``roots``."""
    rows, count = columns.shape
    basis: Any = np.empty((rows, 0))
    if isinstance(columns, np.ndarray) or not count:
        rest: Any = np.hstack([np.ones((rows, int(has_intercept))), chunks.dense(columns)])
        rest *= roots
        width = rest.shape[1]
        rest /= chunks.column_norms((rest[part] for part in chunks.slices(rows, width)), width)
    else:
        from scipy import sparse

        ones = sparse.csc_array(np.ones((rows, int(has_intercept))))
        rest = sparse.csc_array(sparse.hstack([ones, columns]).multiply(roots))
        norms = np.sqrt(rest.power(2).sum(axis=0))
        rest = sparse.csc_array(rest.multiply(1 / np.where(norms > 0, norms, 1.0)))
        apart = np.isin(np.arange(len(norms)), _disjoint(rest))
        basis, rest = rest[:, apart].tocsr(), rest[:, ~apart].tocsr()
    width = rest.shape[1]
    if width > MAX_COLUMNS + has_intercept:
        raise ValueError(
            f"pivotal_lambda projects out at most {MAX_COLUMNS:,} unpenalised columns, besides "
            f"sparse ones that share no row, but there are {width - has_intercept:,}; "
            "penalise more of them, or use cross_validate instead"
        )
    overlap = basis.T @ rest if basis.shape[1] else np.empty((0, width))
    blocks = (chunks.dense(rest[p] - basis[p] @ overlap) for p in chunks.slices(rows, width))
    _, values, right = np.linalg.svd(chunks.triangle(blocks, width), full_matrices=False)
    # The columns had length 1 before the basis was taken out, so rounding is relative to that.
    rank = _rank(np.r_[1.0, values], (rows, count + has_intercept)) - 1
    inverse = right[:rank].T / values[:rank]

    def off_basis(vectors: Floats) -> Floats:
        return np.asarray(vectors - basis @ (basis.T @ vectors)) if basis.shape[1] else vectors

    def project_out(vectors: Floats) -> Floats:
        vectors = off_basis(vectors)
        for _ in range(2):  # the second pass recovers the digits lost by not storing Q
            vectors = off_basis(vectors - rest @ (inverse @ (inverse.T @ (rest.T @ vectors))))
        return vectors

    return project_out


def _rank(singular_values: Floats, shape: tuple[int, ...]) -> int:
    least = singular_values.max(initial=0.0) * max(shape) * np.finfo(np.float64).eps
    return int(np.count_nonzero(singular_values > least))


def _is_chain(D: Csr) -> bool:
    """Whether each row is a multiple of a difference that starts where the last one ended."""
    return bool(
        (np.diff(D.indptr) == 2).all()
        and (D.data[::2] == -D.data[1::2]).all()
        and (D.indices[2::2] == D.indices[1:-1:2]).all()
    )


def _split(D: Csr | None, held: list[int], columns: int) -> tuple[Callable[[Floats], Floats], Any]:
    """The map from the columns' scores to D's multipliers, and what D leaves free.

    That is either the numbers of columns, or a matrix of directions.
    """
    if D is None:
        return lambda scores: scores, np.empty(0, dtype=np.int64)
    movable = ~np.isin(np.arange(columns), held)
    if np.diff(D.indptr).max(initial=0) <= 1:
        scales = np.bincount(D.indices, np.abs(D.data), columns)
        free = np.flatnonzero(movable & (scales == 0))
        inverse = np.divide(1, scales, out=np.zeros(columns), where=movable & (scales > 0))
        return lambda scores: inverse[:, None] * scores, free
    if _is_chain(D) and len(np.unique(D.indices)) == columns and movable.all():
        # The scores sum to zero once the common level is projected out, so D' u = scores is solved.
        steps = D.data[::2, None]
        return lambda scores: np.cumsum(scores[:-1], axis=0) / steps, np.ones((columns, 1))
    if columns > MAX_COLUMNS or D.shape[0] > 2 * MAX_COLUMNS:
        raise ValueError(
            f"pivotal_lambda needs the dense pseudo-inverse of this penalty's D, and takes at most "
            f"{2 * MAX_COLUMNS:,} rows and {MAX_COLUMNS:,} columns, but D has {D.shape[0]:,} and "
            f"{columns:,}; use cross_validate instead"
        )
    dense = _csr.to_dense(D)[:, movable]
    left, values, right = np.linalg.svd(dense, full_matrices=len(dense) < dense.shape[1])
    rank = _rank(values, dense.shape)
    directions = np.zeros((len(right), columns))
    directions[:, movable] = right
    transposed = (left[:, :rank] / values[:rank]) @ directions[:rank]
    return lambda scores: transposed @ scores, directions[rank:].T
