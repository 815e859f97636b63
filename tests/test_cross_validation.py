from functools import partial

import numpy as np
import pandas
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, TimeSeriesSplit

import quantilepath as qp
from cases import regression
from checks import assert_same_path, close
from oracle import Case, optimum

X, y = regression(60, 6)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, 60)
GROUPS = np.arange(60) // 5


def mean_loss(residuals, tau, weights=None):
    return np.average(np.maximum(tau * residuals, (tau - 1) * residuals), weights=weights)


def some_steps(result):
    lambdas = result.lambdas
    inside = np.r_[2 * lambdas[0], (lambdas[1:] + lambdas[:-1]) / 2]
    return [(k, inside[k]) for k in np.linspace(0, len(lambdas) - 1, 9).astype(int)]


def assert_same_curve(result, expected):
    for name in ("lambdas", "mean_loss", "std_error"):
        assert_allclose(getattr(result, name), getattr(expected, name), rtol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"penalty": qp.Lasso(standardize=True)},
        {"penalty": qp.Fused(0.5), "constraints": qp.Bounds(-0.5, 1), "fit_intercept": False},
    ],
)
@pytest.mark.parametrize("cv", [KFold(4), TimeSeriesSplit(3), GroupKFold(3)])
def test_curve_is_that_of_refitting_each_fold(cv, options):
    groups = GROUPS if isinstance(cv, GroupKFold) else None
    result = qp.cross_validate(X, y, 0.3, cv=cv, groups=groups, sample_weight=WEIGHTS, **options)
    assert np.all(np.diff(result.lambdas) < 0)
    for step, lam in some_steps(result):
        losses = []
        for train, test in cv.split(X, y, groups):
            weights = WEIGHTS[train]
            scaled = lam * weights.sum() / WEIGHTS.sum()
            fit = qp.fit(X[train], y[train], 0.3, lam=scaled, sample_weight=weights, **options)
            if not options:
                assert fit.objective == close(
                    optimum(Case(X[train], y[train], 0.3, weights=weights), scaled)
                )
            losses.append(mean_loss(y[test] - fit.predict(X[test]), 0.3, WEIGHTS[test]))
        assert result.mean_loss[step] == close(np.mean(losses))
        assert result.std_error[step] == close(np.std(losses, ddof=1) / np.sqrt(len(losses)))


def test_chosen_fits():
    result = qp.cross_validate(X, y)
    best = np.argmin(result.mean_loss)
    one_se = np.flatnonzero(result.mean_loss <= result.mean_loss[best] + result.std_error[best])[0]
    for fit, step in ((result.best, best), (result.one_se, one_se)):
        assert result.lambdas[step] < fit.lam < result.lambdas[step - 1]
        assert fit.objective == close(optimum(Case(X, y), fit.lam))
    assert "coef" not in vars(result.path)
    assert_same_path(result.path, qp.fit_path(X, y))
    assert len(result.to_frame()) == len(result.lambdas)
    assert f"{result.best.lam:.6g}" in result.summary()


def test_identity_design_interleaves():
    series = np.sin(np.arange(60) / 6) + 0.2 * y
    result = qp.cross_validate(None, series, 0.4, cv=3, penalty=qp.Trend(), lambda_min=0)
    for step, lam in some_steps(result):
        losses = []
        for held in np.arange(60) % 3 == np.arange(3)[:, None]:
            path = qp.fit_path(None, series, 0.4, penalty=qp.Trend(), sample_weight=~held)
            losses.append(mean_loss((series - path.at(lam * 2 / 3).coef)[held], 0.4))
        assert result.mean_loss[step] == close(np.mean(losses))


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": qp.Trend(0)},
        {"penalty": qp.Trend(1), "tau": qp.PerRow(np.linspace(0.2, 0.8, 1100))},
        {"penalty": qp.Trend(1), "constraints": qp.Monotone()},
        {"penalty": qp.Trend(2, np.cumsum(np.random.default_rng(1).exponential(size=1100)))},
        {"penalty": qp.Trend(3), "sample_weight": np.arange(1100) % 7},
        {"penalty": qp.Fused(0.1)},
        {"penalty": qp.Trend(1), "constraints": qp.SumTo(1000), "lambda_min": 300},
    ],
)
@pytest.mark.parametrize("step", [0.0, 0.5])
def test_the_held_out_loss_of_a_long_series_is_that_of_its_rebuilt_segments(options, step):
    rng = np.random.default_rng(3)
    series = 40 + np.linspace(-1, 2, 1100) ** 3 + rng.standard_t(3, 1100)
    series = step * (series // step) if step else series
    options = {"tau": 0.3, "lambda_min": 2, "sample_weight": np.ones(1100)} | options
    weights, held = options["sample_weight"], rng.random(1100) < 0.3
    result = qp.cross_validate(None, series, cv=[(~held, held)], **options)
    share = weights[~held].sum() / weights.sum()
    options |= {"sample_weight": weights * ~held, "lambda_min": share * options["lambda_min"]}
    path = qp.fit_path(None, series, **options)
    residuals = series - path.coef
    tau = np.linspace(0.2, 0.8, 1100) if isinstance(options["tau"], qp.PerRow) else 0.3
    losses = (residuals * (tau - (residuals < 0))) @ (weights * held) / weights[held].sum()
    assert result.mean_loss == close(losses)


@pytest.mark.parametrize("seed", range(4))
def test_default_range_is_the_top_of_the_whole_curve(seed):
    wide, _ = regression(120, 200, seed)
    response = 2 * wide[:, 0] + np.random.default_rng(seed + 9).normal(size=120)
    short, whole = (qp.cross_validate(wide, response, lambda_min=end) for end in (None, 0))
    assert short.path.lambdas[-1] == short.lambdas[-1] >= whole.lambdas[-1] == 0
    for step, lam in some_steps(short):
        assert short.mean_loss[step] == close(whole.mean_loss[np.sum(whole.lambdas > lam)])
    assert_allclose(short.best.coef, whole.best.coef, atol=1e-9)


def test_range_follows_the_path():
    result = qp.cross_validate(X, y, lambda_max=5.0, lambda_min=1.0)
    assert 5 >= result.lambdas[0] > result.lambdas[-1] == 1
    assert qp.cross_validate(X, y, max_df=3).path.df.max() == 3


def test_forms_of_input_agree():
    run = partial(qp.cross_validate, tau=0.37)  # a level at which every optimum is unique
    expected = run(X, y)
    assert_same_curve(run(sparse.csc_array(X), list(y)), expected)
    assert_same_curve(run(pd.DataFrame(X), pd.Series(y)), expected)
    assert_same_curve(run(np.r_[X, X], np.r_[y, -y], sample_weight=np.arange(120) < 60), expected)
    assert run(X, y, random_state=1).best.lam != expected.best.lam


def test_numbered_folds_keep_groups_together():
    labels = np.array(list("abc"))[GROUPS % 3]
    masks = [(labels != label, labels == label) for label in "abc"]
    assert_same_curve(
        qp.cross_validate(X, y, cv=3, groups=labels), qp.cross_validate(X, y, cv=iter(masks))
    )


def test_single_fold_has_no_standard_error():
    result = qp.cross_validate(X, y, cv=[(range(40), range(40, 60))])
    assert np.isnan(result.std_error).all()
    assert_array_equal(result.one_se.coef, result.best.coef)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be at least 2"),
        ({"cv": 61}, "only 60 rows"),
        ({"cv": 2.5}, "cv must be a number of folds"),
        ({"cv": []}, "no folds"),
        ({"cv": [1, 2]}, "pairs"),
        ({"cv": [([0, 1], [])]}, "no held-out rows"),
        ({"cv": [([0, 1], [60])]}, "does not fit the 60 rows"),
        ({"groups": GROUPS % 2}, "only 2 groups"),
        ({"groups": GROUPS[1:]}, "groups must hold 60"),
        ({"groups": np.where(GROUPS, GROUPS, np.nan)}, "missing labels"),
        ({"sample_weight": -WEIGHTS}, "sample_weight"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        qp.cross_validate(X, y, **options)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_long_curve_is_the_loss_of_every_prediction(form):
    X, y = regression(3000, 6)
    X[:, 1] *= 1e4 * (X[:, 0] > 1)
    train, test = np.arange(2000), np.arange(2000, 3000)
    tau = 0.3001  # the intercept is unique only if tau times the number of rows is not whole
    result = qp.cross_validate(form(X), y, tau, cv=[(train, test)], lambda_min=0)
    inside = np.r_[2 * result.lambdas[0], (result.lambdas[1:] + result.lambdas[:-1]) / 2]
    residuals = y[test, None] - qp.fit_path(X[train], y[train], tau).predict(X[test], inside / 1.5)
    assert len(inside) > 1000
    assert_allclose(result.mean_loss, [mean_loss(column, tau) for column in residuals.T], rtol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_segments_that_fit_an_outlier_leave_the_others_exact(seed):
    X, y = regression(30, 18, seed)
    y[:2] = 1e12
    train, test = np.arange(20), np.arange(20, 30)
    result = qp.cross_validate(X, y, cv=[(train, test)], lambda_min=0)
    inside = np.r_[2 * result.lambdas[0], (result.lambdas[1:] + result.lambdas[:-1]) / 2]
    residuals = y[test, None] - qp.fit_path(X[train], y[train]).predict(X[test], inside / 1.5)
    assert_allclose(result.mean_loss, [mean_loss(column, 0.5) for column in residuals.T], rtol=1e-9)


def test_a_wide_curve_is_the_loss_of_every_prediction():
    X, y = regression(61, 900)
    train, test = np.arange(41), np.arange(41, 61)
    result = qp.cross_validate(X, y, cv=[(train, test)], lambda_min=0)
    inside = np.r_[2 * result.lambdas[0], (result.lambdas[1:] + result.lambdas[:-1]) / 2]
    residuals = y[test, None] - qp.fit_path(X[train], y[train]).predict(X[test], inside * 41 / 61)
    assert_allclose(result.mean_loss, [mean_loss(column, 0.5) for column in residuals.T])


def test_the_folds_share_one_design_unless_the_penalty_is_standardised(monkeypatch):
    designs = []

    def noting(solve, problem, *arguments, **options):
        designs.extend(problem[15:])
        return solve(problem, *arguments, **options)

    for name in ("fit_path", "fit_fold_path"):
        monkeypatch.setattr(qp._core, name, partial(noting, getattr(qp._core, name)))
    qp.cross_validate(X, y, penalty=qp.Fused(), lambda_min=0)
    assert designs == 6 * designs[:1] != []
    designs.clear()
    qp.cross_validate(X, y, penalty=qp.Lasso(standardize=True), lambda_min=0)
    assert len(designs) == 1


@pytest.mark.parametrize("kind", ["number", "splitter", "pairs"])
def test_folds_of_a_formula_count_the_rows_as_given(kind):
    X, y = regression(45, 2)
    data = pandas.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y, "g": np.arange(45) % 3})
    data.loc[[0, 7, 44], "a"] = np.nan
    complete = data.dropna()

    def options(frame, groups):
        pairs = [(np.flatnonzero(frame.g != k), frame.g == k) for k in range(3)]
        cv = {"number": 3, "splitter": LeaveOneGroupOut(), "pairs": pairs}[kind]
        return {"tau": 0.31, "cv": cv, "groups": None if kind == "pairs" else groups}

    found = qp.cross_validate("y ~ a + b", data, **options(data, "g"))
    expected = qp.cross_validate(complete[["a", "b"]], complete.y, **options(complete, complete.g))
    assert_allclose(found.mean_loss, expected.mean_loss)
