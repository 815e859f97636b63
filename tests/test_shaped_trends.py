"""Trends on any spacing, with constraints and beside other columns."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import quantilepath as qp
from checks import close
from oracle import Case, optimum, rank_df
from trials.trends import bursty, divided_differences

pytestmark = pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")


def series(rng, x, level=0.0):
    return level + 5 * np.sin(6 * np.arange(len(x)) / len(x)) + rng.normal(size=len(x))


def shapes(x, y):
    """Each named constraint, with its rows of C and its d."""
    values, steps, bends = np.eye(len(x)), *(divided_differences(x, order) for order in (0, 1))
    ceiling = np.maximum(y, 0)
    return [
        (qp.Monotone(), steps, 0),
        (qp.Monotone(False), -steps, 0),
        (qp.Convex(x), bends, 0),
        (qp.Concave(x), -bends, 0),
        (qp.NonNegative(), values, 0),
        (qp.Bounds(-1, 1), np.r_[values, -values], -1),
        (qp.Bounds(upper=ceiling), -values, -ceiling),
    ]


@pytest.mark.parametrize("seed", range(60))
def test_a_shaped_path_matches_highs_and_counts_its_df(seed):
    rng = np.random.default_rng(seed)
    n, order = rng.integers(6, 90), seed % 4
    x = np.cumsum([np.ones(n), rng.integers(1, 3, n), rng.uniform(0.3, 2, n)][seed % 3]) * 1.0
    y = series(rng, x).round(rng.choice([0, 15]))
    chosen = [shapes(x, y)[k] for k in rng.choice(7, rng.integers(1, 3), replace=False)]
    C = np.vstack([rows for _, rows, _ in chosen])
    d = np.concatenate([np.broadcast_to(side, len(rows)) for _, rows, side in chosen])
    tau = rng.choice([0.23, 0.5, 0.9])
    case = Case(np.eye(n), y, tau, divided_differences(x, order), C, d, intercept=False)
    terms = {"penalty": qp.Trend(order, x), "constraints": [term for term, *_ in chosen]}
    path = qp.fit_path(None, y, tau, **terms)
    for fit in (path[0], path[len(path) // 2], path[-1]):
        assert fit.loss == close(case.loss(fit), 1e-9)
        assert (C @ fit.coef - d).min() > -1e-9
        assert fit.objective == close(optimum(case, fit.lam), 1e-6)
        assert fit.objective == close(qp.fit(None, y, tau, lam=fit.lam, **terms).objective, 1e-9)
        assert fit.df == rank_df(case, fit)


@pytest.mark.parametrize(("order", "shape"), [(1, "rise"), (2, "rise"), (2, "bend"), (3, "bend")])
def test_long_flat_stretches_have_the_multipliers_that_prove_them(order, shape):
    rng = np.random.default_rng(order)
    x = np.cumsum(rng.integers(1, 3, 400)) * 1.0
    y = series(rng, x)
    term, C, _ = shapes(x, y)[0 if shape == "rise" else 2]
    D = divided_differences(x, order)
    path = qp.fit_path(None, y, penalty=qp.Trend(order, x), constraints=term)
    case = Case(np.eye(400), y, D=D, C=C, d=np.zeros(len(C)), intercept=False)
    for lam in (300.0, 10.0, 0.3):
        fit = path.at(lam)
        kkt = fit.kkt()
        assert len(fit.active_constraints[0]) > 200
        assert_allclose(kkt.observation, D.T @ kkt.penalty - C.T @ kkt.constraints[0], atol=1e-7)
        assert fit.objective == close(optimum(case, lam), 1e-7)


@pytest.mark.parametrize("order", range(4))
def test_an_idle_constraint_changes_nothing_on_bursty_times(order):
    rng = np.random.default_rng(0)
    x = bursty(rng, 600)
    y, lam = series(rng, x, 100), 60.0**order
    free = qp.fit_trend(x, y, order=order, lam=lam)
    # Bounds that no constant meets have the trend solved as a general problem.
    for idle in (qp.NonNegative(), qp.Bounds(free.coef - 1, free.coef + 1)):
        held = qp.fit_trend(x, y, order=order, lam=lam, constraints=idle)
        assert held.objective == close(free.objective, 1e-9)
        assert held.loss == close(np.abs(y - held.fitted).sum() / 2, 1e-9)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_trend_beside_other_columns_has_the_optimum_of_the_trend_alone(order):
    rng = np.random.default_rng(order)
    x = bursty(rng, 120)
    y, lam = series(rng, x, 100), 12.0**order
    alone = qp.fit(None, y, lam=lam, penalty=qp.Trend(order, x))
    X, trend = np.c_[np.eye(120), rng.normal(size=120)], qp.Trend(order, x, on=slice(120))
    options = {"lam": lam, "penalty": trend, "fit_intercept": False}
    free = qp.fit(X, y, **options)
    assert free.objective <= alone.objective * (1 + 1e-9)
    # With the covariate's part taken off y, the spline basis solves the same problem.
    rest = qp.fit(None, y - X[:, -1] * free.coef[-1], lam=lam, penalty=qp.Trend(order, x))
    assert free.objective == close(rest.objective, 1e-9)
    held = qp.fit(X, y, constraints=qp.Bounds(0, 0, on=[120]), **options)
    assert held.objective == close(alone.objective, 1e-9)


def test_two_trends_on_rows_of_their_own_are_two_problems():
    rng = np.random.default_rng(0)
    times = bursty(rng, 70), rng.lognormal(0, 2, 50).cumsum()
    ys = [series(rng, x) for x in times]
    parts = [qp.Trend(3, times[0], on=slice(70)), qp.Trend(2, times[1], on=slice(70, None))]
    path = qp.fit_path(None, np.concatenate(ys), penalty=parts, lambda_min=1.0)
    for stored in (path, pickle.loads(pickle.dumps(path))):
        for lam in (1e4, 30.0):
            apart = [
                qp.fit(None, y, lam=lam, penalty=qp.Trend(part.order, part.x)).objective
                for y, part in zip(ys, parts, strict=True)
            ]
            assert stored.at(lam).objective == close(sum(apart), 1e-8)
            assert stored.at(lam).kkt().gap < 1e-7


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize(
    "x",
    [
        np.r_[np.arange(26.0), 1e12],
        np.geomspace(1, 1e15, 27),
        np.add.outer(np.arange(9.0), 1e-9 * np.arange(3)).ravel(),
        np.add.outer(np.arange(9.0), 1e-11 * np.arange(3)).ravel(),
    ],
    ids=["far point", "many decades", "close triples", "closer triples"],
)
def test_every_segment_has_its_loss_on_extreme_spacings(x, order):
    for seed in range(4):
        y = np.random.default_rng(seed).normal(size=27)
        path = qp.fit_path(None, y, penalty=qp.Trend(order, x))
        assert_allclose(np.abs(y - path.coef).sum(axis=1) / 2, path.loss, atol=1e-7)


@pytest.mark.parametrize("order", [1, 2])
def test_a_shaped_path_takes_a_few_pivots_a_point_in_double_precision(order):
    rng = np.random.default_rng(1)
    y = series(rng, np.arange(4000)) + np.arange(4000) / 300
    core = qp.fit_path(None, y, penalty=qp.Trend(order), constraints=qp.Monotone())._segments.core
    assert core.pivots < 5 * 4000
    assert core.extended.mean() < 0.1
