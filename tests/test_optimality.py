import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from cases import difference_matrix, mixed_case, regression
from checks import (
    assert_kkt,
    assert_optimal,
    assert_path_optimal,
    assert_sets,
    close,
    some_segments,
)
from oracle import Case, least_penalty

pytestmark = pytest.mark.filterwarnings("ignore::quantilepath.QuantilePathWarning")


@pytest.mark.parametrize("seed", range(400))
def test_whole_path_agrees_with_highs(seed):
    case = mixed_case(seed)
    path = qp.fit_path(**case.arguments())
    assert path.lambdas[-1] == 0
    assert_path_optimal(case, path)
    assert path.penalty[0] == close(least_penalty(case))
    for segment in some_segments(path):
        assert_kkt(case, path[segment])
        assert_kkt(case, path.at(path.lambdas[segment]))
        assert_sets(case, path[segment])


@pytest.mark.parametrize("seed", range(400, 600))
def test_direct_fit_agrees_with_highs_cold_and_warm(seed):
    case = mixed_case(seed)
    earlier = None
    for lam in (3.1, 0.0, 0.4):
        fit = qp.fit(**case.arguments(), lam=lam)
        assert_optimal(case, fit)
        assert_kkt(case, fit)
        assert_sets(case, fit)
        earlier = qp.fit(**case.arguments(), lam=lam, warm_start=earlier)
        assert case.objective(earlier, lam) == close(fit.objective)


@pytest.mark.parametrize("seed", range(600, 700))
def test_breakpoints_give_the_optimum_of_least_penalty(seed):
    case = mixed_case(seed)
    path = qp.fit_path(**case.arguments())
    assert path.penalty[-1] == close(least_penalty(case, path.loss[-1] + 1e-10), 1e-5)
    for segment in some_segments(path):
        lam = path.lambdas[segment]
        assert path.at(lam).penalty == path.penalty[segment]
        assert qp.fit(**case.arguments(), lam=lam).penalty == close(path.penalty[segment])
    top = qp.fit(**case.arguments(), lam=np.inf)
    assert (top.loss, top.penalty) == close((path.loss[0], path.penalty[0]))


@pytest.mark.parametrize(("n", "p"), [(1500, 8), (40, 300), (150, 60)])
def test_larger_lasso_paths(n, p):
    X, y = regression(n, p)
    assert_path_optimal(Case(X, y, 0.3), qp.fit_path(X, y, 0.3))


@pytest.mark.parametrize("order", range(4))
def test_trend_filtering(order):
    y = np.sin(np.linspace(0, 9, 80)) + 0.2 * np.random.default_rng(order).normal(size=80)
    case = Case(np.eye(80), y, 0.7, D=difference_matrix(80, order + 1), intercept=False)
    assert_path_optimal(case, qp.fit_path(None, y, 0.7, penalty=qp.Trend(order)))


def test_known_optimum():
    rng = np.random.RandomState(1)
    beta = rng.randn(10)
    X = rng.randn(200, 10)
    y = X @ beta + 0.5 * rng.randn(200)
    expected = close(35.76392614224843, 1e-12)
    assert qp.fit(X, y, 0.9, fit_intercept=False).objective == expected
    assert qp.fit_path(X, y, 0.9, fit_intercept=False).loss[-1] == expected


@pytest.mark.parametrize("column", range(4))
def test_twin_columns_share_one_coefficient(column):
    X, y = regression(41, 4)
    twinned = np.column_stack([X, X[:, column]])
    path, twin_path = qp.fit_path(X, y, 0.4), qp.fit_path(twinned, y, 0.4)
    for fit in path:
        twin = twin_path.at(fit.lam)
        assert twin.objective == close(fit.objective, 1e-10)
        assert_allclose(twin.predict(twinned), fit.predict(X), atol=1e-9)
        assert twin.coef[column] + twin.coef[-1] == close(fit.coef[column], 1e-9)


def test_warm_start_from_other_rows_and_another_tau():
    X, y = regression(120, 6)
    start = qp.fit(X[:50], y[:50], 0.8, lam=1.0)
    assert_optimal(Case(X[40:], y[40:], 0.3), qp.fit(X[40:], y[40:], 0.3, lam=2, warm_start=start))


@pytest.mark.parametrize("seed", range(10))
def test_results_are_the_same_on_every_run(seed):
    arguments = mixed_case(seed, tied=True).arguments()
    first, second = qp.fit_path(**arguments), qp.fit_path(**arguments)
    assert_array_equal(first.lambdas, second.lambdas)
    assert_array_equal(first.coef, second.coef)
