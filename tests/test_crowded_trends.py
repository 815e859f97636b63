"""Trends on nearly equal points, and trends that repeat each other but for rounding."""

import numpy as np
import pytest
from scipy import sparse

import quantilepath as qp
from checks import close
from plans import forced
from quantilepath import _core
from trials.regressions import response
from trials.trends import bursty, lognormal, nearly_tied, several_trends


def one_close_pair(rng, n):
    x = rng.random(n)
    x[0] = x[1] + 10 ** -rng.uniform(4, 12)
    return x


def one_cluster(rng, n):
    x, size = rng.random(n), rng.integers(2, 5)
    x[:size] = x[size] + 10 ** -rng.uniform(3, 9) * rng.random(size)
    return x


def crowded(seed):
    rng = np.random.default_rng(seed)
    spacing = [bursty, lognormal, nearly_tied, one_close_pair, one_cluster][seed % 5]
    x = np.unique(spacing(rng, int(rng.integers(10, 60))))
    y, _ = response(rng, rng.choice([0, 2, 5]) * np.sin(6 * np.arange(len(x)) / len(x)))
    shape = [[], [], [], [qp.Monotone()], [qp.Convex(x)], [qp.NonNegative()]][rng.integers(6)]
    tau, order = rng.choice([0.5, 0.5, 0.1, 0.9]), rng.choice([1, 2, 3, 3])
    return {"X": None, "y": y, "tau": tau, "penalty": qp.Trend(order, x), "constraints": shape}


def objectives(path, lambdas):
    segments = np.searchsorted(-path.lambdas, -lambdas)
    return path.loss[segments] + lambdas * path.penalty[segments]


@pytest.mark.parametrize("seed", [87, 155, 165, 174, 242, 310, 492])
def test_a_crowded_path_equals_the_one_in_62_digits(seed):
    arguments = crowded(seed)
    path, ran = forced(qp.fit_path, arguments)
    exact, _ = forced(qp.fit_path, arguments, precision="quad-double")
    assert arguments["constraints"] or ran["precisions"][0] == "double"
    lambdas = np.r_[path.lambdas, exact.lambdas] * 1.001
    y, tau = arguments["y"], arguments["tau"]
    floor = 1e-10 * len(y) * y.std()
    assert objectives(path, lambdas) == pytest.approx(objectives(exact, lambdas), 3e-8, floor)
    residuals = y - path.coef
    losses = np.maximum(tau * residuals, (tau - 1) * residuals).sum(axis=1)
    assert losses == pytest.approx(path.loss, 3e-8, floor)


@pytest.mark.parametrize("order", [2, 3])
def test_one_close_pair_sends_little_of_a_path_to_wider_precisions(order, monkeypatch):
    rng = np.random.default_rng(3)
    x = np.sort(np.r_[rng.random(600), 0.5, 0.5 + 1e-11])
    y = np.sin(12 * x) + 0.3 * rng.normal(size=len(x))
    walked, walk = [], _core.fit_path
    monkeypatch.setattr(
        _core, "fit_path", lambda *given, **more: walked.append(walk(*given, **more)) or walked[-1]
    )
    qp.fit_path(None, y, penalty=qp.Trend(order, x))
    assert np.mean(walked[0].state()["extended"] > 0) < 0.25


def test_a_shaped_fit_under_a_light_penalty_needs_only_doubles():
    y = np.linspace(0, 3, 8000).round() + np.random.default_rng(0).normal(size=8000)
    arguments = {
        "X": None,
        "y": y,
        "lam": 1e3,
        "penalty": qp.Trend(2),
        "constraints": qp.Monotone(),
    }
    fit, ran = forced(qp.fit, arguments)
    wide, _ = forced(qp.fit, arguments, precision="double-double")
    assert ran["precisions"] == ("double",)
    assert (fit.objective, fit.df) == (close(wide.objective, 1e-8), wide.df)


def test_responses_tied_but_for_rounding_give_the_monotone_path_of_exact_ties():
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(3000))
    counts = 1.0 * rng.poisson(0.3 + 2 * x**2)
    blurred = counts + 4e-16 * rng.integers(-4, 5, len(x))
    options = {"penalty": qp.Trend(1, x), "constraints": qp.Monotone(), "max_df": 30}
    path, exact = (qp.fit_path(None, y, **options) for y in (blurred, counts))
    assert path.statistics["pivots"] == exact.statistics["pivots"]
    assert objectives(path, exact.lambdas[:-1]) == close(objectives(exact, exact.lambdas[:-1]))


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("is_even", [True, False])
@pytest.mark.parametrize(("origin", "unit"), [(2000, 1 / 12), (32, 1.8), (1e4, -0.1)])
def test_a_second_trend_on_the_same_x_in_other_units_only_lends_its_price(
    order, is_even, origin, unit
):
    rng, n = np.random.default_rng(order), 30
    x = np.arange(n) * 1.0 if is_even else np.cumsum(rng.uniform(0.5, 2, n))
    y = np.sin(x / 4) + 0.3 * rng.normal(size=n)
    other = origin + unit * x
    X = sparse.hstack([sparse.eye(n), np.eye(n)[:, np.argsort(other)]], format="csr")
    trends = [qp.Trend(order, x, on=slice(n)), qp.Trend(order, np.sort(other), on=slice(n, None))]
    with pytest.warns(qp.QuantilePathWarning, match="aliased"):
        path = qp.fit_path(X, y, penalty=trends, fit_intercept=False)
    # Every knot goes to the trend in whose units it costs less.
    price = min(1, abs(unit) ** -order)
    alone = qp.fit_path(None, y, penalty=qp.Trend(order, x))
    lambdas = alone.lambdas * 1.001
    assert objectives(path, lambdas / price) == close(objectives(alone, lambdas), 1e-7)
    losses = np.abs(y[:, None] - X @ path.coef.T).sum(axis=0) / 2
    assert losses == close(path.loss, 1e-8)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n", [25, 60])
def test_a_column_that_holds_a_trends_x_in_other_units_changes_nothing(order, sign, n):
    rng = np.random.default_rng(5)
    months = np.cumsum(rng.uniform(0.5, 2, n))
    y, years = np.sin(months / 4) + 0.3 * rng.normal(size=n), 2000 + months / 12
    X, trend = np.c_[np.eye(n), sign * months], qp.Trend(order, years, on=slice(n))
    with pytest.warns(qp.QuantilePathWarning, match="aliased"):
        path = qp.fit_path(X, y, penalty=trend, fit_intercept=False)
    alone = qp.fit_path(None, y, penalty=qp.Trend(order, years))
    lambdas = alone.lambdas * 1.001
    assert objectives(path, lambdas) == close(objectives(alone, lambdas), 1e-7)
    assert np.abs(y[:, None] - X @ path.coef.T).sum(axis=0) / 2 == close(path.loss, 1e-8)


@pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")
def test_the_end_of_a_path_follows_no_rounding_error_to_huge_coefficients():
    path = several_trends(np.random.default_rng(7203267)).path()
    assert np.diff(path.loss).max() < 1e-5
    assert np.abs(path.coef).max() < 1e12
