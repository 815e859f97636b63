"""The lambda of each trend in a sum, by the criterion that chooses that of a single trend.

Each trend in turn is fitted to the *partial residuals*, which are y less all other terms. That is a
single trend, whose whole path is quick, and ``Path.select`` chooses on it. The first partial
residuals come from a pilot with a few fixed knots, and the next from the exact fit so far.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .. import _csr
from .._csr import Floats
from .._input.constraints import Concave, Constraint, Convex, Monotone
from .._input.penalties import TrendOverDistinct
from .._input.problem import Problem, build_problem
from .._quantile.solve import trace
from .._results.fit import Fit
from .knots import first_terms, fit_splines
from .restricted_fit import SplineFits, fit_on_knots
from .term import Restricted, Smooth

_SWEEPS = 2
_MOST_PILOT_KNOTS = 40
# After the first sweep a path ends at this multiple of the df chosen so far, plus the margin.
_DF_MULTIPLE, _DF_MARGIN = 3, 30
_SPARE_MULTIPLE, _SPARE_DF = 1.5, 4
_RISE, _MOST_RISES = 2.5, 12
# With the other terms held still, the choice is too smooth. This share of it comes from simulation.
_SHARE_OF_LAMBDA = 0.6


def tuned_fit(
    linear: Problem, smooths: Sequence[Smooth], tau: float, given: Sequence[float | None]
) -> tuple[SplineFits, Floats]:
    """The optimum at one level, and its lambdas: those ``given``, and for each None a choice."""
    taus = np.array([tau])
    lams = np.array([[0.0 if lam is None else lam for lam in given]])
    to_choose = [k for k, lam in enumerate(given) if lam is None]
    if not to_choose:
        return fit_splines(linear, first_terms(smooths, lams[0]), taus, lams), lams[0]

    if len(smooths) == 1 and not linear.design.columns:  # this is what fit_trend chooses
        chosen = _choice(linear, smooths[0], tau, linear.arrays.y, 0.0, math.inf)
        lams[0, 0] = _lambda_of(chosen, linear, smooths[0], 1.0)
        return fit_splines(linear, first_terms(smooths, lams[0]), taus, lams), lams[0]

    # Enough knots for most of the signal, and few beside the rows that lie beyond the quantile.
    count = int(math.sqrt(linear.design.rows * min(tau, 1 - tau) / len(smooths)))
    pilot = [
        Restricted(smooth, smooth.spaced_knots(min(count, _MOST_PILOT_KNOTS) * (lam < math.inf)))
        for smooth, lam in zip(smooths, lams[0], strict=True)
    ]
    fits = fit_on_knots(linear, pilot, taus, lams)[0]
    chosen_df = np.full(len(smooths), math.inf)
    for sweep in range(_SWEEPS):
        residuals = linear.arrays.y - fits.predictions(linear)[0]
        # A fit passes through df rows whatever the noise, and they would all vote for it to stay.
        # Far more such rows come from ties in y, which would mislead any sweep after the first.
        is_zero, judging = fits.interpolates(linear)[0], linear
        if is_zero.sum() <= min(2 * fits.df, len(is_zero) / 4):
            judging = linear.with_weights(np.where(is_zero, 0.0, linear.row_weights()))
        elif sweep:
            break
        for number in to_choose:
            smooth = smooths[number]
            partial = residuals + fits.values(number)[0, smooth.places]
            most_df = _DF_MULTIPLE * chosen_df[number] + _DF_MARGIN
            least_lam = _least_lambda(linear, smooth, tau)
            chosen = _choice(judging, smooth, tau, partial, least_lam, most_df)
            lams[0, number] = _lambda_of(chosen, linear, smooth, _SHARE_OF_LAMBDA)
            chosen_df[number] = chosen.df
            residuals = partial - chosen.coef[smooth.places]
        # Tied y can pin a trend only while the others are held still. Together they then take far
        # more df than was chosen, so their lambdas rise.
        for remaining in reversed(range(_MOST_RISES)):
            fits = fit_splines(linear, first_terms(smooths, lams[0], [fits]), taus, lams, [fits])
            df = np.array([fits.bends_and_df(number)[1][0] for number in range(len(smooths))])
            is_too_rough = df > _SPARE_MULTIPLE * chosen_df + _SPARE_DF
            if not (remaining and is_too_rough.any()):
                break
            lams[0, is_too_rough] *= _RISE
    return fits, lams[0]


def _lambda_of(chosen: Fit, linear: Problem, smooth: Smooth, share: float) -> float:
    """A share of the chosen lambda, unless the choice is to have no knots."""
    if chosen.lam_range[1] < math.inf:
        return share * chosen.lam
    # A shape or ties in y may keep knots away down to lambda 0, where the proof takes them all. Any
    # larger lambda has the same fit, and this one is as large as a multiplier can be.
    largest = linear.row_weights().sum() * np.ptp(smooth.x) ** smooth.order
    return max(chosen.lam, float(largest))


def _least_lambda(linear: Problem, smooth: Smooth, tau: float) -> float:
    """Below this a trend is free at typical gaps in x, and goes on to part nearly tied points."""
    gap = np.ptp(np.quantile(smooth.x, [0.25, 0.75])) / len(smooth.x)
    return float(min(tau, 1 - tau) * np.median(linear.row_weights()) * gap**smooth.order / 10)


def _choice(
    linear: Problem, smooth: Smooth, tau: float, partial: Floats, least_lam: float, most_df: float
) -> Fit:
    rows = np.argsort(smooth.places, kind="stable")
    X = None
    if len(smooth.x) < len(rows):
        X = _csr.diagonal(np.ones(len(smooth.x))).take(smooth.places[rows]).to_scipy()
    weights = None if linear.arrays.weights is None else linear.arrays.weights[rows]
    penalty = TrendOverDistinct(smooth.order, smooth.x)
    problem = build_problem(X, partial[rows], tau, penalty, _constraints(smooth), weights, False)
    path = trace(problem, math.inf, least_lam, max_df=most_df)
    return path.select(max_df=max(len(rows) / 2, float(path.df[0])))


def _constraints(smooth: Smooth) -> list[Constraint]:
    return [
        Monotone(sign > 0) if derivative == 1 else (Convex if sign > 0 else Concave)(smooth.x)
        for derivative, sign in smooth.signs.items()
    ]
