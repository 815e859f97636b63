"""Screens, guesses and sparse factorisations, also on data built to mislead them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import interpolate, optimize, sparse

import quantilepath as qp
from cases import difference_matrix, regression
from checks import close, some_segments

pytestmark = pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")


def highs(X, y, tau, lam, D=None, C=None, intercept=True):
    """The optimal value, from the sparse dual LP; the constraints are ``C coef >= 0``."""
    n, p = X.shape
    blocks = [X, sparse.identity(p) if D is None else D, np.empty((0, p)) if C is None else C]
    rows = sparse.vstack([sparse.csr_array(block) for block in blocks])
    ones = np.arange(rows.shape[0]) < n * intercept
    boxes = np.repeat([(tau - 1, tau), (-lam, lam), (0, np.inf)], [b.shape[0] for b in blocks], 0)
    result = optimize.linprog(
        -np.r_[y, np.zeros(rows.shape[0] - n)],
        A_eq=sparse.vstack([rows.T, ones[None] * 1.0]),
        b_eq=np.zeros(p + 1),
        bounds=boxes,
        method="highs-ipm" if n > 10 * p else "highs-ds",
    )
    assert result.status == 0, result.message
    return -result.fun


def loss_of(X, y, tau, intercepts, coefs):
    residuals = y - (X @ coefs.T).T - np.reshape(intercepts, (-1, 1))
    return np.maximum(tau * residuals, (tau - 1) * residuals).sum(axis=1)


def assert_exact(X, y, tau=0.5, D=None, C=None, intercept=True, **range_):
    """HiGHS agrees at a few breakpoints, where the path and a direct fit are both tried."""
    constraints = [] if C is None else [qp.Inequality(C, np.zeros(C.shape[0]))]
    options = {"penalty": D, "constraints": constraints, "fit_intercept": intercept}
    path = qp.fit_path(X, y, tau, **options, **range_)
    assert path.loss[:-1] - path.loss[1:] == close(path.lambdas[:-1] * np.diff(path.penalty), 1e-6)
    for lam in path.lambdas[some_segments(path, 3)]:
        expected = close(highs(X, y, tau, lam, D, C, intercept))
        for fit in (path.at(lam), qp.fit(X, y, tau, lam=lam, **options)):
            penalty = np.abs(fit.coef if D is None else D @ fit.coef).sum()
            assert loss_of(X, y, tau, fit.intercept, fit.coef[None])[0] + lam * penalty == expected
    return path


def misleading_rows(name):
    rng = np.random.default_rng(3)
    X, y = regression(6000, 8, seed=3)
    if name == "heavy tails":
        X = rng.standard_cauchy(X.shape)
        y = y + X[:, 0]
    elif name == "rare dummies":
        X[:, :3] = np.arange(6000)[:, None] // 2 == [7, 1500, 2900]
        y = y + 50 * X[:, 0]
    elif name == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    elif name == "every sampled row is odd":
        y[::6] += 40 * X[::6, 1]
    elif name == "counts":
        X, y = (X > 0.5) * 1.0, rng.poisson(2 + (X[:, 0] > 0.5)) * 1.0
    elif name == "correlated":
        X = 0.05 * X + rng.normal(size=(6000, 1))
    return X, y


@pytest.mark.parametrize("tau", [0.5, 0.01])
@pytest.mark.parametrize(
    "name",
    ["heavy tails", "rare dummies", "sorted", "every sampled row is odd", "counts", "correlated"],
)
def test_row_screening(name, tau):
    assert_exact(*misleading_rows(name), tau)


def test_a_large_constrained_fit():
    X, y = regression(5000, 12)
    assert_exact(X, y, 0.3, difference_matrix(12), np.eye(12))


@pytest.mark.parametrize("seed", range(3))
def test_every_segment_of_a_wide_path_has_feasible_multipliers(seed):
    """Columns of large variance look far from their bounds, and then cross them within a block."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3000)) * np.where(np.arange(3000) < 2800, 1, 1.6)
    X[:, :2800] = 0.9 * X[:, :1] + 0.2 * X[:, :2800]
    y = X[:, 0] + rng.standard_t(3, 60)
    for fit in assert_exact(X, y):
        assert np.abs(X.T @ fit.kkt().observation).max() <= fit.lam * (1 + 1e-9)


@pytest.mark.parametrize("sparsity", [0.0, 0.3])
def test_fused_lasso_with_many_dense_columns(sparsity):
    X, y = regression(40, 600)
    assert_exact(X, y, D=np.vstack([difference_matrix(600), sparsity * np.eye(600)]))


def test_monotone_spline():
    rng = np.random.default_rng(0)
    x = rng.random(1500)
    for size in (20, 90):
        knots = np.r_[[0] * 3, np.linspace(0, 1, size - 2), [1] * 3]
        X, y = interpolate.BSpline.design_matrix(x, knots, 3), np.sqrt(x) + rng.normal(0, 0.2, 1500)
        assert_exact(X, y, 0.8, difference_matrix(size, 2), difference_matrix(size), False)


def test_fixed_effects_stored_sparse_or_dense():
    rng = np.random.default_rng(1)
    dummies = sparse.identity(300, format="csr")[rng.integers(300, size=2000)]
    X = sparse.hstack([rng.normal(size=(2000, 3)), dummies], format="csr")
    y = X @ rng.normal(size=303) + rng.standard_t(3, 2000)
    assert_allclose(qp.fit_path(X.toarray(), y).loss, assert_exact(X, y).loss)


def test_segments_beyond_the_stored_coefficients_are_rebuilt():
    X, y = regression(5000, 260)
    path = qp.fit_path(X, y)
    assert np.count_nonzero(path.coef) > 2**20
    assert loss_of(X, y, 0.5, path.intercept[::25], path.coef[::25]) == close(path.loss[::25], 1e-9)
    assert_allclose(path[-50].coef, path.coef[-50], atol=1e-9)


@pytest.mark.parametrize(
    ("order", "n", "is_even"),
    [(0, 20_000, True), (1, 100_000, True), (2, 10_000, True), (3, 2000, True), (2, 2000, False)],
)
def test_rounded_trend_from_the_top(order, n, is_even):
    rng = np.random.default_rng(order)
    x = np.arange(n) if is_even else np.cumsum(np.exp(2.5 * rng.normal(size=n)))
    y = np.round(np.sin(6 * x / x[-1]) + rng.standard_t(3, n), 1)
    path = qp.fit_path(None, y, 0.7, penalty=qp.Trend(order, x), max_df=order + 12)

    # The first segment is a polynomial, and every later one is a spline with its own knots.
    t = 2 * x / x[-1] - 1
    for segment in some_segments(path, 3):
        fit = path[segment]
        knots = np.setdiff1d(np.arange(n - order - 1), fit.zero_penalty_rows)
        columns = [t**power for power in range(order + 1)]
        for knot in knots:
            inner = t[:, None] - t[knot + 1 : knot + order + 1]
            columns.append(inner.prod(axis=1) * (np.arange(n) > knot + order))
        basis = np.linalg.qr(np.column_stack(columns))[0]
        assert fit.df == basis.shape[1]
        assert_allclose(basis @ (basis.T @ fit.coef), fit.coef, atol=1e-7)
        assert loss_of(sparse.identity(n), y, 0.7, 0, fit.coef[None])[0] == close(fit.loss, 1e-9)
        assert y @ fit.kkt().observation == close(fit.objective, 1e-8)
        direct = qp.fit(None, y, 0.7, lam=fit.lam, penalty=qp.Trend(order, x))
        assert direct.objective == close(fit.objective, 1e-9)
    powers = t[:, None] ** np.arange(1, order + 1)
    assert path.loss[0] == close(qp.fit(powers, y, 0.7).loss, 1e-9)


def test_a_constant_series_on_uneven_points_is_one_segment():
    x = np.sort(np.random.default_rng(0).uniform(0, 10, 1000))
    path = qp.fit_path(None, np.ones(1000), penalty=qp.Trend(1, x))
    assert (len(path), path.df[0], path.penalty[0]) == (1, 2, 0)


@pytest.mark.parametrize("misleads", [False, True])
def test_a_large_fit_of_counts_starts_from_a_share_of_its_rows(misleads):
    rng = np.random.default_rng(0)
    X = (rng.random((21_000, 4)) < 0.3) * 1.0
    y = rng.poisson(2 + 3 * X[:, 0]) + 9.0 * misleads * (np.arange(21_000) % 7 == 0)
    assert qp.fit(X, y, lam=20.0).objective == close(highs(X, y, 0.5, 20.0))


@pytest.mark.parametrize("lam", [0.0, 2.0])
@pytest.mark.parametrize("name", ["plain", "heavy tails", "twins", "counts", "rare", "sparse"])
def test_a_fit_with_many_free_columns(name, lam):
    rng = np.random.default_rng(0)
    X, y = regression(1600, 64)
    if name == "heavy tails":
        X = rng.standard_cauchy(X.shape)
    elif name == "twins":
        X[:, 1] = X[:, 0]
    elif name == "counts":
        X, y = (X > 0.5) * 1.0, rng.poisson(1, 1600) * 1.0
    elif name == "rare":
        X[:, :3] = np.arange(1600)[:, None] // 2 == [7, 150, 290]
        y = y + 50 * X[:, 0]
    elif name == "sparse":
        X = sparse.csr_array(X * (rng.random(X.shape) < 0.07))
    for tau in (0.5, 0.03):
        fit = qp.fit(X, y, tau, lam=lam)
        found = loss_of(X, y, tau, fit.intercept, fit.coef[None])[0] + lam * np.abs(fit.coef).sum()
        assert found == close(highs(X, y, tau, lam))


@pytest.mark.parametrize(("n", "p"), [(900, 150), (200, 1500)])
def test_scattered_sparse_rows(n, p):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.normal(size=(n, p)) * (rng.random((n, p)) < 8 / p))
    assert_exact(X, X @ rng.normal(size=p) + rng.standard_t(3, n))


@pytest.mark.parametrize(("n", "p"), [(500, 1200), (1100, 850)])
@pytest.mark.parametrize("name", ["plain", "counts", "twins", "weights"])
def test_a_lasso_on_rare_indicators_starts_inside(name, n, p):
    """Such columns tie in what they gain, so the optimum is far from unique."""
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((n, p)) < np.arange(3, p + 3) ** -0.8)
    y = X[:, :10] @ rng.normal(size=10) + rng.standard_t(3, n)
    if name == "counts":
        y = rng.poisson(np.exp(y.clip(-3, 2))) * 1.0
    elif name == "twins":
        X[:, 1::2] = X[:, ::2]
    elif name == "weights":
        X *= rng.lognormal(0, 1, p)
    X = sparse.csr_array(X)
    fit = qp.fit(X, y, 0.6, lam=0.7)
    assert fit.statistics["starts"][-1] == "interior"
    found = loss_of(X, y, 0.6, fit.intercept, fit.coef[None])[0] + 0.7 * np.abs(fit.coef).sum()
    assert found == close(highs(X, y, 0.6, 0.7))


@pytest.mark.parametrize("degree", [2, 3])
def test_a_long_rising_trend(degree):
    y = np.linspace(0, 2, 300) ** 2 + np.random.default_rng(degree).standard_t(3, 300)
    D, C = difference_matrix(300, degree), difference_matrix(300)
    assert_exact(sparse.identity(300, format="csr"), y, 0.6, D, C, False)


@pytest.mark.parametrize("decimals", [0, 15])
def test_a_large_grid(decimals):
    y = np.random.default_rng(0).standard_t(3, 400).round(decimals) + (np.arange(400) % 20 > 9)
    steps, same = difference_matrix(20), np.eye(20)
    D = np.vstack([np.kron(steps, same), np.kron(same, steps)])
    assert_exact(sparse.identity(400, format="csr"), y, 0.5, D, None, False)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("degree", [0, 1, 2])
def test_a_penalty_that_repeats_a_constraint(degree, sign):
    y = sign * np.linspace(-1, 2, 150) ** 2 + np.random.default_rng(degree).standard_t(3, 150)
    D = difference_matrix(150, degree)
    assert_exact(sparse.identity(150, format="csr"), y, 0.4, D, 3.0 * sign * D, False)


@pytest.mark.parametrize("decimals", [0, 15])
def test_a_path_with_many_small_groups(decimals):
    rng = np.random.default_rng(0)
    groups = [
        sparse.identity(size, format="csr")[rng.integers(size, size=1500)] for size in (9, 300)
    ]
    X = sparse.csr_array(sparse.hstack([rng.normal(3, 1, (1500, 2)), *groups]))
    assert_exact(X, (X @ rng.normal(size=311) + rng.standard_t(3, 1500)).round(decimals))


@pytest.mark.parametrize("decimals", [0, 15])
@pytest.mark.parametrize(("degree", "lam"), [(2, 0.0), (2, 30.0), (3, 1e3), (3, 1e5), (4, 1e4)])
@pytest.mark.parametrize("shape", [0, 1, 2])
def test_one_fit_of_a_long_shaped_trend(shape, degree, lam, decimals):
    x = np.linspace(0, 1, 700)
    y = (4 * x + np.sin(9 * x) - 1 + np.random.default_rng(0).standard_t(3, 700)).round(decimals)
    D, C = difference_matrix(700, degree), difference_matrix(700, shape)
    fit = qp.fit(None, y, 0.6, lam=lam, penalty=D, constraints=qp.Inequality(C, np.zeros(len(C))))
    assert (C @ fit.coef).min() >= -1e-10
    found = loss_of(np.eye(700), y, 0.6, 0, fit.coef[None])[0] + lam * np.abs(D @ fit.coef).sum()
    assert found == close(highs(np.eye(700), y, 0.6, lam, D, C, False), 1e-6)


def test_one_fit_of_a_smooth_surface():
    bends, same = difference_matrix(30, 2), np.eye(30)
    D = np.vstack([np.kron(bends, same), np.kron(same, bends)])
    y = np.sin(np.arange(900) / 150) + np.random.default_rng(0).standard_t(3, 900)
    fit = qp.fit(None, y, lam=2.0, penalty=D)
    assert fit.objective == close(highs(np.eye(900), y, 0.5, 2.0, D, None, False))
