"""The rank-score test under uneven noise, weights, clusters, ties and thin tails."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from scipy import special

from .._csr import Floats
from .hessian import Hessian
from .inversion import NullDistribution, loading_of
from .sample import FittedSample

# The observed variance of a score gets half the weight when its relative error is this large.
_TRUSTED_ERROR = 0.2
# Rows that are tied on the fit have an infinite density, for which this factor stands.
_TIED_DENSITY = 100.0
_NO_SKEW = 1e-6


class RobustNull:
    """Gives the null distribution of each term's score."""

    def __init__(self, sample: FittedSample) -> None:
        self._sample = sample
        density, self.hessian = sample.study.relative_densities, sample.study.relative_hessian
        hessians = [self.hessian]
        if sample.tied_rows(sample.solution) > sample.count_deviation / 2:
            tied = density * np.where(sample.residuals == 0, _TIED_DENSITY, 1.0)
            hessians.append(Hessian.of(sample.design, tied))
        self._inverses = [(hessian.design, hessian.inverse) for hessian in hessians]
        self._correlation = intraclass_correlation(sample)
        # A row on the fit has a rank score between tau - 1 and tau. It counts as partly below and
        # partly above, and the variance that such rows lose is shared among all. The loss is large
        # when there are few rows for each term, as with unit effects.
        tau, scores = sample.tau, sample.rank_scores
        below = np.clip(tau - scores, 0.0, 1.0)
        self._squared_signs = below * (1 - tau) ** 2 + (1 - below) * tau**2
        retained = scores @ scores / self._squared_signs.sum()
        self._retained = float(retained * sample.size / (sample.size - sample.rank))
        self._weight_effect = weight_effect(sample)

    def __call__(self, term: int) -> NullDistribution:
        loadings = [loading_of(design, inverse, term) for design, inverse in self._inverses]
        # Where the intercept is tested, the fit is not free to balance the count below it.
        is_intercept = term == 0 and self._sample.design.has_intercept
        retained = max(self._retained, 1.0) if is_intercept else self._retained
        variances = [self._variance(loading, retained) for loading in loadings]
        loading = loadings[int(np.argmax(variances))]
        calibrated = partial(_allowing_for_skew, self._skewness(loading))
        return NullDistribution(loading, math.sqrt(max(variances)), calibrated)

    def _skewness(self, loading: Floats) -> float:
        """That of the loadings' sum over the rows below the quantile.

        Clusters and weights act like fewer rows, by the factor that they add to the variance.
        """
        tau, squares = self._sample.tau, np.square(loading)
        inflation = variance_shares(self._sample, loading, self._correlation).sum() / squares.sum()
        inflation *= self._weight_effect
        of_one_row = (1 - 2 * tau) / math.sqrt(tau * (1 - tau))
        return float(of_one_row * (squares @ loading) / squares.sum() ** 1.5 * math.sqrt(inflation))

    def _variance(self, loading: Floats, retained: float) -> float:
        """A mean of the variance that the model implies and the observed one, by their merit."""
        sample, tau = self._sample, self._sample.tau
        shares = variance_shares(sample, loading, self._correlation)
        implied = retained * tau * (1 - tau) * self._weight_effect * shares.sum()
        squares = np.square(loading)
        # The squared relative error of the observed variance.
        error = (1 - 2 * tau) ** 2 / (tau * (1 - tau)) * (squares @ squares) / squares.sum() ** 2
        error *= self._weight_effect
        if sample.clusters is None:
            observed = retained * (squares @ self._squared_signs)
        else:
            sums = np.bincount(
                sample.clusters, loading * sample.rank_scores * sample.study.score_inflation
            )
            concentration = (shares @ shares) / shares.sum() ** 2
            # The fit draws the sums towards zero, the more so the fewer clusters bear on the term.
            observed = sums @ sums * (1 + 1 / len(sums) + concentration)
            error += 2 * concentration
        trust = 1 / (1 + error / _TRUSTED_ERROR**2)
        mean = trust * observed + (1 - trust) * implied
        return float(mean if sample.clusters is None else max(mean, observed))


def intraclass_correlation(sample: FittedSample) -> float:
    """That of the rank scores of two rows in one cluster, or 0 if it is negative.

    A tail has too few rows to estimate it. So it is measured at the median, and carried to tau as
    it would be for two rows whose dependence is that of a normal pair.
    """
    if sample.clusters is None:
        return 0.0
    scores, sizes = (
        sample.study.rank_scores_of(sample.study.median_fit),
        np.bincount(sample.clusters),
    )
    sums, pairs, squares = (
        np.bincount(sample.clusters, scores),
        sizes @ (sizes - 1),
        scores @ scores,
    )
    if not pairs or not squares:
        return 0.0
    at_median = np.clip((sums @ sums - squares) / pairs / (squares / sample.size), 0.0, 1.0)
    quantile = float(special.ndtri(sample.tau))
    # Owen's T gives the chance that the first row lies below its quantile and the second above.
    apart = 2 * special.owens_t(quantile, math.tan(math.pi / 4 * (1 - at_median)))
    return float(1 - apart / (sample.tau * (1 - sample.tau)))


def weight_effect(sample: FittedSample) -> float:
    """The factor on a score's variance that comes from weights that depend on y.

    If a survey samples one tail thinly, the rows there have both large weights and large rank
    scores. The weights are smoothed over the ranks of the residuals, since a tail has few rows.
    """
    if not sample.design.is_weighted:
        return 1.0
    tau, logs, degree = sample.tau, np.log(sample.design.weights), min(3, sample.size - 2)
    ranks = np.empty(sample.size)
    ranks[np.argsort(sample.residuals, kind="stable")] = np.linspace(-1, 1, sample.size)
    basis = np.polynomial.legendre.legvander(ranks, degree)
    trend = basis @ np.linalg.solve(basis.T @ basis, logs @ basis) - logs.mean()
    # A trend no larger than twice what chance would give is dropped.
    by_chance = 2 * degree * np.var(logs - trend)
    smooth = np.exp(trend * (1 - by_chance / max(trend @ trend, by_chance)))
    below = np.clip(tau - sample.rank_scores, 0.0, 1.0)
    if not below.any() or below.min() == 1:
        return 1.0
    low, high, whole = (np.average(smooth, weights=smooth * rows) for rows in (below, 1 - below, 1))
    return float(((1 - tau) * low + tau * high) / whole)


def variance_shares(sample: FittedSample, loading: Floats, correlation: float) -> Floats:
    """What each cluster, or row, adds to a score's variance if the rank scores have variance 1."""
    squares = np.square(loading)
    if sample.clusters is None:
        return squares
    shared = np.square(np.bincount(sample.clusters, loading))
    return (1 - correlation) * np.bincount(sample.clusters, squares) + correlation * shared


def _allowing_for_skew(skewness: float, side: int, statistics: Floats) -> Floats:
    """Lowers the statistics in the long tail of a skewed score, by Wilson and Hilferty's cube root.

    In the short tail the normal distribution errs on the safe side, and is kept.
    """
    if (skew := side * skewness) < _NO_SKEW:
        return statistics
    deviates = 6 / skew * (np.cbrt(1 + skew * statistics / 2) - 1) + skew / 6
    return np.asarray(np.minimum(statistics, deviates))
