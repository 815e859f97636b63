import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import quantilepath as qp
from cases import difference_matrix, regression
from checks import assert_path_optimal, assert_same_path, close
from oracle import Case

X, y = regression(41, 6)
EYE = np.eye(6)
STEPS = difference_matrix(6)
UNEVEN = np.array([0.0, 0.5, 2.0, 2.25, 5.0, 9.0])
SLOPE_CHANGES = np.diff(STEPS / np.diff(UNEVEN)[:, None], axis=0)
CURVATURE_CHANGES = np.diff(2 * SLOPE_CHANGES / (UNEVEN[2:] - UNEVEN[:-2])[:, None], axis=0)
TRIANGLE = EYE[[1, 2, 0]] - EYE[[0, 1, 2]]

MATRICES = [
    (None, EYE),
    (qp.Lasso(), EYE),
    (qp.Lasso([1, 0, 2, 3, 1, 1]), np.diag([1.0, 0, 2, 3, 1, 1])),
    (qp.Lasso(2.0, on=[4, 1]), 2 * EYE[[4, 1]]),
    (qp.Lasso(on=slice(2, None)), EYE[2:]),
    (qp.Lasso(on=-1), EYE[5:]),
    (qp.Lasso(on=np.arange(6) % 2 == 0), EYE[::2]),
    (qp.Lasso(standardize=True), np.diag(X.std(axis=0))),
    (qp.Fused(), STEPS),
    (qp.Fused(sparsity=0.3), np.vstack([STEPS, 0.3 * EYE])),
    (qp.Fused(on=[5, 0, 3]), np.diff(EYE[[5, 0, 3]], axis=0)),
    *((qp.Trend(order), difference_matrix(6, order + 1)) for order in (0, 1, 2, 3, 5, 9)),
    (qp.Trend(2, x=np.arange(6)), difference_matrix(6, 3)),
    (qp.Trend(0, x=UNEVEN), STEPS),
    (qp.Trend(1, x=UNEVEN), SLOPE_CHANGES),
    (qp.Trend(2, x=UNEVEN), CURVATURE_CHANGES),
    (qp.Graph([(0, 1), (1, 2), (2, 0)]), TRIANGLE),
    (qp.Graph([(0, 1), (3, 3)], [2, 1], 0.5), np.vstack([2 * STEPS[0], 0 * EYE[0], EYE / 2])),
    (qp.Graph([(0, 1)], on=[4, 2]), EYE[[2]] - EYE[[4]]),
    ([qp.Lasso(on=[0]), sparse.coo_array(STEPS), TRIANGLE], np.vstack([EYE[0], STEPS, TRIANGLE])),
    (STEPS.tolist(), STEPS),
    ([STEPS.tolist(), EYE.tolist()], np.vstack([STEPS, EYE])),
    ([], EYE[:0]),
]


@pytest.mark.parametrize(("penalty", "D"), MATRICES)
def test_penalty_stands_for_its_matrix(penalty, D):
    path = qp.fit_path(X, y, penalty=penalty)
    assert_path_optimal(Case(X, y, D=D), path)
    fit = path[len(path) // 2]
    assert_array_equal(fit.zero_penalty_rows, np.flatnonzero(np.abs(D @ fit.coef) < 1e-10))
    assert_allclose(X.T @ fit.kkt().observation, D.T @ fit.kkt().penalty, atol=1e-9)


def test_infinite_weight_holds_a_coefficient_at_zero():
    path = qp.fit_path(X, y, penalty=qp.Lasso([np.inf, 1, 1, 1, 1, 1]))
    assert not path.coef[:, 0].any()
    assert_allclose(path.coef[:, 1:], qp.fit_path(X[:, 1:], y).coef, atol=1e-10)
    last, kkt = path[-1], path[-1].kkt()
    assert last.zero_penalty_rows.tolist() == [0]
    assert last.active_constraints == kkt.constraints == ()
    assert_allclose(X.T @ kkt.observation, np.r_[0, kkt.penalty[1:]] - kkt.held, atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_standardize_uses_the_weighted_deviation(form):
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    design = np.where(X > 0, X, 0)
    design[:, 0] += 1e6
    deviations = design.repeat(weights, axis=0).std(axis=0)
    fit = qp.fit(form(design), y, lam=1, penalty=qp.Lasso(standardize=True), sample_weight=weights)
    assert fit.coef[0] != 0
    assert fit.penalty == close(deviations @ np.abs(fit.coef), 1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_standardize_leaves_a_constant_column_free(form):
    design = form(np.column_stack([np.full(len(y), 0.1), X]))
    top = qp.fit(design, y, lam=np.inf, penalty=qp.Lasso(standardize=True), fit_intercept=False)
    assert 0.1 * top.coef[0] == close(np.median(y))


def test_on_takes_column_names():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    assert_same_path(
        qp.fit_path(frame, y, penalty=[qp.Fused(on=["f", "a"]), qp.Lasso(on="c")]),
        qp.fit_path(X, y, penalty=[qp.Fused(on=[5, 0]), qp.Lasso(on=2)]),
    )


def test_identity_design():
    path = qp.fit_path(None, y, penalty=qp.Fused())
    assert not path.intercept.any()
    assert_array_equal(path[-1].coef, y)
    assert_array_equal(path[1].predict(None), path[1].coef)
    assert_path_optimal(Case(np.eye(41), y, D=difference_matrix(41), intercept=False), path)


def test_a_constant_penalty_warns():
    with pytest.warns(qp.QuantilePathWarning, match="penalty is constant") as caught:
        path = qp.fit_path(X, y, constraints=[qp.NonNegative(), qp.SumTo(1)])
    assert caught[0].filename == __file__
    assert path.penalty.tolist() == close([1.0])


def test_aliased_coefficients_warn():
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(empty=0.0)
    for call in (qp.fit, qp.fit_path):
        with pytest.warns(qp.QuantilePathWarning, match="aliased coefficient empty") as caught:
            result = call(frame, y, penalty=qp.Lasso(on=["a"]))
        assert caught[0].filename == __file__
        assert result.aliased.tolist() == [2]
        assert not result.coef[..., 2].any()
