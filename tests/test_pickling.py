import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import quantilepath as qp
from cases import regression
from checks import assert_kkt, assert_same_path, assert_sets
from oracle import Case

X, y = regression(200, 12)
CASE = Case(X, y, 0.4, C=np.eye(12), d=np.zeros(12), weights=np.linspace(1, 3, 200))


def restored(value):
    return pickle.loads(pickle.dumps(value))


def is_plain(value):
    if isinstance(value, dict):
        return all(map(is_plain, value.values()))
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float, str, np.ndarray)


@pytest.fixture(scope="module")
def path():
    return qp.fit_path(**CASE.arguments(), lambda_max=50.0)


def test_path(path):
    twin = restored(path)
    assert_same_path(twin, path)
    assert_array_equal(twin.sic, path.sic)
    assert twin.summary() == path.summary()
    assert_kkt(CASE, twin.select())


def test_fits_keep_their_certificate_and_no_rows(path):
    for fit in (path[5], qp.fit(**CASE.arguments(), lam=2.0)):
        stored = pickle.dumps(fit)
        assert len(stored) < X.nbytes / 3
        twin = restored(pickle.loads(stored))
        assert twin.summary() == fit.summary()
        assert_array_equal(twin.predict(X), fit.predict(X))
        assert not twin.coef.flags.writeable
        assert_kkt(CASE, twin)
        assert_sets(CASE, twin)


def test_states_are_plain_and_versioned(path):
    for result in (path, path[0]):
        state = result.__getstate__()
        assert state["format"] == 1
        assert is_plain(state)
        assert b"quantilepath._" not in pickle.dumps(result)
        with pytest.raises(ValueError, match="stored in format 2"):
            object.__new__(type(result)).__setstate__(state | {"format": 2})


def test_infeasible_error():
    with pytest.raises(qp.InfeasibleError) as caught:
        qp.fit(X, y, constraints=qp.Bounds(1, 0, on=[3]))
    twin = restored(caught.value)
    assert (str(twin), twin.conflicts) == (str(caught.value), {0: [3]})


def test_numerical_error_carries_the_verified_path(monkeypatch):
    expected, solve = qp.fit_path(X, y, max_df=3), qp._core.fit_path

    def fail_at_the_end(*arguments, **options):
        raise qp._core.NumericalFailure("lost accuracy", solve(*arguments, **options))

    monkeypatch.setattr(qp._core, "fit_path", fail_at_the_end)
    with pytest.raises(qp.NumericalError, match=r"^lost accuracy$") as caught:
        qp.fit_path(X, y, max_df=3)
    assert_same_path(restored(caught.value).path, expected)
    assert restored(caught.value.__context__).args == ("lost accuracy",)


@pytest.mark.parametrize(
    ("build", "attribute"),
    [
        (lambda: qp.cross_validate(X, y), "mean_loss"),
        (lambda: qp.fit_process(X, y, 1.0), "coef"),
        (lambda: qp.fit_quantiles(X, y, [0.2, 0.3]), "coef"),
        (lambda: qp.fit_trend(np.arange(200).astype("M8[D]"), y), "fitted"),
        (lambda: qp.fit_nonconvex(X, y, 0.5, 9.0), "weights"),
        (lambda: qp.inference(X, y, method="bootstrap", n_resamples=9), "draws"),
    ],
)
def test_results_built_on_fits(build, attribute):
    result = build()
    twin, state = restored(result), result.__getstate__()
    assert is_plain(state)
    assert b"quantilepath._" not in pickle.dumps(result)
    assert (repr(twin), twin.summary()) == (repr(result), result.summary())
    assert len(repr(result)) < 100
    assert_array_equal(getattr(twin, attribute), getattr(result, attribute))
    assert not getattr(twin, attribute).flags.writeable
    with pytest.raises(ValueError, match="stored in format 2"):
        object.__new__(type(result)).__setstate__(state | {"format": 2})
