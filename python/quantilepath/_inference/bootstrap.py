"""The pairs bootstrap. A resample is a vector of weights, solved from the full fit."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .._csr import Floats, Indices
from .._input.arrays import MAX_DRAWS, as_count, as_generator
from .._input.many import Variations
from .._input.problem import Problem
from .._memory import check_fits_in_memory
from .._quantile.batch import largest_batch, solve_batch
from .._statistics.parallel import run_all
from .sample import FittedSample
from .study import Study

# Batches have their own seeds and a fixed size, so that no draw depends on who computes it.
_BATCH = 25
# The draws, and the copies of them that their covariance takes.
_BYTES_PER_TERM = 25


def batches(count: int, terms: int, random_state: Any) -> list[tuple[int, int]]:
    """The seed and size of each. All levels use the same, and so see the same resamples."""
    as_count(count, "n_resamples", 2, MAX_DRAWS)
    check_fits_in_memory(
        _BYTES_PER_TERM * count * terms, f"a bootstrap of {count:,} resamples", "lower n_resamples"
    )
    sizes = np.diff(np.r_[0:count:_BATCH, count]).tolist()
    seeds = as_generator(random_state).integers(1 << 63, size=len(sizes)).tolist()
    return list(zip(seeds, sizes, strict=True))


def resample(
    sample: FittedSample, tasks: list[tuple[int, int]], n_jobs: int | None, progress: bool
) -> Floats:
    """A row of terms per resample, with NaN for those that it does not identify."""
    work = partial(_batch, sample, sample.problem.sharing_design())
    return np.vstack(run_all(work, tasks, n_jobs, progress, "batches"))


def _batch(sample: FittedSample, problem: Problem, task: tuple[int, int]) -> Floats:
    (seed, size), study, design = task, sample.study, sample.design
    generator, units = np.random.default_rng(seed), study.n_clusters or study.size
    draws, step = np.empty((size, design.terms)), largest_batch(problem.design.rows)
    for first in range(0, size, step):
        drawn = generator.integers(units, size=(min(step, size - first), units))
        counts = np.array([np.bincount(picks, minlength=units) for picks in drawn])
        by_row = counts if study.clusters is None else counts[:, study.clusters]
        weights = np.zeros((len(counts), problem.design.rows))
        weights[:, design.rows] = design.weights * by_row
        resamples = Variations(np.zeros(len(counts)), weights=weights.T)
        fits = solve_batch(problem, resamples, sample.solution.coef, sample.solution.intercept)
        for error in fits.failures.values():
            raise error
        terms = (
            np.column_stack([fits.intercept, fits.coef])
            if problem.model.has_intercept
            else fits.coef
        )
        draws[first : first + step] = terms[:, : design.terms]
        for at in np.flatnonzero(fits.aliased_count):
            kept, lost = np.flatnonzero(by_row[at]), int(fits.aliased_count[at])
            draws[first + at, _unidentified(study, counts[at] == 0, kept, lost)] = np.nan
    return draws


def _unidentified(study: Study, is_missed: Any, kept: Indices, lost: int) -> Indices:
    """The terms that a resample leaves open, given the number of dimensions that it has ``lost``.

    Those are mostly the missed clusters' own effects, which are known without a decomposition.
    """
    is_lost = is_missed[study.private.groups]
    explained = int(np.count_nonzero(is_lost))
    if factors := study.design.factors:
        levels = study.problem.design.columns - study.design.terms
        explained += levels - len(factors.independent_levels(kept))
    if explained == lost:
        return np.flatnonzero(study.private.moves[:, is_lost].any(axis=1))
    return study.design.unidentified(kept)


def covariance_of(draws: Floats) -> Floats:
    """Each entry comes from the resamples that identify both of its terms."""
    known = ~np.isnan(draws)
    pairs = known.T.astype(np.float64) @ known
    means = np.nansum(draws, axis=0) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, draws - means, 0.0)
    return np.asarray(centred.T @ centred / np.where(pairs > 1, pairs - 1, np.nan))
