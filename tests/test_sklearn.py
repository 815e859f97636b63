import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.metrics import d2_pinball_score, make_scorer, mean_pinball_loss
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import quantilepath as qp
from benchmarks import estimators, jobs, problems
from cases import regression
from checks import close
from quantilepath.sklearn import QuantileRegressor, QuantileRegressorCV, QuantileRegressorIC

X, y = regression(121, 6)
NAMES = list("abcdef")
WEIGHTS = np.random.default_rng(1).uniform(0.1, 3, len(y))
ESTIMATORS = [QuantileRegressor(alpha=0.01), QuantileRegressorIC(), QuantileRegressorCV()]


@pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")
@parametrize_with_checks([type(estimator)() for estimator in ESTIMATORS])
def test_conventions(estimator, check):
    check(estimator)


def test_defaults_are_those_of_scikit_learn():
    theirs = linear_model.QuantileRegressor().get_params()
    added = {"penalty": None, "constraints": (), "warm_start": False}
    assert QuantileRegressor().get_params() == theirs | added


@pytest.mark.parametrize("weights", [None, WEIGHTS, 2.5])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("alpha", [0, 0.05, 1.0])
def test_answers_are_those_of_scikit_learn(alpha, fit_intercept, weights):
    parameters = {"quantile": 0.3, "alpha": alpha, "fit_intercept": fit_intercept}
    ours = QuantileRegressor(**parameters).fit(X, y, weights)
    theirs = linear_model.QuantileRegressor(**parameters).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    assert ours.intercept_ == close(theirs.intercept_)
    assert ours.score(X, y) == close(theirs.score(X, y))
    assert vars(ours).keys() >= vars(theirs).keys()
    assert ours.n_iter_ >= np.count_nonzero(ours.coef_)


def test_benchmark_peer_reaches_our_objective(monkeypatch):
    monkeypatch.setattr(jobs, "REPEAT_SECONDS", 1e-9)
    job = estimators.estimator_job(problems.regression(np.random.default_rng(0), 40, 5), 0.01)
    assert job.objectives(estimators.scikit_learn(job)) == close(job.objectives(job.measure()))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_terms_name_their_columns_in_a_pipeline(estimator, library):
    frame = {"pandas": pd, "polars": pl}[library].DataFrame(dict(zip(NAMES, X.T, strict=True)))
    model = clone(estimator).set_params(constraints=qp.Bounds(-0.25, 0.25, on=["a", "b"]))
    make_pipeline(StandardScaler().set_output(transform=library), model).fit(frame, y)
    assert model.coef_[:2].tolist() == [0.25, -0.25]
    assert model.feature_names_in_.tolist() == NAMES


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_sparse_equals_dense(estimator):
    thinned = np.where(np.abs(X) > 1, X, 0)
    expected = clone(estimator).fit(thinned, y).predict(thinned)
    matrix = sparse.csc_array(thinned)
    assert_allclose(clone(estimator).fit(matrix, y).predict(matrix), expected)


def test_grid_search_over_penalties():
    grid = {"alpha": [0.01, 10.0], "penalty": [qp.Lasso(), qp.Fused()]}
    scorer = make_scorer(mean_pinball_loss, greater_is_better=False)
    search = GridSearchCV(QuantileRegressor(), grid, scoring=scorer).fit(X, y)
    assert search.best_params_["alpha"] == 0.01
    expected = qp.fit(X, y, lam=0.01 * len(y), penalty=search.best_params_["penalty"])
    assert_array_equal(search.best_estimator_.coef_, expected.coef)


@pytest.mark.parametrize("weights", [None, WEIGHTS / WEIGHTS.sum()])
@pytest.mark.parametrize("criterion", ["sic", "gacv", lambda path: np.abs(path.df - 2)])
def test_criterion_chooses_as_the_path_does(criterion, weights):
    model = QuantileRegressorIC(quantile=0.4, criterion=criterion).fit(X, y, weights)
    path = qp.fit_path(X, y, 0.4, sample_weight=weights)
    assert_array_equal(model.coef_, path.select(criterion).coef)
    assert_allclose(model.criterion_, path.scores(criterion))
    refitted = QuantileRegressor(quantile=0.4, alpha=model.alpha_).fit(X, y, weights)
    assert_allclose(refitted.coef_, model.coef_)


def test_criterion_counts_weights_as_repeats():
    repeats = np.resize([0, 1, 4, 2], len(y))
    weighted = QuantileRegressorIC().fit(X, y, repeats)
    repeated = QuantileRegressorIC().fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(weighted.alphas_, repeated.alphas_)
    assert_allclose(weighted.criterion_, repeated.criterion_)


@pytest.mark.parametrize("choice", ["best", "one_se"])
def test_cross_validation_chooses_as_the_function_does(choice):
    groups, folds = np.arange(len(y)) // 10, GroupKFold(3)
    model = QuantileRegressorCV(quantile=0.4, cv=folds, one_se=choice == "one_se")
    model.fit(X, y, WEIGHTS, groups)
    curve = qp.cross_validate(X, y, 0.4, cv=folds, groups=groups, sample_weight=WEIGHTS)
    assert_array_equal(model.coef_, getattr(curve, choice).coef)
    assert_array_equal(model.mean_loss_, curve.mean_loss)
    assert model.alpha_ * WEIGHTS.sum() == close(getattr(curve, choice).lam)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (QuantileRegressor(quantile=1), "quantile"),
        (QuantileRegressor(quantile=[0.2, 0.2]), "quantile must hold one or more distinct"),
        (QuantileRegressorCV(quantile=[0.2, 1]), "quantile must lie"),
        (QuantileRegressor(quantile=[0.2, 0.4], alpha=np.inf), "alpha must be finite"),
        (QuantileRegressor(alpha=-1), "alpha"),
        (QuantileRegressor(alpha=np.nan), "alpha"),
        (QuantileRegressor(solver="newton"), "solver"),
        (QuantileRegressor(solver="interior-point"), "interior-point"),
        (QuantileRegressorIC(criterion="cp"), "criterion"),
        (QuantileRegressorIC(alpha_min_ratio=2), "alpha_min_ratio"),
    ],
)
def test_bad_parameters_are_named(estimator, name):
    with pytest.raises(ValueError, match=name):
        estimator.fit(X, y)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_pickles_are_plain_versioned_and_hold_no_rows(estimator):
    model = clone(estimator).fit(X, y)
    stored, state = pickle.dumps(model), model.__getstate__()
    assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))
    assert not any(value.tobytes() in stored for value in X[0])
    assert {type(value).__module__ for value in state.values()} <= {"builtins", "numpy"}
    with pytest.raises(ValueError, match="stored in format 2"):
        clone(estimator).__setstate__(state | {"format": 2})


LEVELS = [0.55, 0.1, 0.5, 0.45, 0.9]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("response", [y, np.random.default_rng(2).normal(size=len(y))])
def test_a_list_of_quantiles_is_fitted_jointly(estimator, response):
    model = clone(estimator).set_params(quantile=LEVELS).fit(X, response, WEIGHTS)
    singles = [clone(estimator).set_params(quantile=t).fit(X, response, WEIGHTS) for t in LEVELS]
    alphas = np.array([getattr(single, "alpha_", 0.01) for single in singles])
    assert_allclose(getattr(model, "alpha_", alphas), alphas)
    lams = alphas * WEIGHTS.sum()
    fitted = X @ model.coef_.T + model.intercept_
    assert np.diff(fitted[:, np.argsort(LEVELS)]).min() > -1e-10
    residuals = response[:, None] - fitted
    loss = WEIGHTS @ (residuals * (np.array(LEVELS) - (residuals < 0)))
    expected = qp.fit_quantiles(X, response, LEVELS, lams, sample_weight=WEIGHTS)
    assert loss.sum() + lams @ np.abs(model.coef_).sum(axis=1) == close(expected.objective)

    far = pickle.loads(pickle.dumps(model)).predict(100 * X)
    assert far.shape == (len(y), 5)
    assert np.diff(far[:, np.argsort(LEVELS)]).min() >= 0
    scores = [d2_pinball_score(response, fitted[:, k], alpha=t) for k, t in enumerate(LEVELS)]
    assert model.score(X, response) == close(np.mean(scores))


def test_levels_share_folds_that_can_be_read_only_once():
    folds = GroupKFold(3).split(X, y, np.arange(len(y)) // 10)
    model = QuantileRegressorCV(quantile=(0.7, 0.3), kind="scad", cv=folds).fit(X, y)
    assert model.coef_.shape == (2, 6)
    assert len(model.mean_loss_) == 2
    assert np.diff(model.predict(100 * X)).max() <= 0


def test_a_list_of_one_quantile_keeps_its_axis():
    assert QuantileRegressor(quantile=[0.3]).fit(X, y).predict(X).shape == (len(y), 1)


@pytest.mark.parametrize("quantile", [0.3, [0.1, 0.9]])
def test_a_warm_start_saves_pivots_and_changes_nothing(quantile):
    cold = QuantileRegressor(quantile=quantile, alpha=0.011).fit(X, y)
    warm = QuantileRegressor(quantile=quantile, alpha=0.01, warm_start=True).fit(X[:, :3], y)
    warm.fit(X, y).set_params(alpha=0.011).fit(X, y)
    assert_allclose(warm.coef_, cold.coef_, atol=1e-10)
    assert warm.n_iter_ < cold.n_iter_
