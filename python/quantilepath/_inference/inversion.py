"""Intervals by inverting the rank-score test (Koenker 2005, section 3.5).

A term's score is ``sum_i a_i psi_i``. The psi are the rank scores of the fit that holds the term
at the tested value. The *loading* ``a`` is the term's weighted column, less its projection on the
other columns. The score is the same for any projection, but its variance is right only for the one
that weighs rows by the density of y.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from .._csr import Floats, Indices
from .._statistics.parallel import run_all
from .design import FreeDesign
from .intervals import Profile, Profiles
from .sample import FittedSample
from .walk import ScoreWalk, Steps

# The walk is exact for levels up to 1 - 2e-7, or with few degrees of freedom up to this statistic.
_SMALLEST_TAIL = 1e-7
_LARGEST_STATISTIC = 30.0
# A value counts as infinite if it moves the fit by this many times the largest residual. A much
# larger factor would force the core into extended precision.
_FAR = 200.0
_ROUNDING = 1e-11
# With fewer rows times terms, sending the work to an enclosing joblib backend would only delay it.
_WORTH_SHARING = 100_000

# The score is a step function. These say through which point of each jump a profile goes.
OUTER = 1.0  # as in quantreg
MIDDLE = 0.5  # the usual correction for continuity
# With discrete y the true value is likely to be a step itself. It must then be rejected only if
# all of its jump lies beyond the critical value.
INNER = 0.0


class NullDistribution(NamedTuple):
    """That of a term's score, at the term's true value."""

    loading: Floats
    deviation: float
    # From a side, -1 or 1, and scores in units of the deviation, to statistics that follow t.
    calibrated: Callable[[int, Floats], Floats]


class Inversion:
    """The profiles of any terms of one fit; ``position`` is OUTER, MIDDLE or INNER."""

    def __init__(
        self, sample: FittedSample, null: Callable[[int], NullDistribution], position: float
    ) -> None:
        self._sample, self._null, self._position = sample, null, position
        critical = -special.stdtrit(sample.df_residual, _SMALLEST_TAIL)
        self._wanted = min(float(critical), _LARGEST_STATISTIC)

    @cached_property
    def _column_walk(self) -> ScoreWalk:
        return ScoreWalk(self._sample, intercept_as_column=False)

    def profiles(self, terms: Indices, n_jobs: int | None, progress: bool) -> Profiles:
        if n_jobs is None and self._sample.size * len(terms) < _WORTH_SHARING:
            n_jobs = 1
        sides = run_all(self._sides, terms.tolist(), n_jobs, progress, "terms")
        return dict(zip(terms.tolist(), sides, strict=True))

    def _sides(self, term: int) -> tuple[Profile, Profile]:
        if term == 0 and self._sample.design.has_intercept:
            walk = ScoreWalk(self._sample, intercept_as_column=True)
        else:
            walk = self._column_walk
        null = self._null(term)
        column = null.loading / self._sample.design.weights
        unit = np.abs(self._sample.residuals).max() * np.abs(column).sum() / (column @ column)
        side = partial(self._profile, walk, term, null, unit)
        return side(-1), side(1)

    def _profile(
        self, walk: ScoreWalk, term: int, null: NullDistribution, unit: float, side: int
    ) -> Profile:
        """A change of ``unit`` in the term moves the fit by about the largest residual."""
        sample = self._sample
        steps = walk.steps(term, side * _FAR * unit, self._wanted * null.deviation)
        scores, distances = self._knots(steps, null.loading)
        to_zero = -side * sample.estimate[term]
        if to_zero > distances[-1] and scores[-1] >= self._wanted * null.deviation:
            # The p-value needs the score at 0, which the walk has not reached. Just short of 0 it
            # is the inner score, if 0 is a step.
            at_zero = null.loading @ walk.rank_scores_at(term, 1e-6 * sample.estimate[term])
            scores = np.append(scores, max(abs(at_zero), scores[-1]))
            distances = np.append(distances, to_zero)
        if self._position == INNER:
            # Rounding must not shut out a true value that is one of the steps.
            distances[1:] += _ROUNDING * unit
        statistics = null.calibrated(side, scores / null.deviation)
        return np.maximum.accumulate(np.array([statistics, distances]), axis=1)

    def _knots(self, steps: Steps, loading: Floats) -> tuple[Floats, Floats]:
        scores = steps.inner + self._position * (steps.outer - steps.inner)
        distances = steps.distances
        if self._position == INNER and len(scores):
            # Beyond the last step the score is the outer one, less half a row for continuity.
            beyond = max(steps.outer[-1] - np.abs(loading).max() / 2, scores[-1])
            scores, distances = np.append(scores, beyond), np.append(distances, distances[-1])
        return np.concatenate([[0.0], scores]), np.concatenate([[0.0], distances])


def loading_of(design: FreeDesign, inverse_hessian: Floats, term: int) -> Floats:
    direction = inverse_hessian[term] / inverse_hessian[term, term]
    return design.weights * design.times(direction)


def classical_null(sample: FittedSample, inverse_gram: Floats, term: int) -> NullDistribution:
    """quantreg's: all the weighted residuals have one density."""
    deviation = math.sqrt(sample.tau * (1 - sample.tau) / inverse_gram[term, term])
    return NullDistribution(loading_of(sample.design, inverse_gram, term), deviation, _unchanged)


def _unchanged(side: int, statistics: Floats) -> Floats:
    return statistics


def is_discrete(sample: FittedSample) -> bool:
    """Whether the values of y on the fit are so common that ties decide where an interval ends."""
    values, counts = sample.study.distinct_y
    on_fit = counts[values.searchsorted(sample.y[sample.residuals == 0])]
    repeats = max(on_fit.mean() if len(on_fit) else 0, sample.tied_rows(sample.solution))
    return bool(repeats >= max(4.0, sample.count_deviation))
