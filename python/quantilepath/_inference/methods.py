"""Each method of inference, as a function from a fitted sample to its uncertainty."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _text as text
from .._csr import Floats, Indices
from . import adequacy, bootstrap, densities, panels
from .hessian import Hessian
from .intervals import Profiles, critical_value, is_stuck
from .inversion import INNER, MIDDLE, OUTER, Inversion, classical_null, is_discrete
from .robust import RobustNull
from .sample import FittedSample
from .sandwich import Sandwich

_DENSITIES = {"iid": densities.common, "nid": densities.local, "ker": densities.kernel}
# With fewer distinct values of y than this share of the rows, the robust test allows for ties.
_DISTINCT_SHARE = 0.9
_NEGLIGIBLE = 1e-9
# Inversion allows for a thin tail, but not for the bias of fitting this many terms to it.
_MANY_TERMS = 10
_ADVICE = "method='auto' allows for that"


class Options(NamedTuple):
    batches: list[tuple[int, int]]  # of the bootstrap
    n_jobs: int | None
    progress: bool


@dataclass
class Uncertainty:
    method: str
    # The covariance of the estimate. For inverted terms it tells only the correlations.
    spread: Sandwich | None = None
    profiles: Profiles = field(default_factory=dict)
    draws: Floats | None = None
    # The terms about whose uncertainty nothing can be said, under the reason.
    unknown: dict[str, Indices] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)


def assess(sample: FittedSample, method: str, options: Options) -> Uncertainty:
    design = sample.design
    terms, unknown = np.flatnonzero(design.is_free), {}
    if sample.clusters is not None and len(terms):
        lone = sample.study.private.terms
        unknown["the estimate rests on a single cluster, as a cluster's own effect does"] = lone
        terms = np.setdiff1d(terms, lone)
    if not sample.residuals.any():
        unknown["the fit passes through every row, so there is no noise to measure"] = terms
        terms = terms[:0]

    if method == "bootstrap":
        result = _by_bootstrap(sample, options)
    elif not len(terms):
        result = Uncertainty("robust" if method == "auto" else method)
    elif method in _DENSITIES:
        result = _by_sandwich(sample, method)
    elif method == "rank":
        result = _by_rank(sample, terms, options)
    else:
        result = _by_robust(sample, terms, options, may_be_nid=method == "auto")
        if sample.rank >= _MANY_TERMS:
            bias = ", so the estimates are biased if the spread of y depends on X"
            result.doubts = [doubt + bias for doubt in _thin_tail(sample)]
    critical = critical_value(sample.df_residual)
    stuck = [j for j, sides in result.profiles.items() if is_stuck(sides, critical)]
    unknown["y is tied, and has one value in the rows that bear on it"] = np.array(stuck, np.int64)
    result.unknown = unknown | result.unknown
    return result


def _by_sandwich(sample: FittedSample, method: str) -> Uncertainty:
    hessian = Hessian.of(sample.design, _DENSITIES[method](sample))
    if hessian.is_singular():
        raise ValueError(
            f"method={method!r} cannot estimate the density of y at this quantile: there are too "
            "few rows near it, or too many ties; use method='auto'"
        )
    result = Uncertainty(method, Sandwich.of(sample, hessian), doubts=_thin_tail(sample))
    if method == "nid" and not result.doubts and sample.window_rows_per_term < 2:
        result.doubts.append("fewer than two rows for each coefficient lie near the quantile")
    # Ties do little harm while the window in which densities are measured spans several values.
    half_window = sample.size * (sample.window[1] - sample.tau)
    result.unknown = _tied(sample, max(half_window, sample.count_deviation))
    return result


def _by_bootstrap(sample: FittedSample, options: Options) -> Uncertainty:
    draws = bootstrap.resample(sample, *options)
    result = Uncertainty("bootstrap", draws=draws)
    if not sample.design.rank:
        return result
    result.doubts, result.unknown = _thin_tail(sample), _tied(sample, sample.count_deviation)
    design = sample.design
    rounding = _NEGLIGIBLE * np.linalg.norm(design.weights * sample.residuals)
    errors = np.sqrt(np.diag(bootstrap.covariance_of(draws)))
    is_still = design.is_free & ~(errors * design.scales > rounding)
    result.unknown[f"the resamples do not differ; {_ADVICE}"] = np.flatnonzero(is_still)
    if sample.clusters is None:
        lone = sample.study.private.terms
        result.unknown[f"the estimate rests on a single row; {_ADVICE}"] = lone
    return result


def _thin_tail(sample: FittedSample) -> list[str]:
    beyond, rank = sample.size * min(sample.tau, 1 - sample.tau), sample.rank
    count = f"{beyond:.2g}" if beyond < 10 else f"{beyond:,.0f}"
    doubt = (
        f"about {count} rows lie beyond the quantile tau = {sample.tau:g}, "
        f"fewer than the {rank:,} free coefficients"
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
    gram = sample.study.even_hessian
    null = partial(classical_null, sample, gram.inverse)
    inversion = Inversion(sample, null, INNER if is_discrete(sample) else OUTER)
    profiles = inversion.profiles(terms, options.n_jobs, options.progress)
    return Uncertainty("rank", Sandwich.of(sample, gram), profiles)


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
    if panels.has_small_levels(sample):
        hessian = panels.profile_hessian(sample)
    else:
        hessian = Hessian.of(design, densities.steadied(sample))
    profiles = _by_robust_test(sample, others, options).profiles if len(others) else {}
    return Uncertainty("robust", Sandwich.of(sample, hessian, observed=True), profiles)


def _by_robust_test(sample: FittedSample, terms: Indices, options: Options) -> Uncertainty:
    null = RobustNull(sample)
    values, _ = sample.study.distinct_y
    has_ties = len(values) < _DISTINCT_SHARE * sample.size or is_discrete(sample)
    inversion = Inversion(sample, null, INNER if has_ties else MIDDLE)
    profiles = inversion.profiles(terms, options.n_jobs, options.progress)
    return Uncertainty("robust", Sandwich.of(sample, null.hessian), profiles)
