"""The x of a trend: dates are exact, and numbers that differ only by rounding are one point."""

import datetime
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from checks import close

rng = np.random.default_rng(4)
A, B = rng.integers(0, 30, (2, 120))
y = np.sin(A / 5) + rng.normal(size=120)
TIED = {
    "sums": (A * 0.1 + B * 0.1, A + B),
    "cancelled": (A * 0.1 - B * 0.3, A - 3 * B),
    "years": (2000 + A / 12 + B / 12, A + B),
    "tiny": ((A * 0.1 + B * 0.1) * 2.0**-100, A + B),
    "huge": (A * 1e29 + B * 1e29, A + B),
    "accumulated": (np.where(B % 2, np.cumsum(np.full(30, 0.1))[A], (A + 1) / 10), A),
    "float32": (A.astype("f4") * np.float32(0.1) + B.astype("f4") * np.float32(0.1), A + B),
}
DISTINCT = {
    "close": np.r_[np.arange(20), 7 + 1e-12],
    "logarithmic": np.logspace(-30, 0, 90),
    "microseconds": 1.7e9 + np.add.outer(3600 * np.arange(9), 1e-6 * np.arange(3)).ravel(),
    "whole": np.r_[0, 4e15, 4e15 + 1, 8e15],
    "fine": 1 + np.arange(30) * 2.0**-52,
    "beside an outlier": np.r_[np.arange(30) / 10, 1e30],
    "nanoseconds": np.add.outer(10**17 * np.arange(9), np.arange(3)).ravel().astype("M8[ns]"),
}


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize(("x", "exact"), TIED.values(), ids=TIED)
def test_ties_but_for_rounding_are_ties(x, exact, order):
    assert len(np.unique(x)) > len(np.unique(exact))
    unit = float(np.ptp(x)) / np.ptp(exact)
    trend = qp.fit_trend(x, y, order=order, lam=2 * unit**order)
    assert len(trend.grid) == len(np.unique(exact))
    assert trend.objective == close(qp.fit_trend(exact, y, order=order, lam=2).objective, 1e-5)
    assert np.abs(y - trend.fitted).sum() / 2 == close(trend.loss, 1e-5)


@pytest.mark.parametrize("x", DISTINCT.values(), ids=DISTINCT)
def test_distinct_points_stay_apart(x):
    trend = qp.fit_trend(x, y[: len(x)], order=0, lam=0)
    assert_array_equal(trend.grid, np.sort(x))
    assert_allclose(trend.fitted, y[: len(x)])


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_penalty_fuses_ties(order):
    x, exact = TIED["sums"]
    grid, first = np.unique(x, return_index=True)
    path = qp.fit_path(None, y[first], penalty=qp.Trend(order, grid))
    expected = qp.fit_trend(exact[first] / 10, y[first], order=order, lam=0.1**order)
    assert path.at(0.1**order).objective == close(expected.objective)
    assert_allclose(path.coef[-1], y[first])


@pytest.mark.parametrize("shape", [qp.Convex, qp.Concave])
def test_a_shape_holds_across_ties(shape):
    x, exact = TIED["sums"]
    grid, first = np.unique(x, return_index=True)
    fit = qp.fit(None, y[first], penalty=[], constraints=shape(grid))
    assert fit.loss == close(qp.fit_trend(exact[first], y[first], lam=0, constraints=shape()).loss)


@pytest.mark.parametrize("unit", ["W", "D", "h", "s", "10ms", "us", "ns", "ps", "fs", "as"])
def test_dates_over_the_whole_range_of_a_unit(unit):
    ticks = np.array([-9, -4, 1, 3, 9]) * 10 ** (9 if unit in "WDh" else 18)
    trend = qp.fit_trend(ticks[:4].astype(f"M8[{unit}]"), ticks[:4] / ticks[2], lam=1)
    assert_allclose(trend.predict(ticks.astype(f"M8[{unit}]")), [-9, -4, 1, 3, 9])


def test_new_dates_in_another_unit():
    days = np.array(["1000", "1500", "2900"], dtype="M8[D]")
    trend = qp.fit_trend(days, days.astype(int), lam=1)
    assert_allclose(trend.predict(np.array([10**18], "M8[ns]")), float(Fraction(10**9, 86400)))
    trend = qp.fit_trend(np.array([0, 86400 * 10**9], "M8[ns]"), [0, 1], lam=1)
    assert_allclose(trend.predict(days), days.astype(int))


TICKS = pd.Timestamp("2024-03-01") + pd.to_timedelta([-2, -1, 1, 4, 7], unit="ns")
ZONED = TICKS.tz_localize("UTC").tz_convert("Asia/Tokyo")


@pytest.mark.parametrize(
    "x",
    [
        ZONED,
        list(ZONED),
        list(TICKS - TICKS[0]),
        pd.Series(ZONED),
        pd.Series(TICKS).astype("timestamp[ns][pyarrow]"),
        pd.Series(TICKS).to_frame(),
        TICKS.to_period("ns"),
        pl.from_pandas(pd.Series(ZONED)),
        pa.array(ZONED),
    ],
)
def test_dates_keep_their_nanoseconds(x):
    trend = qp.fit_trend(x, [-2, -1, np.nan, 4, 7], lam=1)
    assert_allclose(trend.fitted, [-2, -1, 1, 4, 7], rtol=1e-12)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.ma.array(TICKS[:2].to_numpy(), mask=[0, 1]), "masked"),
        ([datetime.timedelta(1), np.nan], r"missing date at \[1\]"),
        ([datetime.date(2020, 1, 1), pd.NA], r"missing date at \[1\]"),
        (pa.chunked_array([[datetime.date(2020, 1, 1), None]]), r"missing date at \[1\]"),
        (np.arange(2).astype("m8[M]"), "months or years"),
        ([np.datetime64("1500"), np.datetime64(1, "ns")], "beyond the range"),
        ([datetime.date(2020, 1, 1), datetime.timedelta(1)], "mixes dates with durations"),
    ],
)
def test_bad_dates_are_refused(x, message):
    with pytest.raises((ValueError, TypeError), match=message):
        qp.fit_trend(x, [1, 2])
