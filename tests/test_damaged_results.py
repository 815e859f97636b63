"""A stored result that has changed raises ValueError, and never gives a wrong answer."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import quantilepath as qp
from cases import regression
from quantilepath import least_squares
from stored_samples import KINDS

X, y = regression(30, 4)
PATHS = {
    "lasso": lambda: qp.fit_path(X, y, constraints=qp.NonNegative()),
    "trend": lambda: qp.fit_path(None, y, penalty=qp.Trend(2)),
    "process": lambda: qp.fit_process(X, y, 0.5),
    "squares": lambda: least_squares.fit_path(X, y, penalty=qp.Fused()),
}


def restored(kind, state):
    result = object.__new__(kind)
    result.__setstate__(state)
    return result


def arrays_in(value):
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "if":
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(part)


def without_checksums(result):
    """The state as version 0.1.0 stored it."""
    state = copy.deepcopy(result.__getstate__())
    del state["checksums"]
    return state


@pytest.mark.parametrize("kind", KINDS)
def test_one_changed_bit_in_any_array_is_refused(kind):
    result = KINDS[kind][0]()
    state = copy.deepcopy(result.__getstate__())
    arrays = list(arrays_in(state))
    assert arrays
    for array in arrays:
        bits = array.view(f"u{array.itemsize}")
        bits.flat[-1] ^= 1
        with pytest.raises(ValueError, match="damaged"):
            restored(type(result), state)
        bits.flat[-1] ^= 1
    restored(type(result), state)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (PATHS["lasso"], "lambda_max"),
        (PATHS["process"], "lam"),
        (lambda: least_squares.sqrt_lasso(X, y), "path_lam"),
    ],
)
def test_a_changed_or_missing_number_is_refused(make, name):
    result = make()
    state = result.__getstate__()
    for damaged in (state | {name: 7.0}, {key: state[key] for key in state.keys() - {name}}):
        with pytest.raises(ValueError, match=f"its '{name}' fails its checksum"):
            restored(type(result), damaged)


def test_the_checksum_depends_on_neither_the_protocol_nor_the_layout():
    path = PATHS["lasso"]()
    for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
        assert_array_equal(pickle.loads(pickle.dumps(path, protocol)).coef, path.coef)
    state = path.__getstate__()
    rows, *others = state["core"]["problem"]
    state["core"]["problem"] = (np.asfortranarray(rows, ">f8"), *others)
    assert_array_equal(restored(qp.Path, state).coef, path.coef)


@pytest.mark.parametrize("kind", PATHS)
def test_damage_without_a_checksum_raises_nothing_but_value_error(kind):
    path, rng, refusals = PATHS[kind](), np.random.default_rng(0), 0
    assert_array_equal(restored(type(path), without_checksums(path)).coef, path.coef)
    for _ in range(300):
        state = without_checksums(path)
        arrays = [array for array in arrays_in(state["core"]) if array.dtype.kind == "i"]
        for which in rng.integers(len(arrays), size=2):
            arrays[which][rng.integers(arrays[which].size)] = rng.integers(-3, 70)
        try:
            assert np.isfinite(restored(type(path), state).coef).all()
        except ValueError:
            refusals += 1
    assert refusals > 150


@pytest.mark.parametrize("kind", PATHS)
def test_a_number_that_is_not_finite_is_refused_without_a_checksum(kind):
    path = PATHS[kind]()
    state = without_checksums(path)
    state["core"]["intercept"][0] = np.nan
    with pytest.raises(ValueError, match="damaged"):
        restored(type(path), state)
