import dataclasses
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

import quantilepath as qp
from cases import difference_matrix, mixed_case, regression
from checks import close
from oracle import Case

TAUS = np.array([0.1, 0.3, 0.35, 0.5, 0.8])
X, y = regression(30, 4)


def joint_optimum(case, lams, at):
    """One LP with every ordering constraint. A level has its terms, then the residuals' parts."""
    (n, p), m, each = case.X.shape, len(case.D), np.eye(len(TAUS))

    def over_level(rows, intercept=0):
        return np.c_[np.full(len(rows), intercept), rows, np.zeros((len(rows), 2 * (n + m)))]

    fits = np.r_[over_level(case.X, case.intercept), over_level(case.D)]
    fits[:, p + 1 :] = np.c_[np.eye(n + m), -np.eye(n + m)]
    costs = [
        np.r_[np.zeros(p + 1), tau * case.weights, [lam] * m, (1 - tau) * case.weights, [lam] * m]
        for tau, lam in zip(TAUS, lams, strict=True)
    ]
    ordering = np.kron(np.diff(each, axis=0), over_level(at, case.intercept))
    result = optimize.linprog(
        np.concatenate(costs),
        A_ub=-np.r_[np.kron(each, over_level(case.C)), ordering],
        b_ub=-np.r_[np.tile(case.d, len(TAUS)), np.zeros(len(ordering))],
        A_eq=np.kron(each, np.r_[fits, over_level(case.E)]),
        b_eq=np.tile(np.r_[case.y, np.zeros(m), case.f], len(TAUS)),
        bounds=([(None, None)] * (p + 1) + [(0, None)] * (2 * (n + m))) * len(TAUS),
    )
    assert result.status == 0
    return result.fun


@pytest.mark.filterwarnings("ignore:aliased")
@pytest.mark.parametrize("seed", range(60))
def test_joint_optimum(seed):
    case, rng = mixed_case(seed), np.random.default_rng(seed)
    lams = rng.choice([0.0, 0.1, 1.0], 5) * (seed % 3 > 0)
    at = 3 * rng.normal(size=(70, case.X.shape[1])) if seed % 2 else None
    arguments = case.arguments()
    del arguments["tau"]
    result = qp.fit_quantiles(taus=TAUS, lam=lams, noncrossing_at=at, **arguments)
    at = case.X if at is None else at

    assert np.diff(result.predict(at, sort=False)).min() > -1e-9
    assert np.all(result.coef @ case.C.T >= case.d - 1e-9)
    assert_allclose(result.coef @ case.E.T - case.f, 0, atol=1e-9)
    total = sum(
        dataclasses.replace(case, tau=tau).objective(SimpleNamespace(coef=b, intercept=a), lam)
        for tau, lam, a, b in zip(TAUS, lams, result.intercept, result.coef, strict=True)
    )
    assert result.objective == close(total)
    assert total == close(joint_optimum(case, lams, at))


def test_trends():
    result = qp.fit_quantiles(None, y, TAUS, 2.0, penalty=qp.Trend())
    case = Case(np.eye(30), y, D=difference_matrix(30, 2), intercept=False)
    assert result.objective == close(joint_optimum(case, [2.0] * 5, case.X))
    assert np.diff(result.predict(None, sort=False)).min() > -1e-12


def test_separate_fits_cross_and_sort_orders_them():
    taus = TAUS[[3, 0, 4, 2, 1]] + 0.011
    result = qp.fit_quantiles(X, y, taus, noncrossing=False)
    raw = np.column_stack([qp.fit(X, y, tau).predict(X) for tau in taus])
    assert np.diff(raw[:, np.argsort(taus)]).min() < -0.01
    assert_allclose(result.predict(X, sort=False), raw)
    assert_allclose(result.predict(X)[:, np.argsort(taus)], np.sort(raw))


def test_forms_of_input_agree():
    expected = qp.fit_quantiles(X, y, TAUS, 2.0)
    frame = pd.DataFrame(X, columns=list("abcd"))
    named = qp.fit_quantiles(frame, y, TAUS[::-1], 2.0, noncrossing_at=frame[list("dcba")])
    assert_allclose(named.coef[::-1], expected.coef)
    assert_array_equal(named.to_frame()["b"], named.coef[:, 1])
    assert f"{named.intercept[0]:.6g}" in named.summary()
    shifted = qp.fit_quantiles(sparse.coo_array(X), y + 1e8, list(TAUS), 2.0)
    assert shifted.objective == close(expected.objective)
    assert np.all((expected.coef == 0) | (np.abs(expected.coef) > 1e-6))


def test_many_levels_and_rows():
    X, y = regression(5000, 10)
    result = qp.fit_quantiles(X, y, np.arange(1, 20) / 20, noncrossing_at=3 * X)
    assert np.diff(result.predict(3 * X, sort=False)).min() == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"taus": [0.5, 0.5]}, "distinct"),
        ({"taus": []}, "one or more"),
        ({"taus": [0.5, 1.0]}, "taus must lie strictly"),
        ({"lam": [1, 2]}, "lam has 2 entries, but there are 5"),
        ({"lam": -1}, "lam must not be negative"),
        ({"noncrossing_at": X[:, :2]}, "noncrossing_at.*2 columns"),
        ({"noncrossing_at": X, "noncrossing": False}, "no effect"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        qp.fit_quantiles(X, y, **{"taus": TAUS} | options)


@pytest.mark.filterwarnings("ignore:aliased")
@pytest.mark.parametrize("seed", range(20))
def test_many_separate_levels_are_single_fits(seed):
    arguments, taus = mixed_case(seed).arguments(), np.arange(39, 0, -1) / 40
    del arguments["tau"]
    result = qp.fit_quantiles(taus=taus, lam=0.7, noncrossing=False, **arguments)
    singles = [qp.fit(tau=tau, lam=0.7, **arguments).objective for tau in taus]
    assert_allclose(result.loss + 0.7 * result.penalty, singles, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("lam", [1e-9, 1.0, 1e9])
def test_separate_trends_report_the_penalty_of_the_unrounded_fit(lam):
    taus, penalty = np.arange(1, 20) / 20 + 0.001, qp.Trend(3, x=np.cumsum(X[:, 0] ** 2))
    result = qp.fit_quantiles(None, y, taus, lam, noncrossing=False, penalty=penalty)
    singles = [qp.fit(None, y, tau, lam=lam, penalty=penalty).objective for tau in taus]
    assert_allclose(result.loss + lam * result.penalty, singles, rtol=1e-8, atol=1e-13)


def test_the_process_sorts_its_predictions_on_request():
    taus, process = TAUS[[3, 0, 4, 2, 1]], qp.fit_process(X, y)
    raw, rising = process.predict(X, taus), np.argsort(taus)
    assert np.diff(raw[:, rising]).min() < -0.01
    assert_array_equal(process.predict(X, taus, sort=True)[:, rising], np.sort(raw))
