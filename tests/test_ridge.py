"""The check loss under a ridge or an elastic net, against Clarabel and from its own multipliers."""

import pickle
from dataclasses import replace

import clarabel
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.svm import SVC

import quantilepath as qp
from cases import difference_matrix
from quantilepath import _core
from quantilepath import sklearn as estimators
from quantilepath._input.problem import build_problem
from trials.judge import assert_certified, judged, judged_path
from trials.problem import Limit, Problem
from trials.ridges import with_ridge
from trials.schedule import KINDS, problem_of


def regression(seed, n=60, p=8):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    return X, X[:, :3] @ [2.0, -1.0, 0.5] + rng.standard_t(3, n)


def clarabel_optimum(problem, center=0.0):
    """The least objective and its coefficients. Each row's cost is a further unknown."""
    X, D, lam = problem.dense, problem.D, problem.lam
    (n, p), costs = X.shape, len(X) + len(D)
    rows = np.block([[X, np.full((n, 1), 1.0 * problem.intercept)], [D, np.zeros((len(D), 1))]])
    targets = np.r_[problem.y, D @ np.broadcast_to(center, p)]
    upper = np.r_[problem.weights * problem.tau, np.full(len(D), lam)]
    lower = np.r_[problem.weights * (problem.tau - 1), np.full(len(D), -lam)]
    A = [np.hstack([-ends[:, None] * rows, -np.eye(costs)]) for ends in (lower, upper)]
    b = [-lower * targets, -upper * targets]
    for _, C, least, most in problem.limits:
        for sign, limit in (-1, least), (1, most):
            if np.isfinite(limit).all():
                A.append(np.hstack([sign * C, np.zeros((len(C), 1 + costs))]))
                b.append(sign * np.broadcast_to(limit, len(C)))
    curvature = np.r_[lam * np.broadcast_to(problem.ridge, p), np.zeros(1 + costs)]
    linear = np.r_[np.zeros(p) if problem.linear is None else problem.linear, 0, np.ones(costs)]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    A, b = sparse.csc_matrix(np.vstack(A)), np.concatenate(b)
    P, cones = sparse.diags(curvature, format="csc"), [clarabel.NonnegativeConeT(len(b))]
    solution = clarabel.DefaultSolver(P, linear, A, b, cones, settings).solve()
    return solution.obj_val, np.array(solution.x[:p])


def drawn_problem(shape, penalty, seed):
    rng = np.random.default_rng(seed)
    X, y = regression(seed, *((15, 40) if shape == "wide" else (50, 7)))
    (n, p), identity = X.shape, np.eye(X.shape[1])
    if shape in ("tied", "sparse"):
        X, y = np.round(X * 0.7), np.round(y / 2)
    shares = rng.choice([0.0, 0.5, 2.0], p) + (np.arange(p) == 0)
    term, D, ridge = {
        "ridge": (qp.Ridge(), identity[:0], 1.0),
        "net": (qp.ElasticNet(0.3), 0.3 * identity, 0.7),
        "partial": ([qp.Lasso(), qp.Ridge(shares)], identity, shares),
        "fused": ([qp.Fused(), qp.Ridge(0.5)], difference_matrix(p), 0.5),
    }[penalty]
    problem = Problem(X, X, y, rng.choice([0.5, 0.2]), 1.0, term, D, ridge=ridge)
    simplex = [Limit(qp.SumTo(1), np.ones((1, p)), 1.0, 1.0), Limit(qp.NonNegative(), identity)]
    changes = {
        "sparse": {"X": sparse.csr_array(X), "intercept": False},
        "weighted": {"sample_weight": rng.choice([0, 0.5, 1, 3], n)},
        "simplex": {"limits": simplex},
        "monotone": {"limits": [Limit(qp.Monotone(), difference_matrix(p))]},
        "linear": {"linear": rng.normal(size=p)},
        "hinge": {"y": np.sign(y), "tau": 1.0 * (y > 0)},
    }
    return replace(problem, **changes.get(shape, {}))


@pytest.mark.parametrize("penalty", ["ridge", "net", "partial", "fused"])
@pytest.mark.parametrize(
    "shape",
    ["tall", "wide", "tied", "sparse", "weighted", "simplex", "monotone", "linear", "hinge"],
)
def test_fits_and_paths_agree_with_clarabel(shape, penalty):
    problem = drawn_problem(shape, penalty, seed=len(shape + penalty))
    path = judged_path(problem, problem.path())
    for lam in 0.03, 0.9, 11.0:
        at_lam = replace(problem, lam=lam)
        objective, coef = clarabel_optimum(at_lam)
        for fit in path.at(lam), at_lam.fit():
            judged(at_lam, fit)
            assert fit.objective == pytest.approx(objective, rel=1e-8)
            if penalty != "partial":
                np.testing.assert_allclose(fit.coef, coef, atol=1e-4)
            if shape != "linear":
                assert_certified(at_lam, fit)


def test_a_centred_lasso_stacks_with_a_ridge():
    X, y = regression(0)
    center = np.linspace(-0.3, 0.4, 8)
    penalty = [qp.Lasso(0.7, center=center), qp.Ridge(0.1)]
    problem = Problem(X, X, y, 0.5, 9.0, penalty, 0.7 * np.eye(8), ridge=0.1)
    for fit in problem.fit(), problem.path().at(9.0):
        assert fit.objective == pytest.approx(clarabel_optimum(problem, center)[0], rel=1e-8)
        assert list(fit.zero_penalty_rows) == list(np.flatnonzero(fit.coef == center)) != []


@pytest.mark.parametrize(
    ("n", "p", "is_tied"), [(900, 12, False), (40, 700, False), (700, 6, True)]
)
def test_rows_and_columns_that_are_not_watched_are_right_too(n, p, is_tied):
    X, y = regression(1, n, p)
    y = 1.0 * (y > 0) if is_tied else y
    problem = Problem(X, X, y, 0.4, 1.0, qp.ElasticNet(), np.eye(p) / 2, ridge=0.5)
    path = judged_path(problem, problem.path())
    assert path.statistics["precisions"] == ("double",)
    for lam in (path.lambdas[:-1] + path.lambdas[1:])[:: len(path) // 25] / 2:
        assert_certified(problem, judged(problem, path.at(lam)))


@pytest.mark.parametrize(
    ("lam", "start"), [(0.0, "linear"), (20.0, "linear"), (900.0, "subsample")]
)
def test_a_tall_fit_starts_from_a_like_problem(lam, start):
    X, y = regression(2, 5000, 4)
    problem = Problem(X, X, y, 0.3, lam, qp.Ridge(), np.eye(4)[:0], ridge=1.0)
    fit = judged(problem, problem.fit())
    assert_certified(problem, fit)
    assert fit.statistics["starts"] == ("cold", start)
    assert fit.pivots < 1000
    assert problem.fit(warm_start=fit).pivots <= (0 if lam else fit.pivots)


@pytest.mark.parametrize("penalty", [qp.Ridge(), qp.ElasticNet(0.8)])
def test_twin_columns_get_equal_coefficients(penalty):
    X, y = regression(3)
    X = np.column_stack([X, X[:, 0], -X[:, 1]])
    path = qp.fit_path(X, y, 0.3, penalty=penalty)
    fits = [qp.fit(X, y, 0.3, lam=lam, penalty=penalty).coef for lam in (0.0, 2.0)]
    coef = np.vstack([path.coef, fits])
    np.testing.assert_allclose(coef[:, 8:], coef[:, :2] * [1, -1], rtol=1e-9, atol=0)
    assert len(path.aliased) == 0


def test_the_path_is_linear_in_the_reciprocal_of_lambda_and_bends_at_each_knot():
    X, y = regression(4, 41)
    path = qp.fit_path(X, y, penalty=qp.ElasticNet())
    t = 1 / path.lambdas[:-1]
    slopes = np.diff(path.coef[:-1], axis=0) / np.diff(t)[:, None]
    assert np.all(np.abs(np.diff(slopes, axis=0)).max(axis=1) > 1e-8)
    for k in range(0, len(t) - 1, 5):
        fit = qp.fit(X, y, lam=2 / (t[k] + t[k + 1]), penalty=qp.ElasticNet())
        np.testing.assert_allclose(fit.coef, path.coef[k : k + 2].mean(axis=0), atol=1e-10)
        assert fit.df == path.df[k + 1] == len(fit.interpolated)
        assert list(fit.zero_penalty_rows) == list(np.flatnonzero(path.at(fit.lam).coef == 0))


def test_df_is_the_divergence_of_the_fit():
    X, y = regression(5, 31, 5)

    def fitted(y):
        return qp.fit(X, y, lam=3.0, penalty=qp.ElasticNet()).predict(X)

    divergence = sum((fitted(y + 1e-7 * e) - fitted(y)) @ e for e in np.eye(31)) / 1e-7
    assert qp.fit(X, y, lam=3.0, penalty=qp.ElasticNet()).df == pytest.approx(divergence, abs=1e-4)


def test_the_ends_of_a_path():
    X, y = regression(6, 21, 50)
    path = qp.fit_path(X, y, penalty=qp.Ridge())
    for top in path.at(np.inf), qp.fit(X, y, lam=np.inf, penalty=qp.Ridge()):
        assert not top.coef.any()
        assert top.intercept == pytest.approx(np.median(y))
        assert top.objective == pytest.approx(np.abs(y - np.median(y)).sum() / 2)
        assert top.kkt().gap < 1e-9
    shortest = np.linalg.pinv(X - X.mean(axis=0)) @ y
    for end in path[-1], qp.fit(X, y, penalty=qp.Ridge()):
        np.testing.assert_allclose(end.coef, shortest, atol=1e-10)
        assert end.kkt().gap < 1e-9


@pytest.mark.parametrize(
    "ends",
    [
        {"lambda_max": 7.0, "lambda_min": 0.5},
        {"lambda_max": 2.0, "lambda_min": 2.0},
        {"lambda_max": 0.0},
        {"lambda_min": 1e9},
        {"lambda_min_ratio": 0.1},
        {"lambda_min_ratio": 1.0},
        {"max_df": 4},
    ],
)
@pytest.mark.parametrize("penalty", [qp.Ridge(), qp.ElasticNet()])
def test_a_part_of_a_path_is_that_of_the_whole(ends, penalty):
    X, y = regression(7)
    whole, part = (qp.fit_path(X, y, penalty=penalty, **options) for options in ({}, ends))
    last = max(ends.get("lambda_min", 0), ends.get("lambda_min_ratio", 0) * whole.lambdas[0])
    if "max_df" in ends:
        last = whole.lambdas[np.argmax(whole.df > 4) - 1]
    assert part.lambdas[-1] == pytest.approx(last, rel=1e-12)
    lams = np.r_[part.lambda_max, part.lambdas]
    np.testing.assert_allclose(part.coef_at(lams), whole.coef_at(lams), rtol=1e-8, atol=1e-14)


def test_heavy_rows_do_not_mask_the_loss():
    problem, rng = (
        problem_of(KINDS["nearly_tied_trend"], 700670),
        np.random.default_rng([700670, 2]),
    )
    rng.random()  # the campaign's draw of a call
    problem = with_ridge(problem, rng)
    path = problem.path()
    for lam in path.lambdas[:12]:
        assert replace(problem, lam=lam).fit().objective == pytest.approx(path.at(lam).objective)


def test_a_linear_term_can_leave_no_minimum():
    X, y = regression(8)
    linear = 200.0 * (np.arange(8) == 0)
    with pytest.raises(qp.UnboundedError):
        qp.fit(X, y, penalty=qp.Ridge(), linear=linear)
    with pytest.raises(qp.UnboundedError):
        qp.fit_path(X, y, penalty=qp.Ridge(on=[1]), linear=linear)
    for penalty, share in (qp.Ridge(), 0.01), ([qp.Lasso(), qp.Ridge(on=[1])], 1.001):
        path = qp.fit_path(X, y, penalty=penalty, linear=linear)
        lam = share * path.lambdas[-1]
        fit = qp.fit(X, y, lam=lam, penalty=penalty, linear=linear)
        assert path.at(lam).objective == pytest.approx(fit.objective, rel=1e-8)
    with pytest.raises(qp.UnboundedError):
        qp.fit(X, y, lam=0.999 * path.lambdas[-1], penalty=penalty, linear=linear)


def test_conflicts_and_aliased_columns_are_reported():
    X, y = regression(9)
    with pytest.raises(qp.InfeasibleError):
        qp.fit_path(X, y, penalty=qp.Ridge(), constraints=[qp.NonNegative(), qp.SumTo(-1)])
    X[:, 7] = X[:, 6]
    for call in qp.fit, qp.fit_path:
        with pytest.warns(qp.QuantilePathWarning, match="aliased"):
            assert list(call(X, y, penalty=qp.Ridge(on=slice(0, 6))).aliased) == [7]


def test_the_hinge_loss_gives_the_usual_support_vector_machine():
    X, y = regression(10, 120)
    labels = np.sign(y)
    fit = qp.fit_path(X, labels, qp.PerRow(labels > 0), penalty=qp.Ridge()).at(2.0)
    machine = SVC(C=1 / 2.0, kernel="linear", tol=1e-10).fit(X, labels)
    np.testing.assert_allclose(fit.coef, machine.coef_[0], atol=1e-5)
    assert list(np.flatnonzero(fit.kkt().observation)) == sorted(machine.support_)


def test_the_named_penalties_mean_what_they_say():
    X, y = regression(11)
    X *= np.geomspace(0.01, 100, 8)
    weights = np.linspace(0.5, 2, 60)
    scales = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal())

    def coef(X, penalty):
        return qp.fit(X, y, lam=4.0, penalty=penalty, sample_weight=weights).coef

    expected = coef(X / scales, [qp.Lasso(0.25), qp.Ridge(0.5), qp.Ridge(0.25)]) / scales
    np.testing.assert_allclose(coef(X, qp.ElasticNet(0.25, standardize=True)), expected, rtol=1e-9)
    np.testing.assert_array_equal(coef(X, qp.ElasticNet(1.0)), coef(X, None))
    held = coef(X, qp.Ridge([np.inf] + [1] * 7))
    np.testing.assert_allclose(held, np.r_[0, coef(X[:, 1:], qp.Ridge())], rtol=1e-9)
    with pytest.raises(ValueError, match="l1_ratio"):
        qp.ElasticNet(1.5)
    with pytest.raises(ValueError, match="negative"):
        qp.Ridge(-1)


def test_narrow_types_and_formulas_give_the_same_path():
    X, y = regression(12, p=3)
    X = np.round(10 * X)
    expected = qp.fit_path(X, y, penalty=qp.ElasticNet(on=[0, 2]))
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    for path in (
        qp.fit_path(X.astype(np.int8), y, penalty=qp.ElasticNet(on=[0, 2])),
        qp.fit_path("y ~ a + b + c", frame, penalty=qp.ElasticNet(on=["a", "c"])),
    ):
        np.testing.assert_allclose(path.coef, expected.coef, rtol=1e-10)


@pytest.mark.parametrize("precision", ["double-double", "quad-double"])
def test_the_wider_precisions_give_the_same_knots(precision):
    X, y = regression(13, 31, 5)
    arrays = build_problem(X, y, 0.3, qp.ElasticNet(), (), None, True, takes=(qp.Ridge,)).arrays
    (knots, _), (wide, _) = (
        _core.fit_ridge_path(arrays, np.inf, 0, 0, np.inf, None, name) for name in (None, precision)
    )
    assert wide["statistics"]["precisions"] == (precision,)
    np.testing.assert_allclose(wide["lambdas"], knots["lambdas"], rtol=1e-9)
    np.testing.assert_allclose(wide["loss"], knots["loss"], rtol=1e-12)


def test_cross_validation_scores_each_fold_at_each_lambda():
    X, y = regression(14)
    penalty = qp.ElasticNet(standardize=True)
    folds = [(np.flatnonzero(np.arange(60) % 3 != k), np.arange(k, 60, 3)) for k in range(3)]
    result = qp.cross_validate(X, y, 0.27, cv=folds, penalty=penalty)
    assert result.best.lam == result.lambdas[result.mean_loss.argmin()] <= result.one_se.lam
    for step in 0, result.best_index, len(result.lambdas) - 2:
        losses = []
        for train, test in folds:
            lam = result.lambdas[step] * 2 / 3
            errors = y[test] - qp.fit(X[train], y[train], 0.27, lam=lam, penalty=penalty).predict(
                X[test]
            )
            losses.append(np.maximum(0.27 * errors, -0.73 * errors).mean())
        assert result.mean_loss[step] == pytest.approx(np.mean(losses), rel=1e-9)


def test_results_pickle_and_outlive_the_data():
    X, y = regression(15)
    result = qp.cross_validate(X, y, penalty=qp.ElasticNet())
    path, expected = result.path, result.path.select()
    X[:] = 0
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(copy.path.select().coef, expected.coef)
    assert pickle.loads(pickle.dumps(path[3])).kkt().gap < 1e-12
    assert "ElasticNet()" in copy.path.summary()
    assert len(copy.path.to_frame(coef=True)) == len(path)
    for draw in path.plot, path.plot_criteria, result.plot:
        assert draw(pytest.importorskip("matplotlib.figure").Figure().subplots()).lines


@pytest.mark.parametrize("lam", [2.0, "sic"])
@pytest.mark.parametrize("has_windows", [False, True])
def test_many_fits_are_those_of_a_loop(lam, has_windows):
    X, y = regression(16, 301, 4)
    Y = np.column_stack([y, y**2, -y])
    weights = 1.0 * (np.arange(301)[:, None] >= [0, 10, 20]) if has_windows else np.ones((301, 3))
    options = {"penalty": qp.ElasticNet(standardize=lam == "sic")}
    fits = qp.fit_many(X, Y, lam=lam, sample_weight=weights if has_windows else None, **options)
    for k in range(3):
        fit = qp.fit(X, Y[:, k], lam=fits.lam[k], sample_weight=weights[:, k], **options)
        np.testing.assert_allclose(fits.coef[k], fit.coef, atol=1e-8)


def test_the_estimators_take_a_ridge():
    X, y = regression(17)
    penalty = qp.ElasticNet()
    for model in (
        estimators.QuantileRegressor(alpha=0.05, penalty=penalty),
        estimators.QuantileRegressorIC(penalty=penalty),
        estimators.QuantileRegressorCV(penalty=penalty),
    ):
        model.set_params(penalty__l1_ratio=0.2).fit(X, y)
        lam = 60 * getattr(model, "alpha_", 0.05)
        expected = qp.fit(X, y, lam=lam, penalty=qp.ElasticNet(0.2))
        np.testing.assert_allclose(model.coef_, expected.coef, atol=1e-8)


@pytest.mark.parametrize("penalty", [qp.ElasticNet(), [qp.Lasso(), qp.Ridge()]])
@pytest.mark.parametrize(
    "call",
    [
        lambda X, y, **o: qp.fit_process(X, y, 1.0, **o),
        lambda X, y, **o: qp.fit_quantiles(X, y, [0.2, 0.8], 1.0, **o),
        lambda X, y, **o: qp.fit_nonconvex(X, y, lam=1.0, **o),
        lambda X, y, **o: qp.pivotal_lambda(X, **o),
        lambda X, y, **o: qp.least_squares.sqrt_lasso(X, y, 1.0, **o),
        lambda X, y, **o: estimators.QuantileRegressor(quantile=[0.2, 0.8], **o).fit(X, y),
        lambda X, y, **o: estimators.QuantileRegressorCV(kind="scad", **o).fit(X, y),
    ],
)
def test_other_calls_refuse_a_ridge_by_name(call, penalty):
    with pytest.raises(ValueError, match=r"does not take (Ridge|ElasticNet)"):
        call(*regression(18), penalty=penalty)
