"""What a result remembers of its problem: sizes and names, but no data."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._csr import Csr, Floats, product
from .._memory import check_fits_in_memory
from .arrays import as_design, check_finite
from .feasible_set import Block
from .frames import Labels
from .labels import select_columns


class Model(NamedTuple):
    tau: float
    rows: int
    columns: int
    feature_names: tuple[str, ...] | None
    has_intercept: bool
    identity_design: bool
    blocks: tuple[Block, ...]
    constraints_passed: int
    is_numbered: bool = False  # whether X was a frame with pandas' default column labels
    penalty_name: str = ""  # empty in older pickles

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

    def rows_like_x(self, X: Any) -> Floats | Csr:
        """New rows, checked. A frame's columns are matched by name."""
        matrix = as_design(select_columns(X, self.column_labels()))
        if matrix.shape[1] != self.columns:
            raise ValueError(f"X has {matrix.shape[1]} columns, but the model has {self.columns}")
        check_finite(matrix, "X", self.feature_names)
        return matrix

    def predict(self, X: Any, intercepts: Floats, coefs: Floats) -> Floats:
        """One column of predictions for each row of ``coefs``."""
        if X is None and self.identity_design:
            return coefs.T.copy()
        matrix = self.rows_like_x(X)
        rows = matrix.shape[0]
        check_fits_in_memory(
            8 * rows * len(coefs),
            f"a {rows:,} x {len(coefs):,} array of predictions",
            "predict for fewer rows or fewer lambdas at a time",
        )
        predictions = product(matrix, coefs.T)
        predictions += intercepts
        return predictions
