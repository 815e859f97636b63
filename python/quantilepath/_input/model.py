"""What a result remembers of its problem: sizes, names and a baseline, but not X."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._csr import Csr, Floats, Indices
from .._memory import check_fits_in_memory
from .._prediction import fitted_values
from .arrays import as_design, check_finite
from .baseline import Baseline
from .feasible_set import Block
from .formula import Formula
from .formula_data import Table
from .frames import Labels, is_sparse
from .labels import select_columns
from .losses import CheckLoss, Loss, RowCheckLoss


class NewRows(NamedTuple):
    """Checked rows like those of X. A formula leaves out those with a missing value."""

    matrix: Floats | Csr
    kept: Indices | None = None  # None is all
    total: int = 0  # of the rows given, if some were left out

    def spread(self, values: Floats) -> Floats:
        """From a row of values for each row of ``matrix`` to one for each row given, or NaN."""
        if self.kept is None:
            return values
        full = np.full((self.total, *values.shape[1:]), np.nan)
        full[self.kept] = values
        return full


class Model(NamedTuple):
    loss: Loss
    rows: int
    columns: int
    feature_names: tuple[str, ...] | None
    has_intercept: bool
    identity_design: bool
    blocks: tuple[Block, ...]
    constraints_passed: int
    is_numbered: bool = False  # whether X was a frame with pandas' default column labels
    penalty_name: str = ""  # empty in older pickles
    formula: Formula | None = None
    # A pickle keeps only the baseline's loss at the model's own level; older ones lack it.
    baseline: Baseline | float | None = None
    has_linear: bool = False  # whether the objective has a linear term

    @property
    def tau(self) -> float:
        """The one level of a check loss."""
        if not isinstance(self.loss, CheckLoss):
            raise AttributeError("this loss has no single tau")
        return self.loss.tau

    def baseline_loss(self) -> float:
        tau = self.loss.tau.values if isinstance(self.loss, RowCheckLoss) else self.tau
        baseline = self.baseline
        if baseline is None:
            raise AttributeError("version 0.1 did not store what pseudo_r2 needs; fit again")
        return baseline.loss(tau) if isinstance(baseline, Baseline) else baseline

    def with_tau(self, tau: float) -> Model:
        return self._replace(loss=CheckLoss(tau))

    def column_labels(self) -> Labels | None:
        """What the columns of new rows are matched to."""
        return range(self.columns) if self.is_numbered else self.feature_names

    def labels(self, positions: Iterable[Any]) -> list[str]:
        names = self.feature_names
        return [names[j] if names else f"x{j}" for j in positions]

    def terms(self, intercepts: Floats, coefs: Floats) -> tuple[list[str], Floats]:
        """Names, and a row of values for each row of ``coefs``; any intercept comes first."""
        names = self.labels(range(self.columns))
        if self.has_intercept:
            return ["(intercept)", *names], np.column_stack([intercepts, coefs])
        return names, coefs

    def formula_lines(self) -> list[str]:
        """A summary's lines for the formula and the rows that it dropped, if there is one."""
        return self.formula.summary_lines() if self.formula else []

    def rows_like_x(self, X: Any) -> Floats | Csr:
        """The complete ones of some new rows, for uses in which their positions do not matter."""
        return self.new_rows(X).matrix

    def new_rows(self, X: Any, *, keeps_type: bool = False) -> NewRows:
        """A frame goes through the formula, or has its columns matched by name."""
        is_matrix = is_sparse(X) or (isinstance(X, np.ndarray) and not X.dtype.names)
        if self.formula and not is_matrix:
            table = Table(X)
            matrix, kept = self.formula.new_rows(table)
            return NewRows(matrix, kept if len(kept) < table.rows else None, table.rows)
        matrix = as_design(select_columns(X, self.column_labels()), keeps_type=keeps_type)
        if matrix.shape[1] != self.columns:
            raise ValueError(f"X has {matrix.shape[1]} columns, but the model has {self.columns}")
        check_finite(matrix, "X", self.feature_names)
        return NewRows(matrix)

    def predict(self, X: Any, intercepts: Floats, coefs: Floats) -> Floats:
        """One column of predictions for each row of ``coefs``."""
        if X is None and self.identity_design:
            return coefs.T.copy()
        new = self.new_rows(X, keeps_type=True)
        rows = new.matrix.shape[0]
        check_fits_in_memory(
            8 * rows * len(coefs),
            f"a {rows:,} x {len(coefs):,} array of predictions",
            "predict for fewer rows or fewer lambdas at a time",
        )
        return new.spread(fitted_values(new.matrix, intercepts, coefs))
