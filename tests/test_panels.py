"""Absorbed factors, and rows that are dependent in time."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import quantilepath as qp
from benchmarks.panels import Panel, Series, coverage
from cases import regression
from checks import close
from oracle import Case, optimum

X, noise = regression(603, 3)
UNIT, YEAR = np.arange(603) // 67, np.random.default_rng(1).integers(4, size=603)
WEIGHTS = np.random.default_rng(2).uniform(0.5, 2, 603)
y = noise + UNIT - YEAR
DUMMIES = np.hstack([np.eye(9)[UNIT], np.eye(4)[YEAR][:, 1:]])


@pytest.mark.parametrize("cluster", [None, UNIT])
@pytest.mark.parametrize("method", ["nid", "ker", "iid", "rank", "bootstrap"])
@pytest.mark.filterwarnings("ignore:no standard error")
def test_absorbing_equals_dummies(method, cluster):
    options = {"method": method, "sample_weight": WEIGHTS, "n_resamples": 20, "cluster": cluster}
    result = qp.inference(X, y, 0.4, absorb=[UNIT, YEAR], **options)
    full = qp.inference(np.hstack([X, DUMMIES]), y, 0.4, fit_intercept=False, **options)
    assert (result.names, result.df_residual) == (full.names[:3], full.df_residual)
    assert_allclose(result.residuals, full.residuals, atol=1e-9)
    # Clustered scores are enlarged for the years' effects, which are not nested in the units.
    assert_allclose(result.conf_int(), full.conf_int()[:3], atol=1e-7 if cluster is None else 0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore:the standard errors are unreliable")
def test_factors_that_repeat_each_other_give_the_optimum(seed):
    rng = np.random.default_rng(seed)
    age, period = rng.integers(5, size=(2, 150))
    factors = [age, period, period - age, age // 2, rng.permutation(150) // 3]
    weights = rng.integers(0, 4, 150) * 1.0
    result = qp.inference(X[:150], y[:150], 0.3, absorb=factors, sample_weight=weights)
    columns = np.hstack([X[:150], *(pd.get_dummies(labels) for labels in factors)]) * 1.0
    kept = weights > 0
    residuals = result.residuals[kept]
    assert weights[kept] @ (residuals * (0.3 - (residuals < 0))) == close(
        optimum(Case(columns, y[:150], 0.3, weights=weights), 0)
    )
    assert result.df_residual == kept.sum() - np.linalg.matrix_rank(columns[kept])


def test_every_form_of_labels_gives_the_same():
    expected = qp.inference(X, y, absorb=[UNIT, YEAR], method="nid")
    columns = {"unit": UNIT.astype(str), "year": YEAR + 2000.0}
    forms = (
        np.c_[UNIT, YEAR],
        np.c_[UNIT, YEAR].tolist(),
        pd.DataFrame(columns),
        pl.DataFrame(columns),
    )
    for absorb in (*forms, columns):
        result = qp.inference(sparse.csr_array(X), y, absorb=absorb, method="nid")
        assert_allclose(result.conf_int(), expected.conf_int())
        assert_allclose(result.predict(X, absorb=absorb), y - result.residuals)


def test_a_formula_names_its_factors_and_predicts_with_them():
    data = pd.DataFrame({"y": y, "a": X[:, 0], "unit": UNIT.astype(str), "year": YEAR})
    fresh = qp.inference("y ~ a", data, [0.3, 0.6], absorb=["unit", "year"], cluster="unit")
    result = pickle.loads(pickle.dumps(fresh))
    assert "absorbed: unit, with 9 levels" in result.summary()
    assert_allclose(result.predict(data.astype({"year": float})), y[:, None] - result.residuals)
    effects = np.add(result.effects["unit"]["0"], result.effects["year"][str(YEAR[0])])
    assert_allclose(result.predict(data)[0] - effects, [fit.predict(data)[0] for fit in result.fit])
    with pytest.raises(ValueError, match="level 'new', which was not fitted"):
        result.predict(data.assign(unit="new"))
    with pytest.raises(ValueError, match="absorbed effects have none"):
        result.conf_band(data)


@pytest.mark.parametrize("absorb", ["day", {"day": np.datetime64("2020-01-01") + UNIT}])
def test_one_factor_of_dates_beside_a_dropped_row(absorb):
    days = pd.Timestamp("2020") + pd.to_timedelta(UNIT, "D")
    data = pd.DataFrame({"y": np.r_[np.nan, y[1:]], "a": X[:, 0], "day": days})
    result = qp.inference("y ~ a", data, absorb=absorb)
    assert_allclose(result.predict(data)[1:], y[1:] - result.residuals)
    assert_allclose(result.predict(data, absorb=list(days.date)), result.predict(data))


def test_columns_that_the_factors_repeat_are_aliased():
    wider = np.column_stack([UNIT**2, X, 3 * X[:, 0] + YEAR, np.ones(603)])
    with pytest.warns(qp.QuantilePathWarning, match="aliased coefficients x0, x4, x5"):
        result = qp.inference(wider, y, absorb=[UNIT, YEAR], sample_weight=WEIGHTS)
    expected = qp.inference(X, y, absorb=[UNIT, YEAR], sample_weight=WEIGHTS)
    assert_allclose(result.conf_int()[1:4], expected.conf_int(), rtol=1e-6)
    assert np.isnan(result.coef[[0, 4, 5]]).all()


def test_constraints_hold_beside_absorbed_factors():
    constraints = [qp.SumTo(1.0, on=[0, 1]), qp.Bounds(lower=5.0, on=[2])]
    result = qp.inference(X, y, absorb=UNIT, constraints=constraints)
    full = qp.fit(np.hstack([X, np.eye(9)[UNIT]]), y, constraints=constraints, fit_intercept=False)
    assert result.fit.loss == close(full.loss)
    assert_allclose(result.std_error[0], result.std_error[1])
    assert_array_equal(result.fit.active_constraints[1], [2])


def test_many_levels_give_the_known_precision():
    # With two rows a unit, the median fit is that of the differences.
    rng = np.random.default_rng(0)
    x, unit = rng.normal(size=(20000, 1)), np.arange(20000) // 2
    with pytest.warns(qp.QuantilePathWarning, match="about 10,000 rows lie beyond"):
        result = qp.inference(x, rng.normal(size=20000) + unit % 7, absorb=unit)
    assert not result.inverted.any()
    assert_allclose(result.std_error, np.sqrt(np.pi / 2 / 10000), rtol=0.1)


@pytest.mark.parametrize(
    ("cell", "runs"),
    [
        (Panel(40, 5, 0.9, widening=1), 60),
        (Panel(2000, 5, 0.9, widening=1), 5),
        (Panel(2000, 2, 0.75, widening=1), 5),
        (Series(300, 0.5, 8), 80),
    ],
    ids=str,
)
def test_intervals_cover(cell, runs):
    assert coverage(cell, runs, 0).min() >= 0.88


def test_a_series_is_not_covered_without_blocks():
    assert coverage(Series(300, 0.5, 8), 40, 0, block_length=None).min() < 0.8


def test_resamples_without_a_unit_lose_its_effect_alone():
    design = np.column_stack([X, np.eye(9)[UNIT][:, 1:]])
    with pytest.warns(qp.QuantilePathWarning, match="single cluster"):
        draws = qp.inference(design, y, cluster=UNIT, method="bootstrap", n_resamples=40).draws
    lost = np.isnan(draws)
    assert not lost[:, 1:4].any()
    assert lost[lost[:, 0], 4:].all()  # the first unit is the reference
    assert 0.2 < lost[~lost[:, 0], 4:].mean() < 0.55


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"absorb": UNIT[1:]}, "603 labels a factor"),
        ({"absorb": []}, "at least one factor"),
        ({"absorb": np.where(UNIT == 2, np.nan, UNIT)}, "missing labels"),
        ({"absorb": np.arange(603)}, "too few rows"),
        ({"absorb": pd.Series(UNIT)[::-1], "y": pd.Series(y)}, "index of absorb"),
        ({"block_length": 0}, "at least 1"),
        ({"block_length": 200}, "needs at least 1,200 rows"),
        ({"block_length": 5, "cluster": UNIT}, "not both"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        qp.inference(**{"X": X, "y": y} | options)
