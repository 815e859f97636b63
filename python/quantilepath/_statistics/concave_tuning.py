"""Lambda for SCAD, MCP and the adaptive lasso, in a way that no unit of X or y affects.

Their thresholds are in the units of ``D coef``, and lambda is not. Here the threshold is a fraction
of the amount by which the convex penalty shrinks a row at that lambda.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._csr import Csr, Floats
from .._input.arrays import as_nonnegative
from .._input.penalties import Lasso, build_penalty
from .._input.problem import Problem
from .._quantile.solve import trace
from .._results.noise import Observations
from .._results.path import Path, noise_of
from .concave import MAX_ITER, Concave, Reweighting, magnitudes, reweight
from .cv_curve import Curve, Steps, merge
from .folds import Fold, restricted
from .parallel import run_all

if TYPE_CHECKING:
    from .._core import Solution

_GRID_POINTS = 30
# The grid runs from this multiple of the first breakpoint to this share of the pilot's lambda.
_TOP, _BOTTOM = 3.0, 0.25
# The pilot lies this far below the choice of "auto": a row that it misses seldom comes back.
_PILOT_SHARE = 0.75
# At the whole shrinkage, rows of moderate size stay shrunk and lose to fits that lack them.
_THRESHOLD_SHARE = 0.25
_HEAVIEST_WEIGHT = 1e3
_SAME_SCORE = 1e-10
# The walk down the grid ends this many df past twice those of the best fit so far.
_SPARE_DF = 10


class Candidate(NamedTuple):
    lam: float
    solution: Solution
    reweighting: Reweighting


def _standardised(penalty: Any) -> Any:
    """A lasso is standardised. Other penalties compare columns, which must then share a unit."""
    if penalty is None:
        return Lasso(standardize=True)
    terms = penalty if isinstance(penalty, (list, tuple)) else [penalty]
    if all(isinstance(term, Lasso) for term in terms):
        return [dataclasses.replace(term, standardize=True) for term in terms]
    return penalty


def _row_norms(D: Csr) -> Floats:
    return np.asarray(np.bincount(D.entry_rows(), np.abs(D.data), D.shape[0]))


class Tuner:
    """Fits along a grid of lambdas, each of which takes its first weights from one pilot fit."""

    def __init__(
        self,
        problem: Problem,
        penalty: Any,
        concave: Concave,
        initial: Floats | None = None,
        max_iter: int = MAX_ITER,
    ) -> None:
        self._concave, self._max_iter = concave, max_iter
        self._problem = problem.with_penalty(
            build_penalty(_standardised(penalty), problem.design).D
        )
        D, given = self._problem.penalty_rows(), _row_norms(problem.penalty_rows())
        self._row_scales = np.divide(_row_norms(D), given, out=np.ones(len(given)), where=given > 0)

        rows = np.count_nonzero(problem.row_weights())
        self.path = path = trace(self._problem, math.inf, 0.0, max_df=rows / 2)
        self._data, self._noise = Observations(self._problem.arrays), noise_of(path)
        chosen = int(np.argmin(path.scores("auto")))
        top = float(path.lambdas[0]) or 1.0
        lam = _PILOT_SHARE * float(path.lambdas[chosen] or path.lambdas[chosen - 1]) or top
        pilot = path.at(max(lam, path.lambdas[-1]))
        self.lambdas = np.geomspace(_TOP * top, _BOTTOM * lam, _GRID_POINTS)
        self._start = path[0].coef, path[0].intercept
        sizes = partial(magnitudes, D, center=problem.arrays.penalty_center)
        self._sizes = sizes(pilot.coef if initial is None else initial)
        self._shrinkage = self._shrinkage_per_lambda(D, sizes(pilot.coef), pilot.lam)

    def _shrinkage_per_lambda(self, D: Csr, pilot_sizes: Floats, pilot_lam: float) -> Floats:
        data, rows = self._data, D.shape[0]
        if np.diff(D.indptr).max(initial=0) > 1:
            # Most rows that the pilot keeps are noise, and as large as the shrinkage of the others.
            kept = pilot_sizes[pilot_sizes > 0]
            return np.full(rows, np.median(kept) / pilot_lam if len(kept) else 0.0)
        # Along one column the curvature of the loss is its variance times total weight / sparsity.
        sparsity = self._noise.optimism / (data.unit * data.tau * (1 - data.tau))
        deviations = self._problem.design.standard_deviations()[D.indices]
        ratios = np.ones(rows)
        ratios[D.entry_rows()] = D.data / np.where(deviations > 0, deviations, D.data)
        return sparsity / data.total * ratios**2

    def fits(self, lambdas: Iterable[float]) -> Iterator[Candidate]:
        """Their ``weights`` are for the rows of the user's D, so they include any standardising."""
        concave, start = self._concave, self._start
        for lam in map(float, lambdas):
            threshold = _THRESHOLD_SHARE * lam * self._shrinkage
            if concave.kind == "adaptive" and threshold.all():
                weights = concave.inverse_power(self._sizes / threshold).clip(max=_HEAVIEST_WEIGHT)
            else:
                weights, _ = concave.folded(threshold, self._sizes)
            iterations = range(1, self._max_iter + 1)
            solution, outcome = reweight(
                self._problem, lam, concave, threshold, weights, start, iterations
            )
            start = solution.coef, solution.intercept
            outcome = outcome._replace(weights=outcome.weights * self._row_scales, is_tuned=True)
            yield Candidate(lam, solution, outcome)

    def candidates(self, lambdas: Iterable[float]) -> list[Candidate]:
        """The fits down the grid, until they are far larger than the best or too large to judge."""
        found: list[Candidate] = []
        for candidate in self.fits(lambdas):
            df = candidate.solution.df
            if found and df > self._noise.cap:
                break
            found.append(candidate)
            if df > 2 * self._least_score(found, self._noise.optimism).solution.df + _SPARE_DF:
                break
        return found

    def best(self, candidates: list[Candidate]) -> Candidate:
        """The convex pilot's shrinkage widens its residuals, so the noise is measured again."""
        first = self._least_score(candidates, self._noise.optimism)
        if self._noise.correlation:
            return first
        data, fit = self._data, first.solution
        optimism = data.unit * data.optimism(data.residuals(fit.intercept, fit.coef), fit.df)
        return self._least_score(candidates, min(optimism, self._noise.optimism))

    def _least_score(self, candidates: list[Candidate], optimism: float) -> Candidate:
        """The extended BIC. An unshrunk row of noise gains optimism / 2 times a chi-square."""
        price = optimism * math.log(self._data.size * max(len(self._sizes), 1)) / 2
        scores = np.array([fit.loss + fit.linear + price * fit.df for _, fit, _ in candidates])
        return candidates[int(np.argmax(scores <= scores.min() + _SAME_SCORE * abs(scores[0])))]


def cross_validate_concave(
    problem: Problem,
    penalty: Any,
    concave: Concave,
    folds_of: Callable[[Problem, Path], list[Fold]],
    max_df: float | None,
    n_jobs: int | None,
) -> tuple[Curve, list[Candidate]]:
    """The held-out loss along the grid, and the fits to all rows. Each fold has its own pilot."""
    limit = math.inf if max_df is None else as_nonnegative(max_df, "max_df")
    tuner = Tuner(problem, penalty, concave)
    first, *others = tuner.candidates(tuner.lambdas)
    candidates = [first, *(other for other in others if other.solution.df <= limit)]
    lambdas = np.array([candidate.lam for candidate in candidates])
    work = partial(_fold_steps, problem, penalty, concave, lambdas)
    steps = run_all(work, folds_of(problem, tuner.path), n_jobs, False, "folds")
    return merge(steps, math.inf), candidates


def _fold_steps(
    problem: Problem, penalty: Any, concave: Concave, lambdas: Floats, fold: Fold
) -> Steps:
    training, fraction = restricted(problem, fold.train)
    held_out = Observations(restricted(problem, fold.test)[0].arrays)
    losses = [
        held_out.losses(held_out.residuals(fit.intercept, fit.coef)).sum() / held_out.total
        for _, fit, _ in Tuner(training, penalty, concave).fits(lambdas * fraction)
    ]
    return Steps(lambdas, np.array(losses))
