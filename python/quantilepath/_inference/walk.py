"""The rank score of one term, exactly, as a function of the value that is tested for it.

Hold a term at b and fit the others. The rank score for that hypothesis is the slope of the least
loss in b. Add the penalty ``lam * |term - far|`` instead, for a distant ``far``: the optimum is
then the b at which that slope is ``lam``. So one path in lambda lists every b at which the score
changes, with the scores between them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import _core, _csr
from .._csr import Csr, Floats
from .._input.problem import Problem
from .._quantile.running import run_core
from .._quantile.solve import CORE_FAILURES, public_error, solve
from .relaxation import holding
from .sample import FittedSample
from .study import Optimum


class Steps(NamedTuple):
    """The values of a term at which its score jumps, from the estimate outward."""

    distances: Floats  # from the estimate
    inner: Floats  # the size of the score just before each
    outer: Floats  # and just beyond it


class ScoreWalk:
    """The problem with one more column, of zeros, whose coefficient stands for ``far``.

    Shifting y by ``far`` times a column would do as well, but its rounding would break ties.
    """

    def __init__(self, sample: FittedSample, *, intercept_as_column: bool) -> None:
        """Only a column can be penalised; the other terms gain from the core's own intercept."""
        problem, arrays = sample.problem, sample.problem.arrays
        assert arrays.X is not None
        self._sample, self._added = sample, int(intercept_as_column)
        has_intercept = problem.model.has_intercept and not intercept_as_column
        self._first = int(has_intercept)
        self._columns = columns = self._added + problem.design.columns + 1
        X = _widened(arrays.X, self._added)
        E = None
        if arrays.E is not None:
            E = arrays.E.spread(np.arange(self._added, columns - 1), columns)
        self._problem = Problem(
            arrays._replace(X=X, fit_intercept=has_intercept, D=None, E=E),
            problem.design._replace(matrix=X, columns=columns, feature_names=None),
            problem.model._replace(columns=columns, has_intercept=has_intercept),
        )

    def steps(self, term: int, offset: float, wanted: float) -> Steps:
        """Towards the estimate plus ``offset``, until a step's inner score passes ``wanted``."""
        column, last = term - self._first, self._columns - 1
        estimate = self._sample.estimate[term]
        difference = Csr(
            np.array([0, 2]), np.array([column, last], np.int32), np.array([1.0, -1.0]), last + 1
        )
        problem = holding(self._problem, [last], [estimate + offset]).with_penalty(difference)
        largest = 1.5 * wanted
        while True:
            path = _bare_path(problem, largest)
            has_arrived = path.penalty[0] <= 1e-9 * abs(offset)
            if has_arrived or path.breakpoints[0] >= wanted:
                break
            largest *= 8
        scores = np.concatenate([path.breakpoints[::-1], [largest]])
        # The penalty is the distance that is left, so the many coefficients need not be listed.
        distances = np.maximum(abs(offset) - path.penalty[::-1], 0.0)
        count = len(distances) - int(has_arrived)
        return Steps(distances[:count], scores[:count], scores[1 : count + 1])

    def rank_scores_at(self, term: int, value: float) -> Floats:
        """Those of the fit that holds the term at a value."""
        problem = holding(self._problem, [term - self._first, self._columns - 1], [value, 0.0])
        solution = self._sample.solution
        start = np.concatenate([[solution.intercept] * self._added, solution.coef, [0.0]])
        held = solve(problem, 0.0, start, solution.intercept * self._first)
        return self._sample.study.rank_scores_of(Optimum.of(held))


def _bare_path(problem: Problem, lambda_max: float) -> _core.Path:
    """On a few hundred rows, making a result of it would add a quarter to the time."""
    try:
        return run_core(_core.fit_path, problem, lambda_max, 0.0, 0.0, np.inf)
    except CORE_FAILURES as failure:
        raise public_error(failure, problem, lambda_max) from None


def _widened(X: Floats | Csr, ones: int) -> Floats | Csr:
    """X between one or no column of ones and a column of zeros."""
    rows, columns = X.shape
    if not isinstance(X, Csr):
        return np.hstack([np.ones((rows, ones)), X, np.zeros((rows, 1))])
    return _csr.from_entries(
        np.concatenate([np.arange(rows * ones), X.entry_rows()]),
        np.concatenate([np.zeros(rows * ones, dtype=np.int64), X.indices + ones]),
        np.concatenate([np.ones(rows * ones), X.data]),
        (rows, ones + columns + 1),
    )
