import numpy as np
import pytest
from numpy.testing import assert_allclose

import quantilepath as qp
from cases import regression

X, y = regression(61, 8)


@pytest.fixture(scope="module")
def whole():
    return qp.fit_path(X, y)


def test_lambda_min(whole):
    end = whole[10].lam
    path = qp.fit_path(X, y, lambda_min=end)
    assert_allclose(path.lambdas, [*whole.lambdas[:10], end])
    assert path.lambdas[-1] == end


def test_lambda_min_above_every_breakpoint(whole):
    path = qp.fit_path(X, y, lambda_min=2 * whole.lambdas[0])
    assert path.lambdas.tolist() == [2 * whole.lambdas[0]]
    assert not path.coef.any()


def test_lambda_min_ratio(whole):
    path = qp.fit_path(X, y, lambda_min_ratio=0.2)
    assert path.lambdas[-1] == 0.2 * path.lambdas[0]
    assert_allclose(path.coef, whole.coef[: len(path)], atol=1e-12)


def test_lambda_max(whole):
    top = whole[7].lam
    path = qp.fit_path(X, y, lambda_max=top)
    assert_allclose(path.lambdas, whole.lambdas[7:])
    assert path[0].lam_range == (path.lambdas[0], top)


def test_a_range_of_one_point(whole):
    lam = whole[7].lam
    path = qp.fit_path(X, y, lambda_max=lam, lambda_min=lam)
    assert [fit.lam for fit in path] == [lam]
    assert_allclose(path.coef[0], whole.coef[7])


@pytest.mark.parametrize("max_df", [0, 1, 4])
def test_max_df_stops_before_the_first_larger_df(whole, max_df):
    kept = max(1, np.argmax(whole.df > max_df))
    assert_allclose(qp.fit_path(X, y, max_df=max_df).lambdas, whole.lambdas[:kept])


@pytest.mark.parametrize("lam", [0.5, 9.0, np.inf, np.nan, -1.0])
def test_outside_the_path_is_an_error(lam):
    path = qp.fit_path(X, y, lambda_max=8.0, lambda_min=1.0)
    for call in (path.at, path.coef_at, lambda lam: path.predict(X, [2.0, lam])):
        with pytest.raises(ValueError, match=r"lam.*(outside the path|negative or NaN)"):
            call(lam)


def test_a_grid_may_miss_the_ends_by_rounding():
    path = qp.fit_path(X, y, lambda_max=8.0, lambda_min=1.0)
    assert_allclose(path.coef_at(np.nextafter([8.0, 1.0], [9, 0])), path.coef[[0, -1]])


def test_progress_bar(capsys, whole):
    assert len(qp.fit_path(X, y, progress=True)) == len(whole)
    assert f"{len(whole)} segments" in capsys.readouterr().err
    qp.fit_path(X, y)
    assert capsys.readouterr() == ("", "")
