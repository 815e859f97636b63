"""One least-squares fit is optimal, by whichever method it is found."""

import dataclasses
import pickle

import cvxpy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.isotonic import isotonic_regression

import quantilepath as qp
from cases import mixed_case, regression
from checks import close
from oracle import Case
from quantilepath.least_squares import fit, fit_path, sqrt_lasso
from squares_checks import arguments, assert_kkt, conic_optimum, path_of, rank_df, some_lambdas
from squares_series import grid_edges, network_case, shaped_trend_case, trend_case

pytestmark = pytest.mark.filterwarnings("ignore:aliased")


def half_squares(residuals):
    return cvxpy.sum_squares(residuals) / 2


@pytest.mark.parametrize("seed", range(40))
def test_a_fit_lies_on_the_path(seed):
    case = mixed_case(seed)
    path = path_of(case)
    for lam in some_lambdas(path, 2):
        result = fit(**arguments(case), lam=lam)
        assert_kkt(case, result)
        assert (result.df, result.penalty) == (path.at(lam).df, close(path.at(lam).penalty))
    top = fit(**arguments(case), lam=np.inf)
    assert (top.loss, top.penalty) == (close(path.loss[0]), close(path.penalty[0]))


@pytest.mark.parametrize("seed", range(30))
def test_a_network_matches_a_conic_solver(seed):
    case, lam = network_case(seed, most=80), [0.05, 0.4, 3.0][seed % 3]
    result = fit(**arguments(case) | {"X": None}, lam=lam)
    assert_kkt(case, result)
    assert result.objective == close(conic_optimum(case, lam, half_squares), 1e-6)


@pytest.mark.parametrize("seed", [*range(40), 65, 152, 261])
def test_a_shaped_trend_is_optimal(seed):
    (case, terms), lam = shaped_trend_case(seed, 110), [0, 0.01, 1, 100, 1e5][seed % 5]
    result = fit(**arguments(case) | {"X": None, "penalty": terms["penalty"]}, lam=lam)
    assert_kkt(case, result)
    assert result.df == rank_df(case, result)
    named = fit(None, case.y, lam=lam, sample_weight=case.weights, **terms)
    assert named.objective == close(result.objective)
    if seed % 5 == 2:
        assert result.objective == close(conic_optimum(case, lam, half_squares), 1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_a_trend_may_have_constraints_on_its_sums(seed):
    case, _ = trend_case(seed, order=seed % 3, size=120)
    case.E, case.f = np.ones((1, 120)), np.array([7.0])
    case.C, case.d = np.vstack([np.arange(120) < 70, -np.ones(120)]), np.array([30.0, -8.0])
    result = fit(**arguments(case) | {"X": None}, lam=2.0)
    assert result.statistics["starts"] == ("interior",) or not case.weights.all()
    assert_kkt(case, result)
    assert result.df == rank_df(case, result)


@pytest.mark.parametrize("shape", [(200, 120), (40, 150)])
@pytest.mark.parametrize("penalty", [qp.Lasso(), qp.Fused(0.5)])
def test_a_fit_with_many_columns_lies_on_the_path(shape, penalty):
    X, y = regression(*shape)
    path = fit_path(X, y, penalty=penalty)
    for lam in (0, 0.5, 9):
        result = fit(X, y, lam=lam, penalty=penalty)
        assert_allclose(result.coef, path.at(lam).coef, atol=1e-7)
        assert result.df == path.at(lam).df


@pytest.mark.parametrize("lam", [0.05, 1.0])
def test_total_variation_of_an_image_has_exactly_flat_pieces(lam):
    rng, edges = np.random.default_rng(0), grid_edges(60)
    y = np.round(3 * (np.arange(3600) % 60 > 20) + rng.normal(size=3600))
    weights = rng.integers(0, 3, 3600)
    result = fit(None, y, lam=lam, penalty=qp.Graph(edges), sample_weight=weights)
    assert result.statistics["basis"] == "cuts"
    flows, jumps = result.kkt().penalty, np.diff(result.coef[edges]).ravel()
    inflow = np.bincount(edges[:, 1], flows, 3600) - np.bincount(edges[:, 0], flows, 3600)
    assert_allclose(weights * (y - result.coef), inflow, atol=1e-10)
    assert np.abs(flows).max() <= lam
    assert_allclose(flows[jumps != 0], lam * np.sign(jumps[jumps != 0]))
    assert_array_equal(result.zero_penalty_rows, np.flatnonzero(jumps == 0))


def test_isotonic_regression():
    rng = np.random.default_rng(0)
    y, weights = np.linspace(0, 3, 20_000) + rng.normal(size=20_000), rng.uniform(1, 3, 20_000)
    expected = isotonic_regression(y, sample_weight=weights)
    for penalty in ([], qp.Fused()):
        result = fit(None, y, penalty=penalty, constraints=qp.Monotone(), sample_weight=weights)
        assert_allclose(result.coef, expected, atol=1e-12)
        assert result.df == len(np.unique(expected))


@pytest.mark.parametrize(
    ("size", "order", "constraints"),
    [(100_000, 1, ()), (100_000, 1, qp.Concave()), (5_000, 1, qp.Bounds(upper=9)), (5_000, 2, ())],
)
def test_a_long_trend_has_the_multipliers_that_its_residuals_imply(size, order, constraints):
    y = np.sin(np.linspace(0, 3, size)) + np.random.default_rng(0).normal(size=size)
    lam = (size / 100) ** (order + 1) / 10
    result = fit(None, y, lam=lam, penalty=qp.Trend(order), constraints=constraints)
    sums = y - result.coef
    for _ in range(order + 1):
        sums = -np.cumsum(sums)
    assert_allclose(sums[-order - 1 :], 0, atol=1e-6 * lam)
    jumps, sums = np.diff(result.coef, order + 1), sums[: -order - 1]
    kinks = np.abs(jumps) > 1e-13
    assert_allclose(sums[kinks], lam * np.sign(jumps[kinks]), rtol=1e-6)
    assert sums.min() >= -lam * (1 + 1e-6)
    assert sums.max() <= lam * (1 + 1e-6) or isinstance(constraints, qp.Concave)
    assert result.df == kinks.sum() + order + 1


def test_a_sparse_design_may_have_a_large_df():
    rng, levels = np.random.default_rng(0), np.arange(24_000) // 3
    X = sparse.hstack([sparse.eye(8_000).tocsr()[levels], rng.normal(size=(24_000, 2))]).tocsr()
    y = rng.normal(size=8_000)[levels] + rng.normal(size=24_000)
    result = fit(X, y, lam=0.5)
    correlations, active = X.T @ (y - result.predict(X)), result.coef != 0
    assert result.df == active.sum() + 1 > 5_000
    assert_allclose(correlations[active], 0.5 * np.sign(result.coef[active]), atol=1e-9)
    assert np.abs(correlations).max() <= 0.5 + 1e-9


@pytest.mark.parametrize("seed", range(12))
def test_a_centre_is_a_shift_of_the_coefficients(seed):
    rng = np.random.default_rng(seed)
    X, y = regression(*[(40, 8), (15, 30)][seed % 2])
    p = X.shape[1]
    center, weights = rng.choice([0, 0.5, -1], p), rng.choice([0, 1, 1, 2.0], p)
    bounds = {"C": np.eye(p), "d": np.full(p, -0.5)} if seed % 3 else {}
    case = Case(X, y, D=np.diag(weights), center=center, **bounds)
    moved = dataclasses.replace(case, y=y - X @ center, d=case.d - case.C @ center, center=None)
    path, expected = path_of(case), path_of(moved)
    for lam in some_lambdas(expected, 3):
        for result in (path.at(lam), fit(**arguments(case), lam=lam)):
            assert result.objective == close(expected.at(lam).objective)
            assert result.penalty == close(weights @ np.abs(result.coef - center))
            free = np.flatnonzero((result.coef == center) | (weights == 0))
            assert_array_equal(result.zero_penalty_rows, free)
    root = sqrt_lasso(**arguments(case), lam=3.0)
    assert root.objective == close(sqrt_lasso(**arguments(moved), lam=3.0).objective)


def test_a_series_is_soft_thresholded_towards_its_centre():
    y, center = np.random.default_rng(0).normal(size=(2, 500))
    expected = center + np.sign(y - center) * np.maximum(np.abs(y - center) - 0.7, 0)
    penalty = qp.Lasso(center=center)
    for result in (
        fit(None, y, lam=0.7, penalty=penalty),
        fit_path(None, y, penalty=penalty).at(0.7),
    ):
        assert_allclose(result.coef, expected, atol=1e-14)
        assert_array_equal(result.coef == center, expected == center)


def test_a_part_of_a_graph_without_data_is_aliased():
    graph = qp.Graph([[0, 1], [1, 2], [0, 2], [3, 4]])
    with pytest.warns(qp.QuantilePathWarning, match="aliased"):
        result = fit(None, [5.0, 6, 7, 8, 9], lam=2, penalty=graph, sample_weight=[1, 1, 1, 0, 0])
    assert_allclose(result.coef, [6, 6, 6, 0, 0])


@pytest.mark.parametrize("penalty", [qp.Graph(grid_edges(12)), qp.Trend(1), qp.Trend(3)])
def test_conflicting_constraints_are_named(penalty):
    lower, upper = np.r_[1.0, np.zeros(143)], np.r_[np.ones(143), 0.5]
    constraints = [qp.Bounds(lower, upper), qp.Monotone()]
    with pytest.raises(qp.InfeasibleError, match="Monotone"):
        fit(None, np.arange(144.0), lam=1, penalty=penalty, constraints=constraints)


def test_a_fit_pickles_and_refuses_a_bad_lambda():
    X, y = regression(30, 5)
    result = fit(X, y, lam=2.0)
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()
    assert_allclose(result.to_frame()["coef"], np.r_[result.intercept, result.coef])
    with pytest.raises(ValueError, match="lam"):
        fit(X, y, lam=-1)
