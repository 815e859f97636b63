"""The criterion "auto", against the truth of simulations and against closed forms."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, sparse, stats

import quantilepath as qp
from cases import regression
from quantilepath._input.problem import Arrays
from quantilepath._results.noise import Observations, variance_inflation

N = 400
WAVE = np.sin(np.arange(N) / N * 2 * np.pi)


def trend(y, tau=0.5, order=1, **options):
    return qp.fit_path(None, y, tau, penalty=qp.Trend(order), **options)


def autoregressive(rng, rho):
    return signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=N + 50))[50:]


def regret(path, fit, truth):
    return np.abs(fit.coef - truth).mean() / np.abs(path.coef - truth).mean(axis=1).min()


def median_regret(draw, truth, tau, **options):
    paths = [trend(draw(np.random.default_rng(seed)), tau, **options) for seed in range(9)]
    return np.median([regret(path, path.select(), truth) for path in paths])


@pytest.mark.parametrize("tau", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("law", [stats.norm(), stats.t(3), stats.gamma(4)])
def test_optimism_is_that_of_the_law(law, tau):
    noise = law.ppf((np.arange(20_000) + 0.5) / 20_000) - law.ppf(tau)
    data = Observations(Arrays(None, noise, None, False, tau))
    expected = tau * (1 - tau) / law.pdf(law.ppf(tau))
    assert data.optimism(noise, 0) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("tau", [0.5, 0.9])
def test_inflation_sums_the_correlations_of_the_signs(tau):
    corner = [stats.norm.ppf(tau)] * 2
    both = [stats.multivariate_normal(cov=[[1, r], [r, 1]]).cdf(corner) for r in 0.7 ** np.r_[1:30]]
    expected = 1 + 2 * np.sum(np.array(both) - tau**2) / (tau * (1 - tau))
    assert variance_inflation(0.7, tau) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("tau", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("law", [stats.t(3, scale=0.3), stats.lognorm(1, scale=0.3)])
def test_trends_are_near_the_best_of_their_path(law, tau):
    assert median_regret(lambda rng: WAVE + law.rvs(N, rng), WAVE + law.ppf(tau), tau) < 1.5


def test_monotone_trends_are_no_staircases():
    ramp, law = np.linspace(0, 1.5, N) ** 2, stats.t(3, scale=0.3)
    truth, shape = ramp + law.ppf(0.9), qp.Monotone()
    assert median_regret(lambda rng: ramp + law.rvs(N, rng), truth, 0.9, constraints=shape) < 1.5


@pytest.mark.parametrize("tau", [0.5, 0.9])
def test_correlated_noise_is_not_taken_for_signal(tau):
    truth = WAVE + 0.3 * stats.norm.ppf(tau)
    assert median_regret(lambda rng: WAVE + 0.3 * autoregressive(rng, 0.8), truth, tau) < 1.6


def test_cross_validation_holds_out_runs_of_correlated_noise():
    regrets = []
    for seed in range(5):
        y = WAVE + 0.3 * autoregressive(np.random.default_rng(seed), 0.8)
        result = qp.cross_validate(None, y, penalty=qp.Trend(), max_df=100)
        regrets.append(regret(result.path, result.best, WAVE))
    assert np.median(regrets) < 2


def test_a_smooth_signal_is_not_taken_for_correlated_noise():
    assert np.abs(trend(WAVE).select().coef - WAVE).max() < 0.01


@pytest.mark.parametrize("tau", [0.1, 0.5, 0.9])
def test_wild_values_are_not_fitted(tau):
    y = WAVE + 0.3 * np.random.default_rng(0).normal(size=N)
    y[[70, 190, 260, 330]] = -9999, 9999, -9999, 9999
    assert np.abs(trend(y, tau).select().coef - WAVE).max() < 1


def test_the_lasso_keeps_few_false_columns_in_a_tail():
    counts = []
    for seed in range(7):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 300))
        path = qp.fit_path(X, X[:, :3] @ [3, -2, 2.5] + rng.standard_t(3, 200), 0.9, max_df=60)
        assert path.select().coef[:3].all()
        counts.append(np.count_nonzero(path.select().coef[3:]))
    assert np.median(counts) <= 8


@pytest.mark.parametrize("rho", [0, 0.8])
@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_units_do_not_matter(order, rho):
    rng = np.random.default_rng(order)
    x, w = np.cumsum(rng.uniform(0.5, 1.5, N)), rng.uniform(1, 2, N)
    y = WAVE + 0.3 * autoregressive(rng, rho)

    def chosen(x, y, w):
        return qp.fit_path(None, y, 0.8, penalty=qp.Trend(order, x), sample_weight=w).select().coef

    assert_allclose(
        1e9 * chosen(1e3 * x, 1e-9 * (y + 273), 7 * w) - 273, chosen(x, y, w), atol=1e-6
    )


def test_weights_can_count_repeats():
    X, y = regression(80, 10)
    repeats = np.resize([1, 3, 0, 2], 80)
    weighted = qp.fit_path(X, y, 0.7, sample_weight=repeats)
    repeated = qp.fit_path(X.repeat(repeats, axis=0), y.repeat(repeats), 0.7)
    assert_allclose(weighted.scores("auto", sample_size=repeats.sum()), repeated.scores("auto"))


def test_the_order_of_rows_at_one_x_does_not_matter():
    rng = np.random.default_rng(0)
    places = np.arange(N) // 10
    y = WAVE[10 * places] + 0.3 * rng.normal(size=N)
    X, options = np.eye(40)[places], {"penalty": qp.Trend(), "fit_intercept": False}
    plain = qp.fit_path(X, y, 0.33, **options)
    ordered = qp.fit_path(sparse.csr_array(X), y[np.lexsort((y, places))], 0.33, **options)
    assert_allclose(ordered.select().coef, plain.select().coef, atol=1e-9)


def test_a_stored_path_chooses_the_same():
    path = trend(WAVE + 0.3 * autoregressive(np.random.default_rng(0), 0.7), max_df=60)
    assert_array_equal(pickle.loads(pickle.dumps(path)).scores("auto"), path.scores("auto"))
    assert path.select().lam == path[np.argmin(path.scores("auto"))].lam


@pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")
@pytest.mark.parametrize("tau", [1e-4, 0.5, 0.99])
@pytest.mark.parametrize("y", [[1], [1, 2], [0, 0, 1], [5] * 9, [0] * 30 + [1], [0, 1] * 9])
def test_degenerate_series_have_finite_scores(y, tau):
    path = trend(y, tau, order=0)
    assert np.isfinite(path.scores("auto")).all()
    assert path.select().df <= max(len(y) / 2, 1)
