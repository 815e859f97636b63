"""The ranges, criteria, text, figures, storage and refusals of a least-squares path."""

import pickle

import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from cases import mixed_case, regression
from checks import close
from quantilepath.least_squares import fit_path, sqrt_lasso
from squares_checks import assert_kkt, path_of

X, Y = regression(50, 12)


@pytest.fixture(scope="module")
def whole():
    return fit_path(X, Y)


def test_part_of_the_path(whole):
    high, low = whole.lambdas[2:4].mean(), whole.lambdas[7:9].mean()
    part = fit_path(X, Y, lambda_max=high, lambda_min=low)
    assert_allclose(part.lambdas, [high, *whole.lambdas[3:8], low])
    assert_allclose(part.coef, whole.coef_at(part.lambdas), atol=1e-12)
    assert all(fit.kkt().gap < 1e-12 for fit in part)
    for outside in (1.01 * high, 0.99 * low):
        with pytest.raises(ValueError, match="outside the path"):
            part.at(outside)
    assert_allclose(fit_path(X, Y, lambda_max=low, lambda_min=low).coef, part.coef[-1:])


def test_other_ends(whole):
    top = whole.lambdas[0]
    assert fit_path(X, Y, lambda_min_ratio=0.3).lambdas[-1] == close(0.3 * top)
    assert_allclose(fit_path(X, Y, lambda_min_ratio=1).lambdas, [top])
    assert_allclose(fit_path(X, Y, lambda_max=2 * top).lambdas, whole.lambdas)
    assert_allclose(fit_path(X, Y, lambda_min=2 * top).lambdas, [2 * top])
    assert_array_equal(fit_path(X, Y, max_df=4).df, [1, 2, 3, 4])
    assert whole.at(np.inf).objective == close(len(Y) * Y.var() / 2)
    assert whole.at(np.inf).kkt().violation < 1e-12


def test_criteria(whole):
    variance, share = 2 * whole.loss / 50, whole.df / 50
    expected = {
        "bic": np.log(variance) + np.log(50) * share,
        "aic": np.log(variance) + 2 * share,
        "gcv": variance / (1 - share) ** 2,
    }
    weighted = fit_path(X, Y, sample_weight=np.full(50, 7.0))
    for name, scores in expected.items():
        assert_allclose(getattr(whole, name), scores)
        assert_allclose(weighted.scores(name), scores)
        assert whole.select(name).lam == whole.lambdas[scores.argmin()]
    assert whole.select(lambda path: np.abs(path.df - 3)).df == 3
    with pytest.raises(ValueError, match="'bic', 'aic', 'gcv'"):
        whole.select("cp")


def test_select_stays_away_from_saturation():
    path = fit_path(*regression(30, 90))
    assert path.bic[-1] == np.inf
    assert path.select("aic", max_df=np.inf).df > 25
    assert path.select("aic").df < 15
    with pytest.warns(qp.QuantilePathWarning, match="cap of df = 15") as caught:
        assert path.select(lambda path: path.loss).df == 15
    assert caught[0].filename == __file__


def test_names_text_and_figures():
    frame = pandas.DataFrame(X).add_prefix("column")
    path = fit_path(frame, Y, constraints=qp.NonNegative(on=["column1"]))
    fit = path.select()
    assert_allclose(fit.predict(frame.iloc[:, ::-1]), fit.intercept + X @ fit.coef)
    assert fit.summary().startswith("Least squares at lambda")
    assert "binds at coefficient column1" in fit.summary()
    assert path.summary().startswith(f"Least-squares path: {len(path)} knots")
    assert not hasattr(fit, "tau")
    assert_array_equal(path.to_frame()["bic"], path.bic)
    assert_array_equal(path.coef_sparse.toarray(), path.coef)
    line = path.plot(Figure().subplots()).lines[0]
    assert line.get_drawstyle() == "default"
    column = frame.columns.get_loc(line.get_label())
    assert_allclose(line.get_ydata(), path.coef_at(line.get_xdata())[:, column])
    assert path.plot_criteria(Figure().subplots()).lines[0].get_label().startswith("BIC")


@pytest.mark.filterwarnings("ignore:aliased")
@pytest.mark.parametrize("seed", range(6))
def test_results_pickle(seed):
    case = mixed_case(seed)
    path = path_of(case)
    stored = pickle.dumps(path)
    assert b"quantilepath._" not in stored
    assert_array_equal(pickle.loads(stored).coef, path.coef)
    assert_kkt(case, pickle.loads(stored).at(0.3))
    assert_kkt(case, pickle.loads(pickle.dumps(path.at(0.3))))


def test_sqrt_fit_pickles():
    fit = sqrt_lasso(X, Y)
    assert pickle.loads(pickle.dumps(fit)).summary() == fit.summary()


def test_path_outlives_changes_to_the_data():
    matrix, y = X.copy(), Y.copy()
    fit = fit_path(matrix, y).at(3.0)
    matrix[:], y[:] = 0, 0
    assert_allclose(fit.kkt().observation, Y - fit.predict(X), atol=1e-12)


def test_unidentified_coefficient_warns():
    with pytest.warns(qp.QuantilePathWarning, match="aliased coefficient x2 "):
        path = fit_path(X[:, [0, 1, 0]], Y, penalty=qp.Lasso([0, 1, 0]))
    assert not path.coef[:, 2].any()


@pytest.mark.parametrize("call", [fit_path, sqrt_lasso])
@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"X": np.where(X > 2, np.nan, X)}, ValueError, "X contains NaN"),
        ({"X": np.where(X > 2, np.inf, X)}, ValueError, "X contains infinity"),
        ({"y": Y[1:]}, ValueError, "y has 49 entries"),
        ({"y": 1e200 * Y}, ValueError, "y is so large"),
        ({"sample_weight": np.zeros(50)}, ValueError, "sample_weight is all zero"),
        ({"sample_weight": np.r_[-1, np.ones(49)]}, ValueError, "sample_weight is negative"),
        ({"constraints": [qp.NonNegative(), qp.SumTo(-1)]}, qp.InfeasibleError, "SumTo"),
    ],
)
def test_refusals(call, changes, error, message):
    with pytest.raises(error, match=message):
        call(**{"X": X, "y": Y} | changes)
