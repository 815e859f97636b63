"""Responses with heavy ties are solved exactly, with about the work of continuous ones."""

import pickle

import numpy as np
import pytest
from scipy import interpolate, sparse

import quantilepath as qp
from checks import close, some_segments

pytestmark = pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")

RESPONSES = {
    "binary": lambda y: (y > 0) * 1.0,
    "floor": lambda y: np.maximum(y, 0),
    "caps": lambda y: np.clip(y, -1, 1),
    "mostly zero": lambda y: (y > 1.5) * np.abs(y) ** 1.5,
    "rare": lambda y: (y > 4) * 1.0,
}


def linear_data(n, p):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return X, X[:, :5].sum(axis=1) + rng.standard_t(3, n)


def assert_proved(fit, X, y, weights=1.0):
    """The multipliers of a lasso fit are feasible, and their value is that of its coefficients."""
    z = fit.kkt().observation
    assert np.abs(z / weights - fit.tau + 0.5).max() <= 0.5 + 1e-12
    assert abs(z.sum()) <= 1e-10 * len(y)
    assert np.abs(X.T @ z).max() <= fit.lam + 1e-10 * len(y)
    residuals = y - fit.predict(X)
    loss = np.sum(weights * residuals * (fit.tau - (residuals < 0)))
    assert y @ z == close(loss + fit.lam * np.abs(fit.coef).sum(), 1e-9)


def test_a_long_run_of_degenerate_pivots_is_walked_once_and_in_doubles():
    X, y = linear_data(100_000, 20)
    y = RESPONSES["binary"](y)
    path = qp.fit_path(X, y, 0.7)
    assert path._segments.core.pivots < len(y)
    assert not path._segments.core.state()["extended"].any()
    for lam in path.lambdas[0] * np.array([1.5, 1.001, 1, 0.999, 0.1]):
        assert_proved(path.at(lam), X, y)


@pytest.mark.parametrize("tau", [0.3, 0.7])
@pytest.mark.parametrize("name", RESPONSES)
def test_a_stored_path_is_proved_within_its_segments(name, tau):
    X, y = linear_data(6000, 8)
    y, weights = RESPONSES[name](y), np.random.default_rng(1).exponential(size=len(y))
    path = pickle.loads(pickle.dumps(qp.fit_path(X, y, tau, sample_weight=weights)))
    tops = np.r_[2 * path.lambdas[0] + 1, path.lambdas]
    for segment in some_segments(path, 4):
        assert_proved(path.at((tops[segment] + tops[segment + 1]) / 2), X, y, weights)


@pytest.mark.parametrize(("tau", "lam"), [(0.3, 0.0), (0.7, 10.0), (0.9, 300.0)])
@pytest.mark.parametrize("name", RESPONSES)
def test_one_fit_takes_few_pivots(name, tau, lam):
    X, y = linear_data(30_000, 20)
    y = RESPONSES[name](y)
    fit = qp.fit(X, y, tau, lam=lam)
    assert_proved(fit, X, y)
    assert fit.pivots < 6 * X.shape[1]


@pytest.mark.parametrize("name", ["binary", "floor", "rare"])
def test_one_fit_of_a_spline_keeps_its_interior_start(name):
    rng = np.random.default_rng(0)
    x = rng.random(9000)
    X = interpolate.BSpline.design_matrix(x, np.r_[0, 0, 0, np.linspace(0, 1, 298), 1, 1, 1], 3)
    y = RESPONSES[name](3 * np.sin(7 * x) + rng.standard_t(3, len(x)))
    fit = qp.fit(X, y, penalty=qp.Trend(1), lam=1.0, fit_intercept=False)
    assert y @ fit.kkt().observation == close(fit.objective, 1e-9)
    assert fit.pivots < X.shape[1]


def test_light_sparsity_does_not_make_long_pieces_start_from_the_data():
    rng = np.random.default_rng(0)
    y = 3 * np.sin(np.linspace(0, 7, 5000)) + rng.standard_t(3, 5000)
    fit = qp.fit(None, y, lam=100.0, penalty=qp.Fused(0.002))
    assert y @ fit.kkt().observation == close(fit.objective, 1e-9)
    assert fit.pivots < len(y) / 2


def test_a_heavy_penalty_with_general_constraints_leaves_a_line():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 2000)
    y = 2 * x + rng.standard_t(3, len(x))
    C = sparse.csr_array(sparse.random(50, len(x), 0.002, random_state=0))
    floor = qp.Inequality(C, C @ np.full(len(x), 0.5))
    fit = qp.fit(None, y, lam=1e12, penalty=qp.Trend(1), constraints=floor)
    line = np.column_stack([np.ones(len(x)), x])
    same = qp.Inequality(C @ line, C @ np.full(len(x), 0.5))
    assert fit.loss == close(qp.fit(line, y, constraints=same, fit_intercept=False).loss, 1e-9)
    assert 0 < fit.pivots <= 40
