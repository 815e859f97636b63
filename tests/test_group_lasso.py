"""The group lasso under the check loss, against Clarabel and from its own multipliers."""

import contextlib
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import quantilepath as qp
from cases import difference_matrix
from quantilepath import sklearn as estimators
from trials.groups import Grouped, assert_certified, clarabel_point, judged
from trials.problem import Limit
from trials.schedule import KINDS, draw, problem_of

GROUPS = np.arange(12) // 3


def regression(seed=0, n=80, p=12):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    return X, X[:, :3] @ [2.0, -1.0, 0.5] + rng.standard_t(3, n)


def norms_of(labels):
    members = np.unique(labels)[:, None] == labels
    return members * np.sqrt(members.sum(axis=1))[:, None]


def grouped(X, y, lam=2.0, tau=0.5, **more):
    """The plain group lasso on groups of three."""
    p = X.shape[1]
    labels = np.arange(p) // 3
    options = {"norms": norms_of(labels), "ridge": np.zeros(p)} | more
    return Grouped(X, X, y, tau, lam, [qp.GroupLasso(labels)], np.empty((0, p)), **options)


def stacked(problem, kind):
    p = problem.dense.shape[1]
    shifted, every_other = (np.arange(p) + 1) // 3, np.arange(p) % 2.0
    term, changes = {
        "lasso": (qp.Lasso(), {"D": np.eye(p)}),
        "fused": (qp.Fused(), {"D": difference_matrix(p)}),
        "ridge": (qp.Ridge(every_other), {"ridge": every_other}),
        "overlap": (
            qp.GroupLasso(shifted),
            {"norms": np.vstack([problem.norms, norms_of(shifted)])},
        ),
    }[kind]
    return replace(problem, penalty=[*problem.penalty, term], **changes)


def drawn_problem(shape, seed):
    rng = np.random.default_rng(seed)
    X, y = regression(seed, *((15, 60) if shape == "wide" else (50, 9)))
    n, p = X.shape
    if shape in ("tied", "sparse"):
        X, y = np.round(X * 0.7), np.round(y / 2)
    problem = grouped(X, y, tau=0.3)
    simplex = [Limit(qp.NonNegative(), np.eye(p)), Limit(qp.SumTo(2), np.ones((1, p)), 2, 2)]
    changes = {
        "sparse": {"X": sparse.csr_array(X), "intercept": False},
        "weighted": {"sample_weight": rng.choice([0.0, 0.5, 1, 4], n)},
        "simplex": {"limits": simplex},
        "monotone": {"limits": [Limit(qp.Monotone(), difference_matrix(p))]},
        "hinge": {"tau": 1.0 * (y > 0), "y": np.where(y > 0, 1.0, -1.0)},
        "linear": {"linear": rng.normal(size=p) / 4},
    }
    return replace(problem, **changes.get(shape, {}))


def assert_optimal(problem, fit):
    problem = replace(problem, lam=fit.lam)
    assert_certified(problem, judged(problem, fit))
    intercept, coef = clarabel_point(problem)
    assert fit.objective == pytest.approx(problem.objective_of(intercept, coef), rel=1e-7)
    assert not np.any((fit.coef != 0) & (np.abs(fit.coef) < 1e-12))


@pytest.mark.parametrize("kind", [None, "lasso", "fused", "ridge", "overlap"])
@pytest.mark.parametrize(
    "shape",
    ["tall", "wide", "tied", "sparse", "weighted", "simplex", "monotone", "hinge", "linear"],
)
def test_fits_and_paths_agree_with_clarabel(shape, kind):
    problem = drawn_problem(shape, seed=len(shape))
    problem = stacked(problem, kind) if kind else problem
    path = problem.path()
    for fit in problem.fit(), path.at(0.3), path[0], path[40]:
        assert_optimal(problem, fit)


def test_groups_are_in_or_out_as_a_whole_with_exact_gradients():
    X, y = regression()
    fit = qp.fit(X, y, lam=5.0, penalty=qp.GroupLasso(GROUPS))
    coef, pulls = fit.coef.reshape(4, 3), (X.T @ fit.kkt().observation).reshape(4, 3)
    is_in = coef.any(axis=1)
    assert 0 < is_in.sum() < 4
    assert coef[is_in].all()
    directions = coef[is_in] / np.linalg.norm(coef[is_in], axis=1)[:, None]
    assert pulls[is_in] == pytest.approx(5 * np.sqrt(3) * directions, abs=1e-9)
    assert np.all(np.linalg.norm(pulls[~is_in], axis=1) < 5 * np.sqrt(3))


def test_groups_of_one_are_the_lasso():
    X, y = regression()
    path, lasso = qp.fit_path(X, y, 0.33, penalty=qp.GroupLasso(range(12))), qp.fit_path(X, y, 0.33)
    assert path.lambdas[0] == pytest.approx(lasso.lambdas[0], rel=1e-5)
    assert path.coef[1:] == pytest.approx(lasso.coef_at(path.lambdas[1:]), abs=1e-9)
    assert path.df[1:].tolist() == [lasso.at(lam).df for lam in path.lambdas[1:]]


def test_a_lasso_keeps_its_centre():
    X, y = regression()
    center = np.linspace(-1, 1, 12)
    lasso = qp.Lasso(center=center)
    fit = qp.fit(X, y, lam=3.0, penalty=[qp.GroupLasso(range(12), 0.5), lasso])
    expected = qp.fit(X, y, lam=3.0, penalty=[qp.Lasso(0.5), lasso])
    assert fit.objective == pytest.approx(expected.objective, rel=1e-10)
    assert np.array_equal(fit.coef == center, expected.coef == center)


def test_df_counts_the_fitted_values_that_follow_y():
    X, y = regression(n=30)
    fit = qp.fit(X, y, 0.35, lam=1.0, penalty=qp.GroupLasso(GROUPS))
    moved = qp.fit_many(
        X, y[:, None] + 1e-6 * np.eye(30), 0.35, lam=1.0, penalty=qp.GroupLasso(GROUPS)
    )
    divergence = np.sum(np.diag(moved.predict(X)) - fit.predict(X)) / 1e-6
    assert fit.df == len(fit.interpolated) == pytest.approx(divergence, abs=1e-4)
    twice = qp.fit(np.r_[X, X], np.r_[y, y], 0.35, lam=2.0, penalty=qp.GroupLasso(GROUPS))
    assert (twice.df, len(twice.interpolated)) == (fit.df, 2 * fit.df)


@pytest.mark.parametrize("kind", [None, "lasso", "fused", "overlap"])
@pytest.mark.parametrize("shape", ["tall", "tied"])
def test_a_path_starts_where_the_first_group_enters(shape, kind):
    problem = drawn_problem(shape, seed=1)
    path = (stacked(problem, kind) if kind else problem).path()
    assert len(path) == 101
    assert path.lambdas[-1] == 0
    assert not path[0].coef.any()
    assert not path.at(np.inf).coef.any()
    assert path[0].lam_range == (path.lambdas[0], np.inf)
    assert path.at(path.lambdas[0] * (1 - 1e-4)).coef.any()


@pytest.mark.parametrize(("kind", "seed"), [("scaled", 900436), ("spline_transformer", 705252)])
def test_a_path_with_a_delicate_start_is_right(kind, seed):
    _, attempt = draw(KINDS[kind], seed, ["group_path"])
    attempt()


def test_lambda_zero_has_the_least_penalty():
    problem = grouped(*regression(n=15, p=60), lam=0.0)
    fit = problem.fit()
    assert_certified(problem, judged(problem, fit))
    least = problem.penalty_of(clarabel_point(replace(problem, lam=1e-3))[1])
    assert fit.loss == pytest.approx(0, abs=1e-10)
    assert fit.penalty == pytest.approx(least, rel=1e-7)


@pytest.mark.parametrize("lam", [1e-14, 1e-60, 1e-200])
def test_a_tiny_lambda_gives_the_unpenalised_fit(lam):
    X, y = regression()
    fit = qp.fit(X, y, lam=lam, penalty=qp.GroupLasso(GROUPS))
    assert fit.objective == pytest.approx(qp.fit(X, y).objective, rel=1e-9)


def test_an_infinite_lambda_under_constraints_has_the_least_penalty():
    X, y = regression()
    penalty = qp.GroupLasso(GROUPS, [2, 1, 2, 2])
    fit = qp.fit(X, y, lam=np.inf, penalty=penalty, constraints=qp.SumTo(3))
    assert fit.coef == pytest.approx(1.0 * (GROUPS == 1), abs=1e-6)


def test_a_path_that_never_moves_has_one_fit():
    path = qp.fit_path(regression()[0], np.full(80, 3.0), penalty=qp.GroupLasso(GROUPS))
    assert len(path) == 1
    assert path.at(2.0).intercept == 3
    assert not path.coef.any()


def test_a_linear_term_ends_the_path_and_conflicts_are_named():
    X, y = regression()
    linear = np.r_[np.abs(X[:, 0]).sum(), np.zeros(11)]
    options = {"penalty": qp.GroupLasso(GROUPS), "linear": linear}
    path = qp.fit_path(X, y, **options)
    assert path.lambdas[-1] > 0
    assert_optimal(grouped(X, y, linear=linear), path[-1])
    with pytest.raises(qp.UnboundedError):
        qp.fit(X, y, lam=0.9 * path.lambdas[-1], **options)
    with pytest.raises(qp.InfeasibleError, match="SumTo"):
        qp.fit(X, y, lam=1.0, constraints=[qp.NonNegative(), qp.SumTo(-1)], **options)


@pytest.mark.parametrize(
    "form", [sparse.csc_array, np.asfortranarray, lambda X: X.astype(np.int8), pd.DataFrame]
)
def test_the_form_of_x_changes_nothing(form):
    X, y = regression()
    X, penalty = np.round(3 * X), qp.GroupLasso(GROUPS, standardize=True)
    expected = qp.fit(X / X.std(axis=0), y, 0.33, lam=2.0, penalty=qp.GroupLasso(GROUPS))
    for fit in (
        qp.fit(form(X), y, 0.33, lam=2.0, penalty=penalty),
        qp.fit_path(form(X), y, 0.33, penalty=penalty).at(2.0),
    ):
        assert fit.coef * X.std(axis=0) == pytest.approx(expected.coef, abs=1e-9)


def test_large_problems_take_their_own_equations_and_starts():
    tall = grouped(*regression(n=3000, p=9), lam=40.0)
    assert "subsample" in tall.fit().statistics["starts"]
    y = np.repeat([0.0, 3, 0], 60) + np.random.default_rng(0).normal(size=180)
    series = replace(stacked(grouped(np.eye(180), y, 0.3), "fused"), X=None, intercept=False)
    wide = grouped(*regression(n=30, p=900))
    for problem in tall, series, wide:
        assert_certified(problem, judged(problem, problem.fit()))


def test_raw_powers_are_solved():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (200, 1))
    problem = grouped(x ** np.arange(1, 10), np.sin(x[:, 0]) + rng.normal(size=200), lam=1e-3)
    assert_certified(problem, judged(problem, problem.fit()))


def test_a_free_column_that_separates_some_rows_stays_moderate():
    X, y = regression(n=40, p=6)
    signs = np.where(y > 0, 1.0, -1.0)
    X = np.column_stack([X, (signs > 0) & (np.arange(40) < 12)])
    penalty = qp.GroupLasso([0, 0, 0, 1, 1, 1], on=slice(6))
    path = qp.fit_path(X, signs, qp.PerRow(1.0 * (signs > 0)), penalty=penalty)
    assert np.abs(path.coef).max() < 1e3


@pytest.mark.filterwarnings("ignore:aliased")
def test_a_heavy_trend_never_masks_a_wrong_fit():
    problem = problem_of(KINDS["several_trends"], 43)
    labels, plain = np.arange(problem.dense.shape[1]) // 3, problem.fit()
    norms = np.sqrt(np.bincount(labels, plain.coef**2)).sum()
    with contextlib.suppress(qp.NumericalError):
        fit = replace(problem, penalty=[*problem.penalty, qp.GroupLasso(labels, 1e-3)]).fit()
        assert fit.objective <= (plain.objective + 1e-3 * problem.lam * norms) * (1 + 1e-7)


def test_labels_and_weights_are_matched_by_name():
    X, y = regression(p=4)
    frame = pd.DataFrame(X, columns=list("abcd"))
    expected = qp.fit(X, y, 0.33, lam=4.0, penalty=qp.GroupLasso([1, 0, 1, 2], [3, 1, np.inf]))
    assert expected.coef[3] == 0
    assert expected.coef[0] != 0
    groups = {"d": "z", "c": "y", "b": "x", "a": "y"}
    for penalty in (
        qp.GroupLasso(groups, {"z": np.inf, "y": 1, "x": 3}),
        qp.GroupLasso(pd.Series(groups, dtype="category"), [3, 1, np.inf]),
        [qp.GroupLasso([7, 7], 1, on=["c", "a"]), qp.Lasso([3, np.inf], on=["b", "d"])],
    ):
        assert pickle.loads(pickle.dumps(penalty)) == penalty
        fit = qp.fit(frame, y, 0.33, lam=4.0, penalty=penalty)
        assert fit.coef == pytest.approx(expected.coef, abs=1e-9)


def test_a_formula_has_one_group_a_term():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"z": rng.normal(size=90), "g": np.arange(90) % 4, "h": np.arange(90) % 3})
    data["y"] = data.z + 2 * (data.g == 1) + rng.normal(size=90)
    X = np.column_stack([data.z, *(data.g == k for k in (1, 2, 3)), *(data.h == k for k in (1, 2))])
    labels = [0, 1, 1, 1, 2, 2]
    for weights, plain in (None, None), ({"C(h)": 3, "C(g)": 1, "z": 0}, [0, 1, 3]):
        fit = qp.fit("y ~ z + C(g) + C(h)", data, lam=2.0, penalty=qp.GroupLasso(weights=weights))
        expected = qp.fit(X, data.y, lam=2.0, penalty=qp.GroupLasso(labels, plain))
        assert fit.objective == pytest.approx(expected.objective, rel=1e-10)


def test_free_columns_that_repeat_each_other_are_aliased():
    X, y = regression()
    with pytest.warns(qp.QuantilePathWarning, match="aliased"):
        fit = qp.fit(np.c_[X, X[:, -1]], y, lam=2.0, penalty=qp.GroupLasso(GROUPS[:9], on=slice(9)))
    assert len(fit.aliased) == 1
    assert fit.coef[fit.aliased] == 0


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((None,), ValueError, "unless X is a formula"),
        (([0, 1],), ValueError, "2 labels, but there are 12"),
        (([[0, 1], [2]],), TypeError, "one label for each column"),
        ((3,), TypeError, "one label for each column"),
        (([None] + [0] * 11,), ValueError, "missing label"),
        ((GROUPS, [1, 2]), ValueError, "2 entries, but there are 4 groups"),
        ((GROUPS, -1), ValueError, "must not be negative"),
        ((GROUPS, {0: 1, 7: 1}), ValueError, "labels of weights"),
    ],
)
def test_bad_groups_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        qp.fit(*regression(), lam=1.0, penalty=qp.GroupLasso(*arguments))


@pytest.mark.parametrize(
    "call",
    [
        qp.fit_process,
        qp.fit_nonconvex,
        qp.least_squares.fit_path,
        qp.least_squares.sqrt_lasso,
        lambda X, y, penalty: qp.logistic.fit(X, y > 0, penalty=penalty),
        lambda X, y, penalty: qp.fit_quantiles(X, y, [0.3, 0.6], penalty=penalty),
        lambda X, y, penalty: qp.pivotal_lambda(X, penalty=penalty),
        lambda X, y, penalty: qp.adaptive_weights(qp.fit(X, y), penalty=penalty),
        lambda X, y, penalty: estimators.QuantileRegressor(
            quantile=[0.3, 0.6], penalty=penalty
        ).fit(X, y),
        lambda X, y, penalty: estimators.QuantileRegressorCV(kind="mcp", penalty=penalty).fit(X, y),
    ],
)
def test_other_calls_refuse_it_by_name(call):
    with pytest.raises(ValueError, match="does not take GroupLasso"):
        call(*regression(), penalty=qp.GroupLasso(GROUPS))


def test_results_pickle_and_own_their_data():
    X, y = regression()
    options = {"penalty": qp.GroupLasso(GROUPS)}
    path, fit = qp.fit_path(X, y, 0.33, **options), qp.fit(X, y, 0.33, lam=2.5, **options)
    warm = qp.fit(X, y, 0.33, lam=2.5, warm_start=path[90], **options)
    X[:], y[:] = 0, 0
    copy, fit_copy = pickle.loads(pickle.dumps((path, fit)))
    assert type(copy) is qp.GroupPath
    assert copy.summary() == path.summary()
    for other in path.at(2.5), copy.at(2.5), fit_copy, warm:
        assert other.coef == pytest.approx(fit.coef, abs=1e-9)
        assert other.kkt().groups == pytest.approx(fit.kkt().groups, abs=1e-8)
    assert np.array_equal(copy.select().coef, path.select().coef)
    assert len(copy.to_frame()) == 101
    assert copy.plot().lines
    assert copy.plot_criteria().lines


def test_cross_validation_scores_each_fold_at_the_grid():
    X, y = regression()
    penalty, rows = qp.GroupLasso(GROUPS, standardize=True), np.arange(80)
    folds = [(rows[rows % 3 != k], rows[rows % 3 == k]) for k in range(3)]
    result = qp.cross_validate(X, y, 0.33, cv=folds, penalty=penalty)
    result = pickle.loads(pickle.dumps(result))
    assert np.array_equal(result.lambdas, result.path.lambdas)
    assert result.best.lam == result.lambdas[result.best_index]
    assert result.plot().lines
    losses = []
    for train, test in folds:
        lam = result.best.lam * len(train) / 80
        residuals = y[test] - qp.fit(X[train], y[train], 0.33, lam=lam, penalty=penalty).predict(
            X[test]
        )
        losses.append(np.mean(residuals * (0.33 - (residuals < 0))))
    assert result.mean_loss.min() == pytest.approx(np.mean(losses), rel=1e-8)


def test_many_fits_and_the_estimators_are_single_fits():
    X, y = regression()
    penalty = qp.GroupLasso(GROUPS)
    path = qp.fit_path(X, y, 0.33, penalty=penalty)
    many = qp.fit_many(X, y, 0.33, lam=[0.0, 2.0, np.inf], penalty=penalty)
    assert many.coef == pytest.approx(path.coef_at(many.lam), abs=1e-9)
    chosen = qp.fit_many(X, np.c_[y, y], 0.33, lam="sic", penalty=penalty)
    assert chosen.coef[1] == pytest.approx(path.select("sic").coef, abs=1e-9)
    for model in (
        estimators.QuantileRegressor(alpha=0.02),
        estimators.QuantileRegressorIC(),
        estimators.QuantileRegressorCV(cv=3),
    ):
        model.set_params(quantile=0.33, penalty=penalty).fit(X, y)
        alpha = getattr(model, "alpha_", 0.02)
        assert model.coef_ == pytest.approx(path.at(80 * alpha).coef, abs=1e-9)
