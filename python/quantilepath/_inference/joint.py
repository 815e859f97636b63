"""The uncertainty of every level, put together. The terms of all levels stand level by level."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._csr import Floats
from .bootstrap import covariance_of
from .intervals import Profiles, critical_value, reach
from .methods import Uncertainty
from .sandwich import joint_covariance
from .study import Study


class Joint(NamedTuple):
    method: str
    cov: Floats
    shape: Floats | None  # ``cov`` before any inverted terms got their standard errors
    profiles: Profiles
    draws: Floats | None


def joined(study: Study, levels: Sequence[Uncertainty], is_blank: NDArray[np.bool_]) -> Joint:
    """``is_blank`` has a row per level, and marks the terms that get no standard error."""
    terms, methods = study.design.terms, {found.method for found in levels}
    method = methods.pop() if len(methods) == 1 else "robust"
    draws = None
    if method == "bootstrap":
        draws = np.hstack([found.draws for found in levels if found.draws is not None])
        cov = covariance_of(draws)
    else:
        cov = _of_sandwiches(study, levels, method)
    cov[is_blank.ravel()] = cov[:, is_blank.ravel()] = np.nan
    profiles = {
        level * terms + term: sides
        for level, found in enumerate(levels)
        for term, sides in found.profiles.items()
        if not is_blank[level, term]
    }
    if not profiles:
        return Joint(method, cov, None, profiles, draws)
    return Joint(method, _fitted_to(profiles, cov, study.df_residual), cov, profiles, draws)


def _of_sandwiches(study: Study, levels: Sequence[Uncertainty], method: str) -> Floats:
    """A level at which no term can be assessed has no sandwich, and gets zeros."""
    design, sandwiches = study.design, [found.spread for found in levels if found.spread]
    has_one = np.repeat([found.spread is not None for found in levels], design.terms)
    cov = np.zeros((len(has_one),) * 2)
    if len(sandwiches) == 1:
        cov[np.ix_(has_one, has_one)] = sandwiches[0].covariance()
    elif sandwiches:
        # Weights that depend on y, and effects fitted to few rows, change how levels correlate.
        is_unusual = method == "robust" and (design.is_weighted or design.factors is not None)
        observed = study.clusters is not None or is_unusual
        cov[np.ix_(has_one, has_one)] = joint_covariance(sandwiches, observed=observed)
    return cov


def _fitted_to(profiles: Profiles, cov: Floats, df: int) -> Floats:
    """Gives each inverted term the standard error that its 95% interval's length implies.

    The correlations stay, but a term of infinite variance has none.
    """
    critical, factors = critical_value(df), np.ones(len(cov))
    variances = np.diag(cov).copy()
    for term, sides in profiles.items():
        error = sum(reach(side, critical) for side in sides) / (2 * critical)
        is_scalable = math.isfinite(error) and variances[term] > 0
        factors[term] = error / math.sqrt(variances[term]) if is_scalable else math.nan
        variances[term] = error**2
    fitted = cov * np.outer(factors, factors)
    np.fill_diagonal(fitted, variances)
    return fitted
