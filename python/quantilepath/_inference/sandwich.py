"""The sandwich estimate of a fit's covariance (Koenker 2005, sections 3.4 and 4.10)."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._csr import Floats
from .design import FreeDesign
from .sample import FittedSample

_NEGLIGIBLE = 1e-12


class Hessian(NamedTuple):
    """The second derivative of the expected loss in the terms, with any effects at their best."""

    design: FreeDesign  # the columns along which the terms then move the fit
    root: Floats  # triangular

    @classmethod
    def of(cls, sample: FittedSample, density: Floats) -> Hessian:
        design = sample.design
        if density.any():
            design = design.projected(density * design.weights**2)
        return cls(design, design.root(np.sqrt(density)))

    def is_singular(self) -> bool:
        sizes = linalg.svdvals(self.root)
        return not sizes[-1] > 1e-13 * sizes[0]

    def inverse(self) -> Floats:
        return self.design.inverse(self.root)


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
            scores /= math.sqrt(share)
        else:
            root = study.root if design is study.design else design.root()
            scores = math.sqrt(sample.tau * (1 - sample.tau)) * root
        _, sizes, axes = np.linalg.svd(scores @ np.linalg.inv(study.root), full_matrices=False)
        deviations = study.root.T @ (axes.T * sizes) @ axes
        influence = design.directions @ linalg.cho_solve((hessian.root, False), deviations)
        return cls(sample, design, influence)

    def covariance(self) -> Floats:
        return np.asarray(self.influence @ self.influence.T)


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
