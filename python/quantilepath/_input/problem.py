"""The one way in for input: the user's arguments become a checked problem."""

from __future__ import annotations

import math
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
from .labels import Labelled, as_text, matching
from .losses import CheckLoss, Loss, RowCheckLoss, as_loss
from .model import Model
from .penalties import CurvedPenalty, Takes, build_penalty, penalty_name
from .per_row import PerRow
from .points import trend_points
from .room import check_room_to_solve
from .shared_design import SharedDesign
from .terms import one_each, stored_values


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
    linear: Floats | None = None  # c, for a term c . coef in the objective
    row_tau: Floats | None = None  # it takes the place of tau
    penalty_center: Floats | None = None  # for each row of D, the coefficient that costs nothing
    ridge: Floats | None = None  # the penalty has the further term ridge @ coef**2 / 2

    def levels(self) -> Floats:
        """The level of each row, under the check loss."""
        return np.full(len(self.y), self.tau) if self.row_tau is None else self.row_tau


class Problem(NamedTuple):
    """The data may be the user's own arrays, so results keep only ``model``."""

    arrays: Arrays
    design: Design
    model: Model
    reading: Reading | None = None  # of the formula, if there is one
    shared: SharedDesign | None = None
    groups: Csr | None = None  # the penalty also has the norm of ``row * coef`` for each row

    def sharing_design(self) -> Problem:
        """The core then reads the matrices once, for all derived problems that keep them."""
        return self._replace(shared=SharedDesign(self.arrays))

    def for_core(self) -> tuple[Any, ...]:
        if self.shared and self.shared.serves(self.arrays):
            return *self.arrays, self.shared.prepared()
        return self.arrays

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
        tau, row_tau = _core_levels(loss)
        arrays = self.arrays._replace(tau=tau, row_tau=row_tau)
        return self._replace(arrays=arrays, model=self.model._replace(loss=loss))

    def with_penalty(self, D: Csr | None) -> Problem:
        """The centres stay, so if there are any, D must have the same rows with other weights."""
        return self._replace(arrays=self.arrays._replace(D=D))

    def restandardized(self, penalty: Any) -> Problem:
        """With the scales of the penalty, which it was built with, taken at the present weights."""
        rows = build_penalty(penalty, self.design, (CurvedPenalty,))
        arrays = self.arrays._replace(D=rows.D, ridge=rows.ridge)
        return self._replace(arrays=arrays, groups=rows.groups)

    def with_linear(self, linear: Floats) -> Problem:
        arrays = self.arrays._replace(linear=linear)
        return self._replace(arrays=arrays, model=self.model._replace(has_linear=True))


def _core_levels(loss: Loss) -> tuple[float, Floats | None]:
    """``tau`` and ``row_tau``. The core reads ``tau`` only for the check loss at one level."""
    if isinstance(loss, CheckLoss):
        return loss.tau, None
    if isinstance(loss, RowCheckLoss):
        return math.nan, loss.tau.values
    return math.nan, None


def build_problem(
    X: Any,
    y: Any,
    tau: Any,
    penalty: Any,
    constraints: Any,
    sample_weight: Any,
    fit_intercept: Any,
    *,
    linear: Any = None,
    by_row: Mapping[str, Any] | None = None,
    keeps_type: bool = False,
    takes: Takes = (),
) -> Problem:
    """Checks types and shapes. The core checks the values of X, y and the weights as it reads.

    X may be a formula, or the ``Reading`` of one, and y is then its data. ``by_row`` holds the
    call's further arguments with a value for each row, which may then name columns. ``keeps_type``
    is that of ``as_design``. ``takes`` names the curved penalties that the caller solves for; any
    other is refused.
    """
    loss = as_loss(tau)
    levels = loss.tau._labelled() if isinstance(loss, RowCheckLoss) else None
    by_row = {"sample_weight": sample_weight, "tau": levels, **(by_row or {})}
    fit_intercept = as_flag(fit_intercept, "fit_intercept") and X is not None
    if X is None and penalty is None:
        raise ValueError("X=None, the identity design, needs a penalty, such as penalty=Trend()")
    if isinstance(X, str):
        X = read(parse(X, y), by_row)
    reading = X if isinstance(X, Reading) else None
    if reading:
        if reading.has_intercept and not fit_intercept:
            raise ValueError("the formula has an intercept; write '- 1' in it, not fit_intercept")
        X, y, fit_intercept = reading.X, reading.y, reading.has_intercept
        sample_weight, levels = reading.by_row["sample_weight"], reading.by_row.get("tau", levels)
    else:
        _refuse_names(**by_row)

    matrix = reading.X if reading else None if X is None else as_design(X, keeps_type=keeps_type)
    response = as_vector(y, "y")
    weights = None if sample_weight is None else as_vector(sample_weight, "sample_weight")
    rows, columns = (len(response), len(response)) if matrix is None else matrix.shape
    if len(response) != rows:
        raise ValueError(f"y has {len(response)} entries, but X has {rows} rows")
    if rows == 0:
        raise ValueError("X and y have no rows")
    if weights is not None and len(weights) != rows:
        raise ValueError(f"sample_weight has {len(weights)} entries, but y has {rows}")
    if levels is not None:
        loss = RowCheckLoss(PerRow(as_vector(levels, "tau")))
        if len(levels) != rows:
            raise ValueError(f"tau has {len(levels)} entries, but y has {rows}")
    names, other_labels, is_numbered = None, None, False
    if reading:
        names = reading.names
    elif type(X) is not np.ndarray or type(y) is not np.ndarray:
        frames.check_same_index(X=X, y=y, sample_weight=sample_weight, tau=levels)
        labels = frames.column_labels(X)
        is_numbered = labels == range(columns)
        names = None if labels is None or is_numbered else as_text(labels)
        other_labels = frames.row_index(y) if X is None else labels

    formula = reading.formula if reading else None
    design = Design(matrix, rows, columns, names, weights, other_labels, formula)
    check_room_to_solve(design, penalty, constraints)
    D, held, center, ridge, groups = build_penalty(penalty, design, takes)
    C, d, E, f, blocks, passed = build_feasible_set(constraints, held, design)
    points = None if D is None and C is None else trend_points(penalty, constraints, design)
    level, row_tau = _core_levels(loss)
    costs = None if linear is None else _linear_costs(linear, design)
    data = matrix, response, weights, fit_intercept, level
    return Problem(
        Arrays(*data, D, C, d, E, f, points, costs, row_tau, center, ridge),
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
            has_linear=costs is not None,
        ),
        reading,
        groups=groups,
    )


def _linear_costs(linear: Any, design: Design) -> Floats:
    """One cost for each coefficient, matched by label if both sides have labels."""
    costs = stored_values(linear, "linear")
    if isinstance(costs, Labelled):
        order = matching(costs.axes[0], design.labels(), "linear", design.labels_owner())
        costs = costs.values[order]
    return one_each(costs, design.columns, "linear", "coefficients")


def _refuse_names(**by_row: Any) -> None:
    for name, value in by_row.items():
        if isinstance(value, str):
            raise TypeError(f"{name} names the column {value!r}, which only a formula's data has")
