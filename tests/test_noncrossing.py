"""The joint optimum of several levels, against one linear programme with every ordering."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, sparse
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import SplineTransformer

import quantilepath as qp
from benchmarks import levels, problems
from cases import difference_matrix, general_case, mixed_case, regression
from checks import close
from oracle import Case
from quantilepath._input.problem import build_problem
from quantilepath._quantile import guess, noncrossing
from quantilepath._quantile.levels import fit_levels

TAUS = np.array([0.1, 0.3, 0.35, 0.5, 0.8])
pytestmark = pytest.mark.filterwarnings("ignore:aliased")


def joint_optimum(case, taus, lams, at):
    """The dual programme, with a multiplier for each row at each level."""
    each, m = sparse.identity(len(taus)), len(case.D)

    def terms(rows, intercept=0):
        return sparse.csr_array(np.c_[np.full(len(rows), intercept), rows])

    rows = sparse.vstack([terms(case.X, case.intercept), *map(terms, (case.D, case.C, case.E))])
    targets = np.r_[case.y, -case.differences(np.zeros(case.X.shape[1])), case.d, case.f]
    ordering = sparse.kron(np.diff(each.toarray(), axis=0), terms(at, case.intercept))
    bounds = []
    for tau, lam in zip(taus, lams, strict=True):
        bounds += [((tau - 1) * w, tau * w) for w in case.weights]
        bounds += [(-limit, limit) for limit in lam * np.ones(m)]
        bounds += [(0, None)] * len(case.d) + [(None, None)] * len(case.f)
    result = optimize.linprog(
        -np.r_[np.tile(targets, len(taus)), np.zeros(ordering.shape[0])],
        A_eq=sparse.vstack([sparse.kron(each, rows), ordering]).T,
        b_eq=np.tile(np.r_[0, case.costs], len(taus)),
        bounds=bounds + [(0, None)] * ordering.shape[0],
    )
    assert result.status == 0
    return -result.fun


def assert_joint_optimum(case, taus=TAUS, lam=0.0, at=None, **options):
    arguments, lams = case.arguments() | options, lam * np.ones(len(taus))
    del arguments["tau"]
    result = qp.fit_quantiles(taus=taus, lam=lams, noncrossing_at=at, **arguments)
    at = case.X if at is None else at
    assert np.diff(result.predict(at, sort=False)).min() > -1e-9
    assert np.all(result.coef @ case.C.T >= case.d - 1e-9)
    assert_allclose(result.coef @ case.E.T - case.f, 0, atol=1e-9)
    total = sum(
        replace(case, tau=tau).objective(SimpleNamespace(coef=b, intercept=a), lam)
        for tau, lam, a, b in zip(taus, lams, result.intercept, result.coef, strict=True)
    )
    assert result.objective == close(total)
    assert total == close(joint_optimum(case, taus, lams, at))
    return result


@pytest.mark.parametrize("seed", range(60))
def test_penalties_constraints_and_weights(seed):
    case, rng = mixed_case(seed), np.random.default_rng(seed)
    lams = rng.choice([0.0, 0.1, 1.0], 5) * (seed % 3 > 0)
    at = 3 * rng.normal(size=(70, case.X.shape[1])) if seed % 2 else None
    assert_joint_optimum(case, TAUS, lams, at)


@pytest.mark.parametrize("seed", range(30))
def test_linear_terms_and_centres(seed):
    case = general_case(seed)
    box = np.vstack([np.eye(case.X.shape[1]), -np.eye(case.X.shape[1])])
    bounded = replace(case, C=np.r_[case.C, box], d=np.r_[case.d, np.full(len(box), -50.0)])
    assert_joint_optimum(bounded, lam=0.5)


def test_trends():
    case = Case(np.eye(30), regression(30, 4)[1], D=difference_matrix(30, 2), intercept=False)
    assert_joint_optimum(case, lam=2.0, X=None, penalty=qp.Trend())


@pytest.mark.parametrize("kind", ["plain", "floor", "counts", "rare dummy", "sparse factor"])
def test_many_rows_are_sampled(kind, monkeypatch):
    for name, value in ("_FEW_ROWS", 0), ("_NEAR_PER_TERM", 0), ("_LEAST_NEAR", 24):
        monkeypatch.setattr(guess, name, value)
    rng, options = np.random.default_rng(0), {}
    X = rng.normal(size=(400, 3))
    y = X[:, 0] * rng.normal(size=400)
    if kind == "floor":
        y = np.maximum(X[:, 1] + y, 0)
    elif kind == "counts":
        X, y = X.round(), (X[:, 1] + y).round()
    elif kind == "rare dummy":
        X[:, 2] = np.arange(400) < 4
    elif kind == "sparse factor":
        X = np.c_[X[:, :2], np.eye(45)[rng.integers(45, size=400), 1:]]
        options = {"X": sparse.csr_array(X)}
    weights = rng.integers(0, 4, 400).astype(float)
    assert_joint_optimum(Case(X, y, weights=weights), [0.1, 0.2, 0.48, 0.5, 0.52], **options)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("fault", ["none", "moved", "multipliers"])
def test_a_wrong_guess_changes_nothing(fault, seed, monkeypatch):
    rng = np.random.default_rng(seed)

    def spoiled(joint, terms):
        right = guess.guess_optimum(joint, terms)
        if fault == "moved":
            return right._replace(terms=right.terms + rng.normal(size=terms.shape))
        for ties in (*right.ties[0], *right.ties[1]):
            ties.multipliers[:] *= rng.random(len(ties.rows))
        return None if fault == "none" else right

    monkeypatch.setattr(noncrossing, "guess_optimum", spoiled)
    X = rng.normal(size=(60, 3))
    assert_joint_optimum(Case(X, np.maximum(X[:, 0] + rng.normal(size=60), 0)))


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_lasso_takes_in_columns_that_no_separate_fit_uses(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 80))
    case = Case(X, X[:, 0] + rng.normal(size=30), D=np.diag(rng.uniform(0.5, 2, 80)))
    options = {"X": sparse.csr_array(X)} if seed % 2 else {}
    assert_joint_optimum(case, np.linspace(0.2, 0.8, 9), 2.0, **options)


@pytest.mark.parametrize("is_ordered", [True, False])
def test_details_balance_each_level_under_lambdas_by_row(is_ordered):
    (X, y), rng = regression(40, 4), np.random.default_rng(0)
    lams, weights = rng.uniform(0, 3, (5, 4)), rng.integers(0, 3, 40).astype(float)
    problem = build_problem(X, y, 0.5, None, qp.Bounds(upper=0.5), weights, True)
    fits = fit_levels(problem, TAUS[::-1], lams, noncrossing=is_ordered, detailed=True)
    rows, inequalities, by_row = fits.details
    pulls = rows @ X + inequalities @ problem.arrays.C.to_scipy()
    assert_allclose(rows.sum(axis=1), 0, atol=1e-10)
    assert np.all(np.abs(pulls) <= lams + 1e-10)
    assert_allclose(pulls * fits.coef, lams * by_row, atol=1e-10)
    if is_ordered:
        case = Case(X, y, C=-np.eye(4), d=np.full(4, -0.5), weights=weights)
        expected = joint_optimum(case, TAUS, lams[::-1], X)
        assert fits.loss.sum() + (lams * by_row).sum() == close(expected)


@pytest.mark.parametrize("kind", ["simplex", "dates", "powers", "splines", "rain"])
def test_the_core_needs_few_pivots_from_the_guess(kind):
    problem, constraints = levels.forecasts(np.random.default_rng(0), 100, 6), ()
    X, y, taus = problem.X, problem.y, np.arange(1, 20) / 20.1
    if kind == "simplex":
        constraints = [qp.NonNegative(), qp.SumTo(1)]
    elif kind == "dates":
        X = np.c_[X, 1.7e9 + 3600 * np.arange(100)]
    elif kind == "powers":
        X = np.vander(10 + 3 * X[:, 0], 7)[:, :-1]
    elif kind == "splines":  # each variable's columns sum to 1, as the intercept does
        X = SplineTransformer().fit_transform(X[:, :2])
    else:
        X, y = np.maximum(X, 0), np.maximum(y, 0).round(1)
    checked = build_problem(X, y, 0.5, None, constraints, None, True)
    joint, apart = (fit_levels(checked, taus, 0 * taus, noncrossing=flag) for flag in (True, False))
    assert joint.pivots - apart.pivots < 10
    if kind == "simplex":
        case = Case(X, y, C=np.eye(6), d=np.zeros(6), E=np.ones((1, 6)), f=np.ones(1))
    else:
        case = Case(linalg.orth((X - X.mean(axis=0)) / X.std(axis=0), 1e-12), y)
    assert joint.loss.sum() == close(joint_optimum(case, taus, 0 * taus, case.X))


def test_ninety_nine_percentiles():
    X, y = load_diabetes(return_X_y=True)
    result = qp.fit_quantiles(X, y, np.arange(1, 100) / 100)
    assert result.objective == close(657063.3731487314)  # by HiGHS
    assert np.diff(result.predict(X, sort=False)).min() > -1e-10


def test_scores_with_a_floor():
    problem = problems.scores_with_a_floor(np.random.default_rng(0))
    result = qp.fit_quantiles(problem.X, problem.y, (np.arange(25) + 0.5) / 25)
    assert result.objective == close(267645.3797992804)  # by HiGHS
    assert np.diff(result.predict(problem.X, sort=False)).min() > -1e-10


def test_the_benchmark_s_peer_solves_the_same_problem():
    study = levels.Study(lambda rng: problems.regression(rng, 40, 4), 9, 0.5)
    problem = study.build(np.random.default_rng(0))
    solutions = levels.clarabel_solver(problem, study.taus(), study.lam)()
    expected = study.fit(problem).objective
    assert study.objective(problem, solutions) == pytest.approx(expected, rel=1e-6)
