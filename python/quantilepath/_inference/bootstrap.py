"""The pairs bootstrap. A resample is a vector of weights, solved from the full fit."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .._csr import Floats, Indices
from .._input.arrays import MAX_DRAWS, as_count, as_generator
from .._input.problem import Problem
from .._memory import check_fits_in_memory
from .._quantile.solve import solve
from .._statistics.parallel import run_all
from .._stopping import check_not_stopped
from .design import FreeDesign
from .sample import Optimum

# Batches have their own seeds and a fixed size, so that no draw depends on who computes it.
_BATCH = 25
# The draws, and the copies of them that their covariance takes.
_BYTES_PER_TERM = 25


def resample(
    problem: Problem,
    solution: Optimum,
    clusters: Indices | None,
    count: int,
    random_state: Any,
    n_jobs: int | None,
    progress: bool,
) -> Floats:
    """A row of terms per resample, with NaN for those that it does not identify."""
    as_count(count, "n_resamples", 2, MAX_DRAWS)
    check_fits_in_memory(
        _BYTES_PER_TERM * count * (1 + problem.design.columns),
        f"a bootstrap of {count:,} resamples",
        "lower n_resamples",
    )
    sizes = np.diff(np.r_[0:count:_BATCH, count]).tolist()
    seeds = as_generator(random_state).integers(1 << 63, size=len(sizes)).tolist()
    work = partial(_batch, problem, np.array(solution.coef), solution.intercept, clusters)
    return np.vstack(
        run_all(work, list(zip(seeds, sizes, strict=True)), n_jobs, progress, "batches")
    )


def _batch(
    problem: Problem,
    coef: Floats,
    intercept: float,
    clusters: Indices | None,
    task: tuple[int, int],
) -> Floats:
    seed, size = task
    generator, rows = np.random.default_rng(seed), np.flatnonzero(problem.row_weights())
    units = len(rows) if clusters is None else int(clusters.max()) + 1
    own_weights, weights = problem.row_weights()[rows], np.zeros(problem.design.rows)
    resampled, design = problem.with_weights(weights), None
    draws = np.empty((size, 1 + len(coef)))
    terms = draws[:, 0 if problem.model.has_intercept else 1 :]
    for number in range(size):
        check_not_stopped()
        counts = np.bincount(generator.integers(units, size=units), minlength=units)
        counts = counts if clusters is None else counts[clusters]
        weights[rows] = own_weights * counts
        solution = solve(resampled, 0.0, coef, intercept)
        draws[number, 0], draws[number, 1:] = solution.intercept, solution.coef
        if len(solution.aliased):
            design = design or FreeDesign.of(problem)
            terms[number, design.unidentified(np.flatnonzero(counts))] = np.nan
    return terms


def covariance_of(draws: Floats) -> Floats:
    """Each entry comes from the resamples that identify both of its terms."""
    known = ~np.isnan(draws)
    pairs = known.T.astype(np.float64) @ known
    means = np.nansum(draws, axis=0) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, draws - means, 0.0)
    return np.asarray(centred.T @ centred / np.where(pairs > 1, pairs - 1, np.nan))
