"""The one way in for input: the user's arguments become a checked problem."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _frames
from ._arrays import as_design, as_flag, as_number, as_vector
from ._design import Design
from ._feasible_set import build_feasible_set
from ._model import Model
from ._penalties import build_penalty, trend_points

if TYPE_CHECKING:
    from . import _core


class Problem(NamedTuple):
    """The data may be the user's own arrays, so results keep only ``model``."""

    arrays: _core._Problem
    design: Design
    model: Model


def build_problem(
    X: Any,
    y: Any,
    tau: Any,
    penalty: Any,
    constraints: Any,
    sample_weight: Any,
    fit_intercept: Any,
) -> Problem:
    """Checks types and shapes. The core checks the values of X, y and the weights as it reads."""
    tau = as_number(tau, "tau")
    if not 0 < tau < 1:
        raise ValueError(f"tau must lie strictly between 0 and 1, but is {tau}")
    fit_intercept = as_flag(fit_intercept, "fit_intercept") and X is not None
    if X is None and penalty is None:
        raise ValueError("X=None, the identity design, needs a penalty, such as penalty=Trend()")

    matrix = None if X is None else as_design(X)
    response = as_vector(y, "y")
    weights = None if sample_weight is None else as_vector(sample_weight, "sample_weight")
    rows, columns = (len(response), len(response)) if matrix is None else matrix.shape
    if len(response) != rows:
        raise ValueError(f"y has {len(response)} entries, but X has {rows} rows")
    if rows == 0:
        raise ValueError("X and y have no rows")
    if weights is not None and len(weights) != rows:
        raise ValueError(f"sample_weight has {len(weights)} entries, but y has {rows}")
    names = None
    if type(X) is not np.ndarray or type(y) is not np.ndarray:
        _frames.check_same_index(X=X, y=y, sample_weight=sample_weight)
        names = _frames.column_names(X)

    design = Design(matrix, rows, columns, names, weights)
    D, held = build_penalty(penalty, design)
    C, d, E, f, blocks, passed = build_feasible_set(constraints, held, design)
    return Problem(
        (matrix, response, weights, fit_intercept, tau, D, C, d, E, f, trend_points(penalty)),
        design,
        Model(tau, rows, columns, names, fit_intercept, X is None, blocks, passed),
    )
