import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

import quantilepath as qp
from cases import difference_matrix, regression
from checks import assert_path_optimal
from oracle import Case

pytestmark = pytest.mark.filterwarnings("ignore:lambda has no effect")

X, y = regression(41, 5)
INF = np.inf
EYE, STEPS, BENDS = np.eye(5), difference_matrix(5), difference_matrix(5, 2)
UNEVEN = np.array([0.0, 0.5, 2.0, 2.25, 5.0])
SLOPE_CHANGES = np.diff(STEPS / np.diff(UNEVEN)[:, None], axis=0)
GENERAL = np.random.default_rng(1).normal(size=(3, 5))
LOWER, UPPER = [-INF, 0.1, -0.2], [0.3, 0.1, 0.2]

# Each constraint as lower <= A coef <= upper, with A's rows numbered as results number them.
RANGES = [
    (qp.NonNegative(), EYE, 0, INF),
    (qp.NonNegative(on=[3, 1]), EYE, [-INF, 0, -INF, 0, -INF], INF),
    (qp.Bounds(-0.3, 0.7), EYE, -0.3, 0.7),
    (qp.Bounds([None, 0], [1, None], on=[0, 1]), EYE, [-INF, 0, *[-INF] * 3], [1, *[INF] * 4]),
    (qp.Bounds(None, 0.1), EYE, -INF, 0.1),
    (qp.Bounds(LOWER, UPPER, on=range(3)), EYE, [*LOWER, -INF, -INF], [*UPPER, INF, INF]),
    (qp.SumTo(2), np.ones((1, 5)), 2, 2),
    (qp.SumTo(-1, on=[0, 4]), EYE[[0]] + EYE[[4]], -1, -1),
    (qp.Monotone(), STEPS, 0, INF),
    (qp.Monotone(increasing=False), STEPS, -INF, 0),
    (qp.Monotone(on=[3, 0, 1]), np.diff(EYE[[3, 0, 1]], axis=0), 0, INF),
    (qp.Convex(), BENDS, 0, INF),
    (qp.Convex(UNEVEN), SLOPE_CHANGES, 0, INF),
    (qp.Concave(x=UNEVEN), SLOPE_CHANGES, -INF, 0),
    (qp.Inequality(GENERAL, 0.5), GENERAL, 0.5, INF),
    (qp.Inequality(sparse.csc_array(GENERAL), [1, 0, -1]), GENERAL, [1, 0, -1], INF),
    (qp.Inequality([1, -2], 0, on=[1, 0]), EYE[[1]] - 2 * EYE[[0]], 0, INF),
    (qp.Equality(GENERAL[[0, 1, 0]], [1, 2, 1]), GENERAL[[0, 1, 0]], [1, 2, 1], [1, 2, 1]),
    (optimize.Bounds(0, 1), EYE, 0, 1),
    (optimize.Bounds(ub=np.arange(5) / 9), EYE, -INF, np.arange(5) / 9),
    (optimize.LinearConstraint(GENERAL, LOWER, UPPER), GENERAL, LOWER, UPPER),
    (optimize.LinearConstraint(sparse.csr_array(STEPS), ub=0.1), STEPS, -INF, 0.1),
]


@pytest.mark.parametrize(("constraint", "A", "lower", "upper"), RANGES)
def test_constraint_stands_for_its_rows(constraint, A, lower, upper):
    # The slack constraint in front shifts the rows of the one under test.
    path = qp.fit_path(X, y, constraints=[qp.Bounds(-99, 99), constraint])
    lower, upper = np.broadcast_to(lower, len(A)), np.broadcast_to(upper, len(A))
    C, d = np.vstack([A, -A]), np.r_[lower, -upper]
    assert_path_optimal(Case(X, y, C=C[d > -INF], d=d[d > -INF]), path)

    fit, kkt = path[-1], path[-1].kkt()
    at_limit = np.isclose(A @ fit.coef, lower) | np.isclose(A @ fit.coef, upper)
    assert fit.active_constraints[0].size == 0
    assert_array_equal(fit.active_constraints[1], np.flatnonzero(at_limit))
    assert_allclose(X.T @ kkt.observation, kkt.penalty - A.T @ kkt.constraints[1], atol=1e-9)


def test_zeros_and_bounds_are_exact():
    coef = qp.fit_path(X, y, constraints=qp.Bounds(-0.1, 0.3)).coef
    for value in (-0.1, 0.0, 0.3):
        near = np.isclose(coef, value)
        assert near.any()
        assert np.all(coef[near] == value)


@pytest.mark.parametrize("call", [qp.fit, qp.fit_path])
def test_infeasible_error_names_the_conflict(call):
    constraints = [qp.Bounds(-9, 9, on=[0]), qp.NonNegative(on=[4, 2]), qp.SumTo(-1, on=[2, 4])]
    with pytest.raises(qp.InfeasibleError) as caught:
        call(X, y, constraints=constraints)
    assert isinstance(caught.value, ValueError)
    assert caught.value.conflicts == {1: [2, 4], 2: [0]}
    assert "constraints[1] NonNegative(on=[4, 2]) at coefficients 2, 4" in str(caught.value)
    assert "Bounds" not in str(caught.value)


@pytest.mark.parametrize(
    ("constraint", "rows"),
    [
        (qp.Bounds([0, 0, 2, 0, 0], 1), [2]),
        (qp.Inequality([EYE[0], 0 * EYE[0]], [0, 1]), [1]),
        (qp.Equality(GENERAL[[0, 1, 0]], [1, 2, 3]), [0, 2]),
    ],
)
def test_a_constraint_can_conflict_with_itself(constraint, rows):
    with pytest.raises(qp.InfeasibleError) as caught:
        qp.fit(X, y, constraints=constraint)
    assert caught.value.conflicts == {0: rows}


def test_a_constraint_can_conflict_with_an_infinite_weight():
    with pytest.raises(qp.InfeasibleError, match=r"infinite penalty weights.*coefficient 3"):
        qp.fit(X, y, penalty=qp.Lasso(INF, on=[3]), constraints=qp.Bounds(1, 2))
