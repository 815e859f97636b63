"""Held-out loss as a step function of lambda: of one fold, and merged over the folds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._breakpoints import segments_at
from .._csr import Floats
from .._input.penalties import is_standardized
from .._input.problem import Problem
from .._quantile.group_path import GroupPath, trace_groups_at
from .._quantile.solve import trace, trace_fold
from .._results.path import Path
from .folds import Fold, restricted
from .held_out import held_out_loss

# Breakpoints of two folds that agree to this are one breakpoint, rounded in two ways.
_SAME_LAMBDA = 1e-11
_MOST_KNOTS = 500
_SPACED_LAMBDAS = 100


class Steps(NamedTuple):
    lambdas: Floats  # the lower end of each step, on the scale of the full data
    loss: Floats

    def followed_by(self, lower: Steps) -> Steps:
        return Steps(np.r_[self.lambdas, lower.lambdas], np.r_[self.loss, lower.loss])

    def at(self, lams: Floats) -> Floats:
        return self.loss[segments_at(self.lambdas, lams)]


class Curve(NamedTuple):
    lambdas: Floats
    mean_loss: Floats
    std_error: Floats

    def choices(self) -> tuple[int, int]:
        """The step of least loss, and the highest that is at most one standard error worse."""
        best = int(np.argmin(self.mean_loss))
        limit = self.mean_loss[best] + np.nan_to_num(self.std_error[best])
        return best, int(np.argmax(self.mean_loss <= limit))


def _training(problem: Problem, penalty: Any, fold: Fold) -> tuple[Problem, float]:
    training, fraction = restricted(problem, fold.train)
    if is_standardized(penalty):  # its scales must not see the held-out rows
        training = training.restandardized(penalty)
    return training, fraction


def fold_steps(problem: Problem, penalty: Any, high: float, low: float, fold: Fold) -> Steps:
    training, fraction = _training(problem, penalty, fold)
    weights = problem.row_weights()
    weights = weights * np.bincount(fold.test, minlength=len(weights))
    path, loss = trace_fold(training, weights / weights.sum(), high * fraction, low * fraction)
    if not len(loss):
        loss = held_out_loss(path, problem, fold.test)
    lambdas = np.clip(path.lambdas / fraction, low, high)
    # Only a linear term can end a path early, where the objective ceases to have a minimum.
    if not problem.model.has_linear or lambdas[-1] <= low * (1 + _SAME_LAMBDA):
        lambdas[-1] = low
    # The training problem has the same fraction of both the linear term and the weight.
    linear = path.linear / training.row_weights().sum()
    return Steps(lambdas, loss + linear)


def scored_lambdas(path: Path, high: float) -> Floats:
    """Where to score the folds of a path whose solution moves within its segments.

    These are its knots below ``high``, thinned if they are many, and lambdas evenly spaced in their
    logarithm, for a path with few knots. A grid has its own.
    """
    knots = path.lambdas if high == path.lambda_max else path.lambdas[path.lambdas < high]
    if isinstance(path, GroupPath):
        return knots
    kept = knots[np.linspace(0, len(knots) - 1, min(len(knots), _MOST_KNOTS)).astype(np.int64)]
    if knots[0] == 0:
        return kept
    top = high if high < np.inf else knots[0]
    spaced = np.geomspace(top, knots[knots > 0][-1], _SPACED_LAMBDAS)
    lams = np.unique(np.r_[kept, spaced[int(high < path.lambda_max) :]])[::-1]
    return np.asarray(lams[np.r_[lams[1:] < lams[:-1] * (1 - _SAME_LAMBDA), True]])


def fold_scores(problem: Problem, penalty: Any, lams: Floats, fold: Fold) -> Steps:
    """The held-out loss at each of the falling ``lams``, as far as the fold has a minimum."""
    training, fraction = _training(problem, penalty, fold)
    if training.groups:
        path = trace_groups_at(training, lams * fraction)
        lams = lams[: len(path)]
    else:
        path = trace(training, lams[0] * fraction, lams[-1] * fraction)
        lams = lams[lams * fraction >= path._least_lambda()]
    loss = held_out_loss(path, problem, fold.test, lams * fraction)
    if problem.model.has_linear:
        linear = [path.at(lam).linear for lam in lams * fraction]
        loss += np.array(linear) / training.row_weights().sum()
    return Steps(lams, loss)


def merge(folds: Sequence[Steps], lambda_max: float) -> Curve:
    """The folds' mean and its standard error between their breakpoints, as far as all reach."""
    edges = np.unique(np.concatenate([fold.lambdas for fold in folds]))[::-1]
    edges = edges[edges >= max(fold.lambdas[-1] for fold in folds)]
    lambdas = edges[np.r_[edges[1:] < edges[:-1] * (1 - _SAME_LAMBDA), True]]
    inside = (lambdas + np.r_[lambda_max, lambdas[:-1]]) / 2
    # Welford's update: with one row a fold, a table of folds by segments would not fit in memory.
    mean, squares = np.zeros((2, len(lambdas)))
    for count, fold in enumerate(folds, 1):
        deviation = fold.at(inside) - mean
        mean += deviation / count
        squares += deviation**2 * (1 - 1 / count)
    return Curve(lambdas, mean, np.sqrt(squares / (len(folds) * (len(folds) - 1) or np.nan)))
