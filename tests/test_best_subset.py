"""Best-subset selection by local search."""

import numpy as np
import pandas
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import quantilepath as qp
from benchmarks.subsets import least_loss, sample
from cases import regression
from checks import close

each_loss = pytest.mark.parametrize("loss", ["quantile", "sqrt"])


@each_loss
def test_it_nearly_always_equals_exhaustive_search(loss):
    rng, excess = default_rng(0), []
    for _ in range(20):
        X, y = sample(rng, 50, 15, noise=0.5)
        excess.append(qp.best_subset(X, y, 3, loss).loss / least_loss(X, y, 3, loss) - 1)
    assert min(excess) > -1e-9
    assert np.sum(np.array(excess) < 1e-9) >= 19


@each_loss
@pytest.mark.parametrize("seed", range(5))
def test_it_recovers_the_support(loss, seed):
    fit = qp.best_subset(*sample(default_rng(seed), 100, 200), 5, loss)
    assert_array_equal(np.flatnonzero(fit.coef), np.arange(5))


@pytest.mark.parametrize("size", [0, 1, 4, 9])
def test_the_chosen_columns_are_refitted_without_a_penalty(size):
    X, y = regression(40, 9)
    fit = qp.best_subset(X, y, size, tau=0.8)
    assert np.count_nonzero(fit.coef) == size
    assert fit.objective == close(qp.fit(X[:, fit.coef != 0], y, 0.8).loss)
    fit = qp.best_subset(X, y, size, "sqrt", fit_intercept=False)
    assert np.count_nonzero(fit.coef) == size
    assert_allclose(X[:, fit.coef != 0].T @ (y - fit.predict(X)), 0, atol=1e-10)
    assert fit.objective == close(np.sqrt(np.mean((y - X @ fit.coef) ** 2)))


@each_loss
def test_forms_of_the_same_data_agree(loss):
    X, y = regression(40, 10)
    weights, units = default_rng(0).integers(0, 3, 40), np.geomspace(1e-5, 1e5, 10)
    expected = qp.best_subset(X.repeat(weights, axis=0), y.repeat(weights), 3, loss).coef
    for matrix in (sparse.csr_array(X), pandas.DataFrame(X).add_prefix("column"), X + 1e3):
        assert_allclose(qp.best_subset(matrix, y, 3, loss, sample_weight=weights).coef, expected)
    assert_allclose(
        qp.best_subset(X * units, y, 3, loss, sample_weight=weights).coef * units, expected
    )


@each_loss
def test_twin_and_constant_columns_waste_no_place(loss):
    X, y = regression(40, 5)
    padded = np.column_stack([np.ones(40), X[:, 0], np.zeros(40), X, X])
    assert qp.best_subset(padded, y, 4, loss).loss == close(least_loss(X, y, 4, loss))
    with pytest.warns(qp.QuantilePathWarning, match="aliased"):
        assert qp.best_subset(padded, y, 7, loss).loss == close(least_loss(X, y, 5, loss))


@each_loss
def test_more_columns_than_rows_interpolate(loss):
    with pytest.warns(qp.QuantilePathWarning, match="aliased"):
        assert qp.best_subset(*regression(6, 20), 8, loss).loss == close(0)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"size": 6}, ValueError, "size is 6, but X has 5 columns"),
        ({"size": -1}, ValueError, "size must be at least 0"),
        ({"size": 1.5}, TypeError, "size must be a whole number"),
        ({"loss": "huber"}, ValueError, "loss must be"),
        ({"X": None}, ValueError, "X is None"),
        ({"X": np.full((40, 5), np.inf)}, ValueError, "X contains infinity"),
        ({"y": np.full(40, np.nan)}, ValueError, "y contains NaN"),
    ],
)
def test_refusals(changes, error, message):
    X, y = regression()
    with pytest.raises(error, match=message):
        qp.best_subset(**{"X": X, "y": y, "size": 2} | changes)
