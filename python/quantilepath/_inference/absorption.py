"""Absorbed factors: the solver sees a sparse column for each level, and the user sees none."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from .. import _csr
from .. import _text as text
from .._csr import Csr, Floats, Indices
from .._input.arrays import as_design, check_finite
from .._input.problem import Problem
from .._memory import check_fits_in_memory
from .._statistics import chunks
from .._statistics.folds import label_codes
from .effects import Effects, level_names
from .factors import Factors
from .relaxation import holding

if TYPE_CHECKING:
    from .._core import Solution

# A combination of columns is absorbed if less than this share of its spread is left.
_ABSORBED = 1e-8
# Rounding leaves a column a spread of up to ``_ABSORBED`` times this share of its size.
_ROUNDING = 1e-6
# Of X, in its dense and sparse copies and in the solver.
_BYTES_PER_ENTRY = 80


class Absorption(NamedTuple):
    """Every array over the rows holds only those of positive weight."""

    problem: Problem  # the columns of X, and then those of the ``kept`` levels
    factors: Factors
    kept: Indices
    within: Floats  # X less its weighted projection on the factors
    aliased: Indices  # the columns that the factors or earlier columns repeat, held at 0
    labels: dict[str, Any]  # as the user gave them, by the name of the factor
    level_names: dict[str, tuple[str, ...]]

    def effects(self, solutions: Sequence[Solution]) -> tuple[Effects, list[float]]:
        """Those of each factor, centred, and for each solution the sum of their means."""
        starts, weights = self.factors.starts, self.problem.row_weights()
        values = np.zeros((starts[-1], len(solutions)))
        values[self.kept] = np.column_stack([s.coef[self.within.shape[1] :] for s in solutions])
        shares = weights[weights > 0] @ self.factors.indicators / weights.sum()
        parts = list(map(slice, starts, starts[1:]))
        centred = [values[part] - shares[part] @ values[part] for part in parts]
        return Effects(self.level_names, centred), (shares @ values).tolist()

    def reported(self, solution: Solution, intercept: float) -> Solution:
        """The solution without the levels' columns, and without the rows that hold aliased ones."""
        fields = {name: getattr(solution, name) for name in dir(solution) if name[0] != "_"}
        equalities = len(solution.equality_multipliers) - len(self.aliased)
        fields |= {
            "coef": solution.coef[: self.within.shape[1]].copy(),
            "intercept": intercept,
            "aliased": self.aliased,
            "equality_multipliers": solution.equality_multipliers[:equalities],
        }
        return cast("Solution", SimpleNamespace(**fields))


def absorbing(problem: Problem, labels: dict[str, Any]) -> Absorption:
    """``problem`` has no intercept, since any factor spans one."""
    X, (count, width) = problem.design.matrix, (problem.design.rows, problem.design.columns)
    assert X is not None
    if not width:
        raise ValueError("absorb leaves no term to report: X has no columns")
    check_fits_in_memory(
        _BYTES_PER_ENTRY * count * width,
        f"absorbing factors from {count:,} x {width:,} entries",
        "absorb the other large factors of X too",
    )
    weights = problem.row_weights()
    check_finite(X, "X", problem.model.feature_names)
    check_finite(weights, "sample_weight")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, nor all zero")
    rows = np.flatnonzero(weights)
    factors = Factors([label_codes(given, "absorb", rows, count) for given in labels.values()])
    names = {
        name: level_names(given, rows[np.unique(codes, return_index=True)[1]])
        for (name, given), codes in zip(labels.items(), factors.codes, strict=True)
    }
    dense, shares = _csr.to_dense(X)[rows], weights[rows] / weights.max()
    within = factors.removed_from(dense, shares**2)
    aliased = _aliased(problem, dense, within, shares)
    within[:, aliased] = 0.0
    kept = factors.independent_levels()
    placed = _csr.diagonal(np.ones(count)).take(rows).to_scipy().T @ factors.indicators[:, kept]
    wide = _widened(holding(problem, aliased, np.zeros(len(aliased))), placed)
    return Absorption(wide, factors, kept, within, aliased, labels, names)


def _widened(problem: Problem, indicators: Any) -> Problem:
    arrays = problem.arrays
    assert arrays.X is not None
    X = as_design(sparse.hstack([_csr.from_matrix(arrays.X).to_scipy(), indicators], format="csr"))
    columns = X.shape[1]

    def padded(rows: Csr | None) -> Csr | None:
        return None if rows is None else rows._replace(columns=columns)

    return problem._replace(
        arrays=arrays._replace(X=X, D=padded(arrays.D), C=padded(arrays.C), E=padded(arrays.E)),
        design=problem.design._replace(matrix=X, columns=columns, feature_names=None),
        model=problem.model._replace(columns=columns),
    )


def _aliased(problem: Problem, X: Floats, within: Floats, weights: Floats) -> Indices:
    """The last column of each combination that the factors repeat and no equality fixes."""
    width = X.shape[1]
    units = X.std(axis=0) + _ROUNDING * np.abs(X).max(axis=0)
    units = np.where(units > 0, units, 1.0) * np.linalg.norm(weights)
    equalities = problem.dense_equalities() / units
    lengths = np.linalg.norm(equalities, axis=1, keepdims=True)
    blocks = [within[part] * weights[part, None] / units for part in chunks.slices(*X.shape)]
    root = chunks.triangle([equalities / np.where(lengths > 0, lengths, 1.0), *blocks], width)
    _, sizes, axes = np.linalg.svd(root)
    flat, aliased = axes[np.count_nonzero(sizes > _ABSORBED) :], []
    while len(flat):
        column = np.flatnonzero(np.abs(flat).max(axis=0) > np.sqrt(_ABSORBED))[-1]
        pivot = np.argmax(np.abs(flat[:, column]))
        flat = np.delete(
            flat - np.outer(flat[:, column] / flat[pivot, column], flat[pivot]), pivot, 0
        )
        aliased.append(column)
    C = problem.arrays.C
    if C is not None and len(bounded := np.intersect1d(aliased, C.indices)):
        raise ValueError(
            f"an inequality involves {text.listing('column', problem.model.labels(bounded))}, "
            "which the absorbed factors and the other columns repeat; leave such columns out of X"
        )
    return np.array(sorted(aliased), dtype=np.int64)
