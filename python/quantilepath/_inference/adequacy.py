"""Where a sample is large enough for a term's estimate to be treated as normal."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .._csr import Floats, Indices
from .._statistics import chunks
from .inversion import loading_of
from .panels import has_small_levels
from .robust import intraclass_correlation, variance_shares, weight_effect
from .sample import FittedSample

# A sandwich is trusted for a term on which at least these effective numbers bear.
_ROWS_BEYOND = 25.0  # rows beyond the quantile
_ROWS_IN_WINDOW = 25.0  # rows between the two fits that give the densities
_CLUSTERS = 30.0
# With fewer rows in that window for each term of the model, it is trusted for none.
_WINDOW_ROWS_PER_TERM = 4.0
# Nor is it with fewer rows in all, where inversion is more accurate and costs little.
_ROWS = 1000


def normal_terms(sample: FittedSample) -> NDArray[np.bool_]:
    """For each term, whether a sandwich covers. A term that equalities fix needs nothing more."""
    is_normal, (low, high) = ~sample.design.is_free, sample.window
    needed = max(_ROWS_BEYOND / min(sample.tau, 1 - sample.tau), _ROWS_IN_WINDOW / (high - low))
    # Absorbed effects take no rows from the window, since their Hessian needs no densities.
    rows_per_term = sample.window_rows_per_term * sample.rank / sample.design.rank
    if sample.size < max(needed, _ROWS) or rows_per_term < _WINDOW_ROWS_PER_TERM:
        return is_normal
    fits = [sample.solution, *([] if has_small_levels(sample) else sample.window_fits)]
    if max(map(sample.tied_rows, fits)) > _tolerated_ties(sample):
        return is_normal
    free = np.flatnonzero(sample.design.is_free)
    count = _effective_rows if sample.clusters is None else _effective_rows_in_clusters
    is_normal[free] = count(sample, free) >= needed * max(weight_effect(sample), 1.0)
    return is_normal


def _tolerated_ties(sample: FittedSample) -> float:
    """With these, y's steps are about a quarter of a standard error."""
    return sample.count_deviation / 4


def _effective_rows(sample: FittedSample, terms: Indices) -> Floats:
    """How many rows of equal loading would give a score as close to normal.

    That is ``(sum a^2)^2 / sum a^4``: about 20 for a dummy with 20 ones, however many zeros it has.
    """
    design = sample.design
    inverse = design.inverse(sample.study.root)
    directions = inverse[:, terms] / np.sqrt(inverse[terms, terms])  # so that sum a^2 is 1
    fourth_powers = np.zeros(len(terms))
    for part in chunks.slices(sample.size, len(terms)):
        squares = np.square(design.times(directions, part) * design.weights[part, None])
        fourth_powers += np.einsum("ij,ij->j", squares, squares)
    return 1 / fourth_powers


def _effective_rows_in_clusters(sample: FittedSample, terms: Indices) -> Floats:
    """Fewer by the factor that clusters add to the variance, and none if the clusters are few."""
    inverse, correlation = sample.design.inverse(sample.study.root), intraclass_correlation(sample)
    counts = _effective_rows(sample, terms)
    for number, term in enumerate(terms):
        loading = loading_of(sample.design, inverse, term)
        shares = variance_shares(sample, loading, correlation)
        has_enough = shares.sum() ** 2 / (shares @ shares) >= _CLUSTERS
        counts[number] *= has_enough * min((loading @ loading) / shares.sum(), 1.0)
    return counts
