"""The square-root lasso and its pivotal lambda."""

import dataclasses

import cvxpy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

import quantilepath as qp
from cases import mixed_case, regression
from checks import close
from quantilepath.least_squares import fit_path, sqrt_lasso
from squares_checks import arguments, conic_optimum, rss


@pytest.mark.filterwarnings("ignore:aliased")
@pytest.mark.parametrize("seed", range(120))
def test_mixed_case_matches_a_conic_solver(seed):
    case = mixed_case(seed)
    lam = [0.0, 0.3, 2.0, 6.0, 100.0][seed % 5]
    fit = sqrt_lasso(lam=lam, **arguments(case))
    n = np.count_nonzero(case.weights)
    case = dataclasses.replace(case, weights=case.weights / case.weights.sum())
    assert fit.loss == close(np.sqrt(rss(case, fit)))
    assert fit.objective == close(fit.loss + lam / n * case.penalty(fit))
    assert fit.objective == close(conic_optimum(case, lam / n, cvxpy.norm2), 1e-6)
    assert fit.kkt().gap <= 1e-7


def test_it_lies_on_the_least_squares_path():
    X, y = regression(30, 60)
    fit = sqrt_lasso(X, y, 9.0)
    assert fit.path_lam == close(9.0 * fit.loss)
    assert_allclose(fit.coef, fit_path(X, y).at(fit.path_lam).coef, atol=1e-10)
    assert sqrt_lasso(X, y, 0.1).loss == close(0)
    assert sqrt_lasso(X, y, np.inf).objective == close(y.std())


def test_pivotal_lambda():
    X, y = regression(200, 8)
    fit = sqrt_lasso(X, y)
    lam = 1.1 * np.sqrt(200) * stats.norm.ppf(1 - 0.05 / 16)
    assert fit.lam == close(lam)
    assert 0 < np.count_nonzero(fit.coef) < 8
    scaled = qp.Lasso(np.sqrt((X**2).mean(axis=0)))
    assert_allclose(fit.coef, sqrt_lasso(X, y, lam, penalty=scaled).coef)
    assert_allclose(fit.coef, sqrt_lasso(sparse.csr_array(X), y).coef)


def test_pivotal_fit_ignores_units_and_the_noise_level():
    X, y = regression(200, 8)
    units = np.geomspace(1e-6, 1e6, 8)
    assert_allclose(sqrt_lasso(X * units, 1e4 * y).coef * units / 1e4, sqrt_lasso(X, y).coef)
    centred = qp.Lasso(standardize=True)
    shifted = sqrt_lasso(X * units + 50 * units, y, penalty=centred)
    assert_allclose(shifted.coef * units, sqrt_lasso(X, y, penalty=centred).coef)


def test_pivotal_lambda_needs_a_lasso():
    with pytest.raises(ValueError, match="needs a lasso penalty"):
        sqrt_lasso(*regression(), penalty=qp.Fused())
