"""The logistic loss, and least squares with a ridge: optimality, separation and results."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

import quantilepath as qp
from cases import difference_matrix, regression
from oracle import Case
from quantilepath import least_squares, logistic
from smooth_checks import SmoothCase, smooth_case, two_classes

may_alias = pytest.mark.filterwarnings("ignore:aliased")


def scores(fit, X, y):
    return y - special.expit(fit.intercept + X @ fit.coef)


@may_alias
@pytest.mark.parametrize("seed", range(120))
def test_a_fit_is_optimal_unless_highs_separates_the_classes(seed):
    problem = smooth_case(seed)
    for lam in (0.0, 1e-3, 0.3):
        if problem.is_separated(lam):
            with pytest.raises(qp.UnboundedError, match="no minimum"):
                problem.call("fit", lam=lam)
        else:
            problem.assert_kkt(problem.call("fit", lam=lam))


@may_alias
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", range(200, 240))
def test_fits_and_paths_agree_with_clarabel(seed):
    pytest.importorskip("cvxpy")
    problem = smooth_case(seed)
    if problem.is_separated(0.4):
        with pytest.raises(qp.UnboundedError, match="no minimum"):
            problem.call("fit_path")
        return
    path, expected = problem.call("fit_path"), problem.conic_optimum(0.4)
    for fit in (problem.call("fit", lam=0.4), path.at(0.4)):
        assert fit.objective == pytest.approx(expected, rel=1e-6, abs=1e-6)
    for fit in (path[0], path[len(path) // 2], path[-1], path.at(5 * path.lambdas[0] + 1)):
        problem.assert_kkt(fit)


@pytest.mark.parametrize(("n", "p"), [(300, 60), (40, 150)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_active_columns_have_a_gradient_of_lambda_and_the_others_less(n, p, form):
    X, y = two_classes(n, p)
    X[np.abs(X) < 1.7] = 0
    path = logistic.fit_path(form(X), y, lambda_min_ratio=0.01)
    assert_allclose(path.lambdas, np.abs(X.T @ (y - y.mean())).max() * np.geomspace(1, 0.01, 100))
    for fit in [*list(path)[1:], logistic.fit(form(X), y, lam=path.lambdas[70])]:
        gradient, active = X.T @ scores(fit, X, y), fit.coef != 0
        assert_allclose(gradient[active], fit.lam * np.sign(fit.coef[active]), rtol=1e-7)
        assert np.all(np.abs(gradient[~active]) < fit.lam)
        assert fit.df == 1 + active.sum()


@pytest.mark.parametrize("module", [logistic, least_squares])
@pytest.mark.parametrize("penalty", [qp.Ridge(), qp.ElasticNet(0.5)])
@pytest.mark.parametrize(("n", "p"), [(80, 6), (20, 50)])
def test_twin_columns_share_a_coefficient_equally(module, penalty, n, p):
    X, y = two_classes(n, p)
    X[:, -1] = X[:, 0] = X[:, 0] + y
    coef = module.fit(X, y, lam=0.5, penalty=penalty).coef
    coefs = np.vstack([module.fit_path(X, y, penalty=penalty, lambda_min=0.01).coef, coef])
    assert coef[0] > 0.01
    assert_allclose(coefs[:, 0], coefs[:, -1], atol=1e-9)


@pytest.mark.parametrize(("n", "p"), [(40, 5), (12, 30)])
def test_ridge_regression_and_its_df_have_their_closed_forms(n, p):
    X, y = regression(n, p)
    centred = X - X.mean(axis=0)
    path = least_squares.fit_path(X, y, penalty=qp.Ridge())
    assert path.df[0] < 1.1
    for fit in (path[30], path.at(2.5), least_squares.fit(X, y, lam=2.5, penalty=qp.Ridge())):
        smoother = np.linalg.solve(centred.T @ centred + fit.lam * np.eye(p), centred.T)
        assert_allclose(fit.coef, smoother @ y, atol=1e-10)
        assert fit.df == pytest.approx(1 + np.trace(centred @ smoother))
    assert_allclose(path[-1].coef, np.linalg.pinv(centred) @ y, atol=1e-6)
    assert_array_equal(path.at(np.inf).coef, 0)
    assert path.select("gcv", np.inf).lam == path.lambdas[path.gcv.argmin()]


@pytest.mark.parametrize("penalty", [qp.Ridge(), qp.ElasticNet()])
def test_a_constant_y_leaves_only_the_intercept(penalty):
    path = least_squares.fit_path(regression()[0], np.full(40, 0.7), penalty=penalty)
    assert_array_equal(path.coef, 0)
    assert_allclose(path.intercept, 0.7)


def test_a_column_that_nearly_repeats_another_is_used_at_lambda_zero():
    X, y = two_classes()
    expected = logistic.fit(X, y).loss
    X[:, 1] = X[:, 0] + 3e-10 * X[:, 1]
    for fit in (logistic.fit(X, y), logistic.fit_path(X, y)[-1]):
        assert fit.loss == pytest.approx(expected, rel=1e-5)


def test_group_lasso_is_refused_by_name():
    with pytest.raises(ValueError, match="does not take GroupLasso"):
        logistic.fit(*two_classes(), lam=1.0, penalty=qp.GroupLasso([0, 0, 1, 1, 2, 2]))


def test_the_df_of_an_elastic_net_is_the_trace_of_the_hat_matrix():
    X, y = two_classes(60, 12)
    fit = logistic.fit(X, y, lam=3.0, penalty=qp.ElasticNet(0.5))
    active, chance = np.c_[np.ones(60), X[:, fit.coef != 0]], fit.predict_proba(X)
    information = active.T * (chance * (1 - chance)) @ active
    ridge = np.diag(np.r_[0, np.full(len(information) - 1, 1.5)])
    assert fit.df == pytest.approx(np.trace(np.linalg.solve(information + ridge, information)))


def test_a_wide_ridge_keeps_its_free_and_constrained_columns():
    X, y = two_classes(15, 40)
    C, ridge = np.eye(40)[[1, 7]], np.r_[0, np.linspace(0.5, 2, 39)]
    case = Case(X, 2 * y - 1, D=difference_matrix(40)[20:23], C=C, d=np.full(2, 0.1))
    problem = SmoothCase(case, ridge, is_logistic=True)
    problem.assert_kkt(problem.call("fit", lam=0.7))
    problem.assert_kkt(problem.call("fit_path", lambda_min=0.1).at(0.7))


def test_a_centred_lasso_ends_at_its_centre():
    X, y = two_classes()
    center = np.linspace(-0.5, 0.5, 6)
    path = logistic.fit_path(X, y, penalty=qp.Lasso(center=center))
    assert_allclose(path.at(np.inf).coef, center, atol=1e-15)
    fit = path[20]
    moved, gradient = fit.coef != center, X.T @ scores(fit, X, y)
    assert 0 < moved.sum() < 6
    assert_allclose(gradient[moved], fit.lam * np.sign(fit.coef - center)[moved])


def test_at_lambda_zero_the_least_penalty_decides_among_the_optima():
    X, y = two_classes()
    expected = logistic.fit(X, y).coef
    X = np.c_[X, 2 * X[:, 0]]
    assert_allclose(logistic.fit(X, y).coef, np.r_[0, expected[1:], expected[0] / 2], atol=1e-8)
    shared = logistic.fit(X, y, penalty=qp.Ridge()).coef[[0, -1]]
    assert_allclose(shared, expected[0] * np.array([0.2, 0.4]), atol=1e-6)


def separated(kind):
    X, y = two_classes()
    if kind == "wholly":
        return X, 1.0 * (X[:, 0] + X[:, 1] > 0.2)
    if kind == "tied":
        X[:, 0] = np.round(X[:, 0])
        return X, np.where(X[:, 0] == 0, y, X[:, 0] > 0)
    X[:, 0] = np.arange(len(y)) == y.argmax()
    return X, y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["wholly", "tied", "one row"])
def test_separable_classes_have_no_minimum(kind, form):
    X, y = separated(kind)
    X = form(X)
    for penalty in (None, qp.Ridge()):
        with pytest.raises(qp.UnboundedError, match="at lambda = 0: the classes are separable"):
            logistic.fit(X, y, penalty=penalty)
    with pytest.raises(qp.UnboundedError, match="the penalty leaves free"):
        logistic.fit(X, y, lam=1.0, penalty=qp.Lasso([0, 0, 1, 1, 1, 1]))
    assert np.abs(logistic.fit(X, y, constraints=qp.Bounds(-5, 5)).coef).max() == 5

    path = logistic.fit_path(X, y)
    assert len(path) == 100
    assert "separable" in path.summary()
    assert path.at(1e-9).loss < path.loss[-1]
    with pytest.raises(qp.UnboundedError, match="separable"):
        path.at(0)


def test_the_default_choice_predicts_well_on_separable_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2100, 20))
    signs = np.sign(2 * X[:, :10].sum(axis=1) - rng.logistic(size=2100))
    path = logistic.fit_path(X[:100], signs[:100])
    assert path.lambdas[-1] > 0
    lams = [path.select().lam, *path.lambdas]
    chosen, *others = np.logaddexp(0, -signs[100:] * path.predict(X[100:], lams).T).mean(axis=1)
    assert chosen < 1.25 * min(others) < others[-1] / 2


def test_wide_data_with_a_contradiction_are_separable_in_the_other_rows():
    X, y = two_classes(20, 60)
    X[1], y[1] = X[0], 1 - y[0]
    with pytest.raises(qp.UnboundedError, match="separable"):
        logistic.fit(X, y)


def test_far_rows_are_no_separation():
    X, y = two_classes()
    expected = logistic.fit(X, y)
    X, y = np.vstack([X, 1e4 * expected.coef]), np.r_[y, 1]
    assert_allclose(logistic.fit(X, y).coef, expected.coef, atol=1e-8)


def test_the_least_overlap_gives_a_minimum():
    x, y = np.r_[-2, -1, 1e-6, -1e-6, 1, 2][:, None], np.r_[0, 0, 0, 1, 1, 1]
    fit = logistic.fit(x, y)
    assert 10 < fit.coef[0] < 20
    assert abs(x[:, 0] @ scores(fit, x, y)) < 1e-9


def test_the_units_and_origins_of_columns_change_nothing():
    X, y = two_classes()
    X = np.round(X * 1024) / 1024
    units = 2.0 ** np.array([-30, 0, 20, 0, 40, -8])
    moved = (X + np.r_[0, 2.0**30, 0, 2000, 0, 0]) * units
    for penalty in (qp.Lasso(standardize=True), qp.ElasticNet(0.5, standardize=True)):
        fit, other = (logistic.fit(data, y, lam=1.0, penalty=penalty) for data in (X, moved))
        assert_allclose(other.coef * units, fit.coef, atol=1e-8)
        assert_allclose(other.predict_proba(moved), fit.predict_proba(X), atol=1e-6)


def test_weights_count_as_repeated_rows():
    X, y = two_classes()
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = logistic.fit_path(X, y, sample_weight=counts)
    repeated = logistic.fit_path(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.coef, repeated.coef, atol=1e-8)
    assert_allclose(weighted.scores("bic", sample_size=counts.sum()), repeated.bic)


@pytest.mark.parametrize("classes", [(False, True), (-1, 1), (2.5, 7.0), ("no", "yes")])
@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical])
def test_any_two_values_are_classes(classes, form):
    X, y = two_classes()
    fit = logistic.fit(X, form([classes[int(value)] for value in y]), lam=1.0)
    assert fit.classes == classes
    assert_array_equal(fit.coef, logistic.fit(X, y, lam=1.0).coef)


def test_ordered_categories_keep_their_order():
    X, y = two_classes()
    labels = pd.Categorical.from_codes(y.astype(int), ["low", "high"], ordered=True)
    assert logistic.fit(X, pd.Series(labels)).classes == ("low", "high")


def test_a_formula_takes_a_response_of_text_and_drops_missing_rows():
    X, y = two_classes()
    data = pd.DataFrame({"a": X[:, 0], "g": np.where(X[:, 1] > 0, "u", "v"), "w": 1 + y})
    data["y"] = [None, *np.where(y, "yes", "no")[1:]]
    path = logistic.fit_path("y ~ a + C(g)", data, sample_weight="w")
    expected = logistic.fit(np.c_[X[1:, 0], X[1:, 1] <= 0], y[1:], sample_weight=1 + y[1:])
    fit = pickle.loads(pickle.dumps(path)).at(0)
    assert_allclose(fit.coef, expected.coef, atol=1e-8)
    assert_allclose(
        fit.predict_proba(data)[1:], expected.predict_proba(np.c_[X[1:, 0], X[1:, 1] <= 0])
    )
    assert "'yes' against y = 'no'" in fit.summary()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"y": np.ones(80)}, ValueError, "exactly two distinct values, but has 1"),
        ({"y": np.arange(80) % 3}, ValueError, "exactly two distinct values, but has 3"),
        ({"y": np.r_[np.nan, np.ones(79)]}, ValueError, "y is missing or not finite at row 0"),
        ({"y": ["a", 1] * 40}, TypeError, "cannot be compared"),
        ({"y": np.eye(2)[np.arange(80) % 2]}, ValueError, "y must be one-dimensional"),
        ({"X": np.full((80, 6), np.nan)}, ValueError, "X"),
        ({"sample_weight": two_classes()[1]}, qp.UnboundedError, "only one of y's two classes"),
        ({"sample_weight": -np.ones(80)}, ValueError, "sample_weight"),
        ({"constraints": [qp.NonNegative(), qp.SumTo(-1)]}, qp.InfeasibleError, "constraints"),
    ],
)
@pytest.mark.parametrize("call", [logistic.fit, logistic.fit_path])
@pytest.mark.parametrize("penalty", [None, qp.Ridge()])
def test_bad_input_is_named(call, penalty, change, error, message):
    X, y = two_classes()
    with pytest.raises(error, match=message):
        call(**{"X": X, "y": y, "penalty": penalty} | change)


@pytest.mark.parametrize("module", [logistic, least_squares])
def test_a_path_solves_between_its_lambdas_after_a_pickle_and_without_the_users_arrays(module):
    X, y = two_classes()
    penalty, lams = qp.ElasticNet(0.7), [0.37, 1e3, 4.1, 0.0]
    fits = [module.fit(X, y, lam=lam, penalty=penalty) for lam in lams]
    spoilt = X.copy()
    path = module.fit_path(spoilt, y, penalty=penalty)
    spoilt[:] = 0
    for each in (path, pickle.loads(pickle.dumps(path))):
        assert isinstance(each, module.Path)
        assert_allclose(each.coef_at(lams), [fit.coef for fit in fits], atol=1e-8)
        assert_allclose(each.predict(X, lams).T, [fit.predict(X) for fit in fits], atol=1e-8)
        chosen = pickle.loads(pickle.dumps(each.select("bic")))
        assert isinstance(chosen, module.Fit)
        assert chosen.kkt().gap < 1e-9
        assert chosen.lam == each.lambdas[each.to_frame()["bic"].argmin()]
    assert b"quantilepath._" not in pickle.dumps((path, fits))


def test_a_path_keeps_to_its_range():
    X, y = two_classes()
    assert_allclose(logistic.fit_path(X, y, lambda_max=5, lambda_min=1).lambdas[[0, -1]], [5, 1])
    path = logistic.fit_path(X, y, max_df=3)
    assert path.df.max() == 3
    with pytest.raises(ValueError, match="outside the path"):
        path.at(0.9 * path.lambdas[-1])


def test_a_fused_path_starts_where_its_solution_first_changes():
    y = two_classes(60)[1]
    path = logistic.fit_path(None, y, penalty=qp.Fused())
    assert path.lambdas[0] == pytest.approx(np.abs(np.cumsum(y - y.mean())).max())
    assert_allclose(path.predict_proba(None, [np.inf]), y.mean())
    case = Case(np.eye(60), 2 * y - 1, D=difference_matrix(60), intercept=False)
    problem = SmoothCase(case, np.zeros(60), is_logistic=True)
    assert_allclose(problem.call("fit", lam=path.lambdas[50]).coef, path.coef[50], atol=1e-8)


def test_plots_draw_the_stored_fits():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    path = logistic.fit_path(*two_classes(), penalty=qp.ElasticNet())
    ends = sorted(line.get_ydata()[0] for line in path.plot(chosen=None).lines)
    assert_allclose(ends, np.sort(path.coef[-2:].mean(axis=0)), atol=1e-12)
    assert "BIC" in path.plot_criteria().get_legend().get_texts()[1].get_text()
    pyplot.close("all")
