"""The sandwich estimate of a fit's covariance (Koenker 2005, sections 3.4 and 4.10)."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._csr import Floats
from .design import FreeDesign
from .hessian import Hessian
from .sample import FittedSample

_NEGLIGIBLE = 1e-12


class Sandwich(NamedTuple):
    """To first order, the estimate's error is ``influence`` times uncorrelated unit scores.

    These are the scores of the whitened columns, standardised by a symmetric root. That choice
    makes each of them correspond to its like at every other level.
    """

    sample: FittedSample
    design: FreeDesign
    influence: Floats

    @classmethod
    def of(cls, sample: FittedSample, hessian: Hessian, *, observed: bool = False) -> Sandwich:
        """The scores vary as the model implies, unless clustered or wanted as ``observed``."""
        design, study = hessian.design, sample.study
        if (count := study.n_clusters) or observed:
            share = 1 - 1 / count if count else 1 - design.rank / study.size
            scores = design.root(sample.rank_scores * study.score_inflation, study.clusters)
            deviations = _symmetric_root(scores / math.sqrt(share), study.root)
        else:
            own = (
                study.root.T
                if design is study.design
                else _symmetric_root(design.root(), study.root)
            )
            deviations = math.sqrt(sample.tau * (1 - sample.tau)) * own
        inverse = hessian.inverse_root
        return cls(sample, design, design.directions @ inverse @ (inverse.T @ deviations))

    def covariance(self) -> Floats:
        return np.asarray(self.influence @ self.influence.T)


def _symmetric_root(root: Floats, whitener: Floats) -> Floats:
    """The F with ``F F' = root' root`` that is symmetric in the whitened columns."""
    _, sizes, axes = np.linalg.svd(root @ np.linalg.inv(whitener), full_matrices=False)
    return np.asarray(whitener.T @ (axes.T * sizes) @ axes)


def joint_covariance(sandwiches: Sequence[Sandwich], *, observed: bool) -> Floats:
    """Level by level. The scores of two levels correlate as the model implies, or as observed."""
    if observed:
        influence = linalg.block_diag(*(sandwich.influence for sandwich in sandwiches))
        return np.asarray(influence @ _observed_correlations(sandwiches) @ influence.T)
    taus = np.array([sandwich.sample.tau for sandwich in sandwiches])
    influence, deviations = np.vstack([s.influence for s in sandwiches]), np.sqrt(taus - taus**2)
    # The rank scores are a Brownian bridge in tau.
    bridge = (np.minimum.outer(taus, taus) - np.outer(taus, taus)) / np.outer(
        deviations, deviations
    )
    terms = len(sandwiches[0].influence)
    return np.asarray(influence @ influence.T * bridge.repeat(terms, 0).repeat(terms, 1))


def _observed_correlations(sandwiches: Sequence[Sandwich]) -> Floats:
    rank = sandwiches[0].design.rank
    gram = np.zeros((len(sandwiches) * rank,) * 2)
    for blocks in zip(*map(_whitened_scores, sandwiches), strict=True):
        scores = np.hstack(blocks)
        gram += scores.T @ scores
    standardising = []
    for start in range(0, len(gram), rank):
        variances, axes = np.linalg.eigh(gram[start : start + rank, start : start + rank])
        varies = variances > _NEGLIGIBLE * variances[-1]
        standardising.append(axes[:, varies] / np.sqrt(variances[varies]) @ axes[:, varies].T)
    both_sides = linalg.block_diag(*standardising)
    return np.asarray(both_sides @ gram @ both_sides)


def _whitened_scores(sandwich: Sandwich) -> Iterator[Floats]:
    sample, study = sandwich.sample, sandwich.sample.study
    whitening = study.design.whitening(study.root)
    blocks = sandwich.design.blocks(sample.rank_scores * study.score_inflation, study.clusters)
    return (block @ whitening for block in blocks)
