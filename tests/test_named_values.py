import copy
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, clone

import quantilepath as qp


def values():
    return [
        qp.Lasso(),
        qp.Lasso([1, np.inf]),
        qp.Lasso([1, 2], standardize=True),
        qp.Lasso(on=["a", "b"]),
        qp.Lasso(on=slice(1, 3)),
        qp.Lasso(on=[True, False]),
        qp.Lasso(on=[1, 0]),
        qp.Fused(0.5),
        qp.Trend(2, x=[0, 1, 3]),
        qp.Graph([(0, 1)], [2.0]),
        qp.NonNegative(),
        qp.NonNegative(on=[]),
        qp.Bounds(0, [1, 2]),
        qp.SumTo(1, on=[0, 1]),
        qp.Monotone(increasing=False),
        qp.Convex(),
        qp.Concave(),
        qp.Inequality(np.eye(2), 0),
        qp.Equality(np.eye(2), 0),
        qp.Equality(sparse.identity(20), 1),
    ]


class Holder(BaseEstimator):
    def __init__(self, value=None):
        self.value = value


@pytest.mark.parametrize("value", values(), ids=repr)
def test_copies_are_equal(value):
    for twin in (pickle.loads(pickle.dumps(value)), clone(Holder(value)).value, copy.copy(value)):
        assert twin == value
        assert hash(twin) == hash(value)


def test_values_equal_only_their_like():
    assert values() == values()
    assert len(set(values())) == len(values())
    assert qp.Lasso([0, 1]) == qp.Lasso(np.array([-0.0, 1.0]))
    assert qp.Lasso() != "Lasso()"


@pytest.mark.parametrize("value", values()[:-1], ids=repr)
def test_small_values_print_as_code(value):
    assert eval(repr(value), vars(qp) | {"inf": np.inf}) == value


def test_reprs_are_short():
    assert repr(qp.Trend()) == "Trend()"
    assert repr(qp.Equality(np.eye(30), 1)) == "Equality(E=<30 x 30 values>, f=<30 values>)"


def test_values_are_immutable():
    weights = np.ones(3)
    lasso = qp.Lasso(weights)
    weights[0] = 5
    assert lasso == qp.Lasso([1, 1, 1])
    with pytest.raises(AttributeError):
        lasso.standardize = True
    for value in (lasso, copy.deepcopy(lasso)):
        with pytest.raises(ValueError, match="read-only"):
            value.weights[0] = 5
