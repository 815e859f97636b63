"""The least-squares path is optimal, and has the lasso's known properties."""

import dataclasses
import pickle

import cvxpy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import lars_path

import quantilepath as qp
from cases import difference_matrix, mixed_case, regression
from checks import close
from oracle import Case
from quantilepath.least_squares import fit_path
from squares_checks import assert_kkt, conic_optimum, in_other_units, path_of, rank_df, some_lambdas

pytestmark = pytest.mark.filterwarnings("ignore:aliased")
SHAPES = [(40, 8), (30, 90), (120, 700)]


@pytest.mark.parametrize("seed", range(400))
def test_mixed_case_meets_the_kkt_conditions(seed):
    case = mixed_case(seed)
    path = path_of(case)
    assert np.all(np.diff(path.lambdas) < 0)
    assert path.lambdas[-1] == 0
    for fit in map(path.at, some_lambdas(path, 3)):
        assert_kkt(case, fit)
        assert fit.df == rank_df(case, fit)


@pytest.mark.parametrize("seed", range(400, 500))
def test_mixed_case_matches_a_conic_solver(seed):
    case = mixed_case(seed)
    path = path_of(case)
    lam = 0.6 * path.lambdas[len(path) // 2] + 0.01
    optimum = conic_optimum(case, lam, lambda residuals: cvxpy.sum_squares(residuals) / 2)
    assert path.at(lam).objective == close(optimum, 1e-6)


@pytest.mark.parametrize("seed", range(500, 600))
def test_units_do_not_matter(seed):
    case, rng = mixed_case(seed), np.random.default_rng(seed)
    response = 10 ** rng.uniform(-9, 9)
    other = path_of(in_other_units(case, 10 ** rng.uniform(-3, 3, case.X.shape[1]), response))
    path = path_of(case)
    for lam in some_lambdas(path, 3):
        assert other.at(lam * response).objective / response**2 == close(path.at(lam).objective)


def test_lasso_on_columns_of_very_different_units():
    X, y = regression(50, 20)
    X = X * np.geomspace(1e-7, 1e7, 20)
    path = fit_path(X + 100 * X.std(axis=0), y)
    assert path.lambdas[0] > 1e12 * path.lambdas[-2]
    for fit in path:
        correlations = (X - X.mean(axis=0)).T @ (y - X @ fit.coef)
        errors = np.abs(correlations - fit.lam * np.sign(fit.coef)) - fit.lam * (fit.coef == 0)
        assert np.all(errors <= 1e-9 * np.linalg.norm(X, axis=0))


@pytest.mark.parametrize("shape", SHAPES)
def test_knots_are_those_of_lars(shape):
    X, y = regression(*shape)
    alphas, _, coef = lars_path(X, y, method="lasso", max_iter=2_000)
    path = fit_path(X, y, fit_intercept=False)
    assert_allclose(path.lambdas, len(y) * alphas, atol=1e-7)
    assert_allclose(path.coef, coef.T, atol=1e-7)


@pytest.mark.parametrize("shape", SHAPES)
def test_active_columns_have_correlation_lambda_and_the_others_no_more(shape):
    X, y = regression(*shape)
    path = fit_path(X, y)
    lams = some_lambdas(path, len(path))
    coef, correlations = path.coef_at(lams), (y[:, None] - path.predict(X, lams)).T @ X
    assert_allclose(correlations[coef != 0], (lams[:, None] * np.sign(coef))[coef != 0], atol=1e-8)
    assert np.all(np.abs(correlations) <= lams[:, None] + 1e-8)
    assert_array_equal(path.df, 1 + np.count_nonzero(path.coef, axis=1))


def test_active_set_is_fixed_between_knots_and_changes_at_each():
    path = fit_path(*regression(30, 90))
    high, low = path.lambdas[:-1], path.lambdas[1:]
    near_top, near_bottom = (np.sign(path.coef_at(low + s * (high - low))) for s in (0.99, 0.01))
    assert_array_equal(near_top, near_bottom)
    assert np.all(np.abs(np.diff(near_top, axis=0)).sum(axis=1) == 1)


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_twin_columns_share_one_total(shape):
    X, y = regression(*shape)
    path, twins = fit_path(X, y), fit_path(np.column_stack([X, X[:, 0], -X[:, 1]]), y)
    assert_allclose(twins.lambdas, path.lambdas, atol=1e-9)
    totals = twins.coef[:, :-2].copy()
    totals[:, :2] += twins.coef[:, -2:] * [1, -1]
    assert_allclose(totals, path.coef, atol=1e-9)
    assert_allclose(twins.penalty, path.penalty)
    assert_array_equal(twins.df, path.df)


def test_orthonormal_columns_are_soft_thresholded_through_ties():
    y = np.array([3.0, -3.0, 1.0, 0.0, 1.0, -2.0])
    path = fit_path(None, y, penalty=qp.Lasso())
    assert_allclose(path.lambdas, [3, 2, 1, 0])
    assert_allclose(path.at(0.5).coef, np.sign(y) * np.maximum(np.abs(y) - 0.5, 0))
    assert_array_equal(path.df, [0, 2, 3, 5])


@pytest.mark.parametrize("order", range(4))
def test_trend_filter(order):
    y = np.sin(np.linspace(0, 6, 80)) + np.random.default_rng(order).normal(0, 0.3, 80)
    case = Case(np.eye(80), y, D=difference_matrix(80, order + 1), intercept=False)
    path = path_of(case)
    for lam in some_lambdas(path):
        assert_kkt(case, path.at(lam))
    assert_allclose(path.coef[-1], y, atol=1e-10)
    assert path.df[0] == order + 1


@pytest.mark.parametrize("D", [np.eye(150), np.vstack([difference_matrix(150), np.eye(150)])])
@pytest.mark.parametrize("total", [None, 5.0])
def test_wide_problem_with_bounds(D, total):
    bounds = {"C": np.vstack([np.eye(150), -np.eye(150)]), "d": np.repeat([0.0, -0.7], 150)}
    case = Case(*regression(40, 150), D=D, **bounds)
    if total:
        case = dataclasses.replace(case, E=np.ones((1, 150)), f=np.array([total]))
    path = path_of(case)
    for lam in some_lambdas(path):
        assert_kkt(case, path.at(lam))
    coef = path.coef_at(some_lambdas(path, 40))
    assert set(coef[(coef < 1e-11) | (coef > 0.7 - 1e-11)]) == {0.0, 0.7}


def test_sparse_design_gives_the_dense_path():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 30)) * (rng.random((60, 30)) < 0.3)
    y, weights = rng.normal(size=60), rng.integers(0, 4, 60)
    path = fit_path(sparse.csr_array(X), y, sample_weight=weights)
    repeated = fit_path(X.repeat(weights, axis=0), y.repeat(weights))
    for name in ("lambdas", "coef", "intercept", "loss", "df"):
        assert_allclose(getattr(path, name), getattr(repeated, name), atol=1e-9)


def test_large_sparse_problem_stays_sparse():
    y = np.repeat([0.0, 1.0, -1.0], 40_000)
    path = fit_path(None, y, penalty=qp.Fused())
    assert_array_equal(path.df, [1, 2, 3])
    assert_allclose(path.coef[-1], y, atol=1e-9)


@pytest.mark.parametrize("distance", [1e-5, 1e-8, 1e-10])
def test_nearly_collinear_columns_are_solved(distance):
    X, y = regression(60, 6)
    shifts = np.random.default_rng(1).normal(size=X.shape)
    near = X + distance * shifts
    path = fit_path(np.column_stack([X, near]), y)
    assert path.loss[-1] == close(fit_path(np.column_stack([X, (near - X) / distance]), y).loss[-1])
    assert max(fit.kkt().gap for fit in path) <= 1e-7
    assert path.at(1.0).objective == close(fit_path(X, y).at(1.0).objective, 1e-7 + distance)


@pytest.mark.parametrize("spread", [1e6, 1e12, 1e18])
def test_a_penalty_may_tie_columns_of_any_scales(spread):
    X, y = regression(50, 4)
    X[:, 1] /= spread
    path = fit_path(X, y, penalty=qp.Fused())
    assert path.loss[-1] == close(fit_path(regression(50, 4)[0], y).loss[-1])
    # While lambda is not tiny, the faint column only passes the penalty on.
    lam = path.lambdas[0] / 3
    without = fit_path(X[:, [0, 2, 3]], y, penalty=qp.Fused()).at(lam)
    assert path.at(lam).objective == close(without.objective, 1e-7 + 10 / spread)
    assert path.at(lam).kkt().gap <= 1e-7


def test_a_cubic_trend_on_very_uneven_points_starts_at_the_best_cubic():
    rng = np.random.default_rng(0)
    x = np.cumsum(rng.lognormal(0, 3, 150))
    y = np.sin(6 * x / x[-1]) + rng.normal(size=150)
    path = pickle.loads(pickle.dumps(fit_path(None, y, penalty=qp.Trend(3, x=x))))
    assert_allclose(path.coef[0], np.polynomial.Chebyshev.fit(x, y, 3)(x), atol=1e-8)
    assert_allclose(path.coef[-1], y, atol=1e-8)
    for k in range(0, len(path), len(path) // 5):
        assert path[k].kkt().gap <= 1e-7
        assert path[k].loss == close(((y - path[k].coef) ** 2).sum() / 2)
