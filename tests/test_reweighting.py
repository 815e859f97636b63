import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, sparse, stats

import quantilepath as qp
from cases import difference_matrix, mixed_case, regression
from checks import assert_kkt, close
from oracle import Case, optimum
from quantilepath.sklearn import QuantileRegressorCV

SLOPES = {
    "scad": lambda t, lam: np.where(t <= lam, lam, np.maximum(3.7 * lam - t, 0) / 2.7),
    "mcp": lambda t, lam: np.maximum(lam - t / 3, 0),
}
KINDS = [*SLOPES, "adaptive"]
rng = np.random.default_rng(0)
X = rng.normal(size=(151, 40))
y = X[:, :3] @ [3.0, -2.0, 2.5] + rng.standard_t(3, 151)


@pytest.mark.filterwarnings("ignore:aliased")
@pytest.mark.parametrize("kind", SLOPES)
@pytest.mark.parametrize("seed", range(25))
def test_result_solves_its_own_linearisation(seed, kind):
    case = mixed_case(seed)
    n, slope = case.weights.sum(), SLOPES[kind]
    fit = qp.fit_nonconvex(lam=0.15 * n, kind=kind, **case.arguments())
    sizes = np.abs(case.D @ fit.coef)
    assert fit.converged
    assert_allclose(fit.weights, slope(sizes, 0.15) / 0.15, atol=1e-8)
    linearised = dataclasses.replace(case, D=fit.weights[:, None] * case.D)
    assert linearised.objective(fit, fit.lam) == close(optimum(linearised, fit.lam))
    assert_kkt(linearised, fit)
    assert_array_equal(fit.zero_penalty_rows, np.flatnonzero(sizes < 1e-9))
    grid = np.linspace(0, np.minimum(sizes, 0.6), 2001)
    cost = n * integrate.trapezoid(slope(grid, 0.15), grid, axis=0).sum()
    assert fit.objective == close(case.loss(fit) + cost, 1e-5)


@pytest.mark.parametrize("kind", SLOPES)
def test_it_finds_the_fit_on_the_true_columns(kind):
    fit = qp.fit_nonconvex(X, y, 0.5, qp.pivotal_lambda(X), kind)
    assert_allclose(fit.coef, np.r_[qp.fit(X[:, :3], y).coef, np.zeros(37)])


def test_ends_of_lambda():
    for lam in (0, np.inf):
        assert qp.fit_nonconvex(X, y, 0.5, lam).objective == close(qp.fit(X, y, lam=lam).objective)


def test_too_few_iterations_warn():
    with pytest.warns(qp.QuantilePathWarning, match="max_iter = 1"):
        assert not qp.fit_nonconvex(X, y, 0.5, 5.0, max_iter=1).converged


def test_adaptive_weights_hold_zeros():
    first = qp.fit(X, y, lam=8.0)
    kept, weights = first.coef != 0, qp.adaptive_weights(first, 2)
    assert_array_equal(np.isinf(weights), ~kept)
    second = qp.fit(X, y, lam=3.0, penalty=qp.Lasso(weights), warm_start=first)
    case = Case(X[:, kept], y, D=np.diag(first.coef[kept] ** -2))
    assert second.objective == close(optimum(case, 3.0))


def test_adaptive_lasso_on_the_rows_of_any_penalty():
    first, D = qp.fit(X, y, lam=9.0, penalty=qp.Fused()), difference_matrix(40)
    weights = qp.adaptive_weights(first, penalty=qp.Fused(), offset=1 / 151)
    assert_allclose(weights, 1 / (np.abs(D @ first.coef) + 1 / 151))
    held = np.isinf(qp.adaptive_weights(first, penalty=D))
    assert_array_equal(np.flatnonzero(held), first.zero_penalty_rows)
    fit = qp.fit_nonconvex(X, y, 0.5, 2.0, "adaptive", penalty=qp.Fused(), initial=first)
    assert fit.objective == close(optimum(Case(X, y, D=weights[:, None] * D), 2.0))


@pytest.mark.parametrize("kind", KINDS)
def test_tuning_finds_the_true_columns_in_any_units(kind):
    fit, scales = qp.fit_nonconvex(X, y, kind=kind), np.geomspace(1e-4, 1e5, 40)
    assert_array_equal(np.flatnonzero(fit.coef), [0, 1, 2])
    other = qp.fit_nonconvex(sparse.csr_array((X + 2) * scales), 100 * y - 7, kind=kind)
    assert_allclose(other.coef * scales / 100, fit.coef, atol=1e-9)
    assert not qp.fit_nonconvex(X[:, 3:], y, kind=kind).coef.any()


@pytest.mark.filterwarnings("ignore:aliased")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_a_tuned_fit_is_optimal_under_its_weights(seed, kind):
    case = mixed_case(seed)
    fit = qp.fit_nonconvex(kind=kind, **case.arguments())
    weighted = dataclasses.replace(case, D=fit.weights[:, None] * case.D)
    assert weighted.objective(fit, fit.lam) == close(optimum(weighted, fit.lam))


def test_tuned_weights_include_the_scales():
    design = X * np.geomspace(0.1, 10, 40)
    fit = qp.fit_nonconvex(design, y, 0.3, penalty=qp.Lasso(np.r_[0, np.inf, np.ones(38)]))
    assert fit.coef[1] == 0
    weights = np.where(np.arange(40) == 1, np.inf, np.r_[0, fit.weights[1:]])
    assert_allclose(qp.fit(design, y, 0.3, lam=fit.lam, penalty=qp.Lasso(weights)).coef, fit.coef)


def test_tuning_finds_the_jumps_of_a_series():
    steps = np.repeat([0.0, 3, 1], 60) + 0.3 * np.random.default_rng(1).normal(size=180)
    fit = qp.fit_nonconvex(None, steps, penalty=qp.Fused())
    assert_array_equal(np.flatnonzero(np.diff(fit.coef)), [59, 119])


@pytest.mark.parametrize("kind", KINDS)
def test_the_estimator_tunes_in_any_units(kind):
    model, scales = QuantileRegressorCV(kind=kind, one_se=True), np.geomspace(1e-3, 1e3, 40)
    # A fold of 121 rows has one median, where one of 120 would have a range of them.
    model.set_params(cv=[(np.r_[:k, k + 30 : 151], np.r_[k : k + 30]) for k in (0, 60, 120)])
    coef, loss = model.fit(X, y).coef_, model.mean_loss_
    assert_array_equal(np.flatnonzero(coef), [0, 1, 2])
    assert_allclose(model.fit(X * scales, y / 100).coef_ * scales * 100, coef, atol=1e-9)
    assert_allclose(100 * model.mean_loss_, loss)


def test_summaries_name_the_penalty():
    assert "kept from crossing at every row" in qp.fit_quantiles(X, y, [0.3, 0.7], 5).summary()
    assert "may cross" in qp.fit_quantiles(X, y, [0.3, 0.7], 5, noncrossing=False).summary()
    assert "MCP with gamma = 3, on the rows of Lasso(); lambda tuned" in (
        qp.fit_nonconvex(X, y, kind="mcp").summary()
    )
    assert "penalty: Lasso() + Fused(sparsity=2.0)" in (
        qp.fit_path(X, y, penalty=[qp.Lasso(), qp.Fused(2)], max_df=3).summary()
    )
    assert (
        "penalty: a 39 x 40 matrix" in qp.fit(X, y, lam=1, penalty=difference_matrix(40)).summary()
    )


def test_pivotal_lambda_of_one_column_is_a_binomial_quantile():
    counts = np.arange(401)
    scores = np.abs(0.3 * 400 - counts)
    order = np.argsort(scores)
    expected = scores[order][np.cumsum(stats.binom.pmf(counts, 400, 0.3)[order]) >= 0.9][0]
    lam = qp.pivotal_lambda(np.ones((400, 1)), 0.3, fit_intercept=False, n_draws=20_000)
    assert lam == close(1.1 * expected)


def test_pivotal_lambda_follows_the_penalty():
    lam, scales = qp.pivotal_lambda(X), np.geomspace(0.01, 100, 40)
    assert qp.pivotal_lambda(sparse.csr_array(X)) == close(lam)
    assert qp.pivotal_lambda(10 * X + 50) == close(10 * lam)
    assert qp.pivotal_lambda(X * scales, penalty=qp.Lasso(scales)) == close(lam)
    standardised = qp.pivotal_lambda(X * scales, penalty=qp.Lasso(standardize=True))
    assert standardised == close(qp.pivotal_lambda(X / X.std(axis=0)))
    held = qp.Lasso(np.r_[np.ones(5), np.full(35, np.inf)])
    assert qp.pivotal_lambda(X, penalty=held) == close(qp.pivotal_lambda(X[:, :5]))
    assert qp.pivotal_lambda(X, sample_weight=np.full(151, 2)) == close(2 * lam)
    assert qp.pivotal_lambda(X, random_state=1) != lam


@pytest.mark.parametrize("penalty", [None, qp.Lasso(np.arange(8) / 4), qp.Fused()])
def test_noise_passes_the_pivotal_lambda_as_often_as_the_level_allows(penalty):
    design = regression(300, 8)[0] + 3
    lam = qp.pivotal_lambda(design, 0.3, penalty=penalty, multiple=1, level=0.8)
    noises = np.random.default_rng(1).standard_t(3, (400, 300))
    passed = [qp.fit(design, noise, 0.3, lam=lam, penalty=penalty).penalty > 0 for noise in noises]
    assert np.mean(passed) == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qp.fit_nonconvex(X, y, 0.5, 1, "bridge"), "kind must be"),
        (lambda: qp.fit_nonconvex(X, y, 0.5, 1, gamma=2), "above 2 for scad"),
        (lambda: qp.fit_nonconvex(X[:, :2], y, 0.5, 1, initial=qp.fit(X, y)), "initial has 40"),
        (lambda: qp.fit_nonconvex(X * np.nan, y), "X contains NaN"),
        (lambda: qp.fit_nonconvex(X, y, sample_weight=-np.ones(151)), "sample_weight"),
        (lambda: QuantileRegressorCV(kind="ridge").fit(X, y), "kind must be 'lasso'"),
        (lambda: QuantileRegressorCV(gamma=3).fit(X, y), "gamma has no effect"),
        (lambda: qp.adaptive_weights(y), "fit must be a Fit"),
        (lambda: qp.adaptive_weights(qp.fit(X, y), penalty=qp.Lasso(1, True)), "standardize"),
        (lambda: qp.pivotal_lambda(X, level=1), "level must lie"),
        (lambda: qp.pivotal_lambda(X, multiple=0), "multiple must be positive"),
        (lambda: qp.pivotal_lambda(X * np.nan), "X contains NaN"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("penalty", [None, qp.Lasso(on=[0, 1]), qp.Fused()])
def test_pivotal_lambda_of_sparse_and_dense_agree(penalty):
    rng = np.random.default_rng(0)
    levels = np.eye(12)[rng.integers(12, size=200)]
    design = np.c_[rng.normal(size=(200, 4)) * [1, 1, 1e-6, 1e7], levels, np.zeros(200)]
    options = {"penalty": penalty, "sample_weight": rng.integers(3, size=200)}
    expected = qp.pivotal_lambda(design, **options)
    assert qp.pivotal_lambda(sparse.csr_array(design), **options) == close(expected)


def test_pivotal_lambda_limits_only_dense_decompositions():
    levels = sparse.vstack([sparse.eye(1100)] * 2, format="csr")
    assert qp.pivotal_lambda(levels, penalty=qp.Fused(), n_draws=20) > 0
    assert qp.pivotal_lambda(levels, penalty=qp.Lasso(on=[0, 1]), n_draws=20) > 0
    with pytest.raises(ValueError, match="dense pseudo-inverse"):
        qp.pivotal_lambda(levels, penalty=qp.Fused(on=[0, 1, 2]))
    with pytest.raises(ValueError, match="at most 1,000 unpenalised"):
        qp.pivotal_lambda(np.ones((3, 1100)), penalty=qp.Lasso(on=[0]))
