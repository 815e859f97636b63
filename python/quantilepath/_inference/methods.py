"""Each method of inference, as a function from a fitted sample to its uncertainty."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .. import _text as text
from .._csr import Floats, Indices
from . import adequacy, bootstrap, densities, sandwich
from .intervals import Profiles, is_stuck, reach
from .inversion import INNER, MIDDLE, OUTER, Inversion, classical_null, is_discrete
from .robust import RobustNull
from .sample import FittedSample

_DENSITIES = {"iid": densities.common, "nid": densities.local, "ker": densities.kernel}
# With fewer distinct values of y than this share of the rows, the robust test allows for ties.
_DISTINCT_SHARE = 0.9
_NEGLIGIBLE = 1e-9
# Inversion allows for a thin tail, but not for the bias of fitting this many terms to it.
_MANY_TERMS = 10
_ADVICE = "method='auto' allows for that"


class Options(NamedTuple):
    n_resamples: int
    random_state: Any
    n_jobs: int | None
    progress: bool


@dataclass
class Uncertainty:
    method: str
    cov: Floats
    profiles: Profiles = field(default_factory=dict)
    draws: Floats | None = None
    # The terms about whose uncertainty nothing can be said, under the reason.
    unknown: dict[str, Indices] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)


def assess(sample: FittedSample, method: str, options: Options) -> Uncertainty:
    design = sample.design
    terms, unknown = np.flatnonzero(design.is_free), {}
    if sample.clusters is not None and len(terms):
        lone = design.resting_on_one(sample.clusters, sample.root)
        unknown["the estimate rests on a single cluster, as a cluster's own effect does"] = lone
        terms = np.setdiff1d(terms, lone)
    if not sample.residuals.any():
        unknown["the fit passes through every row, so there is no noise to measure"] = terms
        terms = terms[:0]

    if method == "bootstrap":
        result = _by_bootstrap(sample, options)
    elif not len(terms):
        nothing = np.zeros((len(design.scales),) * 2)
        result = Uncertainty("robust" if method == "auto" else method, nothing)
    elif method in _DENSITIES:
        result = _by_sandwich(sample, method)
    elif method == "rank":
        result = _by_rank(sample, terms, options)
    else:
        result = _by_robust(sample, terms, options, may_be_nid=method == "auto")
    stuck = [j for j, sides in result.profiles.items() if is_stuck(sides, _critical(sample))]
    unknown["y is tied, and has one value in the rows that bear on it"] = np.array(stuck, np.int64)
    result.unknown = unknown | result.unknown
    return result


def _by_sandwich(sample: FittedSample, method: str) -> Uncertainty:
    hessian = sandwich.hessian_root(sample, _DENSITIES[method](sample))
    if sandwich.is_singular(hessian):
        raise ValueError(
            f"method={method!r} cannot estimate the density of y at this quantile: there are too "
            "few rows near it, or too many ties; use method='auto'"
        )
    result = Uncertainty(method, sandwich.covariance(sample, hessian), doubts=_thin_tail(sample))
    if method == "nid" and not result.doubts and sample.window_rows_per_term < 2:
        result.doubts.append("fewer than two rows for each coefficient lie near the quantile")
    # Ties do little harm while the window in which densities are measured spans several values.
    half_window = sample.size * (sample.window[1] - sample.tau)
    result.unknown = _tied(sample, max(half_window, sample.count_deviation))
    return result


def _by_bootstrap(sample: FittedSample, options: Options) -> Uncertainty:
    draws = bootstrap.resample(sample.problem, sample.solution, sample.clusters, *options)
    result = Uncertainty("bootstrap", bootstrap.covariance_of(draws), draws=draws)
    if not sample.design.rank:
        return result
    result.doubts, result.unknown = _thin_tail(sample), _tied(sample, sample.count_deviation)
    design = sample.design
    rounding = _NEGLIGIBLE * np.linalg.norm(design.weights * sample.residuals)
    is_still = design.is_free & ~(np.sqrt(np.diag(result.cov)) * design.scales > rounding)
    result.unknown[f"the resamples do not differ; {_ADVICE}"] = np.flatnonzero(is_still)
    if sample.clusters is None:
        lone = design.resting_on_one(np.arange(sample.size), sample.root)
        result.unknown[f"the estimate rests on a single row; {_ADVICE}"] = lone
    return result


def _thin_tail(sample: FittedSample) -> list[str]:
    beyond, rank = sample.size * min(sample.tau, 1 - sample.tau), sample.design.rank
    doubt = (
        f"about {beyond:.2g} rows lie beyond the quantile tau = {sample.tau:g}, "
        f"fewer than the {rank} free coefficients"
    )
    return [doubt] if beyond < rank else []


def _tied(sample: FittedSample, tolerated: float) -> dict[str, Indices]:
    """With many rows on the fit, the estimates stick to single values and are not normal."""
    if sample.tied_rows(sample.solution) <= tolerated:
        return {}
    rows = text.counted(len(sample.solution.interpolated), "row")
    return {f"y is tied, with {rows} on the fit; {_ADVICE}": np.flatnonzero(sample.design.is_free)}


def _by_rank(sample: FittedSample, terms: Indices, options: Options) -> Uncertainty:
    if sample.clusters is not None:  # quantreg's test has no form for them
        return replace(_by_robust_test(sample, terms, options), method="rank")
    null = partial(classical_null, sample, sample.design.inverse(sample.root))
    inversion = Inversion(sample, null, INNER if is_discrete(sample) else OUTER)
    profiles = inversion.profiles(terms, options.n_jobs, options.progress)
    cov = sandwich.covariance(sample, sample.root)
    return Uncertainty("rank", _fitted_to(profiles, cov, sample), profiles)


def _by_robust(
    sample: FittedSample, terms: Indices, options: Options, *, may_be_nid: bool
) -> Uncertainty:
    """A sandwich for the terms that are nearly normal, and inversion for the others."""
    design, is_normal = sample.design, adequacy.normal_terms(sample)
    others = terms[~is_normal[terms]]
    if len(others) == len(terms):
        return _by_robust_test(sample, terms, options)
    is_plain = densities.has_steady_window(sample) and not design.is_weighted
    if may_be_nid and is_plain and is_normal.all() and design.spans_constant():
        return _by_sandwich(sample, "nid")
    hessian = sandwich.hessian_root(sample, densities.steadied(sample))
    cov = sandwich.covariance(sample, hessian, observed=True)
    profiles = _by_robust_test(sample, others, options).profiles if len(others) else {}
    return Uncertainty("robust", _fitted_to(profiles, cov, sample), profiles)


def _by_robust_test(sample: FittedSample, terms: Indices, options: Options) -> Uncertainty:
    null = RobustNull(sample)
    has_ties = len(np.unique(sample.y)) < _DISTINCT_SHARE * sample.size or is_discrete(sample)
    inversion = Inversion(sample, null, INNER if has_ties else MIDDLE)
    profiles = inversion.profiles(terms, options.n_jobs, options.progress)
    cov = sandwich.covariance(sample, null.hessian)
    result = Uncertainty("robust", _fitted_to(profiles, cov, sample), profiles)
    if sample.design.rank >= _MANY_TERMS:
        bias = ", so the estimates are biased if the spread of y depends on X"
        result.doubts = [doubt + bias for doubt in _thin_tail(sample)]
    return result


def _critical(sample: FittedSample) -> float:
    return float(special.stdtrit(sample.df_residual, 0.975))


def _fitted_to(profiles: Profiles, cov: Floats, sample: FittedSample) -> Floats:
    """Gives each inverted term the standard error that its 95% interval's length implies.

    The correlations stay, but a term of infinite variance has none.
    """
    critical, factors = _critical(sample), np.ones(len(cov))
    variances = np.diag(cov).copy()
    for term, sides in profiles.items():
        error = sum(reach(side, critical) for side in sides) / (2 * critical)
        is_scalable = math.isfinite(error) and variances[term] > 0
        factors[term] = error / math.sqrt(variances[term]) if is_scalable else math.nan
        variances[term] = error**2
    fitted = cov * np.outer(factors, factors)
    np.fill_diagonal(fitted, variances)
    return fitted
