"""Columns that repeat others but for rounding are collinear, and all others are distinct."""

import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.interpolate import BSpline
from sklearn.decomposition import PCA
from sklearn.preprocessing import SplineTransformer

import quantilepath as qp
from checks import close
from oracle import Case, optimum
from quantilepath.sklearn import QuantileRegressor
from trials.designs import natural_splines, spline_transformer, through_text
from trials.schedule import draw

pytestmark = pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")

ROWS = 200


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


# Each gives columns of which the last repeats the others, or the intercept.


def constant_ratio(rng):
    amount = rng.lognormal(4, 1, ROWS).round(2)
    return np.c_[rng.normal(size=ROWS), amount * 0.2 / amount]


def seconds_and_days(rng):
    seconds = 1.7e9 + rng.integers(0, rng.choice([600, 86400 * 30]), ROWS)
    return np.c_[seconds, seconds / 86400]


def total_through_text(rng):
    parts = rng.lognormal(3, 1, (ROWS, 3))
    return through_text(np.c_[parts, parts.sum(axis=1)])


def standardised_twins(rng):
    celsius = rng.normal(15, 8, ROWS).round(1)
    return standardised(np.c_[celsius, celsius * 9 / 5 + 32])


def spline_basis(rng):
    knots = np.r_[0, 0, 0, np.linspace(0, 1, 6), 1, 1, 1]
    return BSpline.design_matrix(rng.random(ROWS), knots, 3).toarray()


REPEATS = [constant_ratio, seconds_and_days, total_through_text, standardised_twins, spline_basis]


def with_response(kind, seed):
    """All the columns, a well-scaled basis of what they span, and a response."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=ROWS), kind(rng)]
    Z = standardised(X[:, :-1])
    return X, Z, Z[:, :2].sum(axis=1) + rng.normal(size=ROWS)


def check_loss(residuals, tau=0.5):
    return np.maximum(tau * residuals, (tau - 1) * residuals).sum()


@pytest.mark.parametrize("form", ["dense", "sparse", "own ones"])
@pytest.mark.parametrize("penalty", [None, [], qp.Fused()], ids=["lasso", "none", "fused"])
@pytest.mark.parametrize("kind", REPEATS, ids=lambda kind: kind.__name__)
def test_a_repeated_column_adds_nothing_in_any_call(kind, penalty, form):
    for seed in range(3):
        X, Z, y = with_response(kind, seed)
        options = {"penalty": penalty, "fit_intercept": form != "own ones"}
        X = {"dense": X, "sparse": sparse.csr_array(X), "own ones": np.c_[np.ones(ROWS), X]}[form]
        path = pickle.loads(pickle.dumps(qp.fit_path(X, y, **options)))
        fits = [
            qp.fit(X, y, **options),
            qp.fit(X, y, **options, warm_start=qp.fit(X, y, 0.3, **options)),
            path.at(0.0),
            qp.fit_process(X, y, **options).at(0.5),
        ]
        expected = optimum(Case(Z, y), 0.0)
        for fit in fits:
            assert [fit.loss, check_loss(y - fit.predict(X))] == close([expected] * 2)
            assert max(fit.kkt().gap, fit.kkt().violation) <= 1e-7

        squares = qp.least_squares.fit_path(X, y, **options).at(0.0)
        expected = np.linalg.lstsq(np.c_[np.ones(ROWS), Z], y, rcond=None)[1][0] / 2
        assert [squares.loss, ((y - squares.predict(X)) ** 2).sum() / 2] == close([expected] * 2)
        assert squares.kkt().gap <= 1e-7


@pytest.mark.parametrize("kind", REPEATS, ids=lambda kind: kind.__name__)
def test_without_a_penalty_the_repeated_column_is_aliased(kind):
    X, _, y = with_response(kind, 3)
    for result in qp.fit(X, y, penalty=[]), qp.least_squares.fit_path(X, y, penalty=[]):
        assert result.aliased.tolist() == [X.shape[1] - 1]


@pytest.mark.parametrize("seed", range(5))
def test_standardised_twins_have_the_lasso_path_of_one_of_them(seed):
    X, _, y = with_response(standardised_twins, seed)
    both, one = qp.fit_path(X, y), qp.fit_path(X[:, :-1], y)
    assert_allclose(both.lambdas, one.lambdas, rtol=1e-8)
    assert_allclose(both.coef[:, 1:].sum(axis=1), one.coef[:, 1], atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        (natural_splines, 528732),
        (natural_splines, 807306),
        (spline_transformer, 21261),
        (spline_transformer, 508558),
    ],
)
def test_the_process_starts_from_no_row_that_only_rounding_moves(kind, seed):
    draw(kind, seed, ["process"])[1]()


def exact_residuals(X, y, fit):
    X, y, coef = (np.vectorize(Fraction, otypes=[object])(values) for values in (X, y, fit.coef))
    return (y - X @ coef - Fraction(fit.intercept)).astype(float)


@pytest.mark.parametrize("digits", [7, 10, 12])
def test_close_columns_stay_distinct_and_report_the_loss_of_their_numbers(digits):
    rng = np.random.default_rng(digits)
    x, shift = rng.normal(size=(2, 60))
    X, y = np.c_[x, x + 10.0**-digits * shift], x + shift + rng.normal(size=60)
    apart = np.c_[x, (X[:, 1] - x) * 10.0**digits]
    rounding = 10.0 ** (digits - 15)
    for fit in qp.fit(X, y), qp.fit_path(X, y).at(0.0), qp.fit_process(X, y).at(0.5):
        assert fit.loss == close(optimum(Case(apart, y), 0.0), 1e-7 + rounding)
        assert fit.loss == close(check_loss(exact_residuals(X, y, fit)), 2e-8)
    fit = qp.least_squares.fit_path(X, y).at(0.0)
    assert fit.loss == close(qp.least_squares.fit_path(apart, y).loss[-1], 1e-7 + rounding)
    assert fit.loss == close((exact_residuals(X, y, fit) ** 2).sum() / 2, 2e-8)


def test_a_total_in_single_precision_is_its_exact_copy():
    rng = np.random.default_rng(53)
    parts = rng.lognormal(5, 1, (100, 3)).round(2)
    X, y = np.c_[parts, parts.sum(axis=1)].astype("f4"), parts[:, 0] / 200 + rng.normal(size=100)
    path, case = qp.fit_path(X, y, 0.99), Case(X.astype(float), y, 0.99)
    assert path.at(1.0).objective == close(optimum(case, 1.0), 1e-6)
    # In double precision this difference is exact.
    apart = np.c_[case.X[:, :3], 1e5 * (case.X[:, 3] - case.X[:, :3].sum(axis=1))]
    assert path.loss[-1] == close(optimum(replace(case, X=apart), 0.0), 1e-6)


def test_a_null_score_follows_its_neighbour():
    rng = np.random.default_rng(3)
    parts = rng.normal(size=(40, 2))
    X = PCA(svd_solver="full").fit_transform(np.c_[parts, parts.sum(axis=1)])
    y = X[:, :2] @ rng.normal(size=2) + rng.normal(size=40)
    options = {"penalty": qp.Fused(), "constraints": qp.NonNegative()}
    path = qp.least_squares.fit_path(X, y, **options)
    fit = path.at(0.4 * path.lambdas[0])
    without = qp.least_squares.fit_path(X[:, :2], y, **options).at(fit.lam)
    assert_allclose(fit.coef, without.coef[[0, 1, 1]], rtol=1e-9)
    assert fit.kkt().gap <= 1e-7
    expected = optimum(Case(X[:, :2], y, D=np.array([[-1.0, 1.0]])), 1.0)
    assert qp.fit_process(X, y, 1.0, penalty=qp.Fused()).at(0.5).objective == close(expected)


@pytest.mark.parametrize("penalty", ["one", "one for each basis"])
def test_a_free_direction_that_float32_leaves_is_followed_exactly(penalty):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (600, 2))
    X = SplineTransformer(n_knots=6).fit_transform(x).astype(np.float32)
    y, exact = np.sin(x[:, 0]) + rng.normal(size=600), X.astype(float)
    blocks = [None] if penalty == "one" else [slice(0, 8), slice(8, 16)]
    options = {"penalty": [qp.Fused(on=block) for block in blocks]}
    path = pickle.loads(pickle.dumps(found := qp.fit_path(X, y, **options)))
    assert "change of variables" in found.statistics["recoveries"]
    residuals = y[:, None] - path.predict(exact, path.lambdas)
    assert np.abs(residuals).sum(axis=0) / 2 == close(path.loss, 1e-7)
    for segment in range(0, len(path), 40):
        lam = path.lambdas[segment]
        direct = qp.fit(X, y, lam=lam, **options)
        assert path.loss[segment] + lam * path.penalty[segment] == close(direct.objective, 1e-7)
    process = qp.fit_process(X, y, 1.0, **options)
    assert process.at(0.3).objective == close(qp.fit(X, y, 0.3, lam=1.0, **options).objective, 1e-7)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_predictions_keep_their_digits_where_the_terms_cancel(form):
    rng = np.random.default_rng(0)
    x, difference = rng.normal(size=(2, 40))
    X, y = np.column_stack([x, x + 1e-11 * difference]), difference + rng.normal(size=40) / 10
    fit, model = qp.fit(form(X), y), QuantileRegressor(alpha=0).fit(form(X), y)
    for found, coef, intercept in [
        (fit.predict(form(X)), fit.coef, fit.intercept),
        (model.predict(form(X)), model.coef_, model.intercept_),
    ]:
        assert np.abs(coef).max() > 1e10
        terms = np.vectorize(Fraction)(X) * np.vectorize(Fraction)(coef)
        assert_allclose(found, (terms.sum(axis=1) + Fraction(intercept)).astype(float), atol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("size", [1e-30, 1e-45, 1e-80])
@pytest.mark.parametrize("penalty", [qp.Fused(), qp.Trend(1)])
def test_a_column_that_is_next_to_empty_follows_its_neighbours(form, size, penalty):
    rng = np.random.default_rng(0)
    X = rng.random((40, 6))
    y = X[:, 1:] @ np.arange(2.0, 7) + rng.normal(size=40) / 5
    X[:, 0] = 0
    expected = qp.fit(X, y, lam=0.05, penalty=penalty)
    X[3, 0] = size
    path = qp.fit_path(form(X), y, penalty=penalty, lambda_min=0.01)
    for fit in qp.fit(form(X), y, lam=0.05, penalty=penalty), path.at(0.05):
        assert fit.objective == close(expected.objective)
        assert_allclose(fit.coef, expected.coef, rtol=1e-7)
