"""The least-squares paths of series, which pivot locally and keep a log."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import quantilepath as qp
from checks import close
from quantilepath.least_squares import fit, fit_path, sqrt_lasso
from squares_checks import arguments, assert_kkt, rank_df, some_lambdas
from squares_series import differences, network_case, trend_case

PENALTIES = [qp.Fused(), qp.Fused(0.2), qp.Trend(1)]


def noisy_wave(size):
    return np.sin(np.linspace(0, 9, size)) + np.random.default_rng(0).normal(0, 0.5, size)


def assert_path_is_the_general_one(case, **terms):
    """A small dense X takes the general homotopy, though it is the identity."""
    general = arguments(case) | terms
    local = general | {"X": None}
    path, expected = fit_path(**local), fit_path(**general)
    for lam in some_lambdas(path, 3):
        for result in (path.at(lam), fit(**local, lam=lam)):
            assert_kkt(case, result)
            assert result.df == rank_df(case, result)
            assert result.penalty == close(expected.at(lam).penalty)
    if case.weights.all():
        assert_allclose(path.lambdas, expected.lambdas, atol=1e-9)
        assert_allclose(path.coef, expected.coef, atol=1e-9)
        assert_array_equal(path.df, expected.df)
    assert sqrt_lasso(**local, lam=2).objective == close(sqrt_lasso(**general, lam=2).objective)


@pytest.mark.parametrize("seed", [*range(60), 250, 358])
def test_a_network(seed):
    assert_path_is_the_general_one(network_case(seed))


@pytest.mark.parametrize("seed", [*range(40), 150, 213, 271])
def test_a_linear_trend(seed):
    case, x = trend_case(seed)
    if seed % 4 == 0:
        case.C = differences(len(x), 2, x) * (1 if seed % 8 else -1)
        case.d = np.zeros(len(case.C))
    assert_path_is_the_general_one(case, penalty=qp.Trend(1, x=x))


@pytest.mark.parametrize(("order", "size"), [(0, 100_000), (1, 10_000)])
def test_a_long_path_is_complete_and_small(order, size):
    y = noisy_wave(size)
    stored = pickle.dumps(fit_path(None, y, penalty=qp.Trend(order)))
    path = pickle.loads(stored)
    assert len(stored) < 400 * size
    assert (path.df[0], path.df[-1]) == (order + 1, size)
    for result in (path[len(path) // 50], path.at(path.lambdas[-1000:].mean()), path[-1]):
        sums = y - result.coef
        assert result.loss == close(sums @ sums / 2)
        for _ in range(order + 1):
            sums = -np.cumsum(sums)
        jumps = np.diff(result.coef, order + 1)
        assert result.penalty == close(np.abs(jumps).sum())
        assert np.abs(sums).max() <= result.lam + 1e-7 * (1 + result.lam)
        assert sums[: len(jumps)] @ jumps == close(result.lam * result.penalty)
        assert result.kkt().gap < 1e-10


@pytest.mark.parametrize("penalty", PENALTIES)
def test_the_ends_of_a_path(penalty):
    y = noisy_wave(60)
    whole = fit_path(None, y, penalty=penalty)
    high, low = whole.lambdas[2:4].mean(), whole.lambdas[7:9].mean()
    part = fit_path(None, y, penalty=penalty, lambda_max=high, lambda_min=low)
    assert_allclose(part.lambdas, [high, *whole.lambdas[3:8], low])
    assert_allclose(part.coef, whole.coef_at(part.lambdas), atol=1e-12)
    assert_allclose(part.loss, [whole.at(lam).loss for lam in part.lambdas])
    top = fit_path(None, y, penalty=penalty, lambda_min_ratio=1, lambda_max=1e9)
    assert_allclose(top.lambdas, whole.lambdas[:1])
    capped = fit_path(None, y, penalty=penalty, max_df=6)
    assert capped.df.max() == 6
    assert whole.at(capped.lambdas[-1] * (1 - 1e-9)).df == 7
    assert whole.at(np.inf).kkt().violation < 1e-12


@pytest.mark.parametrize("penalty", [qp.Fused(), qp.Trend(1)])
def test_neither_a_large_offset_nor_the_units_change_the_knots(penalty):
    y = np.round(noisy_wave(300) * 1024)
    path = fit_path(None, y, penalty=penalty)
    moved = fit_path(None, (y + 2.0**40) * 2.0**-90, penalty=penalty)
    assert_allclose(moved.lambdas * 2.0**90, path.lambdas, rtol=1e-8)
    assert_array_equal(moved.df, path.df)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_periodic_series_passes_its_many_ties(penalty):
    y = np.resize([1.0, -1.0], 1_000)
    path = fit_path(None, y, penalty=penalty)
    assert_allclose(path[-1].coef, y, atol=1e-12)
    assert path.df[-1] == len(y)
    assert path.at(0.1).objective == close(fit(None, y, lam=0.1, penalty=penalty).objective)


def test_a_damaged_log_gives_no_coefficients():
    path = fit_path(None, noisy_wave(40), penalty=qp.Fused())
    knots = path._segments._knots
    knots.log_status = -knots.log_status
    with pytest.raises(qp.NumericalError):
        path[20]
