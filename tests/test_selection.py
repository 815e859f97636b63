import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from cases import regression

X, y = regression(61, 20)
TALL = X[:, :8]


def formulas(path, n, p, mean_weight=1.0):
    loss, df = path.loss / mean_weight, path.df
    return {
        "sic": np.log(loss / n) + df * np.log(n) / (2 * n),
        "gacv": loss / (n - df),
        "aic": np.log(loss / n) + df / n,
        "hbic": np.log(loss / n) + max(1, np.log(p)) * df * np.log(n) / (2 * n),
    }


@pytest.mark.parametrize("criterion", ["sic", "gacv", "aic", "hbic"])
@pytest.mark.parametrize("p", [2, 20])
def test_select_minimises_the_criterion(criterion, p):
    path = qp.fit_path(X[:, :p], y)
    assert path.select(criterion).lam == path[np.argmin(formulas(path, 61, p)[criterion])].lam


def test_sample_size_counts_weights_as_repeats():
    X, y = regression(30, 4)
    repeats = np.resize([1, 3, 0], 30)
    weighted = qp.fit_path(X, y, sample_weight=repeats)
    repeated = qp.fit_path(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert weighted.scores("gacv", sample_size=repeats.sum()) == pytest.approx(repeated.gacv)
    with pytest.raises(ValueError, match="sample_size"):
        weighted.select(sample_size=0)


def test_criteria_count_rows_of_positive_weight():
    weights = 50.0 * np.random.default_rng(0).integers(0, 3, 61)
    path = qp.fit_path(TALL, y, sample_weight=weights)
    expected = formulas(path, np.count_nonzero(weights), 8, weights[weights > 0].mean())
    assert_allclose(path.sic, expected["sic"])
    assert_allclose(path.gacv, expected["gacv"])


def test_criteria_are_infinite_for_interpolating_fits():
    path = qp.fit_path(X[:10], y[:10])
    assert path.df[-1] == 10
    assert_array_equal(path.sic == np.inf, path.df >= 10)
    assert_array_equal(path.gacv == np.inf, path.df >= 10)


def test_an_exact_fit_wins():
    path = qp.fit_path(TALL, 2 * TALL[:, 0])
    assert not np.isnan(path.sic).any()
    assert_allclose(path.select().coef, 2 * np.eye(8)[0], atol=1e-12)


def test_default_cap_keeps_out_interpolation():
    path = qp.fit_path(X[:20], y[:20])
    with pytest.warns(qp.QuantilePathWarning, match="cap of df = 10") as caught:
        assert path.select(lambda path: -path.df).df == 10
    assert caught[0].filename == __file__
    assert path.select(lambda path: -path.df, max_df=np.inf).df == 20
    assert path.select(lambda path: -path.df, max_df=3).df == 3


def test_default_cap_admits_the_first_segment():
    path = qp.fit_path(TALL, y, 0.01, penalty=qp.Lasso(on=[6, 7]))
    with pytest.warns(qp.QuantilePathWarning, match="cap"):
        assert path.select("gacv").df == path.df[0] == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "cp"}, "criterion must be 'auto', 'sic'"),
        ({"criterion": lambda path: [1.0]}, "criterion must return"),
        ({"criterion": lambda path: path.loss * np.nan}, "NaN"),
        ({"max_df": 0}, "least df on the path is 1"),
    ],
)
def test_bad_selection(options, message):
    with pytest.raises(ValueError, match=message):
        qp.fit_path(TALL, y).select(**options)


def test_bic_is_sic():
    path = qp.fit_path(TALL, y)
    assert_array_equal(path.scores("bic"), path.sic)


def test_a_choice_just_under_the_cap_warns():
    path = qp.fit_path(X[:20], y[:20])
    with pytest.warns(qp.QuantilePathWarning, match="df = 9, was decided by the default cap"):
        path.select(lambda path: -path.df + 2 * (path.df == 10))
