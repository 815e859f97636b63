import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from checks import close
from oracle import Case, optimum

rng = np.random.default_rng(0)
x = rng.integers(0, 90, 150).astype(float)
y = np.abs(x - 40) / 10 + 0.3 * rng.standard_t(3, 150)


def divided_differences(grid, order):
    D = np.diff(np.eye(len(grid)), axis=0)
    for k in range(1, order + 1):
        D = np.diff(D * (k / (grid[k:] - grid[:-k]))[:, None], axis=0)
    return D


@pytest.mark.parametrize("repeats", [True, False])
@pytest.mark.parametrize("order", range(4))
def test_scatter_with_gaps_is_optimal(order, repeats):
    points = x if repeats else x + np.linspace(0, 0.9, 150)
    seen, weights = np.arange(150) % 7 > 0, np.linspace(1, 2, 150)
    trend = qp.fit_trend(points, np.where(seen, y, np.nan), 0.7, order, 3.0, sample_weight=weights)
    grid = np.unique(points[seen])
    design = (points[seen, None] == grid).astype(float)
    D = divided_differences(grid, order)
    case = Case(design, y[seen], 0.7, D, weights=weights[seen], intercept=False)
    assert case.objective(trend.fit, 3.0) == close(optimum(case, 3.0), 1e-6)
    assert_array_equal(trend.fitted[seen], design @ trend.coef)
    assert np.isfinite(trend.to_frame().fitted).all()


@pytest.mark.parametrize("order", range(4))
def test_a_polynomial_is_continued(order):
    curve = np.polynomial.Polynomial([1.0, -2.0, 0.1, 0.01][: order + 1])
    new = np.array([-5.0, 0.7, 33.3, 120.0])
    assert_allclose(qp.fit_trend(x, curve(x), order=order, lam=1).predict(new), curve(new))


def test_knots_and_values_between_points():
    steps = qp.fit_trend(None, [1, 1, 1, 5, 5, 5], order=0, lam=0.1)
    assert_array_equal(steps.knots, [3])
    assert_array_equal(steps.predict([-1, 2.9, 3, 9]), [1, 1, 5, 5])
    bend = qp.fit_trend(x, np.abs(x - x[0]), lam=0.01)
    assert_array_equal(bend.knots, x[:1])
    assert_allclose(bend.predict(x + 0.5), np.abs(x + 0.5 - x[0]))
    assert f"knot {x[0]}" in bend.summary()


@pytest.mark.parametrize("criterion", ["sic", "cv"])
def test_chosen_lambda_finds_the_shape(criterion):
    trend = qp.fit_trend(x, y, criterion=criterion)
    assert np.abs(trend.fitted - np.abs(x - 40) / 10).mean() < 0.12
    assert trend.objective == close(qp.fit_trend(x, y, lam=trend.lam).objective)


DATES = pd.Timestamp("2020-01-01") + pd.to_timedelta(x, unit="D")


@pytest.mark.parametrize(
    "dates",
    [
        DATES,
        pd.Series(DATES),
        DATES.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        DATES.to_period("D"),
        DATES - DATES[0],
        DATES.to_numpy().astype("M8[D]"),
        list(DATES.date),
        pl.Series(list(DATES.date)),
    ],
)
def test_time_is_counted_in_days(dates):
    expected, trend = qp.fit_trend(x, y, 0.37, lam=9), qp.fit_trend(dates, y, 0.37, lam=9)
    assert_allclose(trend.predict(dates), expected.fitted)
    assert_allclose(trend.predict(dates[3]), expected.fitted[3:4])
    with pytest.raises(TypeError, match="x holds numbers, but"):
        trend.predict(x)


def test_a_series_brings_its_index():
    trend = qp.fit_trend(None, pd.Series(y, DATES), lam=9)
    assert trend.objective == close(qp.fit_trend(x, y, lam=9).objective)


def test_convexity_is_over_x():
    trend = qp.fit_trend(x, y, lam=0.0, constraints=[qp.Convex()])
    D = divided_differences(trend.grid, 1)
    design = (x[:, None] == trend.grid).astype(float)
    assert trend.loss == close(optimum(Case(design, y, C=D, d=np.zeros(len(D))), 0))


@pytest.mark.parametrize(
    ("points", "values", "message"),
    [
        ([1, 2, np.nan], [1, 2, 3], r"x contains NaN or infinity at \[2\]"),
        ([3, 2, 1], [np.inf, 2, 3], r"y contains NaN or infinity at \[0\]"),
        ([1, 2], [1, 2, 3], "y has 3 entries, but x has 2"),
        ([1, 1, 2], [1, 2, np.nan], "2 or more distinct x"),
        (["a", "b"], [1, 2], "categorical or text"),
        ([DATES[0], pd.NaT], [1, 2], "missing date"),
    ],
)
def test_refusals(points, values, message):
    with pytest.raises((ValueError, TypeError), match=message):
        qp.fit_trend(points, values)


def _shuffled_series_with_gaps():
    rng = np.random.default_rng(3)
    x = rng.permutation(120).astype(float)
    y = np.where(x % 17 == 5, np.nan, np.sin(x / 15) + 0.3 * rng.normal(size=120))
    return x, y, np.flatnonzero(~np.isnan(y))[np.argsort(x[~np.isnan(y)])]


def test_folds_and_groups_refer_to_the_rows_as_given():
    x, y, rows = _shuffled_series_with_gaps()
    options = {"penalty": qp.Trend(1, x[rows]), "max_df": 30}
    expected = qp.cross_validate(None, y[rows], cv=3, groups=x[rows] // 8, **options).best
    assert qp.fit_trend(x, y, cv=3, groups=x // 8, max_df=30).lam == expected.lam
    masks = [(x // 8 % 3 != k, x // 8 % 3 == k) for k in range(3)]
    assert qp.fit_trend(x, y, cv=masks, max_df=30).lam == expected.lam


def test_the_default_is_that_of_the_path():
    x, y, _ = _shuffled_series_with_gaps()
    trend = qp.fit_trend(x, y, 0.8)
    assert trend.lam == trend.path.select("auto").lam
    assert qp.fit_trend(x, y, 0.8, max_df=3).df <= 3 < trend.df


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lam": 1, "max_df": 3}, "max_df has no effect"),
        ({"criterion": "sic", "cv": 3}, "criterion is 'sic'"),
        ({"groups": [1, 2]}, "groups must hold 120 labels"),
        ({"cv": [([0], [200])]}, "does not fit the 120 rows"),
    ],
)
def test_bad_ways_to_choose(options, message):
    with pytest.raises(ValueError, match=message):
        qp.fit_trend(*_shuffled_series_with_gaps()[:2], **options)
