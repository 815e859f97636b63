"""What the core returns of a least-squares path."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._csr import Floats, Indices
from .._results.segments import certified

if TYPE_CHECKING:
    from .._core import Solution

# The least and the greatest value of the core's `Status`.
_STATUS_RANGE = -2, 2


class Knots:
    """The core's arrays, with the problem that they solve.

    If ``log_ends`` has entries, the path is a log: it holds no coefficients, and the core rebuilds
    them from the statuses.
    """

    breakpoints: Floats
    loss: Floats
    penalty: Floats
    intercept: Floats
    df: Indices
    df_above: Indices
    aliased: Indices
    coef_starts: Indices
    coef_columns: Indices
    coef_values: Floats
    first_status: Indices
    log_lambda: Floats
    log_row: Indices
    log_status: Indices
    log_ends: Indices
    statistics: dict[str, Any]

    def __init__(self, problem: _core._Problem, columns: int, **arrays: Any) -> None:
        self.problem = problem
        self.columns = columns
        absent_from_older_pickles = {"statistics": {}, "log_ends": np.empty(0, np.int64)}
        vars(self).update(absent_from_older_pickles | arrays)

    def state(self) -> dict[str, Any]:
        # Named tuples would put their private modules into a pickle.
        plain = tuple(tuple(part) if isinstance(part, tuple) else part for part in self.problem)
        return vars(self) | {"problem": plain}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Knots:
        """The knots of a stored path, unless the core could not have returned such arrays."""
        knots = cls(**state)
        if not (knots._has_matching_sizes() and knots._has_legal_values()):
            raise ValueError("the stored path is damaged: its arrays do not describe a path")
        return knots

    def _has_matching_sizes(self) -> bool:
        by_knot = self.loss, self.penalty, self.intercept, self.df, self.df_above
        groups = [
            (self.breakpoints, np.r_[self.coef_starts[1:], self.log_ends], *by_knot),
            (self.coef_columns, self.coef_values),
            (self.log_lambda, self.log_row, self.log_status),
        ]
        return len(self.breakpoints) > 0 and all(
            array.shape == (len(group[0]),) for group in groups for array in group
        )

    def _has_legal_values(self) -> bool:
        numbers = self.breakpoints, self.loss, self.penalty, self.intercept, self.coef_values
        ranges = [
            (self.coef_columns, 0, self.columns - 1),
            (self.aliased, 0, self.columns - 1),
            (self.df, 0, self.columns + 1),
            (self.df_above, 0, self.columns + 1),
            (self.log_row, 0, len(self.first_status) - 1),
            (self.log_ends, 0, len(self.log_row)),
            (self.first_status, *_STATUS_RANGE),
            (self.log_status, *_STATUS_RANGE),
        ]
        rising = [
            np.r_[0, self.breakpoints[::-1]],
            np.r_[0, self.coef_starts, len(self.coef_values)],
        ]
        return (
            all(np.isfinite(values).all() for values in numbers)
            and all(((least <= values) & (values <= most)).all() for values, least, most in ranges)
            and all((values[:-1] <= values[1:]).all() for values in rising)
        )

    def coefficients(self, knots: Indices) -> Floats:
        if len(self.log_ends):
            return certified(_core.replay_squares, self.problem, knots, vars(self))
        rows = np.zeros((len(knots), self.columns))
        starts = self.coef_starts[knots].tolist(), self.coef_starts[knots + 1].tolist()
        for row, begin, end in zip(rows, *starts, strict=True):
            row.put(self.coef_columns[begin:end], self.coef_values[begin:end])
        return rows

    def certify(self, coef: Floats, lam: float) -> Solution:
        return certified(_core.certify_squares, self.problem, coef, lam, vars(self))
