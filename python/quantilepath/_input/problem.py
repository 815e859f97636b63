"""The one way in for input: the user's arguments become a checked problem."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _csr
from .._csr import Csr, Floats
from . import frames
from .arrays import as_design, as_flag, as_vector
from .baseline import Baseline
from .design import Design
from .feasible_set import build_feasible_set
from .formula_reader import Reading, parse, read
from .labels import as_text
from .losses import CheckLoss, Loss, as_loss
from .model import Model
from .penalties import build_penalty, penalty_name
from .points import trend_points
from .room import check_room_to_solve


class Arrays(NamedTuple):
    """The problem as the core takes it. The binding reads the fields by position."""

    X: Floats | Csr | None  # None is the identity
    y: Floats
    weights: Floats | None
    fit_intercept: bool
    tau: float
    D: Csr | None = None  # None is the identity
    C: Csr | None = None
    d: Floats | None = None
    E: Csr | None = None
    f: Floats | None = None
    trend_points: Floats | None = None


class Problem(NamedTuple):
    """The data may be the user's own arrays, so results keep only ``model``."""

    arrays: Arrays
    design: Design
    model: Model
    reading: Reading | None = None  # of the formula, if there is one

    def by_row(self, name: str, value: Any) -> Any:
        """An argument that was in ``build_problem``'s ``by_row``, for the problem's own rows."""
        return value if self.reading is None else self.reading.by_row[name]

    def row_weights(self) -> Floats:
        weights = self.arrays.weights
        return np.ones(self.design.rows) if weights is None else weights

    def penalty_rows(self) -> Csr:
        """D, with the identity written out."""
        return self.arrays.D or _csr.diagonal(np.ones(self.design.columns))

    def dense_equalities(self) -> Floats:
        E = self.arrays.E
        if E is None or not E.shape[0]:
            return np.empty((0, self.design.columns))
        return np.asarray(E.to_scipy().toarray())

    def with_weights(self, weights: Floats) -> Problem:
        design = self.design._replace(weights=weights)
        return self._replace(arrays=self.arrays._replace(weights=weights), design=design)

    def with_tau(self, tau: float) -> Problem:
        return self.with_loss(CheckLoss(tau))

    def with_loss(self, loss: Loss) -> Problem:
        arrays = self.arrays._replace(tau=_core_tau(loss))
        return self._replace(arrays=arrays, model=self.model._replace(loss=loss))

    def with_penalty(self, D: Csr | None) -> Problem:
        return self._replace(arrays=self.arrays._replace(D=D))


def _core_tau(loss: Loss) -> float:
    """The core checks a level under every loss, but uses it only in the check loss."""
    return loss.tau if isinstance(loss, CheckLoss) else 0.5


def build_problem(
    X: Any,
    y: Any,
    tau: Any,
    penalty: Any,
    constraints: Any,
    sample_weight: Any,
    fit_intercept: Any,
    *,
    by_row: Mapping[str, Any] | None = None,
) -> Problem:
    """Checks types and shapes. The core checks the values of X, y and the weights as it reads.

    X may be a formula, or the ``Reading`` of one, and y is then its data. ``by_row`` holds the
    call's further arguments with a value for each row, which may then name columns.
    """
    loss = as_loss(tau)
    fit_intercept = as_flag(fit_intercept, "fit_intercept") and X is not None
    if X is None and penalty is None:
        raise ValueError("X=None, the identity design, needs a penalty, such as penalty=Trend()")
    if isinstance(X, str):
        X = read(parse(X, y), {"sample_weight": sample_weight, **(by_row or {})})
    reading = X if isinstance(X, Reading) else None
    if reading:
        if reading.has_intercept and not fit_intercept:
            raise ValueError("the formula has an intercept; write '- 1' in it, not fit_intercept")
        X, y, fit_intercept = reading.X, reading.y, reading.has_intercept
        sample_weight = reading.by_row["sample_weight"]
    else:
        _refuse_names(sample_weight=sample_weight, **(by_row or {}))

    matrix = reading.X if reading else None if X is None else as_design(X)
    response = as_vector(y, "y")
    weights = None if sample_weight is None else as_vector(sample_weight, "sample_weight")
    rows, columns = (len(response), len(response)) if matrix is None else matrix.shape
    if len(response) != rows:
        raise ValueError(f"y has {len(response)} entries, but X has {rows} rows")
    if rows == 0:
        raise ValueError("X and y have no rows")
    if weights is not None and len(weights) != rows:
        raise ValueError(f"sample_weight has {len(weights)} entries, but y has {rows}")
    names, other_labels, is_numbered = None, None, False
    if reading:
        names = reading.names
    elif type(X) is not np.ndarray or type(y) is not np.ndarray:
        frames.check_same_index(X=X, y=y, sample_weight=sample_weight)
        labels = frames.column_labels(X)
        is_numbered = labels == range(columns)
        names = None if labels is None or is_numbered else as_text(labels)
        other_labels = frames.row_index(y) if X is None else labels

    formula = reading.formula if reading else None
    design = Design(matrix, rows, columns, names, weights, other_labels, formula)
    check_room_to_solve(design, penalty, constraints)
    D, held = build_penalty(penalty, design)
    C, d, E, f, blocks, passed = build_feasible_set(constraints, held, design)
    points = trend_points(penalty, constraints, design)
    return Problem(
        Arrays(matrix, response, weights, fit_intercept, _core_tau(loss), D, C, d, E, f, points),
        design,
        Model(
            loss,
            rows,
            columns,
            names,
            fit_intercept,
            X is None,
            blocks,
            passed,
            is_numbered,
            penalty_name(penalty),
            formula=formula,
            baseline=Baseline.of(response, weights),
        ),
        reading,
    )


def _refuse_names(**by_row: Any) -> None:
    for name, value in by_row.items():
        if isinstance(value, str):
            raise TypeError(f"{name} names the column {value!r}, which only a formula's data has")
