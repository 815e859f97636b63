"""Inputs on which quantile solvers are known to loop, fail or go wrong without a word."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import quantilepath as qp
from cases import regression
from checks import assert_same_path, close
from hard_cases import (
    BADLY_SCALED,
    DEGENERATE,
    LARGE,
    coupled_units,
    mixed,
    shaped_trend,
    spline_on_counts,
    spline_with_intercept,
)
from oracle import Case, optimum
from rational import exact_optimum
from trials.solver import check

pytestmark = pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")


@pytest.mark.parametrize("kind", DEGENERATE + BADLY_SCALED + LARGE, ids=lambda kind: kind.__name__)
def test_every_kind_matches_an_independent_answer(kind):
    for seed in range(4 if kind in LARGE else 15):
        check(kind, seed, with_oracle=True)


@pytest.mark.parametrize("seed", range(40))
def test_small_integer_paths_match_rational_arithmetic(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(2, 9), rng.integers(1, 5)
    X, y, D, C = (rng.integers(-2, 3, shape) * 1.0 for shape in [(n, p), n, (p + 1, p), (2, p)])
    case = Case(X, y, rng.choice([0.25, 0.5]), D, C, C @ rng.integers(-1, 2, p))
    path = qp.fit_path(**case.arguments())
    for fit in path:
        for lam in (fit.lam_range[0], min(fit.lam_range[1], 1e3)):
            assert fit.loss + lam * fit.penalty == close(float(exact_optimum(case, lam)), 1e-12)
    # With such small integers, every breakpoint is a simple fraction.
    assert path.lambdas == close(
        [Fraction(x).limit_denominator(10**5) for x in path.lambdas], 1e-12
    )


@pytest.mark.parametrize("outlier", [1e15, -1e15])
def test_a_huge_outlier_acts_like_a_mild_one(outlier):
    X, y = regression(80, 4)
    mild, huge = (qp.fit_path(X, np.r_[value, y[1:]]) for value in (outlier / 1e12, outlier))
    assert_allclose(huge.lambdas, mild.lambdas, rtol=1e-9)
    assert_allclose(huge.coef, mild.coef, atol=1e-10)


def test_an_interpolated_outlier_leaves_the_other_coefficients_alone():
    X, y = regression(60, 3)
    own_column = np.column_stack([X, np.arange(60) == 0])
    fit = qp.fit(own_column, np.r_[1e15, y[1:]])
    assert_allclose(fit.coef[:3], qp.fit(X[1:], y[1:]).coef, atol=1e-9)


def test_a_group_of_tiny_weights_still_gets_its_own_median():
    rng = np.random.default_rng(0)
    group, y = np.repeat([0.0, 1.0], 51), rng.normal(size=102)
    fit = qp.fit(group[:, None], y, sample_weight=np.where(group, 1e-6, 1e6))
    assert fit.intercept + fit.coef[0] == close(np.median(y[51:]), 1e-12)


@pytest.mark.parametrize("span", [(0, 1), (1, 100), (10, 20)])
def test_a_raw_polynomial_basis_fits_like_an_orthogonal_one(span):
    rng = np.random.default_rng(1)
    x = rng.uniform(*span, 300)
    y = np.sin(x) + rng.normal(size=300)
    orthogonal = np.polynomial.chebyshev.chebvander(np.interp(x, span, (-1, 1)), 8)[:, 1:]
    expected = optimum(Case(orthogonal, y), 0)
    raw = x[:, None] ** np.arange(1, 9)
    assert qp.fit(raw, y).loss == close(expected, 1e-6)
    assert qp.fit_path(raw, y).loss[-1] == close(expected, 1e-6)


def test_unix_times_only_shift_the_intercept():
    X, y = regression(200, 3)
    X[:, 0] = np.round(1e3 * X[:, 0])
    shifted = qp.fit_path(X + np.array([1.7e9, 0, 0]), y)
    assert_allclose(shifted.coef, qp.fit_path(X, y).coef, atol=1e-10)


@pytest.mark.parametrize("level", [0.0, 3.7])
def test_a_constant_response_is_one_segment(level):
    path = qp.fit_path(regression(2000, 6)[0], np.full(2000, level))
    assert (len(path), path.intercept[0], path.loss[0], path.df[0]) == (1, level, 0, 1)
    assert not path.coef.any()


@pytest.mark.parametrize("level", [1.4e-12, -3e-200])
def test_a_tiny_constant_response_is_its_own_intercept(level):
    X, y = regression(5, 3)[0], np.full(5, level)
    assert qp.fit(X, y, lam=1.0).intercept == level
    assert qp.fit_path(X, y, constraints=qp.Bounds(-1, 1)).intercept[0] == level


@pytest.mark.parametrize("seed", [65, 185, 420, 701, 1113, 1455, 1720, 8497, 13759, 13884])
def test_columns_eighteen_decades_apart_under_any_penalty(seed):
    check(coupled_units, seed, with_oracle=True)


@pytest.mark.parametrize("seed", [1086, 1200])
def test_twins_tied_to_tiny_columns_never_report_a_loss_that_their_numbers_miss(seed):
    # These have optimal vertices at which the twins cancel to 15 digits and more.
    case = coupled_units(np.random.default_rng(seed))
    path = qp.fit_path(**case.arguments())
    assert path.loss == close([case.loss(fit) for fit in path], 1e-6)
    with suppress(qp.NumericalError):
        fit = qp.fit(**case.arguments())
        assert [fit.loss, case.loss(fit)] == close([path.loss[-1]] * 2, 1e-6)


def test_an_exactly_linear_response_gives_exact_zeros():
    X, coef = regression(3000, 6)[0], np.array([1.5, 0, -0.3, 0, 0, 2])
    for fit in (qp.fit(X, X @ coef), qp.fit_path(X, X @ coef)[-1]):
        assert_allclose(fit.coef, coef, rtol=1e-10)
        assert (fit.df, len(fit.interpolated)) == (4, 3000)


def test_no_columns_leaves_the_sample_quantile():
    y = regression(31)[1]
    assert qp.fit(np.empty((31, 0)), y).intercept == close(np.median(y), 1e-14)
    assert qp.fit(np.empty((31, 0)), y, fit_intercept=False).loss == close(np.abs(y).sum() / 2)


def test_three_caps_of_a_third_sum_to_one():
    X, y = regression(30, 3)
    fit = qp.fit(X, y, constraints=[qp.Bounds(0, 1 / 3), qp.SumTo(1)])
    assert_array_equal(fit.coef, [1 / 3] * 3)


def test_the_later_of_collinear_columns_is_the_aliased_one():
    X, y = regression(50, 3)
    fit = qp.fit(np.column_stack([X, X[:, 0] + X[:, 1], X[:, 2]]), y, penalty=[])
    assert_array_equal(fit.aliased, [3, 4])
    assert_allclose(fit.coef, np.r_[qp.fit(X, y).coef, 0, 0], atol=1e-10)


def test_rational_oracle_agrees_with_highs_and_knows_infeasibility():
    case = Case(*regression(12, 3), C=np.eye(3), d=np.full(3, 0.5))
    assert float(exact_optimum(case, 0.7)) == close(optimum(case, 0.7))
    assert exact_optimum(replace(case, E=np.ones((1, 3)), f=np.zeros(1)), 0.7) == np.inf


@pytest.mark.parametrize("seed", [89, 145, 273])
def test_a_distant_warm_start_on_a_simplex(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 500)) * 10 ** rng.uniform(-3, 3, 500)
    y = rng.normal(size=60).round(1) + 1000
    case = Case(X, y, 0.9, C=np.eye(500), d=np.zeros(500), E=np.ones((1, 500)), f=np.array([3.0]))
    warm = qp.fit(**case.arguments(), lam=1.0, warm_start=qp.fit(**case.arguments()))
    assert case.objective(warm, 1.0) == close(optimum(case, 1.0))


@pytest.mark.parametrize("seed", [*range(20, 50), 121, 301, 11679, 20767, 22710, 84819])
def test_a_fit_that_fades_out_among_ties(seed):
    check(spline_on_counts, seed, with_oracle=True)


@pytest.mark.parametrize("seed", range(4))
def test_a_convex_cubic_trend_on_very_uneven_points(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.lognormal(size=400))
    y = np.sin(6 * np.arange(400) / 400) + 0.3 * rng.normal(size=400)
    path = qp.fit_trend(x, y, order=3, constraints=qp.Convex()).path
    for fit in (path[0], path[len(path) // 2], path[-1]):
        assert fit.loss == close(np.abs(y - fit.coef).sum() / 2)
        assert fit.kkt().gap < 1e-7
        assert np.diff(np.diff(fit.coef) / np.diff(x)).min() > -1e-6
    # Without a penalty it is convex regression, which is well enough conditioned for HiGHS.
    bends = np.diff(np.diff(np.eye(400), axis=0) / np.diff(x)[:, None], axis=0)
    convex = Case(np.eye(400), y, C=bends, d=np.zeros(398), intercept=False)
    assert path.loss[-1] == close(optimum(convex, 0), 1e-6)


@pytest.mark.parametrize(("n", "tau"), [(2000, 0.9), (2050, 0.3), (3000, 0.7), (10_000, 0.1)])
def test_a_flat_optimum_of_a_long_series_takes_few_pivots(n, tau):
    for seed in range(25):
        y = np.random.default_rng(seed).normal(size=n)
        fit = qp.fit(None, y, tau, lam=1e4, penalty=qp.Fused())
        residuals = y - np.quantile(y, tau, method="inverted_cdf")
        assert fit.loss == close(residuals @ (tau - (residuals < 0)))
        assert fit._certified().pivots < 100


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("sentinel", [1e13, -1e30])
def test_a_row_without_weight_may_hold_anything(sentinel, form):
    X, y = regression(700, 5)
    X[0, 2] = y[0] = sentinel
    weights = np.arange(700) > 0
    assert_same_path(qp.fit_path(form(X), y, sample_weight=weights), qp.fit_path(X[1:], y[1:]))
    assert_allclose(qp.fit(form(X), y, sample_weight=weights).coef, qp.fit(X[1:], y[1:]).coef)


@pytest.mark.parametrize("seed", [*range(10), 1786, 2374])
def test_penalty_weights_over_twelve_decades(seed):
    def kind(rng):
        case = mixed(rng)
        return replace(case, D=case.D * 10.0 ** rng.integers(-6, 7, (len(case.D), 1)))

    check(kind, seed, with_oracle=False)


@pytest.mark.parametrize("seed", [420, 504, 533])
def test_the_halves_of_an_equality_do_not_cancel_in_rounding(seed):
    check(shaped_trend, seed, with_oracle=True)


def test_a_trend_that_fades_out_along_zero_stays_above_it():
    path = qp.fit_path(**shaped_trend(np.random.default_rng(1258)).arguments())
    assert min(fit.coef.min() for fit in path) == path.coef.min() == 0


def test_a_gap_in_a_trend_needs_no_wider_precision():
    rng = np.random.default_rng(0)
    y, weights = np.linspace(0, 30, 60) + rng.normal(size=60), np.arange(60) // 20 != 1
    options = {"penalty": qp.Trend(1), "constraints": qp.Monotone(), "sample_weight": weights}
    assert not qp.fit_path(None, y, **options)._segments.core.extended.any()


@pytest.mark.parametrize("seed", range(60))
def test_a_spline_basis_beside_the_intercept_does_not_fit_its_rounding(seed):
    case = spline_with_intercept(np.random.default_rng(seed))
    # HiGHS would fit the rounding too. The intercept adds nothing but a way around any bounds.
    differences = case.C.sum(axis=1) == 0
    plain = replace(case, C=case.C[differences], d=case.d[differences], intercept=False)
    expected = optimum(plain, 0.0)
    for fit in qp.fit(**case.arguments()), qp.fit_path(**case.arguments())[-1]:
        assert fit.loss == close(expected, 1e-7)
        assert case.objective(fit, 0.0) == close(expected, 1e-7)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_a_long_gap_among_very_uneven_points_is_like_tiny_weights(seed, order):
    rng = np.random.default_rng(seed)
    x = np.cumsum(np.resize([1e-4, 1], 100))
    y, weights = np.sin(x / 7) + rng.normal(0, 0.3, 100), 1.0 * (np.arange(100) // 25 != 1)
    options = {"lam": 0.1, "penalty": qp.Trend(order, x), "constraints": qp.Convex(x)}
    fit = qp.fit(None, y, sample_weight=weights, **options)
    faint = qp.fit(None, y, sample_weight=weights + 1e-10, **options)
    assert fit.objective == close(faint.objective, 1e-7)
    assert np.diff(np.diff(fit.coef) / np.diff(x)).min() > -1e-8
