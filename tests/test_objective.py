"""A linear term, a level for each row and a centred lasso, against HiGHS and as users pass them."""

import itertools
import pickle
from dataclasses import replace

import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import quantilepath as qp
from cases import difference_matrix, general_case, regression
from checks import (
    assert_kkt,
    assert_optimal,
    assert_path_optimal,
    assert_same_path,
    assert_sets,
    close,
)
from oracle import Case, optimum, rank_df
from quantilepath.sklearn import QuantileRegressor, QuantileRegressorCV, QuantileRegressorIC

pytestmark = pytest.mark.filterwarnings("ignore:aliased", "ignore:lambda has no effect")

X, y = regression(41, 4)
COSTS, CENTER = np.array([2.0, -1.0, 0.5, 0.0]), np.array([1.0, -0.3, 0.1, 2.0])
LEVELS = np.random.default_rng(1).integers(0, 5, len(y)) / 4
CASE = Case(X, y, LEVELS, linear=COSTS, center=CENTER)
FRAME = pandas.DataFrame(X, index=np.arange(len(y))[::-1], columns=list("abcd"))


def arguments_in_some_form(case, seed):
    arguments = case.arguments()
    if seed % 2 and not case.intercept and np.array_equal(case.X, np.eye(len(case.X))):
        return arguments | {"X": None}
    return arguments | {"X": sparse.csr_array(case.X)} if seed % 3 == 0 else arguments


@pytest.mark.parametrize("seed", range(100))
def test_a_fit_is_optimal_or_unbounded(seed):
    case = general_case(seed)
    for lam in (0.0, 0.7):
        arguments = arguments_in_some_form(case, seed) | {"lam": lam}
        if optimum(case, lam) == -np.inf:
            with pytest.raises(qp.UnboundedError, match="no minimum"):
                qp.fit(**arguments)
            continue
        fit = qp.fit(**arguments)
        assert_optimal(case, fit)
        assert_kkt(case, fit)
        assert_sets(case, fit)
        assert fit.df == rank_df(case, fit)
        assert qp.fit(**arguments, warm_start=fit).objective == close(fit.objective)


@pytest.mark.parametrize("seed", range(100, 160))
def test_a_path_is_optimal_down_to_the_last_lambda_with_a_minimum(seed):
    case = general_case(seed)
    arguments = arguments_in_some_form(case, seed)
    if optimum(case, 1e5) == -np.inf:
        with pytest.raises(qp.UnboundedError):
            qp.fit_path(**arguments)
        return
    path = qp.fit_path(**arguments)
    assert_path_optimal(case, path)
    assert path.lambdas[-1] == 0 or optimum(case, 0.999 * path.lambdas[-1]) == -np.inf
    for fit in (path[0], path[-1], pickle.loads(pickle.dumps(path))[len(path) // 2]):
        assert_kkt(case, fit)
    assert np.isfinite(path.select(max_df=np.inf).objective)


@pytest.mark.parametrize("order", range(3))
@pytest.mark.parametrize("shape", [(), qp.Monotone()])
@pytest.mark.parametrize("part", ["linear", "tau"])
def test_trends(order, shape, part):
    n, rng = 30, np.random.default_rng(order)
    parts = {"linear": rng.uniform(-0.3, 0.3, n), "tau": rng.integers(0, 3, n) / 2}
    C = difference_matrix(n)[: n * bool(shape)]
    D = difference_matrix(n, order + 1)
    case = Case(np.eye(n), np.sort(y[:n]) + X[:n, 0], D=D, C=C, d=0 * C[:, 0], intercept=False)
    case = replace(case, **{part: parts[part]})
    arguments = case.arguments() | {"X": None, "penalty": qp.Trend(order), "constraints": shape}
    assert_path_optimal(case, qp.fit_path(**arguments))
    assert_optimal(case, qp.fit(**arguments, lam=0.8))


def test_the_path_ends_where_the_linear_term_wins():
    # Far out, the loss rises by sum(|x|) / 2 for each unit of the one coefficient.
    column, slope = X[:, :1], np.abs(X[:, 0]).sum() / 2
    options = {"linear": [-slope - 3], "fit_intercept": False}
    assert qp.fit_path(column, y, **options).lambdas[-1] == close(3, 1e-12)
    for call in qp.fit_path, qp.cross_validate:
        with pytest.raises(qp.UnboundedError):
            call(column, y, lambda_max=2.9, **options)
    assert issubclass(qp.UnboundedError, ValueError)


def test_equal_levels_and_zero_terms_change_nothing():
    plain = qp.fit_path(X, y, 0.3)
    general = qp.fit_path(
        X, y, qp.PerRow(np.full(len(y), 0.3)), linear=0.0, penalty=qp.Lasso(center=0)
    )
    assert_same_path(general, plain)
    for criterion in "auto", "sic":
        assert_allclose(general.scores(criterion), plain.scores(criterion))


def test_a_coefficient_at_its_centre_is_exactly_there():
    penalty = qp.Lasso([0.7, 1.3, np.inf, 0.1], standardize=True, center=CENTER)
    path = qp.fit_path(X, y, penalty=penalty)
    assert_array_equal(path.coef[0], CENTER)
    assert_array_equal(path.coef[:, 2], CENTER[2])


@pytest.mark.parametrize(
    "call",
    [
        lambda y, penalty: qp.fit_path(X, y, penalty=penalty).select(),
        lambda y, penalty: qp.cross_validate(X, y, 0.31, penalty=penalty).best,
        lambda y, penalty: qp.fit_nonconvex(X, y, lam=3.0, penalty=penalty),
        lambda y, penalty: qp.fit_nonconvex(X, y, kind="adaptive", penalty=penalty),
        lambda y, penalty: qp.fit_process(X, y, 3.0, penalty=penalty).at(0.3),
        lambda y, penalty: qp.fit_quantiles(X, y, [0.3, 0.32, 0.34], 1.0, penalty=penalty),
    ],
)
def test_a_centre_is_a_shift_of_the_coefficients(call):
    centred = call(y, qp.Lasso(center=CENTER))
    shifted = call(y - X @ CENTER, qp.Lasso())
    assert_allclose(centred.coef, shifted.coef + CENTER, atol=1e-9)
    assert centred.objective == close(shifted.objective)


@pytest.mark.parametrize("kind", [QuantileRegressor, QuantileRegressorIC, QuantileRegressorCV])
def test_the_estimators_take_a_centre(kind):
    centred = kind(quantile=0.31, penalty=qp.Lasso(center=CENTER)).fit(X, y)
    assert_allclose(centred.coef_, kind(quantile=0.31).fit(X, y - X @ CENTER).coef_ + CENTER)


def test_centres_of_stacked_penalties_on_some_columns():
    penalty = [qp.Fused(), qp.Lasso(center=[5.0, -5.0], on=[3, 0]), qp.Lasso(0.5)]
    fit = qp.fit(X, y, lam=2.0, penalty=penalty)
    a, _, _, d = coef = fit.coef
    rows = np.r_[np.diff(coef), d - 5, a + 5, coef / 2]
    assert fit.penalty == close(np.abs(rows).sum())
    assert fit.kkt().gap < 1e-12
    weights = qp.adaptive_weights(fit, offset=1.0, penalty=penalty)
    assert_allclose(weights, 1 / (np.abs(rows) + 1))


def test_values_are_matched_by_label():
    expected = qp.fit(**CASE.arguments(), lam=2.0)
    names, levels = FRAME.columns, pandas.Series(LEVELS, FRAME.index)
    options = {
        "lam": 2.0,
        "linear": pandas.Series(COSTS, names)[::-1],
        "penalty": qp.Lasso(center=dict(zip(names[::-1], CENTER[::-1], strict=True))),
    }
    assert_allclose(qp.fit(FRAME, y, qp.PerRow(levels), **options).coef, expected.coef)
    data = pandas.concat([FRAME.assign(y=y, level=LEVELS), FRAME[:1].assign(y=np.nan, level=0.0)])
    for tau in qp.PerRow("level"), qp.PerRow(data["level"]), qp.PerRow([*LEVELS, 0]):
        fit = qp.fit("y ~ a + b + c + d", data, tau, **options)
        assert_allclose(fit.coef, expected.coef)
        assert fit.tau == qp.PerRow(LEVELS)


def test_summaries_plots_and_pickles():
    path, cv = qp.fit_path(**CASE.arguments()), qp.cross_validate(**CASE.arguments())
    fit = path.select()
    assert f"linear {COSTS @ fit.coef:.6g}," in fit.summary()
    assert "center=[1.0, -0.3, 0.1, 2.0]" in fit.summary()
    assert_array_equal(path.to_frame()["linear"], path.linear)
    for result in fit, path, cv:
        twin = pickle.loads(pickle.dumps(result))
        assert "tau = PerRow(<41 values>)" in result.summary()
        assert (twin.summary(), repr(twin)) == (result.summary(), repr(result))
        assert_array_equal(twin.tau.values, LEVELS)
    for plot in path.plot, path.plot_criteria, cv.plot:
        assert all(np.isfinite(line.get_ydata()).all() for line in plot(Figure().subplots()).lines)


def test_results_outlive_changes_to_the_arguments():
    case = replace(CASE, tau=LEVELS.copy(), linear=COSTS.copy(), center=CENTER.copy())
    path = qp.fit_path(**case.arguments())
    case.tau[:] = case.linear[:] = case.center[:] = 0
    assert_kkt(CASE, path[3])


@pytest.mark.parametrize("scale", [1, 9], ids=["bounded", "unbounded"])
def test_cross_validation_scores_the_objective_without_the_penalty(scale):
    weights = np.linspace(1, 2, len(y))
    case = replace(CASE, linear=scale * COSTS, weights=weights)
    tests = [np.arange(len(y)) % 3 == k for k in range(3)]
    cv = qp.cross_validate(**case.arguments(), cv=[(~test, test) for test in tests], lambda_min=0)
    inside = np.r_[2 * cv.lambdas[0], (cv.lambdas[1:] + cv.lambdas[:-1]) / 2]
    scores, ends = [], [cv.path.lambdas[-1]]
    for test in tests:
        share = weights[~test].sum() / weights.sum()
        fold = Case(X[~test], y[~test], LEVELS[~test], weights=weights[~test], center=CENTER)
        path = qp.fit_path(**fold.arguments(), linear=share * case.linear)
        held_out = Case(X[test], y[test], LEVELS[test], weights=weights[test] / weights[test].sum())
        fits = [path.at(share * lam) for lam in inside]
        scores.append([held_out.loss(f) + case.linear @ f.coef / weights.sum() for f in fits])
        ends.append(path.lambdas[-1] / share)
    assert_allclose(cv.mean_loss, np.mean(scores, axis=0))
    assert cv.lambdas[-1] == close(max(ends))
    assert (cv.lambdas[-1] > 0) == (scale > 1)
    assert_optimal(case, cv.best)


def test_the_default_choice_of_a_classifier_does_not_separate_its_rows():
    ratios = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2200, 20))
        y = np.sign(X[:, :4] @ [4, -4, 2, 2] + rng.logistic(size=2200))
        path = qp.fit_path(X[:200], y[:200], qp.PerRow(y[:200] > 0))
        predictions = path.predict(X[200:], [path.select().lam, *path.lambdas])
        hinge = np.maximum(1 - y[200:, None] * predictions, 0).mean(axis=0)
        ratios.append(hinge[0] / hinge.min())
    assert np.mean(ratios) < 1.2


@pytest.mark.parametrize("weights", [None, np.linspace(0, 2, len(y))])
@pytest.mark.parametrize("levels", [LEVELS, np.minimum(4 * LEVELS, 1)])
def test_pseudo_r2_is_measured_against_the_best_constant(levels, weights):
    fit = qp.fit(X, y, qp.PerRow(levels), sample_weight=weights)
    constant = optimum(Case(0 * X, y, levels, weights=weights), 0.0)
    assert pickle.loads(pickle.dumps(fit)).pseudo_r2 == close(1 - fit.loss / constant)


def test_the_best_subset_under_levels_by_row():
    pairs = itertools.combinations(range(4), 2)
    least = min(optimum(Case(X[:, pair], y, LEVELS), 0.0) for pair in pairs)
    assert qp.best_subset(X, y, 2, tau=qp.PerRow(LEVELS)).loss == close(least)


def test_a_nonconvex_fit_solves_its_last_weighted_problem():
    fit = qp.fit_nonconvex(**CASE.arguments(), lam=6.0)
    weighted = replace(CASE, D=np.diag(fit.weights))
    assert weighted.objective(fit, 6.0) == close(optimum(weighted, 6.0))
    assert fit.objective == close(fit.loss + COSTS @ fit.coef + 6 * fit.penalty)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qp.PerRow([0.5, 1.5]), r"tau must lie from 0 to 1 .* 1.5 at \[1\]"),
        (lambda: qp.PerRow([0.5, np.nan]), "tau contains NaN"),
        (lambda: qp.PerRow(0.5), "tau must be one-dimensional"),
        (lambda: qp.fit(X, y, qp.PerRow(LEVELS[1:])), "tau has 40 entries, but y has 41"),
        (lambda: qp.fit(X, y, LEVELS), r"or PerRow\(values\)"),
        (lambda: qp.fit(X, y, qp.PerRow("level")), "tau names the column 'level'"),
        (lambda: qp.fit(FRAME, y, qp.PerRow(pandas.Series(LEVELS))), "the index of tau differs"),
        (lambda: qp.fit(X, y, linear=[1, 2]), "linear has 2 entries, but there are 4"),
        (lambda: qp.fit(X, y, linear=[1, 2, 3, np.inf]), "linear contains NaN or infinity"),
        (lambda: qp.fit(FRAME, y, linear={"a": 1}), "the labels of linear differ"),
        (lambda: qp.Lasso(center=[np.nan]), "center contains NaN"),
        (lambda: qp.fit(X, y, penalty=qp.Lasso(center=[1, 2])), "center has 2 entries"),
        (
            lambda: qp.fit(X, y, penalty=[qp.Lasso(np.inf), qp.Lasso(np.inf, center=1)]),
            "another infinite weight holds coefficient 0",
        ),
        (lambda: qp.inference(X, y, qp.PerRow(LEVELS)), "tau.*PerRow"),
        (lambda: qp.fit_trend(X[:, 0], y, qp.PerRow(LEVELS)), "tau.*PerRow"),
        (lambda: qp.scan(X, y, X, qp.PerRow(LEVELS)), "tau.*PerRow"),
        (lambda: qp.pivotal_lambda(X, qp.PerRow(LEVELS)), "tau.*PerRow"),
        (lambda: qp.fit_quantiles(X, y, qp.PerRow(LEVELS)), "tau.*PerRow"),
        (lambda: QuantileRegressor(quantile=qp.PerRow(LEVELS)).fit(X, y), "quantile.*PerRow"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
