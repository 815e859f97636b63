import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import quantilepath as qp
from cases import mixed_case, regression
from checks import close

TAUS = np.array([0.1, 0.3, 0.35, 0.5, 0.8])
X, y = regression(30, 4)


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


@pytest.mark.parametrize("levels", [3, 39])
def test_a_centre_is_a_shift_of_the_response(levels):
    centre, taus = np.array([1.0, -2.0, 0.0, 0.5]), (np.arange(levels) + 0.6) / levels
    moved, centred = y - X @ centre, qp.Lasso(center=centre)
    for options in {"noncrossing": False}, {}:
        result = qp.fit_quantiles(X, y, taus, 2.0, penalty=centred, **options)
        assert result.objective == close(qp.fit_quantiles(X, moved, taus, 2.0, **options).objective)
    process = qp.fit_process(X, y, 2.0, penalty=centred)
    assert process.at(0.31).objective == close(qp.fit(X, moved, 0.31, lam=2.0).objective)


def test_a_linear_term_is_stored_or_refused():
    result = pickle.loads(pickle.dumps(qp.fit_quantiles(X, y, TAUS, linear=[0.5, 0, 0, 0])))
    assert_allclose(result.linear, result.coef[:, 0] / 2)
    assert result.objective == close(result.loss.sum() + result.linear.sum())
    with pytest.raises(qp.UnboundedError):
        qp.fit_quantiles(X, y, TAUS, linear=[100, 0, 0, 0])
    with pytest.raises(ValueError, match="linear has no meaning in fit_process"):
        qp.fit_process(X, y, linear=[0.5, 0, 0, 0])
