"""Paths of large df, which go on in windows of the tableau, are those of the ordinary walk."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import quantilepath as qp
from cases import difference_matrix, general_case, regression
from checks import assert_kkt, assert_path_optimal, assert_same_path, close
from oracle import Case
from plans import forced


def large(name):
    rng = np.random.default_rng(8)
    n, p = {"tall": (900, 110), "square": (260, 260), "fused": (400, 150)}.get(name, (130, 900))
    X, y = regression(n, p, seed=8)
    case = Case(X, y, 0.3)
    if name == "correlated":
        case.X = 0.1 * X + rng.normal(size=(n, 1))
    elif name == "counts":
        case.X, case.y = (X > 0.3) * 1.0, y.round()
    elif name == "twins":
        X[:, 1::2] = X[:, ::2]
    elif name == "fused":
        case.D = difference_matrix(p)
    elif name == "weights":
        case.D = np.diag(rng.exponential(size=p) * (np.arange(p) > 9))
        case.weights = rng.exponential(size=n) * (rng.random(n) < 0.95)
    elif name == "constrained":
        case.C, case.d, case.E, case.f = np.eye(p), np.full(p, -0.3), np.ones((1, p)), np.ones(1)
    return case


def assert_same_objective(path, expected):
    """Both are concave and piecewise linear, so they agree if they do at every breakpoint."""
    lambdas = np.union1d(path.lambdas, expected.lambdas)

    def objective(of):
        segments = np.searchsorted(-of.lambdas, -lambdas).clip(max=len(of) - 1)
        return of.loss[segments] + lambdas * of.penalty[segments]

    assert_allclose(objective(path), objective(expected), rtol=1e-9, atol=1e-9)


def assert_rebuilt(case, path):
    """The coefficients of every segment give its loss."""
    residuals = case.y - path.intercept[:, None] - path.coef @ case.X.T
    weights = np.ones(len(case.y)) if case.weights is None else case.weights
    assert (residuals * (case.tau - (residuals < 0))) @ weights == close(path.loss)


@pytest.mark.parametrize(
    "name",
    ["wide", "square", "tall", "correlated", "counts", "twins", "fused", "weights", "constrained"],
)
def test_a_large_path_goes_on_in_windows(name):
    case = large(name)
    arguments = case.arguments() | {"lambda_min": 0.2}
    path, ran = forced(qp.fit_path, arguments)
    assert ran["basis"] == "tableau"
    assert_same_objective(path, forced(qp.fit_path, arguments, basis="dense")[0])
    assert_rebuilt(case, path)
    for lam in np.quantile(path.lambdas, [0.05, 0.3, 0.6]):
        assert_kkt(case, path.at(lam))


@pytest.mark.filterwarnings("ignore:lambda has no effect")
@pytest.mark.parametrize("seed", range(25))
def test_windows_from_the_top_solve_small_problems_of_any_kind(seed):
    case = general_case(seed)
    try:
        expected = qp.fit_path(**case.arguments())
    except qp.UnboundedError:
        with pytest.raises(qp.UnboundedError):
            forced(qp.fit_path, case.arguments(), basis="tableau")
        return
    path, _ = forced(qp.fit_path, case.arguments(), basis="tableau")
    assert path.lambdas[-1] == close(expected.lambdas[-1])
    assert_path_optimal(case, path)


def test_a_sparse_design_and_a_narrow_one_give_the_same_path():
    rng = np.random.default_rng(2)
    X = (rng.random((300, 700)) < 0.04) * rng.integers(1, 100, (300, 700))
    y = X[:, :20].sum(axis=1) / 50 + rng.standard_t(3, 300)
    expected, _ = forced(qp.fit_path, {"X": X, "y": y, "max_df": 200}, basis="dense")
    for given in (sparse.csr_array(X), X.astype(np.int8)):
        path, ran = forced(qp.fit_path, {"X": given, "y": y, "max_df": 200})
        assert ran["basis"] == "tableau"
        assert_same_path(path, expected)


def test_the_path_in_tau_goes_on_in_windows():
    X, y = regression(500, 90, seed=4)
    process = qp.fit_process(X, y)
    for tau in (0.07, 0.31, 0.5001, 0.93):
        assert_allclose(process.at(tau).coef, qp.fit(X, y, tau).coef, atol=1e-8)


def test_rows_and_columns_that_the_window_misses_are_found():
    """Rows of high leverage in the late columns look far from the fit until those columns move,
    and each rare column looks far from its bound until its rows do."""
    rng = np.random.default_rng(6)
    X, y = regression(900, 700, seed=6)
    X[:, 350:] *= 0.02
    X[rng.integers(900, size=350), np.arange(350, 700)] = 30
    arguments = {"X": X, "y": y, "max_df": 300}
    path, ran = forced(qp.fit_path, arguments)
    expected, ran_plain = forced(qp.fit_path, arguments, basis="dense", screens_columns=False)
    assert ran["pivots"] > ran_plain["pivots"]  # some were taken back
    assert_same_path(path, expected)


def test_segments_past_the_stored_ones_are_rebuilt_in_any_order():
    X, y = regression(560, 560, seed=3)
    case = Case(X, y)
    path = qp.fit_path(X, y, lambda_min_ratio=0.003)
    assert path.df.sum() > 1.3 * 2**20
    assert_rebuilt(case, path)
    middles = (path.lambdas[1:] + path.lambdas[:-1]) / 2
    for step in (7, 90, 1000):
        assert_allclose(path.coef_at(middles[::step]), path.coef[1::step], atol=1e-9)
    assert_array_equal(pickle.loads(pickle.dumps(path)).coef, path.coef)
    assert_array_equal((path.coef != 0).sum(axis=1) + 1, path.df)


@pytest.mark.parametrize("plan", [{}, {"basis": "dense"}])
def test_rebuilt_segments_go_with_their_intercepts_when_columns_are_far_from_zero(plan):
    X, y = regression(450, 450, seed=1)
    X = X * np.random.default_rng(1).lognormal(0, 2, 450) + 1000
    path, _ = forced(qp.fit_path, {"X": X, "y": y, "lambda_min_ratio": 1e-6}, **plan)
    late = np.flatnonzero(path.df.cumsum() > 2**20)[1::40]
    assert len(late) > 20
    residuals = y[:, None] - path.predict(X, (path.lambdas[late] + path.lambdas[late - 1]) / 2)
    assert np.abs(residuals).sum(axis=0) / 2 == close(path.loss[late])
