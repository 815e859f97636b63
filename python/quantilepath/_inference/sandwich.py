"""The sandwich estimate of a fit's covariance (Koenker 2005, sections 3.4 and 4.10)."""

from __future__ import annotations

import math

import numpy as np
from scipy import linalg

from .._csr import Floats
from .sample import FittedSample


def hessian_root(sample: FittedSample, density: Floats) -> Floats:
    """The triangular root of the expected loss's second derivative."""
    return sample.design.root(np.sqrt(density))


def is_singular(root: Floats) -> bool:
    sizes = linalg.svdvals(root)
    return not sizes[-1] > 1e-13 * sizes[0]


def covariance(sample: FittedSample, hessian: Floats, *, observed: bool = False) -> Floats:
    """``hessian`` is a root from ``hessian_root``.

    The scores' covariance is the one that the model implies, unless there are clusters or the
    ``observed`` one is asked for.
    """
    design, count = sample.design, sample.n_clusters
    if count:
        scores = math.sqrt(count / (count - 1)) * design.root(sample.rank_scores, sample.clusters)
    elif observed:
        scores = math.sqrt(sample.size / sample.df_residual) * design.root(sample.rank_scores)
    else:
        scores = math.sqrt(sample.tau * (1 - sample.tau)) * sample.root
    influence = design.directions @ linalg.cho_solve((hessian, False), scores.T)
    return np.asarray(influence @ influence.T)
