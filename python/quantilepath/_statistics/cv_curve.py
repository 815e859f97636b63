"""Held-out loss as a step function of lambda: of one fold, and merged over the folds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._csr import Csr, Floats, Indices
from .._input.penalties import build_penalty
from .._input.problem import Problem
from .._quantile.solve import trace
from .._results.breakpoints import segments_at
from .._results.path import Path
from .folds import Fold

_ENTRIES_PER_CHUNK = 1 << 19
# Breakpoints of two folds that agree to this are one breakpoint, rounded in two ways.
_SAME_LAMBDA = 1e-11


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


def fold_steps(problem: Problem, penalty: Any, high: float, low: float, fold: Fold) -> Steps:
    weights = problem.row_weights()
    training = problem.with_weights(weights * np.bincount(fold.train, minlength=len(weights)))
    # A standardised penalty must not see the held-out rows.
    training = training.with_penalty(build_penalty(penalty, training.design)[0])
    share = float(training.row_weights().sum() / weights.sum())
    path = trace(training, high * share, low * share)
    lambdas = np.clip(path.lambdas / share, low, high)
    lambdas[-1] = low
    return Steps(lambdas, _held_out_loss(path, problem, fold.test))


def _held_out_loss(path: Path, problem: Problem, rows: Indices) -> Floats:
    matrix, y, shares = problem.design.matrix, problem.arrays.y[rows], problem.row_weights()[rows]
    shares /= shares.sum()
    held_out: Any = None
    if matrix is not None:
        held_out = matrix.take(rows).to_scipy() if isinstance(matrix, Csr) else matrix[rows]
    loss = np.empty(len(path))
    step = 1 + _ENTRIES_PER_CHUNK // max(len(rows), problem.design.columns)
    for start in range(0, len(path), step):
        segments = np.arange(start, min(start + step, len(path)))
        coefs = path._coefficients(segments)
        if held_out is None:
            excess = coefs[:, rows]
        else:
            used = np.flatnonzero(coefs.any(axis=0))
            excess = coefs[:, used] @ held_out[:, used].T
            excess += path.intercept[segments, None]
        excess -= y
        # rho_tau(-e) = max(e, 0) - tau e
        signed = excess @ shares
        loss[segments] = np.maximum(excess, 0.0, out=excess) @ shares - path.tau * signed
    return loss


def merge(folds: Sequence[Steps], lambda_max: float) -> Curve:
    """The folds' mean and its standard error between all their breakpoints."""
    edges = np.unique(np.concatenate([fold.lambdas for fold in folds]))[::-1]
    lambdas = edges[np.r_[edges[1:] < edges[:-1] * (1 - _SAME_LAMBDA), True]]
    inside = (lambdas + np.r_[lambda_max, lambdas[:-1]]) / 2
    # Welford's update: with one row a fold, a table of folds by segments would not fit in memory.
    mean, squares = np.zeros((2, len(lambdas)))
    for count, fold in enumerate(folds, 1):
        deviation = fold.at(inside) - mean
        mean += deviation / count
        squares += deviation**2 * (1 - 1 / count)
    return Curve(lambdas, mean, np.sqrt(squares / (len(folds) * (len(folds) - 1) or np.nan)))
